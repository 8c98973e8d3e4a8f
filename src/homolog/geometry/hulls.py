"""A closed surface for a cloud so sparse that its limbs are no thicker than the gaps between its points."""

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.alignment import principal_axes
from homolog.geometry.cleaning import outward_faces, pieces
from homolog.geometry.mesh import Mesh
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.proxy import decimate

# In units of the distance from a point to its fourth nearest.
BALL, LARGE_BALL = 1.25, 2.0  # the first reaches between limbs, and the second never slips into the trunk
THINNEST = 0.3  # the radius that is left to a line of points
CELL = 0.3
MOST_CELLS = 160  # along a side


def rolling_ball_mesh(points: Floats, vertices: int) -> Mesh:
    """The smoothed surface that a ball traces as it rolls over the (n, 3) points from outside."""
    import igl
    from scipy import ndimage

    gap, axes = (
        float(np.median(k_nearest(queries=points, points=points, k=5)[0][:, -1])),
        principal_axes(points),
    )
    upright = points @ axes
    cell = max(CELL * gap, np.ptp(upright, axis=0).max() / MOST_CELLS)
    corner = upright.min(axis=0) - LARGE_BALL * gap - 3 * cell
    counts = np.ceil((upright.max(axis=0) + LARGE_BALL * gap + 3 * cell - corner) / cell).astype(int)
    empty = np.ones(counts, bool)
    empty[tuple(np.round((upright - corner) / cell).astype(int).T)] = False
    clearance = cell * ndimage.distance_transform_edt(empty)

    def depth_under(ball: float, core: Mask | bool) -> Floats:
        swollen = ndimage.binary_fill_holes((clearance < ball * gap) | core)
        return np.asarray(cell * ndimage.distance_transform_edt(swollen) - ball * gap)

    depth = ndimage.gaussian_filter(depth_under(BALL, depth_under(LARGE_BALL, False) > 0), 0.7)
    grid = corner + cell * np.indices(counts).reshape(3, -1, order="F").T
    places, faces, _ = igl.marching_cubes(-THINNEST * gap - depth.ravel("F"), grid, *map(int, counts))
    mesh = Mesh(places @ axes.T, faces)
    piece = pieces(mesh)[faces[:, 0]]
    mesh = mesh.part(faces[piece == np.bincount(piece, mesh.face_areas).argmax()])
    size, smooth = np.sqrt(mesh.area), mesh.ring_means(mesh.ring_means(mesh.points))
    mesh = decimate(Mesh(smooth / size, mesh.faces), vertices)
    return Mesh(size * mesh.points, outward_faces(mesh))
