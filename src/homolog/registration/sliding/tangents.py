"""Vectors along a mesh. Each vertex and each face has two axes, and a vector in them is a complex number."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from homolog.arrays import Floats
from homolog.compute import lazy
from homolog.geometry.mesh import Mesh, dots, tangent_part, unit

Complex: TypeAlias = NDArray[Any]


class Tangents:
    """Derivatives on a mesh at rest.

    Attributes:
        vertex_axes, face_axes: (n, 3) and (f, 3), with the two axes as the real and the imaginary part.
        slopes: (f, 3) the gradient of each corner's hat function, in its face's axes.
        carry: (f, 3) the turn from each corner's axes to its face's.
        weights: (f,) the faces' areas; less for a sliver, whose derivatives are mostly noise.
    """

    def __init__(self, mesh: Mesh) -> None:
        normals, corners = unit(mesh.area_vectors), mesh.points[mesh.faces]
        inward = np.cross(normals[:, None], corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]])
        areas = np.maximum(mesh.face_areas, 1e-12 * mesh.face_areas.mean())
        self.mesh, self.vertex_axes, self.face_axes = mesh, _axes(mesh.normals), _axes(normals)
        self.slopes: Complex = dots(inward, self.face_axes[:, None]) / (2 * areas[:, None])
        self.carry = np.exp(1j * np.angle(dots(self.vertex_axes[mesh.faces].conj(), self.face_axes[:, None])))
        self.weights = np.minimum(mesh.face_areas, 3 / (np.abs(self.slopes).max(axis=1) ** 2 + 1e-30))

    @lazy
    def to_vertices(self) -> sparse.csr_array:
        """(n, f) matrix that averages the faces' values at each vertex."""
        return self._gathering(np.ones(self.carry.shape))

    @lazy
    def to_faces(self) -> sparse.csr_array:
        return sparse.csr_array(self.mesh.vertex_faces.T / 3)

    @lazy
    def _gradient(self) -> list[sparse.csr_array]:
        gradient = self._gathering(self.carry.conj()) @ self._on_corners(self.slopes)
        return [part.copy() for part in (gradient.real, gradient.imag)]

    @lazy
    def _sharing(self) -> sparse.csr_array:
        average = self._gathering(self.carry.conj()) @ self._on_corners(self.carry / 3)
        return sparse.csr_array(average.T.conj())

    def gradients(self, values: Floats) -> Floats:
        """(n, 2, d) slopes of the (n, d) `values` along each vertex's two axes."""
        return np.stack([part @ values for part in self._gradient], axis=1)

    def spread(self, forces: Floats) -> Floats:
        """The (n, 2) forces, each shared with the vertices round it."""
        return (self._sharing @ (forces @ [1, 1j]))[:, None].view(np.float64)

    def posed_axes(self, points: Floats, normals: Floats) -> Floats:
        """(n, 2, 3) each vertex's two axes, when the mesh is at `points` on a surface with these normals."""
        along, across = (part @ points for part in self._gradient)
        first = unit(tangent_part(along + np.cross(across, normals), normals))
        return np.stack([first, np.cross(normals, first)], axis=1)

    def _on_corners(self, entries: Complex) -> sparse.csr_array:
        """The (f, n) matrix with the (f, 3) entries at each face's corners."""
        faces = self.mesh.faces
        layout = (entries.flatten(), faces.flatten(), np.arange(0, faces.size + 1, 3))
        return sparse.csr_array(layout, (len(faces), len(self.mesh.points)))

    def _gathering(self, factors: Complex) -> sparse.csr_array:
        """The (n, f) matrix for the weighted mean of the faces round a vertex, times their (f, 3) factors."""
        totals = self.mesh.vertex_faces @ self.weights + 1e-30
        return sparse.csr_array(self._on_corners(factors * self.weights[:, None] / totals[self.mesh.faces]).T)


def _axes(normals: Floats) -> Complex:
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return first + 1j * np.cross(normals, first)
