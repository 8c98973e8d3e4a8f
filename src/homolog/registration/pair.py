"""Two shapes made ready for each other, and one reading of how they relate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import in_parallel
from homolog.errors import ShapeError
from homolog.geometry.shape import Shape
from homolog.geometry.surface import PROXY_VERTICES, Clean, Surface
from homolog.io.shapes.textures import is_textured
from homolog.registration.hierarchy import CURVATURE_WEIGHTS, MEDIUM_NODES, RUNG, Hierarchy, Level
from homolog.render.colors import vertex_colors

LONGEST_EDGE = 0.05  # a coarser mesh is registered through a subdivided copy
LIKE_INTERIOR = 0.1  # a shape with this share of the other's interior has such surface too
SHARP, BROAD = -16, -12  # the rungs between which curvature is compared: widths of 0.01 and 0.03 of √area
CLOUD_FEATURES = 0.5
CURVATURE_UNIT = 20.0  # sharper than this is compressed, so that creases and noise do not outweigh the rest


@dataclass(frozen=True, eq=False)
class Pair:
    """A source to be laid on a target.

    Attributes:
        is_partial: whether the two may share only part of their surface. If not, each is all of the other,
            and both keep unit area. If so, the source is the smaller, and its scale is part of the fit.
        scale: the source's size on the target, if that is known.
    """

    source: Hierarchy
    target: Hierarchy
    is_partial: bool = False
    scale: float | None = None
    _sized: dict[int, Hierarchy] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(
        source: Surface, target: Surface, *, same_size: bool = False, known: Hierarchy | None = None
    ) -> "Pair":
        """Both shapes' levels, with curvature, and colour if both have it. The source's may be `known`."""
        surfaces = source, target
        is_painted = all(each.shape.colors is not None or is_textured(each.shape) for each in surfaces)
        # A known source that was compared by colour has its colours already.
        fresh = surfaces[bool(known and known.fine.colors.size) :] if is_painted else ()
        colors = dict(zip(fresh, in_parallel(vertex_colors, (each.shape for each in fresh)), strict=True))
        shared = is_painted and all(each is not None for each in colors.values())

        def build(side: int) -> Hierarchy:
            if side == 0 and known and bool(known.fine.colors.size) == shared:
                return known
            surface = surfaces[side]
            own = colors[surface] if shared else None
            shape = Hierarchy.of(surface, None if own is None else _standard_colors(surface, own))
            in_parallel(shape.curvature, (SHARP, BROAD))
            return shape.with_features(_features(shape, shape, 0))

        ours, theirs = in_parallel(build, (0, 1))
        return Pair(ours, theirs, scale=source.scale / target.scale if same_size else None)

    @property
    def feature_weight(self) -> float:
        """How far curvature counts in choosing partners. Much of a cloud's is its noise."""
        return (
            CLOUD_FEATURES
            if self.source.surface.shape.is_cloud or self.target.surface.shape.is_cloud
            else 1.0
        )

    def reverse(self) -> "Pair":
        return Pair(self.target, self.source, self.is_partial, self.scale and 1 / self.scale)

    def with_landmarks(self, landmarks: Indices) -> "Pair":
        """The pair held together at (k, 2) vertices of the users' shapes."""
        if len(landmarks) == 0:
            return self
        ours, theirs = (
            shape.with_pins(shape.surface.on_proxy[vertices])
            for shape, vertices in zip((self.source, self.target), landmarks.T, strict=True)
        )
        return replace(self, source=ours, target=theirs)

    def levels(self, nodes: int | None, scale: float = 1.0) -> tuple[Level, Level]:
        """Levels whose nodes are about equally far apart, and alike in features, at the source's scale."""
        source = self.source
        if self.is_partial:
            rungs = round(math.log(scale, RUNG))
            if rungs not in self._sized:
                source.level(nodes)
                self._sized[rungs] = source.with_features(_features(source, self.target, rungs))
            source = self._sized[rungs]
        if nodes is None:
            return source.fine, self.target.fine
        wanted = int(nodes * 2.0 ** round(-2 * math.log2(scale)))
        return source.level(nodes), self.target.level(wanted if wanted <= MEDIUM_NODES else None)


def surfaces_of(
    source: Shape | Surface,
    target: Shape,
    *,
    roles: Sequence[str] = ("source", "target"),
    vertices: Sequence[int] = (PROXY_VERTICES, PROXY_VERTICES),
    longest_edge: float = LONGEST_EDGE,
    least_interior: float = 0.04,
    ignored: Sequence[Mask | None] = (None, None),
) -> tuple[Surface, Surface]:
    """Both working copies, with at most so many `vertices` and without the `ignored` ones.

    A shape's interior is left out if it is over that share of its area, and the other shape has none.
    A smaller one may be a closed mouth, which the other shape has open.
    """
    for role, shape in zip(roles, (source, target), strict=True):
        if not isinstance(shape, Shape | Surface):
            raise ShapeError(
                f"the {role} is a {type(shape).__name__}; give a Shape, as `homolog.load` returns."
            )

    def inspect(shape: Shape | Surface) -> tuple[Clean, float]:
        clean = shape.clean if isinstance(shape, Surface) else Clean.of(shape)
        return clean, float(clean.mesh.face_areas @ clean.interior) / (clean.mesh.area or 1.0)

    cleans, shares = zip(*in_parallel(inspect, (source, target)), strict=True)

    def prepare(side: int) -> Surface:
        if side == 0 and isinstance(source, Surface):
            return source
        kept = shares[side] <= max(least_interior, shares[1 - side] / LIKE_INTERIOR)
        return cleans[side].surface(
            proxy_vertices=vertices[side], longest_edge=longest_edge, interior=kept, ignored=ignored[side]
        )

    ours, theirs = in_parallel(prepare, (0, 1))
    return ours, theirs


def _features(shape: Hierarchy, reference: Hierarchy, rungs: int) -> Floats:
    """(n, 2) fine and broad curvature as they would be on the reference, at a scale of `RUNG ** rungs`.

    They are in units of the reference's spread. A floor keeps noise on an evenly curved shape small.
    """

    def bands(shape: Hierarchy, rungs: int) -> Floats:
        sharp, broad = (shape.curvature(rung - rungs) / RUNG**rungs for rung in (SHARP, BROAD))
        return np.arcsinh(np.column_stack([sharp - broad, broad]) / CURVATURE_UNIT)

    usual, mass = bands(reference, 0), reference.fine.mass
    mean = mass @ usual
    return (
        CURVATURE_WEIGHTS
        * (bands(shape, rungs) - mean)
        / np.maximum(np.sqrt(mass @ (usual - mean) ** 2), 0.15)
    )


def _standard_colors(surface: Surface, colors: Floats) -> Floats:
    """(n, 3) the shape's (n_file, 3) colours at the proxy's vertices, with exposure and tint taken out."""
    means, mass = surface.pool(colors), surface.proxy.mass / surface.proxy.area
    means -= mass @ means
    return means / max(np.sqrt(mass @ (means**2).sum(axis=1)), 0.01)
