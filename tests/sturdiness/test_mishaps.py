"""A full disk, Ctrl-C and a bad cache leave earlier results whole, and give one line."""

import importlib
import logging
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numba
import numpy as np
import pytest
from filelock import FileLock, Timeout
from parsers import CORNERS, SMALLER, SOLID, picture

import homolog
from homolog.batch.store import Store
from homolog.cli.main import main
from homolog.errors import FileError
from homolog.geometry.shape import Material, Shape
from homolog.io.rigs import save_weights
from homolog.kernel_cache import Kernel
from homolog.spectral.cache import cached

resource = pytest.importorskip("resource")

KERNEL = """
from adding import add
from homolog.compute import kernel

@kernel
def twice(x):
    return add(x, x)
"""
CALLED = """
from homolog.compute import kernel

@kernel
def add(x, y):
    return x + y
"""
SHARING = """
import sys, numpy as np
from doubling import twice
from homolog.spectral import cache

cache.MAX_BYTES = 40_000
kind = {"int": int, "float": float}[sys.argv[1]]
print(flush=True), input()
assert repr(twice(kind(2))) == repr(kind(4))
for number in [*range(8)] * 20:
    (found,) = cache.cached("shared", [np.array(number)], lambda: [np.full(1000, number)])
    assert found.tolist() == [number] * 1000
"""


