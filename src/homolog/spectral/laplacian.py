"""The Laplace–Beltrami operator."""

from weakref import WeakKeyDictionary

import numpy as np
import robust_laplacian
from scipy import sparse

from homolog.arrays import Floats
from homolog.geometry.arap import Arap
from homolog.geometry.mesh import Mesh, dots

# A mesh is as good as Delaunay if no weight is so large, and the negative ones sum to so little a vertex.
SLIVER, FEW_FLIPS = 1e3, 0.001

_known: WeakKeyDictionary[Mesh, tuple[sparse.csr_array, Floats]] = WeakKeyDictionary()


def laplacian(mesh: Mesh) -> tuple[sparse.csr_array, Floats]:
    """The (n, n) stiffness matrix and (n,) lumped mass of Sharp and Crane's tufted Laplacian.

    Its edge weights are never negative, whatever the triangles' quality and however they meet.
    It is computed once for each mesh, and shared.
    """
    if mesh not in _known:
        stiffness, mass = robust_laplacian.mesh_laplacian(mesh.points, mesh.faces)
        _known[mesh] = sparse.csr_array(stiffness), mass.diagonal()
    return _known[mesh]


def arap_of(mesh: Mesh) -> Arap:
    """The mesh as a surface that resists deformation, with the Laplacian's weights.

    Every edge keeps a faint weight, so that a walk along the edges can reach each neighbour.
    """
    cotangents = _cotangent_weights(mesh)
    if np.abs(cotangents.data).max(initial=0) < SLIVER and cotangents.data.clip(
        max=0
    ).sum() > -FEW_FLIPS * len(mesh.points):
        mass = mesh.mass  # the library would change next to nothing, and holds the GIL for a long while
    else:
        stiffness, mass = laplacian(mesh)
        cotangents = -stiffness
    weights = sparse.csr_array(cotangents.maximum(1e-3 * (mesh.graph > 0)))
    weights.eliminate_zeros()
    return Arap(np.array(mesh.points), weights, np.maximum(mass, 1e-12))


def _cotangent_weights(mesh: Mesh) -> sparse.csr_array:
    """(n, n) on the mesh's own edges. They are the tufted Laplacian's if none is negative."""
    corners = mesh.points.take(mesh.faces.T, axis=0)
    sides = np.roll(corners, -1, axis=0) - corners
    halves = dots(sides, np.roll(sides, 1, axis=0)) / np.minimum(-4 * mesh.face_areas, -1e-100)
    ends = (np.roll(mesh.faces.T, turn, axis=0).ravel().astype(np.int32) for turn in (1, 2))
    one_way = sparse.csr_array((halves.ravel(), tuple(ends)), (len(mesh.points),) * 2)
    return one_way + one_way.T


def lumped_mass(mesh: Mesh) -> Floats:
    """The (n,) mass under which the eigenfunctions are orthonormal. It is not quite `mesh.mass`."""
    return laplacian(mesh)[1]
