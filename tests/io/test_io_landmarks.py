import json

import numpy as np
import pytest
import trimesh

from homolog.errors import FileError, MapError
from homolog.geometry.shape import Shape
from homolog.io.landmarks import read_landmarks
from homolog.io.shapes import load

BALL = trimesh.creation.icosphere(1)
SOURCE = Shape(BALL.vertices + np.array([5, 3, 0]), BALL.faces, name="source.ply")
TARGET = Shape(np.vstack([[[9, 9, 9]], 2 * BALL.vertices[::-1] + 7]), 42 - BALL.faces, name="target.ply")
PAIRS = [[3, 5], [20, 9], [11, 42]]
NAMES = ["tip of nose", "chin", "ear"]
ON_SOURCE, ON_TARGET = SOURCE.vertices[[3, 20, 11]] + 0.001, TARGET.vertices[[5, 9, 42]]
RAS = [-1, -1, 1]


def rows(template, points, names=NAMES):
    return "".join(template.format(*p, name=name) for p, name in zip(points.tolist(), names, strict=True))


def markups(points, names=NAMES, system="LPS"):
    marks = [{"label": name, "position": p} for p, name in zip(points.tolist(), names, strict=True)]
    return json.dumps({"markups": [{"coordinateSystem": system, "controlPoints": marks}]})


def fcsv(points, system):
    return f"# CoordinateSystem = {system}\n" + rows("7,{},{},{},0,0,0,1,1,1,0,{name},,,2,0\n", points)


@pytest.fixture
def read(tmp_path):
    def read_files(source=SOURCE, **files):
        paths = [tmp_path / name.replace("_", ".") for name in files]
        for path, text in zip(paths, files.values(), strict=True):
            path.write_text(text)
        return read_landmarks(paths if len(paths) == 2 else paths[0], source, TARGET).tolist()

    return read_files


@pytest.mark.parametrize(
    "text",
    [
        "3 5\n20 9\n11 42\n",
        "name;source;target\na;3;5\nb;20;9\nc;11;42\n",
        "target,source\n5,3\n9,20\n42,11\n",
        "name,target,source\nnose,,\na,5,3\nb,9,20\nskipped,NA,NA\nc,42,11\n",
        "# target source\n5 3\n9 20\n42 11\n",
        "Scan vertex,weight,templateIndex\n5,0.5,3\n9,1,20\n42,2,11\n",
        "#1,3,5\n#2,20,9\nmolar #3,11,42\n",
        "target x,target y,target z,X_source,Y_source,Z_source\n"
        + rows("{},{},{},{},{},{}\n", np.hstack([ON_TARGET, ON_SOURCE])),
        ",source,target\n0,3,5\n1,20,9\n2,11,42\n",
        rows("{name},{},{},{},{},{},{}\n", np.hstack([ON_SOURCE, ON_TARGET])),
    ],
)
def test_one_file(read, text):
    assert read(a_csv=text) == PAIRS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_txt", "3\n20\n11\n"),
        ("a_txt", rows("{} {} {}\n", ON_SOURCE)),
        ("a_txt", rows("{name}\t{}\t{}\t{}\n", ON_SOURCE)),
        ("a_csv", "Z,label,X,Y\n" + rows("{2},{name},{0},{1}\n", ON_SOURCE)),
        ("a_csv", "label,r,a,s,defined\n" + rows("{name},{},{},{},1\n", ON_SOURCE * RAS) + "x,0,0,0,0\n"),
        ("a_csv", "name,Z_mm,Y_mm,X_mm\n" + rows("{name},{2},{1},{0}\n", ON_SOURCE)),
        ("a_csv", "posZ;posY;posX;age\n" + rows("{2};{1};{0};7\n", ON_SOURCE)),
        ("a_csv", "name,x,y,z,note\n" + rows("{name},{},{},{},\n", ON_SOURCE)[:-1] + "worn; see 2 # 3"),
        ("a_csv", rows("{name},{},{},{}\n", ON_SOURCE).replace("\n", ",worn\n", 1)),
        ("a_csv", "name,x,y,z\nspare,,,\n" + rows("{name},{},{},{}\n", ON_SOURCE)),
        ("a_nts", '" by hand\n1 3 3 0 dim=3\n' + rows("{} {} {}\n", ON_SOURCE)),
        ("a_dta", "1 2L 9 1 9999 Dim=3\n\nother\nsource\n\n" + "0 0 0\n" * 3 + rows("{} {} {}\n", ON_SOURCE)),
        ("a_nts", "1 2B 9 0\nsource.ply " + rows("{} {} {} ", ON_SOURCE) + "\nother" + " 0" * 9),
        ("a_mrk_json", markups(ON_SOURCE)),
        ("a_mrk_json", markups(ON_SOURCE * RAS, system="RAS")),
        ("a_fcsv", fcsv(ON_SOURCE, "LPS")),
        ("a_fcsv", fcsv(ON_SOURCE * RAS, "0")),
        ("a_tps", "LM3=3\n" + rows("{} {} {}\n", ON_SOURCE * 2) + "CURVES=1\nPOINTS=1\n0 0 0\nSCALE=0.5\n"),
        ("a_tps", "LM3=1\n0 0 0\nID=other\nLM3=3\n" + rows("{} {} {}\n", ON_SOURCE) + "ID=source\n"),
        (
            "a_pp",
            "<!DOCTYPE PickedPoints><PickedPoints>"
            + rows('<point x="{}" y="{}" z="{}" active="1" name="{name}"/>', ON_SOURCE)
            + '<point x="0" y="0" z="0" active="0" name="spare"/></PickedPoints>',
        ),
    ],
)
def test_a_file_for_each_shape(read, name, text):
    assert read(**{name: text}, b_json=markups(ON_TARGET)) == PAIRS


