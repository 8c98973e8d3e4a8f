"""Point clouds as text tables: x, y and z, and perhaps colours and normals."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.io.companions import Output
from homolog.io.faults import Fault
from homolog.io.shapes.colors import byte_colors, unit_colors
from homolog.io.shapes.edits import Edit, edited
from homolog.io.shapes.normals import vertex_normals
from homolog.io.shapes.original import Original, as_loaded, axes_comment
from homolog.io.shapes.text import MICROSOFT_NAN, formatted, split_words
from homolog.tables import Table, counts_rows, decode, encode, is_number, parse_table, split_cells, with_cells


@dataclass(frozen=True)
class _Columns:
    position: list[int]
    normal: list[int] | None
    color: list[int] | None


def read(content: bytes, path: Path) -> Shape:
    table = parse_table(_with_plain_nans(content), path)
    values = _values(table)
    columns = _columns(table, values)
    return Shape(
        values[:, columns.position],
        colors=unit_colors(values[:, columns.color]) if columns.color else None,
        name=str(path),
        original=Original("xyz", content),
    )


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    content = _with_plain_nans(original.content)
    table = parse_table(content, shape.name)
    old = _values(table)
    columns, new = _columns(table, old), old.copy()
    new[:, columns.position] = shape.known_vertices
    if columns.normal:
        new[:, columns.normal] = vertex_normals(
            old[:, columns.normal], as_loaded(old[:, columns.position], shape), shape
        )
    changed = (new != old) & ~np.isnan(old) & ~np.isnan(new)
    sample = [cell for line in table.lines[:100] if '"' not in line for cell in split_cells(line)]
    mark = "," if "," in "".join(sample) else "."
    if mark == "." and (edit := _plain_edit(content, old, np.where(changed, new, old))):
        return edited(content, [edit])
    lines = decode(content).splitlines(keepends=True)
    for row in np.flatnonzero(changed.any(axis=1)).tolist():
        texts = {
            column: _spelt(value, mark)
            for column, value in enumerate(new[row].tolist())
            if changed[row, column]
        }
        place = table.line_numbers[row] - 1
        lines[place] = with_cells(lines[place], split_cells(table.lines[row]), texts)
    return encode("".join(lines))


def write(shape: Shape, output: Output) -> bytes:
    if shape.colors is None:
        return axes_comment(shape) + formatted("%r %r %r\n", shape.known_vertices)
    return axes_comment(shape) + formatted(
        "%r %r %r %d %d %d\n", shape.known_vertices, byte_colors(shape.colors)
    )


def _with_plain_nans(content: bytes) -> bytes:
    return MICROSOFT_NAN.sub(b"nan", content) if b"#" in content else content


def _plain_edit(content: bytes, old: Floats, new: Floats) -> Edit | None:
    """The edit from `old` to `new` values, with no loop, if the file ends in nothing but those numbers."""
    words = split_words(content.translate(bytes.maketrans(b",;", b"  ")))
    lines = np.arange(len(words.first))[-len(old) :]
    with suppress(Fault):
        if np.array_equal(words.numbers(lines), old.ravel(), equal_nan=True):
            return words.replacing(words.first[lines[0]] + np.arange(old.size), old.ravel(), new.ravel())
    return None


def _values(table: Table) -> Floats:
    """The table's numbers. If a header says where the positions are, other columns may be text, here NaN."""
    position, last = table.find("xyz"), split_cells(table.lines[-1])
    if not position or len(last) != len(table.header) or all(map(is_number, last)):
        return table.numbers()
    numeric = [column for column, cell in enumerate(last) if is_number(cell) or column in position]
    values = np.full((len(table.lines), len(last)), np.nan)
    values[:, numeric] = table.numbers(numeric)
    return values


def _columns(table: Table, values: Floats) -> _Columns:
    """What each column holds, as the header says or else as its values suggest."""
    width = values.shape[1]
    if width < 3:
        raise table.fault(0, f"has {width} values where a point has at least 3", "give x, y and z")
    if position := table.find("xyz"):
        return _Columns(position, table.find(("nx", "ny", "nz")), table.find("rgb", ("red", "green", "blue")))
    first = int(width % 3 == 1 and counts_rows(values[:, 0]))
    whole = np.isfinite(values).all(axis=1)
    values = values[whole] if whole.any() else values
    rest = first + 3
    if (width - rest) % 3 == 1 and np.ptp(values[:, -1]) > 0:
        rest += 1  # a scanner's intensity comes before the colour; a constant last column is opacity
    triples = [[start, start + 1, start + 2] for start in range(rest, width - 2, 3)]
    normal = next((triple for triple in triples if _are_normals(values[:, triple])), None)
    color = next((triple for triple in triples if triple != normal and _are_colors(values[:, triple])), None)
    return _Columns([first, first + 1, first + 2], normal, color)


def _are_normals(values: Floats) -> bool:
    lengths = np.linalg.norm(values, axis=1)
    return bool((lengths > 0).any() and (np.abs(lengths[lengths > 0] - 1) < 0.02).all())


def _are_colors(values: Floats) -> bool:
    return bool(values.min() >= 0 and values.max() <= (255 if (values == np.round(values)).all() else 1))


def _spelt(value: float, mark: str) -> str:
    """A number in the file's decimal mark. 1,234 could be read as a thousand, so it gets another digit."""
    text = repr(value).replace(".", mark)
    return text + "0" if text[-4:-3] == "," else text
