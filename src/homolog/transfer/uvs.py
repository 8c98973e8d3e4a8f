"""Carrying a source's UVs to a target, so that it can wear the source's own textures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import ShapeError
from homolog.geometry.cleaning import components
from homolog.geometry.mesh import lengths
from homolog.geometry.shape import Material, Shape
from homolog.geometry.spots import Spots
from homolog.io.shapes.original import polygons_of
from homolog.io.shapes.polygons import Polygons, run_starts
from homolog.io.shapes.restyling import restyled
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import Bridge, fetching
from homolog.transfer.locator import Locator
from homolog.transfer.paint import Paint, has_texture
from homolog.transfer.texels import APRON, MOST_SIZE, Layout, has_uv, material_numbers
from homolog.transfer.textures import baked, shared_tint

JUMP = 2.5  # UVs that differ by this many times what the distance explains lie across a seam
VISIBLE = 12  # a difference of colour, out of 255
_PROBES = np.array([(i, j, 6 - i - j) for i in range(7) for j in range(7 - i)]) / 6 * 0.97 + 0.01


def carry_uvs(found: Correspondence, *, patch_seams: bool = True, onto: Shape | None = None) -> Shape:
    """The target, or the restyled copy `onto`, with the source's UVs and materials.

    A face that lies across a seam stays whole on one side of it, and so reaches beyond that island. Where
    that would show, `patch_seams` moves the face to a texture baked for the purpose, in material "seams".
    """
    source, shape = found.source, onto or found.target
    if source.uv is None or not has_uv(source).any():
        raise ShapeError(f"{source.name}: it has no UVs to carry; check the direction of the transfer.")
    if shape.is_cloud:
        raise ShapeError(f"{shape.name}: a point cloud has no faces to hold UVs; carry colours instead.")
    bridge, polygons = Bridge.along(fetching(found)), polygons_of(shape)
    atlas, points = _Atlas(bridge.locator, source.uv), bridge.images
    owners, vertices = (
        np.repeat(np.arange(len(polygons.sizes)), polygons.sizes),
        polygons.on_corners(shape.faces),
    )
    middles = polygons.gather(shape.faces)
    anchors = bridge(Spots(np.full(len(middles), -1), middles, np.full(middles.shape, 1 / 3)))[0]
    own = bridge.locator.walk(points, bridge.seeds)[vertices]
    continued, joined = atlas.continued(anchors[owners], own)
    uv = polygons.on_triangles(np.where(joined[:, None], atlas.at(own), continued))
    numbers = polygons.spread(material_numbers(source)[anchors.faces])
    dressed = restyled(shape, uv=uv, materials=source.materials, face_materials=numbers)
    if not has_texture(source):
        return dressed
    dressed = restyled(dressed, colors=None)  # they would tint the texture
    across = np.bincount(owners, ~joined) > 0
    return _patched(dressed, polygons, across, bridge) if patch_seams and across.any() else dressed


@dataclass(frozen=True, eq=False)
class _Atlas:
    locator: Locator
    uv: Floats

    @cached_property
    def islands(self) -> Indices:
        """(f,) faces are on one island if corners of the same place, UV and material chain them."""
        faces, materials = self.locator.mesh.faces, np.repeat(material_numbers(self.locator.shape), 3)
        keys = np.column_stack(
            [faces.ravel(), materials, np.nan_to_num(self.uv.reshape(-1, 2), nan=np.inf) + 0.0]
        )
        corners = np.unique(keys.view("V32").ravel(), return_inverse=True)[1].reshape(-1, 3)
        return components(corners.size, np.vstack([corners[:, :2], corners[:, 1:]]))[corners[:, 0]]

    def at(self, spots: Spots) -> Floats:
        return np.einsum("ij,ijk->ik", spots.weights, self.uv[spots.faces])

    def slopes(self, faces: Indices) -> Floats:
        """(p, 2, 3) the gradients of u and v on some faces."""
        distinct, which = np.unique(faces, return_inverse=True)
        corners, uv = self.locator.shape.vertices[self.locator.shape.faces[distinct]], self.uv[distinct]
        inverses = np.linalg.pinv(corners[:, 1:] - corners[:, :1], rcond=1e-6)
        return (inverses @ (uv[:, 1:] - uv[:, :1])).transpose(0, 2, 1)[which]

    def continued(self, starts: Spots, ends: Spots) -> tuple[Floats, Mask]:
        """The UVs at the ends if each start's face went on to them, and whether no seam lies between."""
        vertices = self.locator.shape.vertices
        runs, slopes = ends.sample(vertices) - starts.sample(vertices), self.slopes(starts.faces)
        steepest = np.maximum(
            *(np.linalg.norm(each, axis=(1, 2)) for each in (slopes, self.slopes(ends.faces)))
        )
        expected = self.at(starts) + np.einsum("ijk,ik->ij", slopes, runs)
        gentle = lengths(self.at(ends) - expected) <= JUMP * steepest * lengths(runs) / 2 + 1e-9
        return expected, gentle & (self.islands[starts.faces] == self.islands[ends.faces])


