"""Pinhole cameras."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.mesh import lengths, unit


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera.

    Attributes:
        eye: (3,) its position.
        axes: (3, 3) rows that point right in the image, up in it, and back towards the viewer.
        focal: focal length, in pixels.
        width, height: the image's size, in pixels.
        offset: the columns and rows from the middle of the image to where the axis passes through it.
        aspect: the vertical focal length over the horizontal one.
    """

    eye: Floats
    axes: Floats
    focal: float
    width: int
    height: int
    offset: tuple[float, float] = (0.0, 0.0)
    aspect: float = 1.0

    @staticmethod
    def framing(
        points: Floats,
        toward_eye: Floats,
        *,
        width: int = 512,
        height: int = 512,
        up: tuple[float, float, float] = (0.0, 1.0, 0.0),
        distance: float = 5.0,
        margin: float = 0.05,
    ) -> "Camera":
        """The camera that shows all (n, 3) points, as large as `margin` (a share of the image) allows.

        It stands in the direction `toward_eye` from them, at `distance` times their radius.
        """
        back = unit(np.asarray(toward_eye, float))
        right = np.cross(up, back)
        if lengths(right) < 1e-9:  # seen from straight above or below, any roll is as good
            right = np.cross(np.roll(up, 1) * (1, -1, 1), back)
        axes = np.array([unit(right), np.cross(back, unit(right)), back])
        turned = points @ axes.T
        middle = (turned.min(axis=0) + turned.max(axis=0)) / 2 @ axes
        radius = float(lengths(points - middle).max()) or 1.0
        camera = Camera(middle + distance * radius * back, axes, 1.0, 0, 0)
        reach = np.abs(camera.project(points)[:, :2]).max(axis=0) / (width, height)
        return replace(camera, focal=(0.5 - margin) / (reach.max() or 1.0), width=width, height=height)

    def magnified(self, factor: int) -> "Camera":
        """The same view with `factor` times the pixels each way."""
        size, offset = (factor * self.width, factor * self.height), np.multiply(factor, self.offset)
        return Camera(self.eye, self.axes, factor * self.focal, *size, tuple(offset), self.aspect)

    @property
    def centre(self) -> tuple[float, float]:
        """The column and row through which the axis passes."""
        return self.width / 2 + self.offset[0], self.height / 2 + self.offset[1]

    def rays(self, pixels: Floats) -> Floats:
        """(n, 3) unit directions from the eye through (n, 2) columns and rows."""
        slopes = (pixels - self.centre) / (self.focal, -self.focal * self.aspect)
        return unit(slopes @ self.axes[:2] - self.axes[2])

    def project(self, points: Floats) -> Floats:
        """(n, 3) column, row and depth along the axis. The top left pixel's centre is at (0.5, 0.5)."""
        right, up, back = self.axes @ (points - self.eye).T
        zoom = np.divide(self.focal, -back, out=np.zeros_like(back), where=back < 0)
        column, row = self.centre
        return np.column_stack([column + zoom * right, row - self.aspect * zoom * up, -back])


def direction(azimuth: float, elevation: float) -> Floats:
    """The unit vector `azimuth` degrees from +z towards +x, raised `elevation` degrees towards +y."""
    turn, rise = np.radians([azimuth, elevation])
    return np.array([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)])
