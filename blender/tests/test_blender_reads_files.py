"""Blender as an outside reader of what Homolog saves."""

import subprocess

import bpy
import numpy as np
import pytest
from mathutils import Color, Matrix
from scenes import (
    COMMAND,
    ELSEWHERE,
    add_group,
    corner_vertices,
    error,
    mesh_object,
    nearest,
    ramps,
    select,
    shown,
)

Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # how Blender stands a file that has +y up


def imported(path):
    """The file's mesh, read with Blender's default settings into an empty scene."""
    bpy.ops.wm.read_homefile(use_empty=True)
    readers = {
        ".obj": bpy.ops.wm.obj_import,
        ".ply": bpy.ops.wm.ply_import,
        ".glb": bpy.ops.import_scene.gltf,
    }
    readers[path.suffix](filepath=str(path))
    return max(
        (each for each in bpy.data.objects if each.type == "MESH"), key=lambda each: len(each.data.vertices)
    )


def in_place(path, points):
    """The file's mesh, and for each of its vertices the point that it must lie on."""
    item, points = imported(path), points if path.suffix == ".ply" else points @ Z_UP
    which = nearest(shown(item), points)
    np.testing.assert_allclose(shown(item), points[which], atol=1e-4)
    assert len(set(which)) == len(points)
    return item, which


def base_color(item):
    nodes = item.data.materials[0].node_tree.nodes
    return next(node for node in nodes if node.type == "BSDF_PRINCIPLED").inputs["Base Color"]


def homolog(*arguments):
    subprocess.run([COMMAND, *arguments], check=True)


@pytest.mark.parametrize("suffix", ["obj", "ply", "glb"])
def test_vertex_colors_look_the_same_and_faces_point_outwards(folder, one, suffix):
    item, which = in_place(folder / f"colored.{suffix}", one["points"])
    colors = item.data.color_attributes[0]
    owners = which if colors.domain == "POINT" else which[corner_vertices(item)]
    np.testing.assert_allclose([each.color_srgb[:3] for each in colors.data], ramps(one)[owners], atol=0.01)
    assert sum(face.area * face.center @ face.normal for face in item.data.polygons) > 0


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_a_texture_lies_the_right_way_up(folder, one, suffix):
    item, which = in_place(folder / f"textured.{suffix}", one["points"])
    image = base_color(item).links[0].from_node.image
    column, row = (np.array([each.vector for each in item.data.uv_layers[0].uv]) * 255).round().astype(int).T
    seen = np.array(image.pixels).reshape(256, 256, 4)[row, column, :2]
    np.testing.assert_allclose(seen, ramps(one)[which[corner_vertices(item)], :2], atol=0.01)
    assert image.colorspace_settings.name == "sRGB"


def test_a_glb_material_looks_the_same(folder):
    linear = Color(base_color(imported(folder / "plain.glb")).default_value[:3])
    np.testing.assert_allclose(linear.from_scene_linear_to_srgb(), (0.8, 0.5, 0.2), atol=0.01)


@pytest.fixture
def rigged(one, tmp_path):
    """A GLB file from Blender: the creature under a moved and scaled armature, bending from frame 1 to 10."""
    item, share = mesh_object("Rigged", one), np.clip(4 * ramps(one)[:, 1] - 1.5, 0, 1)
    bpy.ops.object.armature_add(enter_editmode=True)
    armature = bpy.context.object
    bones = armature.data.edit_bones
    upper = bones.new("Upper")
    upper.parent, upper.head = bones[0], one["points"][(share > 0) & (share < 1)].mean(axis=0)
    upper.tail = np.add(upper.head, (0, 0.3, 0))
    bpy.ops.object.mode_set(mode="OBJECT")
    add_group(item, "Bone", 1 - share)
    add_group(item, "Upper", share)
    item.parent = item.modifiers.new("Rig", "ARMATURE").object = armature
    armature.matrix_world = ELSEWHERE
    bone = armature.pose.bones["Upper"]
    for frame, turn in ((1, 0), (10, 0.9)):
        bone.rotation_quaternion = Matrix.Rotation(turn, 3, "X").to_quaternion()
        bone.keyframe_insert("rotation_quaternion", frame=frame)
    poses = frames(item)
    select(item, armature)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "rigged.glb"))
    return tmp_path / "rigged.glb", poses


def frames(item):
    """(2, n, 3) its vertices at frames 1 and 10."""
    poses = []
    for frame in (10, 1):
        bpy.context.scene.frame_set(frame)
        poses.insert(0, shown(item))
    return np.array(poses)


@pytest.mark.parametrize("command", ["wrap", "transfer"])
def test_a_skinned_result_rests_on_its_target_and_moves_as_its_source_did(rigged, one, tmp_path, command):
    source, poses = rigged
    target, result = tmp_path / "target.obj", tmp_path / "result.glb"
    poses = 1.3 * poses @ np.array(Matrix.Rotation(0.8, 3, (1, 2, 3))) + (4, 5, -1)
    lines = [f"v {x} {y} {z}" for x, y, z in poses[0] @ Z_UP.T] + [
        f"f {a} {b} {c}" for a, b, c in one["faces"] + 1
    ]
    target.write_text("\n".join([*lines, ""]))
    if command == "wrap":
        homolog("wrap", source, target, "-o", result)
    else:
        homolog("match", source, target, "-o", tmp_path / "map.npz")
        homolog("transfer", tmp_path / "map.npz", source, target, "--skin", "-o", result)
    rest, bent = frames(imported(result))
    which = nearest(rest, poses[0])
    assert error(rest, poses[0, which]) < 0.003
    assert error(bent, poses[1, which]) < 0.01 < error(poses[0], poses[1]) / 5
