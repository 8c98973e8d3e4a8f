"""Curves of landmarks: which of two files' belong together, and the smooth line through each."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from homolog.arrays import Floats
from homolog.errors import MapError
from homolog.geometry.shape import Shape
from homolog.geometry.vectors import lengths
from homolog.io.landmarks.marks import Marks
from homolog.io.landmarks.pairs import Landmarks
from homolog.io.landmarks.sets import Curve, LandmarkSet, read_landmark_set

WITH_CURVES = (".json", ".tps")


def sets_with_curves(landmarks: Landmarks, source: Shape, target: Shape) -> Sequence[LandmarkSet]:
    """Each shape's set, if there is a file for each and both hold curves; otherwise none."""
    match landmarks:
        case [str() | os.PathLike() as first, str() | os.PathLike() as second]:
            if all(Path(path).suffix.lower() in WITH_CURVES for path in (first, second)):
                sets = read_landmark_set(first, source), read_landmark_set(second, target)
                return sets if all(each.curves for each in sets) else ()
    return ()


def single_marks(landmarks: LandmarkSet) -> Marks:
    """The landmarks that lie on no curve."""
    on_curves = {row for curve in landmarks.curves for row in curve.rows}
    rows = [row for row in range(len(landmarks.points)) if row not in on_curves]
    names = [landmarks.names[row] for row in rows] if landmarks.names else ()
    return Marks(_origin(landmarks), landmarks.points[rows], names)


def paired_curves(ours: LandmarkSet, theirs: LandmarkSet) -> list[tuple[Curve, Curve]]:
    """By name if both sets have the same ones, and by order if they have none in common."""
    own, other = ([_name(each, curve) for curve in each.curves] for each in (ours, theirs))
    if len(set(own)) == len(own) and sorted(own) == sorted(other):
        return [
            (curve, theirs.curves[other.index(name)]) for curve, name in zip(ours.curves, own, strict=True)
        ]
    if len(own) != len(other) or (own != other and set(own) & set(other)):
        raise MapError(
            f"{_origin(ours)}: its {len(own)} curves are not the {len(other)} of {_origin(theirs)}; "
            "draw the same curves on both shapes, and name them alike."
        )
    return list(zip(ours.curves, theirs.curves, strict=True))


def points_along(landmarks: LandmarkSet, curve: Curve, spacing: float) -> Floats:
    """(k, 3) the curve's points, and between them more on its spline, none closer together than `spacing`."""
    points = landmarks.points[list(curve.rows)]
    points = points[~np.isnan(points).any(axis=1)]
    points = np.vstack([points, points[:1]]) if curve.closed else points
    points = points[lengths(np.diff(points, axis=0, prepend=np.inf)) > 0]
    if len(points) < 2:
        raise MapError(f"{_origin(landmarks)}: a curve has fewer than two points; draw it, or delete it.")
    spans = lengths(np.diff(points, axis=0))
    knots, counts = np.append(0, np.cumsum(spans)), np.maximum(spans // spacing, 1)
    steps = np.append(0, np.cumsum(counts))
    spline = CubicSpline(knots, points, bc_type="periodic" if curve.closed else "natural")
    return spline(np.interp(np.arange(steps[-1] + 1), steps, knots))


def _name(landmarks: LandmarkSet, curve: Curve) -> str:
    """What Slicer puts before the numbers in its points' labels, such as "lip" for lip-1 and lip-2."""
    label = landmarks.names[curve.rows[0]] if landmarks.names and len(curve.rows) else ""
    return re.sub(r"[-_ ]*\d+$", "", label).casefold()


def _origin(landmarks: LandmarkSet) -> str:
    return str(landmarks.form.path) if landmarks.form else "landmarks"
