"""Fits that the user has mended by hand. They are inputs, beside the results, and no run alters them."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from homolog.batch.jobs import MEND, Job
from homolog.batch.store import Facts
from homolog.errors import FileError
from homolog.files import draft_beside, read_bytes, unwritable

FOLDER, _FACTS = "mended", "facts.json"


def with_mends(jobs: Sequence[Job], output: Path) -> list[Job]:
    """The jobs, with the folder of its mend among the files of each that has one."""
    places = (output / FOLDER / job.name for job in jobs)
    return [
        replace(job, files={**job.files, MEND: place}) if (place / _FACTS).is_file() else job
        for job, place in zip(jobs, places, strict=True)
    ]


def save_mend(output: Path, name: str, keep: Callable[[Path], Facts]) -> None:
    """Make the fit that `keep` writes into an empty folder the mend of the job `name`."""
    place = output / FOLDER / name
    draft, former = draft_beside(place), draft_beside(place)
    try:
        draft.mkdir(parents=True)
        (draft / _FACTS).write_text(json.dumps(keep(draft)))
        if place.exists():
            place.rename(former)
        draft.rename(place)
        shutil.rmtree(former, ignore_errors=True)
    except OSError as error:
        raise unwritable(place, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def copy_mend(place: Path, folder: Path) -> Facts:
    """Fill the folder of a fit from a mend, and give its facts."""
    shutil.copytree(place, folder, dirs_exist_ok=True)
    try:
        return dict(json.loads(read_bytes(place / _FACTS)))
    except (ValueError, TypeError) as error:
        raise FileError(
            f"{place}: the mend is damaged; delete that folder, and mend the job again."
        ) from error
