"""The tips of a shape's limbs, and the ways to pair them with another shape's."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from homolog.arrays import Floats, Indices
from homolog.geometry.mesh import dots
from homolog.registration.fit import Fit
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.starts.anchors import Start, anchor_starts

MAX_TIPS, MOST_LIMBS = 8, 14
LEAST_TIPS = 3  # for there to be limbs to deal out
TORSO = 0.6  # the least remote share of a shape
ROOT_REACHES = (0.5, 1.0)  # how far two roots may differ, in the spread of the distances to the torso
PAIRINGS, PART_PAIRINGS = 72, 16
LEAST_PROMINENCE, LIMB = 0.05, 0.25
BEAM_WIDTH = 2000
SAME_PLACE = 0.12  # a geodesic distance


@dataclass(frozen=True, eq=False)
class Keypoints:
    """Coarse nodes of a shape: its landmarks, then its tips, most prominent first.

    Attributes:
        prominence: (k,) how far a tip stands out from where its limb joins a longer one.
        remoteness: (k,) mean distance to the rest of the shape.
        distances: (k, k) between them.
    """

    nodes: Indices
    prominence: Floats
    remoteness: Floats
    distances: Floats


def tips(pair: Pair) -> list[Start]:
    """One start for each likely way to pair the tips."""
    count = PART_PAIRINGS if pair.is_partial else PAIRINGS
    pairings = [each for each in distinct_pairings(pair, count) if len(each) > pair.is_partial]
    # A few tips leave the roll about their line open, and there is time to try it.
    return anchor_starts(pair, pairings, rolls=4 if 4 * len(pairings) <= count else 1)


def keypoints(shape: Hierarchy, count: int = MAX_TIPS) -> Keypoints:
    """Lengths are in units that make the shape's mean distance one."""
    remoteness, prominence, unit = shape.relief
    peaks = np.argsort(-prominence, kind="stable")[:count]
    nodes = np.concatenate([shape.coarse.pins, peaks[prominence[peaks] > LEAST_PROMINENCE]])
    return Keypoints(
        nodes, prominence[nodes], remoteness[nodes], shape.distances[np.ix_(nodes, nodes)] / unit
    )


def by_roots(fits: list[Fit]) -> list[Start]:
    """Starts that keep each fit's torso and deal out its limbs again."""
    pairings = {
        each.tobytes(): each for fit in fits for each in _pairings_by_roots(fit) if len(each) >= LEAST_TIPS
    }
    return anchor_starts(fits[0].pair, list(pairings.values()))


def _pairings_by_roots(fit: Fit) -> list[Indices]:
    """(k, 2) tips, paired by where on the torso the fit has their limbs begin: strictly, and more freely.

    A tip's distances to the torso, less their mean, say where its limb is attached and not how long it is.
    """
    source, target = fit.pair.source, fit.pair.target
    (ours, theirs), marks = (
        (keypoints(shape, MOST_LIMBS) for shape in (source, target)),
        len(source.coarse.pins),
    )
    if min(len(ours.nodes), len(theirs.nodes)) < LEAST_TIPS:
        return []
    torso = np.argsort(source.relief.remoteness, kind="stable")[: int(TORSO * len(source.coarse)) + 1]
    images = target.medium.owner[fit.vertex_map()[source.coarse.vertices[torso]]]
    here, there = source.distances[ours.nodes][:, torso], target.distances[theirs.nodes][:, images]
    apart = (here[:, None] / here.std(axis=1).mean() - there / there.std(axis=1).mean()).std(axis=2)
    worth, pairings = np.minimum(np.minimum.outer(ours.prominence, theirs.prominence), 0.5) - apart, []
    for gains in (worth + reach for reach in ROOT_REACHES):
        # In whole numbers, since SciPy's solver can cycle for ever between costs that differ by rounding.
        costs = -1 - np.rint(1000 * np.maximum(gains[marks:, marks:], 0))
        free = min_weight_full_bipartite_matching(csr_array(costs))
        rows, columns = (np.append(np.arange(marks), marks + each) for each in free)
        kept = (gains[rows, columns] > 0) | (rows < marks)
        pairings.append(np.column_stack([ours.nodes[rows], theirs.nodes[columns]])[kept])
    return pairings


