"""How alike a wrapped template and its scan look, each unlit in its own colours on white."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter

from homolog.arrays import Floats
from homolog.compute import in_parallel
from homolog.errors import ShapeError
from homolog.geometry.alignment import principal_axes
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Shape
from homolog.io.shapes.textures import is_textured
from homolog.render.camera import Camera
from homolog.render.raster import averaged, rasterize
from homolog.render.views import painter

SIZE, SUPERSAMPLING = 256, 2
WINDOW_SIGMA, WINDOW_RADIUS = 1.5, 5
STABILISERS = 0.01**2, 0.03**2


def has_colors(shape: Shape) -> bool:
    """Whether a shape is a mesh with a texture or vertex colours."""
    return not shape.is_cloud and (is_textured(shape) or shape.colors is not None)


def paired_views(wrapped: Shape, scan: Shape, *, size: int = SIZE) -> tuple[Floats, Floats]:
    """Two (4, size, size, 3) stacks of images, from the four sides of the scan's longest principal axis."""
    for shape in (wrapped, scan):
        if not has_colors(shape):
            raise ShapeError(f"{shape.name}: image measures need a mesh with a texture or vertex colours.")
    mesh = Mesh(scan.vertices, scan.faces)
    up, side, front = principal_axes(mesh.points, mesh.mass).T
    cameras = [
        Camera.framing(mesh.points[mesh.mass > 0], toward, width=size, height=size, up=tuple(up))
        for toward in (front, side, -front, -side)
    ]

    def views(shape: Shape) -> Floats:
        paint, surface = painter(shape), Mesh(shape.vertices, shape.faces)
        rasters = (rasterize(surface, camera.magnified(SUPERSAMPLING)) for camera in cameras)
        return np.array([averaged(paint(raster), SUPERSAMPLING) for raster in rasters])

    ours, theirs = in_parallel(views, (wrapped, scan))
    return ours, theirs


def ssim(one: Floats, other: Floats) -> float:
    """The mean structural similarity (Wang et al. 2004) of (..., height, width, 3) images from 0 to 1."""

    def mean(image: Floats) -> Floats:
        blurred = gaussian_filter(image, WINDOW_SIGMA, radius=WINDOW_RADIUS, axes=(-3, -2))
        return blurred[..., WINDOW_RADIUS:-WINDOW_RADIUS, WINDOW_RADIUS:-WINDOW_RADIUS, :]

    a, b = mean(one), mean(other)
    spread, together = mean(one**2 + other**2) - a**2 - b**2, mean(one * other) - a * b
    light, contrast = STABILISERS
    return float(
        np.mean((2 * a * b + light) / (a**2 + b**2 + light) * (2 * together + contrast) / (spread + contrast))
    )


def image_scores(
    wrapped: Shape, scan: Shape, **others: Callable[[Floats, Floats], float]
) -> dict[str, float]:
    """`ssim` of the `paired_views`, and each other measure, such as an `Lpips`, under its keyword."""
    views = paired_views(wrapped, scan)
    return {name: measure(*views) for name, measure in {"ssim": ssim, **others}.items()}
