"""From a fit of the fine levels to exact spots on both proxies, and which vertices have one."""

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.mesh import Mesh, dots, lengths
from homolog.geometry.spots import Spots, closest_spots
from homolog.registration.fit import Fit

# On a unit-area shape, how far past the other's edge a point may lie and still have a partner. Between
# whole shapes an edge is a hole's, and a point in a small hole is best put on its rim.
PART_REACH, HOLE_REACH = 0.012, 0.07
LONGEST_TRIP = 0.06  # from a vertex to its partner's partner


def exact_spots(fit: Fit) -> tuple[Spots, Spots]:
    """Where each proxy's vertices lie on the other. Both poses have a say."""
    source, target, forward, backward = (
        fit.pair.source.mesh,
        fit.pair.target.mesh,
        fit.forward.nodes,
        fit.backward.nodes,
    )
    on_laid = closest_spots(Mesh(fit.laid.points, source.faces), target.points, backward)
    if fit.returned is None:
        return closest_spots(target, fit.laid.points, forward), on_laid
    on_returned = closest_spots(Mesh(fit.returned.points, target.faces), source.points, forward)
    there = (fit.laid.points + on_returned.sample(target.points)) / 2
    here = (fit.returned.points + on_laid.sample(source.points)) / 2
    return closest_spots(target, there, forward), closest_spots(source, here, backward)


def have_partners(fit: Fit, forward: Spots, backward: Spots) -> tuple[Mask, Mask]:
    """Which vertices of each proxy lie on the other shape, and not beyond its edge."""
    source, target, laid = fit.source, fit.target, fit.laid.points
    ahead, behind = (
        lengths(forward.sample(target.points) - laid),
        lengths(backward.sample(laid) - target.points),
    )
    our_ends, their_ends = target.rim[forward.vertices], source.rim[backward.vertices]
    if fit.pair.is_partial and not any(each.surface.is_cut for each in (fit.pair.source, fit.pair.target)):
        # Only contacts were cut, so nothing is missing.
        return np.ones(len(source), bool), np.ones(len(target), bool)
    if not fit.pair.is_partial:
        return (ahead < HOLE_REACH) | ~our_ends, (behind < HOLE_REACH) | ~their_ends

    def returns(there: Spots, back: Spots, points: Floats, normals: Floats) -> Mask:
        """Another limb may pass close by, so a vertex counts only if its partner leads back to it."""
        near = lengths(back.sample(points)[there.vertices] - points) < LONGEST_TRIP
        return near & (dots(normals[back.vertices[there.vertices]], normals) > 0)

    reach = PART_REACH * fit.scale
    ours = (fit.forward.inside | returns(forward, backward, source.points, source.normals)) & (
        (ahead < reach) | ~our_ends
    )
    theirs = returns(backward, forward, target.points, target.normals) & (
        (behind < reach) | (fit.backward.inside & ~their_ends)
    )
    return ours | (not target.rim.any()), theirs
