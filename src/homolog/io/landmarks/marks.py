"""The landmarks of one file, whatever its format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.io.faults import Fault
from homolog.io.shapes.original import is_ras
from homolog.tables.cells import is_missing, is_number, to_float

LPS_TO_RAS = np.array([-1, -1, 1])  # and back
UNPLACED = [np.nan] * 3

_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")  # the mark that keeps a spreadsheet from running a name


@dataclass(frozen=True, eq=False)
class Marks:
    """Landmarks on one shape.

    Attributes:
        origin: what error messages call their source.
        values: (k, 1) 0-based vertices or (k, 3) positions; NaN for one that was not placed.
        names: one for each, or none at all.
    """

    origin: str
    values: Floats
    names: Sequence[str] = ()

    def label(self, row: int) -> str:
        return f"landmark {self.names[row]!r}" if self.names else f"landmark number {row + 1}"


def complete_names(names: Sequence[str]) -> list[str]:
    """No names if all are blank. Otherwise a blank one becomes its row's number."""
    names = [_FORMULA_GUARD.sub("", name.strip()) for name in names]
    return [name or str(row) for row, name in enumerate(names, 1)] if any(names) else []


def on_axes(points: Floats, system: str, shape: Shape) -> Floats:
    """Positions given as LPS or RAS, on the shape's axes. Like Slicer, take an unmarked shape to be LPS."""
    if system.upper() not in ("LPS", "RAS"):
        raise Fault(f"its coordinate system is {system[:20]!r}", "save the landmarks as LPS or RAS")
    return points if (system.upper() == "RAS") == is_ras(shape) else points * LPS_TO_RAS


def position(cells: Sequence[str], line: int) -> list[float]:
    """The x, y and z on a line of a file; NaN if it gives NA or the like for them."""
    cells = [cell.strip() for cell in cells]
    if "NA" in cells or (len(cells) == 3 and all(map(is_missing, cells))):
        return UNPLACED
    if len(cells) != 3 or not all(map(is_number, cells)):
        raise Fault(f"line {line} does not give x, y and z", "mend that line")
    return [to_float(cell) for cell in cells]
