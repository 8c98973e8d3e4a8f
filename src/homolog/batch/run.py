"""`run_batch`: all the jobs, then the checks between them, then the files about the whole collection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from homolog.batch import cycles, tasks
from homolog.batch.collection import summarise
from homolog.batch.cycles import Check
from homolog.batch.folder import SETTINGS, Folder, check_inputs, check_output, opened
from homolog.batch.jobs import Job, jobs_of
from homolog.batch.marks import write_csv
from homolog.batch.mends import with_mends
from homolog.batch.outcomes import BatchResult, Outcome, outcome_of
from homolog.batch.pages import MOST_PAGES, pages_of
from homolog.batch.settings import BatchSettings, relative, with_relative_paths
from homolog.batch.stages import Stage, running_stages
from homolog.batch.tasks import THUMBNAIL, Result
from homolog.batch.workers import Failure, Task
from homolog.compute import choose_device
from homolog.errors import FileError, HomologError
from homolog.files import PathLike
from homolog.io.landmarks.sets import as_text
from homolog.report.batch_page import Row, write_page
from homolog.wrapping.settings import recipe_of


def run_batch(
    settings_file: PathLike | None = None, *, progress: Callable[[str], None] | None = None, **options: Any
) -> BatchResult:
    """Run a batch, or what is left of it. A job that fails is reported in the result, and raises nothing.

    Args:
        settings_file: a TOML file of settings, such as the one that a batch leaves with its results.
        progress: called with a line of text as each task ends.
        options: the fields of `BatchSettings`, which override the file's.
    """
    settings = BatchSettings.read(settings_file, **options)
    output = Path(settings.output)
    jobs = with_mends(jobs_of(settings), output)
    keeps_settings = _check(settings, jobs, settings_file)
    stages = running_stages(settings.workers, settings.scheduler, jobs=len(jobs), progress=progress)
    with stages as stage, opened(output) as folder:
        run = _Run(folder, stage)
        run.check_template(jobs)
        if not keeps_settings:
            folder.write(SETTINGS, lambda path: path.write_bytes(settings.as_toml().encode(errors="replace")))
        run.work(jobs)
        reused = sum(not result.fit.fresh for result in run.results.values())
        if settings.cycles != "none":
            run.check(jobs, everything=settings.cycles == "all")
        outcomes = [run.outcome(job) for job in jobs]
        shared = run.summarise(outcomes)
        ranked = tuple(sorted(outcomes, key=lambda outcome: outcome.rank))
        files = {
            name: path for result in run.results.values() for name, path in result.outputs.items()
        } | shared
        files |= run.pages(ranked)
        folder.put(files)
        inputs = {job.name: job.inputs for job in jobs}
        reported = [_from_folder(outcome, output, inputs[outcome.name]) for outcome in ranked]
        folder.write("report.csv", partial(write_csv, rows=_table(reported)))
        folder.write(
            "report.html",
            partial(write_page, job=settings.job, rows=run.rows(reported), files=[*shared], pages=files),
        )
        own = ("report.html", "report.csv", *shared, SETTINGS)
        folder.keep_only([*files, *own])
    return BatchResult(output, ranked, reused, own, tuple(folder.set_aside))


@dataclass(frozen=True)
class _Run:
    """The stages of a batch, and what they have found so far for each job's name."""

    folder: Folder
    stage: Stage
    results: dict[str, Result] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    checks: dict[str, Check] = field(default_factory=dict)

    def check_template(self, jobs: Sequence[Job]) -> None:
        """A template that cannot be used ends the batch. Any other bad shape fails only its own jobs."""
        if len({job.source for job in jobs}) == 1:
            todo: list[Task] = [partial(tasks.check_shape, jobs[0].source)]
            if jobs[0].more_templates and len({job.files["landmarks"] for job in jobs}) == 1:
                todo.append(partial(tasks.check_templates, jobs[0]))
            for _, done in self.stage("preparing", todo):
                if isinstance(done, Failure) and not done.crashed:
                    raise HomologError(done.message)

    def work(self, jobs: Sequence[Job]) -> None:
        for position, done in self.stage(
            "jobs", [partial(tasks.work, job, self.folder.store) for job in jobs]
        ):
            if isinstance(done, Failure):
                self.failures[jobs[position].name] = done.message
                continue
            self.results[done.job.name] = done
            if done.fit.fresh:  # an older one may yet give way to its mended map
                self.folder.put(done.outputs)

    def check(self, jobs: Sequence[Job], *, everything: bool) -> None:
        made = [self.results[job.name] for job in jobs if job.name in self.results]
        ballots = cycles.ballots_of(made)
        for wave in [ballots] if everything else cycles.waves_of(ballots):
            names = [ballot.spoke.result.job.name for ballot in wave]
            todo = [partial(cycles.vote, each.spoke, each.witnesses(), self.folder.store) for each in wave]
            for position, done in self.stage("checking cycles", todo):
                if isinstance(done, Failure):
                    self.failures[names[position]] = f"its map could not be checked: {done.message}"
                else:
                    self.checks[names[position]], self.results[names[position]] = done
            if not any(self.checks.get(name, Check()).verdict in ("mended", "disagrees") for name in names):
                return

    def outcome(self, job: Job) -> Outcome:
        name = job.name
        return outcome_of(
            job, self.results.get(name), self.checks.get(name, Check()), self.failures.get(name)
        )

    def summarise(self, outcomes: Sequence[Outcome]) -> dict[str, Path]:
        """The stored files about the whole collection, by name."""
        made = [(outcome, self.results[outcome.name]) for outcome in outcomes if outcome.name in self.results]
        trusted = [
            r for outcome, r in made if outcome.status != "inconsistent" and not r.fit.facts.get("failed")
        ]
        todo = (
            [partial(summarise, [result for _, result in made], trusted, self.folder.store)] if made else []
        )
        files = {}
        for _, entry in self.stage("mean shape", todo):
            if isinstance(entry, Failure):
                raise HomologError(f"{self.folder.path}: the mean shape could not be made: {entry.message}")
            files = {name: entry.folder / name for name in entry.files}
        return files

    def pages(self, ranked: Sequence[Outcome]) -> dict[str, Path]:
        """The stored pages of the worst jobs, by name. A job whose page cannot be made goes without."""
        worst = [outcome for outcome in ranked if outcome.name in self.results][:MOST_PAGES]
        todo = [partial(pages_of, each, self.results[each.name], self.folder.store) for each in worst]
        made = (done for _, done in self.stage("pages", todo) if not isinstance(done, Failure))
        return {name: path for pages in made for name, path in pages.items()}

    def rows(self, outcomes: Sequence[Outcome]) -> list[Row]:
        pictures = {name: result.delivery.folder / THUMBNAIL for name, result in self.results.items()}
        shown = {each.name for each in fields(Row)}
        cells = ({name: value for name, value in vars(each).items() if name in shown} for each in outcomes)
        return [Row(**row, thumbnail=pictures.get(row["name"])) for row in cells]