def _patched(shape: Shape, polygons: Polygons, across: Mask, bridge: Bridge) -> Shape:
    """The shape with new texels for those of the polygons `across` seams that show wrong colours."""
    truth, faces = Paint.of(bridge.found.target), np.flatnonzero(polygons.spread(across))
    numbers = material_numbers(shape)
    shown = Paint(
        shape, truth.images, np.where(np.isin(numbers, [*truth.images]) & has_uv(shape), numbers, -1)
    )
    probed = np.repeat(faces, len(_PROBES))
    probes = Spots(probed, shape.faces[probed], np.tile(_PROBES, (len(faces), 1)))
    wrong = np.abs(shown(probes).astype(int) - truth(bridge(probes)[0])).max(axis=1) > VISIBLE
    chosen = np.bincount(polygons.spread(np.arange(len(across)))[probed], wrong, len(across)) > 0
    if not chosen.any() or shape.uv is None:
        return shape
    faces, uv = np.flatnonzero(polygons.spread(chosen)), polygons.on_corners(shape.uv).copy()
    side = max(max(image.shape[:2]) for image in truth.images.values())
    longest = side * np.nan_to_num(lengths(shape.uv[faces] - np.roll(shape.uv[faces], 1, axis=1))).max(axis=1)
    # Faces over a tear in the map reach far, and must not make the patches larger than the texture they mend.
    texels = np.clip(side / np.sqrt(chosen.sum()), *np.quantile(longest, (0.5, 0.9)))
    uv[np.repeat(chosen, polygons.sizes)], size = _cells(polygons.sizes[chosen], texels)
    uv = polygons.on_triangles(uv)
    patches = Material(
        "seams", shared_tint(truth), baked(Layout(shape, faces, uv[faces], size), bridge, truth)
    )
    numbers = np.where(polygons.spread(chosen), len(shape.materials), numbers)
    return restyled(shape, uv=uv, materials=[*shape.materials, patches], face_materials=numbers)


def _cells(sizes: Indices, texels: float) -> tuple[Floats, int]:
    """The UVs of polygons' corners, with each in a square cell about `texels` wide; and the image's side."""
    columns, margin = int(np.ceil(np.sqrt(len(sizes)))), 2 * APRON
    cell = int(min(max(texels, 4) + margin, max(MOST_SIZE // 2 // columns, margin + 2)))
    corner, count = np.arange(sizes.sum()) - np.repeat(run_starts(sizes), sizes), np.repeat(sizes, sizes)
    # A triangle or a quad takes its cell's corners; any other polygon lies on the inscribed circle.
    places = np.exp(2j * np.pi * (corner / np.maximum(count, 4) + 1 / 8)) * np.where(
        count <= 4, np.sqrt(2), 1
    )
    row, column = np.divmod(np.repeat(np.arange(len(sizes)), sizes), columns)
    places = (column + 0.5 + 1j * (row + 0.5)) * cell + places * (cell - margin) / 2
    return np.column_stack([places.real, places.imag]) / (columns * cell), columns * cell
