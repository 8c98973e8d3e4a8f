"""Every parser, with seeds to damage. The seeded tests and `fuzz/run.py` share this table."""

import io
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from homolog.batch.settings import BatchSettings
from homolog.errors import HomologError
from homolog.geometry.shape import Material, Shape
from homolog.io import face_labels, rigs, values
from homolog.io.archives import read_arrays
from homolog.io.datasets import read_pairs, read_vts
from homolog.io.landmarks import read_landmarks
from homolog.io.landmarks.keypoints import read_keypoints
from homolog.io.landmarks.sets import LandmarkSet, read_landmark_set
from homolog.io.pair_list import read_pair_list
from homolog.io.shapes import load, save
from homolog.io.shapes.gltf.document import parse
from homolog.io.shapes.gltf.skins import read_skin
from homolog.io.shapes.parts import named_parts
from homolog.io.shapes.restyling import restyled
from homolog.maps.correspondence import Correspondence
from homolog.maps.map_files import load_map
from homolog.render.camera import Camera
from homolog.render.camera_files import read_cameras, save_cameras
from homolog.render.colors import decoded_texture

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.25, 0.25, 0]])
SOLID = Shape(CORNERS, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], name="solid.ply")
SMALLER = Shape(CORNERS[:4], SOLID.faces)
MEMBER = b"\n-- "  # starts each member of an archive in its unpacked form
ODD_WORDS = [
    *b"0 1 -1 2 3 4 5 255 0.5 -0.0 1e-320 1e39 1e300 1e999 4294967296 99999999999999999999999".split(),
    *b'NaN nan inf NA true null [] {} "" [0] x 1,5 # \\ / \0 \xff'.split(),
    *(b"", b"\n", "٣".encode(), "ınf".encode(), b"9" * 5000, b"[" * 2000),
]


@dataclass(frozen=True)
class Parser:
    """`use` reads a file and does with the result what a command would.

    A seed is a file's content, or a function that writes one. With `is_tree`, the parser may report any
    misshapen JSON or XML as "malformed"; without, it must name the fault. `pack` makes an input into a file.
    """

    suffix: str
    use: Callable[[Path], object]
    writers: list[bytes | Callable[[Path], object]]
    is_tree: bool = False
    pack: Callable[[bytes], bytes] = bytes

    def seeds(self, folder: Path) -> list[bytes]:
        """Whole files. Those that they refer to are left in the folder."""
        path, found = folder / f"a{self.suffix}", []
        for writer in self.writers:
            path.write_bytes(writer) if isinstance(writer, bytes) else writer(path)
            found.append(path.read_bytes())
        return found

    def run(self, content: bytes, folder: Path) -> None:
        path = folder / f"a{self.suffix}"
        path.write_bytes(self.pack(content))
        self.use(path)

    def check(self, content: bytes, folder: Path) -> None:
        """Raise unless the content gives a result or one line of Homolog's own."""
        try:
            self.run(content, folder)
        except HomologError as error:
            assert "\n" not in str(error)
            assert self.is_tree or "the content is malformed" not in str(error)


def mutated(content: bytes, random: Random) -> bytes:
    """The content with one word, line or byte changed, or cut short."""
    pattern = random.choice(
        [rb"-?\d[\d.e+-]*"] * 4 + [rb'"\w*"|\w+', rb"\[[^][]*\]|\{[^{}]*\}|.*\n", rb"(?s)."]
    )
    start, end = random.choice([match.span() for match in re.finditer(pattern, content)] or [(0, 0)])
    if random.random() < 0.05:
        return content[:start]
    piece = random.choice([random.choice(ODD_WORDS)] * 4 + [2 * content[start:end], random.randbytes(1)])
    return content[:start] + piece + content[end:]


def picture(kind: str = "png") -> bytes:
    Image.new("RGB", (2, 2), "red").save(stream := io.BytesIO(), kind)
    return stream.getvalue()


def _shapes(*more: bytes | Callable[[Path], object], cloud: bool = True) -> list:
    uv, materials = CORNERS[SOLID.faces, :2], [Material("skin", (1, 0.5, 0), picture())]
    shapes = [Shape(CORNERS, SOLID.faces, uv=uv, materials=materials, face_materials=[0, 0, 0, -1])]
    shapes += [Shape(CORNERS, colors=CORNERS)] * cloud
    return [*(lambda path, shape=shape: save(shape, path) for shape in shapes), *more]


