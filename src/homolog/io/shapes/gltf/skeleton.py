"""Moving a skeleton with the vertices that it holds."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape
from homolog.geometry.vectors import area_vectors, lengths
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.gltf.nodes import (
    add_parent,
    closest_pose,
    is_free,
    local_matrix,
    parent_nodes,
    rest_pose,
    set_translation,
    world_matrices,
)
from homolog.io.shapes.gltf.scene import inverse, inverse_binds, parts_of
from homolog.io.shapes.gltf.skins import Skin, add_inverse_binds, moved_keys, skin_of
from homolog.io.shapes.motions import closest_turns, covariance, handedness, moments, spreads
from homolog.io.shapes.original import local_origin

INERTIA = 1e-5  # the pull of a parent's turn, which decides for a bone that holds next to nothing


def vertex_mass(shape: Shape) -> Floats:
    """(n,) how much of the shape each vertex stands for."""
    areas = lengths(area_vectors(shape.vertices, shape.faces))
    mass = np.bincount(shape.faces.ravel(), np.repeat(areas, 3), len(shape.vertices))
    return mass / mass.max() if mass.any() else np.ones(len(mass))


def fit_skin(skin: Skin, before: Floats, after: Floats, mass: Floats) -> Skin:
    """The skin with each bone moved as its vertices are, from (n, 3) `before` to `after`."""
    holds = skin.weights.tocsc()
    members = [(holds.indices[a:b], holds.data[a:b]) for a, b in pairwise(holds.indptr)]
    own = np.array([moments(before[rows], after[rows], mass[rows] * shares**2) for rows, shares in members])
    (old, new), hand = spreads(own.sum(axis=0)), handedness(own)
    scale, whole = np.sqrt(new / old) if old and new else 1.0, np.eye(4)
    whole[:3, :3] = scale * closest_turns(covariance(moments(before, after, mass)), hand=hand)
    whole[:3, 3] = np.average(after - before @ whole[:3, :3].T, axis=0, weights=mass)

    motions = np.tile(whole, (len(members) + 1, 1, 1))  # the last is the parent of the roots
    for bone, parent in enumerate(skin.parents):
        pull = INERTIA * (old or 1.0) * motions[parent, :3, :3]
        motions[bone, :3, :3] = scale * closest_turns(covariance(own[bone]) + pull, hand=hand)
    bones = skin.bones.copy()
    for bone, parent in enumerate(skin.parents):
        joint, near = skin.bones[bone, :3, 3], [each for each in (bone, parent) if each >= 0]
        place = _joint(joint, [(*members[each], motions[each]) for each in near], before, after, mass)
        if place is None:
            place = (motions[parent] @ skin.bones[bone])[:3, 3]
        motions[bone, :3, 3] = place - motions[bone, :3, :3] @ joint
        bones[bone] = motions[bone] @ skin.bones[bone]
    return replace(skin, bones=bones, frame=whole @ skin.frame)


def move_skeleton(document: Document, before: Floats, shape: Shape) -> None:
    """Move a document's joints as its vertices move from (n, 3) `before` to the shape's.

    A node above the skeleton takes the turn and shift of the whole, so that the animations follow. Its scale
    goes into the bones' lengths, since Blender misplaces what hangs from scaled bones. Each joint then takes
    its own motion, and is bound anew.
    """
    tree, skin = document.tree, skin_of(document)
    if skin is None or not skin.weights.nnz:
        return
    held = skin.weights.sum(axis=1) > 0
    moved = fit_skin(skin, before, shape.vertices, (vertex_mass(shape) + 1e-9) * (held + 1e-9))
    scale = float(np.cbrt(abs(np.linalg.det(moved.frame))))
    unscaled = np.array([1 / scale] * 3 + [1])
    scaled = _move_whole(tree, skin.joints.tolist(), moved.frame * unscaled, scale)
    shifts: dict[int, Floats] = {index: np.zeros(3) for index in scaled}
    shifts |= _place_joints(
        tree["nodes"], dict(zip(skin.joints.tolist(), moved.bones * unscaled, strict=True))
    )
    for animation in tree.get("animations", []):
        _move_translations(document, animation, scale, shifts)
    _rebind(document, skin, moved, local_origin(shape.vertices))


def _move_whole(tree: Json, joints: list[int], rigid: Floats, scale: float) -> list[int]:
    """Scale the trees of nodes that hold some joints, and then move them. Give the nodes that were scaled."""
    nodes, above = tree["nodes"], parent_nodes(tree["nodes"])
    top = dict[int, int]()
    for index in world_matrices(nodes):
        top[index] = top[above[index]] if index in above else index
    tops = {top[joint] for joint in joints}
    scaled = [index for index in top if top[index] in tops and abs(scale - 1) > 1e-9]
    for index in scaled:
        set_translation(nodes[index], scale * local_matrix(nodes[index])[:3, 3])
    for index in () if _alike(rigid, np.eye(4)) else sorted(tops):
        node = nodes[index if is_free(tree, index) else add_parent(tree, index)]
        _set_pose(node, closest_pose(rigid @ local_matrix(node)))
    return scaled


def _rebind(document: Document, old: Skin, new: Skin, origin: Floats) -> None:
    """New inverse bind matrices. Positions are then stored as they are drawn, less the (3,) `origin`."""
    tree = document.tree
    world, shown = world_matrices(tree["nodes"]), {part.node: part.skin for part in parts_of(document)}
    hidden = {node.get("skin") for index, node in enumerate(tree["nodes"]) if index not in shown}
    for index in sorted({each for each in shown.values() if each is not None}):
        entry = tree["skins"][index]
        matrices, root = _bent_alike(document, entry, old, new)
        if index not in hidden:  # a mesh outside the scene keeps its stored positions
            matrices = matrices @ inverse(root) @ local_matrix({"translation": origin})
        bones = np.array([world[node] for node in entry["joints"]])
        entry["inverseBindMatrices"] = add_inverse_binds(document, inverse(bones) @ matrices)


def _joint(
    joint: Floats, bones: list[tuple[Indices, Floats, Floats]], before: Floats, after: Floats, mass: Floats
) -> Floats | None:
    """Where the vertices round a joint put it, given its bones' vertices, weights and motions; or None."""
    rows = np.concatenate([rows for rows, _, _ in bones])
    if not len(rows):
        return None
    guesses = np.vstack(
        [after[rows] + (joint - before[rows]) @ motion[:3, :3].T for rows, _, motion in bones]
    )
    gaps = lengths(before[rows] - joint)
    closeness = 1 / (1 + (gaps / (np.quantile(gaps, 0.2) or 1.0)) ** 4)
    say = np.concatenate([shares for _, shares, _ in bones]) * mass[rows] * closeness
    return say @ guesses / say.sum() if say.any() else None


