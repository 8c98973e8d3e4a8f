"""New normals for a file whose vertices have moved."""

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape
from homolog.geometry.vectors import area_vectors, summed, unit
from homolog.io.shapes.motions import turned


def shared_normals(normals: Floats, users: Indices, before: Floats, shape: Shape) -> Floats:
    """Recompute (k, 3) normals, given the (f, 3) index of the one each corner uses (-1 for none).

    Each stays on the side of the surface it was on when the vertices were at `before`. One that no face
    gives a direction to is kept.
    """
    groups = np.where(users < 0, len(normals), users).T
    old, new = (
        np.sum([summed(corner, areas, len(normals) + 1)[:-1] for corner in groups], axis=0, dtype=float)
        for areas in (area_vectors(before, shape.faces), area_vectors(shape.vertices, shape.faces))
    )
    side = np.where(np.einsum("ij,ij->i", old, normals) < 0, -1, 1)[:, None]
    return np.where(new.any(axis=1, keepdims=True), side * unit(new), normals)


def vertex_normals(normals: Floats, before: Floats, shape: Shape) -> Floats:
    """Recompute (n, 3) normals. Copies of a vertex that shared a normal, as along a UV seam, still do."""
    if np.array_equal(before, shape.vertices):
        return normals
    if shape.is_cloud:
        return turned(normals, before, shape.vertices)
    rows = np.ascontiguousarray(np.hstack([before, normals]) + 0.0)  # adding zero makes -0.0 equal 0.0
    _, first, group = np.unique(rows.view("V48").ravel(), return_index=True, return_inverse=True)
    return shared_normals(normals[first], group[shape.faces], before, shape)[group]
