"""Unlit views of a shape in its own colours, from cameras all round it."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats, Indices
from homolog.geometry.alignment import principal_axes
from homolog.geometry.mesh import Mesh, unit
from homolog.geometry.shape import Shape
from homolog.geometry.vectors import spread_directions
from homolog.render.camera import Camera
from homolog.render.colors import decoded_texture
from homolog.render.raster import Raster

BACKGROUND, UNPAINTED = 1.0, 0.7
NEAR_AXIS = 0.8  # the cosine within which a figure is taken to stand along one of the file's axes
STEEPEST = 0.8  # the sine of the highest and lowest views' elevation


def upright(mesh: Mesh) -> Floats:
    """(3,) which way is up for a standing person: along the body, towards the half with more surface."""
    axis = principal_axes(mesh.points, mesh.mass)[:, 0]
    if np.abs(axis).max() > NEAR_AXIS:
        axis = np.eye(3)[np.abs(axis).argmax()]
    heights = mesh.points[mesh.mass > 0] @ axis
    middle = np.average(heights, weights=mesh.mass[mesh.mass > 0])
    return axis if middle >= (heights.min() + heights.max()) / 2 else -axis


def cameras_around(mesh: Mesh, *, count: int, size: int, up: Floats | None = None) -> list[Camera]:
    """Square, upright cameras that are evenly spread round the mesh and each show all of it."""
    up = upright(mesh) if up is None else unit(up)
    turn = Rotation.align_vectors(up, (0, 1, 0))[0]
    directions = spread_directions(count)
    rise = STEEPEST * directions[:, 1:2]
    directions = unit(directions * (1, 0, 1)) * np.sqrt(1 - rise**2) + rise * (0, 1, 0)
    points = mesh.points[mesh.mass > 0]
    outline = points[:: len(points) // 4000 + 1]
    return [
        Camera.framing(outline, toward, width=size, height=size, up=tuple(up), distance=3.5)
        for toward in turn.apply(directions)
    ]


def painter(shape: Shape) -> Callable[[Raster], Floats]:
    """A function from a raster of the shape to its (height, width, 3) unlit image on white.

    A texture takes precedence over vertex colours, and those over the plain colours of materials.
    """
    texture = cache(lambda index: decoded_texture(shape, shape.materials[index]))

    def paint(raster: Raster) -> Floats:
        spots = raster.spots
        seen = (
            np.full((len(spots.faces), 3), UNPAINTED) if shape.colors is None else spots.sample(shape.colors)
        )
        owners = np.full(len(seen), -1) if shape.face_materials is None else shape.face_materials[spots.faces]
        for index in np.unique(owners[owners >= 0]).tolist():
            material, pixels = shape.materials[index], np.flatnonzero(owners == index)
            if material.color is not None and shape.colors is None:
                seen[pixels] = material.color
            if material.texture and shape.uv is not None:
                uv = np.einsum("ij,ijk->ik", spots.weights[pixels], shape.uv[spots.faces[pixels]])
                mapped = np.isfinite(uv[:, 0])
                seen[pixels[mapped]] = _texels(texture(index), uv[mapped])
        return raster.image(seen, BACKGROUND)

    return paint


def _texels(image: Indices, uv: Floats) -> Floats:
    height, width = image.shape[:2]
    rows = ((1 - uv[:, 1] % 1) * height).astype(int).clip(0, height - 1)
    return image[rows, (uv[:, 0] % 1 * width).astype(int) % width] / 255
