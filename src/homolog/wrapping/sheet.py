"""One side of a wrap, with the functions on it that serve as evidence.

All lengths are in working units, in which the template has unit area: on a garment, about metres.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import lazy
from homolog.geometry.mesh import Mesh, summed, unit
from homolog.geometry.rigidity import Elastic
from homolog.geometry.surface import Surface
from homolog.io.shapes.textures import is_textured
from homolog.render.colors import vertex_colors
from homolog.render.occlusion import shadow_free_colors
from homolog.spectral.laplacian import laplacian

BLURS = (0.002, 0.012, 0.022, 0.036, 0.08)
FACING = 0.015  # the distance that counts as much as a unit difference between normals
SHARP_CURVATURE = 40.0  # creases beyond this count by their logarithm, or they would drown the wrinkles


def dots(one: Floats, other: Floats) -> Floats:
    """The dot product of each pair of vectors along the last axis."""
    return np.einsum("...i,...i->...", one, other)


def tangent_part(vectors: Floats, normals: Floats) -> Floats:
    return vectors - dots(vectors, normals)[:, None] * normals


@dataclass(frozen=True, eq=False)
class Sheet:
    """A shape's working mesh.

    Attributes:
        surface: the prepared shape.
        size: how many times larger than the surface's unit-area proxy the sheet is.
        mesh: the proxy at that size.
        colors: (n, 3) RGB of the mesh's vertices, or None.
    """

    surface: Surface
    size: float
    mesh: Mesh
    colors: Floats | None

    @staticmethod
    def of(surface: Surface, *, size: float = 1.0) -> "Sheet":
        colors = (shadow_free_colors if is_textured(surface.shape) else vertex_colors)(surface.shape)
        mesh = Mesh(size * surface.proxy.points, surface.proxy.faces)
        return Sheet(surface, size, mesh, None if colors is None else _gathered(surface, colors))

    def from_file(self, points: Floats) -> Floats:
        return self.size * self.surface.to_working(points)

    def to_file(self, points: Floats) -> Floats:
        return self.surface.centre + self.surface.scale / self.size * points

    def turned_over(self, faces: Mask) -> "Sheet":
        """The same sheet, with the faces that the (f,) mask picks wound the other way."""
        wound = np.where(faces[:, None], self.mesh.faces[:, ::-1], self.mesh.faces)
        return replace(self, mesh=Mesh(self.mesh.points, wound))

    @lazy
    def _operators(self) -> tuple[sparse.csr_array, Floats]:
        stiffness, mass = laplacian(self.surface.proxy)
        return stiffness, self.size**2 * mass

    @property
    def mass(self) -> Floats:
        return self._operators[1]

    @lazy
    def spacing(self) -> float:
        """The length of a typical edge."""
        return float(np.sqrt(self.mass @ self.mass / self.mass.sum()))

    @lazy
    def elastic(self) -> Elastic:
        stiffness = self._operators[0]
        springs = sparse.csr_array(sparse.diags_array(stiffness.diagonal()) - stiffness)
        return Elastic(self.mesh.points, springs, self.mass)

    def blurred(self, values: Floats, level: int) -> Floats:
        """(n, d) values spread along the surface over about `BLURS[level]`."""
        return self.elastic.smoothed(values, 2 / BLURS[level] ** 2)

    @lazy
    def signals(self) -> Floats:
        """(n, 4) mean curvature and RGB, slightly blurred. Missing colour is zero."""
        mesh = self.mesh
        curvature = dots(self._operators[0] @ mesh.points, mesh.normals) / self.mass * ~mesh.on_boundary
        colors = np.zeros_like(mesh.points) if self.colors is None else self.colors
        signals = np.column_stack([np.arcsinh(curvature / SHARP_CURVATURE), colors])
        return self.blurred(self.blurred(signals, 0), 0)

    def band_filter(self, known: Floats) -> Callable[[Floats], Floats]:
        """A function that splits (n, 4) signals into (n, len(BLURS), 4) bands, from sharp to blurred.

        The (n,) `known` says how far each vertex's signal counts, so that a hole leaves no edge in the bands.
        """
        weights = np.repeat(known[:, None] + 1e-6, 4, axis=1)
        totals = [self.blurred(weights, level) for level in range(1, len(BLURS))]

        def bands(signals: Floats) -> Floats:
            split = []
            for level, total in enumerate(totals, 1):
                smoothed = self.blurred(weights * signals, level) / total
                split.append(signals - smoothed)
                signals = smoothed
            return np.stack([*split, signals], axis=1)

        return bands

    @lazy
    def smooth_normals(self) -> Floats:
        return unit(self.blurred(self.mesh.normals, 1))

    @lazy
    def smooth_signals(self) -> Floats:
        return self.blurred(self.blurred(self.signals, 1), 1)

    @lazy
    def _tree(self) -> KDTree:
        return KDTree(np.hstack([self.mesh.points, FACING * self.mesh.normals]), balanced_tree=False)

    def partners(self, points: Floats, normals: Floats) -> tuple[Floats, Indices]:
        """How far each oriented point is from the nearest vertex that faces its way, and that vertex."""
        return self._tree.query(np.hstack([points, FACING * normals]), eps=0.2)

    @lazy
    def rim(self) -> Indices:
        return np.flatnonzero(self.mesh.on_boundary)

    @lazy
    def outward(self) -> Floats:
        """(n, 3) the direction in which the surface ends, smoothed over a ragged edge; zero off the rim."""
        mesh = self.mesh
        # Along the surface, a vertex's area gradient vanishes except on the rim, where it points out.
        across = tangent_part(self._operators[0] @ mesh.points, mesh.normals) * mesh.on_boundary[:, None]
        smoothed = self.blurred(across / self.mass[:, None], 1)
        return unit(tangent_part(smoothed, mesh.normals)) * mesh.on_boundary[:, None]


def lowered(surface: Surface, values: Floats) -> Floats:
    """The (n_file, d) values, interpolated at each working vertex."""
    if surface.proxy.points is surface.full.points:
        return values[surface.file_vertex]
    return surface.spots_on_shape(surface.proxy.points, np.arange(len(surface.proxy.points))).sample(values)


def _gathered(surface: Surface, values: Floats) -> Floats:
    """For each proxy vertex, the mean of the (n_file, d) values that lie round it."""
    spots, count = surface.on_proxy, len(surface.proxy.points)
    shape = surface.shape
    counts = ~surface.is_stray & (
        shape.is_cloud | (np.bincount(shape.faces.ravel(), minlength=len(values)) > 0)
    )
    weights = spots.weights * counts[:, None]
    sums = 1e-3 * np.column_stack([lowered(surface, values), np.ones(count)])
    for corner, weight in zip(spots.corners.T, weights.T, strict=True):
        sums += summed(corner, np.column_stack([weight[:, None] * values, weight]), count)
    return sums[:, :-1] / sums[:, -1:]
