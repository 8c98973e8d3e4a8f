"""A small picture of a map, drawn in a few hundredths of a second."""

import io

import numpy as np
from PIL import Image, ImageDraw

from homolog.arrays import Floats
from homolog.geometry.alignment import principal_axes
from homolog.geometry.mesh import Mesh, unit
from homolog.geometry.shape import Shape
from homolog.maps.correspondence import Correspondence
from homolog.render.camera import Camera
from homolog.render.raster import rasterize
from homolog.render.shading import KEY_LIGHT, SUPERSAMPLING, Subject
from homolog.report.measures import samples_of
from homolog.report.patterns import Tiles
from homolog.report.ramps import INK
from homolog.report.upright import UPRIGHTS, standing_axis
from homolog.transfer.locator import Locator

SIDE = 200  # of each shape's square, in pixels
DOT = 3.0  # a landmark's radius, in pixels
MOST_BEADS = 20_000


def thumbnail(found: Correspondence, *, turn: Floats, dots: tuple[Floats, Floats] | None = None) -> bytes:
    """A JPEG of the source with a pattern, beside the target with that pattern as the map takes it there.

    Args:
        turn: (3, 3) such that the target's `vertices @ turn` face as the source's do.
        dots: (k, 3) landmarks on each of the two.
    """
    tiles, view = Tiles.over(found.source.vertices, count=70), _broadside(found.source)
    sides = (found.source, found.source.vertices, view), (found.target, found.inverse().points, turn @ view)
    picture = Image.new("RGB", (2 * SIDE, SIDE))
    for side, (shape, places, axes) in enumerate(sides):
        marks = np.empty((0, 3)) if dots is None else dots[side] @ axes
        picture.paste(_drawn(shape, shape.vertices @ axes, places, tiles, marks), (side * SIDE, 0))
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=85, subsampling=0)
    return stream.getvalue()


def _broadside(shape: Shape) -> Floats:
    """(3, 3) columns that point right, up and at the viewer, who looks through the thinnest way."""
    samples = samples_of(Locator(shape))
    axes, above = principal_axes(samples).T[::-1], UPRIGHTS[standing_axis(samples) or "y"][1]
    back, up = axes[0], max(axes[1:], key=lambda axis: abs(axis @ above))
    back, up = back * np.sign(back[np.abs(back).argmax()]), up * np.copysign(1, up @ above)
    return np.column_stack([np.cross(up, back), up, back])


def _drawn(shape: Shape, points: Floats, places: Floats, tiles: Tiles, marks: Floats) -> Image.Image:
    """The shape at `points`, seen from +z. A `Subject` would take ten times as long over a mesh's shadows."""
    seen = points if shape.is_cloud else points[np.bincount(shape.faces.ravel()).nonzero()]
    camera = Camera.framing(seen, np.array([0, 0, 1.0]), width=SIDE, height=SIDE).magnified(SUPERSAMPLING)
    depth = np.full((camera.height, camera.width), np.inf)
    if shape.is_cloud:
        few = np.random.default_rng(0).permutation(len(points))[:MOST_BEADS]
        beads = Subject.of(Shape(points[few])).shaded(tiles(places[few]), camera)
        image = beads[..., :3] + 1 - beads[..., 3:]
    else:
        mesh = Mesh(points, shape.faces)
        raster, image = rasterize(mesh, camera), np.ones((*depth.shape, 3))
        light = np.abs(unit(mesh.area_vectors[raster.spots.faces]) @ KEY_LIGHT)[:, None]
        image[raster.covered], depth = tiles(raster.spots.sample(places)) * (0.5 + 0.5 * light), raster.depth
    picture = Image.fromarray(np.rint(255 * np.clip(image, 0, 1)).astype(np.uint8))
    pen, reach = ImageDraw.Draw(picture), 0.03 * np.ptp(seen, axis=0).max()
    for column, row, distance in camera.project(marks[~np.isnan(marks[:, 0])]):
        in_front = distance < depth[int(row) % camera.height, int(column) % camera.width] + reach
        fill, outline = (INK, "white") if in_front else (None, INK)
        pen.circle((column, row), SUPERSAMPLING * DOT, fill, outline, SUPERSAMPLING)
    return picture.reduce(SUPERSAMPLING)
