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
from homolog.batch.marks import comparable, deliver_marks
from homolog.batch.mends import copy_mend
from homolog.batch.settings import MATCHING_JOBS
from homolog.batch.store import Entry, Facts, Store, key_of
from homolog.files import digest_of
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.shape import Shape
from homolog.geometry.surface import prepare
from homolog.io.shapes import load, save
from homolog.io.shapes.original import Original
from homolog.io.spaces import in_space_of
from homolog.maps.correspondence import Correspondence
from homolog.maps.map_files import load_map
from homolog.matching.match import match
from homolog.morphometrics.landmarks import combine_templates
from homolog.morphometrics.procrustes import MIRROR
from homolog.morphometrics.templates import in_order_of
from homolog.transfer.landmarks import LandmarkSet, check_sliding, read_landmark_set, with_roles

if TYPE_CHECKING:
    from homolog.wrapping.result import Wrapped

MAP, VERTICES, GARMENT = "map.npz", "vertices.npy", "garment.ply"  # the files of a fit
POINTS, THUMBNAIL, SHOWN = "points.npy", "thumbnail.jpg", "shown"  # and of a delivery
_LANDMARK_FILES = ("landmarks", "known_landmarks")  # which no fit depends on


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
        return bool(self.delivery.facts.get("mirrored", self.fit.facts["mirrored"]))

    @property
    def outputs(self) -> dict[str, Path]:
        """The stored files that users see, by their names in the folder of results."""
        return {
            **shown_files(self.delivery),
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
    _templates(job, source)  # so that a bad file fails the job before the long part
    shapes, fit = (shape_digest(source), shape_digest(target)), _kept_fit(job, source, target, store)
    return Result(job, shapes, fit, _delivery(job, fit, source, target, store))


def check_templates(job: Job) -> None:
    """Refuse templates that cannot be read, or whose landmarks differ."""
    _templates(job, load(job.source))


def with_fit(result: Result, fit: Entry, store: Store) -> Result:
    """The result that another fit of the same job gives."""
    job = result.job
    return replace(result, fit=fit, delivery=_delivery(job, fit, load(job.source), load(job.target), store))


def keep_map(found: Correspondence, folder: Path) -> Facts:
    found.save(folder / MAP)
    return {
        "score": found.score,
        "matched": float(found.matched.mean()),
        "mirrored": bool(found.mirrored),
        "doubt": " ".join(found.doubts),
    }


def keep_wrap(wrapped: "Wrapped", folder: Path) -> Facts:
    np.save(folder / VERTICES, wrapped.vertices)
    facts = keep_map(wrapped.correspondence, folder)
    return facts | {"doubt": wrapped.failure or facts["doubt"], "failed": bool(wrapped.failure)}


def shown_files(delivery: Entry) -> dict[str, Path]:
    """Those of its files that users see, by their names in the folder of results."""
    shown = (name for name in delivery.files if name.startswith(f"{SHOWN}/"))
    return {name.removeprefix(f"{SHOWN}/"): delivery.folder / name for name in shown}


def thumbnail_of(found: Correspondence, points: Floats, dots: tuple[Floats, Floats] | None = None) -> bytes:
    """A picture of a map that puts the source's vertices at the (n, 3) points."""
    from homolog.report.batch_thumbnail import thumbnail

    known, flip, turn = found.matched, MIRROR if found.mirrored else np.ones(3), np.eye(3)
    if known.any():
        turn = flip[:, None] * fit_similarity(flip * points[known], found.source.vertices[known]).rotation.T
    return thumbnail(found, turn=turn, dots=dots)


def shape_digest(shape: Shape) -> str:
    """Of all that a loaded shape's files hold."""
    assert isinstance(shape.original, Original)
    contents = shape.original.content, *shape.original.companions.values()
    return key_of([hashlib.sha256(content).hexdigest() for content in contents])


def file_recipe(path: Path, *shapes: Path) -> list[str]:
    """All that decides how a file is read. A TPS or NTS file is searched for the shapes' names."""
    if path.is_dir():
        inside = sorted(each for each in path.rglob("*") if each.is_file())
        return [f"{each.relative_to(path).as_posix()} {digest_of(each)}" for each in inside]
    names = [shape.stem for shape in shapes] if path.suffix.lower() in (".tps", ".nts", ".dta") else []
    return [digest_of(path), *path.suffixes[-2:], *names]


def _kept_fit(job: Job, source: Shape, target: Shape, store: Store) -> Entry:
    files = {
        role: file_recipe(path, job.source, job.target)
        for role, path in job.files.items()
        if role not in _LANDMARK_FILES
    }
    method, shapes = "match" if job.kind in MATCHING_JOBS else job.kind, map(shape_digest, (source, target))
    options = job.mirror, job.same_size, job.preset, job.classes, job.seed, job.device
    return store.kept([method, *shapes, files, options], partial(_fit, job, source, target))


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
    return keep_map(match(source, target, **_search_options(job)), folder)


def _search_options(job: Job) -> dict[str, Any]:
    names = ("mirror", "same_size", "seed", "device")
    return {"landmarks": job.hints, **{name: getattr(job, name) for name in names}}


def _fit_wrap(job: Job, template: Shape, scan: Shape, folder: Path) -> Facts:
    from homolog.wrapping.wrap import wrap

    files: dict[str, Any] = {role: path for role, path in job.files.items() if not role.endswith("hints")}
    return keep_wrap(wrap(template, scan, **files, preset=job.preset, **_search_options(job)), folder)


def _fit_raw_scan(job: Job, template: Shape, scan: Shape, folder: Path) -> Facts:
    from homolog.scans.route import wrap_raw_scan

    files: dict[str, Any] = dict(job.files)
    wrapped = wrap_raw_scan(template, scan, **files, classes=job.classes, seed=job.seed, device=job.device)
    garment = wrapped.correspondence.target
    save(Shape(garment.vertices, garment.faces, colors=garment.colors), folder / GARMENT)
    return keep_wrap(wrapped, folder)


def _templates(job: Job, source: Shape) -> list[LandmarkSet]:
    """The landmarks of each template, in the order of the source's, which come first."""
    if "landmarks" not in job.files:
        return []
    first = read_landmark_set(job.files["landmarks"], source)
    first = with_roles(first, semilandmarks=job.semilandmarks, curves=job.curves)
    if job.slide:
        check_sliding(first)
    others = (read_landmark_set(marks, load(shape)) for shape, marks in job.more_templates)
    return [first, *(in_order_of(first, other) for other in others)]


def _delivery(job: Job, fit: Entry, source: Shape, target: Shape, store: Store) -> Entry:
    if job.is_steered:
        job = replace(job, more_templates=())
    templates, plain = _templates(job, source), replace(job, files={})
    fits = [fit, *(_kept_fit(plain, marks.shape, target, store) for marks in templates[1:])]
    files = [
        file_recipe(job.files[role], job.source, job.target) for role in _LANDMARK_FILES if role in job.files
    ]
    files += [file_recipe(marks, shape) for shape, marks in job.more_templates]
    options = job.slide, job.semilandmarks, job.curves, job.estimate
    recipe = ["deliver", [each.key for each in fits], job.name, job.target.name, files, options]
    return store.kept(recipe, partial(_deliver, job, fits, templates, source, target))


def _deliver(
    job: Job, fits: list[Entry], templates: list[LandmarkSet], source: Shape, target: Shape, folder: Path
) -> Facts:
    fit, facts, dots = fits[0], Facts(), None
    found = load_map(fit.folder / MAP, source, load(fit.folder / GARMENT) if GARMENT in fit.files else target)
    points = np.load(fit.folder / VERTICES) if VERTICES in fit.files else found.points
    np.save(folder / POINTS, comparable(points, target, mirrored=found.mirrored))
    if VERTICES in fit.files:
        _save_wrapped(in_space_of(source.with_vertices(points), target), job, folder / SHOWN / "wrapped")
    if templates:
        others = zip(fits[1:], templates[1:], strict=True)
        maps = [found, *(load_map(other.folder / MAP, marks.shape, target) for other, marks in others)]
        placed = combine_templates(
            maps, templates, estimate=job.estimate, slide=job.slide, refine=not job.is_steered
        )
        known = (
            None
            if target.fingerprint in (m.shape.fingerprint for m in templates)
            else job.files.get("known_landmarks")
        )
        facts = deliver_marks(placed, known, folder, folder / SHOWN / "landmarks" / job.name)
        dots = templates[0].points, placed.points
    (folder / THUMBNAIL).write_bytes(thumbnail_of(found, points, dots))
    return facts


def _save_wrapped(shape: Shape, job: Job, folder: Path) -> None:
    """A file that needs materials or textures gets a folder, where no other job's can displace them."""
    own, name = folder / job.name, f"{job.name}{job.source.suffix}"
    own.mkdir(parents=True)
    save(shape, own / name)
    if len(list(own.iterdir())) == 1:
        (own / name).rename(folder / name)
        shutil.rmtree(own)
