"""The landmarks in one file: tables, 3D Slicer's markups, TPS and MeshLab's picked points."""

import csv
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from homolog.arrays import Floats
from homolog.errors import FileError
from homolog.files import PathLike, read_bytes
from homolog.geometry.shape import Shape
from homolog.io.companions import as_posix
from homolog.io.faults import Fault, blamed_on
from homolog.io.shapes.original import is_ras
from homolog.tables import (
    Table,
    counts_rows,
    decode,
    is_npy,
    is_number,
    read_numbers,
    read_table,
    split_cells,
    to_float,
)

LPS_TO_RAS = np.array([-1, -1, 1])  # and back

_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")  # the mark that keeps a spreadsheet from running a name
_UNPLACED = [np.nan] * 3
_NAME_HEADERS = ("label", "name", "landmark", "id", "lm", "point", "no", "number")
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
FCSV_STATUS, _FCSV_PLACED = 14, "2"  # a column that Slicer 5 writes but does not declare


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


def read_marks(path: PathLike, shape: Shape) -> Marks:
    """The landmarks of a file for one shape, on that shape's axes."""
    reader = _READERS.get(Path(path).suffix.lower())
    if reader is None:
        return _read_list(path, shape)
    with blamed_on(path):
        points, names = reader(read_bytes(path), shape)
        if not len(points):
            raise Fault("it holds no landmarks", "place some and save it again")
        return Marks(str(path), np.array(points, float).reshape(len(points), 3), _completed(names))


