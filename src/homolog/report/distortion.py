"""The garment paper's picture of distortion: a coloured grid on the template, carried onto each result."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from homolog.arrays import Floats
from homolog.geometry.mesh import Mesh
from homolog.geometry.rotations import nearest_rotations
from homolog.geometry.shape import Shape
from homolog.report.pictures import Panel, portraits, sheet

CELLS = 22  # along the template's longest side
LINE = 0.1  # of a cell


def grid_paint(points: Floats) -> Callable[[Floats], Floats]:
    """A `paint` for places among the (n, 3) points: a grid in x and y whose hue changes from cell to cell."""
    low, cell = points.min(axis=0), (np.ptp(points, axis=0).max() or 1.0) / CELLS

    def paint(places: Floats) -> Floats:
        index, within = np.divmod((places - low)[:, :2] / cell, 1)
        colors = colormaps["hsv"]((index @ (0.11, 0.06)) % 1)[:, :3]
        colors = 1 - (1 - colors) * np.where(index.sum(axis=1, keepdims=True) % 2, 0.75, 0.45)
        return np.where((within < LINE).any(axis=1, keepdims=True), 0.15, colors)

    return paint


def distortion_sheet(template: Shape, results: Mapping[str, Floats]) -> Figure:
    """The template and each named (n, 3) result under the same grid, from the front and from behind.

    Results are turned to face as the template does, and its thinnest side is turned to the viewer.
    """
    centred = template.vertices - template.vertices.mean(axis=0)
    thinnest = int(np.argmin(Mesh(centred, template.faces).mass @ centred**2))
    rest = (
        centred
        @ np.array([[[0, 0, 1], [0, 1, 0], [-1, 0, 0]], [[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.eye(3)])[
            thinnest
        ]
    )
    shapes = {"Template": rest}
    for name, points in results.items():
        shapes[name] = points @ nearest_rotations((points.T @ rest)[None])[0]
    views = {
        name: portraits(Shape(points, template.faces), rest, paint=grid_paint(rest), azimuths=(10, 190))
        for name, points in shapes.items()
    }
    sides = enumerate(("one side", "the other"))
    return sheet([[Panel(images[row], name, side) for name, images in views.items()] for row, side in sides])
