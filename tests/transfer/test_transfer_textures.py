import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rigged_tube import tube, validator_errors
from simple_shapes import creature, grid, rotation

import homolog
from homolog.cli.main import main
from homolog.errors import HomologError
from homolog.generated.figures import specimen, true_map
from homolog.generated.kinds import CREATURE
from homolog.generated.textures import textured, unwrapped
from homolog.geometry.shape import Material, Shape
from homolog.geometry.spots import Spots
from homolog.io.shapes.gltf.document import parse
from homolog.io.shapes.restyling import restyled
from homolog.maps.correspondence import Correspondence
from homolog.transfer import (
    bake_detail,
    bake_texture,
    carry_colors,
    carry_field,
    carry_labels,
    carry_uvs,
    overlay,
)
from homolog.transfer.locator import Locator
from homolog.transfer.overlaying import sharpened
from homolog.transfer.paint import Paint
from homolog.transfer.texels import png


def pixels(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def flat(columns, rows, *, uv=lambda xy: xy):
    shape = grid(columns, rows)
    return Shape(shape.vertices, shape.faces, uv=uv(shape.vertices[shape.faces][..., :2]))


def color_errors(original, copy):
    """Out of 255, at random spots of the copy and on its edges, where seams are."""
    rng = np.random.default_rng(0)
    faces, weights = rng.integers(len(copy.faces), size=6000), rng.dirichlet([0.3] * 3, 6000)
    spots = Spots(faces, copy.faces[faces], weights)
    truth = Paint.of(original)(Locator(original).closest(spots.sample(copy.vertices)))
    return np.abs(Paint.of(copy)(spots).astype(int) - truth).max(axis=1)


@pytest.fixture(scope="module")
def pair():
    """A textured creature, and another meshing of it whose map has slips, as a list of indices has."""
    source, target = (
        textured(creature().shape, size=256),
        specimen(CREATURE, pose=1, vertices=1100, seed=7).shape,
    )
    return Correspondence.from_indices(source, target, overlay(source, target).indices)


def test_a_bake_puts_each_colour_at_its_own_texel_and_pads_the_rest():
    image = np.random.default_rng(0).integers(256, size=(32, 32, 4), dtype=np.uint8)
    source = restyled(flat(4, 4), materials=[Material(texture=png(image))], face_materials=np.zeros(18, int))
    target = flat(7, 5, uv=lambda xy: xy[..., ::-1] / 2 + 0.25)
    baked = pixels(bake_texture(overlay(source, target), size=64).materials[0].texture)
    assert np.array_equal(baked[16:48, 16:48], image[::-1, ::-1].transpose(1, 0, 2))
    assert np.array_equal(baked[0, 20:40], baked[14, 20:40])


def test_a_bake_onto_a_remeshed_copy_has_no_seams_in_any_frame(pair):
    target = unwrapped(pair.target, seed=3)
    elsewhere = target.with_vertices(1e3 * target.vertices @ rotation(1).T + 50)
    baked = bake_texture(replace(pair, target=elsewhere), size=512).with_vertices(target.vertices)
    errors = color_errors(pair.source, baked)
    assert errors.mean() < 6 and np.quantile(errors, 0.99) < 30


def test_a_map_between_poses_is_not_sharpened():
    found = Correspondence.from_indices(
        creature(1).shape, creature(2).shape, true_map(creature(1), creature(2))
    )
    assert sharpened(found) is found


def test_uvs_go_round_a_tube_without_a_face_that_runs_back_across_the_seam():
    source, target = tube(40, 9), tube(13, 7)
    target = Shape(target.vertices @ [[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]], target.faces)
    uv, corners = carry_uvs(overlay(source, target)).uv, target.vertices[target.faces]
    slip = uv[..., 0] - np.arctan2(corners[..., 0], corners[..., 2]) / (2 * np.pi)
    assert np.abs(slip - np.rint(slip)).max() < 0.004
    assert np.allclose(uv[..., 1], corners[..., 1] / 2)
    assert np.ptp(uv[..., 0], axis=1).max() < 1.1 / 13


def test_faces_across_seams_are_patched_and_the_rest_keep_the_original_image(pair, tmp_path):
    bare, patched = (carry_uvs(pair, patch_seams=choice) for choice in (False, True))
    assert patched.materials[0].texture == pair.source.materials[0].texture and len(bare.materials) == 1
    homolog.save(patched, tmp_path / "out.glb")
    assert np.mean(color_errors(pair.source, bare) > 50) > 0.03
    assert np.mean(color_errors(pair.source, homolog.load(tmp_path / "out.glb")) > 50) < 0.003
    assert validator_errors(tmp_path / "out.glb") == []


def bumps(xy):
    return 0.01 * np.sin(4 * np.pi * xy[..., 0]) * np.sin(2 * np.pi * xy[..., 1])


@pytest.mark.parametrize("mirrored", [False, True])
def test_detail_is_the_analytic_height_and_slope(mirrored, tmp_path):
    fine = grid(81, 81)
    scan = Shape(fine.vertices + np.outer(bumps(fine.vertices), (0, 0, 1)), fine.faces[:, ::-1])
    mesh = flat(5, 3, uv=lambda xy: xy * (-1, 1) + (1, 0) if mirrored else xy)
    detail = bake_detail(overlay(scan, mesh), size=64)
    u, v = np.meshgrid((np.arange(64) + 0.5) / 64, 1 - (np.arange(64) + 0.5) / 64)
    heights = bumps(np.dstack([1 - u if mirrored else u, v]))
    assert np.allclose(detail.heights[-1], heights, atol=1e-4)
    down, right = np.gradient(heights, 1 / 64)
    slopes = detail.normals[-1][..., :2] / detail.normals[-1][..., 2:]
    assert np.allclose(slopes[2:-2, 2:-2], np.dstack([-right, down])[2:-2, 2:-2], atol=4e-3)

    detail.save_displacement_map(tmp_path / "d.png")
    detail.save_displacement_map(tmp_path / "d.tif")
    assert np.allclose(
        (pixels((tmp_path / "d.png").read_bytes()) / 32767.5 - 1) * detail.reach, heights, atol=1e-4
    )
    assert np.array_equal(pixels((tmp_path / "d.tif").read_bytes()), detail.heights[-1])
    homolog.save(detail.shape, tmp_path / "out.glb")
    document = parse((tmp_path / "out.glb").read_bytes(), lambda name: None)
    tangents = document.array(document.tree["meshes"][0]["primitives"][0]["attributes"]["TANGENT"])
    assert np.allclose(tangents, [-1, 0, 0, -1] if mirrored else [1, 0, 0, 1])


def test_fields_are_interpolated_and_labels_are_not():
    source, target = grid(4, 4), grid(9, 7, width=1.5)
    found, inside = overlay(source, target), target.vertices[:, 0] <= 1
    beyond = target.vertices[:, 0] > 1.3
    field = carry_field(found, source.vertices @ (2, 3, 0))
    assert np.allclose(field[inside], target.vertices[inside] @ (2, 3, 0)) and np.isnan(field[beyond]).all()
    right = source.vertices[:, 0] > 0.5
    assert set(carry_labels(found, 10.0 * right)) == {0, 10, -1}
    assert set(carry_labels(found, np.where(right, "r", "l"))) == {"l", "r", "unmatched"}
    colors = carry_colors(replace(found, source=restyled(source, colors=source.vertices))).colors
    assert np.allclose(colors[inside], target.vertices[inside]) and np.allclose(colors[beyond, 0], 1)
    with pytest.raises(HomologError, match="reverse"):
        carry_field(found, target.vertices)


QUADS = """o sheet 100%
v 0 0 0\nv 0.5 0 0\nv 1 0 0\nv 0 1 0\nv 0.5 1 0\nv 1 1 0
vt 0 0\nvt 0.5 0\nvt 1 0\nvt 0 1\nvt 0.5 1\nvt 1 1\nvn 0 0 1
g left\nf 1/1/1 2/2/1 5/5/1 4/4/1\ng right\nf 2/2/1 3/3/1 6/6/1 5/5/1
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan = grid(9, 9)
    homolog.save(Shape(scan.vertices, scan.faces, colors=scan.vertices), "scan.ply")
    (tmp_path / "quads.obj").write_text(QUADS)
    return tmp_path


def transfer(line):
    return main(["transfer", "quads.obj", "quads.obj", "scan.ply", *line.split()])


def test_the_command_bakes_a_scan_onto_a_wrap_and_keeps_its_quads_groups_and_normals(folder):
    assert transfer("--reverse -o out.obj --size 32") == 0
    lines = [line.split() for line in (folder / "out.obj").read_text().splitlines()]
    assert [" ".join(line) for line in lines if line[0] in "og"] == ["o sheet 100%", "g left", "g right"]
    assert [[corner[-2:] for corner in line[1:]] for line in lines if line[0] == "f"] == [["/1"] * 4] * 2
    image = pixels(homolog.load("out.obj").materials[0].texture)
    assert np.allclose(image[5, :, 0], 255 * (np.arange(32) + 0.5) / 32, atol=1.5)


def test_the_command_carries_labels_fields_and_landmarks(folder):
    (folder / "parts.csv").write_text("part\n" + "=left\nmid, é\nright\n" * 2, encoding="utf-8")
    (folder / "marks.csv").write_text("name,x,y,z\nnose,0.3,0.4,0\n")
    np.save("x.npy", [0, 5, 10] * 2)
    for line in ("--labels parts.csv -o a.csv", "--field x.npy -o b.npy", "--landmarks marks.csv -o c.csv"):
        assert transfer(line) == 0
    assert (folder / "a.csv").read_text(encoding="utf-8").splitlines()[:9:4] == [
        "'=left",
        '"mid, é"',
        "right",
    ]
    assert np.allclose(np.load("b.npy"), 10 * grid(9, 9).vertices[:, 0])
    assert (folder / "c.csv").read_text() == (folder / "marks.csv").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--colors -o out.obj", "no colours"),
        ("--reverse -o scan.ply", "also an input"),
        ("--reverse --skin -o out.glb", "no skin"),
        ("--reverse --texture bake -o out.stl", "holds no texture"),
        ("--reverse -o out.obj --size 99999", "16 to 8192"),
        ("--normal-map n.png", "no UV layout"),
        ("--slide -o out.obj", "--landmarks"),
    ],
)
def test_the_command_refuses_in_one_line_and_writes_nothing(folder, capsys, line, cause):
    assert transfer(line) == 2
    assert cause in capsys.readouterr().err and len(list(folder.iterdir())) == 2


def test_a_slightly_different_specimen_keeps_its_map():
    """Closest points would erase the differences that a morphologist measures."""
    shape = grid(60, 60)
    x = shape.vertices[:, 0]
    other = shape.with_vertices(
        shape.vertices + np.column_stack([0.02 * np.sin(9 * x), 0 * x, 0.004 * np.sin(20 * x)])
    )
    found = Correspondence.from_indices(shape, other, np.arange(3600))
    assert sharpened(found) is found
