"""How groups of points, and the surface round each vertex, have turned and stretched."""

from typing import TYPE_CHECKING

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape

if TYPE_CHECKING:
    from scipy import sparse

_NEIGHBOURS = 10  # of a cloud's point
_RINGS = 4  # over which gradients are averaged, so that a long offset does not magnify the mesh's noise
_STIFFNESS = 0.02  # where a patch has less than this share of its spread, it only turns and scales
_BLOCK = 100_000


def moments(before: Floats, after: Floats, weights: Floats) -> Floats:
    """(..., 6, 6) the weighted second moments of (..., k, 3) points' old and new places about their means."""
    both = np.concatenate([before, after], axis=-1)
    both -= (weights @ both)[..., None, :] / (weights.sum() or 1.0)
    return (both * weights[:, None]).swapaxes(-1, -2) @ both


def covariance(moments: Floats) -> Floats:
    """(..., 3, 3) of the new places with the old."""
    return moments[..., 3:, :3]


def spreads(moments: Floats) -> tuple[Floats, Floats]:
    """(...) the squared distances of the old places from their mean, and of the new."""
    squares = np.diagonal(moments, axis1=-2, axis2=-1)
    return squares[..., :3].sum(axis=-1), squares[..., 3:].sum(axis=-1)


def handedness(moments: Floats) -> int:
    """-1 if the groups with these (g, 6, 6) moments have clearly been mirrored, and otherwise 1."""
    old, new = spreads(moments)
    volumes = np.sqrt(np.abs(np.linalg.det(moments[:, :3, :3]) * np.linalg.det(moments[:, 3:, 3:])))
    margin = 0.25 * volumes.sum() + 1e-9 * ((old * new) ** 1.5).sum()
    return -1 if np.linalg.det(covariance(moments)).sum() < -margin else 1


def closest_turns(matrices: Floats, *, hand: int = 1) -> Floats:
    """The rotations nearest to (..., 3, 3) matrices; with a `hand` of -1, the reflections."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= hand * np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def turned(directions: Floats, before: Floats, after: Floats) -> Floats:
    """One direction a point, rotated as that point's neighbourhood was on its way to `after`."""
    before, after = (points / (np.abs(points).max() or 1) for points in (before, after))  # lest they overflow
    groups, result = _neighbourhoods(before), np.empty(directions.shape)
    for block in (slice(start, start + _BLOCK) for start in range(0, len(before), _BLOCK)):
        near = groups[block]
        turns = closest_turns(covariance(moments(before[near], after[near], np.ones(near.shape[1]))))
        result[block] = np.einsum("nij,nj->ni", turns, directions[block])
    return result


def deformation_gradients(before: Floats, shape: Shape) -> Floats:
    """(n, 3, 3) what becomes of an offset from each vertex, as they move from `before` to the shape's places.

    An affine motion of the whole is found exactly. Copies of a vertex, as along a seam, get one matrix.
    """
    old, new = (points - points.mean(axis=0) for points in (before, shape.vertices))
    old_size, new_size = (np.abs(points).max() or 1.0 for points in (old, new))
    old, new = old / old_size, new / new_size
    linear, _, rank, _ = np.linalg.lstsq(old, new, rcond=1e-4)
    if rank == 3 and np.abs(old @ linear - new).max() < 1e-6:
        return np.broadcast_to(linear.T * new_size / old_size, (len(old), 3, 3))
    _, first, labels = np.unique((before + 0.0).view("V24").ravel(), return_index=True, return_inverse=True)
    groups = first[_neighbourhoods(old[first])] if shape.is_cloud else shape.faces
    gather, blur = _averages(labels[groups], len(first))
    own = moments(old[groups], new[groups], np.ones(groups.shape[1])).reshape(-1, 36)
    rings = gather @ own + 1e-12 * own.mean(axis=0)  # a vertex in no face goes with the whole
    hand = handedness(_blurred(blur, rings).reshape(-1, 6, 6))
    gradients = _blurred(blur, _fitted_gradients(rings.reshape(-1, 6, 6), hand).reshape(-1, 9))
    return gradients.reshape(-1, 3, 3)[labels] * new_size / old_size


def _fitted_gradients(moments: Floats, hand: int) -> Floats:
    """(g, 3, 3) the least-squares linear maps, drawn towards similarities where the groups are flat."""
    old, new = (np.maximum(each, 1e-100)[:, None, None] for each in spreads(moments))
    similarities = np.sqrt(new / old) * closest_turns(covariance(moments), hand=hand)
    inverses = np.linalg.inv(moments[:, :3, :3] + _STIFFNESS * old * np.eye(3))
    return (covariance(moments) + _STIFFNESS * old * similarities) @ inverses


def _neighbourhoods(points: Floats) -> Indices:
    from scipy.spatial import KDTree

    return KDTree(points).query(points, k=range(1, min(_NEIGHBOURS, len(points)) + 1))[1]


def _averages(groups: Indices, count: int) -> "tuple[sparse.csr_array, sparse.csr_array]":
    """The matrices that give each vertex the mean of its (g, k) groups, and of those groups' vertices."""
    from scipy import sparse

    starts = np.arange(0, groups.size + 1, groups.shape[1])
    members = sparse.csr_array((np.ones(groups.size), groups.ravel(), starts), (len(groups), count))
    counts = members.sum(axis=0)
    gather = sparse.diags_array(1 / np.maximum(counts, 1)) @ members.T
    return gather, gather @ members / groups.shape[1] + sparse.diags_array(1.0 * (counts == 0))


def _blurred(blur: "sparse.csr_array", values: Floats) -> Floats:
    for _ in range(_RINGS):
        values = blur @ values
    return values
