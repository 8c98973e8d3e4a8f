import sys

import numpy as np
import pytest
from transfer.rigged_tube import played, validator_errors, write_rigged_tube

from homolog import load, save
from homolog.errors import FileError
from homolog.io.companions import Output
from homolog.io.shapes.gltf.document import parse

DracoPy = pytest.importorskip("DracoPy")
DRACO = "KHR_draco_mesh_compression"


def write_compressed(path, *, fallback=False, spoil=bytes):
    """The rigged tube with normalised colours. Gives the vertices as they were before they were shuffled."""
    write_rigged_tube(path)
    plain, document = load(path), parse(path.read_bytes(), {}.get)
    tree, primitive = document.tree, document.tree["meshes"][0]["primitives"][0]
    attributes = primitive["attributes"]
    points, joints, weights = (
        document.array(attributes[name]) for name in ("POSITION", "JOINTS_0", "WEIGHTS_0")
    )
    extra = {11: joints.astype("u2"), 12: weights.astype("f4"), 13: np.full((len(points), 3), 55, "u1")}
    packed = DracoPy.encode(
        points, plain.faces, quantization_bits=16, compression_level=7, generic_attributes=extra
    )
    position = DracoPy.decode(packed).get_attribute_by_type(0)["unique_id"]
    numbers = {"POSITION": position, "JOINTS_0": 11, "WEIGHTS_0": 12}
    tree["extensionsUsed"] = [DRACO]
    if not fallback:
        color = {"componentType": 5121, "normalized": True, "type": "VEC3", "count": len(points)}
        attributes["COLOR_0"], numbers["COLOR_0"] = document.add("accessors", color), 13
        tree["extensionsRequired"] = [DRACO]
        for index in (*attributes.values(), primitive["indices"]):
            tree["accessors"][index].pop("bufferView", None)
    primitive["extensions"] = {DRACO: {"bufferView": document.add_view(spoil(packed)), "attributes": numbers}}
    path.write_bytes(document.serialized(Output(path)))
    return plain


def test_a_compressed_rig_loads_and_is_saved_plain(tmp_path):
    plain = write_compressed(path := tmp_path / "a.glb")
    shape = load(path)
    same = np.linalg.norm(shape.vertices[:, None] - plain.vertices, axis=2).argmin(axis=1)
    np.testing.assert_allclose(shape.vertices, plain.vertices[same], atol=1e-4)
    assert sorted(map(sorted, same[shape.faces].tolist())) == sorted(map(sorted, plain.faces.tolist()))
    np.testing.assert_allclose(shape.colors, 0.502, atol=1e-3)
    save(shape.with_vertices(2 * shape.vertices), output := tmp_path / "b.glb")
    write_rigged_tube(path)
    np.testing.assert_allclose(played(output, 1), 2 * played(path, 1)[same], atol=1e-3)
    assert DRACO.encode() not in output.read_bytes() and validator_errors(output) == []


def test_the_decoder_is_needed_only_without_a_plain_copy(tmp_path, monkeypatch):
    plain = write_compressed(tmp_path / "both.glb", fallback=True)
    write_compressed(tmp_path / "a.glb")
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    assert np.array_equal(load(tmp_path / "both.glb").vertices, plain.vertices)
    with pytest.raises(FileError, match=r"a\.glb: its Draco compression needs DracoPy; run pip install"):
        load(tmp_path / "a.glb")


@pytest.mark.parametrize("spoil", [lambda packed: packed[:100], lambda packed: b"x" + packed])
def test_damaged_compression_is_refused(tmp_path, spoil):
    write_compressed(tmp_path / "a.glb", spoil=spoil)
    with pytest.raises(FileError, match="cannot be decoded"):
        load(tmp_path / "a.glb")
