"""One prepared shape, at levels from a few hundred nodes to every vertex of its proxy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import both, for_kernel, lazy
from homolog.geometry.arap import Arap, padded
from homolog.geometry.geodesics import distance_table, nearest_origin, prominences
from homolog.geometry.ldl import Systems
from homolog.geometry.mesh import Mesh, dots, edge_graph, summed
from homolog.geometry.neighbors import compact_order
from homolog.geometry.proxy import opening_areas
from homolog.geometry.spots import Spots
from homolog.geometry.surface import Surface
from homolog.registration.partners import PIN_STIFFNESS, Geodesics, Nodes
from homolog.spectral.laplacian import arap_of

COARSE_NODES = 500
MEDIUM_NODES = 2000
LEAST_OPENING = 5e-4  # the area of the smallest hole that counts as an edge of the shape
RUNG = 10 ** (1 / 8)  # between the widths at which curvature is measured
CURVATURE_WEIGHTS = (0.02, 0.03)  # the distance that counts as much as one standard deviation
MASS, EXPOSURE, SALIENCE, FEATURES = range(8, 12)
MIRROR = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Level(Arap):
    """Nodes that each stand for a patch of the proxy, joined where their patches touch.

    Attributes:
        normals: (n, 3) each patch's mean normal, which is short where the patch curves.
        features: (n, d) curvature, on which partners should agree, weighted so as to be a length.
        colors: (n, 3) with a mean of zero and a variance of one in all; (n, 0) unless both shapes have them.
        exposure: (n,) the share of the sky that the patch sees.
        rim: (n,) whether the patch reaches the surface's boundary.
        vertices: (n,) the proxy vertex that each patch grew from.
        owner: for each proxy vertex, its node.
        pins, pin_points: (k,) nodes and (k, 3) exact positions of the landmarks.
    """

    normals: Floats
    features: Floats
    colors: Floats
    exposure: Floats
    rim: Mask
    vertices: Indices
    owner: Indices
    pins: Indices
    pin_points: Floats

    def __len__(self) -> int:
        return len(self.points)

    @lazy
    def nodes(self) -> Nodes:
        vectors = map(padded, (self.points, self.normals, self.pin_points))
        numbers = map(for_kernel, (self.mass, self.exposure, self.pin_holds))
        order = self.once("order", lambda: compact_order(self.points))
        return Nodes(self.edges, self.rim, for_kernel(self.pins, np.int64), order, *vectors, *numbers)

    @lazy
    def ends(self) -> tuple[Indices, Indices]:
        """The two nodes of each edge."""
        tails, heads = sparse.triu(self.weights).coords
        return tails.astype(np.int64), heads.astype(np.int64)

    @lazy
    def traits(self) -> Floats:
        """(n, …) each node's `padded` point and normal, then the columns that `MASS` and the others name.

        Salience is one on broad parts, and more on thin and pointed ones.
        """
        salience = (1 + np.maximum(self.features[:, 1] / CURVATURE_WEIGHTS[1], 0) ** 2) ** 2
        columns = [self.nodes.points, self.nodes.normals, self.mass, self.exposure, salience, self.features]
        return np.ascontiguousarray(np.column_stack(columns), np.float32)

    @lazy
    def pin_holds(self) -> Floats:
        """(n,) what the landmarks add to the diagonal of the level's system."""
        return PIN_STIFFNESS * np.bincount(self.pins, minlength=len(self))

    def pinned_systems(self, data_weights: tuple[float, ...]) -> Systems:
        def stacked() -> Systems:
            more = self.pin_holds / self.mass if len(self.pins) else 0
            found = [self.system(weight + more) for weight in data_weights]
            return Systems(
                self.pattern,
                np.array([each.entries for each in found]),
                np.array([each.pivots for each in found]),
            )

        return self.once((data_weights, self.pins.tobytes()), stacked)

    def pool(self, fine: "Level", values: Floats) -> Floats:
        """(n, d) patch means of values on the `fine` level, which has a node for each proxy vertex."""
        return summed(self.owner, fine.mass[:, None] * values, len(self)) / self.mass[:, None]


