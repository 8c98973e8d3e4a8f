"""Finding the lids with which a program has closed a cut or a break."""

import numpy as np

from homolog.arrays import Indices, Mask
from homolog.geometry.cleaning import components, twin_corners
from homolog.geometry.mesh import Mesh, dots, lengths, summed, unit

FLAT, SHARP = np.cos(np.radians([12, 35]))  # folds within a lid, and round it
FAN = 12  # so many faces round one vertex were put there to fill a hole
LEAST_CAP, MOST_CAPS = 0.003, 0.55  # of the area. A shape with more flat sides than that was built so


def cap_faces(mesh: Mesh) -> Mask:
    """Which faces form a flat patch or a fan with a sharp crease most of the way round."""
    corner, other, _ = twin_corners(mesh)
    one, other, normals = corner // 3, other // 3, unit(mesh.area_vectors)
    folds = dots(normals.take(one, axis=0), normals.take(other, axis=0))
    is_hub = np.diff(mesh.vertex_faces.indptr) >= FAN
    in_fan, joined = mesh.touching(is_hub), folds > FLAT

    def ends(edges: Indices) -> Indices:
        return mesh.faces[one[edges], np.add.outer([0, 1], corner[edges]) % 3]

    beside_fans = np.flatnonzero(in_fan[one] | in_fan[other])
    joined[beside_fans] = is_hub[ends(beside_fans)].any(axis=0)
    patch = components(len(mesh.faces), np.column_stack([one[joined], other[joined]]))
    area, between = np.bincount(patch, mesh.face_areas), np.flatnonzero(patch[one] != patch[other])
    border, sides = (
        lengths(np.subtract(*mesh.points.take(ends(between), axis=0))),
        patch[np.r_[one[between], other[between]]],
    )
    around, sharp = (
        np.bincount(sides, np.tile(each, 2), len(area))
        for each in (border, border * (folds[between] < SHARP))
    )
    is_flat = lengths(summed(patch, mesh.area_vectors, len(area))) > 0.9 * area
    is_flat[patch[in_fan]] = True
    is_cap = is_flat & (area > LEAST_CAP * mesh.area) & (sharp > 0.5 * around) & (np.bincount(patch) >= 8)
    return is_cap[patch] & (area[is_cap].sum() < MOST_CAPS * mesh.area)
