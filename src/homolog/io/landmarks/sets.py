"""One shape's landmarks and curves, with their file, so that another shape's can be written like them."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.errors import FileError
from homolog.files import PathLike, read_bytes, write_whole
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape
from homolog.io.faults import blamed_on
from homolog.io.landmarks import nts
from homolog.io.landmarks.files import (
    FCSV_PLACED,
    FCSV_STATUS,
    Specimen,
    fcsv_layout,
    fcsv_rows,
    read_marks,
    specimen_of,
)
from homolog.io.landmarks.lists import on_table_axes, table_layout
from homolog.io.landmarks.marks import Marks, on_axes
from homolog.io.landmarks.pairs import vertices_of
from homolog.tables import decode, encode, parse_table
from homolog.tables.cells import is_number, with_cells

_NOT_TABLES = (".json", ".fcsv", ".pp", ".tps", ".nts", ".dta", ".npy")
_SEMILANDMARK = "semi"  # the description by which SlicerMorph knows one
_FCSV_UNDEFINED = "0"


@dataclass(frozen=True, eq=False)
class Curve:
    """The landmarks along a curve, in order, counting from 0."""

    rows: Sequence[int]
    closed: bool = False


@dataclass(frozen=True, eq=False)
class Form:
    """The file that landmarks came in. `specimen` is the record that was read from a TPS file."""

    path: Path
    content: bytes = field(repr=False)
    by_vertex: bool = False
    specimen: Specimen | None = None


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """Landmarks on one shape.

    Attributes:
        points: (k, 3) positions on the shape's own axes; NaN for one that has no place.
        names: one for each, or none at all.
        curves: runs of them that lie on a curve.
        semilandmarks: those that may slide over the surface, counting from 0.
        confidence: (k,) from 0 to 1 for landmarks that a map placed; otherwise None.
    """

    shape: Shape
    points: Floats
    names: Sequence[str] = ()
    curves: Sequence[Curve] = ()
    semilandmarks: Sequence[int] = ()
    confidence: Floats | None = None
    form: Form | None = None

    @property
    def placed(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.points).any(axis=1))

    @property
    def suffix(self) -> str:
        """The ending of a file in the format that the landmarks came in, such as ".mrk.json"."""
        name = self.form.path.name.lower() if self.form else "landmarks.csv"
        return ".mrk.json" if name.endswith(".mrk.json") else Path(name).suffix

    def check_path(self, path: PathLike) -> None:
        """Refuse an output name. Call it before long work."""
        if not self._is_own_format(path) and Path(path).suffix.lower() != ".csv":
            raise FileError(
                f"{path}: landmarks are written in the format they came in; end the name with "
                f"{self.suffix}, or with .csv for a plain table."
            )

    def save(self, path: PathLike) -> None:
        """Write them in the format and coordinate system they came in, or as a plain `.csv` table."""
        self.check_path(path)
        if self.form and self._is_own_format(path):
            with blamed_on(self.form.path):
                content = _WRITERS.get(self.form.path.suffix.lower(), _table)(self, self.form)
        else:
            content = _plain_table(self)
        with write_whole(path) as stream:
            stream.write(content)

    def _is_own_format(self, path: PathLike) -> bool:
        if self.form is None:
            return False
        own, asked = self.form.path.suffix.lower(), Path(path).suffix.lower()
        return own == asked or not {own, asked} & {*_NOT_TABLES, ".csv"}


def read_landmark_set(path: PathLike, shape: Shape) -> LandmarkSet:
    """The landmarks and curves of a file for one shape. One that is not on the shape is refused."""
    content, suffix = read_bytes(path), Path(path).suffix.lower()
    specimen, curves, descriptions = None, list[Curve](), list[str | None]()
    with blamed_on(path):
        if suffix == ".tps":
            specimen = specimen_of(content, shape, with_curves=True)
            marks, curves = _tps_marks(str(path), specimen)
        else:
            marks = read_marks(path, shape)
        if suffix == ".json":
            curves, descriptions = _markup_roles(content)
        elif suffix == ".fcsv":
            text = decode(content).lstrip("\ufeff")
            header = fcsv_layout(text)[1]
            descriptions = [
                dict(zip(header, row, strict=False)).get("desc") for row in fcsv_rows(text).values()
            ]
    placed = np.flatnonzero(~np.isnan(marks.values).any(axis=1))
    if not len(placed):
        raise FileError(f"{path}: none of the landmarks is placed; place them and save again.")
    vertices, by_vertex = vertices_of(marks, placed, shape), marks.values.shape[1] == 1
    points = np.full((len(marks.values), 3), np.nan)
    points[placed] = shape.vertices[vertices] if by_vertex else marks.values[placed]
    semilandmarks = [row for row, text in enumerate(descriptions) if str(text).lower() == _SEMILANDMARK]
    form = Form(Path(path), content, by_vertex, specimen)
    return LandmarkSet(shape, points, marks.names, curves, semilandmarks, form=form)


def as_text(name: str) -> str:
    """A name that a spreadsheet will not take for a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) and not is_number(name) else name


