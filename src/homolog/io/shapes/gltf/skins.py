"""A glTF file's skeleton, weights and animations: reading them, and putting them into another document."""

import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape
from homolog.io.faults import Fault, blamed_on
from homolog.io.shapes.gltf.document import Document, Json, parse
from homolog.io.shapes.gltf.nodes import (
    POSE,
    ancestors,
    closest_pose,
    local_matrix,
    parent_nodes,
    rest_pose,
    world_matrices,
)
from homolog.io.shapes.gltf.scene import Part, inverse, parts_of
from homolog.io.shapes.original import Original

_CUBIC = "CUBICSPLINE"  # whose keys have three rows each: a tangent, the value and a tangent


@dataclass(frozen=True, eq=False)
class Skin:
    """A skeleton in a shape's own pose, frame and units.

    Attributes:
        document: the file whose nodes and animations it uses.
        joints: (b,) the node of each bone. Parents come before their children.
        parents: (b,) the bone that each hangs from, or -1.
        weights: (n, b) each bone's hold on each vertex.
        influences: the most bones that hold one vertex; a multiple of four.
        bones: (b, 4, 4) from each bone's frame to the shape's.
        frame: (4, 4) from the document's scene to the shape's frame.
    """

    document: Document
    joints: Indices
    parents: Indices
    weights: sparse.csr_array
    influences: int
    bones: Floats
    frame: Floats


def read_skin(shape: Shape) -> Skin | None:
    """The skins of a shape that was loaded from glTF, joined into one; None if it has none."""
    original = shape.original
    if not isinstance(original, Original) or original.format != "gltf":
        return None
    with blamed_on(shape.name):
        skin = skin_of(parse(original.content, original.companions.get))
        if skin and not skin.weights.nnz:
            raise Fault("its skin has no usable weights")
        return skin


def skin_of(document: Document) -> Skin | None:
    """The skins of a document's scene, joined into one, in the pose that its nodes rest in."""
    tree, parts = document.tree, parts_of(document)
    members = {
        joint
        for skin in {part.skin for part in parts}
        if skin is not None
        for joint in tree["skins"][skin]["joints"]
    }
    if not members:
        return None
    world = {node: matrix for node, matrix in world_matrices(tree["nodes"]).items() if node in members}
    bones, above = {node: bone for bone, node in enumerate(world)}, parent_nodes(tree["nodes"])
    parents = [
        next((bones[node] for node in ancestors(above, joint) if node in bones), -1) for joint in bones
    ]
    weights, influences = _weights(document, parts, bones)
    return Skin(
        document,
        np.array([*bones]),
        np.array(parents),
        weights,
        influences,
        np.array([*world.values()]),
        np.eye(4),
    )


