import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wrap_cases import task

from homolog.generated.garment import spine_bones
from homolog.wrapping.skinning import skinned, unskinned
from homolog.wrapping.verdict import Verdict

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS)
def test_unskinning_undoes_skinning(seed):
    case, bones = task(vertices=300), spine_bones(np.random.default_rng(seed).normal(0, 0.3, (4, 3)))
    there = skinned(case.template.vertices, case.weights, bones)
    assert unskinned(there, case.weights, bones) == pytest.approx(case.template.vertices, abs=1e-9)


def test_unskinning_between_opposed_bones_stays_close():
    bones = np.array([np.eye(4), np.diag([-1.0, -1, 1, 1])])
    assert np.linalg.norm(unskinned(np.ones((1, 3)), np.array([[0.501, 0.499]]), bones)) < 2


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"on_scan": 0.45, "covered": 0.4}, "covers 40%"),
        ({"stretch": 0.5}, "stretched by 50%"),
        ({"astray": 0.2}, "20% of the template has twisted"),
        ({"flipped": 0.2}, "20.0% of the template's faces are flipped"),
        ({"color_agreement": 0.3, "shape_agreement": 0.3}, "correlation of only 0.30"),
    ],
)
def test_a_failure_names_its_measure(fault, words):
    good = {
        "on_scan": 1,
        "covered": 1,
        "stretch": 0.1,
        "flipped": 0,
        "color_agreement": 0.9,
        "shape_agreement": 0.8,
    }
    assert Verdict(**good).failure is None
    assert words in Verdict(**good | fault).failure
    assert Verdict(**good | fault).merit < Verdict(**good).merit
