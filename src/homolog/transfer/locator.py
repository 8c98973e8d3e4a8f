"""Point location on a user's shape, which is sewn along its seams yet numbered as its file numbers it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.cleaning import outward_faces, welded_labels
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots, closest_spots

NEIGHBORS = 12  # of a cloud's point, for its normal


def with_rows(spots: Spots, rows: Indices, others: Spots) -> Spots:
    """The spots with some of them replaced."""
    faces, corners, weights = spots.faces.copy(), spots.corners.copy(), spots.weights.copy()
    faces[rows], corners[rows], weights[rows] = others.faces, others.corners, others.weights
    return Spots(faces, corners, weights)


@dataclass(frozen=True, eq=False)
class Locator:
    """Finds spots on a mesh or a cloud. Faces, their corners and the units are the shape's own."""

    shape: Shape

    @cached_property
    def labels(self) -> Indices:
        """(n,) the vertex that stands for each once the copies along seams are joined."""
        if self.shape.is_cloud:
            return np.arange(len(self.shape.vertices))
        return welded_labels(Mesh(self.shape.vertices, self.shape.faces))

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.shape.vertices, self.labels[self.shape.faces])

    @cached_property
    def spacing(self) -> float:
        """The usual distance between neighbouring vertices."""
        points, faces = self.shape.vertices, self.shape.faces
        if self.shape.is_cloud:
            return float(np.median(self._tree.query(points[:: 1 + len(points) // 1000], k=[4])[0]))
        return float(np.median(lengths(points[faces[:, 0]] - points[faces[:, 1]])))

    def walk(self, points: Floats, seeds: Indices) -> Spots:
        """The spot closest to each (p, 3) point that can be reached downhill from its seed vertex."""
        if self.shape.is_cloud:
            return self.closest(points)
        spots = closest_spots(self.mesh, points, self._footholds[seeds])
        return Spots(spots.faces, self.shape.faces.take(spots.faces, axis=0), spots.weights)

    def restart_stalled(self, points: Floats, spots: Spots, *, beyond: float) -> Spots:
        """The spots that walks found for the points, with a fresh start in space for any over `beyond` away.

        A walk can stall on the far side of a thin part, or on a sheet that only touches the right one.
        """
        gaps = lengths(spots.sample(self.shape.vertices) - points)
        if len(far := np.flatnonzero(gaps > beyond)):
            again = self.walk(points[far], self._tree.query(points[far])[1])
            nearer = np.flatnonzero(lengths(again.sample(self.shape.vertices) - points[far]) < gaps[far] / 2)
            return with_rows(spots, far[nearer], again[nearer])
        return spots

    def closest(self, points: Floats) -> Spots:
        """The spot closest in space to each (p, 3) point."""
        if self.shape.is_cloud:
            return Spots.at_vertices(self._tree.query(points)[1])
        import igl

        faces = np.array(self.shape.faces)
        found = igl.point_mesh_squared_distance(np.array(points), np.array(self.shape.vertices), faces)[1]
        return self.walk(points, faces[found, 0])

    def normals(self, spots: Spots) -> Floats:
        """(p, 3) smooth unit normals, which may point in or out."""
        return unit(spots.sample(self.vertex_normals))

    def nearest_among(self, chosen: Mask) -> Indices:
        """(n,) for each vertex, the nearest chosen one: along the surface or, failing that, in space."""
        candidates, owner = np.flatnonzero(chosen), np.full(len(chosen), -1)
        if not self.shape.is_cloud and not chosen.all():
            owner = nearest_origin(self.mesh.graph, self.labels[candidates])[0][self.labels]
        owner[candidates] = np.arange(len(candidates))
        if (apart := owner < 0).any():
            points = self.shape.vertices
            owner[apart] = k_nearest(queries=points[apart], points=points[candidates], k=1)[1][:, 0]
        return candidates[owner]

    @cached_property
    def vertex_normals(self) -> Floats:
        points = self.shape.vertices
        if not self.shape.is_cloud:
            return Mesh(points, outward_faces(self.mesh)).normals[self.labels]
        near = points[self._tree.query(points, k=range(1, min(NEIGHBORS, len(points)) + 1))[1]]
        near -= near.mean(axis=1, keepdims=True)
        return np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][:, :, 0]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.shape.vertices)

    @cached_property
    def _footholds(self) -> Indices:
        """(n,) for each vertex, one that is a corner of the sewn mesh."""
        used = np.diff(self.mesh.vertex_faces.indptr) > 0
        return self.labels[self.nearest_among(used[self.labels])]
