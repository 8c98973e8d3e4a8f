import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    run("make_sets.py", folder, "--shapes", 2, "--vertices", 1000)
    return folder


def test_generated_landmarks_are_five_true_pairs(sets):
    files = list(sets.glob("*/landmarks/*.txt"))
    assert len(files) == 32
    for path in files:
        pairs = np.loadtxt(path, dtype=int)
        truth = np.loadtxt(path.parents[1] / "truth" / path.name, dtype=int)
        assert len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == 5
        np.testing.assert_array_equal(truth[pairs[:, 0]], pairs[:, 1])


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with getrusage")
def test_the_benchmark_scores_the_truth_at_zero_and_a_refinement_of_it_close_by(sets):
    (sets / "hand" / "initial").symlink_to("truth")
    printed = run("matching.py", sets / "hand", "--methods", "initial,refine", "--limit", 1, "--move")
    rows = [line.replace("|", " ").split() for line in printed.splitlines() if line.startswith("|")]
    errors = {row[0]: float(row[2]) for row in rows[2:]}
    assert errors["initial"] == 0
    assert 0 < errors["refine"] < 4


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read with getrusage")
def test_the_speed_table_has_the_rows_asked_for_and_resumes(tmp_path):
    arguments = "speed.py", "--only", "load .obj|evaluate a wrap", "--sizes", "small", "--folder", tmp_path
    printed = run(*arguments)
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines() if "|" in line]
    assert [[row[0], *map(bool, row[1:])] for row in rows[2:]] == [
        ["load .obj", True, False, False],
        ["evaluate a wrap", True, True, True],
    ]
    shutil.rmtree(tmp_path / "inputs")
    assert run(*arguments) == printed
    assert not (tmp_path / "inputs").exists()
