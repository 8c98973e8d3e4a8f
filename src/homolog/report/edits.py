"""What a user adds to a result in the page: landmarks, and painted regions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from homolog.arrays import Indices
from homolog.errors import MapError
from homolog.geometry.shape import Shape
from homolog.io.landmarks import Landmarks, read_landmarks
from homolog.io.landmarks.files import read_marks, read_paired_marks


@dataclass(frozen=True)
class Edits:
    """Vertices are counted from 0.

    Attributes:
        pairs: a source vertex and a target vertex for each landmark.
        names: one for each landmark, which may be empty.
        regions: the source's vertices that are left free, and the target's that are ignored.
    """

    pairs: tuple[tuple[int, ...], ...] = ()
    names: tuple[str, ...] = ()
    regions: tuple[tuple[int, ...], ...] = ((), ())

    @staticmethod
    def of_landmarks(landmarks: Landmarks, source: Shape, target: Shape) -> "Edits":
        pairs = read_landmarks(landmarks, source, target).tolist()
        return Edits(tuple(map(tuple, pairs)), _names(landmarks, source, target) or ("",) * len(pairs))

    @staticmethod
    def of_data(data: Any, source: Shape, target: Shape) -> "Edits":
        """The inverse of `data`, for JSON values that may be anything."""
        counts = len(source.vertices), len(target.vertices)
        try:
            pairs = tuple(
                tuple(_vertex(*each) for each in zip(pair["vertices"], counts, strict=True))
                for pair in data["pairs"]
            )
            regions = tuple(
                tuple(sorted({_vertex(vertex, count) for vertex in region}))
                for region, count in zip(data["regions"], counts, strict=True)
            )
            return Edits(pairs, tuple(str(pair["name"]) for pair in data["pairs"]), regions)
        except (KeyError, TypeError, ValueError) as error:
            raise MapError(
                "the landmarks or painted regions do not fit these shapes; place them again."
            ) from error

    @property
    def data(self) -> Mapping[str, Any]:
        """As the page holds them, and as a mended map's settings do."""
        pairs = [
            {"vertices": list(pair), "name": name} for pair, name in zip(self.pairs, self.names, strict=True)
        ]
        return {"pairs": pairs, "regions": [list(region) for region in self.regions]}

    @property
    def landmarks(self) -> Indices | None:
        """(k, 2), as `match` and `wrap` take them."""
        return np.array(self.pairs) if self.pairs else None


def _vertex(value: Any, count: int) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise ValueError(f"{value!r} is no vertex")
    return value


def _names(landmarks: Landmarks, source: Shape, target: Shape) -> tuple[str, ...]:
    """The names of the pairs that `read_landmarks` gives, which are the placed ones in the file's order."""
    match landmarks:
        case (str() | os.PathLike() as path) | [str() | os.PathLike() as path]:
            files = read_paired_marks(path)
        case [str() | os.PathLike() as first, str() | os.PathLike() as second]:
            files = read_marks(first, source), read_marks(second, target)
        case _:
            return ()
    named = next((marks for marks in files if marks.names), files[0])
    rows = zip(named.names, named.values, strict=False)
    return tuple(name for name, values in rows if not np.isnan(values).any())
