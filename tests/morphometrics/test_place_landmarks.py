"""Landmarks from several templates, given maps whose faults are known."""

import numpy as np
import pytest
from bumpy import BALL, TIPS, bumpy, true_map
from simple_shapes import renumbered, rotation

import homolog
from homolog import HomologError, Shape
from homolog.geometry.mesh import lengths
from homolog.io.landmarks.sets import LandmarkSet
from homolog.maps.correspondence import Direction
from homolog.morphometrics.landmarks import combine_templates
from homolog.morphometrics.patches import Samples
from homolog.morphometrics.templates import in_order_of, landmark_set
from homolog.transfer.locator import Locator

TEMPLATE = bumpy()
SPECIMEN = Shape(30 * bumpy(stretch=(1.1, 1, 0.95)).vertices @ rotation(1) + 100, BALL.faces)


@pytest.fixture(autouse=True)
def fewer_samples(monkeypatch):
    monkeypatch.setattr("homolog.morphometrics.patches.SAMPLES", 25_000)


def tips_of(shape, **options):
    return LandmarkSet(shape, shape.vertices[TIPS], **options)


def errors(placed):
    """In radii of the ball."""
    return lengths(placed.points - placed.shape.vertices[TIPS]) / 30


@pytest.mark.parametrize("mirror", [False, True])
def test_a_map_that_has_slipped_is_mended_on_the_bumps(mirror):
    specimen = SPECIMEN.with_vertices(SPECIMEN.vertices * (-1 if mirror else 1))
    maps, marks = [true_map(TEMPLATE, specimen, slip=0.08, mirror=mirror)], [tips_of(TEMPLATE)]
    plain, refined = (combine_templates(maps, marks, refine=refine) for refine in (False, True))
    assert errors(refined).mean() < 0.3 * errors(plain).mean()
    assert refined.mirrored == mirror and (refined.uncertainty > 0).all()


def test_a_template_of_loose_triangles_gives_what_its_sewn_mesh_gives():
    found, corners = true_map(TEMPLATE, SPECIMEN, slip=0.08), BALL.faces.ravel()
    soup = Shape(TEMPLATE.vertices[corners], np.arange(len(corners)).reshape(-1, 3))
    loose = homolog.Correspondence(
        soup, SPECIMEN, Direction(found.forward.spots[corners], np.ones(len(corners)))
    )
    one, other = (
        combine_templates([each], [LandmarkSet(each.source, TEMPLATE.vertices[TIPS])])
        for each in (found, loose)
    )
    assert lengths(one.points - other.points).max() < 0.005 * 30


def test_a_shape_in_another_pose_keeps_the_maps_answer():
    x, y, z = TEMPLATE.vertices.T
    twisted = np.column_stack([x * np.cos(z) - y * np.sin(z), x * np.sin(z) + y * np.cos(z), z])
    maps, marks = [true_map(TEMPLATE, Shape(twisted, BALL.faces), slip=0.05)], [tips_of(TEMPLATE)]
    plain, refined = (combine_templates(maps, marks, refine=refine) for refine in (False, True))
    np.testing.assert_array_equal(plain.points, refined.points)


def test_semilandmarks_stay_where_the_map_puts_them():
    maps, marks = [true_map(TEMPLATE, SPECIMEN, slip=0.08)], [tips_of(TEMPLATE, semilandmarks=[1, 2])]
    plain, refined = (combine_templates(maps, marks, refine=refine) for refine in (False, True))
    assert (lengths(plain.points - refined.points) < 1e-6).tolist() == [False, True, True, False, False]


def test_each_landmark_comes_from_the_template_that_fits_near_it_even_against_two():
    """A template that has no bump there has that landmark elsewhere."""
    templates = [bumpy(heights) for heights in ((0, 0.3, 0.3, 0.3, 0.3),) * 2 + ((0.3, 0, 0.3, 0.3, 0.3),)]
    marks = [tips_of(each) for each in templates]
    for each, flat in zip(marks, (0, 0, 1), strict=True):
        aside = np.abs(lengths(BALL.vertices - BALL.vertices[TIPS[flat]]) - 0.25).argmin()
        each.points[flat] = each.shape.vertices[aside]
    specimen = Shape(30 * TEMPLATE.vertices, BALL.faces)
    placed = combine_templates([true_map(each, specimen) for each in templates], marks)
    assert errors(placed).max() < 0.03


def test_the_uncertainty_is_the_templates_disagreement():
    marks = [tips_of(TEMPLATE), tips_of(TEMPLATE)]
    marks[1].points[0] = TEMPLATE.vertices[np.argsort(lengths(BALL.vertices - BALL.vertices[TIPS[0]]))[40]]
    placed = combine_templates([true_map(TEMPLATE, TEMPLATE)] * 2, marks)
    np.testing.assert_allclose(placed.uncertainty[1:], 0, atol=1e-9)
    assert placed.uncertainty[0] == pytest.approx(lengths(marks[0].points - marks[1].points)[0] / 2)


