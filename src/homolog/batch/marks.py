"""The landmarks that a batch or an atlas has placed: each specimen's file, and the tables of them all."""

import csv
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.batch.store import Entry, Facts
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Shape
from homolog.io.landmarks.marks import LPS_TO_RAS
from homolog.io.landmarks.sets import as_text, read_landmark_set
from homolog.io.shapes.original import is_ras
from homolog.morphometrics.landmarks import PlacedLandmarks
from homolog.morphometrics.procrustes import MIRROR, centroid_size, procrustes_mean, superimpose
from homolog.morphometrics.templates import in_order_of

MARKS = "marks.npy"  # a row for each landmark: x, y, z, uncertainty, error, and 1 if it is estimated


def comparable(points: Floats, shape: Shape, *, mirrored: bool = False) -> Floats:
    """A shape's points on one side, and on LPS axes, which Slicer takes a file with no RAS mark to have."""
    return points * (LPS_TO_RAS if is_ras(shape) else 1) * (MIRROR if mirrored else 1)


def deliver_marks(placed: PlacedLandmarks, known: Path | None, folder: Path, stem: Path) -> Facts:
    """Write a specimen's own file, at `stem` with its suffix, and into `folder` what the tables need."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    placed.save(stem.with_name(stem.name + placed.suffix))
    errors = np.full(len(placed.points), np.nan)
    if known:
        errors = lengths(
            in_order_of(placed, read_landmark_set(known, placed.shape), subset=True).points - placed.points
        )
    points = comparable(placed.points, placed.shape, mirrored=placed.mirrored)
    np.save(folder / MARKS, np.column_stack([points, placed.uncertainty, errors, placed.estimated]))
    lacking = int(np.isnan(placed.uncertainty).sum())
    fate = "are estimated, having no place on it" if placed.estimated.any() else "have no place on it"
    measured = errors[~np.isnan(errors) & ~placed.estimated]
    return {
        "names": list(placed.names),
        "mirrored": placed.mirrored,
        "doubt": f"{lacking} of the landmarks {fate}" if lacking else "",
        "error": float(measured.mean()) if len(measured) else None,
    }


def write_landmark_tables(
    entries: Mapping[str, Entry], counted: Collection[str], start: Floats, folder: Path
) -> None:
    """The tables, if the `entries` of all specimens have the same landmarks.

    Only the `counted` ones make the mean, which is turned like the (k, 3) `start`.
    """
    stored = {name: np.load(entry.folder / MARKS) for name, entry in entries.items()}
    kinds = {(len(stored[name]), tuple(entry.facts["names"])) for name, entry in entries.items()}
    if len(kinds) > 1:
        return
    ((count, names),) = kinds
    labels, marks = names or numbered("LM", count), {name: rows[:, :3] for name, rows in stored.items()}
    rows = ([as_text(name), *numbers(points)] for name, points in marks.items())
    write_csv(folder / "landmarks.csv", [["specimen", *columns(labels)], *rows])
    write_tps(folder / "landmarks.tps", marks)
    write_csv(folder / "landmark_errors.csv", _errors(stored, labels))
    if counted and not np.isnan(superimpose(start, start)).all():
        mean = procrustes_mean(lambda: (marks[name] for name in marks if name in counted), start)
        aligned = {
            name: (whole_size(points, mean), superimpose(points, mean)) for name, points in marks.items()
        }
        write_aligned(folder / "landmarks_aligned.csv", aligned, labels)
        rows = ([as_text(label), *numbers(point)] for label, point in zip(labels, mean, strict=True))
        write_csv(folder / "mean_landmarks.csv", [["name", *"xyz"], *rows])


def whole_size(points: Floats, mean: Floats) -> float:
    """The centroid size that a specimen would have if none of its points were missing."""
    return centroid_size(points) / (centroid_size(mean[~np.isnan(points[:, 0])]) or np.nan)


def write_csv(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """UTF-8 with the mark without which Excel misreads accents."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
        csv.writer(stream).writerows(rows)


def write_tps(path: Path, specimens: Mapping[str, Floats]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
        for name, points in specimens.items():
            lines = (" ".join(numbers(point)) for point in points)
            print(f"LM3={len(points)}", *lines, f"ID={name}", sep="\n", file=stream)


def write_aligned(path: Path, specimens: Mapping[str, tuple[float, Floats]], labels: Sequence[str]) -> None:
    """Each specimen's centroid size and Procrustes coordinates."""
    rows = ([as_text(name), *numbers(np.append(*both))] for name, both in specimens.items())
    write_csv(path, [["specimen", "centroid_size", *columns(labels)], *rows])


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number + 1}" for number in range(count)]


def columns(labels: Sequence[str]) -> list[str]:
    return [as_text(f"{label}_{axis}") for label in labels for axis in "xyz"]


def numbers(values: Floats, digits: int = 10) -> list[str]:
    return [
        f"{value + 0.0:.{digits}g}" if math.isfinite(value) else "NA" for value in values.ravel().tolist()
    ]


def _errors(stored: Mapping[str, Floats], labels: Sequence[str]) -> Iterator[list[str]]:
    yield ["specimen", "landmark", "status", "uncertainty", "error"]
    for name, rows in stored.items():
        for label, row in zip(labels, rows, strict=True):
            status = "estimated" if row[5] else "missing" if np.isnan(row[0]) else "placed"
            yield [as_text(name), as_text(label), status, *numbers(row[3:5], 4)]
