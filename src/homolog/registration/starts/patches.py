"""Starts from local shape: a bump of the source is put on each like bump of the target, at every scale.

The patch round a bump is rigid even if the shape is not, and it is all that the two shapes need share. So
this finds a face on a bust, and two parts that only overlap. The loop then grows the overlap from the patch.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices
from homolog.compute import in_parallel, kernel
from homolog.geometry.alignment import Similarity, point_to_plane_step
from homolog.geometry.arap import Pose
from homolog.geometry.mesh import dots, lengths, tangent_part, unit
from homolog.lanes import load, repeated, row_sum, total
from homolog.registration.deformation import GLANCE, SCALES, Stage, relax
from homolog.registration.fit import Fit, Partners, rigid_pose
from homolog.registration.hierarchy import RUNG, Hierarchy
from homolog.registration.pair import Pair
from homolog.registration.partners import Nodes
from homolog.registration.starts.anchors import Start

WIDTHS = (-13, -10)  # the rungs at which the source's bumps are sought
RADIUS = 6.0  # of a patch, in widths
BUMPS = 14  # at each width
ROLLS = 10
POINTS = 48  # in a patch
REACH = 0.1  # how far from the target a point still agrees with it, in patch radii
SIFTS = (
    (POINTS // 3, 150),
    (POINTS, 20),
)  # by so many of its points, a patch keeps so many placements for ICP
KEPT = 3  # of those, as starts
GROW = Stage(GLANCE.nodes, (30, 100, 300), 6, momentum=0.6, reach=0.1, trip=GLANCE.trip)


@dataclass(frozen=True, eq=False)
class Bumps:
    """k medium nodes where a shape is more convex or concave than round about, at some width.

    Attributes:
        heights: (k,) curvature times width, which does not depend on scale.
        frames: (k, 3, 3) in columns: a direction along the surface, another, and the normal.
    """

    nodes: Indices
    heights: Floats
    frames: Floats

    @staticmethod
    def of(shape: Hierarchy, rung: int, count: int) -> "Bumps":
        level, width = shape.medium, RUNG**rung
        curvatures = np.column_stack([shape.curvature(rung), shape.curvature(rung + 3)])
        here, around = width * level.pool(shape.fine, curvatures).T
        starts, neighbors = level.weights.indptr[:-1], level.weights.indices
        strength = np.abs(here - around) + 0.2 * np.abs(here)
        peaks = np.flatnonzero(strength >= np.maximum.reduceat(strength[neighbors], starts))
        nodes = peaks[np.argsort(-strength[peaks], kind="stable")[:count]]
        normals = unit(level.smooth(level.normals, width**-2)[nodes])
        first = unit(tangent_part(level.points[0] + level.points[1] / 3 - level.points[nodes], normals))
        return Bumps(nodes, here[nodes], np.stack([first, np.cross(normals, first), normals], axis=2))


def patches(pair: Pair) -> list[Start]:
    """The few best placements of the patch round each of the source's bumps."""
    lowest, highest = np.log(SCALES if pair.scale is None else (pair.scale,) * 2) / np.log(RUNG)
    shifts = range(round(lowest), round(highest) + 1) if pair.scale else range(round(lowest) + 1, 1)
    rungs = sorted({width + shift for width in WIDTHS for shift in shifts})
    in_parallel(pair.target.curvature, range(rungs[0] // 2 * 2, rungs[-1] + 5, 2))
    theirs = dict(
        zip(rungs, in_parallel(lambda rung: Bumps.of(pair.target, rung, 2 * BUMPS), rungs), strict=True)
    )

    def at_width(width: int) -> list[Start]:
        return _starts(pair, width, {pair.scale or RUNG**shift: theirs[width + shift] for shift in shifts})

    return [start for starts in in_parallel(at_width, WIDTHS) for start in starts]


def _starts(pair: Pair, width: int, theirs: dict[float, Bumps]) -> list[Start]:
    source, target = pair.source.medium, pair.target.medium
    ours, radius = Bumps.of(pair.source, width, BUMPS), RADIUS * RUNG**width
    members, parents = _patches(pair.source, ours.nodes, radius)
    patch, seeds, moves = _placements(pair, ours, theirs)

    def compare(points: int = POINTS) -> tuple[Indices, Floats]:
        move, inner = (
            (Pose.of(moves.translation, moves.rotation).frames, moves.scale),
            members[:, :points].copy(),
        )
        return _compare(source.nodes, target.nodes, inner, parents, patch, seeds, *move, REACH * radius)

    for points, count in SIFTS:
        best = _best_of_each(patch, compare(points)[1].mean(axis=1), count)
        patch, seeds, moves = patch[best], seeds[best], moves[best]
    for _ in range(5):
        partners, agreement = compare()
        under = target.points[partners], target.normals[partners]
        placed = moves(source.points[members[patch]])
        moves = point_to_plane_step(moves, placed, *under, np.sqrt(agreement), scaling=pair.scale is None)
    partners, agreement = compare()
    scores = (
        agreement.mean(axis=1) * (moves.scale > SCALES[0]) * (moves.scale < (pair.scale or 0) + SCALES[1])
    )
    placed = moves(source.points[members[patch]])
    starts: list[Start] = []
    for number in np.unique(patch):
        kept: list[int] = []
        for row in sorted(np.flatnonzero((patch == number) & (scores > 0)), key=lambda row: -scores[row]):
            apart = lengths(placed[kept] - placed[row]).mean(axis=1)
            if len(kept) < KEPT and (apart > 0.3 * radius * moves.scale[row]).all():
                kept.append(int(row))
        starts += [from_patch(pair, moves[row], members[number], partners[row]) for row in kept]
    return starts


def from_patch(pair: Pair, move: Similarity, nodes: Indices, partners: Indices) -> Start:
    """The fit that grows from some medium nodes of the source, which a similarity puts on their partners."""
    scale = float(move.scale)
    here, there = pair.levels(GROW.nodes, scale)
    ours, theirs = (
        here.owner[pair.source.medium.vertices[nodes]],
        there.owner[pair.target.medium.vertices[partners]],
    )

    def seeds(count: int, inside: Indices, others: Indices) -> Partners:
        found = Partners(np.full(count, others[0]), np.zeros(count))
        found.nodes[inside], found.overlap[inside] = others, 1.0
        return found

    forward, backward = seeds(len(here), ours, theirs), seeds(len(there), theirs, ours)
    fit = Fit(pair, here, there, forward, backward, rigid_pose(here, move), scale=scale)
    yield (fit := relax(fit, GROW.opening))
    yield relax(fit, GROW.sequel)


def _patches(shape: Hierarchy, centres: Indices, radius: float) -> tuple[Indices, Indices]:
    """(k, POINTS) medium nodes from each centre outwards, and for each an earlier one near it."""
    level = shape.medium
    distances = shape.distances[shape.coarse.owner[level.vertices[centres]]]
    members = np.argsort(np.maximum(distances, radius), axis=1, kind="stable")[:, : POINTS - 1]
    outwards = np.argsort(np.take_along_axis(distances, members, axis=1), axis=1)
    members = np.column_stack([centres, np.take_along_axis(members, outwards, axis=1)])
    keys = np.concatenate([level.points, 0.2 * radius * level.normals], axis=1)[members]
    later = np.triu(np.full((members.shape[1],) * 2, np.inf))
    return members, (lengths(keys[:, :, None] - keys[:, None]) + later).argmin(axis=2)


def _placements(pair: Pair, ours: Bumps, theirs: dict[float, Bumps]) -> tuple[Indices, Indices, Similarity]:
    """Each of our bumps on each like one of theirs, at each roll: our number, their node, and the move."""
    scales = np.concatenate([np.full(len(bumps.nodes), scale) for scale, bumps in theirs.items()])
    nodes, heights, frames = (
        np.concatenate([getattr(bumps, name) for bumps in theirs.values()])
        for name in ("nodes", "heights", "frames")
    )
    unlike = np.abs(ours.heights[:, None] - heights) / (np.abs(ours.heights[:, None]) + np.abs(heights) + 0.1)
    patch, other = np.nonzero(unlike <= np.maximum(0.3, unlike.min(axis=1, keepdims=True)))
    rolls = Rotation.from_rotvec(np.outer(np.arange(ROLLS) * 2 * np.pi / ROLLS, [0, 0, 1])).as_matrix()
    rotations = (frames[other, None] @ (rolls @ ours.frames.mT[:, None])[patch]).reshape(-1, 3, 3)
    patch, other = np.repeat(patch, ROLLS), np.repeat(other, ROLLS)
    centres = scales[other, None] * dots(rotations, pair.source.medium.points[ours.nodes[patch], None])
    return (
        patch,
        nodes[other],
        Similarity(scales[other], rotations, pair.target.medium.points[nodes[other]] - centres),
    )


def _best_of_each(groups: Indices, scores: Floats, count: int) -> Indices:
    """The rows with the highest scores in each of the sorted groups."""
    order = np.lexsort((-scores, groups))
    return order[np.arange(len(order)) - np.searchsorted(groups, groups) < count]


@kernel
def _compare(
    source: Nodes,
    target: Nodes,
    members: Indices,
    parents: Indices,
    patch: Indices,
    seeds: Indices,
    frames: Floats,
    scales: Floats,
    reach: float,
) -> tuple[Indices, Floats]:
    """For each placed patch, its points' partners and how well, from 0 to 1, each agrees with its own.

    Partners are found by walking out from the seed, as the patch runs out from its bump.
    """
    size, (starts, others, _, _), points = members.shape[1], target.edges, target.points
    partners, agreement = np.empty((len(patch), size), np.int64), np.empty((len(patch), size))
    for row in range(len(patch)):
        frame, scale = load(frames, 16 * row, 16), scales[row]
        for slot in range(size):
            node = members[patch[row], slot]
            normal = row_sum(repeated(load(source.normals, 4 * node, 4)) * frame)
            point = scale * row_sum(repeated(load(source.points, 4 * node, 4)) * frame)
            point += load(frames, 16 * row + 12, 4)
            here, j = -1, partners[row, parents[patch[row], slot]] if slot else seeds[row]
            way = load(points, 4 * j, 4) - point
            best = total(way * way)
            while here != j:
                here = j
                for edge in range(starts[here], starts[here + 1]):
                    way = load(points, 4 * others[edge], 4) - point
                    j, best = (
                        (np.int64(others[edge]), total(way * way)) if total(way * way) < best else (j, best)
                    )
            facing, way = load(target.normals, 4 * j, 4), load(points, 4 * j, 4) - point
            cosine = total(normal * facing) / np.sqrt(total(normal * normal) * total(facing * facing) + 1e-30)
            gap = max(total(way * facing) ** 2, best - target.mass[j])
            partners[row, slot] = j
            agreement[row, slot] = max(cosine, 0.0) ** 6 / (1 + gap / (reach * scale) ** 2) ** 2
    return partners, agreement
