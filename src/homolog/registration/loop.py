"""The one loop: find partners, weigh them, deform towards them. It is compiled whole."""

from typing import NamedTuple

import numpy as np

from homolog.arrays import Floats
from homolog.compute import inner_kernel, kernel
from homolog.geometry.arap import factorize_system, fit_rotations, rotate_edges
from homolog.geometry.ldl import Systems
from homolog.geometry.solver import Factors, substitute
from homolog.lanes import filled, load, repeated, row_sum, store, total
from homolog.registration.partners import (
    PIN_STIFFNESS,
    Side,
    estimate_overlap,
    follow,
    like_exposure,
    mend_tears,
    place_keys,
    seek,
)

PLANE_SHARE = 0.8  # of the pull towards a partner that acts only along its normal, and so lets points slide
LEAST_HOLD = 0.02  # the inertia of a node with no partner, beside 1 for the pull on a node with one
FIXED, FOLLOW, SEEK = range(3)


class Steps(NamedTuple):
    """A `Stage`, with what the `Pair` allows, the keys' columns in use, and whether it `mends` tears."""

    data_weights: Floats
    dimensions: int
    mends: bool
    repeats: int
    rings: int
    normal_weight: float
    momentum: float
    partners: int
    period: int
    leap: float
    reach: float
    trip: float
    is_partial: bool
    least_scale: float
    most_scale: float


@kernel
def run_steps(
    source: Side, target: Side, ours: Systems, theirs: Systems, steps: Steps, scale: float
) -> float:
    """Alternate choosing partners with deforming towards them, and return the source's scale.

    Each side's systems are for every node having a partner. A partial fit goes on to make its own.
    """
    two_way, most = len(target.frames) > 0, max(len(source.partners), len(target.partners))
    scratch, before = np.empty((2, most, 4, 4), np.float32), np.empty((2, most, 4), np.float32)
    holds = np.empty((2, most))
    if steps.mends:
        mend_tears(source.nodes.edges, source.partners, source.overlap, target.geodesics, steps.is_partial)
        mend_tears(target.nodes.edges, target.partners, target.overlap, source.geodesics, steps.is_partial)
    for turn in range(len(steps.data_weights)):
        weight, system, back_system = steps.data_weights[turn], _system(ours, turn), _system(theirs, turn)
        holds[:] = 1.0
        for step in range(steps.repeats):
            if steps.partners != FIXED:
                place_keys(source, target, steps.normal_weight * scale, np.int64(0))
                if two_way:
                    place_keys(target, source, steps.normal_weight, np.int64(6))
                if steps.partners == SEEK and step % steps.period == 0:
                    seek(source, target, steps.dimensions, steps.leap)
                    seek(target, source, steps.dimensions, steps.leap)
                else:
                    follow(source, target, steps.is_partial)
                    follow(target, source, steps.is_partial)
            estimate_overlap(source, target, scale, steps.reach, steps.trip, steps.is_partial)
            if steps.is_partial and step % 3 == 0 and _update_holds(holds[0], source.overlap):
                system = factorize_system(
                    source.nodes.edges, ours.pattern, _diagonal(source, holds[0], weight)
                )
            _deform(source, target, system, weight, holds[0], steps, scale, before[0], step)
            if two_way:
                _deform(target, source, back_system, weight, holds[1], steps, scale, before[1], step)
                fit_rotations(target.nodes.edges, target.frames, steps.rings, scratch)
            fit_rotations(source.nodes.edges, source.frames, steps.rings, scratch)
            if steps.partners != FIXED and steps.least_scale < steps.most_scale:
                scale = min(max(_measure_scale(source, before[0]), steps.least_scale), steps.most_scale)
    return scale


@inner_kernel
def _system(systems: Systems, turn: int) -> Factors:
    starts, rows, _, _, order = systems.pattern.fill
    return Factors(starts, rows, systems.entries[turn], systems.pivots[turn], order)


@inner_kernel
def _update_holds(holds: Floats, overlap: Floats) -> int:
    """Let go of the nodes with no partner, so that they follow the rest. It returns how many have changed."""
    changed = 0
    for i in range(len(overlap)):
        hold = 1.0 if overlap[i] > 0.02 else LEAST_HOLD
        changed, holds[i] = changed + (hold != holds[i]), hold
    return changed


@inner_kernel
def _diagonal(side: Side, holds: Floats, data_weight: float) -> Floats:
    out = np.empty(len(side.frames))
    for i in range(len(out)):
        out[i] = data_weight * side.nodes.mass[i] * holds[i] + side.nodes.pin_holds[i]
    return out


