"""Rows of vectors. This needs only NumPy, so that reading a file does not import SciPy."""

import numpy as np

from homolog.arrays import Floats, Indices

CHUNK = 8192  # rows whose temporary arrays stay in the processor's cache


def dots(one: Floats, other: Floats) -> Floats:
    """The dot product of each pair of vectors along the last axis."""
    return np.einsum("...i,...i->...", one, other)


def tangent_part(vectors: Floats, normals: Floats) -> Floats:
    return vectors - dots(vectors, normals)[..., None] * normals


def lengths(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Each vector at length one; a zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), np.finfo(vectors.dtype).tiny)[..., None]


def summed(groups: Indices, values: Floats, count: int) -> Floats:
    """(count, d) sums of the rows of (n, d) `values` that fall in each group."""
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def stable_order(keys: Indices) -> Indices:
    """The stable `argsort` of whole numbers from 0. A sort with their places packed in is far faster."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys.astype(np.int64, copy=False) << bits | np.arange(len(keys))) & (2**bits - 1)


def area_vectors(points: Floats, faces: Indices) -> Floats:
    """(f, 3) the normals of (f, 3) triangles, each as long as its triangle is large."""
    vectors = np.empty((len(faces), 3), np.result_type(points, 0.5))
    for first in range(0, len(faces), CHUNK):
        a, b, c = (points.take(corner, axis=0) for corner in faces[first : first + CHUNK].T)
        vectors[first : first + CHUNK] = np.cross(b - a, c - a) / 2
    return vectors


def spread_directions(count: int) -> Floats:
    """(count, 3) unit vectors evenly spread over the sphere, on a Fibonacci spiral."""
    height = 1 - (2 * np.arange(count) + 1) / count
    turn, ring = np.pi * (3 - np.sqrt(5)) * np.arange(count), np.sqrt(1 - height**2)
    return np.column_stack([ring * np.sin(turn), height, ring * np.cos(turn)])
