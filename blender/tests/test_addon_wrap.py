import sys
import time

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix
from scenes import COMMAND, ELSEWHERE, add_group, error, mesh_object, select, shown


@pytest.fixture
def pair(preferences, one, other):
    """A template and a scan, each with a transform of its own."""
    template = mesh_object(
        "Template", one, Matrix.LocRotScale((0, 1, 0), Euler((1, 0, 0.5)), (2.4, 2.5, 2.6))
    )
    scan = mesh_object("Scan", other, ELSEWHERE)
    select(scan, template)
    return template, scan


@pytest.fixture
def stand_in(preferences, tmp_path):
    """Puts some Python in the command's place."""

    def install(code):
        script = tmp_path / "homolog"
        script.write_text(f"#!{sys.executable}\nimport shutil, subprocess, sys, time\n{code}\n")
        script.chmod(0o755)
        preferences.command = str(script)

    return install


@pytest.fixture
def handed_over(stand_in, tmp_path):
    """Runs Wrap only as far as the command, and returns the folder of files that it was given."""

    def run():
        stand_in(f"shutil.copytree('.', {str(tmp_path / 'given')!r}); sys.exit('enough')")
        with pytest.raises(RuntimeError, match="enough"):
            bpy.ops.homolog.wrap()
        return tmp_path / "given"

    return run


def mark(item, place):
    bpy.context.scene.cursor.location = place
    bpy.ops.homolog.add_landmark(on_active=item == bpy.context.active_object)


def test_a_wrap_is_a_new_shape_key_and_a_confidence_and_one_undo_takes_it_back(addon, pair, one):
    template, scan = pair
    template.shape_key_add(name="Basis")
    template.shape_key_add(name="Smile").data[0].co.x += 1
    template.data.shape_keys.key_blocks["Smile"].value = 0
    template.data.color_attributes.active_color = template.data.color_attributes.new(
        "Paint", "BYTE_COLOR", "CORNER"
    )
    before = shown(template)
    bpy.ops.ed.undo_push()
    assert bpy.ops.homolog.wrap("EXEC_DEFAULT", True) == {"FINISHED"}
    assert error(shown(template), shown(scan)[one["partners"]]) < 0.02
    keys, colors = template.data.shape_keys.key_blocks, template.data.color_attributes
    assert keys.keys() == ["Basis", "Smile", "Homolog wrap: Scan"]
    np.testing.assert_allclose([point.co for point in keys["Basis"].data], one["points"], atol=1e-6)
    assert colors.active_color.name == "Paint"
    assert np.mean([each.color[0] for each in colors["Homolog confidence"].data]) > 0.5
    assert "confidence" in addon.operators.status.report.figures
    assert len(bpy.data.objects) == 2
    bpy.ops.ed.undo()
    np.testing.assert_array_equal(shown(bpy.data.objects["Template"]), before)
    assert bpy.data.objects["Template"].data.color_attributes.keys() == ["Paint"]


def test_a_second_wrap_with_landmarks_and_a_mask_does_not_add_to_the_first(pair, one):
    template, scan = pair
    bpy.ops.homolog.wrap()
    for vertex in (0, 1, 2):
        mark(template, shown(template)[vertex])
        mark(scan, shown(scan)[one["partners"][vertex]])
    add_group(template, "Tip", one["rest"][:, 1] > np.quantile(one["rest"][:, 1], 0.97))
    bpy.context.scene.homolog.free_group = "Tip"
    bpy.ops.homolog.wrap()
    assert [key.value for key in template.data.shape_keys.key_blocks[1:]] == [0, 1]
    assert error(shown(template), shown(scan)[one["partners"]]) < 0.02


