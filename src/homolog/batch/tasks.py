"""What a worker does for one job: find its map, then make from that the files that users see."""

import hashlib
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.arrays import Floats
from homolog.batch.jobs import MEND, Job
from homolog.batch.mends import copy_mend
from homolog.batch.procrustes import best_turn
from homolog.batch.settings import MATCHING_JOBS
from homolog.batch.store import Entry, Facts, Store, key_of
from homolog.files import digest_of
from homolog.geometry.shape import Shape
from homolog.geometry.surface import prepare
from homolog.io.landmarks.marks import LPS_TO_RAS
from homolog.io.shapes import load, save
from homolog.io.shapes.original import Original, is_ras
from homolog.io.spaces import in_space_of
from homolog.maps.correspondence import Correspondence
from homolog.maps.map_files import load_map
from homolog.matching.match import match
from homolog.transfer.landmarks import LandmarkSet, carry_landmarks, read_landmark_set, with_roles

if TYPE_CHECKING:
    from homolog.wrapping.result import Wrapped

MAP, VERTICES, GARMENT = "map.npz", "vertices.npy", "garment.ply"  # the files of a fit
POINTS, MARKS, THUMBNAIL, SHOWN = "points.npy", "marks.npy", "thumbnail.jpg", "shown"  # and of a delivery
MIRROR = np.array([-1, 1, 1])


@dataclass(frozen=True)
class Result:
    """A finished job. `shapes` are digests of all that its source's and its target's files hold."""

    job: Job
    shapes: tuple[str, str]
    fit: Entry
    delivery: Entry

    @property
    def score(self) -> float:
        return self.fit.facts["score"]

    @property
    def mirrored(self) -> bool:
        """Whether the target is of the other side than the source."""
        return _is_mirrored(self.job, self.fit)

    @property
    def outputs(self) -> dict[str, Path]:
        """The stored files that users see, by their names in the folder of results."""
        shown = [name for name in self.delivery.files if name.startswith(f"{SHOWN}/")]
        return {
            **{name.removeprefix(f"{SHOWN}/"): self.delivery.folder / name for name in shown},
            f"maps/{self.job.name}.npz": self.fit.folder / MAP,
            **(
                {f"garments/{self.job.name}.ply": self.fit.folder / GARMENT}
                if GARMENT in self.fit.files
                else {}
            ),
        }

    def correspondence(self) -> Correspondence:
        return load_map(self.fit.folder / MAP, load(self.job.source), load(self.job.target))


def check_shape(path: Path) -> None:
    """Refuse a shape that no job could use."""
    prepare(load(path))


def work(job: Job, store: Store) -> Result:
    """The job's result. Only the parts that the store lacks are computed."""
    source, target = load(job.source), load(job.target)
    _landmarks(job, source)  # so that a bad file fails the job before the long part
    shapes = _digest(source), _digest(target)
    files = {role: _file_recipe(path, job) for role, path in job.files.items() if role != "landmarks"}
    method = "match" if job.kind in MATCHING_JOBS else job.kind
    recipe = [method, shapes, files, job.mirror, job.preset, job.classes, job.seed, job.device]
    fit = store.kept(recipe, partial(_fit, job, source, target))
    return Result(job, shapes, fit, _delivery(job, fit, source, target, store))


def with_fit(result: Result, fit: Entry, store: Store) -> Result:
    """The result that another fit of the same job gives."""
    job = result.job
    return replace(result, fit=fit, delivery=_delivery(job, fit, load(job.source), load(job.target), store))


def keep_map(found: Correspondence, folder: Path) -> Facts:
    found.save(folder / MAP)
    doubt = "another map fits about as well" if found.alternatives else "the shapes fit each other poorly"
    return {"score": found.score, "matched": float(found.matched.mean()), "doubt": doubt * found.doubtful}


def keep_wrap(wrapped: "Wrapped", folder: Path) -> Facts:
    np.save(folder / VERTICES, wrapped.vertices)
    facts = keep_map(wrapped.correspondence, folder)
    return facts | {"doubt": wrapped.failure or facts["doubt"], "failed": bool(wrapped.failure)}


def comparable(points: Floats, shape: Shape) -> Floats:
    """Points of a shape on LPS axes, which Slicer takes every file without its RAS mark to have."""
    return points * LPS_TO_RAS if is_ras(shape) else points


def _is_mirrored(job: Job, fit: Entry) -> bool:
    return bool(fit.facts.get("mirrored", job.mirror))


def _digest(shape: Shape) -> str:
    assert isinstance(shape.original, Original)
    contents = shape.original.content, *shape.original.companions.values()
    return key_of([hashlib.sha256(content).hexdigest() for content in contents])


