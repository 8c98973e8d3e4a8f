"""`homolog track`."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import homolog
from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import Mirror, SameSize, Seed, Stiffness, file_option
from homolog.cli.outputs import check_outputs
from homolog.cli.wrap import BlendShapes, Rigid, TemplateMask, as_paths
from homolog.errors import FileError, SettingsError

if TYPE_CHECKING:
    from homolog.batch.sequence import Frame, Outputs

WORST_SHOWN = 3


def track(
    template: Annotated[Path, typer.Argument(metavar="TEMPLATE", help="The mesh that is moved.")],
    scans: Annotated[list[Path], typer.Argument(metavar="SCANS...", help="The frames, or their folder.")],
    output: Annotated[
        Path,
        file_option(
            "A folder for a mesh a frame, or a .glb for one animation.", "--output", "-o", metavar="PLACE"
        ),
    ],
    start: Annotated[Path | None, file_option("The template's vertices, posed like the first scan.")] = None,
    mask: TemplateMask = None,
    rigid: Rigid = None,
    blend_shapes: BlendShapes = None,
    mirror: Mirror = None,
    same_size: SameSize = False,
    stiffness: Stiffness = 0.0,
    fps: Annotated[float, typer.Option(metavar="X", help="The animation's frames a second.")] = 30.0,
    seed: Seed = 0,
) -> None:
    """Lay TEMPLATE's mesh on each of a sequence of SCANS. A second run goes on where the first stopped."""
    started = time.perf_counter()
    if not 0 < fps < math.inf:
        raise SettingsError(f"--fps cannot be {fps:g}; give the frames a second, such as 30.")
    with show_progress() as progress:
        from homolog.batch.sequence import Outputs, track_files
        from homolog.wrapping.frames import frame_files
        from homolog.wrapping.track import Tracker

        given = [template, *as_paths(start, mask, rigid, blend_shapes)]
        files, outputs = frame_files(scans, others=given), Outputs(output, template.suffix)
        _check(outputs, files, given)
        tracker = Tracker(
            homolog.load(template),
            start=start,
            mask=mask,
            rigid=rigid,
            blend_shapes=blend_shapes,
            mirror=mirror,
            same_size=same_size,
            stiffness=stiffness,
            seed=seed,
        )
        frames = track_files(
            tracker, files, outputs, fps=fps, starting=lambda i: progress(f"frame {i + 1} of {len(files)}")
        )
    _summarise(frames, outputs, time.perf_counter() - started)
    if any(frame.failed for frame in frames):
        raise typer.Exit(1)


def _check(outputs: "Outputs", scans: Sequence[Path], others: Sequence[Path]) -> None:
    from homolog.batch.sequence import frame_names
    from homolog.io.shapes import SUFFIXES

    folder, inputs = outputs.path, [*scans, *others]
    if not any(path.exists() for path in scans):
        raise FileError(f"{scans[0]}: there is no such file or folder; check the path.")
    if outputs.is_animation:
        return check_outputs(outputs.path, outputs.report, inputs=inputs)
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in SUFFIXES):
        raise FileError(f"{folder}: a sequence cannot go in that file; give a folder, or a .glb file.")
    if folder.is_dir() and any(
        folder.samefile(each) for each in {path.parent for path in scans} if each.is_dir()
    ):
        raise FileError(
            f"{folder}: the scans are there, and would be mixed with results; choose another folder."
        )
    read = {path.resolve() for path in inputs}
    for path in (outputs.report, *map(outputs.mesh, frame_names(scans))):
        if path.resolve() in read:
            check_outputs(path, inputs=[path])


def _summarise(frames: Sequence["Frame"], outputs: "Outputs", seconds: float) -> None:
    from homolog.batch.sequence import worst_first

    failed, kept = (
        sum(each.failed for each in frames),
        sum(bool(each.key) and not each.fresh for each in frames),
    )
    worst = worst_first(frames)[:WORST_SHOWN]
    grades = ("failed" if each.failed else f"confidence {each.measures[0]:.2f}" for each in worst)
    is_absent = outputs.is_animation and failed == len(frames)
    say_table(
        {
            "frames": f"{len(frames)}, of which {failed} failed",
            **({"resumed": f"{kept} from an earlier run"} if kept else {}),
            "worst": ", ".join(f"{each.name} ({grade})" for each, grade in zip(worst, grades, strict=True)),
            "time": f"{seconds:.1f} s",
            "tracked": "nothing is written" if is_absent else str(outputs.path),
            "report": str(outputs.report),
        }
    )
    for frame in worst:
        if frame.remark:
            say(f"{frame.name} {'has failed' if frame.failed else 'is doubtful'}: {frame.remark}")
