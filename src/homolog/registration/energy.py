"""How good a fit is, and how two fits differ."""

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import kernel
from homolog.lanes import load, repeated, row_sum, total
from homolog.registration.fit import Fit, Partners
from homolog.registration.hierarchy import COARSE_NODES, Level
from homolog.registration.loop import PLANE_SHARE
from homolog.registration.partners import Nodes, like_exposure

# Strain, distance to the surface, and disagreement of normals and of features. The floors are about what
# two meshings of one shape leave, so that noise cannot decide between two near-perfect fits.
TERM_FLOORS = np.array([3e-3, 1e-5, 1e-2, 2e-5])
TERM_SHARES = np.array([0.36, 0.125, 0.28, 0.235])
# A part may choose its size and ignore the rest, so it has to fit this many times better than the whole.
PART_HANDICAP = 1.5
ONE_WAY_HANDICAP = 1.6  # unlike animals gain up to 1.5 times by being fitted only one way
TORN_GAP = 0.13  # along the surface between two neighbours' partners, beyond three nodes' width
FEW_TEARS = 0.005  # the share of torn edges that raises a cost by a quarter
TEAR_COST = 0.15  # for each unit of length
BEST_CORRELATION = 0.92  # above this, meshing decides
CHANCE_AREA = 0.01  # an overlap this small has so few bumps that half of its correlation is chance
ONE_SIDED = 0.2  # how far apart two fits put a node that has a partner in only one of them
FAINT = 2e-5  # a variance of the features that is mostly noise


def cost(fit: Fit) -> float:
    """What ranks fits: their energy, with further cues, made comparable between different overlaps.

    Any two smooth patches fit each other, so a fit also counts by how well curvature correlates in it. A head
    and a tail may be alike, but one hides less of itself, so it counts by how alike exposure is too.
    """
    sharp, broad = 1.02 - np.minimum(correlations(fit), BEST_CORRELATION)
    unlike = fit.shares @ np.abs(fit.source.exposure - fit.target.exposure[fit.forward.nodes]) + 0.02
    value = float(energy(fit) * (sharp / 0.4) ** 0.5 * (unlike / 0.08) ** 0.3)
    if not fit.pair.is_partial:
        torn = torn_share(fit) if len(fit.source) >= COARSE_NODES else 0.0  # sparser nodes cannot tell
        return float(value * (1 + torn / FEW_TEARS) ** 0.3 * (1 if fit.returned else ONE_WAY_HANDICAP))
    overlap = (max(overlaps(fit)) + 1e-3) ** -0.4 * np.exp(TEAR_COST * sum(tears(fit)))
    return float(value * PART_HANDICAP * (broad / 0.2) ** 0.5 * overlap)


def correlations(fit: Fit) -> Floats:
    """(2,) of fine and of broad curvature, between each node and its partner, over the overlap."""
    both = np.concatenate(
        [fit.source.features.T[:2], fit.target.features.T[:2].take(fit.forward.nodes, axis=1)]
    )
    both -= (both @ fit.shares)[:, None]
    covariance, area = (both * fit.shares) @ both.T, fit.scale**2 * overlaps(fit)[0]
    spreads = covariance.diagonal() + FAINT
    return covariance.diagonal(2) / np.sqrt(spreads[:2] * spreads[2:]) * (area / (area + CHANCE_AREA))


def energy(fit: Fit, *, within: Mask | None = None) -> float:
    """Lower is better. It is a geometric mean, so only ratios matter, and only on like levels.

    The search pairs tips by geodesic distance, which cannot see a half turn. These terms can: a body
    turned front for back must bend its knees, feet and face the wrong way.
    """
    # Colours that agree speak for a fit. Colours that do not may just be other clothes, and say nothing.
    colors = min((1.03 - fit.compared_colors[2]) / 0.7, 1) ** 0.4
    return float(colors * np.prod((terms(fit, within) + TERM_FLOORS) ** TERM_SHARES))


def overlaps(fit: Fit) -> tuple[float, float]:
    """The share of the source's area that has a partner, and of the target's."""
    return float(fit.source.mass @ fit.forward.inside), float(fit.target.mass @ fit.backward.inside)


def torn_share(fit: Fit) -> float:
    """The share of edges whose ends have partners far apart, on each shape that is laid on the other."""

    def share(way: Fit) -> float:
        (tails, heads), target, inside = way.source.ends, way.pair.target, way.has_partner
        rows = target.geodesics(way.target).rows[way.forward.nodes]
        torn = target.distances[rows[tails], rows[heads]] > TORN_GAP + 3 * len(way.source) ** -0.5
        return np.count_nonzero(torn & inside[tails] & inside[heads]) / max(len(torn), 1)

    return (share(fit) + share(fit.reverse())) / 2 if fit.returned else share(fit)


