"""Tracking a sequence of files, so that a second run goes on where the first one stopped.

Each frame leaves a record with its vertices, under a key: a digest of its scan, and of the key of the frame
that it started from. The first key is that of the template and the options. So a change redoes all after it.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout

from homolog.arrays import Floats
from homolog.batch.folder import EARLIER
from homolog.batch.marks import write_csv
from homolog.batch.store import key_of
from homolog.errors import FileError, HomologError
from homolog.files import digest_of, unwritable, write_whole
from homolog.geometry.shape import Shape
from homolog.io.landmarks.sets import as_text
from homolog.io.shapes import load, save
from homolog.io.shapes.gltf.animation import save_animation
from homolog.io.shapes.original import Original
from homolog.io.spaces import in_space_of
from homolog.wrapping.result import Wrapped
from homolog.wrapping.track import Tracker, is_good_start

MEASURES = ("confidence", "on_scan", "covered", "stretch", "flipped")


@dataclass(frozen=True)
class Frame:
    """What became of one scan.

    Attributes:
        key: a digest of all that the fit depends on; empty if there is no fit.
        is_start: whether the next frame starts from it.
        measures: the values of `MEASURES`.
        remark: why it has failed, or else the doubts about it.
        written: the digest of its mesh, as it was written.
        fresh: whether it was fitted in this run.
    """

    name: str
    key: str = ""
    failed: bool = True
    is_start: bool = False
    mirrored: bool = False
    measures: Sequence[float] = ()
    remark: str = ""
    written: str = ""
    fresh: bool = False

    @staticmethod
    def of(name: str, key: str, wrapped: Wrapped) -> "Frame":
        found = wrapped.correspondence
        measures = [float(found.score or 0), *(getattr(wrapped.verdict, each) for each in MEASURES[1:])]
        remark = " ".join(found.doubts)
        return Frame(
            name,
            key,
            bool(wrapped.failure),
            is_good_start(wrapped),
            wrapped.mirrored,
            measures,
            remark,
            fresh=True,
        )


@dataclass(frozen=True)
class Outputs:
    """Where a sequence goes: to a folder of meshes with that `suffix`, or to one GLB file."""

    path: Path
    suffix: str

    @property
    def is_animation(self) -> bool:
        return self.path.suffix.lower() == ".glb"

    @property
    def records(self) -> Path:
        beside = self.path.parent / f".{self.path.name}.homolog-track"
        return beside if self.is_animation else self.path / ".homolog-track"

    @property
    def report(self) -> Path:
        return self.path.with_suffix(".report.csv") if self.is_animation else self.path / "report.csv"

    def mesh(self, name: str) -> Path:
        return self.path / f"{name}{self.suffix}"

    def record(self, name: str) -> Path:
        return self.records / f"{name}.npz"


def frame_names(scans: Sequence[Path]) -> list[str]:
    """The files' stems, after each frame's number if any two are alike."""
    stems = [path.stem for path in scans]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return stems
    return [f"{number:0{len(str(len(stems)))}}_{stem}" for number, stem in enumerate(stems)]


def track_files(
    tracker: Tracker, scans: Sequence[Path], outputs: Outputs, *, fps: float, starting: Callable[[int], None]
) -> list[Frame]:
    """Track the scans, and write the meshes or the animation, and the report. `starting` gets each number."""
    frames, key = [], key_of([metadata.version("homolog"), _digest(tracker.template), tracker.settings])
    with _locked(outputs):
        for number, (path, name) in enumerate(zip(scans, frame_names(scans), strict=True)):
            starting(number)
            frames.append(frame := _frame(tracker, path, name, key, outputs))
            key = frame.key if frame.is_start else key
        if outputs.is_animation:
            _write_animation(tracker.template, frames, scans, outputs, fps)
        _write_report(frames, scans, outputs)
    return frames


def worst_first(frames: Sequence[Frame]) -> list[Frame]:
    return sorted(frames, key=lambda frame: (not frame.failed, frame.measures[:1] or [0]))


@contextmanager
def _locked(outputs: Outputs) -> Iterator[None]:
    try:
        outputs.records.mkdir(parents=True, exist_ok=True)
        with FileLock(outputs.records / "lock", timeout=0):
            yield
    except Timeout as error:
        raise FileError(f"{outputs.path}: another run is writing there; wait, or choose another.") from error
    except OSError as error:
        raise unwritable(outputs.path, error) from error


def _frame(tracker: Tracker, path: Path, name: str, start_key: str, outputs: Outputs) -> Frame:
    """The frame from its record if that still holds, or else fitted now. Its mesh is in place."""
    old, vertices = _read_record(outputs.record(name))
    try:
        scan = load(path)
        key = key_of([start_key, _digest(scan)])
        wrapped = None if old.key == key else tracker.wrap(scan)
    except HomologError as error:
        _clear(outputs, name, old.written)
        return Frame(name, remark=str(error))
    if wrapped:
        _clear(outputs, name, old.written)
        frame, vertices = Frame.of(name, key, wrapped), wrapped.vertices
    elif (frame := old).is_start:
        tracker.resume(vertices, mirrored=frame.mirrored)
    if not outputs.is_animation and not outputs.mesh(name).exists():
        save(in_space_of(tracker.template.with_vertices(vertices), scan), outputs.mesh(name))
        frame = replace(frame, written=digest_of(outputs.mesh(name)))
    if frame != old:
        with write_whole(outputs.record(name)) as stream:
            np.savez(stream, frame=json.dumps(asdict(replace(frame, fresh=False))), vertices=vertices)
    return frame


def _read_record(path: Path) -> tuple[Frame, Floats]:
    """A frame and its (n, 3) vertices. A record that is absent or damaged gives a frame with no key."""
    with (
        suppress(OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile),
        path.open("rb") as stream,
        np.load(stream) as record,
    ):
        return Frame(**json.loads(str(record["frame"]))), record["vertices"]
    return Frame(""), np.empty((0, 3))


def _clear(outputs: Outputs, name: str, written: str) -> None:
    """Remove a frame's outdated mesh. One that is not as it was written is the user's, and is moved aside."""
    if outputs.is_animation or not (mesh := outputs.mesh(name)).exists():
        return
    if (digest := digest_of(mesh)) == written:
        mesh.unlink()
    else:
        (outputs.path / EARLIER).mkdir(exist_ok=True)
        mesh.replace(outputs.path / EARLIER / f"{digest[:8]}-{mesh.name}")


def _digest(shape: Shape) -> list[str]:
    """Of a loaded shape's file, and of the textures and buffers that go with it."""
    assert isinstance(shape.original, Original)
    contents = shape.original.content, *shape.original.companions.values()
    return [hashlib.sha256(content).hexdigest() for content in contents]


