"""Keypoints in space from keypoints in images, of which some are wrong or missing."""

from collections.abc import Sequence

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.mesh import lengths
from homolog.io.landmarks.keypoints import NAMES
from homolog.render.camera import Camera

TOLERANCE = 0.02  # a keypoint agrees with a place if it is this close, as a share of the image's side
LEAST_CONFIDENCE = 0.1
TRIALS = 150
LEAST_PARALLAX = 0.004  # of two rays about five degrees apart

_OTHER_SIDE = [
    NAMES.index(name.replace("left", "right") if "left" in name else name.replace("right", "left"))
    for name in NAMES
]


def triangulated(seen: Floats, cameras: Sequence[Camera]) -> Floats:
    """(k, 3) places from (views, k, 3) columns, rows and confidences; NaN where views don't agree on one.

    A view in which left and right are exchanged, as detectors do from behind, is put right.
    """
    places = _places(seen, cameras)
    pixels = np.array([camera.project(np.nan_to_num(places))[:, :2] for camera in cameras])
    limits = TOLERANCE * np.array([[max(camera.width, camera.height)] for camera in cameras])
    kept, swapped = (
        ((lengths(each[..., :2] - pixels) < limits) * each[..., 2]).sum(axis=1)
        for each in (seen, seen[:, _OTHER_SIDE])
    )
    if not (swapped > kept).any():
        return places
    return _places(np.where((swapped > kept)[:, None, None], seen[:, _OTHER_SIDE], seen), cameras)


def _places(seen: Floats, cameras: Sequence[Camera]) -> Floats:
    eyes = np.array([camera.eye for camera in cameras])
    rays = np.array([camera.rays(view[:, :2]) for camera, view in zip(cameras, seen, strict=True)])
    limits = np.array([TOLERANCE * max(camera.width, camera.height) / camera.focal for camera in cameras])
    return np.array(
        [
            _meeting_point(eyes[views], rays[views, k], limits[views], seen[views, k, 2])
            for k, views in enumerate(seen[..., 2].T >= LEAST_CONFIDENCE)
        ]
    )


def _meeting_point(eyes: Floats, rays: Floats, limits: Floats, trust: Floats) -> Floats:
    """The point that most rays pass within their limits, in radians: the best of many pairs, refined."""
    across = np.eye(3) - rays[:, :, None] * rays[:, None]
    pulls = np.einsum("vab,vb->va", across, eyes)
    pairs = np.column_stack(np.triu_indices(len(rays), 1))
    pairs = pairs[1 - np.abs((rays[pairs[:, 0]] * rays[pairs[:, 1]]).sum(axis=1)) > LEAST_PARALLAX]
    if not len(pairs):
        return np.full(3, np.nan)
    pairs = np.random.default_rng(0).permutation(pairs)[:TRIALS]
    guesses = np.linalg.solve(across[pairs].sum(axis=1), pulls[pairs].sum(axis=1)[..., None])[..., 0]

    def agreement(points: Floats) -> Floats:
        sights = points[..., None, :] - eyes
        misses = lengths(sights / lengths(sights)[..., None] - rays) / limits
        return np.maximum(1 - misses**2, 0)

    point = guesses[np.argmax(agreement(guesses) @ trust)]
    for _ in range(4):
        weights = trust * agreement(point)
        if np.count_nonzero(weights) < max(2 if len(rays) < 5 else 3, len(rays) // 5):
            return np.full(3, np.nan)
        point = (
            point + np.linalg.lstsq(np.tensordot(weights, across, 1), weights @ (pulls - across @ point))[0]
        )
    return point
