"""A mesh or a point cloud, numbered as its file numbers it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import ShapeError
from homolog.geometry.vectors import summed

MAX_VERTICES = 20_000_000
MAX_COORDINATE = 1e30  # fingerprints, pages and many formats hold 32-bit numbers
_WIDEST_HOLE = 100  # rings of missing vertices


@dataclass(frozen=True, eq=False)
class Material:
    """The look of some faces.

    `color` is sRGB from 0 to 1. `texture` is the content of an image file (PNG, JPEG, ...), not yet decoded.
    """

    name: str = ""
    color: tuple[float, float, float] | None = None
    texture: bytes | None = None


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Shape:
    """A triangle mesh or, with no faces, a point cloud. Its arrays are read-only copies.

    Attributes:
        vertices: (n, 3) finite positions, in any unit.
        missing: (n,) which vertices were given as NaN or infinite, or marked so. They get no match, and
            their rows of `vertices` are stand-ins: the middle of their neighbours, or a copy of a vertex.
        faces: (f, 3) 0-based vertex indices; (0, 3) for a cloud.
        colors: (n, 3) sRGB from 0 to 1, or None. Integer input is read as 0 to 255.
        uv: (f, 3, 2) texture coordinates of each face's corners, with v pointing up and NaN where a face
            has none; or None.
        materials: the materials that `face_materials` points into.
        face_materials: (f,) index of each face's material, -1 for none; or None.
        name: what error messages call the shape; for a loaded shape, its path.
        original: the reader's record of the rest of the file, from which `save` gives it back.
        former_fingerprint: the one in maps from Homolog 0.1.0, if that read the file's positions otherwise.
    """

    vertices: Floats
    missing: Mask
    faces: Indices
    colors: Floats | None
    uv: Floats | None
    materials: tuple[Material, ...]
    face_materials: Indices | None
    name: str
    original: object
    former_fingerprint: str | None

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | None = None,
        *,
        missing: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        uv: ArrayLike | None = None,
        materials: Sequence[Material] = (),
        face_materials: ArrayLike | None = None,
        name: str = "shape",
        original: object = None,
        former_fingerprint: str | None = None,
    ) -> None:
        def checked(what: str, values: Any, check: Callable[..., NDArray[Any]], *sizes: int) -> Any:
            if values is None:
                return None
            try:
                array = check(np.asarray(values), *sizes)
            except (ValueError, TypeError) as error:
                raise ShapeError(f"{name}: bad {what}: {error}") from error
            array.flags.writeable = False
            return array

        points = checked("vertices", np.empty((0, 3)) if vertices is None else vertices, _vertices)
        triangles = checked("faces", () if faces is None else faces, _faces, len(points))
        gaps = checked("vertices", points, lambda values: _missing(values, triangles, missing))
        if gaps.any():
            points = checked("vertices", _with_stand_ins(points, gaps, triangles), _vertices)
        vars(self).update(
            vertices=points,
            missing=gaps,
            faces=triangles,
            colors=checked("colours", colors, _colors, len(points)),
            uv=checked("UVs", uv, _uv, len(triangles)),
            materials=tuple(materials),
            face_materials=checked("materials", face_materials, _materials, len(triangles), len(materials)),
            name=name,
            original=original,
            former_fingerprint=former_fingerprint,
        )

    def __repr__(self) -> str:
        return f"Shape({self.name!r}, {len(self.vertices)} vertices, {len(self.faces)} faces)"

    @property
    def is_cloud(self) -> bool:
        """Whether it has no faces."""
        return len(self.faces) == 0

    @property
    def known_vertices(self) -> Floats:
        """(n, 3) the positions, with NaN for the vertices that are `missing`."""
        return np.where(self.missing[:, None], np.nan, self.vertices) if self.missing.any() else self.vertices

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the positions and triangles, which ties a stored map to its shapes."""
        return fingerprint_of(self.vertices, self.faces)

    def with_vertices(self, vertices: ArrayLike) -> "Shape":
        """The same shape, with all that its file held, at new (n, 3) positions. Missing vertices stay so."""
        if np.shape(vertices) != self.vertices.shape:
            raise ShapeError(
                f"{self.name}: new positions have shape {np.shape(vertices)}; "
                f"give one row for each vertex, {self.vertices.shape}."
            )
        moved = Shape(
            vertices,
            self.faces,
            missing=self.missing,
            colors=self.colors,
            uv=self.uv,
            materials=self.materials,
            face_materials=self.face_materials,
            name=self.name,
            original=self.original,
        )
        if (lost := moved.missing & ~self.missing).any():
            raise ShapeError(
                f"{self.name}: the new position of vertex {lost.argmax()} (counting from 0) is NaN or "
                "infinite; give it a place."
            )
        return moved


