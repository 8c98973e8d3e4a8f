"""What became of each job, as users read it."""

from dataclasses import dataclass
from pathlib import Path

from homolog.batch.cycles import Check
from homolog.batch.jobs import MEND, Job
from homolog.batch.tasks import Result

STATUSES = ("failed", "inconsistent", "doubtful", "mended", "ok")  # from the worst


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One job's line in the report.

    Attributes:
        status: one of `STATUSES`.
        confidence: in the whole map, from 0 to 1.
        matched: the share of the source's vertices that have a partner.
        astray: the share of its points that the closest route through another shape puts elsewhere;
            for a mended map, the share that mending moved.
        mirrored: whether the target is of the other side, and so is reflected in the collection's files.
        error: the mean distance of its landmarks from its known ones, in its units.
        note: why the status is not "ok".
        files: its results, from the folder of results; the main one first.
    """

    name: str
    status: str
    confidence: float | None = None
    matched: float | None = None
    astray: float | None = None
    mirrored: bool = False
    error: float | None = None
    note: str = ""
    source: Path
    target: Path
    files: tuple[str, ...] = ()

    @property
    def rank(self) -> tuple[int, float, str]:
        """Sorts the worst first."""
        return STATUSES.index(self.status), self.confidence or 0.0, self.name


@dataclass(frozen=True)
class BatchResult:
    """A finished batch.

    Attributes:
        outcomes: one for each job, the worst first.
        reused: how many jobs had their map from an earlier run.
        files: what was written about the whole collection, from `folder`.
        set_aside: the new places of files that were in the way, or that no job gives any more.
    """

    folder: Path
    outcomes: tuple[Outcome, ...]
    reused: int
    files: tuple[str, ...]
    set_aside: tuple[Path, ...]

    @property
    def failed(self) -> list[Outcome]:
        """The jobs that could not be done."""
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]


def outcome_of(job: Job, result: Result | None, check: Check, failure: str | None) -> Outcome:
    if result is None:
        return Outcome(
            name=job.name, status="failed", note=failure or "", source=job.source, target=job.target
        )
    facts, marks = result.fit.facts, result.delivery.facts
    findings = {
        "failed": failure,
        "inconsistent": check.verdict == "disagrees" and "it disagrees with the routes through other shapes",
        "doubtful": "; ".join(filter(None, (facts["doubt"], marks.get("doubt")))),
        "mended": (MEND in job.files and "it was mended by hand")
        or (check.verdict == "mended" and "the routes through other shapes outvoted the first map"),
    }
    return Outcome(
        name=job.name,
        status=next((status for status, finding in findings.items() if finding), "ok"),
        confidence=result.score,
        matched=facts["matched"],
        astray=check.astray,
        mirrored=result.mirrored,
        error=marks.get("error"),
        note="; ".join(finding for finding in findings.values() if finding),
        source=job.source,
        target=job.target,
        files=tuple(name for name in result.outputs if not _is_companion(name, job)),
    )


def _is_companion(name: str, job: Job) -> bool:
    """Whether a file is a wrapped shape's material or texture."""
    return name.startswith("wrapped/") and not name.endswith(f"/{job.name}{job.source.suffix}")
