"""The rotation nearest to a matrix, for many matrices at once."""

import numpy as np

from homolog.arrays import Floats
from homolog.compute import inner_kernel, kernel
from homolog.lanes import load, root, store, where_less

BATCH = 16
# Each squaring halves the second singular value, as a share of the first, at which the answer is still exact.
SQUARINGS = 24


def nearest_rotations(matrices: Floats) -> Floats:
    """The proper rotation closest to each (n, 3, 3) matrix; for Σ moved ⊗ rest, the best-fitting one.

    It keeps their precision.
    """
    rotations = np.array(matrices.reshape(-1, 3, 3), np.result_type(matrices, np.float32), order="C")
    orthonormalize(rotations, rotations, SQUARINGS)
    return rotations


@kernel
def orthonormalize(matrices: Floats, rotations: Floats, squarings: int) -> None:
    """`nearest_rotations` for kernels, from and to the first three rows and columns of each matrix."""
    batch, size = np.empty((9, BATCH), matrices.dtype), matrices.shape[1]
    for first in range(0, len(rotations), BATCH):
        for i in range(BATCH):
            at = min(first + i, len(rotations) - 1) * size * size
            for row in range(3):
                entries = load(matrices, at + row * size, 3)
                for column in range(3):
                    batch[3 * row + column, i] = entries[column]
        _rotate_batch(batch, squarings)
        for i in range(min(BATCH, len(rotations) - first)):
            for row in range(3):
                for column in range(3):
                    rotations[first + i, row, column] = batch[3 * row + column, i]


@inner_kernel
def _rotate_batch(m: Floats, squarings: int) -> None:
    """Horn's method on (9, BATCH) entries, in place.

    The quaternion is the top eigenvector of a symmetric 4 × 4 matrix, and is found by repeated squaring.
    """
    xx, xy, xz = load(m, 0, BATCH), load(m, BATCH, BATCH), load(m, 2 * BATCH, BATCH)
    yx, yy, yz = load(m, 3 * BATCH, BATCH), load(m, 4 * BATCH, BATCH), load(m, 5 * BATCH, BATCH)
    zx, zy, zz = load(m, 6 * BATCH, BATCH), load(m, 7 * BATCH, BATCH), load(m, 8 * BATCH, BATCH)
    size = xx * xx + xy * xy + xz * xz + yx * yx + yy * yy + yz * yz + zx * zx + zy * zy + zz * zz
    lift = 0.7 * root(size) + 1e-30
    a, b, c, d = lift + xx + yy + zz + 1e-30, zy - yz, xz - zx, yx - xy
    e, f, g = lift + xx - yy - zz, xy + yx, xz + zx
    h, j, k = lift - xx + yy - zz, yz + zy, lift - xx - yy + zz
    for squaring in range(squarings):
        if squaring % 3 == 0:
            s = 1 / (a + e + h + k)
            a, b, c, d, e = a * s, b * s, c * s, d * s, e * s
            f, g, h, j, k = f * s, g * s, h * s, j * s, k * s
        a, b, c, d, e, f, g, h, j, k = (
            a * a + b * b + c * c + d * d,
            a * b + b * e + c * f + d * g,
            a * c + b * f + c * h + d * j,
            a * d + b * g + c * j + d * k,
            b * b + e * e + f * f + g * g,
            b * c + e * f + f * h + g * j,
            b * d + e * g + f * j + g * k,
            c * c + f * f + h * h + j * j,
            c * d + f * g + h * j + j * k,
            d * d + g * g + j * j + k * k,
        )
    # Every row is now a multiple of the eigenvector. The one with the largest diagonal is the most exact.
    top, w, x, y, z = a, a, b, c, d
    for diagonal, p, q, r, t in ((e, b, e, f, g), (h, c, f, h, j), (k, d, g, j, k)):
        w, x = where_less(top, diagonal, p, w), where_less(top, diagonal, q, x)
        y, z = where_less(top, diagonal, r, y), where_less(top, diagonal, t, z)
        top = where_less(top, diagonal, diagonal, top)
    s = 2 / (w * w + x * x + y * y + z * z)
    top_row = 1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)
    middle_row = s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)
    bottom_row = s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)
    for entry, values in enumerate(top_row + middle_row + bottom_row):
        store(m, entry * BATCH, values)
