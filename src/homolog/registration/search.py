"""Finding a fit from nothing: try many starts briefly, and give more steps only to the best."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

import numpy as np

from homolog.compute import in_parallel
from homolog.registration.deformation import COARSE, GLANCE, MEDIUM, SCALES, UNFOLD, Stage, deform
from homolog.registration.energy import PART_HANDICAP, cost, disagreement, energy, overlaps
from homolog.registration.fit import Fit
from homolog.registration.pair import Pair
from homolog.registration.rigid import as_one_object
from homolog.registration.starts.anchors import PART_NODES, Start, anchor_starts, anchors_of
from homolog.registration.starts.axes import axes
from homolog.registration.starts.inside import inside
from homolog.registration.starts.patches import patches
from homolog.registration.starts.tips import by_roots, distinct_pairings, tips
from homolog.registration.starts.twists import untwist

WHOLE_STARTS = (tips, axes)
PART_STARTS = (inside, tips, axes)

GLIMPSE = Stage(PART_NODES, (300,), 6, momentum=0.7, reach=GLANCE.reach, trip=GLANCE.trip)
PLACES, PLACE_APART = 4, 0.35  # at which a part is rolled, and the mean distance between two of them
GLANCES = 8  # that go on to the coarse levels
# Wrinkles can lock a skirt or a trunk in a twist, which a slack fit on position alone lets out.
SLACKEN = replace(COARSE, data_weights=(30, 100), feature_weight=0.0)
SAME_MAP = 0.08  # mean geodesic distance within which two fits are much the same
GOOD_FIT = 0.007  # an energy below which no limb is out of place
IN_THE_RUNNING, CLOSE_RACE = 1.2, 1.08  # costs, over the best
SURELY_WHOLE = 0.0015  # a cost that leaves a part no room to win
SUSPECT = 0.02  # and one above which parts are sought even between shapes that are cut alike
LARGEST_PART = 0.92  # with less missing from either, the shapes fit as wholes
MOST_OF_IT, ALL_OF_IT = 0.8, 0.95
PART_RACE = 1.5

Entry = TypeVar("Entry")


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    cost: float

    @staticmethod
    def of(fit: Fit) -> "Candidate":
        return Candidate(fit, cost(fit))


def search(pair: Pair) -> list[Candidate]:
    """Different fits on the medium levels, best first: of the shapes as wholes, and in part either way."""
    pairs = [pair]
    if pair.source.is_sheet or pair.target.is_sheet:
        pairs.append(replace(pair, source=pair.source.inside_out()))
    found = [candidate for each in pairs for candidate in search_whole(each)]
    found = _distinct(found, len(found))
    if pair.source.is_cut or pair.target.is_cut:
        found += _partial_fits(pairs, found)
    return _distinct(found, len(found))


def _partial_fits(pairs: list[Pair], wholes: list[Candidate]) -> list[Candidate]:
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
        found += best_fits(contenders(_distinct(coarse, 3), within=PART_RACE), finish, keep=3)
    rigid = [
        Candidate(fit, cost(fit) / PART_HANDICAP)
        for fit in in_parallel(as_one_object, [each.fit for each in found])
        if fit
    ]
    found = [each for each in found if not _sheds_a_limb(each.fit, first)]
    return rigid + [Candidate(first, each.cost) if _is_whole(each.fit, first) else each for each in found]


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


def search_whole(pair: Pair, *, near: Fit | None = None) -> list[Candidate]:
    """Different fits of the shapes as wholes on the medium levels, best first. With `near`, its close rivals.

    The more open shape is laid on the other: a crouching body may fail to unfold onto an upright one that
    folds onto it with ease.
    """
    way = max(pair, pair.reverse(), key=lambda each: each.source.fine.mass @ each.source.fine.exposure)
    families = WHOLE_STARTS if near is None else [lambda way: _starts_near(near.oriented_as(way))]
    firsts = in_parallel(lambda propose: _begin(propose(way), GLANCE, keep=GLANCES), families)
    glances = _distinct(
        [*_limbs_dealt_again([each for found in firsts for each in found[:4]]), *chain(*firsts)], GLANCES
    )
    found = _two_way(glances)
    if energy(found[0].fit) > GOOD_FIT:
        found = _distinct(found + _two_way(_limbs_dealt_again(found[:2])[:2]), 5)
    fits = contenders(found, within=IN_THE_RUNNING)
    runs = [(fit, (MEDIUM,)) for fit in fits] + [
        (fit, (SLACKEN, COARSE, MEDIUM)) for fit in fits[:2] if fits[1:]
    ]
    found = best_fits(runs, lambda run: deform(run[0], *run[1]), keep=4)
    if len(close := contenders(found, within=CLOSE_RACE)) > 1:
        # A twisted hand can cost the right fit a close race, so each is judged again at its best.
        found = best_fits(close, untwist, keep=4) + found[len(close) :]
    found = [replace(each, fit=each.fit.oriented_as(pair)) for each in found]
    one_way = contenders(glances[:4]) if near is None else [replace(near.oriented_as(way), returned=None)]
    if energy(found[0].fit) > GOOD_FIT and (torn := _torn_fit(one_way, found[0])):
        return [torn]
    return found


def _torn_fit(fits: list[Fit], rival: Candidate) -> Candidate | None:
    """The best that one-way fits lead to, if it is better than a two-way `rival`.

    Where the shape underneath has fused limbs, it cannot be laid on the other without tearing. Laid on, it need
    not move at all: its contacts part, as the two sides of each find their partners on different limbs.
    """
    best = best_fits(fits, lambda fit: deform(fit, UNFOLD, COARSE), keep=1)[0]
    torn = Candidate.of(deform(best.fit, MEDIUM))
    return torn if torn.cost < rival.cost else None


def search_partial(pair: Pair) -> list[Candidate]:
    """Different one-way fits on the coarse levels, best first."""
    found = (
        _begin([start for propose in PART_STARTS for start in propose(pair)], GLIMPSE, keep=14)
        if pair.source.is_cut
        else []
    )
    grown = best_fits(patches(pair), lambda start: start(), keep=8)
    found = _advance(found + grown, GLANCE, keep=12)
    # A limb in the right place may be rolled the wrong way, and then fits worse than one on the other side.
    places = [anchors_of(each.fit) for each in _distinct(found, PLACES, apart=PLACE_APART)]
    again = _begin(anchor_starts(pair, places, rolls=6), GLIMPSE, keep=4)
    return _advance(_distinct(found + _advance(again, GLANCE, keep=4), 4), COARSE, keep=4)


def best_fits(entries: Iterable[Entry], run: Callable[[Entry], Fit], *, keep: int) -> list[Candidate]:
    """The best different fits that `run` makes of the entries, best first."""
    return _distinct(in_parallel(lambda entry: Candidate.of(run(entry)), entries), keep)


def glance_at(starts: list[Start]) -> Candidate:
    return _begin(starts, GLANCE, keep=1)[0]


def contenders(found: list[Candidate], *, within: float = np.inf) -> list[Fit]:
    """The fits whose cost is within a factor of the best's."""
    return [each.fit for each in found if each.cost <= within * found[0].cost]


