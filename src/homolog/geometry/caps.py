"""Finding the lids with which a program has closed a cut or a break."""

import numpy as np

from homolog.arrays import Mask
from homolog.geometry.cleaning import components, twin_corners
from homolog.geometry.mesh import Mesh, dots, lengths, summed, unit

FLAT, SHARP = np.cos(np.radians([12, 35]))  # folds within a lid, and round it
FAN = 12  # so many faces round one vertex were put there to fill a hole
LEAST_CAP, MOST_CAPS = 0.003, 0.55  # of the area. A shape with more flat sides than that was built so


def cap_faces(mesh: Mesh) -> Mask:
    """Which faces form a flat patch or a fan with a sharp crease most of the way round."""
    one, other, _ = twin_corners(mesh)
    tails, heads = mesh.faces.ravel()[one], mesh.faces[:, [1, 2, 0]].ravel()[one]
    one, other, normals = one // 3, other // 3, unit(mesh.area_vectors)
    folds, is_hub = dots(normals[one], normals[other]), np.diff(mesh.vertex_faces.indptr) >= FAN
    in_fan = is_hub[mesh.faces].any(axis=1)
    joined = np.where(in_fan[one] | in_fan[other], is_hub[tails] | is_hub[heads], folds > FLAT)
    patch = components(len(mesh.faces), np.column_stack([one, other])[joined])
    area = np.bincount(patch, mesh.face_areas)
    border = lengths(mesh.points[tails] - mesh.points[heads]) * (patch[one] != patch[other])
    around, sharp = (
        np.bincount(patch[np.r_[one, other]], np.tile(each, 2), len(area))
        for each in (border, border * (folds < SHARP))
    )
    is_flat = lengths(summed(patch, mesh.area_vectors, len(area))) > 0.9 * area
    is_flat[patch[in_fan]] = True
    is_cap = is_flat & (area > LEAST_CAP * mesh.area) & (sharp > 0.5 * around) & (np.bincount(patch) >= 8)
    return is_cap[patch] & (area[is_cap].sum() < MOST_CAPS * mesh.area)
