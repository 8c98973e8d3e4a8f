"""The working copy of a shape: clean, centred, of unit area, and small enough to compute on."""

from dataclasses import dataclass, replace

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import lazy
from homolog.errors import ShapeError
from homolog.geometry.cleaning import (
    canonical_order,
    crack_labels,
    distinct_faces,
    flaps,
    outward_faces,
    pieces,
    welded_labels,
)
from homolog.geometry.clouds import LEAST_POINTS, cloud_mesh, without_strays
from homolog.geometry.geodesics import farthest_points, nearest_origin
from homolog.geometry.hulls import rolling_ball_mesh
from homolog.geometry.mesh import Mesh, lengths, summed
from homolog.geometry.neighbors import k_nearest, nearest
from homolog.geometry.proxy import (
    decimate,
    fill_holes,
    hole_lengths,
    in_large_pieces,
    join_pieces,
    opening_areas,
    subdivide,
)
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots, closest_spots
from homolog.geometry.thinning import collapse_short_edges
from homolog.geometry.visibility import exposure, interior_faces

PROXY_VERTICES = 8000
MOST_ADDED = 6000  # by subdividing. Long, thin faces would take any number, and only grow thinner
DECIMATED = 0.75  # the share of those that a larger mesh is left with
THINNED = 3  # a denser mesh is thinned to this many times its proxy's vertices, and then decimated
CLOUD_SHARE = 0.55  # a cloud's proxy has fewer, since averaging its points is what removes their noise
TATTERED = 0.33  # with so many vertices on a rim, a cloud that is no sheet is too sparse to triangulate
SPARSE_VERTICES = 2500
LEAST_CUT = 0.004  # the area of the smallest opening through which the rest of a shape may have been lost
LONG_RIM = 0.25  # a break through a thin wall has little area, but a rim this long
STRAY_DISTANCE = 0.05  # a vertex farther than this from the unit-area surface is no part of it


