"""Track a head that turns and opens its mouth: python examples/track_sequence.py FOLDER

It makes up the head and its scans, in millimetres, and leaves them in the folder with a mesh for each frame.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import homolog
from homolog.generated.head import head_scan, head_template
from homolog.generated.head_files import upright, with_materials


def make_up_inputs(folder: Path, vertices: int, frames: int) -> list[np.ndarray]:
    """Write the head, and scans that are each meshed afresh. Give the true places of the skin in each."""
    head, truths = head_template(vertices=vertices), []
    homolog.save(with_materials(head), folder / "head.obj")
    (folder / "take").mkdir(exist_ok=True)
    for number in range(frames):
        phase = np.pi * number / 11
        scan = upright(head_scan(head, seed=0, jaw=np.sin(phase) ** 2, vertices=vertices + 40 * number))
        turn = Rotation.from_euler("y", 20 * np.sin(phase), degrees=True).as_matrix()
        homolog.save(
            scan.shape.with_vertices(scan.shape.vertices @ turn), folder / f"take/frame_{number}.ply"
        )
        truths.append(np.where(scan.scanned[:, None], scan.truth @ turn, np.nan))
    return truths


def main(folder: Path, *, vertices: int = 6000, frames: int = 12) -> None:
    (folder / "meshes").mkdir(parents=True, exist_ok=True)
    truths = make_up_inputs(folder, vertices, frames)
    head = homolog.load(folder / "head.obj")
    for number, wrapped in enumerate(homolog.track(head, folder / "take", rigid="eyes,teeth")):
        homolog.save(wrapped.shape, folder / f"meshes/frame_{number}.obj")
        error = np.nanmean(np.linalg.norm(wrapped.vertices - truths[number], axis=1))
        print(f"frame {number}: {wrapped.failure or f'the skin is {error:.2f} mm from the truth'}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "homolog-demo/sequence"))
