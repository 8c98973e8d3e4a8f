"""Each hand-written kernel of `geometry` against plain numba or a library, on one generated shape.

    python benchmarks/kernels.py [--vertices 2000]

A time is the least CPU time of several warm calls. Every rival's answer is first checked against Homolog's.
"""

import argparse
import time
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import kernels_plain as plain
import numpy as np
import qdldl
from measure import print_table
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, laplacian
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices
from homolog.compute import limit_threads
from homolog.generated.figures import specimen
from homolog.generated.kinds import CREATURE
from homolog.geometry import geodesics
from homolog.geometry.arap import Arap, factorize_system
from homolog.geometry.mesh import Mesh
from homolog.geometry.neighbors import nearest_of_few
from homolog.geometry.rotations import nearest_rotations
from homolog.geometry.solver import factorize

NODES = 500  # as on the engine's coarse level
REPEATS, LEAST_SECONDS = 7, 0.01


@dataclass(frozen=True)
class Case:
    """One job, done in several ways. `answer` makes what they return comparable."""

    job: str
    ours: Callable[[], Any]
    rivals: dict[str, Callable[[], Any]]
    answer: Callable[[Any], Any] = np.asarray


def searches(mesh: Mesh, rng: np.random.Generator) -> Iterator[Case]:
    keys = np.hstack([mesh.points, 0.1 * mesh.normals]).astype(np.float32)
    one, other = (keys[rng.permutation(len(keys))[:NODES]] for _ in range(2))
    yield Case(
        f"nearest both ways, {NODES} points in 6D",
        lambda: (nearest_of_few(queries=one, points=other), nearest_of_few(queries=other, points=one)),
        {
            "numba": lambda: plain.nearest_both_ways(one, np.ascontiguousarray(other.T)),
            "`KDTree`": lambda: (KDTree(other).query(one)[1], KDTree(one).query(other)[1]),
        },
        lambda found: np.linalg.norm([one - other[found[0]], other - one[found[1]]], axis=2),
    )


def rotations(mesh: Mesh, rng: np.random.Generator) -> Iterator[Case]:
    turns = nearest_rotations(rng.normal(size=(len(mesh.points), 3, 3)))
    matrices = turns + 0.1 * rng.normal(size=turns.shape)
    yield Case(
        "a nearest rotation for each vertex",
        lambda: nearest_rotations(matrices),
        {
            "numba": lambda: plain.nearest_rotations(matrices),
            "NumPy's `svd`": lambda: np.matmul(*np.linalg.svd(matrices)[::2]),
        },
    )


def solves(mesh: Mesh, rng: np.random.Generator) -> Iterator[Case]:
    matrix = sparse.csc_matrix(laplacian(mesh.graph) + sparse.diags_array(mesh.mass))
    factors, solver = factorize(matrix), qdldl.Solver(matrix)
    for count in (3, 8):
        right = rng.normal(size=(len(mesh.points), count))
        yield Case(
            f"triangular solves, {count} columns",
            lambda right=right: factors.solve(right),
            {
                "numba": lambda right=right: plain.solve(factors, right, (0,) * right.shape[1]),
                "qdldl": lambda right=right: np.column_stack([solver.solve(each) for each in right.T]),
            },
        )


def factorizations(mesh: Mesh, rng: np.random.Generator) -> Iterator[Case]:
    def update(matrix: sparse.sparray) -> Callable[[], Any]:
        upper = sparse.csc_matrix(sparse.triu(matrix))
        solver = qdldl.Solver(upper, upper=True)
        return lambda: solver.update(upper, upper=True) or solver

    arap, count = Arap(mesh.points, mesh.graph, mesh.mass), len(mesh.points)
    right = rng.normal(size=(count, 2))
    yield Case(
        "LDLᵀ of new values",
        lambda: factorize_system(arap.edges, arap.pattern, mesh.mass),
        {"qdldl's `update`": update(arap.laplacian + sparse.diags_array(mesh.mass))},
        lambda factors: factors.solve(right[:, 0]),
    )
    blocks = sparse.bsr_array(sparse.kron(arap.laplacian, [[2.0, 1.0], [1.0, 2.0]]), blocksize=(2, 2))
    diagonal = mesh.mass[:, None, None] * np.eye(2)
    yield Case(
        "LDLᵀ of new 2 × 2 blocks",
        lambda: arap.pattern.factorize_blocks(blocks, diagonal),
        {"qdldl's `update`": update(blocks + sparse.diags_array(np.repeat(mesh.mass, 2)))},
        lambda factors: factors.solve(right.ravel() if isinstance(factors, qdldl.Solver) else right).ravel(),
    )