def _begin(starts: list[Start], stage: Stage, *, keep: int) -> list[Candidate]:
    return best_fits(starts, lambda start: deform(start(), stage), keep=keep)


def _advance(found: list[Candidate], stage: Stage, *, keep: int) -> list[Candidate]:
    return best_fits(found, lambda each: deform(each.fit, stage), keep=keep)


def _two_way(glances: list[Candidate]) -> list[Candidate]:
    return best_fits(glances, lambda each: deform(each.fit.two_way(), UNFOLD, COARSE), keep=4)


def _limbs_dealt_again(found: list[Candidate]) -> list[Candidate]:
    return _begin(by_roots([each.fit for each in found]), GLANCE, keep=GLANCES)


def _starts_near(fit: Fit) -> list[Start]:
    """The pairings that put most tips where the fit does, and the fit's own anchors."""
    pair = fit.pair
    images = pair.target.coarse.owner[fit.vertex_map()[pair.source.coarse.vertices]]

    def departure(anchors: np.ndarray) -> float:
        return float(np.minimum(pair.target.distances[images[anchors[:, 0]], anchors[:, 1]], 0.3).mean())

    return anchor_starts(pair, [*sorted(distinct_pairings(pair), key=departure)[:15], anchors_of(fit)])


def _distinct(candidates: list[Candidate], count: int, *, apart: float = SAME_MAP) -> list[Candidate]:
    """The best few that differ all over, or in a part as small as a foot or a jaw."""

    def differ(one: Fit, other: Fit) -> bool:
        gaps, mass = disagreement(one, other), one.pair.source.coarse.mass
        mass = mass / (one.source.mass @ one.forward.inside + 1e-9 if one.pair.is_partial else 1)
        return bool(mass @ gaps > apart or mass @ (gaps > 3 * apart) > 0.015)

    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: each.cost):
        if len(kept) < count and all(differ(rival.fit, candidate.fit) for rival in kept):
            kept.append(candidate)
    return kept
