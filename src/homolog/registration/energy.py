"""How good a fit is, and how two fits differ."""

import math
from typing import NamedTuple

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import kernel
from homolog.geometry.arap import Edges
from homolog.lanes import load, repeated, row_sum, total
from homolog.registration.fit import Fit, Partners
from homolog.registration.hierarchy import COARSE_NODES, EXPOSURE, FEATURES, MASS, SALIENCE, Level
from homolog.registration.loop import PLANE_SHARE
from homolog.registration.partners import INSIDE, like_exposure

# Strain, distance to the surface, and disagreement of normals and of features. The floors are about what
# two meshings of one shape leave, so that noise cannot decide between two near-perfect fits.
TERM_FLOORS = (3e-3, 1e-5, 1e-2, 2e-5)
TERM_SHARES = (0.36, 0.125, 0.28, 0.235)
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


class Misfit(NamedTuple):
    """Means over a fit's overlap.

    Attributes:
        strain, gap, normals, features: the terms of its `energy`.
        exposure: how far partners differ in it.
        sharp, broad: the correlation of fine and of broad curvature between partners.
    """

    strain: float
    gap: float
    normals: float
    features: float
    exposure: float
    sharp: float
    broad: float


def cost(fit: Fit) -> float:
    """What ranks fits: their energy, with further cues, made comparable between different overlaps.

    Any two smooth patches fit each other, so a fit also counts by how well curvature correlates in it. A head
    and a tail may be alike, but one hides less of itself, so it counts by how alike exposure is too.
    """
    misfit, shares = _misfit(fit), overlaps(fit)
    sharp, broad = (1.02 - min(each, BEST_CORRELATION) for each in _beyond_chance(fit, misfit, shares[0]))
    value = _energy(fit, misfit) * (sharp / 0.4) ** 0.5 * ((misfit.exposure + 0.02) / 0.08) ** 0.3
    if not fit.pair.is_partial:
        torn = torn_share(fit) if len(fit.source) >= COARSE_NODES else 0.0  # sparser nodes cannot tell
        return value * (1 + torn / FEW_TEARS) ** 0.3 * (1 if fit.returned else ONE_WAY_HANDICAP)
    overlap = (max(shares) + 1e-3) ** -0.4 * math.exp(TEAR_COST * sum(tears(fit)))
    return value * PART_HANDICAP * (broad / 0.2) ** 0.5 * overlap


def correlations(fit: Fit) -> Floats:
    """(2,) of fine and of broad curvature, between each node and its partner, over the overlap."""
    return np.array(_beyond_chance(fit, _misfit(fit), overlaps(fit)[0]))


def energy(fit: Fit, *, within: Mask | None = None) -> float:
    """Lower is better. It is a geometric mean, so only ratios matter, and only on like levels.

    The search pairs tips by geodesic distance, which cannot see a half turn. These terms can: a body
    turned front for back must bend its knees, feet and face the wrong way. `within` confines them to some
    source nodes and their partners.
    """
    return _energy(fit, _misfit(fit, within), within)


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
        return _parting(partners.nodes, partners.overlap, here.mass, here.exposure, there.exposure, there.rim)

    return length(fit.forward, fit.source, fit.target), length(
        fit.backward, fit.target, fit.source
    ) / fit.scale


@kernel
def _parting(
    partners: Indices, overlap: Floats, mass: Floats, ours: Floats, theirs: Floats, rim: Mask
) -> float:
    length = 0.0
    for i in range(len(partners)):
        if 0 < overlap[i] <= INSIDE and not rim[partners[i]]:
            length += np.sqrt(mass[i]) * like_exposure(ours[i], theirs[partners[i]])
    return length


def strain_of(fit: Fit) -> Floats:
    """(n,) at each source node, for a unit of area."""
    return _measure(fit, np.ones(len(fit.source)), np.zeros(len(fit.target)))[1]


def _beyond_chance(fit: Fit, misfit: Misfit, overlap: float) -> tuple[float, float]:
    area = fit.scale**2 * overlap
    return misfit.sharp * area / (area + CHANCE_AREA), misfit.broad * area / (area + CHANCE_AREA)


def _energy(fit: Fit, misfit: Misfit, within: Mask | None = None) -> float:
    """Its terms are the means over both shapes, or over the source alone if only that has been laid."""
    terms: tuple[float, ...] = misfit[:4]
    if fit.returned and not fit.pair.is_partial:
        ours, theirs = _weights(fit, within)
        if theirs.any():
            back = _measure(fit.reverse(), theirs, ours)[0]
            terms = tuple((one + other) / 2 for one, other in zip(terms, back, strict=False))
    # Colours that agree speak for a fit. Colours that do not may just be other clothes, and say nothing.
    colors = min((1.03 - fit.compared_colors[2]) / 0.7, 1) ** 0.4
    return colors * math.prod(
        (term + floor) ** share for term, floor, share in zip(terms, TERM_FLOORS, TERM_SHARES, strict=True)
    )


