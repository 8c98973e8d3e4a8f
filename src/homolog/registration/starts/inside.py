"""Where on a whole shape, and at what size, a part might lie, judged by distances and girth alone."""

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.compute import in_parallel, kernel
from homolog.geometry.mesh import dots
from homolog.lanes import filled, load, where_less
from homolog.registration.deformation import SCALES
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.starts.anchors import Start, anchor_starts
from homolog.registration.starts.tips import keypoints

LANES = 16
PLACEMENTS = 84
ANCHORS = 4
SITES = 110  # nodes of the whole that an anchor may be put on
PROBES = 16  # nodes of the part that must each find a like node on the whole
SIZE_CLASSES = 6
GIRTH_WEIGHT = 0.15
PART_SCALES = (SCALES[0], 1.1)


def inside(pair: Pair) -> list[Start]:
    """Starts that put all of a source that has been cut somewhere on the target, by geodesic distances."""
    if not pair.source.is_cut:
        return []
    pairings = _placements(pair.source, pair.target, PLACEMENTS)
    return anchor_starts(pair, pairings, rolls=4 if 4 * len(pairings) <= PLACEMENTS else 1)


def _placements(part: Hierarchy, whole: Hierarchy, count: int) -> list[Indices]:
    """Up to `count` different guesses, each as (k, 2) paired coarse nodes.

    A few far-apart anchors of the part are put on the whole one after another, after any landmarks. The
    first two fix the size. Each class of sizes keeps its own best, since costs compare badly across sizes.
    """
    marks = whole.coarse.pins
    anchors = _anchors(part, max(ANCHORS, len(marks)))
    sites = np.arange(min(SITES, len(whole.coarse)))
    ours, girths = part.distances[anchors], (_girths(part), _girths(whole))
    rows = marks[None]
    for placed in range(len(marks) + 1, len(anchors) + 1):
        if placed <= 2:
            rows = np.column_stack([np.repeat(rows, len(sites), axis=0), np.tile(sites, len(rows))])
        else:
            rows = _extend(rows, sites, ours[:placed, anchors[:placed]], whole.distances)
        if placed >= 2:
            scales = _scales(rows, ours[:placed, anchors[:placed]], whole.distances)
            rows = _best(
                rows, scales, ours[:placed], girths, whole, count if placed == len(anchors) else 4 * count
            )
    return [np.column_stack([anchors, row]) for row in rows]


def _anchors(part: Hierarchy, count: int) -> Indices:
    """The landmarks, then the most remote tip, then the nodes farthest from those before."""
    distances = part.distances[:, : len(part.coarse)]
    chosen = list(part.coarse.pins) or list(keypoints(part).nodes[:1]) or [0]
    while len(chosen) < count:
        chosen.append(distances[chosen].min(axis=0).argmax())
    return np.array(chosen)


def _girths(shape: Hierarchy) -> Floats:
    """At each medium node, about the radius of the limb that it is on."""
    fine, medium = shape.fine, shape.medium
    bending = dots(fine.laplacian @ fine.points, fine.normals) * ~fine.rim
    smooth = medium.system(300.0).solve(
        np.column_stack([np.bincount(medium.owner, v) for v in (bending, fine.mass * ~fine.rim)])
    )
    return (1 / np.maximum(smooth[:, 0] / np.maximum(smooth[:, 1], 1e-30), 2.0)).astype(np.float32)


def _scales(rows: Indices, spans: Floats, distances: Floats) -> Floats:
    return distances[rows[:, :, None], rows[:, None, :]].sum(axis=(1, 2)) / max(spans.sum(), 1e-9)


def _extend(rows: Indices, sites: Indices, spans: Floats, distances: Floats) -> Indices:
    """Each row with each of the few sites that are at the right distances for the next anchor."""
    wanted = _scales(rows, spans[:-1, :-1], distances)[:, None] * spans[-1, :-1]
    errors = ((distances[:, sites][rows] - wanted[:, :, None]) ** 2).sum(axis=1)
    choices = sites[np.argsort(errors, axis=1)[:, :5]]
    return np.column_stack([np.repeat(rows, choices.shape[1], axis=0), choices.ravel()])


def _best(
    rows: Indices, scales: Floats, ours: Floats, girths: tuple[Floats, Floats], whole: Hierarchy, count: int
) -> Indices:
    bounds = np.geomspace(*PART_SCALES, SIZE_CLASSES + 1)
    logs = np.log(girths[0]), np.log(girths[1])

    def ranked(members: Indices, probes: int) -> Indices:
        wanted = np.ascontiguousarray(ours[:, :probes])
        costs = _costs(rows[members], scales[members], wanted, logs[0], whole.distances, logs[1])
        return members[np.argsort(costs, kind="stable")]

    def best_of_class(number: int) -> Indices:
        members: Indices = np.flatnonzero((scales >= bounds[number]) & (scales < bounds[number + 1]))
        if len(members) > 2 * count:  # a few probes rule out most
            members = ranked(members, PROBES // 3)[: max(len(members) // 4, count)]
        members = ranked(members, PROBES)
        fresh = _distinct(rows[members], scales[members], whole.distances, count // SIZE_CLASSES)
        return rows[members[fresh]]

    return np.vstack(in_parallel(best_of_class, range(SIZE_CLASSES)))


@kernel
def _costs(
    rows: Indices, scales: Floats, probes: Floats, girths: Floats, distances: Floats, whole_girths: Floats
) -> Floats:
    """How unlike each probe, in log girth and distances to the anchors, the likest node of the whole is."""
    costs, width = np.zeros(len(rows)), distances.shape[1]
    for row in range(len(rows)):
        nodes = min(int(150 / scales[row] ** 2), width - LANES + 1)  # as dense on the part at any size
        shrink, weight = 1 / scales[row], GIRTH_WEIGHT**2 * rows.shape[1]
        for probe in range(probes.shape[1]):
            girth, least = girths[probe] + np.log(scales[row]), filled(np.float32(1e9), LANES)
            for first in range(0, nodes, LANES):
                apart = load(whole_girths, first, LANES) - girth
                errors = weight * apart * apart
                for anchor in range(rows.shape[1]):
                    apart = (
                        shrink * load(distances, rows[row, anchor] * width + first, LANES)
                        - probes[anchor, probe]
                    )
                    errors += apart * apart
                least = where_less(errors, least, errors, least)
            best = least[0]
            for lane in range(1, LANES):
                best = min(best, least[lane])
            costs[row] += best
    return costs


@kernel
def _distinct(rows: Indices, scales: Floats, distances: Floats, count: int) -> Indices:
    """The first `count` rows that each put some anchor well away from where every earlier one does."""
    kept, size = np.empty(count, np.int64), 0
    for row in range(len(rows)):
        fresh = size < count
        for other in kept[: size * fresh]:
            apart = 0.0
            for anchor in range(rows.shape[1]):
                apart = max(apart, distances[rows[row, anchor], rows[other, anchor]])
            fresh = fresh and apart > 0.25 * scales[row]
        if fresh:
            kept[size], size = row, size + 1
    return kept[:size]
