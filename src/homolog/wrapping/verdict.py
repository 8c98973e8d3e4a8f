"""How good a fit is, judged without the truth."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.alignment import size_of
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.neighbors import k_nearest
from homolog.registration.sliding.attachment import RAGGED, Attachment
from homolog.registration.sliding.evidence import Channels, shared_channels
from homolog.registration.sliding.landing import is_flipped, land
from homolog.registration.sliding.problem import Problem
from homolog.registration.sliding.signals import BLURS, Signals

JUDGED_BANDS = (1, 3)  # wide enough to survive sampling, and too narrow to agree by chance
LEAST_OVERLAP, CLOSE_FIT = (0.3, 0.7), 0.1  # a fit that has hardly stretched is believed on less
MOST_STRETCH = 0.35
MOST_BLIND_STRETCH = 0.12  # if nothing agrees beyond chance
MOST_FLIPPED = 0.05
MOST_ASTRAY, ONE_SUBJECT = 0.1, 0.72  # that share counts only if the agreement is this good
UNRELATED, PLAIN = 0.3, 0.5  # a local correlation, and a local variance beside the mean one
CHANCE = 0.2
LEAST_AGREEMENT = 0.65
PATTERNED = 0.02  # the spread of colour in a band that makes a pattern
FAILED_CONFIDENCE = 0.4
DOUBTFUL_MISFIT = 4.0  # the local squared residual, over the usual one, at which confidence has halved


@dataclass(frozen=True)
class Verdict:
    """Measures of a fit, each from 0 to 1.

    Attributes:
        on_scan: the share of the template's area, free vertices aside, that lies on the scan.
        covered: the share of the scan's area that the template covers.
        stretch: the mean change of length of the edges on the scan, a common scale aside.
        flipped: the share of the faces over the scan that point against it.
        color_agreement, shape_agreement: the correlation of colour, and of curvature, between each vertex
            and its spot. Colour's is None unless both shapes have colours and theirs are alike.
        astray: the share of the area on the scan whose wrinkles and pattern do not meet the scan's.
    """

    on_scan: float
    covered: float
    stretch: float
    flipped: float
    color_agreement: float | None
    shape_agreement: float
    astray: float = 0.0

    @property
    def failure(self) -> str | None:
        """Why the fit has failed, with the measure that shows it; None if nothing shows that it has."""
        on_scan = f"only {self.on_scan:.0%} of the template lies on the scan"
        stretched = f"the template's edges are stretched by {self.stretch:.0%} on average"
        colors, wrinkles = self.color_agreement, self.shape_agreement
        if max(self.on_scan, self.covered) < LEAST_OVERLAP[self.stretch >= CLOSE_FIT]:
            return f"{on_scan}, and it covers {self.covered:.0%} of the scan"
        if self.stretch > MOST_STRETCH:
            return stretched
        if self.flipped > MOST_FLIPPED:
            return f"{self.flipped:.1%} of the template's faces are flipped"
        if max(wrinkles, colors or 0) > ONE_SUBJECT and self.astray > MOST_ASTRAY:
            return f"{self.astray:.0%} of the template has twisted or slipped off its wrinkles and pattern"
        if max(wrinkles, colors or 0) < CHANCE and self.stretch > MOST_BLIND_STRETCH:
            return f"{stretched}, and the two shapes agree in neither curvature nor colour"
        if colors is not None and max(wrinkles, colors) < LEAST_AGREEMENT:
            return f"the two patterns have the same colours, but a correlation of only {colors:.2f}"
        return None

    @property
    def merit(self) -> float:
        """Higher for the better of two fits of the same shapes. It has no unit."""
        evidence = -np.log(1.02 - self.shape_agreement**2) - np.log(1.02 - (self.color_agreement or 0) ** 2)
        overlap = np.log(self.on_scan + 1e-3) + np.log(self.covered + 1e-3)
        return float(evidence + overlap - 4 * self.stretch - 10 * self.flipped - self.astray)


def judge(problem: Problem, state: Attachment) -> tuple[Verdict, Floats]:
    """The verdict on a fit, and at each vertex a factor from 0 to 1 on the confidence in it."""
    template, scan, mesh, attached = problem.source, problem.target, problem.source.mesh, state.attached
    landing, areas = land(scan.mesh, state.points, state.seeds), template.mass * attached
    split = template.band_filter(attached.astype(float), *JUDGED_BANDS)
    ours, theirs = (split(s) for s in (template.values, landing.spots.sample(scan.values)))
    channels = shared_channels(ours, theirs, areas)
    over = ((landing.overhang < RAGGED) & (template.exposure > 0.3))[mesh.faces].all(axis=1) & attached[
        mesh.faces
    ].any(axis=1)
    flipped = over & is_flipped(Mesh(state.points, mesh.faces), landing.normals)
    verdict = Verdict(
        on_scan=float(areas.sum() / template.mass.sum()),
        covered=float(np.mean(covered(problem, state, scan.shape.surface.samples))),
        stretch=_stretch(mesh, state),
        flipped=float(flipped.mean()),
        color_agreement=_color_agreement(channels, ours, theirs, areas),
        shape_agreement=float(channels.correlation[~channels.is_color].max(initial=0)),
        astray=float(areas @ _is_astray(template, channels, theirs, attached) / (areas.sum() + 1e-30)),
    )
    misfit = template.blur((_misfit(channels, theirs) * attached / DOUBTFUL_MISFIT)[:, None], 2)[:, 0]
    return verdict, 1 / (1 + misfit**2) / (1 + mesh.vertex_faces @ flipped)


def covered(problem: Problem, state: Attachment, vertices: Indices) -> Mask:
    """Which of some of the scan's proxy vertices have the template on them."""
    on_scan = state.points[state.attached | (not state.attached.any())]
    gaps = k_nearest(queries=problem.target.mesh.points[vertices], points=on_scan, k=1)[0][:, 0]
    return gaps < max(0.015, 1.5 * problem.source.spacing)


