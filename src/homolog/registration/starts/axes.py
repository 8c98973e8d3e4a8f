"""Rigid starts that line up the principal axes, for shapes without limbs or with fused ones."""

import numpy as np

from homolog.geometry.alignment import Similarity, axis_rotations, principal_axes
from homolog.registration.deformation import SCALES, relax
from homolog.registration.fit import Fit, rigid_pose
from homolog.registration.pair import Pair
from homolog.registration.starts.anchors import SETTLE, Start, start_nodes

COLOR_REACH = 0.4  # how far a node will look for a colour that is one standard deviation nearer its own


def axes(pair: Pair) -> list[Start]:
    """Every such turn about the common centre; if both shapes have colours, also with those as a guide."""
    ours, theirs = pair.source.coarse, pair.target.coarse
    scale = 1.0
    if pair.is_partial:  # a shape seen from one side spans about as much as the whole
        spreads = [(level.mass @ level.points**2).sum() for level in (ours, theirs)]
        scale = pair.scale or float(np.clip(np.sqrt(spreads[1] / spreads[0]), *SCALES))
    return [
        from_move(pair, Similarity(np.array(scale), rotation, np.zeros(3)), by_color=by_color)
        for rotation in axis_rotations(
            *(principal_axes(level.points, level.mass) for level in (ours, theirs))
        )
        for by_color in ((False, True) if ours.colors.size else (False,))
    ]


def from_move(pair: Pair, move: Similarity, *, by_color: bool = False) -> Start:
    """Lay the source on the target from a similarity."""
    here, there = pair.levels(start_nodes(pair), float(move.scale))
    fit = Fit.unpaired(pair, here, there, rigid_pose(here, move), float(move.scale))
    guides = (COLOR_REACH * here.colors, COLOR_REACH * there.colors) if by_color else None
    yield (fit := relax(fit, SETTLE.opening, guides=guides))
    yield relax(fit, SETTLE.sequel, guides=guides)
