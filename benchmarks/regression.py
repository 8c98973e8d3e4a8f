"""Every benchmark set's error and time, beside the figures frozen for release 0.1.0.

regression.py DATA [PATTERN ...]    patterns pick groups or cases, such as 'match/*' or 'wrap/faces/scan_1'

It exits 1 if a group that worked has got worse by more than a twentieth.
"""

import argparse
import csv
import os
import sys
import tempfile
import time
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

import numpy as np
from measure import print_table
from regression_sets import Case, cases_in

from homolog import HomologError

FROZEN = Path(__file__).with_name("regression.csv")
FIGURES = ("error", "inner", "iou", "matched", "spoilt", "flagged", "score", "rank", "seconds", "cpu")
SHOWN = ("error", "inner", "iou", "spoilt", "flagged", "seconds", "cpu")
TOLERANCE = 1.05


def measure(case: Case) -> dict:
    """The case's figures, with no spectrum cached. A refusal has none."""
    with tempfile.TemporaryDirectory() as os.environ["HOMOLOG_CACHE"]:
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            score = case.run()
        except HomologError as error:
            print(f"{case.group}/{case.name}: {error}", file=sys.stderr)
            return {"group": case.group, "case": case.name}
        times = {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    figures = {name: f"{float(value):.4g}" for name, value in (score() | times).items()}
    return {"group": case.group, "case": case.name, **figures}


def read_rows(path: Path) -> dict[tuple[str, str], dict]:
    with path.open(newline="") as stream:
        return {(row["group"], row["case"]): row for row in csv.DictReader(stream)}


def mean_of(rows: list[dict], figure: str) -> float:
    values = [float(row[figure]) for row in rows if row.get(figure)]
    return float(np.mean(values)) if values else np.nan


def compare(rows: list[dict], frozen: dict[tuple[str, str], dict]) -> list[str]:
    """Print each group's means as "now (frozen)", and return the groups that have got worse."""
    table, worse = [["group", "cases", *SHOWN]], []
    for group, members in groupby(rows, lambda row: row["group"]):
        now = list(members)
        then = [frozen.get((group, row["case"]), {}) for row in now]
        means = {figure: (mean_of(now, figure), mean_of(then, figure)) for figure in SHOWN}
        cells = ["" if np.isnan(new) else f"{new:.3g} ({old:.3g})" for new, old in means.values()]
        table.append([group, str(len(now)), *cells])
        if means["error"][0] > TOLERANCE * means["error"][1]:
            worse.append(group)
    print_table(table)
    return worse


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--against", type=Path, default=FROZEN, help="the figures to compare with")
    parser.add_argument("--output", type=Path, default=Path(os.devnull), help="a CSV file for every case")
    options = parser.parse_args()
    cases = [
        case
        for case in cases_in(options.data)
        if any(
            fnmatch(name, each)
            for name in (case.group, f"{case.group}/{case.name}")
            for each in options.patterns
        )
    ]
    frozen, rows = read_rows(options.against) if options.against.exists() else {}, []
    with options.output.open("w", newline="", buffering=1) as stream:
        writer = csv.DictWriter(stream, ["group", "case", *FIGURES], lineterminator="\n")
        writer.writeheader()
        for case in cases:
            rows.append(measure(case))
            writer.writerow(rows[-1])
    if worse := compare(rows, frozen):
        print("Worse by more than a twentieth:", ", ".join(worse))
    return int(bool(worse))


if __name__ == "__main__":
    sys.exit(main())
