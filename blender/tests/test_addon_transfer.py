import bpy
import numpy as np
import pytest
from scenes import ELSEWHERE, add_group, corner_vertices, mesh_object, ramps, select, shown


@pytest.fixture
def giver(preferences, one):
    """UVs, weights and colours that tell each vertex's place at rest, and a key that swells the surface."""
    item, values = mesh_object("Giver", one), ramps(one)
    corners = values[corner_vertices(item)]
    item.data.uv_layers.new(name="Layout").uv.foreach_set("vector", corners[:, :2].ravel())
    paint = item.data.color_attributes.new("Paint", "FLOAT_COLOR", "CORNER")
    paint.data.foreach_set("color", np.c_[corners, np.ones(len(corners))].ravel())
    add_group(item, "Ramp", values[:, 0])
    add_group(item, "Top", values[:, 1] > 0.6)
    item.shape_key_add(name="Basis")
    key = item.shape_key_add(name="Swell")
    key.value, key.slider_max = 0, 2
    for point, vertex in zip(key.data, item.data.vertices, strict=True):
        point.co += 0.01 * vertex.normal
    options = bpy.context.scene.homolog
    options.uvs = options.vertex_groups = options.shape_keys = options.colors = True
    return item


def weights(item, name):
    index = item.vertex_groups[name].index
    return np.array(
        [sum(each.weight for each in v.groups if each.group == index) for v in item.data.vertices]
    )


def check_all_arrived(receiver, arrays, *, swelling):
    values, mesh = ramps(arrays), receiver.data
    uv = np.array([each.vector for each in mesh.uv_layers["Layout"].uv])
    assert np.abs(uv - values[corner_vertices(receiver), :2]).mean() < 0.02
    colors = np.array([each.color for each in mesh.color_attributes["Paint"].data])
    assert np.abs(colors - np.c_[values, np.ones(len(values))]).mean() < 0.02
    assert np.abs(weights(receiver, "Ramp") - values[:, 0]).mean() < 0.02
    assert np.abs(weights(receiver, "Top") - (values[:, 1] > 0.6)).mean() < 0.03
    key = mesh.shape_keys.key_blocks["Swell"]
    assert (key.value, key.slider_max) == (0, 2)
    heights = [
        (point.co - vertex.co) @ vertex.normal for point, vertex in zip(key.data, mesh.vertices, strict=True)
    ]
    assert np.median(heights) == pytest.approx(swelling, rel=0.15)


def test_all_four_kinds_reach_a_mesh_in_another_pose_and_frame(giver, other):
    receiver = mesh_object("Receiver", other | {"points": 3 * other["points"]}, ELSEWHERE)
    select(giver, receiver)
    before = shown(receiver)
    bpy.ops.ed.undo_push()
    bpy.ops.homolog.transfer("EXEC_DEFAULT", True)
    check_all_arrived(receiver, other, swelling=0.03)
    assert "Homolog confidence" in receiver.data.color_attributes
    np.testing.assert_array_equal(shown(receiver), before)
    bpy.ops.ed.undo()
    receiver = bpy.data.objects["Receiver"]
    assert not (receiver.vertex_groups or receiver.data.uv_layers or receiver.data.shape_keys)


@pytest.mark.parametrize("giver_is_template", [True, False])
def test_a_transfer_after_a_wrap_goes_by_the_wrap(addon, giver, other, giver_is_template):
    receiver = mesh_object("Receiver", other, ELSEWHERE)
    select(*(receiver, giver)[:: 1 if giver_is_template else -1])
    bpy.ops.homolog.wrap()
    select(giver, receiver)
    bpy.ops.homolog.transfer()
    assert "confidence" not in addon.operators.status.report.figures  # nothing was matched
    check_all_arrived(receiver, other, swelling=0.01)
    assert len(receiver.data.shape_keys.key_blocks) == (2 if giver_is_template else 3)


def test_quads_keep_to_one_side_of_a_seam_and_nothing_is_overwritten(preferences):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=48, ring_count=24)
    giver = bpy.context.object
    add_group(giver, "Mine", np.ones(len(giver.data.vertices)))
    bpy.ops.mesh.primitive_uv_sphere_add(segments=30, ring_count=20, rotation=(0, 0, 0.3))
    receiver = bpy.context.object
    add_group(receiver, "Mine", np.full(len(receiver.data.vertices), 0.25))
    own = [tuple(each.vector) for each in receiver.data.uv_layers[0].uv]
    select(giver, receiver)
    bpy.context.scene.homolog.uvs = bpy.context.scene.homolog.aligned = True
    bpy.ops.homolog.transfer()
    layers = receiver.data.uv_layers
    assert [tuple(each.vector) for each in layers.active.uv] == own
    assert (weights(receiver, "Mine") == 0.25).all()
    np.testing.assert_allclose(weights(receiver, "Mine.001"), 1, atol=1e-5)
    u = np.array([each.vector.x for each in layers["UVMap.001"].uv])
    widths = [np.ptp(u[face.loop_indices]) for face in receiver.data.polygons if abs(face.center.z) < 0.9]
    np.testing.assert_allclose(widths, 1 / 30, atol=0.01)


def test_a_giver_that_lacks_what_is_ticked_is_named(preferences, one, other):
    select(mesh_object("Bare", one), mesh_object("Receiver", other))
    with pytest.raises(RuntimeError, match="Bare has no vertex groups"):
        bpy.ops.homolog.transfer()
