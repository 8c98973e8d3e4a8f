"""What a page can measure of any result, with no truth: the shapes' extent, strain, and a wrap's gap."""

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.mesh import lengths
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape
from homolog.transfer.locator import Locator

SAMPLES = 6000
MOST_PATCHES = 6000
CLOUD_NEIGHBORS = 6
CLOUD_REACH = 1.5  # in spacings, how far to its side a cloud's point stands for the surface


def size_of(locator: Locator) -> float:
    """The square root of the area."""
    shape = locator.shape
    area = locator.spacing**2 * len(shape.vertices) if shape.is_cloud else locator.mesh.area
    return float(np.sqrt(area)) if 0 < area < np.inf else 1.0


def seen_vertices(shape: Shape) -> Indices:
    """The vertices that are to be in view. Unused ones and a cloud's strays are not."""
    if not shape.is_cloud:
        return np.flatnonzero(np.bincount(shape.faces.ravel()))
    far = lengths(shape.vertices - np.median(shape.vertices, axis=0))
    return np.flatnonzero(far <= 1.5 * np.quantile(far, 0.95))


def samples_of(locator: Locator) -> Floats:
    """(k, 3) points spread evenly over a shape, at unit area."""
    shape, rng = locator.shape, np.random.default_rng(0)
    if shape.is_cloud or not locator.mesh.area > 0:
        return shape.vertices[rng.permutation(seen_vertices(shape))[:SAMPLES]] / size_of(locator)
    faces = rng.choice(len(shape.faces), SAMPLES, p=locator.mesh.face_areas / locator.mesh.area)
    corners = shape.vertices[shape.faces[faces]]
    return np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(3), SAMPLES), corners) / size_of(locator)


def gaps(points: Floats, locator: Locator) -> Floats:
    """(p,) the distance of each point from a shape's surface, which passes between a cloud's points."""
    spots = locator.closest(points)
    offsets = points - spots.sample(locator.shape.vertices)
    if not locator.shape.is_cloud:
        return lengths(offsets)
    heights = np.abs(np.einsum("ij,ij->i", offsets, locator.normals(spots)))
    aside = np.sqrt(np.maximum(lengths(offsets) ** 2 - heights**2, 0))
    return np.hypot(heights, np.maximum(aside - CLOUD_REACH * locator.spacing, 0))


def strain(locator: Locator, images: Floats, *, grain: float) -> Floats:
    """(n,) how much longer or shorter the shape's lengths are at the (n, 3) `images`, a common scale aside.

    It is 0 for no change, and 1 where lengths double or halve; NaN where an image is. Lengths run between the
    centres of patches at least `grain` wide, in the images' units, so that rounding to vertices is no strain.
    """
    points, known = locator.shape.vertices, ~np.isnan(images[:, 0])
    if not locator.shape.is_cloud:
        known &= locator.mesh.mass[locator.labels] > 0
    values = np.full(len(points), np.nan)
    if known.sum() < 2:
        return values
    scale = np.sqrt(images[known].var(axis=0).sum() / (points[known].var(axis=0).sum() or 1.0))
    count = known.mean() * (scale * size_of(locator) / grain) ** 2 if grain else MOST_PATCHES
    patches = _patches(locator, known, int(np.clip(count, 30, MOST_PATCHES)))
    sizes = np.bincount(patches[known])
    before, after = (
        np.column_stack([np.bincount(patches[known], column) / sizes for column in each[known].T])
        for each in (points, images)
    )
    links = _links(locator, patches, known)
    if not links.nnz:
        return values
    rest, now = (lengths(each[links.row] - each[links.col]) for each in (before, after))
    now = now / (np.median(now / np.maximum(rest, 1e-300)) or scale or 1.0)
    change, shorter = (
        np.bincount(links.row, each, len(sizes)) for each in (abs(now - rest), np.minimum(now, rest))
    )
    with np.errstate(invalid="ignore"):
        own = change / np.maximum(shorter, 0.01 * change)
    values[known] = _blend(np.nan_to_num(own), before, links, points[known], patches[known])
    return np.where(np.isnan(own[patches]), np.nan, values)


def _patches(locator: Locator, known: Mask, count: int) -> Indices:
    """(n,) for each vertex, which of up to `count` patches of about equal area it is in."""
    weights = known * (1.0 if locator.shape.is_cloud else locator.mesh.mass)
    candidates, chosen = np.flatnonzero(weights), np.zeros(len(known), bool)
    # A weighted draw without replacement: the first to arrive, each at a rate that is its weight.
    arrivals = np.random.default_rng(0).exponential(size=len(candidates)) / weights[candidates]
    chosen[candidates[np.argsort(arrivals)[:count]] if len(candidates) else known] = True
    return (np.cumsum(chosen) - 1)[locator.nearest_among(chosen)]


def _links(locator: Locator, patches: Indices, known: Mask) -> sparse.coo_array:
    """The symmetric matrix with an entry for each two patches whose known vertices touch."""
    points = locator.shape.vertices
    if locator.shape.is_cloud:
        near = k_nearest(queries=points, points=points, k=min(CLOUD_NEIGHBORS, len(points)))[1]
        edges = np.column_stack([np.repeat(np.arange(len(points)), near.shape[1]), near.ravel()])
    else:
        edges = locator.mesh.edges
    ends = patches[edges[known[edges].all(axis=1)]]
    ends = ends[ends[:, 0] != ends[:, 1]]
    one_way = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), (patches[known].max() + 1,) * 2)
    return (one_way + one_way.T).tocoo()


def _blend(
    values: Floats, centres: Floats, links: sparse.coo_array, points: Floats, patches: Indices
) -> Floats:
    """(p,) the patches' `values` at points in them, by inverse distance from the centres round each."""
    near = (links.tocsr() + sparse.eye_array(len(values), format="csr"))[patches].tocoo()
    squares = lengths(points[near.row] - centres[near.col]) ** 2
    weights = 1 / (squares + 0.1 * (squares.mean() or 1.0)) ** 2
    return np.bincount(near.row, weights * values[near.col]) / np.bincount(near.row, weights)
