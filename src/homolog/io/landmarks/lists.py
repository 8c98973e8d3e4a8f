"""Landmarks in a table or a `.npy` file: a row for each, with a vertex or a position on one shape or two."""

import numpy as np

from homolog.array_files import is_npy
from homolog.arrays import Floats
from homolog.errors import FileError
from homolog.files import PathLike, read_bytes
from homolog.geometry.shape import Shape
from homolog.io.landmarks.marks import Marks, complete_names, on_axes
from homolog.tables import Table, counts_rows, parse_table, read_numbers
from homolog.tables.cells import is_number
from homolog.tables.names import AXES, NAMING, NUMBERING, PAIRS

_MEANINGS = {1: ["vertex"], 2: PAIRS[1], 3: [*"xyz"], 6: PAIRS[0]}  # of so many columns, in order
_EXPECTED = {
    1: "one vertex or one xyz position a row",
    2: "two vertices or two xyz positions a row, or a file for each shape",
}


def read_list(path: PathLike, shape: Shape) -> Marks:
    """One shape's landmarks, on its axes."""
    if is_npy(path):
        return Marks(str(path), _npy_values(path, shapes=1))
    table = parse_table(read_bytes(path), path)
    columns, names = table_layout(table, shapes=1)
    values = _values(table, columns, shapes=1)
    if defined := table.find(["defined"]):  # Slicer's tables list unplaced points at the origin
        values[table.numbers(defined)[:, 0] == 0] = np.nan
    return Marks(str(path), on_table_axes(values, table, columns, shape), names)


def read_paired_list(path: PathLike) -> tuple[Marks, Marks]:
    """The source's and the target's landmarks from a table that has both on each row."""
    if is_npy(path):
        values, names = _npy_values(path, shapes=2), list[str]()
    else:
        table = parse_table(read_bytes(path), path)
        columns, names = table_layout(table, shapes=2)
        values = _values(table, columns, shapes=2)
    on_source, on_target = np.hsplit(values, 2)
    return Marks(str(path), on_source, names), Marks(str(path), on_target, names)


def on_table_axes(values: Floats, table: Table, columns: list[int], shape: Shape) -> Floats:
    """The values turned between the shape's axes and the table's, if its header says LPS or RAS."""
    axes = "".join(table.header[column] for column in columns) if table.header else ""
    return on_axes(values, axes, shape) if axes in ("lps", "ras") else values


def table_layout(table: Table, *, shapes: int) -> tuple[list[int], list[str]]:
    """The columns that hold the landmarks of so many shapes, and the rows' names."""
    rows = [table.cells(row) for row in range(len(table.lines))]
    width = len(table.header) or max(map(len, rows))
    columns = list(zip(*((cells + [""] * width)[:width] for cells in rows), strict=True))
    numeric = [i for i, cells in enumerate(columns) if any(map(is_number, cells))]
    chosen = table.find(*(AXES if shapes == 1 else PAIRS)) or _by_order(table, numeric, shapes)
    text = [i for i, cells in enumerate(columns) if i not in numeric + chosen and any(cells)]
    parts = zip(*(columns[i] for i in _naming_columns(table, chosen, text)), strict=True)
    return chosen, complete_names([" ".join(words) for words in parts])


def _naming_columns(table: Table, chosen: list[int], text: list[int]) -> list[int]:
    """The column headed as names; or else the words before the numbers or, with no header, after them."""
    others = [name for column, name in enumerate(table.header) if column not in chosen]
    if named := table.find(*([name] for name in NAMING if name in others)):
        return named
    if text and text[0] < min(chosen):
        return text[:1] if table.header else list(range(min(chosen)))
    return [] if table.header else text[:1]


def _by_order(table: Table, numeric: list[int], shapes: int) -> list[int]:
    """The columns of numbers, where the header does not say what each is, but for one that numbers rows."""
    names, widths = dict(enumerate(table.header)), (shapes, 3 * shapes)
    chosen = numeric if len(numeric) == shapes else [i for i in numeric if names.get(i) not in NAMING]
    if len(chosen) - 1 in widths:
        first = table.numbers(chosen[:1], gaps=True)[:, 0]
        chosen = chosen[1:] if names.get(chosen[0]) in NUMBERING or counts_rows(first) else chosen
    if len(chosen) not in widths:
        raise table.fault(
            0, f"has {len(chosen)} numbers", f"give {_EXPECTED[shapes]}, with or without a name"
        )
    for column, meaning in zip(chosen, _MEANINGS[len(chosen)], strict=True):
        said = {*names.get(column, "").split("_")} & {*"xyz", *(PAIRS[1] if shapes == 2 else ())}
        if not said <= set(meaning.split("_")):
            remedy = f"head the columns {', '.join(_MEANINGS[len(chosen)])}"
            raise FileError(f"{table.path}: it is unclear what the column {names[column]!r} holds; {remedy}.")
    return chosen


def _values(table: Table, columns: list[int], shapes: int) -> Floats:
    """The columns' numbers. Empty cells, NA and vertex -1 stand for a landmark with no place."""
    values = table.numbers(columns, gaps=True)
    if len(columns) == shapes:
        table.check_whole(values, columns)
        return np.where(values == -1, np.nan, values)
    points = values.reshape(len(values), shapes, 3)
    is_whole = np.isfinite(points).all(axis=2) | np.isnan(points).all(axis=2)
    if (odd := np.argwhere(~is_whole)).size:
        raise table.fault(odd[0, 0], "gives only part of a position", "complete it or empty it")
    return values


def _npy_values(path: PathLike, *, shapes: int) -> Floats:
    values = read_numbers(path, gaps=True)
    if values.shape[1] not in (shapes, 3 * shapes):
        raise FileError(f"{path}: it has {values.shape[1]} columns; give {_EXPECTED[shapes]}.")
    return np.where(values == -1, np.nan, values) if values.shape[1] == shapes else values
