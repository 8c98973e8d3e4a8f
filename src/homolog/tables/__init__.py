"""Tables of numbers and names, as people type them and spreadsheets save them.

A file has one separator. Its rows start under its header or, with none, at the first line that looks like
its last. From there on, every line but a comment is a row.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from homolog.array_files import is_npy, read_npy_table
from homolog.arrays import Floats, Indices
from homolog.errors import FileError
from homolog.files import PathLike, read_bytes
from homolog.tables.cells import count_numbers, filled, is_missing, is_number, separator_of, split, to_float
from homolog.tables.cells import split_cells as split_cells
from homolog.tables.cells import with_cells as with_cells
from homolog.tables.names import KNOWN_NAMES, NUMBERING, column_name, is_units_row

_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_MEANT_AS_NUMBER = re.compile(r"[-+−~#]?[.,]?\d|#[A-Z]|(?i:n/?a$|(about|approx|ca)\.? ?\d)")
_TOTAL = re.compile(r'\W*((grand |sub)?totals?|sum|mean|average):?"?[\s,;]+"?[-−]?\.?\d', re.IGNORECASE)
# A name such as #2 starts no comment, and nor does a spreadsheet's #N/A or #REF!.
_HASH = r"#(?!\d|N/A|[A-Z/0]+[!?])"
_COMMENT = re.compile(rf'^(%|//|(?!#\w.*[\s,;]-?\d){_HASH}).*|(?<=\d)\s+{_HASH}(?!.*[,;\t] ?-?\d)[^"]*$')


@dataclass(frozen=True, eq=False)
class Table:
    """The lines that hold something, and their numbers in the file. A `separator` of None is white space."""

    path: PathLike
    lines: list[str]
    line_numbers: list[int]
    separator: str | None = None
    header: tuple[str, ...] = ()

    def cells(self, row: int) -> list[str]:
        return split(self.lines[row], self.separator)

    def find(self, *spellings: Sequence[str]) -> list[int] | None:
        """The columns of the first group of names that the header has all of."""
        names = next((names for names in spellings if set(names) <= set(self.header)), ())
        if twice := [name for name in names if self.header.count(name) > 1]:
            raise FileError(f"{self.path}: two of its columns stand for {twice[0]!r}; rename one.")
        return [self.header.index(name) for name in names] or None

    def numbers(self, columns: Sequence[int] | None = None, *, gaps: bool = False) -> Floats:
        """(rows, columns) values of those columns, or of all. With `gaps`, an empty cell or NA is NaN."""
        if columns is None:
            with suppress(ValueError):  # plain tables, which may be huge, need no loop over their cells
                values = np.loadtxt(self.lines, delimiter=self.separator, comments=None, ndmin=2)
                if len(self.header) in (0, values.shape[1]):
                    return values
        rows = [self.cells(row) for row in range(len(self.lines))]
        width = len(self.header) or len(filled(rows[-1]))
        is_extra = any if self.header or columns is None else count_numbers  # a note needs no header
        columns = range(width) if columns is None else columns
        for row, cells in enumerate(rows):
            if len(cells) <= max(columns, default=0) or is_extra(cells[width:]):
                raise self.fault(row, f"has {len(filled(cells))} values where {width} are expected")
            rows[row] = ["nan" if gaps and is_missing(cells[i]) else cells[i] for i in columns]
            if bad := [cell for cell in rows[row] if not is_number(cell)]:
                raise self.fault(row, f"holds {bad[0][:40]!r}, which is not a number")
        commas = [(row, cell) for row, cells in enumerate(rows) for cell in cells if "," in cell]
        grouped = [(row, cell) for row, cell in commas if _GROUPED.fullmatch(cell)]
        if grouped and (len(grouped) == len(commas) or any("." in "".join(cells) for cells in rows)):
            raise self.fault(grouped[0][0], f"holds {grouped[0][1]!r}, whose comma may mark thousands")
        return np.array([[to_float(cell) for cell in cells] for cells in rows])

    def check_whole(self, values: Floats, columns: Sequence[int]) -> None:
        """Refuse values of those columns that are fractions, or spelt like 1.000 among 12 and 345."""
        if (odd := np.argwhere((np.abs(values) >= 2**53) | (values > np.floor(values)))).size:
            raise self.fault(odd[0, 0], f"holds {values[tuple(odd[0])]}, which is not a whole number")
        dotted = [row for row, line in enumerate(self.lines) if "." in line]
        for row in dotted if len(dotted) < len(self.lines) else ():
            if grouped := [cell for i in columns if _GROUPED.fullmatch(cell := self.cells(row)[i])]:
                raise self.fault(row, f"holds {grouped[0]!r}, whose point may mark thousands")

    def fault(self, row: int, cause: str, remedy: str = "mend that line") -> FileError:
        return FileError(f"{self.path}: line {self.line_numbers[row]} {cause}; {remedy}.")


def read_numbers(path: PathLike, *, gaps: bool = False) -> Floats:
    """The (rows, columns) numbers of a table or a `.npy` file. Without `gaps`, all must be finite."""
    if is_npy(path):
        return read_npy_table(path, whole=False, finite=not gaps)
    return _values(parse_table(read_bytes(path), path), gaps)[0]


def read_integers(path: PathLike, *, rows: int | None = None) -> Indices:
    """The same for whole numbers. If there are fewer than `rows`, an empty line among them is to blame."""
    if is_npy(path):
        return read_npy_table(path, whole=True, finite=True).astype(np.int64)
    table = parse_table(read_bytes(path), path)
    values, columns = _values(table, gaps=False)
    table.check_whole(values, columns)
    if len(values) < (rows or 0) and (steps := np.diff(table.line_numbers)).max(initial=0) > 1:
        raise table.fault(int(steps.argmax()), "has a line with no value under it", "fill that in")
    return values.astype(np.int64)


def _values(table: Table, gaps: bool) -> tuple[Floats, range]:
    """The numbers and their columns, without a first one that the header says only numbers the rows."""
    values = table.numbers(gaps=gaps)
    if not gaps and (odd := np.flatnonzero(~np.isfinite(values).all(axis=1))).size:
        raise table.fault(odd[0], "holds a value that is not a finite number")
    first = int(len(table.header) > 1 and table.header[0] in NUMBERING)
    if first and len(values) > 1 and not counts_rows(values[:, 0]):
        raise FileError(f"{table.path}: its first column numbers the rows, but out of order; sort them.")
    return values[:, first:], range(first, values.shape[1])


def parse_lines(content: bytes, path: PathLike, *, comment: re.Pattern[str] = _COMMENT) -> Table:
    """Every line but empty rows and comments."""
    lines = [line.strip(" \xa0\ufeff\x1a") for line in decode(content).splitlines()]
    if any(mark in content for mark in (b"#", b"%", b"//")):
        lines = [comment.sub("", line) for line in lines]
    numbers = [number for number, line in enumerate(lines, 1) if line.strip(' \t,;"')]
    if not numbers or b"\0" in content:
        cause = "a null character" if numbers else "only comments and empty rows"
        raise FileError(f"{path}: it holds {cause}; give a table as UTF-8 text.")
    return Table(path, [lines[number - 1] for number in numbers], numbers)


def parse_table(content: bytes, path: PathLike) -> Table:
    """The rows of a table that has numbers, without the title and the header above them."""
    table = parse_lines(content, path)
    table = replace(table, separator=separator_of(table.lines[-50:]))
    model = filled(next(filter(count_numbers, map(table.cells, range(len(table.lines))[::-1])), []))
    if not model:
        raise table.fault(-1, "holds no number, nor does any above it", "give a table of numbers")
    if _TOTAL.match(table.lines[-1]):
        raise table.fault(-1, "sums up the rows above it", "delete that line, or rename it if it is data")
    first, header = _start(table, model)
    for row in range(first, len(table.lines)) if b"#" in content else ():
        if re.match(_HASH, table.lines[row]):
            raise table.fault(row, "may be a comment or a row", "put a space after #, or the name in quotes")
    if not header and (above := decode(content[:9999]).splitlines()[: table.line_numbers[first] - 1]):
        names = _names(above[-1].lstrip("\ufeff#%/ "), table, model)  # NumPy writes its header as a comment
        header = names if KNOWN_NAMES.issuperset(names) else ()
    return Table(path, table.lines[first:], table.line_numbers[first:], table.separator, header)


def _start(table: Table, model: list[str]) -> tuple[int, tuple[str, ...]]:
    """Where the rows like `model` start, and their columns' names."""
    first = next(row for row in range(len(table.lines)) if _is_like(filled(table.cells(row)), model))
    cells, below = table.cells(first), len(table.lines) - first - 1
    if len(model) > 1 and below and cells in ([str(below)], ["", *map(str, range(len(model) - 1))]):
        return first + 1, () if cells[0] else tuple(cells)  # a count of the rows, or pandas' column numbers
    if headers := {row: names for row in range(first) if (names := _names(table.lines[row], table, model))}:
        row = max(headers, key=lambda row: (len(KNOWN_NAMES.intersection(headers[row])), row))
        return row + 1 + (row + 1 < first and is_units_row(table.cells(row + 1))), headers[row]
    above = table.cells(first - 1) if table.line_numbers[first - 1] + 1 == table.line_numbers[first] else []
    if len(above) >= len(model) > 1 and not is_number(model[0]) and all(map(is_missing, above[1:])):
        raise table.fault(first - 1, "may be a title or an unfinished row", "name the columns in a header")
    return first, ()


