"""Colours with the shadows that ambient occlusion explains taken out."""

import numpy as np

from homolog.arrays import Floats
from homolog.errors import SettingsError
from homolog.geometry.cleaning import outward_faces, welded_labels
from homolog.geometry.mesh import Mesh
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape
from homolog.geometry.visibility import openness
from homolog.render.colors import vertex_colors

DARKEST = 0.2  # light is taken to be at least this share of the open sky's, so creases don't blow up
PAIR_SITES = 2500
CLEAR_STEP = 0.05  # a smaller step in the logarithm of openness is mostly the noise of its estimate


def shadow_free_colors(shape: Shape, *, strength: float | None = None) -> Floats | None:
    """(n, 3) `vertex_colors` divided by ambient occlusion; None for a shape with no colours.

    The occlusion is raised to `strength`, from 0 to 1. The garment paper uses 1. By default it is measured
    from how the colours darken into hollows, so that a texture with no shadows is left alone.
    """
    if strength is not None and not 0 <= strength <= 1:
        raise SettingsError(f"strength cannot be {strength}; give a number from 0 to 1.")
    colors = vertex_colors(shape)
    if colors is None or shape.is_cloud:
        return colors
    welded = welded_labels(Mesh(shape.vertices, shape.faces))
    used, faces = np.unique(welded[shape.faces], return_inverse=True)
    mesh = Mesh(shape.vertices[used], faces.reshape(-1, 3))
    light = np.ones(len(colors))
    pixels = int(np.clip(4 * np.sqrt(len(used)), 256, 768))  # about two for each edge
    sky = openness(Mesh(mesh.points, outward_faces(mesh)), views=128, pixels=pixels)
    light[used] = np.maximum((sky + mesh.ring_means(sky)) / 2, DARKEST)  # as blurred as the colours are
    if strength is None:
        strength = _shadow_strength(mesh, colors[used], light[used])
    # Capping the gain rather than each channel keeps the hue.
    return colors / np.maximum(light[welded] ** strength, colors.max(axis=1))[:, None]


def _shadow_strength(mesh: Mesh, colors: Floats, light: Floats) -> float:
    """The median slope of log brightness against log light between points that are near each other.

    Both are blurred first, since detail that only one of them shows would flatten the slope. A shadow
    leaves the hue alone, so the pairs that differ most in hue show the cloth's own pattern and are left out.
    """
    values = np.column_stack([light, colors + 0.004])
    for _ in range(3):
        values = mesh.ring_means(values)
    sites = np.random.default_rng(0).permutation(len(light))[:PAIR_SITES]
    pairs = sites[k_nearest(queries=mesh.points[sites], points=mesh.points[sites], k=24)[1]]
    steps = np.log(values[pairs] / values[pairs[:, :1]]).reshape(-1, 4)
    steps = steps[np.abs(steps[:, 0]) > CLEAR_STEP]
    if not len(steps):
        return 0.0
    slopes = steps[:, 1:] / steps[:, :1]
    hue = np.ptp(slopes, axis=1)
    return float(np.clip(np.median(slopes[hue <= np.quantile(hue, 0.4) + 1e-3]), 0, 1))
