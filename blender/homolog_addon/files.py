"""The files that pass between Blender and the command."""

import csv
from pathlib import Path

import numpy as np


def write_ply(
    path: Path,
    points: np.ndarray,
    sizes: np.ndarray,
    corners: np.ndarray,
    *,
    colors: np.ndarray | None = None,
    uv: np.ndarray | None = None,
) -> None:
    """(n, 3) points, with sRGB colours from 0 to 1; each polygon's size; and each corner's vertex and UV."""
    names = ["x", "y", "z"] + ([] if colors is None else ["red", "green", "blue"])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property double {name}" for name in names]
    header += [f"element face {len(sizes)}", "property list int int vertex_indices"]
    starts = np.cumsum(sizes) - sizes
    words = np.insert(corners, starts, sizes).astype("<i4")
    if uv is not None:
        header.append("property list int float texcoord")
        lists = np.insert(uv.astype("<f4").ravel().view("<i4"), 2 * starts, 2 * sizes)
        words = np.insert(words, np.repeat(np.cumsum(sizes + 1), 2 * sizes + 1), lists)
    rows = points if colors is None else np.hstack([points, colors])
    text = "\n".join([*header, "end_header\n"])
    path.write_bytes(text.encode() + rows.astype("<f8").tobytes() + words.tobytes())


def read_ply_points(path: Path, count: int) -> np.ndarray:
    """(count, 3) the points of a file of `write_ply`, which the command gives back in the same layout."""
    header, _, body = path.read_bytes().partition(b"end_header\n")
    columns = header.count(b"property double")
    return np.frombuffer(body, "<f8", count * columns).reshape(count, columns)[:, :3]


def read_obj_uv(path: Path) -> np.ndarray:
    """(c, 2) the UV of each polygon's corners."""
    lines = path.read_bytes().splitlines()
    table = np.array([line.split()[1:3] for line in lines if line.startswith(b"vt ")], float)
    corners = (corner for line in lines if line.startswith(b"f ") for corner in line.split()[1:])
    return table[[int(corner.split(b"/")[1]) - 1 for corner in corners]]


def write_landmarks(path: Path, places: dict[str, np.ndarray]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        rows = [[name, *place.tolist()] for name, place in places.items()]
        csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows([["name", "x", "y", "z"], *rows])