class Relief(NamedTuple):
    """How a shape's coarse nodes stand out from it, in a `unit` that is its mean distance.

    Attributes:
        remoteness: (n,) each one's mean distance to the rest.
        prominence: (n,) for a tip, how far it stands out from where its limb joins a longer one; else 0.
    """

    remoteness: Floats
    prominence: Floats
    unit: float


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A surface's levels, made on first use.

    Attributes:
        mesh: the proxy as it is registered, which may be its mirror image or have its other side outside.
        fine: the level with a node for each of its vertices.
        distances: geodesic, from each coarse node to each medium node.
        is_mirrored: whether the mesh is the shape's mirror image.
    """

    surface: Surface
    mesh: Mesh
    fine: Level
    distances: Floats
    is_mirrored: bool = False
    _levels: dict[int, Level] = field(default_factory=dict, repr=False)
    _curvatures: dict[int, Floats] = field(default_factory=dict, repr=False)

    @staticmethod
    def of(surface: Surface, colors: Floats | None = None) -> "Hierarchy":
        """The levels of a surface, with its proxy's (n, 3) colours, but no features or landmarks yet."""
        proxy, arap = surface.proxy, both(lambda: arap_of(surface.proxy), lambda: surface.samples)[0]
        everyone, nothing = np.arange(len(arap.mass)), np.empty((len(arap.mass), 0))
        fine = Level(
            points=arap.points,
            weights=arap.weights,
            mass=arap.mass,
            normals=proxy.normals,
            features=nothing,
            colors=nothing if colors is None else colors,
            exposure=surface.clean.exposure[surface.file_vertex],
            rim=np.isin(everyone, proxy.open_edges[opening_areas(proxy) > LEAST_OPENING]),
            vertices=everyone,
            owner=everyone,
            pins=everyone[:0],
            pin_points=np.empty((0, 3)),
        )

        def measured() -> tuple[Level, Floats]:
            medium = _coarsen(fine, surface, MEDIUM_NODES)
            graph = edge_graph(fine.points[medium.vertices], np.column_stack(medium.ends))
            return medium, distance_table(graph, min(COARSE_NODES, len(medium)))

        medium, distances = both(measured, lambda: fine.pattern)[0]
        return Hierarchy(surface, proxy, fine, distances, _levels={MEDIUM_NODES: medium})

    @property
    def coarse(self) -> Level:
        return self.level(COARSE_NODES)

    @property
    def medium(self) -> Level:
        return self.level(MEDIUM_NODES)

    def level(self, count: int | None) -> Level:
        """The level with that many nodes, or `fine` for None. A coarser level's nodes come first in it."""
        if count is None:
            return self.fine
        if count not in self._levels:
            self._levels[count] = _coarsen(self.fine, self.surface, count)
        return self._levels[count]

    def geodesics(self, level: Level) -> Geodesics:
        return level.once("geodesics", lambda: Geodesics(self.coarse.owner[level.vertices], self.distances))

    def curvature(self, rung: int) -> Floats:
        """(n,) the sum of the principal curvatures at each vertex, smoothed over `RUNG ** rung`."""
        if rung % 2:  # close enough, and it spares a factoring
            return (self.curvature(rung - 1) + self.curvature(rung + 1)) / 2
        if rung not in self._curvatures:
            fine = self.fine
            sharp = dots(fine.laplacian @ fine.points, fine.normals) / fine.mass * ~self.mesh.on_boundary
            self._curvatures[rung] = fine.smooth(sharp[:, None], RUNG ** (-2 * rung))[:, 0]
        return self._curvatures[rung]

    @lazy
    def relief(self) -> Relief:
        level = self.coarse
        distances = self.distances[:, : len(level)]
        remoteness = distances @ level.mass
        unit = float(level.mass @ remoteness)
        return Relief(
            remoteness / unit, prominences(level.weights, np.sqrt(distances**2 @ level.mass) / unit), unit
        )

    @property
    def is_cut(self) -> bool:
        """Whether some of the shape may be missing, or free to come apart."""
        return self.surface.is_parted or self.surface.is_cut

    @lazy
    def is_sheet(self) -> bool:
        """Whether the shape is open, and so flat or thin that which side is outside is a guess."""
        fine = self.fine
        volume = abs(fine.mass @ dots(fine.points, fine.normals)) / 3
        return self.is_cut and bool(np.linalg.norm(fine.mass @ fine.normals) > 0.8 or volume < 0.004)

    def with_features(self, features: Floats) -> "Hierarchy":
        """The same levels, carrying (n_proxy, d) features."""
        return self._map(lambda level: replace(level, features=level.pool(self.fine, features)))

    def with_pins(self, marks: Spots) -> "Hierarchy":
        """The same levels, held at k more spots on the proxy."""
        pins = np.append(self.fine.pins, marks.vertices)
        points = np.vstack([self.fine.pin_points, marks.sample(self.fine.points)])
        return self._map(lambda level: replace(level, pins=level.owner[pins], pin_points=points))

    def mirror_image(self) -> "Hierarchy":
        """The shape's mirror image, with the same numbering."""

        def reflect(level: Level) -> Level:
            names = "points", "normals", "pin_points"
            return replace(level, **{name: MIRROR * getattr(level, name) for name in names})

        mesh = Mesh(MIRROR * self.mesh.points, self.mesh.faces[:, ::-1].copy())
        return replace(self._map(reflect), mesh=mesh, is_mirrored=not self.is_mirrored)

    def inside_out(self) -> "Hierarchy":
        """The same sheet with its other side outside."""
        other = self._map(lambda level: replace(level, normals=-level.normals, features=-level.features))
        curvatures = {rung: -values for rung, values in list(self._curvatures.items())}
        return replace(
            other, mesh=Mesh(self.mesh.points, self.mesh.faces[:, ::-1].copy()), _curvatures=curvatures
        )

    def _map(self, change: Callable[[Level], Level]) -> "Hierarchy":
        levels = {count: change(level) for count, level in list(self._levels.items())}
        return replace(self, fine=change(self.fine), _levels=levels)