def read_paired_marks(path: PathLike) -> tuple[Marks, Marks]:
    """The source's and the target's landmarks from a table that has both on each row."""
    if Path(path).suffix.lower() in _READERS:
        raise FileError(f"{path}: this format holds one shape's landmarks; give a file for each shape.")
    expected = "two vertices or two xyz positions a row, or a file for each shape"
    if is_npy(path):
        values, names = _npy_values(path, (2, 6), expected), list[str]()
    else:
        table = read_table(path)
        columns, names = table_layout(table, (2, 6), expected)
        values = table.integers(columns).astype(float) if len(columns) == 2 else table.finite_numbers(columns)
        if table.header and table.header[columns[0]].startswith("target"):
            values = np.roll(values, len(columns) // 2, axis=1)
    on_source, on_target = np.hsplit(values, 2)
    return Marks(str(path), on_source, names), Marks(str(path), on_target, names)


def _read_list(path: PathLike, shape: Shape) -> Marks:
    expected = "one vertex or one xyz position a row"
    if is_npy(path):
        return Marks(str(path), _npy_values(path, (1, 3), expected))
    table = read_table(path)
    columns, names = table_layout(table, (1, 3), expected)
    if len(columns) == 1:
        return Marks(str(path), table.integers(columns).astype(float), names)
    points = table.numbers(columns)
    if defined := table.find(["defined"]):  # Slicer's tables list unplaced points at the origin
        points[table.numbers(defined)[:, 0] == 0] = np.nan
    axes = "".join(table.header[column] for column in columns) if table.header else ""
    return Marks(str(path), on_axes(points, axes, shape) if axes in ("lps", "ras") else points, names)


def _npy_values(path: PathLike, widths: tuple[int, int], expected: str) -> Floats:
    values = read_numbers(path)
    if values.shape[1] not in widths:
        raise FileError(f"{path}: it has {values.shape[1]} columns; give {expected}.")
    return values


def table_layout(table: Table, widths: tuple[int, int], expected: str) -> tuple[list[int], list[str]]:
    """The columns that hold the landmarks, of which there must be one of `widths`, and the rows' names."""
    columns = list(zip(*table.cells(len(table.header) if table.find("xyz") else None), strict=True))
    numeric = [i for i, cells in enumerate(columns) if any(map(is_number, cells))]
    named = table.find(*([name] for name in _NAME_HEADERS))
    chosen = table.find("xyz", "lps", "ras") if 3 in widths else None
    chosen = chosen or [i for i in numeric if [i] != named or len(columns) == widths[0]]
    if named and named[0] in chosen:
        named = None
    if len(chosen) - 1 in widths and _is_numbering(table, columns, chosen[0]):
        chosen = chosen[1:]
    if len(chosen) not in widths:
        raise table.fault(0, f"has {len(chosen)} numbers", f"give {expected}, with or without a name")
    text = [i for i in range(len(columns)) if i not in numeric]
    trailing = [] if table.header else text[:1]
    naming = named or (range(chosen[0]) if text and text[0] < chosen[0] else trailing)
    return chosen, _completed([" ".join(parts) for parts in zip(*(columns[i] for i in naming), strict=True)])


def _is_numbering(table: Table, columns: list[tuple[str, ...]], column: int) -> bool:
    """Whether a column only says which landmark each row is."""
    if table.header[: column + 1] == ("",):
        return True
    return all(map(is_number, columns[column])) and counts_rows(table.numbers([column])[:, 0])


def _completed(names: Sequence[str]) -> list[str]:
    """No names if all are blank. Otherwise a blank one becomes its row's number."""
    names = [_FORMULA_GUARD.sub("", name.strip()) for name in names]
    return [name or str(row) for row, name in enumerate(names, 1)] if any(names) else []


def on_axes(points: Floats, system: str, shape: Shape) -> Floats:
    """Positions given as LPS or RAS, on the shape's axes. Like Slicer, take an unmarked shape to be LPS."""
    if system.upper() not in ("LPS", "RAS"):
        raise Fault(f"its coordinate system is {system[:20]!r}", "save the landmarks as LPS or RAS")
    return points if (system.upper() == "RAS") == is_ras(shape) else points * LPS_TO_RAS


def _markups(content: bytes, shape: Shape) -> tuple[Floats, list[str]]:
    points, names = [], []
    for markup in json.loads(content)["markups"]:
        for point in markup.get("controlPoints", []):
            placed = point.get("positionStatus", "defined") == "defined"
            position = np.array(point["position"] if placed else _UNPLACED, float)
            points.append(on_axes(position, markup.get("coordinateSystem", "LPS"), shape))
            names.append(point.get("label") or "")
    return np.array(points), names


def fcsv_layout(text: str) -> tuple[str, list[str]]:
    """The coordinate system and the columns' names. Old files are RAS, and say 0 for it and 1 for LPS."""
    settings = {key.lower(): value for key, value in re.findall(r"#\s*(\w+)\s*=\s*([\w,]*\w)", text)}
    system = settings.get("coordinatesystem", "RAS")
    return {"0": "RAS", "1": "LPS"}.get(system, system), settings.get("columns", _FCSV_COLUMNS).split(",")


def fcsv_rows(text: str) -> dict[int, list[str]]:
    """The cells of each landmark's line, by that line's number."""
    return {
        number: next(csv.reader([line[:10_000]]))
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip(", \t") and not line.lstrip('" ').startswith("#")
    }


def _fcsv(content: bytes, shape: Shape) -> tuple[Floats, list[str]]:
    text = decode(content).lstrip("\ufeff")
    system, header = fcsv_layout(text)
    points, names = [], []
    for number, cells in fcsv_rows(text).items():
        row = dict(zip(header, cells, strict=False))
        placed = cells[FCSV_STATUS : FCSV_STATUS + 1] in ([], [""], [_FCSV_PLACED])
        points.append(_position([row.get(axis, "") for axis in "xyz"], number) if placed else _UNPLACED)
        names.append(row.get("label", ""))
    return on_axes(np.reshape(points, (-1, 3)), system, shape), names


def _picked_points(content: bytes, shape: Shape) -> tuple[Floats, list[str]]:
    if b"<!ENTITY" in content:
        raise Fault("it declares XML entities", "save it again from MeshLab")
    try:
        marks = [point.attrib for point in ElementTree.fromstring(content).iter("point")]
    except ElementTree.ParseError as error:
        raise Fault(f"it is not whole XML ({error})") from error
    points = [_UNPLACED if mark.get("active") == "0" else [mark[axis] for axis in "xyz"] for mark in marks]
    return np.array(points, float), [mark.get("name", "") for mark in marks]


@dataclass(frozen=True, eq=False)
class Specimen:
    """One record of a TPS file: its KEY=value fields, its landmarks, and the points of each of its curves."""

    fields: dict[str, str] = field(default_factory=dict)
    landmarks: list[list[float]] = field(default_factory=list)
    curves: list[list[list[float]]] = field(default_factory=list)

    @property
    def scale(self) -> float:
        text = self.fields.get("SCALE", "1")
        if not (is_number(text) and 0 < to_float(text) < np.inf):
            raise Fault(f"its SCALE is {text[:20]!r}", "give a positive number, or delete that line")
        return to_float(text)


def specimen_of(content: bytes, shape: Shape, *, with_curves: bool) -> Specimen:
    """The only specimen, or the one whose ID or IMAGE is the name of the shape's file."""
    specimens, stem = _specimens(content, with_curves), Path(shape.name).stem
    if len(specimens) > 1:
        specimens = [
            each
            for each in specimens
            if any(
                stem in (name, as_posix(name).stem)
                for name in (each.fields.get(key, "") for key in ("ID", "IMAGE"))
            )
        ]
        if len(specimens) != 1:
            raise Fault(f"{len(specimens)} of its specimens have ID={stem}", "give that ID to exactly one")
    if not specimens:
        raise Fault("it has no LM3= line", "check that it is a TPS file")
    specimen = specimens[0]
    count = specimen.fields.get("LM3") or specimen.fields.get("LM", "")
    if count.lstrip("0") != str(len(specimen.landmarks)).lstrip("0"):
        cause = f"it declares {count[:20] or 'no'} landmarks and lists {len(specimen.landmarks)}"
        raise Fault(cause, "mend the count")
    return specimen


def _tps(content: bytes, shape: Shape) -> tuple[Floats, list[str]]:
    specimen = specimen_of(content, shape, with_curves=False)
    return np.array(specimen.landmarks) * specimen.scale, []


def _specimens(content: bytes, with_curves: bool) -> list[Specimen]:
    specimens: list[Specimen] = []
    points: list[list[float]] | None = None  # the list that the next coordinates belong to
    for number, line in enumerate(decode(content).lstrip("\ufeff").splitlines(), 1):
        key, is_field, value = (part.strip() for part in line.partition("="))
        if is_field and key.upper() in ("LM", "LM3"):
            specimens.append(Specimen())
            points = specimens[-1].landmarks
        elif is_field and key.upper() == "POINTS" and specimens and with_curves:
            specimens[-1].curves.append(points := [])
        elif is_field:
            points = None
        elif key and points is not None:
            cells = split_cells(key)
            points.append(_UNPLACED if "NA" in cells else _position(cells, number))
        if specimens and is_field:
            specimens[-1].fields[key.upper()] = value
    return specimens


def _position(cells: list[str], line: int) -> list[float]:
    if len(cells) != 3 or not all(is_number(cell.strip()) for cell in cells):
        raise Fault(f"line {line} does not give x, y and z", "mend that line")
    return [to_float(cell) for cell in cells]


_READERS: dict[str, Callable[[bytes, Shape], tuple[Floats, list[str]]]] = {
    ".json": _markups,
    ".fcsv": _fcsv,
    ".pp": _picked_points,
    ".tps": _tps,
}
