"""How far to trust a fit, at each point and as a whole."""

from pathlib import PurePath

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.registration.energy import disagreement, strain_of
from homolog.registration.fit import Fit
from homolog.registration.hierarchy import Level
from homolog.registration.race import Candidate
from homolog.registration.register import TIE, Ranking
from homolog.registration.rigid import NEARLY_RIGID, rigid_residual

HALF_CONFIDENCE_ERROR = 0.05  # the expected error, on a unit-area shape, at which confidence is a half
SMOOTHING = 1000.0  # a data weight: a fault spoils the map for about 0.03 of √area round it
# The cost of a fit that is as likely wrong as right; twice that if it has hardly bent. Between closed
# shapes, which leave a wrong fit no edge to hide behind, it is higher.
POOR_FIT, POOR_CLOSED_FIT = 0.019, 0.028
USUAL_DETAIL = 0.95  # the slope of the features on a body


def confidence_of(expected_error: Floats) -> Floats:
    return 1 / (1 + (expected_error / HALF_CONFIDENCE_ERROR) ** 2)


def error_of(confidence: Floats) -> Floats:
    """The expected error, as a share of the square root of the area, that a confidence stands for."""
    return HALF_CONFIDENCE_ERROR * np.sqrt(1 / np.maximum(confidence, 1e-6) - 1)


def round_trip(forward: Spots, backward: Spots, points: Floats) -> Floats:
    """How far from itself each of the source's (n, 3) `points` comes back."""
    return lengths(forward.sample(backward.sample(points)) - points)


def expected_error(fit: Fit, forward: Spots, ranking: Ranking) -> Floats:
    """For each source node of the fine fit that the ranking's best has led to, a guess at its geodesic error.

    Errors gather where the shapes must strain to meet, where they still do not meet, where the fit was still
    moving, and where fits that are about as good put the point elsewhere. No map is finer than its meshes.
    """
    source, laid, earlier = fit.source, fit.laid.points, ranking.best.fit.oriented_as(fit.pair)
    gap, moved = (
        lengths(places - laid)
        for places in (forward.sample(fit.target.points), earlier.on(source, fit.target).laid.points)
    )
    faults = (0.025 * np.sqrt(strain_of(fit)) * fit.scale + 5 * gap + 0.25 * moved) * fit.has_partner
    dissent = np.max(
        [disagreement(fit, other.fit) for other in ranking.ties]
        or np.zeros((1, len(fit.pair.source.coarse))),
        axis=0,
    )
    spread = source.smooth(
        (faults + 0.4 * fit.scale * dissent[fit.pair.source.coarse.owner])[:, None], SMOOTHING
    )[:, 0]
    meshing = 0.1 * (np.sqrt(source.mass) * fit.scale + np.sqrt(forward.sample(fit.target.mass)))
    return (spread + meshing) * np.sqrt(USUAL_DETAIL / (_detail(source) + 0.1))


def _detail(level: Level) -> Floats:
    """(n,) the slope of the features round each node. Where there is little, nothing stops a map sliding."""
    ends = np.array(level.ends)
    rises, runs = (lengths(np.subtract(*values[ends])) for values in (level.features[:, :2], level.points))
    sums, counts = (
        np.bincount(ends.ravel(), each, len(level)) for each in (np.tile(rises / (runs + 1e-3), 2), None)
    )
    return level.smooth(level.smooth((sums / np.maximum(counts, 1))[:, None], SMOOTHING), SMOOTHING)[:, 0]


def poorness(found: Candidate) -> float:
    """One for a fit that is as likely wrong as right, and less for a better one."""
    pair = found.fit.pair
    poor = POOR_FIT if pair.source.is_cut or pair.target.is_cut else POOR_CLOSED_FIT
    return found.cost / (poor if rigid_residual(found.fit) > NEARLY_RIGID else 2 * POOR_FIT)


def pair_score(fit: Fit, ranking: Ranking, errors: Floats) -> tuple[float, list[str]]:
    """From 0 to 1, and under a half if the fit is poor or tied; then with sentences that say why."""
    poor = poorness(ranking.best)
    needed = max(TIE - 1, 0.1 * poor)  # the more unlike the shapes, the less a small lead means
    fitting, leading = 1 / (1 + poor**4), 1 - 0.5 ** (max(ranking.lead - 1, 0) / needed)
    surface, doubts = fit.pair.source.surface, []
    if fitting < 0.5:
        worst = place_of(surface.shape, surface.file_vertex[(errors * fit.has_partner).argmax()])
        doubts.append(
            f"The shapes fit each other poorly, and worst at {worst}. "
            "Check that they are of one kind; a landmark there usually mends it."
        )
    if leading < 0.5:
        node = disagreement(fit, ranking.rivals[0].fit).argmax()
        where = place_of(surface.shape, surface.file_vertex[fit.pair.source.coarse.vertices[node]])
        verb = "better" if ranking.lead < 1 / TIE else "about as well"
        doubts.append(
            f"A quite different map fits {verb}. "
            f"They differ most at {where}; a landmark there would settle it."
        )
    return float(min(fitting, leading)), doubts


def place_of(shape: Shape, vertex: int) -> str:
    """Words by which a user can find a vertex."""
    position = ", ".join(f"{value:.4g}" for value in shape.vertices[vertex])
    return f"vertex {vertex} ({position}) of {PurePath(shape.name).name}"
