"""The solid of a head, neck and shoulders, before it has lids, lips or ears, and meshes of its skin.

Lengths are millimetres. The origin lies between the ears at the level of the eyes; +y is up, +z is forwards.
"""

from dataclasses import replace

import igl
import numpy as np

from homolog.arrays import Floats
from homolog.generated.solids import Capsule, Vector, signed_distance
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.proxy import decimate

EYE = (31.0, 0.0, 64.5)  # the middle of the left eyeball
LID_RADIUS = 17.0
BASE = -222.0  # the level at which the shoulders are cut off
FOCUS = np.array([0.0, -32.0, 100.0])  # the mesh is finest here
FOCUS_REACH = 55.0
MIRROR = np.array([-1, 1, 1])


def _ball(centre: Vector, radii: Vector, blend: float) -> Capsule:
    return Capsule(centre, centre, (1, 1), radii, blend)


def _limb(start: Vector, end: Vector, radii: tuple[float, float], blend: float) -> Capsule:
    return Capsule(start, end, radii, blend=blend / max(radii))


def _pair(left: Capsule) -> tuple[Capsule, Capsule]:
    return left, replace(left, start=tuple(MIRROR * left.start), end=tuple(MIRROR * left.end))


_SOLID = (
    _ball((0, 28, -6), (72, 78, 90), 0),  # cranium
    _ball((0, 32, 32), (61, 60, 57), 12),  # forehead
    _ball((0, -32, 31), (63, 66, 57), 12),  # face
    *_pair(_limb((38, -62, 18), (10, -95, 70), (13, 12), 22)),  # jaw
    _ball((0, -97, 79), (16, 13, 15), 14),  # chin
    _ball((0, -66, 69), (30, 29, 29), 12),  # the barrel of the mouth
    *_pair(_limb((50, -14, 30), (35, -28, 60), (10, 14.5), 18)),  # cheeks
    *_pair(_limb((16, 20, 78), (40, 19, 66), (6, 6), 14)),  # brows
    _limb((0, -40, -6), (0, -170, -22), (51, 54), 18),  # neck
    *_pair(_limb((40, -45, -14), (12, -165, 20), (11, 7), 14)),  # the long muscles of the neck
    _ball((0, -250, -18), (140, 104, 92), 30),  # chest
    *_pair(_limb((20, -150, -38), (128, -212, -26), (28, 44), 30)),  # shoulders
    *_pair(_limb((20, -172, 27), (110, -180, -4), (6, 6), 18)),  # collarbones
)
_FEATURES = (
    *_pair(_ball(EYE, (LID_RADIUS,) * 3, 0)),
    _limb((0, 4, 81), (0, -31, 101), (6.5, 7.5), 3),  # the bridge of the nose
    _limb((0, -12, 78), (0, -34, 88), (10, 13.5), 8),
    _ball((0, -36, 103), (9, 8, 8.5), 4),  # its tip
    *_pair(_ball((10.5, -40, 93.5), (7, 6.5, 9.5), 5)),  # its wings
)
# Hollows pressed into the left side and mirrored: the middle, the spread along each axis, and the depth.
_ORBITS = np.array([[26, 1, 84, 19, 13, 22, 7.5]])
_DIMPLES = np.array(
    [[7, -46, 98, 3.2, 5.5, 4.6, 7], [0, -55, 99, 3, 5, 6, 0.5], [0, -86, 94, 16, 5, 10, 0.7]]
)


def height_above_skin(points: Floats) -> Floats:
    """(n,) roughly how far each point is outside the solid. It is exactly zero on the skin."""
    mass, features = signed_distance(_SOLID, points), signed_distance(_FEATURES, points)
    near = np.flatnonzero(np.minimum(np.abs(mass), np.abs(features)) < 15)
    mass[near] += _hollows(_ORBITS, points[near])
    fillet = 6.0
    heights = np.minimum(mass, features) - np.maximum(fillet - np.abs(mass - features), 0) ** 2 / (4 * fillet)
    heights[near] += _hollows(_DIMPLES, points[near])
    return heights


def _hollows(table: Floats, points: Floats) -> Floats:
    spans = [
        ((points - side * row[:3]) / row[3:6]) ** 2 @ np.ones(3) for row in table for side in (1, MIRROR)
    ]
    return table[:, 6].repeat(2) @ np.exp(-np.array(spans))


def skin_along(axis: int, points: Floats) -> Floats:
    """The (..., 3) points moved along an axis to where one who comes from its positive end meets the skin."""
    found = points.reshape(-1, 3).copy()
    found[:, axis] = 120.0
    for _ in range(30):
        found[:, axis] -= 0.8 * height_above_skin(found)
    return found.reshape(points.shape)


def skin_mesh(vertices: int, rng: np.random.Generator) -> Mesh:
    """About that many vertices, closest together on the face. The mesh is open at `BASE`."""
    spacing = 185 / np.sqrt(vertices)
    low, high = np.array([-85, -95, -105]) - spacing * rng.random(3), (85, 70, 25)
    x, y, z = (np.arange(start, stop, spacing) for start, stop in zip(low, high, strict=True))
    grid = np.stack(np.meshgrid(z, y, x, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    points, faces, _ = igl.marching_cubes(height_above_skin(_from_lens(grid)), grid, len(x), len(y), len(z))
    mesh = Mesh(points / 200, faces).part(faces[(_from_lens(points)[faces, 1] > BASE).any(axis=1)])
    mesh = decimate(mesh, vertices)
    points = _from_lens(200 * mesh.points)
    points[mesh.on_boundary, 1] = BASE
    return Mesh(_on_skin(Mesh(points, mesh.faces)), mesh.faces)


def _from_lens(points: Floats) -> Floats:
    """The true places of (n, 3) points of a space in which the face is magnified."""
    return FOCUS + points * (1 + lengths(points)[:, None] / FOCUS_REACH)


def _on_skin(mesh: Mesh) -> Floats:
    """(n, 3) the vertices eased towards their neighbours and set on the skin."""
    points, neighbors = mesh.points, mesh.graph.sign()
    freedom = np.where(mesh.on_boundary[:, None], (1, 0, 1), 1)
    for share in (0.6, 0.6, 0.6, 0.6, 0.0, 0.0):
        points = points + share * freedom * (neighbors @ points / neighbors.sum(axis=1)[:, None] - points)
        height = height_above_skin(points)
        slope = np.column_stack([height_above_skin(points + step) - height for step in 1e-4 * np.eye(3)])
        slope *= freedom / 1e-4
        points = points - (height / np.maximum(lengths(slope), 0.4))[:, None] * unit(slope)
    return points
