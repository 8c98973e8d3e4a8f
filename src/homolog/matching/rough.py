"""The search alone: a map that is as fine as the medium levels, at under half the cost of `match`."""

import numpy as np

from homolog.arrays import Indices
from homolog.compute import serial_blas
from homolog.geometry.shape import Shape
from homolog.registration.pair import Pair, surfaces_of
from homolog.registration.register import register


def rough_map(source: Shape, target: Shape, *, mirror: bool | None = False) -> Indices:
    """(n_source,) a target vertex near each source vertex's partner, or -1."""
    with serial_blas():
        ranking = register(Pair.of(*surfaces_of(source, target)), mirror=mirror)
    fit, here, there = (
        ranking.forward(ranking.best.fit),
        ranking.pair.source.surface,
        ranking.pair.target.surface,
    )
    return np.where(fit.has_partner[fit.source.owner], there.file_vertex[fit.vertex_map()], -1)[
        here.on_proxy.vertices
    ]
