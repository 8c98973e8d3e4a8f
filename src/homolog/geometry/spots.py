"""Exact spots on a mesh, and finding them by walking over its faces."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import MOST_THREADS, for_kernel, in_parallel, inner_kernel, kernel
from homolog.geometry.mesh import Mesh
from homolog.geometry.vectors import stable_order
from homolog.lanes import Lanes, load, number, total

CACHED_FACES = 100_000
WALKS = 2500  # that are worth a thread


@dataclass(frozen=True, eq=False)
class Spots:
    """Points on a surface.

    Attributes:
        faces: (n,) the face that each lies on, or -1 for a spot that is just a vertex.
        corners: (n, 3) that face's vertices, or the one vertex three times.
        weights: (n, 3) barycentric weights of the corners.
    """

    faces: Indices
    corners: Indices
    weights: Floats

    @staticmethod
    def at_vertices(vertices: Indices) -> "Spots":
        corners = np.repeat(vertices[:, None], 3, axis=1)
        return Spots(np.full(len(vertices), -1), corners, np.tile([1.0, 0.0, 0.0], (len(vertices), 1)))

    def __getitem__(self, which: Indices | Mask) -> "Spots":
        rows = np.flatnonzero(which) if np.asarray(which).dtype == bool else which
        return Spots(self.faces[rows], self.corners.take(rows, axis=0), self.weights.take(rows, axis=0))

    @property
    def vertices(self) -> Indices:
        """(n,) the corner with the most weight."""
        (a, b, c), (u, v, w) = self.corners.T, self.weights.T
        return np.where((u >= v) & (u >= w), a, np.where(v >= w, b, c))

    def sample(self, values: Floats) -> Floats:
        """(n, ...) the per-vertex `values`, interpolated at each spot."""
        return np.einsum("ij,ij...->i...", self.weights, values.take(self.corners, axis=0))


def random_spots(mesh: Mesh, count: int, rng: np.random.Generator) -> Spots:
    """Spots drawn evenly by area."""
    faces = rng.choice(len(mesh.faces), count, p=mesh.face_areas / mesh.area)
    return Spots(faces, mesh.faces[faces], rng.dirichlet(np.ones(3), count))


def closest_spots(mesh: Mesh, queries: Floats, seeds: Indices, *, likely: Indices | None = None) -> Spots:
    """For each (n, 3) query, the closest spot that a downhill walk from its seed vertex reaches.

    Walking, unlike a search in space, never jumps to another sheet that happens to touch this one.
    Every seed must be a corner of some face. A query that lies over its `likely` face needs no walk.
    """
    around = mesh.vertex_faces
    points, queries = for_kernel(mesh.points), for_kernel(queries)
    triangles, seeds = for_kernel(mesh.faces, np.int64), for_kernel(seeds, np.int64)
    # Walks from one seed read the same faces, so taking them together spares a large mesh's cache misses.
    order = stable_order(seeds) if len(triangles) > CACHED_FACES else np.arange(len(seeds))
    faces, weights = np.full(len(seeds), -1) if likely is None else likely.copy(), np.empty((len(seeds), 3))
    ground, shares = (
        (points, triangles, around.indptr, around.indices),
        np.array_split(order, min(1 + len(order) // WALKS, MOST_THREADS)),
    )
    in_parallel(lambda some: _walk(*ground, queries, seeds, some, faces, weights), shares)
    return Spots(faces, mesh.faces.take(faces, axis=0), weights)


@kernel
def _walk(
    points: Floats,
    faces: Indices,
    starts: Indices,
    around: Indices,
    queries: Floats,
    seeds: Indices,
    order: Indices,
    found: Indices,
    weights: Floats,
) -> None:
    visited = np.empty(len(points), np.int64)
    visited[:] = -1

    def nearest_on(face: int, query: Lanes, bound: float) -> tuple[float, float, float]:
        origin = load(points, 3 * faces[face, 0], 3)
        b, c = load(points, 3 * faces[face, 1], 3), load(points, 3 * faces[face, 2], 3)
        return _closest_in_triangle(b - origin, c - origin, query - origin, bound)

    for i in order:
        query = load(queries, 3 * i, 3)
        if found[i] >= 0:
            _, v, w = nearest_on(found[i], query, -np.inf)
            if min(1 - v - w, v, w) > 0:
                weights[i, 0], weights[i, 1], weights[i, 2] = 1 - v - w, v, w
                continue
        # Vertices are much cheaper to try than faces, so they take the walk most of the way.
        apart = load(points, 3 * seeds[i], 3) - query
        vertex, closer, best = -1, seeds[i], total(apart * apart)
        while vertex != closer:
            vertex = closer
            for slot in range(starts[vertex], starts[vertex + 1]):
                at = 3 * around[slot]
                a, b, c = number(faces, at), number(faces, at + 1), number(faces, at + 2)
                following = b if a == vertex else c if b == vertex else a
                apart = load(points, 3 * following, 3) - query
                gap = total(apart * apart)
                closer, best = (following, gap) if gap < best else (closer, best)
        best, closest, shares = np.inf, around[starts[vertex]], (1.0, 0.0, 0.0)
        while vertex >= 0:
            visited[vertex] = i
            for slot in range(starts[vertex], starts[vertex + 1]):
                gap, v, w = nearest_on(around[slot], query, best)
                if gap < best:
                    best, closest, shares = gap, around[slot], (max(1 - v - w, 0.0), v, w)
            # Inside a face the spot is a local minimum; on its rim, the faces beyond may do better.
            vertex, pull = -1, 1e-12
            if min(shares) < 1e-12:
                for corner in range(3):
                    if shares[corner] > pull and visited[faces[closest, corner]] != i:
                        vertex, pull = faces[closest, corner], shares[corner]
        found[i], weights[i, 0], weights[i, 1], weights[i, 2] = closest, shares[0], shares[1], shares[2]


@inner_kernel
def _closest_in_triangle(b: Lanes, c: Lanes, q: Lanes, bound: float) -> tuple[float, float, float]:
    """The squared distance from q to the triangle with corners 0, b and c, and the weights of b and c.

    The search stops short if the triangle's whole plane is beyond the squared distance `bound`.
    """
    bb, bc, cc, bq, cq, qq = (
        total(b * b),
        total(b * c),
        total(c * c),
        total(b * q),
        total(c * q),
        total(q * q),
    )
    determinant, v, w = bb * cc - bc * bc, cc * bq - bc * cq, bb * cq - bc * bq
    if determinant > 1e-14 * bb * cc:
        v, w = v / determinant, w / determinant
        height = qq - v * bq - w * cq
        if (height >= bound) | ((v >= 0) & (w >= 0) & (v + w <= 1)):
            return height, v, w
    on_b = min(max(bq / (bb + 1e-150), 0.0), 1.0)
    on_c = min(max(cq / (cc + 1e-150), 0.0), 1.0)
    across = min(max((cq - bq - bc + bb) / (abs(bb - 2 * bc + cc) + 1e-150), 0.0), 1.0)
    best = (np.inf, 0.0, 0.0)
    for v, w in ((on_b, 0.0), (0.0, on_c), (1 - across, across)):
        gap = qq - 2 * (v * bq + w * cq) + v * v * bb + 2 * v * w * bc + w * w * cc
        best = (gap, v, w) if gap < best[0] else best
    return best
