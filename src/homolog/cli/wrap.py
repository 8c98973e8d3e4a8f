"""`homolog wrap`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import homolog
from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import Device, Landmarks, Mirror, SameSize, Seed, Stiffness, file_option, one_or_two
from homolog.cli.outputs import check_outputs

if TYPE_CHECKING:
    from homolog.wrapping.result import Wrapped

_MARKS = "names of groups or materials with commas between, a painted image, or a painted copy of the mesh"
TemplateMask = Annotated[
    str | None,
    file_option(
        f"What only follows its neighbours: {_MARKS}. Or a file with a number a vertex: 0 fits it, "
        "1 frees it, 2 pins it, 3 keeps it rigid.",
        metavar="NAMES|FILE",
    ),
]
Rigid = Annotated[
    str | None,
    file_option("The parts that may only turn, move and scale, marked likewise.", metavar="NAMES|FILE"),
]
BlendShapes = Annotated[
    Path | None,
    file_option(
        "The template's blend shapes: three columns of offsets each. By default, a glTF's morph targets."
    ),
]


def wrap(
    template: Annotated[Path, typer.Argument(metavar="TEMPLATE", help="The mesh that is moved.")],
    scan: Annotated[Path, typer.Argument(metavar="SCAN", help="The shape that it is laid on.")],
    output: Annotated[Path, file_option("The template's file with its new positions.", "--output", "-o")],
    weights: Annotated[Path | None, file_option("Skinning weights: a row a vertex, a column a bone.")] = None,
    bones: Annotated[
        Path | None, file_option("4 × 4 matrices from the template's pose to the scan's.")
    ] = None,
    start: Annotated[
        Path | None, file_option("The template's vertices posed like the scan, for no rig.")
    ] = None,
    mask: TemplateMask = None,
    scan_mask: Annotated[
        str | None,
        file_option("What to ignore of the scan, marked likewise or by a 1.", metavar="NAMES|FILE"),
    ] = None,
    rigid: Rigid = None,
    landmarks: Landmarks = None,
    blend_shapes: BlendShapes = None,
    mirror: Mirror = None,
    same_size: SameSize = False,
    stiffness: Stiffness = 0.0,
    map_file: Annotated[
        Path | None, file_option("Also write the map, with its confidence, as .npz.", "--map")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The garment paper's recipe, which takes minutes: published, or one of the ablations "
            "dvo-s1, coordnet-s1, lr-s2, nr-s2 and notex.",
        ),
    ] = None,
    rest: Annotated[
        Path | None, file_option("For a preset, the scan that the template was made from.")
    ] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Lay TEMPLATE's mesh on SCAN, with each vertex on its own spot. A rig or a start is optional."""
    started = time.perf_counter()
    known = one_or_two("--landmarks", landmarks)
    with show_progress() as progress:
        from homolog.io.shapes import format_of
        from homolog.maps.map_files import check_map_path
        from homolog.wrapping.wrap import wrap as wrap_shapes

        check_outputs(
            output,
            map_file,
            inputs=[
                template,
                scan,
                weights,
                bones,
                start,
                rest,
                blend_shapes,
                *as_paths(mask, scan_mask, rigid, *(landmarks or ())),
            ],
        )
        format_of(output)
        if map_file:
            check_map_path(map_file)
        progress("reading")
        shapes = homolog.load(template), homolog.load(scan)
        wrapped = wrap_shapes(
            *shapes,
            start=start,
            weights=weights,
            bones=bones,
            mask=mask,
            scan_mask=scan_mask,
            rigid=rigid,
            landmarks=known,
            blend_shapes=blend_shapes,
            mirror=mirror,
            same_size=same_size,
            stiffness=stiffness,
            rest=rest,
            preset=preset,
            seed=seed,
            device=device,
            progress=progress,
        )
        homolog.save(wrapped.shape, output)
        if map_file:
            wrapped.correspondence.save(map_file)
    rows = {**fit_summary(wrapped), "time": f"{time.perf_counter() - started:.1f} s", "wrapped": str(output)}
    say_table({**rows, "map": str(map_file)} if map_file else rows)
    if wrapped.failure:
        say(f"The fit has failed: {wrapped.failure}.")
        raise typer.Exit(1)
    if wrapped.correspondence.doubtful:
        say(f"This fit is doubtful. {' '.join(wrapped.correspondence.doubts)}")


def as_paths(*options: str | Path | None) -> list[Path]:
    """The options that are given, as the files that they may name."""
    return [Path(option) for option in options if option]


def fit_summary(wrapped: "Wrapped") -> dict[str, str]:
    verdict, weights = wrapped.verdict, wrapped.blend_weights
    return {
        "on the scan": f"{verdict.on_scan:.1%} of the template",
        "covered": f"{verdict.covered:.1%} of the scan",
        "edge stretch": f"{verdict.stretch:.1%}",
        "flipped faces": f"{verdict.flipped:.3%}",
        **({"side": "mirrored"} if wrapped.mirrored else {}),
        **({} if weights is None else {"blend shapes": f"{(weights > 0.05).sum()} of {len(weights)} in use"}),
        "confidence": f"{wrapped.correspondence.score:.2f}",
    }
