"""Refining a landmark on fine detail: the template's surface round it is shifted to where it fits best.

A map is smooth, and is found on coarse copies of the shapes. A patch is at their full resolution, and owes
nothing to its neighbours. It is only shifted: one that may also turn slides round any bump.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices
from homolog.compute import thread_count
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.mesh import dots, lengths, unit
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.spots import Spots
from homolog.maps.correspondence import Correspondence
from homolog.morphometrics.procrustes import MIRROR, procrustes_distance
from homolog.transfer.locator import Locator

SAMPLES = 120_000  # spread over each shape
# A patch is so many of the samples nearest its landmark, from among only the first so many.
FINE = ((50, 6000), (50, 20_000), (50, 50_000), (50, SAMPLES))  # each of these says where the landmark is
BROAD = (150, 3500)  # this says how well the shapes fit there
WIDE, NARROW = (300, 1000), (80, 8000)  # the map's image of these says how the others are turned and scaled
BENT = np.radians(30)  # where those two differ by more, there is a joint, and only the narrow one holds
POSED = 0.28  # the Procrustes distance beyond which two shapes differ in pose, and the map knows best
STEPS, AT_REST = 12, 0.005  # of ICP; a patch stops when it moves by less than this share of its radius
NORMAL_WEIGHT = 0.025  # what a unit of difference in normals counts, as a distance on a unit-area shape
TETHER = 0.05  # of a sample to its partner, beside that to its partner's plane


@dataclass(frozen=True, eq=False)
class Samples:
    """Spots on a shape, of which any first few are spread over all of it."""

    locator: Locator

    @cached_property
    def spots(self) -> Spots:
        """They go by the faces' sizes and shapes alone, so the file's order and frame don't move them."""
        rng, shape = np.random.default_rng(0), self.locator.shape
        if shape.is_cloud:
            return Spots.at_vertices(rng.permutation(len(shape.vertices))[:SAMPLES])
        areas = self.locator.mesh.face_areas
        order = np.argsort(areas, kind="stable")
        places = (rng.permutation(SAMPLES) + 0.5) / SAMPLES * areas.sum()
        faces = order[np.searchsorted(np.cumsum(areas[order]), places)]
        corners = shape.vertices[shape.faces[faces]]
        ranks = lengths(corners - corners.mean(axis=1, keepdims=True)).argsort(axis=1).argsort(axis=1)
        weights = np.take_along_axis(rng.dirichlet(np.ones(3), SAMPLES), ranks, axis=1)
        return Spots(faces, shape.faces[faces], weights)

    @cached_property
    def points(self) -> Floats:
        return self.spots.sample(self.locator.shape.vertices)

    @cached_property
    def normals(self) -> Floats:
        return self.locator.normals(self.spots)

    def partners(self, points: Floats, normals: Floats) -> tuple[Floats, Indices]:
        """For (..., 3) points, the distance in place and normal to the closest sample, and that sample."""
        return self._tree.query(self._keys(points, normals), eps=0.5, workers=thread_count())

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._keys(self.points, self.normals), balanced_tree=False)

    def _keys(self, points: Floats, normals: Floats) -> Floats:
        return np.concatenate([points, NORMAL_WEIGHT * np.sqrt(self.locator.mesh.area) * normals], axis=-1)


