"""The Laplace–Beltrami operator."""

from weakref import WeakKeyDictionary

import numpy as np
import robust_laplacian
from scipy import sparse

from homolog.arrays import Floats
from homolog.geometry.arap import Arap
from homolog.geometry.mesh import Mesh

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
    stiffness, mass = laplacian(mesh)
    weights = sparse.csr_array((-stiffness).maximum(1e-3 * (mesh.graph > 0)))
    weights.eliminate_zeros()
    return Arap(np.array(mesh.points), weights, np.maximum(mass, 1e-12))


def lumped_mass(mesh: Mesh) -> Floats:
    """The (n,) mass under which the eigenfunctions are orthonormal. It is not quite `mesh.mass`."""
    return laplacian(mesh)[1]
