"""The engine's front door: every search that two surfaces call for, and the best fits that they give."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Indices, Mask
from homolog.compute import Result, in_parallel, lazy, revise_and_finish
from homolog.geometry.caps import cap_faces
from homolog.geometry.mesh import lengths
from homolog.geometry.surface import Surface
from homolog.registration.deformation import GLANCE
from homolog.registration.energy import ONE_SIDED, correlations, disagreement, energy, torn_share
from homolog.registration.fit import Fit
from homolog.registration.pair import LONGEST_EDGE, Pair
from homolog.registration.partial import SURELY_WHOLE, SUSPECT, partial_fits
from homolog.registration.race import SAME_MAP, Candidate, begin, distinct
from homolog.registration.rigid import NEARLY_RIGID, best_similarity, rigid_residual
from homolog.registration.starts.anchors import anchor_starts, anchors_of
from homolog.registration.starts.tips import has_limbs
from homolog.registration.whole import CLOSE_RACE, search_whole

NO_LANDMARKS = np.empty((0, 2), np.int64)
SAME_CURVES, POSED = 0.855, 0.04  # the correlation, and the rigid residual, of one body in two poses
SIDE_GAIN = 1.3
# The mirror image's rigid misfit over the shape's own, below which it is searched: for wholes, and for parts.
OTHER_SIDE = (0.94, 0.8)
HARMFUL = 0.04  # the share of a fit's misfit in curvature that lids must bear to be taken off
GOOD_PART = 0.007  # a partial fit that costs less has already left out any lid that is in its way
STRAINED = 0.008  # the energy above which contacts may be what holds a fit back
NEAR_PERFECT = 0.003
TIE = 1.04  # costs within this factor do not tell two fits apart
DISPUTE = 0.4  # a landmark this far along the surface from where the shapes put it is on the wrong limb
CLEARLY_BETTER = 1.15  # by which a fit must gain to overrule landmarks, or to have contacts cut


@dataclass(frozen=True, eq=False)
class Ranking:
    """Different fits of two shapes, best first. A fit's source may be either shape.

    Attributes:
        pair: the shapes in the user's order.
        disputed: (k,) which landmarks were left out, since the shapes and the others contradict them.
    """

    pair: Pair
    candidates: list[Candidate]
    disputed: Mask

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @staticmethod
    def of(fit: Fit) -> "Ranking":
        """For a fit that has had no rivals."""
        return Ranking(fit.pair, [Candidate.of(fit)], np.zeros(0, bool))

    def forward(self, fit: Fit) -> Fit:
        """The fit with the user's source laid on the target."""
        return fit.oriented_as(self.pair)

    @lazy
    def rivals(self) -> list[Candidate]:
        """Those that differ from the best all over or by a whole limb, and not just in some detail."""
        return [other for other in self.candidates[1:] if _are_unlike(self.best.fit, other.fit)]

    @property
    def lead(self) -> float:
        """The nearest rival's cost over the best's."""
        return min((lead(self.best, other) for other in self.rivals), default=np.inf)

    @property
    def ties(self) -> list[Candidate]:
        return [other for other in self.candidates[1:] if lead(self.best, other) < TIE]


def lead(one: Candidate, other: Candidate) -> float:
    """The other's cost over this one's. Near a perfect fit, what meshing explains is left out."""
    return (other.cost - 0.2 * max(NEAR_PERFECT - one.cost, 0)) / one.cost


def register(
    pair: Pair, landmarks: Indices = NO_LANDMARKS, *, mirror: bool | None = None, cut: bool = True
) -> Ranking:
    """The fits that (k, 2) vertex pairs steer, on the side that `mirror` says or else on the better one.

    If they are poor, the shapes are `cut`: fused limbs are parted, and lids are taken off. That is kept if it
    does clearly better. Only the fit can tell a contact from a mug's handle, or a lid from a flat sole.
    """
    return _reconsidered(_on_given_side(pair, landmarks, mirror), landmarks, mirror, cut)


def register_and_finish(
    pair: Pair, landmarks: Indices, finish: Callable[[Ranking], Result], *, mirror: bool | None
) -> tuple[Ranking, Result]:
    """`register`, and what `finish` makes of it, begun as soon as the first search has ended."""
    first = _on_given_side(pair, landmarks, mirror)
    return revise_and_finish(first, lambda first: _reconsidered(first, landmarks, mirror, True), finish)


def _reconsidered(first: Ranking, landmarks: Indices, mirror: bool | None, cut: bool) -> Ranking:
    best, pair = first if mirror is not None else _on_better_side(first, landmarks), first.pair
    surfaces = [pair.source.surface, pair.target.surface]
    for opened in (_without_caps, _without_contacts) if cut else ():
        if (others := opened(surfaces, best.best)) != surfaces:
            side = mirror if opened is _without_caps else best.pair.source.is_mirrored
            other = _on_given_side(Pair.of(*others, same_size=pair.scale is not None), landmarks, side)
            other = other if side is not None else _on_better_side(other, landmarks)
            best = other if CLEARLY_BETTER * other.best.cost < best.best.cost else best
    return best


def search(pair: Pair) -> list[Candidate]:
    """Different fits on the medium levels, best first: of the shapes as wholes, and in part either way."""
    pairs = [pair]
    if pair.source.is_sheet or pair.target.is_sheet:
        pairs.append(replace(pair, source=pair.source.inside_out()))
    found = [candidate for each in pairs for candidate in search_whole(each)]
    found = distinct(found, len(found))
    if pair.source.is_cut or pair.target.is_cut:
        found += partial_fits(pairs, found)
    return distinct(_simplest_first(sorted(found, key=lambda each: each.cost)), len(found))


