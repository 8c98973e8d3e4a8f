"""Figures unlike the people and animals of the benchmark sets, with many like limbs or with thin parts."""

from itertools import pairwise

import numpy as np

from homolog.generated.figures import Figure, Part, both_sides
from homolog.generated.solids import Capsule, Vector

ROUND, FLAT, UPRIGHT = (1, 1, 1), (1, 0.3, 1), (0.3, 1, 1)


def solid(name: str, *knots: tuple[float, ...], squash: Vector = ROUND, more: tuple = ()) -> Part:
    """A root part through knots of x, y, z and a radius."""
    capsules = [Capsule(a[:3], b[:3], (a[3], b[3]), squash, 0.1) for a, b in pairwise(knots)]
    return Part(name, "", (*capsules, *more))


def limb(
    name: str, parent: str, swing: float, *knots: tuple[float, ...], squash: Vector = ROUND
) -> list[Part]:
    """A part from each knot to the next, which turns by up to `swing` degrees about each axis."""
    return [
        Part(
            f"{name} {i + 1}",
            f"{name} {i}" if i else parent,
            (Capsule(a[:3], b[:3], (a[3], b[3]), squash, 0.05 if i else 0.5),),
            (-swing,) * 3,
            (swing,) * 3,
        )
        for i, (a, b) in enumerate(pairwise(knots))
    ]


def _ant_leg(number: int, z: float, ahead: float) -> list[Part]:
    knots = (0.06, 0, z, 0.03), (0.33, 0.14, z + ahead / 2, 0.025), (0.58, -0.3, z + ahead, 0.02)
    return limb(f"left leg {number}", "ant", 18, *knots)


def _octopus_arm(number: int) -> list[Part]:
    x, z = np.sin(np.pi * (number + 0.5) / 4), np.cos(np.pi * (number + 0.5) / 4)
    knots = [(r * x, y, r * z, t) for r, y, t in ((0.13, 0, 0.06), (0.45, -0.1, 0.045), (0.85, -0.05, 0.025))]
    return limb(f"left arm {number}", "octopus", 14, *knots)


