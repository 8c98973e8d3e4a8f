"""The result of matching: where each point of one shape lies on the other."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import in_parallel
from homolog.errors import MapError
from homolog.files import PathLike
from homolog.geometry.geodesics import nearest_preimage
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.geometry.surface import prepare
from homolog.maps.adjoint import functional_map
from homolog.notebook import Displayable
from homolog.spectral.basis import laplace_basis

DOUBTFUL_BELOW = 0.5
INVERSE_REACH = 0.1  # on a unit-area shape, how far from the nearest image a point still has a partner


@dataclass(frozen=True, eq=False)
class Direction:
    """For each vertex of one shape, its spot on the other and how far to trust it, from 0 to 1.

    A vertex with no partner has the spot "vertex -1" and no confidence.
    """

    spots: Spots
    confidence: Floats

    @staticmethod
    def to_vertices(indices: Indices) -> "Direction":
        return Direction(Spots.at_vertices(indices), (indices >= 0).astype(float))

    def only(self, matched: Mask) -> "Direction":
        """The same, with no partner for the vertices outside `matched`."""
        spots, rows = self.spots, matched[:, None]
        kept = Spots(
            np.where(matched, spots.faces, -1),
            np.where(rows, spots.corners, -1),
            np.where(rows, spots.weights, [1.0, 0.0, 0.0]),
        )
        return Direction(kept, np.where(matched, self.confidence, 0.0))


@dataclass(frozen=True, eq=False, repr=False)
class Correspondence(Displayable):
    """A map with one entry for each source vertex, pointing into the target.

    Attributes:
        forward: the source's vertices on the target.
        backward: the target's vertices on the source, or None if it is to be derived from `forward`.
        settings: how the map was made.
        score: confidence in the map as a whole, from 0 to 1; None if it has not been judged.
        alternatives: quite different maps that fit about as well, best first.
    """

    source: Shape
    target: Shape
    forward: Direction
    backward: Direction | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    score: float | None = None
    alternatives: tuple["Correspondence", ...] = ()

    def __post_init__(self) -> None:
        if self.source.missing.any() or self.target.missing.any():
            vars(self)["forward"] = _without_missing(self.forward, self.source, self.target)
            vars(self)["backward"] = self.backward and _without_missing(
                self.backward, self.target, self.source
            )

    @staticmethod
    def from_indices(
        source: Shape, target: Shape, indices: ArrayLike, *, name: str = "the map"
    ) -> "Correspondence":
        """The map that sends source vertex i to the 0-based target vertex `indices[i]`, or nowhere for -1."""
        return Correspondence(source, target, Direction.to_vertices(_checked(indices, source, target, name)))

    def __repr__(self) -> str:
        return (
            f"Correspondence({self.source.name!r} → {self.target.name!r}, {self.matched.mean():.0%} matched)"
        )

    @cached_property
    def indices(self) -> Indices:
        """(n_source,) the target vertex nearest each spot; -1 where there is no match."""
        corners = self.forward.spots.corners
        gaps = lengths(
            self.target.vertices[corners] - self.forward.spots.sample(self.target.vertices)[:, None]
        )
        gaps[self.target.missing[corners]] = np.inf
        return corners[np.arange(len(corners)), gaps.argmin(axis=1)]

    @property
    def matched(self) -> Mask:
        """(n_source,) whether each vertex has a match."""
        return self.forward.spots.corners[:, 0] >= 0

    @property
    def points(self) -> Floats:
        """(n_source, 3) exact spots on the target, in its units; NaN where there is no match."""
        return self.pull(self.target.vertices)

    @property
    def confidence(self) -> Floats:
        """(n_source,) from 0 to 1."""
        return self.forward.confidence

    @property
    def doubtful(self) -> bool:
        """Whether to look at this map before relying on it."""
        return self.score is not None and self.score < DOUBTFUL_BELOW

    @property
    def doubts(self) -> tuple[str, ...]:
        """What looks wrong, where, and what to try. Empty unless the map is `doubtful`."""
        if not self.doubtful:
            return ()
        return tuple(
            map(
                str, self.settings.get("doubts") or ["The map may be wrong; a few landmarks usually mend it."]
            )
        )

    @property
    def mirrored(self) -> bool:
        """Whether it matches one shape to the other's mirror image, as from a left bone to a right one."""
        return bool(self.settings.get("mirror"))

    def pull(self, values: ArrayLike, fill: Any = np.nan) -> NDArray[Any]:
        """(n_target, ...) values, read at each source vertex's spot; `fill` where there is no match.

        Floats are interpolated. Anything else is a label, and is taken from the nearest vertex.
        """
        values = np.asarray(values)
        if values.shape[:1] != (len(self.target.vertices),):
            raise MapError(
                f"{self.target.name}: values of shape {values.shape} do not fit; give one for each of its "
                f"{len(self.target.vertices)} vertices, or use inverse() to pull from the source."
            )
        pulled = self.forward.spots.sample(values) if values.dtype.kind in "fc" else values[self.indices]
        if self.matched.all():
            return pulled
        if values.dtype.kind in "US" and not isinstance(fill, str | bytes):
            pulled = pulled.astype(object)
        return np.where(self.matched.reshape(-1, *[1] * (values.ndim - 1)), pulled, np.asarray(fill))

    def inverse(self) -> "Correspondence":
        """The map from the target to the source."""
        return replace(
            self,
            source=self.target,
            target=self.source,
            forward=self.backward or self._derived_backward,
            backward=self.forward,
            alternatives=tuple(other.inverse() for other in self.alternatives),
        )

    def functional_map(self, k: int) -> Floats:
        """The (k, k) matrix that takes a target function's `laplace_basis` coefficients to the source's."""
        source, target = in_parallel(partial(laplace_basis, k=k), (self.source, self.target))
        return functional_map(source.vectors, self.pull(target.vectors, fill=0.0), source.mass)

    def save(self, path: PathLike) -> None:
        """Write everything to `.npz`, or one target index a line to `.txt`."""
        from homolog.maps.map_files import save_map

        save_map(self, path)

    @cached_property
    def _derived_backward(self) -> Direction:
        """Each target vertex takes the source vertex whose image is nearest along the surface."""
        surface, sources = prepare(self.target), np.flatnonzero(self.matched)
        if len(sources) == 0:
            return Direction.to_vertices(np.full(len(self.target.vertices), -1))
        vertex = surface.on_proxy.vertices
        closest, distance = nearest_preimage(surface.proxy.graph, vertex[self.indices[sources]])
        reach = max(INVERSE_REACH, 3 / np.sqrt(len(self.source.vertices)))
        partner = np.where((distance[vertex] <= reach) & ~surface.is_stray, sources[closest[vertex]], -1)
        partner[self.indices[sources]] = sources
        return Direction(Spots.at_vertices(partner), np.where(partner >= 0, self.confidence[partner], 0.0))


