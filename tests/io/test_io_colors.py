"""Colours arrive however a program has stored them, and look the same in every format."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from homolog import Correspondence, Shape, load, save, transfer
from homolog.cli.main import main
from homolog.errors import FileError
from homolog.geometry.shape import Material
from homolog.io.shapes.gltf.document import parse
from homolog.io.shapes.parts import named_parts
from homolog.render.colors import vertex_colors

RED, BLUE, WHITE = (1, 0, 0), (0, 0, 1), (1, 1, 1)
POINTS = "0 0 0\n1 0 0\n0 1 0\n2 0 0\n3 0 0\n2 1 0\n"
VERTICES = "".join(f"v {line}\n" for line in POINTS.splitlines())
# Two triangles, in the UDIM tiles 1001 and 1012.
UVS = "vt 0 0\nvt 1 0\nvt 0 1\nvt 1 1\nvt 2 1\nvt 1 2\n"
FACES = "f 1/1 2/2 3/3\nf 4/4 5/5 6/6\n"
RED_AND_BLUE = [RED] * 3 + [BLUE] * 3


def picture(*rows, path=None):
    stream = io.BytesIO()
    Image.fromarray(np.uint8(255 * np.array(rows))[:, None]).save(stream, "png")
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(stream.getvalue())
    return stream.getvalue()


def obj(folder, library, *, head="mtllib a.mtl\nusemtl skin\n"):
    folder.mkdir(exist_ok=True)
    (folder / "a.mtl").write_text(library)
    (folder / "a.obj").write_text(head + VERTICES + UVS + FACES)
    return folder / "a.obj"


def ply(path, header, rows, *, vertex="", points=POINTS):
    start = "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\nproperty float z\n"
    path.write_text(f"{start}{vertex}{header}end_header\n{points}{rows}")
    return path


def as_glb(shape, folder):
    save(shape, folder / "out.glb")
    return parse((folder / "out.glb").read_bytes(), {}.get)


def check_everywhere(shape, colors, folder):
    """The shape has those colours, and so has a copy in each format, in another folder."""
    (folder / "out").mkdir(exist_ok=True)
    np.testing.assert_allclose(vertex_colors(shape), colors, atol=1e-6)
    for name in ("b.obj", "c.ply", "d.glb"):
        save(shape.with_vertices(2 * shape.vertices), folder / "out" / name)
        np.testing.assert_allclose(vertex_colors(load(folder / "out" / name)), colors, atol=3e-3)


def test_gltf_holds_linear_colours(tmp_path):
    srgb, linear = [0.5, 0.02, 1], [0.21404114, 0.02 / 12.92, 1]
    document = as_glb(Shape(np.eye(3), [[0, 1, 2]], colors=[srgb] * 3), tmp_path)
    stored = document.array(document.tree["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"])
    np.testing.assert_allclose(stored, [linear] * 3, rtol=1e-6)
    painted = load(tmp_path / "out.glb")
    np.testing.assert_allclose(painted.colors, [srgb] * 3, rtol=1e-6)

    plain = Shape(np.eye(3), [[0, 1, 2]], materials=[Material("a", tuple(srgb))], face_materials=[0])
    (material,) = as_glb(plain, tmp_path).tree["materials"]
    np.testing.assert_allclose(material["pbrMetallicRoughness"]["baseColorFactor"], [*linear, 1])
    receiver = load(tmp_path / "out.glb")
    np.testing.assert_allclose(receiver.materials[0].color, srgb)
    save(transfer.carry_colors(Correspondence.from_indices(painted, receiver, range(3))), tmp_path / "b.glb")
    np.testing.assert_allclose(load(tmp_path / "b.glb").colors, [srgb] * 3, rtol=1e-6)


def test_a_gltf_mesh_without_vertex_colours_keeps_its_materials_beside_one_with_them(tmp_path):
    save(Shape(np.eye(3), [[0, 1, 2]], colors=np.array([RED] * 3, float)), path := tmp_path / "a.gltf")
    tree = json.loads(path.read_text())
    tree["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": [*BLUE, 1]}}]
    tree["meshes"].append({"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]})
    path.write_text(json.dumps(tree | {"nodes": [{"mesh": 0}, {"mesh": 1}], "scenes": []}))
    check_everywhere(load(path), RED_AND_BLUE, tmp_path)


def test_nothing_darkens_a_texture_or_vertex_colours_in_gltf(tmp_path):
    picture(RED, path=tmp_path / "skin.png")
    shape = load(obj(tmp_path, "newmtl skin\nKd 0 0 0\nmap_Kd skin.png\n"))
    assert "baseColorFactor" not in as_glb(shape, tmp_path).tree["materials"][0]["pbrMetallicRoughness"]
    assert load(obj(tmp_path, "newmtl skin\nKd 0 0 0\n")).materials[0].color == (0, 0, 0)

    looks = {
        "uv": shape.uv,
        "materials": [*shape.materials, Material("dark", (0, 0, 0))],
        "face_materials": [0, 1],
    }
    tree = as_glb(Shape(shape.vertices, shape.faces, colors=np.full((6, 3), 0.5), **looks), tmp_path).tree
    assert ["COLOR_0" in each["attributes"] for each in tree["meshes"][0]["primitives"]] == [False, True]
    assert "baseColorFactor" not in tree["materials"][1]["pbrMetallicRoughness"]
    np.testing.assert_allclose(load(tmp_path / "out.glb").colors, 0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("place", "reference"),
    [
        ("skin.png", "Skin.PNG"),
        ("Maps/skin.png", "maps\\SKIN.png"),
        ("peau_e\u0301.png", "peau_\u00e9.png"),
        ("art/heads/skin.png", "D:\\work\\art\\heads\\skin.png"),
        ("Textures/skin.png", "C:\\\\Users\\\\ann\\\\skin.png"),
        ("../textures/skin.png", '"C:\\My Files\\skin.png"'),
        ("skin.png", "\\\\studio\\share\\skin.png"),
        ("skin.png", "file:///C:/work/skin.png"),
    ],
)
def test_a_texture_is_found_as_another_computer_named_it(tmp_path, caplog, place, reference):
    path = obj(tmp_path / "model", f"newmtl skin\nmap_Kd {reference}\n", head="mtllib A.MTL\nusemtl Skin\n")
    texture = picture(RED, path=path.parent / place)
    save(load(path), tmp_path / "b.obj")
    assert load(tmp_path / "b.obj").materials[0].texture == texture and not caplog.records


@pytest.mark.parametrize(
    ("other", "applies"), [("", True), ("newmtl b\n", True), ("newmtl b\nmap_Kd skin.png\n", False)]
)
def test_the_only_texture_applies_without_usemtl(tmp_path, other, applies):
    texture = picture(RED, path=tmp_path / "skin.png")
    shape = load(obj(tmp_path, f"{other}newmtl skin\nmap_Kd skin.png\n", head="mtllib a.mtl\n"))
    assert [each.texture for each in shape.materials] == [texture] * applies
    assert not applies or shape.face_materials.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("pattern", "tiles"),
    [("<UDIM>", ("1001", "1012")), ("1001", ("1001", "1012")), ("<uvtile>", ("u1_v1", "u2_v2"))],
)
@pytest.mark.parametrize("in_the_way", [False, True])
def test_udim_tiles_each_show_their_image(tmp_path, pattern, tiles, in_the_way):
    for tile, color in zip(tiles, (RED, BLUE), strict=True):
        picture(color, path=tmp_path / "model" / f"skin.{tile}.png")
    if in_the_way:
        picture(WHITE, path=tmp_path / "out" / f"skin.{tiles[1]}.png")
    shape = load(obj(tmp_path / "model", f"newmtl skin\nmap_Kd skin.{pattern}.png\n"))
    check_everywhere(shape, RED_AND_BLUE, tmp_path)
    assert named_parts(shape)["skin"].all()


def test_a_bake_gives_each_udim_tile_an_image(tmp_path):
    target = load(obj(tmp_path, "", head=""))
    source = Shape(target.vertices, target.faces, colors=np.array(RED_AND_BLUE, float))
    baked = transfer.bake_texture(Correspondence.from_indices(source, target, range(6)), size=16)
    assert np.array_equal(baked.uv, target.uv)
    check_everywhere(baked, RED_AND_BLUE, tmp_path)


def test_polypaint(tmp_path):
    paint = "# The MRGB block\n#MRGB " + "ffff0000" * 3 + "000000FF\r\n#MRGB " + "ff0000ff" * 2 + "\n"
    (tmp_path / "a.obj").write_text(VERTICES + paint + "f 1 2 3\nf 4 5 6\n")
    check_everywhere(load(tmp_path / "a.obj"), RED_AND_BLUE, tmp_path)


def test_face_colours(tmp_path):
    rgb = "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    header, rows = (
        f"element face 2\nproperty list uchar int vertex_indices\n{rgb}",
        "3 0 1 2 255 0 0\n3 3 4 5 0 0 255\n",
    )
    (tmp_path / "a.off").write_text(f"OFF\n6 2 0\n{POINTS}{rows}")
    white = ply(
        tmp_path / "white.ply", header, rows, vertex=rgb, points=POINTS.replace("\n", " 255 255 255\n")
    )
    for path in (ply(tmp_path / "a.ply", header, rows), tmp_path / "a.off", white):
        check_everywhere(load(path), RED_AND_BLUE, tmp_path)
    shared = load(ply(tmp_path / "a.ply", header, rows.replace("3 3 4 5", "3 3 4 2")))
    assert shared.colors[[2, 5]].tolist() == [[0.5, 0, 0.5], [1, 1, 1]]


def test_a_splat_has_the_colour_of_its_constant_harmonic(tmp_path):
    names = "".join(f"property float f_dc_{channel}\n" for channel in range(3))
    shape = load(ply(tmp_path / "a.ply", "", "", vertex=names, points=POINTS.replace("\n", " 0 1 -9\n")))
    np.testing.assert_allclose(shape.colors, [[0.5, 0.78209479, 0]] * 6)


@pytest.mark.parametrize("in_the_way", [None, "c_1.png"])
def test_artec_textures(tmp_path, in_the_way):
    """The rows are in another order than the faces, and v runs down from the image's top."""
    picture(RED, WHITE, path=tmp_path / "scan_0.png")
    picture(BLUE, WHITE, path=tmp_path / "scan_1.png")
    if in_the_way:
        picture(WHITE, path=tmp_path / "out" / in_the_way)
    header = (
        "element face 2\nproperty list uchar int vertex_indices\n"
        "element multi_texture_vertex 3\nproperty uchar tx\nproperty float u\nproperty float v\n"
        "element multi_texture_face 2\nproperty uchar tx\nproperty uint tn\n"
        "property list uchar int texture_vertex_indices\n"
    )
    rows = "3 0 1 2\n3 3 4 5\n0 0 0\n0 1 0\n0 0 0.25\n1 1 3 2 0 1\n0 0 3 0 1 2\n"
    shape = load(ply(tmp_path / "scan.ply", header, rows))
    assert shape.uv[1].tolist() == [[0, 0.75], [0, 1], [1, 1]]
    check_everywhere(shape, RED_AND_BLUE, tmp_path)
    with pytest.raises(FileError, match="out of range"):
        load(ply(tmp_path / "scan.ply", header, rows.replace("1 1 3 2", "1 2 3 2")))


