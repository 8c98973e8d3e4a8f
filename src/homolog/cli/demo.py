"""`homolog demo`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from homolog.cli.console import say, say_table, show_progress
from homolog.cli.options import Device, Seed
from homolog.errors import FileError
from homolog.files import digest_of, write_whole

FOLDER = "homolog-demo"
FILES = (
    *("source.ply", "target.ply", "truth.txt", "map.npz"),
    *("template.ply", "scan.ply", "weights.npy", "bones.npy", "places.npy", "wrapped.ply"),
    *("head.ply", "head_scan.ply", "head_wrapped.ply"),
    "demo.png",
)
RECORD = ".homolog-demo.json"  # the digests by which a later demo knows the files that it may replace


def demo(
    folder: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help=f"Where the picture and the files go: by default, {FOLDER}.",
        ),
    ] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Try Homolog on generated shapes whose truth is known."""
    usual = (Path(FOLDER if number == 1 else f"{FOLDER}-{number}") for number in count(1))
    folder = folder or next(place for place in usual if not _users_files(place))
    with _claim(folder), show_progress() as progress:
        from homolog.report.demo import head_scene, matching_scene, wrapping_scene
        from homolog.report.figures import save_figure
        from homolog.report.pictures import sheet

        matching = matching_scene(folder, seed=seed, device=device, progress=progress)
        wrapping = wrapping_scene(folder, seed=seed, device=device, progress=progress)
        head = head_scene(folder, seed=seed, device=device, progress=progress)
        save_figure(sheet([matching.panels, wrapping.panels, head.panels]), folder / "demo.png")
    say_table(
        {
            "match": f"true error {matching.error:.2f} (mean geodesic × 100) in {matching.seconds:.1f} s",
            "wrap": f"true error {wrapping.error:.2f} mm in {wrapping.seconds:.1f} s",
            "head": f"true error {head.error:.2f} mm in {head.seconds:.1f} s",
            "picture": str(folder / "demo.png"),
        }
    )
    say("The first run after installing is slower, as it compiles Homolog's kernels.")


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Make the folder, unless a user's file is in the way, and record what the block leaves there."""
    if in_the_way := _users_files(folder):
        raise FileError(f"{in_the_way[0]}: the demo would replace it; move it, or choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"{folder}: cannot be made ({error.strerror}); choose another place.") from error
    try:
        yield
    finally:
        with write_whole(folder / RECORD) as stream:
            stream.write(json.dumps(_digests(folder)).encode())


def _users_files(folder: Path) -> list[Path]:
    """The files under the demo's names that are not as a demo left them."""
    own = {}
    with suppress(OSError, ValueError, TypeError):
        own = dict(json.loads((folder / RECORD).read_bytes()))
    return [folder / name for name, digest in _digests(folder).items() if own.get(name) != digest]


def _digests(folder: Path) -> dict[str, str]:
    return {name: digest_of(folder / name) for name in FILES if (folder / name).is_file()}
