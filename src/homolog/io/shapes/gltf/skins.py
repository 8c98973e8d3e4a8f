"""A glTF file's skeleton, weights and animations: reading them, and putting them into another document."""

import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape
from homolog.io.faults import Fault, blamed_on
from homolog.io.shapes.gltf.document import Document, Json, parse
from homolog.io.shapes.gltf.scene import local_matrix, parts_of, world_matrices
from homolog.io.shapes.original import Original

_POSE = ("translation", "rotation", "scale")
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
        document = parse(original.content, original.companions.get)
        tree = document.tree
        world = world_matrices(tree, tree.get("nodes", []))  # in which parents come first
        skinned = [tree["nodes"][node] for node in world if {"skin", "mesh"} <= tree["nodes"][node].keys()]
        if not skinned:
            return None
        binds: dict[int, Floats] = {}
        for node in skinned:
            binds = _binds(document, tree["skins"][node["skin"]]) | binds
        joints = [node for node in world if node in binds]
        if len(joints) < len(binds):
            raise Fault("some of its joints are not in its scene")
        weights, influences = _weights(document, skinned, joints)
        bones = np.array([binds[node] for node in joints])
        frame = bones[0] @ np.linalg.inv(world[joints[0]])
        return Skin(document, np.array(joints), _parents(tree, joints), weights, influences, bones, frame)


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


def add_skeleton(document: Document, skin: Skin) -> int:
    """Make the skin, with its nodes and animations, the document's only one. Give its root node."""
    source, wanted = skin.document.tree, dict(zip(skin.joints.tolist(), skin.bones, strict=True))
    above = _parent_nodes(source)
    needed = {node for joint in wanted for node in (joint, *_ancestors(above, joint))}
    root = document.add(
        "nodes", {"name": "rig", **_pose(skin.frame, np.linalg.norm(skin.frame[:3, :3], axis=0))}
    )
    nodes, numbers = document.tree["nodes"], {-1: root}
    world = {-1: local_matrix(nodes[root])}
    for old in (node for node in world_matrices(source, source["nodes"]) if node in needed):
        parent, rest = above.get(old, -1), _rest(source["nodes"][old])
        pose = (
            _pose(np.linalg.solve(world[parent], wanted[old]), np.array(rest["scale"]))
            if old in wanted
            else rest
        )
        numbers[old] = document.add(
            "nodes", {"name": source["nodes"][old].get("name", f"node {old}"), **pose}
        )
        nodes[numbers[parent]].setdefault("children", []).append(numbers[old])
        world[old] = world[parent] @ local_matrix(pose)
    inverses = np.array([np.linalg.inv(world[joint]) for joint in wanted])
    inverses[:, 3] = (0, 0, 0, 1)
    matrices = document.add_array(inverses.transpose(0, 2, 1).reshape(-1, 16))
    document.tree["skins"] = [
        {"joints": [numbers[joint] for joint in wanted], "inverseBindMatrices": matrices}
    ]
    document.tree.pop("animations", None)
    for animation in source.get("animations", []):
        if (copied := _animation(document, skin, animation, numbers))["channels"]:
            document.add("animations", copied)
    return root


def _binds(document: Document, skin: Json) -> dict[int, Floats]:
    if "inverseBindMatrices" not in skin:
        return dict.fromkeys(skin["joints"], np.eye(4))
    inverses = document.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    return dict(zip(skin["joints"], np.linalg.inv(inverses[: len(skin["joints"])]), strict=True))


def _weights(document: Document, skinned: list[Json], joints: list[int]) -> tuple[sparse.csr_array, int]:
    tree, parts = document.tree, parts_of(document.tree)
    skins = {
        id(each): node["skin"] for node in skinned for each in tree["meshes"][node["mesh"]]["primitives"]
    }
    weights, most = sparse.csr_array((parts[-1].rows.stop, len(joints))), 0
    for part in parts:
        if id(part.primitives[0]) not in skins:
            continue
        attributes, members = (
            part.primitives[0]["attributes"],
            tree["skins"][skins[id(part.primitives[0])]]["joints"],
        )
        columns = np.array([joints.index(node) for node in members])
        rows = np.repeat(np.arange(part.rows.start, part.rows.stop), 4)
        sets = sum(name.startswith("JOINTS_") for name in attributes)
        for number in range(sets):
            bones, shares = (
                document.array(attributes[f"{name}_{number}"]).ravel() for name in ("JOINTS", "WEIGHTS")
            )
            held = shares > 0
            weights += sparse.csr_array((shares[held], (rows[held], columns[bones[held]])), weights.shape)
        most = max(most, 4 * sets)
    if not weights.nnz or not np.isfinite(weights.data).all():
        raise Fault("its skin has no usable weights")
    return weights, most


def _parent_nodes(tree: Json) -> dict[int, int]:
    return {child: number for number, node in enumerate(tree["nodes"]) for child in node.get("children", [])}


def _ancestors(above: dict[int, int], node: int) -> list[int]:
    """Nearest first."""
    line: list[int] = []
    while node in above and len(line) <= len(above):
        line.append(node := above[node])
    return line


def _parents(tree: Json, joints: list[int]) -> Indices:
    above, bones = _parent_nodes(tree), {node: bone for bone, node in enumerate(joints)}
    return np.array(
        [next((bones[node] for node in _ancestors(above, joint) if node in bones), -1) for joint in joints]
    )


def _rest(node: Json) -> Json:
    matrix = local_matrix(node)
    sizes = np.linalg.norm(matrix[:3, :3], axis=0)
    return _pose(matrix, np.array(node.get("scale", sizes), float))


def _pose(matrix: Floats, scale: Floats) -> Json:
    """The translation and rotation that, with that scale or its mirror image, come closest to a matrix."""
    from scipy.spatial.transform import Rotation

    if np.linalg.det(matrix[:3, :3] * scale) < 0:
        scale = scale * (-1, 1, 1)
    left, _, right = np.linalg.svd(matrix[:3, :3] * np.sign(scale))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    values = matrix[:3, 3], Rotation.from_matrix(left @ right).as_quat(), scale
    return {name: value.tolist() for name, value in zip(_POSE, values, strict=True)}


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
        if node not in numbers or path not in _POSE:
            continue
        sampler = copy.copy(animation["samplers"][channel["sampler"]])
        values = source.array(sampler["output"])
        if sampler["input"] not in times:
            times[sampler["input"]] = document.add_array(source.array(sampler["input"]))
        if path == "translation":
            keys = values[1::3] if sampler.get("interpolation") == _CUBIC else values
            keys += np.subtract(
                document.tree["nodes"][numbers[node]][path], _rest(source.tree["nodes"][node])[path]
            )
        add(node, path, sampler | {"input": times[sampler["input"]]}, values)
        unturned -= {node} if path == "rotation" else set()
    for node in sorted(unturned) if times else ():  # these must leave the shape's pose for the animation's
        rotation = _rest(source.tree["nodes"][node])["rotation"]
        if abs(np.dot(rotation, document.tree["nodes"][numbers[node]]["rotation"])) < 1 - 1e-9:
            add(node, "rotation", {"input": document.add_array(np.zeros((1, 1)))}, np.array([rotation]))
    return result
