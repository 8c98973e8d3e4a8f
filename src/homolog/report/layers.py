"""The ways to colour a result's two shapes, which the page and the still picture share."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import MapError
from homolog.geometry.alignment import principal_axes
from homolog.geometry.mesh import lengths
from homolog.metrics.geodesic import errors_at, sampled
from homolog.metrics.ruler import Ruler
from homolog.registration.error import error_of
from homolog.render.colors import vertex_colors
from homolog.report import measures
from homolog.report.patterns import UNMATCHED
from homolog.report.ramps import HEAT, RAINBOW, TRUST, Ramp
from homolog.report.scene import Scene
from homolog.transfer.locator import Locator

SCORED = 4000  # the geodesic error is taken at this many vertices, and the others show the nearest's
SPOT = 0.02  # as a share of √area, how far a lone vertex's error is spread so that it can be seen
GRAIN = 4.0  # in the target's spacings, the least width over which a map's strain is taken
ERROR_LIMIT, STRAIN_LIMIT = 10.0, 100.0
PLAIN = (0.86, 0.84, 0.80)

_OF_SIZE, _FILE_UNITS = "% of √area", "scan units"


@dataclass(frozen=True, eq=False)
class Scale:
    """(n,) `values` for each of the two shapes, NaN for none, and their colours from 0 to `limit`.

    `ends` are words for a low and a high value, and `is_open` says that values may pass the limit.
    """

    values: tuple[Floats, Floats]
    limit: float
    unit: str
    ends: tuple[str, str]
    ramp: Ramp = HEAT
    is_open: bool = True

    @property
    def labels(self) -> tuple[str, str]:
        """What the two ends of the colour bar mean."""
        most = f"{'≥ ' * self.is_open}{self.limit:g} {self.unit}".strip().replace(" %", "%")
        return f"{self.ends[0]}: 0", f"{most}: {self.ends[1]}"

    def layer(self, title: str, note: str, *, blank: str = "no match") -> "Layer":
        first, second = (_known(self.ramp(each / self.limit), each) for each in self.values)
        has_blanks = any(np.isnan(each).any() for each in self.values)
        return Layer(title, note, (first, second), self, blank * has_blanks)


@dataclass(frozen=True, eq=False)
class Layer:
    """(n, 3) RGB for the source's and the target's vertices, what they mean, and what any grey means."""

    title: str
    note: str
    colors: tuple[Floats, Floats]
    scale: Scale | None = None
    blank: str = ""


def matched_layer(scene: Scene) -> Layer:
    """Hue follows the target's two longest axes and lightness the third, so that its sides differ."""
    points = scene.found.target.vertices
    centre = np.median(points, axis=0)
    axes = principal_axes(points)
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(3)])
    spreads = np.quantile(np.abs((points - centre) @ axes), 0.85, axis=0)
    spreads = np.maximum(spreads, 0.1 * spreads.max() or 1.0)

    def colors(places: Floats) -> Floats:
        long, wide, deep = np.tanh((places - centre) @ axes / spreads).T
        hues = RAINBOW(0.5 + 0.3 * long + 0.16 * wide)
        tinted = hues + 0.2 * (wide[:, None] * (-0.3, -0.5, 1.0) + deep[:, None] * (0.6, 0.6, 0.6))
        return _known(np.clip(0.2 + 0.76 * tinted, 0, 1), long)

    reached = scene.back.matched
    both = colors(scene.found.points), np.where(reached[:, None], colors(points), UNMATCHED)
    blank = "no match" * (not (reached.all() and scene.found.matched.all()))
    return Layer("Colors", "Partners share a colour.", both, blank=blank)


def confidence_layer(scene: Scene) -> Layer | None:
    """None for a result that could not be judged."""
    if scene.found.score is None:
        return None
    scale = Scale(_confidences(scene), 1.0, "", ("distrust", "trust"), TRUST, is_open=False)
    return scale.layer("Confidence", "How far to trust each point's partner.")


def expected_error_layer(scene: Scene) -> Layer | None:
    """None for a result that could not be judged."""
    if scene.found.score is None:
        return None
    first, second = (100 * error_of(each) for each in _confidences(scene))
    note = "An estimate, made with no truth, of how far each point is from its true partner."
    return Scale((first, second), ERROR_LIMIT, _OF_SIZE, ("right", "wrong")).layer("Error", note)


