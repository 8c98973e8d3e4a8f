"""Benchmark folders: the list of pairs, the shapes, and `.vts` ground truth."""

from pathlib import Path

from homolog.arrays import Indices
from homolog.errors import FileError, MapError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.pair_list import read_pair_list
from homolog.io.shapes import SUFFIXES
from homolog.tables import read_integers


def read_pairs(path: PathLike) -> list[tuple[str, str]]:
    """The source's and the target's name on each line of a list such as `pairs.txt`.

    A header with "source" and "target" says which columns they are, and may have a title above it.
    """
    rows = read_pair_list(path, ["source", "target"])
    if lone := [line for line, cells in rows if len(cells) < 2]:
        raise FileError(f"{path}: line {lone[0]} names one shape; give a source and a target.")
    return [(cells["source"], cells["target"]) for _, cells in rows]


def shape_path(folder: PathLike, name: str) -> Path:
    """The file of a data set's shape: `shapes/NAME.*` or `off/NAME.off`."""
    for subfolder in ("shapes", "off"):
        for suffix in (*SUFFIXES, *map(str.upper, SUFFIXES), ""):
            path = Path(folder, subfolder, name + suffix)
            if path.suffix.lower() in SUFFIXES and path.is_file():
                return path
    raise FileError(f"{folder}: neither shapes/ nor off/ has a shape named {name!r}; check the name.")


def read_vts(path: PathLike, shape: Shape) -> Indices:
    """The (k,) 0-based vertices of `shape` that a 1-based `.vts` file lists."""
    table, count = read_integers(path), len(shape.vertices)
    if table.shape[1] != 1:
        raise FileError(f"{path}: it has {table.shape[1]} columns; give one 1-based vertex a line.")
    indices = table[:, 0]
    outside = (indices < 1) | (indices > count)
    if outside.any():
        raise MapError(
            f"{path}: entry {outside.argmax() + 1} is {indices[outside][0]}, but the vertices of "
            f"{shape.name} run from 1 to {count}; check that the file is 1-based and belongs to that shape."
        )
    return indices - 1
