"""The tips of a shape's limbs, and the ways to pair them with another shape's."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.neighbors import nearest
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.starts.anchors import Start, anchor_guides, anchor_starts

MAX_TIPS = 8
PAIRINGS, PART_PAIRINGS = 72, 30
LEAST_PROMINENCE = 0.05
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


def keypoints(shape: Hierarchy) -> Keypoints:
    """Lengths are in units that make the shape's mean distance one."""
    level = shape.coarse
    distances = shape.distances[:, : len(level)]
    distances = distances / (level.mass @ distances @ level.mass)
    prominence = _prominence(shape, np.sqrt(distances**2 @ level.mass))
    peaks = np.argsort(-prominence, kind="stable")[:MAX_TIPS]
    nodes = np.concatenate([level.pins, peaks[prominence[peaks] > LEAST_PROMINENCE]])
    return Keypoints(nodes, prominence[nodes], distances[nodes] @ level.mass, distances[np.ix_(nodes, nodes)])


def distinct_pairings(pair: Pair, count: int = PAIRINGS) -> list[Indices]:
    """Up to `count` likely ways to pair the tips, as (k, 2) coarse nodes, no two with the same effect."""
    source, target = pair.source, pair.target
    ours, theirs = keypoints(source), keypoints(target)
    if len(ours.nodes) == 0 or len(theirs.nodes) == 0:
        return []
    found, seen = [], np.empty((0, len(ours.nodes)), np.int64)
    for pairs in _pairings(ours, theirs, landmarks=len(source.coarse.pins), count=6 * count):
        guides = anchor_guides(Pair(source, target), source.coarse, target.coarse, pairs)
        images = nearest(queries=guides[0][ours.nodes], points=guides[1])
        if not (target.distances[seen, images] < SAME_PLACE).all(axis=1).any():
            found.append(pairs)
            seen = np.vstack([seen, images])
        if len(found) == count:
            break
    return found


def _pairings(source: Keypoints, target: Keypoints, *, landmarks: int, count: int) -> list[Indices]:
    """The `count` best (k, 2) node pairs, by a beam search that keeps distances and may leave a tip out.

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
        best = np.argsort(costs, kind="stable")[:BEAM_WIDTH]
        rows, costs = np.column_stack([earlier, choice])[best], costs[best]
    rows = rows[(rows >= 0).any(axis=1)][:count]
    return [np.column_stack([source.nodes[row >= 0], target.nodes[row[row >= 0]]]) for row in rows]


def _prominence(shape: Hierarchy, height: Floats) -> Floats:
    """For each coarse node that is a peak of `height`, the drop before it joins a higher peak; else 0."""
    weights = shape.coarse.weights
    prominence, peak = np.zeros(len(height)), np.full(len(height), -1)
    for node in np.argsort(-height, kind="stable"):
        around = set(peak[weights.indices[weights.indptr[node] : weights.indptr[node + 1]]].tolist()) - {-1}
        peak[node] = max(around, key=height.__getitem__, default=node)
        for lower in around - {peak[node]}:
            prominence[lower] = height[lower] - height[node]
            peak[peak == lower] = peak[node]
    prominence[height.argmax()] = np.ptp(height)
    return prominence
