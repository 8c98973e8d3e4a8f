"""Landmarks as users give them, and in one order for all the shapes that have them."""

import os
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from homolog.errors import MapError, ShapeError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.landmarks.marks import Marks
from homolog.io.landmarks.pairs import partner_keys, vertices_of
from homolog.io.landmarks.sets import LandmarkSet, read_landmark_set
from homolog.io.shapes import load

GivenLandmarks: TypeAlias = PathLike | LandmarkSet | ArrayLike


def as_shape(given: Shape | PathLike) -> Shape:
    if not isinstance(given, Shape | str | os.PathLike):
        raise ShapeError(
            f"a shape is given as a {type(given).__name__}; give a Shape, or the path of its file."
        )
    return given if isinstance(given, Shape) else load(given)


def landmark_set(given: GivenLandmarks, shape: Shape) -> LandmarkSet:
    """A file, a set or (k, 3) points as landmarks of a shape. One that is not on the shape is refused."""
    if isinstance(given, str | os.PathLike):
        return read_landmark_set(given, shape)
    remedy = "give a file, a LandmarkSet or (k, 3) points"
    try:
        points = np.array(given.points if isinstance(given, LandmarkSet) else given, float)
    except (ValueError, TypeError) as error:
        raise MapError(f"{shape.name}: its landmarks are not numbers; {remedy}.") from error
    if points.ndim != 2 or points.shape[1] != 3:
        raise MapError(f"{shape.name}: its landmarks are an array of shape {points.shape}; {remedy}.")
    points[~np.isfinite(points).all(axis=1)] = np.nan
    marks = given if isinstance(given, LandmarkSet) else LandmarkSet(shape, points)
    marks = replace(marks, shape=shape, points=points)
    if not len(marks.placed):
        raise MapError(f"{shape.name}: none of its landmarks is placed; place some.")
    vertices_of(_as_marks(marks), marks.placed, shape)
    return marks


def in_order_of(first: LandmarkSet, other: LandmarkSet, *, subset: bool = False) -> LandmarkSet:
    """Another shape's landmarks in the first's rows: by name if both have names, and otherwise by order.

    With `subset`, named ones may leave some of the first's out, which then have no place.
    """
    ours, theirs = _as_marks(first), _as_marks(other)
    wanted, keys = partner_keys(ours, theirs)
    remedy = "give every shape the same landmarks, and leave unplaced any that it lacks"
    if len(keys) != len(wanted) and not (subset and first.names and other.names):
        raise MapError(
            f"{theirs.origin}: it has {len(keys)} landmarks, and {ours.origin} {len(wanted)}; {remedy}."
        )
    for marks, own in ((ours, wanted), (theirs, keys)):
        if len(set(own)) < len(own):
            twice = next(row for row, key in enumerate(own) if own.index(key) != row)
            raise MapError(f"{marks.origin}: {marks.label(twice)} appears twice; give each its own name.")
    rows = {key: row for row, key in enumerate(wanted)}
    if strays := [row for row, key in enumerate(keys) if key not in rows]:
        raise MapError(f"{theirs.origin}: {theirs.label(strays[0])} is not in {ours.origin}; {remedy}.")
    points = np.full(first.points.shape, np.nan)
    points[[rows[key] for key in keys]] = other.points
    return replace(first, shape=other.shape, points=points, confidence=None)


def _as_marks(landmarks: LandmarkSet) -> Marks:
    origin = str(landmarks.form.path) if landmarks.form else f"the landmarks of {landmarks.shape.name}"
    return Marks(origin, landmarks.points, landmarks.names)
