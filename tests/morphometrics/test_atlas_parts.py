"""The mean, the founders and symmetry, given true maps."""

import numpy as np
import pytest
from bumpy import BALL, TIPS, bumpy, true_map
from scipy.spatial import procrustes
from simple_shapes import grid, mesh_of, rotation

import homolog
from homolog import HomologError, Shape
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.neighbors import k_nearest
from homolog.morphometrics import reference
from homolog.morphometrics.atlas import Atlas
from homolog.morphometrics.completion import estimate_images
from homolog.morphometrics.instances import Instance, mean_shape, unfold
from homolog.morphometrics.reference import MOST_FOUNDERS, Reference, founders_of, reference_of
from homolog.morphometrics.symmetry import mirror_image_on
from homolog.transfer.locator import Locator

HEIGHTS = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
FIRST_BUMP = np.array([0.1, 0, 0, 0, 0])
PLAIN = bumpy(HEIGHTS, (1.4, 1, 0.7))
NEAR_FIRST_BUMP = lengths(BALL.vertices - BALL.vertices[TIPS[0]]) < 0.8


def instance(amount, seed=0, *, matched=None, mirror=False):
    """The plain shape with its first bump changed, somewhere in space."""
    points = bumpy(HEIGHTS + amount * FIRST_BUMP, (1.4, 1, 0.7)).vertices @ rotation(seed) + seed
    found = true_map(PLAIN, Shape(-points if mirror else points, BALL.faces), matched=matched, mirror=mirror)
    vertices = np.where(found.matched[:, None], found.points, estimate_images(found, PLAIN.vertices))
    return Instance(vertices, found.matched, mirror, 1, 1, [])


def atlas_of(instances, opposites=None):
    start = Reference(PLAIN, np.ones(len(BALL.vertices), bool), opposites)
    return Atlas.of(start, instances, [], start.semilandmarks(300))


def test_the_mean_takes_in_the_other_side_and_a_broken_specimen_only_where_it_has_surface():
    instances = [instance(1, 1), instance(3, 2, mirror=True), instance(-9, 3, matched=~NEAR_FIRST_BUMP)]
    mean, expected = mean_shape(PLAIN, instances), bumpy(HEIGHTS + 2 * FIRST_BUMP, (1.4, 1, 0.7))
    fitted, truth, _ = procrustes(mean.vertices, expected.vertices)
    assert lengths(fitted - truth).max() < 0.04 * lengths(truth).mean()
    assert mesh_of(mean).area == pytest.approx(mesh_of(expected).area, rel=0.01)


def test_one_cause_of_variation_gives_one_mode_that_rebuilds_each_specimen():
    amounts = [-1, 0, 0.5, 1, 2]
    atlas = atlas_of([instance(amount, seed, mirror=seed == 2) for seed, amount in enumerate(amounts)])
    assert abs(np.corrcoef(atlas.scores[:, 0], amounts)[0, 1]) > 0.9999
    assert atlas.variance[0] > 0.999 * atlas.variance.sum() and atlas.variation.argmax() == TIPS[0]
    for scores, points in zip(atlas.scores, atlas.points, strict=True):
        assert procrustes(atlas.mean.vertices + scores[0] * atlas.modes[0], points)[2] < 1e-6
    assert atlas.suggested[0] == 2 and atlas.asymmetry is None


def test_a_doubtful_fit_changes_no_mean_and_neither_it_nor_a_broken_specimen_is_suggested():
    sound = [instance(-1), instance(0, matched=~NEAR_FIRST_BUMP), instance(1)]
    wrong = Instance(PLAIN.vertices[::-1], np.ones(len(BALL.vertices), bool), False, 1, 0.1, ["It is wrong."])
    atlas = atlas_of([*sound, wrong])
    np.testing.assert_allclose(atlas.mean.vertices, atlas_of(sound).mean.vertices)
    assert sorted(atlas.suggested) == [0, 2] and np.isfinite(atlas.scores).all()
    np.testing.assert_array_equal(np.isnan(atlas.points[1, :, 0]), NEAR_FIRST_BUMP)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_map_that_has_slipped_is_fitted_to_the_detail_and_ends_on_the_surface(mirror):
    target = Shape(bumpy().vertices * (1.1, 1, -1 if mirror else 1), BALL.faces)
    found = true_map(bumpy(), target, slip=0.06, matched=~NEAR_FIRST_BUMP, mirror=mirror)
    fitted = Instance.of(found)
    before, after = (
        lengths(points - target.vertices)[TIPS[1:]] for points in (found.points, fitted.vertices)
    )
    assert after.mean() < 0.5 * before.mean() and np.isnan(fitted.points[TIPS[0]]).all()
    on_it = fitted.vertices[fitted.matched]
    assert lengths(Locator(target).closest(on_it).sample(target.vertices) - on_it).max() < 1e-9


