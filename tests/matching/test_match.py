"""`match` on generated shapes, whose true maps are known."""

import numpy as np
import pytest
from simple_shapes import creature, mesh_of, renumbered, rotation

import homolog
from homolog.generated.clouds import cloud
from homolog.generated.damage import damaged
from homolog.generated.figures import Specimen, specimen, true_map
from homolog.generated.kinds import KINDS
from homolog.metrics.geodesic import geodesic_errors


def errors(found, source, target):
    return geodesic_errors(found, true_map(source, target))


@pytest.fixture(scope="module")
def pair():
    return creature(1, 1500), creature(2, 1800)


@pytest.fixture(scope="module")
def found(pair):
    return homolog.match(pair[0].shape, pair[1].shape)


def test_two_poses_are_matched_in_both_directions(pair, found):
    assert errors(found, *pair).mean() < 2
    assert errors(found.inverse(), *pair[::-1]).mean() < 2
    assert found.matched.all() and not found.doubtful and found.alternatives == ()


def test_the_map_is_nearly_bijective_below_the_mesh_spacing(pair, found):
    source = mesh_of(pair[0].shape)
    returned = found.pull(found.inverse().points)
    assert np.median(np.linalg.norm(returned - source.points, axis=1)) < 0.25 * np.median(source.graph.data)


def test_confident_points_are_more_accurate(pair, found):
    error = geodesic_errors(found, true_map(*pair), points=None)
    assert 0 <= found.confidence.min() <= found.confidence.max() <= 1
    assert error[found.confidence > np.median(found.confidence)].mean() < 0.85 * error.mean()


def test_units_frame_order_and_winding_change_nothing(pair, found):
    source, target = (each.shape for each in pair)
    shuffled, order = renumbered(source)
    moved = homolog.Shape(1e-6 * shuffled.vertices @ rotation(1) + 3e-6, shuffled.faces[:, ::-1])
    again = homolog.match(moved, target.with_vertices(1e6 * target.vertices))
    gaps = np.linalg.norm(again.points / 1e6 - found.points[order], axis=1)
    edge = np.median(mesh_of(target).graph.data)  # rounding can change a partner, but only for its neighbour
    assert gaps.mean() < 0.1 * edge and np.quantile(gaps, 0.99) < 0.5 * edge


def test_a_run_repeats_exactly(pair, found):
    stages = []
    again = homolog.match(pair[0].shape, pair[1].shape, progress=stages.append)
    np.testing.assert_array_equal(again.points, found.points)
    assert stages == ["preparing", "searching", "refining"]


def test_a_shape_matches_itself_vertex_for_vertex(pair):
    shape = pair[0].shape
    itself = homolog.match(shape, shape.with_vertices(shape.vertices @ rotation(2)))
    assert (itself.indices == np.arange(len(shape.vertices))).mean() > 0.99


def test_mirror_matches_a_left_bone_to_a_right_one():
    left, other = (specimen(KINDS["bone"], build=build, vertices=1200, seed=build) for build in (1, 2))
    right = Specimen(other.shape.with_vertices(other.shape.vertices * [1, -1, 1]), other.rest)
    assert errors(homolog.match(left.shape, right.shape, mirror=True), left, right).mean() < 2
    assert errors(homolog.match(left.shape, right.shape, mirror=False), left, right).mean() > 5


def test_landmarks_are_kept_exactly(pair):
    pairs = np.column_stack([np.arange(0, 1000, 400), true_map(*pair)[:1000:400]])
    marked = homolog.match(pair[0].shape, pair[1].shape, landmarks=pairs)
    np.testing.assert_array_equal(marked.points[pairs[:, 0]], pair[1].shape.vertices[pairs[:, 1]])
    np.testing.assert_array_equal(marked.inverse().indices[pairs[:, 1]], pairs[:, 0])
    assert errors(marked, *pair).mean() < 2


def test_a_landmark_on_the_wrong_limb_is_named_and_does_not_spoil_the_map(pair):
    source, target = pair
    x, y, z = source.rest.T
    marks = np.array([x.argmax(), (x - 3 * y).argmax(), (-x - 3 * y).argmax(), z.argmax(), z.argmin()])
    pairs = np.column_stack([marks, true_map(source, target)[marks]])
    pairs[0, 1] = target.rest[:, 0].argmin()
    marked = homolog.match(source.shape, target.shape, landmarks=pairs)
    assert marked.settings["disputed_landmarks"] == [pairs[0].tolist()]
    assert errors(marked, *pair).mean() < 2.5


def test_noisy_clouds_match_and_their_strays_do_not(pair):
    source, target = cloud(pair[0], points=5000), cloud(pair[1], points=6000, seed=1)
    between = homolog.match(source.shape, target.shape)
    real = np.isfinite(source.rest[:, 0])
    assert between.matched[real].all() and between.matched[~real].mean() < 0.5
    misses = between.points[real] - target.shape.vertices[true_map(source, target)[real]]
    assert np.linalg.norm(misses, axis=1).mean() < 0.025 * np.sqrt(mesh_of(pair[1].shape).area)


def test_a_part_is_found_and_the_rest_of_the_whole_has_no_partner(pair):
    whole, cut = pair[1], pair[0]
    height = np.quantile(cut.rest[:, 1], 0.55)
    faces = cut.shape.faces[(cut.rest[cut.shape.faces, 1] > height).all(axis=1)]
    mesh = mesh_of(cut.shape).part(faces)
    part = Specimen(homolog.Shape(40 * mesh.points, mesh.faces), cut.rest[np.unique(faces)])
    onto_part = homolog.match(whole.shape, part.shape)
    assert np.median(errors(onto_part.inverse(), part, whole)) < 2
    margin = 0.08 * np.ptp(whole.rest[:, 1])
    assert onto_part.matched[whole.rest[:, 1] > height + margin].mean() > 0.95
    assert not onto_part.matched[whole.rest[:, 1] < height - margin].any()
    assert np.isnan(onto_part.points[~onto_part.matched]).all()


@pytest.mark.parametrize("kinds", [("holes", "floaters"), ("separate_parts", "non_manifold_edges", "soup")])
def test_damage_adds_little_error(pair, found, kinds):
    shape, origin = pair[0].shape, np.arange(len(pair[0].rest))
    for kind in kinds:
        harmed = damaged(shape, kind)
        shape, origin = harmed.shape, np.where(harmed.origin < 0, -1, origin[harmed.origin])
    truth = np.where(origin < 0, -1, true_map(*pair)[origin])
    assert (
        geodesic_errors(homolog.match(shape, pair[1].shape), truth).mean() < errors(found, *pair).mean() + 0.5
    )


def test_unrelated_shapes_are_doubtful(pair):
    assert homolog.match(pair[0].shape, specimen(KINDS["hand"], vertices=1200).shape).doubtful


def test_a_path_instead_of_a_shape_is_refused(pair):
    with pytest.raises(homolog.HomologError, match=r"source is a str.*homolog\.load"):
        homolog.match("cat.obj", pair[1].shape)


@pytest.mark.parametrize(("name", "limit"), [("faust", 2.0), ("smal", 4.0)])
def test_a_real_pair(data, name, limit):
    names = (data / name / "pairs.txt").read_text().split()[:2]
    shapes = [homolog.load(data / name / "shapes" / f"{each}.ply") for each in names]
    ours, theirs = (np.loadtxt(data / name / "corres" / f"{each}.vts", int) - 1 for each in names)
    truth = np.full(len(shapes[0].vertices), -1)
    truth[ours] = theirs
    assert geodesic_errors(homolog.match(*shapes), truth).mean() < limit
