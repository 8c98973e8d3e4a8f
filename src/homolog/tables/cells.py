"""A line's cells, and the numbers in them."""

import csv
import re
from collections.abc import Sequence

_NUMBER = re.compile(r"[-+−]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+−]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
_MISSING = re.compile(r"#?n/?a|nan|null|none|[-?]?", re.IGNORECASE)


def separator_of(lines: Sequence[str]) -> str | None:
    """The mark that parts the most numbers, or None for white space. Then a comma may be a decimal mark."""
    counts = {mark: sum(count_numbers(split(line, mark)) for line in lines) for mark in (*"\t;,", None)}
    best, rows = max("\t;,", key=lambda mark: (counts[mark], mark in lines[-1])), lines[len(lines) // 2 :]
    text, is_indented = "".join(rows), all(line.startswith("\t") for line in rows)
    padded = rows if is_indented else lines if "\t\t" in text else []
    if best == "\t" and len({len(line.split()) for line in padded}) == 1:  # its tabs only line the cells up
        return None
    is_joined = any(count_numbers(cell.split()[-2:]) == 2 for line in rows for cell in split(line, best))
    is_spaced = best not in text and " " in text
    return None if is_spaced or (is_joined and counts[None] > counts[best]) else best


def split(line: str, separator: str | None) -> list[str]:
    if '"' not in line or len(line) >= csv.field_size_limit():
        return [cell.strip() for cell in line.split(separator)]
    line = line if separator else " ".join(line.split())
    (cells,) = csv.reader([line], delimiter=separator or " ", skipinitialspace=True)
    return [cell.strip() for cell in cells]


def split_cells(line: str) -> list[str]:
    """The cells of a line that stands alone, without the empty ones at its ends."""
    return filled(split(line.lstrip(" \t,;"), separator_of([line])))


def filled(cells: list[str]) -> list[str]:
    """The cells up to the last that is not empty."""
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]


def with_cells(line: str, cells: list[str], new: dict[int, str]) -> str:
    """The line with `new` texts, by column, in place of its cells, and all else as it was typed."""
    pieces = []
    for column, cell in enumerate(cells):
        quoted = cell.replace('"', '""')
        before, written, line = line.partition(quoted if quoted in line else cell) if cell else ("", "", line)
        pieces += [before, new.get(column, written)]
    return "".join(pieces) + line


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def count_numbers(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def to_float(cell: str) -> float:
    """A cell's number, whose decimal mark may be a comma."""
    return float(cell.replace(",", ".").replace("−", "-"))