def fit_patches(
    found: Correspondence, images: Floats, landmarks: Floats, target: Samples
) -> tuple[Floats, Floats]:
    """Where patches of s sizes put (k, 3) points of a map's source, and how badly the shapes fit there.

    They start from the (v, 3) `images` of its vertices, where the map has a match.

    Returns:
        (s, k, 3) places near the target, and (k,) misfits in its units. For a cloud or another pose, s is 0.
    """
    source = Samples(Locator(found.source))
    images, side = (
        source.spots.sample(np.where(found.matched[:, None], images, np.nan)),
        MIRROR if found.mirrored else 1,
    )
    kept = np.flatnonzero(~np.isnan(images[:, 0]))
    points, images, landmarks = side * source.points[kept], images[kept], side * landmarks
    if len(kept) < WIDE[0]:
        return np.empty((0, *landmarks.shape)), np.full(len(landmarks), np.ptp(found.target.vertices))

    def patches(count: int, among: int) -> tuple[Indices, Floats]:
        gaps, rows = k_nearest(queries=landmarks, points=points[:among], k=count)
        weights = np.exp(-2 * (gaps / (gaps[:, -1:] + 1e-100)) ** 2)
        return rows, weights / weights.sum(axis=1, keepdims=True)

    def motions_of(size: tuple[int, int]) -> tuple[Floats, Floats]:
        rows, weights = patches(*size)
        return _motions(points[rows], images[rows], weights)

    strain = motions_of(BROAD)[1]
    is_posed = procrustes_distance(points[: WIDE[1]], images[: WIDE[1]]) > POSED
    if is_posed or found.source.is_cloud or found.target.is_cloud:
        return np.empty((0, *landmarks.shape)), strain
    wide, narrow = motions_of(WIDE)[0], motions_of(NARROW)[0]
    traces = 3 * dots(unit(wide.reshape(-1, 9)), unit(narrow.reshape(-1, 9)))  # of the rotation between them
    motions = np.where((traces < 1 + 2 * np.cos(BENT))[:, None, None], narrow, wide)
    landed = found.pull(target.locator.vertex_normals)

    def fit(size: tuple[int, int]) -> tuple[Floats, Floats]:
        rows, weights = patches(*size)
        spots = source.spots[kept[rows.ravel()]]
        arms = (points[rows] - landmarks[:, None]) @ motions
        normals = unit(side * source.locator.normals(spots).reshape(arms.shape) @ motions)
        # Two open sheets may be wound against each other.
        agreement = dots(weights, dots(normals, spots.sample(landed).reshape(arms.shape)))
        normals *= np.where(agreement < -0.5, -1, 1)[:, None, None]
        return _shift(arms, normals, weights, np.einsum("km,kmi->ki", weights, images[rows] - arms), target)

    return np.array([fit(size)[0] for size in FINE]), np.sqrt(strain * fit(BROAD)[1])


def _motions(points: Floats, images: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The (k, 3, 3) scaled rotations of rows that take (k, m, 3) patches to their images, and RMS gaps."""
    moves = [fit_similarity(*each) for each in zip(points, images, weights, strict=True)]
    gaps = lengths(images - [move(patch) for move, patch in zip(moves, points, strict=True)])
    return np.array([move.scale * move.rotation.T for move in moves]), _rms(gaps, weights)


def plane_metrics(normals: Floats, others: Floats, weights: Floats, misfits: Floats) -> Floats:
    """(..., 3, 3) how ICP weighs offsets to partners, given both normals and each gap over the usual one."""
    planes = unit(normals + others)
    robust = weights / (1 + (misfits / 2) ** 2)
    return robust[..., None, None] * (planes[..., None] * planes[..., None, :] + TETHER * np.eye(3))


def _shift(
    arms: Floats, normals: Floats, weights: Floats, places: Floats, target: Samples
) -> tuple[Floats, Floats]:
    """The (k, 3) `places` and RMS gaps after ICP of patches whose samples lie at (k, m, 3) `arms`."""
    places, misfits, rows = places.copy(), np.empty(len(places)), np.arange(len(places))
    least = AT_REST * _rms(lengths(arms), weights)
    for _ in range(STEPS):
        moved = places[rows, None] + arms[rows]
        gaps, partners = target.partners(moved, normals[rows])
        usual = np.median(gaps, axis=1, keepdims=True) + 1e-100
        metrics = plane_metrics(normals[rows], target.normals[partners], weights[rows], gaps / usual)
        forces = np.einsum("kmij,kmj->ki", metrics, target.points[partners] - moved)
        steps = np.linalg.solve(metrics.sum(axis=1), forces[..., None])[..., 0]
        places[rows], misfits[rows] = places[rows] + steps, _rms(gaps, weights[rows])
        if not len(rows := rows[lengths(steps) > least[rows]]):
            break
    return places, misfits


def _rms(values: Floats, weights: Floats) -> Floats:
    return np.sqrt(dots(weights, values**2))
