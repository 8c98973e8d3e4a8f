"""What every format must do, on shapes made here."""

import io
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from homolog.errors import FileError, HomologError, ShapeError
from homolog.geometry.shape import Material, Shape
from homolog.io.shapes import SUFFIXES, load, save

MESH_SUFFIXES = [suffix for suffix in SUFFIXES if suffix != ".xyz"]
INDEXED_SUFFIXES = [suffix for suffix in SUFFIXES if suffix != ".stl"]


def picture(color, kind="png"):
    stream = io.BytesIO()
    Image.new("RGB", (2, 2), color).save(stream, kind)
    return stream.getvalue()


def ball():
    mesh = trimesh.creation.icosphere(1)
    colors = np.random.default_rng(0).integers(0, 256, (len(mesh.vertices), 3))
    return Shape(mesh.vertices * [1, 2, 3], mesh.faces, colors=colors)


def textured():
    """Seams everywhere, two textures, and last some faces with neither UVs nor a material."""
    shape, uv = ball(), np.random.default_rng(0).random((80, 3, 2))
    uv[70:] = np.nan
    materials = [Material("a b", texture=picture("red")), Material("c", (0.5, 1, 1), picture("blue", "bmp"))]
    numbers = np.repeat([0, 1, -1], [30, 40, 10])
    return Shape(shape.vertices, shape.faces, uv=uv, materials=materials, face_materials=numbers)


def reloaded(shape, path):
    save(shape, path)
    return load(path)


@pytest.mark.parametrize("suffix", INDEXED_SUFFIXES)
@pytest.mark.parametrize("cloud", [False, True])
def test_vertices_and_colours_come_back(tmp_path, suffix, cloud):
    shape = Shape(ball().vertices + 1e6, None if cloud else ball().faces, colors=ball().colors)
    back = reloaded(shape, tmp_path / f"a{suffix}")
    np.testing.assert_allclose(back.vertices, shape.vertices, rtol=0, atol=1e-6)
    np.testing.assert_allclose(back.colors, shape.colors, atol=1e-6)
    assert back.faces.tolist() == ([] if suffix == ".xyz" else shape.faces.tolist())


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".glb", ".gltf"])
def test_textures_come_back_and_follow_to_another_folder(tmp_path, suffix):
    shape = textured()
    (tmp_path / "elsewhere").mkdir()
    back = reloaded(reloaded(shape, tmp_path / f"my a{suffix}"), tmp_path / "elsewhere" / f"b{suffix}")
    np.testing.assert_allclose(back.vertices[:42], shape.vertices, atol=1e-6)
    np.testing.assert_allclose(back.vertices[back.faces], shape.vertices[shape.faces], atol=1e-6)
    np.testing.assert_allclose(back.uv, shape.uv, atol=1e-6)
    assert back.face_materials.tolist() == shape.face_materials.tolist()
    pixels = [Image.open(io.BytesIO(each.texture)).getpixel((0, 0))[:3] for each in back.materials]
    assert pixels == [(255, 0, 0), (0, 0, 255)]


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_trimesh_reads_what_we_write(tmp_path, suffix):
    save(ball(), tmp_path / f"a{suffix}")
    peer = trimesh.load_mesh(tmp_path / f"a{suffix}", process=False)
    np.testing.assert_allclose(peer.triangles, ball().vertices[ball().faces], atol=1e-6)


@pytest.mark.parametrize("kind", ["obj", "ply", "off", "stl", "stl_ascii", "glb"])
def test_we_read_and_move_what_trimesh_writes(tmp_path, kind):
    peer, path = trimesh.creation.icosphere(1), tmp_path / f"a.{kind[:3]}"
    peer.export(path, file_type=kind)
    shape = load(path)
    np.testing.assert_allclose(shape.vertices[shape.faces], peer.triangles, atol=1e-6)
    save(shape.with_vertices(shape.vertices * [1, 2, 3]), path)
    moved = trimesh.load_mesh(path, process=False)
    np.testing.assert_allclose(moved.triangles, peer.triangles * [1, 2, 3], atol=1e-6)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_uvs_agree_with_trimesh(tmp_path, suffix):
    shape = Shape(
        np.eye(3),
        [[0, 1, 2]],
        uv=[[[0, 0.25], [1, 0], [0.5, 1]]],
        materials=textured().materials,
        face_materials=[0],
    )
    save(shape, tmp_path / f"a{suffix}")
    peer = trimesh.load_mesh(tmp_path / f"a{suffix}", process=False)
    np.testing.assert_allclose(peer.visual.uv[peer.faces], shape.uv)


@pytest.mark.parametrize("suffix", [".ply", ".off"])
def test_quads_pass_between_formats(tmp_path, suffix):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 2 1 0\nv 0 2 0\nv 1 1 0\nf 1 2 3 4\n")
    dart = reloaded(load(tmp_path / "a.obj"), tmp_path / f"b{suffix}")
    assert dart.faces.tolist() == [[0, 1, 3], [1, 2, 3]]
    save(dart, tmp_path / "c.obj")
    assert (tmp_path / "c.obj").read_text().endswith("f 1 2 3 4\n")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"a{suffix}", b"", "empty") for suffix in SUFFIXES),
        ("a.obj", b"v 0 0 0\nv 0 nan 0\n", "NaN"),
        ("a.obj", b"v 0 0 0\nv 0 1", "line 2"),
        ("a.obj", b"v 0 0 0\nf 1 1 2\n", "line 2 uses v 2"),
        ("a.obj", b"v 0 0 0\nf 1 1/x 1\n", "line 2"),
        ("a.obj", b"v 0 0 0\nf 1 1", "ends before"),
        ("a.obj", b"v 0 0 0\nsurf 0 1 0 1 1\n", "free-form"),
        ("a.xyz", b"0 0 0\n0 nan 0\n", "vertex 1 .* NaN"),
        ("a.off", b"OFF\n9000000000 1 0\n0 0 0\n", "limit"),
        ("a.off", b"OFF\n1 1 0\n0 0 0\n3 0 0", "line 4"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 9000000000\nend_header\n", "limit"),
        ("a.stl", bytes(80) + b"\xff" * 4, "limit"),
        ("a.stl", b"solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\n", "ends before"),
        ("a.fbx", b"x", "suffix"),
    ],
)
def test_broken_files_get_one_line(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HomologError, match=f"^[^\n]*{name}: .*{cause}.*$"):
        load(tmp_path / name)


@pytest.mark.parametrize("suffix", [".ply", ".off", ".stl", ".glb", ".gltf"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    save(ball(), path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(FileError):
        load(path)


@pytest.mark.parametrize("suffix", [".stl", ".glb"])
def test_every_position_that_a_shape_may_have_fits_32_bits(tmp_path, suffix):
    unit = ball().vertices / np.abs(ball().vertices).max()
    for scale in (1e31, 1e-31):
        with pytest.raises(ShapeError, match=r"1e-?30"):
            ball().with_vertices(unit * scale)
    save(ball().with_vertices(unit * 0.9e30), tmp_path / f"a{suffix}")
    assert np.abs(load(tmp_path / f"a{suffix}").vertices).max() == pytest.approx(0.9e30)


def test_a_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "a.obj").mkdir()
    for shape, name in ((Shape(np.eye(3)), "a.stl"), (textured(), "a.obj"), (ball(), "absent/a.ply")):
        with pytest.raises(FileError):
            save(shape, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["a.obj"]


def test_importing_is_cheap():
    code = "import sys, homolog.io.shapes; print({'scipy', 'numba', 'torch', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
