"""Colours as files store them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from homolog.arrays import Floats, Indices
from homolog.geometry.vectors import summed
from homolog.io.faults import Fault


def unit_colors(values: Floats) -> Floats:
    """Colours from 0 to 1, for a format that allows both that range and 0 to 255."""
    values = np.nan_to_num(values, posinf=0)  # as on a vertex of which nothing is known
    return np.clip(values / 255 if values.max(initial=0) > 1.5 else values, 0, 1)


def checked_color(numbers: Sequence[float]) -> tuple[float, float, float]:
    """A material's colour, from its first three numbers."""
    red, green, blue = map(float, numbers[:3])
    if not np.isfinite([red, green, blue]).all():
        raise Fault("a material's colour is NaN or infinite")
    return red, green, blue


def colors_from_faces(colors: Floats | None, sizes: Indices, corners: Indices, count: int) -> Floats | None:
    """(count, 3) the mean colour of the faces round each vertex; white where none has one.

    The (p, 3) `colors` are NaN for a face that has none. `corners` has the faces' vertices end to end.
    """
    if colors is None:
        return None
    shares = np.repeat(colors, sizes, axis=0)
    known = np.isfinite(shares).all(axis=1) & (corners >= 0) & (corners < count)
    owners = corners[known].astype(np.int64)
    totals = np.bincount(owners, minlength=count)[:, None]
    return np.where(totals > 0, summed(owners, shares[known], count) / np.maximum(totals, 1), 1.0)


def linear_from_srgb(colors: ArrayLike) -> Floats:
    """The amounts of light, as glTF stores them, for colours as images and all other formats store them."""
    colors = np.clip(np.asarray(colors, float), 0, 1)
    return np.where(colors <= 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def srgb_from_linear(light: ArrayLike) -> Floats:
    light = np.clip(np.asarray(light, float), 0, 1)
    return np.where(light <= 0.04045 / 12.92, light * 12.92, 1 + 1.055 * (light ** (1 / 2.4) - 1))


def byte_colors(colors: Floats) -> Indices:
    return np.round(np.clip(colors, 0, 1) * 255).astype(np.uint8)
