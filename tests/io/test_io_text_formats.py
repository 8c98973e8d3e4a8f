"""OBJ, OFF, PLY, STL and XYZ files keep every byte but those of their positions and normals."""

import numpy as np
import pytest
from PIL import Image

from homolog.io.shapes import load, save

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl skin #2\nf 1/1 2/1 3/1\n"
FILES = {
    "obj": "# hi\r\no a\r\nv 0 0 0 1 0 0\r\nv 1 0 0 # tip\r\nv 0 {y} {z}\r\nvt .5\r\nvn 0 {ny} {nz}\r\n"
    "g b\r\ns 1\r\nf 1/1/1 -2//1 \\\r\n 3/1/\r\nl 1 2\r\n",
    "off": "NOFF 3 1 0\n0 0 0 0 {ny} {nz}\n1 0 0 0 {ny} {nz}\n0 {y} {z} 0 {ny} {nz}\n3 0 1 2 0.5 0.5 0.5\n",
    "ply": "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    "property int label\nend_header\n0 0 0 7\n1 0 0 8\n0 {y} {z} 9\n",
    "stl": "SOLID a\nFACET NORMAL 0.0 {ny} {nz}\nOUTER LOOP\nVERTEX 0 0 0\nVERTEX 1 0 0\nVERTEX 0 {y} {z}\n"
    "ENDLOOP\nENDFACET\nENDSOLID a\n",
    "xyz": "My scan\nid;x;y;z;note\nno;mm;mm;mm;text\n7;0;0;0;a\n8;1;0;0;b\n9;0;{y};{z};c\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_a_quarter_turn_changes_only_positions_and_normals(tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    path.write_bytes(FILES[kind].format(y=1.0, z=0.0, ny=0.0, nz=1.0).encode())
    shape = load(path)
    assert shape.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    save(shape.with_vertices(shape.vertices[:, [0, 2, 1]]), path)
    assert path.read_bytes().decode() == FILES[kind].format(y=0.0, z=1.0, ny=-1.0, nz=0.0)


@pytest.mark.parametrize(
    ("extra", "has_colors"),
    [
        ("0 0.6 0.8", False),
        ("255 0 51", True),
        ("0 0 1 1 0 0.2", True),
        ("255 0 51 255", True),
        ("-7", False),
    ],
)
def test_xyz_columns_are_told_apart(tmp_path, extra, has_colors):
    (tmp_path / "a.xyz").write_text(f"5 2 3 {extra}\n4 5 6 {extra}\n")
    colors = load(tmp_path / "a.xyz").colors
    assert colors.tolist() == [[1, 0, 0.2]] * 2 if has_colors else colors is None


def test_xyz_keeps_its_decimal_commas(tmp_path):
    (tmp_path / "a.xyz").write_text("0,5;2;3\n")
    save(load(tmp_path / "a.xyz").with_vertices([[1.125, 2, 3]]), tmp_path / "a.xyz")
    assert (tmp_path / "a.xyz").read_text() == "1,1250;2;3\n"


def test_off_with_normals_colours_and_uvs(tmp_path):
    rows = "".join(f"{x} {y} 0 0 0 1 255 0 0 255 {x} {y}\n" for x, y in ((0, 0), (1, 0), (0, 1)))
    (tmp_path / "a.off").write_text(f"STCNOFF\n3 1 0\n{rows}3 0 1 2\n")
    shape = load(tmp_path / "a.off")
    assert shape.colors.tolist() == [[1, 0, 0]] * 3
    np.testing.assert_array_equal(shape.uv[0], shape.vertices[:, :2])


@pytest.fixture
def folders(tmp_path):
    for name in ("model", "textures", "out"):
        (tmp_path / name).mkdir()
    for name in ("model/my skin.png", "textures/bump.png", "private.png"):
        Image.new("RGB", (len(name), 1)).save(tmp_path / name)
    (tmp_path / "model/notes.txt").write_text("newmtl private")
    return tmp_path / "model", tmp_path / "out"


def test_materials_come_along_without_replacing_other_files(folders):
    model, out = folders
    (model / "a.obj").write_text("mtllib my lib.mtl\n" + TRIANGLE)
    library = "newmtl skin #2\nmap_Kd -s 1 1 1 C:\\art\\my skin.png\nbump -bm 2 ../textures/bump.png\n"
    (model / "my lib.mtl").write_text(library)
    (out / "my skin.png").write_text("in the way")
    save(load(model / "a.obj"), out / "a.obj")
    assert (out / "a.obj").read_bytes() == (model / "a.obj").read_bytes()
    assert load(out / "a.obj").materials[0].texture == (model / "my skin.png").read_bytes()
    assert (out / "my skin.png").read_text() == "in the way"


@pytest.mark.parametrize(
    "reference", ["notes.txt", "../private.png", "{}/private.png", "file://{}/private.png"]
)
def test_unrelated_files_stay_behind(folders, reference):
    model, out = folders
    (model / "a.obj").write_text("mtllib a.mtl\nmtllib notes.txt\n" + TRIANGLE)
    (model / "a.mtl").write_text(f"newmtl skin #2\nmap_Kd {reference.format(model.parent)}\n")
    shape = load(model / "a.obj")
    save(shape, out / "a.obj")
    assert shape.materials[0].texture is None
    assert sorted(path.name for path in out.iterdir()) == ["a.mtl", "a.obj"]


@pytest.mark.parametrize(
    ("options", "uv"),
    [("-s 2 4 1 -o 0.5 -1 0", [1.5, 0]), ("-clamp on -o 0.25 -s 3", [1.75, 0.25]), ("-bm 2", [0.5, 0.25])],
)
def test_a_textures_scale_and_offset_are_applied_once(folders, options, uv):
    model, out = folders
    (model / "a.obj").write_text("mtllib a.mtl\n" + TRIANGLE.replace("vt 0 0", "vt 0.5 0.25"))
    (model / "a.mtl").write_text(f"newmtl skin #2\nKd 0.5\nmap_Kd {options} my skin.png\n")
    shape = load(model / "a.obj")
    assert shape.materials[0].color == (0.5, 0.5, 0.5)
    for name in ("a.obj", "a.glb", "a.ply"):
        save(shape, out / name)
        assert shape.uv.tolist() == load(out / name).uv.tolist() == [[uv] * 3]


def test_a_face_with_an_infinite_uv_has_none(tmp_path):
    (tmp_path / "a.obj").write_text(TRIANGLE + "vt inf 0\nf 1/1 2/1 3/2\n")
    assert np.isnan(load(tmp_path / "a.obj").uv).sum(axis=(1, 2)).tolist() == [0, 6]


def test_binary_ply_whose_header_ends_in_a_carriage_return(tmp_path):
    axes = "".join(f"property uchar {axis}\r" for axis in "xyz")
    header = f"ply\rformat binary_big_endian 1.0\relement vertex 1\r{axes}end_header\r"
    (tmp_path / "a.ply").write_bytes(header.encode() + b"\n\1\2")
    assert load(tmp_path / "a.ply").vertices.tolist() == [[10, 1, 2]]


@pytest.mark.parametrize("kind", FILES)
def test_the_size_of_the_blocks_changes_nothing(tmp_path, monkeypatch, kind):
    for name in ("text._BLOCK_BYTES", "text._BLOCK_LINES", "edits._BLOCK"):
        monkeypatch.setattr(f"homolog.io.shapes.{name}", 1)
    test_a_quarter_turn_changes_only_positions_and_normals(tmp_path, kind)


def test_a_plain_cloud_keeps_its_layout(tmp_path):
    (tmp_path / "a.xyz").write_text("x, y, z\n1, 2.50, 3 # first\n\n4, 5, 6")
    save(load(tmp_path / "a.xyz").with_vertices([[1, 2.5, 0.25], [7, 5, 6]]), tmp_path / "a.xyz")
    assert (tmp_path / "a.xyz").read_text() == "x, y, z\n1, 2.50, 0.25 # first\n\n7.0, 5, 6"
