"""A batch's folder of results, as jobs to look at and mend, the worst first."""

import csv
import shutil
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from homolog.batch import tasks
from homolog.batch.folder import SETTINGS
from homolog.batch.jobs import Job, jobs_of
from homolog.batch.mends import save_mend
from homolog.batch.run import run_batch
from homolog.batch.settings import MATCHING_JOBS, BatchSettings
from homolog.batch.store import Facts
from homolog.errors import FileError, SettingsError
from homolog.files import PathLike, read_bytes
from homolog.io.landmarks.sets import as_text
from homolog.io.shapes import load
from homolog.live.pair import options_of, with_masks
from homolog.live.session import Keeper, Session
from homolog.live.solving import Problem
from homolog.maps.map_files import load_map
from homolog.report.judgement import Judged, read_wrap
from homolog.report.viewing import EDITS, View, view

REPORT = "report.csv"


@dataclass(frozen=True, eq=False)
class ResultsFolder:
    """The `jobs` that have a result, in the report's order when it was opened, and their `rows` in it now."""

    path: Path
    jobs: list[Job]
    rows: dict[str, dict[str, str]] = field(repr=False)

    @staticmethod
    def read(path: PathLike) -> "ResultsFolder":
        folder = Path(path)
        if not all((folder / name).is_file() for name in (SETTINGS, REPORT)):
            raise FileError(f"{folder}: it has no {SETTINGS} or no {REPORT}; give a finished batch's folder.")
        jobs, rows = (
            {as_text(job.name): job for job in jobs_of(BatchSettings.read(folder / SETTINGS))},
            _rows(folder),
        )
        done = [jobs[name] for name, row in rows.items() if name in jobs and row.get("result")]
        if not done:
            raise FileError(f"{folder}: none of its jobs has a result; see why in {REPORT}.")
        return ResultsFolder(folder, done, rows)

    def number_of(self, name: str | None) -> int:
        """The place of a job among `jobs`; for None, the worst."""
        names = [job.name for job in self.jobs]
        if name is not None and name not in names:
            raise SettingsError(
                f"{self.path}: no job {name!r} has a result there; take a name from {REPORT}."
            )
        return 0 if name is None else names.index(name)

    def labels(self) -> list[str]:
        """Each job's name and status."""
        names = (job.name.encode(errors="replace").decode() for job in self.jobs)
        return [f"{name}: {self._row(job).get('status')}" for name, job in zip(names, self.jobs, strict=True)]

    def view(self, number: int, *, show: str | None = None, up: str = "auto") -> View:
        job = self.jobs[number]
        source, target = load(job.source), load(self._garment(job) or job.target)
        found = load_map(self.path / "maps" / f"{job.name}.npz", source, target)
        wrapped = None if job.kind in MATCHING_JOBS else read_wrap(self._wrapped(job), source)
        hints = None if EDITS in found.settings else job.hints
        seen, row = view(found, show=show, up=up, landmarks=hints, wrapped=wrapped), self._row(job)
        return seen.with_doubts(
            [row.get("note", "").partition("; ")[0]] * (row.get("status") == "inconsistent")
        )

    def session(self, number: int, *, show: str | None = None, up: str = "auto") -> Session:
        job, seen = self.jobs[number], self.view(number, show=show, up=up)
        masked, pinned = with_masks(seen, job.files.get("mask"), job.files.get("scan_mask"))
        pose = {role: job.files[role] for role in ("weights", "bones", "start") if role in job.files}
        has_pose = pose.keys() != {"weights"}  # for a raw scan, the bones came from fitting a body
        problem = Problem(seen.scene.result, options_of(seen.scene.result), pose if has_pose else {}, pinned)
        keeper = Keeper("this job's results, and the batch's tables and means", partial(self._keep, job))
        return Session(seen if EDITS in seen.scene.found.settings else masked, problem, keeper)

    def _row(self, job: Job) -> dict[str, str]:
        return self.rows.get(as_text(job.name), {})

    def _garment(self, job: Job) -> Path | None:
        return self.path / "garments" / f"{job.name}.ply" if job.kind == "scan" else None

    def _wrapped(self, job: Job) -> Path:
        """A wrap that has materials has a folder of its own."""
        own, name = self.path / "wrapped" / job.name, f"{job.name}{job.source.suffix}"
        return own / name if own.is_dir() else own.with_name(name)

    def _keep(self, job: Job, result: Judged) -> str:
        def keep(folder: Path) -> Facts:
            if garment := self._garment(job):
                shutil.copyfile(garment, folder / tasks.GARMENT)
            if result.fit is not None:
                return tasks.keep_wrap(replace(result.fit, correspondence=result.found), folder)
            if result.wrapped is not None:
                np.save(folder / tasks.VERTICES, result.wrapped)
            return tasks.keep_map(result.found, folder)

        save_mend(self.path, job.name, keep)
        run_batch(self.path / SETTINGS)
        self.rows.update(_rows(self.path))
        return f"Saved, with new tables and means. The job is now {self._row(job).get('status')}."


def _rows(folder: Path) -> dict[str, dict[str, str]]:
    lines = read_bytes(folder / REPORT).decode("utf-8-sig", "replace").splitlines(keepends=True)
    return {row["name"]: row for row in csv.DictReader(lines) if "name" in row}
