"""The normals and tangents that a normal map is read against, by the rules of MikkTSpace."""

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.cleaning import welded_labels
from homolog.geometry.mesh import Mesh, lengths, summed, unit
from homolog.geometry.shape import Shape


def smooth_normals(shape: Shape) -> Floats:
    """(n, 3) unit normals, weighted by angle and smooth across seams, on the side that the faces wind to."""
    mesh = Mesh(shape.vertices, shape.faces)
    labels = welded_labels(mesh)
    shares = _angles(mesh)[..., None] * unit(mesh.area_vectors)[:, None]
    normals = unit(summed(labels[shape.faces].ravel(), shares.reshape(-1, 3), len(labels)))[labels]
    return np.where(normals.any(axis=1, keepdims=True), normals, (0.0, 0.0, 1.0))


def corner_tangents(shape: Shape, normals: Floats) -> Floats:
    """(f, 3, 4) unit tangents along u, with the sign that makes `sign * cross(normal, tangent)` follow v.

    Corners share a tangent where they share a place, a UV and a sign.
    """
    mesh = Mesh(shape.vertices, shape.faces)
    uv = np.zeros((len(shape.faces), 3, 2)) if shape.uv is None else np.nan_to_num(shape.uv)
    runs, steps = (each[:, 1:] - each[:, :1] for each in (shape.vertices[shape.faces], uv))
    signs = np.where(np.linalg.det(steps) < 0, -1.0, 1.0)
    along_u = signs[:, None] * (steps[:, 1, 1:] * runs[:, 0] - steps[:, 0, 1:] * runs[:, 1])
    normals, signs = normals[shape.faces].reshape(-1, 3), np.repeat(signs, 3)
    shares = _angles(mesh).reshape(-1, 1) * unit(_across(np.repeat(along_u, 3, axis=0), normals))
    keys = np.column_stack([welded_labels(mesh)[shape.faces].ravel(), uv.reshape(-1, 2) + 0.0, signs])
    groups = np.unique(keys.view("V32").ravel(), return_inverse=True)[1]
    tangents = summed(groups, shares, len(groups))[groups]
    any_way = _across(np.eye(3)[np.abs(normals).argmin(axis=1)], normals)
    tangents = unit(np.where(lengths(tangents)[:, None] > 1e-9, tangents, any_way))
    return np.column_stack([tangents, signs]).reshape(-1, 3, 4)


def _across(vectors: Floats, normals: Floats) -> Floats:
    return vectors - normals * np.einsum("ij,ij->i", vectors, normals)[:, None]


def _angles(mesh: Mesh) -> Floats:
    """(f, 3) the angle at each corner."""
    corners = mesh.points[mesh.faces]
    onward = unit(np.roll(corners, -1, axis=1) - corners)
    return np.arccos(np.clip(-np.einsum("fci,fci->fc", onward, np.roll(onward, 1, axis=1)), -1, 1))
