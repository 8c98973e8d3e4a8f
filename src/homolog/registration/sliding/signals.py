"""The functions on a shape that serve as evidence for sliding: curvature and colour, in bands."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.compute import lazy
from homolog.geometry.cleaning import pieces
from homolog.geometry.mesh import Mesh, dots, tangent_part, unit
from homolog.io.shapes.textures import is_textured
from homolog.registration.hierarchy import Hierarchy
from homolog.render.colors import vertex_colors
from homolog.render.occlusion import shadow_free_colors
from homolog.transfer.paint import Paint

BLURS = (0.002, 0.012, 0.022, 0.036, 0.08)
MOST_TEXELS = 4096**2  # over the whole surface; a larger texture is averaged down
SHARP_CURVATURE = 40.0  # creases beyond this count by their logarithm, or they would drown the wrinkles


@dataclass(frozen=True, eq=False)
class Signals:
    """The functions on a shape's proxy that serve as evidence, when it is `size` times as large."""

    shape: Hierarchy
    size: float = 1.0

    @lazy
    def mesh(self) -> Mesh:
        own = self.shape.mesh
        return own if self.size == 1 else Mesh(self.size * own.points, own.faces)

    @lazy
    def mass(self) -> Floats:
        return self.size**2 * self.shape.fine.mass

    @lazy
    def spacing(self) -> float:
        """The length of a typical edge."""
        return float(np.sqrt(self.mass @ self.mass / self.mass.sum()))

    @lazy
    def colors(self) -> Floats | None:
        """(n, 3) RGB, without the shadows that a texture may hold."""
        shape = self.shape.surface.shape
        colors = (shadow_free_colors if is_textured(shape) else vertex_colors)(shape)
        return None if colors is None else self.shape.surface.pool(colors)

    @lazy
    def paint(self) -> Paint:
        """The shape's textures, decoded."""
        return Paint.of(self.shape.surface.shape, texels=MOST_TEXELS)

    @lazy
    def values(self) -> Floats:
        """(n, 4) mean curvature and RGB, slightly blurred. Missing colour is zero."""
        mesh = self.mesh
        curvature = dots(self._area_gradient, mesh.normals) * ~mesh.on_boundary
        colors = np.zeros_like(mesh.points) if self.colors is None else self.colors
        return self.blur(self.blur(np.column_stack([np.arcsinh(curvature / SHARP_CURVATURE), colors]), 0), 0)

    @property
    def exposure(self) -> Floats:
        return self.shape.fine.exposure

    @lazy
    def pieces(self) -> Indices:
        """(n,) the piece of the shape that each vertex is on. A cloud is all one."""
        surface = self.shape.surface
        return pieces(surface.full)[surface.anchors] * (not surface.shape.is_cloud)

    @lazy
    def rim(self) -> Indices:
        return np.flatnonzero(self.mesh.on_boundary)

    @lazy
    def outward(self) -> Floats:
        """(n, 3) the direction in which the surface ends, smoothed over a ragged edge; zero off the rim."""
        normals, on_rim = self.mesh.normals, self.mesh.on_boundary[:, None]
        if not on_rim.any():
            return np.zeros_like(normals)
        # Along the surface, a vertex's area gradient vanishes except on the rim, where it points out.
        return (
            unit(tangent_part(self.blur(tangent_part(self._area_gradient, normals) * on_rim, 1), normals))
            * on_rim
        )

    def blur(self, values: Floats, level: int) -> Floats:
        """(n, d) values spread along the surface over about `BLURS[level]`."""
        return self.shape.fine.smooth(values, 2 * (self.size / BLURS[level]) ** 2)

    def band_filter(
        self, known: Floats, first: int = 0, last: int = len(BLURS)
    ) -> Callable[[Floats], Floats]:
        """A function that splits (n, 4) signals into (n, last − first, 4) bands, from sharp to blurred.

        The (n,) `known` says how far each vertex's signal counts, so that a hole leaves no edge in the bands.
        """
        weights, levels = known[:, None] + 1e-6, range(max(first, 1), min(last + 1, len(BLURS)))
        totals = {level: self.blur(weights, level) for level in levels}

        def bands(signals: Floats) -> Floats:
            blurred = [signals]
            for level, total in totals.items():
                blurred.append(self.blur(weights * blurred[-1], level) / total)
            blurred = [*blurred[bool(first) :], np.zeros_like(signals)]
            return np.stack([sharp - soft for sharp, soft in pairwise(blurred[: last - first + 1])], axis=1)

        return bands

    @lazy
    def _area_gradient(self) -> Floats:
        return self.shape.fine.laplacian @ self.mesh.points / self.mass[:, None]
