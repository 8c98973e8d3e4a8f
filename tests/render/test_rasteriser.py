import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simple_shapes import creature, grid, mesh_of, sphere

from homolog import Correspondence, Shape
from homolog.geometry.mesh import Mesh
from homolog.geometry.visibility import openness
from homolog.render.camera import Camera, direction
from homolog.render.drafts import Draft
from homolog.render.raster import rasterize
from homolog.render.shading import Subject
from homolog.report.pictures import map_panels

FRONT = Camera(np.array([0.0, 0.0, 5.0]), np.eye(3), 150.0, 100, 80)


def test_x_runs_right_and_y_runs_up():
    projected = FRONT.project(np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 2]]))
    np.testing.assert_allclose(projected, [[50, 40, 5], [80, 40, 5], [50, -10, 3]])


@given(st.floats(-180, 180), st.sampled_from([-90, -30, 0, 60, 90]), st.sampled_from([1e-8, 1, 1e8]))
def test_framing_fills_the_image_up_to_its_margin(azimuth, elevation, scale):
    points = scale * np.random.default_rng(0).normal(3, 1, (50, 3))
    camera = Camera.framing(points, direction(azimuth, elevation), width=200, height=100, margin=0.1)
    assert np.abs(camera.project(points)[:, :2] / (200, 100) - 0.5).max() == pytest.approx(0.4)
    assert np.linalg.det(camera.axes) == pytest.approx(1)


def test_a_sphere_is_a_disc_of_the_known_size_with_its_near_side_showing():
    raster = rasterize(mesh_of(sphere(4)), FRONT)
    assert raster.covered.sum() == pytest.approx(np.pi * 150**2 / 24, rel=0.01)
    assert raster.depth.min() == pytest.approx(4, abs=0.005)
    assert raster.depth[raster.covered].max() < 5


@given(st.integers(0, 1000))
def test_each_spot_projects_back_to_the_centre_of_its_pixel(seed):
    mesh = Mesh(np.random.default_rng(seed).uniform(-2.5, 2.5, (30, 3)), np.arange(30).reshape(-1, 3))
    raster = rasterize(mesh, FRONT)
    rows, columns = np.nonzero(raster.covered)
    expected = np.column_stack([columns + 0.5, rows + 0.5, raster.depth[raster.covered]])
    assert len(rows) > 0
    np.testing.assert_allclose(FRONT.project(raster.spots.sample(mesh.points)), expected, atol=1e-6)


def test_edges_through_pixel_centres_leave_no_cracks():
    sheet = grid(13, 13, width=4, height=4)
    assert rasterize(Mesh(sheet.vertices - (2 + 1 / 60, 2 + 1 / 60, 0), sheet.faces), FRONT).covered.all()


def test_nothing_behind_the_camera_shows():
    ball = sphere(2)
    assert not rasterize(Mesh(ball.vertices + np.array([0, 0, 10]), ball.faces), FRONT).covered.any()


def test_a_convex_surface_sees_all_the_sky_and_an_enclosed_one_none():
    ball = sphere(3)
    count = len(ball.vertices)
    nested = Mesh(np.vstack([ball.vertices, ball.vertices / 2]), np.vstack([ball.faces, ball.faces + count]))
    outer, inner = openness(nested, views=32).reshape(2, count)
    assert outer.min() > 0.95
    assert inner.max() == 0


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_picture_shows_the_vertices_colours_on_a_clear_ground(as_cloud):
    ball = sphere(3)
    colors = np.where(ball.vertices[:, :1] < 0, [1.0, 0, 0], [0, 0, 1.0])
    image = Subject.of(Shape(ball.vertices) if as_cloud else ball).shaded(colors, FRONT)
    assert image[30:50, 25:45, :3].mean(axis=(0, 1)).argmax() == 0
    assert image[30:50, 55:75, :3].mean(axis=(0, 1)).argmax() == 2
    assert not image[:, :10].any()


def test_a_true_map_shows_the_same_picture_twice_and_an_empty_one_grey():
    ball = sphere(2)
    target, source = map_panels(Correspondence.from_indices(ball, ball, np.arange(162)))[0]
    np.testing.assert_allclose(source.image, target.image)
    assert np.ptp(target.image, axis=2).max() > 0.5
    assert (
        np.ptp(map_panels(Correspondence.from_indices(ball, ball, [-1] * 162))[0][1].image, axis=2).max()
        < 0.05
    )


def test_a_draft_has_few_faces_and_nearly_the_shadows_of_its_mesh(monkeypatch):
    monkeypatch.setattr("homolog.render.drafts.DRAFT_FACES", 3000)
    mesh = mesh_of(creature(vertices=6000).shape)
    draft = Draft.of(mesh)
    assert 1000 < len(draft.faces) < 4000
    assert np.abs(draft.openness() - openness(mesh)).mean() < 0.04