def strongest(weights: sparse.csr_array, count: int) -> tuple[Indices, Floats]:
    """(n, count) each vertex's heaviest bones and their weights, which sum to one; then zeros."""
    entries = weights.tocoo()
    order = np.lexsort((-entries.data, entries.row))
    rows = entries.row[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = (ranks < count) & ((entries.data[order] > 1e-6) | (ranks == 0))
    bones, shares = np.zeros((weights.shape[0], count), np.uint16), np.zeros((weights.shape[0], count))
    bones[rows[kept], ranks[kept]], shares[rows[kept], ranks[kept]] = (
        entries.col[order[kept]],
        entries.data[order[kept]],
    )
    shares[~shares.any(axis=1), 0] = 1  # a vertex that nothing holds follows the root
    return bones, shares / shares.sum(axis=1, keepdims=True)


def skin_attributes(skin: Skin) -> dict[str, np.ndarray]:
    """The (n, 4) values of JOINTS_0, WEIGHTS_0 and so on."""
    arrays = dict(zip(("JOINTS", "WEIGHTS"), strongest(skin.weights, skin.influences), strict=True))
    return {
        f"{name}_{number}": values[:, 4 * number : 4 * number + 4]
        for number in range(skin.influences // 4)
        for name, values in arrays.items()
    }


def add_skeleton(document: Document, skin: Skin, origin: Floats) -> int:
    """Make the skin, with its nodes and animations, the document's only one. Give its root node.

    The positions that it is to hold are stored from the (3,) `origin`.
    """
    source, wanted = skin.document.tree, dict(zip(skin.joints.tolist(), skin.bones, strict=True))
    above = parent_nodes(source["nodes"])
    needed = {node for joint in wanted for node in (joint, *ancestors(above, joint))}
    root = document.add("nodes", {"name": "rig", **closest_pose(skin.frame)})
    nodes, numbers = document.tree["nodes"], {-1: root}
    world = {-1: local_matrix(nodes[root])}
    for old in (node for node in world_matrices(source["nodes"]) if node in needed):
        parent, rest = above.get(old, -1), rest_pose(source["nodes"][old])
        pose = (
            closest_pose(inverse(world[parent]) @ wanted[old], np.array(rest["scale"]))
            if old in wanted
            else rest
        )
        numbers[old] = document.add(
            "nodes", {"name": source["nodes"][old].get("name", f"node {old}"), **pose}
        )
        nodes[numbers[parent]].setdefault("children", []).append(numbers[old])
        world[old] = world[parent] @ local_matrix(pose)
    shift = local_matrix({"translation": origin})
    matrices = add_inverse_binds(document, inverse(np.array([world[joint] for joint in wanted])) @ shift)
    document.tree["skins"] = [
        {"joints": [numbers[joint] for joint in wanted], "inverseBindMatrices": matrices}
    ]
    document.tree.pop("animations", None)
    for animation in source.get("animations", []):
        if (copied := _animation(document, skin, animation, numbers))["channels"]:
            document.add("animations", copied)
    return root


def add_inverse_binds(document: Document, matrices: Floats) -> int:
    """A new accessor for (b, 4, 4) matrices, whose last rows must be exact."""
    columns = matrices.transpose(0, 2, 1).copy()
    columns[:, :, 3] = (0, 0, 0, 1)
    return document.add_array(columns.reshape(-1, 16))


def moved_keys(document: Document, sampler: Json, shift: Floats, *, scale: float = 1.0) -> Floats:
    """The output of a sampler of translations, scaled and then given a (3,) shift."""
    values = scale * document.array(sampler["output"])
    values[slice(1, None, 3) if sampler.get("interpolation") == _CUBIC else slice(None)] += shift
    return values


def _weights(document: Document, parts: list[Part], bones: dict[int, int]) -> tuple[sparse.csr_array, int]:
    """The (n, b) weights, given the bone of each joint's node; and the most that one vertex has."""
    entries, most = [], 0
    for part in (each for each in parts if each.skin is not None):
        joints, shares = part.influences(document)
        columns = np.array([bones[node] for node in document.tree["skins"][part.skin]["joints"]])
        held, most = shares > 0, max(most, shares.shape[1])
        entries.append((shares[held], part.rows.start + held.nonzero()[0], columns[joints[held]]))
    shares, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((shares, (rows, columns)), (parts[-1].rows.stop, len(bones))), most


def _animation(document: Document, skin: Skin, animation: Json, numbers: dict[int, int]) -> Json:
    """The same turns of the joints, with the new skeleton's bone lengths."""
    source, result = skin.document, {"name": animation.get("name", ""), "channels": [], "samplers": []}
    unturned, times = set(skin.joints.tolist()), {}

    def add(node: int, path: str, sampler: Json, values: Floats) -> None:
        result["channels"].append(
            {"sampler": len(result["samplers"]), "target": {"node": numbers[node], "path": path}}
        )
        result["samplers"].append(sampler | {"output": document.add_array(values)})

    for channel in animation["channels"]:
        node, path = channel["target"].get("node"), channel["target"]["path"]
        if node not in numbers or path not in POSE:
            continue
        sampler = copy.copy(animation["samplers"][channel["sampler"]])
        values = source.array(sampler["output"])
        if sampler["input"] not in times:
            times[sampler["input"]] = document.add_array(source.array(sampler["input"]))
        if path == "translation":
            new, old = document.tree["nodes"][numbers[node]], rest_pose(source.tree["nodes"][node])
            values = moved_keys(source, sampler, np.subtract(new[path], old[path]))
        add(node, path, sampler | {"input": times[sampler["input"]]}, values)
        unturned -= {node} if path == "rotation" else set()
    for node in sorted(unturned) if times else ():  # these must leave the shape's pose for the animation's
        rotation = rest_pose(source.tree["nodes"][node])["rotation"]
        if abs(np.dot(rotation, document.tree["nodes"][numbers[node]]["rotation"])) < 1 - 1e-9:
            add(node, "rotation", {"input": document.add_array(np.zeros((1, 1)))}, np.array([rotation]))
    return result
