"""Checking maps against each other. The rules are our own.

Two jobs that share a shape, the hub, form a cycle with a rough map between their other two shapes. If all
are right, the route from the hub through one shape to the other ends where the direct map does. If it does
not, the routes through more shapes vote, and a map that is outvoted gives way to the winner, refined.

A route costs half a match, so by default only the least confident maps are checked, in waves, until a wave
finds no fault.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.batch.jobs import Job
from homolog.batch.settings import MATCHING_JOBS
from homolog.batch.store import Facts, Store, key_of
from homolog.batch.tasks import MAP, Result, keep_map, keep_wrap, with_fit
from homolog.geometry.geodesics import distances_between
from homolog.geometry.surface import prepare
from homolog.maps.correspondence import Correspondence
from homolog.matching.refine import refine
from homolog.matching.rough import rough_map

SAMPLES = 300
FAR = 0.15  # along a unit-area surface; two maps that put a point this far apart differ in more than detail
MOST_ASTRAY = 0.06  # the share of such points up to which two maps agree; a limb has more
LEAST_SHARED = 0.1  # the share of the hub that two maps must both cover to be compared
WAVE_SHARE, LEAST_WAVE = 0.125, 4
MOST_WITNESSES = 5
WORSE_FIT = 1.15  # a route whose misfit is this many times the direct map's is itself the wrong one
LEAD = 2.0  # the lead in votes that ends the count

# The share of points that two maps from the hub put far apart; NaN if they cannot be compared.
Astray: TypeAlias = Callable[[Indices, Indices], float]


@dataclass(frozen=True)
class Spoke:
    """A job as seen from the hub, whose digest is one of its `shapes`."""

    result: Result
    hub: str

    @property
    def is_reversed(self) -> bool:
        return self.result.shapes[0] != self.hub

    @property
    def end(self) -> str:
        return self.result.shapes[not self.is_reversed]

    @property
    def key(self) -> str:
        return f"{self.result.fit.key} {self.hub}"

    def from_hub(self) -> Correspondence:
        found = self.result.correspondence()
        return found.inverse() if self.is_reversed else found


@dataclass(frozen=True)
class Ballot:
    """A spoke to be checked, and all those of its hub, the least confident first."""

    spoke: Spoke
    spokes: Sequence[Spoke]

    def witnesses(self) -> list[Spoke]:
        """Others from the more confident half if that is enough. The very best all resemble the hub, and
        would repeat its mistakes, so a digest draws lots; those also stay as shapes come and go."""
        others = [other for other in self.spokes if other.end != self.spoke.end]
        halves = others[len(others) // 2 :], others[: len(others) // 2]
        drawn = (sorted(half, key=lambda other: key_of([self.spoke.key, other.key])) for half in halves)
        return list(chain(*drawn))[:MOST_WITNESSES]


@dataclass(frozen=True)
class Check:
    """What the other maps say of one.

    Attributes:
        verdict: "agrees", "mended", "disagrees", or "" if none could be compared with it.
        astray: the share of its points that the closest route puts elsewhere, or that mending moved.
    """

    verdict: str = ""
    astray: float | None = None


def ballots_of(results: Sequence[Result]) -> list[Ballot]:
    """A ballot for each result that shares a shape with others, the least confident first."""
    searched = list(filter(_is_checkable, results))
    hubs: dict[str, dict[str, Spoke]] = defaultdict(dict)
    for result in searched:
        for hub in result.shapes:
            spoke = Spoke(result, hub)
            hubs[hub].setdefault(spoke.end, spoke)
    spokes = {hub: sorted(own.values(), key=lambda s: _weakness(s.result)) for hub, own in hubs.items()}
    ballots = []
    for result in sorted(searched, key=_weakness):
        hub = max(result.shapes, key=lambda shape: len(spokes[shape]))
        if len(spokes[hub]) > 1:
            ballots.append(Ballot(Spoke(result, hub), spokes[hub]))
    return ballots


def waves_of(ballots: list[Ballot]) -> list[list[Ballot]]:
    """The ballots in order, in runs of which the first holds every doubtful map."""
    size = max(LEAST_WAVE, round(WAVE_SHARE * len(ballots)))
    first = max(size, sum(bool(ballot.spoke.result.fit.facts["doubt"]) for ballot in ballots))
    return [ballots[:first], *(ballots[start : start + size] for start in range(first, len(ballots), size))]


def vote(spoke: Spoke, witnesses: Sequence[Spoke], store: Store) -> tuple[Check, Result]:
    """The witnesses' verdict on a spoke, and its result, mended if they outvote it."""
    entry = store.kept(
        ["vote", spoke.key, [each.key for each in witnesses]], partial(_vote, spoke, witnesses)
    )
    check = Check(entry.facts["verdict"], entry.facts["astray"])
    return check, with_fit(spoke.result, entry, store) if MAP in entry.files else spoke.result


