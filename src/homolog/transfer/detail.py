"""The fine detail of a scan, baked onto a coarser mesh as a normal map and a displacement map."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.errors import FileError
from homolog.files import PathLike, write_whole
from homolog.geometry.mesh import lengths, unit
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.io.shapes.restyling import Relief
from homolog.io.shapes.tangents import corner_tangents, smooth_normals
from homolog.maps.correspondence import Correspondence
from homolog.transfer.bridge import STALLED, Bridge, fetching
from homolog.transfer.locator import Locator
from homolog.transfer.texels import layouts, png
from homolog.transfer.textures import SIZE, with_images, with_material_per_tile

RAY_STEPS = 1
GRAZING = 0.3  # the least cosine between the two surfaces at which a ray is followed
_FLAT = (0.0, 0.0, 1.0, 0.0)


@dataclass(frozen=True, eq=False)
class Detail:
    """Images in a mesh's UV layout, with row 0 at the top: one for each material, by its index.

    The key -1 stands for the faces that have no material.

    Attributes:
        shape: the mesh, with the normal maps in its materials.
        normals: (size, size, 3) unit normals in glTF's tangent space: x along u, y up the image, z outward.
        heights: (size, size) distances from the mesh to the scan along its smooth normal, in its units.
    """

    shape: Shape
    normals: Mapping[int, Floats]
    heights: Mapping[int, Floats]

    @property
    def reach(self) -> float:
        """The greatest height or depth."""
        return max(float(np.abs(each).max()) for each in self.heights.values())

    def save_normal_map(self, path: PathLike) -> None:
        """Write a PNG file, or for several materials those of `image_paths`."""
        check_image_paths(normal_map=path)
        for number, own in image_paths(path, list(self.normals)).items():
            with write_whole(own) as stream:
                stream.write(_normal_png(self.normals[number]))

    def save_displacement_map(self, path: PathLike) -> None:
        """Write the heights as a float TIFF, or as a 16-bit PNG that runs from -`reach` to +`reach`."""
        from PIL import Image
        from PIL.PngImagePlugin import PngInfo

        check_image_paths(displacement_map=path)
        note = PngInfo()
        note.add_text("Comment", f"height = (2 * level / 65535 - 1) * {self.reach!r}")
        for number, own in image_paths(path, list(self.heights)).items():
            heights, content = self.heights[number], io.BytesIO()
            if own.suffix.lower() == ".png":
                levels = np.rint(65535 / 2 * (1 + heights / (self.reach or 1.0))).astype(np.uint16)
                Image.fromarray(levels).save(content, "png", pnginfo=note, compress_level=1)
            else:
                Image.fromarray(np.ascontiguousarray(heights)).save(content, "tiff")
            with write_whole(own) as stream:
                stream.write(content.getvalue())


def bake_detail(found: Correspondence, *, size: int = SIZE, onto: Shape | None = None) -> Detail:
    """What the source's surface has that the target's mesh is too coarse for, in the target's own UVs.

    The target is normally a wrapped mesh. One that is posed differently is compared with the source as the
    map lays it there. Where the source has nothing under the target, the images are flat.
    """
    shape = with_material_per_tile(onto or found.target)
    sheets, bridge, scale = layouts(shape, size), Bridge.along(fetching(found)), 1.0
    matched = found.inverse().matched
    gaps = lengths(bridge.images - shape.vertices)[matched]
    edges = lengths(shape.vertices[shape.faces[:, 0]] - shape.vertices[shape.faces[:, 1]])
    laid = shape
    if np.median(gaps) > np.median(edges) / 2:
        laid, scale = shape.with_vertices(bridge.images), bridge.scale
    normals, scan = smooth_normals(laid), bridge.locator
    tangents, usual = corner_tangents(laid, normals), STALLED * bridge.edge

    def relief(spots: Spots) -> Floats:
        ups = unit(spots.sample(normals))
        heights, facing = _cast(scan, spots.sample(laid.vertices), ups, bridge(spots)[0], usual)
        along = np.einsum("ij,ijk->ik", spots.weights, tangents[spots.faces])
        local = _in_frame(facing, ups, along)
        known = (spots.sample(matched.astype(float)) > 0.5) & local.any(axis=1)
        return np.where(known[:, None], np.column_stack([local, heights / scale]), _FLAT).astype(np.float32)

    images = {number: layout.painted(relief) for number, layout in sheets.items()}
    files = {number: _normal_png(image[..., :3]) for number, image in images.items()}
    dressed = with_images(shape, files, lambda old, image: Relief(old.name, old.color, old.texture, image))
    return Detail(
        dressed,
        normals={number: image[..., :3] for number, image in images.items()},
        heights={number: image[..., 3] for number, image in images.items()},
    )


def image_paths(path: PathLike, materials: list[int]) -> dict[int, Path]:
    """The file for each material: `path` for a single one, and otherwise `name_0.png` and so on."""
    path = Path(path)
    return {
        number: path.with_stem(f"{path.stem}_{number if number >= 0 else 'rest'}")
        if len(materials) > 1
        else path
        for number in materials
    }


def check_image_paths(
    *, normal_map: PathLike | None = None, displacement_map: PathLike | None = None
) -> None:
    """Refuse output names. Call it before long work."""
    for path, suffixes in ((normal_map, (".png",)), (displacement_map, (".png", ".tif", ".tiff"))):
        if path is not None and Path(path).suffix.lower() not in suffixes:
            raise FileError(f"{path}: this map is saved as {' or '.join(suffixes)}; change the suffix.")


def _cast(scan: Locator, starts: Floats, ups: Floats, near: Spots, usual: float) -> tuple[Floats, Floats]:
    """How far each ray goes to the scan, and the scan's normal there, by Newton's method from a spot near by.

    A ray that grazes the scan or passes it by takes the closest spot instead. Heights up to `usual`
    raise no doubt about the spot.
    """
    hits = scan.restart_stalled(starts, scan.walk(starts, near.vertices), beyond=usual)
    offsets, facing = hits.sample(scan.shape.vertices) - starts, scan.normals(hits)
    closest_heights, closest_facing, limit = _dot(offsets, ups), facing, lengths(offsets) / GRAZING
    for step in range(RAY_STEPS + 1):
        cosines = _dot(facing, ups)
        heights = _dot(offsets, facing) / np.copysign(np.maximum(np.abs(cosines), GRAZING), cosines)
        if step < RAY_STEPS:
            hits = scan.walk(starts + heights[:, None] * ups, hits.vertices)
            offsets, facing = hits.sample(scan.shape.vertices) - starts, scan.normals(hits)
    missed = (np.abs(heights) > limit) | (np.abs(cosines) < GRAZING)
    facing = np.where(missed[:, None], closest_facing, facing)
    return np.where(missed, closest_heights, heights), facing * np.copysign(1, _dot(facing, ups))[:, None]


def _in_frame(vectors: Floats, normals: Floats, tangents: Floats) -> Floats:
    """The coordinates from which a renderer with these normals and (p, 4) tangents rebuilds the vectors."""
    along = unit(tangents[:, :3])
    across = np.sign(tangents[:, 3:]) * np.cross(normals, along)
    # The interpolated tangent leans a little towards the normal, so this frame is not quite square.
    lean, on_tangent, on_normal = _dot(along, normals), _dot(vectors, along), _dot(vectors, normals)
    return unit(
        np.column_stack([on_tangent - lean * on_normal, _dot(vectors, across), on_normal - lean * on_tangent])
    )


def _dot(one: Floats, other: Floats) -> Floats:
    return np.einsum("ij,ij->i", one, other)


def _normal_png(normals: Floats) -> bytes:
    return png(np.rint(127.5 * (normals + 1)).astype(np.uint8))
