"""Shortest paths along a graph's edges, and the evenly spread samples that they give."""

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import inner_kernel, kernel
from homolog.lanes import filled, load, store, total, where_less

TABLE_LANES = 64


def distances_from(graph: sparse.csr_array, origins: Indices) -> Floats:
    """(len(origins), n) path lengths; infinite where there is no path."""
    found = np.full((len(origins), graph.shape[0]), np.inf)
    for row, origin in zip(found, origins, strict=True):
        _spread(graph.indptr, graph.indices, graph.data, np.array([origin], np.int64), row, _NO_OWNERS, -1)
    return found


def distance_table(graph: sparse.csr_array, count: int) -> Floats:
    """(count, n) path lengths from the first vertices of a connected graph, in single precision.

    All origins share each pass over the edges. The passes run to and from a few far-apart vertices, so that
    one pass carries a path a long way.
    """
    orders = np.argsort(distances_from(graph, np.arange(min(count, 6))), axis=1)
    table = np.full((-(-count // TABLE_LANES), graph.shape[0], TABLE_LANES), 1e30, np.float32)
    origins = np.arange(count)
    table[origins // TABLE_LANES, origins, origins % TABLE_LANES] = 0
    orders = np.vstack([orders, orders[:, ::-1]])
    for block in table:
        _sweep(graph.indptr, graph.indices, graph.data, orders, block, np.ones(len(block), bool))
    return np.ascontiguousarray(table.transpose(0, 2, 1)).reshape(-1, graph.shape[0])[:count]


@kernel
def _sweep(
    starts: Indices, neighbors: Indices, spans: Floats, orders: Indices, table: Floats, stale: Mask
) -> None:
    """Bellman and Ford's passes over an (n, TABLE_LANES) table, until no vertex is `stale`."""
    changed, turn = True, 0
    while changed:
        changed, turn = False, turn + 1
        for vertex in orders[(turn // 2 + turn % 2 * len(orders) // 2) % len(orders)]:
            if not stale[vertex]:
                continue
            stale[vertex] = False
            best = before = load(table, vertex * TABLE_LANES, TABLE_LANES)
            for edge in range(starts[vertex], starts[vertex + 1]):
                through = load(table, neighbors[edge] * TABLE_LANES, TABLE_LANES) + spans[edge]
                best = where_less(through, best, through, best)
            if total(before - best) > 0:
                store(table, vertex * TABLE_LANES, best)
                changed = True
                for edge in range(starts[vertex], starts[vertex + 1]):
                    stale[neighbors[edge]] = True


def distances_between(graph: sparse.csr_array, starts: Indices, ends: Indices) -> Floats:
    """The path length from each start to its own end; infinite where there is no path."""
    found = np.zeros(len(starts))
    row = np.empty(graph.shape[0])
    for i in np.flatnonzero(starts != ends):
        row.fill(np.inf)
        origin, goal = np.array([starts[i]], np.int64), int(ends[i])
        _spread(graph.indptr, graph.indices, graph.data, origin, row, _NO_OWNERS, goal)
        found[i] = row[goal]
    return found


def nearest_origin(graph: sparse.csr_array, origins: Indices) -> tuple[Indices, Floats]:
    """For each vertex, the position in `origins` of the closest one (-1 if none is reachable) and how far."""
    distance, owner = np.full(graph.shape[0], np.inf), np.full(graph.shape[0], -1)
    owner[origins] = np.arange(len(origins))
    _spread(graph.indptr, graph.indices, graph.data, origins.astype(np.int64), distance, owner, -1)
    return owner, distance


def nearest_preimage(graph: sparse.csr_array, images: Indices) -> tuple[Indices, Floats]:
    """For each vertex of a connected graph, the first entry of `images` that is nearest it, and how far."""
    distinct, first = np.unique(images, return_index=True)
    owner, distance = nearest_origin(graph, distinct)
    return first[owner], distance


def farthest_points(graph: sparse.csr_array, count: int, first: int = 0) -> Indices:
    """Up to `count` vertices, each as far as can be from those before it, so any prefix is evenly spread."""
    distance = np.full(graph.shape[0], np.inf)
    return _farthest(graph.indptr, graph.indices, graph.data, min(count, len(distance)), first, distance)


def prominences(graph: sparse.csr_array, height: Floats) -> Floats:
    """For each vertex that is a peak of `height`, the drop before it joins a higher peak; else 0."""
    starts, neighbors, heights = (each.tolist() for each in (graph.indptr, graph.indices, height))
    drops, above = np.zeros(len(height)), dict[int, int]()

    def peak_of(vertex: int) -> int:
        while above[vertex] != vertex:
            above[vertex] = vertex = above[above[vertex]]
        return vertex

    for vertex in np.argsort(-height, kind="stable").tolist():
        around = {
            peak_of(other) for other in neighbors[starts[vertex] : starts[vertex + 1]] if other in above
        }
        above[vertex] = top = max(around, key=heights.__getitem__, default=vertex)
        for lower in around - {top}:
            drops[lower], above[lower] = heights[lower] - heights[vertex], top
    drops[height.argmax()] = np.ptp(height)
    return drops


_NO_OWNERS = np.empty(0, np.int64)


@kernel
def _farthest(
    starts: Indices, neighbors: Indices, spans: Floats, count: int, first: int, distance: Floats
) -> Indices:
    chosen = np.empty(count, np.int64)
    no_goal = -len(distance)  # a literal -1 would make numba compile the search a second time
    for i in range(count):
        chosen[i] = first
        _spread(starts, neighbors, spans, chosen[i : i + 1], distance, chosen[:0], no_goal)
        first = _largest(distance)
    return chosen


@inner_kernel
def _largest(values: Floats) -> int:
    """`np.argmax`, for values that are not negative, and several times as fast."""
    tops, whole = filled(0.0, 16), len(values) // 16 * 16
    for first in range(0, whole, 16):
        batch = load(values, first, 16)
        tops = where_less(tops, batch, batch, tops)
    top, lane = 0.0, 0
    for each in range(16):
        top, lane = (tops[each], each) if tops[each] > top else (top, lane)
    for place in range(whole, len(values)):
        top, lane = (values[place], place) if values[place] > top else (top, lane)
    while lane + 16 < len(values) and values[lane] != top:
        lane += 16
    return lane


@kernel
def _spread(
    starts: Indices,
    neighbors: Indices,
    spans: Floats,
    origins: Indices,
    distance: Floats,
    owner: Indices,
    goal: int,
) -> None:
    """Dijkstra's search, lowering `distance` in place until it settles `goal`.

    Unlike SciPy's, it stops where an earlier search did better, which is what makes sampling cheap.
    `owner`, unless empty, is handed on along the shortest paths.
    """
    room = len(neighbors) + len(origins) + 1
    keys, queued = np.empty(room), np.empty(room, np.int64)  # a binary heap, rooted at 1
    size = 0
    for origin in origins:
        size += 1
        distance[origin], keys[size], queued[size] = 0.0, 0.0, origin
    while size:
        reach, vertex = keys[1], queued[1]
        if vertex == goal:
            return
        size -= 1
        slot = 1
        while 2 * slot <= size:
            child = 2 * slot + (2 * slot < size and keys[2 * slot + 1] < keys[2 * slot])
            if keys[child] >= keys[size + 1]:
                break
            keys[slot], queued[slot], slot = keys[child], queued[child], child
        keys[slot], queued[slot] = keys[size + 1], queued[size + 1]
        if reach > distance[vertex]:
            continue
        for edge in range(starts[vertex], starts[vertex + 1]):
            other, total = neighbors[edge], reach + spans[edge]
            if total < distance[other]:
                distance[other] = total
                if len(owner):
                    owner[other] = owner[vertex]
                size += 1
                slot = size
                while slot > 1 and keys[slot // 2] > total:
                    keys[slot], queued[slot], slot = keys[slot // 2], queued[slot // 2], slot // 2
                keys[slot], queued[slot] = total, other
