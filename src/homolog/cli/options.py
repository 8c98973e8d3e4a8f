"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from homolog.errors import SettingsError

Source = Annotated[Path, typer.Argument(metavar="SOURCE", help="The shape whose vertices are placed.")]
Target = Annotated[Path, typer.Argument(metavar="TARGET", help="The shape that they are placed on.")]
MapOutput = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="MAP", help="The map: .npz for everything, .txt for one index a line."
    ),
]
Alternative = Annotated[
    Path | None,
    typer.Option(metavar="MAP", help="Where to write a different map that fits as well, if there is one."),
]
Landmarks = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="Points known to correspond: one file of pairs, or the option twice for a file a shape.",
    ),
]
Mirror = Annotated[
    bool | None,
    typer.Option(
        "--mirror/--no-mirror",
        help="Whether to match the mirror image, as from a left bone to a right one. By default it is found.",
        show_default=False,
    ),
]
SameSize = Annotated[bool, typer.Option("--same-size", help="The shapes are in one unit and of one size.")]
Stiffness = Annotated[
    float, typer.Option(min=0, metavar="X", help="From 0, the closest fit, to 1, nearly rigid.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same input and seed give the same output.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="cpu, cuda or cuda:N. By default, the CPU.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def file_option(purpose: str, *names: str, metavar: str = "FILE") -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=purpose)


def one_or_two(option: str, paths: list[Path] | None) -> Path | tuple[Path, Path] | None:
    """The uses of an option as the library takes them: one file for both shapes, or one for each."""
    if not paths:
        return None
    if len(paths) > 2:
        raise SettingsError(
            f"{option} is given {len(paths)} times; give one file for both shapes, or one for each."
        )
    return paths[0] if len(paths) == 1 else (paths[0], paths[1])
