"""Keeping a tracked template still where its subject is.

Two fits of one surface differ by sliding along it, which would show as jitter. A real motion also moves the
surface along its normals somewhere near, and that is how the two are told apart.
"""

from dataclasses import replace

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.alignment import size_of
from homolog.geometry.mesh import Mesh, dots, lengths
from homolog.registration.pair import Pair
from homolog.wrapping.blending import Placing
from homolog.wrapping.result import Wrapped

# Lengths are shares of the square root of the template's area. A limit fades out by its double.
NOISE_WIDTH = 0.015  # over which a scan's noise averages out
MOTION_WIDTH = 0.04  # over which a motion along the normals shows that the surface slides too
STILL = 1e-4  # the limit of motion along the normals
SLACK, PATTERN_SLACK = 0.005, 0.001  # the limit of the difference from the fit, without and with a pattern


def held_still(wrapped: Wrapped, pair: Pair, last: Floats) -> Wrapped:
    """The fit, with the (n_file, 3) `last` frame's vertices where the scan has not moved from under them."""
    surface, level, found = pair.source.surface, pair.source.fine, wrapped.correspondence
    now, before = surface.sample(wrapped.vertices), surface.sample(last)
    size, seen = size_of(now, pair.source.mesh), surface.sample(1.0 * found.matched) + 1e-9

    def mean(values: Floats, width: float) -> Floats:
        sums = level.smooth(np.column_stack([seen * values, seen]), width**-2)
        return sums[:, 0] / sums[:, 1]

    heights = dots(now - before, Mesh(now + before, pair.source.mesh.faces).normals) / size
    motion = mean(np.abs(mean(heights, NOISE_WIDTH)), MOTION_WIDTH)
    slack = SLACK if wrapped.verdict.color_agreement is None else PATTERN_SLACK
    back = last - wrapped.vertices
    hold = surface.on_proxy.sample(_within(motion, STILL)) * _within(lengths(back) / size, slack)
    placing = Placing.of(wrapped.vertices, found, pair.target.surface)
    placing = placing.shift(hold[:, None] * back, set_down=False)
    return replace(wrapped, vertices=placing.vertices, correspondence=placing.found)


def _within(values: Floats, limit: float) -> Floats:
    return np.clip(2 - values / limit, 0, 1)