@inner_kernel
def _deform(
    laid: Side,
    under: Side,
    system: Factors,
    data_weight: float,
    holds: Floats,
    steps: Steps,
    scale: float,
    best: Floats,
    step: int,
) -> None:
    """Find the `best` positions for the present rotations and partners, and coast on past them.

    The pairs' weights are folded into the goals, which keeps the system's matrix, and its factors, the same.
    """
    nodes, frames, mass = laid.nodes, laid.frames, laid.nodes.mass
    pulls = _pulls(laid, under, 0.0 if steps.partners == FIXED else PLANE_SHARE, scale, steps.is_partial)
    points = np.empty((len(frames), 4))
    rotate_edges(nodes.edges, frames, scale, points)
    for i in range(len(frames)):
        hold = mass[i] * holds[i]
        goal = load(frames, 16 * i + 12, 4) + load(pulls, 8 * i, 4) / max(
            pulls[i, 1, 0], 2 * hold * scale * scale
        )
        points[i, 3] = 0.0
        for axis in range(3):
            points[i, axis] += data_weight * hold * goal[axis]
    for mark in range(len(nodes.pins)):
        i = nodes.pins[mark]
        offset = scale * (load(nodes.pin_points, 4 * mark, 4) - load(nodes.points, 4 * i, 4))
        goal = load(under.nodes.pin_points, 4 * mark, 4) - row_sum(
            repeated(offset) * load(frames, 16 * i, 16)
        )
        for axis in range(3):
            points[i, axis] += PIN_STIFFNESS * goal[axis]
    lane = np.int64(0)  # not a literal, for which numba would compile the solve once more
    substitute(system, points, (lane, lane, lane, lane))
    momentum = steps.momentum * (step + 1 < steps.repeats)
    for i in range(len(frames)):
        for axis in range(3):
            last = best[i, axis] if step else frames[i, 3, axis]
            best[i, axis] = points[i, axis]
            frames[i, 3, axis] = points[i, axis] + momentum * (points[i, axis] - last)


@inner_kernel
def _pulls(laid: Side, under: Side, plane_share: float, scale: float, is_partial: bool) -> Floats:
    """(n, 2, 4) for each laid node, the sums of the weighted ways to its partners, and of the weights."""
    (here, _, frames, forward, our_overlap, _), (there, _, _, backward, their_overlap, _) = laid, under
    pulls, heeds_rims = np.empty((len(frames), 2, 4), np.float32), is_partial and plane_share > 0

    def pull(i: int, j: int, weight: float, on_rim: bool) -> None:
        if is_partial:
            weight *= like_exposure(here.exposure[i], there.exposure[j])
        gap, normal = (
            load(there.points, 4 * j, 4) - load(frames, 16 * i + 12, 4),
            load(there.normals, 4 * j, 4),
        )
        # A rim draws nothing along the surface, or what lies beyond it would be sucked in.
        share = np.float32(1.0 if heeds_rims & on_rim else plane_share)
        way = gap - share * (total(normal * normal) * gap - total(gap * normal) * normal)
        store(pulls, 8 * i, load(pulls, 8 * i, 4) + weight * way)
        pulls[i, 1, 0] += weight

    for i in range(len(forward)):
        store(pulls, 8 * i, filled(np.float32(0), 8))
        pull(i, forward[i], here.mass[i] * our_overlap[i] * scale * scale, there.rim[forward[i]])
    for j in range(len(backward)):
        if their_overlap[j] > 0:
            pull(backward[j], j, there.mass[j] * their_overlap[j], here.rim[backward[j]])
    return pulls


@inner_kernel
def _measure_scale(side: Side, points: Floats) -> float:
    """The size at which the edges in the overlap are, on the whole, as long at the `points` as at rest."""
    (starts, others, weights, _), rest_points, overlap = side.nodes.edges, side.nodes.points, side.overlap
    now = rest = filled(np.float32(1e-30), 4)
    for i in range(len(overlap)):
        for edge in range(starts[i], starts[i + 1]):
            span = load(points, 4 * i, 4) - load(points, 4 * others[edge], 4)
            own = load(rest_points, 4 * i, 4) - load(rest_points, 4 * others[edge], 4)
            weight = overlap[i] * weights[edge]
            now, rest = now + weight * span * span, rest + weight * own * own
    return np.sqrt((now[0] + now[1] + now[2]) / total(rest))
