"""The user's table of what is known about each specimen, such as its species or its mass."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TypeAlias
from unicodedata import normalize

from homolog.errors import FileError
from homolog.files import read_bytes
from homolog.tables import Table, parse_lines
from homolog.tables.cells import filled, is_missing, is_number, to_float

# For each column, the value of each specimen that has one: all numbers, or all text.
Traits: TypeAlias = dict[str, Mapping[str, float | str]]

_COMMENT = re.compile(r"^\s*#(\s.*|$)")


def read_traits(path: Path, specimens: Mapping[str, Path]) -> Traits:
    """The columns of a table with a header, of which one holds the specimens' names or their files' names."""
    lines = parse_lines(read_bytes(path), path, comment=_COMMENT)
    spellings = {_key(text): name for name, file in specimens.items() for text in (file.name, name)}
    readings = (replace(lines, separator=mark) for mark in ("\t", ";", ",", None))
    table, column, named = max((_naming(each, spellings) for each in readings), key=lambda each: len(each[2]))
    if not named:
        example = next(iter(specimens))
        raise FileError(f"{path}: no column names the specimens; add one, with names such as {example!r}.")
    header, rows = _header(table, named), dict[str, list[str]]()
    for row, name in named.items():
        if name in rows:
            raise table.fault(row, f"is a second row for {name!r}", "keep one")
        if len(cells := filled(table.cells(row))) > len(header):
            raise table.fault(
                row, "has more values than the header has names", "put quotes round any with a comma"
            )
        rows[name] = cells + [""] * len(header)
    traits = Traits()
    for place, title in enumerate(header):
        cells_of = {name: cells[place] for name, cells in rows.items() if not _is_blank(cells[place])}
        if title and place != column and cells_of:
            numeric = all(map(is_number, cells_of.values()))
            values = {name: to_float(cell) if numeric else cell for name, cell in cells_of.items()}
            traits[f"{title} ({place + 1})" if title in traits else title] = values
    return traits


def _is_blank(cell: str) -> bool:
    return is_missing(cell) or re.fullmatch(r"#[A-Z/0]+[!?]", cell) is not None  # a spreadsheet's error


def _key(text: str) -> str:
    """A name without its folder or its case. A spreadsheet drops a number's zeros, and may gain a guard."""
    name = normalize("NFKC", PureWindowsPath(text).name).casefold().removeprefix("'")
    return name.lstrip("0") if name.isdecimal() and name.strip("0") else name


def _naming(table: Table, spellings: Mapping[str, str]) -> tuple[Table, int, dict[int, str]]:
    """The column that names the most specimens, and the specimen of each row that has one."""
    found: dict[int, dict[int, str]] = {0: {}}
    for row in range(len(table.lines)):
        for column, cell in enumerate(table.cells(row)):
            if name := spellings.get(_key(cell)):
                found.setdefault(column, {})[row] = name
    most = max(len(set(named.values())) for named in found.values())
    column, *ties = (column for column in sorted(found) if len(set(found[column].values())) == most)
    if any(found[other] != found[column] for other in ties):  # as with numbered rows and numbered specimens
        raise FileError(
            f"{table.path}: columns {column + 1} and {ties[0] + 1} could both name the specimens; "
            "remove the one that does not, or put the files' full names in the one that does."
        )
    return table, column, found[column]


def _header(table: Table, named: Mapping[int, str]) -> list[str]:
    """The first line about as wide as the rows. R gives its row names no header."""
    width = max(len(filled(table.cells(row))) for row in named)
    for row in range(min(named)):
        cells = filled(table.cells(row))
        if len(cells) == width - 1 and table.lines[row].startswith('"') and len(cells) > 1:
            return ["", *cells]
        if len(cells) >= min(len(filled(table.cells(row))) for row in named) and len(cells) > 1:
            return cells
    raise table.fault(min(named), "has no header above it", "name the columns in a first row")
