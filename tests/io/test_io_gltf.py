import json

import numpy as np
import pytest
import trimesh

from homolog.errors import FileError
from homolog.io.shapes import load, save
from homolog.io.shapes.gltf.document import parse

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
WEIGHTS = np.eye(4, dtype="<f4")


@pytest.fixture
def tree(tmp_path):
    """A strip of two triangles, with normals and weights interleaved in a buffer file."""
    (tmp_path / "my data.bin").write_bytes(
        np.hstack([SQUARE, [[0, 0, 1]] * 4, WEIGHTS]).astype("<f4").tobytes()
    )
    accessors = [
        {"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 4, "type": kind}
        for offset, kind in ((0, "VEC3"), (12, "VEC3"), (24, "VEC4"))
    ]
    accessors[0] |= {"min": [0, 0, 0], "max": [1, 1, 0]}
    return {
        "asset": {"version": "2.0"},
        "extras": {"artist": "Ann"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"mode": 5, "attributes": {"POSITION": 0, "NORMAL": 1, "WEIGHTS_0": 2}}]}],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": 160, "byteStride": 40}],
        "buffers": [{"uri": "my%20data.bin", "byteLength": 160}],
    }


def loaded(tree, folder):
    (folder / "a.gltf").write_text(json.dumps(tree))
    return load(folder / "a.gltf")


def test_only_positions_and_normals_change(tree, tmp_path):
    tree["nodes"] = [{"mesh": 0, "skin": 0, "translation": [9, 9, 9]}, {}]
    tree["skins"] = [{"joints": [1]}]
    shape = loaded(tree, tmp_path)
    assert shape.vertices.tolist() == SQUARE.tolist() and shape.faces.tolist() == [[0, 1, 2], [1, 3, 2]]
    save(shape.with_vertices(SQUARE[:, [0, 2, 1]]), tmp_path / "b.glb")
    document = parse((tmp_path / "b.glb").read_bytes(), {}.get)
    assert document.array(1).tolist() == [[0, -1, 0]] * 4
    assert document.array(2).tolist() == WEIGHTS.tolist()
    tree["accessors"][0]["max"] = [1, 0, 1]
    assert all(document.tree[key] == tree[key] for key in ("extras", "nodes", "skins", "meshes", "accessors"))


def test_instances_are_placed_as_trimesh_places_them_and_move_apart(tree, tmp_path):
    tree["nodes"] = [
        {"mesh": 0, "children": [1], "rotation": [0.6, 0, 0, 0.8], "translation": [1, 2, 3]},
        {"mesh": 0, "scale": [-2, 1, 3], "translation": [0, 0, 5]},
    ]
    shape = loaded(tree, tmp_path)
    normals = trimesh.Trimesh(shape.vertices, shape.faces).face_normals
    np.testing.assert_allclose(normals, [[0, -0.96, 0.28]] * 4, atol=1e-9)
    moved = shape.vertices + np.random.default_rng(0).random((8, 3)) / 9
    for vertices in (shape.vertices, moved):
        save(shape.with_vertices(vertices), tmp_path / "b.glb")
        np.testing.assert_allclose(load(tmp_path / "b.glb").vertices, vertices, atol=1e-6)
        peer = trimesh.load_mesh(tmp_path / "b.glb", process=False)
        np.testing.assert_allclose(np.sort(peer.vertices, axis=0), np.sort(vertices, axis=0), atol=1e-6)


def test_sparse_positions_and_a_buffer_file_that_follows(tree, tmp_path):
    tree["bufferViews"] += [{"buffer": 0, "byteOffset": start, "byteLength": 12} for start in (0, 120)]
    sparse = {"count": 1, "indices": {"bufferView": 1, "componentType": 5121}, "values": {"bufferView": 2}}
    tree["accessors"][0]["sparse"] = sparse
    shape = loaded(tree, tmp_path)
    assert shape.vertices[0].tolist() == [1, 1, 0]
    (tmp_path / "out").mkdir()
    save(shape.with_vertices(SQUARE + 1), tmp_path / "out/b.gltf")
    assert load(tmp_path / "out/b.gltf").vertices.tolist() == (SQUARE + 1).tolist()


@pytest.mark.parametrize("uri", ["../private.bin", "{}/private.bin", "file://{}/private.bin", "notes.txt"])
def test_a_buffer_cannot_be_an_unrelated_file(tree, tmp_path, uri):
    (tmp_path / "model").mkdir()
    for name in ("private.bin", "model/notes.txt"):
        (tmp_path / name).write_bytes(bytes(160))
    tree["buffers"][0]["uri"] = uri.format(tmp_path)
    with pytest.raises(FileError, match="in its folder"):
        loaded(tree, tmp_path / "model")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"nodes": [{"mesh": 0, "children": [0]}]}, "not a tree"),
        ({"accessors": [{"componentType": 5126, "type": "VEC3", "count": 9 * 10**9}] * 3}, "limit"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 8}]}, "do not fit"),
        ({"extensionsUsed": ["EXT_meshopt_compression"]}, "without compression"),
        ({"extensionsRequired": ["KHR_materials_unlit", "EXT_mesh_gpu_instancing"]}, "EXT_mesh_gpu"),
        ({"asset": {"version": "2.1", "minVersion": "2.1"}}, "not glTF 2.0"),
        ({"meshes": 3}, "malformed"),
    ],
)
def test_faults(tree, tmp_path, change, cause):
    with pytest.raises(FileError, match=cause):
        loaded(tree | change, tmp_path)
