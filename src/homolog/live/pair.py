"""The session for one map or wrap, which is saved to files that the user names."""

import os
import shutil
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from homolog.files import PathLike, unwritable
from homolog.io.shapes import format_of, save
from homolog.io.spaces import in_space_of
from homolog.live.session import Keeper, Session
from homolog.live.solving import Problem
from homolog.maps.map_files import check_map_path
from homolog.report.judgement import Judged
from homolog.report.viewing import View
from homolog.wrapping.inputs import FREE, PINNED, checked_mask


def pair_session(
    view: View,
    output: PathLike,
    *,
    map_output: PathLike | None = None,
    mask: PathLike | None = None,
    scan_mask: PathLike | None = None,
) -> Session:
    """See `serve` for the arguments."""
    result, outputs = view.scene.result, [Path(path) for path in (output, map_output) if path is not None]
    if result.wrapped is not None:
        format_of(output)
    for path in outputs[result.wrapped is not None :]:
        check_map_path(path)
    view, pinned = with_masks(view, mask, scan_mask)
    keeper = Keeper(" and ".join(path.name for path in outputs), partial(_keep, outputs, set()))
    return Session(view, Problem(result, options_of(result), pinned=pinned), keeper)


def with_masks(view: View, mask: PathLike | None, scan_mask: PathLike | None) -> tuple[View, list[int]]:
    """The view with what the masks leave out painted, and the source's vertices that its mask pins."""
    found, regions = view.scene.found, view.edits.regions
    ours, theirs = checked_mask(found.source, mask), checked_mask(found.target, scan_mask)
    painted = tuple(
        tuple(np.flatnonzero(states == FREE).tolist()) if states.any() else region
        for states, region in zip((ours, theirs), regions, strict=True)
    )
    return replace(view, edits=replace(view.edits, regions=painted)), np.flatnonzero(ours == PINNED).tolist()


def options_of(result: Judged) -> dict[str, object]:
    """The options that made a result, as far as its map records them."""
    settings = result.found.settings
    return {name: settings[name] for name in ("seed", "same_size", "stiffness") if name in settings}


def _keep(outputs: list[Path], written: set[Path], result: Judged) -> str:
    """Write a wrap to the first output, and the map to the rest. `written` hold earlier saves already."""
    copies = [_copy_aside(path) for path in outputs if path not in written and path.exists()]
    written.update(outputs)
    found = result.found
    if result.wrapped is not None:
        save(in_space_of(found.source.with_vertices(result.wrapped), found.target), outputs[0])
    for path in outputs[result.wrapped is not None :]:
        found.save(path)
    kept = f" What was there is kept as {' and '.join(copy.name for copy in copies)}." if copies else ""
    return f"Saved {' and '.join(path.name for path in outputs)}.{kept}"


def _copy_aside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.earlier{number if number > 1 else ''}") for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    try:
        return Path(shutil.copy2(path, copy))
    except OSError as error:
        raise unwritable(copy, error) from error
