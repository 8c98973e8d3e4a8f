import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import homolog
from homolog.cli.main import main
from homolog.generated.garment import garment
from homolog.geometry.mesh import lengths
from homolog.scans.garmcap import GarmCap
from homolog.scans.route import wrap_raw_scan


def test_the_worked_example_ends_on_the_right_spots_of_cloth(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[2] / "examples" / "dressed_person.py")["example"](
        "shirt", quick=True
    )
    assert lengths(homolog.load("wrapped_1.ply").vertices - np.load("truth_1.npy")).mean() < 0.008
    printed = capsys.readouterr().out
    assert "SSIM" in printed and "failed" not in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"masks": "masks", "labels": "labels.txt"}, "give one of them"),
        ({"keypoints": "keypoints.json"}, "give the weights"),
        ({"weights": np.ones((3, 24))}, "a row for each vertex"),
    ],
)
def test_the_route_refuses_what_does_not_go_together(raw, options, cause):
    with pytest.raises(homolog.HomologError, match=cause):
        wrap_raw_scan(raw.shape, raw.shape, **options)


@pytest.fixture
def garmcap(tmp_path, person):
    """A folder in GarmCap's layout, in which the second scan is turned about the pelvis and moved."""
    made, root = garment(vertices=500), tmp_path / "G01"
    (root / "packed").mkdir(parents=True)
    turn, shift, pelvis = Rotation.from_rotvec([0.3, 2, 0]), np.array([1.0, 2, 3]), np.array([0, -0.2, 0])
    pose, weights = np.r_[turn.as_rotvec(), np.zeros(69)], np.eye(24)[np.zeros(len(made.truth), int)]
    for number, shape in enumerate((made.template, made.scan)):
        np.savez(
            root / "packed" / f"G01_{number:05}.npz",
            scan_v=turn.apply(shape.vertices - pelvis) + pelvis + shift,
            scan_f=shape.faces,
            v_colors=np.c_[shape.colors, np.ones(len(shape.colors))],
            v_boundary_mask=np.zeros(len(shape.colors), bool),
            pose=pose,
            transl=shift,
        )
    homolog.save(
        homolog.Shape(made.template.vertices, made.template.faces), root / "canonicalized_template.obj"
    )
    homolog.save(
        homolog.Shape(person.body.vertices[0] + pelvis, person.body.faces), root / "smpl_template.ply"
    )
    np.save(root / "garment_template_weights.npy", weights)
    return root, made, turn.apply(made.truth - pelvis) + pelvis + shift


def test_garmcaps_layout_gives_colours_and_bones(garmcap, model_file):
    root, made, _ = garmcap
    found = GarmCap.read(root, body_model=model_file, leg_angle=15)
    np.testing.assert_allclose(found.template.colors, made.template.colors)
    bones = found.bones("G01_00000")
    posed = found.template.vertices @ bones[0, :3, :3].T + bones[0, :3, 3]
    np.testing.assert_allclose(posed, found.scan("G01_00000").vertices, atol=1e-5)
    closing = Rotation.from_matrix(bones[0, :3, :3].T @ bones[1:3, :3, :3]).as_rotvec(degrees=True)
    np.testing.assert_allclose(closing, [[0, 0, -15], [0, 0, 15]], atol=1e-9)
    assert GarmCap.read(root).bones("G01_00000") is None


def test_garmcap_is_wrapped_from_the_command_line_and_resumes(garmcap, model_file, command, monkeypatch):
    root, _, truth = garmcap
    monkeypatch.chdir(root.parent)
    line = f"scan garmcap G01 -o out --only G01_00001 --body-model {model_file.as_posix()}"
    command(line)
    assert lengths(homolog.load("out/G01_00001.ply").vertices - truth).mean() < 0.02
    assert "done before" in command(line)
    command("scan garmcap out -o again", refused="no packed/*.npz")


def test_a_failed_fit_is_written_and_exits_1(garmcap, model_file, monkeypatch):
    monkeypatch.chdir(garmcap[0].parent)
    monkeypatch.setattr("homolog.wrapping.verdict.Verdict.failure", "it is torn")
    line = ["scan", "garmcap", "G01", "-o", "out", "--only", "G01_00001", "--body-model", str(model_file)]
    assert main(line) == 1
    np.save("labels.npy", np.ones(len(homolog.load("out/G01_00001.scan.ply").faces), int))
    shapes = ["out/G01_00001.ply", "out/G01_00001.scan.ply"]
    assert main(["scan", "wrap", *shapes, "--labels", "labels.npy", "-o", "again.ply"]) == 1
    assert Path("again.ply").exists()
