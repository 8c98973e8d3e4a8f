"""Parting limbs that a scanner has fused where they touch.

A contact makes a handle, and the loop round it runs along a crease. A loop round the wrist beside it opens
the same handle and may be shorter, but lies in no crease.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import lazy
from homolog.geometry.cleaning import components, twin_corners
from homolog.geometry.geodesics import distances_between
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.proxy import fill_holes, join_pieces
from homolog.geometry.solver import factorize
from homolog.geometry.surface import Surface

MOST_CUTS = 8
SEEDS = 40  # the deepest folds, from which loops are sought
CREASE = 0.5  # radians: an edge that folds inwards this far counts as half its length
LEAST_FOLD = 0.3  # the mean along a contact's loop
# Lengths on a shape of unit area. A loop under the first is cut whatever it lies in.
SMALL_LOOP, LONGEST_LOOP = 0.1, 0.7
LEAST_DETOUR = 0.2  # cuts that make no path this much longer only remove noise


def cut_contacts(surface: Surface) -> Surface:
    """The surface with its proxy cut round each contact; or the same object, if it has none."""
    proxy = surface.proxy
    closed = _closed(proxy)
    closed = _Handles(closed).cut(np.zeros(len(closed.edges), bool))
    for _ in range(MOST_CUTS):
        handles = _Handles(closed)
        if not _has_handles(closed) or (loop := handles.contact()) is None:
            break
        closed = handles.cut(loop)
    mesh, origins = _with_copies(proxy, closed.faces[: len(proxy.faces)])
    mesh = join_pieces(mesh)
    if distances_between(mesh.graph, np.arange(len(origins)), origins).max() < LEAST_DETOUR:
        return surface
    return replace(surface, proxy=mesh, anchors=surface.anchors[origins], is_parted=True)


@dataclass(frozen=True, eq=False)
class _Handles:
    """The loops of a mesh without holes. A loop is a mask over the mesh's edges."""

    mesh: Mesh

    def contact(self) -> Mask | None:
        """The loop round a handle that is shortest for its crease, if it looks like a contact."""
        spans, folds = lengths(self._vectors) + 1e-12, self._folds()
        costs = spans / (1 + (np.maximum(folds, 0) / CREASE) ** 2)
        seeds = np.unique(self.mesh.edges[np.argsort(-folds * np.sqrt(spans))[:SEEDS], 0])
        loop = self._cheapest_loop(costs, seeds)
        if loop is None or (length := spans[loop].sum()) > LONGEST_LOOP:
            return None
        return loop if length < SMALL_LOOP or folds[loop] @ spans[loop] > LEAST_FOLD * length else None

    def cut(self, loop: Mask) -> Mesh:
        """The mesh parted along the loop and at each pinch, and closed again. Faces keep their order."""
        faces, twins = self.mesh.faces, twin_corners(self.mesh)
        joined = ~loop[self._edge_of_corner[twins[0]]]
        one, other, clash = (each[joined] for each in twins)
        ends = [corner - corner % 3 + (corner + 1) % 3 for corner in (one, other)]
        partners = np.where(clash, [other, ends[1]], [ends[1], other])
        fan = components(faces.size, np.column_stack([np.append(one, ends[0]), partners.ravel()]))
        points = np.empty((fan.max() + 1, 3))
        points[fan] = self.mesh.points[faces.ravel()]
        return _closed(Mesh(points, fan.reshape(-1, 3)))

    def _cheapest_loop(self, costs: Floats, seeds: Indices) -> Mask | None:
        """Each edge closes a loop with the shortest paths from a seed to its ends."""
        (low, high), everyone = self.mesh.edges.T, np.arange(len(self.mesh.points))
        flow = self._flow()
        graph, steps = (sparse.csr_array((each, (low, high)), (len(everyone),) * 2) for each in (costs, flow))
        graph, steps = graph + graph.T, steps - steps.T
        best, loop = LONGEST_LOOP, None
        for seed in seeds:
            reach, parents = dijkstra(graph, indices=seed, return_predecessors=True, limit=0.6 * best)
            parents = np.where(parents < 0, everyone, parents)
            height, above = steps[parents, everyone], parents
            while (above != above[above]).any():
                height, above = height + height[above], above[above]
            goes_round = np.abs(height[low] + flow - height[high]) > 1e-3
            totals = np.where(goes_round, reach[low] + costs + reach[high], np.inf)
            if totals.min() < best:
                best, loop = totals.min(), np.arange(len(costs)) == totals.argmin()
                for vertex in self.mesh.edges[totals.argmin()]:
                    while vertex != seed:  # what both paths share is taken out again
                        loop[self._edge_between(vertex, parents[vertex])] ^= True
                        vertex = parents[vertex]
        return loop

    def _flow(self) -> Floats:
        """(e,) random numbers that sum to zero round every face, and so round any loop but a handle's."""
        sides = self._sides
        flow = np.random.default_rng(0).normal(size=sides.shape[1])
        system = factorize(sides @ sides.T + 1e-9 * sparse.eye_array(sides.shape[0]))
        for _ in range(2):
            flow -= sides.T @ system.solve(sides @ flow)
        return flow

    def _folds(self) -> Floats:
        """(e,) how far each edge folds inwards, in radians; negative on a ridge."""
        left, right = (
            side.maximum(0).T @ unit(self.mesh.area_vectors) for side in (self._sides, -self._sides)
        )
        sine = np.einsum("ij,ij->i", np.cross(left, right), unit(self._vectors))
        return np.arctan2(sine, np.einsum("ij,ij->i", left, right))

    @lazy
    def _vectors(self) -> Floats:
        return np.subtract(*self.mesh.points[self.mesh.edges.T])

    @lazy
    def _edge_of_corner(self) -> Indices:
        """(3 f,) the edge that leads from each corner to the next."""
        return self._edge_between(self.mesh.faces.ravel(), self.mesh.faces[:, [1, 2, 0]].ravel())

    @lazy
    def _sides(self) -> sparse.csr_array:
        """(f, e) +1 or −1 where a face runs along or against an edge."""
        edge = self._edge_of_corner
        signs = np.where(self.mesh.faces.ravel() == self.mesh.edges[edge, 0], 1.0, -1.0)
        return sparse.csr_array((signs, (np.arange(len(edge)) // 3, edge)))

    @lazy
    def _keys(self) -> Indices:
        return self.mesh.edges @ (len(self.mesh.points), 1)

    def _edge_between(self, one: Indices, other: Indices) -> Indices:
        keys = np.minimum(one, other).astype(np.int64) * len(self.mesh.points) + np.maximum(one, other)
        return np.searchsorted(self._keys, keys)


def _closed(mesh: Mesh) -> Mesh:
    return fill_holes(mesh, len(mesh.edges))


def _has_handles(closed: Mesh) -> bool:
    pieces = components(len(closed.points), closed.edges).max() + 1
    return bool(len(closed.points) - len(closed.edges) + len(closed.faces) < 2 * pieces)


def _with_copies(mesh: Mesh, labels: Indices) -> tuple[Mesh, Indices]:
    """The mesh with a vertex for each of its corners' (f, 3) labels, and the old vertex of each.

    The old vertices keep their numbers, and copies follow them.
    """
    _, first, label = np.unique(labels.ravel(), return_index=True, return_inverse=True)
    owners, count = mesh.faces.flat[first], len(mesh.points)
    is_copy = np.ones(len(owners), bool)
    is_copy[np.unique(owners, return_index=True)[1]] = False
    numbers = np.where(is_copy, count + np.cumsum(is_copy) - 1, owners)
    origins = np.append(np.arange(count), owners[is_copy])
    return Mesh(mesh.points[origins], numbers[label].reshape(-1, 3)), origins
