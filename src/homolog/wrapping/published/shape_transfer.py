"""Step 6 of the garment paper: from aligned embeddings to positions on the scan."""

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.solver import factorize

NEIGHBORS = 4
BOUNDARY_WEIGHT = 2.5


def transferred_shape(template: Mesh, scan: Mesh, on_template: Floats, on_scan: Floats) -> Floats:
    """The template's (n, 3) positions on the scan, given (n, d) and (m, d) embeddings in one space.

    Each vertex asks for the inverse-distance mean of its nearest scan vertices, and for the uniform-Laplacian
    coordinates of the nearest one. A sparse least-squares solve grants both at equal weight.
    """
    close = _several_nearest(on_template.astype(np.float32), on_scan.astype(np.float32))
    weights = 1 / (lengths(on_scan[close] - on_template[:, None]) + 1e-12)
    weights *= BOUNDARY_WEIGHT ** (scan.on_boundary[close] * (1 + template.on_boundary[:, None]))
    places = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), scan.points[close])
    details = (_uniform_laplacian(scan) @ scan.points)[close[:, 0]]
    laplacian = _uniform_laplacian(template)
    system = sparse.eye_array(len(places)) + laplacian.T @ laplacian
    return factorize(system).solve(places + laplacian.T @ details)


def _several_nearest(queries: Floats, points: Floats) -> Indices:
    """(n, 4) the nearest points, nearest first, in more dimensions than suit a tree."""
    sizes, count = 0.5 * np.einsum("ij,ij->i", points, points), min(NEIGHBORS, len(points))
    found = np.empty((len(queries), count), np.int64)
    for start in range(0, len(queries), 256):
        closeness = queries[start : start + 256] @ points.T - sizes
        for rank in range(count):
            best = found[start : start + 256, rank] = closeness.argmax(axis=1)
            closeness[np.arange(len(best)), best] = -np.inf
    return found


def _uniform_laplacian(mesh: Mesh) -> sparse.csr_array:
    """Each vertex less the mean of its neighbours."""
    links = sparse.csr_array(mesh.graph > 0, dtype=float)
    return sparse.eye_array(len(mesh.points)) - sparse.diags_array(1 / links.sum(axis=1)) @ links
