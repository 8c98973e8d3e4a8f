import numpy as np
import pytest
from rigged_tube import played, tube, validator_errors, write_rigged_tube
from scipy.spatial.transform import Rotation
from simple_shapes import rotation

import homolog
from homolog.cli.main import main
from homolog.io.companions import Output
from homolog.io.shapes.gltf.builder import build
from homolog.io.shapes.gltf.document import parse
from homolog.maps.correspondence import Correspondence
from homolog.transfer import carry_skin, carry_weights, overlay


@pytest.fixture(scope="module")
def rigged(tmp_path_factory):
    write_rigged_tube(path := tmp_path_factory.mktemp("rig") / "rigged.glb")
    return path


def moved(points):
    return 30 * points @ rotation(2).T + (5, 6, 7)


def standing(points):
    """With the turn of the source's armature."""
    return Rotation.from_euler("x", 1).apply(np.array(points))


def test_a_remeshed_copy_in_other_units_moves_as_the_original_does(rigged, tmp_path):
    source, other = homolog.load(rigged), tube(23, 30)
    other = other.with_vertices(standing(other.vertices))
    laid, target = overlay(source, other), homolog.Shape(moved(other.vertices), other.faces)
    found = Correspondence(source, target, laid.forward, laid.backward)
    homolog.save(carry_skin(found), output := tmp_path / "out.glb")
    assert np.allclose(played(output), target.vertices, atol=1e-3)
    expected = moved(laid.inverse().pull(played(rigged, 1)))
    assert np.abs(expected - target.vertices).max() > 20
    assert np.abs(played(output, 1) - expected).max() < 0.6
    assert validator_errors(output) == []


def test_a_target_in_another_pose_rests_in_it_and_is_straightened_by_the_animation(rigged, tmp_path):
    source = homolog.load(rigged)
    bent = homolog.Shape(played(rigged, 1), source.faces)
    found = Correspondence.from_indices(source, bent, np.arange(len(source.vertices)))
    homolog.save(carry_skin(found), output := tmp_path / "out.glb")
    assert np.allclose(played(output), bent.vertices, atol=1e-5)
    straight = played(output, 0)
    spreads = np.linalg.svd(straight - straight.mean(axis=0))[1] / np.sqrt(len(straight))
    assert np.allclose(spreads[1:], 0.2 / np.sqrt(2), atol=0.02)


def test_a_gltf_target_keeps_its_materials_and_takes_skin_and_detail_at_once(rigged, tmp_path):
    """Its node mirrors and scales it, which a skinned mesh would ignore."""
    other = tube(23, 30)
    local = homolog.Shape(standing(other.vertices) * (-2, 2, 2), other.faces[:, ::-1], uv=other.uv[:, ::-1])
    document = build(local)
    document.tree["nodes"][0]["scale"] = [-0.5, 0.5, 0.5]
    document.tree["meshes"][0]["primitives"][0]["material"] = document.add(
        "materials", {"emissiveFactor": [1, 0, 0]}
    )
    target, output = tmp_path / "target.glb", tmp_path / "out.glb"
    target.write_bytes(document.serialized(Output(target)))
    options = ["-o", output, "--normal-map", tmp_path / "n.png", "--size", 32]
    assert main(list(map(str, ["transfer", rigged, rigged, target, *options]))) == 0
    before, after = homolog.load(target), homolog.load(output)
    assert np.allclose(after.vertices[after.faces], before.vertices[before.faces], atol=1e-6)
    assert np.allclose(played(output), after.vertices, atol=1e-5)
    (material,) = parse(output.read_bytes(), lambda name: None).tree["materials"]
    assert material["emissiveFactor"] == [1, 0, 0] and "normalTexture" in material
    assert validator_errors(output) == []


def test_weights_sum_to_one_where_the_map_or_the_rig_has_gaps():
    shape = tube(8, 9)
    height = shape.vertices[:, 1]
    weights = np.column_stack([3 * height, 2 - height]) * (height > 0)[:, None]
    found = Correspondence.from_indices(shape, shape, np.where(height < 1.1, np.arange(72), -1))
    carried = carry_weights(found, weights)
    assert np.allclose(carried.sum(axis=1), 1)
    assert np.allclose(carried[height == 1], [0.75, 0.25])
    assert np.allclose(carried[height == 0], [0.3, 0.7])
