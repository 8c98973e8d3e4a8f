"""Offsets of vertices, such as blend shapes, carried into another shape's pose and size."""

import numpy as np
from numpy.typing import ArrayLike

from homolog.arrays import Floats
from homolog.errors import MapError
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.rotations import nearest_rotations
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import fetching

SITES = 1500  # matched vertices, round each of which a patch is fitted
PATCH, BLEND = 32, 8  # how many sites make a patch, and how many patches a vertex blends


def carry_offsets(found: Correspondence, offsets: ArrayLike) -> Floats:
    """(n_source, 3 k) x, y and z of k offsets a vertex, as (n_target, 3 k).

    Each is turned and scaled as the surface round it is. A vertex with no match takes the nearest one's.
    """
    offsets, count = np.asarray(offsets, float), len(found.source.vertices)
    if offsets.ndim != 2 or len(offsets) != count or offsets.shape[1] % 3 or not np.isfinite(offsets).all():
        raise MapError(
            f"{found.source.name}: offsets of shape {offsets.shape} do not suit its {count} vertices; "
            "give a row for each, with finite x, y and z for each offset."
        )
    back, points = fetching(found), found.target.vertices
    matched = np.flatnonzero(found.inverse().matched)
    sites = np.random.default_rng(0).permutation(matched)[:SITES]
    patches = sites[k_nearest(queries=points[sites], points=points[sites], k=PATCH)[1]]
    motions = _similarities(back.points[patches], points[patches])
    gaps, near = k_nearest(queries=points, points=points[sites], k=BLEND)
    # A patch's share falls to nothing as it leaves a vertex's nearest, so the blend has no steps.
    shares = gaps[:, -1:] - gaps + 1e-9 * np.ptp(points)
    blended = np.einsum("nk,nkij->nij", shares / shares.sum(axis=1, keepdims=True), motions[near])
    return (back.pull(offsets).reshape(len(points), -1, 3) @ blended).reshape(len(points), -1)


def _similarities(before: Floats, after: Floats) -> Floats:
    """(p, 3, 3) the scaled rotations, acting on rows, that take (p, k, 3) patches to their new places.

    They all reflect if the map does. A flat patch alone could not tell.
    """
    before, after = (each - each.mean(axis=1, keepdims=True) for each in (before, after))
    covariances = before.mT @ after
    reflects = np.linalg.det(covariances).sum() < -1e-9 * ((covariances**2).sum(axis=(1, 2)) ** 1.5).sum()
    hand = -1 if reflects else 1
    rotations = hand * nearest_rotations(hand * covariances)
    scales = np.sqrt((after**2).sum(axis=(1, 2)) / np.maximum((before**2).sum(axis=(1, 2)), 1e-300))
    # Where a map crushes a patch to a point, its scale would blow the offsets up.
    return np.minimum(scales, 3 * np.median(scales))[:, None, None] * rotations