@contextmanager
def disk_full_after(size):
    """No file can grow beyond `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def textured(version):
    materials = [Material("skin", texture=picture() + bytes(5000 + version))]
    uv = CORNERS[SOLID.faces, :2]
    return Shape(CORNERS + version, SOLID.faces, uv=uv, materials=materials, face_materials=[0] * 4)


WRITERS = {
    "a.obj": lambda path, version: homolog.save(textured(version), path),  # only the texture is too large
    "a.glb": lambda path, version: homolog.save(textured(version), path),
    "a.npy": lambda path, version: save_weights(np.full((100, 4), version), path),
    "a.npz": lambda path, version: homolog.Correspondence.from_indices(SOLID, SMALLER, [version] * 5).save(
        path
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_earlier_result(tmp_path, name):
    WRITERS[name](tmp_path / name, 0)
    before = contents(tmp_path)
    with pytest.raises(FileError, match=r"cannot be written \(File too large\)"), disk_full_after(1000):
        WRITERS[name](tmp_path / name, 1)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_no_batch_entry(tmp_path):
    (store := Store(tmp_path)).drafts.mkdir()
    with pytest.raises(FileError, match="cannot be written"), disk_full_after(1000):
        store.kept("job", lambda folder: {"size": (folder / "a").write_bytes(bytes(2000))})
    assert not contents(tmp_path)


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_ctrl_c_between_the_files_of_a_result_leaves_the_earlier_one(tmp_path, monkeypatch, renames):
    homolog.save(textured(0), tmp_path / "a.obj")
    before, rename, left = contents(tmp_path), Path.replace, iter(range(renames, -9, -1))
    monkeypatch.setattr(Path, "replace", lambda *paths: rename(*paths) if next(left) else interrupt())
    with pytest.raises(KeyboardInterrupt):
        homolog.save(textured(1), tmp_path / "a.obj")
    assert before.items() <= contents(tmp_path).items()
    assert not list(tmp_path.glob(".*"))


def interrupt(*_):
    signal.default_int_handler(signal.SIGINT, None)


def interrupt_a_kernel(*_):
    raise SystemError("returned a result with an exception set") from KeyboardInterrupt()


@pytest.mark.parametrize(
    ("mishap", "status", "line"),
    [
        (interrupt, 130, "interrupted"),
        (interrupt_a_kernel, 130, "interrupted"),
        (lambda *_: np.empty(2**60, np.uint8), 2, "not enough memory"),
        (lambda path: Path(path).read_bytes(), 2, "a.obj: No such file"),
    ],
)
def test_the_command_gives_one_line(tmp_path, monkeypatch, capsys, mishap, status, line):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(homolog), "load", mishap)
    assert main(["match", "a.obj", "b.obj", "-o", "map.npz"]) == status
    (said,) = capsys.readouterr().err.splitlines()
    assert line in said


def test_an_unwritable_cache_gets_one_line_and_the_job_is_done(tmp_path, monkeypatch, capsys):
    def app(*_, **__):
        with disk_full_after(100):
            for number in range(2):
                assert cached("a", [np.array(number)], lambda: [np.ones(99)])[0].sum() == 99

    monkeypatch.setenv("HOMOLOG_CACHE", str(tmp_path))
    monkeypatch.setattr("homolog.cli.main.app", app)
    assert main([]) == 0
    (said,) = capsys.readouterr().err.splitlines()
    assert "HOMOLOG_CACHE" in said and not contents(tmp_path)


@pytest.fixture
def compiles(tmp_path, monkeypatch, caplog):
    """Runs a kernel as a new process would, and says whether it had to be compiled."""
    (tmp_path / "doubling.py").write_text(KERNEL)
    (tmp_path / "adding.py").write_text(CALLED)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    caplog.set_level(logging.INFO, "homolog")

    def run():
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(Kernel, "is_kept", True)
        for module in ("doubling", "adding"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        twice = importlib.import_module("doubling").twice
        assert twice(2) == 4
        return not twice.dispatcher.stats.cache_hits

    return run


@pytest.mark.parametrize(("suffix", "kept_bytes"), [("nbc", 0), ("nbc", -100), ("nbi", 40)])
def test_a_kernel_that_was_cut_short_is_compiled_again(tmp_path, compiles, suffix, kept_bytes):
    compiles()
    (entry,) = tmp_path.rglob(f"doubling*.{suffix}")
    entry.write_bytes(entry.read_bytes()[:kept_bytes])
    assert [compiles(), compiles(), compiles()] == [True, True, False]


def test_a_kernel_is_compiled_again_when_its_file_or_one_that_it_calls_changes(tmp_path, compiles):
    assert [compiles(), compiles()] == [True, False]
    for name, text in (("doubling.py", KERNEL), ("adding.py", CALLED)):
        (tmp_path / name).write_text(text + "# edited")
        assert [compiles(), compiles()] == [True, False]


def test_kernels_go_to_the_users_numba_folder_and_leave_the_setting(tmp_path, monkeypatch, compiles):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    compiles()
    assert str(tmp_path / "chosen") == numba.config.CACHE_DIR
    assert len(list(tmp_path.glob("chosen/kernels-*/*/*.nbc"))) == 2


def test_no_other_process_can_save_while_a_kernel_is_saved(tmp_path, monkeypatch, compiles):
    rename, saved = os.replace, []

    def save(draft, path):
        if str(path).endswith((".nbi", ".nbc")):
            saved.append(Path(path).parents[1] / "lock")
            with pytest.raises(Timeout):
                FileLock(saved[-1]).acquire(0)
        rename(draft, path)

    monkeypatch.setattr(os, "replace", save)
    compiles()
    assert len(saved) == 4
    for lock in saved:
        with FileLock(lock, timeout=0):
            pass


def test_kernels_run_on_a_full_disk(compiles, caplog, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would cut its own cache short
    with disk_full_after(100):
        assert [compiles(), compiles()] == [True, True]
    assert "NUMBA_CACHE_DIR" in caplog.text


def test_kernels_run_where_neither_the_package_nor_home_is_writable(tmp_path, monkeypatch, compiles, caplog):
    """Permissions do not bind an administrator, so a file stands where each folder would be made."""
    (tmp_path / "__pycache__").write_text("")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    assert [compiles(), compiles()] == [True, True]
    assert "NUMBA_CACHE_DIR" in caplog.text


def test_two_processes_share_both_caches(tmp_path, monkeypatch, compiles):
    monkeypatch.setenv("HOMOLOG_CACHE", str(tmp_path / "cache"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    both = [
        subprocess.Popen([sys.executable, "-c", SHARING, k], cwd=tmp_path, **pipes) for k in ("int", "float")
    ]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"go\n")
        process.stdin.flush()
    assert [(process.communicate()[1], process.returncode) for process in both] == [(b"", 0)] * 2
    assert len(list(tmp_path.rglob("doubling*.nbc"))) == 2
