"""`refine`: a better map from one that the user already has."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from homolog.arrays import Floats, Indices
from homolog.compute import Progress, choose_device, revise_and_finish, serial_blas
from homolog.errors import MapError, SettingsError
from homolog.files import PathLike
from homolog.geometry.neighbors import nearest
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.geometry.surface import Surface
from homolog.maps.correspondence import Correspondence, Direction
from homolog.matching.embeddings import (
    BASES,
    FEATURES,
    Choice,
    bases_on,
    features_on,
    level_embeddings,
    name_of,
)
from homolog.matching.guidance import principal_features
from homolog.matching.initial import facing_alike, fit_of_maps, is_as_good, partial_fit, repair
from homolog.matching.steering import steered_fits
from homolog.matching.zoom import ROUGHLY_EXPLAINED, Zoom
from homolog.matching.zoomout import ZoomSettings
from homolog.registration.deformation import CONVERGE, FINE, MEDIUM, deform
from homolog.registration.error import confidence_of, round_trip
from homolog.registration.first_run import compile_engine
from homolog.registration.hierarchy import MEDIUM_NODES
from homolog.registration.lifting import ProxyMap, lower
from homolog.registration.pair import Pair, surfaces_of
from homolog.registration.register import NO_LANDMARKS, Ranking
from homolog.registration.result import Job
from homolog.spectral.laplacian import lumped_mass

PLAIN_NODES = 1000  # enough for a map that the polish takes up on its coarse levels
DENSE_SHARE = 0.5  # a map that matches less of the source is only a hint, and is never returned as it is


def refine(
    source: Shape,
    target: Shape,
    initial: Correspondence | ArrayLike | None = None,
    *,
    method: str = "nzo",
    basis: Choice = "laplace",
    features: Choice | None = None,
    feature_share: float | None = None,
    fit_features: bool | None = None,
    model: PathLike | None = None,
    polish: bool = True,
    preset: str | None = None,
    first_k: int | None = None,
    last_k: int | None = None,
    step: int | None = None,
    width: int | None = None,
    depth: int | None = None,
    seed: int = 0,
    device: str | None = None,
    progress: Progress | None = None,
) -> Correspondence:
    """Improve `initial`, a `Correspondence` or one 0-based target index (or -1) for each source vertex.

    Args:
        initial: None pairs each point with the one whose `features` are nearest.
        method: "nzo" (NeuralZoomOut), "adjoint" (the linear adjoint) or "zoomout"; or one of the
            alternatives in the paper's ablation, "field" and "cycle".
        basis: "laplace", "elastic", "hybrid", or the source's and the target's own: each a `Basis`, or an
            array, tensor or file with a row for each vertex. It need not be orthonormal.
        features: "hks", "wks", "dino", or the source's and the target's own, given in the same ways.
            Each round then ends with a search on them too (NZO*), and they guide the polish.
        feature_share: their weight in that search, beside the basis: 0.8, or the preset's 1.
        fit_features: align them by the method's own fit first, as the preset does. This is for features
            whose columns do not mean the same on both shapes.
        model: for "dino", a name on the Hugging Face hub or a folder.
        polish: finish by laying the shapes on each other. Without it, the result is the method's own.
        preset: "published" fits each network with the paper's optimiser, which is far slower.
        first_k, last_k, step: the basis sizes of the rounds; 20 to 200 by 20. By default "nzo" starts
            a good map at 100, and ends there if the polish follows. A small shape stops early.
        width, depth: of the network's hidden layers; 256 and 1, or the preset's 128 and 2.
        seed: for the random start of the Neural Adjoint Maps.
        device: where they are fitted; by default the CPU.
        progress: as for `match`.
    """
    report = progress or (lambda stage: None)
    settings = ZoomSettings(
        method, preset, first_k, last_k, step, width, depth, seed, feature_share, fit_features, bool(polish)
    )
    record, device = _record(settings, basis, features, model), choose_device(device)
    report("preparing")
    if polish:
        compile_engine()
    surfaces = (
        surfaces_of(source, target)
        if polish
        else surfaces_of(source, target, longest_edge=np.inf, least_interior=1)
    )
    job = Job(*surfaces, NO_LANDMARKS, {"command": "refine", **record})
    given = None if initial is None else _checked(initial, source, target)
    # A user's basis is checked now, although a part's map will not need it.
    supplied = None if isinstance(basis, str) else bases_on(*surfaces, basis, settings)
    values = guides = None
    if features is not None:
        report("finding features")
        values = features_on(*surfaces, features, model=model, device=device)
        guides = principal_features(*values)
    if given is None:
        given = _nearest_features(job, values)
    start = lower(given.forward, *surfaces)

    def zoom(bases: tuple[Floats, Floats] | None) -> Zoom:
        report("zooming out")
        return Zoom(bases or bases_on(*surfaces, basis, settings), settings, device, guides)

    if not polish:
        return _unpolished(job, *zoom(supplied).whole_maps(lumped_mass(job.source.proxy), start))
    with serial_blas():
        pair = Pair.of(*surfaces)
        if part := partial_fit(pair, start):
            report("polishing")
            return job.from_fit(deform(part, MEDIUM, FINE), Ranking.of(part))
        if settings.is_plain and record["basis"] == "laplace" and guides is None:
            rough_zoom = replace(
                zoom(level_embeddings(pair, PLAIN_NODES, settings)), explained=ROUGHLY_EXPLAINED
            )
            maps = rough_zoom.sampled_maps(pair, start, PLAIN_NODES)
        else:
            maps = zoom(supplied).sampled_maps(pair, start, MEDIUM_NODES)
        report("polishing")
        pair = facing_alike(pair, maps)
        if guides is None:
            rough, fit = revise_and_finish(
                fit_of_maps(pair, maps), repair, lambda fit: deform(fit, CONVERGE, FINE)
            )
        else:
            rough, fit = steered_fits(pair, maps, guides)
        job = replace(job, settings={**job.settings, "mirror": pair.source.is_mirrored})
        found, is_dense = job.from_fit(fit, Ranking.of(rough)), (start >= 0).mean() > DENSE_SHARE
        return (
            _with_spots_of(given, found) if is_dense and is_as_good(start, fit.oriented_as(pair)) else found
        )


def _record(
    settings: ZoomSettings, basis: Choice, features: Choice | None, model: PathLike | None
) -> dict[str, Any]:
    """The options as a map's file keeps them. One that would have no effect is refused."""
    bases, kind = name_of(basis, BASES, kind="basis"), None
    if features is not None:
        kind = name_of(features, FEATURES, kind="features")
    elif (settings.feature_share, settings.fit_features) != (None, None):
        raise SettingsError("there are no features to weigh or fit; give some, or leave those options unset.")
    if model is not None and kind != "dino":
        raise SettingsError("a model is only used by the features 'dino'; ask for those, or leave it unset.")
    if settings.is_spatial and (bases, kind) != ("laplace", None):
        raise SettingsError(
            f"method {settings.method!r} works on coordinates; leave basis and features unset."
        )
    record = {**asdict(settings), "basis": bases, "features": kind, "model": model and str(model)}
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in record.items()}