def test_landmarks_reach_the_command_on_the_rest_shape_and_the_mask_frees_its_group(pair, handed_over):
    template, scan = pair
    rest = shown(template)
    mark(template, rest[5])
    template.shape_key_add(name="Basis")
    key = template.shape_key_add(name="Away")
    key.value = 1
    for point in key.data:
        point.co = point.co * 1.5 + Matrix.Translation((9, 0, 0)).translation
    mark(template, shown(template)[70])
    for vertex in (1, 2, 3):  # the third has no partner
        mark(scan, shown(scan)[vertex])
    add_group(template, "Mouth", np.r_[1, 0.6, 0.4, np.zeros(len(rest) - 3)])
    bpy.context.scene.homolog.free_group = "Mouth"
    given = handed_over()
    for number, wanted in enumerate([rest[[5, 70]], shown(scan)[[1, 2]]]):
        places = np.loadtxt(given / f"landmarks_{number}.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
        np.testing.assert_allclose(places, wanted, atol=1e-4)
    assert np.flatnonzero(np.load(given / "mask.npy")).tolist() == [0, 1]


def test_the_scan_has_its_modifiers_and_the_template_has_none(pair, handed_over, one):
    for item in pair:
        item.modifiers.new("Finer", "SUBSURF")
    given = handed_over()
    assert f"element vertex {len(one['points'])}\n".encode() in (given / "template.ply").read_bytes()
    assert f"element vertex {len(shown(pair[1]))}\n".encode() in (given / "scan.ply").read_bytes()
    assert len(pair[0].modifiers) == 1


def test_a_failed_fit_is_an_error_and_still_arrives_to_be_looked_at(addon, pair, stand_in):
    stand_in(
        f"subprocess.run([{str(COMMAND)!r}, *sys.argv[1:]]); print('The fit has failed: why.'); sys.exit(1)"
    )
    with pytest.raises(RuntimeError, match="The fit has failed: why"):
        bpy.ops.homolog.wrap()
    assert pair[0].data.shape_keys.key_blocks[1].name == "Homolog wrap: failed on Scan"
    assert addon.operators.status.report.failed


def test_the_commands_error_is_shown_and_changes_nothing(pair):
    template, scan = pair
    mark(template, (50, 0, 0))
    mark(scan, shown(scan)[0])
    with pytest.raises(RuntimeError, match="Landmark 1"):
        bpy.ops.homolog.wrap()
    assert template.data.shape_keys is None


def test_a_crash_is_not_taken_for_a_failed_fit(pair, stand_in):
    stand_in("raise MemoryError('no room')")
    with pytest.raises(RuntimeError, match="no room"):
        bpy.ops.homolog.wrap()
    assert pair[0].data.shape_keys is None


def test_a_missing_command_or_group_or_mesh_is_explained(pair, preferences):
    bpy.context.scene.homolog.free_group = "Gone"
    with pytest.raises(RuntimeError, match="no vertex group Gone"):
        bpy.ops.homolog.wrap()
    preferences.command = "/nowhere/homolog"
    with pytest.raises(RuntimeError, match="was not found"):
        bpy.ops.homolog.wrap()
    select(pair[0])
    with pytest.raises(RuntimeError, match="Select two meshes"):
        bpy.ops.homolog.wrap()


def started(addon, pair):
    """A job as a click starts it. A headless Blender has no timers, so the tests advance it."""
    job = addon.jobs.Job(
        addon.settings.homolog_command(bpy.context), lambda folder: addon.wrapping.wrap(*pair, folder)
    )
    addon.operators.status.job = job
    assert not job.advance(wait=False)
    return job


def test_a_running_job_does_not_block_and_can_be_cancelled(addon, pair, stand_in):
    stand_in("time.sleep(600)")
    job = started(addon, pair)
    assert not job.advance(wait=False)
    assert not bpy.ops.homolog.wrap.poll()
    bpy.ops.homolog.cancel()
    assert job._process.poll() is not None
    assert not job._folder.exists()
    assert bpy.ops.homolog.wrap.poll()


def test_a_job_survives_undo_and_renaming_but_not_remeshing(addon, pair):
    bpy.ops.ed.undo_push()
    pair[0].location.x += 1
    bpy.ops.ed.undo_push()
    job = started(addon, pair)
    bpy.ops.ed.undo()
    template = bpy.data.objects["Template"]
    template.name = "Renamed"
    while not job.advance(wait=False):
        time.sleep(0.05)
    bpy.ops.homolog.cancel()
    assert len(template.data.shape_keys.key_blocks) == 2

    job = started(addon, (template, bpy.data.objects["Scan"]))
    template.shape_key_clear()
    template.data.vertices.add(1)
    with pytest.raises(addon.jobs.Refusal, match="remeshed"):
        job.advance(wait=True)
    bpy.ops.homolog.cancel()
