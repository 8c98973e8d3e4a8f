import json
from dataclasses import replace

import numpy as np
import pytest
from simple_shapes import grid, rotation

from homolog.errors import HomologError
from homolog.geometry.shape import Shape
from homolog.io.shapes.original import Original
from homolog.maps.correspondence import Correspondence
from homolog.transfer.landmarks import LandmarkSet, carry_landmarks, read_landmark_set, with_roles
from homolog.transfer.sliding import bending_matrix

SOURCE = grid(9, 9)
POINTS = np.array([[0.11, 0.23, 0], [0.52, 0.31, 0], [0.93, 0.87, 0]])
NAMES = ['=é "<b>", 1', "tip", "end"]


def moved(points):
    return 7 * points @ rotation(3).T + (4, 5, 6)


TARGET = Shape(moved(SOURCE.vertices), SOURCE.faces, name="other.ply")
FOUND = Correspondence.from_indices(SOURCE, TARGET, np.arange(81))
RAS = POINTS * (-1, -1, 1)


def rows(form, points):
    return "".join(form.format(*point, row + 1) for row, point in enumerate(points))


def markups(points, system="RAS", kind="Fiducial"):
    controls = [{"label": name, "position": list(point)} for name, point in zip(NAMES, points, strict=True)]
    return json.dumps({"markups": [{"type": kind, "coordinateSystem": system, "controlPoints": controls}]})


FILES = {
    "a.mrk.json": markups(RAS),
    "a.fcsv": "# CoordinateSystem = RAS\n" + rows("{3},{0},{1},{2},0,0,0,1,1,1,0,p{3},,\n", RAS),
    "a.pp": "<PickedPoints>"
    + rows('<point x="{0}" y="{1}" z="{2}" name="p{3}"/>', POINTS)
    + "</PickedPoints>",
    "a.tps": f"LM3=1\n{rows('{0} {1} {2}', POINTS[:1] * 2)}\nCURVES=1\nPOINTS=2\n"
    + rows("{0} {1} {2}\n", POINTS[1:] * 2)
    + "ID=grid\nSCALE=0.5\n",
    "a.csv": "\ufefflabel;r;a;s\r\n" + rows("p{3};{0};{1};{2}\r\n", RAS).replace(".", ","),
    "a.nts": "1 3L 3 0 DIM=3\na b c\n" + rows("{0} {1} {2}\n", POINTS),
    "a.dta": "1 1L 9 1 9999 Dim=3\ngrid\n" + rows("{0} {1} {2}\n", POINTS),
    "a.txt": "# by hand\n" + rows("{0} {1} {2}\n", POINTS),
}


def carried_file(name, found, folder):
    (folder / name).write_text(FILES[name], encoding="utf-8")
    carried = carry_landmarks(found, folder / name)
    carried.save(output := folder / f"b{carried.suffix}")
    return carried, output


@pytest.mark.parametrize("name", FILES)
def test_each_format_comes_back_with_the_exact_spots(name, tmp_path):
    carried, output = carried_file(name, FOUND, tmp_path)
    again = read_landmark_set(output, TARGET)
    assert output.name == "b" + name[1:]
    assert np.allclose(again.points, moved(POINTS), atol=1e-9)
    assert again.names == carried.names
    assert [list(curve.rows) for curve in again.curves] == ([[1, 2]] if name == "a.tps" else [])


@pytest.mark.parametrize("name", FILES)
def test_a_landmark_with_no_match_is_written_as_unplaced(name, tmp_path):
    part = Correspondence.from_indices(
        SOURCE, TARGET, np.where(SOURCE.vertices[:, 0] < 0.7, np.arange(81), -1)
    )
    points = read_landmark_set(carried_file(name, part, tmp_path)[1], TARGET).points
    assert np.allclose(points[:2], moved(POINTS[:2])) and np.isnan(points[2]).all()


