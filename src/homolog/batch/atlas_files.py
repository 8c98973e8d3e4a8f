"""The files about a whole atlas. They are for comparing shapes, so the other side is reflected in them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from homolog.arrays import Floats
from homolog.batch.atlas_tasks import Specimen, write_markups
from homolog.batch.marks import numbered, numbers, write_aligned, write_csv, write_tps
from homolog.batch.settings import relative, with_relative_paths
from homolog.batch.store import Entry
from homolog.batch.tasks import THUMBNAIL
from homolog.batch.traits import Traits
from homolog.io.landmarks.marks import LPS_TO_RAS
from homolog.io.landmarks.sets import as_text
from homolog.morphometrics.atlas import Atlas
from homolog.report.atlas_page import MOST_MODES, write_atlas_page

STATUSES = ("failed", "doubtful", "outlier", "ok")  # from the worst

# A map's own doubts advise hints, which an atlas does not take.
_DOUBT = "The mean fits it poorly, or in several ways; check that it is of the same kind as the others."
_OUTLIER = "It is unusually far from the mean; check its fit and its side."


@dataclass(frozen=True, kw_only=True)
class AtlasOutcome:
    """One specimen's line in the report.

    Attributes:
        status: one of `STATUSES`.
        confidence: in its fit, from 0 to 1.
        matched: the share of the semilandmarks that it has.
        mirrored: whether it is of the other side than the mean.
        distance: its Procrustes distance from the mean.
        asymmetry: that from its own mirror image, if the mean is symmetric.
        suggested: its place, from 1, among those to landmark by hand.
        error: the mean distance of its landmarks from its known ones, in its units.
        note: why the status is not "ok".
        file: its shape file, from the folder of results.
    """

    name: str
    status: str
    confidence: float | None = None
    matched: float | None = None
    mirrored: bool = False
    centroid_size: float | None = None
    distance: float | None = None
    asymmetry: float | None = None
    suggested: int | None = None
    error: float | None = None
    note: str = ""
    file: str = ""


def outcomes_of(
    atlas: Atlas,
    names: Sequence[str],
    files: Mapping[str, Path],
    deliveries: Mapping[str, Entry],
    failures: Mapping[str, str],
    folder: Path,
) -> tuple[AtlasOutcome, ...]:
    """An outcome for each of the `files`, the worst first. `names` are those of the atlas's specimens."""
    space, outcomes = atlas.space, {}
    outliers, distances = space.outliers, space.distances_from_mean
    places = {row: place for place, row in enumerate(atlas.suggested.tolist(), 1)}
    for row, (name, instance) in enumerate(zip(names, atlas.instances, strict=True)):
        marks = deliveries[name].facts if name in deliveries else {}
        doubts = [_DOUBT] * bool(instance.doubts) + ([f"{marks['doubt']}."] if marks.get("doubt") else [])
        doubts += ["It is left out of the mean and the components."] * (not space.counted[row])
        outcomes[name] = AtlasOutcome(
            name=name,
            status="doubtful" if doubts else "outlier" if outliers[row] else "ok",
            confidence=instance.score,
            matched=float(instance.matched[atlas.semilandmarks].mean()),
            mirrored=instance.mirrored,
            centroid_size=float(space.sizes[row]),
            distance=float(distances[row]),
            asymmetry=None if atlas.asymmetry is None else float(atlas.asymmetry[row]),
            suggested=places.get(row),
            error=marks.get("error"),
            note=" ".join(doubts + [_OUTLIER] * bool(outliers[row])),
        )
    for name, message in failures.items():
        outcomes[name] = replace(
            outcomes.get(name, AtlasOutcome(name=name, status="")), status="failed", note=message
        )
    ranked = sorted(
        outcomes.values(), key=lambda each: (STATUSES.index(each.status), -(each.distance or 0), each.name)
    )
    return tuple(
        replace(each, note=with_relative_paths(each.note, folder, [file]), file=relative(file, folder))
        for each in ranked
        for file in [files[each.name]]
    )


def write_atlas(atlas: Atlas, specimens: Sequence[Specimen], folder: Path, *, estimate: bool) -> None:
    """The semilandmarks and the shape space."""
    space, rows, names = atlas.space, atlas.semilandmarks, [each.name for each in specimens]
    raw = {}
    for each, instance, size, aligned in zip(
        specimens, atlas.instances, space.sizes, space.coordinates, strict=True
    ):
        points = (instance.vertices if estimate else instance.points)[rows]
        raw[each.name] = points * instance.side * (LPS_TO_RAS if each.is_ras else 1)
        markups = folder / "aligned" / f"{each.name}.mrk.json"
        write_markups(markups, atlas.mean, size * aligned, ~instance.matched[rows])
    write_tps(folder / "semilandmarks.tps", raw)
    write_tps(folder / "procrustes.tps", dict(zip(names, space.coordinates, strict=True)))
    sized = dict(zip(names, zip(space.sizes, space.coordinates, strict=True), strict=True))
    write_aligned(folder / "procrustes.csv", sized, numbered("S", len(rows)))
    components = numbered("PC", len(space.variance))
    _write_matrix(folder / "scores.csv", "specimen", names, components, space.scores)
    shares = np.column_stack([space.variance, space.variance / space.variance.sum()])
    _write_matrix(folder / "variance.csv", "component", components, ["variance", "share"], shares)
    _write_matrix(folder / "distances.csv", "specimen", names, names, space.distances)
    np.save(folder / "modes.npy", atlas.first_modes(MOST_MODES).astype(np.float32))


def write_report(
    atlas: Atlas, fits: Mapping[str, Entry], outcomes: Sequence[AtlasOutcome], traits: Traits, folder: Path
) -> None:
    """The table and the page. `fits` are those of the atlas's specimens, in its order."""
    names, pictures = list(fits), {name: entry.folder / THUMBNAIL for name, entry in fits.items()}
    rows = ([_cell(value) for value in vars(each).values()] for each in outcomes)
    write_csv(folder / "report.csv", [[each.name for each in fields(AtlasOutcome)], *rows])
    files = sorted(path.name for path in folder.iterdir() if path.is_file())
    cards = [vars(each) for each in outcomes]
    write_atlas_page(
        folder / "atlas.html", atlas, names, cards, traits=traits, pictures=pictures, files=files
    )


def _write_matrix(
    path: Path, corner: str, rows: Iterable[str], columns: Iterable[str], values: Floats
) -> None:
    lines = ([as_text(name), *numbers(row)] for name, row in zip(rows, values, strict=True))
    write_csv(path, [[corner, *map(as_text, columns)], *lines])


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        ""
        if value is None
        else numbers(np.array(value), 6)[0]
        if isinstance(value, float)
        else as_text(str(value))
    )