def test_folds_are_smoothed_away_and_the_rest_is_left_alone():
    sheet = mesh_of(grid(20, 20))
    points = sheet.points * 1.1
    points[[105, 106, 210], 0] += 0.15
    smooth = unfold(sheet, points)
    assert (
        Mesh(points, sheet.faces).area_vectors[:, 2].min()
        < 0
        < Mesh(smooth, sheet.faces).area_vectors[:, 2].min()
    )
    assert np.mean(lengths(smooth - points) < 1e-12) > 0.9


def test_semilandmarks_are_evenly_spread_where_most_specimens_have_surface():
    start = Reference(BALL, ~NEAR_FIRST_BUMP, None)
    points = BALL.vertices[rows := start.semilandmarks(100)]
    gaps = k_nearest(queries=points, points=points, k=2)[0][:, 1]
    assert len(set(rows)) == 100 and not NEAR_FIRST_BUMP[rows].any() and gaps.max() < 2 * gaps.min()
    with pytest.raises(HomologError, match="has room for"):
        start.semilandmarks(2500)


def test_the_founders_are_few_and_usual_whatever_the_order_and_a_mesh_comes_first():
    profiles = np.column_stack([np.zeros(60), np.random.default_rng(0).normal(size=(60, 6))])
    profiles[7, 1:], profiles[8] = 50, [1, *np.median(profiles[:, 1:], axis=0)]
    founders = founders_of(profiles)
    assert len(set(founders)) == MOST_FOUNDERS and 7 not in founders and founders[0] != 8
    assert [59 - row for row in founders_of(profiles[::-1])] == founders


def test_a_broken_first_founder_gives_way_to_a_whole_one_and_the_mean_is_of_the_usual_side(monkeypatch):
    part = mesh_of(PLAIN).part(BALL.faces[~NEAR_FIRST_BUMP[BALL.faces].any(axis=1)])
    founders = [Shape(part.points, part.faces), PLAIN, PLAIN]
    monkeypatch.setattr(reference, "ROUNDS", 1)

    def lay(mesh):
        count = len(mesh.vertices)
        return [Instance(-mesh.vertices, np.ones(count, bool), True, count / len(BALL.vertices), 1, [])] * 3

    found = reference_of(founders.__getitem__, lay, seed=0)
    assert k_nearest(queries=PLAIN.vertices * (-1, 1, 1), points=found.shape.vertices, k=1)[0].max() < 1e-9
    assert mesh_of(found.shape).area_vectors[0] @ found.shape.vertices[found.shape.faces[0, 0]] > 0


def test_a_plane_of_symmetry_is_found_only_where_there_is_one_and_measures_asymmetry():
    x, y, z = BALL.vertices.T
    even = np.column_stack([x * (1 + 0.4 * y), 1.5 * y + 0.5 * z**2, 0.7 * z + 0.4 * x**2])
    shape = Shape(even @ rotation(3), BALL.faces)
    image = mirror_image_on(shape)
    np.testing.assert_allclose(image, even * (-1, 1, 1) @ rotation(3), atol=1e-6)
    assert (
        mirror_image_on(Shape(even + 0.5 * np.column_stack([y * z + y**2, x * z, x * y]), BALL.faces)) is None
    )

    bend = np.column_stack([y**2, 0 * y, 0 * y])
    bent = [Instance(even + much * bend, x < 9, False, 1, 1, []) for much in (0, 0.02, -0.04)]
    start = Reference(shape, np.ones(len(x), bool), Locator(shape).closest(image))
    none, some, more = Atlas.of(start, bent, [], start.semilandmarks(200)).asymmetry
    assert none < 1e-6 and more == pytest.approx(2 * some, rel=0.02)


@pytest.mark.parametrize(
    ("shapes", "points", "cause"),
    [
        ("folder", None, "not a list"),
        ([BALL], None, "at least 2"),
        ([BALL, BALL.vertices], None, "given as a ndarray"),
        ([BALL, BALL], 2, "points cannot be 2"),
        ([BALL, BALL], 10.5, "whole number"),
    ],
)
def test_bad_input_is_refused(shapes, points, cause):
    with pytest.raises(HomologError, match=cause):
        homolog.atlas(shapes[::-1] if isinstance(shapes, list) else shapes, points=points)
