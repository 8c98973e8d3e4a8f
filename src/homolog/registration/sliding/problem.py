"""What sliding is given: the source at unit area, and the target in the same units."""

from dataclasses import dataclass

from homolog.arrays import Floats, Indices
from homolog.compute import both
from homolog.registration.fit import Fit
from homolog.registration.hierarchy import Level
from homolog.registration.sliding.membrane import Membrane
from homolog.registration.sliding.signals import Signals


@dataclass(frozen=True, eq=False)
class Problem:
    """A source of n vertices, and the target to slide it on.

    Attributes:
        rest: the source's fine level.
        landmarks: (k,) source vertices, and the (k, 3) places where they belong.
    """

    source: Signals
    target: Signals
    rest: Level
    landmarks: tuple[Indices, Floats]
    membrane: Membrane

    @staticmethod
    def of(fit: Fit, membrane: Membrane | None = None) -> "Problem":
        """For a fit of the fine levels. The source's `membrane` may have been made already."""
        membrane = membrane or Membrane(Signals(fit.pair.source))
        source, target = membrane.source, Signals(fit.pair.target, 1 / fit.scale)
        both(lambda: target.values, lambda: (source.values, target.outward))
        return Problem(
            source, target, fit.source, (fit.source.pins, fit.target.pin_points / fit.scale), membrane
        )
