"""Letting a template's blend shapes say how it can move.

Skin slides as a face smiles, and teeth follow a jaw that no scan shows. No fit of surfaces can see either,
but the blend shapes that explain what it does see bring both with them.
"""

from dataclasses import replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.mesh import dots, lengths, unit
from homolog.geometry.spots import closest_spots
from homolog.registration.pair import Pair
from homolog.wrapping.job import Wrapper
from homolog.wrapping.result import Wrapped

PROBES = 4000  # of the template's vertices
STEPS = 12
# Lengths are shares of the square root of the template's area.
REACH = 0.005  # a probe this far from the scan has a quarter of its say
TETHER = 0.03  # the weight of a probe's miss of its place in the plain fit, beside that of its height
# Two people's faces differ too. So a weight costs as much as this times the misfit that no weights explain.
RELUCTANCE = 0.7
LEAST_MOTION = 0.002


def with_blend_shapes(
    wrapper: Wrapper,
    pair: Pair,
    plain: Wrapped,
    shapes: Floats,
    landmarks: Indices,
    ignored: Mask | None = None,
) -> Wrapped:
    """A `plain` fit done again, with the template in the best mix of its (n_file, k, 3) blend `shapes`."""
    template = wrapper.template
    if not shapes.size or plain.correspondence.matched.sum() < 4 * shapes.shape[1] + 12:
        return plain
    weights = _weights(pair, plain, shapes)
    offsets = weights @ shapes
    if lengths(offsets).max() < LEAST_MOTION * pair.source.surface.scale:
        return plain
    wrapper = replace(
        wrapper, template=template.with_vertices(template.vertices + offsets), mirror=plain.mirrored
    )
    mixed = wrapper.wrap(wrapper.pair(plain.correspondence.target, ignored), plain.vertices, landmarks)
    if mixed.failure and not plain.failure:
        return plain
    return replace(
        mixed, correspondence=replace(mixed.correspondence, source=template), blend_weights=weights
    )


def _weights(pair: Pair, plain: Wrapped, shapes: Floats) -> Floats:
    """(k,) from 0 to 1: the mix of the shapes that lies closest to the scan.

    It is ICP, whose other unknown is an affine map. That takes up most of the difference between two people.
    """
    from scipy.optimize import lsq_linear

    surface, scan, found, count = (
        pair.source.surface,
        pair.target.surface,
        plain.correspondence,
        shapes.shape[1],
    )
    rest = np.column_stack([surface.to_working(surface.shape.vertices), np.ones(len(shapes))])
    rows = np.flatnonzero(found.matched)
    rows = rows[:: 1 + len(rows) // PROBES]
    first, seeds = scan.to_working(plain.vertices[rows]), scan.on_proxy.vertices[found.indices[rows]]
    moves, ground = shapes[rows] / surface.scale, pair.target.mesh
    affine = np.linalg.lstsq(rest[rows], first)[0]
    size = np.linalg.norm(affine[:3], 2)
    bounds = np.append(np.zeros(count), [-np.inf] * 12), np.append(np.ones(count), [np.inf] * 12)
    affine_columns = np.kron(rest[rows, :, None], np.eye(3)).reshape(-1, 12, 3)
    points = first
    for _ in range(STEPS):
        spots = closest_spots(ground, points, seeds)
        places, normals = spots.sample(ground.points), unit(spots.sample(ground.normals))
        say = ~ground.on_boundary[spots.vertices] / (1 + (lengths(places - points) / (REACH * size)) ** 2)
        misfit = np.sum((say * dots(places - points, normals)) ** 2)
        columns = np.concatenate([moves @ affine[:3], affine_columns], axis=1)
        heights, tied = (
            say[:, None] * dots(columns, normals[:, None]),
            TETHER * columns.mT.reshape(-1, count + 12),
        )
        matrix = (
            heights.T @ heights
            + tied.T @ tied
            + np.diag(np.append(np.full(count, RELUCTANCE * misfit), np.zeros(12)) + 1e-9)
        )
        right = heights.T @ (say * dots(places, normals)) + TETHER * tied.T @ first.ravel()
        root = np.linalg.cholesky(matrix)
        solution = lsq_linear(root.T, np.linalg.solve(root, right), bounds, "bvls").x
        points, affine = solution @ columns, solution[count:].reshape(4, 3)
    return np.asarray(solution[:count].clip(0, 1))
