"""Where and how work runs: compiled kernels, threads and the choice of device."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray
from threadpoolctl import ThreadpoolController

from homolog import kernel_cache
from homolog.arrays import Dense
from homolog.errors import SettingsError
from homolog.extras import require

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], None]  # is called with the name of each stage as it begins

kernel: Callable[[Any], Any] = kernel_cache.Kernel
inner_kernel: Callable[[Any], Any] = kernel_cache.inner_kernel


def for_kernel(values: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """The array, writable and in C order. A kernel is compiled again for each other kind that it meets."""
    return np.require(values, dtype, ("C", "W"))


class lazy(Generic[Result]):
    """A `functools.cached_property` that threads can share.

    Before Python 3.12 that one takes a lock across all instances, so two shapes would be prepared in turn.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Result:
        if instance is None:
            return cast(Result, self)
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def serial_blas() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread. Its idle threads spin and starve ours, and most products here are small."""
    return _thread_pools().limit(limits=1, user_api="blas")


# Most of our threads' work holds the GIL now and then, so more than a few of them only queue for it.
MOST_THREADS = 6
_threads = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, MOST_THREADS)


def thread_count() -> int:
    return _threads


def limit_threads(count: int) -> None:
    """Cap this process's threads, as a worker that shares its machine with others should."""
    global _threads
    _threads = count
    _thread_pools().limit(limits=count)


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Enough for calls within calls. They start as needed, and a forked process inherits none."""
    return ThreadPoolExecutor(4 * MOST_THREADS)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` applied to each item, a thread a core, with the results in the items' order.

    The calling thread works too, so that it never waits for a helper that has not begun. Of several
    errors, the first item's is raised.
    """
    waiting, results, errors = deque(enumerate(items)), dict[int, Result](), dict[int, BaseException]()

    def take_turns() -> None:
        with suppress(IndexError):  # none is left
            while True:
                number, item = waiting.popleft()
                try:
                    results[number] = work(item)
                except BaseException as error:
                    errors[number] = error
                    waiting.clear()

    with serial_blas():
        helpers = [_helpers(os.getpid()).submit(take_turns) for _ in range(min(_threads, len(waiting)) - 1)]
        try:
            take_turns()
        finally:
            waiting.clear()
            wait([each for each in helpers if not each.cancel()])
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(results))]


def both(one: Callable[[], Item], other: Callable[[], Result]) -> tuple[Item, Result]:
    """Two different jobs' results, worked out side by side."""
    first, second = in_parallel(lambda job: job(), (one, other))
    return cast(Item, first), cast(Result, second)


def revise_and_finish(
    draft: Item, revise: Callable[[Item], Item], finish: Callable[[Item], Result]
) -> tuple[Item, Result]:
    """The revised draft, and what `finish` makes of it. A draft usually stands, so that begins at once."""
    revised, result = both(lambda: revise(draft), lambda: finish(draft))
    return revised, result if revised is draft else finish(revised)


def choose_device(device: str | None) -> str:
    """The device's name, checked. A GPU is used only when it is named."""
    if device in (None, "auto", "cpu"):
        return "cpu"
    name = str(device)
    if name.partition(":")[0] == "cuda":
        cuda = require("torch", extra="torch", purpose=f"the device {name!r}").cuda
        if cuda.is_available() and name in ("cuda", *(f"cuda:{i}" for i in range(cuda.device_count()))):
            return name
    raise SettingsError(f"device {name!r} is not available here; use 'cpu', or leave it unset.")


def to_device(values: NDArray[Any], device: str) -> Dense:
    """A NumPy array on the CPU and a tensor elsewhere. Floats become single precision."""
    if values.dtype.kind == "f":
        values = np.ascontiguousarray(values, np.float32)
    if device == "cpu":
        return values
    import torch

    return torch.tensor(values, device=device)


def to_numpy(values: Dense) -> NDArray[Any]:
    return values if isinstance(values, np.ndarray) else values.detach().cpu().numpy()
