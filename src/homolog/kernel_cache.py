"""Compiled kernels in numba's cache, as a shortcut that does not fail a job.

Left alone, that cache misses changes to the other files that a kernel calls into, raises when it is full or
cut short, and can cross the entries of two processes that save at once.
"""

import hashlib
import inspect
import logging
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import update_wrapper
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event  # the Event API of numba's manual, which has no other address
from numba.extending import register_jitable, typeof_impl

INLINE_LINES = 7  # an inner kernel this short compiles faster as a part of its callers
LOCK_SECONDS = 20  # saving takes milliseconds

# Kernels may reorder sums, which lets loops vectorise, but they keep the meaning of infinity and NaN.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp"}}
_EVERY_KERNEL_USES = Path(__file__).read_bytes() + Path(__file__).with_name("lanes.py").read_bytes()

_sources: dict[str, bytes] = {}  # of each module that has kernels, as it was imported
_folders: dict[Any, Path] = {}  # of each dispatcher that keeps its code
_setting_up = threading.Lock()


class Kernel:
    """A function that is compiled on first use, and that Python and other kernels can call.

    It releases the GIL, so that threads can run kernels side by side.
    """

    is_kept = True  # until the cache fails, for any kernel

    def __init__(self, function: Any) -> None:
        update_wrapper(self, function)
        _note_source(function)
        self._function = function
        self._dispatchers: dict[bool, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.dispatcher(*arguments)
        except (pickle.UnpicklingError, EOFError):
            _clear(list(_folders.values()))
            Kernel.is_kept = False
        except OSError:
            Kernel.is_kept = False
            logging.getLogger(__name__).info(
                "compiled code cannot be kept, so each run compiles it again; "
                "set NUMBA_CACHE_DIR to a writable folder with free space."
            )
        # Kernels touch no files, so it was the cache that failed, and before the arguments were changed.
        return self.dispatcher(*arguments)

    def awaits_caching(self) -> bool:
        """Whether it has yet to be compiled, and will then be kept where other processes find it."""
        with suppress(OSError):
            if not self.dispatcher.signatures and (folder := _folders.get(self.dispatcher)):
                return not any(folder.glob(f"*/*.{self._function.__name__}-*.nbc"))
        return False

    @property
    def dispatcher(self) -> Any:
        is_kept = Kernel.is_kept
        if is_kept not in self._dispatchers:
            with _setting_up:
                if is_kept not in self._dispatchers:
                    make = _caching_dispatcher if is_kept else numba.njit(nogil=True, **_OPTIONS)
                    self._dispatchers[is_kept] = make(self._function)
        return self._dispatchers[is_kept]


@typeof_impl.register(Kernel)
def _type_of_kernel(kernel: Kernel, context: Any) -> Any:
    return numba.typeof(kernel.dispatcher)


def inner_kernel(function: Any) -> Callable[..., Any]:
    """A function that only kernels call. It is cached with them, and compiles faster for that."""
    _note_source(function)
    if len({line for _, _, line in function.__code__.co_lines() if line}) <= INLINE_LINES:
        return numba.njit(inline="always", **_OPTIONS)(function)
    return register_jitable(**_OPTIONS)(function)


def _note_source(function: Any) -> None:
    _sources[function.__module__] = Path(function.__code__.co_filename).read_bytes()


def _modules_behind(function: Any, found: set[str]) -> set[str]:
    """The function's module, and those whose kernels it may have compiled into it."""
    found.add(function.__module__)
    for value in list(function.__globals__.values()):
        inner = inspect.unwrap(value) if callable(value) else None
        if inspect.isfunction(inner) and inner.__module__ in _sources.keys() - found:
            _modules_behind(inner, found)
    return found


def _caching_dispatcher(function: Any) -> Any:
    """One whose folder is named by its sources. The user's own functions keep the folder that they had."""
    config: Any = numba.config
    sources = b"".join(_sources[module] for module in sorted(_modules_behind(function, set())))
    name = f"kernels-{hashlib.sha256(_EVERY_KERNEL_USES + sources).hexdigest()[:12]}"
    usual = config.CACHE_DIR
    beside = Path(function.__code__.co_filename).parent / "__pycache__"
    roots = filter(None, (usual, beside, platformdirs.user_cache_dir("homolog")))
    folder = _first_writable(Path(root, name) for root in roots)
    config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = usual
    _folders[dispatcher] = folder
    return dispatcher


def _first_writable(folders: Iterable[Path]) -> Path:
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    raise OSError("no folder for compiled code can be written")


def _clear(folders: Iterable[Path]) -> None:
    for folder in folders:
        for entry in folder.glob("*/*.nb[ic]"):
            with suppress(OSError):
                entry.unlink()


class _TurnToSave(event.Listener, threading.local):
    """Holds a folder's lock while numba saves: from a kernel's compilation to the compiler's release."""

    lock: Any = None

    def on_start(self, happening: Any) -> None:
        pass

    def on_end(self, happening: Any) -> None:
        if happening.kind == "numba:compile":
            if folder := _folders.get(happening.data["dispatcher"]):
                from filelock import FileLock  # slow to import, and most runs compile nothing

                self.lock = FileLock(folder / "lock")
                self.lock.acquire(LOCK_SECONDS)
        elif self.lock is not None:
            self.lock.release()
            self.lock = None


_turn = _TurnToSave()
event.register("numba:compile", _turn)
event.register("numba:compiler_lock", _turn)