def _place_joints(nodes: list[Json], wanted: dict[int, Floats]) -> dict[int, Floats]:
    """Give some nodes those world transforms, and say by how much the translation of each has changed."""
    above, world, shifts = parent_nodes(nodes), {-1: np.eye(4)}, {}
    for index in world_matrices(nodes):
        node, parent = nodes[index], world[above.get(index, -1)]
        if index in wanted and not _alike(local := inverse(parent) @ wanted[index], local_matrix(node)):
            rest = rest_pose(node)
            shifts[index] = local[:3, 3] - rest["translation"]
            _set_pose(node, closest_pose(local, np.array(rest["scale"])))
        world[index] = parent @ local_matrix(node)
    return shifts


def _move_translations(document: Document, animation: Json, scale: float, shifts: dict[int, Floats]) -> None:
    """Give an animation the new bone lengths. Channels may share a sampler, and samplers their keys."""
    samplers, users = animation["samplers"], Counter(each["sampler"] for each in animation["channels"])
    for channel in animation["channels"]:
        if channel["target"]["path"] == "translation" and channel["target"].get("node") in shifts:
            users[number := channel["sampler"]] -= 1
            if users[number]:
                channel["sampler"] = len(samplers)
                samplers.append(dict(samplers[number]))
            sampler = samplers[channel["sampler"]]
            keys = moved_keys(document, sampler, shifts[channel["target"]["node"]], scale=scale)
            sampler["output"] = document.add_array(keys)


def _bent_alike(document: Document, entry: Json, old: Skin, new: Skin) -> tuple[Floats, Floats]:
    """A skin's new `Part.joints`, with which each joint is as far from its bind pose as it was.

    The second matrix is that of the topmost joint that holds vertices.
    """
    binds = dict(zip(entry["joints"], inverse_binds(document, entry), strict=True))
    nodes, holds = old.joints.tolist(), old.weights.sum(axis=0) > 0
    was, now = dict[int, Floats](), dict[int, Floats]()  # from the stored positions to the scene
    leader = {-1: -1}  # of each bone, itself or the nearest above it that holds vertices in this skin
    for bone, (node, parent) in enumerate(zip(nodes, old.parents.tolist(), strict=True)):
        leader[bone] = bone if node in binds and holds[bone] else leader[parent]
        if node not in binds:
            continue
        was[node] = old.bones[bone] @ binds[node]
        now[node] = new.frame @ was[node]
        if holds[bone] and leader[parent] >= 0:
            motion, above = new.bones[bone] @ inverse(old.bones[bone]), nodes[leader[parent]]
            now[node] = motion @ was[node] @ inverse(was[above]) @ inverse(motion) @ now[above]
    root = min(now, key=lambda node: not holds[nodes.index(node)])
    return np.array([now[node] for node in entry["joints"]]), now[root]


def _set_pose(node: Json, pose: Json) -> None:
    node.pop("matrix", None)
    node.update(pose)


def _alike(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=1e-9, atol=1e-12))
