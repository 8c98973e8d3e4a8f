"""What the names in a table's header stand for."""

import re

UNITS = frozenset({"m", "cm", "mm", "um", "μm", "px", "inch", "inches"})
# The names of a column that says which row each is. pandas and R leave it blank.
NUMBERING = ("", "unnamed_0", "vertex", "index", "idx", "id", "no", "number", "row")
NAMING = ("label", "name", "landmark", "id", "lm", "point", "no", "number")
AXES = ("xyz", "lps", "ras")
PAIRS = ([f"{shape}_{axis}" for shape in ("source", "target") for axis in "xyz"], ["source", "target"])
KNOWN_NAMES = frozenset([*NUMBERING[1:], *NAMING, *"".join(AXES), *PAIRS[0], *PAIRS[1]])

_ASIDES = UNITS | {"pos", "position", "coord", "coordinate", "vertex", "index", "idx", "id"}
_BREAKS = re.compile(r"\([^()]*\)|\[[^][]*\]|(?<=[a-z])(?=[A-Z\d])|(?<=\b[xyzXYZ])(?=pos|coord|mm|\d)")
_ALIASES = {"template": "source", "src": "source", "scan": "target", "tgt": "target", "dst": "target"}


def words_of(cell: str) -> list[str]:
    """A name's words in lower case, however they are joined, without what it has in brackets."""
    return [_ALIASES.get(word, word) for word in re.findall(r"[^\W_]+", _BREAKS.sub(" ", cell).casefold())]


def column_name(cell: str) -> str:
    """One spelling for many: "x" for "X_mm" or "pos.x", and "source_x" for "X template (mm)"."""
    words = words_of(cell)
    chief = [word for word in words if word not in _ASIDES] or words[:1]
    return "_".join(sorted(chief, key=lambda word: word in ("x", "y", "z")))


def is_units_row(cells: list[str]) -> bool:
    """Whether the row under a header gives units, or has dashes where a column has none."""
    has_units = sum(not UNITS.isdisjoint(re.findall(r"\w+", cell.casefold())) for cell in cells) > 1
    return has_units or (not cells[0] and set(cells) <= {"", "-"})
