"""The search for a fit in which each shape is all of the other."""

from dataclasses import replace
from itertools import chain

import numpy as np

from homolog.compute import in_parallel
from homolog.registration.deformation import COARSE, GLANCE, MEDIUM, UNFOLD, deform
from homolog.registration.energy import energy
from homolog.registration.fit import Fit
from homolog.registration.pair import Pair
from homolog.registration.race import Candidate, begin, best_fits, contenders, distinct
from homolog.registration.starts.anchors import Start, anchor_starts, anchors_of
from homolog.registration.starts.axes import axes
from homolog.registration.starts.tips import by_roots, distinct_pairings, tips
from homolog.registration.starts.twists import untwist

WHOLE_STARTS = (tips, axes)
GLANCES = 8  # that go on to the coarse levels
# Wrinkles can lock a skirt or a trunk in a twist, which a slack fit on position alone lets out.
SLACKEN = replace(COARSE, data_weights=(30, 100), feature_weight=0.0)
GOOD_FIT = 0.007  # an energy below which no limb is out of place
IN_THE_RUNNING, CLOSE_RACE = 1.2, 1.08  # costs, over the best


def search_whole(pair: Pair, *, near: Fit | None = None) -> list[Candidate]:
    """Different fits of the shapes as wholes on the medium levels, best first. With `near`, its close rivals.

    The more open shape is laid on the other: a crouching body may fail to unfold onto an upright one that
    folds onto it with ease.
    """
    way = max(pair, pair.reverse(), key=lambda each: each.source.fine.mass @ each.source.fine.exposure)
    families = WHOLE_STARTS if near is None else [lambda way: _starts_near(near.oriented_as(way))]
    firsts = in_parallel(lambda propose: begin(propose(way), GLANCE, keep=GLANCES, share=0.3), families)
    glances = distinct(
        [*_limbs_dealt_again([each for found in firsts for each in found[:4]]), *chain(*firsts)], GLANCES
    )
    found = _two_way(glances)
    if energy(found[0].fit) > GOOD_FIT:
        found = distinct(found + _two_way(_limbs_dealt_again(found[:2])[:2]), 5)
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
        return [torn, *found]
    return found


def _two_way(glances: list[Candidate]) -> list[Candidate]:
    return best_fits(glances, lambda each: deform(each.fit.two_way(), UNFOLD, COARSE), keep=4)


def _limbs_dealt_again(found: list[Candidate]) -> list[Candidate]:
    return begin(by_roots([each.fit for each in found]), GLANCE, keep=GLANCES)


def _torn_fit(fits: list[Fit], rival: Candidate) -> Candidate | None:
    """The best that one-way fits lead to, if it is better than a two-way `rival`.

    Where the shape underneath has fused limbs, it cannot be laid on the other without tearing. Laid on, it
    need not move at all: its contacts part, as the two sides of each find partners on different limbs.
    """
    best = best_fits(fits, lambda fit: deform(fit, UNFOLD, COARSE), keep=1)[0]
    torn = Candidate.of(deform(best.fit, MEDIUM))
    return torn if torn.cost < rival.cost else None


def _starts_near(fit: Fit) -> list[Start]:
    """The pairings that put most tips where the fit does, and the fit's own anchors."""
    pair = fit.pair
    images = pair.target.coarse.owner[fit.vertex_map()[pair.source.coarse.vertices]]

    def departure(anchors: np.ndarray) -> float:
        return float(np.minimum(pair.target.distances[images[anchors[:, 0]], anchors[:, 1]], 0.3).mean())

    return anchor_starts(pair, [*sorted(distinct_pairings(pair), key=departure)[:15], anchors_of(fit)])
