"""The state of a registration: one level laid on another, with partners and overlap."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import lazy
from homolog.geometry.alignment import Similarity
from homolog.geometry.arap import Pose
from homolog.registration.hierarchy import Level
from homolog.registration.pair import Pair
from homolog.registration.partners import INSIDE, like_exposure


def rigid_pose(level: Level, move: Similarity) -> Pose:
    return Pose.of(move(level.points), move.rotation)


@dataclass(frozen=True, eq=False)
class Partners:
    """For each node of one level, a node of the other, and from 0 to 1 whether it has a partner at all."""

    nodes: Indices
    overlap: Floats

    @staticmethod
    def of(nodes: Indices) -> "Partners":
        return Partners(nodes, np.ones(len(nodes)))

    @lazy
    def inside(self) -> Mask:
        return self.overlap > INSIDE


@dataclass(frozen=True, eq=False)
class Fit:
    """A level of the pair's source laid on a level of its target.

    Attributes:
        forward, backward: the source's partners on the target, and the reverse.
        laid: the source on the target.
        returned: the target on the source. With it, both poses choose the partners together.
        scale: the source's size on the target, when both have unit area.
    """

    pair: Pair
    source: Level
    target: Level
    forward: Partners
    backward: Partners
    laid: Pose
    returned: Pose | None = None
    scale: float = 1.0

    @staticmethod
    def unpaired(pair: Pair, source: Level, target: Level, laid: Pose, scale: float) -> "Fit":
        """A pose whose partners have yet to be sought."""
        forward, backward = (Partners.of(np.zeros(len(level), np.int64)) for level in (source, target))
        return Fit(pair, source, target, forward, backward, laid, scale=scale)

    def vertex_map(self) -> Indices:
        """For each vertex of the source's proxy, the target's proxy vertex that its node is paired with."""
        return self.target.vertices[self.forward.nodes[self.source.owner]]

    @property
    def has_partner(self) -> Mask:
        """(n,) which source nodes are in the overlap. Between whole shapes, all are."""
        return self.forward.inside | (not self.pair.is_partial)

    @lazy
    def shares(self) -> Floats:
        """(n,) each source node's share of the overlap's area."""
        mass = self.source.mass
        if self.pair.is_partial:
            seen = like_exposure(self.source.exposure, self.target.exposure[self.forward.nodes])
            mass = mass * (self.forward.inside * seen + 1e-9)
        return mass / mass.sum()

    @lazy
    def compared_colors(self) -> tuple[Floats, Floats, float]:
        """Both levels' colours at one mean and spread where they overlap, and the partners' correlation."""
        ours, theirs, partner = self.source.colors, self.target.colors, self.forward.nodes
        if ours.size == 0:
            return ours, theirs, 0.0
        ours, theirs = ours - self.shares @ ours, theirs - self.shares @ theirs[partner]
        ours /= max(np.sqrt((self.shares @ ours**2).sum()), 0.1)
        theirs /= max(np.sqrt((self.shares @ theirs[partner] ** 2).sum()), 0.1)
        return ours, theirs, min(float((self.shares @ (ours * theirs[partner])).sum()), 1.0)

    @lazy
    def coarse_images(self) -> list[tuple[Indices, Mask]]:
        """For the source's coarse nodes, and the target's: their coarse partners, and which have one."""
        ways = (
            (self.pair.source, self.source, self.forward, self.target, self.pair.target),
            (self.pair.target, self.target, self.backward, self.source, self.pair.source),
        )
        images = []
        for shape, here, partners, there, other in ways:
            node = here.owner[shape.coarse.vertices]
            images.append(
                (
                    other.geodesics(there).rows[partners.nodes[node]],
                    partners.inside[node] | (not self.pair.is_partial),
                )
            )
        return images

    def reverse(self) -> "Fit":
        """The target laid on the source."""
        back = self.returned or self.two_way().returned
        assert back is not None
        forth = None if self.pair.is_partial else self.laid
        return Fit(
            self.pair.reverse(),
            self.target,
            self.source,
            self.backward,
            self.forward,
            back,
            forth,
            1 / self.scale,
        )

    def oriented_as(self, pair: Pair) -> "Fit":
        """The fit, reversed if need be, with that pair's source as its own."""
        return self if self.pair.source.surface is pair.source.surface else self.reverse()

    def two_way(self) -> "Fit":
        """The fit with the target also laid on the source, by undoing its partners' motion."""
        partner = self.backward.nodes
        near = Pose(self.laid.frames[partner])
        offsets = np.einsum("ijk,ij->ik", near.rotations, self.target.points - near.points) / self.scale
        return replace(self, returned=Pose.of(self.source.points[partner] + offsets, near.rotations.mT))

    def on(self, source: Level, target: Level) -> "Fit":
        """The same fit, carried to other levels of the same two shapes."""
        if source.owner is self.source.owner and target.owner is self.target.owner:
            return Fit(
                self.pair, source, target, self.forward, self.backward, self.laid, self.returned, self.scale
            )

        def pose(old_pose: Pose, old: Level, new: Level) -> Pose:
            node = old.owner[new.vertices]
            frames = old_pose.frames[node]
            frames[:, 3, :3] += self.scale * Pose(frames).rotate(new.points - old.points[node])
            return Pose(frames)

        def partners(old: Partners, here: tuple[Level, Level], there: tuple[Level, Level]) -> Partners:
            node = here[0].owner[here[1].vertices]
            return Partners(there[1].owner[there[0].vertices[old.nodes[node]]], old.overlap[node])

        ours, theirs = (self.source, source), (self.target, target)
        return Fit(
            self.pair,
            source,
            target,
            partners(self.forward, ours, theirs),
            partners(self.backward, theirs, ours),
            pose(self.laid, *ours),
            self.returned and pose(self.returned, *theirs),
            self.scale,
        )
