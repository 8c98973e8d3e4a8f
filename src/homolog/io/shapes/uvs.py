"""Texture coordinates as files store them."""

import numpy as np

from homolog.arrays import Floats, Indices

_FURTHEST = 1e9  # beyond this, a coordinate times an image's side overflows a pixel's index


def usable_uv(uv: Floats | None) -> Floats | None:
    """(f, 3, 2) coordinates in which a face with an infinite, NaN or absurd one has none."""
    if uv is None or not uv.size or -_FURTHEST < uv.min() <= uv.max() < _FURTHEST:
        return uv
    return np.where((np.abs(uv) < _FURTHEST).all(axis=(1, 2), keepdims=True), uv, np.nan)


def udim_tiles(uv: Floats) -> Indices:
    """(f,) the UDIM tile under the middle of each (f, 3, 2) face, or 0. Rows of ten start at 1001."""
    u, v = np.floor(uv.mean(axis=1)).T
    inside = (u >= 0) & (u < 10) & (v >= 0) & (v < 100)
    return np.where(inside, 1001 + u + 10 * v, 0).astype(np.int64)


def split_by_tile(face_materials: Indices, tiles: Indices) -> tuple[list[tuple[int, int]], Indices]:
    """The pairs of a material and a tile that some face has, and the (f,) index of each face's pair.

    A face that has neither, -1 and 0, gets -1.
    """
    keys, which = np.unique(np.append((face_materials + 1) * 10_000 + tiles, 0), return_inverse=True)
    return [(key // 10_000 - 1, key % 10_000) for key in keys[1:].tolist()], which[:-1] - 1
