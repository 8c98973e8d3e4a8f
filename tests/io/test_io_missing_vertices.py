"""A few vertices or normals that are no numbers spoil nothing else."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transfer.rigged_tube import tube

from homolog import Shape, load, save
from homolog.errors import ShapeError

TUBE = tube(12, 12)


def damaged(rows, *, cloud=False, value=np.nan):
    vertices = TUBE.vertices.copy()
    vertices[rows, 1] = value
    return Shape(vertices, None if cloud else TUBE.faces)


@settings(max_examples=30)
@given(
    st.sets(st.integers(0, 143), min_size=1, max_size=10), st.booleans(), st.sampled_from([np.nan, -np.inf])
)
def test_stand_ins_lie_among_the_rest(rows, cloud, value):
    shape = damaged(rows := sorted(rows), cloud=cloud, value=value)
    assert np.flatnonzero(shape.missing).tolist() == rows and np.isnan(shape.known_vertices[rows]).all()
    assert np.array_equal(shape.vertices[~shape.missing], TUBE.vertices[~shape.missing])
    assert np.linalg.norm(shape.vertices - TUBE.vertices, axis=1).max() < 0.5


def test_new_positions_may_be_nan_only_where_the_old_were():
    shape = damaged([50])
    for vertices in (2 * shape.vertices, 2 * shape.known_vertices):
        assert np.array_equal(
            shape.with_vertices(vertices).known_vertices, 2 * shape.known_vertices, equal_nan=True
        )
    with pytest.raises(ShapeError, match=r"vertex 7 .* NaN"):
        shape.with_vertices(damaged([7]).known_vertices)


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".off", ".xyz", ".stl"])
def test_they_are_mentioned_and_saved_as_they_were(tmp_path, caplog, suffix):
    save(damaged([50, 51]), path := tmp_path / f"a{suffix}")
    shape, expected = load(path), damaged([50, 51]).known_vertices
    expected = expected[TUBE.faces.ravel()] if suffix == ".stl" else expected
    np.testing.assert_allclose(shape.known_vertices, expected, atol=1e-6)
    assert f"{path}: vertex {np.isnan(expected[:, 0]).argmax()}, like " in caplog.text
    save(shape, output := tmp_path / f"b{suffix}")
    assert output.read_bytes() == path.read_bytes()
    save(shape.with_vertices(2 * shape.vertices), output)
    np.testing.assert_allclose(load(output).known_vertices, 2 * expected, atol=1e-6)
    save(shape, tmp_path / "c.glb")  # which forbids NaN
    np.testing.assert_allclose(load(tmp_path / "c.glb").known_vertices, shape.vertices, atol=1e-6)


@pytest.mark.parametrize(
    "word", ["-1.#IND00", "1.#QNAN0", "-1.#INF", "1.#IND00e+000", "-nan(ind)", "NaN", ""]
)
def test_normals_that_are_no_numbers_are_made_anew(tmp_path, word):
    text = f"v 0 0 0\nv 1 0 0\nv 0 1 0 # 1.#2\nvn {word} {word} {word}\nf 1//1 2//1 3//1\nf 1//9 2//9 3//9\n"
    (tmp_path / "a.obj").write_text(text)
    shape = load(tmp_path / "a.obj")
    save(shape.with_vertices(shape.vertices[:, [2, 0, 1]]), tmp_path / "b.obj")
    (line,) = (each for each in (tmp_path / "b.obj").read_text().splitlines() if each.startswith("vn"))
    assert [float(each) for each in line.split()[1:]] == ([1, 0, 0] if word else [])


@pytest.mark.parametrize("suffix", [".obj", ".off", ".xyz"])
def test_microsofts_spelling_of_nan_in_a_position(tmp_path, suffix):
    save(damaged([50]), path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes().replace(b"nan", b"-1.#IND00"))
    shape = load(path)
    save(shape.with_vertices(shape.vertices + 1), path)
    np.testing.assert_allclose(load(path).known_vertices, damaged([50]).known_vertices + 1)
