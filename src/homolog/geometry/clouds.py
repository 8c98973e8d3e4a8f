"""A mesh for a point cloud: drop the strays, smooth the noise, thin, orient and triangulate."""

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import kernel
from homolog.geometry.alignment import principal_axes
from homolog.geometry.mesh import Mesh, lengths, summed, unit
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.solver import factorize

LEAST_POINTS = 8
NEIGHBORS = 16
VIEWS = 40


def without_strays(points: Floats) -> Mask:
    """Which of the distinct (n, 3) points lie on a surface, and not alone in space."""
    gaps, near = k_nearest(queries=points, points=points, k=NEIGHBORS)
    room = gaps[:, 1:7].mean(axis=1)
    # A sparse patch is sparse throughout; a stray is far lonelier than most points or than its neighbours.
    usual = np.median(room)
    return (room < 6 * usual) & (room < 2 * np.maximum(np.median(room[near], axis=1), usual))


def cloud_mesh(points: Floats, vertices: float) -> Mesh:
    """Triangles through at most about that many evenly spread points. Facing sheets are not joined."""
    gaps, near = k_nearest(queries=points, points=points, k=NEIGHBORS)
    normals, centres = _planes(points, gaps, near)
    points = points - normals * np.einsum("ij,ij->i", points - centres, normals)[:, None]
    if len(points) > vertices:
        area = np.pi * (gaps[:, -1] ** 2).sum() / NEIGHBORS
        cell = np.unique(_cells(gaps, near, 0.72 * np.sqrt(area / vertices)), return_inverse=True)
        points, normals = (
            summed(cell[1], points, len(cell[0])) / np.bincount(cell[1])[:, None],
            normals[cell[0]],
        )
        gaps, near = k_nearest(queries=points, points=points, k=NEIGHBORS)
    normals = normals * _outward_signs(points, normals, gaps, near)[:, None]
    return Mesh(points, _triangles(points, normals, gaps[:, 1:], near[:, 1:]))


