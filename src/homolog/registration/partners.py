"""The search for partners, both ways, and each node's weight for having one at all: the overlap.

These are kernels for `loop`. Partners are near each other in position, normal and traits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import inner_kernel, kernel
from homolog.geometry.arap import Edges
from homolog.geometry.neighbors import KEY_LANES, descend
from homolog.lanes import load, total

INSIDE = 0.2  # a node with more overlap than this has a partner
BACK_REACH = 0.1  # the target's other parts must not draw the source towards them from farther
PIN_STIFFNESS = 3.0  # with which a landmark holds its node: about that of the six edges there
TEAR = 0.3  # the geodesic distance between two neighbours' partners that no stretching explains


class Nodes(NamedTuple):
    """A `Level` as the kernels take it."""

    edges: Edges
    rim: Mask
    pins: Indices
    points: Floats
    normals: Floats
    mass: Floats
    exposure: Floats
    pin_points: Floats
    pin_holds: Floats


class Side(NamedTuple):
    """One shape in the loop. Its pose, partners and overlap change in place.

    Attributes:
        traits: (n, d) what partners should agree on, besides position and normal.
        points, rotations: its pose on the other shape; empty if it is not laid on that one.
        overlap: (n,) from 0 to 1. A node with none at all is not even looked at, until a neighbour has some.
    """

    nodes: Nodes
    traits: Floats
    points: Floats
    rotations: Floats
    partners: Indices
    overlap: Floats


@register_jitable
def like_exposure(ours: Any, theirs: Any) -> Any:
    """One for partners that see about as much sky, and far less if one is much the more hidden.

    A hollow that only one shape has, such as a nostril, would otherwise be turned inside out.
    """
    ratio = (np.minimum(ours, theirs) + 0.05) / (np.maximum(ours, theirs) + 0.05)
    return np.minimum(ratio / 0.6, 1.0) ** 3


@inner_kernel
def empty_keys(side: Side, dimensions: int) -> Floats:
    """Rows to seek partners by, with the traits last and room for the rest, padded with zeros."""
    count, width = side.traits.shape
    keys = np.zeros((count, -(-dimensions // KEY_LANES) * KEY_LANES), np.float32)
    for i in range(count):
        for column in range(width):
            keys[i, dimensions - width + column] = side.traits[i, column]
    return keys


@inner_kernel
def place_keys(ours: Floats, theirs: Floats, laid: Side, under: Side, weight: float, first: int) -> None:
    """Six columns of both sides' keys: position and normal, in the frame of the shape underneath."""
    points, rotations, normals = laid.points, laid.rotations, laid.nodes.normals
    for i in range(len(ours)):
        normal = weight * load(normals, 3 * i, 3)
        for axis in range(3):
            ours[i, first + axis] = points[i, axis]
            ours[i, first + 3 + axis] = total(load(rotations, 9 * i + 3 * axis, 3) * normal)
    points, normals = under.nodes.points, under.nodes.normals
    for j in range(len(theirs)):
        for axis in range(3):
            theirs[j, first + axis], theirs[j, first + 3 + axis] = points[j, axis], weight * normals[j, axis]


@inner_kernel
def follow(keys: Floats, other_keys: Floats, side: Side, other: Side, is_partial: bool) -> None:
    """Let each partner move downhill along the other shape.

    In a partial fit, a node outside the overlap has none, unless it can start from a neighbour's that is
    inside. So the overlap grows a ring at a time, and never jumps to a limb that is near only in space.
    """
    starts, neighbors = side.nodes.edges.starts, side.nodes.edges.others
    there, partners, before = other.nodes.edges, side.partners, side.overlap.copy()
    for i in range(len(partners)):
        if is_partial and before[i] <= INSIDE:
            most = INSIDE
            for edge in range(starts[i], starts[i + 1]):
                if before[neighbors[edge]] > most:
                    most, partners[i] = before[neighbors[edge]], partners[neighbors[edge]]
            side.overlap[i] = most > INSIDE
            if most == INSIDE:
                continue
        partners[i] = descend(keys, i, other_keys, there.starts, there.others, partners[i])


