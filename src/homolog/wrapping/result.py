"""The result of wrapping, in the numbering and the units of the user's files."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Shape
from homolog.io.spaces import in_space_of
from homolog.maps.correspondence import Correspondence, Direction
from homolog.notebook import Displayable
from homolog.registration.deformation import FINE
from homolog.registration.error import place_of, poorness
from homolog.registration.fit import Fit, Partners
from homolog.registration.register import Ranking
from homolog.registration.result import Job
from homolog.registration.sliding.attachment import Attachment, stiffen
from homolog.registration.sliding.landing import land
from homolog.registration.sliding.problem import Problem
from homolog.registration.spots import exact_spots
from homolog.wrapping.carrying import carry_along, lift_points
from homolog.wrapping.verdict import FAILED_CONFIDENCE, Verdict, judge

ON_SCAN = 1e-4  # a vertex this near the proxy of the scan is set down on the scan itself
HOPELESS = 2.0  # a poorness
COVERED_GAP = 0.008  # a point of the scan that is this close to the template, or half an edge, has a partner


@dataclass(frozen=True, eq=False, repr=False)
class Wrapped(Displayable):
    """A template laid on a scan.

    Attributes:
        vertices: (n_template, 3) positions in the scan's frame and units.
        correspondence: from the template to the scan. A vertex with no scan under it has no match.
        verdict: measures of the fit that need no truth.
        coarse: (n_template, 3) the positions before they slid along the scan.
        failure: why the fit has failed, where, and what to try; None if nothing shows that it has.
        blend_weights: (k,) from 0 to 1, of the template's blend shapes; None if they had no part in the fit.
    """

    vertices: Floats
    correspondence: Correspondence
    verdict: Verdict
    coarse: Floats
    failure: str | None = None
    blend_weights: Floats | None = None

    def __repr__(self) -> str:
        state = f"failed: {self.failure}" if self.failure else f"{self.verdict.on_scan:.0%} on the scan"
        return f"Wrapped({self.correspondence.source.name!r} → {self.correspondence.target.name!r}, {state})"

    @property
    def shape(self) -> Shape:
        """The template at its new positions, with all that its file held, ready for `save`."""
        return in_space_of(
            self.correspondence.source.with_vertices(self.vertices), self.correspondence.target
        )

    @property
    def confidence(self) -> Floats:
        """(n_template,) from 0 to 1."""
        return self.correspondence.confidence

    @property
    def mirrored(self) -> bool:
        """Whether it is the template's mirror image that lies on the scan. Its faces then point inwards."""
        return self.correspondence.mirrored


def deliver(
    job: Job,
    fit: Fit,
    problem: Problem,
    state: Attachment,
    *,
    ranking: Ranking | None = None,
    snap: bool = True,
    stiffness: float = 0.0,
    pins: Floats | None = None,
) -> Wrapped:
    """A fit of the proxies as one of the files. `fit` is where `state` slid from.

    With `snap`, each vertex that has scan under it is set down on the scan at its full resolution. A stiff
    result is judged by its closest fit, since its gaps were asked for. `pins` holds (n_file, 3) places in
    the scan's frame for the vertices that stay, and NaN for the others.
    """
    template, surface, scan, size = fit.pair.source, job.source, job.target, problem.target.size
    ranking, landing = ranking or Ranking.of(fit), land(problem.target.mesh, state.points, state.seeds)
    verdict, trust = judge(problem, state)
    found = _correspondence(job, fit, ranking, problem, replace(state, seeds=landing.spots.vertices))
    points = (stiffen(problem, state, stiffness) if stiffness else state.points) / size
    vertices, known = scan.to_file(lift_points(template, points)), ~surface.left_out
    if snap and not stiffness and not scan.shape.is_cloud:
        down = found.matched & known & (surface.on_proxy.sample(landing.overhang + landing.drop) < ON_SCAN)
        down[job.landmarks[:, 0]] = False  # its entry in the map is its partner, wherever it lies
        vertices[down] = found.points[down]
    if pins is not None:
        pinned = ~np.isnan(pins[:, 0])
        vertices[pinned], known = pins[pinned], known | pinned
    vertices = carry_along(template, scan.to_file(points), vertices, known)

    confidence = np.minimum(surface.on_proxy.sample(trust), 1) * found.confidence
    found = replace(
        found, forward=Direction(found.forward.spots, confidence).only(found.matched & ~surface.left_out)
    )
    wrapped = Wrapped(vertices, found, verdict, scan.to_file(lift_points(template, state.coarse / size)))
    poor = (
        "the shapes fit each other too poorly to be of one kind"
        if poorness(ranking.best) > HOPELESS
        else None
    )
    return _as_failed(wrapped, reason) if (reason := verdict.failure or poor) else wrapped


def _correspondence(
    job: Job, fit: Fit, ranking: Ranking, problem: Problem, state: Attachment
) -> Correspondence:
    points = state.points / problem.target.size
    laid = fit.source.pose(points, rings=FINE.rings)
    fit = replace(fit, laid=laid, returned=None, forward=Partners(state.seeds, state.attached.astype(float)))
    under, reach = exact_spots(fit)[1], max(COVERED_GAP, problem.source.spacing / 2)
    covered = (lengths(under.sample(state.points) - problem.target.mesh.points) < reach) & state.attached[
        under.vertices
    ]
    return job.from_fit(fit, ranking, matched=(state.attached, covered))


def _as_failed(wrapped: Wrapped, reason: str) -> Wrapped:
    found = wrapped.correspondence
    worst = place_of(found.source, int(np.where(found.matched, found.confidence, 2).argmin()))
    failure = f"{reason}. It is worst at {worst}; try a landmark there, or a closer start"
    settings = {**found.settings, "doubts": [f"{failure[0].upper()}{failure[1:]}."]}
    forward, backward = (
        Direction(way.forward.spots, FAILED_CONFIDENCE * way.confidence) for way in (found, found.inverse())
    )
    score = min(found.score or 0, FAILED_CONFIDENCE)
    found = replace(found, forward=forward, backward=backward, score=score, settings=settings)
    return replace(wrapped, correspondence=found, failure=failure)
