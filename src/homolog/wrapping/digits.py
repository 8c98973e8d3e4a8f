"""Hands, and other ends of limbs that branch.

A finger is a node or two of the levels on which a body is fitted, so fingers end up on each other. A hand is
therefore searched for again as a shape of its own. If the scan's has fused its fingers, the template's keep
their shape.
"""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.cleaning import components
from homolog.geometry.geodesics import nearest_origin, prominences
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Shape
from homolog.registration.deformation import CONVERGE, deform
from homolog.registration.fit import Fit, Partners
from homolog.registration.pair import Pair, surfaces_of
from homolog.registration.starts.tips import LIMB, keypoints
from homolog.registration.whole import search_whole

# Lengths are shares of the square root of the template's area.
HAND = 0.17  # from the longest finger's tip to above the wrist
DIGIT, STUB = 0.02, 0.012  # the least length of one on the template, and of its partner
LEAST_DIGITS = 3
MOST_HAND = 0.06  # of the area. A person's has 0.025, and an animal's head with its ears over 0.1
HELD, CURLING = 3e4, 30.0  # data weights. The second turns a finger as a whole, and no more


@dataclass(frozen=True, eq=False)
class Hand:
    """Some (k,) vertices of a mesh, with their (k,) distances from the middle of the body."""

    whole: Mesh
    vertices: Indices
    heights: Floats

    @staticmethod
    def above(mesh: Mesh, heights: Floats, wrist: float, seeds: Indices) -> "Hand":
        """The piece beyond a height that holds most of the seeds."""
        faces = mesh.faces[(heights > wrist)[mesh.faces].all(axis=1)]
        piece = components(len(heights), Mesh(mesh.points, faces).edges)
        vertices = np.flatnonzero(piece == np.bincount(piece[seeds]).argmax())
        return Hand(mesh, vertices, heights[vertices])

    def digits(self, least: float) -> Floats:
        """The heights at which digits of at least that length begin, the longest's aside."""
        lengths = prominences(self.whole.graph[self.vertices][:, self.vertices], self.heights)
        return (self.heights - lengths)[(lengths > least) & (self.heights < self.heights.max())]

    @property
    def shape(self) -> Shape:
        part = self.whole.part(self.whole.faces[np.isin(self.whole.faces, self.vertices).all(axis=1)])
        return Shape(part.points, part.faces)


def with_hands(fit: Fit) -> tuple[Fit, Mask]:
    """A fine fit with its hands fitted again, and (n,) which vertices are fingers that keep their shape."""
    source, target, level = fit.pair.source, fit.pair.target, fit.source
    goals, partners, free = fit.laid.points.copy(), fit.forward.nodes.copy(), np.zeros(len(level), bool)
    guess = goals.copy()
    tips, middle = keypoints(source), source.coarse.vertices[[source.relief.remoteness.argmin()]]
    heights, weights = nearest_origin(source.mesh.graph, middle)[1], np.full(len(level), HELD)
    for tip in source.coarse.vertices[tips.nodes[tips.prominence > LIMB]]:
        ours = Hand.above(source.mesh, heights, heights[tip] - HAND, np.array([tip]))
        if level.mass[rows := ours.vertices].sum() > MOST_HAND or not fit.has_partner[rows].any():
            continue
        if len(roots := ours.digits(DIGIT)) + 1 < LEAST_DIGITS:
            continue
        if np.isin(level.pins, rows).any():  # the user's landmarks have placed it
            continue
        wrist = rows[ours.heights <= np.quantile(ours.heights, 0.1)]
        under = nearest_origin(target.mesh.graph, partners[middle])[1]
        theirs = Hand.above(
            target.mesh, under, float(np.quantile(under[partners[wrist]], 0.25)), partners[rows]
        )
        if len(theirs.digits(STUB * fit.scale)) >= len(roots):
            partners[rows] = theirs.vertices[_partners(ours.shape, theirs.shape)]
            goals[rows] = guess[rows] = fit.target.points[partners[rows]]
            weights[wrist] = HELD / 100
        else:
            free[rows] = ours.heights > roots.min()
            palm, weights[free] = rows[~free[rows]], CURLING
            guess[rows] = fit_similarity(level.points[palm], goals[palm], level.mass[palm])(
                level.points[rows]
            )
    if (weights == HELD).all():
        return fit, free
    points = fit.scale * level.deform(goals / fit.scale, weights, guess=guess / fit.scale, steps=12)
    forward = Partners(partners, fit.forward.overlap * ~free)
    return replace(fit, laid=level.pose(points, rings=1), forward=forward), free


def _partners(ours: Shape, theirs: Shape) -> Indices:
    """For each of one hand's vertices, a vertex of the other."""
    pair = Pair.of(*surfaces_of(ours, theirs))
    fit = deform(search_whole(pair)[0].fit, CONVERGE).oriented_as(pair)
    return pair.target.surface.file_vertex[fit.vertex_map()[pair.source.surface.on_proxy.vertices]]
