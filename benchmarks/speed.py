"""Time every command and public function on generated inputs, and print the tables of docs/results.md.

Each figure is saved as soon as it is taken, and a later run takes only those that are missing.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import speed_inputs as inputs
from measure import Cost, print_table
from speed_cases import CASES, FIRST_RUNS, Case
from speed_peers import PEERS, SCALINGS
from speed_timing import among_inputs, call_cost, command_cost

Row = list[str]


@dataclass(frozen=True)
class Run:
    """The options, and the figures so far."""

    folder: Path
    only: re.Pattern[str]
    sizes: Sequence[str]
    again: bool
    cpu: bool

    def kept(self, key: str, measure: Callable[[], Any]) -> Any:
        """What `measure` gives, or gave in an earlier run."""
        path = self.folder / "figures" / f"{re.sub(r'[^a-zA-Z0-9]+', '-', key)}.json"
        if self.again or not path.exists():
            print(f"{key} ...", file=sys.stderr, flush=True)
            text = json.dumps(measure(), default=vars)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_text(text)
            path.with_suffix(".part").replace(path)
        return json.loads(path.read_text(), object_hook=lambda fields: Cost(**fields))

    def seconds(self, cost: Cost) -> float:
        return cost.cpu_seconds if self.cpu else cost.seconds

    def shown(self, cost: Cost | None) -> str:
        if cost is None:
            return ""
        seconds = self.seconds(cost)
        return f"{seconds:.{3 if seconds < 0.1 else 2 if seconds < 10 else 1}f}"

    def costs(self, case: Case, size: str) -> tuple[Cost | None, Cost | None]:
        """In Python and as a command. The call goes first, and so compiles what the command needs."""

        def measure() -> tuple[Cost | None, Cost | None]:
            with among_inputs(self.folder, case.maker, inputs.SIZES[size]):
                in_python = call_cost(case.call, case.arguments) if case.call else None
                return in_python, command_cost(case.command) if case.command else None

        sized = case.maker is not inputs.nothing or size == "usual"
        return self.kept(f"{case.name}, {size}", measure) if sized else (None, None)


def main_rows(run: Run) -> Iterator[Row]:
    doors = [f"{door}, {size}" for door in ("Python", "Command") for size in run.sizes]
    yield ["Seconds", *doors, f"Peak MB, {run.sizes[-1]}"]
    for name in filter(run.only.search, CASES):
        calls, commands = zip(*(run.costs(CASES[name], size) for size in run.sizes), strict=True)
        yield [
            name,
            *map(run.shown, calls + commands),
            f"{commands[-1].megabytes:.0f}" if commands[-1] else "",
        ]


def first_run_rows(run: Run) -> Iterator[Row]:
    def measure(case: Case) -> tuple[Cost, Cost]:
        with among_inputs(run.folder, case.maker, inputs.SIZES["small"]):
            return command_cost(case.command, first_run=True), command_cost(case.command)

    yield ["Seconds", "First run", "Later", "Compiling"]
    for name in filter(run.only.search, FIRST_RUNS):
        first, later = run.kept(f"first run of {name}", partial(measure, CASES[name]))
        yield [name, run.shown(first), run.shown(later), f"{run.seconds(first) - run.seconds(later):.1f}"]


def peer_rows(run: Run) -> Iterator[Row]:
    yield ["Work; peer", "Homolog, seconds", "Peer, seconds", "Speed ratio"]
    for name in filter(run.only.search, PEERS):
        ours, theirs = run.kept(name, partial(PEERS[name], run.folder))
        yield [name, run.shown(ours), run.shown(theirs), f"{run.seconds(theirs) / run.seconds(ours):.1f}"]


def scaling_rows(run: Run) -> Iterator[Row]:
    yield ["Command", "Seconds", "Usual pair's", "Ratio", "Peak MB", "Usual pair's", "Error", "Usual pair's"]
    for name in filter(run.only.search, SCALINGS):
        huge, usual, *errors = run.kept(f"{name}, huge", partial(SCALINGS[name], run.folder))
        times = run.shown(huge), run.shown(usual), f"{run.seconds(huge) / run.seconds(usual):.1f}"
        yield [name, *times, *(f"{c.megabytes:.0f}" for c in (huge, usual)), *(f"{e:.2f}" for e in errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows whose names match this")
    parser.add_argument("--sizes", nargs="+", choices=inputs.SIZES, default=list(inputs.SIZES))
    parser.add_argument("--first-run", action="store_true", help="add the table of compile times")
    parser.add_argument("--peers", action="store_true", help="add the peers, and 64 times the vertices")
    parser.add_argument("--again", action="store_true", help="measure afresh; the inputs are still reused")
    parser.add_argument("--cpu", action="store_true", help="print CPU seconds, for a busy machine")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent / "results" / "speed")
    options = parser.parse_args()
    run = Run(options.folder.resolve(), re.compile(options.only), options.sizes, options.again, options.cpu)
    tables = {"Every function and command": main_rows}
    if options.first_run:
        tables |= {"The first run": first_run_rows}
    if options.peers:
        tables |= {"Beside peers": peer_rows, "At 64 times the vertices": scaling_rows}
    for title, rows in {title: list(rows_of(run)) for title, rows_of in tables.items()}.items():
        if len(rows) > 1:
            print(f"\n### {title}{', in CPU seconds' * run.cpu}\n")
            print_table(rows)


if __name__ == "__main__":
    main()
