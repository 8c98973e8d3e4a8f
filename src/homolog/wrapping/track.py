"""`track`: one template through a sequence of scans."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from homolog.arrays import Floats
from homolog.compute import Progress, serial_blas
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.shapes import load
from homolog.wrapping.inputs import Given, checked_mask, checked_start, checked_stiffness, checked_template
from homolog.wrapping.job import Wrapper
from homolog.wrapping.result import Wrapped


class Tracker:
    """Wraps one scan after another. It takes the options of `track`, and holds no scan in memory."""

    def __init__(
        self,
        template: Shape,
        *,
        start: Given | Shape | None = None,
        mask: Given | None = None,
        mirror: bool | None = None,
        same_size: bool = False,
        stiffness: float = 0.0,
        progress: Progress | None = None,
    ) -> None:
        states, report = checked_mask(checked_template(template), mask), progress or (lambda stage: None)
        self._wrapper = Wrapper(
            template, states, mirror, same_size, checked_stiffness(stiffness), report=report
        )
        self._last: Floats | None = None if start is None else checked_start(template, start)

    def wrap(self, scan: Shape | PathLike) -> Wrapped:
        """The template on the next scan. A failed frame is not the start of the one after it."""
        with serial_blas():
            pair = self._wrapper.pair(load(scan) if isinstance(scan, str | os.PathLike) else scan)
            wrapped = self._wrapper.wrap(pair, self._last)
        if not wrapped.failure:
            self._last = wrapped.vertices
            if wrapped.mirrored and not self._wrapper.mirror:
                self._wrapper = replace(self._wrapper, mirror=True)
        return wrapped


def track(
    template: Shape,
    scans: Iterable[Shape | PathLike],
    *,
    start: Given | Shape | None = None,
    mask: Given | None = None,
    mirror: bool | None = None,
    same_size: bool = False,
    stiffness: float = 0.0,
    progress: Progress | None = None,
) -> Iterator[Wrapped]:
    """The template on each of the scans in turn, which are shapes or paths, read one at a time.

    Each frame starts from the last good one, but is held to the template's own shape, colour and wrinkles,
    so that error does not build up. If that fails, the frame is searched for afresh. The options are those
    of `wrap`, and `start` is for the first frame.
    """
    options = {"mirror": mirror, "same_size": same_size, "stiffness": stiffness, "progress": progress}
    return map(Tracker(template, start=start, mask=mask, **options).wrap, scans)  # type: ignore[arg-type]
