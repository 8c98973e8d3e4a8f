"""What can be seen of a mesh from outside, and what is its interior."""

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.compute import in_parallel, kernel
from homolog.geometry.alignment import principal_axes
from homolog.geometry.cleaning import components, pieces
from homolog.geometry.depth import draw
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.vectors import spread_directions
from homolog.lanes import load

VIEWS = 96
LIFT = 1.0  # pixels off the surface, which keeps a vertex from shadowing itself
HIDDEN = 0.06  # the share of the sky that a hidden vertex sees at most
SUNKEN = 0.25  # and that a piece such as an eyeball sees on average
POCKET = 0.12  # a pocket's area over the square of its mouth's length. A disc has 0.08, and a contact less
LEAST_POCKET, LARGEST_CONTACT = 0.002, 0.15  # of the mesh's area


def openness(mesh: Mesh, *, views: int = VIEWS, pixels: int = 192) -> Floats:
    """(n,) ambient occlusion: the cosine-weighted share of the sky that each vertex's more open side sees.

    The mesh is drawn from `views` directions, `pixels` across.
    """
    return _sky_shares(mesh, np.eye(3), views, pixels)[0].max(axis=1)


def exposure(mesh: Mesh) -> Floats:
    """(n,) like `openness`, but rough, the same in any frame, and for the outer side of each piece alone."""
    (shares, drawn), piece = _sky_shares(mesh, principal_axes(mesh.points, mesh.mass), 24, 160), pieces(mesh)
    inside_out = np.bincount(piece, mesh.mass * (shares[:, 1] - shares[:, 0])) > 0
    # A wall may be thinner than the lift, but a piece that is behind one is never drawn.
    won, possible = (np.bincount(piece[mesh.faces[:, 0]], each, piece.max() + 1) for each in drawn)
    most = np.where(possible > 100, 3 * won / (possible + 1e-9), 1)[piece]
    return mesh.ring_means(np.minimum(np.where(inside_out[piece], shares[:, 1], shares[:, 0]), most))


def interior_faces(mesh: Mesh, exposed: Floats) -> Mask:
    """Which faces belong to a cavity, a pocket such as a mouth bag, or a piece that is sunk in another.

    Surface that is hidden only because a limb touches or pierces the body is not interior.
    """
    piece = pieces(mesh)
    seen = np.bincount(piece, mesh.mass * exposed)
    sunken = (seen < SUNKEN * np.bincount(piece, mesh.mass)) & (seen < seen.max())

    hidden = ~mesh.touching(exposed >= HIDDEN) & ~sunken[piece[mesh.faces[:, 0]]]
    patches, count = Mesh(mesh.points, mesh.faces[hidden]), len(mesh.points)
    patch = components(count, patches.edges)
    of_face, (tails, heads) = patch[patches.faces[:, 0]], patches.open_edges.T
    area = np.bincount(of_face, patches.face_areas, count)
    mouth = np.bincount(patch[tails], lengths(mesh.points[tails] - mesh.points[heads]), count)
    pocket = (area > np.minimum(POCKET * mouth**2, LARGEST_CONTACT * mesh.area)) & (
        area > LEAST_POCKET * mesh.area
    )
    for number in np.flatnonzero(pocket):
        own = of_face == number
        centres = mesh.points[patches.faces[own]].mean(axis=1)
        middle = np.average(centres, axis=0, weights=patches.face_areas[own])
        pocket[number] = np.sum((centres - middle) * patches.area_vectors[own]) < 0  # it faces its own middle
    return sunken[piece[mesh.faces[:, 0]]] | (hidden & pocket[patch[mesh.faces[:, 0]]])


def _sky_shares(mesh: Mesh, frame: Floats, views: int, pixels: int) -> tuple[Floats, Floats]:
    """(n, 2) the cosine-weighted share of the sky that each vertex's front and back see, in some frame.

    With it comes (2, f): the pixels that each face has been drawn on, and those of one side in the open.
    """
    points = mesh.points @ frame
    points -= [(axis.min() + axis.max()) / 2 for axis in points.T]
    zoom = (pixels / 2 - LIFT - 1) / (lengths(points).max() or 1.0)
    normals, faces = mesh.normals @ frame, np.array(mesh.faces)
    points = np.column_stack(
        [zoom * points, np.ones(len(points))]
    )  # so that one product turns and shifts them

    def light(directions: Floats) -> tuple[Floats, Floats]:
        sums, won = np.zeros((len(points), 2, 2)), np.zeros(len(faces))
        for back in directions:
            right = unit(np.cross(back, np.eye(3)[np.abs(back).argmin()]))
            axes = np.array([right, np.cross(back, right), -back]).T
            projected = points @ np.vstack([axes, (pixels / 2, pixels / 2, 100.0 * pixels)])
            depth, shown, _ = draw(projected, faces, (pixels, pixels))
            _expose(projected, normals, np.ascontiguousarray(axes), depth, sums)
            np.add.at(won, shown[shown >= 0], 1.0)
        return sums, won

    parts = in_parallel(light, np.array_split(spread_directions(views), 4))
    sums, won = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    unhidden = views / 4 * zoom**2 * mesh.face_areas
    return sums[..., 0] / np.maximum(sums[..., 1], 1e-12), np.array([won, unhidden])


@kernel
def _expose(projected: Floats, normals: Floats, axes: Floats, depth: Floats, sums: Floats) -> None:
    """Add the light from a view with these (3, 3) axes to the (n, side, [received, possible]) sums."""
    x, y, z = load(axes, 0, 3), load(axes, 3, 3), load(axes, 6, 3)
    for i in range(len(projected)):
        normal = normals[i, 0] * x + normals[i, 1] * y + normals[i, 2] * z
        side, weight = np.int64(normal[2] > 0), abs(normal[2])
        lifted = load(projected, 3 * i, 3) + LIFT * (1 - 2 * side) * normal
        sums[i, side, 0] += weight * (lifted[2] < depth[np.int64(lifted[1]), np.int64(lifted[0])])
        sums[i, side, 1] += weight