def _check(settings: BatchSettings, jobs: Sequence[Job], settings_file: PathLike | None) -> bool:
    """Refuse what would fail every job or cost an input. True if the settings file is the folder's own."""
    output = Path(settings.output)
    recipe_of(settings.preset)
    if settings.device and not settings.scheduler:
        choose_device(settings.device)
    check_output(output, settings.target_paths)
    inputs = [path for job in jobs for path in job.inputs]
    given = None if settings_file is None else Path(settings_file).resolve()
    is_own = given == (output / SETTINGS).resolve()
    if is_own and BatchSettings.read(given).as_toml() != settings.as_toml():
        raise FileError(
            f"{given}: it would be replaced by the new settings; edit it instead of overriding it."
        )
    lists = settings.pairs, None if is_own else given
    check_inputs(output, [*inputs, *(Path(path) for path in lists if path)])
    return is_own


def _from_folder(outcome: Outcome, folder: Path, inputs: Sequence[Path]) -> Outcome:
    """The outcome with paths that start from the folder of results, since a report is passed on to others."""
    source, target = (Path(relative(path, folder)) for path in (outcome.source, outcome.target))
    return replace(
        outcome, source=source, target=target, note=with_relative_paths(outcome.note, folder, inputs)
    )


def _table(outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    yield [
        "name",
        "status",
        "confidence",
        "matched",
        "astray",
        "note",
        "source",
        "target",
        "result",
        "mirrored",
        "error",
    ]
    for each in outcomes:
        shares = (
            "" if share is None else f"{share:.3f}" for share in (each.confidence, each.matched, each.astray)
        )
        texts = each.note, each.source.as_posix(), each.target.as_posix(), each.files[0] if each.files else ""
        yield [
            as_text(each.name),
            each.status,
            *shares,
            *map(as_text, texts),
            "yes" if each.mirrored else "no",
            "" if each.error is None else f"{each.error:.4g}",
        ]
