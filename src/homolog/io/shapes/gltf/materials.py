"""A glTF file's materials, images and texture coordinates, as a shape has them."""

from collections.abc import Mapping
from functools import cache
from urllib.parse import unquote

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Material
from homolog.io.companions import image_type
from homolog.io.shapes.colors import checked_color, srgb_from_linear
from homolog.io.shapes.gltf.document import Document, Json, embedded
from homolog.io.shapes.gltf.scene import Part, per_vertex

GLOSSINESS = "KHR_materials_pbrSpecularGlossiness"
# glTF multiplies a texture by COLOR_0, where other formats show the texture alone. Viewers ignore this name.
HIDDEN_COLORS = "_COLOR_0"


def linked_images(document: Document) -> list[tuple[Json, str]]:
    """The images that have files of their own, with their paths."""
    images = document.tree.get("images", [])
    return [
        (each, unquote(each["uri"])) for each in images if not each.get("uri", "data:").startswith("data:")
    ]


def color_slots(material: Json) -> list[tuple[Json, str, str]]:
    """The tables that may give a material's colour, each with its names for the factor and the texture.

    A viewer uses the first that it knows.
    """
    glossy, plain = material.get("extensions", {}).get(GLOSSINESS), material.get("pbrMetallicRoughness", {})
    first = [] if glossy is None else [(glossy, "diffuseFactor", "diffuseTexture")]
    return [*first, (plain, "baseColorFactor", "baseColorTexture")]


def read_materials(document: Document, companions: Mapping[str, bytes]) -> list[Material]:
    @cache
    def image(index: int) -> bytes | None:
        entry = document.tree["images"][index]
        if "bufferView" in entry:
            content: bytes | None = bytes(document.view(entry["bufferView"]))
        else:
            content = embedded(entry["uri"]) or companions.get(unquote(entry["uri"]))
        return content if content and image_type(content) else None

    def material(entry: Json) -> Material:
        factor, link = _color_and_link(entry)
        texture = document.tree["textures"][link["index"]] if link else {}
        sources = [
            each["source"] for each in (texture, *texture.get("extensions", {}).values()) if "source" in each
        ]
        color = checked_color(srgb_from_linear(checked_color(factor)).tolist()) if factor else None
        return Material(str(entry.get("name", "")), color, image(sources[0]) if sources else None)

    return [material(entry) for entry in document.tree.get("materials", [])]


def vertex_colors(document: Document, parts: list[Part], materials: list[Material]) -> Floats | None:
    """(n, 3) sRGB, if any primitive has vertex colours. One that has none takes its material's colour."""
    if (light := per_vertex(document, parts, "COLOR_0", HIDDEN_COLORS, fill=1.0)) is None:
        return None
    colors = srgb_from_linear(light)
    for part in parts:
        for primitive in part.primitives:
            if "material" in primitive and not primitive["attributes"].keys() & {"COLOR_0", HIDDEN_COLORS}:
                colors[part.rows][part.triangles(document, primitive)] = (
                    materials[primitive["material"]].color or 1
                )
    return colors


def corner_uv(document: Document, pieces: list[tuple[Json, Indices]]) -> Floats | None:
    """(f, 3, 2) for some primitives, each with its triangles."""
    corners, start = None, 0
    for primitive, faces in pieces:
        if len(faces) and (uv := _vertex_uv(document, primitive)) is not None:
            if corners is None:
                corners = np.full((sum(len(each) for _, each in pieces), 3, 2), np.nan)
            corners[start : start + len(faces)] = uv.take(faces, axis=0)
        start += len(faces)
    return corners


def _color_and_link(material: Json) -> tuple[list[float] | None, Json]:
    table, factor, texture = color_slots(material)[0]
    return table.get(factor), table.get(texture, {})


def _vertex_uv(document: Document, primitive: Json) -> Floats | None:
    """The coordinates at which the colour's texture is read, with v turned to point up."""
    material = document.tree["materials"][primitive["material"]] if "material" in primitive else {}
    link = _color_and_link(material)[1]
    change = link.get("extensions", {}).get("KHR_texture_transform", {})
    index = primitive["attributes"].get(f"TEXCOORD_{change.get('texCoord', link.get('texCoord', 0))}")
    if index is None:
        return None
    cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
    uv = (document.array(index) * change.get("scale", 1)) @ [[cos, -sin], [sin, cos]]
    return (uv + change.get("offset", 0)) * [1, -1] + [0, 1]
