"""The default method's schedule: the engine's search or the user's start, its finest stages, then sliding."""

from dataclasses import replace

import numpy as np

from homolog.arrays import Floats
from homolog.compute import in_parallel
from homolog.geometry.alignment import fit_similarity, size_of
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.neighbors import k_nearest
from homolog.registration.deformation import (
    COARSE,
    CONVERGE,
    FINE,
    FOLLOW,
    GLANCE,
    MEDIUM,
    UNFOLD,
    deform,
    relax,
)
from homolog.registration.fit import Fit
from homolog.registration.pair import Pair
from homolog.registration.race import Candidate
from homolog.registration.register import Ranking
from homolog.registration.rigid import best_similarity, rigid_residual
from homolog.registration.starts.anchors import SETTLE
from homolog.registration.starts.given import from_pose
from homolog.registration.starts.twists import FIFTHS, untwist
from homolog.wrapping.faces import face_fit

DRAPE = replace(CONVERGE, data_weights=(1000, 4000), steps=9, rings=1, period=3, feature_weight=2.0)
MOST_DRAPES, AT_REST = 14, 0.003
LAY = replace(FINE, data_weights=(4000,), steps=5, partners=FOLLOW)
FACE_LIKE = 0.04  # the rigid residual up to which a partial fit is finished as a face's
WHOLE_BY_DEFAULT = 1.5  # by which a part must fit better, from a start that suits the whole scan
WHOLE_SCALES = (0.8, 1.25)  # a start of such a size on the scan may be all of it
LARGEST_START = 4.0  # a start this many times the scan's size is in other units
NEAR = 0.1  # a start lies on the scan if half of either is this near the other, in the start's size


def lies_on_scan(pair: Pair, start: Floats) -> bool:
    """Whether the proxy's (n, 3) positions are in the scan's frame. Either may be a part of the other."""
    ours, theirs, size = (
        start[pair.source.coarse.vertices],
        pair.target.coarse.points,
        size_of(start, pair.source.mesh),
    )
    gaps = (k_nearest(queries=one, points=other, k=1)[0] for one, other in ((ours, theirs), (theirs, ours)))
    return bool(size < LARGEST_START and min(map(np.median, gaps)) < NEAR * size)


def place_on_scan(pair: Pair, start: Floats) -> Floats:
    """The proxy's (n, 3) positions, turned, scaled and moved onto the scan if they are in another frame."""
    marked, marks = start[pair.source.fine.pins], pair.target.fine.pin_points
    if len(marks) >= 3 and np.median(lengths(marked - marks)) > 2 * NEAR:
        return fit_similarity(marked, marks)(start)
    if lies_on_scan(pair, start):
        return start
    source, pose = pair.source, start / size_of(start, pair.source.mesh)
    points, normals = (
        source.coarse.pool(source.fine, each) for each in (pose, Mesh(pose, source.mesh.faces).normals)
    )
    return best_similarity(replace(source.coarse, points=points, normals=normals), pair.target.coarse)[0](
        pose
    )


def rank_from_start(pair: Pair, start: Floats) -> Ranking:
    """The medium fit from the proxy's (n, 3) positions on the scan: as a whole or a part, on either side."""
    scale = size_of(start, pair.source.mesh)
    readings = [replace(pair, is_partial=True, scale=scale)]
    if WHOLE_SCALES[0] < scale < WHOLE_SCALES[1]:
        readings.append(pair)
    if pair.source.is_sheet or pair.target.is_sheet:
        readings += [replace(each, target=pair.target.inside_out()) for each in readings]

    def run(reading: Pair) -> Fit:
        fit = deform(
            relax(from_pose(reading, start, scale if reading.is_partial else 1.0, GLANCE), SETTLE), GLANCE
        )
        return deform(fit if reading.is_partial else fit.two_way(), UNFOLD, COARSE, MEDIUM)

    found = in_parallel(lambda reading: Candidate.of(run(reading)), readings)
    best = min(found, key=lambda each: each.cost * (WHOLE_BY_DEFAULT if each.fit.pair.is_partial else 1))
    return Ranking(pair, [best], np.zeros(len(pair.source.fine.pins), bool))


def fine_fit(ranking: Ranking) -> Fit:
    """The best fit with the template laid on the scan, on the fine levels."""
    fit = ranking.best.fit
    if fit.pair.is_partial and rigid_residual(fit) < FACE_LIKE:
        return face_fit(_template_on_scan(ranking, fit))
    fit = _template_on_scan(ranking, _draped(untwist(fit, twists=FIFTHS)))
    return deform(replace(fit, returned=None), LAY)


def _draped(fit: Fit) -> Fit:
    """Cloth that has caught on the wrong wrinkles works itself free by one at a time, until it is at rest."""
    for _ in range(MOST_DRAPES):
        before, fit = fit, deform(fit, DRAPE)
        if (
            np.quantile(lengths(fit.laid.points - before.on(fit.source, fit.target).laid.points), 0.95)
            < AT_REST
        ):
            break
    return fit


def _template_on_scan(ranking: Ranking, fit: Fit) -> Fit:
    """A scan that is the smaller has been laid on the template. Then the rest of the template rides along."""
    if (forward := ranking.forward(fit)) is fit:
        return fit
    level, scale, points = forward.source, forward.scale, forward.laid.points
    rigid, weights = (
        fit_similarity(level.points, points, forward.shares),
        np.where(forward.forward.inside, 3e3, 1e-3),
    )
    points = scale * level.deform(points / scale, weights, guess=rigid(level.points), steps=4)
    return replace(forward, pair=replace(forward.pair, scale=scale), laid=level.pose(points, rings=1))
