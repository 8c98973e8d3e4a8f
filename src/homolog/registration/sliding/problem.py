"""What sliding is given: the source at unit area, and the target in the same units."""

from dataclasses import dataclass

from homolog.arrays import Floats, Indices
from homolog.compute import in_parallel, lazy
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

    @staticmethod
    def of(fit: Fit) -> "Problem":
        """For a fit of the fine levels."""
        source, target = Signals(fit.pair.source), Signals(fit.pair.target, 1 / fit.scale)
        in_parallel(lambda side: side.values, (source, target))
        return Problem(source, target, fit.source, (fit.source.pins, fit.target.pin_points / fit.scale))

    @lazy
    def membrane(self) -> Membrane:
        return Membrane(self.source)
