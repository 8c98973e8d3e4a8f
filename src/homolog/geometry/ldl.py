"""LDLᵀ factors of many matrices of one pattern, whose entries are numbers or 2 × 2 blocks.

qdldl finds the order and the fill once. Its own update is as fast for numbers, but a kernel cannot call it,
and the engine's loop factors anew between its steps. It takes twice as long over blocks.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.compute import for_kernel, kernel
from homolog.geometry.solver import Factors, factorize
from homolog.lanes import filled, load, store


class Pattern(NamedTuple):
    """The order and the fill for positive definite matrices with no entries beyond a symmetric graph's.

    Attributes:
        fill: the factors of one such matrix.
        rank: where each row comes in their order.
    """

    fill: Factors
    rank: Indices

    @staticmethod
    def of(graph: sparse.csr_array) -> "Pattern":
        links = sparse.csr_array((np.ones(graph.nnz), graph.indices, graph.indptr), graph.shape)
        fill = factorize(links + sparse.diags_array(np.diff(graph.indptr) + 1.0))
        return Pattern(fill, np.argsort(fill.order).astype(np.uint32))

    def factorize_blocks(self, matrix: sparse.bsr_array, diagonal: Floats) -> "BlockFactors":
        """The factors of a matrix of 2 × 2 blocks, with (n, 2, 2) more on its diagonal."""
        starts, columns = (for_kernel(part, np.uint32) for part in (matrix.indptr, matrix.indices))
        entries, pivots = eliminate(self, starts, columns, for_kernel(matrix.data), diagonal, (0, 0))
        return BlockFactors(self.fill._replace(entries=entries, pivots=np.linalg.inv(pivots)))


class Systems(NamedTuple):
    """The factors of k matrices of one pattern: a row of `entries` and of `pivots` for each."""

    pattern: Pattern
    entries: Floats
    pivots: Floats


class BlockFactors:
    """LDLᵀ factors with 2 × 2 entries. They hold the inverses of D's."""

    def __init__(self, factors: Factors) -> None:
        self._factors = factors

    def solve(self, right: Floats) -> Floats:
        """The solution for an (n, 2) right-hand side, which holds two unknowns a row."""
        order, solution = self._factors.order, np.empty(right.shape)
        solution[order] = _substitute_blocks(self._factors, for_kernel(right.take(order, axis=0)))
        return solution


@kernel
def eliminate(
    pattern: Pattern,
    starts: Indices,
    columns: Indices,
    blocks: Floats,
    diagonal: Floats,
    side: tuple[int, ...],
) -> tuple[Floats, Floats]:
    """L's and D's blocks, for a matrix's blocks by rows plus a diagonal. `side` is as long as a block.

    Each finished column waits in a list at the row of its next entry, for that row's column to take it up.
    """
    (tops, rows, _, _, order), rank = pattern
    n, size = len(order), len(side)
    lower, pivots = np.empty((len(rows), size, size)), np.empty((n, size, size))
    work, factor = np.empty((n, size, size)), np.empty((1, size, size))
    work[:] = 0.0  # `np.zeros` would take longer to compile
    waiting, behind, reached = np.full(n, -1), np.full(n, -1), np.full(n, -1)
    for j in range(n):
        for a in range(size):
            for b in range(size):
                work[j, a, b] += diagonal[order[j], a, b]
        for entry in range(starts[order[j]], starts[order[j] + 1]):
            i = rank[columns[entry]]
            if i >= j:
                for a in range(size):
                    for b in range(size):
                        work[i, a, b] += blocks[entry, b, a]
        k, reached[j] = waiting[j], tops[j]
        while k >= 0:
            first, end = np.uint32(reached[k]), tops[k + 1]
            for a in range(size):
                for b in range(size):
                    factor[0, a, b] = 0.0
                    for c in range(size):
                        factor[0, a, b] += pivots[k, a, c] * lower[first, b, c]
            upper, under = load(factor, 0, side), load(factor, size * size - size, side)
            for entry in range(first, end):
                for a in range(size):
                    at = (rows[entry] * size + a) * size
                    change = lower[entry, a, 0] * upper
                    if size == 2:
                        change += lower[entry, a, 1] * under
                    store(work, at, load(work, at, side) - change)
            following, reached[k] = behind[k], first + 1
            if first + 1 < end:
                behind[k], waiting[rows[first + 1]] = waiting[rows[first + 1]], k
            k = following
        for a in range(size):
            for b in range(size):
                pivots[j, a, b] = work[j, a, b]
        if size == 1:
            factor[0, 0, 0] = 1 / work[j, 0, 0]
        else:
            share = 1 / (work[j, 0, 0] * work[j, 1, 1] - work[j, 0, 1] * work[j, 1, 0])
            factor[0, 0, 0], factor[0, 1, 1] = share * work[j, 1, 1], share * work[j, 0, 0]
            factor[0, 0, 1], factor[0, 1, 0] = -share * work[j, 0, 1], -share * work[j, 1, 0]
        for entry in range(tops[j], tops[j + 1]):
            for a in range(size):
                row = filled(0.0, side)
                for c in range(size):
                    row += work[rows[entry], a, c] * load(factor, c * size, side)
                store(lower, (entry * size + a) * size, row)
                store(work, (rows[entry] * size + a) * size, filled(0.0, side))
        if tops[j] < tops[j + 1]:
            behind[j], waiting[rows[tops[j]]] = waiting[rows[tops[j]]], j
    return lower, pivots


@kernel
def _substitute_blocks(factors: Factors, work: Floats) -> Floats:
    starts, rows, entries, inverses, _ = factors
    for j in range(len(work)):
        x, y = work[j, 0], work[j, 1]
        for entry in range(starts[j], starts[j + 1]):
            work[rows[entry], 0] -= entries[entry, 0, 0] * x + entries[entry, 0, 1] * y
            work[rows[entry], 1] -= entries[entry, 1, 0] * x + entries[entry, 1, 1] * y
    for j in range(len(work) - 1, -1, -1):
        one, other = work[j, 0] * load(inverses, 4 * j, 2), work[j, 1] * load(inverses, 4 * j + 2, 2)
        for entry in range(starts[j], starts[j + 1]):
            one -= work[rows[entry], 0] * load(entries, 4 * entry, 2)
            other -= work[rows[entry], 1] * load(entries, 4 * entry + 2, 2)
        store(work, 2 * j, one + other)
    return work
