"""A map's two shapes, turned alike and brought to one size, ready to be shown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.mesh import lengths
from homolog.io.shapes.original import polygons_of
from homolog.io.shapes.polygons import run_starts
from homolog.maps.correspondence import Correspondence
from homolog.transfer.ground import Ground
from homolog.transfer.overlaying import similarity

CHECKS = 11.0  # squares of the checker pattern to a unit of the scene


@dataclass(frozen=True, eq=False)
class Scene:
    """The frame is the target's, shifted and scaled so that both shapes fit a ball of radius about one.

    `wrapped` has the (n_source, 3) positions of a wrap, in the target's own frame; None for a map.
    """

    found: Correspondence
    wrapped: Floats | None = None

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """The source's and the target's vertices."""
        return self._framed(self._aligned), self._framed(self.found.target.vertices)

    @cached_property
    def places(self) -> tuple[Floats, Floats]:
        """Where on the target each vertex of the two belongs, in squares of the pattern; NaN for nowhere."""
        # The odd shift keeps a plane of symmetry, or a flat shape, off the border between two squares.
        return CHECKS * self._framed(self.found.points) + 0.37, CHECKS * self.points[1] + 0.37

    @cached_property
    def morphed(self) -> Floats:
        """(n_source, 3) where the morph ends. A vertex with no match moves as the nearest that has one."""
        if self.wrapped is not None:
            return self._framed(self.wrapped)
        if not self.found.matched.any():
            return self.points[0]
        donors = Ground(self.found.source).nearest_among(self.found.matched)
        return self.points[0] + (self._framed(self.found.points) - self.points[0])[donors]

    @property
    def edges(self) -> Indices:
        """(e, 2) the edges of the source's own faces, without the diagonals of its quads."""
        source = self.found.source
        polygons = polygons_of(source)
        tails = polygons.on_corners(source.faces)
        heads = np.roll(tails, -1)
        heads[np.cumsum(polygons.sizes) - 1] = tails[run_starts(polygons.sizes)]
        keys = np.unique(np.minimum(tails, heads) * len(source.vertices) + np.maximum(tails, heads))
        return np.column_stack(np.divmod(keys, len(source.vertices)))

    @cached_property
    def _aligned(self) -> Floats:
        """The source's vertices, moved rigidly and scaled onto their partners."""
        points, known = self.found.source.vertices, self.found.matched
        if known.sum() >= 3 and np.ptp(self.found.points[known], axis=0).any():
            motion = similarity(points[known], self.found.points[known])
            return points @ motion[:3, :3].T + motion[:3, 3]
        target = self.found.target.vertices
        sizes = [np.sqrt(each.var(axis=0).sum()) or 1.0 for each in (points, target)]
        return (points - points.mean(axis=0)) * sizes[1] / sizes[0] + target.mean(axis=0)

    @cached_property
    def _frame(self) -> tuple[Floats, float]:
        """The centre and the radius of what is to be seen. Unused vertices and a cloud's strays are not."""
        seen = []
        for shape, points in (
            (self.found.source, self._aligned),
            (self.found.target, self.found.target.vertices),
        ):
            far = lengths(points - np.median(points, axis=0))
            used = (
                far <= 1.5 * np.quantile(far, 0.95)
                if shape.is_cloud
                else np.bincount(shape.faces.ravel()).nonzero()
            )
            seen.append(points[used])
        both = np.vstack(seen)
        centre = (both.min(axis=0) + both.max(axis=0)) / 2
        return centre, float(lengths(both - centre).max()) or 1.0

    def _framed(self, points: Floats) -> Floats:
        return (points - self._frame[0]) / self._frame[1]
