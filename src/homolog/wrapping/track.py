"""`track`: one template through a sequence of scans."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from homolog.arrays import Floats
from homolog.compute import Progress, serial_blas
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.shapes import load
from homolog.registration.register import NO_LANDMARKS
from homolog.wrapping.blend_shapes import with_blend_shapes
from homolog.wrapping.frames import frame_files
from homolog.wrapping.inputs import (
    PINNED,
    Given,
    checked_blend_shapes,
    checked_masks,
    checked_start,
    checked_stiffness,
    checked_template,
)
from homolog.wrapping.job import Wrapper
from homolog.wrapping.last_steps import with_last_steps
from homolog.wrapping.result import Wrapped
from homolog.wrapping.stillness import held_still

LEAST_SCORE = 0.1  # a frame with less confidence would mislead the next, even if no measure shows a failure


def is_good_start(wrapped: Wrapped) -> bool:
    return not wrapped.failure and (wrapped.correspondence.score or 0) >= LEAST_SCORE


class Tracker:
    """Wraps one scan after another. It takes the options of `track`, and holds no scan in memory.

    Attributes:
        settings: the options as JSON values, with digests for the arrays. Like settings give like results.
    """

    def __init__(
        self,
        template: Shape,
        *,
        start: Given | Shape | None = None,
        mask: Given | None = None,
        rigid: Given | None = None,
        blend_shapes: Given | None = None,
        mirror: bool | None = None,
        same_size: bool = False,
        stiffness: float = 0.0,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        self.template, report = checked_template(template), progress or (lambda stage: None)
        states, self._rigid = checked_masks(template, mask, rigid)
        options = mirror, same_size, checked_stiffness(stiffness), seed
        self._wrapper = Wrapper(template, states, *options, report)
        self._last: Floats | None = None if start is None else checked_start(template, start)
        self._has_begun, self._shapes = False, checked_blend_shapes(template, blend_shapes)
        arrays = (
            each for each in (states, self._rigid, self._last, self._shapes) if each is not None and each.size
        )
        self.settings = [*options, *(hashlib.sha256(each.tobytes()).hexdigest() for each in arrays)]

    def wrap(self, scan: Shape | PathLike) -> Wrapped:
        """The template on the next scan. A bad frame is not the start of the one after it."""
        with serial_blas():
            pair = self._wrapper.pair(load(scan) if isinstance(scan, str | os.PathLike) else scan)
            wrapped = self._wrapper.wrap(pair, self._last)
            wrapped = with_blend_shapes(self._wrapper, pair, wrapped, self._shapes, NO_LANDMARKS)
            if self._last is not None and self._has_begun and not wrapped.failure:
                wrapped = held_still(wrapped, pair, self._last)
            wrapped = with_last_steps(wrapped, pair, pinned=self._wrapper.states == PINNED, rigid=self._rigid)
        if is_good_start(wrapped):
            self.resume(wrapped.vertices, mirrored=wrapped.mirrored)
        return wrapped

    def resume(self, vertices: Floats, *, mirrored: bool) -> None:
        """Start the next frame from the (n, 3) vertices of a good one, and on its side."""
        self._last, self._has_begun = vertices.copy(), True
        if mirrored and not self._wrapper.mirror:
            self._wrapper = replace(self._wrapper, mirror=True)


def track(
    template: Shape,
    scans: Iterable[Shape | PathLike] | PathLike,
    *,
    start: Given | Shape | None = None,
    mask: Given | None = None,
    rigid: Given | None = None,
    blend_shapes: Given | None = None,
    mirror: bool | None = None,
    same_size: bool = False,
    stiffness: float = 0.0,
    seed: int = 0,
    progress: Progress | None = None,
) -> Iterator[Wrapped]:
    """The template on each of the scans in turn: shapes, paths or a folder, read one at a time.

    Each frame starts from the last good one, but is held to the template's own shape, colour and wrinkles,
    so that error does not build up. If that fails, the frame is searched for afresh. The options are those
    of `wrap`, and `start` is for the first frame. A scan that cannot be read raises its error, and the
    iterator can then go on with the next.
    """
    tracker = Tracker(
        template,
        start=start,
        mask=mask,
        rigid=rigid,
        blend_shapes=blend_shapes,
        mirror=mirror,
        same_size=same_size,
        stiffness=stiffness,
        seed=seed,
        progress=progress,
    )
    if isinstance(scans, str | os.PathLike):
        return map(tracker.wrap, frame_files([Path(scans)], others=[Path(template.name)]))
    return map(tracker.wrap, scans)
