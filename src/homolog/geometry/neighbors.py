"""Nearest neighbours, in any number of dimensions and on any device."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy.spatial import KDTree

from homolog.arrays import Dense, Floats, Indices
from homolog.compute import for_kernel, in_parallel, inner_kernel, kernel
from homolog.lanes import filled, load, store, total, where_less

TREE_DIMENSIONS = 9  # above this a tree visits most points anyway
PARALLEL_PAIRS = 3_000_000
KEY_LANES = 16
SEARCH_LANES = 32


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
    return tree.query(queries, range(1, min(k, len(points)) + 1), workers=-1)


def nearest_both_ways(one: Floats, other: Floats) -> tuple[Indices, Indices]:
    """Each of the (n, d) points' closest among the (m, d) others, and the reverse. Meant for small sets."""
    found = np.zeros(len(one), np.int64), np.zeros(len(other), np.int64)
    closest_both_ways(for_kernel(one, np.float32), for_kernel(other, np.float32), one.shape[1], *found)
    return found


@kernel
def closest_both_ways(
    one: Floats, other: Floats, dimensions: int, forward: Indices, backward: Indices
) -> None:
    """`nearest_both_ways` on the first columns, for use in kernels. It fills `forward` and `backward`."""
    size = -(-len(other) // SEARCH_LANES) * SEARCH_LANES
    # The last two rows hold each one's best distance, and the point that gave it.
    columns, zero = np.empty((dimensions + 2, size), np.float32), filled(np.float32(0), SEARCH_LANES)
    owners = columns[dimensions + 1]
    for first in range(0, columns.size, SEARCH_LANES):
        store(columns, first, zero + 1e18 * (first < (dimensions + 1) * size))
    for j in range(len(other)):
        for axis in range(dimensions):
            columns[axis, j] = other[j, axis]
    for i in range(len(one)):
        best, block = zero + np.inf, zero
        for first in range(0, size, SEARCH_LANES):
            gaps = zero
            for axis in range(dimensions):
                apart = load(columns, axis * size + first, zero) - one[i, axis]
                gaps += apart * apart
            best, block = where_less(gaps, best, gaps, best), where_less(gaps, best, first, block)
            theirs = load(columns, dimensions * size + first, zero)
            store(owners, first, where_less(gaps, theirs, i, load(owners, first, zero)))
            store(columns, dimensions * size + first, where_less(gaps, theirs, gaps, theirs))
        least = np.inf
        for lane in range(SEARCH_LANES):
            if best[lane] < least:
                least, forward[i] = best[lane], min(int(block[lane]) + lane, len(other) - 1)
    for j in range(len(other)):
        backward[j] = owners[j]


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
        # Unsigned, like the neighbours, so that no index is checked for its sign.
        j: Any = np.uint32(found[i])
        here, best = -1 if active[i] > 0 else found[i], gap(i, j)
        while here != j:
            here = j
            for edge in range(starts[j], starts[j + 1]):
                distance = gap(i, neighbors[edge])
                j, best = (neighbors[edge], distance) if distance < best else (j, best)
        found[i] = j
