"""What a loaded shape remembers of its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.io.shapes.polygons import Polygons

RAS_MARK = "SPACE=RAS"
_HEADER_BYTES = 2048


@dataclass(frozen=True, eq=False)
class Original:
    """The value of `Shape.original`. Saving parses `content` again and replaces only what has moved.

    Attributes:
        format: "obj", "ply", "off", "stl", "gltf" or "xyz".
        content: the whole file.
        companions: the material, image and buffer files it uses, by their paths from its folder.
        polygons: its faces before triangulation.
        absent: the material and image files that it names, but that were not found.
    """

    format: str
    content: bytes = field(repr=False)
    companions: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    polygons: Polygons | None = field(default=None, repr=False)
    absent: tuple[str, ...] = ()


def as_loaded(positions: Floats, shape: Shape) -> Floats:
    """The (n, 3) positions in a shape's file as `load` gave them, with stand-ins for those that are NaN."""
    return Shape(positions, shape.faces).vertices if shape.missing.any() else np.asarray(positions, float)


def polygons_of(shape: Shape) -> Polygons:
    """The faces to write: the file's own quads and polygons if it had any, or else the triangles."""
    polygons = shape.original.polygons if isinstance(shape.original, Original) else None
    if polygons is not None and (polygons.sizes >= 3).all():
        return polygons
    return Polygons(np.full(len(shape.faces), 3))


def is_ras(shape: Shape) -> bool:
    """Whether the shape's file carries 3D Slicer's mark for right-anterior-superior axes."""
    original = shape.original
    return isinstance(original, Original) and RAS_MARK.encode() in original.content[:_HEADER_BYTES]


def axes_comment(shape: Shape) -> bytes:
    """The comment line that passes that mark on to a new file; empty for an unmarked shape."""
    return f"# {RAS_MARK}\n".encode() if is_ras(shape) else b""


def fits_single_precision(vertices: Floats) -> bool:
    """Whether 32-bit floats hold the positions to a millionth of the shape's size."""
    return rounding_error(vertices) <= 1e-6 * extent(vertices)


def local_origin(vertices: Floats) -> Floats:
    """(3,) the point to store the positions from, as 32-bit floats: zero, unless that would lose detail."""
    return np.zeros(3) if fits_single_precision(vertices) else vertices.mean(axis=0)


def rounding_error(vertices: Floats) -> float:
    """The most that a coordinate changes as a 32-bit float."""
    return float(np.abs(vertices.astype(np.float32) - vertices).max())


def extent(vertices: Floats) -> float:
    """The longest side of the box round the positions."""
    return float(max(np.ptp(axis) for axis in vertices.T))
