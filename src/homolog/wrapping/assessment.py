"""Judging a template that something else has laid on a scan, by the measures that `wrap` uses."""

from dataclasses import replace
from typing import Any

import numpy as np

from homolog.arrays import Floats
from homolog.compute import serial_blas
from homolog.geometry.alignment import size_of
from homolog.geometry.shape import Shape
from homolog.registration.deformation import FINE, pair_up
from homolog.registration.energy import overlaps
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.register import CLEARLY_BETTER, SIDE_GAIN, Ranking, register
from homolog.registration.sliding.attachment import RAGGED, Attachment, attach
from homolog.registration.sliding.problem import Problem
from homolog.registration.starts.given import from_pose
from homolog.wrapping.fitting import rank_from_start
from homolog.wrapping.inputs import checked_mask, checked_start
from homolog.wrapping.job import Wrapper
from homolog.wrapping.result import Wrapped, deliver

MOST_FLOATING = 0.3


def assess_wrap(template: Shape, scan: Shape, vertices: Floats) -> Wrapped:
    """The result that the template's (n, 3) `vertices` amount to. They stay as they are.

    It is scored as `wrap` scores a start: by the fit that it leads to, and against a fresh search.
    """
    vertices, wrapper = checked_start(template, vertices), Wrapper(template, checked_mask(template, None))
    with serial_blas():
        pair = wrapper.pair(scan)
        points = wrapper.start(pair, vertices)[1]
        ranking = _ranking(pair, points)
        wrapped = as_wrapped(wrapper, ranking.pair, points, ranking=ranking)
    return replace(_with_floating(wrapped, ranking), vertices=vertices, coarse=vertices)


def _with_floating(wrapped: Wrapped, ranking: Ranking) -> Wrapped:
    """The result, trusted only as far as it lies on the scan where the fit that it leads to does."""
    found, fit = wrapped.correspondence, ranking.best.fit
    could = overlaps(fit)[0] if fit.pair.is_partial else 1.0
    floating = max(1 - wrapped.verdict.on_scan / max(could, 1e-9), 0)
    score, doubts = 1 / (1 + (floating / MOST_FLOATING) ** 4), list(found.doubts)
    if floating > MOST_FLOATING and not wrapped.failure:
        doubts.append(f"It floats off the scan over {floating:.0%} of what the two share; wrap it again.")
    found = replace(found, score=min(found.score or 0, score), settings={**found.settings, "doubts": doubts})
    return replace(wrapped, correspondence=found)


def _ranking(pair: Pair, points: Floats) -> Ranking:
    """The fit from the proxy's (n, 3) `points`, mirrored if they are, and any that is clearly better.

    One that is only as good is no rival, since the wrap may have come from a rig or from landmarks.
    """
    own, rest = rank_from_start(pair, points), pair.source.mesh.points
    if (
        np.linalg.det((points - points.mean(axis=0)).T @ rest) < 0
    ):  # which a pose or a flat sheet can give too
        mirrored = rank_from_start(replace(pair, source=pair.source.mirror_image()), points)
        own = mirrored if SIDE_GAIN * mirrored.best.cost < own.best.cost else own
    searched = register(own.pair, mirror=False, cut=False).best
    is_better = CLEARLY_BETTER * searched.cost < own.best.cost
    return replace(own, candidates=[own.best, searched]) if is_better else own


def as_wrapped(
    wrapper: Wrapper, pair: Pair, points: Floats, *, ranking: Ranking | None = None, **settings: Any
) -> Wrapped:
    """The result for the proxy's (n, 3) `points` in the scan's working frame, on whichever side they face."""
    scale = size_of(points, pair.source.mesh)
    sides: list[Hierarchy] = [pair.source, pair.source.inside_out()]
    fits = [pair_up(from_pose(Pair(side, pair.target, True, scale), points, scale, FINE)) for side in sides]
    fit = max(fits, key=lambda each: each.source.mass @ each.backward.overlap[each.forward.nodes])
    problem = Problem.of(fit)
    state = Attachment.of(problem, fit)
    state = attach(problem, replace(state, attached=np.ones(len(points), bool)), RAGGED)
    state = replace(state, points=points / scale)
    return deliver(wrapper.result_job(pair, **settings), fit, problem, state, ranking=ranking, snap=False)
