"""Rigid fits. They find two scans of one object exactly, and tell a shape from its mirror image."""

from dataclasses import replace

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.alignment import (
    Similarity,
    axis_rotations,
    fit_similarity,
    point_to_plane_step,
    principal_axes,
)
from homolog.geometry.mesh import dots, lengths, unit
from homolog.geometry.neighbors import nearest_of_few
from homolog.geometry.spots import closest_spots
from homolog.registration.deformation import pair_up
from homolog.registration.fit import Fit, rigid_pose
from homolog.registration.hierarchy import Level

NORMAL_WEIGHT = 0.05  # the distance that counts as much as a unit difference between normals
REACH = 0.03  # a point this far from the target has half its say
NEARLY_RIGID = 0.03  # a fit that strays further from a similarity is not tried as one
SAME_OBJECT = 0.002  # the mean distance between two scans of one object, at most


def best_similarity(source: Level, target: Level) -> tuple[Similarity, float]:
    """For coarse levels of unit area, the best rigid move near their axes, and its misfit from 0 to 1."""
    rotations = axis_rotations(*(principal_axes(level.points, level.mass) for level in (source, target)))
    moves = Similarity(np.ones(len(rotations)), rotations, -rotations @ (source.mass @ source.points))
    for count, steps, kept in ((48, 4, 4), (250, 8, 1)):
        for _ in range(steps):
            moves, agreement = _icp_step(moves, source, count, target)
        best = np.argsort(-agreement)[:kept]
        moves = moves[best]
    return moves[0], 1 - float(agreement[best[0]])


def rigid_residual(fit: Fit) -> float:
    """How far the fit is from a similarity: the mean distance over the overlap, in the source's size."""
    rest, laid = fit.source.points, fit.laid.points
    return float(fit.shares @ lengths(fit_similarity(rest, laid, fit.shares)(rest) - laid)) / fit.scale


def as_one_object(fit: Fit) -> Fit | None:
    """The partial fit on the medium levels made rigid, if the two surfaces then coincide where they overlap.

    A smooth limb can be stretched over a longer one at little cost, so only this can tell where it was cut.
    """
    if rigid_residual(fit) > NEARLY_RIGID:
        return None
    source, mesh = fit.source, fit.pair.target.mesh
    move = fit_similarity(source.points, fit.laid.points, fit.shares)
    samples = source.vertices[: len(fit.pair.source.coarse)]
    points, seeds, moves = fit.pair.source.mesh.points[samples], fit.vertex_map()[samples], move[None]
    for _ in range(30):
        placed = moves(points)
        spots = closest_spots(mesh, placed[0], seeds)
        places, normals, seeds = spots.sample(mesh.points), unit(spots.sample(mesh.normals)), spots.vertices
        gaps, over = lengths(places - placed[0]), ~mesh.on_boundary[seeds]
        weights = over / (1 + (gaps / (3 * np.median(gaps) + 1e-9)) ** 2)
        under = places[None], normals[None], weights[None]
        moves = point_to_plane_step(moves, placed, *under, scaling=fit.pair.scale is None, damping=0.01)
    if not over.any() or gaps[over].mean() > SAME_OBJECT * moves.scale[0]:
        return None
    return pair_up(replace(fit, laid=rigid_pose(source, moves[0]), scale=float(moves.scale[0])))


def _icp_step(moves: Similarity, source: Level, count: int, target: Level) -> tuple[Similarity, Floats]:
    """k moves of the source's first nodes after one more step, and (k,) how well they agreed before it."""
    placed, normals = moves(source.points[:count]), moves.rotate(source.normals[:count])
    keys = np.concatenate([placed, NORMAL_WEIGHT * normals], axis=2)
    partners = nearest_of_few(
        queries=keys.reshape(-1, 6), points=np.hstack([target.points, NORMAL_WEIGHT * target.normals])
    )
    places, facing = (
        values[partners.reshape(len(keys), -1)] for values in (target.points, unit(target.normals))
    )
    heights = dots(places - placed, facing) / moves.scale[:, None]
    agreement = np.maximum(dots(unit(normals), facing), 0) ** 2 / (1 + (heights / REACH) ** 2)
    return point_to_plane_step(moves, placed, places, facing, agreement, scaling=False), agreement.mean(
        axis=1
    )
