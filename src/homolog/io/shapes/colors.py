"""Colours as files store them."""

from collections.abc import Sequence

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.io.faults import Fault


def unit_colors(values: Floats) -> Floats:
    """Colours from 0 to 1, for a format that allows both that range and 0 to 255."""
    return np.clip(values / 255 if values.max(initial=0) > 1.5 else values, 0, 1)


def checked_color(numbers: Sequence[float]) -> tuple[float, float, float]:
    """A material's colour, from its first three numbers."""
    red, green, blue = map(float, numbers[:3])
    if not np.isfinite([red, green, blue]).all():
        raise Fault("a material's colour is NaN or infinite")
    return red, green, blue


def byte_colors(colors: Floats) -> Indices:
    return np.round(np.clip(colors, 0, 1) * 255).astype(np.uint8)
