"""What a batch is to do, and the TOML file that says the same."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from homolog.errors import FileError, SettingsError
from homolog.files import PathLike, read_bytes

# The files that each kind of job may be given, for all its pairs or row by row.
_HINTS = ("hints", "source_hints", "target_hints")
JOB_FILES = {
    "match": _HINTS,
    "landmarks": ("landmarks", "known_landmarks", *_HINTS),
    "wrap": ("weights", "bones", "start", "mask", *_HINTS),
    "scan": ("weights", "bones", "cameras", "keypoints", "masks", "labels", "body_model", "prior"),
}
FILES = tuple(dict.fromkeys(name for names in JOB_FILES.values() for name in names))
MATCHING_JOBS = ("match", "landmarks")
CYCLES = ("weakest", "all", "none")

_MORE = ("templates", "template_landmarks")
_ONLY_FOR = {
    **dict.fromkeys(("slide", "semilandmarks", "curves", "estimate", *_MORE), ("landmarks",)),
    "preset": ("wrap",),
    "classes": ("scan",),
}
_PATHS = ("output", "template", "pairs", *FILES)
_TYPES = {
    **dict.fromkeys(
        ("job", "preset", "semilandmarks", "cycles", "device", "scheduler"), (str, "text in quotes")
    ),
    **dict.fromkeys(("mirror", "same_size", "slide", "estimate"), (bool, "true or false")),
    **dict.fromkeys(("seed", "workers"), (int, "a whole number")),
}


@dataclass(frozen=True, kw_only=True)
class BatchSettings:
    """A batch: `template` against `targets`, or the rows of `pairs`. Paths are made absolute.

    In the name of any file from `landmarks` on, `{stem}` stands for the target's name without its suffix.

    Attributes:
        job: "match", "landmarks", "wrap" or "scan".
        output: the folder for the results.
        targets: shape files, and folders of them.
        pairs: a table with a source and a target on each row, and any files of that row's own.
        landmarks: for the "landmarks" job, the template's, to be placed on each target. For the other
            jobs, another word for `hints`.
        templates, template_landmarks: for that job, more templates, and the landmarks of each.
        known_landmarks: landmarks that some targets have already, against which the error is reported.
        estimate: give a landmark that a target lacks the place that it would have, and mark it so.
        hints, source_hints, target_hints: points known to correspond, as one file of pairs or a file a shape.
        weights, bones, start, mask, preset, mirror, same_size, seed, device: as for `match` and `wrap`.
        cameras, keypoints, masks, labels, body_model, prior, classes: as for `wrap_raw_scan`.
        slide: let the landmarks of curves, and semilandmarks, slide to the least bending energy.
        semilandmarks, curves: more of those than the file marks, by numbers from 1, as in "4,7-20".
        cycles: which maps to check against the others, and mend if outvoted: "weakest", "all" or "none".
        workers: how many jobs run at once on this machine; by default one a core.
        scheduler: the address of a dask.distributed scheduler, to run the jobs there instead.
    """

    job: str
    output: PathLike
    template: PathLike | None = None
    targets: PathLike | Sequence[PathLike] = ()
    pairs: PathLike | None = None
    landmarks: PathLike | None = None
    known_landmarks: PathLike | None = None
    hints: PathLike | None = None
    source_hints: PathLike | None = None
    target_hints: PathLike | None = None
    weights: PathLike | None = None
    bones: PathLike | None = None
    start: PathLike | None = None
    mask: PathLike | None = None
    cameras: PathLike | None = None
    keypoints: PathLike | None = None
    masks: PathLike | None = None
    labels: PathLike | None = None
    body_model: PathLike | None = None
    prior: PathLike | None = None
    classes: Sequence[int | str] = ()
    preset: str | None = None
    mirror: bool | None = None
    same_size: bool = False
    templates: PathLike | Sequence[PathLike] = ()
    template_landmarks: PathLike | Sequence[PathLike] = ()
    estimate: bool = False
    slide: bool = False
    semilandmarks: str | None = None
    curves: Sequence[str] = ()
    cycles: str = "weakest"
    seed: int = 0
    device: str | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(_checked(vars(self), Path.cwd()))
        if self.job not in JOB_FILES:
            raise SettingsError(f"the job cannot be {self.job!r}; use one of {', '.join(JOB_FILES)}.")
        if self.cycles not in CYCLES:
            raise SettingsError(f"cycles cannot be {self.cycles!r}; use one of {', '.join(CYCLES)}.")
        if bool(self.pairs) == bool(self.targets) or (self.targets and not self.template):
            raise SettingsError("a batch takes a template with its targets, or a list of pairs; give one.")
        check_running(self.seed, self.workers, self.scheduler)
        if len(listed(self.templates)) != len(listed(self.template_landmarks)):
            raise SettingsError("each further template needs landmarks of its own; give one file for each.")
        for name, jobs in _ONLY_FOR.items():
            if getattr(self, name) and self.job not in jobs:
                raise SettingsError(f"the {self.job} job takes no {name}; leave that out.")

    @staticmethod
    def read(path: PathLike | None, **overrides: Any) -> "BatchSettings":
        """The settings in a TOML file, whose paths start from its folder, with any others laid over them."""
        stored = {} if path is None else _read(Path(path))
        for one, other in (("targets", "pairs"), ("workers", "scheduler")):
            if one in overrides or other in overrides:
                stored = {name: value for name, value in stored.items() if name not in (one, other)}
        values = stored | overrides
        for name, remedy in (("job", f"name one of {', '.join(JOB_FILES)}"), ("output", "name a folder")):
            if name not in values:
                raise SettingsError(f"the batch has no {name}; {remedy}.")
        return BatchSettings(**values)

    @property
    def target_paths(self) -> list[Path]:
        return [Path(path) for path in listed(self.targets)]

    @property
    def more_templates(self) -> list[tuple[Path, Path]]:
        """Each further template, with its landmarks."""
        pairs = zip(listed(self.templates), listed(self.template_landmarks), strict=True)
        return [(Path(shape), Path(landmarks)) for shape, landmarks in pairs]

    def as_toml(self) -> str:
        """The file to keep with the results. Its paths start from their folder, so the project can move.

        Where the jobs ran is no part of it.
        """
        values = vars(self) | {"output": ".", "workers": None, "scheduler": None}
        from_results = partial(relative, folder=self.output)
        return "".join(
            f"{name} = {json.dumps(value, ensure_ascii=False, default=from_results)}\n"
            for name, value in values.items()
            if value is not None and value != ()
        )


def check_running(seed: int, workers: int | None, scheduler: str | None) -> None:
    if seed < 0 or (workers is not None and workers < 1):
        raise SettingsError("seed cannot be below 0, nor workers below 1; raise it.")
    if workers and scheduler:
        raise SettingsError("a cluster has its own workers; leave out workers or the scheduler.")


def absolute(path: PathLike, folder: Path) -> Path:
    """A path that starts from `folder`, as any process will find it. A link keeps its own name."""
    if "\0" in os.fspath(path):
        raise SettingsError(f"{os.fspath(path)!r} is not a file's name; remove the null character.")
    whole = folder / os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on a name such as ~old.ply)
    return Path(
        os.path.realpath(whole) if whole.name == ".." else Path(os.path.realpath(whole.parent), whole.name)
    )


def relative(path: PathLike, folder: PathLike) -> str:
    """The text that `absolute` leads from `folder` back to the path, on any system."""
    try:
        text = Path(os.path.relpath(path, os.path.realpath(folder))).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return Path(path).as_posix()
    return f"./{text}" if text.startswith("~") else text


def with_relative_paths(text: str, folder: Path, inputs: Sequence[Path]) -> str:
    """The text with the paths of some inputs, and of the folder itself, started from that folder."""
    paths = "|".join(map(re.escape, sorted(map(str, (folder, *inputs)), key=len, reverse=True)))
    return text and re.sub(paths, lambda path: relative(path[0], folder), text)


def listed(paths: Any) -> Sequence[Any]:
    """A list of them, if only one is given."""
    return paths if isinstance(paths, list | tuple) else [paths]


def _checked(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The values, of the right types, with their paths started from `folder`."""

    def path(name: str, value: Any) -> Path:
        if not isinstance(value, str | os.PathLike):
            raise SettingsError(f"{name} cannot be {value!r}; give a path in quotes.")
        return absolute(value, folder)

    checked = {name: value for name, value in values.items() if value is not None}
    for name, value in checked.items():
        if name in ("targets", *_MORE):
            checked[name] = tuple(path(name, each) for each in listed(value))
        elif name == "curves":
            checked[name] = tuple(map(str, listed(value)))
        elif name == "classes":
            checked[name] = tuple(int(c) if str(c).isdecimal() else str(c) for c in listed(value))
        elif name in _PATHS:
            checked[name] = path(name, value)
        elif type(value) is not _TYPES[name][0]:
            raise SettingsError(f"{name} cannot be {value!r}; give {_TYPES[name][1]}.")
    return checked


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path}: it is not TOML in UTF-8 ({error}); mend it.") from error
    known = [field.name for field in fields(BatchSettings)]
    if unknown := [name for name in values if name not in known]:
        raise SettingsError(f"{path}: there is no setting {unknown[0]!r}; use {', '.join(known)}.")
    try:
        return _checked(values, path.parent.absolute())
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error
