"""Jointed solids, and specimens of them in any pose, build and meshing.

Posing moves a point by a smooth function of its place at rest and of nothing else. Two specimens' points
therefore correspond exactly when their places at rest are the same, however each was meshed.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices, Mask
from homolog.generated.solids import Capsule, Vector, signed_distance, surface_mesh
from homolog.geometry.mesh import unit
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape

Pose: TypeAlias = Mapping[str, Vector]  # for each named part, a rotation vector in degrees about its joint


@dataclass(frozen=True)
class Part:
    """Capsules that turn together about the start of the first.

    Attributes:
        parent: the name of an earlier part, or "" for the root.
        low, high: the limits of a random pose's rotation vector, in degrees.
    """

    name: str
    parent: str
    capsules: tuple[Capsule, ...]
    low: Vector = (0.0, 0.0, 0.0)
    high: Vector = (0.0, 0.0, 0.0)


Figure: TypeAlias = Sequence[Part]


@dataclass(frozen=True, eq=False)
class Specimen:
    """A shape, and the (n, 3) place of each vertex on its figure at rest: NaN for one that has none."""

    shape: Shape
    rest: Floats


def specimen(
    figure: Figure,
    *,
    pose: int | Pose = 0,
    build: int = 0,
    spread: float = 0.16,
    vertices: int = 5000,
    seed: int = 0,
) -> Specimen:
    """A closed mesh of the figure.

    Args:
        pose: the parts' rotations, or the seed of random ones. 0 is the rest pose.
        build: the seed of the parts' proportions. 0 keeps them as drawn.
        spread: the largest change that it makes in the logarithm of a part's length or girth.
        vertices: about how many.
        seed: chooses the meshing.
    """
    mesh = surface_mesh([c for part in figure for c in part.capsules], vertices=vertices, seed=seed)
    # The joints ride along as extra points, wholly owned by their parts.
    points = np.vstack([mesh.points, [part.capsules[0].start for part in figure]])
    family = _descendants(figure)
    shares = np.hstack([_shares(figure, family, mesh.points), family])
    if build:
        points = _rebuilt(figure, points, shares, build, spread)
    points = _posed(figure, points, shares, pose if isinstance(pose, Mapping) else _random_pose(figure, pose))
    return Specimen(Shape(points[: -len(figure)], mesh.faces, name=figure[0].name), mesh.points)


def true_map(source: Specimen, target: Specimen) -> Indices:
    """(n_source,) the target vertex nearest each source vertex's true place; -1 if it has none."""
    known, candidates = (np.flatnonzero(np.isfinite(each.rest[:, 0])) for each in (source, target))
    truth = np.full(len(source.rest), -1)
    truth[known] = candidates[
        k_nearest(queries=source.rest[known], points=target.rest[candidates], k=1)[1][:, 0]
    ]
    return truth


def both_sides(*parts: Part) -> list[Part]:
    """Parts drawn on the left (+x) with names that start "left ", followed by their mirror images."""

    def flip(point: Vector) -> Vector:
        return -point[0], point[1], point[2]

    return [*parts] + [
        Part(
            part.name.replace("left ", "right "),
            part.parent.replace("left ", "right "),
            tuple(replace(c, start=flip(c.start), end=flip(c.end)) for c in part.capsules),
            (part.low[0], -part.high[1], -part.high[2]),
            (part.high[0], -part.low[1], -part.low[2]),
        )
        for part in parts
    ]


def _descendants(figure: Figure) -> Mask:
    """(parts, parts) whether the column's part is the row's, or hangs from it."""
    names, family = [part.name for part in figure], np.eye(len(figure), dtype=bool)
    for child in range(len(figure) - 1, 0, -1):
        family[names.index(figure[child].parent)] |= family[child]
    return family


def _shares(figure: Figure, family: Mask, points: Floats) -> Floats:
    """(parts, n) how much of each joint's motion a point takes, rising smoothly from 0 to 1 across it."""
    gaps = np.array([signed_distance([_core(c) for c in part.capsules], points) for part in figure])
    shares = np.ones_like(gaps)
    for i in range(1, len(figure)):
        lead = gaps[~family[i]].min(axis=0) - gaps[family[i]].min(axis=0)
        ramp = np.clip(0.5 + lead / (2.2 * figure[i].capsules[0].radii[0]), 0, 1)
        shares[i] = ramp * ramp * (3 - 2 * ramp)
    return shares


def _core(capsule: Capsule) -> Capsule:
    """The capsule without its ends, so that two that meet at a joint differ in distance right up to it."""
    start, end = np.array(capsule.start), np.array(capsule.end)
    trim = unit(end - start) * np.minimum(capsule.radii, 0.45 * np.linalg.norm(end - start))[:, None]
    return replace(capsule, start=tuple(start + trim[0]), end=tuple(end - trim[1]))


def _rebuilt(figure: Figure, points: Floats, shares: Floats, build: int, spread: float) -> Floats:
    """Each part, with all that hangs from it, stretched along its length and across. Both sides alike."""
    for i, part in reversed(list(enumerate(figure))):
        rng = np.random.default_rng([build, zlib.crc32(part.name.replace("right ", "left ").encode())])
        length, girth = np.exp(rng.uniform(-spread, spread, 2))
        axis = unit(np.subtract(part.capsules[0].end, part.capsules[0].start))
        stretch = girth * np.eye(3) + (length - girth) * np.outer(axis, axis)
        points = points + shares[i, :, None] * ((points - points[i - len(figure)]) @ (stretch - np.eye(3)))
    return points


def _random_pose(figure: Figure, seed: int) -> Pose:
    rng = np.random.default_rng(seed)
    return {part.name: tuple(rng.uniform(part.low, part.high)) for part in figure} if seed else {}


def _posed(figure: Figure, points: Floats, shares: Floats, pose: Pose) -> Floats:
    """Points turn by their share of each angle, from the tips inwards. Unlike blending, this keeps volume."""
    names = [part.name for part in figure]
    for i in sorted(map(names.index, pose), reverse=True):
        joint = points[i - len(figure)]
        turns = Rotation.from_rotvec(np.outer(shares[i], pose[names[i]]), degrees=True)
        points = joint + turns.apply(points - joint)
    return points
