"""Turning a fit into the `Correspondence` that users get."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from homolog.arrays import Indices, Mask
from homolog.compute import in_parallel
from homolog.geometry.surface import Surface
from homolog.maps.correspondence import Correspondence
from homolog.registration.error import confidence_of, expected_error, pair_score
from homolog.registration.fit import Fit
from homolog.registration.lifting import ProxyMap, lift
from homolog.registration.register import Ranking
from homolog.registration.spots import exact_spots, have_partners


@dataclass(frozen=True, eq=False)
class Job:
    """What stays the same for every map of one call. `landmarks` are (k, 2) vertex pairs."""

    source: Surface
    target: Surface
    landmarks: Indices
    settings: Mapping[str, Any]

    def from_maps(self, forward: ProxyMap, backward: ProxyMap, score: float | None) -> Correspondence:
        ways = (
            (forward, self.source, self.target, self.landmarks),
            (backward, self.target, self.source, self.landmarks[:, ::-1]),
        )
        ahead, behind = in_parallel(lambda way: lift(*way), ways)
        return Correspondence(self.source.shape, self.target.shape, ahead, behind, self.settings, score)

    def from_fit(
        self, fit: Fit, ranking: Ranking, *, matched: tuple[Mask, Mask] | None = None
    ) -> Correspondence:
        """The result for the fine fit, of either shape on the other, that the ranking's best has led to.

        `matched` says which vertices of its two proxies have partners, if that is known.
        """
        forward, backward = exact_spots(fit)
        ours, theirs = matched or have_partners(fit, forward, backward)
        errors = expected_error(fit, forward, ranking)
        confidence, (score, doubts) = confidence_of(errors), pair_score(fit, ranking, errors)
        maps = ProxyMap(forward, confidence, ours), ProxyMap(backward, backward.sample(confidence), theirs)
        ahead, behind = maps if fit.pair.source.surface is self.source else maps[::-1]
        return replace(self, settings={**self.settings, "doubts": doubts}).from_maps(ahead, behind, score)