def paths(mesh: Mesh, rng: np.random.Generator) -> Iterator[Case]:
    graph, origins = mesh.graph, rng.permutation(len(mesh.points))[:NODES]
    order = geodesics.farthest_points(graph, len(mesh.points))
    spread = graph[order][:, order]
    yield Case(
        f"distance table from {NODES} vertices",
        lambda: geodesics.distance_table(spread, NODES),
        {
            "numba": lambda: plain.distance_table(spread, NODES),
            "SciPy's `dijkstra`": lambda: dijkstra(spread, indices=np.arange(NODES)),
        },
    )
    yield Case(
        f"{NODES} farthest points",
        lambda: geodesics.farthest_points(graph, NODES),
        {
            "numba": lambda: plain.farthest_points(graph, NODES),
            "SciPy's `dijkstra`": lambda: scipy_farthest_points(graph, NODES),
        },
    )
    starts, ends = origins[:50], origins[50:100]
    yield Case(
        "paths between 50 pairs",
        lambda: geodesics.distances_between(graph, starts, ends),
        {"SciPy's `dijkstra`": lambda: dijkstra(graph, indices=starts)[np.arange(50), ends]},
    )
    yield Case(
        "paths from 6 vertices",
        lambda: geodesics.distances_from(graph, origins[:6]),
        {"SciPy's `dijkstra`": lambda: dijkstra(graph, indices=origins[:6])},
    )
    yield Case(
        f"nearest of {NODES} origins",
        lambda: geodesics.nearest_origin(graph, origins)[1],
        {"SciPy's `dijkstra`": lambda: dijkstra(graph, True, origins, True, min_only=True)[0]},
    )


def scipy_farthest_points(graph: sparse.csr_array, count: int) -> Indices:
    """Each search stops at the distance of the farthest point, beyond which it can lower nothing."""
    chosen, distance = np.zeros(count, int), np.full(graph.shape[0], np.inf)
    for i in range(count):
        chosen[i] = distance.argmax()
        distance = np.minimum(distance, dijkstra(graph, indices=chosen[i], limit=distance[chosen[i]]))
    return chosen


def milliseconds(calls: list[Callable[[], Any]]) -> Floats:
    """The calls take turns, so that a busy spell slows them all."""
    timers = [timeit.Timer(call, timer=time.process_time) for call in calls]
    numbers = [1 + int(LEAST_SECONDS / max(timer.timeit(1), 1e-5)) for timer in timers]
    rounds = [[timer.timeit(n) / n for timer, n in zip(timers, numbers, strict=True)] for _ in range(REPEATS)]
    return 1000 * np.min(rounds, axis=0)


def rows_of(case: Case) -> Iterator[list[str]]:
    expected = case.answer(case.ours())
    for rival in case.rivals.values():
        np.testing.assert_allclose(case.answer(rival()), expected, rtol=1e-4, atol=1e-5, err_msg=case.job)
    ours, *others = milliseconds([case.ours, *case.rivals.values()])
    for name, theirs in zip(case.rivals, others, strict=True):
        yield [case.job, f"{ours:.3g}", name, f"{theirs:.3g}", f"{theirs / ours:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, default=2000)
    shape = specimen(CREATURE, pose=1, vertices=parser.parse_args().vertices).shape
    mesh, rng = Mesh(shape.vertices, shape.faces), np.random.default_rng(0)
    limit_threads(1)
    groups = (searches, rotations, solves, factorizations, paths)
    rows = [row for group in groups for case in group(mesh, rng) for row in rows_of(case)]
    print_table([["Job", "Homolog, ms", "Rival", "Rival, ms", "Gain"], *rows])


if __name__ == "__main__":
    main()
