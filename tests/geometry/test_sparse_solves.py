import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve
from simple_shapes import creature, mesh_of

from homolog.geometry.arap import Arap
from homolog.geometry.ldl import Pattern
from homolog.geometry.solver import factorize


@pytest.mark.parametrize("columns", [(), (3,), (8,), (19,)])
def test_factored_solves_agree_with_scipy(columns):
    graph = mesh_of(creature().shape).graph
    matrix = sparse.csc_array(sparse.diags_array(graph.sum(axis=1) + 0.01) - graph)
    right = np.random.default_rng(0).normal(size=(matrix.shape[0], *columns))
    np.testing.assert_allclose(factorize(matrix).solve(right), spsolve(matrix, right), atol=1e-8)


@given(st.integers(0, 2**32 - 1), st.integers(1, 50), st.sampled_from([1, 2]))
def test_a_pattern_factors_any_matrix_within_it(seed, count, size):
    rng = np.random.default_rng(seed)
    links = np.triu(rng.random((count, count)) < 3 / count, 1)
    used = (links & (rng.random(links.shape) < 0.8)) | np.eye(count, dtype=bool)
    half = np.kron(used, np.ones((size, size))) * rng.normal(size=(size * count,) * 2)
    matrix = half + half.T
    matrix += (1 - np.linalg.eigvalsh(matrix)[0]) * np.eye(len(matrix))
    graph, right = sparse.csr_array(links | links.T), rng.normal(size=(count, size))
    if size == 1:
        surface = Arap(
            np.zeros((count, 3)), sparse.csr_array(abs(matrix) * (links | links.T)), np.ones(count)
        )
        holds = rng.uniform(0.1, 2, count)
        factors, matrix = surface.system(holds), surface.laplacian.toarray() + np.diag(holds)
    else:
        extra = np.tile(np.eye(2), (count, 1, 1))
        blocks = sparse.bsr_array(matrix - np.eye(len(matrix)), blocksize=(2, 2))
        factors = Pattern.of(graph).factorize_blocks(blocks, extra)
    np.testing.assert_allclose(matrix @ factors.solve(right).ravel(), right.ravel(), atol=1e-10)
