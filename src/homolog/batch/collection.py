"""The files about a whole batch: its mean shape, and all its landmarks in one table.

They are for comparing shapes, so a specimen of the other side is reflected in all of them.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.batch.marks import MARKS, comparable, whole_size, write_landmark_tables
from homolog.batch.store import Entry, Facts, Store
from homolog.batch.tasks import POINTS, Result
from homolog.geometry.shape import Shape
from homolog.io.landmarks.sets import read_landmark_set
from homolog.io.shapes import load, save
from homolog.morphometrics.procrustes import procrustes_mean


def summarise(results: Sequence[Result], trusted: Sequence[Result], store: Store) -> Entry:
    """The files for all `results`. Only the `trusted` ones count towards a mean."""
    recipe = ["collection", *([each.delivery.key for each in group] for group in (results, trusted))]
    return store.kept(recipe, partial(_summarise, results, trusted))


def _summarise(results: Sequence[Result], trusted: Sequence[Result], folder: Path) -> Facts:
    first = results[0]
    source = load(first.job.source)
    if trusted and all(result.shapes[0] == first.shapes[0] for result in results):
        mean = _mean_shape(source, trusted)
        save(Shape(mean, source.faces, colors=source.colors), folder / "mean.ply")
    if MARKS in first.delivery.files:
        start = comparable(read_landmark_set(first.job.files["landmarks"], source).points, source)
        entries = {result.job.name: result.delivery for result in results}
        write_landmark_tables(entries, {result.job.name for result in trusted}, start, folder)
    return {}


def _mean_shape(source: Shape, results: Sequence[Result]) -> Floats:
    """The source's vertices at their Procrustes mean: where the source lies, at the targets' mean size."""

    def specimens() -> Iterable[Floats]:
        return (np.load(result.delivery.folder / POINTS) for result in results)

    start = comparable(source.vertices, source)
    mean = procrustes_mean(specimens, start)
    sizes = [whole_size(points, mean) for points in specimens()]
    return start.mean(axis=0) + mean * float(np.nanmean(sizes) if np.isfinite(sizes).any() else 1)
