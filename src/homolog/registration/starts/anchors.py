"""First fits from a few paired nodes."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices
from homolog.geometry.alignment import Similarity, principal_axes
from homolog.geometry.neighbors import as_keys, closest
from homolog.geometry.rotations import nearest_rotations
from homolog.registration.deformation import GLANCE, SCALES, Stage, relax
from homolog.registration.fit import Fit, Partners, rigid_pose
from homolog.registration.hierarchy import Level
from homolog.registration.loop import FIXED, SEEK
from homolog.registration.pair import Pair

# A draft of a first fit, by which a race can drop it early, and then the fit itself.
Start = Iterator[Fit]

PART_NODES = 125  # a part has many more places to be tried in
DETOUR = 1.1  # paths on a part go round what was cut away, so they make it seem larger than it is
REMOTENESS_DISCOUNT = 0.7
SWING = Stage(None, (10, 30, 100), 5, momentum=0.6, partners=FIXED)
SETTLE = Stage(None, (100, 300), 6, momentum=0.6, partners=SEEK)


def start_nodes(pair: Pair) -> int | None:
    return PART_NODES if pair.is_partial else GLANCE.nodes


def anchor_starts(pair: Pair, pairings: list[Indices], *, rolls: int = 1) -> list[Start]:
    """For each (k, 2) pairing of coarse nodes, that many starts, rolled about the source's long axis."""
    angles = 2 * np.pi * np.arange(rolls) / rolls
    return [from_anchors(pair, anchors, roll=angle) for anchors in pairings for angle in angles]


def anchors_of(fit: Fit) -> Indices:
    """A few far-apart coarse nodes in the overlap, each with its partner."""
    source, target = fit.pair.source.coarse, fit.pair.target.coarse
    inside = fit.has_partner[fit.source.owner[source.vertices]]
    nodes = np.argsort(~inside, kind="stable")[:8]
    return np.column_stack([nodes, target.owner[fit.vertex_map()[source.vertices[nodes]]]])


def from_anchors(pair: Pair, anchors: Indices, *, roll: float = 0.0) -> Start:
    """Lay the source so that nodes meet those as far from each of the (k, 2) paired coarse nodes.

    Distances say how far along a limb a point is, but not on which side. So the source is turned rigidly
    first, by a further `roll` radians about its long axis, and its limbs then swing into place. That
    keeps front and back as they are, and can never give a mirror image.
    """
    scale = _scale_of(pair, anchors)
    here, there = pair.levels(start_nodes(pair), scale)
    guides = _guides(pair, here, there, anchors, scale)
    forward, backward = _likest(here, there, guides)
    places = there.points.take(forward, axis=0)
    middle = here.mass @ places
    rotation = nearest_rotations((((places - middle).T * here.mass) @ here.points).astype(np.float32))[0]
    if roll:
        rotation = rotation @ here.once(("roll", roll, pair.source.is_mirrored), lambda: _roll(here, roll))
    laid = rigid_pose(here, Similarity(np.array(scale), rotation, middle))
    fit = Fit(pair, here, there, Partners.of(forward), Partners.of(backward), laid, scale=scale)
    yield (fit := relax(relax(fit, SWING), SETTLE.opening, guides=guides))
    yield relax(fit, SETTLE.sequel, guides=guides)


def _roll(level: Level, angle: float) -> Floats:
    return Rotation.from_rotvec(angle * principal_axes(level.points, level.mass)[:, 0]).as_matrix()


def _likest(here: Level, there: Level, guides: tuple[Floats, Floats]) -> tuple[Indices, Indices]:
    """For each level's nodes, the other's with the likest guides."""
    ours, theirs = map(as_keys, guides)
    forward, backward, count = (
        np.zeros(len(here), np.int64),
        np.zeros(len(there), np.int64),
        guides[0].shape[1],
    )
    closest(ours, theirs, here.nodes.order, there.nodes.order, count, forward)
    closest(theirs, ours, there.nodes.order, here.nodes.order, count, backward)
    return forward, backward


def _guides(pair: Pair, here: Level, there: Level, anchors: Indices, scale: float) -> tuple[Floats, Floats]:
    """Each level's (n, k) distances to its side of the anchors, scaled so that partners' agree.

    Whole shapes may differ in the length of each limb. So each distance is a share of its own mean, and what
    a node has in common for all anchors, its remoteness, counts for less.
    """
    sides = (pair.source, here, anchors[:, 0]), (pair.target, there, anchors[:, 1])
    ours, theirs = (
        shape.distances[nodes].take(shape.medium.owner[level.vertices], axis=1).T
        for shape, level, nodes in sides
    )
    count = len(anchors)
    if pair.is_partial:
        unit = count**0.5 / float((here.mass @ ours).sum())
        return ours * (unit * scale), theirs * unit
    mixing = (np.eye(count) - REMOTENESS_DISCOUNT / count) / count**0.5
    return ours @ (mixing / (here.mass @ ours)[:, None]), theirs @ (mixing / (there.mass @ theirs)[:, None])


def _scale_of(pair: Pair, anchors: Indices) -> float:
    if not pair.is_partial:
        return 1.0
    ours, theirs = (
        shape.distances[nodes[:, None], nodes].sum()
        for shape, nodes in zip((pair.source, pair.target), anchors.T, strict=True)
    )
    return pair.scale or min(max(float(DETOUR * theirs / max(ours, 1e-9)), SCALES[0]), SCALES[1])
