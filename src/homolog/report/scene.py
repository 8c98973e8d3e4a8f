"""A result's two shapes, turned alike and brought to one size, ready to be shown."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.mesh import lengths
from homolog.io.shapes.original import polygons_of
from homolog.io.shapes.polygons import run_starts
from homolog.maps.correspondence import Correspondence
from homolog.report import upright
from homolog.report.judgement import Judged
from homolog.report.measures import samples_of, seen_vertices
from homolog.transfer.locator import Locator

CHECKS = 11.0  # squares of the checker pattern to a unit of the scene
LEVEL_MISFIT = 1.4  # how much worse than the best a motion that keeps a shape upright may fit


@dataclass(frozen=True, eq=False)
class Scene:
    """The frame is the target's, less `centre` and over `radius`, so that both shapes fit the unit ball."""

    result: Judged
    locators: tuple[Locator, Locator]
    centre: Floats
    radius: float

    @staticmethod
    def of(result: Judged) -> "Scene":
        source, target = result.found.source, result.found.target
        both = np.vstack(
            [
                moved(source.vertices[seen_vertices(source)], _alignment(result.found)),
                target.vertices[seen_vertices(target)],
            ]
        )
        centre = (both.min(axis=0) + both.max(axis=0)) / 2
        return Scene(
            result, (Locator(source), Locator(target)), centre, float(lengths(both - centre).max()) or 1.0
        )

    def showing(self, result: Judged) -> "Scene":
        """Another result for the same shapes, in the same frame."""
        return replace(self, result=result)

    @property
    def found(self) -> Correspondence:
        return self.result.found

    @property
    def wrapped(self) -> Floats | None:
        return self.result.wrapped

    @property
    def roles(self) -> tuple[str, str]:
        source, target = ("Source", "Target") if self.wrapped is None else ("Template", "Scan")
        return source + ", mirrored" * self.found.mirrored, target

    @property
    def names(self) -> list[str]:
        """The shapes' files, without their folders. A file's name may not be Unicode."""
        return [Path(locator.shape.name).name.encode(errors="replace").decode() for locator in self.locators]

    @cached_property
    def back(self) -> Correspondence:
        return self.found.inverse()

    @cached_property
    def alignment(self) -> Floats:
        """The (4, 4) similarity that takes the source's file onto its partners in the target's."""
        return _alignment(self.found)

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """The source's and the target's vertices."""
        source, target = self.found.source.vertices, self.found.target.vertices
        return self._framed(moved(source, self.alignment)), self._framed(target)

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
        donors = self.locators[0].nearest_among(self.found.matched)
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

    def axes(self, up: str) -> Floats:
        """(3, 3) rows that point right, up and at the viewer, for an axis of the target's file or `AUTO`."""
        axes = self._natural_axes if up == upright.AUTO else upright.UPRIGHTS[up]
        return upright.broadside(axes, self._samples[1])

    @cached_property
    def _natural_axes(self) -> Floats:
        """What stands on legs is stood on them. Failing that, a template is likelier upright than a scan."""
        own, targets = map(upright.standing_axis, self._samples)
        source_knows_better = not targets if own else self.wrapped is not None
        if self.result.doubts or not source_knows_better:
            return upright.UPRIGHTS[targets or own or "y"]
        turn = self.alignment[:3, :3] / lengths(self.alignment[0, :3])
        return upright.squared(upright.UPRIGHTS[own or "y"] @ turn.T)

    @cached_property
    def _samples(self) -> list[Floats]:
        return [samples_of(locator) for locator in self.locators]

    def _framed(self, points: Floats) -> Floats:
        return (points - self.centre) / self.radius


def moved(points: Floats, motion: Floats) -> Floats:
    """The (n, 3) points under a (4, 4) motion."""
    return points @ motion[:3, :3].T + motion[:3, 3]


def _alignment(found: Correspondence) -> Floats:
    flip = np.diag([-1.0 if found.mirrored else 1.0, 1, 1, 1])
    points, known = moved(found.source.vertices, flip), found.matched
    if known.sum() >= 3 and all(np.ptp(each[known], axis=0).any() for each in (points, found.points)):
        return _level_similarity(points[known], found.points[known]) @ flip
    target, motion = found.target.vertices, np.eye(4)
    sizes = [np.sqrt(each.var(axis=0).sum()) or 1.0 for each in (points, target)]
    motion[:3, :3] *= sizes[1] / sizes[0]
    motion[:3, 3] = target.mean(axis=0) - moved(points, motion).mean(axis=0)
    return motion @ flip


def _level_similarity(points: Floats, goals: Floats) -> Floats:
    """The best similarity or, if that fits nearly as well, one that keeps an upright shape upright.

    A raised leg on one of two standing figures would otherwise make the other lean.
    """
    best, level = fit_similarity(points, goals), np.eye(4)
    misfit = lengths(best(points) - goals).mean()
    uprights = (upright.UPRIGHTS["y"], upright.UPRIGHTS["z"])
    for rotation in [*(upright.squared(axes @ best.rotation.T).T @ axes for axes in uprights), best.rotation]:
        level[:3, :3] = best.scale * rotation
        level[:3, 3] = goals.mean(axis=0) - level[:3, :3] @ points.mean(axis=0)
        if lengths(moved(points, level) - goals).mean() < LEVEL_MISFIT * misfit:
            break
    return level
