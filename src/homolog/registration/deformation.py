"""Laying one level on another as rigidly as possible. Every search and every polish runs these stages."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats
from homolog.compute import lazy
from homolog.geometry.arap import Pose
from homolog.geometry.neighbors import as_keys, nearest
from homolog.registration.fit import Fit, Partners
from homolog.registration.hierarchy import COARSE_NODES, MEDIUM_NODES, Hierarchy, Level
from homolog.registration.loop import FIXED, FOLLOW, SEEK, Steps, run_steps
from homolog.registration.partners import Side

COLOR_WEIGHT = 0.12  # the distance that counts as much as one standard deviation of colour
SCALES = (0.15, 1.25)  # the smaller shape has from 2% of the other's area to somewhat over all of it
_NO_POSE, _NO_KEYS = Pose.of(np.empty((0, 3))), as_keys(np.empty((0, 1)))


@dataclass(frozen=True)
class Stage:
    """One stretch of the loop. Lengths are shares of the square root of the source's area.

    Attributes:
        nodes: the level to run on; None for the proxy itself.
        data_weights: how hard partners attract, in turn. A weight w moves what is wider than about 1/√w.
        steps: for each weight.
        rings: how far round a node the surface resists bending.
        normal_weight: the distance that counts as much as a unit difference between normals.
        momentum: the share of each step that carries over to the next.
        partners: `FOLLOW` them downhill, `SEEK` them anywhere every `period` steps, or keep them `FIXED`.
        leap: how far along the surface a partner may move when it is sought.
        feature_weight: how far curvature counts in choosing partners, beside its usual weight.
        reach: in a partial fit, the distance beyond which a point has no partner.
        trip: and, if the target is cut, how many nodes away from it its partner's partner may lie.
    """

    nodes: int | None
    data_weights: tuple[float, ...]
    steps: int
    rings: int = 1
    normal_weight: float = 0.08
    momentum: float = 0.85
    partners: int = FOLLOW
    reach: float = 1.0
    feature_weight: float = 1.0
    trip: float = np.inf
    period: int = 3
    leap: float = np.inf

    @lazy
    def opening(self) -> "Stage":
        """The stage for its first data weight alone."""
        return replace(self, data_weights=self.data_weights[:1])

    @lazy
    def sequel(self) -> "Stage":
        """And for the others."""
        return replace(self, data_weights=self.data_weights[1:])


GLANCE = Stage(250, (300, 1000), 6, momentum=0.7, reach=0.15, trip=1.5)
# A thin limb can end up inside out, which following partners downhill never mends.
UNFOLD = Stage(COARSE_NODES, (300, 1000), 6, normal_weight=0.1, partners=SEEK)
COARSE = Stage(COARSE_NODES, (300, 1000), 15, normal_weight=0.06, reach=0.1, trip=1.5)
MEDIUM = Stage(MEDIUM_NODES, (1000, 3000), 12, rings=3, normal_weight=0.05, reach=0.1, trip=3.0)
# The last two go on until the shapes have stopped moving, which a search cannot wait for. Partners that only
# move downhill stop at the nearest wrinkle, so these seek them afresh, and slacken in between to act on it.
CONVERGE = Stage(
    MEDIUM_NODES,
    (1000, 4000) * 2,
    10,
    rings=5,
    normal_weight=0.07,
    momentum=0.92,
    partners=SEEK,
    period=5,
    leap=0.25,
    reach=0.1,
    feature_weight=1.4,
    trip=3.0,
)
FINE = Stage(
    None,
    (3000, 10_000),
    7,
    rings=6,
    normal_weight=0.05,
    momentum=0.92,
    partners=SEEK,
    period=7,
    leap=0.1,
    reach=0.05,
    trip=6.0,
)
HOLD = Stage(None, (10_000,), 2, rings=4, momentum=0.0, partners=FIXED)


def deform(fit: Fit, *stages: Stage) -> Fit:
    """Relax through each stage on its own levels."""
    for stage in stages:
        fit = relax(fit.on(*fit.pair.levels(stage.nodes, fit.scale)), stage, mend=True)
    return fit


def relax(fit: Fit, stage: Stage, *, guides: tuple[Floats, Floats] | None = None, mend: bool = False) -> Fit:
    """Alternate choosing partners with deforming towards them. `guides` stand in for their colours.

    It can first `mend` any patch whose partners have jumped to another limb.
    """
    pair, first, (ours, theirs) = fit.pair, 12 if fit.returned else 6, guides or _color_guides(fit)
    scales = SCALES if pair.is_partial and pair.scale is None else (fit.scale, fit.scale)
    steps = Steps(
        np.array(stage.data_weights, float),
        first + fit.source.features.shape[1] + ours.shape[1],
        mend,
        stage.steps,
        stage.rings,
        stage.normal_weight,
        stage.momentum,
        stage.partners,
        stage.period,
        stage.leap,
        stage.reach,
        stage.trip if pair.is_partial and pair.target.is_cut else np.inf,
        pair.is_partial,
        *map(float, scales),
    )

    weight = stage.feature_weight * pair.feature_weight

    def side(shape: Hierarchy, level: Level, pose: Pose, partners: Partners, guides: Floats) -> Side:
        """Copies for the loop to change."""
        keys = _NO_KEYS if stage.partners == FIXED else as_keys(weight * level.features, guides, first=first)
        state = pose.frames.copy(), partners.nodes.copy(), partners.overlap.copy()
        return Side(level.nodes, keys, *state, shape.geodesics(level))

    source = side(pair.source, fit.source, fit.laid, fit.forward, ours)
    target = side(pair.target, fit.target, fit.returned or _NO_POSE, fit.backward, theirs)
    systems = fit.source.pinned_systems(stage.data_weights)
    back = fit.target.pinned_systems(stage.data_weights) if fit.returned else systems
    scale = run_steps(source, target, systems, back, steps, fit.scale)
    forward, backward = Partners(source.partners, source.overlap), Partners(target.partners, target.overlap)
    poses = Pose(source.frames), fit.returned and Pose(target.frames)
    return Fit(pair, fit.source, fit.target, forward, backward, *poses, scale)


def pair_up(fit: Fit) -> Fit:
    """A one-way fit as it lies, with its partners and overlap found afresh."""
    ours = np.hstack(
        [fit.laid.points, fit.scale * FINE.normal_weight / 4 * fit.laid.rotate(fit.source.normals)]
    )
    theirs = np.hstack([fit.target.points, fit.scale * FINE.normal_weight / 4 * fit.target.normals])
    forward, backward = (
        Partners.of(nearest(queries=a, points=b)) for a, b in ((ours, theirs), (theirs, ours))
    )
    weighed = relax(
        replace(fit, forward=forward, backward=backward), replace(HOLD, steps=1, reach=FINE.reach)
    )
    return replace(fit, forward=weighed.forward, backward=weighed.backward)


def _color_guides(fit: Fit) -> tuple[Floats, Floats]:
    """Colours count as far as they already agree, so that unrelated ones do no harm."""
    ours, theirs, agreement = fit.compared_colors
    if ours.size == 0:
        return ours, theirs
    weight = COLOR_WEIGHT * fit.scale * min(max((agreement - 0.4) / 0.4, 0), 1)
    return weight * ours, weight * theirs