def fingerprint_of(vertices: Floats, faces: Indices) -> str:
    digest = hashlib.sha256(vertices.astype("<f4").tobytes())
    digest.update(faces.astype("<i4").tobytes())
    return digest.hexdigest()


def _vertices(values: NDArray[Any]) -> Floats:
    if values.ndim != 2 or values.shape[1] != 3 or len(values) == 0:
        raise ValueError(f"found an array of shape {values.shape}; give at least one row of x, y and z.")
    if len(values) > MAX_VERTICES:
        raise ValueError(f"{len(values):,} is over the limit of {MAX_VERTICES:,}; decimate the shape.")
    points = values.astype(np.float64, order="C")
    reach = np.maximum(-points.min(), points.max())
    if not reach <= MAX_COORDINATE:
        far = (np.abs(points) > MAX_COORDINATE).any(axis=1) & np.isfinite(points).all(axis=1)
        if far.any():
            raise ValueError(f"vertex {far.argmax()} (counting from 0) is beyond 1e30; mend or remove it.")
    if 0 < reach < 1 / MAX_COORDINATE:
        raise ValueError("all lie within 1e-30 of the origin; scale the shape up.")
    return points


def _missing(points: Floats, faces: Indices, given: Any) -> Mask:
    """The vertices that are not finite, and those of a mask that may be None."""
    if np.isfinite(points.min()) and np.isfinite(points.max()) and not np.any(given):
        return np.zeros(len(points), bool)
    missing = np.asarray(~np.isfinite(points).all(axis=1))
    missing |= np.asarray(given, bool) if np.any(given) else False
    spoilt, kind = (missing[faces].any(axis=1), "faces") if len(faces) else (missing, "points")
    if spoilt.mean() >= 0.5:
        raise ValueError(
            f"vertex {missing.argmax()} (counting from 0) is NaN or infinite, and such vertices spoil "
            f"{spoilt.mean():.0%} of the {kind}; mend or remove them."
        )
    return missing


def _with_stand_ins(points: Floats, missing: Mask, faces: Indices) -> Floats:
    """Close each hole from its rim inwards. A vertex that this does not reach copies the one before it."""
    points, unplaced = points.copy(), missing.copy()
    edges = faces[missing[faces].any(axis=1)][:, [0, 1, 1, 2, 2, 0, 1, 0, 2, 1, 0, 2]].reshape(-1, 2)
    for _ in range(_WIDEST_HOLE):
        edges = edges[unplaced[edges[:, 0]]]
        inner, outer = edges[~unplaced[edges[:, 1]]].T
        rim, which, counts = np.unique(inner, return_inverse=True, return_counts=True)
        points[rim], unplaced[rim] = summed(which, points[outer], len(rim)) / counts[:, None], False
    return points[np.maximum.accumulate(np.where(unplaced, unplaced.argmin(), np.arange(len(points))))]


def _faces(values: NDArray[Any], n_vertices: int) -> Indices:
    if values.size == 0:
        return np.empty((0, 3), np.int64)
    if values.ndim != 2 or values.shape[1] != 3:
        raise ValueError(f"found an array of shape {values.shape}; give three vertex indices a row.")
    if values.dtype.kind not in "iu" and not np.array_equal(values, np.round(values)):
        raise ValueError("some indices are not whole numbers; give vertex indices.")
    if values.min() < 0 or values.max() >= n_vertices:
        stray = values.min() if values.min() < 0 else values.max()
        raise ValueError(f"one uses vertex {stray}, but they run from 0 to {n_vertices - 1}; mend the face.")
    return values.astype(np.int64, order="C")


def _colors(values: NDArray[Any], n_vertices: int) -> Floats:
    if values.shape not in ((n_vertices, 3), (n_vertices, 4)):
        raise ValueError(f"found an array of shape {values.shape}; give RGB for {n_vertices} vertices.")
    colors = values[:, :3].astype(np.float64)
    if not np.isfinite(colors).all():
        raise ValueError("some are NaN or infinite; mend or remove them.")
    return colors / 255 if values.dtype.kind in "iu" else colors


def _uv(values: NDArray[Any], n_faces: int) -> Floats:
    if values.shape != (n_faces, 3, 2):
        raise ValueError(f"found an array of shape {values.shape}; give {(n_faces, 3, 2)}, a pair a corner.")
    return values.astype(np.float64)


def _materials(values: NDArray[Any], n_faces: int, n_materials: int) -> Indices:
    if values.shape != (n_faces,) or ((values < -1) | (values >= n_materials)).any():
        raise ValueError(f"give each of the {n_faces} faces an index from -1 to {n_materials - 1}.")
    return values.astype(np.int64)
