"""Sliding a wrapped template along the scan until each landmark is on its partner."""

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.alignment import fit_similarity, size_of
from homolog.geometry.mesh import dots, lengths
from homolog.geometry.solver import factorize
from homolog.io.landmarks.ties import Ties
from homolog.wrapping.blending import Membrane, Placing

SLIDES = 6  # each but the last goes part of the way, so that the vertices follow the scan round its bends
STUCK = 0.1  # a spot that makes less of its step has no way along the scan, and crosses the gap at the end
TIGHT = 1e7  # a landmark's weight, over the stiffest node's
LAST_REACH = 2.0  # edges over which the last gap closes: that between a flat face and the curved scan


def without_spikes(
    placing: Placing, membrane: Membrane, rest: Floats, marked: Indices, fixed: Mask
) -> Placing:
    """The `marked` vertices and their neighbours as they lie at (n_file, 3) `rest`, among those round them.

    The fit pulls on a landmark's one vertex, which may have left the others behind.
    """
    graph, movable = membrane.mesh.graph, ~membrane.to_nodes(fixed)
    before, rest = placing.vertices[membrane.vertices], rest[membrane.vertices]
    points = before.copy()
    for node in np.flatnonzero(membrane.to_nodes(np.isin(np.arange(len(fixed)), marked)) & movable):
        free = np.append(node, graph[[node]].indices)
        rows = membrane.bending[free := free[movable[free]]]
        if len(around := np.setdiff1d(rows.indices, free)) >= 3:
            move = fit_similarity(rest[around], points[around])
            pull = rows[:, around] @ (points[around] - move(rest[around]))
            points[free] = move(rest[free]) - np.linalg.solve(rows[:, free].toarray(), pull)
    moved = membrane.to_file((points != before).any(axis=1))
    return placing.shift(moved[:, None] * (membrane.to_file(points) - placing.vertices))


def with_landmarks_met(placing: Placing, membrane: Membrane, ties: Ties, fixed: Mask) -> Placing:
    """The smoothest local displacement that meets the ties. Those on (n_file,) `fixed` vertices are not."""
    movable = ~membrane.to_nodes(fixed)
    placed = ties.misses(placing.vertices)[1]
    tied = np.flatnonzero(placed & (ties.spots.sample(1.0 * membrane.to_file(movable)) > 0.5))
    if not len(tied):
        return placing
    spots = ties.spots[tied]
    corners = np.minimum(membrane.nodes[spots.corners], len(movable) - 1).ravel()
    sampling = sparse.csr_array(
        (spots.weights.ravel(), (np.arange(len(corners)) // 3, corners)),
        (len(tied), len(movable)),
    )

    def close(placing: Placing, reaches: Floats, steps: int, *, set_down: bool) -> Placing:
        free = np.flatnonzero(membrane.near(corners, reaches) & movable)
        bending, rows = membrane.bending[free][:, free], sampling[:, free]
        weight = TIGHT * bending.diagonal().max()
        system, shifts = factorize(bending + weight * (rows.T @ rows)), np.zeros((len(movable), 3))
        moving, misses = np.ones(len(tied), bool), ties.misses(placing.vertices)[0][tied]
        for step in range(steps):
            asked = moving[:, None] * misses / max(steps - 2 - step, 1)
            shifts[free] = system.solve(weight * (rows.T @ asked))
            placing = placing.shift(membrane.to_file(shifts), set_down=set_down)
            before, misses = misses, ties.misses(placing.vertices)[0][tied]
            moving &= dots(before - misses, asked) >= STUCK * dots(asked, asked)
        return placing

    def gaps(placing: Placing) -> Floats:
        size = size_of(placing.vertices[membrane.vertices], membrane.mesh)
        return np.repeat(lengths(ties.misses(placing.vertices)[0][tied]), 3) / size

    placing = close(placing, membrane.reaches(corners, gaps(placing)), SLIDES, set_down=True)
    return close(
        placing, np.maximum(LAST_REACH * membrane.spacing[corners], gaps(placing)), 2, set_down=False
    )
