"""A map between vertices, extended to every spot of the source's faces."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import kernel
from homolog.errors import MapError
from homolog.geometry.spots import Spots
from homolog.maps.correspondence import Correspondence, Direction
from homolog.transfer.locator import Locator
from homolog.transfer.overlaying import sharpened

TORN_STRETCH = 5.0  # an edge whose image is this many times too long spans a tear in the map
TORN_SLACK = 3.0  # and this many of the target's edges longer, since a list of indices is no finer than they
STALLED = 0.3  # a walk that ends this many of the source's edges from its goal may have stalled


@dataclass(frozen=True, eq=False)
class Bridge:
    """Takes spots on a map's source to spots on its target.

    Attributes:
        found: the map.
        locator: finds spots on its target.
        images: (n_source, 3) where the source's vertices land; NaN for no match.
        seeds: (n_source,) a target vertex beside each image.
        scale: the target's unit of length over the source's.
        edge: the usual length of a source's edge, in the target's units.
    """

    found: Correspondence
    locator: Locator
    images: Floats
    seeds: Indices
    scale: float
    edge: float

    @staticmethod
    def along(found: Correspondence) -> "Bridge":
        images, matched = found.points, _matched(found)
        spreads = [np.sqrt(each[matched].var(axis=0).sum()) for each in (images, found.source.vertices)]
        scale = float(spreads[0] / (spreads[1] or 1.0))
        return Bridge(
            found,
            Locator(found.target),
            images,
            found.forward.spots.vertices,
            scale,
            scale * Locator(found.source).spacing,
        )

    def __call__(self, spots: Spots) -> tuple[Spots, Mask]:
        """The spots on the target, and which of them are matches. Weights may reach beyond their face."""
        points, leads = _blend(
            np.ascontiguousarray(spots.corners, np.int64),
            np.ascontiguousarray(spots.weights, float),
            self.found.source.vertices,
            self.images,
            TORN_STRETCH * self.scale,
            TORN_SLACK * self.locator.spacing,
        )
        seeds = self.seeds[leads]
        points[seeds < 0] = self.found.target.vertices[-1]
        landed = self.locator.walk(points, seeds)
        return self.locator.restart_stalled(points, landed, beyond=STALLED * self.edge), seeds >= 0


def fetching(found: Correspondence) -> Correspondence:
    """The map by which the target fetches from the source, so that nothing of it is left bare.

    A vertex with no match borrows that of the nearest vertex that has one.
    """
    found = sharpened(found.inverse())
    if (matched := _matched(found)).all():
        return found
    donors = Locator(found.source).nearest_among(matched)
    return replace(found, forward=Direction(found.forward.spots[donors], found.confidence))


def _matched(found: Correspondence) -> Mask:
    if not found.matched.any():
        raise MapError(
            f"{found.source.name}: none of its vertices has a partner on {found.target.name}, so nothing "
            "can be carried; match the shapes again, with a few landmarks."
        )
    return found.matched


@kernel
def _blend(
    corners: Indices, weights: Floats, vertices: Floats, images: Floats, stretch: float, slack: float
) -> tuple[Floats, Indices]:
    """Each spot's blend of its corners' images, but for those torn from the heaviest; and that corner."""
    points, leads = np.zeros((len(corners), 3)), np.empty(len(corners), np.int64)
    for i in range(len(corners)):
        heaviest = 0 if weights[i, 0] >= weights[i, 1] else 1
        lead = leads[i] = corners[i, heaviest if weights[i, heaviest] >= weights[i, 2] else 2]
        if np.isnan(images[lead, 0]):
            continue
        for axis in range(3):
            points[i, axis] = images[lead, axis]
        for corner in range(3):
            other, span, gap = corners[i, corner], 0.0, 0.0
            for axis in range(3):
                span += (vertices[other, axis] - vertices[lead, axis]) ** 2
                gap += (images[other, axis] - images[lead, axis]) ** 2
            if gap <= stretch * stretch * span + slack * slack:
                for axis in range(3):
                    points[i, axis] += weights[i, corner] * (images[other, axis] - images[lead, axis])
    return points, leads
