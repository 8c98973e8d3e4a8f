"""`homolog view`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import homolog
from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import Landmarks, file_option, one_or_two
from homolog.cli.outputs import check_outputs
from homolog.cli.results import companion_paths
from homolog.errors import SettingsError

if TYPE_CHECKING:
    from homolog.report.viewing import View


def view(
    result: Annotated[
        Path, typer.Argument(metavar="RESULT", help="A map, a wrapped shape, or a batch's folder of results.")
    ],
    source: Annotated[
        Path | None, typer.Argument(metavar="SOURCE", help="The map's source, or the template.")
    ] = None,
    target: Annotated[
        Path | None, typer.Argument(metavar="TARGET", help="The map's target, or the scan.")
    ] = None,
    output: Annotated[
        Path | None,
        file_option(
            "An .html page, or a .png, .jpg, .svg or .pdf. With --live, where Save writes instead of RESULT.",
            "--output",
            "-o",
        ),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Serve the page on this machine, to mend the result in it.")
    ] = False,
    show: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="colors, checker, error, strain, gap, confidence or own."),
    ] = None,
    up: Annotated[
        str,
        typer.Option(metavar="AXIS", help="The target's axis that points up: auto, x, y, z, -x, -y or -z."),
    ] = "auto",
    truth: Annotated[list[Path] | None, file_option("The truth for the error, as evaluate takes it.")] = None,
    landmarks: Landmarks = None,
    map_file: Annotated[
        Path | None, file_option("A wrapped shape's map, which Save writes too.", "--map", metavar="MAP")
    ] = None,
    mask: Annotated[Path | None, file_option("With --live, the mask that wrap was given.")] = None,
    scan_mask: Annotated[Path | None, file_option("With --live, the same for the scan.")] = None,
    job: Annotated[
        str | None, typer.Option(metavar="NAME", help="A batch's job to show. By default, the worst.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="With --live, the port. By default, a free one."),
    ] = None,
) -> None:
    """Show a map or a wrap in a page or a picture, and how far to trust it. With --live, mend it there."""
    if not live:
        _refuse("without --live", mask=mask, scan_mask=scan_mask, port=port)
        if output is None:
            raise SettingsError("there is nowhere to show it; give -o FILE, or --live.")
    if result.is_dir():
        _refuse("for a batch", SOURCE=source, truth=truth, landmarks=landmarks, map=map_file)
        _refuse("for a batch", mask=mask, scan_mask=scan_mask, output=output if live else None)
        _view_batch(result, output, job=job, port=port or 0, show=show, up=up)
        return
    if source is None or target is None:
        raise SettingsError(f"{result}: it is not a batch's folder; give SOURCE and TARGET after a result.")
    _refuse("for one result", job=job)
    inputs = [source, target, mask, scan_mask, *(truth or ()), *(landmarks or ())]
    written, map_output = output or result, map_file if live and not output else None
    check_outputs(written, map_output, inputs=inputs if live else [*inputs, result, map_file])
    with show_progress() as progress:
        from homolog.report.viewing import check_view_path

        if not live:
            check_view_path(written)
        progress("reading")
        known, pairs = one_or_two("--truth", truth), one_or_two("--landmarks", landmarks)
        seen = _view_of(result, source, target, map_file, show=show, up=up, truth=known, landmarks=pairs)
        shapes = seen.scene.found.source, seen.scene.found.target
        check_outputs(
            written, map_output, inputs=[path for shape in shapes for path in companion_paths(shape)]
        )
        if not live:
            progress("drawing")
            seen.save(written)
    if not live:
        _tell(seen, written)
        return
    from homolog.live.serve import serve

    serve(
        seen,
        written,
        map_output=map_output,
        mask=mask,
        scan_mask=scan_mask,
        port=port or 0,
        announce=_announce,
    )


def _view_of(result: Path, source: Path, target: Path, map_file: Path | None, **options: Any) -> "View":
    import numpy as np

    from homolog.io.shapes import SUFFIXES
    from homolog.report.judgement import read_wrap

    shapes = homolog.load(source), homolog.load(target)
    if result.suffix.lower() not in SUFFIXES:
        _refuse("for a result that is a map", map=map_file)
        return homolog.view(homolog.load_map(result, *shapes), **options)
    wrapped = read_wrap(result, shapes[0])
    if map_file:
        return homolog.view(homolog.load_map(map_file, *shapes), wrapped=wrapped, **options)
    unknown = homolog.Correspondence.from_indices(*shapes, np.full(len(wrapped), -1))
    return homolog.view(unknown, wrapped=wrapped, **options)


def _view_batch(folder: Path, output: Path | None, *, job: str | None, port: int, **looks: Any) -> None:
    from homolog.live.results_folder import ResultsFolder
    from homolog.live.serve import serve_batch
    from homolog.report.viewing import check_view_path

    if output is None:
        serve_batch(folder, job=job, port=port, announce=_announce, **looks)
        return
    check_view_path(output)
    results = ResultsFolder.read(folder)
    seen = results.view(results.number_of(job), **looks)
    shapes = seen.scene.found.source, seen.scene.found.target
    check_outputs(
        output, inputs=[folder / "report.html", *(path for each in shapes for path in companion_paths(each))]
    )
    seen.save(output)
    _tell(seen, output)


def _refuse(when: str, **options: object) -> None:
    """An option that would have no effect is refused."""
    for name in (name for name, value in options.items() if value is not None):
        spelling = name if name.isupper() else f"--{name.replace('_', '-')}"
        raise SettingsError(f"{spelling} has no use {when}; leave it out.")


def _tell(seen: "View", output: Path) -> None:
    say_table({"view": str(output), "size": f"{output.stat().st_size / 1e6:.1f} MB"})
    for doubt in seen.scene.result.doubts:
        say(doubt)


def _announce(address: str) -> None:
    say(f"Open this address in a browser on this machine. Ctrl-C stops the server.\n{address}")
    sys.stdout.flush()