@dataclass(frozen=True, eq=False)
class Surface:
    """A shape prepared for computing, with the ways between its file's numbering and the working one.

    Attributes:
        clean: the shape as the user gave it, and all its pieces.
        centre, scale: a working point p is at `centre + scale * p` in the shape's own units.
        full: the whole shape, welded and oriented, without floaters. For a cloud it has no faces.
        proxy: the connected mesh that the methods run on: `full`, decimated if it is large, or the
            triangles found for a cloud.
        anchors: for each proxy vertex, the vertex of `full` that it stands on or beside.
        seeds: for each vertex of `full`, a proxy vertex near it along the surface, or -1.
        full_vertex: (n_file,) for each vertex of the shape, the vertex of `full` that is or is nearest it.
        file_face: for each face of `full`, that face of the shape.
        left_out: (n_file,) which vertices are no part of `full`.
        is_parted: whether the proxy has been cut where limbs were fused.
    """

    clean: "Clean"
    centre: Floats
    scale: float
    full: Mesh
    proxy: Mesh
    anchors: Indices
    seeds: Indices
    full_vertex: Indices
    file_face: Indices
    left_out: Mask
    is_parted: bool = False

    @property
    def shape(self) -> Shape:
        return self.clean.shape

    def to_working(self, points: Floats) -> Floats:
        return (points - self.centre) / self.scale

    def to_file(self, points: Floats) -> Floats:
        return self.centre + self.scale * points

    @lazy
    def samples(self) -> Indices:
        """Up to 2,000 proxy vertices, of which any first few are evenly spread."""
        return farthest_points(self.proxy.graph, 2000)

    @lazy
    def _gaps(self) -> Floats:
        """From each of the shape's vertices to its vertex of `full`."""
        return lengths(self.to_working(self.shape.vertices) - self.full.points.take(self.full_vertex, axis=0))

    @lazy
    def _file_vertex(self) -> Indices:
        """For each vertex of `full`, the shape's vertex that it came from."""
        found = np.empty(len(self.full.points), np.int64)
        found[self.full_vertex] = np.arange(len(self.full_vertex))
        rivals = np.flatnonzero(np.bincount(self.full_vertex)[self.full_vertex] > 1)
        unused = np.bincount(self.shape.faces.ravel(), minlength=len(self.full_vertex)) == 0
        rivals = rivals[np.lexsort((self._gaps[rivals], unused[rivals]))]
        wanted, first = np.unique(self.full_vertex[rivals], return_index=True)
        found[wanted] = rivals[first]
        return found

    @lazy
    def file_vertex(self) -> Indices:
        """For each proxy vertex, the shape's vertex that it stands on."""
        return self._file_vertex[self.anchors]

    @lazy
    def full_on_proxy(self) -> Spots:
        """Where each vertex of `full` lies on the proxy."""
        count = len(self.full.points)
        if np.array_equal(self.proxy.points[:count], self.full.points):
            return Spots.at_vertices(np.arange(count))
        seeds = self.seeds.copy()
        seeds[seeds < 0] = nearest(queries=self.full.points[seeds < 0], points=self.proxy.points)
        return closest_spots(self.proxy, self.full.points, seeds)

    @lazy
    def on_proxy(self) -> Spots:
        """Where each vertex of the shape lies on the proxy."""
        return self.full_on_proxy[self.full_vertex]

    @lazy
    def is_cut(self) -> bool:
        """Whether it has an opening where the rest might be missing. A cloud's mesh has false ones."""
        if self.shape.is_cloud:
            return bool((opening_areas(self.proxy) > 3 * LEAST_CUT).any())
        return bool(((opening_areas(self.full) > LEAST_CUT) | (hole_lengths(self.full) > LONG_RIM)).any())

    @lazy
    def is_stray(self) -> Mask:
        """Which of the shape's vertices are far from its surface."""
        return self._gaps > STRAY_DISTANCE

    @lazy
    def is_hidden(self) -> Mask:
        """Which of the shape's vertices were left out on purpose: an interior, a lid or a masked part."""
        clean = self.clean
        if len(self.file_face) == len(clean.file_face):
            return np.zeros(len(self.left_out), bool)
        piece = pieces(clean.mesh)[clean.labels]
        is_inner = np.isin(clean.labels, clean.mesh.faces[clean.interior])
        floats = np.bincount(piece, ~self.left_out)[piece] == 0
        return self.left_out & (
            ~floats | (is_inner & ~clean.interior[np.isin(clean.file_face, self.file_face)].any())
        )

    def without(self, faces: Mask, longest_edge: float) -> "Surface":
        """The same shape prepared again, at the same fineness, without some faces of `full`."""
        kept = np.flatnonzero(np.isin(self.clean.file_face, self.file_face[~faces]))
        vertices = max(PROXY_VERTICES, min(len(self.full.points), len(self.proxy.points) / DECIMATED))
        return self.clean.in_file_frame(_from_mesh(self.clean, kept, vertices, longest_edge))

    def spots_on_shape(self, points: Floats, near: Indices) -> Spots:
        """The spots on the user's shape that are closest to working `points`, each by its proxy vertex."""
        if self.shape.is_cloud:
            return Spots.at_vertices(self._file_vertex[nearest(queries=points, points=self.full.points)])
        return self.renumbered(closest_spots(self.full, points, self.anchors[near]))

    def sample(self, values: Floats) -> Floats:
        """The shape's (n_file, d) values, interpolated at each proxy vertex."""
        if self.proxy.points is self.full.points:
            return values[self.file_vertex]
        return self.spots_on_shape(self.proxy.points, np.arange(len(self.proxy.points))).sample(values)

    def pool(self, values: Floats) -> Floats:
        """For each proxy vertex, the mean of the shape's (n_file, d) values that lie round it."""
        count, weights = len(self.proxy.points), self.on_proxy.weights * ~self.left_out[:, None]
        sums = 1e-3 * np.column_stack([self.sample(values), np.ones(count)])
        for corner, weight in zip(self.on_proxy.corners.T, weights.T, strict=True):
            sums += summed(corner, np.column_stack([weight[:, None] * values, weight]), count)
        return sums[:, :-1] / sums[:, -1:]

    def renumbered(self, spots: Spots) -> Spots:
        """Spots on the faces of `full`, as spots on the user's shape."""
        faces = self.file_face[spots.faces]
        corners = self.shape.faces.take(faces, axis=0)
        (a, b, _), (u, v, w) = spots.corners.T, spots.weights.T
        weights = [np.where(own == a, u, np.where(own == b, v, w)) for own in self.full_vertex[corners].T]
        return Spots(faces, corners, np.column_stack(weights))


