"""Pictures of shapes side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from homolog.arrays import Floats
from homolog.compute import in_parallel
from homolog.geometry.shape import Shape
from homolog.maps.correspondence import Correspondence
from homolog.render.camera import Camera, direction
from homolog.render.shading import Subject, floor_shadow, on_floor
from homolog.report.patterns import Tiles
from homolog.report.ramps import INK

WIDTH, HEIGHT, CAPTION = 440, 540, 70  # of a panel, in pixels
DPI = 100
SHADOW = 0.17
SIDES = (25.0, 205.0)  # the front and the back, in degrees


@dataclass(frozen=True, eq=False)
class Panel:
    """A (HEIGHT, WIDTH, 3) image and the two lines under it."""

    image: Floats
    title: str
    note: str = ""


def portraits(
    shape: Shape,
    values: Floats,
    *,
    paint: Callable[[Floats], Floats] = np.asarray,
    azimuths: Sequence[float] = SIDES,
    elevation: float = 10.0,
) -> list[Floats]:
    """The shape on white with +y up, from each azimuth, in degrees from +z. See `Subject` for colours."""
    subject, in_view = Subject.of(shape), np.vstack([shape.vertices, on_floor(shape.vertices)])

    def seen_from(azimuth: float) -> Floats:
        toward_eye = direction(azimuth, elevation)
        camera = Camera.framing(in_view, toward_eye, width=WIDTH, height=HEIGHT, margin=0.04)
        image = subject.shaded(values, camera, paint=paint)
        ground = 1 - SHADOW * floor_shadow(shape, camera)[..., None]
        return np.clip(image[..., :3] + (1 - image[..., 3:]) * ground, 0, 1)

    return in_parallel(seen_from, azimuths)


def portrait(
    shape: Shape, values: Floats, *, paint: Callable[[Floats], Floats] = np.asarray, azimuth: float = SIDES[0]
) -> Floats:
    return portraits(shape, values, paint=paint, azimuths=[azimuth])[0]


def map_panels(found: Correspondence) -> list[list[Panel]]:
    """From each side, the target with a pattern, and the source with it as the map brings it over."""
    tiles = Tiles.over(found.target.vertices)
    on_target = portraits(found.target, found.target.vertices, paint=tiles)
    on_source = portraits(found.source, found.points, paint=tiles)
    return [
        [
            Panel(painted, "Target", "painted with a pattern"),
            Panel(brought, "Source", "the pattern, brought over by the map"),
        ]
        for painted, brought in zip(on_target, on_source, strict=True)
    ]


def heat(limit: float) -> Callable[[Floats], Floats]:
    """A `paint` for one value a vertex: white at zero, and dark red from `limit` up."""
    return lambda values: colormaps["OrRd"](values / limit)[:, :3]


def sheet(rows: Sequence[Sequence[Panel]], *, foot: int = 0) -> Figure:
    """The panels in a grid, pixel for pixel, over `foot` empty rows of pixels."""
    width, height = WIDTH * max(map(len, rows)), (HEIGHT + CAPTION) * len(rows) + foot
    figure = Figure(figsize=(width / DPI, height / DPI), dpi=DPI)
    for row, panels in enumerate(rows):
        bottom = height - row * (HEIGHT + CAPTION) - HEIGHT
        for column, panel in enumerate(panels):
            figure.figimage(
                np.rint(255 * panel.image).astype(np.uint8), column * WIDTH, bottom, origin="upper"
            )
            middle = (column + 0.5) * WIDTH / width
            style = {"ha": "center", "color": INK, "parse_math": False}
            figure.text(middle, (bottom - 20) / height, panel.title, style, size=15, weight="bold")
            figure.text(middle, (bottom - 46) / height, panel.note, style, size=12, alpha=0.75)
    return figure
