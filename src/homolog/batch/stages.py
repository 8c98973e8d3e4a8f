"""Running a stage's tasks on this machine or on a cluster, and saying how far it has come."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

from homolog.batch.cluster import cluster_runner
from homolog.batch.workers import Failure, Runner, Task, local_runner

# Takes the stage's name and its tasks, and gives their results as a `Runner` does.
Stage: TypeAlias = Callable[[str, Sequence[Task]], Iterator[tuple[int, Any]]]


@contextmanager
def running_stages(
    workers: int | None, scheduler: str | None, *, jobs: int, progress: Callable[[str], None] | None
) -> Iterator[Stage]:
    with cluster_runner(scheduler) if scheduler else local_runner(workers, jobs=jobs) as runner:
        yield partial(_run_stage, runner, progress or (lambda line: None))


def _run_stage(
    runner: Runner, progress: Callable[[str], None], name: str, todo: Sequence[Task]
) -> Iterator[tuple[int, Any]]:
    if not todo:
        return
    started, failed = time.monotonic(), 0
    progress(f"{name}: 0 of {len(todo)}")
    for count, (position, done) in enumerate(runner(todo), 1):
        yield position, done
        failed += isinstance(done, Failure)
        minutes = round((time.monotonic() - started) / count * (len(todo) - count) / 60)
        extras = f", {failed} failed" * bool(failed) + f", about {minutes} min left" * bool(minutes)
        progress(f"{name}: {count} of {len(todo)}{extras}")
