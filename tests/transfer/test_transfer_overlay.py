"""Shapes that lie on each other: clothes on a body, and a wrap on its scan."""

from dataclasses import replace

import numpy as np
import pytest
from simple_shapes import creature, grid, mesh_of

import homolog
from homolog.transfer import carry_weights, overlay
from homolog.transfer.overlaying import sharpened


def leg(centre, radius, height):
    """An upright tube, whose radius is a function of the height."""
    sheet = grid(25, 30, width=2 * np.pi, height=height)
    angle, up, _ = sheet.vertices.T
    return homolog.Shape(
        np.column_stack([centre + radius(up) * np.cos(angle), radius(up) * np.sin(angle), up]), sheet.faces
    )


def joined(one, other):
    faces = np.vstack([one.faces, other.faces + len(one.vertices)])
    return homolog.Shape(np.vstack([one.vertices, other.vertices]), faces)


def true_weights(shape):
    """A thigh and a shin for each leg."""
    thigh, left = np.clip(shape.vertices[:, 2] - 0.1, 0, 1), shape.vertices[:, 0] < 0
    return np.column_stack([bone * side for bone in (thigh, 1 - thigh) for side in (left, ~left)])


@pytest.mark.parametrize(
    "gap",
    [lambda up: 0.02, lambda up: 0.07, lambda up: np.maximum(0.005, 0.09 - 0.12 * up)],
    ids=["loose", "baggy", "flared"],
)
def test_trousers_take_the_weights_of_the_leg_inside_them(gap):
    body = joined(*(leg(x, lambda up: 0.08, 1.8) for x in (-0.2, 0.2)))
    trousers = joined(*(leg(x, lambda up: 0.08 + gap(up), 1.0) for x in (-0.2, 0.2)))
    weights = carry_weights(overlay(body, trousers), true_weights(body))
    assert np.abs(weights - true_weights(trousers)).max() < 0.02


def test_a_column_of_row_numbers_is_no_bone():
    sheet = grid(3, 3)
    with pytest.raises(homolog.HomologError, match="numbers the rows"):
        carry_weights(overlay(sheet, sheet), np.column_stack([np.arange(9), np.ones(9)]))


def test_a_suit_takes_the_weights_of_the_body_under_it():
    body = creature(1).shape
    suit = body.with_vertices(body.vertices + 0.03 * np.ptp(body.vertices) * mesh_of(body).normals)
    weights = np.exp(-3 * body.vertices / np.ptp(body.vertices))
    weights /= weights.sum(axis=1, keepdims=True)
    assert np.abs(carry_weights(overlay(body, suit), weights) - weights).mean() < 0.005


@pytest.mark.parametrize("shift", [0.08, 0.2, 3])
def test_a_shape_that_only_stands_near_another_is_refused(shift):
    body = creature(1).shape
    with pytest.raises(homolog.HomologError, match="does not lie on"):
        overlay(body, body.with_vertices(body.vertices + shift * np.ptp(body.vertices)))


def test_a_wraps_slip_is_kept_where_a_matchs_is_erased():
    shape = creature(0, 800).shape
    settings = homolog.wrap(shape, shape, start=shape.vertices).correspondence.settings
    slip = np.random.default_rng(0).normal(0, 0.003 * np.ptp(shape.vertices), shape.vertices.shape)
    slipped = replace(overlay(shape.with_vertices(shape.vertices + slip), shape), source=shape)
    erased = sharpened(replace(slipped, settings={"command": "match"}))
    np.testing.assert_allclose(erased.points, shape.vertices, atol=1e-6)
    for found in (slipped, replace(slipped, settings=settings)):
        np.testing.assert_array_equal(sharpened(found.inverse()).points, found.inverse().points)
        np.testing.assert_array_equal(sharpened(found).points, slipped.points)