def prepare(shape: Shape, *, proxy_vertices: float = PROXY_VERTICES, longest_edge: float = np.inf) -> Surface:
    """The working copy of `shape`. Units, position, rotation, vertex order and winding don't change it.

    A mesh with more than `proxy_vertices` is decimated. A smaller one has its edges split until none is
    over `longest_edge`, a share of the square root of its area.
    """
    return Clean.of(shape).surface(proxy_vertices=proxy_vertices, longest_edge=longest_edge)


@dataclass(frozen=True, eq=False)
class Clean:
    """A shape on its way to a `Surface`: welded, with no face twice, and still in its file's numbering.

    Attributes:
        middle, size: a point p of `mesh` is at `middle + size * p` in the shape's own units.
        mesh: every piece, however small. A vertex that has been welded to another has no faces.
        labels: (n_file,) the vertex that each has been welded to.
        file_face: for each face of `mesh`, that face of the shape.
    """

    shape: Shape
    middle: Floats
    size: float
    mesh: Mesh
    labels: Indices
    file_face: Indices

    @staticmethod
    def of(shape: Shape) -> "Clean":
        middle = np.median(shape.vertices, axis=0)
        size = float(np.abs(shape.vertices - middle).max()) or 1.0
        mesh = Mesh((shape.vertices - middle) / size, shape.faces)
        clean = Clean(shape, middle, size, mesh, np.arange(len(mesh.points)), np.arange(len(mesh.faces)))
        if shape.is_cloud:
            return clean
        clean = clean._weld(welded_labels(mesh))
        if not clean.mesh.area > 1e-24:
            raise ShapeError(f"{shape.name}: its faces have no area; give a surface.")
        if ((labels := crack_labels(clean.mesh)) != np.arange(len(labels))).any():
            clean = clean._weld(labels)
        if (kept := ~flaps(clean.mesh)).all():
            return clean
        return replace(clean, mesh=Mesh(mesh.points, clean.mesh.faces[kept]), file_face=clean.file_face[kept])

    def _weld(self, labels: Indices) -> "Clean":
        kept = distinct_faces(faces := labels[self.mesh.faces])
        if len(kept) == len(faces) and np.array_equal(labels, np.arange(len(labels))):
            return self
        mesh = Mesh(self.mesh.points, faces.take(kept, axis=0))
        return replace(self, mesh=mesh, labels=labels[self.labels], file_face=self.file_face[kept])

    @lazy
    def outward(self) -> Mesh:
        """`mesh`, with each piece facing outwards."""
        faces = outward_faces(self.mesh)
        return self.mesh if np.array_equal(faces, self.mesh.faces) else Mesh(self.mesh.points, faces)

    @lazy
    def exposure(self) -> Floats:
        """(n_file,) the share of the sky that each vertex sees. All of a cloud is exposed."""
        return np.ones(len(self.labels)) if self.shape.is_cloud else exposure(self.outward)[self.labels]

    @lazy
    def interior(self) -> Mask:
        """Which faces of `mesh` are cavities, pockets and sunken pieces."""
        return np.empty(0, bool) if self.shape.is_cloud else interior_faces(self.outward, self.exposure)

    def surface(
        self,
        *,
        proxy_vertices: float,
        longest_edge: float,
        interior: bool = True,
        ignored: Mask | None = None,
    ) -> Surface:
        """As for `prepare`, without the (n_file,) `ignored` vertices, and with or without the `interior`."""
        ignored = np.zeros(len(self.labels), bool) if ignored is None else ignored
        if self.shape.is_cloud:
            surface = _from_cloud(self, ignored, proxy_vertices)
        else:
            kept = ~Mesh(self.mesh.points, self.shape.faces).touching(ignored)[self.file_face] & (
                interior or ~self.interior
            )
            if not self.mesh.face_areas @ kept > 0:
                raise ShapeError(
                    f"{self.shape.name}: its mask leaves no face that can be seen; mask less of it."
                )
            surface = _from_mesh(self, np.flatnonzero(kept), proxy_vertices, longest_edge)
        return self.in_file_frame(surface)

    def in_file_frame(self, surface: Surface) -> Surface:
        """A surface that was made from `mesh`, with its centre and scale in the shape's own units."""
        return replace(
            surface, centre=self.middle + self.size * surface.centre, scale=self.size * surface.scale
        )


