"""`place_landmarks`: a specimen's landmarks, from one template or several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.errors import SettingsError
from homolog.files import PathLike
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Shape
from homolog.io.landmarks.sets import LandmarkSet
from homolog.maps.correspondence import Correspondence
from homolog.matching.match import match
from homolog.morphometrics.cage import fine_images
from homolog.morphometrics.completion import RIM, estimate_images
from homolog.morphometrics.patches import FINE, Samples, fit_patches
from homolog.morphometrics.procrustes import MIRROR, procrustes_distance, rms_radius
from homolog.morphometrics.templates import GivenLandmarks, as_shape, in_order_of, landmark_set
from homolog.transfer.landmarks import carry_landmarks, check_sliding, slide_landmarks
from homolog.transfer.locator import Locator

PREFERENCE = 2  # a template's weight goes as its misfit near the landmark, to minus this power
AGREEMENT = 0.015  # of the specimen's RMS radius: closer opinions are averaged, and farther ones outvoted
MEDIAN_STEPS = 30
LEAST_SCORE = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class PlacedLandmarks(LandmarkSet):
    """A `LandmarkSet` that Homolog has placed, in the names, order and format of the first template's.

    Attributes:
        uncertainty: (k,) the RMS disagreement between the templates, and between each one's coarse and fine
            fits, in the specimen's units. NaN for one that is missing or estimated.
        estimated: (k,) which lie in the air, where a part that the specimen lacks would be.
        mirrored: whether the specimen is of the other side than the first template.
        doubts: sentences on what looks wrong, if no template fits well.
    """

    uncertainty: Floats
    estimated: Mask
    mirrored: bool
    doubts: Sequence[str]


def place_landmarks(
    templates: Iterable[tuple[Shape | PathLike, GivenLandmarks]],
    specimen: Shape | PathLike,
    *,
    estimate: bool = False,
    slide: bool = False,
    mirror: bool | None = None,
    same_size: bool = False,
    seed: int = 0,
    device: str | None = None,
) -> PlacedLandmarks:
    """The templates' landmarks on a specimen. One whose part the specimen lacks has NaN for its point.

    Args:
        templates: each a shape with its landmarks: a file, a `LandmarkSet` or (k, 3) points. They are paired
            by name if they have names, and otherwise by order. A template may leave some unplaced.
        estimate: give a landmark that the specimen lacks the place that it would have, and mark it so.
        slide: then slide curves and semilandmarks to the least bending energy from the first template.
        mirror, same_size, seed, device: as for `match`, with each template.
    """
    pairs = list(templates) if isinstance(templates, Iterable) else []
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise SettingsError("the templates are not a list of pairs; give [(shape, landmarks), ...].")
    first, *others = (landmark_set(landmarks, as_shape(shape)) for shape, landmarks in pairs)
    marks, target = [first, *(in_order_of(first, other) for other in others)], as_shape(specimen)
    if slide:
        check_sliding(first)
    maps = [
        match(each.shape, target, mirror=mirror, same_size=same_size, seed=seed, device=device)
        for each in marks
    ]
    return combine_templates(maps, marks, estimate=estimate, slide=slide)


def combine_templates(
    maps: Sequence[Correspondence],
    templates: Sequence[LandmarkSet],
    *,
    estimate: bool = False,
    slide: bool = False,
    refine: bool = True,
) -> PlacedLandmarks:
    """`place_landmarks`, given each template's map to the specimen and their landmarks in one order.

    Without `refine`, each template's opinion is exactly its map's.
    """
    first, target = templates[0], Samples(Locator(maps[0].target))
    opinions = [_Opinion.of(*each, target, refine) for each in zip(maps, templates, strict=True)]
    scores = np.array([max(1.0 if found.score is None else found.score, LEAST_SCORE) for found in maps])
    votes = scores[:, None] * ~np.isnan([marks.points[:, 0] for marks in templates])
    points, uncertainty, confidence = _consensus(opinions, votes, target)
    if slide:
        points = slide_landmarks(first, points, target.locator)
    estimated = estimate & np.isnan(uncertainty) & votes.any(axis=0)
    if estimated.any():
        points[estimated] = _estimates(
            maps, [each.points[estimated] for each in templates], votes[:, estimated]
        )
    placed = replace(first, shape=maps[0].target, points=points, confidence=confidence)
    return PlacedLandmarks(
        **{each.name: getattr(placed, each.name) for each in fields(LandmarkSet)},
        uncertainty=uncertainty,
        estimated=estimated,
        mirrored=_is_mirrored(maps, first.points, points),
        doubts=maps[int(scores.argmax())].doubts,
    )


@dataclass(frozen=True, eq=False)
class _Opinion:
    """What one template says of k landmarks. All is NaN for one that it lacks or finds no place for.

    Attributes:
        places: (s, k, 3) by its map, and then by each size of patch.
        misfits: (k,) near each, in the specimen's units.
    """

    places: Floats
    misfits: Floats
    confidence: Floats

    @staticmethod
    def of(found: Correspondence, landmarks: LandmarkSet, target: Samples, refine: bool) -> "_Opinion":
        count = len(landmarks.points)
        places, misfits = np.full((1 + len(FINE), count, 3), np.nan), np.full(count, np.nan)
        if not found.matched.any():
            return _Opinion(places, misfits, np.zeros(count))
        carried = carry_landmarks(found, landmarks)
        places[:], rows = carried.points, carried.placed
        if len(rows):
            is_fine = found.settings.get("command") == "atlas"
            images = found.points if is_fine or found.matched.sum() < RIM else fine_images(found, target)
            patches, misfits[rows] = fit_patches(found, images, landmarks.points[rows], target)
            # A curve or a grid of semilandmarks would turn ragged if each point went its own way.
            sliding = [
                *landmarks.semilandmarks,
                *(row for curve in landmarks.curves for row in curve.rows[1:-1]),
            ]
            fixed = ~np.isin(rows, sliding)
            if refine and len(patches):
                places[1:, rows[fixed]] = patches[:, fixed]
        assert carried.confidence is not None
        return _Opinion(places, misfits, carried.confidence)


def _consensus(opinions: Sequence[_Opinion], votes: Floats, target: Samples) -> tuple[Floats, Floats, Floats]:
    """Points, uncertainties and confidences. To be placed, a landmark needs half of its (t, k) `votes`."""
    places, misfits, confidences = map(
        np.array, zip(*(vars(each).values() for each in opinions), strict=True)
    )
    sees, count, size = ~np.isnan(misfits), votes.shape[1], rms_radius(target.points)
    present = sees.any(axis=0) & (2 * np.sum(votes * sees, axis=0) >= votes.sum(axis=0))
    points, uncertainty, confidence = np.full((count, 3), np.nan), np.full(count, np.nan), np.zeros(count)
    if present.any():
        weights = _shares(np.where(sees, votes * (misfits / size + 1e-6) ** -PREFERENCE, 0)[:, present])
        places = np.nan_to_num(places[:, :, present])
        middle = _median(places, weights, AGREEMENT * size)
        points[present] = target.locator.closest(middle).sample(target.locator.shape.vertices)
        uncertainty[present] = _spread(places, _shares(weights ** (1 / PREFERENCE)))
        confidence[present] = np.sum(weights * confidences[:, present], axis=0)
    return points, uncertainty, confidence


def _estimates(maps: Sequence[Correspondence], landmarks: Sequence[Floats], votes: Floats) -> Floats:
    guesses = [estimate_images(found, np.nan_to_num(own)) for found, own in zip(maps, landmarks, strict=True)]
    return np.einsum("tk,tki->ki", _shares(votes), guesses)


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum(axis=0)


def _median(places: Floats, weights: Floats, softness: float) -> Floats:
    """(k, 3) the geometric median of (t, s, k, 3) places with (t, k) weights, by Weiszfeld's iteration."""
    pulls = np.broadcast_to(weights[:, None], places.shape[:3])
    for _ in range(MEDIAN_STEPS):
        middle = np.einsum("tsk,tski->ki", pulls / pulls.sum(axis=(0, 1)), places)
        pulls = weights[:, None] / np.hypot(lengths(places - middle), softness)
    return middle


def _spread(places: Floats, shares: Floats) -> Floats:
    """(k,) the RMS distance of (t, s, k, 3) places from their mean, where templates have (t, k) shares."""
    middle = np.einsum("tk,tki->ki", shares, places.mean(axis=1))
    return np.sqrt(np.sum(shares * np.mean(lengths(places - middle) ** 2, axis=1), axis=0))


def _is_mirrored(maps: Sequence[Correspondence], first: Floats, points: Floats) -> bool:
    """What the first map says, unless the others have outvoted it and the landmarks clearly show so."""
    said = bool(maps[0].mirrored)
    distances = [procrustes_distance(side * points, first) for side in (1, MIRROR)]
    return said != (len(maps) > 1 and 2 * distances[not said] + 0.01 < distances[said])
