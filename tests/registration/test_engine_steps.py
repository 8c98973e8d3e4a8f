"""Each step of the engine on its own, on shapes whose true fit is a known similarity."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from simple_shapes import creature, cut, rotation, sphere

from homolog.geometry.alignment import Similarity, fit_similarity, point_to_plane_step, principal_axes
from homolog.geometry.mesh import lengths
from homolog.geometry.surface import prepare
from homolog.registration.deformation import COARSE, GLANCE, MEDIUM, deform, pair_up
from homolog.registration.energy import cost, disagreement, overlaps, strain_of
from homolog.registration.error import confidence_of, error_of
from homolog.registration.fit import Fit, rigid_pose
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.race import FEWEST, begin
from homolog.registration.rigid import as_one_object, best_similarity
from homolog.registration.starts.patches import patches
from homolog.registration.starts.tips import keypoints, tips

WHOLE = creature(1, 1500)
HEIGHT = WHOLE.rest[:, 1]
SEEDS = st.integers(0, 2**31)


def pair_of(source, target, **reading):
    return replace(Pair.of(prepare(source.shape), prepare(target.shape)), **reading)


def true_move(pair):
    """Both shapes are cut from one mesh in one frame."""
    ours, theirs = pair.source.surface, pair.target.surface
    return Similarity(np.array(ours.scale / theirs.scale), np.eye(3), theirs.to_working(ours.centre))


def placed(pair, move, stage=COARSE):
    here, there = pair.levels(stage.nodes, float(move.scale))
    return pair_up(Fit.unpaired(pair, here, there, rigid_pose(here, move), float(move.scale)))


def miss(fit):
    return fit.shares @ lengths(fit.laid.points - true_move(fit.pair)(fit.source.points))


@pytest.fixture(scope="module")
def itself():
    return pair_of(WHOLE, WHOLE)


@pytest.fixture(scope="module")
def overlapping():
    low, high = np.quantile(HEIGHT, [0.35, 0.75])
    return pair_of(cut(WHOLE, low < HEIGHT), cut(WHOLE, high > HEIGHT), is_partial=True)


@given(SEEDS)
def test_a_similarity_is_recovered_from_its_points_and_turns_their_axes(seed):
    rng = np.random.default_rng(seed)
    points = rng.exponential(size=(60, 3)) * [4, 2, 1]
    move = Similarity(np.array(rng.uniform(0.1, 9)), rotation(seed), rng.normal(size=3))
    assert fit_similarity(points, move(points), rng.random(60))(points) == pytest.approx(
        move(points), abs=1e-6
    )
    assert principal_axes(move(points)) == pytest.approx(move.rotation @ principal_axes(points), abs=1e-6)


def test_icp_with_true_partners_converges(itself):
    level = itself.source.coarse
    moves = Similarity(
        np.array([1.1]), Rotation.from_rotvec([[0.1, -0.2, 0.1]]).as_matrix(), np.full((1, 3), 0.02)
    )
    for _ in range(12):
        under = level.points[None], level.normals[None], np.ones((1, len(level)))
        moves = point_to_plane_step(moves, moves(level.points), *under, scaling=True)
    assert moves(level.points)[0] == pytest.approx(level.points, abs=1e-4)


@pytest.mark.parametrize("nodes", [125, 500, None])
def test_every_level_keeps_the_area_and_the_centre(itself, nodes):
    level = itself.source.level(nodes)
    assert level.mass.sum() == pytest.approx(1, abs=1e-3)
    assert level.mass @ level.points == pytest.approx(np.zeros(3), abs=2e-3)
    assert np.array_equal(level.owner[level.vertices], np.arange(len(level)))


def test_a_spheres_curvature_is_two_over_its_radius_at_every_width():
    ball = Hierarchy.of(prepare(sphere(3)))
    for rung in (-16, -8):
        assert np.median(ball.curvature(rung)) == pytest.approx(2 * np.sqrt(4 * np.pi), rel=0.02)


def test_a_mirror_image_faces_outwards_and_fits_worse_rigidly(itself):
    image = itself.source.mirror_image()
    assert image.mesh.normals == pytest.approx(image.fine.normals)
    own, other = (best_similarity(each.coarse, itself.target.coarse)[1] for each in (itself.source, image))
    assert own < 0.02 < 0.2 < other


def test_the_tips_are_the_ends_of_limbs_and_one_pairing_is_right(itself):
    ends = WHOLE.rest[
        itself.source.surface.file_vertex[itself.source.coarse.vertices[keypoints(itself.source).nodes]]
    ]
    assert ends[:, 0].min() < 0.9 * WHOLE.rest[:, 0].min() and ends[:, 0].max() > 0.9 * WHOLE.rest[:, 0].max()
    best = min((deform([*start][-1], GLANCE) for start in tips(itself)[:24]), key=cost)
    assert miss(best) < 0.005


def test_the_loop_undoes_a_small_motion_and_leaves_no_strain(itself):
    move = Similarity(np.array(1.0), Rotation.from_rotvec([0.1, 0.1, 0]).as_matrix(), np.full(3, 0.01))
    fit = deform(placed(itself, move).two_way(), COARSE)
    assert miss(fit) < 1e-3 and strain_of(fit).mean() < 1e-3
    assert disagreement(fit, fit.reverse()).max() == 0


def test_a_change_of_size_is_no_strain_at_that_scale_and_is_at_another(itself):
    doubled = placed(itself, Similarity(np.array(1.0), rotation(1), np.zeros(3)))
    doubled = replace(doubled, laid=doubled.source.pose(2 * doubled.laid.points))
    assert strain_of(replace(doubled, scale=2.0)).max() < 1e-6 < 0.1 < strain_of(doubled).min()


def test_a_race_finishes_only_the_best_drafts_and_loses_nothing_by_it(itself):
    finished = []

    def counted(start):
        yield next(start)
        finished.append(start)
        yield next(start)

    starts = [counted(start) for start in tips(itself)]
    best = begin(starts, GLANCE, keep=1, share=0.3)[0]
    assert len(finished) == int(0.3 * len(starts)) >= FEWEST
    assert best.cost == pytest.approx(begin(tips(itself), GLANCE, keep=1, share=1)[0].cost, rel=0.02)
    assert miss(best.fit) < 0.005


def test_the_overlap_is_found_on_both_shapes_and_the_rest_follows(overlapping):
    fit = deform(placed(overlapping, true_move(overlapping)), COARSE)
    low, high = np.quantile(HEIGHT, [0.35, 0.75])
    for shape, level, partners, beyond in (
        (overlapping.source, fit.source, fit.forward, HEIGHT[low < HEIGHT] - high),
        (overlapping.target, fit.target, fit.backward, low - HEIGHT[high > HEIGHT]),
    ):
        assert len(beyond) == len(shape.surface.shape.vertices)
        beyond = beyond[shape.surface.file_vertex[level.vertices]] / np.ptp(HEIGHT)
        assert partners.inside[beyond < -0.03].mean() > 0.97 and not partners.inside[beyond > 0.08].any()
    assert lengths(fit.laid.points - true_move(overlapping)(fit.source.points)).mean() < 0.02


def test_a_patch_grows_into_the_true_overlap_which_is_exactly_rigid(overlapping):
    best = min(([*start][-1] for start in patches(overlapping)), key=cost)
    exact = as_one_object(deform(best, COARSE, MEDIUM))
    assert miss(exact) < 1e-3 and max(overlaps(exact)) < 0.8


def test_covering_more_does_not_win(overlapping):
    true = deform(placed(overlapping, true_move(overlapping)), COARSE)
    stretched = [deform([*start][-1], COARSE) for start in tips(replace(overlapping, is_partial=False))[:12]]
    assert 1.5 * cost(true) < min(map(cost, stretched))


@given(st.floats(1e-3, 1))
def test_confidence_stands_for_an_error(error):
    assert error_of(confidence_of(np.array(error))) == pytest.approx(error)
