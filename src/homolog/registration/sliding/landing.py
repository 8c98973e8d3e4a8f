"""Setting points down on the target, and telling which have no target under them."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import for_kernel, kernel
from homolog.geometry.mesh import Mesh, dots
from homolog.geometry.spots import Spots, closest_spots
from homolog.lanes import filled, load, store, total


@dataclass(frozen=True, eq=False)
class Landing:
    """n points on a mesh, which is continued flat beyond its rim.

    Attributes:
        spots: the closest spots on the mesh itself.
        points, normals: (n, 3) on the continued mesh.
        overhang: (n,) how far beyond the rim each point is.
        drop: (n,) how far each point moved to land.
    """

    spots: Spots
    points: Floats
    normals: Floats
    overhang: Floats
    drop: Floats


def is_flipped(mesh: Mesh, normals: Floats) -> Mask:
    """(f,) which faces point against the (n, 3) normals of the surface under their corners."""
    return dots(mesh.area_vectors, normals.take(mesh.faces.T, axis=0).sum(axis=0)) < 0


def land(mesh: Mesh, points: Floats, seeds: Indices, *, likely: Indices | None = None) -> Landing:
    """Where the (n, 3) points come down, walking over the mesh as `closest_spots` does."""
    spots = closest_spots(mesh, points, seeds, likely=likely)
    ground = for_kernel(mesh.points), mesh.normals, mesh.on_boundary
    return Landing(spots, *_set_down(*ground, spots.corners, spots.weights, for_kernel(points)))


@kernel
def _set_down(
    points: Floats, normals: Floats, rim: Mask, corners: Indices, weights: Floats, queries: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    n = len(queries)
    places, ups, overhang, drop = np.empty((n, 3)), np.empty((n, 3)), np.zeros(n), np.empty(n)
    for i in range(n):
        place, up, on_rim, query = filled(0.0, 3), filled(0.0, 3), 0.0, load(queries, 3 * i, 3)
        for corner in range(3):
            vertex, weight = corners[i, corner], weights[i, corner]
            place += weight * load(points, 3 * vertex, 3)
            up += weight * load(normals, 3 * vertex, 3)
            on_rim += weight * rim[vertex]
        up *= 1 / np.sqrt(total(up * up) + 1e-300)
        if on_rim > 1 - 1e-9:
            beyond = query - place - total((query - place) * up) * up
            place, overhang[i] = place + beyond, np.sqrt(total(beyond * beyond))
        drop[i] = np.sqrt(total((query - place) * (query - place)))
        store(places, 3 * i, place)
        store(ups, 3 * i, up)
    return places, ups, overhang, drop
