"""`run_atlas`: an atlas in a folder, which resumes, and to which specimens can be added."""

import json
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from homolog.batch import atlas_tasks as tasks
from homolog.batch.atlas_files import AtlasOutcome, outcomes_of, write_atlas, write_report
from homolog.batch.atlas_tasks import MEAN, Delivery, Specimen
from homolog.batch.folder import ATLAS_NAMES, Folder, check_inputs, check_output, opened
from homolog.batch.jobs import distinct_names, for_target, shape_files
from homolog.batch.marks import write_landmark_tables
from homolog.batch.settings import absolute, check_running, listed
from homolog.batch.stages import Stage, running_stages
from homolog.batch.store import Entry, Facts, Store
from homolog.batch.tasks import file_recipe, shown_files
from homolog.batch.traits import read_traits
from homolog.batch.workers import Failure, Task
from homolog.errors import FileError, HomologError, SettingsError
from homolog.files import PathLike, read_bytes, write_whole
from homolog.geometry.shape import Shape
from homolog.io.landmarks.sets import read_landmark_set
from homolog.io.shapes import load, save
from homolog.morphometrics.atlas import Atlas
from homolog.morphometrics.instances import Instance
from homolog.morphometrics.landmarks import place_landmarks
from homolog.morphometrics.reference import MOST_FOUNDERS, check_counts, founders_of, reference_of

_FOUNDERS = "founders.json"  # in the store: the digests of those whose mean is the folder's reference


@dataclass(frozen=True)
class AtlasResult:
    """A finished atlas.

    Attributes:
        names: of the `atlas`'s specimens, in its order. Those that failed are not among them.
        outcomes: one for each specimen, the worst first.
        reused: how many specimens had their fit from an earlier run.
        set_aside: the new places of files that were in the way, or that are out of date.
    """

    folder: Path
    atlas: Atlas
    names: tuple[str, ...]
    outcomes: tuple[AtlasOutcome, ...]
    reused: int
    set_aside: tuple[Path, ...]

    @property
    def failed(self) -> list[AtlasOutcome]:
        """The specimens that could not be used."""
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]