@inner_kernel
def estimate_overlap(
    source: Side, target: Side, scale: float, reach: float, trip: float, is_partial: bool
) -> None:
    """A pair counts for less the farther apart it is: within about `reach`, in the source's size.

    Beyond the other shape's rim there is no true partner, so there it counts only within a node's width.
    Between whole shapes, any other pair counts in full, and so does one from rim to rim.
    """
    n, m, ours, theirs = len(source.partners), len(target.partners), source.nodes, target.nodes
    patch_area = max(scale**2 / n, 1 / m)
    for pair in range(n + m):
        if pair < n:
            i, j, node, overlap = pair, source.partners[pair], pair, source.overlap
            beyond, limit = theirs.rim[j] and (is_partial or not ours.rim[i]), reach
        else:
            i, j, node, overlap = target.partners[pair - n], pair - n, pair - n, target.overlap
            beyond, limit = ours.rim[i] and (is_partial or not theirs.rim[j]), min(reach, BACK_REACH)
        if not (is_partial or beyond):
            overlap[node] = 1.0
        elif overlap[node] > 0 or not is_partial:
            gap = load(theirs.points, 3 * j, 3) - load(source.points, 3 * i, 3)
            spread = patch_area if beyond else max(patch_area, (limit * scale) ** 2)
            overlap[node] = 1 / (1 + total(gap * gap) / spread) ** 2
            if is_partial and trip > 0:
                miss = (
                    scale**2 * _round_trip(source, target, i, j)
                    if pair < n
                    else _round_trip(target, source, j, i)
                )
                overlap[node] /= (1 + miss / (trip**2 * patch_area)) ** 2
            if is_partial and (beyond or pair >= n) and _facing(source, theirs, i, j) <= 0:
                overlap[node] *= 1e-3


@inner_kernel
def _round_trip(side: Side, other: Side, i: int, j: int) -> float:
    """How far from node i its partner j leads back, squared. What has slipped past a rim crowds onto nodes
    whose own partners are elsewhere."""
    way = load(side.nodes.points, 3 * other.partners[j], 3) - load(side.nodes.points, 3 * i, 3)
    return total(way * way) if other.overlap[j] > 0 else 0.0


@inner_kernel
def _facing(laid: Side, under: Nodes, i: int, j: int) -> float:
    normal, cosine = load(laid.nodes.normals, 3 * i, 3), 0.0
    for axis in range(3):
        cosine += under.normals[j, axis] * total(load(laid.rotations, 9 * i + 3 * axis, 3) * normal)
    return cosine


@kernel
def donors(starts: Indices, neighbors: Indices, inside: Mask, images: Indices, distances: Floats) -> Indices:
    """For each node, itself if it is in the largest untorn piece of the overlap, or else the nearest that is.

    `images` holds each node's partner as a row of the other shape's `distances`.
    """
    n = len(images)
    queue, seen, donor = np.empty(n, np.int64), np.zeros(n, np.bool_), np.full(n, -1)
    head = tail = first = last = 0  # the largest piece so far is queue[first:last]
    for seed in range(n):
        if seen[seed] or not inside[seed]:
            continue
        begin, queue[tail], seen[seed], tail = tail, seed, True, tail + 1
        while head < tail:
            node, head = queue[head], head + 1
            for other in neighbors[starts[node] : starts[node + 1]]:
                if inside[other] and not seen[other] and distances[images[node], images[other]] < TEAR:
                    queue[tail], seen[other], tail = other, True, tail + 1
        if tail - begin > last - first:
            first, last = begin, tail
    head, tail = 0, last - first
    for slot in range(tail):
        queue[slot] = queue[first + slot]
        donor[queue[slot]] = queue[slot]
    while head < tail:
        node, head = queue[head], head + 1
        for other in neighbors[starts[node] : starts[node + 1]]:
            if donor[other] < 0:
                queue[tail], donor[other], tail = other, donor[node], tail + 1
    for node in range(n):
        donor[node] = donor[node] if tail else node
    return donor