def _write_animation(
    template: Shape, frames: Sequence[Frame], scans: Sequence[Path], outputs: Outputs, fps: float
) -> None:
    """The good frames, each at its own time, so that the animation glides over the others."""
    if not (good := [number for number, frame in enumerate(frames) if not frame.failed]):
        return
    names = [frames[number].name for number in good]
    first = template.with_vertices(_read_record(outputs.record(names[0]))[1])
    save_animation(
        in_space_of(first, load(scans[good[0]])),
        (_read_record(outputs.record(name))[1] for name in names),
        outputs.path,
        names=names,
        times=[number / fps for number in good],
    )


def _write_report(frames: Sequence[Frame], scans: Sequence[Path], outputs: Outputs) -> None:
    numbers = {frame.name: number for number, frame in enumerate(frames)}
    rows = [["frame", "scan", "status", *MEASURES, "remark"]]
    for frame in worst_first(frames):
        number, status = (
            numbers[frame.name],
            "failed" if frame.failed else "doubtful" if frame.remark else "ok",
        )
        values = [f"{value:.4f}" for value in frame.measures] or [""] * len(MEASURES)
        rows.append([str(number), as_text(str(scans[number])), status, *values, as_text(frame.remark)])
    write_csv(draft := outputs.records / "report.csv", rows)
    draft.replace(outputs.report)
