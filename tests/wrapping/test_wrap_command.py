from pathlib import Path

import numpy as np
import pytest
import trimesh
from wrap_cases import misses, posed, task

import homolog
from homolog.cli.main import main

CASE = task(vertices=900)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    homolog.save(CASE.template, "template.ply")
    homolog.save(CASE.scan, "scan.ply")
    np.save("weights.npy", CASE.weights)
    np.save("bones.npy", CASE.bones)


def run(line):
    return main(line.split())


def test_wrap_writes_the_template_and_its_map(capsys):
    assert (
        run("wrap template.ply scan.ply -o out.ply --weights weights.npy --bones bones.npy --map map.npz")
        == 0
    )
    assert "failed" not in capsys.readouterr().out
    template, scan, out = map(homolog.load, ("template.ply", "scan.ply", "out.ply"))
    assert misses(out.vertices, CASE.truth).mean() < 0.006
    assert np.array_equal(out.colors, template.colors)
    assert np.nanmedian(misses(homolog.load_map("map.npz", template, scan).points, out.vertices)) < 1e-5


def test_an_artists_obj_comes_back_with_only_its_positions_changed():
    halves = np.split(CASE.template.faces + 1, 2)
    quads = np.column_stack([halves[0], halves[1][:, 2]])
    lines = ["# by an artist", "o dress", *(f"v {x} {y} {z}" for x, y, z in CASE.template.vertices)]
    lines += ["vt 0 0", "vt 1 0", "vt 1 1", "vt 0 1", "g cloth", "usemtl silk"]
    lines += ["f " + " ".join(f"{v}/{i}" for i, v in enumerate(quad, 1)) for quad in quads]
    Path("dress.obj").write_text("\n".join(lines) + "\n")
    np.savetxt("start.txt", posed(CASE))
    assert run("wrap dress.obj scan.ply -o out.obj --start start.txt") == 0
    written = Path("out.obj").read_text().splitlines()
    assert [a for a in written if a[:2] != "v "] == [a for a in lines if a[:2] != "v "]
    assert misses(homolog.load("out.obj").vertices, CASE.truth).mean() < 0.013


def test_a_failed_fit_is_written_and_reported(capsys):
    ball = trimesh.creation.icosphere(3, 0.3)
    homolog.save(homolog.Shape(ball.vertices, ball.faces), "ball.ply")
    assert run("wrap template.ply ball.ply -o out.ply") == 1
    assert "The fit has failed: " in capsys.readouterr().out
    assert Path("out.ply").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-o out.ply --weights half.npy --bones bones.npy", "half.npy: the weights of vertex 0"),
        ("-o out.ply --weights weights.npy --bones half.npy", "half.npy: the bones have shape"),
        ("-o out.ply --start scan.ply", "scan.ply: the start has shape"),
        ("-o out.docx", "out.docx: the suffix"),
        ("-o template.ply", "it is also an input"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_file(capsys, options, words):
    np.save("half.npy", CASE.weights / 2)
    assert run(f"wrap template.ply scan.ply {options}") == 2
    complaint = capsys.readouterr().err
    assert words in complaint
    assert complaint.count("\n") == 1
    assert not Path("out.ply").exists()