def _without_missing(way: Direction, start: Shape, end: Shape) -> Direction:
    """A vertex that its file gives no place has no partner, and is none."""
    return way.only(~start.missing & ~end.missing[way.spots.corners].all(axis=1))


def _checked(given: ArrayLike, source: Shape, target: Shape, name: str) -> Indices:
    indices, n_source, n_target = np.asarray(given), len(source.vertices), len(target.vertices)
    if indices.ndim == 2 and 1 in indices.shape:
        indices = indices.ravel()
    if indices.ndim != 1 or indices.dtype.kind not in "iuf" or not np.array_equal(indices, np.round(indices)):
        raise MapError(f"{name}: not a list of whole numbers; give one target index for each source vertex.")
    if len(indices) != n_source:
        backwards = len(indices) == n_target
        raise MapError(
            f"{name}: its length is {len(indices)}, but {source.name} has {n_source} vertices; "
            + (
                "it seems to run the other way, so swap the shapes."
                if backwards
                else "give one index for each."
            )
        )
    if indices.max() == n_target and not (indices == 0).any():
        raise MapError(f"{name}: it reaches {n_target} and has no 0, so it looks 1-based; subtract 1.")
    if (outside := np.flatnonzero((indices < -1) | (indices >= n_target))).size:
        raise MapError(
            f"{name}: index {indices[outside[0]]:.0f} for source vertex {outside[0]} is out of range; "
            f"{target.name} has vertices 0 to {n_target - 1}, and -1 means no match."
        )
    return indices.astype(np.int64)
