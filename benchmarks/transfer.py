"""How true and how fast a texture bake is, onto a remeshed copy of a textured surface.

    python benchmarks/transfer.py [--faces 50000] [--size 2048] [--picture views.png]

Both meshes get their own layout of many islands. The source has fine stripes and speckles, so that a slip
or a seam shows.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation, binary_erosion
from skimage.metrics import structural_similarity

import homolog
from homolog.generated.figures import specimen
from homolog.generated.kinds import CREATURE
from homolog.generated.textures import textured, unwrapped
from homolog.geometry.mesh import Mesh
from homolog.geometry.vectors import spread_directions
from homolog.render.camera import Camera
from homolog.render.raster import rasterize
from homolog.transfer import bake_texture, carry_uvs
from homolog.transfer.paint import Paint

VIEWS, PIXELS = 6, 768


def timed(work: Callable[[], Any]) -> tuple[Any, str]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, f"{time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s of CPU)"


def view(paint: Paint, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """An unlit, bilinearly filtered image, and the UV at each pixel, which is NaN off the shape."""
    shape = paint.shape
    raster = rasterize(Mesh(shape.vertices, shape.faces), camera)
    image, uv = np.full((PIXELS, PIXELS, 3), 255, np.uint8), np.full((PIXELS, PIXELS, 2), np.nan)
    image[raster.covered] = paint(raster.spots)[:, :3]
    uv[raster.covered] = np.einsum("ij,ijk->ik", raster.spots.weights, shape.uv[raster.spots.faces])
    return image, uv


def compare(original: homolog.Shape, copy: homolog.Shape) -> tuple[str, np.ndarray]:
    """SSIM over the shape's pixels, and the error out of 255 beside the copy's seams and elsewhere."""
    paints, scores, errors, on_seam, pictures = (Paint.of(original), Paint.of(copy)), [], [], [], []
    for toward in spread_directions(VIEWS):
        camera = Camera.framing(original.vertices, toward, width=PIXELS, height=PIXELS)
        (truth, covered), (seen, uv) = (view(paint, camera) for paint in paints)
        local = structural_similarity(
            truth, seen, channel_axis=2, gaussian_weights=True, use_sample_covariance=False, full=True
        )[1]
        scores.append(local[np.isfinite(covered[..., 0])])
        inner = binary_erosion(np.isfinite(uv[..., 0] + covered[..., 0]), iterations=3)
        jumps = [np.abs(np.diff(uv, axis=axis, append=np.nan)).max(axis=2) > 0.01 for axis in (0, 1)]
        errors.append(np.abs(truth.astype(int) - seen).mean(axis=2)[inner])
        on_seam.append(binary_dilation(jumps[0] | jumps[1])[inner])
        pictures.append(np.vstack([truth, seen]))
    error, seam = np.concatenate(errors), np.concatenate(on_seam)
    text = f"SSIM {np.concatenate(scores).mean():.4f}; mean error {np.mean(error[seam]):.2f} at seams"
    return f"{text}, {np.mean(error[~seam]):.2f} elsewhere", np.hstack(pictures[1:3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=50_000)
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--picture")
    options = parser.parse_args()
    first, second = (
        specimen(CREATURE, pose=1, vertices=int(share * options.faces), seed=seed).shape
        for seed, share in enumerate((0.6, 0.5), 1)
    )
    source, target = textured(first, size=options.size), unwrapped(second, seed=1)
    warm = [
        specimen(CREATURE, vertices=600, seed=seed).shape for seed in (1, 2)
    ]  # loads the compiled kernels
    bake_texture(homolog.match(textured(warm[0], size=64), unwrapped(warm[1])), size=64)

    found, match_time = timed(lambda: homolog.match(source, target))
    baked, bake_time = timed(lambda: bake_texture(found, size=options.size))
    carried, uv_time = timed(lambda: carry_uvs(found))
    (baked_text, picture), (uv_text, other) = compare(source, baked), compare(source, carried)
    print(f"match  {match_time}\nbake   {bake_time}; {baked_text}\nUVs    {uv_time}; {uv_text}")
    if options.picture:
        Image.fromarray(np.hstack([picture, other])).save(options.picture)


if __name__ == "__main__":
    main()
