"""glTF 2.0, as JSON or GLB: reading a scene as one shape, and giving it back with new positions."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np

from homolog.arrays import Indices
from homolog.geometry.shape import Shape, fingerprint_of
from homolog.io.companions import Neighbours, Output
from homolog.io.shapes.gltf.builder import build, image_entry
from homolog.io.shapes.gltf.document import Document, is_binary, parse
from homolog.io.shapes.gltf.materials import corner_uv, linked_images, read_materials, vertex_colors
from homolog.io.shapes.gltf.moving import move
from homolog.io.shapes.gltf.nodes import ancestors, parent_nodes
from homolog.io.shapes.gltf.scene import Part, check_size, parts_of
from homolog.io.shapes.original import Original, as_loaded
from homolog.io.shapes.uvs import usable_uv


def read(content: bytes, path: Path) -> Shape:
    neighbours, companions = Neighbours(path.parent), dict[str, bytes]()

    def fetch(reference: str) -> bytes:
        return companions.setdefault(reference, neighbours.read(reference) or b"")

    document = parse(content, fetch)
    images = [*dict.fromkeys(name for _, name in linked_images(document))]
    companions |= neighbours.images(images)
    check_size(document)
    parts, materials = parts_of(document), read_materials(document, companions)
    pieces = [(part, each, part.triangles(document, each)) for part in parts for each in part.primitives]
    numbers = np.concatenate([np.full(len(faces), each.get("material", -1)) for _, each, faces in pieces])
    triangles = np.concatenate([faces + part.rows.start for part, _, faces in pieces])
    return Shape(
        np.concatenate([part.vertices(document) for part in parts]),
        triangles,
        colors=vertex_colors(document, parts, materials),
        uv=usable_uv(corner_uv(document, [(primitive, faces) for _, primitive, faces in pieces])),
        materials=materials,
        face_materials=numbers if materials else None,
        name=str(path),
        original=Original(
            "gltf", content, companions, absent=tuple(each for each in images if each not in companions)
        ),
        former_fingerprint=_former_fingerprint(document, parts, triangles),
    )


def named_faces(original: Original) -> Iterator[tuple[str, slice]]:
    """Each run of triangles, with the name of its mesh, of its node and of each node above that."""
    document = parse(original.content, original.companions.get)
    nodes, start = document.tree.get("nodes") or [], 0
    above = parent_nodes(nodes)
    for part in parts_of(document):
        faces = slice(
            start, start := start + sum(len(part.triangles(document, each)) for each in part.primitives)
        )
        line = [nodes[index] for index in (part.node, *ancestors(above, part.node))] if nodes else []
        for entry in (document.tree["meshes"][line[0]["mesh"] if line else part.node], *line):
            yield str(entry.get("name", "")), faces


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    return updated(shape, original, output).serialized(output)


def updated(shape: Shape, original: Original, output: Output) -> Document:
    """The original document with the shape's positions, and its images within the output's reach."""
    document = parse(original.content, original.companions.get)
    before = as_loaded(np.concatenate([part.vertices(document) for part in parts_of(document)]), shape)
    if not np.array_equal(before, shape.vertices):
        move(document, before, shape)
    for image, name in linked_images(document):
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


def _former_fingerprint(document: Document, parts: list[Part], faces: Indices) -> str | None:
    """Homolog 0.1.0 took the positions of a skinned mesh as they are stored."""
    if all(part.skin is None for part in parts):
        return None
    stored = [part.vertices(document) if part.skin is None else part.positions(document) for part in parts]
    return fingerprint_of(np.concatenate(stored), faces)
