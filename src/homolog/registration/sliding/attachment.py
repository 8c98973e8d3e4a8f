"""Which of the source's vertices lie on the target, and the shape that the others keep."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.alignment import fit_similarity, size_of
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh, dots, lengths
from homolog.geometry.rotations import nearest_rotations
from homolog.geometry.solver import factorize
from homolog.registration.fit import Fit
from homolog.registration.hierarchy import Level
from homolog.registration.sliding.landing import Landing, is_flipped, land
from homolog.registration.sliding.problem import Problem

RAGGED = 0.005  # how far two cuts of one edge differ
HIGHEST_DROP = 0.03  # a vertex farther than this above the target has nothing under it
TEAR = 4.0  # an edge that landing makes this many times longer has its ends on different parts
HELD = 1e8  # a data weight against which the surface's own stiffness is nothing
SOFTEST = 1e3  # the data weight of a vertex that is barely trusted
FACING, SEEN = (0.2, 0.7), (0.3, 0.6)  # the cosines, and the ratios of exposure, over which trust rises
SHAPE_WEIGHT, ROTATION_WEIGHT = 100.0, 2500.0  # smooth the shape that is kept, and its rotations
UNTANGLING_STEPS, RELEASES = 8, 5
CRUSHED = 0.07  # of a face's own area


@dataclass(frozen=True, eq=False)
class Attachment:
    """The source on the target.

    Attributes:
        points: (n, 3) positions.
        seeds: (n,) a target vertex close to each, on the layer where it belongs.
        attached: (n,) which vertices lie on the target.
        rest: (n, 3) the shape that the others keep, turned about as it is in `points`.
        coarse: (n, 3) the positions before sliding.
        free: (n,) which vertices are never drawn onto the target.
    """

    points: Floats
    seeds: Indices
    attached: Mask
    rest: Floats
    coarse: Floats
    free: Mask | bool = False

    @staticmethod
    def of(problem: Problem, fit: Fit, free: Mask | bool = False) -> "Attachment":
        """The state in which a fit of the fine levels leaves the source."""
        coarse, seeds, attached = (
            fit.laid.points / fit.scale,
            fit.forward.nodes,
            fit.has_partner & np.logical_not(free),
        )
        size = size_of(coarse, Mesh(problem.rest.points, problem.source.mesh.faces), attached)
        return Attachment(
            coarse,
            seeds,
            attached,
            size * smooth_pose(problem.rest, coarse / size, SHAPE_WEIGHT),
            coarse,
            free,
        )


def smooth_pose(level: Level, points: Floats, data_weight: float) -> Floats:
    """The level near the (n, 3) points, with its own detail. Smooth rotations evert no pocket."""
    rotations = nearest_rotations(
        level.smooth(level.rotations(points, rings=1).reshape(-1, 9), ROTATION_WEIGHT)
    )
    return level.system(data_weight).solve(
        level.forces(rotations) + (data_weight * level.mass)[:, None] * points
    )


def attach(problem: Problem, state: Attachment, overhang: float) -> Attachment:
    """Draw each vertex onto the target as far as that is under it, or at most `overhang` beside it."""
    source, target, seeds = problem.source, problem.target, state.seeds
    points = _follow(problem, state.rest, state.points, np.where(state.attached, HELD, 0.0))
    if state.attached.any() and not state.attached.all():
        holders = np.flatnonzero(state.attached)
        seeds = seeds[holders[nearest_origin(source.mesh.graph, holders)[0]]]
    landing = land(target.mesh, points, seeds)
    trust = np.where(state.free, 0.0, _trust(problem, points, landing, overhang))
    weights = np.where(trust > 0, HELD * (SOFTEST / HELD) ** (1 - trust), 0.0)
    points = _follow(problem, points, landing.points, weights)
    attached = trust > 0.6
    faces = source.mesh.faces[attached[source.mesh.faces].all(axis=1)]
    attached = np.bincount(faces.ravel(), minlength=len(points)) > 0
    return replace(state, points=points, seeds=landing.spots.vertices, attached=attached)


def settle(problem: Problem, state: Attachment) -> Attachment:
    """The final positions: without folds, and on the target wherever that shows the surface."""
    for _ in range(2):  # a fold that was let go may well land once it is smooth again
        state = attach(problem, _untangle(problem, state), RAGGED)
    return _release_folds(problem, state)


def stiffen(problem: Problem, state: Attachment, width: float) -> Floats:
    """(n, 3) the source with its own shape back in all that is narrower than `width`."""
    rest, weights = problem.source.shape.fine, np.where(state.attached, width**-2, 1e-6)
    move = fit_similarity(rest.points, state.points, rest.mass * weights)
    size, guess = (
        float(move.scale),
        move(rest.points) if width > 0.3 else smooth_pose(rest, state.points, width**-2),
    )
    return size * rest.deform(state.points / size, weights, guess=guess / size)


def _trust(problem: Problem, points: Floats, landing: Landing, overhang: float) -> Floats:
    """(n,) from 0 to 1, whether each vertex belongs where it has landed.

    It does not if it lies beyond the rim or far above, or stands steeply to the target as a lid's edge does.
    Nor may a nostril that the scanner did not see into be spread over the patch that closes it.
    """
    source, target = problem.source, problem.target
    slack = max(source.spacing, target.spacing)
    facing = dots(Mesh(points, source.mesh.faces).normals, landing.normals)
    seen = (source.exposure + 0.05) / (landing.spots.sample(target.shape.fine.exposure) + 0.05)
    trust = np.interp(facing, FACING, (0, 1)) * np.interp(seen, SEEN, (0, 1))
    trust *= (landing.overhang < overhang) & (landing.drop < max(HIGHEST_DROP, slack))
    trust *= ~_torn(source.mesh, points, landing.points, slack)
    piece = target.pieces[landing.spots.vertices]
    trust *= np.ptp(target.pieces[landing.spots.corners], axis=1) == 0  # no tie between two pieces
    held, areas = (
        np.bincount(piece, trust * source.mass, target.pieces.max() + 1),
        np.bincount(target.pieces, target.mass),
    )
    trust *= ((held > 0.3 * areas) | (held > 0.1 * held.max()))[
        piece
    ]  # a stand or a hand that merely touches
    return np.minimum(trust, source.mesh.ring_means(trust))


def _follow(problem: Problem, shape: Floats, goals: Floats, data_weights: Floats) -> Floats:
    """The (n, 3) `shape`, moved to its goals by the smoothest displacement that (n,) data weights allow."""
    free, level, moves = data_weights < HELD, problem.rest, goals - shape
    if not free.any():
        return goals
    holds, rows = (data_weights * level.mass)[free], level.laplacian[free]
    system = factorize(rows[:, free] + sparse.diags_array(holds + 1e-3 * level.mass[free]))
    moves[free] = system.solve(holds[:, None] * moves[free] - rows @ (moves * ~free[:, None]))
    return shape + moves


def _untangle(problem: Problem, state: Attachment) -> Attachment:
    """Corners of flipped faces slide towards the middle of their neighbours; a fold that stays is let go."""
    mesh, target = problem.source.mesh, problem.target.mesh
    links = sparse.csr_array(mesh.graph > 0, dtype=float)
    points, seeds, normals = (
        state.points.copy(),
        state.seeds.copy(),
        land(target, state.points, state.seeds).normals,
    )
    faces = mesh.faces[state.attached[mesh.faces].all(axis=1)]
    for _ in range(UNTANGLING_STEPS):
        corners = np.unique(faces[is_flipped(Mesh(points, faces), normals)])
        middles = links[corners] @ points / links[corners].sum(axis=1)[:, None]
        landing = land(target, (points[corners] + middles) / 2, seeds[corners])
        points[corners], normals[corners] = landing.points, landing.normals
        seeds[corners] = landing.spots.vertices
    folded = np.bincount(faces[is_flipped(Mesh(points, faces), normals)].ravel(), minlength=len(points))
    return replace(state, points=points, seeds=seeds, attached=state.attached & (links @ folded == 0))


def _torn(mesh: Mesh, before: Floats, after: Floats, slack: float) -> Mask:
    tails, heads = mesh.edges.T
    was, now = (lengths(points[tails] - points[heads]) for points in (before, after))
    return np.bincount(mesh.edges[now > TEAR * np.maximum(was, slack / 2)].ravel(), minlength=len(before)) > 0


def _release_folds(problem: Problem, state: Attachment) -> Attachment:
    """Round each face that is folded over or crushed, the source takes its own shape back, ring by ring."""
    mesh, rest = problem.source.mesh, Mesh(state.rest, problem.source.mesh.faces)
    weights, points = np.full(len(state.points), HELD), state.points
    was_smooth = ~is_flipped(rest, rest.normals)
    for rings in range(1, RELEASES + 1):
        now = Mesh(points, mesh.faces)
        spoilt = (is_flipped(now, now.normals) & was_smooth) | (now.face_areas < CRUSHED * rest.face_areas)
        if not spoilt.any():
            break
        near = mesh.vertex_faces @ spoilt.astype(float)
        for _ in range(rings // 2):
            near = mesh.ring_means(near)
        weights[near > 0] = SOFTEST / rings
        points = _follow(problem, state.rest, state.points, weights)
    moved = lengths(points - state.points) > 2 * problem.source.spacing
    return replace(state, points=points, attached=state.attached & ~moved)