def _use_shape(path: Path) -> None:
    shape = load(path)
    named_parts(shape)
    moved = shape.with_vertices(shape.vertices[:, ::-1] / 2 + np.eye(len(shape.vertices), 3) / 9)
    for suffix in dict.fromkeys([path.suffix, ".obj", ".ply", ".glb"]):
        save(moved, path.with_name(f"moved{suffix}"))
    save(restyled(shape, colors=shape.vertices * 0, skin=read_skin(shape)), path.with_name("painted.glb"))


def _use_library(path: Path) -> None:
    path.with_suffix(".obj").write_bytes(b"mtllib a.mtl\n" + _OBJ)
    _use_shape(path.with_suffix(".obj"))


def _use_image(path: Path) -> None:
    path.with_suffix(".mtl").write_text(f"newmtl skin\nmap_Kd {path.name}\n")
    path.with_suffix(".obj").write_bytes(b"mtllib a.mtl\n" + _OBJ)
    shape = load(path.with_suffix(".obj"))
    if (material := shape.materials[0]).texture:
        decoded_texture(shape, material)
    save(shape, path.with_name("moved.glb"))


def _write_scene(path: Path) -> None:
    """A glTF file with a skin, an animation, a morph target, sparse accessors, a strip and a shared mesh."""
    save(SOLID, path)
    document = parse(path.read_bytes(), {}.get)
    tree, add = document.tree, document.add_array
    primitive = tree["meshes"][0]["primitives"][0]
    primitive["attributes"] |= {"NORMAL": add(CORNERS), "JOINTS_0": add(np.zeros((5, 4), np.uint16))}
    primitive["attributes"] |= {"WEIGHTS_0": add(np.eye(4)[[0] * 5])}
    primitive["attributes"]["TANGENT"] = add(np.eye(4)[[0] * 5])
    primitive["targets"] = [{"POSITION": document.add_sparse(CORNERS), "NORMAL": 0}]
    rows = {"bufferView": document.add_view(b"\4"), "componentType": 5121}
    tree["accessors"][0]["sparse"] = {"count": 1, "indices": rows, "values": {"bufferView": 0}}
    tree["meshes"].append({"primitives": [{"attributes": {"POSITION": 0}, "mode": 5}]})
    tree["nodes"] = [{"mesh": 0, "skin": 0, "children": [1, 2]}, {"mesh": 1, "scale": [1, -2, 1]}]
    tree["nodes"].append({"mesh": 1, "rotation": [0, 0, 0, 1], "translation": [1, 0, 0]})
    tree["skins"] = [{"joints": [2], "inverseBindMatrices": add(np.eye(4).reshape(1, 16))}]
    channel = {"sampler": 0, "target": {"node": 2, "path": "translation"}}
    sampler = {"input": add(np.zeros((1, 1))), "output": add(CORNERS[:1])}
    tree["animations"] = [{"channels": [channel], "samplers": [sampler]}]
    path.with_suffix(".bin").write_bytes(document.blob)
    path.write_text(json.dumps(tree | {"buffers": [{"uri": "a.bin", "byteLength": len(document.blob)}]}))


def _use_landmarks(path: Path) -> None:
    with suppress(HomologError):
        read_landmarks(path, SOLID, SOLID)
    marks = read_landmark_set(path, SOLID)
    replace(marks, points=marks.points[::-1]).save(path.with_name(f"moved{path.suffix}"))
    read_landmarks([path, path], SOLID, Shape(CORNERS, name=SOLID.name))


def _use_map(path: Path) -> None:
    found = load_map(path, SOLID, SMALLER)
    for each in (found, *found.alternatives):
        assert each.points.shape == (5, 3) and each.indices.max() < 4
    found.save(path.with_name(f"again{path.suffix}"))


def _write_map(path: Path) -> None:
    found = Correspondence.from_indices(SOLID, SMALLER, [0, 1, 2, 3, -1])
    replace(found, alternatives=(found,), settings={"seed": 0}, score=0.5).save(path)


def _write_unpacked_map(path: Path) -> None:
    """An archive's members end to end, so that damage gets past its checksums."""
    _write_map(path)
    with zipfile.ZipFile(path) as archive:
        members = [name.encode() + b"\n" + archive.read(name) for name in archive.namelist()]
    path.write_bytes(MEMBER.join(members))