def _simplest_first(found: list[Candidate]) -> list[Candidate]:
    """Of fits that tie, one that needs no bending is the likelier, and takes the better one's cost."""
    tied = [each for each in found if lead(found[0], each) < TIE]
    fits = sorted((each.fit for each in tied), key=lambda fit: rigid_residual(fit) > NEARLY_RIGID)
    return [Candidate(fit, each.cost) for fit, each in zip(fits, tied, strict=True)] + found[len(tied) :]


def _without_caps(surfaces: list[Surface], best: Candidate) -> list[Surface]:
    """Lids on both shapes may well belong to each other, and a flat sole does the fit no harm."""
    if best.cost < (GOOD_PART if best.fit.pair.is_partial else SURELY_WHOLE):
        return surfaces

    def lids(surface: Surface) -> Mask:
        if surface.shape.is_cloud or not (faces := cap_faces(surface.full)).any():
            return np.zeros(0, bool)
        fit = best.fit if best.fit.pair.source.surface is surface else best.fit.reverse()
        nodes = fit.source.owner[surface.full_on_proxy[surface.full.faces[faces].ravel()].vertices]
        misfits = fit.shares * lengths(fit.source.features - fit.target.features[fit.forward.nodes])
        return faces & (misfits[np.unique(nodes)].sum() > HARMFUL * misfits.sum())

    caps = in_parallel(lids, surfaces)
    if caps[0].any() and caps[1].any() and best.cost < SUSPECT:
        return surfaces
    return [
        each.without(own, LONGEST_EDGE) if own.any() else each
        for each, own in zip(surfaces, caps, strict=True)
    ]


def _without_contacts(surfaces: list[Surface], best: Candidate) -> list[Surface]:
    """A handle that both shapes have, such as a chair's back, does not tear."""
    if energy(best.fit) < STRAINED or torn_share(best.fit) == 0:
        return surfaces
    from homolog.geometry.contacts import cut_contacts

    return in_parallel(cut_contacts, surfaces)


def _on_given_side(pair: Pair, landmarks: Indices, mirror: bool | None) -> Ranking:
    return _with_landmarks(replace(pair, source=pair.source.mirror_image()) if mirror else pair, landmarks)


def _on_better_side(first: Ranking, landmarks: Indices) -> Ranking:
    """The mirror image is searched if a glance favours it, and kept if it fits clearly better in the end."""
    pair, fit = first.pair, first.best.fit
    image = replace(pair, source=pair.source.mirror_image())
    if not (_is_turned_over(first.forward(fit), pair, image) or _fits_rigidly(fit, pair, image)):
        return first
    second = _with_landmarks(image, landmarks)
    return second if SIDE_GAIN * second.best.cost < first.best.cost else first


def _is_turned_over(fit: Fit, pair: Pair, image: Pair) -> bool:
    """Whether the mirror image fits as well from the same tips. A left hand lies palm for back on a right."""
    if fit.pair.is_partial:
        return False
    own, other = (
        begin(anchor_starts(each, [anchors_of(fit)], rolls=2), GLANCE, keep=1)[0].cost
        for each in (pair, image)
    )
    return other < CLOSE_RACE * own


def _fits_rigidly(fit: Fit, pair: Pair, image: Pair) -> bool:
    """Whether the mirror image fits better rigidly, and is not just a symmetric body in a mirrored pose."""
    if _is_posed(fit):
        return False
    own, other = (best_similarity(each.source.coarse, image.target.coarse)[1] for each in (pair, image))
    return other < OTHER_SIDE[fit.pair.is_partial] * own


def _is_posed(fit: Fit) -> bool:
    """Whether the shape itself fits, curve for curve, by bending its joints."""
    is_bent = rigid_residual(fit) > POSED and has_limbs(fit.pair.source)
    return bool(is_bent and correlations(fit) @ (0.3, 0.7) > SAME_CURVES)


def _with_landmarks(pair: Pair, landmarks: Indices) -> Ranking:
    """Left and right are easily mixed up. If the shapes fit clearly better in a way that most landmarks bear
    out, the others do not get to twist the whole map."""
    held, undisputed = pair.with_landmarks(landmarks), np.zeros(len(landmarks), bool)
    found = search(held)
    if len(landmarks) < 3 or found[0].fit.pair.is_partial:
        return Ranking(pair, found, undisputed)
    free = search_whole(pair)[0]
    images = free.fit.oriented_as(pair).vertex_map()[held.source.fine.pins]
    disputed = pair.target.distances[held.target.coarse.pins, pair.target.medium.owner[images]] > DISPUTE
    if 0 < disputed.mean() < 0.5 and CLEARLY_BETTER * free.cost < found[0].cost:
        return Ranking(pair, search(pair.with_landmarks(landmarks[~disputed])), disputed)
    return Ranking(pair, found, undisputed)


def _are_unlike(one: Fit, other: Fit) -> bool:
    mass, gaps = one.pair.source.coarse.mass, disagreement(one, other)
    return bool(
        mass @ gaps > 1.5 * SAME_MAP
        or mass @ (gaps > 5 * SAME_MAP) > 0.04
        or mass @ (gaps >= ONE_SIDED) > 0.25
    )
