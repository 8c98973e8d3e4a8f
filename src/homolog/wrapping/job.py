"""One template, prepared once, and the steps that lay it on a scan."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import Progress, both
from homolog.errors import SettingsError
from homolog.geometry.alignment import size_of
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Shape
from homolog.registration.first_run import compile_engine
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair, surfaces_of
from homolog.registration.register import CLEARLY_BETTER, NO_LANDMARKS, Ranking, register
from homolog.registration.result import Job
from homolog.registration.rigid import rigid_residual
from homolog.registration.sliding.attachment import Attachment, settle
from homolog.registration.sliding.membrane import Membrane
from homolog.registration.sliding.problem import Problem
from homolog.registration.sliding.rounds import slide_on_texels, slide_where_it_helps
from homolog.registration.sliding.signals import Signals
from homolog.registration.whole import CLOSE_RACE
from homolog.wrapping.digits import with_hands
from homolog.wrapping.fitting import fine_fit, place_on_scan, rank_from_start
from homolog.wrapping.inputs import FITTED, PINNED
from homolog.wrapping.result import Wrapped, deliver

TEMPLATE_VERTICES = 14_000  # a larger mesh is fitted through a decimated copy
SCAN_VERTICES = 32_000
MISLED = 0.019  # the cost of a fit from the user's start above which a search may do better
PIN_MARGIN = 0.04  # of the template's size: what is this near a pin follows it, and not the scan


@dataclass(frozen=True, eq=False)
class Wrapper:
    """A template with the checked options of `wrap`. It keeps what it has prepared for the next scan.

    Attributes:
        states: (n_file,) the template's mask.
    """

    template: Shape
    states: Indices
    mirror: bool | None = None
    same_size: bool = False
    stiffness: float = 0.0
    seed: int = 0
    report: Progress = lambda stage: None
    _kept: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def pair(self, scan: Shape, ignored: Mask | None = None) -> Pair:
        """The template and a scan, without its (m_file,) `ignored` vertices."""
        compile_engine()
        known = self._kept.get("shape")
        surfaces = surfaces_of(
            known.surface if known else self.template,
            scan,
            roles=("template", "scan"),
            vertices=(TEMPLATE_VERTICES, SCAN_VERTICES),
            least_interior=0.0,
            ignored=(None if known else self._unfitted(), ignored),
        )
        pair = Pair.of(*surfaces, same_size=self.same_size, known=known)
        self._kept["shape"] = pair.source
        return pair

    def wrap(self, pair: Pair, posed: Floats | None = None, landmarks: Indices = NO_LANDMARKS) -> Wrapped:
        """The default method, from the (n_file, 3) `posed` template or from nothing.

        If the likeliest fit fails, or a rival was about as likely, the next is finished too.
        """
        results: list[Wrapped] = []
        for ranking in self._rankings(pair, posed, landmarks):
            results.append(self._finish(ranking, landmarks, self.pins(posed)))
            if not results[-1].failure and ranking.lead > CLOSE_RACE:
                break
        return max(results, key=lambda each: (not each.failure, each.verdict.merit))

    def _rankings(self, pair: Pair, posed: Floats | None, landmarks: Indices) -> Iterator[Ranking]:
        given, mirror, is_pinned = None, self.mirror, (self.states == PINNED).any()
        if posed is not None or is_pinned:
            self.report("coarse fit")
            (pair, start), mirror = (
                self.start(pair, self.template.vertices if posed is None else posed),
                False,
            )
            held = pair.with_landmarks(landmarks)
            # Pins say that the start is in the scan's frame.
            given = rank_from_start(held, start if is_pinned else place_on_scan(held, start))
            if is_pinned or given.best.cost < MISLED:
                yield given
                given = None
            if is_pinned:
                return
        self.report("searching")
        searched = register(pair, landmarks, mirror=mirror)
        if given and CLEARLY_BETTER * searched.best.cost > given.best.cost:
            yield given
        yield searched
        for rival in searched.rivals[:1]:
            yield replace(searched, candidates=[rival, searched.best])

    def start(self, pair: Pair, posed: Floats) -> tuple[Pair, Floats]:
        """The pair on the side that was asked for, and the proxy's (n, 3) start in the scan's frame."""
        start = pair.target.surface.to_working(pair.source.surface.sample(posed))
        if not size_of(start, pair.source.mesh) > 0:
            raise SettingsError("start: most of its vertices coincide; give the template in a pose.")
        return replace(pair, source=pair.source.mirror_image()) if self.mirror else pair, start

    def pins(self, posed: Floats | None) -> Floats | None:
        """(n_file, 3) the places of the pinned vertices, and NaN for the others; None if there are none."""
        pinned = self.states == PINNED
        return (
            np.where(pinned[:, None], self.template.vertices if posed is None else posed, np.nan)
            if pinned.any()
            else None
        )

    def result_job(self, pair: Pair, landmarks: Indices = NO_LANDMARKS, **more: Any) -> Job:
        settings = {"command": "wrap", "seed": int(self.seed), "mirror": pair.source.is_mirrored, **more}
        return Job(pair.source.surface, pair.target.surface, landmarks, settings)

    def _finish(self, ranking: Ranking, landmarks: Indices, pins: Floats | None) -> Wrapped:
        self.report("intrinsic fit")
        source = ranking.forward(ranking.best.fit).pair.source
        fitted, membrane = both(lambda: with_hands(fine_fit(ranking)), lambda: self._membrane(source))
        fit, free = fitted
        problem = Problem.of(fit, membrane)
        state = slide_where_it_helps(problem, Attachment.of(problem, fit, free), rigid_residual(fit))
        state = settle(problem, slide_on_texels(problem, state))
        job = self.result_job(
            ranking.pair,
            landmarks[~ranking.disputed],
            disputed_landmarks=landmarks[ranking.disputed].tolist(),
        )
        return deliver(job, fit, problem, state, ranking=ranking, stiffness=self.stiffness, pins=pins)

    def _membrane(self, source: Hierarchy) -> Membrane:
        if "membrane" not in self._kept or self._kept["membrane"].source.mesh is not source.mesh:
            self._kept["membrane"] = Membrane(Signals(source))
            self._kept["membrane"].source.band_filter(
                np.ones(len(source.fine))
            )  # factors what sliding will need
        return cast(Membrane, self._kept["membrane"])

    def _unfitted(self) -> Mask | None:
        if (self.states == FITTED).all():
            return None
        mesh = Mesh(self.template.vertices, self.template.faces)
        reach = nearest_origin(mesh.graph, np.flatnonzero(self.states == PINNED))[1]
        return (self.states != FITTED) | (reach < PIN_MARGIN * np.sqrt(mesh.area))
