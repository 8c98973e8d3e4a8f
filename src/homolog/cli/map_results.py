"""What `match` and `refine` share: checking the names of their maps, writing them, and the summary."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from homolog.cli.console import say, say_table
from homolog.cli.outputs import check_outputs

if TYPE_CHECKING:
    from homolog.maps.correspondence import Correspondence


def check_map_outputs(output: Path, alternative: Path | None, *, inputs: Iterable[Path]) -> None:
    from homolog.maps.map_files import check_map_path

    check_outputs(output, alternative, inputs=inputs)
    for path in filter(None, (output, alternative)):
        check_map_path(path)


def deliver(found: "Correspondence", output: Path, alternative: Path | None, *, seconds: float) -> None:
    """Write the map, and its best alternative if that was asked for, and say how far to trust it."""
    found.save(output)
    rows = {**summary(found), "time": f"{seconds:.1f} s", "map": str(output)}
    if alternative and found.alternatives:
        found.alternatives[0].save(alternative)
        rows["alternative"] = str(alternative)
    elif alternative:
        rows["alternative"] = f"none fits as well, so {alternative} was not written"
    say_table(rows)
    if found.doubtful:
        say(f"This map is doubtful. {' '.join(found.doubts)}")
    for ours, theirs in found.settings.get("disputed_landmarks", ()):
        say(f"Check the landmark from vertex {ours} to {theirs}: the shapes and the others contradict it.")
    if found.alternatives and not alternative:
        say("Write the map that fits about as well with --alternative FILE.")


def summary(found: "Correspondence") -> dict[str, str]:
    """Table rows for the matched share and, if the map has been judged, the confidence in it."""
    matched = found.matched
    rows = {"matched": f"{matched.sum():,} of {len(matched):,} vertices ({matched.mean():.0%})"}
    if found.mirrored:
        rows["side"] = "mirrored"
    if found.score is not None:
        rows["confidence"] = f"{found.score:.2f}"
    return rows
