"""Reading a result that is either a map or a wrapped shape."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import homolog

if TYPE_CHECKING:
    from homolog.geometry.shape import Shape
    from homolog.maps.correspondence import Correspondence

Result = Annotated[Path, typer.Argument(metavar="RESULT", help="A map, or a wrapped shape.")]
ResultSource = Annotated[Path, typer.Argument(metavar="SOURCE", help="The map's source, or the template.")]
ResultTarget = Annotated[Path, typer.Argument(metavar="TARGET", help="The map's target, or the scan.")]


def read_result(result: Path, source: Path, target: Path) -> tuple["Correspondence", "Shape | None"]:
    """The map from SOURCE to TARGET and, if RESULT is a wrapped shape, that shape."""
    import numpy as np

    from homolog.io.shapes import SUFFIXES
    from homolog.io.spaces import in_space_of
    from homolog.report.judgement import read_wrap
    from homolog.transfer.overlaying import overlay

    first, second = homolog.load(source), homolog.load(target)
    if result.suffix.lower() not in SUFFIXES:
        return homolog.load_map(result, first, second), None
    wrapped = homolog.load(result)
    positions = read_wrap(result, first, wrapped)
    laid = overlay(homolog.Shape(positions, first.faces, name=str(result)), second)
    same_mesh = len(wrapped.vertices) == len(positions) and np.array_equal(wrapped.faces, first.faces)
    shape = wrapped if same_mesh else in_space_of(first.with_vertices(positions), second)
    return replace(laid, source=first), shape


def companion_paths(shape: "Shape") -> list[Path]:
    """The material, image and buffer files that a loaded shape uses, which no output may replace."""
    from homolog.io.companions import local_file
    from homolog.io.shapes.original import Original

    references = shape.original.companions if isinstance(shape.original, Original) else ()
    return [path for reference in references if (path := local_file(Path(shape.name).parent, reference))]
