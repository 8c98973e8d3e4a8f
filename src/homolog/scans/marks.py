"""What faces of known side, such as marked ones, say about the rest of a scan by position alone.

A face belongs to the side that is nearer, along paths that pay for creases and changes of colour. So
a waistcoat ends at its hem, though the trousers below it are of the same cloth.
"""

import logging
from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import SettingsError
from homolog.geometry.mesh import lengths
from homolog.geometry.neighbors import k_nearest
from homolog.scans.shell import Shell

# Lengths are shares of the square root of the scan's area.
# The lengths that a unit step in the logarithm of colour costs, and a radian of crease.
COLOR_BARRIER, CREASE_BARRIER = 0.2, 0.35
PLAIN = 3.0  # cloth is plain if its own barriers add no more than this to each unit of length
SAMPLE = 0.04  # how far round the known cloth that is measured
SOFTENING, UNREACHED = 0.03, 10.0  # the least and the greatest distance
HELD = 0.008  # the radius round a mark that keeps its side
SUREST_PLACE = 0.5, 2.0  # the most evidence of position, in log odds, on a busy print and on plain cloth
CERTAIN = 1000.0


@dataclass(frozen=True, eq=False)
class Nearness:
    """How near a scan's f faces are to some that are known to be garment, and to some known not to be.

    Attributes:
        distances: (2, f) to the nearest of each kind.
        thing: (f,) which of the second kind is nearest.
        plainness: from 0, for cloth so printed or wrinkled that barriers tell nothing, to 1.
    """

    distances: Floats
    thing: Indices
    plainness: float

    @staticmethod
    def of(shell: Shell, colors: Floats, inside: Indices, outside: Indices) -> "Nearness":
        """From the faces' (f, 3) colours, and the numbers of the known faces."""
        steps = lengths(np.subtract(*np.log(colors.clip(0, 1) + 0.05)[shell.joins[0].T]))
        barriers = COLOR_BARRIER * steps + CREASE_BARRIER * shell.creases
        sample = shell.nearest_along(inside, shell.strides)[1][shell.joins[0]].min(axis=1) < SAMPLE
        plainness = min(PLAIN * (sample @ shell.strides) / (sample @ barriers + 1e-12), 1) ** 2
        costs = shell.strides + plainness * barriers
        (_, near), (thing, far) = (shell.nearest_along(each, costs) for each in (inside, outside))
        return Nearness(np.minimum([near, far], UNREACHED) + SOFTENING, np.maximum(thing, 0), plainness)

    @property
    def evidence(self) -> Floats:
        """(f,) for the garment, in log odds."""
        surest = np.interp(self.plainness, (0, 1), SUREST_PLACE)
        return np.clip(4 * np.log(self.distances[1] / self.distances[0]), -surest, surest)


@dataclass(frozen=True, eq=False)
class Marking:
    """A user's marks inside and outside a garment, in that order.

    Attributes:
        faces: the face of each side's marks.
        held: (2, f) the faces that each side keeps whatever they look like.
    """

    shell: Shell
    faces: tuple[Indices, Indices]
    held: Mask

    @staticmethod
    def of(shell: Shell, inside: Floats, outside: Floats) -> "Marking":
        """From (k, 3) points on each side."""
        ours, theirs = (
            k_nearest(queries=each, points=shell.points, k=1)[1][:, 0] for each in (inside, outside)
        )
        if len(both := np.flatnonzero(np.isin(ours, theirs))):
            raise SettingsError(
                f"{shell.scan.name}: inside mark {both[0] + 1} is also marked as outside; remove one of them."
            )
        walks = np.array([shell.nearest_along(each, shell.strides)[1] for each in (ours, theirs)])
        return Marking(shell, (ours, theirs), (walks < HELD) & (walks < walks[::-1]))

    @property
    def evidence(self) -> Floats:
        """(f,) log odds that nothing else can outweigh at the marks, and zero elsewhere."""
        return np.array([CERTAIN, -CERTAIN]) @ self.held

    def enforce(self, labels: Mask) -> Mask:
        """The pieces of (f,) labels that hold an inside mark, with every mark on its own side."""
        labels = (labels | self.held[0]) & ~self.held[1]
        piece = self.shell.pieces(labels)
        for side, faces, held in zip(("inside", "outside"), self.faces, self.held, strict=True):
            for mark in np.flatnonzero(~np.isin(piece[faces], piece[~held])):
                logging.getLogger("homolog").warning(
                    f"{self.shell.scan.name}: {side} mark {mark + 1} is surrounded by the other side; "
                    "check it, or mark more of what it is on."
                )
        return np.isin(piece, piece[self.faces[0]])
