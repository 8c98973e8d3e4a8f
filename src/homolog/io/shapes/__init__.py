"""Loading and saving shapes. The suffix chooses the format."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from homolog.errors import FileError
from homolog.files import PathLike, read_bytes, write_whole
from homolog.geometry.shape import Shape
from homolog.io.companions import Output
from homolog.io.faults import Fault, blamed_on
from homolog.io.shapes import gltf, obj, off, ply, stl, xyz
from homolog.io.shapes.original import Original
from homolog.io.shapes.restyling import Restyled


class Format(Protocol):
    """What each format's module provides."""

    def read(self, content: bytes, path: Path) -> Shape:
        """The shape in a file, with its `Original`."""

    def rewrite(self, shape: Shape, original: Original, output: Output) -> bytes:
        """The original file with the shape's positions, and normals to suit."""

    def write(self, shape: Shape, output: Output) -> bytes:
        """A new file with as much of the shape as the format holds."""


_FORMATS: dict[str, Format] = {
    ".obj": obj,
    ".ply": ply,
    ".off": off,
    ".stl": stl,
    ".gltf": gltf,
    ".glb": gltf,
    ".xyz": xyz,
}
SUFFIXES = tuple(_FORMATS)


def load(path: PathLike) -> Shape:
    """The mesh or point cloud in an OBJ, PLY, OFF, STL, glTF, GLB or XYZ file.

    Vertex i is the file's vertex i, and polygons are cut into triangles.
    """
    file_format = format_of(path)
    with blamed_on(path):
        shape = file_format.read(read_bytes(path), Path(path))
    _mention_gaps(shape)
    return shape


def save(shape: Shape, path: PathLike) -> None:
    """Write a shape, and beside it any material and texture files it needs.

    A loaded shape saved in its own format differs from its file only in positions and normals.
    """
    file_format, original, output = format_of(path), shape.original, Output(Path(path))
    with blamed_on(path):
        if output.path.is_dir():
            raise Fault("it is a folder", "give a file's name")
        if isinstance(original, Restyled):
            from homolog.io.shapes.gltf import restyling  # which, unlike the readers, needs SciPy

            write = restyling.write if file_format is gltf else file_format.write
            content = write(shape, output)
        elif isinstance(original, Original) and _FORMATS[f".{original.format}"] is file_format:
            content = file_format.rewrite(shape, original, output)
        else:
            content = file_format.write(shape, output)
    with ExitStack() as drafts:  # no file takes its place until all are written
        for destination, data in {output.path: content, **output.companions}.items():
            stream = drafts.enter_context(write_whole(destination))
            stream.write(data)
            stream.flush()


def format_of(path: PathLike) -> Format:
    """The format that a path's suffix names. Call it early to refuse an output name before long work."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise FileError(f"{path}: the suffix is not that of a shape file; use one of {', '.join(SUFFIXES)}.")
    return _FORMATS[suffix]


def _mention_gaps(shape: Shape) -> None:
    """Log what the shape was loaded without. The command prints it."""
    assert isinstance(shape.original, Original)
    logger = logging.getLogger(__name__)
    if absent := shape.original.absent:
        logger.warning(
            "%s: its texture or material %s cannot be found or read, so it is loaded without; "
            "put each file that it names beside it.",
            shape.name,
            _first_few(absent).encode(errors="backslashreplace").decode(),  # a name may be in any encoding
        )
    if numbers := shape.missing.nonzero()[0].tolist():
        logger.warning(
            "%s: vertex %s (counting from 0) is NaN or infinite; such vertices keep their numbers and get "
            "no match.",
            shape.name,
            _first_few(numbers),
        )


def _first_few(items: Sequence[object]) -> str:
    others = ", ".join(map(str, items[1:5])) + (f" and {len(items) - 5:,} more" if len(items) > 5 else "")
    return f"{items[0]}, like {others}," if others else str(items[0])
