"""Colours for numbers. Pages and thumbnails need no more than this, and so are spared matplotlib's import."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats

INK = "#2b2f3a"


@dataclass(frozen=True)
class Ramp:
    """A blend through evenly spaced `stops`, which are colours such as "#2b2f3a" parted by spaces."""

    stops: str

    def __call__(self, shares: Floats) -> Floats:
        """(..., 3) RGB for values from 0 to 1. Those beyond take the end's colour, and NaN stays NaN."""
        table = np.array([list(bytes.fromhex(stop[1:])) for stop in self.stops.split()]) / 255
        places = np.linspace(0, 1, len(table))
        return np.stack([np.interp(shares, places, channel) for channel in table.T], axis=-1)


TRUST = Ramp("#c4302b #f08a3c #f7dd8f #9fd0c7 #3c8fb0")
HEAT = Ramp("#a9dbe0 #f9eaa6 #f39a45 #c92f43 #58125e")  # from blue, since shaded white looks like "no match"
# Samples of Turbo (Anton Mikhailov, Apache-2.0).
RAINBOW = Ramp(
    "#30123b #4040a2 #466be3 #4294ff #28bceb #18ddc2 #32f298 #6dfe62 #a4fc3c "
    "#cdec34 #eecf3a #fdac34 #fb7e21 #eb500e #d02f05 #a91601 #7a0403"
)
