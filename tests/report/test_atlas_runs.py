"""Whole atlases, their files and their page. The guide's example makes the first."""

import contextlib
import csv
import io
import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from browsing import drag
from scipy.spatial import procrustes
from simple_shapes import mesh_of

import homolog
from homolog.cli.main import main
from homolog.geometry.mesh import lengths
from homolog.io.landmarks.files import read_marks
from homolog.transfer import read_landmark_set
from homolog.transfer.locator import Locator

EXAMPLE = Path(__file__).parents[2] / "examples" / "landmark_collection.py"
NAMES = [f"femur_{number}" for number in range(1, 5)]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example's folder, and what it printed."""
    folder = tmp_path_factory.mktemp("femurs")
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        patch.setattr(sys, "argv", ["example", str(folder), "--count", "4", "--vertices", "700"])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    return folder, printed.getvalue()


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return {next(iter(row.values())): row for row in csv.DictReader(stream)}


def matrix(path):
    return np.array([list(row.values())[1:] for row in table(path).values()], float)


def test_the_example_finds_the_sides_and_places_landmarks_from_two_templates(example):
    errors = [float(error) for error in re.findall(r"error (\S+) mm", example[1])]
    assert len(errors) == 2 and max(errors) < 12
    report = table(example[0] / "atlas/report.csv")
    assert [report[name]["mirrored"] for name in NAMES] == ["no", "no", "no", "yes"]


def test_python_gives_the_folders_atlas_in_any_order(example):
    shapes = [homolog.load(example[0] / f"specimens/{name}.ply") for name in NAMES]
    atlas, folder = homolog.atlas(shapes[::-1]), example[0] / "atlas"
    np.testing.assert_allclose(atlas.mean.vertices, homolog.load(folder / "mean.ply").vertices, atol=1e-3)
    np.testing.assert_allclose(atlas.scores[::-1], matrix(folder / "scores.csv"), atol=1e-6)
    np.testing.assert_allclose(atlas.distances[::-1, ::-1], matrix(folder / "distances.csv"), atol=1e-6)
    np.testing.assert_allclose(atlas.modes, np.load(folder / "modes.npy"), atol=0.1)
    for name, shape, points, row in zip(
        NAMES, shapes, atlas.points[::-1], matrix(folder / "procrustes.csv"), strict=True
    ):
        known = points[~np.isnan(points[:, 0])]
        assert len(known) > 0.95 * len(points)
        assert lengths(Locator(shape).closest(known).sample(shape.vertices) - known).max() < 1e-6
        wrapped = homolog.load(folder / f"wrapped/{name}.ply")
        assert np.sum(mesh_of(wrapped).area_vectors * wrapped.vertices[wrapped.faces[:, 0]]) > 0
        own = read_marks(folder / f"semilandmarks/{name}.mrk.json", shape).values
        np.testing.assert_allclose(own, points[atlas.semilandmarks], atol=1e-6)
        side = (-1 if name == "femur_4" else 1, 1, 1)
        np.testing.assert_allclose(
            read_marks(folder / "semilandmarks.tps", shape).values, own * side, atol=1e-6
        )
        aligned = read_marks(folder / f"aligned/{name}.mrk.json", shape).values
        np.testing.assert_allclose(aligned.ravel(), row[0] * row[1:], atol=1e-5)
        assert procrustes(aligned, wrapped.vertices[atlas.semilandmarks])[2] < 1e-10


