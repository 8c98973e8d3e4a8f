"""Principal components of Procrustes coordinates, and the specimens that stand out or stand for others."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from homolog.arrays import Floats, Indices, Mask
from homolog.morphometrics.procrustes import centroid_size, procrustes_mean, superimpose

ROUNDING = 1e-9  # a standard deviation, in Procrustes distance, that is no variation
FENCE = 1.5  # Tukey's: an outlier is this many interquartile ranges beyond the upper quartile


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """n specimens of p points each, with c principal components.

    Attributes:
        consensus: (p, 3) the Procrustes mean, centred and of unit centroid size.
        coordinates: (n, p, 3) each specimen at unit size, turned to fit it.
        sizes: (n,) centroid sizes, in each specimen's units.
        axes: (c, p, 3) the components, each of unit length.
        scores: (n, c) along them, from the mean, once the coordinates are projected on the tangent space.
        variance: (c,) of the scores, the largest first.
        counted: (n,) the specimens that made the mean and the components. The others are only projected.
    """

    consensus: Floats
    coordinates: Floats
    sizes: Floats
    axes: Floats
    scores: Floats
    variance: Floats
    counted: Mask

    @staticmethod
    def of(points: Floats, counted: Mask, *, like: Floats) -> "ShapeSpace":
        """The space of (n, p, 3) points with none missing, turned `like` some (p, 3) others."""
        consensus = procrustes_mean(lambda: points[counted], like)
        coordinates = np.array([superimpose(each, consensus) for each in points])
        rows = _in_tangent_space(coordinates, consensus)
        centred = rows - rows[counted].mean(axis=0)
        _, spreads, axes = np.linalg.svd(centred[counted], full_matrices=False)
        variance = spreads**2 / max(counted.sum() - 1, 1)
        axes, variance = axes[variance > ROUNDING**2], variance[variance > ROUNDING**2]
        # An axis's sign goes by the points' numbers, so neither the specimens' order nor a new one flips it.
        axes *= np.where(axes @ (consensus.T * np.arange(len(consensus))).T.ravel() < 0, -1, 1)[:, None]
        sizes = np.array([centroid_size(each) for each in points])
        scores, axes = centred @ axes.T, axes.reshape(len(axes), *consensus.shape)
        return ShapeSpace(consensus, coordinates, sizes, axes, scores, variance, counted)

    @property
    def distances(self) -> Floats:
        """(n, n) Procrustes distances, in the tangent space."""
        return squareform(pdist(_in_tangent_space(self.coordinates, self.consensus)))

    @property
    def distances_from_mean(self) -> Floats:
        return np.linalg.norm(self.coordinates - self.consensus, axis=(1, 2))

    @property
    def outliers(self) -> Mask:
        """(n,) which specimens are unusually far from the mean."""
        distances = self.distances_from_mean
        low, high = np.quantile(distances[self.counted], [0.25, 0.75])
        return distances > high + FENCE * (high - low) + ROUNDING


def _in_tangent_space(coordinates: Floats, consensus: Floats) -> Floats:
    """(n, 3p) the orthogonal projection on the plane that touches the sphere of shapes at the consensus."""
    rows, pole = coordinates.reshape(len(coordinates), -1), consensus.ravel()
    return rows - np.outer(rows @ pole, pole)


def medoids(distances: Floats, candidates: Indices, count: int) -> Indices:
    """Up to `count` candidates, each of which most lowers the others' summed distance to their nearest one.

    So the first is the most typical, and any first few cover the (n, n) `distances` well.
    """
    chosen, nearest = list[int](), np.full(len(distances), np.inf)
    for _ in range(min(count, len(candidates))):
        left = np.setdiff1d(candidates, chosen)
        chosen.append(left[np.minimum(distances[left], nearest).sum(axis=1).argmin()])
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return np.array(chosen, np.int64)