def _file_recipe(path: Path, job: Job) -> list[str]:
    """All that decides how a file is read. A TPS or NTS file is searched for the shapes' names."""
    if path.is_dir():
        inside = sorted(each for each in path.rglob("*") if each.is_file())
        return [f"{each.relative_to(path).as_posix()} {digest_of(each)}" for each in inside]
    names = [job.source.stem, job.target.stem] if path.suffix.lower() in (".tps", ".nts", ".dta") else []
    return [digest_of(path), *path.suffixes[-2:], *names]


def _fit(job: Job, source: Shape, target: Shape, folder: Path) -> Facts:
    if MEND in job.files:
        return copy_mend(job.files[MEND], folder)
    if job.kind == "wrap":
        return _fit_wrap(job, source, target, folder)
    if job.kind == "scan":
        return _fit_raw_scan(job, source, target, folder)
    if source.fingerprint == target.fingerprint and not (job.mirror or job.hints):
        identity = Correspondence.from_indices(source, target, np.arange(len(source.vertices)))
        return keep_map(replace(identity, backward=identity.forward, score=1.0), folder)
    found = match(source, target, landmarks=job.hints, mirror=job.mirror, seed=job.seed, device=job.device)
    return keep_map(found, folder)


def _fit_wrap(job: Job, template: Shape, scan: Shape, folder: Path) -> Facts:
    from homolog.wrapping.wrap import wrap

    files: dict[str, Any] = {role: path for role, path in job.files.items() if not role.endswith("hints")}
    wrapped = wrap(
        template, scan, **files, landmarks=job.hints, preset=job.preset, seed=job.seed, device=job.device
    )
    return keep_wrap(wrapped, folder)


def _fit_raw_scan(job: Job, template: Shape, scan: Shape, folder: Path) -> Facts:
    from homolog.scans.route import wrap_raw_scan

    files: dict[str, Any] = dict(job.files)
    wrapped = wrap_raw_scan(template, scan, **files, classes=job.classes, seed=job.seed, device=job.device)
    garment = wrapped.correspondence.target
    save(Shape(garment.vertices, garment.faces, colors=garment.colors), folder / GARMENT)
    return keep_wrap(wrapped, folder)


def _landmarks(job: Job, source: Shape) -> LandmarkSet | None:
    if "landmarks" not in job.files:
        return None
    marks = read_landmark_set(job.files["landmarks"], source)
    return with_roles(marks, semilandmarks=job.semilandmarks, curves=job.curves)


def _delivery(job: Job, fit: Entry, source: Shape, target: Shape, store: Store) -> Entry:
    marks = _file_recipe(job.files["landmarks"], job) if "landmarks" in job.files else None
    recipe = ["deliver", fit.key, job.name, job.target.name, marks, job.slide, job.semilandmarks, job.curves]
    return store.kept(recipe, partial(_deliver, job, fit, source, target))


def _deliver(job: Job, fit: Entry, source: Shape, target: Shape, folder: Path) -> Facts:
    from homolog.report.batch_thumbnail import thumbnail

    under = load(fit.folder / GARMENT) if GARMENT in fit.files else target
    found, facts, dots = load_map(fit.folder / MAP, source, under), Facts(), None
    points = np.load(fit.folder / VERTICES) if VERTICES in fit.files else found.points
    flip = MIRROR if _is_mirrored(job, fit) else np.ones(3)
    np.save(folder / POINTS, flip * comparable(points, target))
    if VERTICES in fit.files:
        _save_wrapped(in_space_of(source.with_vertices(points), target), job, folder / SHOWN / "wrapped")
    if (marks := _landmarks(job, source)) is not None:
        carried = carry_landmarks(found, marks, slide=job.slide)
        (folder / SHOWN / "landmarks").mkdir(parents=True)
        carried.save(folder / SHOWN / "landmarks" / f"{job.name}{marks.suffix}")
        np.save(folder / MARKS, comparable(carried.points, target))
        dots = marks.points, carried.points
        facts = {"names": list(marks.names), "unplaced": len(marks.placed) - len(carried.placed)}
    known = found.matched
    turn = (
        flip[:, None] * best_turn(flip * points[known], source.vertices[known]) if known.any() else np.eye(3)
    )
    (folder / THUMBNAIL).write_bytes(thumbnail(found, turn=turn, dots=dots))
    return facts


def _save_wrapped(shape: Shape, job: Job, folder: Path) -> None:
    """A file that needs materials or textures gets a folder, where no other job's can displace them."""
    own, name = folder / job.name, f"{job.name}{job.source.suffix}"
    own.mkdir(parents=True)
    save(shape, own / name)
    if len(list(own.iterdir())) == 1:
        (own / name).rename(folder / name)
        shutil.rmtree(own)