def _coarsen(fine: Level, surface: Surface, nodes: int) -> Level:
    vertices = surface.samples[:nodes]
    count, owner = len(vertices), nearest_origin(surface.proxy.graph, vertices)[0]
    mass = np.bincount(owner, fine.mass).astype(float)
    values = np.hstack([fine.points, fine.normals, fine.features, fine.colors])
    means = summed(owner, fine.mass[:, None] * values, count) / mass[:, None]
    columns = np.split(means, [3, 6, 6 + fine.features.shape[1]], axis=1)
    points, normals, features, colors = map(np.ascontiguousarray, columns)
    low, high = np.sort(owner[surface.proxy.edges], axis=1).T
    weights = edge_graph(
        points, np.column_stack(np.divmod(np.unique((low * count + high)[low != high]), count))
    )
    # Weights that give each node the stiffness of its area, as cotangent weights do on a mesh.
    start = np.repeat(np.arange(count), np.diff(weights.indptr))
    stiffness = 4 * mass / np.maximum(np.bincount(start, weights.data**2), mass)
    weights.data = (stiffness[start] + stiffness[weights.indices]) / 2
    exposure = np.bincount(owner, fine.mass * fine.exposure) / mass
    rim, pins = np.bincount(owner, fine.rim) > 0, owner[fine.pins]
    return Level(
        points,
        weights,
        mass,
        normals,
        features,
        colors,
        exposure,
        rim,
        vertices,
        owner,
        pins,
        fine.pin_points,
    )
