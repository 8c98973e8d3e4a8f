"""Surfaces through rings of points, and setting them into a mesh."""

from dataclasses import dataclass

import igl
import numpy as np
from scipy.spatial.distance import cdist

from homolog.arrays import Floats, Indices
from homolog.geometry.mesh import Mesh, lengths


@dataclass(frozen=True, eq=False)
class Loft:
    """(r, k, 3) rings, the last of which is closed by a fan. Seen from outside they run anticlockwise.

    Attributes:
        outer: how many of the rings, from the first, can be seen from outside.
    """

    rings: Floats
    outer: int

    @property
    def mesh(self) -> Mesh:
        """The rings' points in order, and then the middle of the fan."""
        count, around = self.rings.shape[:2]
        here = np.arange(count * around).reshape(count, around)
        ahead = np.roll(here, -1, axis=1)
        faces = [
            (here[:-1], ahead[:-1], ahead[1:]),
            (here[:-1], ahead[1:], here[1:]),
            (here[-1], ahead[-1], np.full(around, here.size)),
        ]
        points = np.vstack([*self.rings, self.rings[-1].mean(axis=0)])
        return Mesh(points, np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in faces]))

    def mirror_image(self) -> "Loft":
        return Loft(self.rings[:, ::-1] * (-1, 1, 1), self.outer)


def union(*meshes: Mesh) -> Mesh:
    """The meshes as one, their vertices in the order given."""
    firsts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    faces = [first + mesh.faces for first, mesh in zip(firsts, meshes, strict=True)]
    return Mesh(np.vstack([mesh.points for mesh in meshes]), np.vstack(faces))


def graft(mesh: Mesh, loft: Loft) -> Mesh:
    """The mesh with the loft in place of the faces under its first ring, which is oval and lies on the mesh.

    The loft's vertices come last. Those that it replaces keep their numbers, and belong to no face.
    """
    ring = loft.rings[0]
    axes = np.linalg.svd(ring - ring.mean(axis=0), full_matrices=False)[2]
    outline, points = ((each - ring.mean(axis=0)) @ axes.T for each in (ring, mesh.points))
    bearings, round_ring = (np.arctan2(each[:, 1], each[:, 0]) for each in (points, outline))
    reach = np.interp(bearings, round_ring, lengths(outline[:, :2]), period=2 * np.pi)
    covered = (lengths(points[:, :2]) < 1.08 * reach) & (np.abs(points[:, 2]) < 0.8 * reach.max())
    touched = np.isin(np.arange(len(covered)), mesh.faces[covered[mesh.faces].any(axis=1)])
    replaced = touched[mesh.faces].all(axis=1)
    rim = igl.boundary_loop(mesh.faces[replaced])
    whole = union(Mesh(mesh.points, mesh.faces[~replaced]), loft.mesh)
    seam = _strip(whole.points, rim, len(mesh.points) + np.arange(len(ring)))
    return Mesh(whole.points, np.vstack([whole.faces, seam]))


def _strip(points: Floats, outer: Indices, inner: Indices) -> Indices:
    """Triangles between two loops that run the same way. Each outer edge joins the inner point nearest it."""
    ahead, count = np.roll(outer, -1), len(inner)
    nearest = cdist((points[outer] + points[ahead]) / 2, points[inner]).argmin(axis=1)
    steps = np.maximum.accumulate(np.unwrap(nearest, period=count)).clip(max=nearest[0] + count)
    passed = nearest[0] + np.arange(count)
    apexes = ahead[np.searchsorted(steps, passed, side="right") - 1]
    return np.vstack(
        [
            np.c_[outer, ahead, inner[steps % count]],
            np.c_[apexes, inner[(passed + 1) % count], inner[passed % count]],
        ]
    )
