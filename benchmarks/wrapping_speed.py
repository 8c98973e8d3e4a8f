"""`wrap` beside trimesh's `nricp_amberg`, and `track` beside `wrap`, from files to result in one process.

A garment starts from its rig in both. On a face only the peer is given the true placing.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from measure import print_table
from wrapping_methods import fitted, nricp

import homolog
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.mesh import lengths

GARMENTS = ("dress", "coat", "jacket", "trousers")
Run = Callable[[], np.ndarray]


def garment(method: str, folder: Path) -> np.ndarray:
    return 1000 * fitted(method, folder, "1", folder)["vertices"]


def face(folder: Path, number: int, truth: np.ndarray | None = None) -> np.ndarray:
    template, scan = homolog.load(folder / "template.obj"), homolog.load(folder / f"scan_{number}.ply")
    if truth is None:
        return homolog.wrap(template, scan).vertices
    known = np.isfinite(truth[:, 0])
    return nricp(
        template.with_vertices(fit_similarity(template.vertices[known], truth[known])(template.vertices)),
        scan,
    )


def sequence(folder: Path, frames: range, *, afresh: bool) -> np.ndarray:
    template, scans = homolog.load(folder / "template.ply"), [folder / f"scan_{k}.ply" for k in frames]
    fits = (
        (homolog.wrap(template, homolog.load(scan)) for scan in scans)
        if afresh
        else homolog.track(template, scans)
    )
    return np.vstack([each.vertices for each in fits])


def row(name: str, truth: np.ndarray, ours: Run, theirs: Run) -> list[str]:
    figures = []
    for run in (ours, theirs):
        started, vertices = time.perf_counter(), run()
        figures += [time.perf_counter() - started, np.nanmean(lengths(vertices - truth))]
    return [name, *(f"{each:.2f}" for each in figures), f"{figures[2] / figures[0]:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    garments, masks, frames = data / "garments", data / "masks", range(1, 11)
    garment("default", garments / "dress"), face(masks, 1)  # compiles
    table = [["", "Seconds", "Error, mm", "Peer's seconds", "Peer's error", "Speed ratio"]]
    for name in GARMENTS:
        runs = (partial(garment, method, garments / name) for method in ("default", "nricp"))
        table.append(row(name, 1000 * np.load(garments / name / "scan_1.truth.npy"), *runs))
    for number in (1, 2, 3):
        truth = np.load(masks / f"scan_{number}.truth.npy")
        table.append(
            row(f"masks {number}", truth, partial(face, masks, number), partial(face, masks, number, truth))
        )
    truth = np.vstack([np.load(data / "sequence" / f"scan_{k}.truth.npy") for k in frames])
    table.append(
        row(
            "track",
            truth,
            *(partial(sequence, data / "sequence", frames, afresh=each) for each in (False, True)),
        )
    )
    print_table(table)


if __name__ == "__main__":
    main()
