import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh
from simple_shapes import creature, grid, mesh_of, sphere

from homolog.geometry.mesh import Mesh
from homolog.geometry.proxy import decimate
from homolog.geometry.thinning import collapse_short_edges


def ring():
    torus = trimesh.creation.torus(1, 0.05, major_sections=300, minor_sections=24)
    return Mesh(np.array(torus.vertices), np.array(torus.faces))


def slivers():
    """A sphere with each face split at its middle, twice."""
    mesh = mesh_of(sphere(3))
    for _ in range(2):
        middles = len(mesh.points) + np.arange(len(mesh.faces))
        fans = [np.column_stack([mesh.faces[:, [i, (i + 1) % 3]], middles]) for i in range(3)]
        mesh = Mesh(np.vstack([mesh.points, mesh.points[mesh.faces].mean(axis=1)]), np.vstack(fans))
    return mesh


def euler(mesh):
    return len(mesh.points) - len(mesh.edges) + len(mesh.faces)


@pytest.mark.parametrize("make", [ring, slivers, lambda: mesh_of(grid(80, 80))])
def test_thinning_keeps_the_surface_and_its_topology(make):
    mesh = make()
    thin, kept, ended = collapse_short_edges(mesh, 1200)
    assert 600 < len(thin.points) < 1600
    assert euler(thin) == euler(mesh)
    assert 3 * len(thin.faces) == 2 * len(thin.edges) - len(thin.open_edges)
    assert 0.8 < thin.area / mesh.area < 1.01
    np.testing.assert_array_equal(thin.points, mesh.points[kept])
    np.testing.assert_array_equal(thin.on_boundary, mesh.on_boundary[kept])
    np.testing.assert_array_equal(ended[kept], np.arange(len(kept)))
    assert np.linalg.norm(thin.points[ended] - mesh.points, axis=1).max() < 0.1 * np.sqrt(mesh.area)
    assert (np.sum(thin.area_vectors * mesh.normals[kept][thin.faces].sum(axis=1), axis=1) > 0).all()


def test_a_sparse_mesh_is_left_as_it_is():
    mesh = mesh_of(creature().shape)
    np.testing.assert_array_equal(collapse_short_edges(mesh, 5000)[0].faces, mesh.faces)


def test_threads_that_decimate_side_by_side_each_get_their_own_mesh():
    ball = mesh_of(sphere(2))
    radii, interval = np.arange(1.0, 400), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(
                pool.map(lambda radius: decimate(Mesh(radius * ball.points, ball.faces.copy()), 160), radii)
            )
    finally:
        sys.setswitchinterval(interval)
    np.testing.assert_allclose([np.median(np.linalg.norm(mesh.points, axis=1)) for mesh in found], radii)
