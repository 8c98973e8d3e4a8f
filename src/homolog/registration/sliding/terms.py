"""What draws a vertex along the target in the intrinsic fit."""

from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.mesh import dots, unit
from homolog.registration.sliding.attachment import RAGGED
from homolog.registration.sliding.evidence import shared_channels
from homolog.registration.sliding.landing import Landing
from homolog.registration.sliding.problem import Problem
from homolog.registration.sliding.tangents import Tangents

PATCHES = (0.012, 0.032, 0.064, 0.128, 0.256)  # the width over which each band's errors are alike
SHARPEST = 0.15  # an edge in a pattern places a vertex to no better than this share of a mesh's edge
OUTLIER = 4.0  # standard deviations at which a residual counts half

RIM_STIFFNESS = 4e5  # to a unit of length
RIM_REACH = 0.03
RIM_DIRECTION = 0.015  # the distance that counts as much as a unit difference between directions

TETHER_STIFFNESS = 1e5  # to a unit of area
LANDMARK_STIFFNESS = 1e6


class Term(Protocol):
    """A restraint on the evidence, with its (n, 2, 2) `blocks` of the Gauss–Newton matrix."""

    blocks: Floats

    def gradient(self, landing: Landing, axes: Floats) -> Floats:
        """(n, 2) along each vertex's (n, 2, 3) `axes`."""


class Bands:
    """Colour and curvature should be the same at a vertex and at its spot on the target.

    The target's signals are split into bands on the source, so stretch does not shift them between bands.
    `information` is the mean band's worth as evidence.
    """

    def __init__(
        self, problem: Problem, tangents: Tangents, landing: Landing, attached: Mask, band: int
    ) -> None:
        source, self._signals = problem.source, problem.target.values
        self._tangents, self._areas = tangents, source.mass * attached
        known = attached * _inside(landing)
        self._split = source.band_filter(known, band)
        ours = self._split(source.values)
        self._channels = channels = shared_channels(ours, self._seen(landing), source.mass * known)
        self.information = float(channels.information.sum()) / ours.shape[1]
        slopes = tangents.gradients(channels.source)
        patches = np.array(PATCHES)[band + channels.band] ** 2 + source.spacing**2  # each is one measurement
        aliasing = (SHARPEST * source.spacing) ** 2 * np.sum(slopes**2, axis=1, keepdims=True)
        self._weighted = slopes * (channels.information / patches / (1 + aliasing / channels.noise))
        self.blocks = self._areas[:, None, None] * np.einsum("ijc,ikc->ijk", self._weighted, slopes)

    def gradient(self, landing: Landing) -> Floats:
        residuals = self._channels.of_target(self._seen(landing)) - self._channels.source
        residuals /= 1 + residuals**2 / (OUTLIER**2 * self._channels.noise)
        gradient = (self._areas * _inside(landing))[:, None] * dots(self._weighted, residuals[:, None])
        return self._tangents.spread(self._tangents.spread(gradient))

    def _seen(self, landing: Landing) -> Floats:
        return self._split(landing.spots.sample(self._signals))


class Rims:
    """The source's rim should lie on a rim of the target that is close by and runs the same way."""

    def __init__(self, problem: Problem, tangents: Tangents, attached: Mask) -> None:
        source, target = problem.source, problem.target
        self._rim: Indices = source.rim[attached[source.rim] & (len(target.rim) > 0)]
        outward = dots(source.outward[self._rim], tangents.vertex_axes[self._rim])
        self._outward = np.column_stack([outward.real, outward.imag])
        self._weights = RIM_STIFFNESS * np.sqrt(source.mass[self._rim])
        smooth_normals = unit(target.mesh.ring_means(target.mesh.normals))
        keys = [target.mesh.points, RIM_DIRECTION * target.outward, RIM_DIRECTION * smooth_normals]
        self._tree, self._reach = KDTree(np.hstack(keys)[target.rim]), max(RIM_REACH, target.spacing)
        self.blocks: Floats = np.zeros((len(attached), 2, 2))
        self.blocks[self._rim] = np.einsum("i,ij,ik->ijk", self._weights, self._outward, self._outward)

    def gradient(self, landing: Landing, axes: Floats) -> Floats:
        points, outward = landing.points[self._rim], np.einsum("ij,ijk->ik", self._outward, axes[self._rim])
        keys = [points, RIM_DIRECTION * outward, RIM_DIRECTION * landing.normals[self._rim]]
        gaps, partners = self._tree.query(np.hstack(keys))
        beyond = dots(points - self._tree.data[partners, :3], outward)
        gradient = np.zeros((len(axes), 2))
        pulls = self._weights * beyond / (1 + (gaps / self._reach) ** 2) ** 2
        gradient[self._rim] = pulls[:, None] * self._outward
        return gradient


class Tether:
    """The less the two shapes agree in colour and wrinkles, the closer the fit stays to the coarse one.

    Two different animals have no reason to be isometric, so the membrane alone would lead them astray.
    """

    def __init__(self, problem: Problem, coarse: Floats, information: float) -> None:
        self._coarse, self._weights = coarse, TETHER_STIFFNESS / (1 + information**2) * problem.source.mass
        self.blocks = self._weights[:, None, None] * np.eye(2)

    def gradient(self, landing: Landing, axes: Floats) -> Floats:
        return self._weights[:, None] * dots(axes, (landing.points - self._coarse)[:, None])


class Landmarks:
    """A landmark's vertex should lie on its partner."""

    def __init__(self, problem: Problem) -> None:
        self._vertices, self._places = problem.landmarks
        counts = np.bincount(self._vertices, minlength=len(problem.rest))
        self.blocks = LANDMARK_STIFFNESS * counts[:, None, None] * np.eye(2)

    def gradient(self, landing: Landing, axes: Floats) -> Floats:
        misses = dots(axes[self._vertices], (landing.points[self._vertices] - self._places)[:, None])
        gradient = np.zeros((len(axes), 2))
        np.add.at(gradient, self._vertices, LANDMARK_STIFFNESS * misses)
        return gradient


def _inside(landing: Landing) -> Floats:
    """(n,) one on the target, falling to nothing beyond its rim."""
    return 1 / (1 + (landing.overhang / RAGGED) ** 2)
