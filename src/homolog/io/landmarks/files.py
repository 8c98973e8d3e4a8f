"""The landmarks in one file: tables, 3D Slicer's markups, TPS, NTS and MeshLab's picked points."""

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
from homolog.io.landmarks import nts
from homolog.io.landmarks.lists import read_list, read_paired_list
from homolog.io.landmarks.marks import UNPLACED, Marks, complete_names, on_axes, position
from homolog.tables import decode
from homolog.tables.cells import is_number, split_cells, to_float

_TPS_MISSING = (-1, -999, -9999, 9999)  # what digitising programs write for each coordinate, besides NA
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
FCSV_STATUS, FCSV_PLACED = 14, "2"  # a column that Slicer 5 writes but does not declare


def read_marks(path: PathLike, shape: Shape) -> Marks:
    """The landmarks of a file for one shape, on that shape's axes."""
    reader = _READERS.get(Path(path).suffix.lower())
    if reader is None:
        return read_list(path, shape)
    with blamed_on(path):
        points, names = reader(read_bytes(path), shape)
        if not len(points):
            raise Fault("it holds no landmarks", "place some and save it again")
        return Marks(str(path), np.array(points, float).reshape(len(points), 3), complete_names(names))


def read_paired_marks(path: PathLike) -> tuple[Marks, Marks]:
    """The source's and the target's landmarks from a table that has both on each row."""
    if Path(path).suffix.lower() in _READERS:
        raise FileError(f"{path}: this format holds one shape's landmarks; give a file for each shape.")
    return read_paired_list(path)


def _markups(content: bytes, shape: Shape) -> tuple[Floats, list[str]]:
    points, names = [], []
    for markup in json.loads(content)["markups"]:
        for point in markup.get("controlPoints", []):
            placed = point.get("positionStatus", "defined") == "defined"
            place = np.array(point["position"] if placed else UNPLACED, float)
            points.append(on_axes(place, markup.get("coordinateSystem", "LPS"), shape))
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
        placed = cells[FCSV_STATUS : FCSV_STATUS + 1] in ([], [""], [FCSV_PLACED])
        points.append(position([row[axis] for axis in "xyz" if axis in row], number) if placed else UNPLACED)
        names.append(row.get("label", ""))
    return on_axes(np.reshape(points, (-1, 3)), system, shape), names


def _picked_points(content: bytes, shape: Shape) -> tuple[Floats, list[str]]:
    if b"<!ENTITY" in content:
        raise Fault("it declares XML entities", "save it again from MeshLab")
    try:
        marks = [point.attrib for point in ElementTree.fromstring(content).iter("point")]
    except ElementTree.ParseError as error:
        raise Fault(f"it is not whole XML ({error})") from error
    points = [UNPLACED if mark.get("active") == "0" else [mark[axis] for axis in "xyz"] for mark in marks]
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
    for points in (specimen.landmarks, *specimen.curves):
        points[:] = [UNPLACED if _is_missing_mark(point, specimen, shape) else point for point in points]
    return specimen


def _is_missing_mark(point: list[float], specimen: Specimen, shape: Shape) -> bool:
    """Whether a point is a code such as -1 -1 -1, and not the corner of a box that happens to be there."""
    is_code = point[0] in _TPS_MISSING and point[0] == point[1] == point[2]
    return is_code and not (shape.vertices == point[0] * specimen.scale).all(axis=1).any()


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
            points.append(position(split_cells(key), number))
        if specimens and is_field:
            specimens[-1].fields[key.upper()] = value
    return specimens


_READERS: dict[str, Callable[[bytes, Shape], tuple[Floats, Sequence[str]]]] = {
    ".json": _markups,
    ".fcsv": _fcsv,
    ".pp": _picked_points,
    ".tps": _tps,
    ".nts": nts.read,
    ".dta": nts.read,
}
