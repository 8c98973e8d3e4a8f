"""Nearest neighbours, in any number of dimensions and on any device."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy.spatial import KDTree

from homolog.arrays import Dense, Floats, Indices
from homolog.compute import in_parallel, inner_kernel, kernel, thread_count
from homolog.lanes import any_less, filled, load, number, store, total, where_less

TREE_DIMENSIONS = 9  # above this a tree visits most points anyway
PARALLEL_PAIRS, PARALLEL_QUERIES = 3_000_000, 1000
KEY_LANES = 16
SEARCH_LANES = 32
RUN, BOX = 16, 8  # the points that share a box, and the most columns that it spans


def nearest(*, queries: Dense, points: Dense) -> Dense:
    """For each (n, d) query, the index of the closest of the (m, d) points. No n × m matrix is formed."""
    on_cpu = isinstance(queries, np.ndarray)
    large = len(queries) * len(points) > PARALLEL_PAIRS
    if on_cpu and large and points.shape[1] <= TREE_DIMENSIONS:
        return k_nearest(queries=queries, points=points, k=1)[1][:, 0]
    xp = array_namespace(queries, points)
    centre = xp.mean(points, axis=0)
    points, queries = points - centre, queries - centre
    # The closest point has the largest q·p − |p|²/2: one matrix product, with one more column.
    keys = xp.concat([points, -0.5 * xp.sum(points * points, axis=1, keepdims=True)], axis=1)
    probes = xp.concat([queries, xp.ones_like(queries[:, :1])], axis=1)
    rows = max(64, (2**18 if on_cpu else 2**24) // len(points))

    def search(start: int) -> Dense:
        return xp.argmax(probes[start : start + rows] @ keys.T, axis=1)

    starts = range(0, max(len(queries), 1), rows)
    return xp.concat(in_parallel(search, starts) if on_cpu and large else [search(i) for i in starts])


def k_nearest(*, queries: Floats, points: Floats, k: int) -> tuple[Floats, Indices]:
    """(n, k) distances and indices of the k closest points, closest first. Meant for few dimensions."""
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    return tree.query(
        queries,
        range(1, min(k, len(points)) + 1),
        workers=thread_count() if len(queries) > PARALLEL_QUERIES else 1,
    )


def compact_order(points: Floats) -> Indices:
    """An order of the (n, d) points in which those of any short run lie close together."""
    return KDTree(points, RUN // 2, compact_nodes=False).indices.astype(np.uint32)


def as_keys(*columns: Floats, first: int = 0) -> Floats:
    """(n, d) arrays side by side from column `first`, as the searches' kernels take them.

    Rows are in single precision, and padded with zeros to a multiple of `KEY_LANES`.
    """
    last = first
    for each in columns:
        last += each.shape[1]
    keys = np.zeros((len(columns[0]), -(-last // KEY_LANES) * KEY_LANES), np.float32)
    for each in columns:
        keys[:, first : (first := first + each.shape[1])] = each
    return keys


def nearest_of_few(*, queries: Floats, points: Floats) -> Indices:
    """`nearest` for small sets, on which that one's set-up would take the longer."""
    found, orders = (
        np.zeros(len(queries), np.int64),
        (np.arange(len(each), dtype=np.uint32) for each in (queries, points)),
    )
    closest(as_keys(queries), as_keys(points), *orders, points.shape[1], found)
    return found


@kernel
def closest(
    queries: Floats, points: Floats, query_order: Indices, order: Indices, dimensions: int, found: Indices
) -> None:
    """Turn each query's guess in `found` into its closest point. Both are `as_keys`, of so many `dimensions`.

    A batch of queries passes over each run of points whose box is too far from them all. So the search is
    fastest with good guesses and each set's `compact_order`, and exact with any.
    """
    width, runs, zero = points.shape[1], -(-len(order) // RUN), filled(np.float32(0), SEARCH_LANES)
    boxes, batch = np.empty(runs * 2 * BOX, np.float32), np.empty((width + 2) * SEARCH_LANES, np.float32)
    for run in range(runs):
        low = high = load(points, order[run * RUN] * width, BOX)
        for slot in range(run * RUN, min((run + 1) * RUN, len(order))):
            point = load(points, order[slot] * width, BOX)
            low, high = where_less(point, low, point, low), where_less(high, point, point, high)
        store(boxes, 2 * run * BOX, low)
        store(boxes, (2 * run + 1) * BOX, high)
    for first in range(0, len(queries), SEARCH_LANES):
        for lane in range(SEARCH_LANES):
            i, gap = query_order[min(first + lane, len(queries) - 1)], 0.0
            for part in range(0, width, KEY_LANES):
                query = load(queries, i * width + part, KEY_LANES)
                miss = query - load(points, found[i] * width + part, KEY_LANES)
                gap += total(miss * miss)
                for axis in range(KEY_LANES):
                    batch[np.uint32((part + axis) * SEARCH_LANES + lane)] = query[axis]
            batch[width * SEARCH_LANES + lane], batch[(width + 1) * SEARCH_LANES + lane] = gap, found[i]
        best, winner = load(batch, width * SEARCH_LANES, zero), load(batch, (width + 1) * SEARCH_LANES, zero)
        for run in range(runs):
            gaps = zero
            for axis in range(BOX):
                here = load(batch, axis * SEARCH_LANES, zero)
                least, most = number(boxes, 2 * run * BOX + axis), number(boxes, (2 * run + 1) * BOX + axis)
                apart = here - where_less(here, least, least, where_less(most, here, most, here))
                gaps += apart * apart
            if not any_less(gaps, best):
                continue
            for slot in range(run * RUN, min((run + 1) * RUN, len(order)), 2):
                j, k = order[slot], order[min(slot + 1, len(order) - 1)]
                gaps = more = zero
                for axis in range(dimensions):
                    here = load(batch, axis * SEARCH_LANES, zero)
                    apart, other = (
                        here - number(points, j * width + axis),
                        here - number(points, k * width + axis),
                    )
                    gaps, more = gaps + apart * apart, more + other * other
                best, winner = where_less(gaps, best, gaps, best), where_less(gaps, best, j, winner)
                best, winner = where_less(more, best, more, best), where_less(more, best, k, winner)
        for lane in range(min(SEARCH_LANES, len(queries) - first)):
            found[query_order[first + lane]] = winner[lane]


@inner_kernel
def descend(
    queries: Floats, points: Floats, starts: Indices, neighbors: Indices, found: Indices, active: Floats
) -> None:
    """Move each query's `found` point along a graph's edges for as long as it comes closer.

    This follows partners that change a little at a time, in time that does not depend on the point count.
    Rows are in single precision, and a multiple of `KEY_LANES` wide. Queries with no `active` weight wait.
    """
    width = points.shape[1]

    def gap(i: int, j: int) -> float:
        apart = load(points, j * width, KEY_LANES) - load(queries, i * width, KEY_LANES)
        squares, first = apart * apart, KEY_LANES
        while first < width:
            apart = load(points, j * width + first, apart) - load(queries, i * width + first, apart)
            squares, first = squares + apart * apart, first + KEY_LANES
        return total(squares)

    for i in range(len(queries)):
        if active[i] <= 0:
            continue
        # Unsigned, like the neighbours, so that no index is checked for its sign.
        j: Any = np.uint32(found[i])
        here, best = -1, gap(i, j)
        while here != j:
            here = j
            for edge in range(starts[j], starts[j + 1]):
                distance = gap(i, neighbors[edge])
                j, best = (neighbors[edge], distance) if distance < best else (j, best)
        found[i] = j
