"""Fitting a body's pose and shape to a scan of a dressed person."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices
from homolog.compute import in_parallel, serial_blas
from homolog.errors import SettingsError, ShapeError
from homolog.files import PathLike
from homolog.geometry.alignment import fit_similarity, principal_axes
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.neighbors import k_nearest, nearest
from homolog.geometry.shape import Shape
from homolog.io.landmarks.keypoints import NAMES
from homolog.matching.match import match
from homolog.scans.body import JOINTS, Body, load_body, shaped
from homolog.scans.posing import Probes, Pull, Stance
from homolog.scans.priors import Prior, prior_of
from homolog.scans.shell import Shell
from homolog.wrapping.skinning import skinned

LEAST_KEYPOINTS = 6  # of the twelve on the limbs
SIZE_SPREAD = 0.1  # the body's size is one more shape, with this standard deviation
KEYPOINT_SPREAD, HIP_SPREAD = 0.008, 0.02  # detectors and body models disagree most about hips
SNUG = 0.008  # skin or cloth that is farther than this from the body hardly draws it outwards
SURFACE_WEIGHT = 15.0  # the surface counts as the square of this many independent measurements
NORMAL_WEIGHT = 0.05  # metres for a unit of difference between normals
PROBES, FEW_PROBES, SCAN_POINTS = 1500, 350, 30_000

_LIMBS = np.array([name in JOINTS for name in NAMES])
_MIRRORED = [
    JOINTS.index(j.replace("left", "right") if "left" in j else j.replace("right", "left")) for j in JOINTS
]


@dataclass(frozen=True, eq=False)
class FittedBody:
    """A body inside a scan, in the scan's units.

    Attributes:
        rest: the wearer at rest.
        weights: (n, 24) its skinning weights.
        bones: (24, 4, 4) rigid motions from rest into the scan.
        joints: (24, 3) the posed joints, in the order of `body.JOINTS`.
        pose: (24, 3) their rotation vectors.
        shape: the model's shape coefficients, for a body at its own size.
        outside: the share of the body's surface that is over a centimetre outside the scan.
    """

    rest: Shape
    weights: Floats
    bones: Floats
    joints: Floats
    pose: Floats
    shape: Floats
    outside: float

    @property
    def posed(self) -> Shape:
        """The body in the scan's pose."""
        return self.rest.with_vertices(skinned(self.rest.vertices, self.weights, self.bones))

    @property
    def failure(self) -> str | None:
        """Why the fit has failed; None if nothing shows that it has."""
        return f"{self.outside:.0%} of the body is outside the scan" if self.outside > 0.05 else None


