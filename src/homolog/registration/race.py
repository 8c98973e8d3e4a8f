"""A race between fits: each runs a stretch, and only the best different ones run on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from homolog.compute import in_parallel
from homolog.registration.deformation import Stage, deform
from homolog.registration.energy import cost, disagreement
from homolog.registration.fit import Fit
from homolog.registration.starts.anchors import Start

SAME_MAP = 0.08  # mean geodesic distance within which two fits are much the same
FEWEST = 10  # starts that are finished

Entry = TypeVar("Entry")


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    cost: float

    @staticmethod
    def of(fit: Fit) -> "Candidate":
        return Candidate(fit, cost(fit))


def best_fits(entries: Iterable[Entry], run: Callable[[Entry], Fit], *, keep: int) -> list[Candidate]:
    """The best different fits that `run` makes of the entries, best first."""
    return distinct(in_parallel(lambda entry: Candidate.of(run(entry)), entries), keep)


def begin(starts: list[Start], *stages: Stage, keep: int, share: float = 0.4) -> list[Candidate]:
    """The best different fits that starts of one kind give, after the stages.

    Only the `share` of them whose drafts cost least is finished.
    """
    if len(starts) > FEWEST:
        costs = in_parallel(lambda start: cost(next(start)), starts)
        starts = [
            starts[row] for row in np.argsort(costs, kind="stable")[: max(int(share * len(starts)), FEWEST)]
        ]
    return best_fits(starts, lambda start: deform([*start][-1], *stages), keep=keep)


def advance(found: list[Candidate], stage: Stage, *, keep: int) -> list[Candidate]:
    return best_fits(found, lambda each: deform(each.fit, stage), keep=keep)


def contenders(found: list[Candidate], *, within: float = np.inf) -> list[Fit]:
    """The fits whose cost is within a factor of the best's."""
    return [each.fit for each in found if each.cost <= within * found[0].cost]


def distinct(candidates: list[Candidate], count: int, *, apart: float = SAME_MAP) -> list[Candidate]:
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
