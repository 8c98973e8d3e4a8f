"""Making a mesh connected, and neither too large nor too coarse to compute on."""

from itertools import product
from threading import Lock

import fast_simplification
import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.cleaning import components, distinct_faces, pieces
from homolog.geometry.mesh import Mesh, lengths, summed
from homolog.geometry.neighbors import k_nearest

FLOATER_SHARE = 0.02  # of the largest component's area
_SIMPLIFIER = Lock()  # the library keeps its mesh in a global, so two threads could get each other's


def in_large_pieces(mesh: Mesh) -> Mask:
    """Which faces belong to a component that is large enough to matter."""
    part = pieces(mesh)[mesh.faces[:, 0]]
    areas = np.bincount(part, mesh.face_areas)
    return areas[part] >= FLOATER_SHARE * areas.max()


def decimate(mesh: Mesh, vertices: int) -> Mesh:
    """About that many vertices on the same surface, by quadric edge collapse."""
    # The library's error thresholds are absolute, and suit a shape some tens of units across.
    zoom = 30.0
    with _SIMPLIFIER:
        points, faces = fast_simplification.simplify(
            zoom * mesh.points, mesh.faces, target_count=min(2 * vertices, len(mesh.faces))
        )
    faces = faces.astype(np.int64)
    return Mesh(points / zoom, faces).part(faces[distinct_faces(faces)])


def subdivide(mesh: Mesh, longest_edge: float, vertices: float) -> tuple[Mesh, Indices]:
    """The same surface with its long edges halved until none is left or it has that many vertices.

    The old vertices keep their numbers. With the mesh comes, for each vertex, an old one of the same face.
    """
    anchors = np.arange(len(mesh.points))
    while len(mesh.points) < vertices:
        n, faces = len(mesh.points), mesh.faces
        edges = mesh.edges[lengths(np.subtract(*mesh.points[mesh.edges.T])) > longest_edge]
        if len(edges) == 0:
            break
        points = np.vstack([mesh.points, mesh.points[edges].mean(axis=1)])
        middles = sparse.csr_array((n + np.arange(len(edges)), edges.T), (len(points),) * 2)
        middles = middles + middles.T
        near = mesh.touching(np.bincount(edges.ravel(), minlength=n) > 0)
        untouched, faces = faces[~near], faces[near]
        for _ in range(3):  # each pass cuts a face through the longest of its edges that are to be halved
            following = faces[:, [1, 2, 0]]
            middle = middles[faces.ravel(), following.ravel()].reshape(-1, 3)
            side = np.argmax(lengths(points[faces] - points[following]) * (middle > 0), axis=1)
            cut = np.flatnonzero(middle.any(axis=1))
            a, b, c = (faces[cut, (side[cut] + turn) % 3] for turn in range(3))
            new = middle[cut, side[cut]]
            faces = np.vstack([np.delete(faces, cut, axis=0), np.c_[a, new, c], np.c_[new, b, c]])
        choices = anchors[edges]
        nearer = lengths(points[choices] - points[n:, None]).argmin(axis=1)
        mesh = Mesh(points, np.vstack([untouched, faces]))
        anchors = np.append(anchors, choices[np.arange(len(edges)), nearer])
    return mesh, anchors


def holes(mesh: Mesh) -> tuple[Indices, Floats]:
    """The hole that each of the mesh's open edges borders, and the (h, 3) middle of each hole."""
    starts = mesh.open_edges[:, 0]
    hole = np.unique(components(len(mesh.points), mesh.open_edges)[starts], return_inverse=True)[1]
    sizes = np.bincount(hole)
    return hole, summed(hole, mesh.points[starts], len(sizes)) / sizes[:, None]


def opening_areas(mesh: Mesh) -> Floats:
    """For each open edge, the area of its hole as seen face on. A crack or a flap has almost none."""
    hole, middles = holes(mesh)
    ends = mesh.points[mesh.open_edges] - middles[hole, None]
    return lengths(summed(hole, np.cross(ends[:, 0], ends[:, 1]) / 2, len(middles)))[hole]


def hole_lengths(mesh: Mesh) -> Floats:
    """For each open edge, the length round its hole."""
    hole = holes(mesh)[0]
    return np.bincount(hole, lengths(np.subtract(*mesh.points[mesh.open_edges.T])))[hole].astype(float)


def fill_holes(mesh: Mesh, edges: int) -> Mesh:
    """The mesh with a fan of triangles across each hole that has at most that many edges."""
    hole, middles = holes(mesh)
    fans = np.column_stack([mesh.open_edges[:, ::-1], len(mesh.points) + hole])
    faces = np.vstack([mesh.faces, fans[np.bincount(hole)[hole] <= edges]])
    return Mesh(np.vstack([mesh.points, middles]), faces).part(faces)


def join_pieces(mesh: Mesh) -> Mesh:
    """The mesh with extra triangles that tie its pieces together where they come closest.

    In each round every piece but the largest is tied to its nearest, which at least halves their number.
    """
    while (piece := pieces(mesh)).max() > 0:
        here = np.flatnonzero(piece != np.bincount(piece, mesh.mass).argmax())
        gaps, partners = _nearest_foreign(mesh.points, piece, here)
        least = np.full(piece.max() + 1, np.inf)
        np.minimum.at(least, piece[here], gaps)
        close = gaps <= least[piece[here]] + 0.7 * np.median(mesh.graph.data)
        ties = np.column_stack([here, mesh.graph.indices[mesh.graph.indptr[here]], partners])[close]
        mesh = Mesh(mesh.points, np.vstack([mesh.faces, ties]))
    return mesh


def _nearest_foreign(points: Floats, piece: Indices, among: Indices) -> tuple[Floats, Indices]:
    """For some of the points, the distance to the nearest point of another piece, and that point.

    Two pieces' numbers differ in some bit, so a search for each bit and each of its values meets them all.
    """
    gaps, partners = np.full(len(among), np.inf), np.zeros(len(among), np.int64)
    for bit, value in product(range(int(piece.max()).bit_length()), (0, 1)):
        has = (piece >> bit) & 1 == value
        asking, others = np.flatnonzero(has[among]), np.flatnonzero(~has)
        found = k_nearest(queries=points[among[asking]], points=points[others], k=1)
        gap, near = found[0][:, 0], found[1][:, 0]
        closer = gap < gaps[asking]
        gaps[asking[closer]], partners[asking[closer]] = gap[closer], others[near[closer]]
    return gaps, partners
