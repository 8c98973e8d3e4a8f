"""glTF 2.0, as JSON or GLB: reading a scene as one shape, and giving it back with new positions."""

import copy
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Material, Shape
from homolog.geometry.vectors import unit
from homolog.io.companions import Neighbours, Output, image_type
from homolog.io.shapes.colors import checked_color
from homolog.io.shapes.gltf.builder import build, image_entry
from homolog.io.shapes.gltf.document import Document, Json, embedded, is_binary, parse
from homolog.io.shapes.gltf.scene import Part, check_size, parts_of, per_vertex
from homolog.io.shapes.normals import vertex_normals
from homolog.io.shapes.original import Original
from homolog.io.shapes.uvs import usable_uv


def read(content: bytes, path: Path) -> Shape:
    neighbours, companions = Neighbours(path.parent), dict[str, bytes]()

    def fetch(reference: str) -> bytes:
        return companions.setdefault(reference, neighbours.read(reference) or b"")

    document = parse(content, fetch)
    companions |= neighbours.images([name for _, name in _linked_images(document)])
    check_size(document)
    parts, materials = parts_of(document.tree), _materials(document, companions)
    pieces = [(part, each, part.triangles(document, each)) for part in parts for each in part.primitives]
    numbers = np.concatenate([np.full(len(faces), each.get("material", -1)) for _, each, faces in pieces])
    return Shape(
        np.concatenate([part.vertices(document) for part in parts]),
        np.concatenate([faces + part.rows.start for part, _, faces in pieces]),
        colors=per_vertex(document, parts, "COLOR_0", fill=1.0),
        uv=usable_uv(_uv(document, [(primitive, faces) for _, primitive, faces in pieces])),
        materials=materials,
        face_materials=numbers if materials else None,
        name=str(path),
        original=Original("gltf", content, companions),
    )


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    return updated(shape, original, output).serialized(output)


def updated(shape: Shape, original: Original, output: Output) -> Document:
    """The original document with the shape's positions, and its images within the output's reach."""
    document = parse(original.content, original.companions.get)
    before = np.concatenate([part.vertices(document) for part in parts_of(document.tree)])
    if not np.array_equal(before, shape.vertices):
        _move(document, before, shape)
    for image, name in _linked_images(document):
        if (content := original.companions.get(name)) is None:
            continue
        if is_binary(output):
            del image["uri"]
            image.update(image_entry(document, content))
        else:
            image["uri"] = quote(output.place(name, content))
    return document


def write(shape: Shape, output: Output) -> bytes:
    return build(shape).serialized(output)


def _linked_images(document: Document) -> list[tuple[Json, str]]:
    """The images that have files of their own, with their paths."""
    images = document.tree.get("images", [])
    return [
        (each, unquote(each["uri"])) for each in images if not each.get("uri", "data:").startswith("data:")
    ]


def _surface(material: Json) -> Json:
    return material.get("pbrMetallicRoughness", {})


def _materials(document: Document, companions: Mapping[str, bytes]) -> list[Material]:
    @cache
    def image(index: int) -> bytes | None:
        entry = document.tree["images"][index]
        if "bufferView" in entry:
            content: bytes | None = bytes(document.view(entry["bufferView"]))
        else:
            content = embedded(entry["uri"]) or companions.get(unquote(entry["uri"]))
        return content if content and image_type(content) else None

    def material(entry: Json) -> Material:
        factor, link = _surface(entry).get("baseColorFactor"), _surface(entry).get("baseColorTexture")
        texture = document.tree["textures"][link["index"]] if link else {}
        sources = [
            each["source"] for each in (texture, *texture.get("extensions", {}).values()) if "source" in each
        ]
        color = checked_color(factor) if factor else None
        return Material(str(entry.get("name", "")), color, image(sources[0]) if sources else None)

    return [material(entry) for entry in document.tree.get("materials", [])]


def _uv(document: Document, pieces: list[tuple[Json, Indices]]) -> Floats | None:
    corners, start = None, 0
    for primitive, faces in pieces:
        if len(faces) and (uv := _vertex_uv(document, primitive)) is not None:
            if corners is None:
                corners = np.full((sum(len(each) for _, each in pieces), 3, 2), np.nan)
            corners[start : start + len(faces)] = uv.take(faces, axis=0)
        start += len(faces)
    return corners


def _vertex_uv(document: Document, primitive: Json) -> Floats | None:
    """The coordinates at which the base colour's texture is read, with v turned to point up."""
    material = document.tree["materials"][primitive["material"]] if "material" in primitive else {}
    link = _surface(material).get("baseColorTexture", {})
    change = link.get("extensions", {}).get("KHR_texture_transform", {})
    index = primitive["attributes"].get(f"TEXCOORD_{change.get('texCoord', link.get('texCoord', 0))}")
    if index is None:
        return None
    cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
    uv = (document.array(index) * change.get("scale", 1)) @ [[cos, -sin], [sin, cos]] + change.get(
        "offset", 0
    )
    return uv * [1, -1] + [0, 1]


def _move(document: Document, before: Floats, shape: Shape) -> None:
    """Store the shape's positions, and normals to suit, in each part's own frame."""
    separate_instances(document)
    parts = parts_of(document.tree)
    normals = _new_normals(document, parts, before, shape)
    users = Counter(
        index for part in parts for name in ("POSITION", "NORMAL") for index in _accessors(part, name)
    )
    for part in parts:
        linear, shift = part.matrix[:3, :3], part.matrix[:3, 3]
        _store(
            document, part, "POSITION", (shape.vertices[part.rows] - shift) @ np.linalg.inv(linear).T, users
        )
        if normals is not None:
            _store(document, part, "NORMAL", unit(normals[part.rows] @ linear), users)


def separate_instances(document: Document) -> None:
    """Give each node a mesh of its own, since copies that were alike have now moved apart."""
    seen = set()
    for node in document.tree.get("nodes", []):
        if node.get("mesh") in seen:
            node["mesh"] = document.add("meshes", copy.deepcopy(document.tree["meshes"][node["mesh"]]))
        elif "mesh" in node:
            seen.add(node["mesh"])


def _new_normals(document: Document, parts: list[Part], before: Floats, shape: Shape) -> Floats | None:
    """Normals in the scene's frame, so that they stay smooth from one part to the next."""
    normals = per_vertex(document, parts, "NORMAL", fill=0.0)
    if normals is None:
        return None
    for part in parts:
        normals[part.rows] = unit(normals[part.rows] @ np.linalg.inv(part.matrix[:3, :3]))
    return vertex_normals(normals, before, shape)


def _accessors(part: Part, attribute: str) -> set[int]:
    return {each["attributes"][attribute] for each in part.primitives if attribute in each["attributes"]}


def _store(document: Document, part: Part, attribute: str, values: Floats, users: Counter[int]) -> None:
    """Of the parts that share an accessor, the last takes it and the others get new ones."""
    for old in sorted(_accessors(part, attribute)):
        users[old] -= 1
        new = document.add_attribute(values) if users[old] else document.replace_attribute(old, values)
        for primitive in part.primitives:
            if primitive["attributes"].get(attribute) == old:
                primitive["attributes"][attribute] = new