@pytest.mark.skipif(sys.platform == "win32", reason="its file names cannot hold markup")
def test_a_broken_specimen_is_added_a_bad_file_fails_alone_and_the_means_landmarks_reach_all(
    example, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(shutil.copytree(example[0], tmp_path / "moved"))
    template, mean, odd = homolog.load("template.ply"), homolog.load("atlas/mean.ply"), "=<b>cut"
    marks = read_landmark_set("template.mrk.json", template)
    homolog.place_landmarks([(template, marks)], mean).save("mean.mrk.json")
    part = mesh_of(template).part(template.faces[template.vertices[template.faces, 1].max(axis=1) < 380])
    homolog.save(homolog.Shape(part.points, part.faces), f"specimens/{odd}.ply")
    Path("specimens/bad.ply").write_text("no mesh")
    options = "--landmarks", "mean.mrk.json", "--known-landmarks", "marks/{stem}.mrk.json", "--estimate"

    assert main(["atlas", "specimens", "-o", "atlas", *options, "--points", "50", "--workers", "1"]) == 1
    printed, report = capsys.readouterr(), table(Path("atlas/report.csv"))
    assert "6 (4 from an earlier run)" in printed.out and printed.err.count("\n") == 1
    assert next(iter(report)) == "bad" and report["bad"]["note"].startswith("../specimens/bad.ply")
    assert max(float(report[name]["error"]) for name in NAMES) < 12
    assert 0.6 < float(report[f"'{odd}"]["matched"]) < 0.9 and not report[f"'{odd}"]["suggested"]
    with Path("atlas/landmark_errors.csv").open(encoding="utf-8-sig") as stream:
        estimated = [row[:2] for row in csv.reader(stream) if row[2] == "estimated"]
    lost = [[f"'{odd}", "head"], [f"'{odd}", "greater trochanter"]]
    assert estimated in (lost, [*lost, [f"'{odd}", "lesser trochanter"]])  # two edges from the break
    misses = lengths(read_marks(f"atlas/landmarks/{odd}.mrk.json", template).values - marks.points)
    assert (misses < [25, 25, 25, 35, 5, 5, 5]).all()  # nothing on the shaft says where its middle is
    points = json.loads(Path(f"atlas/aligned/{odd}.mrk.json").read_text())["markups"][0]["controlPoints"]
    assert len(points) == 50 and {point["description"] for point in points} == {"", "estimated"}
    assert "<b>cut" not in Path("atlas/atlas.html").read_text("utf-8") and not Path("atlas/earlier").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("specimens/femur_1.ply -o out", "at least 2"),
        ("specimens -o specimens", "would pass for targets"),
        ("specimens atlas/mean.ply -o atlas", "lies where results go"),
        ("specimens -o out --table template.mrk.json", "no column names the specimens"),
        ("specimens -o out --landmarks absent.csv", "cannot be read"),
        ("specimens -o out --known-landmarks marks/{stem}.mrk.json", "none on the mean"),
        ("specimens -o out --landmarks template.mrk.json --known-landmarks {stem}.csv", "no specimen has"),
    ],
)
def test_a_mistake_is_refused_before_any_work(example, arguments, cause, monkeypatch, capsys):
    monkeypatch.chdir(example[0])
    assert main(["atlas", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err and not Path("out").exists()


def test_the_page_colours_by_the_table_and_its_controls_move_the_shape(example, opened):
    page = opened((example[0] / "atlas/atlas.html").read_text("utf-8"))
    assert page.locator("#key span").all_text_contents() == ["north", "south"]
    assert len({dot.get_attribute("fill") for dot in page.locator("#scatter circle").all()}) == 2
    page.select_option("#column", label="length")
    assert page.locator("#key .ramp").count() == 1

    mean = page.locator("#shape").screenshot()
    page.locator("#sliders input").first.fill("3")
    assert page.locator("#shape").screenshot() != mean
    page.locator("#scatter circle", has_text="femur_2").click()
    scores, variance = (matrix(example[0] / "atlas" / name) for name in ("scores.csv", "variance.csv"))
    amounts = [float(slider.input_value()) for slider in page.locator("#sliders input").all()]
    assert amounts == pytest.approx(scores[1] / np.sqrt(variance[:, 0]), abs=0.03)
    assert page.text_content("#showing").startswith("femur_2")
    box = page.locator("#scatter").bounding_box()
    drag(page, (box["x"] + 5, box["y"] + box["height"] / 2), (box["x"] + 70, box["y"] + box["height"] / 2))
    assert float(page.locator("#sliders input").first.input_value()) < 0