def _packed(content: bytes) -> bytes:
    members = dict(member.partition(b"\n")[::2] for member in content.split(MEMBER))
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr("".join(re.findall(r"[\w.]", name.decode("latin-1"))) or "x", member)
    return stream.getvalue()


def _any_of(*readers: Callable[[Path], object]) -> Callable[[Path], None]:
    """Try a file on each reader; it is refused only if all refuse it."""

    def use(path: Path) -> None:
        errors = []
        for reader in readers:
            try:
                reader(path)
            except HomologError as error:
                errors.append(error)
        if len(errors) == len(readers):
            raise errors[0]

    return use


def _json(tree: object) -> bytes:
    return json.dumps(tree).encode()


_OBJ = b"""v 0 0 0 1 0 0\nv 2 0 0\nv 2 2 0\nv 1 .5 0\nv 0 2 0\nvt 0 1\nvn 0 0 1\ng a\ns 1\nusemtl skin
#MRGB ff102030
vn -1.#IND00 0 0
f 1/1/1 2/1/1 3/1/1 4/1/1 5/1/1\nf -1//1 2//1 \\\n 3//1 4//1 # a quad\nf 1/1 2/1 3/1\n"""
_MTL = b"newmtl skin\nKd 1 0.5 0\nmap_Kd -s 2 2 1 -o 0.5 -clamp on a_0.png\nbump -bm 2 a_0.png\n"
_MTL += b"norm a.<UDIM>.png\n"
_PLY = b"""ply\nformat ascii 1.0\ncomment TextureFile a_0.png\nelement vertex 4\nproperty float x
property float y\nproperty int z\nproperty float nx\nproperty float ny\nproperty float nz\nproperty float s
property float t\nelement face 2\nproperty list uchar int vertex_indices\nproperty int texnumber\nend_header
0 0 0 0 0 1 0 0\n1 0 0 0 0 1 1 0\n1 1 0 0 0 1 1 1\n0 1 0 0 0 1 0 1\n4 0 1 2 3 0\n3 0 1 2 0\n"""
_ARTEC = b"""ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z
element face 1\nproperty list uchar int vertex_indices\nproperty uchar red\nproperty uchar green
property uchar blue\nelement multi_texture_vertex 1\nproperty uchar tx\nproperty float u\nproperty float v
element multi_texture_face 1\nproperty uchar tx\nproperty uint tn
property list uchar int texture_vertex_indices\nend_header
0 0 0\n1 0 0\n0 1 0\nnan 0 0\n3 0 1 2 9 9 9\n0 0.5 0.5\n1 0 3 0 0 0\n"""
_STRIPS = _PLY.replace(b"element face", b"element tristrips")
_OFF = b"STCNOFF\n3 1 0\n" + b"0 1 2 0 0 1 255 0 0 255 0 1\n" * 3 + b"3 0 1 2 0.5 0.5 0.5\n"
_STL = b"solid\nfacet normal 0 0 1\nouter loop\n" + b"vertex 0 1 2\n" * 3 + b"endloop\nendfacet\nendsolid\n"
_XYZ = b'My scan\nid;x;y;z;nx;ny;nz;note\n7;0,5;0;0;0;0;1;"a b"\n8;1;0;0;0;1;0;c\n'
_POINTS = [{"label": "a", "position": [0, 0, 1]}, {"label": "b", "positionStatus": "undefined"}]
_MARKUPS = _json({"markups": [{"type": "Curve", "coordinateSystem": "RAS", "controlPoints": _POINTS}]})
_FCSV = b"# CoordinateSystem = LPS\n0,1,0,0,0,0,0,1,1,1,0,a,semi,,2,0\n1,0,1,0,0,0,0,1,1,1,0,b,,\n"
_TPS = b"LM3=1\n0 0 0\nID=other\nLM3=2\n0 0 2\nNA NA NA\nCURVES=1\nPOINTS=1\n2 0 0\nID=solid\nSCALE=0.5\n"
_PP = b'<PickedPoints><point x="0" y="1" z="0" active="1" name="a"/></PickedPoints>'
_LISTS = [b"# tips\n1\n3\n", b'label;r;a;s;defined\n"a b";0;0;1,0;1\nc;0;0;0;0\n']
_PERSON = {"image_id": 1, "keypoints": [5, 6, 1] * 17}
_COCO = _json({"images": [{"id": 1, "file_name": "a.png"}], "annotations": [_PERSON]})
_PAIRS = b'Skulls\ntemplate,target,name\n"a b.obj",c.ply,first\n# later\nd.obj,e.ply,\n'
_SETTINGS = BatchSettings(job="landmarks", output="/out", template="/a.obj", targets=["/b"], curves=["1-3"])
_NUMBERS = _any_of(
    rigs.read_bones,
    rigs.read_positions,
    values.read_field,
    lambda path: values.save_values(values.read_labels(path, 2), path.with_name("again.csv")),
    lambda path: face_labels.read_labels(path, SOLID),
    lambda path: read_vts(path, SOLID),
)
_TABLES = [
    lambda path: rigs.save_weights(np.eye(4), path),
    lambda path: face_labels.save_labels(SOLID, np.arange(4) < 2, path),
    lambda path: values.save_values(CORNERS, path),
]

