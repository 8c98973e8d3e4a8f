"""Writing a restyled shape as glTF. If it came from glTF, all that has not changed stays."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.mesh import unit
from homolog.geometry.shape import Material, Shape
from homolog.io.companions import Output
from homolog.io.shapes import gltf
from homolog.io.shapes.colors import linear_from_srgb
from homolog.io.shapes.gltf.builder import build, material_entry, split_at_seams, texture_link
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.gltf.materials import HIDDEN_COLORS, color_slots
from homolog.io.shapes.gltf.moving import separate_instances
from homolog.io.shapes.gltf.nodes import local_matrix
from homolog.io.shapes.gltf.scene import TRIANGLES, Part, applied, inverse, parts_of, placed
from homolog.io.shapes.gltf.skins import Skin, add_skeleton, skin_attributes
from homolog.io.shapes.original import local_origin
from homolog.io.shapes.restyling import Relief, Restyled, has_relief
from homolog.io.shapes.tangents import corner_tangents, smooth_normals

_EVERYTHING = frozenset({"colors", "uv", "materials"})


def write(shape: Shape, output: Output) -> bytes:
    record = shape.original
    assert isinstance(record, Restyled)
    if record.format == "gltf":
        document, changed = gltf.updated(shape, record, output), record.changed
    elif record.skin or has_relief(shape):
        document, changed = build(Shape(shape.vertices, shape.faces, original=record)), _EVERYTHING
    else:
        return gltf.write(shape, output)
    separate_instances(document)
    on_vertices = skin_attributes(record.skin) if record.skin else {}
    if "colors" in changed and shape.colors is not None:
        on_vertices["COLOR_0"] = linear_from_srgb(shape.colors)
    dropped = ("COLOR_0", HIDDEN_COLORS) * ("colors" in changed) + ("TANGENT",) * ("uv" in changed)
    on_corners, materials = _corner_values(shape, changed), _materials(document, shape, changed)
    if record.skin:
        _rig(document, record.skin, local_origin(shape.vertices))
    first = 0
    for part in parts_of(document):
        count = sum(len(part.triangles(document, each)) for each in part.primitives)
        faces, first = slice(first, first + count), first + count
        back = inverse(part.frames(document))
        if back.ndim == 3:
            back = back[shape.faces[faces] - part.rows.start]
        _drop(part, dropped)
        own_corners = {name: _moved(name, values[faces], back) for name, values in on_corners.items()}
        own_vertices = {name: values[part.rows] for name, values in on_vertices.items()}
        _restyle(document, part, own_vertices, own_corners, None if materials is None else materials[faces])
    return document.serialized(output)


def _drop(part: Part, prefixes: tuple[str, ...]) -> None:
    """Remove the attributes whose names start so, from the primitives and their morph targets."""
    for primitive in part.primitives:
        for table in (primitive["attributes"], *primitive.get("targets", [])):
            names = [name for name in table if name.startswith(prefixes)]
            for name in names if len(names) < len(table) else ():  # a target may not be empty
                del table[name]


def _corner_values(shape: Shape, changed: frozenset[str]) -> dict[str, Floats]:
    values: dict[str, Floats] = {}
    if shape.uv is not None and "uv" in changed:
        values["TEXCOORD_0"] = np.nan_to_num(shape.uv) * [1, -1] + [0, 1]
    if has_relief(shape):
        normals = smooth_normals(shape)
        values |= {"NORMAL": normals[shape.faces], "TANGENT": corner_tangents(shape, normals)}
    return values


def _materials(document: Document, shape: Shape, changed: frozenset[str]) -> Indices | None:
    """Store the shape's materials, and give the (f,) index of each face's; None if they are the file's."""
    if "materials" not in changed or shape.face_materials is None:
        return None
    old = [] if "uv" in changed else document.tree.get("materials", [])
    entries = [
        _material(document, each, old[i] if i < len(old) else None) for i, each in enumerate(shape.materials)
    ]
    document.tree.pop("materials", None)
    for entry in entries:
        document.add("materials", entry)
    return shape.face_materials


def _material(document: Document, material: Material, old: Json | None) -> Json:
    """The entry for a material. One that the file had keeps its other maps, and where it reads its UVs."""
    entry = copy.deepcopy(old) or material_entry(document, replace(material, texture=None))
    entry.setdefault("pbrMetallicRoughness", {})
    slots = color_slots(entry)
    reading = slots[0][0].get(slots[0][2], {})
    link = texture_link(document, material.texture) if material.texture else None
    for table, factor, texture in slots:
        table.update({texture: reading | link} if link else {})
        table[factor] = [
            *linear_from_srgb(material.color or (1, 1, 1)).tolist(),
            table.get(factor, [1.0])[-1],
        ]
    if isinstance(material, Relief):
        entry["normalTexture"] = reading | texture_link(document, material.normal_map)
    return entry


