"""The user's table of specimens, as people save it."""

from pathlib import Path

import pytest

from homolog.batch.traits import read_traits
from homolog.errors import HomologError

SPECIMENS = {name: Path(f"scans/{name}.ply") for name in ("007", "Skull b", "c")}


def traits(tmp_path, text):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return read_traits(tmp_path / "table.csv", SPECIMENS)


@pytest.mark.parametrize(
    "text",
    [
        "id,site,mass\n007,north,1.5\nSkull b,south,#DIV/0!\nother,west,3\nc,north,2",
        "\ufeffSkulls;;\n\nsite;file;mass\n;;g\nnorth;7;1,5\nsouth;C:\\SKULL B.PLY;NA\nnorth;c.ply;2\n;;",
        "\tname\tsite\tmass\n0\t007\tnorth\t1.5\n1\tSkull b\tsouth\n2\tc\tnorth\t2.0",
        '"site" "mass"\n"007" "north" 1.5\n"Skull b" "south" NA\n"c" "north" 2',
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, text):
    expected = {"site": {"007": "north", "Skull b": "south", "c": "north"}, "mass": {"007": 1.5, "c": 2}}
    assert traits(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,site\nx,north", "no column names the specimens"),
        ("id,mother\nc,007\n007,c", "columns 1 and 2 could both name"),
        ("c,north\n007,south", "line 1 has no header"),
        ("id,site\nc,north\nC,south", "line 3 is a second row for 'c'"),
        ("id,site\n007,south\nc,north, upper", "line 3 has more values"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, cause):
    with pytest.raises(HomologError, match=cause):
        traits(tmp_path, text)
