"""New positions for a glTF scene, and with them all that depends on positions."""

import copy
from functools import partial

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.geometry.vectors import lengths, unit
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.gltf.nodes import add_parent, is_free, local_matrix, set_translation
from homolog.io.shapes.gltf.scene import Part, applied, inverse, parts_of, per_vertex, placed
from homolog.io.shapes.gltf.storage import Storage
from homolog.io.shapes.motions import deformation_gradients
from homolog.io.shapes.normals import vertex_normals
from homolog.io.shapes.original import local_origin


def move(document: Document, before: Floats, shape: Shape) -> None:
    """Make the scene, whose vertices are at the (n, 3) `before`, show them at the shape's positions."""
    separate_instances(document)
    parts = parts_of(document)
    old_frames = [part.frames(document)[..., :3, :3] for part in parts]
    normals = _new_normals(document, parts, old_frames, before, shape)
    if any(part.skin is not None for part in parts):
        from homolog.io.shapes.gltf.skeleton import move_skeleton  # which, unlike the readers, needs SciPy

        move_skeleton(document, before, shape)
    _carry_offsets(document, shape.vertices)
    primitives = [each for part in parts for each in part.primitives]
    has_offsets = any(each.get("targets") or "TANGENT" in each["attributes"] for each in primitives)
    gradients = deformation_gradients(before, shape) if has_offsets else None
    storage = Storage(document)
    for part, old in zip(parts_of(document), old_frames, strict=True):
        frames = part.frames(document)
        back, tables = inverse(frames), [each["attributes"] for each in part.primitives]
        own_normals = None if normals is None else unit(applied(_transposed(frames), normals[part.rows]))
        if gradients is not None:
            local = back[..., :3, :3] @ gradients[part.rows] @ old
            _move_targets(storage, part, local, own_normals)
            flip = np.sign(np.linalg.det(old) * np.linalg.det(frames))
            storage.update(tables, "TANGENT", partial(_tangents, local, own_normals, flip))
        storage.update(tables, "POSITION", partial(_instead, placed(back, shape.vertices[part.rows])))
        if own_normals is not None:
            storage.update(tables, "NORMAL", partial(_instead, own_normals))


def separate_instances(document: Document) -> None:
    """Give each mesh a node, and each node a mesh of its own, since copies that were alike move apart."""
    tree, seen = document.tree, set()
    if not tree.get("nodes"):
        meshes = range(len(tree["meshes"]))
        tree.update(nodes=[{"mesh": index} for index in meshes], scenes=[{"nodes": [*meshes]}], scene=0)
    for node in tree["nodes"]:
        if node.get("mesh") in seen:
            node["mesh"] = document.add("meshes", copy.deepcopy(tree["meshes"][node["mesh"]]))
        elif "mesh" in node:
            seen.add(node["mesh"])


def _new_normals(
    document: Document, parts: list[Part], frames: list[Floats], before: Floats, shape: Shape
) -> Floats | None:
    """Normals in the scene's frame, so that they stay smooth from one part to the next."""
    normals = per_vertex(document, parts, "NORMAL", fill=0.0)
    if normals is None:
        return None
    for part, linear in zip(parts, frames, strict=True):
        normals[part.rows] = unit(applied(_transposed(inverse(linear)), normals[part.rows]))
    return vertex_normals(normals, before, shape)


def _carry_offsets(document: Document, vertices: Floats) -> None:
    """Move each node to its mesh if that would be too far from it for 32-bit positions."""
    points: dict[int, list[Floats]] = {}
    for part in parts_of(document):
        if "skin" not in document.tree["nodes"][part.node]:
            points.setdefault(part.node, []).append(placed(inverse(part.matrix), vertices[part.rows]))
    for index, local in points.items():
        if (origin := local_origin(np.concatenate(local))).any():
            node = document.tree["nodes"][index]
            if node.get("children") or not is_free(document.tree, index):
                _hand_place_to_parent(document.tree, index)
            set_translation(node, placed(local_matrix(node), origin))


def _hand_place_to_parent(tree: Json, index: int) -> None:
    """Leave a node only its mesh. A new parent takes its transform, its children and its other roles."""
    node, number = tree["nodes"][index], add_parent(tree, index)
    rest = {key: node.pop(key) for key in node.keys() - {"mesh", "weights", "name", "extras"}}
    tree["nodes"][number] = rest | {"children": [index, *rest.get("children", [])]}
    for channel in (each for animation in tree.get("animations", []) for each in animation["channels"]):
        if channel["target"].get("node") == index and channel["target"]["path"] != "weights":
            channel["target"]["node"] = number
    for skin in tree.get("skins", []):
        skin["joints"] = [number if joint == index else joint for joint in skin["joints"]]
        skin.update({"skeleton": number} if skin.get("skeleton") == index else {})


def _move_targets(storage: Storage, part: Part, gradients: Floats, normals: Floats | None) -> None:
    """Turn and stretch the morph targets' offsets with the surface. Call it before their bases change."""
    targets = [table for primitive in part.primitives for table in primitive.get("targets", [])]
    bases = {name: index for primitive in part.primitives for name, index in primitive["attributes"].items()}
    storage.update(targets, "POSITION", partial(applied, gradients))
    for name in sorted(bases.keys() & {"NORMAL", "TANGENT"} & {name for table in targets for name in table}):
        matrices = _cofactors(gradients) if name == "NORMAL" else gradients
        moved = applied(matrices, storage.document.array(bases[name])[:, :3])
        sizes = lengths(moved)  # the base is made a unit vector again, so its offsets shrink with it
        if name == "NORMAL" and normals is not None:
            sizes = np.copysign(sizes, np.einsum("ij,ij->i", moved, normals))
        storage.update(targets, name, partial(applied, matrices / np.where(sizes, sizes, 1)[:, None, None]))


def _tangents(gradients: Floats, normals: Floats | None, flip: Floats, old: Floats) -> Floats:
    """(n, 4) tangents that run along the same texels as the old, square to the new normals."""
    along = applied(gradients, old[:, :3])
    if normals is not None:
        along -= normals * np.einsum("ij,ij->i", along, normals)[:, None]
    return np.column_stack(
        [np.where(along.any(axis=1, keepdims=True), unit(along), old[:, :3]), old[:, 3] * flip]
    )


def _instead(new: Floats, old: Floats) -> Floats:
    return new


def _transposed(matrices: Floats) -> Floats:
    return matrices[..., :3, :3].swapaxes(-1, -2)


def _cofactors(matrices: Floats) -> Floats:
    """What (n, 3, 3) matrices do to normals."""
    return np.cross(np.roll(matrices, -1, axis=1), np.roll(matrices, -2, axis=1))
