"""The rows of `speed.py --peers`: each gives Homolog's cost, and the cost that it is compared with."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import speed_inputs as inputs
from measure import Cost
from scipy import sparse
from scipy.sparse.linalg import eigsh
from speed_cases import CASES
from speed_timing import among_inputs, call_cost, command_cost

import homolog
from homolog.generated.figures import true_map
from homolog.geometry.mesh import lengths
from homolog.geometry.surface import prepare
from homolog.metrics.geodesic import geodesic_errors
from homolog.spectral.eigensolver import lowest_eigenpairs
from homolog.spectral.laplacian import laplacian

EIGENPAIRS, MILLION, HUGE = 200, 1_000_000, 64 * inputs.SIZES["usual"]

Comparison = Callable[[Path], tuple[Cost, Cost]]
Scaling = Callable[[Path], tuple[Cost, Cost, float, float]]


def eigenpairs(rounds: int, root: Path) -> tuple[Cost, Cost]:
    """Both solvers get the same matrices, and have to agree."""
    shape = inputs.subdivide(inputs.creature(0, 5000), rounds).shape
    stiffness, mass = laplacian(prepare(shape, proxy_vertices=np.inf).proxy)
    matrices, values = (stiffness.tocsc(), EIGENPAIRS, sparse.diags_array(mass).tocsc()), {}
    with among_inputs(root, inputs.nothing, 0):
        ours = call_cost(lambda: values.update(ours=lowest_eigenpairs(stiffness, mass, EIGENPAIRS)[0]))
        theirs = call_cost(lambda: values.update(theirs=np.sort(eigsh(*matrices, sigma=-0.01)[0])))
    np.testing.assert_allclose(values["ours"], values["theirs"], rtol=1e-3, atol=1e-3)
    return ours, theirs


def big_files(vertices: int) -> None:
    """One mesh, as trimesh writes it."""
    import trimesh

    shape = inputs.subdivide(inputs.creature(0, vertices // 64), 3).shape
    mesh = trimesh.Trimesh(shape.vertices, shape.faces, process=False)
    mesh.export("mesh.obj")
    mesh.export("binary.ply")
    mesh.export("ascii.ply", encoding="ascii")


def loading(name: str, root: Path, *, process: bool = False) -> tuple[Cost, Cost]:
    """With `process`, which is its default, trimesh also checks and merges the vertices."""
    import trimesh

    with among_inputs(root, big_files, MILLION):
        return call_cost(partial(homolog.load, name)), call_cost(partial(trimesh.load, name, process=process))


def huge_pair(vertices: int) -> None:
    source, target = (inputs.subdivide(inputs.creature(number, vertices // 64), 3) for number in (0, 1))
    homolog.save(source.shape, "source.ply")
    homolog.save(target.shape, "target.ply")
    np.savetxt("truth.txt", true_map(source, target), "%d")


def huge_dress(vertices: int) -> None:
    inputs.dress(vertices, scan_vertices=vertices)


def map_error() -> float:
    found = homolog.load_map("out/map.npz", homolog.load("source.ply"), homolog.load("target.ply"))
    return float(geodesic_errors(found, "truth.txt").mean())


def wrap_error() -> float:
    found, truth = homolog.load("out/wrapped.ply"), homolog.load("wrapped.ply")
    return 1000 * float(lengths(found.vertices - truth.vertices).mean())


def scaling(
    name: str, maker: inputs.Maker, error: Callable[[], float], root: Path, *, in_python: bool = False
) -> tuple[Cost, Cost, float, float]:
    """The cost from files on the huge and on the usual pair, and then the command's error on each."""
    case, figures = CASES[name], []
    for each, vertices in ((maker, HUGE), (case.maker, inputs.SIZES["usual"])):
        with among_inputs(root, each, vertices):
            cost = min((command_cost(case.command) for _ in range(2)), key=lambda cost: cost.seconds)
            found = error()
            if in_python:
                cost = replace(call_cost(lambda: case.call(*case.arguments())), megabytes=cost.megabytes)
            figures.append((cost, found))
    return tuple(chain(*zip(*figures, strict=True)))


PEERS: dict[str, Comparison] = {
    "200 eigenpairs at 5,000 vertices; `eigsh`": partial(eigenpairs, 0),
    "200 eigenpairs at 80,000 vertices; `eigsh`": partial(eigenpairs, 2),
    "load a million-vertex OBJ; trimesh": partial(loading, "mesh.obj"),
    "load a million-vertex binary PLY; trimesh": partial(loading, "binary.ply"),
    "the same; trimesh with its defaults": partial(loading, "binary.ply", process=True),
    "load a million-vertex ASCII PLY; trimesh": partial(loading, "ascii.ply"),
}
SCALINGS: dict[str, Scaling] = {
    "match": partial(scaling, "match", huge_pair, map_error),
    "match, in Python": partial(scaling, "match", huge_pair, map_error, in_python=True),
    "wrap": partial(scaling, "wrap", huge_dress, wrap_error),
}
