from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from simple_shapes import grid
from wrap_cases import edge_lengths, misses, plain, posed, task

from homolog.errors import SettingsError
from homolog.geometry.mesh import Mesh
from homolog.wrapping.published.shape_transfer import transferred_shape
from homolog.wrapping.settings import PRESETS, Recipe
from homolog.wrapping.wrap import wrap

CASE = task(vertices=900)
BRIEF = {"coarse_steps": 50, "intrinsic_steps": 15}


@cache
def briefly(name):
    return wrap(CASE.template, CASE.scan, start=posed(CASE), preset=replace(PRESETS[name], **BRIEF))


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_brings_the_template_closer(name):
    errors = [misses(points, CASE.truth).mean() for points in (briefly(name).vertices, posed(CASE))]
    assert errors[0] < 0.8 * errors[1]
    assert briefly(name).correspondence.settings["field"] == PRESETS[name].field


@pytest.mark.parametrize("name", [name for name in PRESETS if name != "published"])
def test_an_ablation_changes_its_own_stage(name):
    assert np.array_equal(briefly(name).coarse, briefly("published").coarse) == name.endswith("s2")
    assert not np.allclose(briefly(name).vertices, briefly("published").vertices)


def test_colour_helps_and_notex_ignores_it():
    bare = wrap(plain(CASE.template), plain(CASE.scan), start=posed(CASE), preset=Recipe(**BRIEF))
    assert np.array_equal(bare.vertices, briefly("notex").vertices)
    assert misses(briefly("published").vertices, CASE.truth).mean() < misses(bare.vertices, CASE.truth).mean()


def test_shape_transfer_between_equal_embeddings_gives_the_scan():
    flat = grid(12, 12)
    bent = flat.vertices + np.sin(3 * flat.vertices[:, :1]) * [0, 0, 0.3]
    found = transferred_shape(
        Mesh(flat.vertices, flat.faces), Mesh(bent, flat.faces), flat.vertices, flat.vertices
    )
    assert found == pytest.approx(bent, abs=1e-8)


@pytest.mark.parametrize(
    "bad", [{"field": "mlp"}, {"refinement": "icp"}, {"coarse_steps": -1}, {"coarse_steps": 2.5}]
)
def test_a_recipe_refuses_what_it_cannot_run(bad):
    with pytest.raises(SettingsError, match=next(iter(bad))):
        Recipe(**bad)


def test_shorter_rest_edges_hold_the_coarse_fit_back():
    recipe = Recipe(field="vertices", refinement="none", coarse_steps=60)
    fits = (
        wrap(CASE.template, CASE.scan, start=posed(CASE), preset=recipe, rest=size * CASE.template.vertices)
        for size in (0.5, 1)
    )
    tight, usual = (edge_lengths(fit.coarse, CASE.template.faces).mean() for fit in fits)
    assert tight < 0.99 * usual
