import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simple_shapes import grid, mesh_of, rotation, sphere

import homolog
from homolog.geometry.arap import Arap
from homolog.geometry.proxy import fill_holes, opening_areas, subdivide
from homolog.geometry.rotations import nearest_rotations
from homolog.geometry.surface import prepare

seeds = st.integers(0, 2**31)


@given(seeds, st.sampled_from([1e-8, 1.0, 1e8]))
def test_nearest_rotations_agree_with_the_svd(seed, scale):
    matrices = np.random.default_rng(seed).standard_normal((20, 3, 3))
    u, singular, v = np.linalg.svd(matrices)
    sign = np.linalg.det(u @ v)
    u[:, :, 2] *= sign[:, None]
    clear = singular[:, 1] + sign * singular[:, 2] > 0.1  # otherwise the answer is not unique
    np.testing.assert_allclose(nearest_rotations(scale * matrices)[clear], (u @ v)[clear], atol=1e-3)


@given(seeds)
def test_the_roll_of_a_slender_shape_is_found(seed):
    points = np.random.default_rng(seed).standard_normal((50, 3)) * (200, 1, 1) @ rotation(seed + 1)
    turn = rotation(seed)
    np.testing.assert_allclose(nearest_rotations(turn @ points.T @ points)[0], turn, atol=1e-8)


@given(seeds)
def test_a_rigid_motion_costs_nothing_and_is_recovered(seed):
    mesh = mesh_of(sphere(1))
    body, turn = Arap(mesh.points, mesh.graph, mesh.mass), rotation(seed)
    moved = mesh.points @ turn.T + 5
    turns = body.rotations(moved, rings=1)
    np.testing.assert_allclose(turns, np.broadcast_to(turn, turns.shape), atol=1e-6)
    solved = body.system(1e-3).solve(body.forces(turns) + 1e-3 * body.mass[:, None] * 5)
    np.testing.assert_allclose(solved, moved, atol=1e-2)


def test_subdividing_keeps_the_surface_closed_and_the_same():
    coarse = mesh_of(sphere(0))
    fine, anchors = subdivide(coarse, 0.2, np.inf)
    assert fine.graph.data.max() <= 0.2 and not fine.on_boundary.any()
    assert fine.area == pytest.approx(coarse.area)
    assert np.linalg.norm(fine.points - coarse.points[anchors], axis=1).max() < coarse.graph.data.max()


def test_a_hole_has_its_area_and_can_be_patched():
    np.testing.assert_allclose(opening_areas(mesh_of(grid(5, 4, width=3, height=2))), 6)
    ball = mesh_of(sphere(2))
    mended = fill_holes(ball.part(ball.faces[(ball.faces != 20).all(axis=1)]), 8)
    assert not mended.on_boundary.any()
    assert (np.einsum("ij,ij->i", mended.normals, mended.points) > 0.9).all()


def test_a_noisy_cloud_of_a_sphere_gets_its_area_normals_and_spectrum():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((6000, 3))
    points *= rng.normal(1, 0.005, (6000, 1)) / np.linalg.norm(points, axis=1, keepdims=True)
    shape = homolog.Shape(np.vstack([points, [[0, 0, 0], [2, 2, 2]]]))
    surface = prepare(shape)
    assert surface.scale**2 == pytest.approx(4 * np.pi, rel=0.03)
    assert (np.einsum("ij,ij->i", surface.proxy.normals, surface.proxy.points) > 0).mean() > 0.999
    assert np.flatnonzero(surface.is_stray).tolist() == [6000, 6001]
    expected = 4 * np.pi * np.array([2, 2, 2, 6, 6, 6, 6, 6])
    np.testing.assert_allclose(homolog.laplace_basis(shape, 9).values[1:], expected, rtol=0.05)


def test_an_exact_grid_of_points_is_triangulated_once_over():
    assert prepare(homolog.Shape(grid(30, 20, width=3, height=2).vertices)).scale ** 2 == pytest.approx(
        6, rel=0.01
    )


def test_a_flap_on_a_closed_surface_is_dropped_but_a_sheets_corner_is_not():
    ball = sphere(2)
    flap = [*ball.faces[0, :2], len(ball.vertices)]
    points = np.vstack([ball.vertices, 1.1 * ball.vertices[flap[0]]])
    assert len(prepare(homolog.Shape(points, np.vstack([ball.faces, flap]))).full.faces) == len(ball.faces)
    assert len(prepare(grid(4, 3)).full.faces) == 12
