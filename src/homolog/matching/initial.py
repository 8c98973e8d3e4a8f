"""What a given map says about its shapes: whether it mirrors, covers only a part, or is already good."""

from dataclasses import replace

import numpy as np

from homolog.arrays import Indices
from homolog.geometry.geodesics import nearest_origin, nearest_preimage
from homolog.geometry.mesh import dots, lengths
from homolog.registration.deformation import COARSE, HOLD, MEDIUM, deform, relax
from homolog.registration.energy import cost, disagreement, energy
from homolog.registration.fit import Fit
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.race import begin
from homolog.registration.starts.anchors import anchor_starts
from homolog.registration.starts.given import from_maps
from homolog.registration.whole import GOOD_FIT, search_whole

REACH = 0.06  # a point this near an image is covered by the map
WHOLE_COVER = 0.85
AS_GOOD = 1.2  # energies within this factor are no evidence that one map is truer than another
AS_GOOD_NEARBY, NEARBY = 1.7, 0.02


def fit_of_maps(pair: Pair, maps: tuple[Indices, Indices]) -> Fit:
    """The two-way fit of the medium levels that maps both ways between the proxies lead to.

    It starts on the coarse levels, where a twisted or torn limb can still work itself free.
    """
    return deform(from_maps(pair, *maps, COARSE), COARSE, MEDIUM)


def complete(partial: Indices, shape: Hierarchy) -> Indices:
    """The map with each unmatched proxy vertex given the partner of the nearest matched one."""
    known = np.flatnonzero(partial >= 0)
    return partial[known[nearest_origin(shape.surface.proxy.graph, known)[0]]]


def invert(forward: Indices, target: Hierarchy) -> Indices:
    """For each of the target's proxy vertices, a vertex whose image is nearest; -1 if none is near."""
    sources = np.flatnonzero(forward >= 0)
    closest, distance = nearest_preimage(target.surface.proxy.graph, forward[sources])
    return np.where(distance < max(REACH, 2 / np.sqrt(len(sources))), sources[closest], -1)


def partial_fit(pair: Pair, forward: Indices) -> Fit | None:
    """The coarse fit near the map, if one shape has been cut and the map leaves much uncovered."""
    backward = invert(forward, pair.target)
    covers = pair.source.fine.mass @ (forward >= 0), pair.target.fine.mass @ (backward >= 0)
    way, there = (pair, forward) if covers[0] > covers[1] else (pair.reverse(), backward)
    both_cut = pair.source.is_cut and pair.target.is_cut
    if not way.source.is_cut or min(covers) >= WHOLE_COVER * (1 if both_cut else max(covers)):
        return None
    images = there[way.source.coarse.vertices]
    nodes = np.argsort(images < 0, kind="stable")[:8]
    anchors = np.column_stack(
        [nodes, way.target.coarse.owner[complete(there, way.source)[way.source.coarse.vertices[nodes]]]]
    )
    starts = anchor_starts(replace(way, is_partial=True), [anchors], rolls=6)
    return begin(starts, COARSE, keep=1)[0].fit


def facing_alike(pair: Pair, maps: tuple[Indices, Indices]) -> Pair:
    """The pair as it is or, if the maps swap inside and outside, with its source mirrored or inside out."""
    fit = from_maps(pair, *maps, COARSE)
    if (
        fit.source.mass @ dots(fit.laid.rotate(fit.source.normals), fit.target.normals[fit.forward.nodes])
        >= 0
    ):
        return pair
    sides = (replace(pair, source=side) for side in (pair.source.mirror_image(), pair.source.inside_out()))
    return min(sides, key=lambda side: energy(relax(from_maps(side, *maps, COARSE), COARSE)))


def repair(fit: Fit) -> Fit:
    """A fit that is clearly better and keeps most of this one, if there is one; else this one."""
    if energy(fit) < GOOD_FIT:
        return fit
    own = cost(fit)
    for other in search_whole(fit.pair, near=fit):
        kept = fit.pair.source.coarse.mass @ (disagreement(fit, other.fit) < 2 * REACH)
        if AS_GOOD * other.cost < own and kept > 0.5:
            return other.fit
    return fit


def held_fit(pair: Pair, forward: Indices) -> Fit:
    """The fine fit that keeps to a map between the proxies, as nearly as a surface can."""
    maps = complete(forward, pair.source), complete(invert(forward, pair.target), pair.target)
    return relax(replace(from_maps(pair, *maps, HOLD), returned=None), HOLD)


def is_as_good(forward: Indices, fit: Fit) -> bool:
    """Whether the given map is as smooth and rigid as the finished `fit`, both taken to vertices."""
    given, found = (energy(held_fit(fit.pair, partners)) for partners in (forward, fit.forward.nodes))
    # The fit minimises this energy, so even the true map scores somewhat worse. That is allowed for only if
    # the two are so close that there is little to gain.
    moved = fit.source.mass @ lengths(fit.target.points[complete(forward, fit.pair.source)] - fit.laid.points)
    return given < (AS_GOOD_NEARBY if moved < NEARBY else AS_GOOD) * found
