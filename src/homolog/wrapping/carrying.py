"""From the template's proxy to its file: finer vertices, and the parts that were left out of the fit."""

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.alignment import fit_similarity, size_of
from homolog.geometry.cleaning import pieces
from homolog.geometry.mesh import Mesh, dots
from homolog.geometry.rotations import nearest_rotations
from homolog.geometry.surface import prepare
from homolog.maps.correspondence import Correspondence
from homolog.registration.hierarchy import MIRROR, Hierarchy
from homolog.registration.sliding.attachment import HELD
from homolog.spectral.laplacian import arap_of

BLOCK = 2048  # points at a time, in moving least squares
FOLLOWING = 100.0  # the data weight with which a part follows the space round it


def rest_points(shape: Hierarchy) -> Floats:
    """(n_file, 3) the file's vertices in the frame of the hierarchy."""
    points = shape.surface.to_working(shape.surface.shape.vertices)
    return MIRROR * points if shape.is_mirrored else points


def lift_points(shape: Hierarchy, points: Floats) -> Floats:
    """(n_file, 3) the file's vertices when the proxy is at `points`. Each keeps its offset from it."""
    spots = shape.surface.on_proxy
    offsets = rest_points(shape) - spots.sample(shape.mesh.points)
    rotations = spots.sample(shape.fine.rotations(points, rings=2))
    return spots.sample(points) + size_of(points, shape.mesh) * dots(rotations, offsets[:, None])


def pose_from_map(found: Correspondence) -> Floats:
    """(n_source, 3) the source drawn to where a map sends it, as rigidly as possible: a start for `wrap`."""
    shape = Hierarchy.of(prepare(found.source))
    shape = shape.mirror_image() if found.mirrored else shape
    places, rest = found.points[shape.surface.file_vertex], shape.mesh.points
    matched = ~np.isnan(places[:, 0])
    move = fit_similarity(rest[matched], places[matched])
    size = size_of(places, shape.mesh, matched)
    goals = np.where(matched[:, None], places, move(rest)) / size
    return size * lift_points(shape, shape.fine.deform(goals, 1000.0 * matched))


def carry_along(shape: Hierarchy, proxy: Floats, vertices: Floats, known: Mask) -> Floats:
    """The (n_file, 3) vertices, with those that are not `known` moved along with the `proxy`.

    A part that hangs on the known surface, such as a mouth bag, bends as little as it can. A separate piece,
    such as a tooth or an eyeball, moves rigidly with the surface round it.
    """
    clean, rest = shape.surface.clean, rest_points(shape)
    if known.all():
        return vertices
    moved, mesh = vertices.copy(), Mesh(rest, clean.mesh.faces)
    skin = shape.level(1000)
    around = skin.points, skin.pool(shape.fine, proxy), skin.mass
    moved[~known] = moving_least_squares(rest[~known], *around)
    piece = pieces(mesh)
    hangs = (np.bincount(piece, known) > 0)[piece]
    faces = mesh.faces[hangs[mesh.faces[:, 0]] & ~known[mesh.faces].all(axis=1)]
    if len(faces):
        used, size = np.unique(faces), size_of(proxy, shape.mesh)
        part = Mesh(size * rest, faces).part(faces)
        weights = np.where(known[used], HELD, FOLLOWING) / size**2
        moved[used] = np.where(known[used, None], moved[used], arap_of(part).deform(moved[used], weights))
    order = np.flatnonzero(~hangs & (mesh.mass > 0))
    order = order[np.argsort(piece[order], kind="stable")]
    for members in np.split(order, np.flatnonzero(np.diff(piece[order])) + 1) if len(order) else ():
        moved[members] = fit_similarity(rest[members], moved[members], mesh.mass[members])(rest[members])
    return np.where(known[:, None], moved, moved[clean.labels])


def moving_least_squares(queries: Floats, points: Floats, places: Floats, mass: Floats) -> Floats:
    """Each (m, 3) query moved by the similarity that best takes the (n, 3) points near it to their places."""
    products = (places[:, :, None] * points[:, None]).reshape(-1, 9)
    columns = np.column_stack([np.ones(len(points)), points, places, dots(points, points), products])
    moved = np.empty_like(queries)
    for first in range(0, len(queries), BLOCK):
        block = queries[first : first + BLOCK]
        squares = dots(block, block)[:, None] - 2 * block @ points.T + (columns[:, 7] + mass / 4)
        sums = (mass / (squares * squares)) @ columns
        _, here, there, spread, cross = np.split(sums / sums[:, :1], [1, 4, 7, 8], axis=1)
        cross = cross.reshape(-1, 3, 3) - there[:, :, None] * here[:, None]
        rotations = nearest_rotations(cross)
        scales = (rotations * cross).sum(axis=(1, 2)) / (spread[:, 0] - dots(here, here))
        moved[first : first + BLOCK] = there + scales[:, None] * dots(rotations, (block - here)[:, None])
    return moved