def test_a_template_whose_map_is_wrong_is_outvoted_and_so_is_its_side():
    maps = [true_map(TEMPLATE, SPECIMEN, slip=0.7, mirror=True), *[true_map(TEMPLATE, SPECIMEN)] * 2]
    placed = combine_templates(maps, [tips_of(TEMPLATE)] * 3)
    assert errors(placed).max() < 0.03 and not placed.mirrored


def test_a_lost_landmark_has_no_place_unless_it_is_to_be_estimated():
    kept = lengths(BALL.vertices - BALL.vertices[TIPS[0]]) > 0.7
    maps = [*[true_map(TEMPLATE, SPECIMEN, matched=kept)] * 2, true_map(TEMPLATE, SPECIMEN)]
    plain, filled = (
        combine_templates(maps, [tips_of(TEMPLATE)] * 3, estimate=wish) for wish in (False, True)
    )
    assert plain.placed.tolist() == [1, 2, 3, 4] and not plain.estimated.any()
    assert filled.estimated.tolist() == [True, False, False, False, False]
    assert errors(filled).max() < 0.04 and np.isnan(filled.uncertainty[0]) and filled.confidence[0] == 0
    np.testing.assert_array_equal(plain.points[1:], filled.points[1:])


def test_a_landmark_that_one_template_lacks_comes_from_the_other_even_on_a_cloud():
    cloud, marks = Shape(SPECIMEN.vertices), [tips_of(TEMPLATE), tips_of(TEMPLATE)]
    marks[0].points[[0, 1]], marks[1].points[1] = np.nan, np.nan
    found = homolog.Correspondence.from_indices(TEMPLATE, cloud, np.arange(len(cloud.vertices)))
    placed = combine_templates([found] * 2, marks, estimate=True)
    assert placed.placed.tolist() == [0, 2, 3, 4] and np.nanmax(errors(placed)) < 1e-9


def test_samples_do_not_depend_on_the_numbering_or_the_frame():
    shape = Shape(
        SPECIMEN.vertices + np.random.default_rng(0).normal(size=(len(BALL.vertices), 3)), BALL.faces
    )
    other = renumbered(Shape(2 * shape.vertices @ rotation(2), np.roll(shape.faces, 1, axis=1)))[0]
    np.testing.assert_allclose(
        Samples(Locator(other)).points, 2 * Samples(Locator(shape)).points @ rotation(2)
    )


def test_named_landmarks_are_paired_by_name():
    first = tips_of(TEMPLATE, names=list("abcde"))
    other = LandmarkSet(SPECIMEN, SPECIMEN.vertices[TIPS[::-1]], list("EDCBA"))
    np.testing.assert_array_equal(in_order_of(first, other).points, SPECIMEN.vertices[TIPS])
    some = LandmarkSet(SPECIMEN, SPECIMEN.vertices[TIPS[[3]]], ["d"])
    assert in_order_of(first, some, subset=True).placed.tolist() == [3]


@pytest.mark.parametrize(
    ("templates", "cause"),
    [
        ([], "not a list of pairs"),
        ((TEMPLATE, TEMPLATE.vertices[TIPS]), "not a list of pairs"),
        ([(TEMPLATE.vertices, TIPS)], "given as a ndarray"),
        ([(TEMPLATE, TIPS)], r"shape \(5,\)"),
        ([(TEMPLATE, 9 * TEMPLATE.vertices[TIPS])], "far from the surface"),
        ([(TEMPLATE, np.full((2, 3), np.nan))], "none of its landmarks"),
        ([(TEMPLATE, TEMPLATE.vertices[TIPS[:count]]) for count in (5, 4)], "it has 4 landmarks"),
        ([(TEMPLATE, tips_of(TEMPLATE, names=list(names))) for names in ("abcde", "abcdx")], "'x' is not in"),
        (
            [(TEMPLATE, tips_of(TEMPLATE, names=list(names))) for names in ("abcde", "abcdd")],
            "'d' appears twice",
        ),
    ],
)
def test_bad_templates_are_refused_before_any_matching(templates, cause):
    with pytest.raises(HomologError, match=cause):
        homolog.place_landmarks(templates, SPECIMEN)


def test_the_callers_points_are_not_altered():
    points = np.vstack([TEMPLATE.vertices[TIPS], [np.inf, 0, 0]])
    assert len(landmark_set(points, TEMPLATE).placed) == 5 and points[-1, 1] == 0