def _moved(name: str, values: Floats, matrix: Floats, *, is_offset: bool = False) -> Floats:
    """An attribute's (..., k) values after one (4, 4) transform or one each. A morph target's are offsets."""
    if name == "POSITION":
        return (applied if is_offset else placed)(matrix, values)
    if name not in ("NORMAL", "TANGENT"):
        return values
    volume = np.linalg.det(matrix[..., :3, :3])[..., None]
    linear = matrix[..., :3, :3] / np.abs(volume[..., None]) ** (1 / 3)
    turned = applied(inverse(linear).swapaxes(-1, -2) if name == "NORMAL" else linear, values[..., :3])
    return np.concatenate([turned if is_offset else unit(turned), values[..., 3:] * np.sign(volume)], axis=-1)


def _restyle(
    document: Document,
    part: Part,
    on_vertices: dict[str, np.ndarray],
    on_corners: dict[str, Floats],
    materials: Indices | None,
) -> None:
    """Give a part new attributes and materials, copying the vertices whose corners then differ."""
    triangles, count = (
        [part.triangles(document, each) for each in part.primitives],
        part.rows.stop - part.rows.start,
    )
    faces, sources = np.concatenate(triangles), np.arange(count)
    new = dict(on_vertices)
    if on_corners and len(faces):
        sources, faces, values = split_at_seams(count, faces, np.concatenate([*on_corners.values()], axis=2))
        ends = np.cumsum([each.shape[2] for each in on_corners.values()])
        new = {name: each[sources] for name, each in new.items()} | dict(
            zip(on_corners, np.hsplit(values, ends[:-1]), strict=True)
        )
    accessors = {name: document.add_attribute(values) for name, values in new.items()}

    @cache
    def gathered(name: str, index: int) -> int:
        if len(sources) == count:
            return index
        return document.add_attribute(
            document.array(index)[sources].astype(np.uint16 if "JOINTS" in name else float)
        )

    mesh = document.tree["meshes"][document.tree["nodes"][part.node]["mesh"]]
    start = 0
    for primitive, old_faces in zip(part.primitives, triangles, strict=True):
        rows, start = slice(start, start + len(old_faces)), start + len(old_faces)
        for table in (primitive["attributes"], *primitive.get("targets", [])):
            table.update(
                {
                    name: gathered(name, index)
                    for name, index in table.items()
                    if name not in accessors or table is not primitive["attributes"]
                }
            )
        primitive["attributes"] |= accessors
        if len(old_faces) and (materials is not None or len(sources) > count):
            numbers = (
                np.full(len(old_faces), primitive.get("material", -1))
                if materials is None
                else materials[rows]
            )
            wound = faces[rows, ::-1] if np.linalg.det(part.matrix) < 0 else faces[rows]
            place = next(i for i, each in enumerate(mesh["primitives"]) if each is primitive)
            mesh["primitives"][place : place + 1] = _by_material(document, primitive, wound, numbers)


def _by_material(document: Document, primitive: Json, faces: Indices, materials: Indices) -> list[Json]:
    rest = {key: value for key, value in primitive.items() if key not in ("mode", "material")}
    return [
        copy.deepcopy(rest)
        | {"indices": document.add_indices(faces[materials == number])}
        | ({"material": number} if number >= 0 else {})
        for number in dict.fromkeys(materials.tolist())
    ]


def _rig(document: Document, skin: Skin, origin: Floats) -> None:
    """Give every mesh the skeleton, but no weights yet, with its positions stored from the (3,) `origin`.

    A skinned mesh ignores its node, so it takes in that transform, or the pose of the skin that it had.
    """
    tree, parts = document.tree, parts_of(document)
    for part in parts:
        frames = local_matrix({"translation": -origin}) @ part.frames(document)
        if not np.array_equal(frames, np.eye(4)):
            _flatten(document, part, frames)
        _drop(part, ("JOINTS_", "WEIGHTS_"))
    for node in tree["nodes"]:
        node.pop("skin", None)
    roots = []
    for node in (tree["nodes"][index] for index in dict.fromkeys(part.node for part in parts)):
        moved = {key: node.pop(key) for key in ("name", "mesh", "weights") if key in node}
        roots.append(document.add("nodes", moved | {"skin": 0}))
    tree.update(scene=0, scenes=[{"nodes": [*roots, add_skeleton(document, skin, origin)]}])


def _flatten(document: Document, part: Part, frames: Floats) -> None:
    @cache
    def moved(name: str, index: int, is_offset: bool) -> int:
        return document.add_attribute(_moved(name, document.array(index), frames, is_offset=is_offset))

    for primitive in part.primitives:
        if np.linalg.det(part.matrix) < 0 and len(faces := part.triangles(document, primitive)):
            primitive.update(indices=document.add_indices(faces), mode=TRIANGLES)
        for number, table in enumerate((primitive["attributes"], *primitive.get("targets", []))):
            for name in sorted(table.keys() & {"POSITION", "NORMAL", "TANGENT"}):
                table[name] = moved(name, table[name], number > 0)
