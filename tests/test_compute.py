"""Work on several threads, and the first run's work in two processes."""

import os
import subprocess
import sys
import threading

import pytest

from homolog import compute
from homolog.compute import in_parallel

FIRST_RUN = """
from numba.core.event import install_recorder
import homolog
from homolog.compute import limit_threads
from homolog.generated.figures import specimen
from homolog.generated.kinds import CREATURE
from homolog.registration.first_run import compile_engine

limit_threads(2)
shapes = [specimen(CREATURE, pose=pose, vertices=600, seed=pose).shape for pose in (1, 2)]
compile_engine()
with install_recorder("numba:compile") as compiled:
    assert homolog.match(*shapes).matched.all()
print(*{event.data["dispatcher"].__name__ for _, event in compiled.buffer})
"""


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(compute, "_threads", 3)


def test_items_run_side_by_side_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    assert in_parallel(lambda item: (meeting.wait(), item)[1], range(9)) == [*range(9)]
    assert in_parallel(str, ()) == []


def test_calls_within_calls_finish_when_they_outnumber_the_helpers():
    def leaves(depth):
        return sum(in_parallel(leaves, [depth - 1] * 3)) if depth else 1

    assert leaves(6) == 3**6


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_any_thread_is_raised(in_caller):
    caller, meeting = threading.current_thread(), threading.Barrier(3, timeout=30)

    def work(item):
        meeting.wait()
        return 1 / ((threading.current_thread() is caller) != in_caller)

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, range(3))


def test_the_first_items_error_is_raised_though_anothers_came_sooner():
    failed = threading.Event()

    def work(item):
        failed.set() if item else failed.wait(30)
        raise IndexError(item)

    with pytest.raises(IndexError, match="0"):
        in_parallel(work, range(2))


def test_the_first_run_leaves_a_match_nothing_to_compile_and_imports_no_file_of_the_users(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command = [sys.executable, "-P", "-c", FIRST_RUN]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, []), done.stderr
