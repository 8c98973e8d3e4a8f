"""A result with what has been measured of it. One that comes with no measures is measured here."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from homolog.arrays import Floats
from homolog.errors import HomologError, MapError
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Shape
from homolog.io.shapes import load
from homolog.maps.correspondence import Correspondence

if TYPE_CHECKING:
    from homolog.wrapping.result import Wrapped

SWAPPED_SIDES = (
    "It swaps left and right, although the shapes fit unmirrored. Unless you meant that, solve it again."
)
OWN_MAP_GAP = 0.02  # as a share of a wrap's radius, how far from its vertices its own map puts most of them


@dataclass(frozen=True, eq=False)
class Judged:
    """A map or a wrap, and what speaks against it.

    Attributes:
        found: the map. Its `score` is None only if it could not be measured, and then its confidence is void.
        wrapped: the (n_source, 3) positions of a wrap, in the target's frame; None for a map.
        doubts: sentences, each a reason to distrust it.
        fit: the wrap as `wrap` or its assessment gave it, if one of them did.
    """

    found: Correspondence
    wrapped: Floats | None = None
    doubts: tuple[str, ...] = ()
    fit: "Wrapped | None" = None

    @property
    def alternatives(self) -> list["Judged"]:
        others = self.found.alternatives if self.wrapped is None else ()
        return [judged(other) for other in others]


def judged(result: "Correspondence | Wrapped", wrapped: Floats | None = None) -> Judged:
    """The result with its own measures or, if it has none, with those that `match` and `wrap` take.

    `wrapped` has the (n, 3) positions of a wrap whose map is `result`. A map that puts the vertices elsewhere
    was measured on another wrap, so that its figures say nothing of this one.
    """
    if not isinstance(result, Correspondence):
        return Judged(result.correspondence, result.vertices, result.correspondence.doubts, result)
    if result.score is not None and (wrapped is None or _is_map_of(result, wrapped)):
        return Judged(result, wrapped, result.doubts)
    try:
        return _measure(result, wrapped)
    except HomologError as error:
        return Judged(replace(result, score=None), wrapped, (f"It could not be judged. {error}",))


def _measure(found: Correspondence, wrapped: Floats | None) -> Judged:
    from homolog.matching.assessment import assess
    from homolog.matching.match import match
    from homolog.wrapping.assessment import assess_wrap

    shapes = found.source, found.target
    result = judged(assess(found) if wrapped is None else assess_wrap(*shapes, wrapped))
    # A symmetric body fits just as well with its sides swapped, which is many methods' commonest mistake.
    if result.found.mirrored and not result.doubts and not match(*shapes).mirrored:
        return replace(result, doubts=(SWAPPED_SIDES,))
    return result


def read_wrap(path: Path, template: Shape, wrapped: Shape | None = None) -> Floats:
    """The (n, 3) positions that a wrap's file gives the template's vertices. `wrapped` is its shape."""
    wrapped, count = load(path) if wrapped is None else wrapped, len(template.vertices)
    # glTF adds copies of the vertices on UV seams, after the template's own.
    with_copies = path.suffix.lower() in (".glb", ".gltf") and len(wrapped.faces) == len(template.faces) > 0
    positions = wrapped.vertices[:count] if with_copies else wrapped.vertices
    if len(positions) != count:
        raise MapError(
            f"{path}: it has {len(wrapped.vertices)} vertices, but {template.name} has {count}; "
            "give the template and then the scan, and save a wrap in its template's format."
        )
    return positions


def _is_map_of(found: Correspondence, wrapped: Floats) -> bool:
    gaps = lengths(found.points - wrapped)[found.matched]
    radius = np.sqrt(wrapped.var(axis=0).sum())
    return bool(len(gaps) and np.quantile(gaps, 0.95) <= OWN_MAP_GAP * radius)
