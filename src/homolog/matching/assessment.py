"""Judging a map that something else has made, by the estimate that `match` uses."""

from dataclasses import replace

import numpy as np

from homolog.compute import serial_blas
from homolog.geometry.mesh import lengths
from homolog.maps.correspondence import Correspondence, Direction
from homolog.matching.initial import complete, facing_alike, fit_of_maps, invert, partial_fit
from homolog.registration.deformation import FINE, MEDIUM, deform
from homolog.registration.error import confidence_of, error_of, place_of
from homolog.registration.first_run import compile_engine
from homolog.registration.lifting import lower
from homolog.registration.pair import Pair, surfaces_of
from homolog.registration.race import Candidate
from homolog.registration.register import NO_LANDMARKS, register
from homolog.registration.result import Job

# A map is doubtful if its points are this far from the smooth fit on average, as a share of √area,
ROUGH = 0.08
FAR, MOST_FAR = 0.2, 0.1  # or if this share of them is far from it.


def assess(found: Correspondence) -> Correspondence:
    """The same map, with a measured `confidence`, `score` and `doubts`. It takes about as long as `match`.

    The smooth fit nearest the map is ranked beside those of a fresh search. A point is then trusted as that
    fit is, less its distance from it.
    """
    compile_engine()
    with serial_blas():
        surfaces = surfaces_of(found.source, found.target)
        start = lower(found.forward, *surfaces)
        if (start < 0).all():
            return replace(
                found, score=0.0, settings={**found.settings, "doubts": ["The map matches no vertex."]}
            )
        pair = Pair.of(*surfaces)
        maps = complete(start, pair.source), complete(invert(start, pair.target), pair.target)
        pair = facing_alike(pair, maps)
        own = Candidate.of(
            deform(part, MEDIUM) if (part := partial_fit(pair, start)) else fit_of_maps(pair, maps)
        )
        ranking = register(pair, mirror=False, cut=False)
        ranking = replace(ranking, candidates=[own, *ranking.candidates])
        near = Job(*surfaces, NO_LANDMARKS, {}).from_fit(deform(own.fit, FINE), ranking)
    off = np.nan_to_num(lengths(found.points - near.points) / surfaces[1].scale, nan=1.0)
    forward = Direction(found.forward.spots, confidence_of(error_of(near.confidence) + off)).only(
        found.matched
    )
    misses = off[found.matched]
    roughness = max(np.minimum(misses, 0.5).mean() / ROUGH, np.mean(misses > FAR) / MOST_FAR)
    closeness = float(1 / (1 + roughness**2))
    doubts = list(near.doubts)
    if closeness < 0.5:
        worst = place_of(found.source, int((off * found.matched * near.matched).argmax()))
        doubts.append(f"The map is torn or stretched, most at {worst}. `refine` usually mends that.")
    settings = {**found.settings, "mirror": pair.source.is_mirrored, "doubts": doubts}
    return replace(
        found, forward=forward, backward=None, score=min(near.score or 0, closeness), settings=settings
    )
