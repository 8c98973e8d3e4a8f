"""Landmarks and curves, carried from a map's source to its target.

marks = read_landmark_set("template.mrk.json", found.source)
carry_landmarks(found, marks, slide=True).save("specimen" + marks.suffix)
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.errors import MapError, SettingsError
from homolog.files import PathLike
from homolog.geometry.spots import Spots
from homolog.io.landmarks.sets import Curve, LandmarkSet, read_landmark_set
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import Bridge
from homolog.transfer.locator import Locator
from homolog.transfer.overlaying import sharpened
from homolog.transfer.sliding import slid

__all__ = ["Curve", "LandmarkSet", "carry_landmarks", "read_landmark_set", "with_roles"]


def carry_landmarks(
    found: Correspondence, landmarks: LandmarkSet | PathLike, *, slide: bool = False
) -> LandmarkSet:
    """The source's landmarks at their exact spots on the target. One with no match there has no place.

    With `slide`, semilandmarks then move over the surface, and the inner points of curves along their
    curves, to the least bending energy from the source's landmarks.
    """
    if isinstance(landmarks, str | os.PathLike):
        landmarks = read_landmark_set(landmarks, found.source)
    if landmarks.shape.fingerprint != found.source.fingerprint:
        raise MapError(
            f"{landmarks.shape.name}: the landmarks are on this shape, but the map starts from "
            f"{found.source.name}; use the map's inverse(), or that shape's landmarks."
        )
    if slide:
        check_sliding(landmarks)
    bridge, placed = Bridge.along(sharpened(found)), landmarks.placed
    on_source = Locator(found.source).closest(landmarks.points[placed])
    spots, matched = bridge(on_source)
    kept, spots = placed[matched], spots[np.flatnonzero(matched)]
    points, confidence = np.full(landmarks.points.shape, np.nan), np.zeros(len(landmarks.points))
    points[kept], confidence[kept] = (
        spots.sample(found.target.vertices),
        on_source.sample(found.confidence)[matched],
    )
    if slide and len(kept):
        points[kept] = _slid(landmarks, kept, spots, bridge.locator)
    return replace(landmarks, shape=found.target, points=points, confidence=confidence)


def check_sliding(landmarks: LandmarkSet) -> None:
    if not (len(landmarks.curves) or len(landmarks.semilandmarks)):
        origin = landmarks.form.path if landmarks.form else "landmarks"
        raise SettingsError(f"{origin}: it marks no curve or semilandmark, so nothing can slide; name some.")


def slide_landmarks(reference: LandmarkSet, points: Floats, locator: Locator) -> Floats:
    """Another shape's (k, 3) points for those landmarks, after sliding. One that either lacks stays."""
    points, kept = points.copy(), np.flatnonzero(~np.isnan(points[:, 0] + reference.points[:, 0]))
    if len(kept):
        points[kept] = _slid(reference, kept, locator.closest(points[kept]), locator)
    return points


def with_roles(landmarks: LandmarkSet, *, semilandmarks: str = "", curves: Sequence[str] = ()) -> LandmarkSet:
    """The landmarks with more of them free to slide, given by numbers from 1, as in "4,7-20".

    A curve's first and last points stay fixed, unless they are the same one, which closes it.
    """
    count, added = len(landmarks.points), []
    for text in curves:
        if len(set(rows := _rows(text, count))) < 3:
            raise SettingsError(f"curve {text!r} has no inner point; list at least three, in order.")
        added.append(Curve(rows[:-1], closed=True) if rows[0] == rows[-1] else Curve(rows))
    free = sorted({*landmarks.semilandmarks, *(_rows(semilandmarks, count) if semilandmarks else ())})
    return replace(landmarks, curves=[*landmarks.curves, *added], semilandmarks=free)


def _rows(text: str, count: int) -> list[int]:
    rows: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if not 1 <= min(first, last) <= max(first, last) <= count:
            raise SettingsError(
                f"{text!r} does not list landmarks; give numbers from 1 to {count}, as in 2,5-9."
            )
        step = 1 if first <= last else -1
        rows += range(first - 1, last - 1 + step, step)
    return rows


def _slid(landmarks: LandmarkSet, kept: Indices, spots: Spots, locator: Locator) -> Floats:
    """The `kept` landmarks, which are at `spots`, after sliding."""
    points = spots.sample(locator.shape.vertices)
    curves = [
        (np.searchsorted(kept, np.array(curve.rows, int)[np.isin(curve.rows, kept)]), curve.closed)
        for curve in landmarks.curves
    ]
    uses = np.bincount(np.concatenate([np.empty(0, int), *(rows for rows, _ in curves)]), minlength=len(kept))
    paths = []
    for rows, closed in curves:
        if len(rows) >= 3:
            inner = rows if closed else rows[1:-1]
            # Where two curves meet, the landmark that they share stays.
            paths.append((inner[uses[inner] == 1], points[np.append(rows, rows[0]) if closed else rows]))
    on_surface = np.flatnonzero(np.isin(kept, landmarks.semilandmarks) & (uses == 0))
    return slid(landmarks.points[kept], spots, locator, on_surface=on_surface, paths=paths)
