"""The files about a whole collection: its mean shape, and all its landmarks in one table.

They are for comparing shapes, so a specimen of the other side is reflected in all of them.
"""

import csv
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.batch.procrustes import centroid_size, procrustes_mean, superimposed
from homolog.batch.store import Entry, Facts, Store
from homolog.batch.tasks import MARKS, MIRROR, POINTS, Result, comparable
from homolog.geometry.shape import Shape
from homolog.io.landmarks.sets import as_text, read_landmark_set
from homolog.io.shapes import load, save


def summarise(results: Sequence[Result], trusted: Sequence[Result], store: Store) -> Entry:
    """The files for all `results`. Only the `trusted` ones count towards a mean."""
    recipe = ["collection", *([each.delivery.key for each in group] for group in (results, trusted))]
    return store.kept(recipe, partial(_summarise, results, trusted))


def write_csv(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """UTF-8 with the mark without which Excel misreads accents."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
        csv.writer(stream).writerows(rows)


def _summarise(results: Sequence[Result], trusted: Sequence[Result], folder: Path) -> Facts:
    first = results[0]
    source = load(first.job.source)
    if trusted and all(result.shapes[0] == first.shapes[0] for result in results):
        mean = _mean_shape(source, trusted)
        save(Shape(mean, source.faces, colors=source.colors), folder / "mean.ply")
    if MARKS in first.delivery.files:
        marks = [np.load(each.delivery.folder / MARKS) * (MIRROR if each.mirrored else 1) for each in results]
        names = first.delivery.facts["names"]
        if all(
            result.delivery.facts["names"] == names and len(points) == len(marks[0])
            for result, points in zip(results, marks, strict=True)
        ):
            start = comparable(read_landmark_set(first.job.files["landmarks"], source).points, source)
            counted = {result.job.name for result in trusted}
            _write_landmarks(results, marks, names, folder)
            _write_aligned(results, marks, names, start, counted, folder)
    return {}


def _mean_shape(source: Shape, results: Sequence[Result]) -> Floats:
    """The source's vertices at their Procrustes mean: where the source lies, at the targets' mean size."""

    def specimens() -> Iterable[Floats]:
        return (np.load(result.delivery.folder / POINTS) for result in results)

    start = comparable(source.vertices, source)
    mean = procrustes_mean(specimens, start)
    sizes = [_size(points, mean) for points in specimens()]
    return start.mean(axis=0) + mean * float(np.nanmean(sizes) if np.isfinite(sizes).any() else 1)


def _size(points: Floats, mean: Floats) -> float:
    """The centroid size that a specimen would have if none of its points were missing."""
    return centroid_size(points) / (centroid_size(mean[~np.isnan(points[:, 0])]) or np.nan)


def _write_landmarks(results: Sequence[Result], marks: list[Floats], names: list[str], folder: Path) -> None:
    rows = [
        [as_text(result.job.name), *_numbers(points)] for result, points in zip(results, marks, strict=True)
    ]
    write_csv(folder / "landmarks.csv", [["specimen", *_columns(names, len(marks[0]))], *rows])
    with (folder / "landmarks.tps").open("w", encoding="utf-8", newline="\n") as stream:
        for result, points in zip(results, marks, strict=True):
            lines = (" ".join(_numbers(point)) for point in points)
            print(f"LM3={len(points)}", *lines, f"ID={result.job.name}", sep="\n", file=stream)


def _write_aligned(
    results: Sequence[Result],
    marks: list[Floats],
    names: list[str],
    start: Floats,
    counted: set[str],
    folder: Path,
) -> None:
    own = {result.job.name: points for result, points in zip(results, marks, strict=True)}
    if not counted or np.isnan(superimposed(start, start)).all():
        return
    mean = procrustes_mean(lambda: (points for name, points in own.items() if name in counted), start)
    rows = [
        [as_text(name), *_numbers(np.append(_size(points, mean), superimposed(points, mean)))]
        for name, points in own.items()
    ]
    write_csv(
        folder / "landmarks_aligned.csv", [["specimen", "centroid_size", *_columns(names, len(mean))], *rows]
    )
    labelled = (
        [as_text(label), *_numbers(point)]
        for label, point in zip(_labels(names, len(mean)), mean, strict=True)
    )
    write_csv(folder / "mean_landmarks.csv", [["name", *"xyz"], *labelled])


def _labels(names: list[str], count: int) -> list[str]:
    return names or [f"LM{number + 1}" for number in range(count)]


def _columns(names: list[str], count: int) -> list[str]:
    return [as_text(f"{label}_{axis}") for label in _labels(names, count) for axis in "xyz"]


def _numbers(values: Floats) -> list[str]:
    return [f"{value + 0.0:.10g}" if np.isfinite(value) else "NA" for value in values.ravel()]
