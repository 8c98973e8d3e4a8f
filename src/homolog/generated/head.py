"""A sculpted head with inner parts, as an artist's template has them, and scans of other people's heads.

Lengths are millimetres. A point moves by a function of its place on the template and of nothing else, so the
truth is exact however a scan was meshed.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices, Mask
from homolog.generated import head_parts
from homolog.generated.bust import MIRROR, skin_mesh
from homolog.generated.lofts import graft, union
from homolog.geometry.cleaning import components
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.proxy import decimate
from homolog.geometry.shape import Shape
from homolog.geometry.visibility import openness

JAW_HINGE = np.array([0.0, -22.0, 8.0])
WIDEST_JAW = 12.0  # degrees
SMALLEST_PIECE = 100.0  # square millimetres; a scanner's software drops specks

# What differs between people: a feature's middle on the left side, its reach, and the standard deviations of
# its shift along each axis and of its growth.
_TRAITS = np.array(
    [
        (0, -32, 104, 24, 0, 2.5, 3, 0.12),  # nose
        (0, -70, 92, 32, 0, 2, 2.5, 0.08),  # mouth
        (0, -106, 84, 32, 0, 4, 4, 0.1),  # chin
        (32, 0, 74, 28, 2, 1.5, 2, 0.05),  # eyes
        (52, -40, 55, 36, 3.5, 2, 2.5, 0),  # cheeks
        (52, -78, 15, 40, 4.5, 3, 2, 0),  # the angles of the jaw
        (80, -16, -6, 40, 2, 3, 3, 0.1),  # ears
        (0, 60, 75, 60, 0, 3, 4, 0),  # forehead
        (0, 55, -70, 80, 0, 4, 5, 0.04),  # the back of the skull
        (0, -140, -15, 70, 0, 0, 4, 0.08),  # neck
    ]
)


class HeadPart(IntEnum):
    """The mouth bag and the sockets are joined to the skin. The rest are closed pieces of their own."""

    SKIN = 0
    MOUTH_BAG = 1
    SOCKETS = 2
    EYEBALLS = 3
    UPPER_TEETH = 4
    LOWER_TEETH = 5


@dataclass(frozen=True, eq=False)
class Head:
    """A head with +y up that faces +z, and the (n,) `HeadPart` of each vertex."""

    shape: Shape
    parts: Indices

    @property
    def inner(self) -> Mask:
        """(n,) whether a vertex belongs to anything but the skin."""
        return self.parts != HeadPart.SKIN


@dataclass(frozen=True, eq=False)
class HeadScan:
    """A scan, and what is known of each of a template's n vertices.

    Attributes:
        truth: (n, 3) its true place in the scan's frame, whether or not the scan shows it.
        inner: (n,) whether it belongs to an inner part.
        scanned: (n,) whether it is skin above the scan's ragged edge.
        motion: (4, 4) from the template's frame to the scan's.
    """

    shape: Shape
    truth: Floats
    inner: Mask
    scanned: Mask
    motion: Floats


def head_template(*, vertices: int = 12_000) -> Head:
    """A head, neck and shoulders of about that many vertices, 2,000 or more."""
    mesh, parts = _sculpture(vertices, np.random.default_rng(0), sockets=True)
    return Head(Shape(mesh.points, mesh.faces, name="head"), parts)


def head_scan(template: Head, *, seed: int = 1, jaw: float = 0.0, vertices: int = 12_000) -> HeadScan:
    """A head as a scanner sees it: from outside, meshed afresh, cut raggedly at the neck, turned and moved.

    Args:
        seed: chooses the person, the meshing, the cut and the frame. Person 0 is the template's own.
        jaw: how far the mouth is open, from 0 to 1.
        vertices: about how many.
    """
    rng = np.random.default_rng([seed, 1])
    motion = np.eye(4)
    motion[:3] = np.c_[Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(0, 200, 3)]
    rags = rng.uniform(0, 2 * np.pi, 6)
    rest, parts = _sculpture(round(1.7 * vertices), rng, sockets=False)
    whole = Mesh(_expression(rest.points, parts, seed, jaw), rest.faces)
    kept = (_above_cut(rest.points, rags) & (parts == HeadPart.SKIN))[rest.faces].all(axis=1)
    if jaw > 0:
        kept |= ((parts != HeadPart.SKIN) & _in_view(whole))[rest.faces].any(axis=1)
    mesh = whole.part(whole.faces[kept])
    piece = components(len(mesh.points), mesh.edges)
    mesh = mesh.part(mesh.faces[np.bincount(piece, mesh.mass)[piece[mesh.faces[:, 0]]] > SMALLEST_PIECE])
    size = np.sqrt(mesh.area)
    mesh = decimate(Mesh(mesh.points / size, mesh.faces), vertices)
    order = rng.permutation(len(mesh.points))
    points = size * mesh.points[order] @ motion[:3, :3].T + motion[:3, 3]
    truth = _expression(template.shape.vertices, template.parts, seed, jaw) @ motion[:3, :3].T + motion[:3, 3]
    scanned = _above_cut(template.shape.vertices, rags) & ~template.inner
    scan = Shape(points, np.argsort(order)[mesh.faces], name="head scan")
    return HeadScan(scan, truth, template.inner, scanned, motion)


def _sculpture(vertices: int, rng: np.random.Generator, *, sockets: bool) -> tuple[Mesh, Indices]:
    """The mesh and its vertices' parts. Without `sockets`, the lids are joined to the fronts of the eyes."""
    detail, phase = np.sqrt(vertices / 3000), 0.0 if sockets else rng.random()
    eye, ear = head_parts.left_eye(detail, phase, socket=sockets), head_parts.left_ear(detail, phase)
    lofts = [(head_parts.mouth(detail), HeadPart.MOUTH_BAG)]
    lofts += [(each, HeadPart.SOCKETS) for each in (eye, eye.mirror_image())]
    lofts += [(each, HeadPart.SKIN) for each in (ear, ear.mirror_image())]
    pieces = [
        (head_parts.teeth(detail, upper=True), HeadPart.UPPER_TEETH),
        (head_parts.teeth(detail, upper=False), HeadPart.LOWER_TEETH),
    ]
    if sockets:
        ball = head_parts.left_eyeball(detail)
        pieces.append((union(ball, Mesh(MIRROR * ball.points, ball.faces[:, ::-1])), HeadPart.EYEBALLS))
    spent = sum(len(loft.mesh.points) for loft, _ in lofts) + sum(len(piece.points) for piece, _ in pieces)
    mesh = skin_mesh(round(1.08 * (vertices - spent)), rng)
    parts = [np.full(len(mesh.points), HeadPart.SKIN)]
    for loft, part in lofts:
        mesh = graft(mesh, loft)
        ring = np.minimum(np.arange(len(loft.mesh.points)) // loft.rings.shape[1], len(loft.rings) - 1)
        parts.append(np.where(ring < loft.outer, HeadPart.SKIN, part))
    mesh = union(mesh, *(piece for piece, _ in pieces))
    parts += [np.full(len(piece.points), part) for piece, part in pieces]
    return mesh.part(mesh.faces), np.concatenate(parts)[np.unique(mesh.faces)]


def _expression(rest: Floats, parts: Indices, person: int, jaw: float) -> Floats:
    """(n, 3) where the template's points lie on that person, with the jaw that far open."""
    points = _likeness(np.vstack([rest, JAW_HINGE]), person)
    turns = Rotation.from_rotvec(
        np.outer(jaw * WIDEST_JAW * _jaw_shares(rest, parts), (1, 0, 0)), degrees=True
    )
    return points[-1] + turns.apply(points[:-1] - points[-1])


def _likeness(points: Floats, person: int) -> Floats:
    """The (n, 3) points with each trait changed, nearly alike on both sides, and the whole stretched."""
    if person == 0:
        return points
    rng, moves = np.random.default_rng(person), np.zeros_like(points)
    for trait in _TRAITS:
        change = trait[4:] * rng.uniform(-1.7, 1.7, 4)
        sides = (1, MIRROR) if trait[0] else (1,)
        for side in sides:
            offsets = points - side * trait[:3]
            weights = np.exp(-((lengths(offsets) / trait[3]) ** 2))[:, None]
            moves += rng.uniform(0.85, 1.15) * weights * (side * change[:3] + change[3] * offsets)
    return (points + moves) * rng.uniform(0.95, 1.05, 3)


def _jaw_shares(rest: Floats, parts: Indices) -> Floats:
    """(n,) how much of the jaw's turn each point takes. It jumps between the lips and is smooth elsewhere."""
    x, y, z = rest.T
    corner = head_parts.MOUTH_HALF_WIDTH
    behind = np.maximum(75 - z, 0)
    below = head_parts.mouth_line(x) + 0.35 * behind - y
    blur = 0.05 + np.maximum(np.abs(x) - corner, 0) + 0.4 * behind
    # The lips part less and less towards their corners, which go halfway.
    parting = np.sqrt(1 - np.minimum(np.abs(x) / corner, 1) ** 2 * np.exp(-np.abs(below) / 14))
    shares = 0.5 + 0.5 * np.tanh(below / blur) * parting
    shares *= _ramp(z + 0.55 * (y + 70), -12, 34) * _ramp(y, -160, -118) * _ramp(-y, 15, 45)
    return np.select([parts == HeadPart.LOWER_TEETH, parts == HeadPart.UPPER_TEETH], [1.0, 0.0], shares)


def _ramp(values: Floats, low: float, high: float) -> Floats:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def _above_cut(rest: Floats, rags: Floats) -> Mask:
    """(n,) whether a point is above a wavy line round the neck, whose waves have the phases `rags`."""
    bearing, waves = np.arctan2(rest[:, 0], rest[:, 2] + 20), np.array([1, 2, 3, 5, 8, 13])
    return rest[:, 1] > -126 - 0.27 * rest[:, 2] + np.sin(np.outer(bearing, waves) + rags) @ (4 / waves**0.5)


def _in_view(mesh: Mesh) -> Mask:
    """(n,) whether enough of the sky is seen from a vertex for a scanner to find it."""
    return openness(mesh, views=48, pixels=320) > 0.04
