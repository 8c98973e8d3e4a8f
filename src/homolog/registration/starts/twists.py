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
from homolog.geometry.mesh import summed, unit
from homolog.geometry.neighbors import nearest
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


@dataclass(frozen=True, eq=False)
class Limb:
    """Medium nodes near a tip, and how far along the limb each is: 0 at the tip and 1 at its root."""

    nodes: Indices
    along: Floats


def untwist(fit: Fit, *, twists: tuple[float, ...] = THIRDS) -> Fit:
    """A two-way medium fit with each limb at its best: as it is, or twisted. Any other fit stays as it is."""
    if fit.pair.is_partial or fit.returned is None or not (limbs := _limbs(fit.pair.source)):
        return fit
    trials = [
        fit,
        *in_parallel(lambda turn: relax(_twist(fit, limbs, 2 * np.pi * turn), SETTLE), twists),
    ]
    chosen = fit
    for limb in limbs:
        energies = [energy(trial, within=np.isin(np.arange(len(fit.source)), limb.nodes)) for trial in trials]
        if GAIN * min(energies) < energies[0]:
            chosen = _graft(chosen, limb, trials[int(np.argmin(energies))].laid)
    return fit if chosen is fit else relax(chosen.two_way(), SETTLE)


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


def _twist(fit: Fit, limbs: list[Limb], angle: float) -> Fit:
    points, rotations = fit.laid.points.copy(), fit.laid.rotations.copy()
    for limb in limbs:
        # The limb's axis runs through the middles of its rings.
        ring, mass = (limb.along * RINGS).astype(np.int64), fit.source.mass[limb.nodes]
        sums = summed(ring, mass[:, None] * np.c_[points[limb.nodes], limb.along, np.ones(len(ring))], RINGS)
        *middles, stations, _ = (sums / np.maximum(sums[:, -1:], 1e-30))[sums[:, -1] > 0].T
        centre, ahead, behind = (
            np.column_stack([np.interp(limb.along + shift, stations, axis) for axis in middles])
            for shift in (0, 0.25, -0.25)
        )
        share = np.clip(1.5 * (1 - limb.along), 0, 1)
        twist = Rotation.from_rotvec(angle * share[:, None] * unit(ahead - behind))
        points[limb.nodes] = centre + twist.apply(points[limb.nodes] - centre)
        rotations[limb.nodes] = twist.as_matrix() @ rotations[limb.nodes]
    for limb in limbs:
        fit = _graft(fit, limb, Pose.of(points, rotations))
    return fit.two_way()


def _graft(fit: Fit, limb: Limb, pose: Pose) -> Fit:
    """The fit with one limb taken from another pose, and paired afresh with the target's limb."""
    points, rotations = fit.laid.points.copy(), fit.laid.rotations.copy()
    forward, backward = fit.forward.nodes.copy(), fit.backward.nodes.copy()
    ours = limb.nodes
    points[ours], rotations[ours] = pose.points[ours], pose.rotations[ours]
    theirs = np.union1d(np.flatnonzero(np.isin(backward, ours)), forward[ours])
    here = np.c_[points, MEDIUM.normal_weight * pose.rotate(fit.source.normals)][ours]
    there = np.c_[fit.target.points, MEDIUM.normal_weight * fit.target.normals][theirs]
    forward[ours], backward[theirs] = (
        theirs[nearest(queries=here, points=there)],
        ours[nearest(queries=there, points=here)],
    )
    return replace(
        fit, laid=Pose.of(points, rotations), forward=Partners.of(forward), backward=Partners.of(backward)
    )
