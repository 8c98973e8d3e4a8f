"""The jobs that some settings ask for, each under a name of its own."""

import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from unicodedata import normalize

from homolog.batch.settings import FILES, JOB_FILES, BatchSettings, absolute
from homolog.errors import FileError, SettingsError
from homolog.io.pair_list import read_pair_list
from homolog.io.shapes import SUFFIXES

STEM = "{stem}"
MEND = "mend"  # among a job's files, the fit that the user has mended by hand
LONGEST_NAME = 180  # bytes, which leaves room for a number and a suffix within a file system's 255

# What a job's name may not hold, since it becomes a file's.
_UNFIT = r"[\x00-\x1f/\\]|^\."
if sys.platform == "win32":
    _UNFIT += r'|[<>:"|?*]|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))'
_ANSWERS = {**dict.fromkeys(("yes", "true", "1"), True), **dict.fromkeys(("no", "false", "0"), False)}


@dataclass(frozen=True, kw_only=True)
class Job:
    """One pair. `files` are its other inputs. They and the rest have their names from `BatchSettings`."""

    kind: str
    name: str
    source: Path
    target: Path
    files: Mapping[str, Path]
    mirror: bool | None
    same_size: bool
    more_templates: Sequence[tuple[Path, Path]]
    estimate: bool
    preset: str | None
    slide: bool
    semilandmarks: str
    curves: Sequence[str]
    classes: Sequence[int | str]
    seed: int
    device: str | None

    @property
    def inputs(self) -> list[Path]:
        return [self.source, self.target, *self.files.values(), *chain(*self.more_templates)]

    @property
    def hints(self) -> list[Path] | None:
        """Points known to correspond, as `match` takes them."""
        return [
            self.files[role] for role in ("hints", "source_hints", "target_hints") if role in self.files
        ] or None

    @property
    def is_steered(self) -> bool:
        """Whether the user has had a hand in the map. Then nothing outvotes it or refines its landmarks."""
        return bool(self.hints) or MEND in self.files

    @property
    def searches(self) -> bool:
        """Whether the pose is left to `match`."""
        return self.files.keys().isdisjoint(("weights", "bones", "start", MEND))


def jobs_of(settings: BatchSettings) -> list[Job]:
    """The jobs, in the order of the list or of the files' names. A mistake that all share is refused."""
    shared = {role: path for role in FILES if (path := getattr(settings, role))}
    if settings.pairs:
        jobs = _listed_jobs(settings, Path(settings.pairs), shared)
    else:
        jobs = [_job(settings, shared | {"target": target}) for target in shape_files(settings.target_paths)]
    for role, path in shared.items():
        if not any(for_target(path, job.target).exists() for job in jobs):
            raise FileError(f"{path}: no target has such a file for its {role}; check the path.")
    return _named(jobs)


def shape_files(places: Sequence[Path]) -> list[Path]:
    """The files that are named, and the shape files directly in the folders."""
    files: list[Path] = []
    for place in places:
        try:
            inside = [place] if place.is_file() else sorted(filter(_is_shape_file, place.iterdir()))
        except OSError as error:
            raise FileError(f"{place}: cannot be read ({error.strerror}); check the path.") from error
        if not inside:
            raise FileError(f"{place}: the folder has no {', '.join(SUFFIXES)} file; check the path.")
        files += inside
    return list(dict.fromkeys(files))


def _is_shape_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()


def _listed_jobs(settings: BatchSettings, path: Path, shared: dict[str, Path]) -> list[Job]:
    roles, jobs = ("source", "target", *FILES), []
    for line, cells in read_pair_list(path, [*roles, "name", "mirror"]):
        own = {role: absolute(cells[role], path.parent) for role in roles if role in cells}
        try:
            mirror = _ANSWERS.get(cells.get("mirror", "").lower())
            if mirror is None and "mirror" in cells:
                raise SettingsError(f"mirror cannot be {cells['mirror']!r}; write yes or no.")
            jobs.append(_job(settings, shared | own, name=cells.get("name", ""), mirror=mirror))
        except SettingsError as error:
            raise SettingsError(f"{path}: line {line}: {error}") from error
    return jobs