def _planes(points: Floats, gaps: Floats, near: Indices) -> tuple[Floats, Floats]:
    """A unit normal, of either sign, and a point of the plane that fits each point's neighbours."""
    weights = np.exp(-2 * (gaps / gaps[:, -1:]) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    around = points[near]
    centres = np.einsum("ij,ijk->ik", weights, around)
    offsets = around - centres[:, None]
    return np.linalg.eigh((offsets * weights[..., None]).transpose(0, 2, 1) @ offsets)[1][:, :, 0], centres


@kernel
def _cells(gaps: Floats, near: Indices, radius: float) -> Indices:
    """For each point, the nearest of a set of points that lie at least `radius` apart."""
    owner, distance = np.arange(len(near)), np.full(len(near), np.inf)
    for i in range(len(near)):
        if distance[i] == np.inf:
            for slot in range(near.shape[1]):
                if gaps[i, slot] < min(radius, distance[near[i, slot]]):
                    owner[near[i, slot]], distance[near[i, slot]] = i, gaps[i, slot]
    return owner


def _outward_signs(points: Floats, normals: Floats, gaps: Floats, near: Indices) -> Floats:
    """±1 for each normal: the side that is seen from outside, made to agree between neighbours."""
    near, n = near[:, 1:9], len(points)
    # On a circle, one normal is the other's mirror image across the chord. That holds round a thin limb too.
    chords = unit(points[near] - points[:, None])
    tilt = np.einsum("ijk,ik->ij", chords, normals) * np.einsum("ijk,ijk->ij", chords, normals[near])
    agreement = (np.einsum("ijk,ik->ij", normals[near], normals) - 2 * tilt) ** 3 * (1 - np.abs(tilt))
    links = sparse.csr_array(
        (agreement.ravel(), (np.repeat(np.arange(n), near.shape[1]), near.ravel())), (n, n)
    )
    links = links + links.T
    votes = _seen_sides(points, normals, 1.5 * float(np.median(gaps[:, min(4, gaps.shape[1] - 1)])))
    # Pool the votes nearby, which survives false links, and over the whole shape, which survives weak votes.
    systems = (sparse.diags_array(abs(links).sum(axis=1) + leak) - links for leak in (1e-2, 1e-5))
    choices = [np.where(factorize(system).solve(votes) < 0, -1.0, 1.0) for system in systems]
    return max(choices, key=lambda signs: signs @ (links @ signs + 0.1 * votes))


def _seen_sides(points: Floats, normals: Floats, pixel: float) -> Floats:
    """How much more each normal faces the viewers that see its point than faces away."""
    frame = principal_axes(points)
    votes = 0.01 * normals @ frame[:, 2]  # a flat sheet is seen alike from both sides
    for view in np.random.default_rng(0).standard_normal((VIEWS // 2, 3, 3)):
        axes = frame @ np.linalg.qr(view)[0]
        x, y, depth = (points @ axes).T / pixel
        cell = np.unique(np.floor(x) * 2**24 + np.floor(y), return_inverse=True)[1]
        for sign in (1, -1):
            front = np.full(cell.max() + 1, -np.inf)
            np.maximum.at(front, cell, sign * depth)
            votes += sign * (normals @ axes[:, 2]) * (sign * depth > front[cell] - 1)
    return votes


def _triangles(points: Floats, normals: Floats, gaps: Floats, near: Indices) -> Indices:
    """The triangles that at least two of their corners find in the Delaunay fan of their own neighbours."""
    shaken = points + 1e-3 * gaps[:, :1] * np.random.default_rng(0).standard_normal(points.shape)
    fans = _fans(shaken, normals, np.ascontiguousarray(near))  # on an exact grid, both diagonals would tie
    fans = fans[fans[:, 0] >= 0]
    sides = lengths(points[fans] - points[fans[:, [1, 2, 0]]])
    fans = fans[sides.max(axis=1) <= 1.3 * gaps[fans, -1].min(axis=1)]
    low, middle, high = np.sort(fans, axis=1).T
    _, first, votes = np.unique(
        (low * len(points) + middle) * len(points) + high, return_index=True, return_counts=True
    )
    return fans[first[votes >= 2]]


@kernel
def _fans(points: Floats, normals: Floats, near: Indices) -> Indices:
    """For each edge to a neighbour, the triangle on its left if the edge is Delaunay, and otherwise -1s."""
    n, k = near.shape
    fans = np.full((n * k, 3), -1)
    spokes, usable = np.empty((k, 3)), np.empty(k, np.bool_)
    for i in range(n):
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        for a in range(k):
            j = near[i, a]
            usable[a] = nx * normals[j, 0] + ny * normals[j, 1] + nz * normals[j, 2] > -0.3
            for axis in range(3):
                spokes[a, axis] = points[j, axis] - points[i, axis]
        for a in range(k):
            ax, ay, az = spokes[a, 0], spokes[a, 1], spokes[a, 2]
            left, right, apex = 1e9, 1e9, -1  # the cotangent of the widest opposite angle on each side
            for b in range(k):
                if usable[a] and usable[b] and a != b:
                    bx, by, bz = spokes[b, 0], spokes[b, 1], spokes[b, 2]
                    cx, cy, cz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
                    cotangent = (bx * (bx - ax) + by * (by - ay) + bz * (bz - az)) / np.sqrt(
                        cx * cx + cy * cy + cz * cz + 1e-300
                    )
                    if cx * nx + cy * ny + cz * nz <= 0:
                        right = min(right, cotangent)
                    elif cotangent < left:
                        left, apex = cotangent, b
            if -4 < left < 8 and left + right >= 0:
                fans[i * k + a, 0], fans[i * k + a, 1], fans[i * k + a, 2] = i, near[i, a], near[i, apex]
    return fans
