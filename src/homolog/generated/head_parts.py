"""The lids, lips, ears, eyeballs and teeth of the generated head, in the frame of `bust`.

Each table has a row for each ring of a loft, from the surrounding skin inwards. `detail` scales the number of
points each way, and is 1 for a head of about 3,000 vertices. `phase`, from 0 to 1, shifts the points round
their rings.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator

from homolog.arrays import Floats
from homolog.generated.bust import EYE, skin_along
from homolog.generated.lofts import Loft
from homolog.generated.solids import Capsule, surface_mesh
from homolog.geometry.mesh import Mesh, unit

EYEBALL_RADIUS = 14.6
MOUTH_HALF_WIDTH = 24.0

# Half the width, the heights above and below the corners, how pointed those are, and the lift off the skin.
_LIDS = [
    (16.5, 12, 10, 0, 0),
    (15, 9.2, 7.4, 0.1, -0.7),
    (14, 7.2, 5.8, 0.3, 0.6),
    (12.8, 4.6, 4.2, 0.5, 0.3),
]
_LIPS = [
    (29.5, 13, 14.5, 0, 0),
    (27.3, 10.2, 11.8, 0.3, 0.6),
    (25.6, 8.2, 9.8, 0.6, 2.7),
    (25, 4.8, 6, 0.7, 3.6),
    (24.5, 1.6, 1.8, 0.7, 1.8),
    (24, 0.3, 0.3, 0.3, -1.5),
]
_MOUTH_BAG = [
    (24.5, 1.5, 1.5, 0, -4),
    (28, 18, 17, 0, -7.5),
    (33, 22, 22, 0, -22),
    (35, 22, 23, 0, -38),
    (24, 14, 14, 0, -50),
    (8, 5, 5, 0, -54),
]
# The middle's y and z, half the height and the width, and the lift off the skin in front and behind.
_EAR = [
    (-17, -2, 24, 16, 0, 0),
    (-17, -2, 22.5, 13.5, 1, 5),
    (-16, -6.5, 27.5, 16, 1.6, 11),
    (-16, -7.5, 28.5, 16.5, 2.4, 14.5),
    (-16, -7.5, 26, 14.5, 3.4, 16.5),
    (-15, -7, 22.5, 12, 2.2, 12),
    (-16, -5.5, 18, 9.5, 3, 13.5),
    (-19, -3.5, 12, 6.6, 2.6, 11),
    (-20.5, -2.6, 8, 4.8, -3, 1),
    (-21, -1.5, 3.5, 2.5, -6, -5),
]


def mouth_line(x: Floats) -> Floats:
    """The y at which the lips meet."""
    return -69.5 - 0.9 * np.exp(-((x / 5) ** 2)) + 1.2 * np.exp(-(((np.abs(x) - 28) / 7) ** 2))


def mouth(detail: float) -> Loft:
    """The lips, and the bag behind them."""
    lips = _rows(_LIPS, detail)
    table, angles = np.vstack([lips, _rows(_MOUTH_BAG, detail / 2)]), _angles(28 * detail, 0)
    x, y = _almonds(table, angles)
    y *= 1 - 0.2 * np.minimum(table[:, 3:4], 1) * np.exp(-((x / 3.5) ** 2)) * (y > 0)  # Cupid's bow
    rings = skin_along(2, np.stack([x, y + mouth_line(x), x], axis=-1))
    depths, lift = rings[..., 2], table[:, 4:]
    # The bag starts from the lips, and keeps clear of the cheeks.
    depths[len(lips) :] = np.minimum(depths[len(lips) - 1], depths[len(lips) :] - lift[len(lips) :] - 4)
    depths += np.where(lift > 0, lift * (1.25 * np.abs(np.sin(angles)) - 0.25), lift)
    return Loft(rings, len(lips))


def left_eye(detail: float, phase: float, *, socket: bool) -> Loft:
    """The lids, and then either the socket or, as a scanner sees it, the front of the eyeball."""
    table = _rows(_LIDS, detail)
    angles = _angles(18 * detail, phase)
    x, y = _almonds(table, angles)
    y += 0.06 * x - 0.12 * x * y / table[:, :1]  # the outer corner is higher, and the arch peaks inwards
    lids = skin_along(2, EYE + np.stack([x, y, x], axis=-1))
    lids[..., 2] += table[:, 4:]
    margin = unit(lids[-1] - EYE)
    if not socket:
        sweep = np.linspace(1, 0.25, round(3 * detail))[:, None, None]
        front = _on_eyeball(unit(sweep * margin + (1 - sweep) * (0, 0, 1)))
        return Loft(np.concatenate([lids, front]), len(lids) + len(front))
    sweep = 0.85 * np.linspace(0, 1, round(2 * detail) + 4)[:, None] ** 1.4
    polar = (1 - sweep) * np.arccos(margin[:, 2]) + sweep * np.pi
    evenness = np.minimum(6 * sweep[..., None], 1)  # the lids crowd their points towards the corners
    even = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    sideways = unit(evenness * even + (1 - evenness) * unit(margin * (1, 1, 0)))
    directions = np.sin(polar)[..., None] * sideways + np.cos(polar)[..., None] * (0, 0, 1)
    radii = EYEBALL_RADIUS + 0.3 + 0.3 / detail**2 + np.minimum(5 * sweep[..., None] ** 1.5, 2)
    return Loft(np.concatenate([lids, EYE + radii * directions]), len(lids))


def left_eyeball(detail: float) -> Mesh:
    """A closed ball."""
    polar = np.pi * np.linspace(0.95, 0.25, round(8 * detail))[:, None] ** 2.2
    angles = _angles(10 * detail, 0)
    directions = np.broadcast_arrays(
        np.sin(polar) * np.cos(angles), np.sin(polar) * np.sin(angles), np.cos(polar)
    )
    ball = Loft(_on_eyeball(np.stack(directions, axis=-1)), 0).mesh
    first = np.arange(1, len(angles) - 1)
    return Mesh(ball.points, np.vstack([ball.faces, np.column_stack([0 * first, first + 1, first])]))


def _on_eyeball(directions: Floats) -> Floats:
    """Points in the (..., 3) directions from its middle. The iris is dished, as a sculptor cuts it."""
    off_axis = np.arccos(np.clip(directions[..., 2:], -1, 1))
    return EYE + directions * (EYEBALL_RADIUS - 1.4 * np.exp(-((off_axis / 0.33) ** 8)))


def left_ear(detail: float, phase: float) -> Loft:
    table, angles = _rows(_EAR, detail / 1.3), _angles(16 * detail, phase)
    middle_y, middle_z, height, width, front, behind = table.T[..., None]
    rise, back = np.sin(angles), np.cos(angles)
    y = middle_y + height * rise
    z = middle_z - width * back * (1 + 0.2 * rise) - 0.14 * height * rise
    standing = 1 - ((1 - back) / 2) ** 1.5  # 0 where the ear joins the cheek, and 1 at its free edge
    root = skin_along(0, np.stack([y[0], y[0], z[0]], axis=-1))
    plane = np.linalg.lstsq(np.c_[root[:, 1:], np.ones(len(root))], root[:, 0])[0]
    x = plane[0] * y + plane[1] * z + plane[2] + front + (behind - front) * standing
    x += (root[:, 0] - x[0]) * np.linspace(1, 0, len(x))[:, None] ** 3
    return Loft(np.stack([x, y, z], axis=-1), len(table))


def teeth(detail: float, *, upper: bool) -> Mesh:
    """A closed arch of ten teeth and their gum."""
    side, size = (1, 1.0) if upper else (-1, 0.92)
    along = np.linspace(-1, 1, 10)
    x, z = 21 * size * np.sin(1.4 * along), 55.5 + 27 * size * np.cos(1.4 * along)
    level = -69.5 + side * np.array([4.2, 8.0, 9.0])
    crowns = [
        Capsule((a, level[0], b), (a, level[1], b), (3.7, 3.7), blend=0.1) for a, b in zip(x, z, strict=True)
    ]
    gum = [
        Capsule((x[i], level[2], z[i]), (x[i + 1], level[2], z[i + 1]), (3.4, 3.4), blend=0.1)
        for i in range(len(x) - 1)
    ]
    return surface_mesh(crowns + gum, vertices=round(110 * detail**2), seed=0)


def _rows(table: list, detail: float) -> Floats:
    """The table's own rows, with as many between each two as the detail calls for."""
    steps = max(round(detail), 1)
    return PchipInterpolator(steps * np.arange(len(table)), table)(np.arange(steps * (len(table) - 1) + 1))


def _angles(count: float, phase: float) -> Floats:
    half = round(count / 2)
    return np.pi * (np.arange(2 * half) + phase) / half


def _almonds(table: Floats, angles: Floats) -> tuple[Floats, Floats]:
    """(r, k) x and y of the outlines that a table of lids or lips describes."""
    width, above, below, pointed = table.T[:4, :, None]
    rise = np.sin(angles)
    return width * np.cos(angles), np.where(rise > 0, above, below) * rise * np.abs(rise) ** pointed
