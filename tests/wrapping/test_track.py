import csv
import gc
import re
import runpy
import weakref
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import trimesh
from transfer.rigged_tube import validator_errors, write_rigged_tube
from wrap_cases import misses, posed, task

import homolog
from homolog.cli.main import main
from homolog.generated.textures import textured
from homolog.io.companions import Output
from homolog.io.shapes.gltf.animation import save_animation
from homolog.io.shapes.gltf.builder import build
from homolog.io.shapes.gltf.document import parse
from homolog.io.shapes.gltf.scene import applied, parts_of
from homolog.wrapping.frames import frame_files
from homolog.wrapping.job import Wrapper
from homolog.wrapping.track import Tracker

CASE = task(vertices=600)
EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBERS = (1, 2, 10)


def swayed(points, step):
    return points + 0.04 * step * points[:, 1:2] ** 2 * [1, 0, 0.5]


@cache
def scan(step):
    return CASE.scan.with_vertices(swayed(CASE.scan.vertices, step))


@pytest.fixture
def take(tmp_path, monkeypatch):
    """A current folder with three frames. It gives the names of the scans that get fitted."""
    monkeypatch.chdir(tmp_path)
    Path("take").mkdir()
    homolog.save(CASE.template, "template.ply")
    np.save("start.npy", posed(CASE))
    for step, number in enumerate(NUMBERS):
        homolog.save(scan(step), f"take/frame_{number}.ply")
    fitted, wrap = [], Tracker.wrap
    monkeypatch.setattr(Tracker, "wrap", lambda self, it: fitted.append(Path(it.name).stem) or wrap(self, it))
    return fitted


def run(more):
    return main(f"track template.ply --start start.npy {more}".split())


def played(path):
    """The document, its key times, and (keys, n, 3) the scene at each, as the specification defines it."""
    document = parse(Path(path).read_bytes(), lambda name: None)
    (sampler,) = document.tree["animations"][0]["samplers"]
    times, poses = document.array(sampler["input"])[:, 0], []
    for weights in document.array(sampler["output"]).reshape(len(times), -1):
        pose = []
        for part in parts_of(document):
            targets = [document.array(each["POSITION"]) for each in part.primitives[0]["targets"]]
            pose.append(
                part.vertices(document) + applied(part.frames(document), np.tensordot(weights, targets, 1))
            )
        poses.append(np.concatenate(pose))
    return document, times, np.array(poses)


def test_a_sequence_is_followed_there_and_back_without_keeping_its_scans():
    steps, alive = (0, 2, 0), []

    def scans():
        for step in steps:
            alive.append(weakref.ref(copy := scan(step).with_vertices(scan(step).vertices)))
            yield copy

    poses = [each.vertices for each in homolog.track(CASE.template, scans(), start=posed(CASE))]
    errors = [misses(pose, swayed(CASE.truth, step)).mean() for pose, step in zip(poses, steps, strict=True)]
    assert max(errors) < 0.01 and errors[-1] < errors[0] + 0.001
    gc.collect()
    assert not any(each() for each in alive)


def test_a_subject_that_stands_still_does_not_jitter_under_noise():
    noise = np.random.default_rng(0).normal(0, 5e-5, (2, *CASE.scan.vertices.shape))
    scans = [CASE.scan.with_vertices(CASE.scan.vertices + each) for each in noise]
    first, second = (each.vertices for each in homolog.track(CASE.template, scans, start=CASE.truth))
    assert np.median(misses(first, second)) < 1e-9 and misses(first, second).mean() < 3e-4


def test_python_reads_a_folder_and_can_go_on_after_a_bad_file(take):
    Path("take/frame_2.ply").write_text("no mesh")
    take_frames = homolog.track(CASE.template, "take", start=posed(CASE))
    next(take_frames)
    with pytest.raises(homolog.HomologError, match="frame_2"):
        next(take_frames)
    assert misses(next(take_frames).vertices, swayed(CASE.truth, 2)).mean() < 0.01


def test_frames_are_in_natural_order_unless_their_names_say_otherwise(tmp_path):
    for name in ("F10.ply", "f2.PLY", "f1.ply", "template.ply", "f1.txt", "._f3.ply"):
        (tmp_path / name).touch()

    def stems(places, others=()):
        return [path.stem for path in frame_files([tmp_path / each for each in places], others=others)]

    assert stems([""], [tmp_path / "template.ply", tmp_path / "f1.ply"]) == ["f1", "f2", "F10"]
    assert stems(["F10.ply", "f2.PLY"]) == ["f2", "F10"]
    assert stems(["smile.ply", "blink.ply"]) == ["smile", "blink"]


