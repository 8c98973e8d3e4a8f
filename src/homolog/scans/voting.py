"""Labelling a scan's faces by the vote of the views that see them."""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import in_parallel
from homolog.errors import FileError, SettingsError, ShapeError
from homolog.files import PathLike
from homolog.geometry.shape import Shape
from homolog.io.landmarks.keypoints import view_of
from homolog.render.camera import Camera
from homolog.render.raster import Raster, rasterize
from homolog.scans.shell import Shell

# From a view's name and what it sees of the scan to its (height, width) mask of the garment.
Masks: TypeAlias = Callable[[str, Raster], Mask]

TOLL = 0.002
LEAST_AGREEMENT = 0.65  # of the votes on the faces that end as garment
_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_MOST_CLASSES = 64  # an image with more values, or with higher ones, is a soft mask


def voted_labels(scan: Shape, cameras: Mapping[str, Camera], masks: Masks, *, origin: str = "masks") -> Mask:
    """(f,) which faces are garment. Faces that no view sees follow their neighbours.

    A view whose mask is empty does not vote. `origin` is what error messages call the masks.
    """
    shell, count = Shell.of(scan), len(scan.faces)

    def tally(names: list[str]) -> Floats:
        """(f + 1, 2) pixels against and for. The last row is the background."""
        votes = np.zeros(2 * count + 2)
        for name in names:
            raster = rasterize(shell.mesh, cameras[name])
            if (mask := masks(name, raster)).any():
                seen = np.full(mask.shape, count)
                seen[raster.covered] = raster.spots.faces
                votes += np.bincount((2 * seen + mask).ravel(), minlength=len(votes))
        return votes.reshape(-1, 2)

    tallies = np.sum(in_parallel(tally, [list(cameras)[start::4] for start in range(4)]), axis=0)
    votes, background = tallies[:-1], tallies[-1]
    if not tallies.any():
        raise ShapeError(f"{origin}: the selection is empty, as no view shows garment; check the classes.")
    if background[1] > background[0]:
        raise ShapeError(f"{origin}: the background is marked as garment; invert the masks, or name a class.")
    seen = votes.sum(axis=1)
    evidence = (votes[:, 1] - votes[:, 0]) / (seen + 1) / max(np.average(seen > 0, weights=shell.areas), 0.05)
    labels = shell.tidied(shell.cut_contacts(evidence, TOLL))
    ayes = votes[labels, 1].sum()
    # Wrong pixels fall anywhere, so the background's share of them is no sign of a misfit by itself.
    surplus = votes[:, 1].sum() / max(seen.sum(), 1) - background[1] / max(background.sum(), 1)
    if ayes <= LEAST_AGREEMENT * seen[labels].sum() or surplus <= 0:
        raise ShapeError(
            f"{origin}: the masks don't fit the cameras, as the views disagree about {scan.name}; "
            "check that each mask has its own view's name, and that the cameras are this scan's."
        )
    return labels


def labels_from_masks(
    scan: Shape, folder: PathLike, cameras: Mapping[str, Camera], *, classes: Collection[int | str] = ()
) -> Mask:
    """The vote of a folder of images that are named as their cameras are. Some cameras may have none.

    The garment is the bright part of each image or, in an image of numbered classes, these `classes`.
    """
    if odd := [each for each in classes if not re.fullmatch(r"\d+", str(each))]:
        raise SettingsError(f"{folder}: masks have no class named {odd[0]!r}; give its number.")
    if not Path(folder).is_dir():
        raise FileError(f"{folder}: it is not a folder; give the folder of mask images.")
    names, files = list(cameras), dict[str, Path]()
    for path in sorted(Path(folder).glob("[!.]*")):
        if path.suffix.lower() not in _SUFFIXES:
            continue
        if (view := view_of(path.name, names)) is None or files.setdefault(names[view], path) != path:
            raise FileError(
                f"{path}: it has no camera of its own; name one mask after each, as in {names[0]}.png."
            )
    if not files:
        raise FileError(f"{folder}: it holds no images; give a mask for each view, such as {names[0]}.png.")
    numbers = [int(each) for each in classes]
    used = {name: cameras[name] for name in files}
    return voted_labels(
        scan, used, lambda name, _: _mask(files[name], used[name], numbers), origin=str(folder)
    )


def _mask(path: Path, camera: Camera, classes: list[int]) -> Mask:
    values, indexed = _values(path, camera)
    if classes:
        return np.isin(values, classes)
    if not indexed and values.max() >= _MOST_CLASSES:
        return values > values.max() / 2
    if len(present := np.unique(values[values > 0])) > 1:
        listed = ", ".join(map(str, present[:20]))
        raise SettingsError(f"{path}: it has the classes {listed}; say which are the garment with --class.")
    return values > 0


def _values(path: Path, camera: Camera) -> tuple[Indices, bool]:
    """(height, width) a class or a brightness for each pixel, and whether they index a palette."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            if image.size != (camera.width, camera.height):
                raise FileError(
                    f"{path}: the mask is {image.width} × {image.height}, but its camera is {camera.width} × "
                    f"{camera.height}; save it at the size of the view."
                )
            values = np.asarray(image)
            if values.ndim == 3 and image.has_transparency_data and np.ptp(values[..., -1]):
                return values[..., -1], False
            if values.ndim == 3:
                return np.asarray(image.convert("RGB")).max(axis=2), False
            return values.astype(np.int64), image.mode == "P"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(f"{path}: it cannot be read as an image; save it as a PNG.") from error
