import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.sparse.linalg import eigsh
from simple_shapes import creature, grid, mesh_of, renumbered, rotation, sphere

from homolog.errors import SettingsError, ShapeError
from homolog.generated.damage import damaged
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Shape
from homolog.geometry.spots import random_spots
from homolog.spectral.basis import laplace_basis
from homolog.spectral.eigensolver import lowest_eigenpairs
from homolog.spectral.laplacian import arap_of, laplacian


def sphere_spectrum(k):
    """At unit area, 4π l(l + 1), each 2l + 1 times."""
    degree = np.floor(np.sqrt(np.arange(k)))
    return 4 * np.pi * degree * (degree + 1)


@pytest.mark.parametrize("k", [1, 10, 60, 200])
def test_eigenpairs_agree_with_eigsh(k):
    stiffness, mass = laplacian(mesh_of(creature().shape))
    values, vectors = lowest_eigenpairs(stiffness, mass, k)
    expected, space = eigsh(stiffness, k + 20, sparse.diags_array(mass), sigma=-0.01, v0=np.ones(len(mass)))
    np.testing.assert_allclose(values, expected[:k], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(vectors.T @ (mass[:, None] * vectors), np.eye(k), atol=1e-4)
    root = np.sqrt(mass)[:, None]
    assert subspace_angles(root * vectors, root * space).max() < 0.02


@pytest.mark.parametrize("k", [4, 30, 49, 100])
def test_a_sphere_has_its_known_spectrum_with_every_repeat(k):
    np.testing.assert_allclose(laplace_basis(sphere(4), k).values, sphere_spectrum(k), rtol=0.035, atol=1e-5)


def test_a_spheres_first_harmonics_are_its_coordinates():
    ball = sphere(4)
    assert subspace_angles(laplace_basis(ball, 4).vectors[:, 1:], ball.vertices).max() < 5e-3


def test_a_cloud_on_a_sphere_has_nearly_that_spectrum():
    mesh = mesh_of(sphere(4))
    points = random_spots(mesh, 3000, np.random.default_rng(0)).sample(mesh.points)
    np.testing.assert_allclose(
        laplace_basis(Shape(points), 16).values, sphere_spectrum(16), rtol=0.12, atol=1e-4
    )


def test_a_rectangle_has_the_cosine_spectrum():
    across, up = np.mgrid[:8, :8].reshape(2, -1)
    expected = np.sort(np.pi**2 * ((across / 1.6) ** 2 + (up / 0.625) ** 2))[:12]
    values = laplace_basis(grid(65, 26, width=1.6, height=0.625), 12).values
    np.testing.assert_allclose(values, expected, rtol=0.01, atol=1e-5)


@settings(max_examples=8)
@given(st.integers(2, 14), st.integers(1, 50))
def test_eigenvalues_repeated_more_often_than_the_block_is_wide_are_all_found(copies, k):
    """Identical rings side by side: each eigenvalue of one ring comes once for every ring."""
    size = 800 // copies
    step = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size)
    stiffness = sparse.block_diag([2 * sparse.eye_array(size) - step - step.T] * copies, format="csr")
    expected = np.sort(np.tile(2 - 2 * np.cos(2 * np.pi * np.arange(size) / size), copies))[:k]
    values = lowest_eigenpairs(stiffness, np.ones(size * copies), k)[0]
    np.testing.assert_allclose(values, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_a_basis_follows_its_vertices_whatever_the_units_rotation_and_order(scale):
    shape = creature().shape
    shuffled, order = renumbered(shape)
    found = laplace_basis(shuffled.with_vertices(scale * shuffled.vertices @ rotation(1)), 20)
    expected = laplace_basis(shape, 20)
    np.testing.assert_allclose(found.values, expected.values, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(found.vectors, expected.vectors[order], atol=2e-3)


@pytest.mark.parametrize("kind", ["soup", "non_manifold_edges", "holes", "floaters"])
def test_a_dirty_mesh_has_an_orthonormal_basis_with_a_row_for_each_vertex(kind):
    shape = damaged(creature().shape, kind).shape
    basis = laplace_basis(shape, 12)
    assert basis.vectors.shape == (len(shape.vertices), 12)
    np.testing.assert_allclose(basis.vectors.T @ (basis.mass[:, None] * basis.vectors), np.eye(12), atol=1e-3)
    np.testing.assert_allclose(basis.vectors[:, 0], 1, atol=0.01)


def test_a_basis_too_large_for_the_shape_is_refused():
    assert laplace_basis(grid(3, 3), 9).k == 9
    with pytest.raises(ShapeError, match=r"9 .*vertices are too few for 10"):
        laplace_basis(grid(3, 3), 10)
    with pytest.raises(SettingsError, match="cannot have 0"):
        laplace_basis(grid(3, 3), 0)


@pytest.mark.parametrize("stretch", [1, 6], ids=["Delaunay", "obtuse"])
def test_the_rigid_surface_has_the_tufted_laplacians_weights_by_either_way(stretch):
    ball = mesh_of(sphere(2))
    mesh = Mesh(ball.points * [1, 1, stretch], ball.faces)
    (stiffness, mass), arap = laplacian(mesh), arap_of(mesh)
    np.testing.assert_allclose(arap.weights.toarray(), (-stiffness).maximum(0).toarray(), atol=2e-3)
    np.testing.assert_allclose(arap.mass, mass, rtol=1e-3)
