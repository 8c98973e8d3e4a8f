"""Zooming out between two proxies: on every vertex as published, or quickly on samples."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.compute import to_numpy
from homolog.geometry.neighbors import nearest
from homolog.maps.adjoint import fit_linear
from homolog.matching.zoomout import FIRST_K, ZoomSettings, zoom_out
from homolog.registration.pair import Pair

Rows = Indices | slice

LATE_FIRST_K = 100
EXPLAINED = 0.85  # of the embedding at that k, by a map that is good enough to start there
ROUGHLY_EXPLAINED = 0.7  # two coarse levels' eigenfunctions agree less, even under a true map


@dataclass(frozen=True, eq=False)
class Zoom:
    """The two proxies' (n, k) and (m, k) embeddings, how to zoom out on them, and any features to help."""

    embeddings: tuple[Floats, Floats]
    settings: ZoomSettings
    device: str
    features: tuple[Floats, Floats] | None = None
    explained: float = EXPLAINED

    def whole_maps(self, mass: Floats, initial: Indices) -> tuple[Indices, Indices]:
        """Maps both ways, with every source vertex, weighted by `mass`, in every round."""
        return self._maps(slice(None), slice(None), mass, initial)

    def sampled_maps(self, pair: Pair, initial: Indices, nodes: int) -> tuple[Indices, Indices]:
        """Maps both ways that are as fine as the levels of so many nodes, which alone take part."""
        here, there = pair.levels(nodes)
        start, known = np.full(len(here), -1), np.flatnonzero(initial >= 0)
        start[here.owner[known]] = there.owner[initial[known]]  # so that no hint of a sparse map is lost
        start = np.where(initial[here.vertices] >= 0, there.owner[initial[here.vertices]], start)
        forward, backward = self._maps(here.vertices, there.vertices, here.mass, start)
        return there.vertices[forward][here.owner], here.vertices[backward][there.owner]

    def _maps(self, here: Rows, there: Rows, mass: Floats, initial: Indices) -> tuple[Indices, Indices]:
        """Maps both ways between some rows of the source and some of the target."""
        ours, theirs = self.embeddings[0][here], self.embeddings[1][there]
        ours, theirs = zoom_out(
            ours,
            theirs,
            mass,
            initial,
            sizes=self.settings.sizes(self._first_k(ours, theirs, mass, initial), ours.shape[1]),
            settings=self.settings,
            features=self.features and (self.features[0][here], self.features[1][there]),
            device=self.device,
        )
        return to_numpy(nearest(queries=ours, points=theirs)), to_numpy(nearest(queries=theirs, points=ours))

    def _first_k(self, ours: Floats, theirs: Floats, mass: Floats, initial: Indices) -> int:
        """A low k mends a rough map, but forgets the detail of a good one. So a good one starts later."""
        known = initial >= 0
        if not self.settings.is_fast or ours.shape[1] < LATE_FIRST_K or known.sum() < 10 * LATE_FIRST_K:
            return FIRST_K
        source, pulled = ours[known, :LATE_FIRST_K], theirs[initial[known], :LATE_FIRST_K]
        weights = mass[known].astype(np.float32)
        residual = fit_linear(source, pulled, weights)(pulled) - source
        unexplained = (weights @ residual**2).sum() / (weights @ source**2).sum()
        return LATE_FIRST_K if unexplained < 1 - self.explained else FIRST_K
