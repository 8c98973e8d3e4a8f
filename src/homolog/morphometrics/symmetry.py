"""Bilateral symmetry: whether a mean shape has it, and how far a specimen departs from it."""

import numpy as np
from scipy.spatial import KDTree

from homolog.arrays import Floats, Indices
from homolog.geometry.alignment import fit_similarity, principal_axes
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.morphometrics.instances import Instance
from homolog.morphometrics.procrustes import MIRROR, procrustes_distance, rms_radius
from homolog.transfer.locator import Locator

SAMPLES, STEPS = 500, 20
SYMMETRIC = 0.02  # the RMS gap to its mirror image, over its RMS radius, up to which a shape is symmetric


def mirror_image_on(shape: Shape) -> Floats | None:
    """(v, 3) the vertices of a mesh, reflected in its plane of symmetry; None if it has none."""
    gap, image = min(_reflections(shape), key=lambda reflection: reflection[0])
    return image if gap <= SYMMETRIC else None


def asymmetry(instance: Instance, rows: Indices, opposites: Spots) -> float:
    """The Procrustes distance from some vertices to their mirror image, with left and right relabelled."""
    points = instance.points
    return procrustes_distance(MIRROR * opposites[rows].sample(points), points[rows])


def _reflections(shape: Shape) -> list[tuple[float, Floats]]:
    """The mirror image in each principal plane, brought closer by ICP, with the gap that is left."""
    points, mass = shape.vertices, Mesh(shape.vertices, shape.faces).mass
    some = np.random.default_rng(0).choice(len(points), SAMPLES, p=mass / mass.sum())
    tree, locator, found = KDTree(points), Locator(shape), []
    for normal in principal_axes(points, mass).T:
        image = points - 2 * np.outer((points - mass @ points / mass.sum()) @ normal, normal)
        moved = image[some]
        for _ in range(STEPS):
            partners = locator.walk(moved, tree.query(moved)[1]).sample(points)
            moved = fit_similarity(moved, partners)(moved)
        gap = np.sqrt(np.mean(lengths(moved - partners) ** 2)) / rms_radius(points[some])
        found.append((float(gap), fit_similarity(image[some], moved)(image)))
    return found
