import numpy as np
import pytest
from wrap_cases import posed, task

from homolog import HomologError, Shape
from homolog.io.rigs import read_bones, save_weights
from homolog.tables import read_numbers
from homolog.wrapping.wrap import wrap

CASE = task(vertices=300)
WEIGHTS, BONES, START = CASE.weights, CASE.bones, posed(CASE)
COUNT = len(START)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": WEIGHTS[1:], "bones": BONES}, f"has {COUNT} vertices; give a row for each vertex"),
        ({"weights": WEIGHTS.T, "bones": BONES}, "transpose them"),
        ({"weights": 2 * WEIGHTS, "bones": BONES}, "sum to 2, not to one"),
        ({"weights": WEIGHTS + np.array([2, -2, 0, 0]), "bones": BONES}, "negative weight"),
        ({"weights": WEIGHTS * np.nan, "bones": BONES}, "weights: some values are NaN"),
        ({"weights": [[1], [0, 1]], "bones": BONES}, "not an array of numbers"),
        ({"weights": WEIGHTS, "bones": BONES[1:]}, "3 bones, but the weights have 4 columns"),
        ({"weights": WEIGHTS, "bones": BONES[:, :3, :3]}, "give a 4 × 4 matrix"),
        ({"weights": WEIGHTS, "bones": BONES.mT}, "transpose each matrix"),
        ({"weights": WEIGHTS, "bones": BONES * [0, 1, 1, 1]}, "singular"),
        ({"weights": WEIGHTS}, "give the bones as well"),
        ({"weights": WEIGHTS, "bones": BONES, "start": START}, "give one of them"),
        ({"start": START[:-1]}, rf"the start has shape \({COUNT - 1}, 3\)"),
        ({"start": 0 * START}, "coincide"),
        ({"start": "missing.npy"}, "missing.npy: cannot be read"),
        ({"mask": [0, 1]}, "the mask has 2 values"),
        ({"mask": np.full(COUNT, 4)}, "the mask holds 4"),
        ({"mask": np.ones(COUNT, bool)}, "no vertex to fit"),
        ({"preset": "fast"}, "no preset 'fast'"),
        ({"preset": "published", "mask": np.zeros(COUNT)}, "no masks, landmarks"),
    ],
)
def test_bad_input_gets_one_line_with_its_cause(options, cause):
    with pytest.raises(HomologError, match=cause) as caught:
        wrap(CASE.template, CASE.scan, **options)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("template", "cause"), [(Shape(START), "needs faces"), ("dress.obj", "give a Shape")]
)
def test_a_template_is_a_mesh(template, cause):
    with pytest.raises(HomologError, match=cause):
        wrap(template, CASE.scan)


@pytest.mark.parametrize("columns", [4, 16])
def test_bones_may_be_a_table(tmp_path, columns):
    np.savetxt(tmp_path / "bones.txt", BONES.reshape(-1, columns))
    assert read_bones(tmp_path / "bones.txt") == pytest.approx(BONES)


def test_damaged_bones_are_refused(tmp_path):
    (tmp_path / "bones.npy").write_bytes(b"\x93NUMPY\x01\x00 and no more")
    with pytest.raises(HomologError, match=r"bones\.npy: it is not a whole array"):
        read_bones(tmp_path / "bones.npy")


@pytest.mark.parametrize("name", ["weights.npy", "weights.csv", "weights.txt"])
def test_weights_come_back_from_their_file(tmp_path, name):
    save_weights(WEIGHTS, tmp_path / name)
    assert read_numbers(tmp_path / name) == pytest.approx(WEIGHTS, abs=1e-6)
