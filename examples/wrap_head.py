"""Wrap a head with inner parts onto a scan of someone else: python examples/wrap_head.py FOLDER

It makes up the head and the scan, in millimetres, and leaves them in the folder with the result.
"""

import sys
from pathlib import Path

import numpy as np

import homolog
from homolog.generated.head import head_scan, head_template
from homolog.generated.head_files import with_materials


def make_up_inputs(folder: Path, vertices: int) -> None:
    """The head, the scan, the true places of the skin that it shows, and one landmark on the nose's tip."""
    head = head_template(vertices=vertices)
    scan = head_scan(head, seed=1, jaw=0.6, vertices=vertices)
    homolog.save(with_materials(head), folder / "head.obj")
    homolog.save(scan.shape, folder / "scan.ply")
    np.save(folder / "places.npy", np.where(scan.scanned[:, None], scan.truth, np.nan))
    tip = head.shape.vertices[:, 2].argmax()
    np.savetxt(folder / "landmarks.txt", [[*head.shape.vertices[tip], *scan.truth[tip]]], "%.3f")


def main(folder: Path, *, vertices: int = 12_000) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    make_up_inputs(folder, vertices)
    head, scan = homolog.load(folder / "head.obj"), homolog.load(folder / "scan.ply")
    wrapped = homolog.wrap(head, scan, rigid="eyes,teeth", landmarks=folder / "landmarks.txt")
    homolog.save(wrapped.shape, folder / "wrapped.obj")
    error = np.nanmean(np.linalg.norm(wrapped.vertices - np.load(folder / "places.npy"), axis=1))
    print(f"{wrapped}\nThe skin is {error:.2f} mm from the truth in {folder / 'wrapped.obj'}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "homolog-demo/head"))
