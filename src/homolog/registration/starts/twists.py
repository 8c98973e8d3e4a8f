"""Repairing a fit that is right but for a limb twisted about its own length, such as a hand palm for back.

Relaxing cannot get there: the hand would first have to fit worse. So each limb is turned by force, and the
turn is kept if the limb then fits better.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices
from homolog.compute import in_parallel
from homolog.geometry.arap import Pose
from homolog.geometry.mesh import dots, summed, unit
from homolog.geometry.neighbors import nearest_of_few
from homolog.registration.deformation import MEDIUM, relax
from homolog.registration.energy import energy
from homolog.registration.fit import Fit, Partners
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.starts.tips import keypoints

THIRDS, FIFTHS = (1 / 3, -1 / 3), (0.2, 0.4, -0.2, -0.4)  # of a full turn
LIMB_LENGTH = 0.45  # the most of a limb that turns; its outer third turns in full
SHORTEST_LIMB = 0.1
RINGS = 6
SETTLE = replace(MEDIUM, steps=6)
GAIN = 1.05  # by which a limb must fit better to be changed

# For each of a limb's nodes, (n, 3) the point that it turns about, and its turn for one radian at the tip.
Axis = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Limb:
    """Medium nodes near a tip, and how far along the limb each is: 0 at the tip and 1 at its root."""

    nodes: Indices
    along: Floats


def untwist(fit: Fit, *, twists: tuple[float, ...] = THIRDS) -> Fit:
    """A two-way medium fit with each limb at its best: as it is, or twisted. Any other fit stays as it is."""
    if fit.pair.is_partial or fit.returned is None or not (limbs := _limbs(fit.pair.source)):
        return fit
    axes = [_axis(fit, limb) for limb in limbs]
    trials = [
        fit,
        *in_parallel(lambda turn: relax(_twisted(fit, limbs, axes, 2 * np.pi * turn), SETTLE), twists),
    ]
    better = []
    for limb in limbs:
        within = np.bincount(limb.nodes, minlength=len(fit.source)) > 0
        energies = [energy(trial, within=within) for trial in trials]
        if GAIN * min(energies) < energies[0]:
            better.append((limb, trials[int(np.argmin(energies))].laid))
    return relax(_grafted(fit, better), SETTLE) if better else fit


def _limbs(shape: Hierarchy) -> list[Limb]:
    tips, first = keypoints(shape), len(shape.coarse.pins)
    lengths = tips.prominence[first:] * shape.relief.unit
    limbs, taken = [], np.zeros(len(shape.medium), bool)
    for tip, length in zip(tips.nodes[first:], lengths, strict=True):
        along = shape.distances[tip] / min(1.2 * length, LIMB_LENGTH)
        nodes = np.flatnonzero((along < 1) & ~taken)
        if length > SHORTEST_LIMB and not taken[tip] and len(nodes) > 4 * RINGS:
            limbs.append(Limb(nodes, along[nodes]))
            taken[nodes] = True
    return limbs


def _twisted(fit: Fit, limbs: list[Limb], axes: list[Axis], angle: float) -> Fit:
    points, rotations = fit.laid.points.copy(), fit.laid.rotations.copy()
    nodes, (centres, spins) = (
        np.concatenate([limb.nodes for limb in limbs]),
        map(np.vstack, zip(*axes, strict=True)),
    )
    twists = Rotation.from_rotvec(angle * spins).as_matrix()
    points[nodes] = centres + dots(twists, (points[nodes] - centres)[:, None])
    rotations[nodes] = twists @ rotations[nodes]
    pose = Pose.of(points, rotations)
    return _grafted(fit, [(limb, pose) for limb in limbs])


def _axis(fit: Fit, limb: Limb) -> Axis:
    """It runs through the middles of the limb's rings."""
    ring, mass = (limb.along * RINGS).astype(np.int64), fit.source.mass[limb.nodes]
    values = np.column_stack([fit.laid.points[limb.nodes], limb.along, np.ones(len(ring))])
    sums = summed(ring, mass[:, None] * values, RINGS)
    *middles, stations, _ = (sums / np.maximum(sums[:, -1:], 1e-30))[sums[:, -1] > 0].T
    places = limb.along + np.array([[0], [0.25], [-0.25]])
    centres, ahead, behind = np.stack([np.interp(places, stations, axis) for axis in middles], axis=2)
    return centres, np.clip(1.5 * (1 - limb.along), 0, 1)[:, None] * unit(ahead - behind)


def _grafted(fit: Fit, grafts: list[tuple[Limb, Pose]]) -> Fit:
    """The two-way fit with limbs taken from other poses, each paired afresh with the target's limb."""
    frames, forward, backward = fit.laid.frames.copy(), fit.forward.nodes.copy(), fit.backward.nodes.copy()
    for limb, pose in grafts:
        frames[limb.nodes] = pose.frames[limb.nodes]
    laid = Pose(frames)
    here = np.hstack([laid.points, MEDIUM.normal_weight * laid.rotate(fit.source.normals)])
    there = np.hstack([fit.target.points, MEDIUM.normal_weight * fit.target.normals])
    for limb, _ in grafts:
        ours = limb.nodes
        is_theirs = np.bincount(ours, minlength=len(here))[backward] > 0
        is_theirs[forward[ours]] = True
        theirs = np.flatnonzero(is_theirs)
        forward[ours] = theirs[nearest_of_few(queries=here[ours], points=there[theirs])]
        backward[theirs] = ours[nearest_of_few(queries=there[theirs], points=here[ours])]
    return replace(fit, laid=laid, forward=Partners.of(forward), backward=Partners.of(backward)).two_way()
