import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from simple_shapes import grid

from homolog.generated.garment import garment
from homolog.geometry.mesh import Mesh
from homolog.geometry.surface import prepare
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.sliding.evidence import shared_channels
from homolog.registration.sliding.landing import land
from homolog.registration.sliding.membrane import DAMPING, Membrane
from homolog.registration.sliding.signals import Signals

FLAT, DRESS = (
    Signals(Hierarchy.of(prepare(shape))) for shape in (grid(12, 12), garment(vertices=300).template)
)
SEEDS = st.integers(0, 2**32 - 1)


def elastic_gradient(membrane, points, forgiven=0.0):
    faces = membrane.tangents.mesh.faces
    return membrane.gradient(points, Mesh(points, faces).normals, np.ones(len(faces)), forgiven)


@given(SEEDS)
def test_a_rigid_motion_strains_nothing(seed):
    points = Rotation.random(random_state=seed).apply(DRESS.mesh.points) + 3
    assert np.abs(elastic_gradient(Membrane(DRESS), points)).max() < 1e-9


def test_even_stretch_is_forgiven():
    membrane, points = Membrane(FLAT), FLAT.mesh.points * [1.2, 0.9, 1]
    assert np.sum(elastic_gradient(membrane, points) * (points - FLAT.mesh.points)) > 1e-3
    assert np.abs(elastic_gradient(membrane, points, forgiven=1.0)).max() < 1e-7


@given(SEEDS)
def test_the_stiffness_is_the_derivative_of_the_gradient(seed):
    membrane, points = Membrane(FLAT), FLAT.mesh.points
    axes = membrane.tangents.posed_axes(points, FLAT.mesh.normals)
    # A gradient field does not turn, and so is free of the damping that the stiffness adds for turning.
    bowl = np.random.default_rng(seed).normal(0, 1e-6, (3, 3))
    step = np.einsum("ijk,ik->ij", axes, points @ (bowl + bowl.T))
    found = np.einsum(
        "ijk,ik->ij", axes, elastic_gradient(membrane, points + np.einsum("ij,ijk->ik", step, axes))
    )
    undamped = -DAMPING * FLAT.mass[:, None, None] * np.eye(2) + 1e-3 * np.eye(2)
    system = membrane.system(1.0, np.ones(len(FLAT.mesh.faces)), undamped)
    assert system.solve(found + 1e-3 * step) == pytest.approx(step, abs=1e-9)


def test_slopes_of_a_linear_function_are_exact():
    tangents = Membrane(FLAT).tangents
    axes = tangents.posed_axes(FLAT.mesh.points, FLAT.mesh.normals)
    assert tangents.gradients(FLAT.mesh.points) == pytest.approx(axes, abs=1e-9)


def test_the_rim_of_a_square_points_out():
    points, outward = FLAT.mesh.points, FLAT.outward
    side = (points[:, 0] > 0.499) & (np.abs(points[:, 1]) < 0.3)
    assert outward[side] == pytest.approx(np.tile([1, 0, 0], (side.sum(), 1)), abs=1e-3)
    assert not outward[~FLAT.mesh.on_boundary].any()


def test_bands_add_up_and_a_hole_leaves_no_edge_in_them():
    assert DRESS.band_filter(np.ones(len(DRESS.mass)))(DRESS.values).sum(axis=1) == pytest.approx(
        DRESS.values
    )
    known = DRESS.mesh.points[:, 1] > 0
    bands = DRESS.band_filter(known.astype(float))(np.where(known[:, None], np.ones(4), 9.0))
    assert np.abs(bands[known, :-1]).max() < 1e-3


def test_a_point_beyond_the_rim_lands_on_the_continued_surface():
    landing = land(FLAT.mesh, np.array([[0.1, 0.2, 0.05], [0.7, 0.0, -0.02]]), np.zeros(2, int))
    assert landing.points == pytest.approx(np.array([[0.1, 0.2, 0], [0.7, 0, 0]]))
    assert landing.overhang == pytest.approx([0, 0.2])
    assert landing.drop == pytest.approx([0.05, 0.02])


@given(SEEDS)
def test_channels_ignore_exposure_and_drop_noise(seed):
    rng = np.random.default_rng(seed)
    ours = rng.normal(0, 0.2, (4000, 1, 4))
    theirs = ours * rng.uniform(0.3, 2, 4) + rng.uniform(-1, 1, 4)
    theirs[:, 0, 0] = rng.normal(0, 0.2, 4000)
    channels = shared_channels(ours, theirs, np.ones(4000))
    assert channels.is_color.tolist() == [True] * 3
    assert channels.of_target(theirs) == pytest.approx(channels.source, abs=1e-4)