def _stretch(mesh: Mesh, state: Attachment) -> float:
    now, before = (
        lengths(np.subtract(*points[mesh.edges.T])) + 1e-12 for points in (state.points, mesh.points)
    )
    now /= max(size_of(state.points, mesh, state.attached), 1e-12)
    held = state.attached[mesh.edges].all(axis=1)
    return float(np.abs(now - before) @ held / max(before @ held, 1e-30))


def _misfit(channels: Channels, seen: Floats) -> Floats:
    """(n,) the squared residual of the channels, weighted by their worth, as a multiple of the usual one."""
    residuals = channels.of_target(seen) - channels.source
    return residuals**2 / channels.noise @ channels.information / (channels.information.sum() + 1e-30)


def _is_astray(template: Signals, channels: Channels, seen: Floats, attached: Mask) -> Mask:
    """(n,) whether there is detail round a vertex, on the template or under it, that the other lacks."""
    ours, theirs = channels.source, channels.of_target(seen)
    shares = channels.information / (channels.information.sum() + 1e-30)
    products = np.column_stack([(ours * theirs) @ shares, (ours**2 + theirs**2) @ shares / 2])
    shared, variance = template.blur(products * attached[:, None], len(BLURS) - 1).T
    return (shared < UNRELATED * variance) & (variance > PLAIN)


def _color_agreement(channels: Channels, ours: Floats, theirs: Floats, areas: Floats) -> float | None:
    """Two unrelated textures cannot agree, and that says nothing about the fit."""
    agreement = float(channels.correlation[channels.is_color].max(initial=0))
    shares = areas / (areas.sum() + 1e-30)
    own, other = (np.sqrt(np.tensordot(shares, bands[:, :, 1:] ** 2, 1)) for bands in (ours, theirs))
    alike = own.max() > PATTERNED and np.allclose(other, own, rtol=0.3, atol=0.002)
    return agreement if alike or agreement >= LEAST_AGREEMENT else None
