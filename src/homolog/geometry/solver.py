"""Sparse symmetric systems: factor once, solve often."""

from typing import NamedTuple

import numpy as np
import qdldl
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.compute import kernel
from homolog.lanes import filled, load, store


class Factors(NamedTuple):
    """The LDLᵀ factors of a symmetric matrix. Solving takes many right-hand sides and is thread-safe.

    Attributes:
        starts, rows, entries: L by columns, without its unit diagonal.
        pivots: D.
        order: the row of the matrix that each of theirs stands for.
    """

    starts: Indices
    rows: Indices
    entries: Floats
    pivots: Floats
    order: Indices

    def solve(self, right: Floats) -> Floats:
        """The solution for an (n,) or (n, d) right-hand side."""
        given = right.reshape(len(right), -1)
        lanes = 4 if given.shape[1] <= 4 else 8
        columns = np.zeros((len(right), -(-given.shape[1] // lanes) * lanes))
        columns[:, : given.shape[1]] = given
        substitute(self, columns, (0,) * lanes)
        return np.ascontiguousarray(columns[:, : given.shape[1]]).reshape(right.shape)


def factorize(matrix: sparse.sparray) -> Factors:
    lower, pivots, order = qdldl.Solver(sparse.csc_matrix(matrix)).factors()
    starts, rows, order = (part.astype(np.uint32) for part in (lower.indptr, lower.indices, order))
    return Factors(starts, rows, lower.data, pivots, order)


@kernel
def substitute(factors: Factors, columns: Floats, lanes: tuple[int, ...]) -> None:
    """Turn (n, d) right-hand sides into their solutions, as many at a time as the tuple is long.

    d is a multiple of that.
    """
    starts, rows, entries, pivots, order = factors
    width, stride, work = len(lanes), columns.shape[1], np.empty(len(order) * len(lanes))
    for first in range(0, stride, width):
        for j in range(len(order)):
            store(work, width * j, load(columns, order[j] * stride + first, lanes))
        for j in range(len(order)):
            held = load(work, width * j, lanes)
            for entry in range(starts[j], starts[j + 1]):
                at = width * rows[entry]
                store(work, at, load(work, at, lanes) - entries[entry] * held)
        for j in range(len(order) - 1, -1, -1):
            # Two sums take turns, so that neither waits for its last addition.
            held, other = load(work, width * j, lanes) * (1 / pivots[j]), filled(0.0, lanes)
            for entry in range(starts[j], starts[j + 1]):
                held, other = other, held - entries[entry] * load(work, width * rows[entry], lanes)
            store(work, width * j, held + other)
            store(columns, order[j] * stride + first, held + other)
