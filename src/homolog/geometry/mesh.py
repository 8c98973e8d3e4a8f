"""Edges, areas and normals of a triangle mesh."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import lazy
from homolog.geometry.vectors import area_vectors
from homolog.geometry.vectors import dots as dots
from homolog.geometry.vectors import lengths as lengths
from homolog.geometry.vectors import summed as summed
from homolog.geometry.vectors import tangent_part as tangent_part
from homolog.geometry.vectors import unit as unit


def edge_graph(points: Floats, edges: Indices) -> sparse.csr_array:
    """The symmetric matrix of the lengths of distinct (e, 2) edges."""
    spans = np.maximum(lengths(points[edges[:, 0]] - points[edges[:, 1]]), 1e-30)
    ends = edges.astype(np.int32)
    return sparse.csr_array((np.tile(spans, 2), (ends.T.ravel(), ends.T[::-1].ravel())), (len(points),) * 2)


@dataclass(frozen=True, eq=False)
class Mesh:
    """(n, 3) points and (f, 3) triangles, with what follows from them computed on first use."""

    points: Floats
    faces: Indices

    @lazy
    def area_vectors(self) -> Floats:
        """(f, 3) face normals, each as long as its face is large."""
        return area_vectors(self.points, self.faces)

    @lazy
    def face_areas(self) -> Floats:
        return lengths(self.area_vectors)

    @property
    def area(self) -> float:
        return float(self.face_areas.sum())

    @lazy
    def vertex_faces(self) -> sparse.csr_array:
        """(n, f) matrix with a one where a vertex is a corner of a face."""
        corners = self.faces.ravel().astype(np.int32)
        starts = np.arange(0, len(corners) + 1, 3, dtype=np.int32)
        size = (len(self.points), len(self.faces))
        return sparse.csc_array((np.ones(len(corners)), corners, starts), size).tocsr()

    @lazy
    def mass(self) -> Floats:
        """(n,) a third of the area round each vertex."""
        return self.vertex_faces @ self.face_areas / 3

    @lazy
    def normals(self) -> Floats:
        return unit(self.vertex_faces @ self.area_vectors)

    @lazy
    def _edge_uses(self) -> sparse.coo_array:
        ends = self.faces.ravel(), self.faces[:, [1, 2, 0]].ravel()
        where = np.minimum(*ends), np.maximum(*ends)
        return sparse.csr_array((np.ones(len(where[0]), np.int32), where), (len(self.points),) * 2).tocoo()

    @lazy
    def edges(self) -> Indices:
        """(e, 2) each edge once."""
        return np.column_stack(self._edge_uses.coords).astype(np.int64)

    @lazy
    def open_edges(self) -> Indices:
        """(b, 2) the edges that have a single face, each running as it does round that face."""
        low, high = self.edges[self._edge_uses.data == 1].T
        runs = self.faces * len(self.points) + self.faces[:, [1, 2, 0]]
        rising = np.isin(low * len(self.points) + high, runs[self.on_boundary[self.faces]])
        return np.where(rising, [low, high], [high, low]).T

    @lazy
    def on_boundary(self) -> Mask:
        """(n,) whether a vertex ends an edge that has a single face."""
        return np.bincount(self.edges[self._edge_uses.data == 1].ravel(), minlength=len(self.points)) > 0

    def touching(self, vertices: Mask) -> Mask:
        """(f,) which faces have a corner among the (n,) vertices."""
        a, b, c = vertices[self.faces].T
        return a | b | c

    def part(self, faces: Indices) -> "Mesh":
        """The mesh of some (f, 3) triangles of these points, without the points that they leave out."""
        used, renumbered = np.unique(faces, return_inverse=True)
        return Mesh(self.points[used], renumbered.reshape(-1, 3))

    @lazy
    def graph(self) -> sparse.csr_array:
        """(n, n) edge lengths."""
        return edge_graph(self.points, self.edges)

    def ring_means(self, values: Floats) -> Floats:
        """The mean of the (n,) or (n, d) values over the faces round each vertex."""
        around = self.vertex_faces
        return ((around @ (around.T @ values)).T / (3 * np.maximum(np.diff(around.indptr), 1))).T

    def gradients(self, values: Floats) -> Floats:
        """(f, d, 3) gradient on each face of the (n, d) functions `values`."""
        corners = self.points[self.faces]
        opposite = corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]]
        turn = self.area_vectors / np.maximum(2 * self.face_areas**2, 1e-300)[:, None]
        return values[self.faces].transpose(0, 2, 1) @ np.cross(turn[:, None], opposite)
