import json
import os
import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simple_shapes import grid

import homolog
from homolog.generated.detections import write_keypoints
from homolog.generated.dressed import Dressed
from homolog.geometry.mesh import Mesh, lengths
from homolog.io.landmarks.keypoints import NAMES, read_keypoints
from homolog.scans.body import JOINTS, load_body
from homolog.scans.cutting import cut_out
from homolog.scans.fitting import fit_body
from homolog.scans.posing import Probes, Stance
from homolog.scans.priors import Anatomy
from homolog.scans.route import located
from homolog.scans.triangulation import triangulated
from homolog.wrapping.skinning import skinned
from homolog.wrapping.template import smooth_template

BODY_25 = (
    "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist mid_hip right_hip "
    "right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye right_ear left_ear left_big_toe "
    "left_small_toe left_heel right_big_toe right_small_toe right_heel"
)


@pytest.fixture(scope="module")
def places(raw, cameras, tmp_path_factory):
    write_keypoints(raw, cameras, path := tmp_path_factory.mktemp("keypoints") / "coco.json", noise=1.5)
    return located(path, cameras)


@pytest.fixture(scope="module")
def fit(raw, places, person):
    return fit_body(raw.shape, keypoints=places, model=person.body)


@pytest.mark.parametrize("count", [25, 18])
def test_openposes_layouts_are_put_in_order(tmp_path, count):
    names = [name for name in BODY_25.split() if count == 25 or name != "mid_hip"][:count]
    person = [[NAMES.index(name) + 2 if name in NAMES else 99, 7, 0.9] for name in names]
    people = [{"pose_keypoints_2d": np.ravel(each).tolist()} for each in (np.multiply(person, 0.2), person)]
    (tmp_path / "b_keypoints.json").write_text(json.dumps({"people": people}), "utf-8-sig")
    none, seen = read_keypoints(tmp_path, ["a", "b"])
    known = 23 if count == 25 else 17
    assert np.array_equal(seen[:known, 0], 2 + np.arange(known)) and not seen[known:].any() and not none.any()


def test_cocos_annotations_find_their_images(tmp_path):
    content = {
        "images": [{"id": 0, "file_name": "color\\001.png"}],
        "annotations": [{"image_id": 0, "keypoints": [5, 6, 2] * 17}],
    }
    (path := tmp_path / "coco.json").write_text(json.dumps(content))
    assert read_keypoints(path, ["000", "001"])[:, 0].tolist() == [[0, 0, 0], [5, 6, 1]]
    with pytest.raises(homolog.HomologError, match="no keypoints for any of the cameras"):
        read_keypoints(path, ["front"])


def test_triangulation_is_exact_despite_strays_and_exchanged_sides(cameras, raw):
    rng, views = np.random.default_rng(0), list(cameras.values())
    truth = raw.joints[:23]
    seen = np.array([np.c_[camera.project(truth)[:, :2], np.ones(23)] for camera in views])
    seen[::3, 1:17] = seen[::3, 1:17].reshape(-1, 8, 2, 3)[:, :, ::-1].reshape(-1, 16, 3)
    seen[::3, 17:] = np.roll(seen[::3, 17:], 3, axis=1)
    seen[rng.random(seen.shape[:2]) < 0.2, :2] += 60
    seen[1:, 0, 2] = 0
    found = triangulated(seen, views)
    assert np.isnan(found[0]).all() and lengths(found - truth)[1:].max() < 1e-6


def test_the_derivatives_are_exact(person):
    body, rng = person.body, np.random.default_rng(0)
    probes, state = Probes(body.vertices[:, :40], body.weights[:40]), rng.normal(0, 0.4, 78)

    def stance(step):
        moved, turn = state + step, Rotation.from_rotvec(step[3:6]) * Rotation.from_rotvec(state[3:6])
        return Stance(body.joints, Anatomy.of(body), turn.as_matrix(), moved[:3], moved[6:75], moved[75:])

    step, here = rng.normal(0, 1e-6, 78), stance(np.zeros(78))
    change = stance(step).place(probes) - here.place(probes)
    np.testing.assert_allclose(here._derivatives(probes) @ step, change, atol=1e-10)


