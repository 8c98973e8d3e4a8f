"""Texture coordinates as files store them."""

import numpy as np

from homolog.arrays import Floats

_FURTHEST = 1e9  # beyond this, a coordinate times an image's side overflows a pixel's index


def usable_uv(uv: Floats | None) -> Floats | None:
    """(f, 3, 2) coordinates in which a face with an infinite, NaN or absurd one has none."""
    if uv is None or not uv.size or -_FURTHEST < uv.min() <= uv.max() < _FURTHEST:
        return uv
    return np.where((np.abs(uv) < _FURTHEST).all(axis=(1, 2), keepdims=True), uv, np.nan)
