"""Each vertex slides along the target until colour, wrinkles and edges agree.

This is Lucas and Kanade's image alignment on a surface, from blurred bands to sharp ones. Slopes are taken
on the source, where they never change, so each round factors one matrix and then takes many cheap steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats
from homolog.compute import both, in_parallel
from homolog.geometry.alignment import size_of
from homolog.geometry.mesh import dots, lengths
from homolog.registration.rigid import NEARLY_RIGID
from homolog.registration.sliding.attachment import Attachment, attach
from homolog.registration.sliding.evidence import shared_channels
from homolog.registration.sliding.landing import Landing, land
from homolog.registration.sliding.problem import Problem
from homolog.registration.sliding.signals import BLURS
from homolog.registration.sliding.terms import Bands, Landmarks, Rims, Term, Tether
from homolog.registration.sliding.texels import Texels, Texture, widths
from homolog.transfer.paint import has_texture


@dataclass(frozen=True)
class Round:
    """Steps on the bands from `band` up, with a membrane of some `stiffness` and even strain `forgiven`.

    There are at most `steps` of them, and the last is the first whose RMS length is `at_rest`. If it
    `keeps_strain`, the membrane resists only a change from the pose that the round begins in.
    """

    band: int
    steps: int
    stiffness: float
    forgiven: float
    at_rest: float
    keeps_strain: bool = False


ROUNDS = (
    Round(3, 24, 1.2e4, 0.95, 9e-4),
    Round(2, 16, 2.4e4, 0.95, 7e-4),
    Round(1, 22, 4e4, 0.97, 3.5e-4),
    Round(0, 18, 1.6e5, 1.0, 2e-4),
)
ON_TEXELS = Round(0, 10, 1e7, 0.0, 0.0, keeps_strain=True)
ONE_TEXTURE = 0.4  # the correlation of two textures of one subject, when nearly in place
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
    tangents, size = problem.membrane.tangents, size_of(state.points, problem.source.mesh, state.attached)
    firmness = problem.membrane.firmness(state.coarse / size)
    for schedule in rounds:
        state = attach(problem, state, OVERHANG)
        landing = land(problem.target.mesh, state.points, state.seeds)
        bands = Bands(problem, tangents, landing, state.attached, schedule.band)
        terms: list[Term] = [
            Tether(problem, state.coarse, bands.information),
            Rims(problem, tangents, state.attached),
        ]
        state = _round(problem, state, landing, bands, terms, schedule, size, firmness)
    return state


def slide_on_texels(problem: Problem, state: Attachment) -> Attachment:
    """The source after sliding on both shapes' textures, from blurred to sharp, for as long as they agree."""
    if (
        not all(
            side.colors is not None and has_texture(side.shape.surface.shape)
            for side in (problem.source, problem.target)
        )
        or not state.attached.any()
    ):
        return state
    ours, theirs = in_parallel(Texture.of, (problem.source, problem.target))
    size = size_of(state.points, problem.source.mesh, state.attached)
    for width in widths(ours, theirs):
        landing = land(problem.target.mesh, state.points, state.seeds)
        texels = Texels(ours, theirs, width, problem.membrane.tangents, landing, state.attached)
        if texels.correlation < ONE_TEXTURE:
            break
        terms: list[Term] = [Tether(problem, state.points, 0.0)]
        state = _round(
            problem, state, landing, texels, terms, replace(ON_TEXELS, at_rest=width / 20), size, np.ones(1)
        )
    return state


def _round(
    problem: Problem,
    state: Attachment,
    landing: Landing,
    evidence: Bands | Texels,
    terms: list[Term],
    schedule: Round,
    size: float,
    firmness: Floats,
) -> Attachment:
    """Steps down the evidence, terms, membrane and landmarks. `size` and `firmness` are the source's."""
    membrane, points, attached = problem.membrane, state.points, state.attached
    terms, firm = [*terms, Landmarks(problem)], firmness * ~problem.source.mesh.touching(~attached)
    blocks = sum((term.blocks for term in terms), evidence.blocks)
    step, kept = np.zeros((len(points), 2)), np.zeros_like(points)

    def restraints() -> tuple[Floats, Floats, Floats]:
        axes = membrane.tangents.posed_axes(points, landing.normals)
        elastic = membrane.gradient(points / size, landing.normals, firm, schedule.forgiven)
        return axes, elastic, np.sum([term.gradient(landing, axes) for term in terms], axis=0)

    def gradients() -> tuple[tuple[Floats, Floats, Floats], Floats]:
        return both(restraints, lambda: evidence.gradient(landing))

    system, first = both(lambda: membrane.system(schedule.stiffness, firm, blocks), gradients)
    for count in range(schedule.steps):
        (axes, elastic, held), drawn = gradients() if count else first
        kept = elastic * schedule.keeps_strain if count == 0 else kept
        gradient = drawn + held + schedule.stiffness * dots(axes, (elastic - kept)[:, None])
        step = MOMENTUM * step - system.solve(gradient)
        step /= np.maximum(1, lengths(step) / LONGEST_STEP)[:, None]
        moved, spots = points + size * np.einsum("ij,ijk->ik", step, axes), landing.spots
        landing = land(problem.target.mesh, moved, spots.vertices, likely=spots.faces)
        points = np.where(attached[:, None], landing.points, points)
        if count > 1 and (problem.source.mass * attached) @ dots(step, step) < schedule.at_rest**2:
            break
    return replace(state, points=points, seeds=landing.spots.vertices)
