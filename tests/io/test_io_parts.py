import json

import numpy as np

from homolog import Shape, load, save
from homolog.geometry.shape import Material
from homolog.io.shapes.parts import named_parts


def faces_by_name(shape):
    return {name: np.flatnonzero(mask).tolist() for name, mask in named_parts(shape).items()}


def test_obj_groups_objects_and_materials(tmp_path):
    lines = "f 1 2 3|o my head|g face left|usemtl skin|f 1 2 3 4|g|f 1 2 3|g empty|o eye|g left|f 1 2 4|"
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n" + lines.replace("|", "\n"))
    assert faces_by_name(load(tmp_path / "a.obj")) == {
        **{"face left": [1, 2], "face": [1, 2], "left": [1, 2, 4]},
        **{"my head": [1, 2, 3], "eye": [4], "skin": [1, 2, 3, 4]},
    }


def test_gltf_nodes_meshes_and_materials(tmp_path):
    shape = Shape(np.eye(3), [[0, 1, 2], [2, 1, 0]], materials=[Material("iris")], face_materials=[-1, 0])
    assert faces_by_name(shape) == {"iris": [1]}
    save(shape, path := tmp_path / "a.gltf")
    tree = json.loads(path.read_text())
    tree["meshes"][0]["name"] = "ball"
    tree["nodes"] = [{"name": "eyes", "children": [2, 1]}, {"name": "left", "mesh": 0}, {"mesh": 0}]
    path.write_text(json.dumps(tree))
    assert faces_by_name(load(path)) == {
        "ball": [0, 1, 2, 3],
        "eyes": [0, 1, 2, 3],
        "left": [0, 1],
        "iris": [1, 3],
    }
