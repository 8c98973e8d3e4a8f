"""`homolog atlas`."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from homolog.cli.batch import (
    SOME_JOBS_FAILED,
    KnownLandmarks,
    Scheduler,
    Workers,
    error_row,
    silence_dask,
    tell_set_aside,
)
from homolog.cli.console import complain, say_table, show_progress
from homolog.cli.options import Seed, file_option

if TYPE_CHECKING:
    from homolog.batch.atlas import AtlasResult


def atlas(
    specimens: Annotated[
        list[Path], typer.Argument(metavar="SPECIMENS", help="Shape files, and folders of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")],
    points: Annotated[
        int | None, typer.Option(metavar="N", help="How many semilandmarks. By default, up to 1,000.")
    ] = None,
    table: Annotated[
        Path | None, file_option("A row for each specimen, by whose columns the page colours them.")
    ] = None,
    landmarks: Annotated[
        Path | None, file_option("Landmarks on FOLDER/mean.ply, to be placed on every specimen.")
    ] = None,
    known_landmarks: KnownLandmarks = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Estimate the landmarks that a specimen lacks.")
    ] = False,
    same_side: Annotated[
        bool, typer.Option("--same-side", help="All are of one side, so try none as a mirror image.")
    ] = False,
    afresh: Annotated[
        bool,
        typer.Option("--afresh", help="Let the result depend on the specimens, and not on earlier runs."),
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
) -> None:
    """Find the mean shape and the shape space of SPECIMENS, with no template and no landmarks.

    Run it again to resume, or to add specimens. The exit status is 1 if any specimen failed.
    """
    options, started = dict(locals()), time.perf_counter()
    silence_dask()
    with show_progress() as progress:
        from homolog.batch.atlas import run_atlas

        done = run_atlas(**options, progress=progress)
    _tell(done, time.perf_counter() - started)
    if done.failed:
        raise typer.Exit(SOME_JOBS_FAILED)


def _tell(done: "AtlasResult", seconds: float) -> None:
    for outcome in done.failed:
        complain(f"specimen {outcome.name} failed: {outcome.note}")
    counts, found = Counter(outcome.status for outcome in reversed(done.outcomes)), done.atlas
    shares = (
        f"PC{number} {each / found.variance.sum():.0%}" for number, each in enumerate(found.variance[:3], 1)
    )
    say_table(
        {
            "specimens": f"{len(done.outcomes)}"
            + f" ({done.reused} from an earlier run)" * bool(done.reused),
            **{status: str(count) for status, count in counts.items()},
            "other side": str(found.mirrored.sum()),
            "variance": ", ".join(shares) or "none",
            "to landmark": ", ".join(done.names[row] for row in found.suggested),
            **error_row(outcome.error for outcome in done.outcomes),
            "time": f"{seconds:.1f} s",
            "page": str(done.folder / "atlas.html"),
        }
    )
    tell_set_aside(done.folder, done.set_aside)
