"""The benchmark sets as lists of cases, each of which runs Homolog once and scores the result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pairs import Pair, pairs_in

import homolog
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.metrics.geodesic import errors_at, sampled, true_pairs
from homolog.metrics.ruler import Ruler

Figures = dict[str, float]
Scorer = Callable[[], Figures]

WHOLE = ("faust", "scape", "tosca", "smal", "gorilla", "shrec19", "clouds", "partial")
HARD = ("cuts", "holes", "cp2p", "psmal", "topkids", "shrec20")
REFINED = ("faust", "scape", "smal", "gorilla")
SPECIMENS = ("femur", "pelvis", "sides", "mouse", "molars")
WRAPPED = ("faces", "masks", "heads", "expressions", "bodies", "dressed", "sequence")
GARMENTS = ("dress", "coat", "jacket", "trousers")
CRUSHED = 0.05  # of a face's area, a common scale aside


@dataclass(frozen=True)
class Case:
    """`run` does the timed work, from files to result, and returns the function that scores it."""

    group: str
    name: str
    run: Callable[[], Scorer]


def cases_in(data: Path) -> list[Case]:
    cases = []
    for method, scored, names in (
        ("match", _pair, WHOLE + HARD),
        ("refine", _pair, REFINED),
        ("match", _specimen, SPECIMENS),
        ("wrap", _specimen, SPECIMENS),
    ):
        for name in names:
            pairs = pairs_in(data / name)
            cases += [Case(f"{method}/{name}", pair.name, partial(scored, method, pair)) for pair in pairs]
    for folder in [data / name for name in WRAPPED] + [data / "garments" / name for name in GARMENTS]:
        for truth in sorted(folder.glob("scan_*.truth.npy")):
            scan = truth.name.removesuffix(".truth.npy")
            cases.append(Case(f"wrap/{folder.name}", scan, partial(_scan, folder, scan, rig=False)))
            if (folder / "weights.npy").exists():
                cases.append(Case(f"rig/{folder.name}", scan, partial(_scan, folder, scan, rig=True)))
    for method in ("match", "wrap"):
        for folder in sorted((data / "faults" / "shapes").iterdir()):
            cases.append(Case(f"{method}/faults", folder.name, partial(_fault, method, folder)))
    return sorted(cases, key=lambda case: case.group)


def _found(method: str, source: homolog.Shape, target: homolog.Shape) -> tuple:
    """The map, where it puts each source vertex, and whether Homolog itself doubts the result."""
    if method == "wrap":
        wrapped = homolog.wrap(source, target)
        return wrapped.correspondence, wrapped.vertices, wrapped.failure is not None
    found = homolog.match(source, target)
    return found, found.points, found.doubtful


def _pair(method: str, pair: Pair) -> Scorer:
    source, target = pair.shapes()
    if method == "refine":
        found = homolog.refine(source, target, homolog.load_map(pair.file("initial"), source, target))
    else:
        found = homolog.match(source, target)

    def score() -> Figures:
        from scipy.stats import spearmanr

        figures, truth = {"flagged": found.doubtful, "score": found.score}, pair.truth
        if isinstance(truth, Path):
            partners = np.loadtxt(truth, dtype=int)
            has, matched = (partners >= 0)[partners != -2], found.matched[partners != -2]
            figures["iou"] = 100 * (has & matched).sum() / (has | matched).sum()
            truth = np.maximum(partners, -1)
        pairs = sampled(true_pairs(truth, source, target), 500)
        errors = errors_at(found, pairs, Ruler.of(target))
        rank = -spearmanr(found.confidence[pairs[:, 0]], errors).statistic
        return {"error": errors.mean(), **figures, "rank": rank}

    return score


def _specimen(method: str, pair: Pair) -> Scorer:
    source, target = pair.shapes()
    found, places, flagged = _found(method, source, target)

    def score() -> Figures:
        import igl

        ours, theirs = (
            np.loadtxt(
                pair.folder / "marks" / f"{path.stem}.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3)
            )
            for path in (pair.source, pair.target)
        )
        points, faces = np.array(source.vertices), np.array(source.faces)
        _, face, closest = igl.point_mesh_squared_distance(ours, points, faces)
        shares = igl.barycentric_coordinates(closest, *points[faces[face].T])
        placed = np.einsum("ij,ijk->ik", shares, places[faces[face]])
        size = np.sqrt(theirs.var(axis=0).sum())
        errors = np.nan_to_num(100 * lengths(placed - theirs) / size, nan=100)
        return {"error": errors.mean(), "flagged": flagged, "score": found.score}

    return score


def _scan(folder: Path, name: str, *, rig: bool) -> Scorer:
    template, scan = homolog.load(next(folder.glob("template.*"))), homolog.load(folder / f"{name}.ply")
    options = {"weights": folder / "weights.npy", "bones": folder / f"{name}.bones.npy"} if rig else {}
    wrapped = homolog.wrap(template, scan, **options)

    def score() -> Figures:
        truth = np.load(folder / f"{name}.truth.npy")
        errors = lengths(wrapped.vertices - truth) * (1000 if folder.parent.name == "garments" else 1)
        inner = (
            np.load(folder / "inner.npy") if (folder / "inner.npy").exists() else np.zeros(len(truth), bool)
        )
        figures = {"error": np.nanmean(errors[~inner]), "flagged": wrapped.failure is not None}
        if np.isfinite(errors[inner]).any():
            figures["inner"] = np.nanmean(errors[inner])
        return figures | {
            "spoilt": _spoilt(template, wrapped.vertices),
            "score": wrapped.correspondence.score,
        }

    return score


def _fault(method: str, folder: Path) -> Scorer:
    source, target = homolog.load(folder / "source.ply"), homolog.load(folder / "target.ply")
    found, places, flagged = _found(method, source, target)

    def score() -> Figures:
        truth = np.load(folder / "truth.npy")
        errors = 100 * lengths(places - truth) / Ruler.of(target).size
        figures = {"error": np.nanmean(errors), "flagged": flagged, "score": found.score}
        return figures | {"matched": 100 * found.matched.mean()}

    return score


def _spoilt(template: homolog.Shape, moved: np.ndarray) -> float:
    """The per cent of faces that are crushed, or have turned over against the faces round them."""
    before, after = Mesh(template.vertices, template.faces), Mesh(moved, template.faces)

    def facing(mesh: Mesh) -> np.ndarray:
        return np.einsum("ij,ij->i", unit(mesh.area_vectors), unit(mesh.normals[mesh.faces].sum(axis=1)))

    growth = after.face_areas / np.maximum(before.face_areas, 1e-300)
    return 100 * np.mean(
        (growth < CRUSHED * np.median(growth)) | ((facing(after) < 0) & (facing(before) > 0.3))
    )
