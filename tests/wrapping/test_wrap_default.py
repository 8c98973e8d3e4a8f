import subprocess
import sys

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from simple_shapes import grid, rotation
from wrap_cases import edge_lengths, misses, plain, posed, task, usual_fit

import homolog
from homolog import Shape
from homolog.metrics.surface import flipped_faces, surface_distance
from homolog.wrapping import job as wrapping
from homolog.wrapping.wrap import wrap

TURN = Rotation.from_rotvec([1.9, -0.8, 0.6]).as_matrix()


def test_a_rig_leads_each_vertex_to_its_own_spot():
    case, fit = task(), usual_fit()
    assert misses(posed(case), case.truth).mean() > 0.03
    assert misses(fit.vertices, case.truth).mean() < 0.0035
    assert flipped_faces(case.template.with_vertices(fit.vertices), case.scan) < 0.001
    assert fit.failure is None
    assert np.median(fit.confidence) > 0.9


def test_the_correspondence_holds_the_same_spots_in_both_directions():
    case, fit = task(), usual_fit()
    found = fit.correspondence
    assert found.matched.mean() > 0.98
    assert np.nanmedian(misses(found.points, fit.vertices)) < 1e-9
    assert np.nanmean(misses(found.inverse().pull(fit.vertices), case.scan.vertices)) < 0.002


def test_the_fronts_of_a_coat_stay_on_their_own_layers():
    case = task(coat=True)
    errors = misses(wrap(case.template, case.scan, start=posed(case)).vertices, case.truth)
    assert errors.mean() < 0.004
    assert errors.max() < 0.025


def test_a_shape_wrapped_on_itself_stays_put():
    template = task().template
    assert misses(wrap(template, template, start=template).vertices, template.vertices).max() < 1e-4


def test_a_flat_sheet_lands_on_one_that_is_wound_the_other_way():
    flat = grid(3, 3)
    raised = Shape(flat.vertices + np.array([0, 0, 0.03]), flat.faces[:, ::-1])
    assert misses(wrap(flat, raised, start=flat).vertices, raised.vertices).max() < 1e-3


def test_the_same_input_gives_the_same_output():
    case = task()
    again = wrap(case.template, case.scan, weights=case.weights, bones=case.bones)
    assert np.array_equal(again.vertices, usual_fit().vertices)


def test_units_frame_vertex_order_and_winding_do_not_matter():
    case, rng = task(), np.random.default_rng(0)

    def moved(points):
        return 1e4 * points @ TURN.T + 3e4

    def shuffled(shape, points):
        order = rng.permutation(len(points))
        return Shape(
            points[order], np.argsort(order)[shape.faces][:, ::-1], colors=shape.colors[order]
        ), order

    template, order = shuffled(case.template, 1e-3 * case.template.vertices)
    fit = wrap(template, shuffled(case.scan, moved(case.scan.vertices))[0], start=moved(posed(case))[order])
    assert misses(fit.vertices, moved(usual_fit().vertices)[order]).mean() < 1e4 * 2e-4


@pytest.mark.parametrize("with_rig", [True, False])
def test_the_scan_may_be_in_another_frame_and_other_units(with_rig):
    case = task()
    scan = case.scan.with_vertices(1000 * case.scan.vertices @ TURN.T + 250)
    rig = {"weights": case.weights, "bones": case.bones} if with_rig else {}
    assert misses(wrap(case.template, scan, **rig).vertices, 1000 * case.truth @ TURN.T + 250).mean() < 3.5


def test_a_misleading_start_is_replaced():
    case = task()
    start = np.random.default_rng(0).random(case.truth.shape)
    assert misses(wrap(case.template, case.scan, start=start).vertices, case.truth).mean() < 0.0035


