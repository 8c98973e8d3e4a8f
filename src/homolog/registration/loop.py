"""The one loop: find partners, weigh them, deform towards them. It is compiled whole."""

from typing import NamedTuple

import numpy as np

from homolog.arrays import Floats
from homolog.compute import inner_kernel, kernel
from homolog.geometry.arap import factorize_system, fit_rotations, rotated_edges
from homolog.geometry.ldl import Pattern
from homolog.geometry.neighbors import closest_both_ways
from homolog.geometry.solver import Factors, substitute
from homolog.lanes import load, store, total
from homolog.registration.partners import (
    PIN_STIFFNESS,
    Side,
    empty_keys,
    estimate_overlap,
    follow,
    like_exposure,
    place_keys,
)

PLANE_SHARE = 0.8  # of the pull towards a partner that acts only along its normal, and so lets points slide
LEAST_HOLD = 0.02  # the inertia of a node with no partner, beside 1 for the pull on a node with one
FIXED, FOLLOW, SEEK = range(3)


class Steps(NamedTuple):
    """A `Stage`, for one of its data weights, with what the `Pair` allows."""

    data_weight: float
    repeats: int
    rings: int
    normal_weight: float
    momentum: float
    partners: int
    reach: float
    trip: float
    is_partial: bool
    least_scale: float
    most_scale: float


@kernel
def run_steps(
    source: Side, target: Side, systems: tuple[Factors, Factors], pattern: Pattern, steps: Steps, scale: float
) -> float:
    """Alternate choosing partners with deforming towards them, and return the source's scale.

    `systems` are both sides' factors when every node has a partner. A partial fit makes its own.
    """
    two_way, (system, back_system) = len(target.points) > 0, systems
    dimensions = (12 if two_way else 6) + source.traits.shape[1]
    ours, theirs = empty_keys(source, dimensions), empty_keys(target, dimensions)
    before = source.points.copy(), target.points.copy()
    holds, back_holds = np.ones(len(ours)), np.ones(len(theirs))
    for step in range(steps.repeats):
        if step:
            _coast(source, before[0], steps.momentum, steps.rings)
            _coast(target, before[1], steps.momentum, steps.rings)
        if steps.partners != FIXED:
            place_keys(ours, theirs, source, target, steps.normal_weight * scale, np.int64(0))
            if two_way:
                place_keys(theirs, ours, target, source, steps.normal_weight, np.int64(6))
            if steps.partners == SEEK and step % 3 == 0:
                closest_both_ways(ours, theirs, dimensions, source.partners, target.partners)
                source.overlap.fill(1.0)
                target.overlap.fill(1.0)
            else:
                follow(ours, theirs, source, target, steps.is_partial)
                follow(theirs, ours, target, source, steps.is_partial)
        estimate_overlap(source, target, scale, steps.reach, steps.trip, steps.is_partial)
        if steps.is_partial and step % 3 == 0 and _update_holds(holds, source.overlap) + (step == 0):
            system = factorize_system(
                source.nodes.edges, pattern, _diagonal(source, holds, steps.data_weight)
            )
        _deform(source, target, system, holds, steps, scale)
        if two_way:
            _deform(target, source, back_system, back_holds, steps, scale)
        if steps.partners != FIXED and steps.least_scale < steps.most_scale:
            scale = min(max(_measure_scale(source), steps.least_scale), steps.most_scale)
    _coast(source, before[0], 0.0, steps.rings)
    _coast(target, before[1], 0.0, steps.rings)
    return scale


@inner_kernel
def _coast(side: Side, before: Floats, momentum: float, rings: int) -> None:
    """Carry the pose on in the direction of its last step, with rotations to suit."""
    points = side.points
    for i in range(len(points)):
        now = load(points, 3 * i, 3)
        store(points, 3 * i, now + momentum * (now - load(before, 3 * i, 3)))
        store(before, 3 * i, now)
    fit_rotations(side.nodes.edges, points, rings, side.rotations)


