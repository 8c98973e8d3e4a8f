"""Estimating where the parts that a specimen lacks would be."""

import numpy as np
from scipy.interpolate import RBFInterpolator

from homolog.arrays import Floats
from homolog.errors import MapError
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.neighbors import k_nearest
from homolog.maps.correspondence import Correspondence
from homolog.morphometrics.procrustes import MIRROR, rms_radius

KNOTS = 300
RIM = 8  # matched neighbours, whose images an estimate joins on to
REACH = 0.05  # of those, as a share of the source's RMS radius


def estimate_images(found: Correspondence, points: Floats) -> Floats:
    """Where a map would put (k, 3) points of its source, if the target had that part.

    It is a thin-plate spline through the matched vertices, which far from them keeps the source's shape.
    """
    if found.matched.sum() < RIM:
        raise MapError(
            f"{found.target.name}: none of it fits {found.source.name}; check that they are alike."
        )
    known, images = found.source.vertices[found.matched], found.points[found.matched]
    side = MIRROR if found.mirrored else 1
    move = fit_similarity(side * known, images)
    known, points = move(side * known), move(side * points)
    offsets, radius = images - known, rms_radius(known)
    order = np.argsort(np.linalg.norm(known - known.mean(axis=0), axis=1))
    knots = order[np.linspace(0, len(order) - 1, min(KNOTS, len(order))).astype(int)]
    spline = RBFInterpolator(known[knots], offsets[knots], kernel="linear", smoothing=1e-3 * radius)
    gaps, near = k_nearest(queries=points, points=known, k=RIM)
    rim, which = np.unique(near, return_inverse=True)
    shares = 1 / (gaps + 1e-9 * radius) ** 2
    shares *= np.exp(-gaps[:, :1] / (REACH * radius)) / shares.sum(axis=1, keepdims=True)
    left = (offsets[rim] - spline(known[rim]))[which]
    return points + spline(points) + np.einsum("kr,kri->ki", shares, left)