def has_limbs(shape: Hierarchy) -> bool:
    """Whether more stands out than the two ends of a rod."""
    return bool((keypoints(shape).prominence > LIMB).sum() > 2)


def distinct_pairings(pair: Pair, count: int = PAIRINGS) -> list[Indices]:
    """Up to `count` likely ways to pair the tips, as (k, 2) coarse nodes, no two with the same effect."""
    source, target = pair.source, pair.target
    ours, theirs = keypoints(source), keypoints(target)
    if len(ours.nodes) == 0 or len(theirs.nodes) == 0:
        return []
    rows = _pairings(ours, theirs, landmarks=len(source.coarse.pins), count=6 * count)
    images = _images(pair, ours.nodes, np.where(rows >= 0, theirs.nodes[rows], -1))
    kept: list[np.intp] = []
    fresh = np.ones(len(rows), bool)
    while fresh.any() and len(kept) < count:
        kept.append(first := fresh.argmax())
        fresh &= (target.distances[images[first], images] >= SAME_PLACE).any(axis=1)
    return [np.column_stack([ours.nodes[row >= 0], theirs.nodes[row[row >= 0]]]) for row in rows[kept]]


def _images(pair: Pair, tips: Indices, partners: Indices) -> Indices:
    """Where the distances put each tip, for (p, k) pairings of k tips with coarse nodes or -1."""
    used = (partners >= 0).astype(np.float32)
    ours, theirs = (shape.distances[:, : len(shape.coarse)] for shape in (pair.source, pair.target))
    our_means = used @ (ours[tips] @ pair.source.coarse.mass)
    their_means = dots(used, (theirs @ pair.target.coarse.mass)[partners])
    wanted = (
        ours[np.ix_(tips, tips)] * (used * (their_means / our_means).astype(np.float32)[:, None])[:, None]
    )
    found = theirs[partners]
    return np.asarray((used[:, None] @ (found * found) - 2 * wanted @ found).argmin(axis=2))


def _pairings(source: Keypoints, target: Keypoints, *, landmarks: int, count: int) -> Indices:
    """The `count` best rows of a target keypoint, or -1, for each of the source's, by a beam search.

    Distances cannot tell left from right, so these hold every symmetric variant, for a later judge.
    """
    choices = np.append(np.arange(landmarks, len(target.nodes)), -1)
    rows, costs = np.arange(landmarks)[None], np.zeros(1)
    for tip in range(landmarks, len(source.nodes)):
        parent, choice = np.repeat(np.arange(len(rows)), len(choices)), np.tile(choices, len(rows))
        free = (choice < 0) | (rows[parent] != choice[:, None]).all(axis=1)
        parent, choice = parent[free], choice[free]
        earlier = rows[parent]
        stretch = np.abs(target.distances[choice[:, None], earlier] - source.distances[tip, :tip])
        cost = (
            (stretch * (earlier >= 0)).sum(axis=1) / max(min(len(source.nodes), landmarks + 6) - 1, 1)
            + 0.5 * np.abs(source.remoteness[tip] - target.remoteness[choice])
            + 0.25 * np.abs(source.prominence[tip] - target.prominence[choice])
            - 0.6 * (source.prominence[tip] + target.prominence[choice])
            - 0.1
        )
        costs = costs[parent] + np.where(choice < 0, 0, cost)
        best = np.flatnonzero(costs <= np.partition(costs, last := min(BEAM_WIDTH, len(costs)) - 1)[last])
        best = best[np.argsort(costs[best], kind="stable")[:BEAM_WIDTH]]
        rows, costs = np.column_stack([earlier[best], choice[best]]), costs[best]
    return rows[(rows >= 0).any(axis=1)][:count]
