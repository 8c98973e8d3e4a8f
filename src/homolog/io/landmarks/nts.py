"""NTSYS matrices, as geomorph, Checkpoint and Landmark Editor write them.

The first line that is no comment reads `1 rows columns 0`, or `1 rows columns 1 code` if that code marks
missing values. A row is a specimen or, in a file of three columns, a landmark. `L` after a count says that
labels precede the matrix; `B` or `E`, that each row begins or ends with its own.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.io.faults import Fault
from homolog.tables import decode, encode
from homolog.tables.cells import is_missing, is_number, to_float

_PARAMETERS = re.compile(r"1\s+(\d{1,9})([LBE]?)\s+(\d{1,9})(L?)\s+(?:0|1\s+(\S+))(?:\s+DIM=(\d))?", re.I)
_MISSING = "9999"


@dataclass(frozen=True, eq=False)
class _Matrix:
    values: Floats
    labels: Sequence[str]

    @property
    def is_one_specimen(self) -> bool:
        return self.values.shape[1] == 3


def read(content: bytes, shape: Shape) -> tuple[Floats, Sequence[str]]:
    """(k, 3) points and any names: of the only specimen, or of the one labelled like the shape's file."""
    matrix, stem = _matrix(content), Path(shape.name).stem
    if matrix.is_one_specimen:
        return matrix.values, matrix.labels
    rows = [row for row, label in enumerate(matrix.labels) if _label(stem) in (label, Path(label).stem)]
    if len(matrix.values) > 1 and len(rows) != 1:
        raise Fault(f"{len(rows)} of its specimens are labelled {stem}", "give that label to exactly one")
    return matrix.values[rows[0] if rows else 0].reshape(-1, 3), ()


def write(points: Floats, shape: Shape, *, like: bytes) -> bytes:
    """A file for one shape's (k, 3) points, laid out like another."""
    matrix, is_placed = _matrix(like), np.isfinite(points).all(axis=1)
    if matrix.is_one_specimen:
        size, labels = f"{len(points)}{'L' * bool(matrix.labels)} 3", matrix.labels
    else:
        size, labels = f"1L {points.size}", [_label(Path(shape.name).stem)]
    parameters = f"1 {size} {'0' if is_placed.all() else f'1 {_MISSING}'} DIM=3"
    rows = (
        " ".join(f"{value + 0.0:.12g}" if np.isfinite(value) else _MISSING for value in row) for row in points
    )
    return encode("\n".join([parameters, *labels, *rows, ""]))


def _label(name: str) -> str:
    return re.sub(r"""[\s"']""", "_", name)


def _matrix(content: bytes) -> _Matrix:
    lines = (line.strip(" \t\ufeff") for line in decode(content).splitlines())
    first, *rest = [line for line in lines if line and line[0] not in "\"'"] or [""]
    if not (parameters := _PARAMETERS.match(first)):
        raise Fault("it does not start like `1 rows columns 0 DIM=3`", "check that it is an NTS file")
    rows, columns, place = int(parameters[1]), int(parameters[3]), parameters[2].upper()
    if parameters[6] not in (None, "3") or columns % 3 or not rows * columns:
        raise Fault("its landmarks are not three-dimensional", "give a file with DIM=3")
    words, listed = " ".join(rest).split(), rows * (place == "L")
    labels, cells = words[:listed], words[listed + columns * bool(parameters[4]) :]
    width = columns + (place in ("B", "E"))
    if len(cells) != rows * width:
        raise Fault(f"it declares {rows * width} values and lists {len(cells)}", "mend its first line")
    if width > columns:
        own = slice(0 if place == "B" else columns, None, width)
        labels = cells[own]
        del cells[own]
    if odd := [cell for cell in cells if not (is_number(cell) or is_missing(cell) or cell == parameters[5])]:
        raise Fault(f"it holds {odd[0][:40]!r}, which is not a number", "mend that value")
    values = np.array([to_float(cell) if is_number(cell) else np.nan for cell in cells])
    if is_number(code := parameters[5] or ""):
        values[values == to_float(code)] = np.nan
    return _Matrix(values.reshape(rows, columns), labels)