def test_specular_glossiness_is_read_and_repainted(tmp_path):
    picture(RED, path=tmp_path / "skin.png")
    save(load(obj(tmp_path, "newmtl skin\nmap_Kd skin.png\n")), path := tmp_path / "a.gltf")
    tree, glossy = (
        json.loads(path.read_text()),
        {"diffuseTexture": {"index": 0}, "diffuseFactor": [1, 0, 1, 1]},
    )
    tree["materials"] = [{"extensions": {"KHR_materials_pbrSpecularGlossiness": glossy}}]
    path.write_text(json.dumps(tree))
    target = load(path)
    assert (target.materials[0].texture, target.materials[0].color) == (picture(RED), (1, 0, 1))
    source = Shape(target.vertices, target.faces, colors=np.array(RED_AND_BLUE[::-1], float))
    save(transfer.bake_texture(Correspondence.from_indices(source, target, range(6)), size=16), path)
    np.testing.assert_allclose(vertex_colors(load(path)), source.colors, atol=1e-6)


@pytest.mark.parametrize("lost", ["a.mtl", "skin.1012.png", "b_1.png", "c.png"])
def test_the_command_names_a_file_that_is_not_found(tmp_path, capsys, lost):
    for tile in (1001, 1012):
        picture(RED, path=tmp_path / f"skin.{tile}.png")
    path = obj(tmp_path, "newmtl skin\nmap_Kd skin.<UDIM>.png\n")
    if lost == "b_1.png":
        save(load(path), path := tmp_path / "b.ply")
    if lost == "c.png":
        save(load(path), path := tmp_path / "c.gltf")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"images": [{"uri": lost}] * 2}))
    (tmp_path / lost).unlink(missing_ok=True)
    (tmp_path / "map.txt").write_text("0\n1\n2\n3\n4\n5\n")
    np.save(tmp_path / "in.npy", np.arange(6.0))
    line = [
        "transfer",
        tmp_path / "map.txt",
        path,
        path,
        "--field",
        tmp_path / "in.npy",
        "-o",
        tmp_path / "o.npy",
    ]
    assert main([*map(str, line)]) == 0
    assert capsys.readouterr().err.count(f"{path}: its texture or material {lost} cannot be found") == 1
