"""From a map between two proxies to one between the users' shapes."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.geometry.mesh import lengths
from homolog.geometry.neighbors import nearest
from homolog.geometry.spots import Spots
from homolog.geometry.surface import Surface
from homolog.maps.correspondence import Direction

TEAR = 0.1  # corners whose images are farther apart than this are not blended
FAR_FROM_CORNERS = 0.1  # this deep in a large face, as of a CAD model, no one corner can stand for a point


@dataclass(frozen=True, eq=False)
class ProxyMap:
    """For each vertex of one proxy: its spot on the other, confidence in that, and whether it has one."""

    spots: Spots
    confidence: Floats
    matched: Mask


def lift(found: ProxyMap, start: Surface, end: Surface, landmarks: Indices) -> Direction:
    """The map at every vertex of `start`'s shape. The (k, 2) `landmarks` are kept exactly."""
    on_proxy = start.on_proxy
    nearest_corner = on_proxy.vertices
    images = found.spots.sample(end.proxy.points)
    corners, main = images.take(on_proxy.corners.T, axis=0), images.take(nearest_corner, axis=0)
    weights = on_proxy.weights.T * (lengths(corners - main) < TEAR)
    points = np.einsum("ji,jik->ik", weights / weights.sum(axis=0), corners)
    spots = end.spots_on_shape(points, found.spots.vertices[nearest_corner])
    confidence = np.clip(on_proxy.sample(found.confidence), 0, 1)
    matched = found.matched[nearest_corner] & ~start.is_stray & ~start.is_hidden

    marked, exact = landmarks[:, 0], Spots.at_vertices(landmarks[:, 1])
    spots.faces[marked], spots.corners[marked], spots.weights[marked] = (
        exact.faces,
        exact.corners,
        exact.weights,
    )
    confidence[marked], matched[marked] = 1.0, True
    return Direction(spots, confidence).only(matched)


def lower(direction: Direction, start: Surface, end: Surface) -> Indices:
    """The reverse of lifting: for each vertex of `start`'s proxy, a vertex of `end`'s, or -1."""
    images = direction.spots[start.file_vertex].vertices
    partners = np.where(images >= 0, end.on_proxy[images].vertices, -1)
    inside = np.flatnonzero(lengths(start.proxy.points - start.full.points[start.anchors]) > FAR_FROM_CORNERS)
    if len(inside) and not start.shape.is_cloud:
        spots = start.spots_on_shape(start.proxy.points[inside], inside)
        known = (direction.spots.corners[spots.corners, 0] >= 0).all(axis=1)
        points = end.to_working(spots.sample(direction.spots.sample(end.shape.vertices)))
        partners[inside[known]] = nearest(queries=points, points=end.proxy.points)[known]
    return partners