# fmt: off
OTHER_KINDS: dict[str, Figure] = {
    "teddy": (
        solid("teddy", (0, 0, 0.02, 0.3), (0, 0.25, 0, 0.24)),
        Part("head", "teddy", (
            Capsule((0, 0.55, 0), (0, 0.64, 0), (0.17, 0.22)),
            Capsule((0, 0.6, 0.15), (0, 0.59, 0.22), (0.09, 0.07)),
            *(Capsule((x, 0.83, 0), (x, 0.84, 0), (0.08, 0.08), (1, 1, 0.5)) for x in (0.16, -0.16)),
        ), (-10, -20, -10), (10, 20, 10)),
        *both_sides(
            *limb("left arm", "teddy", 25, (0.22, 0.3, 0, 0.1), (0.52, 0.22, 0.12, 0.085)),
            *limb("left leg", "teddy", 25, (0.16, -0.18, 0.05, 0.13), (0.3, -0.5, 0.2, 0.11)),
        ),
    ),
    "ant": (
        solid("ant", (0, 0, -0.12, 0.09), (0, 0, 0.14, 0.1)),
        *limb("gaster", "ant", 12, (0, 0, -0.2, 0.06), (0, 0, -0.42, 0.18), (0, -0.03, -0.62, 0.1)),
        *limb("head", "ant", 12, (0, 0, 0.22, 0.06), (0, 0.02, 0.38, 0.12)),
        *both_sides(
            *_ant_leg(1, 0.13, 0.35), *_ant_leg(2, 0, 0), *_ant_leg(3, -0.12, -0.4),
            *limb("left feeler", "head 1", 20, (0.05, 0.1, 0.44, 0.02), (0.2, 0.25, 0.68, 0.018)),
        ),
    ),
    "bird": (
        solid("bird", (0, 0, -0.25, 0.07), (0, -0.02, 0.05, 0.14), (0, 0, 0.2, 0.09)),
        *limb("head", "bird", 12, (0, 0.01, 0.22, 0.07), (0, 0.05, 0.36, 0.075), (0, 0.03, 0.52, 0.015)),
        *limb("tail", "bird", 12, (0, 0, -0.28, 0.07), (0, 0, -0.52, 0.13), squash=(1, 0.25, 1)),
        *both_sides(*limb("left wing", "bird", 18,
                          (0.12, 0.04, 0.03, 0.15), (0.5, 0.08, 0.08, 0.15), (0.95, 0.08, -0.1, 0.07),
                          squash=(1, 0.22, 1))),
    ),
    "fish": (
        solid("fish", (0, -0.02, 0.55, 0.07), (0, 0, 0.25, 0.22), (0, 0, -0.05, 0.2), squash=(0.6, 1, 1)),
        *limb("tail", "fish", 12, (0, 0, -0.08, 0.19), (0, 0, -0.55, 0.06), squash=(0.6, 1, 1)),
        *limb("upper lobe", "tail 1", 8, (0, 0, -0.57, 0.08), (0, 0.26, -0.78, 0.05), squash=UPRIGHT),
        *limb("lower lobe", "tail 1", 8, (0, 0, -0.57, 0.08), (0, -0.2, -0.74, 0.05), squash=UPRIGHT),
        *limb("back fin", "fish", 8, (0, 0.18, 0.12, 0.12), (0, 0.38, -0.04, 0.05), squash=UPRIGHT),
        *both_sides(*limb("left fin", "fish", 20, (0.1, -0.1, 0.25, 0.07), (0.3, -0.16, 0.12, 0.05),
                          squash=FLAT)),
    ),
    "spectacles": (
        solid("spectacles", (-0.1, 0.06, 0, 0.025), (0.1, 0.06, 0, 0.025)),
        *both_sides(
            *limb("left lens", "spectacles", 4, (0.2, 0, 0, 0.14), (0.33, 0.01, 0, 0.14),
                  squash=(1, 1, 0.15)),
            *limb("left temple", "left lens 1", 12,
                  (0.45, 0.06, 0, 0.022), (0.48, 0.06, -0.7, 0.02), (0.46, -0.08, -0.9, 0.022)),
        ),
    ),
    "aircraft": (
        solid("aircraft", (0, -0.02, 0.75, 0.04), (0, 0, 0.55, 0.1), (0, 0, -0.3, 0.1),
              (0, 0.04, -0.8, 0.04)),
        *limb("fin", "aircraft", 4, (0, 0.06, -0.68, 0.11), (0, 0.33, -0.82, 0.06), squash=(0.25, 1, 1)),
        *both_sides(
            *limb("left wing", "aircraft", 8, (0.1, -0.03, 0.1, 0.17), (0.8, 0, -0.12, 0.07),
                  squash=(1, 0.22, 1)),
            *limb("left plane", "aircraft", 6, (0.05, 0.04, -0.7, 0.08), (0.28, 0.05, -0.8, 0.05),
                  squash=FLAT),
        ),
    ),
    "pliers": (
        solid("pliers", (0, 0, 0, 0.11), (0, 0.02, 0, 0.11), squash=(1, 1, 0.5)),
        *both_sides(
            *limb("left jaw", "pliers", 7, (0.06, 0.08, 0, 0.055), (0.12, 0.42, 0.12, 0.025)),
            *limb("left grip", "pliers", 7, (0.05, -0.08, 0, 0.04), (0.22, -0.4, 0, 0.045),
                  (0.2, -0.85, 0.15, 0.04)),
        ),
    ),
    "chair": (
        solid("chair", (-0.12, 0, 0, 0.3), (0.12, 0, 0, 0.3), squash=(0.8, 0.12, 1), more=(
            Capsule((-0.2, 0.62, -0.27), (0.2, 0.62, -0.27), (0.12, 0.12), (0.5, 1, 0.25)),
            *(Capsule((x, 0, -0.2), (x, 0.55, -0.27), (0.03, 0.03)) for x in (0.2, -0.2)),
        )),
        *both_sides(
            *limb("left front", "chair", 7, (0.22, 0, 0.19, 0.035), (0.25, -0.55, 0.22, 0.028)),
            *limb("left rear", "chair", 7, (0.2, 0, -0.19, 0.035), (0.23, -0.55, -0.26, 0.028)),
        ),
    ),
    "octopus": (
        solid("octopus", (0, 0.03, 0, 0.17), (0, 0.25, -0.03, 0.16), (0, 0.45, -0.18, 0.22)),
        *both_sides(*(part for number in range(4) for part in _octopus_arm(number))),
    ),
}
# fmt: on
