"""Turning a mesh as it was saved into one that can be computed on."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import for_kernel, kernel
from homolog.geometry.mesh import Mesh, lengths, summed, unit
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.vectors import stable_order

WELD_DISTANCE = 1e-6  # as a share of the square root of the area
CRACK = 0.15  # as a share of the shortest open edge at either side

_pieces: WeakKeyDictionary[Mesh, Indices] = WeakKeyDictionary()


def components(count: int, links: Indices) -> Indices:
    """The connected component of each of `count` items, given (e, k) links that each join k of them."""
    return _joined(count, for_kernel(links, np.int64))


def pieces(mesh: Mesh) -> Indices:
    """The connected component of each vertex."""
    if mesh not in _pieces:
        _pieces[mesh] = components(len(mesh.points), mesh.faces)
    return _pieces[mesh]


@kernel
def _joined(count: int, links: Indices) -> Indices:
    """Union–find, numbering components by their first items. SciPy would first sort the links, twice."""
    parent = np.empty(count, np.int64)
    for item in range(count):
        parent[item] = item
    for link in range(len(links)):
        for end in range(1, links.shape[1]):
            one, other = links[link, 0], links[link, end]
            while parent[one] != parent[other]:
                if parent[one] < parent[other]:
                    one, other = other, one
                parent[one], one = parent[other], parent[one]
    found = 0
    for item in range(count):  # a parent comes before its children, and so has its number by then
        is_root = parent[item] == item
        parent[item], found = found if is_root else parent[parent[item]], found + is_root
    return parent


def welded_labels(mesh: Mesh) -> Indices:
    """For each vertex, the one that stands for it once coincident vertices on open edges are joined.

    Closed sheets that merely touch stay apart.
    """
    labels = np.arange(len(mesh.points))
    rim = np.flatnonzero(mesh.on_boundary)
    if len(rim):
        spots, which = np.unique(mesh.points[rim].view("V24").ravel(), return_inverse=True)
        tree = KDTree(spots.view(np.float64).reshape(-1, 3))
        close = tree.query_pairs(WELD_DISTANCE * np.sqrt(mesh.area), output_type="ndarray")
        group = components(len(spots), close)[which]
        labels[rim] = rim[np.unique(group, return_index=True)[1]][group]
    return labels


def crack_labels(mesh: Mesh) -> Indices:
    """Like `welded_labels`, for the rims of separate pieces that are far closer than their edges are long."""
    labels, piece = np.arange(len(mesh.points)), pieces(mesh)
    if np.ptp(piece[mesh.faces[:, 0]]) == 0 or len(rim := np.flatnonzero(mesh.on_boundary)) == 0:
        return labels
    shortest = np.full(len(labels), np.inf)
    np.minimum.at(shortest, mesh.open_edges, lengths(np.subtract(*mesh.points[mesh.open_edges.T]))[:, None])
    gaps, near = k_nearest(queries=mesh.points[rim], points=mesh.points[rim], k=8)
    one, other = np.broadcast_arrays(rim[:, None], rim[near])
    close = (piece[one] != piece[other]) & (gaps < CRACK * np.minimum(shortest[one], shortest[other]))
    group = components(len(labels), np.column_stack([one[close], other[close]]))
    return np.unique(group, return_index=True)[1][group]


def distinct_faces(faces: Indices) -> Indices:
    """Which faces to keep: one of each set of three different vertices, in order of their vertices."""
    a, b, c = faces.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    middle = a + b + c - low - high
    first_edge = low * (faces.max(initial=0) + 1) + middle
    order = stable_order(high)
    order = order[stable_order(first_edge[order])]
    fresh = (np.diff(first_edge[order], prepend=-1) != 0) | (np.diff(high[order], prepend=-1) != 0)
    return order[fresh & ((low != middle) & (middle != high))[order]]


def flaps(mesh: Mesh) -> Mask:
    """Which faces hang by one edge from a surface that is whole without them."""
    loose = np.flatnonzero(mesh.touching(np.diff(mesh.vertex_faces.indptr) == 1))
    found = np.zeros(len(mesh.faces), bool)
    if len(loose):
        a, b, c = (mesh.vertex_faces[corner] for corner in mesh.faces[loose].T)
        found[loose] = (
            np.max([(one * other).sum(axis=1) for one, other in ((a, b), (b, c), (c, a))], axis=0) > 2
        )
    return found & ~found.all()


def twin_corners(mesh: Mesh) -> tuple[Indices, Indices, Mask]:
    """For each edge with exactly two faces, the corner that it starts from in each, and whether they clash.

    Corner c is `faces.flat[c]`. Faces that are wound against each other clash: both start from one vertex.
    """
    tails, heads = mesh.faces.ravel(), mesh.faces[:, [1, 2, 0]].ravel()
    keys = np.minimum(tails, heads) * len(mesh.points) + np.maximum(tails, heads)
    order = stable_order(keys)
    runs = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    twins = runs[:-1][np.diff(runs) == 2]
    one, other = order[twins], order[twins + 1]
    return one, other, tails[one] == tails[other]


def outward_faces(mesh: Mesh) -> Indices:
    """The faces wound alike across each two-sided edge, and each patch facing away from its centre."""
    faces, count = mesh.faces, len(mesh.faces)
    one, other, clash = twin_corners(mesh)
    one, other = one // 3, other // 3
    front, back = _sides(count, one, other, clash)
    if (front == back).any():
        from scipy.sparse.csgraph import minimum_spanning_tree

        # One twisted join makes a whole scan one-sided. The seam that this needs goes along the worst folds.
        normals = unit(mesh.area_vectors)
        folds = 2 - np.where(clash, -1, 1) * np.einsum("ij,ij->i", normals[one], normals[other])
        tree = minimum_spanning_tree(sparse.csr_array((folds, (one, other)), (count, count))).tocoo()
        kept = np.isin(one * count + other, tree.row.astype(np.int64) * count + tree.col)
        front, back = _sides(count, one[kept], other[kept], clash[kept])
    patch, sign = np.minimum(front, back), np.where(front <= back, 1, -1)
    centres = mesh.points.take(faces.T, axis=0).sum(axis=0)
    areas = np.maximum(np.bincount(patch, mesh.face_areas), 1e-300)
    middles = summed(patch, centres * mesh.face_areas[:, None], len(areas)) / areas[:, None]
    volumes = np.bincount(
        patch, sign * np.einsum("ij,ij->i", centres - middles.take(patch, axis=0), mesh.area_vectors)
    )
    turned, outward = np.flatnonzero(sign * np.where(volumes < 0, -1, 1)[patch] < 0), faces.copy()
    outward[turned] = faces[turned][:, [0, 2, 1]]
    return outward


def _sides(count: int, one: Indices, other: Indices, clash: Mask) -> Indices:
    """(2, count) a label for each face's front and back, shared by the sides that continue each other.

    `one` and `other` are neighbouring faces, which `clash` if they are wound against each other.
    """
    links = np.empty((2, len(one), 2), np.int64)
    links[0, :, 0], links[1, :, 0] = one, one + count
    links[0, :, 1], links[1, :, 1] = other + count * clash, other + count * ~clash
    return components(2 * count, links.reshape(-1, 2)).reshape(2, count)


def canonical_order(points: Floats, weights: Floats) -> Indices:
    """An order of centred points that depends on neither their numbering nor their rotation.

    Points are sorted along a direction built from the shape's own moments. Everything that depends on
    order later on, such as sampling and decimation, then repeats for a renumbered copy.
    """
    skew = unit((weights * np.einsum("ij,ij->i", points, points)) @ points)
    moment = (weights * (points @ skew) ** 2) @ points
    bend = unit(moment - (moment @ skew) * skew)
    return np.argsort(points @ (skew + 0.61 * bend + 0.37 * np.cross(skew, bend)), kind="stable")
