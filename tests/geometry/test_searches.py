import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist
from simple_shapes import creature, grid, mesh_of

from homolog.geometry.cleaning import components
from homolog.geometry.geodesics import (
    distance_table,
    distances_between,
    distances_from,
    farthest_points,
    nearest_origin,
    prominences,
)
from homolog.geometry.mesh import edge_graph
from homolog.geometry.neighbors import (
    KEY_LANES,
    as_keys,
    closest,
    compact_order,
    descend,
    k_nearest,
    nearest,
    nearest_of_few,
)
from homolog.geometry.vectors import stable_order

seeds = st.integers(0, 2**32 - 1)


def random_graph(rng, count):
    """Often in several pieces, with lone vertices."""
    edges = np.argwhere(np.triu(rng.random((count, count)) < 2.5 / count, 1))
    return edge_graph(rng.normal(size=(count, 3)), edges)


@given(seeds, st.integers(2, 60))
def test_paths_agree_with_scipy(seed, count):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, count)
    expected = dijkstra(graph)
    starts, ends = rng.integers(count, size=(2, 20))
    np.testing.assert_allclose(distances_from(graph, starts), expected[starts])
    np.testing.assert_allclose(distances_between(graph, starts, ends), expected[starts, ends])


@given(seeds, st.integers(4, 60))
def test_each_vertex_belongs_to_its_nearest_origin(seed, count):
    rng = np.random.default_rng(seed)
    graph, origins = random_graph(rng, count), rng.choice(count, 3, replace=False)
    expected = dijkstra(graph, indices=origins)
    owner, distance = nearest_origin(graph, origins)
    np.testing.assert_allclose(distance, expected.min(axis=0))
    np.testing.assert_array_equal(owner, np.where(np.isfinite(distance), expected.argmin(axis=0), -1))


def test_each_sample_is_the_farthest_from_those_before_it():
    graph = mesh_of(creature().shape).graph
    samples = farthest_points(graph, 40)
    gaps = np.minimum.accumulate(dijkstra(graph, indices=samples))
    np.testing.assert_array_equal(samples[1:], gaps[:-1].argmax(axis=1))


def test_asking_for_more_samples_than_vertices_gives_each_once():
    assert sorted(farthest_points(mesh_of(grid(4, 3)).graph, 100)) == list(range(12))


@given(seeds, st.integers(1, 80), st.integers(1, 80), st.integers(1, 40))
def test_neighbours_agree_with_scipy(seed, n, m, dimensions):
    queries, points = np.split(np.random.default_rng(seed).normal(size=(n + m, dimensions)), [n])
    gaps = cdist(queries, points)
    np.testing.assert_array_equal(nearest(queries=queries, points=points), gaps.argmin(axis=1))
    found, indices = k_nearest(queries=queries, points=points, k=3)
    np.testing.assert_array_equal(indices, gaps.argsort(axis=1)[:, :3])
    np.testing.assert_allclose(found, np.sort(gaps, axis=1)[:, :3])


@pytest.mark.parametrize("dimensions", [3, 30])
def test_large_single_precision_searches_are_right_far_from_the_origin(dimensions):
    queries, points = np.split(
        np.random.default_rng(0).normal(1000, 1, (4300, dimensions)).astype("f4"), [2100]
    )
    gaps = cdist(queries, points)
    found = nearest(queries=queries, points=points)
    np.testing.assert_allclose(gaps[np.arange(len(gaps)), found], gaps.min(axis=1), rtol=1e-4)


def test_a_search_never_holds_all_the_distances(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    points = np.random.default_rng(0).normal(size=(8000, 12)).astype("f4")
    tracemalloc.start()
    found = nearest(queries=points, points=points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, np.arange(8000))
    assert peak < 0.2 * 4 * 8000**2


def test_walking_downhill_crosses_a_flat_mesh_to_the_nearest_vertex():
    mesh = mesh_of(grid(20, 20))
    points, queries = mesh.points, np.random.default_rng(0).random((50, 3))
    rows = [np.pad(side, ((0, 0), (KEY_LANES, KEY_LANES - 3))).astype("f4") for side in (queries, points)]
    walk = numba.njit(lambda *arguments: descend(*arguments))
    found, active = np.zeros(50, int), 1.0 * (np.arange(50) < 40)
    walk(*rows, mesh.graph.indptr.astype("u4"), mesh.graph.indices.astype("u4"), found, active)
    np.testing.assert_array_equal(found, cdist(queries, points).argmin(axis=1) * active)


@given(seeds, st.integers(1, 100), st.integers(1, 100), st.integers(1, 40))
def test_neighbours_both_ways_agree_with_scipy(seed, n, m, dimensions):
    one, other = np.split(np.random.default_rng(seed).normal(size=(n + m, dimensions)), [n])
    gaps, (forward, backward) = (
        cdist(one, other),
        (nearest_of_few(queries=a, points=b) for a, b in ((one, other), (other, one))),
    )
    np.testing.assert_allclose(gaps[np.arange(n), forward], gaps.min(axis=1), atol=1e-5)
    np.testing.assert_allclose(gaps[backward, np.arange(m)], gaps.min(axis=0), atol=1e-5)


@given(seeds, st.integers(1, 900), st.integers(1, 900), st.integers(2, 20))
def test_passing_over_far_boxes_loses_no_neighbour_whatever_the_guesses(seed, n, m, dimensions):
    rng = np.random.default_rng(seed)
    sheet = np.sin(rng.uniform(size=(n + m, 2)) @ rng.normal(size=(2, dimensions)) * 3)
    queries, points = np.split(sheet, [n])
    found, gaps = rng.integers(m, size=n), cdist(queries, points)
    closest(
        as_keys(queries), as_keys(points), compact_order(queries), compact_order(points), dimensions, found
    )
    np.testing.assert_allclose(gaps[np.arange(n), found], gaps.min(axis=1), atol=1e-5)


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**63 - 1)) | st.lists(st.integers(0, 5)))
def test_a_stable_order_is_numpys_for_keys_of_any_size(keys):
    keys = np.array(keys, np.int64)
    np.testing.assert_array_equal(stable_order(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("count", [1, 64, 150])
def test_a_table_of_distances_agrees_with_scipy(count):
    graph = mesh_of(creature().shape).graph
    expected = dijkstra(graph, indices=np.arange(count))
    np.testing.assert_allclose(distance_table(graph, count), expected, rtol=1e-5)


@given(seeds, st.integers(1, 60))
def test_components_are_numbered_as_scipy_does(seed, count):
    graph = random_graph(np.random.default_rng(seed), count)
    found = components(count, np.column_stack(sparse.triu(graph).coords))
    np.testing.assert_array_equal(found, connected_components(graph)[1])


@given(seeds)
def test_a_peaks_prominence_on_a_path_is_its_drop_before_the_way_to_a_higher_one(seed):
    height = np.random.default_rng(seed).random(30)
    path = sparse.csr_array(sparse.diags_array([np.ones(29)] * 2, offsets=[-1, 1]))

    def drop(i):
        ways = [height[min(i, j) : max(i, j) + 1].min() for j in np.flatnonzero(height > height[i])]
        return height[i] - max(ways, default=height.min())

    np.testing.assert_allclose(prominences(path, height), [drop(i) for i in range(30)])
