"""Judging a template that something else has laid on a scan, by the measures that `wrap` uses."""

from dataclasses import replace
from typing import Any

import numpy as np

from homolog.arrays import Floats
from homolog.compute import serial_blas
from homolog.geometry.alignment import size_of
from homolog.geometry.shape import Shape
from homolog.registration.deformation import FINE, pair_up
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.sliding.attachment import RAGGED, Attachment, attach
from homolog.registration.sliding.problem import Problem
from homolog.registration.starts.given import from_pose
from homolog.wrapping.inputs import checked_mask, checked_start
from homolog.wrapping.job import Wrapper
from homolog.wrapping.result import Wrapped, deliver


def assess_wrap(template: Shape, scan: Shape, vertices: Floats) -> Wrapped:
    """The result that the template's (n, 3) `vertices` amount to. They stay as they are."""
    vertices, wrapper = checked_start(template, vertices), Wrapper(template, checked_mask(template, None))
    with serial_blas():
        pair = wrapper.pair(scan)
        points = wrapper.start(pair, vertices)[1]
        return replace(as_wrapped(wrapper, pair, points), vertices=vertices, coarse=vertices)


def as_wrapped(wrapper: Wrapper, pair: Pair, points: Floats, **settings: Any) -> Wrapped:
    """The result for the proxy's (n, 3) `points` in the scan's working frame, on whichever side they face."""
    scale = size_of(points, pair.source.mesh)
    sides: list[Hierarchy] = [pair.source, pair.source.inside_out()]
    fits = [pair_up(from_pose(Pair(side, pair.target, True, scale), points, scale, FINE)) for side in sides]
    fit = max(fits, key=lambda each: each.source.mass @ each.backward.overlap[each.forward.nodes])
    problem = Problem.of(fit)
    state = Attachment.of(problem, fit)
    state = attach(problem, replace(state, attached=np.ones(len(points), bool)), RAGGED)
    state = replace(state, points=points / scale)
    return deliver(wrapper.result_job(pair, **settings), fit, problem, state, snap=False)