@pytest.mark.parametrize(
    ("recolor", "limit"),
    [
        (lambda scan: (scan.colors * [0.7, 0.5, 0.35]) ** 1.3, 0.004),
        (lambda scan: None, 0.008),
        (lambda scan: 0.5 + 0.4 * np.sin(40 * scan.vertices), 0.008),
    ],
    ids=["exposure", "absent", "unrelated"],
)
def test_colour_counts_as_far_as_it_agrees(recolor, limit):
    case = task()
    fit = wrap(
        case.template,
        Shape(case.scan.vertices, case.scan.faces, colors=recolor(case.scan)),
        start=posed(case),
    )
    assert misses(fit.vertices, case.truth).mean() < limit
    assert fit.failure is None


@pytest.mark.parametrize(
    "depth", [lambda p: 0.25 - p[:, 1], lambda p: 0.13 - misses(p, task().truth[700])], ids=["short", "hole"]
)
def test_the_template_keeps_its_shape_where_the_scan_is_missing(depth):
    case = task()
    faces = case.scan.faces[(depth(case.scan.vertices) < 0)[case.scan.faces].all(axis=1)]
    fit = wrap(case.template, Shape(case.scan.vertices, faces, colors=case.scan.colors), start=posed(case))
    gone, there = depth(case.truth) > 0.02, depth(case.truth) < -0.04
    hanging = case.template.faces[gone[case.template.faces].all(axis=1)]
    stretch = edge_lengths(fit.vertices, hanging) / edge_lengths(case.template.vertices, hanging)
    assert np.abs(stretch - 1).mean() < 0.1
    assert fit.confidence[gone].max() < 0.1 < 0.8 < fit.confidence[there].mean()
    assert not fit.correspondence.matched[gone].any()
    assert misses(fit.vertices, case.truth)[there].mean() < 0.004
    assert fit.failure is None


def test_a_stand_and_a_hand_do_not_attract_the_template():
    case = task()
    scan, count = case.scan, len(case.scan.vertices)
    stand, hand = (
        trimesh.creation.box((0.7, 0.04, 0.7)).subdivide_to_size(0.06),
        trimesh.creation.icosphere(2, 0.08),
    )
    stand.apply_translation([0, scan.vertices[:, 1].min() - 0.03, 0])
    hand.apply_translation(scan.vertices[scan.vertices[:, 0].argmax()] + [0.08, 0, 0])
    whole = trimesh.util.concatenate([trimesh.Trimesh(scan.vertices, scan.faces, process=False), stand, hand])
    colors = np.vstack([scan.colors, np.full((len(whole.vertices) - count, 3), 0.5)])
    fit = wrap(case.template, Shape(whole.vertices, whole.faces, colors=colors), start=posed(case))
    assert misses(fit.vertices, case.truth).mean() < 0.004
    assert fit.correspondence.indices.max() < count
    assert fit.correspondence.inverse().matched[count:].mean() < 0.02
    assert fit.failure is None


def test_a_floor_far_larger_than_the_template_does_not_displace_its_start():
    case, floor = task(), grid(60, 60, width=3, height=3)
    points = np.vstack([case.scan.vertices, floor.vertices[:, [0, 2, 1]] - [1.5, 0.3, 1.5]])
    scan = Shape(points, np.vstack([case.scan.faces, floor.faces + len(case.scan.vertices)]))
    assert misses(wrap(case.template, scan, start=posed(case)).vertices, case.truth).mean() < 0.009


def test_the_scan_may_be_a_cloud():
    case = task(vertices=4000)
    fit = wrap(case.template, Shape(case.scan.vertices, colors=case.scan.colors), start=posed(case))
    assert misses(fit.vertices, case.truth).mean() < 0.004


