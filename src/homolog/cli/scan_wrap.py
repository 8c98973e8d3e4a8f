"""`homolog scan wrap` and `homolog scan garmcap`."""

from pathlib import Path
from typing import Annotated

import typer

import homolog
from homolog.cli import scan_options as options
from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import Device, Seed, file_option
from homolog.cli.outputs import check_outputs
from homolog.cli.wrap import fit_summary
from homolog.errors import FileError


def wrap(
    template: Annotated[Path, typer.Argument(metavar="TEMPLATE", help="The garment's mesh.")],
    scan: options.Scan,
    output: Annotated[Path, file_option("The template's file with its new positions.", "--output", "-o")],
    weights: options.Weights = None,
    bones: options.Bones = None,
    cameras: options.Cameras = None,
    keypoints: options.Keypoints = None,
    masks: options.Masks = None,
    classes: options.Classes = None,
    labels: options.Labels = None,
    body_model: options.BodyModel = None,
    prior: options.Prior = None,
    garment: Annotated[Path | None, file_option("Also write the cut-out, to evaluate against.")] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Go from a raw SCAN to the wrapped TEMPLATE in one step."""
    with show_progress() as progress:
        from homolog.io.shapes import format_of
        from homolog.io.spaces import in_space_of
        from homolog.scans.route import wrap_raw_scan

        inputs = [template, scan, weights, bones, cameras, keypoints, labels, body_model, prior]
        check_outputs(output, garment, inputs=inputs)
        for path in filter(None, (output, garment)):
            format_of(path)
        progress("reading")
        cloth, person = homolog.load(template), homolog.load(scan)
        wrapped = wrap_raw_scan(
            cloth,
            person,
            weights=weights,
            bones=bones,
            cameras=cameras,
            keypoints=keypoints,
            masks=masks,
            classes=classes or (),
            labels=labels,
            body_model=body_model,
            prior=prior,
            seed=seed,
            device=device,
            progress=progress,
        )
        homolog.save(in_space_of(cloth.with_vertices(wrapped.vertices), person), output)
        if garment:
            homolog.save(wrapped.correspondence.target, garment)
    say_table({**fit_summary(wrapped), "wrapped": str(output)})
    if wrapped.failure:
        say(f"The fit has failed: {wrapped.failure}. Look at the cut-out; masks or keypoints may mend it.")
        raise typer.Exit(1)


def garmcap(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="One garment's folder, such as G01.")],
    output: Annotated[
        Path, file_option("Where NAME.ply and NAME.scan.ply go.", "--output", "-o", metavar="FOLDER")
    ],
    body_model: Annotated[
        Path | None, file_option("Your own SMPL model as .npz. Without it the packed poses are not used.")
    ] = None,
    leg_angle: Annotated[
        float,
        typer.Option(min=-90, max=90, metavar="DEGREES", help="How far the template's legs are spread."),
    ] = 0.0,
    only: Annotated[
        list[str] | None, file_option("Wrap this scan alone, such as G01_00012. Repeatable.", metavar="NAME")
    ] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Wrap every scan of a FOLDER in GarmCap's layout. Finished ones are skipped."""
    from homolog.io.spaces import in_space_of
    from homolog.scans.garmcap import GarmCap

    garment = GarmCap.read(folder, body_model=body_model, leg_angle=leg_angle)
    names = [garment.path(name).stem for name in only or garment.scans]
    try:
        output.mkdir(exist_ok=True)
    except OSError as error:
        raise FileError(f"{output}: cannot be made ({error.strerror}); choose another place.") from error
    failures = 0
    for name in names:
        if (result := output / f"{name}.ply").exists():
            say(f"{name}  done before")
            continue
        wrapped = garment.wrapped(name, seed=seed, device=device)
        homolog.save(wrapped.correspondence.target, output / f"{name}.scan.ply")
        homolog.save(
            in_space_of(garment.template.with_vertices(wrapped.vertices), wrapped.correspondence.target),
            result,
        )
        say(f"{name}  " + (f"failed: {wrapped.failure}" if wrapped.failure else str(result)))
        failures += bool(wrapped.failure)
    if failures:
        raise typer.Exit(1)
