"""Sliding semilandmarks to where the thin-plate spline from the reference bends least."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from homolog.arrays import Floats, Indices
from homolog.errors import MapError
from homolog.geometry.mesh import lengths, unit
from homolog.geometry.spots import Spots
from homolog.transfer.locator import Locator

MAX_LANDMARKS = 3000
MOST_ROUNDS = 12
SETTLED = 1e-3  # a round that removes less than this share of the energy is the last
DAMPING = 1e-6


def bending_matrix(reference: Floats) -> Floats:
    """The (k, k) matrix B for which trace(YᵀBY) is the bending energy of the spline from `reference` to Y."""
    points = reference - reference.mean(axis=0)
    points = points / (np.abs(points).max() or 1.0)
    left, sizes, _ = np.linalg.svd(np.column_stack([np.ones(len(points)), points]))
    bent = left[:, int((sizes > 1e-9 * sizes[0]).sum()) :]  # the functions with no affine part
    return bent @ np.linalg.pinv(bent.T @ -cdist(points, points) @ bent, rcond=1e-10, hermitian=True) @ bent.T


def slid(
    reference: Floats,
    spots: Spots,
    locator: Locator,
    *,
    on_surface: Indices,
    paths: Sequence[tuple[Indices, Floats]],
) -> Floats:
    """(k, 3) the spots' positions after sliding. The energy never rises.

    Args:
        reference: (k, 3) the same landmarks on the other shape.
        on_surface: those that slide any way over the locator.
        paths: for each curve, the landmarks that slide on it and its (m, 3) polyline.
    """
    if len(reference) > MAX_LANDMARKS:
        raise MapError(f"landmarks: {len(reference):,} are too many to slide; use at most {MAX_LANDMARKS:,}.")
    bending, vertices = bending_matrix(reference), locator.shape.vertices
    start, moving = spots.sample(vertices), np.concatenate([on_surface, *(rows for rows, _ in paths)])

    def energy(points: Floats) -> float:
        centred = points - start.mean(axis=0)
        return float(np.sum(centred * (bending @ centred)))

    points = start
    for _ in range(MOST_ROUNDS if len(moving) and bending.any() else 0):
        step, before = (
            _best_step(bending, points, *_freedoms(points, spots, locator, on_surface, paths)),
            energy(points),
        )
        for share in 0.5 ** np.arange(6):
            trial = points + share * step
            for rows, line in paths:
                trial[rows] = _on_polyline(trial[rows], line)[0]
            landed = locator.walk(trial, spots.vertices)
            trial[moving] = landed.sample(vertices)[moving]
            if energy(trial) < before:
                points, spots = trial, landed
                break
        if energy(points) >= (1 - SETTLED) * before:
            break
    return points


def _freedoms(
    points: Floats,
    spots: Spots,
    locator: Locator,
    on_surface: Indices,
    paths: Sequence[tuple[Indices, Floats]],
) -> tuple[Indices, Floats]:
    """Each way that a landmark may move: (d,) the landmark, and (d, 3) the direction."""
    tangents = np.linalg.svd(locator.normals(spots)[on_surface, None])[2]
    along = [_on_polyline(points[rows], line)[1] for rows, line in paths]
    owners = np.concatenate([on_surface, on_surface, *(rows for rows, _ in paths)])
    return owners, np.vstack([tangents[:, 1], tangents[:, 2], *along])


def _best_step(bending: Floats, points: Floats, owners: Indices, directions: Floats) -> Floats:
    stiffness = bending[np.ix_(owners, owners)] * (directions @ directions.T)
    stiffness += DAMPING * np.diag(bending).mean() * np.eye(len(owners))
    force = np.einsum("ij,ij->i", (bending @ (points - points.mean(axis=0)))[owners], directions)
    step = np.zeros_like(points)
    np.add.at(step, owners, -np.linalg.solve(stiffness, force)[:, None] * directions)
    return step


def _on_polyline(points: Floats, line: Floats) -> tuple[Floats, Floats]:
    """The closest point of a polyline to each of the (p, 3) points, and its direction there."""
    runs, offsets = np.diff(line, axis=0), points[:, None] - line[:-1]
    shares = np.clip(np.einsum("psi,si->ps", offsets, runs) / np.maximum(lengths(runs) ** 2, 1e-300), 0, 1)
    best = lengths(offsets - shares[..., None] * runs).argmin(axis=1)
    return line[best] + shares[np.arange(len(points)), best, None] * runs[best], unit(runs[best])