def test_no_other_program_can_take_an_unplaced_landmark_for_the_origin(tmp_path):
    part = Correspondence.from_indices(
        SOURCE, TARGET, np.where(SOURCE.vertices[:, 0] < 0.7, np.arange(81), -1)
    )
    cells = np.loadtxt(carried_file("a.fcsv", part, tmp_path)[1], delimiter=",", usecols=(1, 2, 3, 14))
    assert np.isnan(cells[2, :3]).all() and cells[:, 3].tolist() == [2, 2, 0]
    (markup,) = json.loads(carried_file("a.mrk.json", part, tmp_path)[1].read_text())["markups"]
    assert markup["controlPoints"][2] == {"label": "end", "position": "", "positionStatus": "undefined"}
    assert 'x="NaN"' in carried_file("a.pp", part, tmp_path)[1].read_text()


def test_the_file_keeps_its_axes_when_the_shapes_differ_in_theirs(tmp_path):
    marked = Shape(TARGET.vertices, TARGET.faces, original=Original("ply", b"comment SPACE=RAS"))
    output = carried_file("a.mrk.json", replace(FOUND, target=marked), tmp_path)[1]
    markup = json.loads(output.read_text())["markups"][0]
    assert markup["coordinateSystem"] == "RAS"
    assert np.allclose([point["position"] for point in markup["controlPoints"]], moved(POINTS))


def test_vertex_numbers_stay_vertex_numbers(tmp_path):
    (tmp_path / "a.txt").write_text("nose 3\ntail 70\n")
    carry_landmarks(
        Correspondence.from_indices(SOURCE, TARGET, np.arange(81)[::-1]), tmp_path / "a.txt"
    ).save(tmp_path / "b.txt")
    assert (tmp_path / "b.txt").read_text() == "nose 77\ntail 10\n"


def test_names_stay_text_in_a_table(tmp_path):
    carried = carried_file("a.mrk.json", FOUND, tmp_path)[0]
    carried.save(tmp_path / "plain.csv")
    assert "\n\"'=é" in (tmp_path / "plain.csv").read_text(encoding="utf-8")
    assert read_landmark_set(tmp_path / "plain.csv", TARGET).names == NAMES
    with pytest.raises(HomologError, match=r"\.mrk\.json"):
        carried.save(tmp_path / "b.tps")


def test_sliding_undoes_a_slip_along_the_surface():
    """The corners fix an affine map, which has no bending energy, so the rest must return to it."""
    fine = grid(41, 41)
    x, y, _ = fine.vertices.T
    slipped = np.column_stack(
        [x + 0.08 * np.sin(np.pi * x), y + 0.3 * y * (1 - y) * np.sin(np.pi * x), 0 * x]
    )
    found = Correspondence.from_indices(fine, Shape(moved(slipped), fine.faces), np.arange(len(x)))
    corners, edge = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], [[0.25, 0, 0], [0.5, 0, 0], [0.75, 0, 0]]
    points = np.vstack([corners, edge, np.random.default_rng(0).uniform(0.2, 0.8, (12, 3)) * (1, 1, 0)])
    marks = with_roles(LandmarkSet(fine, points), semilandmarks="8-19", curves=["1,5-7,2"])
    assert np.abs(carry_landmarks(found, marks).points - moved(points)).max() > 0.3
    assert np.allclose(carry_landmarks(found, marks, slide=True).points, moved(points), atol=1e-3)


def test_bending_energy_is_that_of_the_bordered_spline_system():
    points = np.random.default_rng(1).normal(size=(9, 3))
    points -= points.mean(axis=0)
    points /= np.abs(points).max()
    affine = np.column_stack([np.ones(9), points])
    system = np.block(
        [[-np.linalg.norm(points[:, None] - points, axis=2), affine], [affine.T, np.zeros((4, 4))]]
    )
    assert np.allclose(bending_matrix(points), np.linalg.inv(system)[:9, :9])


def test_unusable_requests_are_refused():
    marks = LandmarkSet(SOURCE, POINTS)
    with pytest.raises(HomologError, match="nothing can slide"):
        carry_landmarks(FOUND, marks, slide=True)
    with pytest.raises(HomologError, match="from 1 to 3"):
        with_roles(marks, semilandmarks="0-2")
    with pytest.raises(HomologError, match="inverse"):
        carry_landmarks(FOUND.inverse(), marks)
