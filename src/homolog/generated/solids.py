"""Solids made of tapered capsules that melt into each other, and meshes of their surfaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import igl
import numpy as np

from homolog.arrays import Floats
from homolog.compute import kernel
from homolog.geometry.mesh import Mesh, unit
from homolog.geometry.proxy import decimate

Vector: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True)
class Capsule:
    """A segment thickened by a radius that changes along it.

    Attributes:
        radii: at the start and at the end.
        squash: factors on the radius along x, y and z.
        blend: how far the fillet reaches where it meets the capsules before it, as a share of its radius.
    """

    start: Vector
    end: Vector
    radii: tuple[float, float]
    squash: Vector = (1.0, 1.0, 1.0)
    blend: float = 0.5


def signed_distance(capsules: Sequence[Capsule], points: Floats) -> Floats:
    """(n,) roughly how far each point is outside the solid. It is exactly zero on the surface."""
    table = np.array([[*c.start, *c.end, *c.radii, *c.squash, c.blend * max(c.radii)] for c in capsules])
    return _smooth_union(table, np.array(points, np.float64, order="C"))


def surface_mesh(capsules: Sequence[Capsule], *, vertices: int, seed: int) -> Mesh:
    """About that many vertices on the solid's surface. Meshes from two seeds share no vertex or order."""
    rng = np.random.default_rng(seed)
    thinnest = min(min(c.radii) * min(c.squash) for c in capsules)
    mesh = _contour(capsules, thinnest * rng.uniform(0.75, 0.9), rng)
    if len(mesh.points) < 2 * vertices:
        mesh = _contour(capsules, np.sqrt(mesh.area / (1.6 * vertices)), rng)
    size = np.sqrt(mesh.area)
    mesh = decimate(Mesh(mesh.points / size, mesh.faces), vertices)
    points = _relaxed(capsules, Mesh(size * mesh.points, mesh.faces))
    order = rng.permutation(len(points))
    return Mesh(points[order], np.argsort(order)[mesh.faces])


def _contour(capsules: Sequence[Capsule], spacing: float, rng: np.random.Generator) -> Mesh:
    """Marching cubes on a randomly shifted grid."""
    ends = np.array([[c.start, c.end] for c in capsules])
    reach = np.array([1.3 * max(c.radii) * np.array(c.squash) for c in capsules]) + 2 * spacing
    low = (ends.min(axis=1) - reach).min(axis=0) - spacing * rng.random(3)
    high = (ends.max(axis=1) + reach).max(axis=0)
    x, y, z = (np.arange(start, stop, spacing) for start, stop in zip(low, high, strict=True))
    grid = np.stack(np.meshgrid(z, y, x, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    points, faces, _ = igl.marching_cubes(signed_distance(capsules, grid), grid, len(x), len(y), len(z))
    return Mesh(points, faces)


def _relaxed(capsules: Sequence[Capsule], mesh: Mesh) -> Floats:
    """The vertices eased towards their neighbours, which mends slivers, and set exactly on the surface."""
    points, neighbors = mesh.points, mesh.graph.sign()
    for share in (0.5, 0.5, 0.5, 0.0, 0.0, 0.0):
        points = points + share * (neighbors @ points / neighbors.sum(axis=1)[:, None] - points)
        gap = signed_distance(capsules, points)
        slope = np.column_stack([signed_distance(capsules, points + step) - gap for step in 1e-6 * np.eye(3)])
        steepness = np.maximum(np.linalg.norm(slope, axis=1) / 1e-6, 0.3)
        points = points - (gap / steepness)[:, None] * unit(slope)
    return points


@kernel
def _smooth_union(table: Floats, points: Floats) -> Floats:
    """A row of `table` holds a capsule's start, end, radii, squash and fillet size."""
    found = np.full(len(points), 1e9)
    for row in table:
        sx, sy, sz, fillet = row[8], row[9], row[10], row[11]
        ax, ay, az = (row[3] - row[0]) / sx, (row[4] - row[1]) / sy, (row[5] - row[2]) / sz
        span, thinnest = ax * ax + ay * ay + az * az + 1e-30, min(sx, sy, sz)
        for i in range(len(points)):
            x, y, z = (points[i, 0] - row[0]) / sx, (points[i, 1] - row[1]) / sy, (points[i, 2] - row[2]) / sz
            along = min(max((x * ax + y * ay + z * az) / span, 0.0), 1.0)
            off_axis = np.sqrt((x - along * ax) ** 2 + (y - along * ay) ** 2 + (z - along * az) ** 2)
            gap = (off_axis - row[6] - along * (row[7] - row[6])) * thinnest
            overlap = max(fillet - abs(gap - found[i]), 0.0)
            found[i] = min(gap, found[i]) - overlap * overlap / (4 * fillet + 1e-30)
    return found
