"""The files that go with a template: skinning weights, bones, posed vertices and masks."""

from pathlib import Path

import numpy as np

from homolog.array_files import is_npy, read_npy
from homolog.arrays import Floats
from homolog.files import PathLike, write_whole
from homolog.io.shapes import SUFFIXES, load
from homolog.tables import read_numbers


def read_bones(path: PathLike) -> Floats:
    """The matrices in a `.npy` file, or in a table with 16 numbers a row or four rows a bone."""
    if is_npy(path):
        return read_npy(path)
    table = read_numbers(path)
    return table.reshape(-1, 4, 4) if table.shape[1] in (4, 16) and table.size % 16 == 0 else table


def read_positions(path: PathLike) -> Floats:
    """The vertices of a shape file, or the rows of a table or a `.npy` file."""
    return load(path).vertices if Path(path).suffix.lower() in SUFFIXES else read_numbers(path)


def save_weights(weights: Floats, path: PathLike) -> None:
    """Write (n, b) skinning weights as a `.npy` file or, under any other suffix, as a table."""
    with write_whole(path) as stream:
        if is_npy(path):
            np.save(stream, weights.astype(np.float32))
        else:
            np.savetxt(stream, weights, "%.6g", delimiter="," if Path(path).suffix.lower() == ".csv" else " ")