def _job(
    settings: BatchSettings, given: dict[str, Path], *, name: str = "", mirror: bool | None = None
) -> Job:
    kind, files = settings.job, dict(given)
    source, target = files.pop("source", settings.template), files.pop("target", None)
    mirror = settings.mirror if mirror is None else mirror
    if source is None or target is None:
        raise SettingsError(f"there is no {'target' if source else 'source'}; name one.")
    if kind in ("match", "wrap") and "landmarks" in files:
        files["hints"] = files.pop("landmarks")
    if stray := [role for role in files if role not in JOB_FILES[kind]]:
        raise SettingsError(f"the {kind} job takes no {stray[0]}; leave that out.")
    if kind == "landmarks" and "landmarks" not in files:
        raise SettingsError("the landmarks job has none to place; give the template's landmarks.")
    if kind == "scan" and (mirror or settings.same_size):
        raise SettingsError(f"the scan job takes no {'mirror' if mirror else 'same_size'}; leave that out.")
    return Job(
        kind=kind,
        name=name,
        source=Path(source),
        target=target,
        files=_own_files(files, target),
        mirror=mirror,
        same_size=settings.same_size,
        more_templates=settings.more_templates,
        estimate=settings.estimate,
        preset=settings.preset,
        slide=settings.slide or bool(settings.semilandmarks or settings.curves),
        semilandmarks=settings.semilandmarks or "",
        curves=settings.curves,
        classes=settings.classes,
        seed=settings.seed,
        device=settings.device,
    )


def for_target(pattern: Path, target: Path) -> Path:
    return Path(str(pattern).replace(STEM, target.stem))


def _own_files(files: Mapping[str, Path], target: Path) -> dict[str, Path]:
    """The files with `{stem}` filled in. A pattern may miss for those that few targets have."""
    own = {role: for_target(path, target) for role, path in files.items()}
    if "target_hints" in own and "source_hints" not in own:
        raise SettingsError("there are target_hints but no source_hints; give both.")
    for role in ("hints", "target_hints", "known_landmarks"):
        if role in own and own[role] != files[role] and not own[role].exists():
            del own[role]
    if "target_hints" not in own:
        own.pop("source_hints", None)
    elif "hints" in own:
        raise SettingsError(
            "there are both hints and target_hints; give one file of pairs or a file a shape."
        )
    return own


def _named(jobs: list[Job]) -> list[Job]:
    one_source = len({job.source for job in jobs}) == 1
    shapes = [[job.target] if one_source else [job.source, job.target] for job in jobs]
    names = distinct_names(shapes, [job.name for job in jobs])
    return [replace(job, name=name) for job, name in zip(jobs, names, strict=True)]


def distinct_names(shapes: Sequence[Sequence[Path]], given: Sequence[str]) -> list[str]:
    """For each few files, the shortest name that no others have, even on a disk that ignores case."""

    def name(paths: Sequence[Path], own: str, detail: int) -> str:
        labels = [
            (path.stem, f"{path.stem}_{path.suffix[1:]}", f"{path.parent.name}_{path.stem}")[detail]
            for path in paths
        ]
        plain = re.sub(_UNFIT, "_", own or "__".join(labels))
        return plain.encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore")

    choices = [[name(*each, detail) for detail in range(3)] for each in zip(shapes, given, strict=True)]
    wanted = Counter(folded for names in choices for folded in set(map(_folded, names)))
    taken, named = set(wanted), []
    for names in choices:
        chosen, number = next((each for each in names if wanted[_folded(each)] == 1), None), 0
        while chosen is None:
            number += 1
            chosen = None if _folded(f"{names[0]}_{number}") in taken else f"{names[0]}_{number}"
        taken.add(_folded(chosen))
        named.append(chosen)
    return named


def _folded(name: str) -> str:
    return normalize("NFKC", name).casefold()
