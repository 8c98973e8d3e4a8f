"""The vertices that a doubt names, as in "vertex 7 (0.1, 2, -3)", so that the page can show them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from homolog.geometry.shape import Shape

_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_PLACE = re.compile(rf"vertex (\d+) \({_NUMBER}, {_NUMBER}, {_NUMBER}\)")


def split_at_places(doubt: str, shapes: Sequence[Shape]) -> list[str | list[int]]:
    """The sentence's text, with the side and the number of each vertex instead of the words for it."""
    parts: list[str | list[int]] = []
    done = 0
    for place in _PLACE.finditer(doubt):
        if (side := _side_of(place, shapes)) is not None:
            parts += [doubt[done : place.start()], [side, int(place[1])]]
            done = place.end()
    return [*parts, doubt[done:]]


def with_numbers(doubt: str, shapes: Sequence[Shape], number: Callable[[int, int], int]) -> str:
    """The sentence with the new `number` for each side and vertex that it names."""

    def words(place: re.Match[str]) -> str:
        side = _side_of(place, shapes)
        return place[0] if side is None else place[0].replace(place[1], str(number(side, int(place[1]))), 1)

    return _PLACE.sub(words, doubt)


def _side_of(place: re.Match[str], shapes: Sequence[Shape]) -> int | None:
    """Two files may have one name, so the position tells which is meant."""
    vertex, position = int(place[1]), np.array(place.groups()[1:], float)
    for side, shape in enumerate(shapes):
        if vertex < len(shape.vertices) and np.allclose(shape.vertices[vertex], position, rtol=1e-3, atol=0):
            return side
    return None
