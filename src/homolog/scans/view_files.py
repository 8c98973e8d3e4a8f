"""A folder of views of a scan, for other tools to find masks and keypoints in."""

from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from homolog.compute import in_parallel
from homolog.errors import FileError, SettingsError
from homolog.files import PathLike, draft_beside, unwritable
from homolog.geometry.shape import Shape
from homolog.io.shapes.colors import byte_colors
from homolog.io.shapes.textures import check_texture
from homolog.render.camera import Camera
from homolog.render.camera_files import save_cameras
from homolog.render.raster import rasterize
from homolog.render.views import cameras_around, painter
from homolog.scans.shell import Shell

VIEWS, SIZE = 128, 512
MOST_VIEWS, LARGEST = 1000, 4096


def scan_cameras(
    scan: Shape, *, views: int = VIEWS, size: int = SIZE, up: ArrayLike | None = None
) -> dict[str, Camera]:
    """Cameras named "000", "001", ... all round the scan. `up` is guessed unless it is given."""
    if not (1 <= views <= MOST_VIEWS and 16 <= size <= LARGEST):
        raise SettingsError(f"give 1 to {MOST_VIEWS} views of 16 to {LARGEST} pixels, not {views} of {size}.")
    shell = Shell.of(scan)
    upward = shell.ground[1] if up is None else np.asarray(up, float)
    cameras = cameras_around(shell.off_ground().mesh, count=views, size=size, up=upward)
    return {f"{number:03}": camera for number, camera in enumerate(cameras)}


def check_new_folder(folder: PathLike) -> None:
    if Path(folder).exists() and (not Path(folder).is_dir() or any(Path(folder).iterdir())):
        raise FileError(f"{folder}: it exists and is not an empty folder; remove it or choose another name.")


def save_views(scan: Shape, cameras: Mapping[str, Camera], folder: PathLike) -> None:
    """Write a new folder, whole or not at all: `cameras.json`, and for each view `color/NAME.png`,
    `depth/NAME.tif` (0 where nothing is seen) and `faces/NAME.tif` (-1 there)."""
    check_new_folder(folder)
    check_texture(scan)
    mesh, paint, final = Shell.of(scan).mesh, painter(scan), Path(folder).absolute()
    draft = draft_beside(final)

    def write(name: str) -> None:
        raster = rasterize(mesh, cameras[name])
        faces = np.full(raster.depth.shape, -1, np.int32)
        faces[raster.covered] = raster.spots.faces
        Image.fromarray(byte_colors(paint(raster))).save(draft / "color" / f"{name}.png", compress_level=3)
        for kind, image in (
            ("depth", np.where(faces < 0, 0, raster.depth).astype(np.float32)),
            ("faces", faces),
        ):
            Image.fromarray(image).save(draft / kind / f"{name}.tif", compression="tiff_lzw")

    try:
        for part in ("", "color", "depth", "faces"):
            (draft / part).mkdir()
        in_parallel(write, cameras)
        save_cameras(cameras, draft / "cameras.json")
        if final.exists():
            final.rmdir()
        draft.rename(final)
    except OSError as error:
        raise unwritable(folder, error) from error
    finally:
        rmtree(draft, ignore_errors=True)