def test_a_hash_in_a_name_drops_no_landmark(read):
    names = ["molar #2", "molar #3", "#4"]
    text = "name,x,y,z\n" + rows("{name},{},{},{}\n", ON_SOURCE, names).replace("molar #2", '"molar #2"')
    assert read(a_csv=text, b_json=markups(ON_TARGET[::-1], names[::-1])) == PAIRS


@pytest.mark.parametrize(
    ("name", "head", "mark"),
    [
        *(("a_tps", "LM3=4\n", f"{code} {code} {code}") for code in ("NA", "-1", "-1.000", "9999", "-999")),
        ("a_nts", "1 4 3 1 -77 DIM=3\n", "-77.0 -77.0 -77.0"),
        ("a_nts", "1 1 12 0 DIM=3\n", "NA NA NA"),
    ],
)
def test_each_mark_for_a_missing_landmark_is_read(read, name, head, mark):
    text = f"{head}{mark}\n" + rows("{} {} {}\n", ON_SOURCE)
    assert read(**{name: text}, b_txt="-1\n5\n9\n42") == PAIRS


def test_a_corner_at_minus_one_is_no_mark(read):
    corner = Shape(np.vstack([-np.ones(3), np.eye(3)]), [[0, 1, 2], [1, 2, 3]])
    assert read(corner, a_tps="LM3=1\n-1 -1 -1\n", b_txt="5") == [[0, 5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y,z\na,5,3,\n", "line 2 gives only part of a position"),
        ("name,x,y,z\nleft, upper,5,3,1\nb,5,3,1\n", "line 2 has 5 values"),
        ("name,x,y,z\n#a,5,3,1\nb,5,3,1\n", "line 2 may be a comment or a row"),
        ("x_mm,y_mm,z_mm,x_px\n5,3,1,7\n", "two of its columns stand for 'x'"),
        ("height,y,x\n1,3,5\n", "unclear what the column 'x' holds"),
        ("a,,,\nb,5,3,1\n", "line 1 may be a title or an unfinished row"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(FileError, match=cause):
        read(a_csv=text, b_txt="1")


def test_names_outrank_order(read):
    assert read(a_json=markups(ON_SOURCE), b_json=markups(ON_TARGET[::-1], NAMES[::-1])) == PAIRS
    first, second = markups(ON_SOURCE, ["F-1", "F-2", "F-3"]), markups(ON_TARGET[::-1], ["G-3", "G-2", "G-1"])
    assert read(a_json=first, b_json=second) == PAIRS


def test_a_cloud_marked_as_ras(read, tmp_path):
    (tmp_path / "ras.obj").write_text("# SPACE=RAS\n" + rows("v {} {} {}\n", SOURCE.vertices, range(42)))
    assert read(load(tmp_path / "ras.obj"), a_json=markups(ON_SOURCE * RAS), b_txt="5\n9\n42") == PAIRS


def test_the_middle_of_a_large_face_is_on_the_surface(read):
    assert read(Shape(np.eye(3), [[0, 1, 2]]), a_txt="0.3 0.4 0.3", b_txt="5") == [[1, 5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (markups(ON_SOURCE, ["tip of nose", "jaw", "ear"]), "'jaw' has no partner"),
        (markups(ON_SOURCE[:2], NAMES[:2]), "b.json: landmark 'ear' has no partner"),
        (markups(ON_SOURCE, ["ear", "chin", "ear"]), "'ear' appears more than once"),
        (markups(ON_SOURCE * [[1], [3], [1]]), "'chin' is far from the surface of source.ply"),
        (markups(ON_SOURCE * RAS), "x and y negated"),
    ],
)
def test_the_landmark_at_fault_is_named(read, text, message):
    with pytest.raises(MapError, match=message):
        read(a_json=text, b_json=markups(ON_TARGET))


def test_arrays():
    assert read_landmarks(np.array(PAIRS), SOURCE, TARGET).tolist() == PAIRS
    with pytest.raises(MapError, match="number 2 is vertex 42"):
        read_landmarks([[0, 0], [42, 0]], SOURCE, TARGET)
    for bad in ([1, 2], [[0.5, 1]], [[-1, 0]], [[0, 1], [2]], [[np.nan, 1]]):
        with pytest.raises(MapError):
            read_landmarks(bad, SOURCE, TARGET)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_json", "{"),
        ("a_json", "[]"),
        ("a_pp", "<PickedPoints>"),
        ("a_tps", "LM=1\n1 2\n"),
        ("a_tps", "LM3=2\n1 2 3\n"),
        ("a_tps", "LM3=1\n1 2 3\nSCALE=0\n"),
        ("a_nts", "1 2 3 0 DIM=3\n1 2 3\n"),
        ("a_nts", "1 1 6 0 DIM=2\n1 2 3 4 5 6\n"),
        ("a_fcsv", "0,1,x,3\n"),
        ("a_txt", "7 2\n3 4\n"),
    ],
)
def test_broken_files(read, name, text):
    with pytest.raises(FileError, match=name.replace("_", ".")):
        read(**{name: text}, b_txt="1")
