"""Generalised Procrustes analysis, of points that may be missing, one specimen in memory at a time."""

from collections.abc import Callable, Iterable

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.alignment import fit_similarity

MIRROR = np.array([-1, 1, 1])  # what turns a specimen of the other side into one of this side
MOST_ROUNDS = 50
SETTLED = 1e-9  # a change in the unit-size mean


def centroid_size(points: Floats) -> float:
    """The root of the summed squared distances of (n, 3) points from their centroid. NaN rows don't count."""
    known = points[~np.isnan(points[:, 0])]
    return float(np.linalg.norm(known - known.mean(axis=0))) if len(known) else 0.0


def rms_radius(points: Floats) -> float:
    """The centroid size for each point, which does not grow with their number. NaN rows don't count."""
    return centroid_size(points) / max(int(np.sum(~np.isnan(points[:, 0]))), 1) ** 0.5


def superimpose(points: Floats, reference: Floats) -> Floats:
    """The (n, 3) points with the centroid and size of `reference`, turned to fit it best, never reflected.

    Only rows that both have count. If those are fewer than three, or coincide, the result is all NaN.
    """
    shared = ~np.isnan(points[:, 0] + reference[:, 0])
    if shared.sum() < 3 or not centroid_size(points[shared]) > 0:
        return np.full(points.shape, np.nan)
    return fit_similarity(points[shared], reference[shared])(points)


def procrustes_distance(points: Floats, reference: Floats) -> float:
    """Between two (n, 3) sets of points at unit centroid size, over the rows that both have."""
    gaps = superimpose(points, reference) - reference
    size = centroid_size(reference + gaps * 0)
    return float(np.sqrt(np.nansum(gaps**2)) / size) if size else np.nan


def procrustes_mean(specimens: Callable[[], Iterable[Floats]], start: Floats) -> Floats:
    """The (n, 3) mean, centred, of unit centroid size, and turned like `start`.

    `specimens` gives all of them afresh for each round. A point that none has keeps its place in `start`.
    """
    mean = frame = (start - np.nanmean(start, axis=0)) / centroid_size(start)
    for _ in range(MOST_ROUNDS):
        total, count = np.zeros(mean.shape), np.zeros(mean.shape)
        for points in specimens():
            placed = superimpose(points, mean)
            total += np.nan_to_num(placed)
            count += ~np.isnan(placed)
        before, mean = mean, superimpose(np.where(count > 0, total / np.maximum(count, 1), mean), frame)
        if np.nansum((mean - before) ** 2) < SETTLED**2:
            break
    return mean
