"""Procrustes analysis and principal components, against SciPy's fits and the covariance's eigenvectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation
from simple_shapes import rotation

from homolog.morphometrics.procrustes import centroid_size, procrustes_mean, superimpose
from homolog.morphometrics.shape_space import ShapeSpace, medoids


def collection(seed, count=9, points=14):
    rng = np.random.default_rng(seed)
    shapes = rng.normal(size=(points, 3)) + 0.1 * rng.normal(size=(count, points, 3))
    return np.array([rng.uniform(0.1, 9) * each @ rotation(i) + i for i, each in enumerate(shapes)])


def space_of(points):
    return ShapeSpace.of(points, np.ones(len(points), bool), like=points[0])


def gower(points):
    """Each specimen is turned to the mean of the others in its turn, with no consensus in between."""
    units = points - points.mean(axis=1, keepdims=True)
    units /= np.linalg.norm(units, axis=(1, 2), keepdims=True)
    for i in list(range(len(units))) * 12:
        units[i] = Rotation.align_vectors(units.sum(axis=0) - units[i], units[i])[0].apply(units[i])
    return units


@given(st.integers(0, 1000))
def test_scores_variance_and_distances_are_those_of_an_independent_analysis(seed):
    points = collection(seed)
    space, rows = space_of(points), gower(points).reshape(len(points), -1)
    pole = rows.mean(axis=0) / np.linalg.norm(rows.mean(axis=0))
    tangent = rows @ (np.eye(len(pole)) - np.outer(pole, pole))
    variance, axes = (each[..., ::-1][..., :8] for each in np.linalg.eigh(np.cov(tangent.T)))
    np.testing.assert_allclose(space.variance, variance, rtol=1e-6)
    np.testing.assert_allclose(np.abs(space.scores), np.abs((tangent - tangent.mean(0)) @ axes), atol=1e-6)
    np.testing.assert_allclose(space.distances, squareform(pdist(tangent)), atol=1e-7)
    np.testing.assert_allclose(space.sizes, np.sqrt(14 * points.var(axis=1).sum(axis=1)))


def test_the_order_of_the_specimens_changes_no_score():
    points = collection(3)
    np.testing.assert_allclose(space_of(points[::-1]).scores[::-1], space_of(points).scores, atol=1e-7)


def test_a_specimen_that_does_not_count_is_projected_and_found_to_be_an_outlier():
    points = collection(4)
    points[-1] = np.random.default_rng(0).normal(size=points[0].shape)
    space = ShapeSpace.of(points, np.arange(9) < 8, like=points[0])
    np.testing.assert_allclose(space.scores[:-1], space_of(points[:-1]).scores, atol=1e-9)
    assert space.outliers[-1] and space.outliers.sum() <= 2


def test_copies_of_one_shape_have_no_components_and_no_outliers():
    space = space_of(np.array([collection(0)[0] @ rotation(seed) for seed in range(3)]))
    assert space.scores.shape == (3, 0) and not space.outliers.any()


def test_the_first_medoids_are_one_from_each_cluster():
    places = np.concatenate([centre + np.linspace(-1, 1, 5) for centre in (0, 20, 50)])
    distances = np.abs(places - places[:, None])
    assert sorted(medoids(distances, np.arange(15), 3) // 5) == [0, 1, 2]
    assert sorted(medoids(distances, np.array([1, 6]), 3)) == [1, 6]


def test_the_mean_of_moved_copies_with_gaps_is_the_shape_itself():
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(30, 3))
    copies = [10.0**seed * (shape @ rotation(seed) + seed) for seed in range(5)]
    for copy in copies:
        copy[rng.choice(30, 6)] = np.nan
    start = shape + 0.3 * rng.normal(size=shape.shape)
    mean = procrustes_mean(lambda: copies, start)
    assert procrustes(mean, shape)[2] < 1e-12
    assert centroid_size(mean) == pytest.approx(1)
    np.testing.assert_allclose(
        superimpose(start, mean), (start - start.mean(axis=0)) / centroid_size(start), atol=1e-9
    )


def test_the_mean_of_two_is_equally_far_from_both_and_nothing_is_reflected():
    one, other = np.random.default_rng(1).normal(size=(2, 12, 3)) * [[[1]], [[0.3]]]
    pair = [one, 7 * (one + other) @ rotation(1)]
    mean = procrustes_mean(lambda: pair, one)
    assert procrustes(mean, pair[0])[2] == pytest.approx(procrustes(mean, pair[1])[2])
    assert np.abs(superimpose(one * (-1, 1, 1), one) - one).max() > 0.5