def test_a_mask_pins_and_frees():
    case = task()
    height, start = case.template.vertices[:, 1], posed(case)
    mask = np.where(height < 0.1, 2, np.where(height > 0.8, 1, 0))
    swollen = case.scan.vertices + 0.2 * np.maximum(case.scan.vertices[:, 1:2] - 0.8, 0) * [1, 0, 1]
    fit = wrap(case.template, case.scan.with_vertices(swollen), start=start, mask=mask)
    assert np.array_equal(fit.vertices[mask == 2], start[mask == 2])
    assert not fit.correspondence.matched[mask > 0].any()
    loose = case.template.faces[(mask == 1)[case.template.faces].all(axis=1)]
    assert np.std(edge_lengths(fit.vertices, loose) / edge_lengths(case.template.vertices, loose)) < 0.05
    assert misses(fit.vertices, case.truth)[(height > 0.25) & (height < 0.7)].mean() < 0.004


def test_landmarks_settle_what_the_shapes_cannot():
    ball = trimesh.creation.icosphere(3)
    shape = Shape(ball.vertices, ball.faces)
    truth = shape.vertices @ TURN.T
    marked = np.arange(0, 12, 2)
    pairs = np.column_stack([marked, KDTree(shape.vertices).query(truth[marked])[1]])
    assert misses(wrap(shape, shape, start=shape, landmarks=pairs).vertices, truth).mean() < 0.08


def test_seams_stay_closed_and_a_button_rides_along():
    case = task()
    corners, cloth = case.template.faces.ravel(), case.template.vertices
    button = cloth[700] + 0.004 * np.eye(3)
    points = np.vstack([cloth[corners], button])
    colors = case.template.colors[np.append(corners, [700] * 3)]
    soup = Shape(points, np.arange(len(points)).reshape(-1, 3), colors=colors)
    found = wrap(soup, case.scan, start=posed(case)[np.append(corners, [700] * 3)]).vertices
    welded = np.empty_like(cloth)
    welded[corners] = found[:-3]
    assert np.array_equal(welded[corners], found[:-3])
    assert misses(welded, case.truth).mean() < 0.0035
    assert misses(found[-3:], welded[700]) == pytest.approx(0.004, rel=0.25)


def test_large_meshes_are_fitted_through_small_copies(monkeypatch):
    monkeypatch.setattr(wrapping, "TEMPLATE_VERTICES", 2500)
    monkeypatch.setattr(wrapping, "SCAN_VERTICES", 4000)
    case = task(vertices=12_000)
    fit = wrap(case.template, case.scan, start=posed(case))
    assert misses(fit.vertices, case.truth).mean() < 0.004
    assert surface_distance(case.template.with_vertices(fit.vertices), case.scan) < 5e-4


def test_a_fit_that_has_failed_says_why():
    ball = trimesh.creation.icosphere(3, 0.3)
    fit = wrap(plain(task().template), Shape(ball.vertices, ball.faces))
    assert "%" in fit.failure
    assert fit.correspondence.doubtful


def test_the_default_method_does_not_load_pytorch():
    script = (
        "import sys; from homolog.generated.garment import garment; from homolog.wrapping.wrap import wrap;"
        "g = garment(vertices=300); wrap(g.template, g.scan, start=g.truth, device='cpu');"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_the_captured_coat_from_its_bad_pose(data):
    folder = data / "garments" / "coat"
    template, scan = homolog.load(folder / "template.ply"), homolog.load(folder / "scan_3.ply")
    fit = wrap(template, scan, weights=folder / "weights.npy", bones=folder / "scan_3.bones.npy")
    assert misses(fit.vertices, np.load(folder / "scan_3.truth.npy")).mean() < 0.005
    assert flipped_faces(template.with_vertices(fit.vertices), scan) < 0.001


def test_a_perfect_fit_has_no_confidence_above_one():
    sheet = grid(20, 20)
    scan = sheet.with_vertices(3 * sheet.vertices @ rotation(1))
    found = wrap(sheet, scan, start=scan.vertices).correspondence
    assert max(found.confidence.max(), found.inverse().confidence.max()) <= 1


def test_a_notebook_shows_the_wrapped_shape():
    assert usual_fit()._repr_html_() == homolog.view(usual_fit())._repr_html_()
