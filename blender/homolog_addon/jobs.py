"""Running `homolog` commands one after another without waiting for them."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path

# A task writes its inputs into the job's folder and yields the arguments of each command in turn. It is
# resumed with whether that command failed, and ends by putting the results into the scene.
Task = Generator[list[str], bool, None]

FAILED = 1  # the exit status of a command that has written its output, but finds it wrong


class Refusal(Exception):
    """Something that the user can mend. Its text gives the cause and the remedy."""


@dataclass
class Report:
    """What the commands printed: their tables' rows, and their sentences, each of which is a warning."""

    figures: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    failed: bool = False


class Job:
    """A task in a temporary folder of its own."""

    def __init__(self, command: Path, task: Callable[[Path], Task]) -> None:
        self.report = Report()
        self._command, self._temporary = command, tempfile.TemporaryDirectory(prefix="homolog-")
        self._folder = Path(self._temporary.name)
        self._task = task(self._folder)
        self._process: subprocess.Popen | None = None

    def advance(self, *, wait: bool) -> bool:
        """Start the next command if the last has ended. Returns whether the task is done."""
        if self._process and (self._process.wait() if wait else self._process.poll()) is None:
            return False
        try:
            arguments = self._task.send(self._has_failed(self._process) if self._process else None)
        except StopIteration:
            return True
        with (self._folder / "out").open("wb") as out, (self._folder / "err").open("wb") as err:
            self._process = subprocess.Popen(
                [self._command, *arguments],
                cwd=self._folder,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        return False

    def close(self) -> None:
        """Stop the command, if one is running, and remove the folder."""
        if self._process:
            self._process.kill()
            self._process.wait()
        self._temporary.cleanup()

    def _has_failed(self, process: subprocess.Popen) -> bool:
        """Take what an ended command printed into the report. One that gave no result raises a `Refusal`."""
        out, err = ((self._folder / name).read_text("utf-8").splitlines() for name in ("out", "err"))
        output = self._folder / process.args[process.args.index("-o") + 1]
        if process.returncode not in (0, FAILED) or not output.exists():
            raise Refusal(err[-1] if err else f"homolog stopped with status {process.returncode}.")
        for line in filter(None, out + err):
            name, _, value = line.partition("  ")
            if not value and line not in self.report.warnings:
                self.report.warnings.append(line)
            elif value and not any(word in process.args for word in value.split()):  # no temporary file
                self.report.figures.setdefault(name, value.strip())
        self.report.failed |= process.returncode == FAILED
        return process.returncode == FAILED
