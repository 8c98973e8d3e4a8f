"""Files with a row for each vertex: numeric fields and labels."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from homolog.array_files import is_npy
from homolog.errors import FileError
from homolog.files import PathLike, read_bytes, write_whole
from homolog.io.landmarks.sets import as_text
from homolog.tables import encode, parse_lines, read_numbers
from homolog.tables.cells import is_number, split_cells

_SUFFIXES = (".npy", ".csv", ".tsv", ".txt")


def read_field(path: PathLike) -> np.ndarray:
    """(n,) or (n, d) numbers. NaN, NA or an empty cell stands for an unknown one."""
    values = read_numbers(path, gaps=True)
    return values[:, 0] if values.shape[1] == 1 else values


def read_labels(path: PathLike, count: int) -> np.ndarray:
    """Numbers, as integers if all are whole; or `count` names, one a line under an optional header."""
    lines = [] if is_npy(path) else parse_lines(read_bytes(path), path).lines
    if all(is_number(cell) for line in lines[-1:] for cell in split_cells(line)):
        values = read_field(path)
        return (
            values.astype(np.int64) if (np.abs(values) < 2**53).all() and not (values % 1).any() else values
        )
    if numbered := re.match(r'(?:"")?([,;\t])[^,;\t]', lines[0]):  # by pandas or R, in a column with no name
        lines = [line.partition(numbered[1])[2] for line in lines]
    lines = [line.strip() for line in lines]
    names = [line[1:-1].replace('""', '"') if line[:1] == line[-1:] == '"' else line for line in lines]
    return np.array(names[1:] if len(names) == count + 1 else names)


def check_values_path(path: PathLike) -> None:
    """Refuse an output name. Call it before long work."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise FileError(
            f"{path}: a row a vertex is saved as one of {', '.join(_SUFFIXES)}; change the suffix."
        )


def save_values(values: np.ndarray, path: PathLike) -> None:
    check_values_path(path)
    with write_whole(path) as stream:
        if is_npy(path):
            np.save(stream, values)
            return
        suffix, rows, text = (
            Path(path).suffix.lower(),
            values.reshape(len(values), -1).tolist(),
            io.StringIO(),
        )
        if values.dtype.kind == "U" and suffix != ".txt":
            rows = [[as_text(name)] for (name,) in rows]
        csv.writer(text, delimiter="," if suffix == ".csv" else "\t", lineterminator="\n").writerows(rows)
        stream.write(encode(text.getvalue()))