def fit_body(
    scan: Shape,
    *,
    keypoints: ArrayLike | None = None,
    model: Body | PathLike | None = None,
    prior: Prior | PathLike | Callable[[Floats], ArrayLike] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> FittedBody:
    """The pose and shape of the person in a scan, which may be in any units and orientation.

    Args:
        keypoints: (23, 3) places on the scan in the order of `io.landmarks.keypoints.NAMES`, NaN where
            unknown; the first 17 will do. Without them the fit starts from `match` between the body and
            the scan.
        model: an SMPL `.npz` file; Anny by default.
        prior: a Gaussian mixture's `.npz` file, or a decoder such as VPoser's. See `priors.Decoder`.
        seed, device: for `match`.
    """
    shell, body = Shell.of(scan).off_ground(), load_body(model)
    places = None if keypoints is None else _checked(keypoints, body, shell)
    person = _Person.of(body, shell, prior_of(prior, body), places, seed)
    with serial_blas():
        if places is None:
            stance, held = _searched(person, seed, device), []
        else:
            known = np.isfinite(places[:, 0])
            spreads = np.array([HIP_SPREAD if "hip" in name else KEYPOINT_SPREAD for name in NAMES])
            held = [
                _Goals(
                    person.probes(person.body.keypoints[known]), person.inward(places[known]), spreads[known]
                )
            ]
            stance = person.reaching(held[0])
        return person.delivered(person.settled(stance, held))


def _checked(keypoints: ArrayLike, body: Body, shell: Shell) -> Floats:
    """(23, 3) the keypoints, with NaN for those that the body lacks or that are far from the scan."""
    given = np.asarray(keypoints, float)
    if given.shape not in ((17, 3), (len(NAMES), 3)):
        raise SettingsError(
            f"keypoints: found shape {given.shape}; give x, y and z for COCO's 17, or for 23."
        )
    places = np.vstack([given, np.full((len(NAMES) - len(given), 3), np.nan)])
    found = np.isfinite(places).all(axis=1)
    gaps = k_nearest(queries=np.where(found[:, None], places, 0), points=shell.points, k=1)[0][:, 0]
    near = found & (gaps < 0.25 * shell.size)
    if (count := int((near & _LIMBS).sum())) < LEAST_KEYPOINTS:
        astray = (found & _LIMBS).sum() >= LEAST_KEYPOINTS
        state = "lie in it" if astray else "are located"
        raise ShapeError(
            f"{shell.scan.name}: only {count} keypoints of the limbs {state}, "
            f"and a fit needs {LEAST_KEYPOINTS}; "
            + ("check that the cameras are this scan's." if astray else "give more views, or no keypoints.")
        )
    return np.where((near & body.keypoints.any(axis=1))[:, None], places, np.nan)


@dataclass(frozen=True, eq=False)
class _Goals:
    """Where some probes belong: (m, 3) places, and the (m,) standard deviation of each."""

    probes: Probes
    places: Floats
    spreads: Floats

    def pull(self, stance: Stance, reach: float) -> Pull:
        """A goal that is missed by much more than `reach` is taken to be wrong."""
        misses = lengths(stance.place(self.probes) - self.places)
        stiffness = 1 / (self.spreads * np.hypot(1, misses / reach))
        return Pull(self.probes, self.places, stiffness[:, None, None] * np.eye(3))


@dataclass(frozen=True, eq=False)
class _Person:
    """A body, and a scan brought to its size: `points` and `normals` sample the scan, `scale` is a metre."""

    body: Body
    prior: Prior
    shell: Shell
    scale: float
    points: Floats
    normals: Floats
    order: Indices

    @staticmethod
    def of(body: Body, shell: Shell, prior: Prior, places: Floats | None, seed: int) -> "_Person":
        vertices, joints = (np.concatenate([p, SIZE_SPREAD * p[:1]]) for p in (body.vertices, body.joints))
        skin, rng = Mesh(vertices[0], body.faces), np.random.default_rng(seed)
        scale = shell.size / np.sqrt(skin.area)
        if places is not None:
            ends = np.flatnonzero(_LIMBS)[[[0, 2, 1, 3, 6, 8, 7, 9], [2, 4, 3, 5, 8, 10, 9, 11]]]
            spans = [lengths(np.subtract(*each[ends])) for each in (places, body.keypoints @ skin.points)]
            scale = np.nanmedian(np.append(spans[0] / spans[1], scale))
        faces = rng.choice(len(shell.areas), SCAN_POINTS, p=shell.areas / shell.areas.sum())
        faces = faces[np.sort(np.unique(faces, return_index=True)[1])]
        points = (shell.points[faces] - shell.centre) / scale
        # Drawn without replacement, so that any first few vertices are a fair sample of the skin.
        order = np.argsort(rng.exponential(size=len(skin.mass)) / (skin.mass + 1e-30))
        sized = replace(body, vertices=vertices, joints=joints)
        return _Person(sized, prior, shell, float(scale), points, shell.normals[faces], order)

    def inward(self, points: Floats) -> Floats:
        return (points - self.shell.centre) / self.scale

    def probes(self, regressor: Floats) -> Probes:
        return Probes(regressor @ self.body.vertices, regressor @ self.body.weights)

    def skin(self, count: int) -> Probes:
        return Probes(self.body.vertices[:, self.order[:count]], self.body.weights[self.order[:count]])

    @cached_property
    def _skin_normals(self) -> Floats:
        return Mesh(self.body.vertices[0], self.body.faces).normals[self.order]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(np.hstack([self.points, NORMAL_WEIGHT * self.normals]))

    def standing(self, turn: Floats, ours: Floats, theirs: Floats) -> Stance:
        """The mean body in the prior's first pose, turned, with its point `ours` at `theirs`."""
        pelvis, shape = self.body.joints[0, 0], np.zeros(len(self.body.joints) - 1)
        shift = theirs - pelvis - turn @ (ours - pelvis)
        return Stance(self.body.joints, self.prior, turn, shift, self.prior.start, shape)

    def reaching(self, goals: _Goals) -> Stance:
        """A stance that meets the goals: placed by those on the trunk, and then freed little by little."""
        ours, weights = goals.probes.positions[0], goals.probes.weights
        trunk = 0.02 + weights[:, [0, 1, 2, 3, 6, 9, 12, 13, 14, 16, 17]].sum(axis=1).clip(0, 1) ** 2
        middles = [np.average(each, axis=0, weights=trunk) for each in (ours, goals.places)]
        turn = fit_similarity(ours, goals.places, trunk).rotation
        stance = self.standing(turn, *middles)
        for caution, reach in zip(np.geomspace(12, 1, 16), np.geomspace(0.5, 0.04, 16), strict=True):
            stance = stance.stepped([goals.pull(stance, reach)], caution=caution)
        return stance

    def contact(self, stance: Stance, probes: Probes) -> tuple[Floats, Indices]:
        """The skin's (m, 6) places and weighted normals, and the point of the scan over each."""
        normals = unit(stance.turned(probes, self._skin_normals[: len(probes.weights)]))
        keys = np.hstack([stance.place(probes), NORMAL_WEIGHT * normals])
        return keys, self._tree.query(keys, eps=0.3)[1]

    def heights(self, keys: Floats, over: Indices) -> Floats:
        """(m,) how far the skin is outside the scan."""
        return np.einsum("ij,ij->i", keys[:, :3] - self.points[over], self.normals[over])

    def settled(self, stance: Stance, held: list[_Goals], *, count: int = PROBES) -> Stance:
        """The stance drawn close to the scan from inside: skin that sticks out is pushed back hard."""
        probes = self.skin(count)
        for snug in np.geomspace(2.5 * SNUG, SNUG, 12):
            keys, over = self.contact(stance, probes)
            heights, gaps = self.heights(keys, over), lengths(keys[:, :3] - self.points[over])
            firmness = np.where(
                heights > 0, 2 / np.hypot(1, gaps / (2 * snug)), 1 / (1 + (heights / snug) ** 2)
            )
            stiffness = (SURFACE_WEIGHT / np.sqrt(count) / snug * firmness)[:, None] * self.normals[over]
            pulls = [goals.pull(stance, 0.03) for goals in held]
            stance = stance.stepped([Pull(probes, self.points[over], stiffness[:, None]), *pulls])
        return stance

    def attracted(self, stance: Stance) -> Stance:
        """The stance drawn to the scan from afar, by nearest points both ways."""
        probes, theirs = self.skin(FEW_PROBES), self._tree.data[: 2 * FEW_PROBES]
        for caution, reach in zip(np.geomspace(4, 1, 12), np.geomspace(0.25, 0.04, 12), strict=True):
            keys, over = self.contact(stance, probes)
            under = nearest(queries=theirs, points=keys)
            counts = 1 + np.bincount(under, minlength=len(keys)) / 2
            places = self.points[over]
            np.add.at(places, under, theirs[:, :3] / 2)
            goals = _Goals(probes, places / counts[:, None], 0.05 / np.sqrt(counts))
            stance = stance.stepped([goals.pull(stance, reach)], caution=caution)
        return stance

    def misfit(self, stance: Stance) -> float:
        """How badly the stance explains the scan: skin outside it, scan far from skin, and an odd pose."""
        keys, over = self.contact(stance, self.skin(PROBES))
        heights = self.heights(keys, over)
        bare = k_nearest(queries=self.points[:2000], points=keys[:, :3], k=1)[0]
        inside = np.minimum(np.abs(heights), 0.01).mean() + 3 * np.clip(heights, 0, 0.05).mean()
        return float(inside + np.minimum(bare, 0.15).mean() + 5e-5 * stance.oddness)

    def about_face(self, stance: Stance) -> Stance:
        """The body that faces the other way with its limbs in the same places."""
        joints = Probes(self.body.joints, np.eye(len(JOINTS)))
        return self.reaching(_Goals(joints, stance.joints[_MIRRORED], np.full(len(JOINTS), 0.02)))

    def delivered(self, stance: Stance) -> FittedBody:
        bones = stance.bones.copy()
        bones[:, :3, 3] = self.shell.centre + self.scale * bones[:, :3, 3]
        rest = Shape(self.scale * shaped(self.body.vertices, stance.shape), self.body.faces, name="body")
        outside = float(np.mean(self.heights(*self.contact(stance, self.skin(PROBES))) > 0.01))
        joints, shape = self.shell.centre + self.scale * stance.joints, stance.shape[:-1]
        shape = shape / (1 + SIZE_SPREAD * stance.shape[-1])
        return FittedBody(rest, self.body.weights, bones, joints, stance.angles, shape, outside)


def _searched(person: _Person, seed: int, device: str | None) -> Stance:
    """The best of the stances that `match` suggests, of upright ones, and of the winner turned about."""
    skin, probes = Mesh(person.body.vertices[0], person.body.faces), person.skin(FEW_PROBES)
    found = match(
        Shape(skin.points, skin.faces, name="the body"), person.shell.scan, seed=seed, device=device
    )
    starts = []
    for each in (found, *found.alternatives):
        places = person.inward(each.points[person.order[:FEW_PROBES]])
        spreads = np.where(np.isfinite(places[:, 0]), 0.05, 1e3)
        starts.append(person.reaching(_Goals(probes, np.nan_to_num(places), spreads)))
    up, side, _ = principal_axes(person.shell.mesh.points, person.shell.mesh.mass).T
    for x, y in ((side, up), (-side, up), (side, -up), (-side, -up)):
        turn = np.column_stack([x, y, np.cross(x, y)])
        starts.append(person.standing(turn, skin.mass @ skin.points / skin.area, np.zeros(3)))

    def tried(start: Stance) -> Stance:
        return person.settled(person.attracted(start), [], count=2 * FEW_PROBES)

    best = min(in_parallel(tried, starts), key=person.misfit)
    return min(best, tried(person.about_face(best)), key=person.misfit)
