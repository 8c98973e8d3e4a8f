"""Tables give the same numbers however they were saved, or an error that names the line."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from homolog.errors import FileError
from homolog.io.values import read_labels
from homolog.tables import read_integers, read_numbers


def table(folder, text):
    path = folder / "table.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "1.5 -2\n3 4.25",
        "\ufeff1.5,-2\r\n3,4.25\r\n",
        "1.5\t-2\r3\t\t4.25\r",
        "1,5;-2\n3;4,25\n",
        "1,5 -2\n3 4,25\n",
        "1,5\t-2\n3\t4,25\n",
        '"1,5","-2"\n"3","4,25"\n',
        " 1.5 , −2 ,\n,,\n\n3, 4.25,\n",
        "# made by hand\n1.5 -2 # first\n% more\n3 4.25\n",
        "Scan of 12 March, second try\n\nx (mm);y (mm)\n1.5;-2\n3;4.25\n",
        "x;y\n[mm];[mm]\n1.5;-2\n3;4.25\n",
        "2\n1.5 -2\n3 4.25\n",
        "#made in 2024\n\t1.5\t-2 # first, and best\n\t3\t4.25\n",
        ",hip,knee\n0,1.5,-2\n1,3,4.25\n",
        ",0,1\n0,1.5,-2\n1,3,4.25\n",
        "\thip\tleft knee\n0\t1.5\t-2\n1\t3\t4.25\n",
        '"","V1","V2"\n"1",1.5,-2\n"2",3,4.25\n',
        '"V1" "V2"\n"1" 1.5 -2\n"2" 3 4.25\n',
        "Weights;;\nVertex ID;hip;knee\n1;1,5;-2\n2;3;4,25\n",
        b"Cr\xe2ne\n1.5 -2\n3 4.25\n",
    ],
)
def test_spellings_of_one_table(tmp_path, text):
    assert read_numbers(table(tmp_path, text)).tolist() == [[1.5, -2], [3, 4.25]]


def test_integers_may_be_spelt_as_floats(tmp_path):
    found = read_integers(table(tmp_path, "index\n3.0\n3.000e+00\n-1\n"))
    assert found.dtype == np.int64 and found.tolist() == [[3], [3], [-1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n\n3\n4 5\n", "line 3 has 1 values"),
        ("1 2x\n3 4\n", "line 1 holds '2x'"),
        ("12x\n3\n", "line 1 holds '12x'"),
        ("1,,3\n4,5,6\n", "line 1 holds ''"),
        ("1\n#N/A\n3\n", "line 2 holds '#N/A'"),
        ("n/a\n3\n", "line 1 holds 'n/a'"),
        ("a;b,1,2,3\n4,5,6\n7,8,9\n", "line 1 has 4 values"),
        ("1\n2.5\n", "line 2 .* not a whole number"),
        ("1\nnan\n", "line 2"),
        ("1\n1e300\n", "line 2"),
        ("12;1,000\n3;4\n", "line 1 .* thousands"),
        ("12\n1.000\n", "line 2 .* thousands"),
        ("1;2\n3,4\n5,6\n", "line 1"),
        ("1 2\n#a 3\n4 5\n", "line 2 may be a comment or a row"),
        ("vertex,mask\n1,0\n0,2\n", "numbers the rows, but out of order"),
        ("about 12\n3\n", "line 1"),
        ("index\n~12\n3\n", "line 2 holds '~12'"),
        ("1\nabout 12\n3\n", "line 2"),
        ("a,1,2\nb,3,4\nTotal,4,6\n", "line 3 sums up"),
        ("a,+inf\n", "line 1 holds 'a'"),
        ("# nothing\n", "only comments"),
        ("words\n", "no number"),
        ("1 2".encode("utf-16"), "UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(FileError, match=f"table.txt: .*{message}"):
        read_integers(table(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "rows"),
    [("1\n\n2\n3\n", 3), ("1\r\r\n2\r\r\n3\r\r\n", None), ("Scan 7\n\n1\n\n# legs\n2\n3\n\n", None)],
)
def test_empty_rows_that_can_hide_no_cell_are_skipped(tmp_path, text, rows):
    assert read_integers(table(tmp_path, text), rows=rows).tolist() == [[1], [2], [3]]


@pytest.mark.parametrize("text", ["index\n1\n\n3\n", 'index\n1\n""\n3\n'])
def test_an_empty_cell_is_named_when_a_value_is_lacking(tmp_path, text):
    with pytest.raises(FileError, match="line 2 has a line with no value under it"):
        read_integers(table(tmp_path, text), rows=3)


@pytest.mark.parametrize(
    "text",
    [
        "arm\nleft leg\n",
        "part\narm\nleft leg\n",
        ",part\n0,arm\n1,left leg\n",
        '"","x"\n"1","arm"\n"2","left leg"',
    ],
)
def test_spellings_of_a_list_of_names(tmp_path, text):
    assert read_labels(table(tmp_path, text), 2).tolist() == ["arm", "left leg"]


def test_npy(tmp_path):
    path = tmp_path / "table.npy"
    np.save(path, [3.0, 1.0])
    assert read_integers(path).tolist() == read_numbers(path).tolist() == [[3], [1]]
    for bad in (np.array([{}]), np.zeros((2, 2, 2)), np.array([np.nan]), np.array(["1"])):
        np.save(path, bad)
        with pytest.raises(FileError, match=r"table\.npy"):
            read_numbers(path)


@given(arrays(float, (3, 2), elements=st.floats(-1e9, 1e9)), st.sampled_from([" ", ",", ";", "\t"]))
def test_what_numpy_saves_comes_back(tmp_path_factory, values, separator):
    path = tmp_path_factory.mktemp("table") / "table.txt"
    np.savetxt(path, values, delimiter=separator, header="a b")
    np.testing.assert_array_equal(read_numbers(path), values)


@given(st.text('01.,;-e" \t\n#x', max_size=30))
def test_any_text_gives_a_table_or_a_file_error(tmp_path_factory, text):
    try:
        assert read_numbers(table(tmp_path_factory.mktemp("table"), text)).ndim == 2
    except FileError as error:
        assert "\n" not in str(error)
