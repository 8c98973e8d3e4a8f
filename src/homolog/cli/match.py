"""`homolog match`."""

import time

import homolog
from homolog.cli.console import show_progress
from homolog.cli.map_results import check_map_outputs, deliver
from homolog.cli.options import (
    Alternative,
    Device,
    Landmarks,
    MapOutput,
    Mirror,
    SameSize,
    Seed,
    Source,
    Target,
    one_or_two,
)


def match(
    source: Source,
    target: Target,
    output: MapOutput,
    landmarks: Landmarks = None,
    mirror: Mirror = None,
    same_size: SameSize = False,
    alternative: Alternative = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Find where each vertex of SOURCE lies on TARGET. No initial map is needed."""
    started = time.perf_counter()
    known = one_or_two("--landmarks", landmarks)
    with show_progress() as progress:
        check_map_outputs(output, alternative, inputs=[source, target, *(landmarks or ())])
        progress("reading")
        shapes = homolog.load(source), homolog.load(target)
        found = homolog.match(
            *shapes,
            landmarks=known,
            mirror=mirror,
            same_size=same_size,
            seed=seed,
            device=device,
            progress=progress,
        )
    deliver(found, output, alternative, seconds=time.perf_counter() - started)
