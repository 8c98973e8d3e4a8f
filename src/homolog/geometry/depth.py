"""Drawing triangles into a depth buffer."""

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.compute import kernel

SLACK = 1e-5  # pixels; a centre on a face's edge is not lost to rounding


def draw(projected: Floats, triangles: Indices, size: tuple[int, int]) -> tuple[Floats, Indices, Floats]:
    """Images of depth, face (-1 for none) and barycentric weights, from (n, 3) columns, rows and depths."""
    depth, faces, weights = np.full(size, np.inf), np.full(size, -1), np.empty((*size, 3))
    _draw(projected, np.require(triangles, np.int64, ["C", "W"]), depth, faces, weights)
    return depth, faces, weights


@kernel
def _draw(projected: Floats, triangles: Indices, depth: Floats, faces: Indices, weights: Floats) -> None:
    height, width = depth.shape
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        ax, ay, az = projected[a, 0], projected[a, 1], projected[a, 2]
        bx, by, bz = projected[b, 0], projected[b, 1], projected[b, 2]
        cx, cy, cz = projected[c, 0], projected[c, 1], projected[c, 2]
        left, right = _pixel(min(ax, bx, cx) - SLACK, width), _pixel(max(ax, bx, cx) + SLACK, width)
        top, bottom = _pixel(min(ay, by, cy) - SLACK, height), _pixel(max(ay, by, cy) + SLACK, height)
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        # Most faces of a fine mesh hold no pixel's centre. One test costs less than several hard to predict.
        if (left == right) | (top == bottom) | (min(az, bz, cz) <= 0) | (abs(area) < 1e-14):
            continue
        for row in range(top, bottom):
            for column in range(left, right):
                x, y = column + 0.5 - ax, row + 0.5 - ay
                v = (x * (cy - ay) - (cx - ax) * y) / area
                w = ((bx - ax) * y - x * (by - ay)) / area
                if min(1 - v - w, v, w) < -1e-9:  # the slack leaves no crack between neighbours
                    continue
                # It is the reciprocal of depth that varies linearly across the image.
                u, v, w = (1 - v - w) / az, v / bz, w / cz
                here = 1 / (u + v + w)
                if here < depth[row, column]:
                    depth[row, column], faces[row, column] = here, face
                    weights[row, column, 0] = u * here
                    weights[row, column, 1] = v * here
                    weights[row, column, 2] = w * here


@kernel
def _pixel(position: float, size: int) -> int:
    """The first pixel whose centre is beyond a position."""
    return int(min(max(position + 0.5, 0.0), size))