def _weights(fit: Fit, within: Mask | None) -> tuple[Floats, Floats]:
    ours, theirs = fit.shares, np.zeros(len(fit.target)) if fit.pair.is_partial else fit.target.mass
    return (ours, theirs) if within is None else (ours * within, theirs * within[fit.backward.nodes])


def _misfit(fit: Fit, within: Mask | None = None) -> Misfit:
    return _measure(fit, *_weights(fit, within))[0]


def _measure(fit: Fit, ours: Floats, theirs: Floats) -> tuple[Misfit, Floats]:
    """The misfit under weights on each level's nodes, and the strain at those of the source's."""
    here, there, strains = fit.source, fit.target, np.empty(len(fit.source))
    sums = _sums(
        here.edges,
        here.traits,
        there.traits,
        fit.laid.frames,
        fit.forward.nodes,
        fit.backward.nodes,
        ours,
        theirs,
        fit.scale,
        strains,
    ).tolist()
    area, strain, features, exposure, salience, tip_strain, normals, gap, both_areas, *moments = sums
    means = (
        (strain / area) ** 1.2 * (tip_strain / salience) ** 0.4,
        gap / both_areas,
        normals / salience,
        (features / area) ** 2,
    )
    sharp, broad = (_correlation(*(each / area for each in moments[band::2])) for band in (0, 1))
    return Misfit(*means, exposure / area, sharp, broad), strains


def _correlation(x: float, y: float, xx: float, yy: float, xy: float) -> float:
    return (xy - x * y) / math.sqrt((xx - x * x + FAINT) * (yy - y * y + FAINT))


@kernel
def _sums(
    edges: Edges,
    here: Floats,
    there: Floats,
    frames: Floats,
    forward: Indices,
    backward: Indices,
    ours: Floats,
    theirs: Floats,
    scale: float,
    strains: Floats,
) -> Floats:
    """The weighted sums that `_measure` names, from both levels' `traits`. Gaps are as the loop feels them.

    Strain and features are averaged by their roots, so one bent joint cannot outweigh a twisted waist.
    Normals, and strain again, count for more on thin and pointed parts: a face, hand or foot tells front
    from back, and a tail from a leg.
    """
    (starts, others, weights, spans), width, sums = edges, here.shape[1], np.empty(19)
    sums[:] = 0.0

    def gap(i: int, j: int) -> float:
        way, normal = load(there, width * j, 4) - load(frames, 16 * i + 12, 4), load(there, width * j + 4, 4)
        return (1 - PLANE_SHARE * total(normal * normal)) * total(way * way) + PLANE_SHARE * total(
            way * normal
        ) ** 2

    for i in range(len(forward)):
        if ours[i] == 0:
            continue
        j, share, frame, strain, unlike = forward[i], ours[i], load(frames, 16 * i, 16), 0.0, 0.0
        for edge in range(starts[i], starts[i + 1]):
            moved = load(frames, 16 * i + 12, 4) - load(frames, 16 * others[edge] + 12, 4)
            miss = moved * (weights[edge] / scale) - row_sum(repeated(load(spans, 4 * edge, 4)) * frame)
            strain += total(miss * miss) / weights[edge]
        for column in range(FEATURES, width):
            unlike += (here[i, column] - there[j, column]) ** 2
        turned = row_sum(repeated(load(here, width * i + 4, 4)) * frame) - load(there, width * j + 4, 4)
        strains[i], salience = strain / (2 * here[i, MASS]), share * here[i, SALIENCE]
        terms = (
            share,
            share * np.sqrt(strains[i]),
            share * np.sqrt(unlike),
            share * abs(here[i, EXPOSURE] - there[j, EXPOSURE]),
            salience,
            salience * strains[i],
            salience * total(turned * turned),
            share * gap(i, j) / (scale * scale),
            share,
        )
        for term in range(9):
            sums[term] += terms[term]
        for band in range(2):
            x, y = here[i, FEATURES + band], there[j, FEATURES + band]
            moments = x, y, x * x, y * y, x * y
            for moment in range(5):
                sums[9 + 2 * moment + band] += share * moments[moment]
    for j in range(len(backward)):
        if theirs[j] > 0:
            sums[7], sums[8] = sums[7] + theirs[j] * gap(backward[j], j), sums[8] + theirs[j]
    return sums


def disagreement(one: Fit, other: Fit) -> Floats:
    """For each coarse node of `one`'s source, the geodesic distance between its two partners, in its size.

    A node with a partner in one fit alone is far off. One with a partner in neither is not off at all.
    """
    source, target = one.pair.source, one.pair.target
    first, has_first = one.coarse_images[0]
    second, has_second = other.coarse_images[other.pair.source.surface is not source.surface]
    distances = target.distances[first, second] / one.scale
    return np.where(has_first & has_second, distances, np.where(has_first | has_second, ONE_SIDED, 0.0))
