import json
from dataclasses import replace

import igl
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import homolog
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.surface import prepare
from homolog.geometry.visibility import openness
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.sliding.signals import Signals
from homolog.render.camera_files import read_cameras, save_cameras
from homolog.render.colors import vertex_colors
from homolog.render.occlusion import shadow_free_colors
from homolog.render.views import upright


def test_the_images_and_the_cameras_agree_by_opencvs_rules(desk, raw, command):
    command("scan render scan.obj -o views --views 3 --size 200")
    entry = json.loads((desk / "views/cameras.json").read_text())["cameras"][1]
    color, depth, faces = (
        np.asarray(Image.open(f"views/{name}"))
        for name in ("color/001.png", "depth/001.tif", "faces/001.tif")
    )
    rows, columns = np.nonzero(faces >= 0)
    in_camera = (
        np.c_[columns, rows, np.ones(len(rows))] @ np.linalg.inv(entry["K"]).T * depth[rows, columns, None]
    )
    points, corners = (in_camera - entry["t"]) @ entry["R"], raw.shape.faces[faces[rows, columns]]
    weights = igl.barycentric_coordinates(points, *np.array(raw.shape.vertices[corners.T], order="C"))
    assert lengths(np.einsum("ij,ijk->ik", weights, raw.shape.vertices[corners]) - points).max() < 1e-5
    assert weights.min() > -0.01
    expected = np.einsum("ij,ijk->ik", weights, vertex_colors(raw.shape)[corners])
    assert np.median(np.abs(color[rows, columns] / 255 - expected)) < 0.05
    assert (color[faces < 0] == 255).all() and (depth[faces < 0] == 0).all()
    assert np.corrcoef(rows, points[:, 1])[0, 1] < -0.9  # the head is at the top
    command("scan render scan.obj -o views", refused="not an empty folder")


def test_a_calibrated_camera_survives_its_file(cameras, raw, tmp_path):
    camera = replace(cameras["003"], width=300, offset=(11.0, -4.0), aspect=1.02)
    save_cameras({"left": camera}, tmp_path / "cameras.json")
    read = read_cameras(tmp_path / "cameras.json")["left"]
    seen = read.project(raw.joints)
    np.testing.assert_allclose(seen, camera.project(raw.joints))
    np.testing.assert_allclose(np.cross(read.rays(seen[:, :2]), raw.joints - camera.eye), 0, atol=1e-9)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (0, 0, 180), (50, 20, 60)])
def test_up_is_found_in_any_orientation(raw, degrees):
    turn = Rotation.from_rotvec(degrees, degrees=True)
    assert upright(Mesh(turn.apply(raw.shape.vertices.copy()), raw.shape.faces)) @ turn.apply([0, 1, 0]) > 0.8


def test_openness_is_the_share_of_rays_that_escape(raw):
    mesh = Mesh(np.array(raw.shape.vertices), np.array(raw.shape.faces))
    some = np.arange(0, len(mesh.points), 30)
    rng = np.random.default_rng(0)
    rays = rng.normal(size=(len(some), 150, 3))
    rays = rays / lengths(rays)[..., None] + mesh.normals[some, None]  # distributed by the cosine
    tree = igl.AABB()
    tree.init(mesh.points, mesh.faces)
    starts = np.repeat(mesh.points[some] + 0.003 * mesh.normals[some], 150, axis=0)
    hits = tree.intersect_ray_first(mesh.points, mesh.faces, starts, rays.reshape(-1, 3))[0]
    escaped = (hits < 0).reshape(len(some), -1).mean(axis=1)
    assert escaped.min() < 0.7
    assert np.abs(openness(mesh, pixels=400)[some] - escaped).mean() < 0.03


def test_shadows_are_removed_and_clean_colours_are_left_alone(raw):
    mesh = Mesh(raw.shape.vertices, raw.shape.faces)
    plain = np.array([0.5, 0.6, 0.3]) + 0.1 * np.sin(9 * raw.rest)
    light = np.maximum(openness(mesh, views=60, pixels=300), 0.05)[:, None]
    shadowed = homolog.Shape(1000 * mesh.points, mesh.faces, colors=plain * light)
    assert (
        lengths(shadow_free_colors(shadowed) - plain).mean() < 0.4 * lengths(shadowed.colors - plain).mean()
    )
    clean = homolog.Shape(mesh.points, mesh.faces, colors=plain)
    assert lengths(shadow_free_colors(clean) - plain).mean() < 0.01


def test_a_closed_pocket_does_not_blow_up():
    points, faces = igl.loop(*igl.icosahedron(), 2)
    nested = np.vstack([points, 0.5 * points]), np.vstack([faces, faces + len(points)])
    colors = np.repeat([[0.5, 0.5, 0.5], [0.4, 0.2, 0.01]], len(points), axis=0)
    found = shadow_free_colors(homolog.Shape(*nested, colors=colors), strength=1)
    np.testing.assert_allclose(found[: len(points)], 0.5, atol=0.02)
    np.testing.assert_allclose(found[-1], [1, 0.5, 0.025])


def test_colors_reads_both_materials_and_names_a_missing_texture(desk, raw, command):
    command("scan colors scan.obj -o colored.ply")
    errors = (
        lengths(each - raw.albedo) for each in (homolog.load("colored.ply").colors, vertex_colors(raw.shape))
    )
    assert np.mean(next(errors)) < 0.75 * np.mean(next(errors))
    (desk / "scan_1.png").unlink()
    command("scan colors scan.obj -o other.ply", refused="scan_1.png is missing")
    (desk / "scan.mtl").unlink()
    command("scan render scan.obj -o views", refused="texture is missing")
    assert not (desk / "other.ply").exists() and not (desk / "views").exists()


def test_wrap_sees_a_textured_scan_without_its_shadows(raw):
    surface = prepare(raw.shape)
    seen, shadowed = Signals(Hierarchy.of(surface)).colors, vertex_colors(raw.shape)[surface.file_vertex]
    truth = raw.albedo[surface.file_vertex]
    assert lengths(seen - truth).mean() < 0.75 * lengths(shadowed - truth).mean()
