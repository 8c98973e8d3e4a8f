"""The search for a fit in which the shapes share only part of their surface."""

from dataclasses import replace

import numpy as np

from homolog.compute import in_parallel
from homolog.registration.deformation import COARSE, GLANCE, MEDIUM, SCALES, Stage, deform
from homolog.registration.energy import PART_HANDICAP, cost, disagreement, overlaps
from homolog.registration.fit import Fit
from homolog.registration.pair import Pair
from homolog.registration.race import SAME_MAP, Candidate, advance, begin, best_fits, contenders, distinct
from homolog.registration.rigid import as_one_object
from homolog.registration.starts.anchors import PART_NODES, anchor_starts, anchors_of
from homolog.registration.starts.axes import axes
from homolog.registration.starts.inside import inside
from homolog.registration.starts.patches import patches
from homolog.registration.starts.tips import tips

PART_STARTS = (inside, tips, axes)
GLIMPSE = Stage(PART_NODES, (300,), 6, momentum=0.7, reach=GLANCE.reach, trip=GLANCE.trip)
PLACES, PLACE_APART = 4, 0.35  # at which a part is rolled, and the mean distance between two of them
SURELY_WHOLE = 0.0015  # a cost that leaves a part no room to win
SUSPECT = 0.02  # and one above which parts are sought even between shapes that are cut alike
LARGEST_PART = 0.92  # with less missing from either, the shapes fit as wholes
MOST_OF_IT, ALL_OF_IT = 0.8, 0.95
PART_RACE = 1.5


def partial_fits(pairs: list[Pair], wholes: list[Candidate]) -> list[Candidate]:
    """The best with either shape as the smaller, and any of those that is exact as a rigid fit.

    A partial fit is one-way, and so has the lower energy. The whole one is therefore let go as a partial one
    too. If that still covers both shapes, the whole one has earned its cost.
    """

    def finish(fit: Fit) -> Fit:
        return deform(fit if fit.scale < 1.1 else deform(fit.reverse(), COARSE), MEDIUM)

    def let_go(fit: Fit) -> Fit:
        partial = replace(
            fit, pair=replace(fit.pair, is_partial=True), returned=None, scale=fit.pair.scale or 1.0
        )
        return finish(deform(partial, COARSE))

    whole, first = wholes[0], wholes[0].fit
    found = in_parallel(lambda each: Candidate.of(let_go(each.fit)), wholes[:2])
    cut_alike = first.pair.source.is_cut == first.pair.target.is_cut
    if whole.cost > (SUSPECT if cut_alike and _is_whole(found[0].fit, first) else SURELY_WHOLE):
        readings = [replace(way, is_partial=True) for each in pairs for way in (each, each.reverse())]
        coarse: list[Candidate] = []
        for way in sorted(readings, key=lambda way: not way.source.is_cut):
            # A closed shape is seldom the part, so it is tried as one only if nothing else has done well.
            is_needed = way.source.is_cut or min((each.cost for each in coarse), default=np.inf) > SUSPECT
            coarse += search_partial(way) if is_needed and (way.scale or 0) < SCALES[1] else []
        found += best_fits(contenders(distinct(coarse, 3), within=PART_RACE), finish, keep=3)
    rigid = [
        Candidate(fit, cost(fit) / PART_HANDICAP)
        for fit in in_parallel(as_one_object, [each.fit for each in found])
        if fit
    ]
    found = [each for each in found if not _sheds_a_limb(each.fit, first)]
    return rigid + [Candidate(first, each.cost) if _is_whole(each.fit, first) else each for each in found]


def search_partial(pair: Pair) -> list[Candidate]:
    """Different one-way fits on the coarse levels, best first."""
    kinds = PART_STARTS if pair.source.is_cut else ()
    found = distinct([each for propose in kinds for each in begin(propose(pair), GLIMPSE, keep=14)], 14)
    grown = begin(patches(pair), keep=8, share=0.2)
    found = advance(found + grown, GLANCE, keep=12)
    # A limb in the right place may be rolled the wrong way, and then fits worse than one on the other side.
    places = [anchors_of(each.fit) for each in distinct(found, PLACES, apart=PLACE_APART)]
    again = begin(anchor_starts(pair, places, rolls=6), GLIMPSE, keep=4)
    return advance(distinct(found + advance(again, GLANCE, keep=4), 4), COARSE, keep=4)


def _is_whole(fit: Fit, whole: Fit) -> bool:
    """Whether a partial fit leaves out little of either shape, and is much the same as the whole one."""
    return min(overlaps(fit)) > LARGEST_PART and _is_like(fit, whole)


def _sheds_a_limb(fit: Fit, whole: Fit) -> bool:
    """Whether it gains on the whole fit by dropping what is hard, though the other shape lacks nothing."""
    shares, others = overlaps(fit), (fit.pair.target, fit.pair.source)
    sheds = [not other.is_cut and share < ALL_OF_IT for share, other in zip(shares, others, strict=True)]
    return any(sheds) and min(shares) > MOST_OF_IT and _is_like(fit, whole)


def _is_like(fit: Fit, whole: Fit) -> bool:
    return bool(whole.pair.source.coarse.mass @ disagreement(whole, fit) < SAME_MAP)
