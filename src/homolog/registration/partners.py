"""The search for partners, both ways, and each node's weight for having one at all: the overlap.

These are kernels for `loop`. Partners are near each other in position, normal and traits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import inner_kernel
from homolog.geometry.arap import Edges
from homolog.geometry.neighbors import closest, descend
from homolog.lanes import load, repeated, row_sum, total

INSIDE = 0.2  # a node with more overlap than this has a partner
BACK_REACH = 0.1  # the target's other parts must not draw the source towards them from farther
PIN_STIFFNESS = 3.0  # with which a landmark holds its node: about that of the six edges there
TEAR = 0.3  # the geodesic distance between two neighbours' partners that no stretching explains


class Nodes(NamedTuple):
    """A `Level` as the kernels take it, with its vectors `padded`, and its `compact_order`."""

    edges: Edges
    rim: Mask
    pins: Indices
    order: Indices
    points: Floats
    normals: Floats
    pin_points: Floats
    mass: Floats
    exposure: Floats
    pin_holds: Floats


class Geodesics(NamedTuple):
    """A shape's table of `distances` along its surface, and each of a level's nodes' row and column in it."""

    rows: Indices
    distances: Floats


class Side(NamedTuple):
    """One shape in the loop. Its pose, partners and overlap change in place.

    Attributes:
        keys: (n, d) what partners should agree on. The loop fills in positions and normals, which come first.
        frames: of its `Pose` on the other shape; empty if it is not laid on that one.
        overlap: (n,) from 0 to 1. A node with none at all is not even looked at, until a neighbour has some.
    """

    nodes: Nodes
    keys: Floats
    frames: Floats
    partners: Indices
    overlap: Floats
    geodesics: Geodesics


@register_jitable
def like_exposure(ours: Any, theirs: Any) -> Any:
    """One for partners that see about as much sky, and far less if one is much the more hidden.

    A hollow that only one shape has, such as a nostril, would otherwise be turned inside out.
    """
    ratio = (np.minimum(ours, theirs) + 0.05) / (np.maximum(ours, theirs) + 0.05)
    return np.minimum(ratio / 0.6, 1.0) ** 3


@inner_kernel
def place_keys(laid: Side, under: Side, weight: float, first: int) -> None:
    """Six columns of both sides' keys: position and normal, in the frame of the shape underneath."""
    keys, frames, normals = laid.keys, laid.frames, laid.nodes.normals
    for i in range(len(keys)):
        normal = weight * row_sum(repeated(load(normals, 4 * i, 4)) * load(frames, 16 * i, 16))
        for axis in range(3):
            keys[i, first + axis], keys[i, first + 3 + axis] = frames[i, 3, axis], normal[axis]
    keys, points, normals = under.keys, under.nodes.points, under.nodes.normals
    for j in range(len(keys)):
        for axis in range(3):
            keys[j, first + axis], keys[j, first + 3 + axis] = points[j, axis], weight * normals[j, axis]


@inner_kernel
def seek(side: Side, other: Side, dimensions: int, leap: float) -> None:
    """Give each node the likest of the other's, unless that is over a `leap` along it from its partner.

    So no partner crosses to a limb that touches its own.
    """
    (rows, distances), partners, overlap = other.geodesics, side.partners, side.overlap
    found = np.empty(len(partners), np.int64)
    for i in range(len(found)):
        found[i] = partners[i]
    closest(side.keys, other.keys, side.nodes.order, other.nodes.order, dimensions, found)
    for i in range(len(found)):
        if leap == np.inf or distances[rows[partners[i]], rows[found[i]]] < leap:
            partners[i], overlap[i] = found[i], 1.0


@inner_kernel
def follow(side: Side, other: Side, is_partial: bool) -> None:
    """Let each partner move downhill along the other shape.

    In a partial fit, a node outside the overlap has none, unless it can start from a neighbour's that is
    inside. So the overlap grows a ring at a time, and never jumps to a limb that is near only in space.
    """
    (starts, neighbors, _, _), there, partners, overlap = (
        side.nodes.edges,
        other.nodes.edges,
        side.partners,
        side.overlap,
    )
    count = len(partners) * is_partial
    for i in range(count):
        overlap[i] *= overlap[i] > INSIDE
    for i in range(count):
        if overlap[i] > INSIDE:
            for edge in range(starts[i], starts[i + 1]):
                # Meanwhile a node outside holds minus the overlap of the best neighbour that has reached it.
                if -overlap[i] < overlap[neighbors[edge]] <= 0:
                    overlap[neighbors[edge]], partners[neighbors[edge]] = -overlap[i], partners[i]
    for i in range(count):
        overlap[i] = INSIDE if overlap[i] < 0 else overlap[i]
    descend(side.keys, other.keys, there.starts, there.others, partners, overlap)