def _tps_marks(origin: str, specimen: Specimen) -> tuple[Marks, list[Curve]]:
    points, curves = list(specimen.landmarks), []
    for curve in specimen.curves:
        curves.append(Curve(range(len(points), len(points) + len(curve))))
        points += curve
    return Marks(origin, np.reshape(points, (-1, 3)) * specimen.scale), curves


def _markup_roles(content: bytes) -> tuple[list[Curve], list[str | None]]:
    """The curves of a markups file, and each point's description."""
    curves, descriptions = [], list[str | None]()
    for markup in json.loads(content)["markups"]:
        first = len(descriptions)
        descriptions += [point.get("description") for point in markup.get("controlPoints", [])]
        if markup.get("type") in ("Curve", "ClosedCurve"):
            curves.append(Curve(range(first, len(descriptions)), markup["type"] == "ClosedCurve"))
    return curves, descriptions


def _numbers(values: Floats) -> list[str]:
    return [f"{value + 0.0:.12g}" if np.isfinite(value) else "NaN" for value in values]


def _values(landmarks: LandmarkSet, form: Form) -> Floats:
    """(k, 3) positions or, if the file lists vertices, (k, 1) the nearest, with -1 for no place."""
    if not form.by_vertex:
        return landmarks.points
    vertices, placed = np.full((len(landmarks.points), 1), -1), landmarks.placed
    vertices[placed] = k_nearest(queries=landmarks.points[placed], points=landmarks.shape.vertices, k=1)[1]
    return vertices


def _csv_line(cells: Sequence[str]) -> str:
    stream = io.StringIO()
    csv.writer(stream).writerow(cells)
    return stream.getvalue().removesuffix("\r\n")


def _plain_table(landmarks: LandmarkSet) -> bytes:
    names = landmarks.names or [str(row + 1) for row in range(len(landmarks.points))]
    rows = [[as_text(name), *_numbers(point)] for name, point in zip(names, landmarks.points, strict=True)]
    return encode("".join(f"{_csv_line(row)}\n" for row in [["name", *"xyz"], *rows]))


def _npy(landmarks: LandmarkSet, form: Form) -> bytes:
    stream, values = io.BytesIO(), _values(landmarks, form)
    np.save(stream, values.reshape(np.load(io.BytesIO(form.content)).shape))
    return stream.getvalue()


def _table(landmarks: LandmarkSet, form: Form) -> bytes:
    """The same table with new numbers. Its other cells, its separators and its decimal mark stay."""
    table = parse_table(form.content, form.path)
    columns = table_layout(table, shapes=1)[0]
    values = on_table_axes(_values(landmarks, form), table, columns, landmarks.shape)
    rows, lines = list(map(table.cells, range(len(values)))), decode(form.content).splitlines(keepends=True)
    mark = "," if any("," in cells[column] for cells in rows for column in columns) else "."
    for number, cells, row in zip(table.line_numbers, rows, values, strict=True):
        new = {column: text.replace(".", mark) for column, text in zip(columns, _numbers(row), strict=True)}
        if any(not cells[column] for column in columns):  # a row that was left empty stays so
            continue
        if np.isnan(row).any():
            new |= dict.fromkeys(table.find(["defined"]) or (), "0")
        formulas = [column for column, cell in enumerate(cells) if as_text(cell) != cell]
        guarded = {column: as_text(cells[column]).replace('"', '""') for column in formulas}
        lines[number - 1] = with_cells(lines[number - 1], cells, guarded | new)
    return encode("".join(lines))


