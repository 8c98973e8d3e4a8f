"""Where each property of a PLY file lies. One walk serves text and binary files."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import as_strided

from homolog.arrays import Floats, Indices
from homolog.io.faults import Fault, check_vertex_count, cut_short
from homolog.io.shapes.edits import Edit, Overwrite, at_every_byte
from homolog.io.shapes.polygons import runs
from homolog.io.shapes.text import Words, split_words

_BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {
    "ascii": "=",
    "binary_little_endian": "<",
    "binary_big_endian": ">",
}
_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float32": "f4", "float64": "f8"},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


@dataclass(frozen=True)
class Property:
    """A header line. `size_type` is None unless it is a list; `type_span` is where its type is spelt."""

    name: str
    type: np.dtype
    size_type: np.dtype | None
    type_span: tuple[int, int]


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    properties: list[Property]


@dataclass(frozen=True, eq=False)
class Body:
    """A file as a row of units: bytes if it is binary, and the numbers after the header if it is text."""

    units: np.ndarray
    words: Words | None = None

    def width(self, dtype: np.dtype) -> int:
        return 1 if self.words else dtype.itemsize

    def view(self, dtype: np.dtype) -> np.ndarray:
        """An array whose entry i is the value of this type that starts at unit i."""
        return self.units if self.words else at_every_byte(self.units, dtype)


@dataclass(frozen=True, eq=False)
class Column:
    """One property in all rows: the unit at which its values start, and how many there are."""

    body: Body
    property: Property
    starts: range | Indices
    sizes: Indices

    def values(self) -> np.ndarray:
        """(rows, size) values if all rows are alike, or else all the values end to end."""
        view, width = self.body.view(self.property.type), self.body.width(self.property.type)
        if not isinstance(self.starts, range):
            return view[runs(self.starts, self.sizes, width)]
        strides = (self.starts.step * view.strides[0], width * view.strides[0])
        return as_strided(view[self.starts.start :], (len(self.starts), int(self.sizes[0])), strides)

    def flat(self) -> np.ndarray:
        values = self.values()
        if values.ndim == 2 and values.shape[1] > 1:  # whole rows are copied faster than their numbers
            return values.view(f"V{values[0].nbytes}").copy().view(values.dtype).reshape(-1)
        return values.reshape(-1)

    def follows(self, other: "Column") -> bool:
        """Whether this scalar lies right after another of its type, in rows that are all alike."""
        return (
            isinstance(self.starts, range)
            and self.property.type == other.property.type
            and self.starts.start == other.starts[0] + self.body.width(self.property.type)
        )

    def replacing(self, values: Floats, *, widen: bool = False) -> list[Edit | Overwrite]:
        """The edits that store the new values that are not NaN.

        The type becomes double if it is an integer or `widen` is set.
        """
        old, words = self.property.type, self.body.words
        if ((values == self.flat()) | np.isnan(values)).all():
            return []
        new = np.dtype("f8").newbyteorder(old.byteorder) if widen or old.kind != "f" else old
        values = np.where(np.isnan(values), self.flat(), values)
        if new == old and not words:
            return [Overwrite(self.starts, values.astype(new))]
        starts = self.starts
        starts = np.arange(starts.start, starts.stop, starts.step) if isinstance(starts, range) else starts
        header = [] if new == old else [Edit.single(*self.property.type_span, b"double")]
        if words:
            skipped = len(words.starts) - len(self.body.units)
            return [*header, words.replacing(starts + skipped, self.flat(), values)]
        return [
            *header,
            Edit(starts, starts + old.itemsize, values.astype(new).view(f"V{new.itemsize}").tolist()),
        ]


def side_by_side(columns: list[Column]) -> np.ndarray:
    """(rows, len(columns)) values of scalar properties, with no copy if the file has them that way."""
    if all(second.follows(first) for first, second in pairwise(columns)):
        return replace(columns[0], sizes=np.broadcast_to(len(columns), len(columns[0].sizes))).values()
    return np.stack([column.flat() for column in columns], axis=1)


def header_of(content: bytes) -> bytes:
    start = re.match(rb"(?:\xef\xbb\xbf)?\s*ply(\r\n|\s)", content, re.IGNORECASE)
    if not start:
        raise Fault("it does not start with 'ply'", "check that it is a PLY file")
    # Where lines end in a bare carriage return, a line feed after the last one is the first byte of data.
    ending = rb"(\r|\n)" if start[1] == b"\r" else rb"(\r?\n|\r)"
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*" + ending, content)
    if not end:
        raise cut_short("its header")
    return content[: end.end()]


def locate(content: bytes) -> dict[str, dict[str, Column]]:
    """The columns of each element that has rows, by their names."""
    header = header_of(content)
    encoding, elements = _declarations(header)
    body, position = Body(np.frombuffer(content, np.uint8)), len(header)
    if encoding == "ascii":
        words = split_words(content)
        body, position = Body(words.numbers(np.flatnonzero(words.starts[words.first] >= position)), words), 0
    found = {}
    for element in elements:
        if element.count and element.properties:
            columns, position = _alike_rows(body, element, position) or _rows(body, element, position)
            found[element.name] = {column.property.name: column for column in columns}
    if position < len(body.units) and (body.words or content[position:].strip(b"\0\r\n\t ")):
        raise Fault("it holds more data than its header declares")
    return found


def _declarations(header: bytes) -> tuple[str, list[Element]]:
    encoding = ""
    elements: list[Element] = []
    for number, line in enumerate(re.finditer(r"[^\r\n]+", header.decode("latin-1")), 1):
        try:
            match line[0].split():
                case ["format", encoding, *_]:
                    pass
                case ["element", name, count] if count.isdecimal() and len(count) < 100:
                    elements.append(Element(name, int(count), []))
                case ["property", "list", size, kind, name]:
                    elements[-1].properties.append(_property(line, name, kind, size, encoding))
                case ["property", kind, name]:
                    elements[-1].properties.append(_property(line, name, kind, None, encoding))
                case ["element" | "property", *_]:
                    raise LookupError
        except LookupError as error:
            raise Fault(f"header line {number}, {line[0][:60]!r}, is not valid PLY here") from error
    check_vertex_count(sum(element.count for element in elements if element.name == "vertex"))
    return encoding, elements


def _property(line: re.Match[str], name: str, kind: str, size: str | None, encoding: str) -> Property:
    def dtype(spelling: str) -> np.dtype:
        return np.dtype(_TYPES[spelling]).newbyteorder(_BYTE_ORDERS[encoding])

    start = line.start() + line[0].index(kind)
    return Property(name, dtype(kind), dtype(size) if size else None, (start, start + len(kind)))


def _rows(body: Body, element: Element, position: int) -> tuple[list[Column], int]:
    """Walk the rows one by one, and give the columns and the position after them."""
    steps = [
        (body.width(p.type), None, 0)
        if p.size_type is None
        else (body.width(p.type), body.view(p.size_type).item, body.width(p.size_type))
        for p in element.properties
    ]
    ends_early = cut_short(f"its {element.count:,} {element.name} rows")
    if position + element.count * len(steps) > len(body.units):
        raise ends_early
    spans: list[float] = []
    try:
        for _ in range(element.count):
            for width, size_at, size_width in steps:
                size = size_at(position) if size_at else 1
                if size < 0 or size % 1:
                    raise Fault(f"a list in its {element.name} rows has length {size:g}")
                spans += (position + size_width, size)
                position += size_width + int(size) * width
    except (IndexError, OverflowError) as error:
        raise ends_early from error
    if position > len(body.units):
        raise ends_early
    table = np.array(spans, np.int64).reshape(element.count, -1, 2)
    return [Column(body, p, *table[:, i].T) for i, p in enumerate(element.properties)], position


def _alike_rows(body: Body, element: Element, position: int) -> tuple[list[Column], int] | None:
    """The same as `_rows` with no loop, if every row is laid out like the first."""
    try:
        first_row, end = _rows(body, Element(element.name, 1, element.properties), position)
    except Fault:
        return None
    stride = end - position
    length = stride * element.count
    if position + length > len(body.units):
        return None
    columns = []
    for column in first_row:
        start, size, size_type = int(column.starts[0]), column.sizes[0], column.property.size_type
        if size_type is not None:
            sizes = body.view(size_type)[start - body.width(size_type) :: stride][: element.count]
            if (sizes != int(size)).any():
                return None
        starts = range(start, start + length, stride)
        columns.append(Column(body, column.property, starts, np.broadcast_to(size, element.count)))
    return columns, position + length
