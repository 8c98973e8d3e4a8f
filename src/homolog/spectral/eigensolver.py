"""The lowest eigenpairs of a stiffness matrix against a lumped mass, by shift-invert block Lanczos."""

import numpy as np
import scipy.linalg
from scipy import sparse

from homolog.arrays import Floats
from homolog.geometry.solver import factorize

BLOCK = 8
TOLERANCE = 1e-3  # on each Ritz pair's relative residual; an eigenvalue's error is about its square


def lowest_eigenpairs(
    stiffness: sparse.sparray, mass: Floats, k: int, *, shift: float | None = None
) -> tuple[Floats, Floats]:
    """The k smallest λ of `stiffness φ = λ mass φ`, ascending, and their (n, k) mass-orthonormal φ.

    `stiffness` is symmetric and positive semi-definite. The φ are good to single precision.
    `shift` is about a tenth of the last λ; by default it is estimated as for a Laplacian.
    """
    root = np.sqrt(mass)
    scaled = sparse.csr_array(sparse.diags_array(1 / root) @ stiffness @ sparse.diags_array(1 / root))
    vectors = _lanczos(scaled, k, shift) if len(mass) > 5 * k + 200 else _dense(scaled, k)
    values = _rayleigh(scaled, vectors)
    order = np.argsort(values, kind="stable")
    vectors = vectors.take(order, axis=1)
    vectors /= root[:, None].astype(np.float32)
    # Signs are arbitrary; fixing them by skewness makes them independent of the vertex order.
    skew = mass.astype(np.float32) @ (vectors * vectors * vectors)
    return np.maximum(values[order], 0), np.where(skew < 0, -vectors, vectors)


def _dense(matrix: sparse.csr_array, k: int) -> Floats:
    return scipy.linalg.eigh(matrix.toarray(), subset_by_index=(0, k - 1))[1].astype(np.float32)


def _rayleigh(matrix: sparse.csr_array, vectors: Floats) -> Floats:
    exact = vectors.astype(np.float64)
    return np.einsum("ij,ij->j", exact, matrix @ exact) / np.einsum("ij,ij->j", exact, exact)


def _lanczos(matrix: sparse.csr_array, k: int, shift: float | None) -> Floats:
    """(n, k) orthonormal lowest eigenvectors. Solves are in double precision, the Krylov basis in single."""
    n = matrix.shape[0]
    # About a tenth of λ_k, by Weyl's law. A smaller shift would let the first modes drown the last.
    shift = shift or 0.2 * k / np.sum(1 / np.maximum(matrix.diagonal(), 1e-300))
    inverse = factorize(matrix + shift * sparse.eye_array(n))
    rng = np.random.default_rng(0)
    krylov = np.empty((0, n), np.float32)
    projected = np.empty((0, 0))
    block = _orthonormal(inverse.solve(rng.standard_normal((n, BLOCK))).T)
    size, goal = 0, 2.6 * k + 8 * BLOCK
    while goal < n - 2 * BLOCK:
        extra = -(-int(goal - size) // BLOCK) * BLOCK
        krylov = np.pad(krylov, ((0, extra), (0, 0)))
        projected = np.pad(projected, (0, extra))
        while size < len(krylov):
            krylov[size : size + BLOCK] = block
            size += BLOCK
            image = inverse.solve(block.T).T.astype(np.float32, order="C")
            recent = slice(max(size - 2 * BLOCK, 0), size)
            overlap = image @ krylov[recent].T
            projected[size - BLOCK : size, recent] = overlap
            residual = image - overlap @ krylov[recent]
            block = _next_block(residual, krylov[:size], float(np.abs(overlap).max()), rng)
        ritz, mix = (part[..., ::-1] for part in np.linalg.eigh(projected))
        errors = np.linalg.norm((block @ residual.T) @ mix[-BLOCK:, :k], axis=0)
        if (errors < TOLERANCE * ritz[:k]).all() and _is_complete(matrix, ritz[:k], shift):
            return krylov.T @ mix[:, :k].astype(np.float32)
        goal = 1.15 * size
    return _dense(matrix, k)


def _is_complete(matrix: sparse.csr_array, ritz: Floats, shift: float) -> bool:
    """Only a cluster that fills the block can hide members. Sylvester's law of inertia then counts them."""
    if (ritz[BLOCK - 1 :] < (1 - 10 * TOLERANCE) * ritz[: 1 - BLOCK]).all():
        return True
    values = 1 / ritz - shift
    level = values[-1] - 1e-4 / ritz[-1]
    below = factorize(matrix - level * sparse.eye_array(matrix.shape[0])).pivots < 0
    return bool(below.sum() <= np.sum(values < level))


def _next_block(residual: Floats, krylov: Floats, scale: float, rng: np.random.Generator) -> Floats:
    """Orthonormal rows that span `residual` and are orthogonal to `krylov`."""
    exhausted = np.linalg.eigvalsh((residual @ residual.T).astype(np.float64))[0] < (1e-3 * scale) ** 2
    if exhausted:  # the space is nearly invariant: faint noise supplies the missing directions
        noise = rng.standard_normal(residual.shape, np.float32) * (1e-6 * scale / np.sqrt(krylov.shape[1]))
        residual = residual + noise
    for _ in range(3 if exhausted else 1):
        residual = _orthonormal(residual - (krylov @ residual.T).T @ krylov)
    return residual


def _orthonormal(rows: Floats) -> Floats:
    exact = rows.astype(np.float64)
    spread, axes = np.linalg.eigh(exact @ exact.T)
    return ((axes / np.sqrt(np.maximum(spread, 1e-15 * spread[-1]))).T @ exact).astype(np.float32)
