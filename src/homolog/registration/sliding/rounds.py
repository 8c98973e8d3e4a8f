"""Each vertex slides along the target until colour, wrinkles and edges agree.

This is Lucas and Kanade's image alignment on a surface, from blurred bands to sharp ones. Slopes are taken
on the source, where they never change, so each round factors one matrix and then takes many cheap steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats
from homolog.compute import both
from homolog.geometry.alignment import size_of
from homolog.geometry.mesh import dots, lengths
from homolog.registration.rigid import NEARLY_RIGID
from homolog.registration.sliding.attachment import Attachment, attach
from homolog.registration.sliding.evidence import shared_channels
from homolog.registration.sliding.landing import land
from homolog.registration.sliding.membrane import Membrane
from homolog.registration.sliding.problem import Problem
from homolog.registration.sliding.signals import BLURS
from homolog.registration.sliding.terms import Bands, Landmarks, Rims, Term, Tether


@dataclass(frozen=True)
class Round:
    """`steps` on the bands from `band` up, with a membrane of some `stiffness` and even strain `forgiven`."""

    band: int
    steps: int
    stiffness: float
    forgiven: float


ROUNDS = (
    Round(3, 10, 1.2e4, 0.95),
    Round(2, 10, 2.4e4, 0.95),
    Round(1, 22, 4e4, 0.97),
    Round(0, 18, 1.6e5, 1.0),
)
MOMENTUM = 0.75
LONGEST_STEP = 0.006
BENT = 0.05
ONE_SURFACE = 0.58  # the agreement in fine detail of two plain scans of one surface, when nearly in place
CLEAR_GAIN = 0.95  # a factor on what the signals do not share
OVERHANG = 0.025  # farther than this beyond the target's rim, a vertex is let go


def slide_where_it_helps(problem: Problem, state: Attachment, bending: float) -> Attachment:
    """The source after sliding, or as it was. `bending` is how far its fit is from a similarity.

    What has bent far is cloth or skin, which keeps its lengths. What has not may be another person's face
    or bone, on which sliding would only chase differences. So that has to gain in its finest detail.
    """
    landed = attach(problem, state, OVERHANG)
    before, is_plain = (
        agreement(problem, landed),
        problem.source.colors is None or problem.target.colors is None,
    )
    if is_plain and before < ONE_SURFACE and bending < BENT:
        return landed
    trial = slide(problem, landed, ROUNDS)
    return (
        trial
        if bending > NEARLY_RIGID or 1 - agreement(problem, trial) < CLEAR_GAIN * (1 - before)
        else landed
    )


def agreement(problem: Problem, state: Attachment) -> float:
    """The best correlation, in curvature or colour, between the source's finest detail and that under it."""
    under = land(problem.target.mesh, state.points, state.seeds).spots.sample(problem.target.values)
    band = int(
        max(np.median(side.mesh.graph.data) for side in (problem.source, problem.target)) > 1.5 * BLURS[1]
    )
    ours, theirs = map(
        problem.source.band_filter(state.attached.astype(float), band, band + 1),
        (problem.source.values, under),
    )
    return float(
        shared_channels(ours, theirs, problem.source.mass * state.attached).correlation.max(initial=0)
    )


def slide(problem: Problem, state: Attachment, rounds: tuple[Round, ...]) -> Attachment:
    """The source after these rounds."""
    membrane, size = problem.membrane, size_of(state.points, problem.source.mesh, state.attached)
    firmness = membrane.firmness(state.coarse / size)
    for schedule in rounds:
        state = _round(problem, membrane, attach(problem, state, OVERHANG), schedule, size, firmness)
    return state


def _round(
    problem: Problem, membrane: Membrane, state: Attachment, schedule: Round, size: float, firmness: Floats
) -> Attachment:
    """`size` is the source's, and `firmness` its (f,) faces'."""
    target, tangents, attached = problem.target.mesh, membrane.tangents, state.attached
    points, landing = state.points, land(target, state.points, state.seeds)
    firmness = firmness * attached[problem.source.mesh.faces].all(axis=1)
    bands, rims = both(
        lambda: Bands(problem, tangents, landing, attached, schedule.band),
        lambda: Rims(problem, tangents, attached),
    )
    terms: list[Term] = [Tether(problem, state.coarse, bands.information), rims, Landmarks(problem)]
    system = membrane.system(schedule.stiffness, firmness, sum((term.blocks for term in terms), bands.blocks))

    def by_shape() -> tuple[Floats, Floats]:
        axes = tangents.posed_axes(points, landing.normals)
        elastic = membrane.gradient(points / size, landing.normals, firmness, schedule.forgiven)
        return axes, sum(
            (term.gradient(landing, axes) for term in terms),
            schedule.stiffness * dots(axes, elastic[:, None]),
        )

    def by_signals() -> Floats:
        return bands.gradient(landing)

    step = np.zeros((len(points), 2))
    for _ in range(schedule.steps):
        (axes, gradient), more = both(by_shape, by_signals)
        step = MOMENTUM * step - system.solve(gradient + more)
        step /= np.maximum(1, lengths(step) / LONGEST_STEP)[:, None]
        moved, spots = points + size * np.einsum("ij,ijk->ik", step, axes), landing.spots
        landing = land(target, moved, spots.vertices, likely=spots.faces)
        points = np.where(attached[:, None], landing.points, points)
    return replace(state, points=points, seeds=landing.spots.vertices)
