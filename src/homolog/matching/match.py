"""`match`: a dense map between two shapes, from nothing."""

from dataclasses import replace

from homolog.compute import Progress, choose_device, in_parallel, serial_blas
from homolog.geometry.shape import Shape
from homolog.io.landmarks import Landmarks, read_landmarks
from homolog.maps.correspondence import Correspondence
from homolog.registration.deformation import CONVERGE, FINE, deform
from homolog.registration.first_run import compile_engine
from homolog.registration.fit import Fit
from homolog.registration.pair import Pair, surfaces_of
from homolog.registration.register import NO_LANDMARKS, Ranking, register_and_finish
from homolog.registration.result import Job
from homolog.registration.starts.twists import FIFTHS, untwist

MOST_ALTERNATIVES = 2


def match(
    source: Shape,
    target: Shape,
    *,
    landmarks: Landmarks | None = None,
    mirror: bool | None = None,
    same_size: bool = False,
    seed: int = 0,
    device: str | None = None,
    progress: Progress | None = None,
) -> Correspondence:
    """For every vertex of `source`, the same point on `target`.

    Either shape may be a cloud, and they need share only part of their surface.

    Args:
        landmarks: (k, 2) vertex pairs, a file of both shapes' landmarks, or a file for each shape.
            They are kept exactly. They steer the search, but for any that the shapes and most other
            landmarks contradict; those are listed in the result's `settings["disputed_landmarks"]`.
        mirror: whether to match the source's mirror image, as from a left bone to a right one. By default
            that is done if it fits clearly better, and the result's `mirrored` says so.
        same_size: the shapes are in one unit and of one size, so a part is not tried at other sizes.
        seed, device: are checked and change nothing, since the search draws no lots and runs on the CPU.
        progress: called with the name of each stage as it begins.
    """
    report = progress or (lambda stage: None)
    choose_device(device)
    with serial_blas():
        report("preparing")
        compile_engine()
        surfaces = surfaces_of(source, target)
        pairs = NO_LANDMARKS if landmarks is None else read_landmarks(landmarks, source, target)
        report("searching")
        ranking, fit = register_and_finish(
            Pair.of(*surfaces, same_size=same_size), pairs, _fine_fit, mirror=mirror
        )
        report("refining")
        record = {
            "command": "match",
            "landmarks": len(pairs),
            "disputed_landmarks": pairs[ranking.disputed].tolist(),
            "mirror": ranking.pair.source.is_mirrored,
            "same_size": bool(same_size),
            "seed": int(seed),
        }
        job = Job(ranking.pair.source.surface, ranking.pair.target.surface, pairs, record)
        return replace(job.from_fit(fit, ranking), alternatives=_alternatives(job, ranking))


def _fine_fit(ranking: Ranking) -> Fit:
    return deform(untwist(ranking.best.fit, twists=FIFTHS), CONVERGE, FINE)


def _alternatives(job: Job, ranking: Ranking) -> tuple[Correspondence, ...]:
    """The rivals that tie with the best, each judged against it."""
    tied = [rival for rival in ranking.rivals[:MOST_ALTERNATIVES] if rival in ranking.ties]
    rankings = (replace(ranking, candidates=[rival, ranking.best]) for rival in tied)
    return tuple(in_parallel(lambda each: job.from_fit(_fine_fit(each), each), rankings))
