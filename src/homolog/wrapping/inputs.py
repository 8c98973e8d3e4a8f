"""What a user gives beside the two shapes, as arrays or as files: read, checked, and named in any error."""

import os
from collections.abc import Callable
from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import SettingsError, ShapeError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.rigs import read_bones, read_positions
from homolog.io.shapes.gltf.morphs import morph_targets
from homolog.tables import read_numbers
from homolog.wrapping.marking import marked_vertices

Given: TypeAlias = ArrayLike | PathLike

FITTED, FREE, PINNED, RIGID = 0, 1, 2, 3  # the values of a mask
SUM_TOLERANCE = 0.02  # weights stored as bytes or with two decimals miss one by up to this much


def checked_template(template: Shape) -> Shape:
    if _checked_shape(template, "template").is_cloud:
        raise ShapeError(f"{template.name}: a template needs faces; give a mesh, or use match for a cloud.")
    return template


def checked_stiffness(stiffness: float) -> float:
    if not (isinstance(stiffness, Real) and 0 <= stiffness < np.inf):
        raise SettingsError(
            f"stiffness cannot be {stiffness!r}; give 0 for the closest fit, up to 1 for nearly rigid."
        )
    return float(stiffness)


def checked_rig(shape: Shape, weights: Given, bones: Given) -> tuple[Floats, Floats]:
    """The shape's (n, b) weights, with each row's sum made exactly one, and its (b, 4, 4) bones."""
    shares, weights_name = _read(weights, "weights", read_numbers)
    matrices, bones_name = _read(bones, "bones", read_bones)
    shares, matrices = _weights(shares, weights_name, shape), _bones(matrices, bones_name)
    if shares.shape[1] != len(matrices):
        raise SettingsError(
            f"{bones_name}: there are {len(matrices)} bones, but the weights have {shares.shape[1]} columns; "
            "give one matrix for each column."
        )
    return shares, matrices


def checked_start(template: Shape, start: Given | Shape, *, kind: str = "start") -> Floats:
    """(n, 3) other positions of the template's vertices. An error calls them by their `kind`."""
    points, name = _read(start.vertices if isinstance(start, Shape) else start, kind, read_positions)
    if points.shape != template.vertices.shape:
        raise SettingsError(
            f"{name}: the {kind} has shape {points.shape}, but {template.name} has {len(template.vertices)} "
            "vertices; give x, y and z for each of them, in the same order."
        )
    return points


def checked_blend_shapes(template: Shape, given: Given | None) -> Floats:
    """(n, k, 3) each vertex's offsets in k blend shapes: those given, or those in the template's file."""
    count = len(template.vertices)
    if given is None:
        return morph_targets(template)
    offsets, name = _read(given, "blend_shapes", read_numbers)
    if offsets.ndim != 2 or len(offsets) != count or offsets.shape[1] % 3:
        raise SettingsError(
            f"{name}: the blend shapes have shape {offsets.shape}, but {template.name} has {count} vertices; "
            "give a row for each, with x, y and z of its offset in each blend shape."
        )
    return offsets.reshape(count, -1, 3)


def checked_masks(template: Shape, mask: Given | None, rigid: Given | None = None) -> tuple[Indices, Mask]:
    """(n,) `FITTED`, `FREE` or `PINNED` for each of the template's vertices, and (n,) which are rigid."""
    remedy = "give each vertex 0 to fit it, 1 to free it, 2 to pin it or 3 to keep it rigid."
    states, name = _mask(template, mask, "mask", RIGID, remedy)
    parts = _mask(template, rigid, "rigid", 1, "give each vertex 1 if it is rigid, and 0 if not.")[0] == 1
    if (both := np.flatnonzero(parts & (states == PINNED))).size:
        raise SettingsError(
            f"{name}: vertex {both[0]} (counting from 0) is pinned and also rigid; choose one."
        )
    if not np.isin(states, (FITTED, RIGID)).any():
        raise SettingsError(f"{name}: the mask leaves no vertex to fit; {remedy}")
    return np.where(states == RIGID, FITTED, states), parts | (states == RIGID)