@inner_kernel
def _update_holds(holds: Floats, overlap: Floats) -> int:
    """Let go of the nodes with no partner, so that they follow the rest. It returns how many have changed."""
    changed = 0
    for i in range(len(holds)):
        hold = 1.0 if overlap[i] > 0.02 else LEAST_HOLD
        changed, holds[i] = changed + (hold != holds[i]), hold
    return changed


@inner_kernel
def _diagonal(side: Side, holds: Floats, data_weight: float) -> Floats:
    out = np.empty(len(holds))
    for i in range(len(holds)):
        out[i] = data_weight * side.nodes.mass[i] * holds[i] + side.nodes.pin_holds[i]
    return out


@inner_kernel
def _deform(laid: Side, under: Side, system: Factors, holds: Floats, steps: Steps, scale: float) -> None:
    """Move to the best positions for the present rotations and partners.

    The pairs' weights are folded into the goals, which keeps the system's matrix, and its factors, the same.
    """
    nodes, points, rotations, mass = laid.nodes, laid.points, laid.rotations, laid.nodes.mass
    pulls, weights = _pulls(
        laid, under, 0.0 if steps.partners == FIXED else PLANE_SHARE, scale, steps.is_partial
    )
    forces = rotated_edges(nodes.edges, rotations)
    for i in range(len(points)):
        share = 1 / max(weights[i], 2 * mass[i] * holds[i] * scale**2)
        goal = load(points, 3 * i, 3) + share * load(pulls, 3 * i, 3)
        store(points, 3 * i, scale * load(forces, 3 * i, 3) + steps.data_weight * mass[i] * holds[i] * goal)
    for mark in range(len(nodes.pins)):
        i = nodes.pins[mark]
        offset = scale * (load(nodes.pin_points, 3 * mark, 3) - load(nodes.points, 3 * i, 3))
        for axis in range(3):
            rotated = total(load(rotations, 9 * i + 3 * axis, 3) * offset)
            points[i, axis] += PIN_STIFFNESS * (under.nodes.pin_points[mark, axis] - rotated)
    lane = np.int64(0)  # not a literal, for which numba would compile the solve once more
    substitute(system, points, (lane, lane, lane, lane))


@inner_kernel
def _pulls(
    laid: Side, under: Side, plane_share: float, scale: float, is_partial: bool
) -> tuple[Floats, Floats]:
    """For each laid node, the weighted sum of the ways to its partners, both ways, and their weight."""
    n, points, here, there = len(laid.points), laid.points, laid.nodes, under.nodes
    pulls, weights = np.zeros((n, 3)), np.zeros(n)
    for pair in range(n + len(under.partners)):
        if pair < n:
            i, j, weight = pair, laid.partners[pair], laid.nodes.mass[pair] * laid.overlap[pair] * scale**2
        else:
            i, j, weight = under.partners[pair - n], pair - n, there.mass[pair - n] * under.overlap[pair - n]
        if weight == 0:
            continue
        if is_partial:
            weight *= like_exposure(here.exposure[i], there.exposure[j])
        gap, normal = load(there.points, 3 * j, 3) - load(points, 3 * i, 3), load(there.normals, 3 * j, 3)
        # A rim draws nothing along the surface, or what lies beyond it would be sucked in.
        share = plane_share
        if is_partial and plane_share > 0 and (there.rim[j] if pair < n else here.rim[i]):
            share = 1.0
        way = (1 - share * total(normal * normal)) * gap + share * total(gap * normal) * normal
        weights[i] += weight
        store(pulls, 3 * i, load(pulls, 3 * i, 3) + weight * way)
    return pulls, weights


@inner_kernel
def _measure_scale(side: Side) -> float:
    """The size at which the edges in the overlap are, on the whole, as long as at rest."""
    starts, others, weights, spans = side.nodes.edges
    now = rest = 1e-30
    for i in range(len(side.points)):
        for edge in range(starts[i], starts[i + 1]):
            span = load(side.points, 3 * i, 3) - load(side.points, 3 * others[edge], 3)
            weighted = load(spans, 3 * edge, 3)
            now += side.overlap[i] * weights[edge] * total(span * span)
            rest += side.overlap[i] * total(weighted * weighted) / weights[edge]
    return np.sqrt(now / rest)
