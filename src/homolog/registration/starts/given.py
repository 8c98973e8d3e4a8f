"""First fits from what is known already: a map, or a pose from a rig or an earlier frame."""

from homolog.arrays import Floats, Indices
from homolog.registration.deformation import Stage
from homolog.registration.fit import Fit, Partners
from homolog.registration.pair import Pair


def from_maps(pair: Pair, forward: Indices, backward: Indices, stage: Stage) -> Fit:
    """The two-way fit, on the stage's levels, that maps between the proxies' vertices describe."""
    source, target, (here, there) = pair.source.fine, pair.target.fine, pair.levels(stage.nodes)
    laid, returned = here.pool(source, target.points[forward]), there.pool(target, source.points[backward])
    return Fit(
        pair,
        here,
        there,
        Partners.of(there.owner[forward[here.vertices]]),
        Partners.of(here.owner[backward[there.vertices]]),
        here.pose(laid, rings=stage.rings),
        there.pose(returned, rings=stage.rings),
    )


def from_pose(pair: Pair, points: Floats, scale: float, stage: Stage) -> Fit:
    """The source with its proxy at (n, 3) `points`, on the stage's levels. The stage has to seek partners."""
    here, there = pair.levels(stage.nodes, scale)
    laid = here.pool(pair.source.fine, points)
    return Fit.unpaired(pair, here, there, here.pose(laid, rings=2), scale)
