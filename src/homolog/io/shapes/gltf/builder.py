"""A new glTF document for a shape that came from elsewhere."""

import io
from dataclasses import replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.shape import Material, Shape
from homolog.io.companions import image_type
from homolog.io.faults import Fault
from homolog.io.shapes.colors import linear_from_srgb
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.gltf.materials import HIDDEN_COLORS
from homolog.io.shapes.gltf.scene import POINTS
from homolog.io.shapes.original import RAS_MARK, is_ras, local_origin


def build(shape: Shape) -> Document:
    asset = {"version": "2.0", "generator": "Homolog"} | ({"extras": RAS_MARK} if is_ras(shape) else {})
    document = Document({"asset": asset, "scene": 0, "scenes": [{"nodes": [0]}]})
    mapped = np.zeros(len(shape.faces), bool)
    if shape.uv is not None:
        mapped |= np.isfinite(shape.uv).all(axis=(1, 2))
    faces, corners = shape.faces.copy(), np.empty((0, 3, 2)) if shape.uv is None else shape.uv[mapped]
    sources, faces[mapped], uv = split_at_seams(len(shape.vertices), faces[mapped], corners)
    # Positions are 32-bit, so a shape far from the origin keeps its detail only if its node carries it there.
    origin = local_origin(shape.vertices)
    attributes = {"POSITION": document.add_attribute(shape.vertices[sources] - origin)}
    if shape.colors is not None:
        attributes["COLOR_0"] = document.add_attribute(linear_from_srgb(shape.colors[sources]))
    if mapped.any():
        attributes["TEXCOORD_0"] = document.add_attribute(uv * [1, -1] + [0, 1])
    for material in shape.materials:
        overruled = shape.colors is not None and not material.texture  # its colour would tint the vertices'
        document.add(
            "materials", material_entry(document, replace(material, color=None) if overruled else material)
        )
    primitives = _primitives(document, shape, faces, mapped, attributes)
    node: Json = {"mesh": document.add("meshes", {"primitives": primitives})}
    document.add("nodes", node | ({"translation": origin.tolist()} if origin.any() else {}))
    return document


def image_entry(document: Document, content: bytes) -> Json:
    """Store an image in the buffer, and give its entry."""
    return {"bufferView": document.add_view(content), "mimeType": f"image/{image_type(content)}"}


def split_at_seams(count: int, faces: Indices, corners: Floats) -> tuple[Indices, Indices, Floats]:
    """glTF has one value a vertex, so a vertex whose (f, 3, k) corners differ is copied, after all `count`.

    Returns the old vertex for each new one, the faces, and the value of each new vertex.
    """
    vertices, values = faces.ravel().copy(), corners.reshape(faces.size, corners.shape[2])
    table = np.tile(values[0] if len(values) else np.zeros(corners.shape[2]), (count, 1))
    table[vertices] = values
    other = (table[vertices] != values).any(axis=1)
    copies, which = np.unique(np.column_stack([vertices[other], values[other]]), axis=0, return_inverse=True)
    vertices[other] = count + which
    sources = np.concatenate([np.arange(count), copies[:, 0].astype(np.int64)])
    return sources, vertices.reshape(-1, 3), np.vstack([table, copies[:, 1:]])


def texture_link(document: Document, content: bytes) -> Json:
    """Store an image, and give the reference by which a material uses it."""
    image = document.add("images", image_entry(document, _png_or_jpeg(content)))
    return {"index": document.add("textures", {"source": image})}


def _primitives(
    document: Document, shape: Shape, faces: Indices, mapped: Mask, attributes: Json
) -> list[Json]:
    """One primitive for each material, and apart from it the faces that have no UVs."""
    if shape.is_cloud:
        return [{"attributes": attributes, "mode": POINTS}]
    materials = np.full(len(faces), -1) if shape.face_materials is None else shape.face_materials
    kinds, primitives = 2 * materials + mapped, []
    for first in np.sort(np.unique(kinds, return_index=True)[1]):
        own = {name: index for name, index in attributes.items() if mapped[first] or name != "TEXCOORD_0"}
        primitive = {"attributes": own, "indices": document.add_indices(faces[kinds == kinds[first]])}
        number = int(materials[first])
        textured = number >= 0 and bool(shape.materials[number].texture)
        if textured and mapped[first] and "COLOR_0" in own:
            own[HIDDEN_COLORS] = own.pop("COLOR_0")
        if textured and not mapped[first]:  # glTF forbids that
            number = document.add(
                "materials", material_entry(document, replace(shape.materials[number], texture=None))
            )
        primitives.append(primitive | ({"material": number} if number >= 0 else {}))
    return primitives


def material_entry(document: Document, material: Material) -> Json:
    surface: Json = {"metallicFactor": 0}
    if material.color is not None:
        surface["baseColorFactor"] = [*linear_from_srgb(material.color).tolist(), 1.0]
    if material.texture:
        surface["baseColorTexture"] = texture_link(document, material.texture)
    return {"name": material.name, "pbrMetallicRoughness": surface}


def _png_or_jpeg(texture: bytes) -> bytes:
    """The texture in one of the two types that glTF allows."""
    from PIL import Image

    kind, stream = image_type(texture), io.BytesIO()
    if kind in ("png", "jpeg"):
        return texture
    try:
        Image.open(io.BytesIO(texture), formats=[kind] if kind else []).convert("RGBA").save(stream, "png")
    except (OSError, KeyError) as error:
        raise Fault("a texture cannot be converted for glTF", "make it a PNG or JPEG image") from error
    return stream.getvalue()
