"""The demo: generated shapes are matched and wrapped, checked against their exact truth, and drawn."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.files import write_whole
from homolog.generated.coat import coat
from homolog.generated.figures import specimen, true_map
from homolog.generated.garment import garment
from homolog.generated.head import HeadPart, head_scan, head_template
from homolog.generated.head_files import MATERIALS, upright
from homolog.generated.kinds import CREATURE, RUNNING, WAVING
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.shape import Shape
from homolog.io.shapes import load, save
from homolog.maps.correspondence import Correspondence
from homolog.matching.match import match
from homolog.metrics.geodesic import geodesic_errors
from homolog.report.pictures import Panel, heat, portrait
from homolog.wrapping.wrap import wrap

CLAY = (0.86, 0.85, 0.83)
HEAD_VERTICES = 8000
HEAT_LIMIT = 10  # the error drawn darkest, in each scene's own unit


@dataclass(frozen=True, eq=False)
class Scene:
    """One part of the demo: its true error, the seconds that the method took, and a row of the picture."""

    error: float
    seconds: float
    panels: list[Panel]


def matching_scene(folder: Path, *, seed: int, device: str | None, progress: Callable[[str], None]) -> Scene:
    """Match two poses of the creature, and write the shapes, the map and the truth into `folder`.

    The error is the mean geodesic error × 100. The shapes have no colour; it is only in the picture.
    """
    progress("generating two creatures")
    source = specimen(CREATURE, pose=RUNNING, vertices=5000, seed=2 * seed + 1)
    target = specimen(CREATURE, pose=WAVING, vertices=5600, seed=2 * seed + 2)
    shapes = (
        _through_file(source.shape, folder / "source.ply"),
        _through_file(target.shape, folder / "target.ply"),
    )
    truth = Correspondence.from_indices(*shapes, true_map(source, target))
    truth.save(folder / "truth.txt")

    started = time.perf_counter()
    found = match(*shapes, seed=seed, device=device, progress=progress)
    seconds = time.perf_counter() - started
    found.save(folder / "map.npz")

    progress("drawing")
    errors = geodesic_errors(found, truth, points=None)
    painted = portrait(target.shape, target.rest, paint=coat, azimuth=15)
    bare, repainted, misses = (
        portrait(source.shape, values, paint=paint, azimuth=-58)
        for values, paint in (
            (np.tile(CLAY, (len(errors), 1)), np.asarray),
            (found.pull(target.rest), coat),
            (errors, heat(HEAT_LIMIT)),
        )
    )
    panels = [
        Panel(painted, "Target", f"{len(target.rest):,} vertices, painted"),
        Panel(bare, "Source", f"{len(source.rest):,} vertices, an unrelated mesh"),
        Panel(repainted, "Painted through the map", "found from the shapes alone"),
        Panel(misses, f"True error: {errors.mean():.2f}", f"geodesic × 100; dark red is {HEAT_LIMIT}"),
    ]
    return Scene(float(errors.mean()), seconds, panels)


def wrapping_scene(folder: Path, *, seed: int, device: str | None, progress: Callable[[str], None]) -> Scene:
    """Wrap a dress onto a scan of it, and write the shapes, the rig and the truth into `folder`.

    The error is the mean distance from each vertex to its true place, in millimetres.
    """
    progress("generating a dress")
    dress = garment(seed=seed)
    template, scan = (
        _through_file(dress.template, folder / "template.ply"),
        _through_file(dress.scan, folder / "scan.ply"),
    )
    for name, array in {"weights": dress.weights, "bones": dress.bones, "places": dress.truth}.items():
        with write_whole(folder / f"{name}.npy") as stream:
            np.save(stream, array)

    started = time.perf_counter()
    fit = wrap(
        template, scan, weights=dress.weights, bones=dress.bones, seed=seed, device=device, progress=progress
    )
    seconds = time.perf_counter() - started
    wrapped = _through_file(template.with_vertices(fit.vertices), folder / "wrapped.ply")

    progress("drawing")
    errors = 1000 * lengths(wrapped.vertices - dress.truth)
    before, goal, after = (portrait(shape, np.asarray(shape.colors)) for shape in (template, scan, wrapped))
    misses = portrait(wrapped, errors, paint=heat(HEAT_LIMIT))
    panels = [
        Panel(before, "Template", f"{len(template.vertices):,} vertices"),
        Panel(goal, "Scan", f"{len(scan.vertices):,} vertices, in another pose"),
        Panel(after, "Wrapped", "the template's own mesh and colours"),
        Panel(misses, f"True error: {errors.mean():.2f} mm", f"dark red is {HEAT_LIMIT} mm"),
    ]
    return Scene(float(errors.mean()), seconds, panels)


def head_scene(folder: Path, *, seed: int, device: str | None, progress: Callable[[str], None]) -> Scene:
    """Wrap a head with inner parts onto a scan of someone else, and write the shapes into `folder`.

    The error is the mean distance from the truth, in millimetres, of the skin that the scan shows.
    """
    progress("generating a head")
    head = head_template(vertices=HEAD_VERTICES)
    made = head_scan(head, seed=seed + 1, jaw=0.8, vertices=HEAD_VERTICES)
    template = _through_file(head.shape, folder / "head.ply")
    scan = _through_file(made.shape, folder / "head_scan.ply")

    started = time.perf_counter()
    fit = wrap(template, scan, seed=seed, device=device, progress=progress)
    seconds = time.perf_counter() - started
    wrapped = _through_file(fit.shape, folder / "head_wrapped.ply")

    progress("drawing")
    errors, inner = lengths(wrapped.vertices - made.truth), head.inner
    error, shown = float(errors[made.scanned].mean()), upright(replace(made, truth=wrapped.vertices))
    colors = np.array([each.color for each in MATERIALS])[np.minimum(head.parts, HeadPart.UPPER_TEETH)]
    points, faces = head.shape.vertices, head.shape.faces
    panels = [
        Panel(_bust(points, faces, colors), "Template", "with eyeballs, teeth and a mouth bag"),
        Panel(
            _bust(shown.shape.vertices, scan.faces, np.tile(CLAY, (len(scan.vertices), 1))),
            "Scan",
            "someone else, in another frame",
        ),
        Panel(_bust(shown.truth, faces, colors), "Wrapped", "with no landmarks and no mask"),
        Panel(
            _bust(shown.truth, faces[(made.scanned | inner)[faces].all(axis=1)], errors, heat(HEAT_LIMIT)),
            f"True error: {error:.2f} mm",
            f"on the skin; dark red is {HEAT_LIMIT} mm",
        ),
    ]
    return Scene(error, seconds, panels)


def _bust(
    points: Floats, faces: Indices, values: Floats, paint: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """A portrait of just those faces."""
    part = Mesh(points, faces).part(faces)
    return portrait(Shape(part.points, part.faces), values[np.unique(faces)], paint=paint, azimuth=30)


def _through_file(shape: Shape, path: Path) -> Shape:
    """The shape as it reads back once saved, so that the demo's results belong to the files it leaves."""
    save(shape, path)
    return load(path)
