"""A view as a picture."""

import textwrap

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from homolog.arrays import Floats
from homolog.geometry.shape import Shape
from homolog.report.layers import Layer, Scale
from homolog.report.pictures import WIDTH, Panel, portraits, sheet
from homolog.report.ramps import INK
from homolog.report.scene import Scene

CHECKER_SHADE = 0.62
WARNING = "#c4302b"
MARGIN, LINE, BAR = 24, 24, 52  # pixels
LETTER = 9.2  # the mean width of a letter, in pixels, with some to spare
NEXT_STEP = "To mend it, place a few landmarks with homolog view --live."


def still(scene: Scene, layer: Layer, *, up: str, checkered: bool) -> Figure:
    """Each shape in the layer's colours, from the front and from behind, over a legend and the verdict."""
    axes, names = scene.axes(up), [_short(name) for name in scene.names]

    def column(role: str, name: str, side: int, points: Floats) -> list[Panel]:
        values = (
            np.column_stack([layer.colors[side], scene.places[side]]) if checkered else layer.colors[side]
        )
        shape, paint = (
            Shape(points @ axes.T, scene.locators[side].shape.faces),
            _checkered if checkered else np.asarray,
        )
        front, back = portraits(shape, values, paint=paint, azimuths=(0, 180), elevation=0)
        return [Panel(front, role, name), Panel(back, role, "from behind")]

    columns = [column(scene.roles[side], names[side], side, scene.points[side]) for side in (0, 1)]
    if scene.wrapped is not None:
        columns.insert(1, column("Wrap", "the template, laid on the scan", 0, scene.morphed))
    width = WIDTH * len(columns)
    lines = [
        (line, style)
        for text, style in _texts(scene, layer)
        for line in textwrap.wrap(text, int((width - 2 * MARGIN) / LETTER))
    ]
    foot = MARGIN + LINE * len(lines)
    figure = sheet(list(zip(*columns, strict=True)), foot=foot + BAR * bool(layer.scale))
    for row, (line, style) in enumerate(lines, 1):
        place = 0.5, (foot - LINE * row) / figure.bbox.height
        figure.text(*place, line, {"ha": "center", "color": INK, "parse_math": False} | style, size=12)
    if layer.scale:
        _add_bar(figure, layer.scale, bottom=foot + BAR / 4)
    return figure


def _texts(scene: Scene, layer: Layer) -> list[tuple[str, dict[str, str]]]:
    """What the colours mean, and then how far to trust the result, each with its style."""
    found, doubts = scene.found, scene.result.doubts
    facts = f"{np.floor(1000 * found.matched.mean()) / 10:g}% matched"
    facts += "" if found.score is None else f", confidence {found.score:.2f}"
    texts = [
        (f"{layer.title}. {layer.note}" + f" Grey: {layer.blank}." * bool(layer.blank), dict[str, str]())
    ]
    if not doubts:
        return [*texts, (facts, {"weight": "bold"})]
    reasons = [(text, {"color": WARNING}) for text in doubts]
    return [*texts, (f"Doubtful: {facts}", {"weight": "bold", "color": WARNING}), *reasons, (NEXT_STEP, {})]


def _add_bar(figure: Figure, scale: Scale, *, bottom: float) -> None:
    """A colour bar, `bottom` pixels up, with its meaning at each end."""
    ramp = LinearSegmentedColormap.from_list("", scale.ramp.stops.split())
    width, height = figure.bbox.size
    bar = figure.add_axes((0.5 - 120 / width, bottom / height, 240 / width, 14 / height))
    figure.colorbar(ScalarMappable(Normalize(0, scale.limit), ramp), bar, orientation="horizontal", ticks=[])
    for label, x, side in zip(scale.labels, (-0.04, 1.04), ("right", "left"), strict=True):
        bar.text(x, 0.45, label, transform=bar.transAxes, ha=side, va="center", color=INK, size=12)


def _short(name: str) -> str:
    return name if len(name) <= 40 else f"{name[:18]}…{name[-20:]}"


def _checkered(values: Floats) -> Floats:
    """The colours in the first three columns, darkened on every other square of the places in the rest."""
    odd = np.floor(values[:, 3:]).sum(axis=1, keepdims=True) % 2 == 1
    return values[:, :3] * np.where(odd, CHECKER_SHADE, 1)
