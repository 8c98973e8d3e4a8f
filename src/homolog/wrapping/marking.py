"""The vertices that an artist has marked: by the names of parts, in a painted image, or in vertex colours."""

import os
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.errors import FileError, SettingsError, ShapeError
from homolog.files import read_bytes
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Material, Shape
from homolog.io.shapes import SUFFIXES, load
from homolog.io.shapes.parts import named_parts
from homolog.render.colors import decoded_texture, vertex_colors

IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".tga", ".webp")
TABLES = (".npy", ".txt", ".csv", ".tsv")
INSET = 0.2  # a corner's paint is read this far towards its face's middle, clear of the UV island's edge
VIVID = 0.25  # the spread between channels from which paint is a colour, not a grey
LIKE_HUE = 0.7  # the cosine between two tints of one paint
SAME_PLACE = 1e-4  # as a share of the shape's size


def marked_vertices(shape: Shape, given: object) -> Mask | None:
    """(n,) what names, an image or a painted copy mark; None for anything else, such as a file of numbers."""
    if isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given):
        return _in_parts(shape, given)
    if not isinstance(given, str | os.PathLike):
        return None
    suffix = Path(given).suffix.lower()
    if isinstance(given, str) and suffix not in (*IMAGES, *SUFFIXES, *TABLES) and not Path(given).is_file():
        return _in_parts(shape, [given])
    if suffix not in (*IMAGES, *SUFFIXES):
        return None
    marked = (_in_image if suffix in IMAGES else _in_copy)(shape, Path(given))
    if not marked.any():
        raise SettingsError(
            f"{given}: it marks no vertex of {shape.name}; paint white on black, or a colour."
        )
    return marked


def _in_parts(shape: Shape, texts: Sequence[str]) -> Mask:
    """The corners of the faces of those names. A text that is no name is a list of them, with commas."""
    parts, marked = named_parts(shape), np.zeros(len(shape.vertices), bool)

    def called(name: str) -> list[str]:
        return [name] if name in parts else [each for each in parts if _folded(each) == _folded(name)]

    for text in texts:
        for name in (
            [text] if called(text) else [word.strip() for word in text.split(",") if word.strip()] or [text]
        ):
            if not called(name):
                listed = ", ".join(list(parts)[:20]) + ", …" * (len(parts) > 20)
                raise SettingsError(
                    f"{shape.name}: {name!r} is neither a file nor one of its groups or materials; "
                    + (f"choose from {listed}." if parts else "it has none with a name, so give a file.")
                )
            for each in called(name):
                marked[shape.faces[parts[each]]] = True
    return marked


def _folded(name: str) -> str:
    return normalize("NFKC", name).strip().casefold()


def _in_image(shape: Shape, path: Path) -> Mask:
    """The vertices at least half of whose corners are painted."""
    content = read_bytes(path)
    if shape.uv is None:
        raise SettingsError(f"{path}: {shape.name} has no UVs to lay it by; paint a copy's vertex colours.")
    try:
        image = decoded_texture(shape, Material(texture=content), mode="RGBA")
    except ShapeError as error:
        raise FileError(f"{path}: the image cannot be decoded; save it as a PNG or JPEG.") from error
    mapped = np.isfinite(shape.uv).all(axis=(1, 2))
    uv, (height, width) = shape.uv[mapped], image.shape[:2]
    u, v = ((uv + INSET * (uv.mean(axis=1, keepdims=True) - uv)) % 1).reshape(-1, 2).T
    pixels = image[((1 - v) * height).astype(int).clip(0, height - 1), (u * width).astype(int) % width] / 255
    painted, opaque = _painted(pixels[:, :3] * pixels[:, 3:], path), pixels[:, 3] >= 0.5
    if not painted.any() and not opaque.all():  # dark strokes on a clear layer
        painted = opaque
    corners, count = shape.faces[mapped].ravel(), len(shape.vertices)
    return 2 * np.bincount(corners, painted, count) >= np.maximum(np.bincount(corners, minlength=count), 1)


def _in_copy(shape: Shape, path: Path) -> Mask:
    """The painted vertices of a copy. It may be numbered otherwise if it has not been moved."""
    copy = load(path)
    if (colors := vertex_colors(copy) if copy.colors is None else copy.colors) is None:
        raise SettingsError(f"{path}: it has no vertex colours; paint it, and export it with them.")
    painted, is_as_long = _painted(colors, path), len(copy.vertices) == len(shape.vertices)
    if is_as_long and not shape.is_cloud and np.array_equal(copy.faces, shape.faces):
        return painted
    gaps, rows = k_nearest(queries=shape.vertices, points=copy.vertices, k=1)
    if gaps.max() <= SAME_PLACE * np.linalg.norm(np.ptp(shape.vertices, axis=0)):
        return painted[rows[:, 0]]
    if not is_as_long:
        raise SettingsError(f"{path}: its vertices are not those of {shape.name}; paint a copy of that mesh.")
    return painted


def _painted(colors: Floats, path: Path) -> Mask:
    """Which of the (k, 3) colours are paint: those with a hue or, if all are grey, the light ones."""
    spread = np.ptp(colors, axis=1)
    if spread.max(initial=0) < VIVID:
        return colors.mean(axis=1) >= 0.5
    painted = spread >= spread.max() / 2
    tints = colors[painted] - colors[painted].mean(axis=1, keepdims=True)
    tints /= np.linalg.norm(tints, axis=1, keepdims=True)
    if (tints @ tints[spread[painted].argmax()]).min() < LIKE_HUE:
        raise SettingsError(f"{path}: it has several colours; paint white on black, or in just one colour.")
    return painted
