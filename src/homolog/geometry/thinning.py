"""Taking a very dense mesh most of the way down, several times as fast as quadric decimation does."""

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import for_kernel, inner_kernel, kernel
from homolog.geometry.mesh import Mesh
from homolog.lanes import Lanes, load, total

SPACING = 0.85  # a mesh of unit area with no edge shorter than this over √n has about n vertices
MOST_PASSES = 40


def collapse_short_edges(mesh: Mesh, vertices: int) -> tuple[Mesh, Indices, Indices]:
    """The mesh with short edges collapsed, down to about that many vertices. Its topology and rims stay.

    With it come the vertices that were kept, and for each old vertex the new one that it ended in.
    """
    shortest, everyone = SPACING * np.sqrt(mesh.area / vertices), np.arange(len(mesh.points))
    kept, ended, rim = everyone, everyone, mesh.on_boundary
    for _ in range(MOST_PASSES if len(kept) > vertices else 0):
        faces, into, around = mesh.faces.astype(np.int64), np.arange(len(kept)), mesh.vertex_faces
        _collapse(for_kernel(mesh.points), faces, around.indptr, around.indices, rim, shortest, into)
        stays = into == np.arange(len(into))
        rank = np.cumsum(stays) - 1
        mesh = Mesh(mesh.points.compress(stays, axis=0), rank[faces.compress(faces[:, 0] >= 0, axis=0)])
        kept, ended, rim = kept[stays], rank[into][ended], rim[stays]
        if len(kept) <= vertices or stays.mean() > 0.97:
            break
    return mesh, kept, ended


@kernel
def _collapse(
    points: Floats,
    faces: Indices,
    starts: Indices,
    around: Indices,
    rim: Mask,
    shortest: float,
    into: Indices,
) -> None:
    """One pass, in which each vertex takes part once: it goes `into` its nearest neighbour, or takes one in.

    Faces change in place, and one that vanishes is marked with -1.
    """
    busy, marks = np.zeros(len(points), np.bool_), np.full(len(points), -1)
    for vertex in range(len(points)):
        if busy[vertex]:
            continue
        here, own = load(points, 3 * vertex, 3), around[starts[vertex] : starts[vertex + 1]]
        partner, least = -1, shortest**2
        for face in own:
            for corner in range(3 if faces[face, 0] >= 0 else 0):
                other = faces[face, corner]
                marks[other], apart = vertex, load(points, 3 * other, 3) - here
                if (
                    other != vertex
                    and not busy[other]
                    and rim[other] >= rim[vertex]
                    and total(apart * apart) < least
                ):
                    partner, least = other, total(apart * apart)
        if partner < 0:
            continue
        # The two may have no neighbours in common but the far corners of the faces on their edge.
        shared, common, left = 0, -2, 0
        for face in around[starts[partner] : starts[partner + 1]]:
            for corner in range(3 if faces[face, 0] >= 0 else 0):
                shared, left = shared + (faces[face, corner] == vertex), left + 1
                common += marks[faces[face, corner]] == vertex
                marks[faces[face, corner]] = -1
        if common != shared or shared != 2 - rim[vertex] or left <= 3 * shared + 3 * (common == 2):
            continue
        if _would_fold(points, faces, own, vertex, partner):
            continue
        into[vertex], busy[vertex], busy[partner] = partner, True, True
        for face in own:
            vanishes = faces[face, 0] < 0 or partner in (faces[face, 0], faces[face, 1], faces[face, 2])
            for corner in range(3):
                if vanishes or faces[face, corner] == vertex:
                    faces[face, corner] = -1 if vanishes else partner


@inner_kernel
def _would_fold(points: Floats, faces: Indices, own: Indices, vertex: int, partner: int) -> bool:
    """Whether moving the vertex to its partner would flatten, or turn far, one of its faces that remain."""
    now, then = load(points, 3 * vertex, 3), load(points, 3 * partner, 3)
    for face in own:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        b, c = (b, c) if a == vertex else (c, a) if b == vertex else (a, b)
        if a >= 0 and partner != b and partner != c:
            base = load(points, 3 * b, 3)
            side = load(points, 3 * c, 3) - base
            before, after = _height(now - base, side), _height(then - base, side)
            old, new = total(before * before), total(after * after)
            if total(before * after) < 0.5 * np.sqrt(old * new) or new < min(old, 1e-3 * total(side * side)):
                return True
    return False


@inner_kernel
def _height(corner: Lanes, side: Lanes) -> Lanes:
    return corner - total(corner * side) / (total(side * side) + 1e-300) * side
