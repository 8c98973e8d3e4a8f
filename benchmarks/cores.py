"""How much of a job is serial, by Amdahl's law from its times on one thread and on two.

python benchmarks/cores.py DATA

Two virtual cores may share one real core, so the speed-up is set beside that of a job with no serial part.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import print_table
from regression_sets import cases_in

from homolog.compute import in_parallel, limit_threads
from homolog.geometry.rotations import nearest_rotations

GROUPS = ("match/faust", "match/smal", "match/cp2p", "refine/smal", "rig/coat", "wrap/masks")
CASES, ROUNDS = 3, 5


def seconds(job: Callable[[], object]) -> np.ndarray:
    """On one thread and on two: the least of several rounds, taken in turn."""
    times = np.empty((ROUNDS, 2))
    for row, column in np.ndindex(times.shape):
        limit_threads(1 + column)
        started = time.perf_counter()
        job()
        times[row, column] = time.perf_counter() - started
    return times.min(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    cases = cases_in(parser.parse_args().data)
    matrices = np.random.default_rng(0).normal(size=(20_000, 3, 3))
    one, two = seconds(lambda: in_parallel(nearest_rotations, [matrices] * 400))
    table = [["Job", "Speed-up on two threads", "Serial share"], ["one kernel", f"{one / two:.2f}", "0"]]
    most_saved = 1 - two / one
    for group in GROUPS:
        one, two = sum(seconds(case.run) for case in [each for each in cases if each.group == group][:CASES])
        table.append([f"`{group}`", f"{one / two:.2f}", f"{1 - (1 - two / one) / most_saved:.2f}"])
    print_table(table)


if __name__ == "__main__":
    main()
