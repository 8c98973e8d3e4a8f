"""Rigid alignment: principal axes, and the similarity that brings points closest to others."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.mesh import Mesh, dots, lengths

# What a step of ICP costs in rotation, translation and scale. It settles motions that a surface leaves open.
DAMPING = np.diag([1e-3] * 3 + [5e-3] * 3 + [5e-3])


@dataclass(frozen=True, eq=False)
class Similarity:
    """x ↦ scale · rotation · x + translation. With a first axis on all three, it is k of them."""

    scale: Floats
    rotation: Floats
    translation: Floats

    def __call__(self, points: Floats) -> Floats:
        """(n, 3) or (k, n, 3) points, moved."""
        return self.scale[..., None, None] * self.rotate(points) + self.translation[..., None, :]

    def __getitem__(self, which: int | Indices | None) -> "Similarity":
        return Similarity(self.scale[which], self.rotation[which], self.translation[which])

    def rotate(self, vectors: Floats) -> Floats:
        return vectors @ self.rotation.mT


def principal_axes(points: Floats, weights: Floats | None = None) -> Floats:
    """(3, 3) a right-handed frame in columns, longest axis first. It turns with the (n, 3) points."""
    weights = np.ones(len(points)) if weights is None else weights
    centred = points - weights @ points / weights.sum()
    axes = np.linalg.eigh((centred.T * weights) @ centred)[1][:, ::-1]
    along = centred @ axes
    axes = axes * np.where(weights @ (along * along * along) < 0, -1, 1)
    return axes * [1, 1, np.sign(np.linalg.det(axes))]


def axis_rotations(ours: Floats, theirs: Floats) -> Floats:
    """(24, 3, 3) every rotation that lines up one (3, 3) frame's axes with another's."""
    return theirs @ Rotation.create_group("O").as_matrix() @ ours.T


def fit_similarity(points: Floats, places: Floats, weights: Floats | None = None) -> Similarity:
    """The similarity that turns (n, 3) points closest to their places, and gives them the same spread."""
    shares = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
    both = np.concatenate([points.T, places.T], dtype=float)
    middles = both @ shares
    both -= middles[:, None]
    covariance = (both * shares) @ both.T
    (left, _, right), spreads = (
        np.linalg.svd(np.nan_to_num(covariance[3:, :3])),
        covariance.diagonal().tolist(),
    )
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    rotation = left @ right
    scale = ((sum(spreads[3:]) + 1e-30) / (sum(spreads[:3]) + 1e-30)) ** 0.5
    return Similarity(np.array(scale), rotation, middles[3:] - scale * rotation @ middles[:3])


def point_to_plane_step(
    moves: Similarity,
    placed: Floats,
    places: Floats,
    normals: Floats,
    weights: Floats,
    *,
    scaling: bool,
    damping: float = 1.0,
) -> Similarity:
    """k similarities after one step of ICP.

    They have put points at the (k, n, 3) `placed`, whose partners have `places` and `normals`.
    """
    shares = (weights + 1e-12) / (weights + 1e-12).sum(axis=1, keepdims=True)
    centres = (shares[:, None] @ placed)[:, 0]
    arms = placed - centres[:, None]
    sizes = np.sqrt((shares * dots(arms, arms)).sum(axis=1, keepdims=True)) + 1e-12
    arms /= sizes[..., None]
    rows = np.concatenate(
        [np.cross(arms, normals), normals, scaling * dots(arms, normals)[..., None]], axis=2
    )
    weighted, heights = (shares[..., None] * rows).mT, dots(places - placed, normals) / sizes
    step = np.linalg.solve(weighted @ rows + damping * DAMPING, weighted @ heights[..., None])[..., 0]
    turn, growth = Rotation.from_rotvec(step[:, :3]).as_matrix(), np.exp(step[:, 6])
    shift = growth[:, None] * dots(turn, (moves.translation - centres)[:, None]) + sizes * step[:, 3:6]
    return Similarity(moves.scale * growth, turn @ moves.rotation, centres + shift)


def size_of(points: Floats, rest: Mesh, among: Mask | None = None) -> float:
    """How many times larger than `rest` the mesh is at (n, 3) `points`: the median ratio of its edges."""
    edges = rest.edges if among is None else rest.edges[among[rest.edges].all(axis=1)]
    now, before = (lengths(np.subtract(*places.take(edges.T, axis=0))) for places in (points, rest.points))
    return float(np.median(now / np.maximum(before, 1e-30))) if len(edges) else 1.0
