"""Landmarks at their exact spots, which may lie inside faces."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.io.landmarks.marks import Marks
from homolog.io.landmarks.pairs import Landmarks, paired_marks, vertices_of


@dataclass(frozen=True, eq=False)
class Ties:
    """Spots of a source, and where on a target they belong.

    Attributes:
        places: (k, 3) positions on the target.
        pairs: (k, 2) the source vertex and the target vertex that are nearest each.
    """

    spots: Spots
    places: Floats
    pairs: Indices

    def only(self, kept: Mask) -> "Ties":
        rows = np.flatnonzero(kept)
        return replace(self, spots=self.spots[rows], places=self.places[rows], pairs=self.pairs[rows])

    def misses(self, vertices: Floats) -> Floats:
        """(k, 3) from each spot to its place, when the source has those (n, 3) vertices."""
        return self.places - self.spots.sample(vertices)


def read_ties(landmarks: Landmarks, source: Shape, target: Shape) -> Ties:
    """Like `read_landmarks`, but a position becomes the closest spot of a mesh. On a cloud it stays."""
    ours, theirs, rows = paired_marks(landmarks, source, target)
    pairs = np.column_stack([vertices_of(ours, rows[:, 0], source), vertices_of(theirs, rows[:, 1], target)])
    if target.is_cloud and theirs.values.shape[1] == 3:
        places = theirs.values[rows[:, 1]]
    else:
        places = _spots(theirs, rows[:, 1], pairs[:, 1], target).sample(target.vertices)
    return Ties(_spots(ours, rows[:, 0], pairs[:, 0], source), places, pairs)


def _spots(marks: Marks, rows: Indices, vertices: Indices, shape: Shape) -> Spots:
    import igl

    if marks.values.shape[1] == 1:
        return Spots.at_vertices(vertices)
    _, faces, closest = igl.point_mesh_squared_distance(
        marks.values[rows], np.array(shape.vertices), np.array(shape.faces)
    )
    corners = shape.vertices[shape.faces[faces]]
    sides = (corners[:, 1:] - corners[:, :1]).mT
    shares = (np.linalg.pinv(sides) @ (closest - corners[:, 0])[..., None])[..., 0]
    return Spots(faces, shape.faces[faces], np.column_stack([1 - shares.sum(axis=1), shares]))