def checked_mask(template: Shape, mask: Given | None) -> Indices:
    """(n,) `FITTED`, `FREE` or `PINNED` for each of the template's vertices."""
    return checked_masks(template, mask)[0]


def checked_scan_mask(scan: Shape, mask: Given) -> Mask:
    """(m,) which of the scan's vertices are ignored."""
    remedy = "give each vertex 1 to ignore it, or 0 to use it."
    values, name = _mask(_checked_shape(scan, "scan"), mask, "scan_mask", 1, remedy)
    if values.all():
        raise SettingsError(f"{name}: the mask leaves nothing of {scan.name}; {remedy}")
    return values == 1


def _mask(shape: Shape, given: Given | None, kind: str, most: int, remedy: str) -> tuple[Indices, str]:
    """(n,) whole numbers up to `most`, and what to call them. What is named or painted has a 1."""
    count = len(shape.vertices)
    if given is None:
        return np.zeros(count, np.int64), kind
    if (marked := marked_vertices(shape, given)) is not None:
        return marked.astype(np.int64), str(given)
    values, name = _read(given, kind, read_numbers)
    if values.shape not in ((count,), (count, 1), (1, count)):
        raise SettingsError(
            f"{name}: the mask has {values.size} values, but {shape.name} has {count} vertices; {remedy}"
        )
    if (odd := values[~np.isin(values, range(most + 1))]).size:
        raise SettingsError(f"{name}: the mask holds {odd[0]:g}; {remedy}")
    return values.ravel().astype(np.int64), name


def _checked_shape(shape: Shape, role: str) -> Shape:
    if not isinstance(shape, Shape):
        raise ShapeError(f"the {role} is a {type(shape).__name__}; give a Shape, as `homolog.load` returns.")
    return shape


def _read(given: Given, kind: str, reader: Callable[[PathLike], Floats]) -> tuple[Floats, str]:
    """Finite numbers, and what to call them: their file's path, or else their kind."""
    values, name = (reader(given), str(given)) if isinstance(given, str | os.PathLike) else (given, kind)
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"{name}: not an array of numbers; give a NumPy array or a file.") from error
    if not np.isfinite(array).all():
        raise SettingsError(f"{name}: some values are NaN or infinite; mend them.")
    return array, name


def _weights(shares: Floats, name: str, shape: Shape) -> Floats:
    count = len(shape.vertices)
    if shares.ndim != 2 or len(shares) != count:
        turned = shares.ndim == 2 and shares.shape[1] == count
        raise SettingsError(
            f"{name}: the weights have shape {shares.shape}, but {shape.name} has {count} vertices; "
            + ("transpose them." if turned else "give a row for each vertex and a column for each bone.")
        )
    sums = shares.sum(axis=1)
    if (off := np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)).size:
        raise SettingsError(
            f"{name}: the weights of vertex {off[0]} (counting from 0) sum to {sums[off[0]]:.4g}, "
            "not to one; divide each row by its sum."
        )
    if shares.min() < -SUM_TOLERANCE:
        raise SettingsError(
            f"{name}: vertex {shares.min(axis=1).argmin()} (counting from 0) has a negative weight; "
            "give weights from 0 to 1."
        )
    return shares / sums[:, None]


def _bones(matrices: Floats, name: str) -> Floats:
    if matrices.ndim != 3 or matrices.shape[1:] != (4, 4) or not len(matrices):
        raise SettingsError(
            f"{name}: the bones have shape {matrices.shape}; give a 4 × 4 matrix for each bone."
        )
    last_row = np.array([0.0, 0.0, 0.0, 1.0])
    if not np.allclose(matrices[:, 3], last_row, atol=1e-4):
        turned = np.allclose(matrices[:, :, 3], last_row, atol=1e-4)
        raise SettingsError(
            f"{name}: the last row of a bone's matrix is not 0 0 0 1; "
            + ("transpose each matrix." if turned else "give matrices that act on columns x, y, z, 1.")
        )
    if (flat := np.flatnonzero(np.linalg.matrix_rank(matrices[:, :3, :3]) < 3)).size:
        raise SettingsError(
            f"{name}: the matrix of bone {flat[0]} (counting from 0) is singular; "
            "give the identity for a bone that is not used."
        )
    return matrices