def tears(fit: Fit) -> tuple[float, float]:
    """On the source and on the target, the length along which the overlap ends though neither shape does."""

    def length(partners: Partners, here: Level, there: Level) -> float:
        parting = (partners.overlap > 0) & ~partners.inside & ~there.rim[partners.nodes]
        return float(
            np.sqrt(here.mass[parting])
            @ like_exposure(here.exposure, there.exposure[partners.nodes])[parting]
        )

    return length(fit.forward, fit.source, fit.target), length(
        fit.backward, fit.target, fit.source
    ) / fit.scale


def terms(fit: Fit, within: Mask | None = None) -> Floats:
    """(4,) their means over the overlap: on both shapes, or on the source alone if only that has been laid.

    `within` confines them to some source nodes and their partners.
    """
    ours, theirs = fit.shares, fit.target.mass * (not fit.pair.is_partial)
    if within is not None:
        ours, theirs = ours * within, theirs * within[fit.backward.nodes]
    if fit.returned is None or not theirs.any():
        return _means(fit, ours, theirs)
    return (_means(fit, ours, theirs) + _means(fit.reverse(), theirs, ours)) / 2


def strain_of(fit: Fit) -> Floats:
    """(n,) at each source node, for a unit of area."""
    return fit.source.strain(fit.laid, fit.scale) / fit.source.mass


def _means(fit: Fit, ours: Floats, theirs: Floats) -> Floats:
    """Strain and features are averaged by their roots, so one bent joint cannot outweigh a twisted waist.

    Normals, and strain again, count for more on thin and pointed parts: a face, hand or foot tells front
    from back, and a tail from a leg.
    """
    source, target, strain = fit.source, fit.target, strain_of(fit)
    gaps, normals, back = _mismatches(
        source.nodes, target.nodes, fit.laid.frames, fit.forward.nodes, fit.backward.nodes
    )
    apart = np.square(source.features - target.features.take(fit.forward.nodes, axis=0))
    area, weights = ours.sum(), ours * source.salience
    broad_strain, features = (ours @ np.sqrt([strain, apart @ np.ones(apart.shape[1])]).T / area) ** 2
    gap, weight = (ours @ gaps / fit.scale**2 + theirs @ back) / (area + theirs.sum()), weights.sum()
    tip_strain = weights @ strain / weight
    return np.array([broad_strain**0.6 * tip_strain**0.4, gap, weights @ normals / weight, features])


@kernel
def _mismatches(
    source: Nodes, target: Nodes, frames: Floats, forward: Indices, backward: Indices
) -> tuple[Floats, Floats, Floats]:
    """Squares of the (n,) gaps as the loop feels them, the (n,) errors of normals, and the (m,) gaps back."""
    gaps, normals, back = np.empty(len(forward)), np.empty(len(forward)), np.empty(len(backward))

    def gap(i: int, j: int) -> float:
        way, normal = (
            load(target.points, 4 * j, 4) - load(frames, 16 * i + 12, 4),
            load(target.normals, 4 * j, 4),
        )
        return (1 - PLANE_SHARE * total(normal * normal)) * total(way * way) + PLANE_SHARE * total(
            way * normal
        ) ** 2

    for i in range(len(forward)):
        turned = row_sum(repeated(load(source.normals, 4 * i, 4)) * load(frames, 16 * i, 16))
        apart = turned - load(target.normals, 4 * forward[i], 4)
        gaps[i], normals[i] = gap(i, forward[i]), total(apart * apart)
    for j in range(len(backward)):
        back[j] = gap(backward[j], j)
    return gaps, normals, back


def disagreement(one: Fit, other: Fit) -> Floats:
    """For each coarse node of `one`'s source, the geodesic distance between its two partners, in its size.

    A node with a partner in one fit alone is far off. One with a partner in neither is not off at all.
    """
    source, target = one.pair.source, one.pair.target

    def images(fit: Fit) -> tuple[np.ndarray, Mask]:
        same_way = fit.pair.source.surface is source.surface
        here, there, partners = (
            (fit.source, fit.target, fit.forward) if same_way else (fit.target, fit.source, fit.backward)
        )
        node = here.owner[source.coarse.vertices]
        return target.coarse.owner[there.vertices[partners.nodes[node]]], partners.inside[node] | (
            not fit.pair.is_partial
        )

    (first, has_first), (second, has_second) = images(one), images(other)
    distances = target.distances[first, second] / one.scale
    return np.where(has_first & has_second, distances, np.where(has_first | has_second, ONE_SIDED, 0.0))
