"""Faces of any number of corners, and the triangles that cover them."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.vectors import area_vectors, summed
from homolog.io.faults import Fault

MAX_CONCAVE_CORNERS = 5_000

_QUAD_CUTS = np.array([[0, 1, 2, 0, 2, 3], [0, 1, 3, 1, 2, 3]])
_BLOCK = 2**13


@dataclass(frozen=True, eq=False)
class Polygons:
    """How a file's faces were cut into triangles. Corners are numbered face after face.

    Attributes:
        sizes: (p,) number of corners of each face.
        triangles: (f, 3) corner numbers, or None when every face is a triangle.
    """

    sizes: Indices
    triangles: Indices | None = None

    def on_triangles(self, per_corner: np.ndarray) -> np.ndarray:
        """(corners, ...) values as (f, 3, ...)."""
        if self.triangles is None:
            return per_corner.reshape(-1, 3, *per_corner.shape[1:])
        return per_corner.take(self.triangles, axis=0)

    def on_corners(self, per_triangle_corner: np.ndarray) -> np.ndarray:
        """(f, 3, ...) values as (corners, ...)."""
        flat = per_triangle_corner.reshape(-1, *per_triangle_corner.shape[2:])
        if self.triangles is None:
            return flat
        values = np.empty((self.sizes.sum(), *flat.shape[1:]), flat.dtype)
        values[self.triangles.ravel()] = flat
        return values

    def spread(self, per_polygon: np.ndarray) -> np.ndarray:
        """(p,) values as (f,)."""
        return np.repeat(per_polygon, np.maximum(self.sizes - 2, 0))

    def gather(self, per_triangle: np.ndarray) -> np.ndarray:
        """(f,) values as (p,)."""
        return per_triangle[run_starts(self.sizes - 2)]


def run_starts(sizes: Indices) -> Indices:
    """Where each run begins when runs of these sizes are laid end to end."""
    return np.cumsum(sizes) - sizes


def runs(starts: Indices, sizes: Indices, step: int = 1) -> Indices:
    """The ranges `start, start + step, ...` of the given sizes, laid end to end."""
    return np.repeat(starts - step * run_starts(sizes), sizes) + step * np.arange(sizes.sum())


def strip_triangles(strip: Indices) -> Indices:
    """The (f, 3) triangles of a strip, all wound as its first. A negative index starts a new strip."""
    place = np.arange(len(strip))
    since_restart = place - np.maximum.accumulate(np.where(strip < 0, place, -1)) - 1
    last = place[since_restart >= 2]
    odd = since_restart[last] % 2
    return strip[np.stack([last - 2, last - 1 + odd, last - odd], axis=1)]


def triangulate(vertices: Floats, sizes: Indices, corners: Indices) -> Polygons:
    """Cover each face with triangles that stay inside it. Faces of under three corners give none."""
    if (sizes == 3).all():
        return Polygons(sizes)
    if corners.size and (corners.min() < 0 or corners.max() >= len(vertices)):
        raise Fault(f"a face uses a vertex that is not among the file's {len(vertices):,}")
    counts, first = np.maximum(sizes - 2, 0), run_starts(sizes)
    if (sizes == 4).all():
        return Polygons(sizes, _cut_quads(vertices, corners, first).reshape(-1, 3))
    second, slots = runs(first + 1, counts), run_starts(counts)
    triangles = np.stack([np.repeat(first, counts), second, second + 1], axis=1)
    quads = np.flatnonzero(sizes == 4)
    triangles[slots[quads, None] + np.arange(2)] = _cut_quads(vertices, corners, first[quads])

    larger = np.flatnonzero(sizes > 4)
    owners = np.repeat(np.arange(len(larger)), counts[larger])
    areas = area_vectors(vertices, corners[triangles[runs(slots[larger], counts[larger])]])
    normals = summed(owners, areas, len(larger))
    folded = np.unique(owners[np.einsum("ij,ij->i", areas, normals[owners]) <= 0])
    folded = folded[normals[folded].any(axis=1)]
    for face, normal in zip(larger[folded], normals[folded], strict=True):
        outline = _flattened(vertices[corners[first[face] : first[face] + sizes[face]]], normal)
        triangles[slots[face] : slots[face] + counts[face]] = first[face] + _clip_ears(outline)
    return Polygons(sizes, triangles)


def _cut_quads(vertices: Floats, corners: Indices, first: Indices) -> Indices:
    """(q, 2, 3) corner numbers for the quads that start at `first`, cut along a diagonal inside each."""
    axes, triangles = np.ascontiguousarray(vertices.T), np.empty((len(first), 6), np.int32)
    for start in range(0, len(first), _BLOCK):
        block = first[start : start + _BLOCK]
        a, b, c, d = (axes.take(corners.take(block + k), axis=1) for k in range(4))
        diagonal = c - a
        one, other = _cross(b - a, diagonal), _cross(diagonal, d - a)
        normal = one + other
        folded = (np.minimum((one * normal).sum(axis=0), (other * normal).sum(axis=0)) <= 0) & normal.any(
            axis=0
        )
        triangles[start : start + _BLOCK] = (_QUAD_CUTS[0, :, None] + block).T
        triangles[start + np.flatnonzero(folded)] = block[folded, None] + _QUAD_CUTS[1]
    return triangles.reshape(-1, 2, 3)


def _cross(u: Floats, v: Floats) -> Floats:
    """The cross products of (3, k) columns; on those it is several times as fast as `numpy.cross`."""
    return np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])


def _flattened(outline: Floats, normal: Floats) -> np.ndarray:
    """A face's corners as complex numbers that run anticlockwise."""
    axis = int(np.abs(normal).argmax())
    return outline[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * outline[:, (axis + 2) % 3]


def _clip_ears(outline: np.ndarray) -> Indices:
    """Triangulate an anticlockwise outline. What has no ear, because it crosses itself, becomes a fan."""
    if len(outline) > MAX_CONCAVE_CORNERS:
        raise Fault(f"a concave face has over {MAX_CONCAVE_CORNERS:,} corners", "triangulate the mesh")
    left, triangles = np.arange(len(outline)), []
    untried, tip = np.ones(len(outline), bool), 0  # a corner can become an ear only by losing a neighbour
    while len(left) > 3 and untried.any():
        tip += int(untried[tip:].argmax()) if untried[tip:].any() else int(untried.argmax()) - tip
        ear, untried[tip] = left.take([tip - 1, tip, tip + 1], mode="wrap"), False
        if _is_ear(outline[ear], outline[left]):
            triangles.append(ear)
            untried.put([tip - 1, tip + 1], True, mode="wrap")
            left, untried = np.delete(left, tip), np.delete(untried, tip)
        tip = (tip + 1) % len(left)
    return np.array(triangles + [left[[0, i, i + 1]] for i in range(1, len(left) - 1)])


def _is_ear(triangle: np.ndarray, points: np.ndarray) -> bool:
    a, b, c = triangle
    if ((b - a).conjugate() * (c - a)).imag <= 0:
        return False
    inside: Mask = (points != a) & (points != b) & (points != c)
    for start, end in ((a, b), (b, c), (c, a)):
        inside &= ((end - start).conjugate() * (points - start)).imag >= 0
    return not inside.any()