def _markups(landmarks: LandmarkSet, form: Form) -> bytes:
    tree, positions = json.loads(form.content), iter(landmarks.points)
    for markup in tree["markups"]:
        for point in markup.get("controlPoints", []):
            position = on_axes(next(positions), markup.get("coordinateSystem", "LPS"), landmarks.shape)
            if not np.isnan(position).any():
                point["position"] = position.tolist()
            else:  # as Slicer writes it
                point.update(position="", positionStatus="undefined")
        for measurement in markup.get("measurements", []):  # lengths and angles of the other shape
            measurement.pop("value", None)
    return json.dumps(tree, indent=4).encode()


def _fcsv(landmarks: LandmarkSet, form: Form) -> bytes:
    text = decode(form.content).lstrip("\ufeff")
    (system, header), lines = fcsv_layout(text), text.splitlines()
    points = on_axes(landmarks.points, system, landmarks.shape)
    rows = fcsv_rows(text)
    # Readers other than Slicer ignore the status, and R wants as many cells on each row.
    width = max(FCSV_STATUS + 2, *map(len, rows.values())) if np.isnan(points).any() else 0
    for (number, cells), point in zip(rows.items(), points, strict=True):
        if width:
            cells += [""] * (width - len(cells))
            cells[FCSV_STATUS] = _FCSV_UNDEFINED if np.isnan(point).any() else FCSV_PLACED
            cells[FCSV_STATUS + 1] = cells[FCSV_STATUS + 1] or "0"
        for axis, value in zip("xyz", _numbers(point), strict=True):
            cells[header.index(axis)] = value
        lines[number - 1] = _csv_line(cells)
    return encode("\n".join([*lines, ""]))


def _picked_points(landmarks: LandmarkSet, form: Form) -> bytes:
    root = ElementTree.fromstring(form.content)
    for element, point in zip(root.iter("point"), landmarks.points, strict=True):
        element.attrib.update(zip("xyz", _numbers(point), strict=True))
        element.set("active", "0" if np.isnan(point).any() else "1")
    for element in root.iter("DataFileName"):
        element.set("name", Path(landmarks.shape.name).name)
    return b"<!DOCTYPE PickedPoints>\n" + ElementTree.tostring(root) + b"\n"


def _tps(landmarks: LandmarkSet, form: Form) -> bytes:
    """One specimen, named after its shape, at the scale of the one that was read."""
    specimen = form.specimen or Specimen()
    rows = (" ".join(_numbers(point)).replace("NaN", "NA") for point in landmarks.points / specimen.scale)
    lines = [f"LM3={len(specimen.landmarks)}", *(next(rows) for _ in specimen.landmarks)]
    lines += [f"CURVES={len(specimen.curves)}"] if specimen.curves else []
    for curve in specimen.curves:
        lines += [f"POINTS={len(curve)}", *(next(rows) for _ in curve)]
    lines.append("ID=" + re.sub(r"\s", " ", Path(landmarks.shape.name).stem))
    lines += [f"SCALE={specimen.fields['SCALE']}"] if "SCALE" in specimen.fields else []
    return encode("\n".join([*lines, ""]))


def _nts(landmarks: LandmarkSet, form: Form) -> bytes:
    return nts.write(landmarks.points, landmarks.shape, like=form.content)


_WRITERS = {
    ".json": _markups,
    ".fcsv": _fcsv,
    ".pp": _picked_points,
    ".tps": _tps,
    ".nts": _nts,
    ".dta": _nts,
    ".npy": _npy,
}
