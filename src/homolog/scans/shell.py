"""The faces of a raw scan as a graph, and the cheapest way to part them into garment and the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import ShapeError
from homolog.geometry.cleaning import components, outward_faces, welded_labels
from homolog.geometry.geodesics import nearest_origin
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.shape import Shape
from homolog.geometry.visibility import openness

MAX_FACES = 5_000_000
SCRAP = 0.05  # a piece of garment smaller than this share of the largest is dropped
PINHOLE = 0.01  # a hole smaller than this share of the garment is filled
HIDDEN = 0.1  # a face that sees less than this share of the sky
FLAT, PLATFORM = 0.005, 0.1  # as shares of `size`: a floor's unevenness, and a platform's greatest height
LEAST_FLOOR = 0.04  # of the scan's area
_RESOLUTION = 30  # whole units of flow for unit evidence on a face of average area


@dataclass(frozen=True, eq=False)
class Shell:
    """A scan with its seams joined. `mesh` keeps the scan's numbering of vertices and faces.

    Attributes:
        welded: (n,) the vertex that stands for each of the scan's.
    """

    scan: Shape
    mesh: Mesh
    welded: Indices

    @staticmethod
    def of(scan: Shape) -> "Shell":
        if len(scan.faces) > MAX_FACES:
            raise ShapeError(f"{scan.name}: it is over the limit of {MAX_FACES:,} triangles; decimate it.")
        mesh = Mesh(scan.vertices, scan.faces)
        if scan.is_cloud or not mesh.area > 0:
            raise ShapeError(f"{scan.name}: preparing a scan needs faces with area; give a mesh.")
        welded = welded_labels(mesh)
        return Shell(scan, Mesh(scan.vertices, welded[scan.faces]), welded)

    @property
    def areas(self) -> Floats:
        return self.mesh.face_areas

    @property
    def size(self) -> float:
        """The square root of the area: about 1.35 m for a dressed adult."""
        return float(np.sqrt(self.mesh.area))

    @cached_property
    def points(self) -> Floats:
        """(f, 3) the faces' centres."""
        return self.mesh.points[self.mesh.faces].mean(axis=1)

    @cached_property
    def centre(self) -> Floats:
        return self.areas @ self.points / self.mesh.area

    @cached_property
    def normals(self) -> Floats:
        """(f, 3) pointing outwards."""
        return unit(Mesh(self.mesh.points, outward_faces(self.mesh)).area_vectors)

    @cached_property
    def ground(self) -> tuple[Mask, Floats | None]:
        """(f,) the faces of the floor or platform that the person stands on, and its (3,) upward normal.

        That is the largest flat patch with next to nothing beneath it. Many scans have none.
        """
        some = np.random.default_rng(0).choice(len(self.areas), 2000, p=self.areas / self.mesh.area)
        points, normals = self.points[some] / self.size, unit(self.mesh.area_vectors[some])
        heights = normals[:200] @ points.T - np.einsum("ij,ij->i", normals, points)[:200, None]
        sides = np.where(heights.mean(axis=1) < 0, -1, 1)
        heights *= sides[:, None]
        flat = ((np.abs(heights) < FLAT) & (np.abs(normals[:200] @ normals.T) > 0.97)).mean(axis=1)
        beneath, above = (heights < -PLATFORM).mean(axis=1), heights > PLATFORM
        scores = np.where((beneath < 0.01) & (above.mean(axis=1) > 0.2), flat, 0)
        if scores.max() < LEAST_FLOOR:
            return np.zeros(len(self.areas), bool), None
        # Of a platform's top and bottom, it is the top that the person stands on.
        best = np.argmin(np.where(scores > 0.7 * scores.max(), heights.mean(axis=1), np.inf))
        up = sides[best] * normals[best]
        return (self.points / self.size - points[best]) @ up < FLAT, up

    def off_ground(self) -> "Shell":
        """The person alone, with the same vertices but without the faces of any floor."""
        if not (floor := self.ground[0]).any():
            return self
        return Shell.of(Shape(self.scan.vertices, self.scan.faces[~floor], name=self.scan.name))

    @cached_property
    def showing(self) -> Floats:
        """(f,) the faces' areas, or zero for those that are hidden, such as skin under a separate garment."""
        sky = openness(Mesh(self.mesh.points, outward_faces(self.mesh)), views=24, pixels=400)
        return self.areas * (sky[self.mesh.faces].mean(axis=1) > HIDDEN)

    @cached_property
    def _shared_edges(self) -> tuple[Indices, Floats]:
        """(e, 2) pairs of faces that share an edge, and that edge as an (e, 3) vector."""
        ends = np.sort([self.mesh.faces.ravel(), self.mesh.faces[:, [1, 2, 0]].ravel()], axis=0)
        keys = ends[0] * len(self.mesh.points) + ends[1]
        order = np.argsort(keys)
        twins = np.flatnonzero(np.diff(keys[order]) == 0)
        edges = np.subtract(*self.mesh.points[ends[:, order[twins]]])
        return np.column_stack([order[twins], order[twins + 1]]) // 3, edges

    @cached_property
    def joins(self) -> tuple[Indices, Floats]:
        """(e, 2) pairs of faces that share an edge, and its (e,) length."""
        return self._shared_edges[0], lengths(self._shared_edges[1])

    @cached_property
    def strides(self) -> Floats:
        """(e,) the distance between the centres of each of the `joins`, as a share of `size`."""
        return lengths(np.subtract(*self.points[self.joins[0].T])) / self.size + 1e-12

    @cached_property
    def creases(self) -> Floats:
        """(e,) the radians by which the surface folds inwards across each of the `joins`, as under a hem.

        Normals are smoothed first, since single faces of a scan are noisy.
        """
        at_vertices = unit(self.mesh.vertex_faces @ (self.normals * self.areas[:, None]))
        normals, ends = unit(at_vertices[self.mesh.faces].sum(axis=1)), self.joins[0].T
        along = unit(self._shared_edges[1])
        across = unit(np.cross(np.cross(along, np.subtract(*self.points[ends])), along))
        return np.maximum(-np.einsum("ij,ij->i", np.subtract(*normals[ends]), across), 0)

    def nearest_along(self, origins: Indices, costs: Floats) -> tuple[Indices, Floats]:
        """For each face, which of the faces `origins` is cheapest to reach, and the sum of the (e,) `costs`.

        Where none can be reached, they are -1 and infinity.
        """
        ends = self.joins[0].astype(np.int32).T
        graph = sparse.csr_array(
            (np.tile(costs, 2), (ends.ravel(), ends[::-1].ravel())), (len(self.areas),) * 2
        )
        return nearest_origin(graph, origins)

    def cut_contacts(self, evidence: Floats, toll: float | Floats) -> Mask:
        """(f,) the labels that best follow the (f,) evidence for garment while keeping their border short.

        A stretch of border costs as much as unit evidence on a strip beside it that is `toll` wide, as a
        share of `size`. There is one toll, or one for each of `joins`. The minimum cut is exact.
        """
        (pairs, spans), count = self.joins, len(self.areas)
        scale = _RESOLUTION * count / self.mesh.area
        pull, ties = scale * evidence * self.areas, scale * toll * self.size * spans
        faces, source, sink = np.arange(count), count, count + 1
        tails = np.concatenate([*pairs.T, np.where(pull > 0, source, faces)]).astype(np.int32)
        heads = np.concatenate([*pairs.T[::-1], np.where(pull > 0, faces, sink)]).astype(np.int32)
        room = np.ceil(np.concatenate([ties, ties, np.abs(pull)])).clip(0, 2**24).astype(np.int32)
        network = sparse.csr_array((room, (tails, heads)), (count + 2,) * 2)
        left = network - maximum_flow(network, source, sink).flow
        labels = np.zeros(count + 2, bool)
        labels[breadth_first_order(left > 0, source, return_predecessors=False)] = True
        return labels[:count]

    def pieces(self, labels: Mask) -> Indices:
        """(f,) the connected piece of like labels that each face is in."""
        pairs = self.joins[0]
        return components(len(labels), pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]])

    def tidied(self, labels: Mask) -> Mask:
        """The labels without scraps of garment, and without pinholes in it."""
        piece, pairs = self.pieces(labels), self.joins[0]
        areas = np.bincount(piece, self.areas)[piece]
        labels = labels & (areas >= SCRAP * areas[labels].max(initial=0))
        bordering = np.isin(piece, piece[pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]]])
        return labels | (bordering & (areas < PINHOLE * self.areas[labels].sum()))