def _nearest_features(job: Job, features: tuple[Floats, Floats] | None) -> Correspondence:
    """The map between nearest rows of both proxies' features."""
    if features is None:
        raise MapError("there is no initial map; give one, or features to find it from, or use `match`.")
    ours, theirs = features
    middle = ours.mean(axis=0)
    size = np.abs(ours - middle).max() or 1.0
    ours, theirs = (((values - middle) / size).astype(np.float32) for values in (ours, theirs))
    return _unpolished(job, nearest(queries=ours, points=theirs), nearest(queries=theirs, points=ours))


def _unpolished(job: Job, forward: Indices, backward: Indices) -> Correspondence:
    return job.from_maps(_plain(forward, backward, job.source), _plain(backward, forward, job.target), None)


def _with_spots_of(given: Correspondence, found: Correspondence) -> Correspondence:
    """The given map, which needed no mending, with the confidence that refining it measured."""
    forward = Direction(given.forward.spots, found.confidence).only(given.matched)
    return replace(found, forward=forward, backward=given.backward)


def _checked(initial: Correspondence | ArrayLike, source: Shape, target: Shape) -> Correspondence:
    if not isinstance(initial, Correspondence):
        initial = Correspondence.from_indices(source, target, initial, name="the initial map")
    if (initial.source.fingerprint, initial.target.fingerprint) != (source.fingerprint, target.fingerprint):
        raise MapError(
            f"the initial map runs from {initial.source.name} to {initial.target.name}; "
            f"give one from {source.name} to {target.name}."
        )
    if not initial.matched.any():
        raise MapError("the initial map matches no vertex; use `match`, which needs none.")
    return initial


def _plain(forward: Indices, backward: Indices, start: Surface) -> ProxyMap:
    spots = Spots.at_vertices(forward)
    trip = round_trip(spots, Spots.at_vertices(backward), start.proxy.points)
    return ProxyMap(spots, confidence_of(trip), np.ones(len(forward), bool))
