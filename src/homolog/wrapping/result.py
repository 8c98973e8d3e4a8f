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
from homolog.registration.error import place_of
from homolog.registration.fit import Fit, Partners, Pose
from homolog.registration.register import Ranking
from homolog.registration.result import Job
from homolog.registration.sliding.attachment import Attachment
from homolog.registration.sliding.landing import land
from homolog.registration.sliding.problem import Problem
from homolog.registration.spots import exact_spots
from homolog.wrapping.carrying import carry_along, lift_points
from homolog.wrapping.verdict import FAILED_CONFIDENCE, Verdict, judge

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
    """

    vertices: Floats
    correspondence: Correspondence
    verdict: Verdict
    coarse: Floats
    failure: str | None = None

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
    pins: Floats | None = None,
) -> Wrapped:
    """A fit of the proxies as one of the files. `fit` is where `state` slid from.

    With `snap`, each vertex that has scan under it is set down on the scan at its full resolution.
    `pins` holds (n_file, 3) places in the scan's frame for the vertices that stay, and NaN for the others.
    """
    surface, scan, size = job.source, job.target, problem.target.size
    template = fit.pair.source
    verdict, trust = judge(problem, state)
    landing, points = land(problem.target.mesh, state.points, state.seeds), state.points / size
    laid = Pose(points, fit.source.rotations(points, rings=FINE.rings))
    forward = Partners(landing.spots.vertices, state.attached.astype(float))
    fit = replace(fit, laid=laid, returned=None, forward=forward)
    under = exact_spots(fit)[1]
    near = lengths(under.sample(state.points) - problem.target.mesh.points) < max(
        COVERED_GAP, problem.source.spacing / 2
    )
    found = job.from_fit(
        fit, ranking or Ranking.of(fit), matched=(state.attached, near & state.attached[under.vertices])
    )

    vertices, known = scan.to_file(lift_points(template, points)), ~surface.left_out
    if snap and not scan.shape.is_cloud:
        down = found.matched & known & (surface.on_proxy.sample(landing.overhang + landing.drop) < 1e-4)
        down[job.landmarks[:, 0]] = known[job.landmarks[:, 0]] = True
        vertices[down] = found.points[down]
    if pins is not None:
        pinned = ~np.isnan(pins[:, 0])
        vertices[pinned], known = pins[pinned], known | pinned
    vertices = carry_along(template, scan.to_file(points), vertices, known)
    trust = np.minimum(surface.on_proxy.sample(trust), 1) * (FAILED_CONFIDENCE if verdict.failure else 1)
    found = replace(
        found,
        forward=Direction(found.forward.spots, trust * found.confidence).only(
            found.matched & ~surface.left_out
        ),
    )
    failure = None
    if verdict.failure:
        worst = place_of(surface.shape, int(np.where(found.matched, found.confidence, 2).argmin()))
        failure = f"{verdict.failure}. It is worst at {worst}; try a landmark there, or a closer start"
        settings = {**found.settings, "doubts": [f"{failure[0].upper()}{failure[1:]}.", *found.doubts]}
        found = replace(found, score=min(found.score or 0, FAILED_CONFIDENCE), settings=settings)
    return Wrapped(
        vertices, found, verdict, scan.to_file(lift_points(template, state.coarse / size)), failure
    )
