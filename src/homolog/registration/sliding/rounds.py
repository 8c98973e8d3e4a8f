"""Each vertex slides along the target until colour, wrinkles and edges agree.

This is Lucas and Kanade's image alignment on a surface, from blurred bands to sharp ones. Slopes are taken
on the source, where they never change, so each round factors one matrix and then takes many cheap steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats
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
    """Steps on the bands from `band` up, with a membrane of some `stiffness` and even strain `forgiven`.

    There are at most `steps` of them, and the last is the first whose RMS length is `at_rest`.
    """

    band: int
    steps: int
    stiffness: float
    forgiven: float
    at_rest: float


ROUNDS = (
    Round(3, 24, 1.2e4, 0.95, 9e-4),
    Round(2, 16, 2.4e4, 0.95, 7e-4),
    Round(1, 22, 4e4, 0.97, 3.5e-4),
    Round(0, 18, 1.6e5, 1.0, 2e-4),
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
    bands = Bands(problem, tangents, landing, attached, schedule.band)
    tether = Tether(problem, state.coarse, bands.information)
    terms: list[Term] = [bands, tether, Rims(problem, tangents, attached), Landmarks(problem)]
    system = membrane.system(schedule.stiffness, firmness, np.sum([term.blocks for term in terms], axis=0))
    step = np.zeros((len(points), 2))
    for count in range(schedule.steps):
        axes = tangents.posed_axes(points, landing.normals)
        elastic = membrane.gradient(points / size, landing.normals, firmness, schedule.forgiven)
        gradient = schedule.stiffness * dots(axes, elastic[:, None])
        gradient += sum(term.gradient(landing, axes) for term in terms)
        step = MOMENTUM * step - system.solve(gradient)
        step /= np.maximum(1, lengths(step) / LONGEST_STEP)[:, None]
        moved, spots = points + size * np.einsum("ij,ijk->ik", step, axes), landing.spots
        landing = land(target, moved, spots.vertices, likely=spots.faces)
        points = np.where(attached[:, None], landing.points, points)
        if count > 1 and (problem.source.mass * attached) @ dots(step, step) < schedule.at_rest**2:
            break
    return replace(state, points=points, seeds=landing.spots.vertices)