def _is_like(cells: list[str], model: list[str]) -> bool:
    """Whether a line is a row like `model`. A damaged row counts, so that it is reported and not skipped."""
    aligned = [cell for cell, usual in zip(cells, model, strict=False) if is_number(usual)]
    if len(cells) == len(model) and any(is_number(cell) or _MEANT_AS_NUMBER.match(cell) for cell in aligned):
        return True
    enough = max(2, count_numbers(model))
    ending = re.split(r"[\s,;]+", " ".join(cells))[-enough:]
    return 2 * count_numbers(cells) > len(cells) or enough in (count_numbers(ending), count_numbers(aligned))


def _names(line: str, table: Table, model: list[str]) -> tuple[str, ...]:
    """The line as a header for rows like `model`; nothing if it is a title."""
    mark = next((mark for mark in (table.separator, *"\t;,") if mark and mark in line), None)
    cells = filled(split(re.sub(r" ?(\([^()]*\)|\[[^][]*\])", "", line), mark))
    names, last = tuple(map(column_name, cells)), table.cells(-1)[0]
    known = len(KNOWN_NAMES.intersection(names))
    if len(names) == len(model) - 1 and (known > 1 or '"' in line):  # R gives its row names no header
        names = ("", *names) if last == str(len(table.lines) - 1) or not is_number(last) else names
    is_filled = len(names) == len(model) and not any(map(is_missing, cells[1:]))
    return names if is_filled or known > (1 if mark else 2) else ()


def decode(content: bytes) -> str:
    """UTF-8 text in which stray bytes, such as a Latin-1 letter in a title, survive."""
    return content.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    """The inverse of `decode`."""
    return text.encode("utf-8", "surrogateescape")


def counts_rows(column: Floats) -> bool:
    """Whether a column just numbers its rows, from 0 or from 1."""
    return len(column) > 1 and column[0] in (0, 1) and bool((np.diff(column) == 1).all())
