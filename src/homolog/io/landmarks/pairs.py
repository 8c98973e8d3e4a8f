"""Landmarks as pairs of vertices: finding each one's partner, and its place on its shape."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from homolog.arrays import Floats, Indices
from homolog.errors import MapError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.landmarks.files import read_marks, read_paired_marks
from homolog.io.landmarks.marks import LPS_TO_RAS, Marks

Landmarks: TypeAlias = PathLike | Sequence[PathLike] | ArrayLike

MAX_GAP = 0.03  # from a landmark to the surface, as a share of the diagonal of the shape's box


def read_landmarks(landmarks: Landmarks, source: Shape, target: Shape) -> Indices:
    """(k, 2) pairs of a 0-based source vertex and target vertex.

    `landmarks` is such an array, one file that has both shapes' landmarks, or a file for each shape.
    Two files are paired by name if both have names, and otherwise by order. A position becomes the
    nearest corner of the nearest face, or a cloud's nearest point.
    """
    on_source, on_target, rows = paired_marks(landmarks, source, target)
    return np.column_stack(
        [vertices_of(on_source, rows[:, 0], source), vertices_of(on_target, rows[:, 1], target)]
    )


def paired_marks(landmarks: Landmarks, source: Shape, target: Shape) -> tuple[Marks, Marks, Indices]:
    """Each shape's landmarks as they were given, and the (k, 2) rows of the two that belong together."""
    on_source, on_target = _marks(landmarks, source, target)
    return on_source, on_target, paired_rows(on_source, on_target)


def _marks(landmarks: Landmarks, source: Shape, target: Shape) -> tuple[Marks, Marks]:
    match landmarks:
        case (str() | os.PathLike() as path) | [str() | os.PathLike() as path]:
            return read_paired_marks(path)
        case [str() | os.PathLike() as first, str() | os.PathLike() as second]:
            return read_marks(first, source), read_marks(second, target)
    remedy = "give (k, 2) vertex pairs, a file, or a file for each shape"
    try:
        pairs = np.asarray(landmarks, float)
    except (ValueError, TypeError) as error:
        raise MapError(f"landmarks: they are not a table of numbers; {remedy}.") from error
    if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2):
        raise MapError(f"landmarks: found an array of shape {pairs.shape}; {remedy}.")
    pairs = pairs.reshape(-1, 2)
    return Marks("landmarks", pairs[:, :1]), Marks("landmarks", pairs[:, 1:])


def paired_rows(first: Marks, second: Marks) -> Indices:
    """(k, 2) rows that belong together, in the first's order. What neither has placed is left out."""
    keys = partner_keys(first, second)
    rows = [_placed(marks, own) for marks, own in zip((first, second), keys, strict=True)]
    for marks, other, own, others in zip((first, second), (second, first), rows, rows[::-1], strict=True):
        if lone := [marks.label(row) for key, row in own.items() if key not in others]:
            more = f" (nor do {len(lone) - 1} more)" if len(lone) > 1 else ""
            raise MapError(
                f"{marks.origin}: {lone[0]} has no partner in {other.origin}{more}; "
                "place the same landmarks on both shapes."
            )
    if len(first.values) and not rows[0]:
        raise MapError(f"{first.origin}: none of the landmarks is placed; place them and save again.")
    return np.array([(row, rows[1][key]) for key, row in rows[0].items()], np.int64).reshape(-1, 2)


def partner_keys(first: Marks, second: Marks) -> list[list[str]]:
    """For each of the two, the text by which each landmark finds its partner."""
    if not (first.names and second.names) or first.names == second.names:
        return [[str(row) for row in range(len(marks.values))] for marks in (first, second)]
    names = [[normalize("NFKC", name).casefold() for name in marks.names] for marks in (first, second)]
    serials = [_serial_numbers(each) for each in names]
    return serials if all(serials) else names


def _serial_numbers(names: list[str]) -> list[str]:
    """The numbers of automatic names, such as Slicer's skull_a-1, skull_a-2; nothing for other names."""
    parts = [re.fullmatch(r"(.*-)(\d+)", name) for name in names]
    prefixes = {part[1] if part else None for part in parts}
    return [part[2] for part in parts if part] if len(prefixes) == 1 else []


def _placed(marks: Marks, keys: list[str]) -> dict[str, int]:
    """The row of each landmark that has a place, by its key."""
    counts = Counter(keys)
    if (twice := next((row for row, key in enumerate(keys) if counts[key] > 1), None)) is not None:
        raise MapError(
            f"{marks.origin}: {marks.label(twice)} appears more than once; give each its own name."
        )
    return {keys[row]: row for row in np.flatnonzero(~np.isnan(marks.values).any(axis=1)).tolist()}


def vertices_of(marks: Marks, rows: Indices, shape: Shape) -> Indices:
    """The vertex for each of the given landmarks. One that is not on the shape is refused."""
    if marks.values.shape[1] == 3:
        return _snapped(marks, rows, shape)
    indices, count = marks.values[rows, 0], len(shape.vertices)
    valid = (indices >= 0) & (indices < count) & (indices == np.round(indices))
    if not valid.all():
        stray = valid.argmin()
        raise MapError(
            f"{marks.origin}: {marks.label(rows[stray])} is vertex {indices[stray]:.15g}, but those of "
            f"{shape.name} run from 0 to {count - 1}; count from 0, and check the order of the shapes."
        )
    return indices.astype(np.int64)


def _snapped(marks: Marks, rows: Indices, shape: Shape) -> Indices:
    points = np.clip(marks.values[rows], -1e150, 1e150)
    vertices, gaps = _nearest(points, shape)
    if (gaps > MAX_GAP).any():
        worst = gaps.argmax()
        remedy = "check its units and that it belongs to this shape"
        if (_nearest(points * LPS_TO_RAS, shape)[1] <= MAX_GAP).all():
            remedy = "all would fit with x and y negated, so save shape and landmarks both as LPS"
        raise MapError(
            f"{marks.origin}: {marks.label(rows[worst])} is far from the surface of {shape.name} "
            f"({100 * gaps[worst]:.3g}% of its size); {remedy}."
        )
    return vertices


def _nearest(points: Floats, shape: Shape) -> tuple[Indices, Floats]:
    """The vertex for each point, and the point's distance from the surface as a share of the shape's size."""
    import igl

    from homolog.geometry.neighbors import k_nearest

    used = shape.vertices if shape.is_cloud else shape.vertices[np.bincount(shape.faces.ravel()).nonzero()]
    size = max(float(np.linalg.norm(np.ptp(used, axis=0))), 1e-150)
    if shape.is_cloud:  # its surface passes between its points, so their spacing is forgiven
        gaps, found = k_nearest(queries=points, points=used, k=1)
        spacing = k_nearest(queries=used[found[:, 0]], points=used, k=2)[0][:, -1]
        return found[:, 0].astype(np.int64), (gaps[:, 0] - np.minimum(spacing, 3 * MAX_GAP * size)) / size
    squares, faces, _ = igl.point_mesh_squared_distance(
        points, np.array(shape.vertices), np.array(shape.faces)
    )
    corners = shape.faces[faces]
    closest = np.linalg.norm(shape.vertices[corners] - points[:, None], axis=2).argmin(axis=1)
    return corners[np.arange(len(points)), closest], np.sqrt(squares) / size