PARSERS = {
    "obj": Parser(".obj", _use_shape, _shapes(b"mtllib a.mtl\n" + _OBJ)),
    "mtl": Parser(".mtl", _use_library, [lambda path: _shapes()[0](path.with_suffix(".obj")), _MTL]),
    "image": Parser(".png", _use_image, [picture(kind) for kind in ("png", "jpeg", "bmp", "tiff", "tga")]),
    "ply": Parser(".ply", _use_shape, _shapes(_PLY, _STRIPS, _ARTEC)),
    "off": Parser(".off", _use_shape, _shapes(_OFF)),
    "stl": Parser(".stl", _use_shape, _shapes(_STL, cloud=False)),
    "gltf": Parser(".gltf", _use_shape, _shapes(_write_scene), is_tree=True),
    "glb": Parser(".glb", _use_shape, _shapes(), is_tree=True),
    "xyz": Parser(".xyz", _use_shape, _shapes(_XYZ)),
    "landmarks": Parser(".csv", _use_landmarks, [LandmarkSet(SOLID, CORNERS[:3]).save, *_LISTS]),
    "landmark-pairs": Parser(
        ".csv", lambda path: read_landmarks(path, SOLID, SOLID), [b",target,source\n0,3,1\n1,2,0\n"]
    ),
    "landmarks-npy": Parser(".npy", _use_landmarks, [lambda path: np.save(path, CORNERS)]),
    "markups": Parser(".mrk.json", _use_landmarks, [_MARKUPS], is_tree=True),
    "fcsv": Parser(".fcsv", _use_landmarks, [_FCSV]),
    "tps": Parser(".tps", _use_landmarks, [_TPS]),
    "nts": Parser(".nts", _use_landmarks, [b"1 2L 6 1 9 DIM=3\nsolid b\n0 0 1 9 9 9\n0 0 0 0 1 0\n"]),
    "pp": Parser(".pp", _use_landmarks, [_PP], is_tree=True),
    "keypoints": Parser(
        ".json",
        lambda path: read_keypoints(path, ["a"]),
        [_COCO, _json({"people": [{"pose_keypoints_2d": [5, 6, 1] * 25}]})],
        is_tree=True,
    ),
    "cameras": Parser(
        ".json",
        read_cameras,
        [lambda path: save_cameras({"a": Camera.framing(CORNERS, np.ones(3))}, path)],
        is_tree=True,
    ),
    "values": Parser(".csv", _NUMBERS, [*_TABLES, b'part\n"left ""arm"""\nleg\n']),
    "npy": Parser(".npy", _NUMBERS, _TABLES),
    "npz": Parser(
        ".npz",
        lambda path: read_arrays(path, ["pose"], kind="a pose"),
        [lambda path: np.savez_compressed(path, pose=CORNERS)],
    ),
    "map-txt": Parser(".txt", _use_map, [_write_map]),
    "map-npz": Parser(".npz", _use_map, [_write_map]),
    "map-arrays": Parser(".npz", _use_map, [_write_unpacked_map], pack=_packed),
    "pair-list": Parser(
        ".csv",
        _any_of(read_pairs, lambda path: read_pair_list(path, ["source", "target", "name"])),
        [_PAIRS, b"a b\nc d\n"],
    ),
    "settings": Parser(
        ".toml", lambda path: BatchSettings.read(path).as_toml(), [_SETTINGS.as_toml().encode()]
    ),
}
