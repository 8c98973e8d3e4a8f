"""Small shapes with one mesh, so that their true maps need no matching."""

import numpy as np
from simple_shapes import sphere

from homolog import Correspondence, Shape
from homolog.geometry.mesh import unit
from homolog.maps.correspondence import Direction
from homolog.transfer.locator import Locator

BALL = sphere(4)
TIPS = np.array([0, 3, 5, 8, 10])  # vertices that are far apart


def bumpy(heights=(0.3,) * 5, stretch=(1, 1, 1)):
    """A ball with a sharp bump at each of `TIPS`."""
    gaps = np.linalg.norm(BALL.vertices[:, None] - BALL.vertices[TIPS], axis=2)
    radii = 1 + np.exp(-((gaps / 0.2) ** 2)) @ heights
    return Shape(radii[:, None] * BALL.vertices * stretch, BALL.faces)


def true_map(source, target, *, slip=0.0, matched=None, mirror=False):
    """Vertex to vertex but for a `slip`, in radians, all over."""
    slipped = unit(BALL.vertices + slip * np.cross(BALL.vertices, unit(np.array([1.0, 2, 4]))))
    way = Direction(Locator(BALL).closest(slipped), np.ones(len(slipped)))
    return Correspondence(
        source, target, way if matched is None else way.only(matched), settings={"mirror": mirror}
    )
