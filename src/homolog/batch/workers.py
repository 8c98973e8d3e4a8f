"""Running tasks in processes of their own, so that a crash fails one task and nothing else.

Unlike those of `multiprocessing`, these processes do not import the user's script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from homolog.errors import HomologError

Task: TypeAlias = Callable[[], Any]
# Gives each task's position, with its result or a `Failure`, in the order in which they end.
Runner: TypeAlias = Callable[[Sequence[Task]], Iterator[tuple[int, Any]]]

MOST_WORKERS = 16  # by default; each holds a pair of shapes in memory
RARE_COLLECTIONS = 100_000  # new objects between searches for garbage, of which imports make none
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Failure:
    """Why a task gave no result, in one line."""

    message: str
    crashed: bool = False


class Crew:
    """Worker processes, which are started when none is idle and then kept, since starting takes a second."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []

    def call(self, task: Task) -> Any:
        """The task's result, or a `Failure`. Any number of threads may call this at once."""
        worker = self._free_worker()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(pickle.dumps(task), worker.stdin)
            worker.stdin.flush()
            result = pickle.load(worker.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return Failure(
                f"its worker crashed (status {_ended(worker)}); run the batch again, with fewer workers "
                "if memory ran out.",
                crashed=True,
            )
        self._idle.put(worker)
        return result

    def start(self, count: int) -> None:
        """Start some workers now, so that they get ready side by side rather than as tasks need them."""
        for _ in range(count):
            self._idle.put(self._new_worker())

    def rest(self) -> None:
        """End the idle workers."""
        with suppress(Empty):
            while True:
                _ended(self._idle.get_nowait())

    def stop(self) -> None:
        """End all workers, busy or not."""
        for worker in self._started:
            worker.kill()
        self.rest()

    def _free_worker(self) -> subprocess.Popen[bytes]:
        with suppress(Empty):
            while (worker := self._idle.get_nowait()).poll() is not None:
                _ended(worker)
            return worker
        return self._new_worker()

    def _new_worker(self) -> subprocess.Popen[bytes]:
        limits = dict.fromkeys(_THREAD_VARIABLES, str(self._threads))
        worker = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({self._threads})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | limits | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._started.append(worker)
        return worker


@contextmanager
def local_runner(workers: int | None, *, jobs: int) -> Iterator[Runner]:
    """Workers on this machine, which share its cores between them."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count = min(workers or min(cores, MOST_WORKERS), jobs)
    crew, pool = Crew(max(cores // count, 1)), ThreadPoolExecutor(count)

    def run(tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        positions = {pool.submit(crew.call, task): position for position, task in enumerate(tasks)}
        for future in as_completed(positions):
            yield positions[future], future.result()

    try:
        crew.start(count)
        yield run
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        crew.stop()
        pool.shutdown()


def serve(threads: int) -> None:
    """Be a worker: take tasks from stdin and give results on stdout, until the other end closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the batch ends its workers
    requests, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, a library that looks at stdin as it loads would wait for `listen`'s read of it to end.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a library prints must not mingle with the results
    tasks = SimpleQueue[bytes]()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(requests))
        finally:
            os._exit(0)  # even in the middle of a task: the batch may have been killed

    gc.set_threshold(RARE_COLLECTIONS)
    import_module("homolog.batch.cycles")  # and with it all that a task needs
    from homolog.compute import MOST_THREADS, limit_threads

    limit_threads(min(threads, MOST_THREADS))
    threading.Thread(target=listen, daemon=True).start()
    while True:
        result = _attempted(tasks.get())
        with suppress(BrokenPipeError):
            pickle.dump(result, results)
            results.flush()
        gc.collect()
        gc.freeze()  # what is left is modules and compiled code, which need not be searched again


def _attempted(task: bytes) -> Any:
    from homolog.compute import serial_blas

    try:
        with serial_blas():  # its threads would round sums differently for each number of workers
            return pickle.loads(task)()
    except HomologError as error:
        message = str(error)
    except Exception as error:
        message = f"unexpected {type(error).__name__}: {error}"
    return Failure(" ".join(message.splitlines()))


def _ended(worker: subprocess.Popen[bytes]) -> int:
    worker.kill()
    for pipe in filter(None, (worker.stdin, worker.stdout)):
        with suppress(OSError):
            pipe.close()
    return worker.wait()
