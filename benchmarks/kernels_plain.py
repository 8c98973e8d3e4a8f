"""The rivals of `kernels.py`: the same methods and compiler options, in numba without `lanes`.

Their inner loops are long, or of a length that is compiled in, so that numba can vectorise them itself.
"""

from types import FunctionType
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import kernel
from homolog.geometry import geodesics, rotations
from homolog.geometry.geodesics import TABLE_LANES
from homolog.geometry.solver import Factors


def _with_globals(function: Any, **names: Any) -> Any:
    return FunctionType(function.__code__, function.__globals__ | names)


@kernel
def nearest_both_ways(one: Floats, columns: Floats) -> tuple[Indices, Indices]:
    """For (n, d) points, and the others as (d, m) columns."""
    count = columns.shape[1]
    forward, backward = np.zeros(len(one), np.int32), np.zeros(count, np.int32)
    gaps, theirs = np.empty(count, np.float32), np.full(count, np.float32(np.inf))
    bits = gaps.view(np.int32)  # they order as the gaps do, and a least integer can be vectorised
    for i in range(len(one)):
        for j in range(count):
            gaps[j] = 0
        for axis in range(len(columns)):
            own = one[i, axis]
            for j in range(count):
                gaps[j] += (columns[axis, j] - own) * (columns[axis, j] - own)
        least = np.int32(2**31 - 1)
        for j in range(count):
            backward[j] = np.int32(i) if gaps[j] < theirs[j] else backward[j]
            theirs[j], least = min(gaps[j], theirs[j]), min(least, bits[j])
        while bits[forward[i]] != least:
            forward[i] += 1
    return forward, backward


@kernel
def solve(factors: Factors, right: Floats, width: tuple[int, ...]) -> Floats:
    starts, rows, entries, pivots, order = factors
    work, solution = np.empty((len(order), len(width))), np.empty_like(right)
    for j in range(len(order)):
        for c in range(len(width)):
            work[j, c] = right[order[j], c]
    for j in range(len(order)):
        for entry in range(starts[j], starts[j + 1]):
            row, factor = rows[entry], entries[entry]
            for c in range(len(width)):
                work[row, c] -= factor * work[j, c]
    for j in range(len(order) - 1, -1, -1):
        for c in range(len(width)):
            held = work[j, c] / pivots[j]
            for entry in range(starts[j], starts[j + 1]):
                held -= entries[entry] * work[rows[entry], c]
            work[j, c] = solution[order[j], c] = held
    return solution


def distance_table(graph: sparse.csr_array, count: int) -> Floats:
    with patch.object(geodesics, "_sweep", _sweep):
        return geodesics.distance_table(graph, count)


@kernel
def _sweep(
    starts: Indices, neighbors: Indices, spans: Floats, orders: Indices, table: Floats, stale: Mask
) -> None:
    changed, turn = True, 0
    best = np.empty(TABLE_LANES, np.float32)
    while changed:
        changed, turn = False, turn + 1
        for vertex in orders[(turn // 2 + turn % 2 * len(orders) // 2) % len(orders)]:
            if not stale[vertex]:
                continue
            stale[vertex], gain = False, np.float32(0)
            for lane in range(TABLE_LANES):
                best[lane] = table[vertex, lane]
            for edge in range(starts[vertex], starts[vertex + 1]):
                other, span = np.uint32(neighbors[edge]), np.float32(spans[edge])
                for lane in range(TABLE_LANES):
                    through = table[other, lane] + span
                    best[lane] = through if through < best[lane] else best[lane]
            for lane in range(TABLE_LANES):
                gain += table[vertex, lane] - best[lane]
                table[vertex, lane] = best[lane]
            if gain > 0:
                changed = True
                for edge in range(starts[vertex], starts[vertex + 1]):
                    stale[neighbors[edge]] = True


def farthest_points(graph: sparse.csr_array, count: int) -> Indices:
    with patch.object(geodesics, "_farthest", _farthest):
        return geodesics.farthest_points(graph, count)


_farthest = numba.njit(_with_globals(geodesics._farthest.__wrapped__, _largest=np.argmax))


def _on_numbers(function: Any) -> Any:
    """A function on lanes as one on single numbers, from its own code. It takes one row of a matrix."""
    inline = numba.njit(inline="always")

    def store(row: Floats, position: int, value: float) -> None:
        row[position] = value

    names = {
        "BATCH": 1,
        "load": inline(lambda row, position, width: row[position]),
        "store": inline(store),
        "root": np.sqrt,
        "where_less": inline(lambda one, other, then, otherwise: then if one < other else otherwise),
    }
    options = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp"}}
    return numba.njit(**options)(_with_globals(function, **names))


_rotate = _on_numbers(rotations._rotate_batch)


@numba.njit
def nearest_rotations(matrices: Floats) -> Floats:
    flat = matrices.copy().reshape(-1, 9)
    for i in range(len(flat)):
        _rotate(flat[i], rotations.SQUARINGS)
    return flat.reshape(-1, 3, 3)
