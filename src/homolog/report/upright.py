"""Which way up to show a shape, and from which side."""

import numpy as np
from scipy.spatial import KDTree

from homolog.arrays import Floats
from homolog.errors import SettingsError
from homolog.geometry.cleaning import components
from homolog.geometry.mesh import unit

# For each axis that may be up, the commonest first: rows that point right, up and at the viewer.
UPRIGHTS = {
    "y": np.eye(3),
    "z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, -1]]),
    "-z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x": np.array([[0, -1.0, 0], [1, 0, 0], [0, 0, 1]]),
    "-x": np.array([[0, 1.0, 0], [-1, 0, 0], [0, 0, 1]]),
}
AUTO = "auto"

# Lengths are shares of the square root of the area.
ANKLE, STEP, MOST_OVERHANG = 0.07, 0.03, 0.05
LEAST_LEGS = 0.08
Y_FAVOUR = 1.4  # since most files have y up
MOST_IN_LEGS = 0.3  # of the area
LONGER = 1.3  # a shape that is this much deeper than it is wide is seen from its side
SNAP = np.cos(np.radians(25))

_QUARTER_TURN = np.array([[0, 0, 1.0], [0, 1, 0], [-1, 0, 0]])


def up_name(up: str) -> str:
    """A key of `UPRIGHTS`, or `AUTO`, from an axis as people type it."""
    name = up.strip().lower().replace("−", "-").removeprefix("+")
    if name not in (AUTO, *UPRIGHTS):
        raise SettingsError(f"up cannot be {up!r}; choose from {AUTO}, {', '.join(sorted(UPRIGHTS))}.")
    return name


def standing_axis(samples: Floats) -> str | None:
    """The axis along which a shape stands on the most legs; None if it stands on no two.

    The (k, 3) `samples` are spread evenly over its surface, which has unit area.
    """
    legs = {name: _leg_length(samples @ UPRIGHTS[name].T) for name in ("y", "z", "-y")}
    best = max(legs, key=lambda name: legs[name] * (Y_FAVOUR if name == "y" else 1))
    return best if legs[best] >= LEAST_LEGS else None


def broadside(axes: Floats, samples: Floats) -> Floats:
    """The (3, 3) axes, turned a quarter about the upright if they show a long shape end on."""
    width, _, depth = (samples @ axes.T).std(axis=0)
    return _QUARTER_TURN @ axes if depth > LONGER * width else axes


def squared(axes: Floats) -> Floats:
    """The (3, 3) axes with the upright, and then the front, moved onto a coordinate axis that is near."""

    def snap(direction: Floats) -> Floats:
        return np.rint(direction) if np.abs(direction).max() > SNAP else direction

    up = snap(axes[1])
    right = unit(np.cross(up, snap(axes[2])))
    return np.array([right, up, np.cross(right, up)])


def _leg_length(samples: Floats) -> float:
    """With +y up, the length of the separate legs, but for a first, on which the shape is balanced."""
    samples = samples - samples.mean(axis=0)
    heights = samples[:, 1] - np.quantile(samples[:, 1], 0.002)
    feet = heights < ANKLE
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    overhang = -(samples[feet][:, ::2] @ [np.cos(turns), np.sin(turns)]).max(axis=0).min()
    hip, reach = np.quantile(heights, MOST_IN_LEGS), 2 / np.sqrt(len(samples))
    if overhang > MOST_OVERHANG or hip <= 2 * ANKLE:
        return 0.0
    low = heights < hip
    links, heights = KDTree(samples[low]).query_pairs(reach, output_type="ndarray"), heights[low]
    tops, length = heights[links].max(axis=1), 0.0
    for level in np.arange(2 * ANKLE, hip, STEP):
        pieces = components(len(heights), links[tops < level])
        legs = np.intersect1d(pieces[feet[low]], pieces[(heights < level) & (heights > level - STEP)])
        length += STEP * max(len(legs) - 1, 0)
    return length
