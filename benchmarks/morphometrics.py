"""Landmarks and atlases against experts' landmarks, and how an atlas's time grows with its specimens.

    python benchmarks/morphometrics.py landmarks DATA/femur DATA/mouse --cache maps
    python benchmarks/morphometrics.py atlas DATA/mouse
    python benchmarks/morphometrics.py growth --counts 30 300

A set has `shapes/NAME.ply`, `marks/NAME.csv`, and `pairs.txt` with a template and a specimen on each line.
Error is the mean distance in per cent of the landmarks' RMS radius, and 100 for a landmark with no place.
"""

import argparse
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from batching import generated
from measure import cost_of, print_table
from scipy.stats import spearmanr

import homolog
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.proxy import fill_holes
from homolog.io.landmarks.sets import LandmarkSet
from homolog.morphometrics.atlas import Atlas
from homolog.morphometrics.landmarks import combine_templates
from homolog.morphometrics.procrustes import MIRROR, procrustes_distance, rms_radius
from homolog.morphometrics.shape_space import ShapeSpace
from homolog.transfer import read_landmark_set

TEMPLATES = 3  # the set's own, and its first specimens


@dataclass(frozen=True)
class Collection:
    folder: Path
    cache: Path

    @cached_property
    def marks(self) -> list[LandmarkSet]:
        """The experts' landmarks on each shape, the set's template first."""
        names = dict.fromkeys((self.folder / "pairs.txt").read_text().split())
        shapes = {name: homolog.load(self.folder / "shapes" / f"{name}.ply") for name in names}
        return [read_landmark_set(self.folder / "marks" / f"{name}.csv", shapes[name]) for name in names]

    def map(self, source: homolog.Shape, target: homolog.Shape) -> homolog.Correspondence:
        path = self.cache / f"{source.fingerprint[:16]}_{target.fingerprint[:16]}.npz"
        if not path.exists():
            homolog.match(source, target).save(path)
        return homolog.load_map(path, source, target)

    def placed(self, templates: list[LandmarkSet], target: homolog.Shape, **options: bool) -> LandmarkSet:
        """What `place_landmarks` gives, from cached maps."""
        return combine_templates([self.map(each.shape, target) for each in templates], templates, **options)


def errors(placed: list[LandmarkSet], truths: list[LandmarkSet]) -> np.ndarray:
    gaps = [
        lengths(one.points - true.points) / rms_radius(true.points)
        for one, true in zip(placed, truths, strict=True)
    ]
    return np.nan_to_num(100 * np.array(gaps), nan=100)


def space_of(specimens: list[np.ndarray]) -> ShapeSpace:
    """Each specimen is put on the side on which it is nearer the first."""
    first = specimens[0]
    points = [
        min(each, MIRROR * each, key=lambda side: procrustes_distance(side, first)) for each in specimens
    ]
    return ShapeSpace.of(np.array(points), np.ones(len(points), bool), like=first)


def correlations(scores: np.ndarray, experts: ShapeSpace) -> str:
    return ", ".join(f"{abs(np.corrcoef(scores[:, i], experts.scores[:, i])[0, 1]):.2f}" for i in range(2))


def landmarks_row(collection: Collection) -> dict[str, str]:
    marks, row = collection.marks, {}
    experts = space_of([each.points for each in marks])
    plain = [collection.placed(marks[:1], each.shape, refine=False) for each in marks[1:]]
    row["map alone"] = f"{errors(plain, marks[1:]).mean():.2f}"
    for count in (1, TEMPLATES):
        templates, rest = marks[:count], marks[count:]
        placed = [collection.placed(templates, each.shape) for each in rest]
        found = errors(placed, rest)
        doubts = np.array([each.uncertainty / rms_radius(each.points) for each in placed])
        filled = [collection.placed(templates, each.shape, estimate=True) for each in rest]
        space = space_of([each.points for each in (*templates, *filled)])
        row[f"{count}: error"] = f"{found.mean():.2f}"
        row[f"{count}: unplaced"] = str(np.isnan(doubts).sum())
        row[f"{count}: rank correlation"] = (
            f"{spearmanr(doubts.ravel(), found.ravel(), nan_policy='omit')[0]:.2f}"
        )
        row[f"{count}: variance"] = f"{space.variance.sum() / experts.variance.sum():.2f}"
        row[f"{count}: PC1, PC2"] = correlations(space.scores, experts)
    return row


def without_quarter(shape: homolog.Shape, seed: int, capped: bool) -> tuple[homolog.Shape, np.ndarray, float]:
    """The shape with a quarter of its faces cut off by a random plane, and that plane's normal and height."""
    normal = unit(np.random.default_rng(seed).normal(size=3))
    heights = (shape.vertices @ normal)[shape.faces].max(axis=1)
    level = float(np.quantile(heights, 0.75))
    part = Mesh(shape.vertices, shape.faces).part(shape.faces[heights <= level])
    part = fill_holes(part, len(part.faces)) if capped else part
    return homolog.Shape(part.points, part.faces), normal, level