def elected(gaps: Floats, weight: float, *, final: bool) -> int | None:
    """The map that has won, if one has, given how far astray each is from each other.

    The first is the direct map, whose vote has that `weight`; each route has one. With no more votes to
    come, any lead is enough. A winner that agrees with the direct map is reported as that map.
    """
    agree = gaps <= MOST_ASTRAY
    support = agree @ np.append(weight, np.ones(len(gaps) - 1))
    best = int(np.lexsort((np.where(agree, gaps, 0).sum(axis=1), -support))[0])
    lead = support[best] - support[~agree[best]].max(initial=0)
    if agree[best].sum() < 2 or not (lead > 0 if final else lead >= LEAD):
        return None
    return 0 if agree[best, 0] else best


def _is_checkable(result: Result) -> bool:
    """A rig, a start or a mask knows better than a vote, and a raw scan's map is to a part cut out of it."""
    job = result.job
    return job.searches and job.kind != "scan" and "mask" not in job.files and len(set(result.shapes)) == 2


def _weakness(result: Result) -> tuple[bool, float, str]:
    return not result.fit.facts["doubt"], result.score, result.fit.key


def _vote(spoke: Spoke, witnesses: Sequence[Spoke], folder: Path) -> Facts:
    direct, job = spoke.from_hub(), spoke.result.job
    astray, maps, gaps, winner = _ruler(direct), [direct.indices], np.zeros((1, 1)), None
    weight = 0.5 if spoke.result.fit.facts["doubt"] else 1.0
    for witness in witnesses:
        route = _route(witness, spoke, direct)
        row = [astray(earlier, route) for earlier in maps]
        if not np.isnan(row[0]):
            maps.append(route)
            gaps = np.pad(gaps, (0, 1))
            gaps[-1, :-1] = gaps[:-1, -1] = row
        if (winner := elected(gaps, weight, final=witness is witnesses[-1])) is not None:
            break
    if len(maps) == 1:
        return {"verdict": "", "astray": None}
    if winner is None:
        return _undecided(direct, maps[1:], astray, job)
    # A map that the user has steered with hints is never overruled.
    if winner and not job.hints:
        route_map = Correspondence.from_indices(direct.source, direct.target, maps[winner])
        initial = route_map.inverse() if spoke.is_reversed else route_map
        mended, keep = _mended(job, initial)
        indices = (mended.inverse() if spoke.is_reversed else mended).indices
        if astray(maps[winner], indices) <= MOST_ASTRAY:
            return keep(folder) | {"verdict": "mended", "astray": astray(maps[0], indices)}
    return {"verdict": "agrees" if winner == 0 else "disagrees", "astray": float(gaps[0, 1:].min())}


def _undecided(direct: Correspondence, routes: Sequence[Indices], astray: Astray, job: Job) -> Facts:
    """With no majority, the fault may as well lie in the witnesses' maps, so the fit to the shapes decides.

    A route counts against the direct map only if, once refined, it still differs and fits about as well.
    """

    def refined(indices: Indices) -> Correspondence:
        return refine(direct.source, direct.target, indices, seed=job.seed, device=job.device)

    def misfit(found: Correspondence) -> float:
        return float(np.mean(1 - found.confidence[found.matched])) if found.matched.any() else np.inf

    bar, agreeing = WORSE_FIT * misfit(refined(direct.indices)), []
    for rival in map(refined, routes):
        if (share := astray(direct.indices, rival.indices)) <= MOST_ASTRAY:
            agreeing.append(share)
        elif share > MOST_ASTRAY and misfit(rival) <= bar:
            return {"verdict": "disagrees", "astray": share}
    return {"verdict": "agrees" if agreeing else "", "astray": min(agreeing, default=None)}


def _route(witness: Spoke, spoke: Spoke, direct: Correspondence) -> Indices:
    """The map from the hub to the spoke's end by way of the witness's."""
    first = witness.from_hub()
    told = spoke.result.job.mirror  # if it was not, each route finds the side for itself
    onward = rough_map(first.target, direct.target, mirror=None if told is None else told != first.mirrored)
    return np.where(first.matched, onward[first.indices], -1)


def _ruler(direct: Correspondence) -> Astray:
    hub, end = prepare(direct.source), prepare(direct.target)
    samples, on_proxy = hub.file_vertex[hub.samples[:SAMPLES]], end.on_proxy.vertices

    def astray(one: Indices, other: Indices) -> float:
        shared = samples[(one[samples] >= 0) & (other[samples] >= 0)]
        if len(shared) < LEAST_SHARED * len(samples):
            return np.nan
        return float(
            (distances_between(end.proxy.graph, on_proxy[one[shared]], on_proxy[other[shared]]) > FAR).mean()
        )

    return astray


def _mended(job: Job, initial: Correspondence) -> tuple[Correspondence, Callable[[Path], Facts]]:
    """The job's map if it starts from `initial`, and the way to keep that fit."""
    source, target = initial.source, initial.target
    found = refine(source, target, initial, seed=job.seed, device=job.device)
    if job.kind in MATCHING_JOBS:
        return found, partial(keep_map, found)
    from homolog.wrapping.carrying import pose_from_map
    from homolog.wrapping.wrap import wrap

    start = pose_from_map(found)
    wrapped = wrap(source, target, start=start, preset=job.preset, seed=job.seed, device=job.device)
    return wrapped.correspondence, partial(keep_wrap, wrapped)
