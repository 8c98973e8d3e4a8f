"""What a viewer draws of a glTF file, and what must follow when its vertices move."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from transfer.rigged_tube import played, tube, validator_errors, write_rigged_tube

from homolog import Correspondence, Shape, load, load_map, save, transfer
from homolog.errors import FileError, MapError
from homolog.io.companions import Output
from homolog.io.shapes.gltf.builder import build
from homolog.io.shapes.gltf.document import parse
from homolog.io.shapes.gltf.nodes import world_matrices

TUBE = tube(16, 21)
OUTWARD = TUBE.vertices * (5, 0, 5)
ROUND = np.cross((0, 1, 0), OUTWARD)
SURVEY = np.array([5e5, 5.4e6, 300])  # map coordinates


def opened(path):
    return parse(path.read_bytes(), {}.get)


def written(document, path):
    path.write_bytes(document.serialized(Output(path)))
    return path


def first_primitive(document):
    return document.tree["meshes"][0]["primitives"][0]


def rigged(folder, kind="plain"):
    """The tube under a turned armature: as it was bound, resting in a bent pose, or quantised."""
    write_rigged_tube(path := folder / "rigged.glb")
    document = opened(path)
    if kind == "posed":
        document.tree["nodes"][3]["rotation"] = Rotation.from_euler("z", 0.8).as_quat().tolist()
    if kind == "quantised":
        whole = np.rint((TUBE.vertices + 0.2) * 16383 / 2.2)
        padded = np.insert(whole, 3, 0, axis=1).astype("<u2")
        view = document.add_view(padded.tobytes(), byteStride=8, target=34962)
        bounds = {"min": whole.min(axis=0).tolist(), "max": whole.max(axis=0).tolist()}
        document.tree["accessors"][0] |= {"bufferView": view, "componentType": 5123, **bounds}
        skin, undo = document.tree["skins"][0], np.diag([2.2 / 16383] * 3 + [1])
        undo[3, :3] = -0.2
        columns = undo @ document.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
        skin["inverseBindMatrices"] = document.add_array(columns.reshape(-1, 16))
        document.tree["extensionsUsed"] = document.tree["extensionsRequired"] = ["KHR_mesh_quantization"]
    return written(document, path)


def joints(path):
    tree = opened(path).tree
    return np.array([world_matrices(tree["nodes"])[each][:3, 3] for each in tree["skins"][0]["joints"]])


def bent(points):
    """The y axis curled into an arc of one radian for each unit, with the turn at each point."""
    turns = Rotation.from_euler("z", points[:, 1:2])
    return turns.apply(points * (1, 0, 1) + (1, 0, 0)), turns


@pytest.mark.parametrize("kind", ["plain", "posed", "quantised"])
def test_a_skinned_mesh_loads_as_it_is_drawn(tmp_path, kind):
    shape = load(path := rigged(tmp_path, kind))
    np.testing.assert_allclose(shape.vertices, played(path), atol=1e-6)
    if kind != "posed":
        np.testing.assert_allclose(
            shape.vertices, Rotation.from_euler("x", 1).apply(TUBE.vertices.copy()), atol=1e-3
        )


@settings(max_examples=25)
@given(
    kind=st.sampled_from(["plain", "posed", "quantised"]),
    seed=st.integers(0, 99),
    scale=st.sampled_from([0.01, 1, 1000, -2]),
    far=st.booleans(),
)
def test_a_copy_moved_as_a_whole_animates_as_the_original_does(tmp_path_factory, kind, seed, scale, far):
    def moved(points):
        return scale * Rotation.random(rng=seed).apply(points.copy()) + (SURVEY if far else scale)

    folder = tmp_path_factory.mktemp("rig")
    shape = load(path := rigged(folder, kind))
    save(shape.with_vertices(moved(shape.vertices)), output := folder / "out.glb")
    near = {"rtol": 0, "atol": 2e-5 * abs(scale)}
    np.testing.assert_allclose(load(output).vertices, moved(shape.vertices), **near)
    np.testing.assert_allclose(joints(output), moved(joints(path)), **near)
    for key in (None, 0, 1):
        np.testing.assert_allclose(played(output, key), moved(played(path, key)), **near)


@pytest.mark.parametrize("kind", ["plain", "quantised"])
def test_joints_follow_new_proportions(tmp_path, kind):
    def stretched(points):  # twice as long above the middle joint
        return points + np.outer(np.maximum(points[:, 1] - 0.7, 0), (0, 1, 0))

    shape, turn = load(rigged(tmp_path, kind)), Rotation.from_euler("x", 1)
    goal = turn.apply(stretched(TUBE.vertices))
    save(shape.with_vertices(goal), output := tmp_path / "out.glb")
    np.testing.assert_allclose(played(output), goal, atol=1e-5)
    np.testing.assert_allclose(trimesh.load_mesh(output, process=False).vertices, goal, atol=1e-5)
    np.testing.assert_allclose(turn.inv().apply(joints(output))[:, 1], [0, 0.7, 2.1], atol=0.08)
    np.testing.assert_allclose(played(output, 0), goal, atol=1e-3)
    tip = turn.inv().apply(played(output, 1)[-16:].mean(axis=0))
    np.testing.assert_allclose(tip, [-2.6 * np.sin(1.2), 0.85 + 2.6 * np.cos(1.2), 0], atol=0.1)
    assert validator_errors(output) == []


@pytest.mark.parametrize("kind", ["plain", "posed"])
def test_a_mesh_moved_to_another_pose_rests_in_it_and_still_animates(tmp_path, kind):
    shape = load(path := rigged(tmp_path, kind))
    save(shape.with_vertices(played(path, 1)), output := tmp_path / "out.glb")
    np.testing.assert_allclose(played(output), played(path, 1), atol=1e-5)
    straight = played(output, 0)
    spreads = np.linalg.svd(straight - straight.mean(axis=0))[1] / np.sqrt(len(straight))
    np.testing.assert_allclose(spreads[1:], 0.2 / np.sqrt(2), atol=0.02)


def test_what_hangs_from_a_joint_stays_on_it_and_no_node_is_scaled(tmp_path):
    document = opened(rigged(tmp_path))
    hat = {"primitives": [{"attributes": {"POSITION": document.add_attribute(np.eye(3) / 9)}}]}
    node = {"mesh": document.add("meshes", hat), "translation": [0, 0.6, 0]}
    document.tree["nodes"][4]["children"] = [document.add("nodes", node)]
    shape = load(written(document, tmp_path / "a.glb"))
    save(shape.with_vertices(1000 * shape.vertices + 5), output := tmp_path / "b.glb")
    np.testing.assert_allclose(load(output).vertices, 1000 * shape.vertices + 5, atol=1e-3)
    nodes = opened(output).tree["nodes"]
    assert nodes[4]["children"] == [5] and nodes[5]["translation"] == pytest.approx([0, 600, 0])
    assert all(each.get("scale", [1, 1, 1]) == pytest.approx([1, 1, 1]) for each in nodes)


def test_a_skin_is_carried_to_a_skinned_receiver_in_map_coordinates(tmp_path):
    source = load(path := rigged(tmp_path, "posed"))
    target = source.with_vertices(source.vertices + SURVEY)
    found = Correspondence.from_indices(source, target, np.arange(len(source.vertices)))
    save(transfer.carry_skin(found), output := tmp_path / "out.glb")
    np.testing.assert_allclose(played(output), target.vertices, rtol=0, atol=1e-5)
    np.testing.assert_allclose(joints(output), joints(path) + SURVEY, rtol=0, atol=1e-5)


def test_a_map_that_version_0_1_0_stored_for_a_skinned_shape_opens():
    """That version wrote the map, from the skinned solid to a plain one and in the other direction."""
    folder = Path(__file__).parent / "stored_by_0_1_0"
    skinned, plain = load(folder / "skinned.gltf"), Shape(np.eye(4)[:, :3], [[0, 1, 2], [0, 3, 1]])
    np.testing.assert_allclose(
        skinned.vertices, [[0.01, 0, 0], [0, 0, -0.01], [0, 0.01, 0], [0, 0, 0]], atol=1e-9
    )
    assert load_map(folder / "from_skinned.npz", skinned, plain).indices.tolist() == [3, 2, -1, 0]
    assert load_map(folder / "to_skinned.npz", plain, skinned).indices.tolist() == [1, 0, 3, 2]
    with pytest.raises(MapError, match="swap the shapes"):
        load_map(folder / "from_skinned.npz", plain, skinned)
    with pytest.raises(MapError, match="another source"):
        load_map(folder / "from_skinned.npz", skinned.with_vertices(2 * skinned.vertices), plain)


def morphing(folder):
    """The tube with normals, tangents, a target that swells it and a sparse one that twists its end."""
    document = build(Shape(TUBE.vertices, TUBE.faces))
    add, primitive = document.add_attribute, first_primitive(document)
    primitive["attributes"] |= {"NORMAL": add(OUTWARD), "TANGENT": add(np.insert(ROUND, 3, -1, axis=1))}
    primitive["targets"] = [
        {"POSITION": add(0.1 * OUTWARD), "NORMAL": add(0.2 * ROUND), "TANGENT": add(0.3 * OUTWARD)},
        {"POSITION": document.add_sparse(0.1 * ROUND * (TUBE.vertices[:, 1:2] > 1.5))},
    ]
    return load(written(document, folder / "morphing.glb"))


def test_morph_targets_take_an_affine_motion_exactly(tmp_path):
    shape, linear = morphing(tmp_path), Rotation.random(rng=0).as_matrix() * (30, 50, 20)
    save(shape.with_vertices(shape.vertices @ linear.T + 7), output := tmp_path / "out.glb")
    old, new = opened(tmp_path / "morphing.glb"), opened(output)
    for before, after in zip(first_primitive(old)["targets"], first_primitive(new)["targets"], strict=True):
        expected = old.array(before["POSITION"]) @ linear.T
        np.testing.assert_allclose(new.array(after["POSITION"]), expected, atol=1e-4)
    assert "bufferView" not in new.tree["accessors"][after["POSITION"]]
    assert validator_errors(output) == []


@pytest.mark.parametrize("mirror", [1, -1])
def test_morph_targets_and_tangents_turn_with_a_bending_surface(tmp_path, mirror):
    points, turns = bent(TUBE.vertices)
    save(morphing(tmp_path).with_vertices(3 * mirror * points), output := tmp_path / "out.glb")
    document, inner = opened(output), np.abs(TUBE.vertices[:, 1] - 1) < 0.65
    base, (swell, twist) = (first_primitive(document)[key] for key in ("attributes", "targets"))
    outward, round_ = mirror * turns.apply(OUTWARD), mirror * turns.apply(ROUND)
    for index, expected, slack in (
        (swell["POSITION"], 0.3 * outward, 0.03),
        (swell["NORMAL"], 0.2 * mirror * round_, 0.03),
        (swell["TANGENT"], 0.3 * outward, 0.03),
        (base["TANGENT"], np.insert(round_, 3, -1, axis=1), 0.06),
    ):
        np.testing.assert_allclose(document.array(index)[inner], expected[inner], atol=slack)
    assert (
        np.abs((document.array(base["TANGENT"])[:, :3] * document.array(base["NORMAL"])).sum(axis=1)).max()
        < 1e-6
    )
    assert document.array(twist["POSITION"]).any(axis=1).tolist() == (TUBE.vertices[:, 1] > 1.5).tolist()


@pytest.mark.parametrize("sharing", ["accessor", "view", "bytes", "shifted"])
def test_what_shares_storage_with_positions_is_not_harmed(tmp_path, sharing):
    """Two meshes, a hidden one, a custom attribute and an animation all read the same numbers."""
    document = build(Shape(TUBE.vertices, TUBE.faces))
    tree, count = document.tree, len(TUBE.vertices) - 2 * (sharing == "shifted")

    def alias():
        accessor = dict(tree["accessors"][0])
        if sharing == "bytes":
            accessor["bufferView"] = document.add("bufferViews", dict(tree["bufferViews"][0]))
        if sharing == "shifted":
            accessor |= {"byteOffset": 12, "count": count}
        return 0 if sharing == "accessor" else document.add("accessors", accessor)

    for _ in range(2):
        primitive = {"attributes": {"POSITION": alias(), "_REST": alias()}, "mode": 0}
        document.add("nodes", {"mesh": document.add("meshes", {"primitives": [primitive]})})
    tree["scenes"][0]["nodes"] = [0, 1]
    sampler = {"input": document.add_array(np.arange(count)[:, None] / 9), "output": alias()}
    channel = {"sampler": 0, "target": {"node": 2, "path": "translation"}}
    tree["animations"] = [{"samplers": [sampler], "channels": [channel]}]
    kept, shape = document.array(sampler["output"]), load(written(document, tmp_path / "a.glb"))
    goal = shape.vertices + np.random.default_rng(0).random(shape.vertices.shape)
    save(shape.with_vertices(goal), output := tmp_path / "b.glb")
    np.testing.assert_allclose(load(output).vertices, goal, atol=1e-6)
    new = opened(output)
    shown, hidden = (mesh["primitives"][0]["attributes"] for mesh in new.tree["meshes"][1:])
    for index in (shown["_REST"], *hidden.values(), new.tree["animations"][0]["samplers"][0]["output"]):
        assert np.array_equal(new.array(index), kept)


def test_buffers_of_equal_content_stay_apart(tmp_path):
    save(Shape(TUBE.vertices), path := tmp_path / "a.gltf")
    tree = json.loads(path.read_text())
    for key, change in (("buffers", {}), ("bufferViews", {"buffer": 1}), ("accessors", {"bufferView": 1})):
        tree[key].append(tree[key][0] | change)
    tree["meshes"].append({"primitives": [{"attributes": {"POSITION": 1}, "mode": 0}]})
    path.write_text(json.dumps(tree | {"nodes": [], "scenes": []}))
    goal = np.vstack([TUBE.vertices + 1, TUBE.vertices - 1])
    save(load(path).with_vertices(goal), path)
    np.testing.assert_allclose(load(path).vertices, goal, atol=1e-6)


@pytest.mark.parametrize(
    "nodes",
    [
        [{"mesh": 0}],
        [{"mesh": 0, "translation": (-SURVEY).tolist(), "scale": [1, -2, 1], "rotation": [0.6, 0, 0, 0.8]}],
        [{"mesh": 0, "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 1, 1, 1, 1]}],
        [{"mesh": 0, "children": [1, 2], "scale": [3, 3, 3]}, {"mesh": 0}, {"translation": [1, 0, 0]}],
    ],
)
def test_map_coordinates_keep_their_detail(tmp_path, nodes):
    document = build(Shape(TUBE.vertices, TUBE.faces))
    document.tree["nodes"] = nodes
    shape = load(written(document, tmp_path / "a.glb"))
    goal = shape.vertices - shape.vertices[0] + SURVEY
    save(shape.with_vertices(goal), output := tmp_path / "b.glb")
    np.testing.assert_allclose(load(output).vertices, goal, rtol=0, atol=1e-6)
    assert np.array_equal(load(output).faces, shape.faces)
    peer = trimesh.load_mesh(output, process=False).vertices
    np.testing.assert_allclose(np.sort(peer, axis=0), np.sort(goal, axis=0), rtol=0, atol=1e-6)
    if len(nodes) > 1:
        assert world_matrices(opened(output).tree["nodes"])[2][:3, 3].tolist() == [3, 0, 0]
        assert validator_errors(output) == []


def test_stl_is_refused_only_where_it_would_spoil_the_shape(tmp_path):
    save(
        TUBE.with_vertices(10 * TUBE.vertices + 700), path := tmp_path / "a.stl"
    )  # as in a CT scanner's frame
    shape, content = load(path), path.read_bytes()
    for far in (shape.with_vertices(shape.vertices + SURVEY), TUBE.with_vertices(TUBE.vertices + SURVEY)):
        with pytest.raises(FileError, match=r"a\.stl: STL's 32-bit .* save it as \.ply"):
            save(far, path)
    assert path.read_bytes() == content
