"""A coarse stand-in for a large mesh, good enough for soft shadows and for a view that is moving."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.cleaning import distinct_faces
from homolog.geometry.mesh import Mesh
from homolog.geometry.visibility import VIEWS, openness

DRAFT_FACES = 60_000  # a mesh with over twice as many gets a draft of about this many


@dataclass(frozen=True, eq=False)
class Draft:
    """Some of a mesh's `points`, joined by few `faces`; `stand_in` has the one that replaces each point."""

    points: Floats
    faces: Indices
    stand_in: Indices

    @staticmethod
    def of(mesh: Mesh) -> "Draft":
        """One vertex for each cell of a grid. A small mesh is its own draft."""
        stand_in = np.arange(len(mesh.points))
        if len(mesh.faces) <= 2 * DRAFT_FACES or not mesh.area > 0:
            return Draft(mesh.points, mesh.faces, stand_in)
        used = np.flatnonzero(mesh.mass > 0)
        cells = np.floor(mesh.points[used] / np.sqrt(3 * mesh.area / DRAFT_FACES)).astype(np.int64)
        _, first, which = np.unique(cells @ (1, 2**20, 2**40), return_index=True, return_inverse=True)
        stand_in[used] = used[first[which]]
        faces = stand_in[mesh.faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        return Draft(mesh.points, faces[distinct_faces(faces)], stand_in)

    def openness(self, *, views: int = VIEWS) -> Floats:
        """(n,) the ambient occlusion at each point's stand-in."""
        kept, rank = np.unique(self.stand_in, return_inverse=True)
        return openness(Mesh(self.points[kept], rank[self.faces]), views=views)[rank]
