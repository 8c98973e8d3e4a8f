"""What a view measures and how it stands its shapes, and the command."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree
from simple_shapes import creature, grid, rotation, sphere

import homolog
from homolog.cli.main import main
from homolog.errors import HomologError
from homolog.generated.figures import Specimen, true_map
from homolog.geometry.shape import Shape
from homolog.maps.correspondence import Correspondence
from homolog.report import measures
from homolog.report.batch_page import Row, write_page
from homolog.report.judgement import Judged
from homolog.report.layers import gap_layer
from homolog.report.scene import Scene
from homolog.report.upright import UPRIGHTS
from homolog.report.viewing import view
from homolog.transfer.locator import Locator
from homolog.wrapping.assessment import assess_wrap

SHEET = grid(41, 41)
SAME = np.arange(41 * 41)


def trusted(source, target, indices):
    return replace(Correspondence.from_indices(source, target, indices), score=0.9)


def test_a_map_with_no_confidence_is_judged_and_a_back_to_front_one_opens_on_its_faults():
    ours, theirs = creature(0, 800), creature(1, 800)
    right, wrong = (
        view(Correspondence.from_indices(ours.shape, theirs.shape, true_map(figure, theirs)))
        for figure in (ours, Specimen(ours.shape, ours.rest * (-1, 1, -1)))
    )
    assert 0.5 < right.scene.found.score < 1 and not right.scene.result.doubts and right.show == "colors"
    assert wrong.scene.found.doubtful and wrong.show in ("error", "strain")
    for name in ("error", "strain"):
        assert np.mean(wrong.layers[name].scale.values[0]) > 1.5 * np.mean(right.layers[name].scale.values[0])


def test_a_map_that_swaps_the_sides_of_a_symmetric_body_is_doubtful():
    body = creature(0, 800)
    swapped = true_map(Specimen(body.shape, body.rest * (-1, 1, 1)), body)
    scene = view(Correspondence.from_indices(body.shape, body.shape, swapped)).scene
    assert scene.roles[0] == "Source, mirrored" and "swaps left and right" in scene.result.doubts[0]


def test_a_failed_wrap_is_judged_even_beside_the_map_of_a_good_one():
    shape = creature(0, 800).shape
    good = trusted(shape, shape, np.arange(len(shape.vertices)))
    for wrong in (
        shape.vertices * (1, 1, 0.2),
        shape.vertices + 5,
        shape.vertices + 0.025 * np.ptp(shape.vertices),
    ):
        seen = view(good, wrapped=wrong)
        assert seen.scene.found.score < 0.5 and seen.scene.result.doubts
        assert np.array_equal(seen.scene.wrapped, wrong)


def test_a_sound_wrap_passes_without_its_map_and_a_mirrored_one_is_seen_as_that():
    shape = creature(1, 800).shape
    scan = shape.with_vertices(shape.vertices @ rotation(2))
    unknown = Correspondence.from_indices(shape, scan, np.full(len(shape.vertices), -1))
    scene = view(unknown, wrapped=scan.vertices).scene
    assert scene.found.score > 0.9 and scene.found.matched.mean() > 0.95 and not scene.found.mirrored
    mirrored = assess_wrap(shape, shape.with_vertices(-shape.vertices), -shape.vertices)
    assert mirrored.mirrored and mirrored.correspondence.score > 0.9


def test_a_result_that_cannot_be_judged_shows_no_confidence():
    seen = view(Correspondence.from_indices(Shape(np.eye(3)[:2]), sphere(2), [0, 1]))
    assert not {"confidence", "error"} & seen.layers.keys() and '"score": null' in seen.html()
    assert "could not be judged" in seen.scene.result.doubts[0]


def test_the_error_is_shown_where_it_is_and_only_where_the_truth_is_known():
    indices = SAME.copy()
    indices[[0, 840]] = -1, 848
    layers = view(trusted(SHEET, SHEET, indices), truth=SAME).layers
    assert np.allclose(layers["error"].scale.values[0][[0, 840, 100]], [100, 20, 0])
    assert np.allclose(layers["colors"].colors[0][1:], layers["colors"].colors[1][indices[1:]])
    sparse = view(trusted(SHEET, SHEET, indices), truth=[[840, 840], [100, 100]]).layers["error"]
    assert np.isnan(sparse.scale.values[0]).mean() > 0.99 and "no truth" in sparse.blank
    places = SHEET.vertices + np.array([0, 0, 0.3])
    places[:800] = np.nan
    errors = view(trusted(SHEET, SHEET, SAME), wrapped=SHEET.vertices, truth=places).layers["error"].scale
    assert np.allclose(errors.values[0][800:], 0.3) and np.isnan(errors.values[0][:700]).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [SHEET, Shape(SHEET.vertices)], ids=["mesh", "cloud"])
def test_strain_is_found_where_lengths_change_and_not_in_a_motion_or_a_rounding(shape, seed):
    locator, (x, y, z) = Locator(shape), shape.vertices.T
    motion = np.random.default_rng(seed).uniform(0.01, 100) * rotation(seed)
    assert measures.strain(locator, shape.vertices @ motion + 7, grain=0).max() < 1e-6
    flared = np.column_stack([np.where(x < 0.75, x, 0.75 + 3 * (x - 0.75)), y, z]) @ motion
    strain = measures.strain(locator, flared, grain=0)
    assert strain[x < 0.65].max() < 0.01 and strain[x > 0.85].min() > 0.5
    rounded = np.rint(27 * shape.vertices) / 27
    assert measures.strain(locator, rounded, grain=4 / 27).mean() < 0.06


def test_the_largest_gaps_are_the_darkest_and_a_clouds_spacing_is_no_gap():
    cloud = Shape(np.random.default_rng(0).uniform(0, 1, (900, 3)) * (1, 1, 0))
    lifted = SHEET.vertices + np.outer(SHEET.vertices[:, 0] > 0.8, (0, 0, 0.5))
    partners = np.where(lifted[:, 2] > 0, -1, KDTree(cloud.vertices).query(lifted)[1])
    gap = gap_layer(Scene.of(Judged(trusted(SHEET, cloud, partners), lifted)))
    assert np.quantile(np.abs(gap.scale.values[0] - lifted[:, 2]), 0.98) < 1e-3
    assert np.allclose(gap.colors[0][lifted[:, 2] > 0], gap.scale.ramp(np.array(1.0))) and not gap.blank
    assert gap.scale.labels == ("touching: 0", "≥ 0.009 scan units: apart")


@pytest.mark.parametrize("axis", ["y", "z", "-y"])
def test_a_figure_is_stood_on_its_legs_unless_an_axis_is_given(axis):
    upright = creature(0, 800).shape
    shape = upright.with_vertices(upright.vertices @ UPRIGHTS[axis])
    scene = view(trusted(shape, shape, np.arange(len(shape.vertices)))).scene
    assert np.allclose(scene.axes("auto")[1], UPRIGHTS[axis][1])
    assert np.allclose(scene.axes("-x")[1], (-1, 0, 0))


def test_a_scan_in_any_frame_is_stood_as_its_template_stands():
    scan = SHEET.with_vertices(SHEET.vertices @ rotation(3))
    scene = view(trusted(SHEET, scan, SAME), wrapped=scan.vertices).scene
    assert scene.axes("auto")[1] @ rotation(3)[1] > 0.9


def test_the_command_writes_a_page_or_a_still_under_the_names_that_the_page_shows(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    ball = sphere(2)
    homolog.save(
        ball.with_vertices(ball.vertices * (0.5, 1, 0.4) + (ball.vertices[:, 1:2] > 0.5) * (0.5, 0, 0)),
        "a.ply",
    )
    trusted(homolog.load("a.ply"), homolog.load("a.ply"), np.arange(162)).save("map.npz")
    assert main(["view", "a.ply", "a.ply", "a.ply", "--show", "Gap", "-o", "page.html"]) == 0
    assert "three.js authors" in (tmp_path / "page.html").read_text(encoding="utf-8")
    fronts = []
    for up in ("Y", "-y"):
        assert (
            main(["view", "map.npz", "a.ply", "a.ply", "--show", "colours", "--up", up, "-o", "a.png"]) == 0
        )
        left, right = np.hsplit(np.asarray(Image.open("a.png").convert("RGB"), int)[:540], 2)
        assert left.std() > 30 and np.abs(left - right).mean() < 0.5
        fronts.append(np.ptp(left, axis=2) > 12)
    assert (fronts[0] != fronts[1][::-1]).mean() < 0.01 < (fronts[0] != fronts[1]).mean()
    for words, remedy in {
        "map.npz a.ply a.ply -o page.doc": "change the suffix",
        "map.npz a.ply a.ply": "or --live",
        "map.npz a.ply -o page.html": "give SOURCE and TARGET",
        "map.npz a.ply a.ply --up north -o page.html": "choose from",
        "map.npz a.ply a.ply --show gap -o page.html": "choose from colors, checker",
        "map.npz a.ply a.ply --port 80 -o page.html": "leave it out",
        "a.ply a.ply a.ply --live": "also an input",
        ". --live": "finished batch",
    }.items():
        assert main(["view", *words.split()]) == 2 and remedy in capsys.readouterr().err, words


def test_a_still_says_that_its_result_is_doubtful_and_why():
    ball = sphere(2)
    seen = view(trusted(ball, ball, np.arange(162)), wrapped=ball.vertices).with_doubts(["it cost $5 or $6"])
    texts = [text.get_text() for text in seen.figure().texts]
    assert "It cost $5 or $6." in texts and any(text.startswith("Doubtful") for text in texts)
    assert texts[texts.index("Wrap") + 1] == "the template, laid on the scan"
    with pytest.raises(HomologError, match="choose from"):
        view(trusted(ball, ball, np.arange(162)), show="own")


def test_a_card_leads_to_a_closer_look_and_a_mend_does_not_read_as_a_fault(tmp_path):
    (picture := tmp_path / "a.jpg").write_bytes(b"picture")
    row = Row(
        name="it's #1", status="mended", confidence=0.9, matched=1, astray=0.71, note="",
        source=picture, target=picture, files=(), thumbnail=picture,
    )  # fmt: skip
    write_page(tmp_path / "report.html", job="match", rows=[row], files=[], pages=["views/it's #1.html"])
    card = (tmp_path / "report.html").read_text("utf-8").partition("<article")[2]
    assert 'href="views/it%27s%20%231.html"' in card and "--job=&#x27;it&#x27;&quot;" in card
    assert "71%" in card and "astray" not in card


def test_a_page_and_a_batch_do_not_import_matplotlib():
    modules = "homolog.live.serve, homolog.report.batch_thumbnail, homolog.batch.run"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'matplotlib' not in sys.modules"], check=True
    )
