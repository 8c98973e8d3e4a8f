"""`wrap`: laying a template's mesh on a scan."""

from dataclasses import asdict, replace

import numpy as np

from homolog.arrays import Floats
from homolog.compute import Progress, choose_device, serial_blas
from homolog.errors import SettingsError
from homolog.geometry.alignment import size_of
from homolog.geometry.shape import Shape
from homolog.io.landmarks import Landmarks
from homolog.io.landmarks.ties import read_ties
from homolog.registration.pair import Pair
from homolog.registration.register import NO_LANDMARKS, register
from homolog.registration.sliding.signals import Signals
from homolog.wrapping.assessment import as_wrapped
from homolog.wrapping.blend_shapes import with_blend_shapes
from homolog.wrapping.carrying import lift_points
from homolog.wrapping.fitting import fine_fit, place_on_scan
from homolog.wrapping.inputs import (
    PINNED,
    Given,
    checked_blend_shapes,
    checked_masks,
    checked_rig,
    checked_scan_mask,
    checked_start,
    checked_stiffness,
    checked_template,
)
from homolog.wrapping.job import Wrapper
from homolog.wrapping.last_steps import with_last_steps
from homolog.wrapping.result import Wrapped
from homolog.wrapping.settings import Recipe, recipe_of
from homolog.wrapping.skinning import skinned


def wrap(
    template: Shape,
    scan: Shape,
    *,
    start: Given | Shape | None = None,
    weights: Given | None = None,
    bones: Given | None = None,
    mask: Given | None = None,
    scan_mask: Given | None = None,
    rigid: Given | None = None,
    landmarks: Landmarks | None = None,
    blend_shapes: Given | None = None,
    mirror: bool | None = None,
    same_size: bool = False,
    stiffness: float = 0.0,
    preset: str | Recipe | None = None,
    rest: Given | Shape | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress | None = None,
) -> Wrapped:
    """Lay the template's mesh on the scan, with each vertex on its own spot of the surface.

    Give a rig or a start if you have one; otherwise the pose is searched for. Neither need be in the scan's
    frame or units. Each array may also be the path of a file that holds it.

    Args:
        start: (n, 3) the template's vertices, posed roughly like the scan.
        weights, bones: (n, b) skinning weights, and (b, 4, 4) matrices from this pose to the scan's.
        mask: (n,) 0 to fit a vertex, 1 to let it only follow its neighbours, 2 to pin it at its start,
            3 to keep it rigid. Or what is to follow: names of groups or materials, a painted image, or a
            copy of the mesh with painted vertices.
        scan_mask: (m,) 1 for each of the scan's vertices that is to be ignored; or names or paint, likewise.
        rigid: (n,) 1 for each vertex of a part that may only turn, move and scale; or names or paint.
        landmarks: (k, 2) pairs of a template vertex and a scan vertex, or their file or files. They are met
            exactly, and a position may lie inside a face.
        blend_shapes: (n, 3 k) x, y and z of each vertex's offset in k blend shapes. By default they are the
            morph targets of a template from a glTF file. The fit starts from their best mix.
        mirror, same_size: as for `match`. A start or a rig is taken to be unmirrored unless `mirror` is True.
        stiffness: from 0, the closest fit, to 1, nearly rigid. Detail narrower than this share of the
            template's size keeps the template's shape.
        preset: "published" for the garment paper's recipe, the name of one of its ablations, or a `Recipe`.
        rest: for a preset, (n, 3) the scan that the template was made from, whose edges it must not exceed.
        device: where a preset's networks run. The default method uses the CPU.
        progress: called with the name of each stage as it begins.
    """
    checked_template(template)
    recipe, device, report = recipe_of(preset), choose_device(device), progress or (lambda stage: None)
    if recipe is not None and (
        stiffness or any(each is not None for each in (mask, rigid, landmarks, blend_shapes))
    ):
        raise SettingsError(
            "the published recipe has no masks, landmarks, blend shapes or stiffness; "
            "leave them out, or the preset."
        )
    if recipe is None and rest is not None:
        raise SettingsError("only the published recipe has rest edges; give a preset, or leave rest out.")
    posed, (states, parts) = _posed(template, start, weights, bones), checked_masks(template, mask, rigid)
    wrapper = Wrapper(template, states, mirror, same_size, checked_stiffness(stiffness), seed, report)
    ignored = None if scan_mask is None else checked_scan_mask(scan, scan_mask)
    shapes = checked_blend_shapes(template, blend_shapes) if recipe is None else np.empty(0)
    report("preparing")
    with serial_blas():
        pair = wrapper.pair(scan, ignored)
        if recipe is None:
            ties = None if landmarks is None else read_ties(landmarks, template, scan)
            pairs = NO_LANDMARKS if ties is None else ties.pairs
            wrapped = with_blend_shapes(
                wrapper, pair, wrapper.wrap(pair, posed, pairs), shapes, pairs, ignored
            )
            return with_last_steps(wrapped, pair, pinned=states == PINNED, rigid=parts, ties=ties)
    return _by_recipe(
        wrapper,
        pair,
        posed,
        None if rest is None else checked_start(template, rest, kind="rest"),
        recipe,
        device,
    )


def _by_recipe(
    wrapper: Wrapper, pair: Pair, posed: Floats | None, rest: Floats | None, recipe: Recipe, device: str
) -> Wrapped:
    from homolog.wrapping.published import fits

    if posed is None:
        ranking = register(pair, mirror=wrapper.mirror, cut=False)
        pair, start = ranking.pair, fine_fit(ranking).laid.points
    else:
        pair, start = wrapper.start(pair, posed)
        start = place_on_scan(pair, start)
    shape = pair.source
    scale = size_of(start, shape.mesh)
    edges = shape.mesh.points if rest is None else shape.surface.to_working(shape.surface.sample(rest))
    problem = fits.Problem(Signals(shape), Signals(pair.target, 1 / scale), start / scale, edges)
    wrapper.report("coarse fit")
    coarse = fits.coarse_fit(problem, recipe, seed=wrapper.seed, device=device)
    wrapper.report("intrinsic fit")
    points = fits.refined_fit(problem, coarse, recipe, seed=wrapper.seed, device=device)
    wrapped = as_wrapped(wrapper, pair, scale * points, **asdict(recipe))
    return replace(wrapped, coarse=pair.target.surface.to_file(lift_points(shape, scale * coarse)))


def _posed(
    template: Shape, start: Given | Shape | None, weights: Given | None, bones: Given | None
) -> Floats | None:
    if weights is None and bones is None:
        return None if start is None else checked_start(template, start)
    if weights is None or bones is None:
        missing = "weights" if weights is None else "bones"
        raise SettingsError(f"a rig needs both weights and bones; give the {missing} as well.")
    if start is not None:
        raise SettingsError("both a rig and a start are given; give one of them.")
    return skinned(template.vertices, *checked_rig(template, weights, bones))
