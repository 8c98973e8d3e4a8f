"""The files of a sequence, in the order in which they were captured."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from homolog.errors import FileError
from homolog.files import unreadable
from homolog.io.shapes import SUFFIXES

_NUMBER = re.compile(r"([0-9]+)")


def frame_files(places: Sequence[Path], *, others: Collection[Path] = ()) -> list[Path]:
    """The given files, and the shape files of the given folders, with frame_2 before frame_10.

    Places whose names differ in more than their numbers stay in the order given. One of the `others`, such
    as the template, is a frame of its folder only if it is named like another.
    """
    if len(set(map(_pattern, places))) == 1:
        places = sorted(places, key=_natural)
    return [path for place in places for path in (_inside(place, others) if place.is_dir() else [place])]


def _inside(folder: Path, others: Collection[Path]) -> list[Path]:
    try:
        files = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name[0] != "."]
    except OSError as error:
        raise unreadable(folder, error) from error
    apart = {path.resolve() for path in others}
    patterns = {_pattern(path) for path in files if path.resolve() not in apart}
    if not patterns:
        raise FileError(f"{folder}: the folder has no scan ({', '.join(SUFFIXES)}); check the path.")
    return sorted((path for path in files if _pattern(path) in patterns), key=_natural)


def _pattern(path: Path) -> str:
    return _NUMBER.sub("0", str(path).casefold())


def _natural(path: Path) -> tuple[list[str | int], str]:
    words = _NUMBER.split(str(path).casefold())
    return [int(word) if place % 2 else word for place, word in enumerate(words)], str(path)
