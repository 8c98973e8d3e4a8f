"""The viewer's page for a job, to which its card in the report leads."""

from functools import partial
from pathlib import Path

import numpy as np

from homolog.batch.outcomes import Outcome
from homolog.batch.store import Facts, Store
from homolog.batch.tasks import GARMENT, MAP, VERTICES, Result
from homolog.io.shapes import load
from homolog.maps.map_files import load_map
from homolog.report.batch_page import page_name

MOST_PAGES = 8  # each costs about a fifth of a match and a megabyte, so only the worst jobs get one
MOST_VERTICES = 200_000  # of both shapes together

_PAGE = "page.html"


def pages_of(outcome: Outcome, result: Result, store: Store) -> dict[str, Path]:
    """The job's stored page, by its name in the folder of results; nothing if its shapes are large."""
    job, doubts = result.job, [outcome.note.partition("; ")[0]] * (outcome.status == "inconsistent")
    recipe = ["page", result.fit.key, job.source.name, job.target.name, doubts]
    entry = store.kept(recipe, partial(_write_page, result, doubts))
    return {page_name(job.name): entry.folder / _PAGE} if _PAGE in entry.files else {}


def _write_page(result: Result, doubts: list[str], folder: Path) -> Facts:
    from homolog.report.viewing import view

    job, fit = result.job, result.fit
    shapes = load(job.source), load(fit.folder / GARMENT if GARMENT in fit.files else job.target)
    if sum(len(shape.vertices) for shape in shapes) <= MOST_VERTICES:
        wrapped = np.load(fit.folder / VERTICES) if VERTICES in fit.files else None
        view(load_map(fit.folder / MAP, *shapes), wrapped=wrapped).with_doubts(doubts).save(folder / _PAGE)
    return {}
