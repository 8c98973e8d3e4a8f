"""Shapes that lie on each other, where the closest point is the exact map."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import MapError
from homolog.geometry.alignment import Similarity, fit_similarity, point_to_plane_step
from homolog.geometry.mesh import dots, lengths, unit
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.maps.correspondence import Correspondence, Direction
from homolog.transfer.locator import Locator, with_rows

REACH = 0.015  # how far a partner, or a map from a rigid motion, may be, as a share of the shape's diagonal
LOOSE_REACH = 0.08  # how far clothes may stand off a body, as a share of its diagonal
PARALLEL, MOST = 0.7, 0.8  # a cosine, and a share of vertices
# Two surfaces are one if their gap is small beside both the map's slip and the coarser mesh's edges.
GAP_TO_SLIP, GAP_TO_EDGE = 0.35, 0.15
SAMPLES, ROUNDS = 2000, 8
DAMPING = 0.1  # of ICP, which starts close here


def overlay(source: Shape, target: Shape) -> Correspondence:
    """The map between shapes that already lie on each other: a wrap and its scan, a body and clothes."""
    locators, sizes = (Locator(source), Locator(target)), (_diagonal(source), _diagonal(target))
    reach = max(REACH * min(sizes), *(each.spacing / 2 for each in locators))
    ways = [_Closest(*pair, reach, LOOSE_REACH * max(sizes)) for pair in (locators, locators[::-1])]
    worn = any(way.is_worn for way in ways)
    matched = [way.touching | way.facing if worn else way.touching for way in ways]
    if max(map(np.mean, matched)) < 0.3:
        raise MapError(f"{source.name}: it does not lie on {target.name}; wrap it first, or give a map.")
    forward, backward = (
        Direction(way.spots, np.ones(len(kept))).only(kept) for way, kept in zip(ways, matched, strict=True)
    )
    return Correspondence(source, target, forward, backward, {"command": "wrap"})


@dataclass(frozen=True, eq=False)
class _Closest:
    """How one shape's n vertices lie beside their closest spots on another. Reaches are in their units."""

    own: Locator
    other: Locator
    reach: float
    loose_reach: float

    @cached_property
    def spots(self) -> Spots:
        return self.other.closest(self.own.shape.vertices)

    @cached_property
    def offsets(self) -> Floats:
        return self.own.shape.vertices - self.spots.sample(self.other.shape.vertices)

    @cached_property
    def touching(self) -> Mask:
        return lengths(self.offsets) < self.reach

    @cached_property
    def hovering(self) -> Mask:
        return ~self.touching & (lengths(self.offsets) < self.loose_reach)

    @cached_property
    def rise(self) -> Floats:
        """(n,) 1 for a vertex straight above the other's outside, -1 for one below it, 0 beyond its rim."""
        return np.einsum("ij,ij->i", unit(self.offsets), self.other.normals(self.spots))

    @cached_property
    def facing(self) -> Mask:
        """(n,) which vertices hover over the other's surface, and run parallel to it."""
        cosines = np.einsum("ij,ij->i", self.own.vertex_normals, self.other.normals(self.spots))
        facing = self.hovering & (np.abs(cosines) > PARALLEL) & (np.abs(self.rise) > PARALLEL)
        # On cloth of one layer, the few that face the wrong way are nearest to a limb that they don't cover.
        usual = max(facing & (cosines > 0), facing & (cosines < 0), key=np.count_nonzero)
        return usual if usual.sum() >= MOST * facing.sum() else facing

    @property
    def is_worn(self) -> bool:
        """Whether the shape follows the other's outside. One in another pose or place cuts through it."""
        if self.hovering.mean() < 0.1 or np.mean(self.touching | self.facing) < 0.5:
            return False
        return bool(np.mean(self.rise[self.hovering] > PARALLEL) >= MOST)


def sharpened(found: Correspondence) -> Correspondence:
    """The map made exact, if it is all but a rigid motion between two meshings of one surface.

    Matching leaves slips of a fraction of an edge, which would blur a texture. Any other map is returned as
    it is, and so is a wrap, in which a slip over the same surface is a finding.
    """
    rows = np.flatnonzero(found.matched)
    made_by = found.settings.get("command", found.settings.get("method"))  # stored overlays may say "method"
    if made_by == "wrap" or found.target.is_cloud or len(rows) < 10:
        return found
    locator, seeds = Locator(found.target), found.forward.spots.vertices
    some = np.random.default_rng(0).permutation(rows)[:SAMPLES]
    reach = max(REACH * _diagonal(found.target), locator.spacing / 2)
    motion = _shared_frame(found, some, locator, reach)
    if motion is None:
        return found
    points = motion(found.source.vertices)
    spots = locator.walk(points, np.maximum(seeds, 0))
    # Where the map went astray, its seed is no guide.
    spots = locator.restart_stalled(points, spots, beyond=0.1 * reach)
    off = np.flatnonzero(lengths(spots.sample(found.target.vertices) - points) > reach)
    return replace(
        found, forward=Direction(with_rows(spots, off, found.forward.spots[off]), found.confidence)
    )


def _shared_frame(found: Correspondence, rows: Indices, locator: Locator, reach: float) -> Similarity | None:
    """The motion that lays some source vertices on the target beside their images, if there is one."""
    points, images, vertices = found.source.vertices[rows], found.forward.spots[rows], locator.shape.vertices
    goals, seeds = images.sample(vertices), images.vertices
    motion = fit_similarity(points, goals)
    if np.quantile(lengths(motion(points) - goals), 0.8) > reach:
        return None
    for _ in range(ROUNDS):
        motion = _correction(motion, points, locator, seeds)
    # A copy that never moved is best left where it is: fitting it would only add the meshing's noise.
    if lengths(motion(points) - points).max() < 0.2 * reach:
        motion = Similarity(np.array(1.0), np.eye(3), np.zeros(3))
    moved = motion(points)
    gaps, slip = (
        lengths(moved - locator.walk(moved, seeds).sample(vertices)),
        np.median(lengths(moved - goals)),
    )
    edge = max(locator.spacing, float(motion.scale) * Locator(found.source).spacing)
    same = np.median(gaps) <= GAP_TO_SLIP * slip and np.quantile(gaps, 0.85) <= GAP_TO_EDGE * edge
    return motion if same and slip <= reach else None


def _correction(motion: Similarity, points: Floats, locator: Locator, seeds: Indices) -> Similarity:
    """The motion after a point-to-plane step, which leaves out the tenth of the points that fit worst."""
    placed = motion(points)
    spots = locator.walk(placed, seeds)
    places, normals = spots.sample(locator.shape.vertices), locator.normals(spots)
    gaps = np.abs(dots(places - placed, normals))
    partners = (each[None] for each in (placed, places, normals, 1.0 * (gaps <= np.quantile(gaps, 0.9))))
    return point_to_plane_step(motion[None], *partners, scaling=True, damping=DAMPING)[0]


def _diagonal(shape: Shape) -> float:
    """Of the box round nearly all the vertices, so that strays do not count."""
    return float(lengths(np.ptp(np.quantile(shape.vertices, [0.005, 0.995], axis=0), axis=0)))
