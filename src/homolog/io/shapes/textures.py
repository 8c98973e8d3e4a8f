"""Whether a shape has a texture, and whether it was loaded without one that it should have."""

import os

from homolog.errors import ShapeError
from homolog.geometry.shape import Shape
from homolog.io.shapes import mtl
from homolog.io.shapes.original import Original


def is_textured(shape: Shape) -> bool:
    return shape.uv is not None and any(material.texture for material in shape.materials)


def check_texture(shape: Shape) -> None:
    """Refuse a shape whose texture was not found, unless its vertices have colours."""
    if shape.uv is None or shape.colors is not None:
        return
    bare = {material.name for material in shape.materials if not material.texture}
    companions = shape.original.companions if isinstance(shape.original, Original) else {}
    for reference in filter(mtl.is_library, companions):
        parts = mtl.NAME.split(companions[reference])
        for name, body in zip(parts[1::2], parts[2::2], strict=True):
            if name.decode(errors="replace") in bare and (image := mtl.DIFFUSE.search(body)):
                raise ShapeError(
                    f"{shape.name}: its texture {os.fsdecode(image[1])} is missing or is no image; "
                    f"put it beside {reference}."
                )
    if not is_textured(shape) and len({material.color for material in shape.materials}) < 2:
        raise ShapeError(
            f"{shape.name}: it has texture coordinates, but its texture is missing; "
            "put the material file and its images beside it."
        )
