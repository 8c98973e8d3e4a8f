"""Landmarks and curves at their exact spots, which may lie inside faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.geometry.vectors import dots, lengths
from homolog.io.landmarks.curves import paired_curves, points_along, sets_with_curves, single_marks
from homolog.io.landmarks.marks import Marks
from homolog.io.landmarks.pairs import Landmarks, paired_marks, paired_rows, vertices_of
from homolog.io.landmarks.sets import Curve, LandmarkSet

CURVE_SPACING = 1.5  # edges between the tied spots of a curve. Closer ones would ask more than a mesh can do.
RAIL_SEGMENTS = 500


@dataclass(frozen=True, eq=False)
class Slider:
    """Spots along a curve of the source, which belong anywhere on a rail: the target's (r, 3) curve."""

    spots: Spots
    rail: Floats

    def misses(self, vertices: Floats) -> tuple[Floats, Mask]:
        """(k, 3) from each spot to the closest point of the rail, and (k,) which are not past its ends."""
        spans = np.diff(self.rail, axis=0)
        arms = self.spots.sample(vertices)[:, None] - self.rail[:-1]
        shares = dots(arms, spans) / np.maximum(dots(spans, spans), 1e-300)
        gaps = shares.clip(0, 1)[..., None] * spans - arms
        rows, best = np.arange(len(gaps)), lengths(gaps).argmin(axis=1)
        past = ((best == 0) & (shares[:, 0] < -1)) | ((best == len(spans) - 1) & (shares[:, -1] > 2))
        return gaps[rows, best], ~past | np.array_equal(self.rail[0], self.rail[-1])


@dataclass(frozen=True, eq=False)
class Ties:
    """Spots of a source, and where on a target they belong.

    Attributes:
        places: (k, 3) for each of the k `landmarks`, its position on the target.
        pairs: (k, 2) the source vertex and the target vertex that are nearest each.
    """

    landmarks: Spots
    places: Floats
    pairs: Indices
    sliders: Sequence[Slider] = ()

    @property
    def spots(self) -> Spots:
        """The landmarks, and then those of each slider."""
        groups = [self.landmarks, *(slider.spots for slider in self.sliders)]
        fields = zip(*((each.faces, each.corners, each.weights) for each in groups), strict=True)
        return Spots(*map(np.concatenate, fields))

    def without(self, pairs: Sequence[Sequence[int]]) -> "Ties":
        """Without the landmarks at those pairs of vertices."""
        rows = np.flatnonzero([each not in pairs for each in self.pairs.tolist()])
        return replace(self, landmarks=self.landmarks[rows], places=self.places[rows], pairs=self.pairs[rows])

    def misses(self, vertices: Floats) -> tuple[Floats, Mask]:
        """From each of `spots` to its place when the source has those (n, 3) vertices, and which have one."""
        own = self.places - self.landmarks.sample(vertices), np.ones(len(self.places), bool)
        misses, placed = zip(own, *(slider.misses(vertices) for slider in self.sliders), strict=True)
        return np.concatenate(misses), np.concatenate(placed)


def read_ties(landmarks: Landmarks, source: Shape, target: Shape) -> Ties:
    """Like `read_landmarks`, but a position becomes the closest spot of a mesh, and curves may slide."""
    sliders = []
    if sets := sets_with_curves(landmarks, source, target):
        ours, theirs = map(single_marks, sets)
        rows = paired_rows(ours, theirs)
        sliders = [_slider(sets, curves) for curves in paired_curves(*sets)]
    else:
        ours, theirs, rows = paired_marks(landmarks, source, target)
    if not len(rows):
        return Ties(Spots.at_vertices(rows[:, 0]), np.empty((0, 3)), rows, sliders)
    pairs = np.column_stack([vertices_of(ours, rows[:, 0], source), vertices_of(theirs, rows[:, 1], target)])
    spots = Spots.at_vertices(pairs[:, 0]) if _by_vertex(ours) else _spots(ours.values[rows[:, 0]], source)
    places = target.vertices[pairs[:, 1]] if _by_vertex(theirs) else _on(theirs.values[rows[:, 1]], target)
    return Ties(spots, places, pairs, sliders)


def _slider(sets: Sequence[LandmarkSet], curves: Sequence[Curve]) -> Slider:
    source, target = (each.shape for each in sets)
    ours, theirs = (points_along(*each, np.inf) for each in zip(sets, curves, strict=True))
    corners = source.vertices[_spots(ours, source).corners]
    edge = lengths(corners - np.roll(corners, 1, axis=1)).max(axis=1).mean()
    rail = points_along(sets[1], curves[1], lengths(np.diff(theirs, axis=0)).sum() / RAIL_SEGMENTS)
    rail[-1] = rail[0] if curves[1].closed else rail[-1]
    return Slider(_spots(points_along(sets[0], curves[0], CURVE_SPACING * edge), source), _on(rail, target))


def _by_vertex(marks: Marks) -> bool:
    return marks.values.shape[1] == 1


def _on(points: Floats, shape: Shape) -> Floats:
    """(k, 3) points, set down on a mesh. A cloud's surface passes between its points, so there they stay."""
    return points if shape.is_cloud else _spots(points, shape).sample(shape.vertices)


def _spots(points: Floats, mesh: Shape) -> Spots:
    import igl

    _, faces, closest = igl.point_mesh_squared_distance(points, np.array(mesh.vertices), np.array(mesh.faces))
    corners = mesh.vertices[mesh.faces[faces]]
    sides = (corners[:, 1:] - corners[:, :1]).mT
    shares = (np.linalg.pinv(sides) @ (closest - corners[:, 0])[..., None])[..., 0]
    return Spots(faces, mesh.faces[faces], np.column_stack([1 - shares.sum(axis=1), shares]))
