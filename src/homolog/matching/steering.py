"""The polish, with per-point features to steer it."""

from dataclasses import replace

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.matching.guidance import feature_metric
from homolog.matching.initial import fit_of_maps, repair
from homolog.registration.deformation import CONVERGE, FINE, MEDIUM, deform
from homolog.registration.fit import Fit
from homolog.registration.pair import Pair

DIRECTIONS = 16
LENGTH = 0.05  # on a unit-area shape, the distance that counts as much as the features' usual misfit
TOLERANCE = 1.1  # a repair may raise their misfit by this factor


def steered_fits(
    pair: Pair, maps: tuple[Indices, Indices], features: tuple[Floats, Floats]
) -> tuple[Fit, Fit]:
    """The medium and the fine fit, when partners should also agree on the proxies' (n, d) features.

    They carry the plain levels, so that their energies compare with those of any other fit.
    """
    metric = feature_metric(features[0] - features[1][maps[0]], pair.source.fine.mass)[:, :DIRECTIONS]
    ours, theirs = (
        shape.with_features(np.hstack([shape.fine.features, LENGTH * values @ metric]))
        for shape, values in zip((pair.source, pair.target), features, strict=True)
    )
    steered = replace(pair, source=ours, target=theirs)

    def plain(fit: Fit, nodes: int | None) -> Fit:
        return replace(fit, pair=pair).on(*pair.levels(nodes))

    fit = fit_of_maps(steered, maps)
    if (mended := repair(before := plain(fit, MEDIUM.nodes))) is not before:
        other = deform(replace(mended.oriented_as(pair), pair=steered), MEDIUM)
        fit = other if _misfit(other) < TOLERANCE * _misfit(fit) else fit
    return plain(fit, MEDIUM.nodes), plain(deform(fit, CONVERGE, FINE), FINE.nodes)


def _misfit(fit: Fit) -> float:
    return float(
        np.sum(fit.source.mass @ (fit.source.features - fit.target.features[fit.forward.nodes]) ** 2)
    )
