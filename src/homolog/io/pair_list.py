"""A table that lists pairs of shapes by name, for a batch or a data set."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from homolog.errors import FileError
from homolog.files import PathLike, read_bytes
from homolog.tables import Table, parse_lines
from homolog.tables.names import words_of

MAX_PAIRS = 100_000

_COMMENT = re.compile(r'^\s*(#(\s|$)|% |// ).*|\s# [^",;\t]*$(?<!\.\w{3})')  # but "scan # 2.ply" is a name
_ASIDES = ("file", "files", "filename", "path", "mesh", "shape", "folder")
_ALIASES = {"source_landmarks": "source_hints", "target_landmarks": "target_hints", "mirrored": "mirror"}


def read_pair_list(path: PathLike, columns: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and filled cells, by column. With no header, those are source and target."""
    table = parse_lines(read_bytes(path), path, comment=_COMMENT)
    top = next((row for row in range(len(table.lines)) if "target" in _header(table, row)), None)
    table = replace(_parted_like(table, top or 0), header=_header(table, top or 0))
    if top is None:
        table = replace(table, header=("source", "target"))
    own = {name: found[0] for name in columns if (found := table.find([name]))}
    rows = {row: _cells(table, row) for row in range(0 if top is None else top + 1, len(table.lines))}
    if not 0 < len(rows) <= MAX_PAIRS:
        raise FileError(f"{path}: it lists {len(rows):,} pairs; list from 1 to {MAX_PAIRS:,}.")
    for column, name in enumerate(table.header):
        meant = name not in own and _meant(name, [each for each in columns if each not in own])
        if meant and any(_suits(meant, cells[column], Path(path).parent) for cells in rows.values()):
            remedy = f"call it {meant}, or something unlike that if it is only for your own use"
            raise table.fault(top or 0, f"names a column {name!r}", remedy)
    return [
        (table.line_numbers[row], {name: cells[column] for name, column in own.items() if cells[column]})
        for row, cells in rows.items()
    ]


def _parted_like(table: Table, row: int) -> Table:
    bare = re.sub(r'"[^"]*"', "", table.lines[row])
    return replace(table, separator=next((mark for mark in "\t;," if mark in bare), None))


def _header(table: Table, row: int) -> tuple[str, ...]:
    """A line read as the names of columns. A title, or a file's name, is none."""
    table = _parted_like(table, row)
    cells = table.cells(row)
    chief = ["_".join(word for word in words_of(cell) if word not in _ASIDES) or cell for cell in cells]
    names = tuple(_ALIASES.get(name, name) for name in chief)
    is_title = not table.separator and names[:1] not in (("source",), ("target",), ("name",))
    return () if is_title else tuple("" if "/" in cell else n for cell, n in zip(cells, names, strict=True))


def _cells(table: Table, row: int) -> list[str]:
    """A cell for each column. Those under a blank first name are pandas' or R's numbers for the rows."""
    if table.lines[row].count('"') % 2 and re.search(r'(^|[\s,;])"[^"]*$', table.lines[row]):
        raise table.fault(row, "opens a quote that it does not close", "keep each row on one line")
    cells = table.cells(row)
    names = [table.header[0] or "index", *table.header[1:], *[""] * len(cells)]
    if any(cell and not name for cell, name in zip(cells, names, strict=False)):
        remedy = "put a name that has spaces or commas in quotes, and name each column in a header"
        raise table.fault(row, "has a value that belongs to no column", remedy)
    return cells + [""] * (len(table.header) - len(cells))


def _meant(name: str, absent: Sequence[str]) -> str | None:
    """The column that a name may be a slip for, as "sorce" and "source_2" are for "source"."""
    close = get_close_matches(name, absent, cutoff=0.8)
    return next(iter(close + [each for each in absent if each in name.split("_") and each != "name"]), None)


def _suits(column: str, cell: str, folder: Path) -> bool:
    """Whether a cell could be for that column. A user's own `mass` or `camera` holds no names of files."""
    if column == "mirror":
        return cell.lower() in ("yes", "no", "true", "false", "0", "1")
    is_folder = column == "masks" and bool(cell) and os.path.isdir(folder / cell)  # noqa: PTH112 (never raises)
    return is_folder or re.search(r"\.[a-zA-Z]\w{1,3}$", cell) is not None