def test_faulty_keypoints_give_the_joints_and_a_body_inside_the_clothes(fit, raw):
    assert lengths(fit.joints - raw.joints).mean() < 0.02
    assert fit.outside < 0.02 and fit.failure is None
    np.testing.assert_allclose(np.linalg.det(fit.bones), 1)


def test_no_keypoints_are_needed_on_a_floor_in_any_units_and_orientation(raw, person):
    turn = 1000 * Rotation.random(rng=1).as_matrix()
    floor, points = grid(20, 20), raw.shape.vertices
    tiles = (floor.vertices / floor.vertices.max() - 0.5)[:, [0, 2, 1]] * (1, 0, 1) + raw.joints[0] * (
        1,
        0,
        1,
    )
    faces = np.vstack([raw.shape.faces[:, ::-1], floor.faces + len(points)])
    scan = homolog.Shape(np.vstack([points, tiles + points.min(axis=0) * (0, 1, 0)]) @ turn + 500, faces)
    assert lengths(fit_body(scan, model=person.body).joints - raw.joints @ turn - 500).mean() < 25


def test_a_mixture_and_a_decoder_serve_as_priors(raw, places, person, tmp_path):
    root = np.linalg.inv(Anatomy.of(person.body).whitening)
    np.savez(
        tmp_path / "gmm.npz",
        means=[np.ones(69), np.zeros(69)],
        covars=[root @ root.T] * 2,
        weights=[0.5, 0.5],
    )
    modes = np.linalg.svd(root[:63, :63])
    for prior in (
        tmp_path / "gmm.npz",
        lambda codes: (codes @ (modes.U * modes.S).T[:32]).reshape(-1, 21, 3),
    ):
        found = fit_body(raw.shape, keypoints=places, model=person.body, prior=prior)
        assert lengths(found.joints - raw.joints).mean() < 0.025
    assert not found.pose[-2:].any()


def test_a_skirt_does_not_tear_between_the_legs(fit, raw):
    made = smooth_template(
        cut_out(raw.shape, raw.labels).shape, weights=fit.weights, bones=fit.bones, body=fit.rest
    )
    stride = np.tile(np.eye(4), (len(JOINTS), 1, 1))
    for bone, name in enumerate(JOINTS):
        if name.split("_")[-1] in ("hip", "knee", "ankle", "foot"):
            stride[bone, :3, :3] = Rotation.from_rotvec([0.4 if "left" in name else -0.4, 0, 0]).as_matrix()
    points, edges = made.shape.vertices, Mesh(made.shape.vertices, made.shape.faces).edges
    before, after = (
        lengths(np.subtract(*each[edges.T])) for each in (points, skinned(points, made.weights, stride))
    )
    assert (after - before).max() < 0.03  # the knees part by 0.36 m


def test_bad_input_to_the_fit_is_named(desk, model_file, command):
    (desk / "few.json").write_text(json.dumps([{"image_id": 3, "keypoints": [50, 60, 1] * 17}]))
    line = "scan fit-body scan.obj -o bones.npy --body-model"
    command(
        f"{line} {model_file.as_posix()} --cameras cameras.json --keypoints few.json",
        refused="only 0 keypoints",
    )
    arrays = dict(np.load(model_file))
    (desk / "smpl.pkl").write_bytes(pickle.dumps(arrays))
    command(f"{line} smpl.pkl", refused="pickles are never opened")
    np.savez("objects.npz", **{**arrays, "weights": arrays["weights"].astype(object)})
    command(f"{line} objects.npz", refused="weights is damaged or pickled")
    np.savez("wide.npz", **{**arrays, "J_regressor": arrays["J_regressor"][:20]})
    command(f"{line} wide.npz", refused="24 joints")
    assert not list(desk.glob("bones*"))


@pytest.mark.skipif(not os.environ.get("HOMOLOG_TEST_MODELS"), reason="Anny's first load takes minutes")
def test_anny_is_the_default_body():
    raw = Dressed(load_body(), "trousers", build=3).scan(4, faces=20_000)
    assert lengths(fit_body(raw.shape, keypoints=raw.keypoints).joints - raw.joints).mean() < 0.02