def _from_mesh(clean: Clean, faces: Indices, proxy_vertices: float, longest_edge: float) -> Surface:
    points, outward = clean.mesh.points, clean.outward

    def mesh_of(faces: Indices) -> Mesh:
        return outward if len(faces) == len(outward.faces) else Mesh(points, outward.faces[faces])

    faces = faces[in_large_pieces(mesh_of(faces))]
    kept = mesh_of(faces)

    centre, scale = kept.mass @ points / kept.area, np.sqrt(kept.area)
    points = (points - centre) / scale
    used = np.flatnonzero(np.diff(kept.vertex_faces.indptr))
    used = used[canonical_order(points[used], kept.mass[used])]
    rank = np.full(len(points), -1)
    rank[used] = np.arange(len(used))
    full_vertex = rank[clean.labels]
    left_out = full_vertex < 0
    if left_out.any():
        full_vertex[left_out] = nearest(queries=points[left_out], points=points[used])

    order = distinct_faces(corners := rank[kept.faces])
    a, b, c = corners.take(order, axis=0).T
    # Each face starts from its lowest corner, so that the file's first is forgotten.
    second = np.where((a < b) & (a < c), b, np.where(b < c, c, a))
    first = np.minimum(np.minimum(a, b), c)
    full = Mesh(points.take(used, axis=0), np.column_stack([first, second, a + b + c - first - second]))
    seeds: Indices = np.arange(len(used))
    if len(used) <= proxy_vertices:
        proxy, anchors = subdivide(full, longest_edge, min(proxy_vertices, len(used) + MOST_ADDED))
    else:
        proxy, anchors, seeds = _reduce(full, int(DECIMATED * proxy_vertices))
    ways = anchors, seeds, full_vertex, clean.file_face[faces[order]]
    return Surface(clean, centre, scale, full, join_pieces(proxy), *ways, left_out)


def _reduce(full: Mesh, vertices: int) -> tuple[Mesh, Indices, Indices]:
    """A proxy of about that many vertices, with its `anchors` and `seeds`."""
    thin, kept, ended = collapse_short_edges(full, THINNED * vertices)
    proxy = decimate(thin, vertices)
    close = k_nearest(queries=proxy.points, points=thin.points, k=8)[1]
    facing = np.einsum("ijk,ik->ij", thin.normals[close], proxy.normals) > 0
    anchors = close[np.arange(len(close)), facing.argmax(axis=1)]
    return proxy, kept[anchors], nearest_origin(thin.graph, anchors)[0][ended]


def _from_cloud(clean: Clean, ignored: Mask, proxy_vertices: float) -> Surface:
    shape, points = clean.shape, clean.mesh.points
    unfit = ShapeError(f"{shape.name}: its points do not sample a surface; give more of them, or a mesh.")
    first, copies = np.unique(points.view("V24").ravel(), return_index=True, return_inverse=True)[1:]
    if len(used := first[~ignored[first]]) < LEAST_POINTS:
        raise unfit
    used = used[canonical_order(points[used] - points[used].mean(axis=0), np.ones(len(used)))]
    used = used[np.random.default_rng(0).permutation(len(used))]  # so that any first few are a fair sample
    sample = points[used[: int(min(len(used), 4 * proxy_vertices))]]
    sample = sample[without_strays(sample)]
    mesh = cloud_mesh(sample, CLOUD_SHARE * proxy_vertices)
    if not mesh.area > 1e-24:
        raise unfit
    if mesh.on_boundary.mean() > TATTERED and lengths(mesh.area_vectors.sum(axis=0)) < 0.4 * mesh.area:
        mesh = rolling_ball_mesh(sample, SPARSE_VERTICES)
    mesh = fill_holes(mesh.part(mesh.faces[in_large_pieces(mesh)]), 12)

    centre, scale = mesh.mass @ mesh.points / mesh.area, np.sqrt(mesh.area)
    points, proxy = (points - centre) / scale, join_pieces(Mesh((mesh.points - centre) / scale, mesh.faces))
    gaps = k_nearest(queries=points[used], points=proxy.points, k=1)[0][:, 0]
    used = used[gaps <= max(2 * np.median(proxy.graph.data), len(sample) ** -0.5, gaps.min())]
    full = Mesh(points[used], shape.faces)
    rank = np.full(len(points), -1)
    rank[used] = np.arange(len(used))
    full_vertex = rank[first[copies]]
    left_out = full_vertex < 0
    full_vertex[left_out] = nearest(queries=points[left_out], points=full.points)
    anchors = nearest(queries=proxy.points, points=full.points)
    seeds = np.full(len(used), -1)
    return Surface(clean, centre, scale, full, proxy, anchors, seeds, full_vertex, clean.file_face, left_out)