def broken_row(collection: Collection) -> dict[str, str]:
    """The first three specimens, from one template: left open where they are cut, and closed there."""
    marks, row = collection.marks, {}
    for kind in ("open", "capped"):
        lost, estimated, found = [], [], []
        for seed, each in enumerate(marks[1:4]):
            shape, normal, level = without_quarter(each.shape, seed, kind == "capped")
            placed = collection.placed(marks[:1], shape, estimate=True)
            lost += list(each.points @ normal > level)
            estimated += list(placed.estimated)
            found += list(errors([placed], [each])[0])
        lost, estimated, found = map(np.array, (lost, estimated, found))
        row |= {
            f"{kind}: lost and not placed": f"{estimated[lost].sum()} of {lost.sum()}",
            f"{kind}: others placed": f"{(~estimated[~lost]).sum()} of {(~lost).sum()}",
            f"{kind}: their error": f"{found[~lost & ~estimated].mean():.2f}",
            f"{kind}: error of the estimates": f"{found[estimated].mean():.2f}" if estimated.any() else "",
        }
    return row


def on_mean(atlas: Atlas, row: int, marks: LandmarkSet) -> np.ndarray:
    """One specimen's landmarks on the mean, to stand in for an expert who places them there."""
    return combine_templates([atlas.correspondence(row).inverse()], [marks], estimate=True).points


def folded_share(shape: homolog.Shape) -> float:
    """Of the faces, those that point against the smooth normal round them."""
    mesh = Mesh(shape.vertices, shape.faces)
    return float(np.mean(np.sum(mesh.area_vectors * mesh.normals[mesh.faces].sum(axis=1), axis=1) < 0))


def atlas_row(collection: Collection) -> dict[str, str]:
    """The landmarks on the mean come from the set's template, or are the mean of three specimens'."""
    marks, started = collection.marks, time.process_time()
    atlas = homolog.atlas([each.shape for each in marks])
    seconds, experts = time.process_time() - started, space_of([each.points for each in marks])
    row = {"CPU s a specimen": f"{seconds / len(marks):.1f}", "PC1, PC2": correlations(atlas.scores, experts)}
    for count in (1, TEMPLATES):
        points = np.mean([on_mean(atlas, number, marks[number]) for number in range(count)], axis=0)
        placed = atlas.place_landmarks(points)
        row[f"{count}: error"] = f"{errors(placed[count:], marks[count:]).mean():.2f}"
    space = space_of([each.points for each in atlas.place_landmarks(points, estimate=True)])
    return row | {
        "landmarks' PC1, PC2": correlations(space.scores, experts),
        "their variance": f"{space.variance.sum() / experts.variance.sum():.2f}",
        "folded": f"{folded_share(atlas.mean):.2%} ({np.mean([folded_share(m.shape) for m in marks]):.2%})",
        "matched": f"{np.mean([each.matched.mean() for each in atlas.instances]):.0%}",
        "doubtful": str(sum(bool(each.doubts) for each in atlas.instances)),
        "mirrored": str(atlas.mirrored.sum()),
        "symmetric": str(atlas.asymmetry is not None),
    }


def growth_row(count: int, vertices: int, workers: int) -> dict[str, str]:
    """The command on generated bones, and then again with one more."""
    with tempfile.TemporaryDirectory() as name:
        (bones := Path(name, "bones")).mkdir()
        last = shutil.move(generated(bones, "bone", count, vertices)[-1], name)
        command = "homolog", "atlas", bones, "-o", Path(name, "atlas"), "--workers", workers
        first, again = (cost_of(sys.executable, "-m", *command, *more) for more in ((), (last,)))
    return {
        "seconds": f"{first.seconds:.0f}",
        "CPU s": f"{first.cpu_seconds:.0f}",
        "a specimen": f"{first.cpu_seconds / count:.2f}",
        "MB": f"{first.megabytes:.0f}",
        "CPU s to add one": f"{again.cpu_seconds:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("landmarks", "broken", "atlas", "growth"))
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the maps from run to run")
    parser.add_argument("--counts", type=int, nargs="+", default=[30, 300], help="of generated specimens")
    parser.add_argument("--vertices", type=int, default=1000, help="of each")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (cache := options.cache or Path(scratch)).mkdir(parents=True, exist_ok=True)
        if options.what == "growth":
            rows = {
                str(count): growth_row(count, options.vertices, options.workers) for count in options.counts
            }
        else:
            measure = {"landmarks": landmarks_row, "broken": broken_row, "atlas": atlas_row}[options.what]
            rows = {folder.name: measure(Collection(folder, cache)) for folder in options.sets}
    print_table(
        [["", *rows], *([key, *(row[key] for row in rows.values())] for key in next(iter(rows.values())))]
    )


if __name__ == "__main__":
    main()