def test_a_run_redoes_only_what_has_changed_and_keeps_an_edited_mesh(take):
    assert run("take/frame_2.ply take/frame_1.ply -o out") == run("take -o out") == 0
    assert take == ["frame_1", "frame_2", "frame_10"]
    last = homolog.load("out/frame_10.ply")
    assert misses(last.vertices, swayed(CASE.truth, 2)).mean() < 0.01
    assert np.array_equal(last.faces, CASE.template.faces)

    take.clear()
    Path("out/frame_10.ply").unlink()
    Path("out/frame_2.ply").write_text("edited")
    assert run("take -o out") == 0 and not take and Path("out/frame_2.ply").read_text() == "edited"
    assert homolog.load("out/frame_10.ply").fingerprint == last.fingerprint

    homolog.save(scan(1.5), "take/frame_2.ply")
    assert run("take -o out") == 0 and take == ["frame_2", "frame_10"]
    assert [path.read_text() for path in Path("out/earlier").iterdir()] == ["edited"]
    take.clear()
    assert run("take/frame_1.ply -o out --stiffness 0.05") == 0 and take == ["frame_1"]


def test_an_animation_glides_over_frames_that_are_unreadable_or_fail(take, capsys, monkeypatch):
    Path("take/frame_3.ply").write_text("no mesh")
    homolog.save(scan(1.5), "take/frame_4.ply")
    wrap = Wrapper.wrap

    def spoilt(self, pair, last):
        fit = wrap(self, pair, last)
        is_bad = "frame_4" in fit.correspondence.target.name
        return replace(fit, vertices=0 * fit.vertices, failure="lost") if is_bad else fit

    monkeypatch.setattr(Wrapper, "wrap", spoilt)
    assert run("take -o out.glb --fps 10") == 1
    assert "5, of which 2 failed" in capsys.readouterr().out
    _, times, poses = played("out.glb")
    assert np.allclose(times, [0, 0.1, 0.4])
    assert max(misses(pose, swayed(CASE.truth, step)).mean() for step, pose in enumerate(poses)) < 0.01
    rows = list(csv.DictReader(Path("out.report.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["frame"], row["status"]) for row in rows[:2]] == [("2", "failed"), ("3", "failed")]
    assert len(rows) == 5 and "frame_3.ply" in rows[0]["remark"]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("take -o take", "choose another folder"),
        ("take -o out.obj", "give a folder, or a .glb"),
        ("tape -o out", "no such file or folder"),
        ("take -o out.glb --fps 0", "--fps cannot be 0"),
        ("take -o out --rigid teeth", "'teeth' is neither a file nor"),
    ],
)
def test_a_mistake_is_refused_before_any_work(take, capsys, more, cause):
    assert run(more) == 2 and cause in capsys.readouterr().err
    assert not take and not Path("out").exists()


def write_textured(path):
    homolog.save(textured(homolog.Shape(*_ball()), size=32), path)


def write_with_normals_and_a_morph(path):
    points, faces = _ball()
    document = build(homolog.Shape(points, faces))
    primitive = document.tree["meshes"][0]["primitives"][0]
    primitive["attributes"]["NORMAL"] = document.add_attribute(points)
    primitive["targets"] = [{"POSITION": document.add_attribute(points)}]
    document.tree["meshes"][0]["weights"] = [0]
    document.tree["nodes"][0] |= {"scale": [1, 2, 3], "rotation": [0.6, 0, 0, 0.8]}
    path.write_bytes(document.serialized(Output(path)))


def _ball():
    ball = trimesh.creation.icosphere(1)
    return ball.vertices, ball.faces


@pytest.mark.parametrize(
    ("write", "name"),
    [(write_textured, "a.obj"), (write_rigged_tube, "a.glb"), (write_with_normals_and_a_morph, "a.glb")],
)
def test_an_animation_is_valid_and_keeps_the_look_of_its_template(tmp_path, write, name):
    write(tmp_path / name)
    template, path = homolog.load(tmp_path / name), tmp_path / "out.glb"
    poses = [swayed(template.vertices, step) + step for step in (1, 2, 5)]
    save_animation(template.with_vertices(poses[0]), iter(poses), path, names="abc", times=[0, 1, 2])
    back, shown = homolog.load(path), played(path)[2]
    assert np.allclose(shown[:, back.faces], np.array(poses)[:, template.faces], atol=1e-5)
    if template.materials:
        assert np.allclose(back.uv, template.uv, atol=1e-6)
        assert back.materials[0].texture == template.materials[0].texture
    assert not validator_errors(path)


def test_the_guides_example_runs(tmp_path, capsys):
    runpy.run_path(EXAMPLES / "track_sequence.py")["main"](tmp_path, vertices=2000, frames=2)
    assert max(map(float, re.findall(r"([\d.]+) mm", capsys.readouterr().out))) < 3
    assert len([*tmp_path.glob("meshes/*.obj")]) == 2