def strain_layer(scene: Scene) -> Layer:
    images, grain = (
        (scene.found.points, GRAIN * scene.locators[1].spacing)
        if scene.wrapped is None
        else (scene.wrapped, 0)
    )
    values = 100 * measures.strain(scene.locators[0], images, grain=grain)
    note = "How much lengths grow or shrink, beyond a change of size. 100% is doubled or halved."
    scale = Scale((values, scene.back.pull(values)), STRAIN_LIMIT, "%", ("kept", "torn or crushed"))
    return scale.layer("Strain", note)


def gap_layer(scene: Scene) -> Layer | None:
    """None for a map. Every vertex has a gap, matched or not."""
    if scene.wrapped is None:
        return None
    scan, wrap = scene.locators[1], Locator(scene.found.source.with_vertices(scene.wrapped))
    values = measures.gaps(scene.wrapped, scan), measures.gaps(scan.shape.vertices, wrap)
    note = "Distance between the wrap and the scan. A wrap that has slid along the scan has no gap."
    return Scale(values, _round_length(0.01, scan), _FILE_UNITS, ("touching", "apart")).layer("Gap", note)


def own_layer(scene: Scene) -> Layer | None:
    """The colours that the shapes came with; None if neither has any."""
    shapes = scene.found.source, scene.found.target
    colors = [vertex_colors(shape) for shape in shapes]
    first, second = (
        np.tile(PLAIN, (len(shape.vertices), 1)) if own is None else own
        for shape, own in zip(shapes, colors, strict=True)
    )
    note = "Each shape's own vertex colours, or its texture averaged round each vertex."
    return Layer("Own", note, (first, second)) if any(own is not None for own in colors) else None


def map_error_layer(scene: Scene, pairs: Indices) -> Layer:
    """The geodesic error against the (k, 2) true pairs."""
    scored, errors = sampled(pairs, SCORED), np.full(len(scene.found.matched), np.nan)
    errors[scored[:, 0]] = errors_at(scene.found, scored, Ruler.of(scene.found.target))
    has_truth = np.bincount(pairs[:, 0], minlength=len(errors)) > 0
    note = "Distance from the true partner, along the surface. A point that lacks its match scores 100."
    return _error_layer(scene, errors, has_truth, ERROR_LIMIT, _OF_SIZE, note)


def wrap_error_layer(scene: Scene, truth: Floats) -> Layer:
    """Each wrapped vertex's distance from its (n, 3) true place, which is NaN where it is not known."""
    assert scene.wrapped is not None
    if np.shape(truth) != scene.wrapped.shape or np.isnan(truth).any(axis=1).all():
        raise MapError(
            f"the truth: it has shape {np.shape(truth)}, or only NaN; give a place for each vertex, "
            f"{scene.wrapped.shape}."
        )
    errors, limit = lengths(scene.wrapped - truth), _round_length(0.02, scene.locators[1])
    return _error_layer(scene, errors, ~np.isnan(errors), limit, _FILE_UNITS, "Distance from the true place.")


def _error_layer(scene: Scene, errors: Floats, has_truth: Mask, limit: float, unit: str, note: str) -> Layer:
    """Measured `errors`, spread to the vertices that were passed over and a little way round lone ones."""
    locator, measured = scene.locators[0], ~np.isnan(errors)
    nearest, points = locator.nearest_among(measured), locator.shape.vertices
    near = lengths(points - points[nearest]) < SPOT * measures.size_of(locator)
    values = np.where(has_truth | near, errors[nearest], np.nan)
    if not measured.all():
        note += f" It is measured at {measured.sum():,} vertices, and those near one show its value."
    scale = Scale((values, scene.back.pull(values)), limit, unit, ("right", "wrong"))
    return scale.layer("Error", note, blank="no truth, or no match")


def _confidences(scene: Scene) -> tuple[Floats, Floats]:
    """A point of the target is trusted no further than its partner is."""
    ours, theirs = (np.where(way.matched, way.confidence, np.nan) for way in (scene.found, scene.back))
    partners = ours[scene.back.indices]
    return ours, np.where(partners < theirs, partners, theirs)


def _round_length(share: float, locator: Locator) -> float:
    """A share of √area, to one digit."""
    return float(f"{share * measures.size_of(locator):.1g}")


def _known(colors: Floats, values: Floats) -> Floats:
    return np.where(np.isnan(values)[:, None], UNMATCHED, colors)
