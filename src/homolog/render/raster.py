"""Which spot of a mesh each pixel sees."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.depth import draw
from homolog.geometry.mesh import Mesh
from homolog.geometry.spots import Spots
from homolog.render.camera import Camera


@dataclass(frozen=True, eq=False)
class Raster:
    """A mesh as a camera sees it.

    Attributes:
        depth: (height, width) distance along the camera's axis; infinite where nothing is seen.
        spots: what the covered pixels see, row by row, so that `image[covered] = spots.sample(values)`.
    """

    depth: Floats
    spots: Spots

    @property
    def covered(self) -> Mask:
        return np.isfinite(self.depth)

    def image(self, values: Floats, background: float) -> Floats:
        """(height, width, c) with the (p, c) values of the spots at their pixels."""
        image = np.full((self.depth.size, values.shape[1]), background)
        image[np.flatnonzero(self.covered)] = values
        return image.reshape(*self.depth.shape, -1)


def rasterize(mesh: Mesh, camera: Camera) -> Raster:
    """The nearest spot at each pixel's centre. Both sides of a face show; one that reaches behind the
    camera is left out whole."""
    depth, faces, weights = draw(camera.project(mesh.points), mesh.faces, (camera.height, camera.width))
    covered = np.flatnonzero(faces >= 0)
    seen = faces.take(covered)
    return Raster(
        depth, Spots(seen, mesh.faces.take(seen, axis=0), weights.reshape(-1, 3).take(covered, axis=0))
    )


def averaged(image: Floats, factor: int) -> Floats:
    """The (height, width, c) image with each square of `factor` pixels a side made one."""
    rows = reduce(np.add, (image[start::factor] for start in range(factor)))
    return reduce(np.add, (rows[:, start::factor] for start in range(factor))) / factor**2