@inner_kernel
def estimate_overlap(
    source: Side, target: Side, scale: float, reach: float, trip: float, is_partial: bool
) -> None:
    """A pair counts for less the farther apart it is: within about `reach`, in the source's size.

    Beyond the other shape's rim there is no true partner, so there it counts only within a node's width.
    Between whole shapes, any other pair counts in full, and so does one from rim to rim. What has slipped
    past a rim crowds onto nodes whose own partners are elsewhere, so a pair also counts by its round `trip`.
    """
    (ours, _, frames, forward, our_overlap, _), (theirs, _, _, backward, their_overlap, _) = source, target
    patch_area = max(scale**2 / len(forward), 1 / len(backward))

    def weight(i: int, j: int, beyond: bool, limit: float, miss: float, must_face: bool) -> float:
        gap = load(theirs.points, 4 * j, 4) - load(frames, 16 * i + 12, 4)
        spread = patch_area if beyond else max(patch_area, (limit * scale) ** 2)
        value = 1 / (1 + total(gap * gap) / spread) / (1 + miss / (trip * trip * patch_area))
        normal = row_sum(repeated(load(ours.normals, 4 * i, 4)) * load(frames, 16 * i, 16))
        is_averted = must_face & (total(normal * load(theirs.normals, 4 * j, 4)) <= 0)
        return value * value * (1e-3 if is_averted else 1.0)

    for i in range(len(forward)):
        j = forward[i]
        beyond = theirs.rim[j] & (is_partial | (not ours.rim[i]))
        if not (is_partial | beyond):
            our_overlap[i] = 1.0
        elif our_overlap[i] > 0:
            way = load(ours.points, 4 * backward[j], 4) - load(ours.points, 4 * i, 4)
            miss = scale * scale * total(way * way) * (their_overlap[j] > 0)
            our_overlap[i] = weight(i, j, beyond, reach, miss, is_partial & beyond)
    for j in range(len(backward)):
        i = backward[j]
        beyond = ours.rim[i] & (is_partial | (not theirs.rim[j]))
        if not (is_partial | beyond):
            their_overlap[j] = 1.0
        elif their_overlap[j] > 0:
            way = load(theirs.points, 4 * forward[i], 4) - load(theirs.points, 4 * j, 4)
            miss = total(way * way) * (our_overlap[i] > 0)
            their_overlap[j] = weight(i, j, beyond, min(reach, BACK_REACH), miss, is_partial)


@inner_kernel
def mend_tears(
    edges: Edges, partners: Indices, overlap: Floats, geodesics: Geodesics, is_partial: bool
) -> None:
    """Mend a patch that has jumped to a limb that is near only in space, such as the other foot.

    Each node outside the overlap's largest untorn piece takes the partner of the nearest one in it. From
    there, following partners downhill leads it along the right limb.
    """
    (starts, neighbors, _, _), (rows, distances), n = edges, geodesics, len(partners)
    queue, seen, least = np.empty(n, np.int64), np.empty(n, np.int64), INSIDE if is_partial else -1.0
    seen[:] = 0
    head = tail = first = last = 0  # the largest piece so far is queue[first:last]
    for seed in range(n):
        if seen[seed] or overlap[seed] <= least:
            continue
        begin, queue[tail], seen[seed], tail = tail, seed, 1, tail + 1
        while head < tail:
            node, head = queue[head], head + 1
            for edge in range(starts[node], starts[node + 1]):
                other = neighbors[edge]
                if (overlap[other] > least) > seen[other] and distances[
                    rows[partners[node]], rows[partners[other]]
                ] < TEAR:
                    queue[tail], seen[other], tail = other, 1, tail + 1
        if tail - begin > last - first:
            first, last = begin, tail
    head, tail = 0, last - first
    for slot in range(tail):
        queue[slot] = queue[first + slot]
        seen[queue[slot]] = 2
    while head < tail < n:
        node, head = queue[head], head + 1
        for edge in range(starts[node], starts[node + 1]):
            other = neighbors[edge]
            if seen[other] < 2:
                queue[tail], seen[other], partners[other], tail = other, 2, partners[node], tail + 1
