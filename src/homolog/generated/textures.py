"""UV layouts and textures for generated shapes."""

import numpy as np

from homolog.arrays import Floats
from homolog.geometry.cleaning import components
from homolog.geometry.mesh import Mesh, unit
from homolog.geometry.shape import Material, Shape
from homolog.io.shapes.restyling import restyled
from homolog.transfer.texels import Layout, png

GUTTER = 0.004  # between islands, as a share of the image's side


def unwrapped(shape: Shape, *, seed: int = 0) -> Shape:
    """A closed, smooth mesh with a layout of many islands, each seen flat from one of six directions."""
    mesh, turn = (
        Mesh(shape.vertices, shape.faces),
        np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0],
    )
    normals, corners = unit(mesh.area_vectors) @ turn, shape.vertices[shape.faces] @ turn
    axes = np.abs(normals).argmax(axis=1)
    backward = normals[np.arange(len(axes)), axes] < 0
    flat = np.take_along_axis(corners, (axes[:, None, None] + np.array([1, 2])) % 3, axis=2)
    flat[backward, :, 0] *= -1
    # Blocks of space cut islands short, so that none folds back over itself.
    blocks = np.floor(corners.mean(axis=1) / (0.2 * np.sqrt(mesh.area))).astype(int)
    kinds = np.unique(np.column_stack([axes, backward, blocks]), axis=0, return_inverse=True)[1]
    ends = np.sort(np.stack([shape.faces, np.roll(shape.faces, 1, axis=1)], axis=2), axis=2).reshape(-1, 2)
    one, other = np.lexsort(ends.T).reshape(-1, 2).T // 3
    islands = components(len(axes), np.column_stack([one, other])[kinds[one] == kinds[other]])
    lows, highs = np.full((islands.max() + 1, 2), np.inf), np.full((islands.max() + 1, 2), -np.inf)
    np.minimum.at(lows, islands, flat.min(axis=1))
    np.maximum.at(highs, islands, flat.max(axis=1))
    places, side = _shelved(highs - lows)
    return Shape(
        shape.vertices, shape.faces, uv=(flat + (places - lows)[islands, None]) / side, name=shape.name
    )


def textured(shape: Shape, *, size: int = 1024, seed: int = 0) -> Shape:
    """A closed mesh, unwrapped and painted with `speckles`."""
    laid = unwrapped(shape, seed=seed)
    assert laid.uv is not None
    points = shape.vertices / np.sqrt(Mesh(shape.vertices, shape.faces).area)
    layout = Layout(laid, np.arange(len(laid.faces)), laid.uv, size)
    image = layout.painted(
        lambda spots: np.rint(255 * speckles(spots.sample(points), size / 8)).astype(np.uint8)
    )
    materials = [Material("speckles", texture=png(image))]
    return restyled(laid, materials=materials, face_materials=np.zeros(len(laid.faces), int))


def speckles(points: Floats, finest: float) -> Floats:
    """(p, 3) RGB at (p, 3) points: waves of every length, down to `1 / finest`."""
    rng = np.random.default_rng(5)
    waves = unit(rng.normal(size=(18, 3))) * np.geomspace(1.5, finest, 18)[:, None] * 2 * np.pi
    ripples = np.sin((points @ waves.T + rng.uniform(0, 7, 18)).astype(np.float32))
    return 0.5 + 0.45 * np.tanh(ripples @ rng.normal(0, 0.33, (18, 3)))


def _shelved(sizes: Floats) -> tuple[Floats, float]:
    """The corners of (k, 2) rectangles packed in rows, tallest first, and the side of the square they fit."""
    side = float(max(np.sqrt(sizes.prod(axis=1).sum()), sizes.max()))
    while True:
        side *= 1.02
        places, gap = np.empty_like(sizes), GUTTER * side
        x, y, top = gap, gap, gap
        for row in np.argsort(-sizes[:, 1]):
            if x + sizes[row, 0] + gap > side:
                x, y = gap, top
            places[row] = x, y
            x, top = x + sizes[row, 0] + gap, max(top, y + sizes[row, 1] + gap)
        if top <= side:
            return places, side