def run_atlas(
    specimens: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    points: int | None = None,
    table: PathLike | None = None,
    landmarks: PathLike | None = None,
    known_landmarks: PathLike | None = None,
    estimate: bool = False,
    same_side: bool = False,
    afresh: bool = False,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> AtlasResult:
    """Make the atlas of some shape files and folders of them, or what is left of it, and write its files.

    A specimen that fails is reported in the result, and raises nothing.

    Args:
        points, same_side: as for `atlas`.
        table: a table with a row for each specimen, by whose columns the page colours them.
        landmarks: landmarks on the folder's `mean.ply`, to be placed on every specimen.
        known_landmarks, estimate, workers, scheduler, progress: as for `run_batch`.
        afresh: forget the earlier runs' reference, so that the result depends on the specimens alone.
    """
    whole = partial(absolute, folder=Path.cwd())
    places, home = [whole(place) for place in listed(specimens)], whole(output)
    paths = shape_files(places)
    files = dict(zip(distinct_names([[path] for path in paths], [""] * len(paths)), paths, strict=True))
    check_counts(len(files), points)
    check_running(seed, workers, scheduler)
    traits = read_traits(whole(table), files) if table else {}
    known = _known_files(whole(known_landmarks), files, landmarks) if known_landmarks else {}
    if landmarks:
        read_bytes(landmarks)
    check_output(home, places)
    check_inputs(home, [*paths, *known.values(), *map(whole, filter(None, (table, landmarks)))], ATLAS_NAMES)

    with (
        running_stages(workers, scheduler, jobs=len(files), progress=progress) as stage,
        opened(home) as folder,
    ):
        run, store = _Run(stage, folder.store, same_side, seed), folder.store
        read = run.each("reading", {name: partial(tasks.survey, name, files[name], store) for name in files})
        stored = run.reference(list(read.values()), afresh=afresh)
        reference = tasks.read_reference(stored)
        rows = reference.semilandmarks(points)
        fits = run.fits("specimens", stored, list(read.values()), symmetric=reference.is_symmetric)
        instances = [tasks.read_instance(entry) for entry in fits.values()]
        atlas = Atlas.of(reference, instances, [files[name] for name in fits], rows)
        (made := folder.draft()).mkdir()
        save(atlas.mean, made / MEAN)
        template = _template(whole(landmarks), folder, made / MEAN, stored) if landmarks else None
        delivery = Delivery(stored, rows, estimate, template)
        todo = {name: partial(delivery.of, read[name], fits[name], known.get(name), store) for name in fits}
        own = run.each("writing", todo)

        write_atlas(atlas, [read[name] for name in fits], made, estimate=estimate)
        if (marks := delivery.landmarks()) is not None:
            write_landmark_tables(own, set(compress(fits, atlas.space.counted)), marks.points, made)
        outcomes = outcomes_of(atlas, list(fits), files, own, run.failures, home)
        write_report(atlas, fits, outcomes, traits, made)
        _publish(made, own.values(), folder)
    reused = sum(not entry.fresh for entry in fits.values())
    return AtlasResult(home, atlas, tuple(fits), outcomes, reused, tuple(folder.set_aside))


@dataclass(frozen=True)
class _Run:
    """The stages of an atlas, and why each specimen that has failed in one did so."""

    stage: Stage
    store: Store
    same_side: bool
    seed: int
    failures: dict[str, str] = field(default_factory=dict)

    def each(self, title: str, todo: Mapping[str, Task], *, final: bool = True) -> dict[str, Any]:
        """The results of a task a specimen, in their order. A failure that is not `final` is dropped."""
        results = dict(self.stage(title, list(todo.values())))
        done = {name: results[position] for position, name in enumerate(todo)}
        failed = {name: each.message for name, each in done.items() if isinstance(each, Failure)}
        if failed and len(done) - len(failed) < 2:
            raise HomologError(f"fewer than 2 specimens can be used: {next(iter(failed.values()))}")
        self.failures.update(failed if final else {})
        return {name: each for name, each in done.items() if name not in failed}

    def fits(
        self,
        title: str,
        mesh: Entry,
        specimens: Sequence[Specimen],
        *,
        symmetric: bool = False,
        final: bool = True,
    ) -> dict[str, Entry]:
        fit = partial(
            tasks.fit, mesh, store=self.store, same_side=self.same_side or symmetric, seed=self.seed
        )
        return self.each(title, {each.name: partial(fit, each) for each in specimens}, final=final)

    def reference(self, specimens: Sequence[Specimen], *, afresh: bool) -> Entry:
        """The folder's earlier reference if it still stands for the collection, and otherwise a new one."""
        record, digests = self.store.folder / _FOUNDERS, {each.digest for each in specimens}
        with suppress(OSError, ValueError, TypeError):
            earlier = json.loads(record.read_bytes())
            if (
                not afresh
                and _stand_for(earlier, digests)
                and (entry := self.store.find(self._recipe(earlier)))
            ):
                return entry
        founders = [specimens[row] for row in founders_of([each.profile for each in specimens])]
        chosen = [each.digest for each in founders]
        entry = self.store.kept(self._recipe(chosen), partial(self._found, founders))
        with write_whole(record) as stream:
            stream.write(json.dumps(chosen).encode())
        return entry

    def _recipe(self, founders: list[str]) -> list[object]:
        return ["reference", founders, self.same_side, self.seed]

    def _found(self, founders: Sequence[Specimen], folder: Path) -> Facts:
        def lay(mesh: Shape) -> list[Instance | None]:
            fits = self.fits("mean shape", tasks.keep_mesh(mesh, self.store), founders, final=False)
            return [tasks.read_instance(fits[each.name]) if each.name in fits else None for each in founders]

        reference = reference_of(lambda place: load(founders[place].path), lay, seed=self.seed)
        return tasks.keep_reference(reference, folder)


def _publish(made: Path, deliveries: Iterable[Entry], folder: Folder) -> None:
    results = {path.relative_to(made).as_posix(): path for path in made.rglob("*") if path.is_file()}
    results |= {name: path for entry in deliveries for name, path in shown_files(entry).items()}
    folder.put(results)
    folder.keep_only(results)


def _stand_for(founders: Sequence[str], specimens: set[str]) -> bool:
    """Most of them must still be there. A few do for a collection until it is twice as large."""
    is_enough = len(founders) >= MOST_FOUNDERS or len(specimens) < 2 * len(founders)
    return is_enough and 2 * sum(each in specimens for each in founders) > len(founders)


def _known_files(pattern: Path, files: dict[str, Path], landmarks: PathLike | None) -> dict[str, Path]:
    if not landmarks:
        raise SettingsError(
            "there are known_landmarks, but none on the mean to compare them with; give landmarks."
        )
    known = {name: own for name, path in files.items() if (own := for_target(pattern, path)).exists()}
    if not known:
        raise FileError(f"{pattern}: no specimen has such a file for its known_landmarks; check the path.")
    return known


def _template(landmarks: Path, folder: Folder, mean: Path, reference: Entry) -> Entry:
    """A mean that has the reference's mesh, with the landmarks on it. `mean` is this run's.

    Each new specimen moves the mean a little, so the one on which they were placed is kept with them.
    """

    def keep(shape: Path, place: Path) -> Facts:
        name = "landmarks" + read_landmark_set(landmarks, load(shape)).suffix
        shutil.copyfile(shape, place / MEAN)
        shutil.copyfile(landmarks, place / name)
        return {"landmarks": name}

    def carry(place: Path) -> Facts:
        placed = place_landmarks([(then, landmarks)], now, estimate=True)
        shutil.copyfile(mean, place / MEAN)
        placed.save(place / first.facts["landmarks"])
        return first.facts

    seen = folder.path / MEAN if (folder.path / MEAN).is_file() else mean
    first = folder.store.kept(["landmarked", file_recipe(landmarks)], partial(keep, seen))
    then, now = load(first.folder / MEAN), load(mean)
    if np.array_equal(then.faces, now.faces):
        return first
    return folder.store.kept(["landmarked", first.key, reference.key], carry)
