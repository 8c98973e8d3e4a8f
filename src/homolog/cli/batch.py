"""`homolog batch`."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from homolog.cli.console import complain, say, say_table, show_progress
from homolog.cli.options import Device, file_option

if TYPE_CHECKING:
    from homolog.batch.outcomes import BatchResult

SOME_JOBS_FAILED = 1

Workers = Annotated[
    int | None, typer.Option(metavar="N", help="How many jobs run at once. By default, one a core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this dask.distributed cluster.")
]
KnownLandmarks = Annotated[
    Path | None,
    file_option("Landmarks that some specimens have, as in marks/{stem}.csv, to report the error."),
]


def batch(
    job: Annotated[str | None, typer.Argument(metavar="JOB", help="match, landmarks, wrap or scan.")] = None,
    template: Annotated[
        Path | None, typer.Argument(metavar="TEMPLATE", help="The source of every pair.")
    ] = None,
    targets: Annotated[
        list[Path] | None, typer.Argument(metavar="TARGETS", help="Shape files, and folders of them.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ] = None,
    pairs: Annotated[
        Path | None, file_option("Instead of TARGETS, a CSV with a source and a target a row.")
    ] = None,
    settings: Annotated[
        Path | None, file_option("A TOML file of these options, which flags override.")
    ] = None,
    landmarks: Annotated[
        Path | None, file_option("For the landmarks job, the template's, to be placed.")
    ] = None,
    templates: Annotated[
        list[Path] | None, file_option("One more template, for that job.", "--template", metavar="SHAPE")
    ] = None,
    template_landmarks: Annotated[list[Path] | None, file_option("The landmarks of each such.")] = None,
    known_landmarks: KnownLandmarks = None,
    estimate: Annotated[
        bool | None,
        typer.Option("--estimate/--no-estimate", help="Estimate the landmarks that a target lacks."),
    ] = None,
    slide: Annotated[
        bool | None, typer.Option("--slide/--no-slide", help="Slide semilandmarks to least bending energy.")
    ] = None,
    semilandmarks: Annotated[
        str | None, typer.Option(metavar="LIST", help="Landmarks that slide over the surface, as in 4,7-20.")
    ] = None,
    curves: Annotated[
        list[str] | None, typer.Option("--curve", metavar="LIST", help="A curve's landmarks, in order.")
    ] = None,
    hints: Annotated[Path | None, file_option("Pairs of points known to correspond.")] = None,
    source_hints: Annotated[Path | None, file_option("Or those points on the source...")] = None,
    target_hints: Annotated[Path | None, file_option("...and on the target.")] = None,
    weights: Annotated[Path | None, file_option("As for wrap.")] = None,
    bones: Annotated[Path | None, file_option("As for wrap.")] = None,
    start: Annotated[Path | None, file_option("As for wrap.")] = None,
    mask: Annotated[Path | None, file_option("As for wrap.")] = None,
    cameras: Annotated[Path | None, file_option("For the scan job, the views' cameras.")] = None,
    keypoints: Annotated[Path | None, file_option("For the scan job, OpenPose or COCO keypoints.")] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="For the scan job, the garment in each view.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="CLASS", help="A class of the masks that is garment."),
    ] = None,
    labels: Annotated[Path | None, file_option("For the scan job, which faces are garment.")] = None,
    body_model: Annotated[Path | None, file_option("For the scan job, the body to fit.")] = None,
    prior: Annotated[Path | None, file_option("For the scan job, that body's pose prior.")] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="As for wrap.")] = None,
    mirror: Annotated[
        bool | None, typer.Option("--mirror/--no-mirror", help="By default each target's side is found.")
    ] = None,
    same_size: Annotated[bool | None, typer.Option("--same-size", help="As for match.")] = None,
    cycles: Annotated[
        str | None,
        typer.Option(
            metavar="WHICH", help="The maps to check and mend by the others: weakest (default), all or none."
        ),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="As for match.")] = None,
    device: Device = None,
) -> None:
    """Run a job for TEMPLATE against each of TARGETS. Run it again to resume.

    In the name of a FILE that differs from target to target, write {stem} for the target's name without
    its suffix. The exit status is 1 if any job failed.
    """
    options = {name: value for name, value in locals().items() if value is not None and name != "settings"}
    started = time.perf_counter()
    silence_dask()
    with show_progress() as progress:
        from homolog.batch.run import run_batch

        done = run_batch(settings, progress=progress, **options)
    _tell(done, time.perf_counter() - started)
    if done.failed:
        raise typer.Exit(SOME_JOBS_FAILED)


def silence_dask() -> None:
    """A lost cluster gets one line, not a traceback."""
    logging.getLogger("distributed.client").disabled = True


def error_row(errors: Iterable[float | None]) -> dict[str, str]:
    """The line on how far the landmarks are from known ones, if any specimen has those."""
    known = [error for error in errors if error is not None]
    text = (
        f"{sum(known) / max(len(known), 1):.3g} on average, in the units of the {len(known)} with known ones"
    )
    return {"landmark error": text} if known else {}


def tell_set_aside(folder: Path, files: Sequence[Path]) -> None:
    if files:
        place = folder / "earlier"
        say(f"Files that were edited, in the way or out of date ({len(files)}) are kept in {place}.")


def _tell(done: "BatchResult", seconds: float) -> None:
    for outcome in done.failed:
        complain(f"job {outcome.name} failed: {outcome.note}")
    counts = Counter(outcome.status for outcome in reversed(done.outcomes))
    say_table(
        {
            "jobs": f"{len(done.outcomes)}" + f" ({done.reused} from an earlier run)" * bool(done.reused),
            **{status: str(count) for status, count in counts.items()},
            **error_row(outcome.error for outcome in done.outcomes),
            "time": f"{seconds:.1f} s",
            "report": str(done.folder / "report.html"),
        }
    )
    tell_set_aside(done.folder, done.set_aside)
