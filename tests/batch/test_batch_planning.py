"""From settings and lists of pairs to jobs."""

import csv
import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from homolog.batch.jobs import jobs_of
from homolog.batch.run import run_batch
from homolog.batch.settings import BatchSettings
from homolog.errors import HomologError


def touched(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")


def listed(folder, text, job="wrap", **options):
    (folder / "pairs.csv").write_bytes(text.encode())
    return jobs_of(BatchSettings(job=job, output=folder / "out", pairs=folder / "pairs.csv", **options))


def test_a_folder_gives_its_shapes_and_equal_stems_get_names_of_their_own(tmp_path):
    touched(tmp_path, "a/x.obj", "a/x.ply", "a/y.ply", "a/z.STL", "a/._z.stl", "a/notes.txt", "b/Y.ply")
    settings = BatchSettings(
        job="match", output="out", template="t.ply", targets=[tmp_path / "a", tmp_path / "b"]
    )
    assert [job.name for job in jobs_of(settings)] == ["x_obj", "x_ply", "a_y", "z", "b_Y"]


@given(
    st.lists(st.sampled_from(["a", "A", "a_1", "a_ply", "é", "e\u0301", "../a", ""]), min_size=1, max_size=9)
)
def test_no_two_jobs_share_a_name_and_none_leaves_the_folder(tmp_path_factory, names):
    rows = "".join(f"t.ply,a.ply,{name}\n" for name in names)
    found = [job.name for job in listed(tmp_path_factory.mktemp("names"), "source,target,name\n" + rows)]
    assert len({name.casefold().replace("e\u0301", "é") for name in found}) == len(names)
    assert all(Path(name).name == name and not name.startswith(".") for name in found)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,bones,landmarks,remarks\nt.ply,scan #1.ply,,1.txt,torn\nt.ply,é.ply,2.npy\n",
        "\ufeffScans of May\r\n\r\nTemplate;Scan;Bones;Landmarks\r\n"
        '"t.ply"; scan #1.ply;;1.txt\r\nt.ply;é.ply;2.npy;\r\n;;;',
        ",Source_File,targetPath,bones file,landmarks,mass,camera,bone,scan_date\n"
        "0,t.ply,scan #1.ply,,1.txt,71.5,Artec Eva,femur,1.5.2026\n1,t.ply,é.ply,2.npy,,,,,",
        "# a comment\nlandmarks\tsource\ttarget\tbones\n1.txt\tt.ply\tscan #1.ply\n\tt.ply\té.ply\t2.npy",
    ],
)
def test_rows_name_their_own_files_however_the_list_was_saved(tmp_path, text):
    first, second = listed(tmp_path, text)
    assert (first.source, first.target) == (tmp_path / "t.ply", tmp_path / "scan #1.ply")
    assert (first.files, second.files) == ({"hints": tmp_path / "1.txt"}, {"bones": tmp_path / "2.npy"})
    assert second.name == "é"


def test_a_list_needs_no_header(tmp_path):
    assert [job.name for job in listed(tmp_path, 'a.ply b.ply\nc.ply  "d e.ply"')] == ["a__b", "c__d e"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source,target,bone\na,b,c.npy", "line 1 names a column 'bone'"),
        ("source_2,target\na.ply,b.ply", "line 1 names a column 'source_2'; call it source"),
        ("source,target,miror\na,b,yes", "line 1 names a column 'miror'"),
        ("source,target,scan\na,b,c", "two of its columns stand for 'target'"),
        ("source,target\na,b\na,b,c", "line 3 has a value that belongs to no column"),
        ("source,target\n,b", "line 2: there is no source"),
        ("source,target,mirror\na,b,perhaps", "line 2: mirror cannot be"),
        ('source,target\na,"b\nc"', "line 2 opens a quote"),
        ("source,target,masks\na,b,c", "line 2: the wrap job takes no masks"),
        ("source,target", "lists 0 pairs"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(HomologError, match=cause):
        listed(tmp_path, text)


def test_a_pattern_names_a_file_for_each_target_and_hints_may_be_absent(tmp_path):
    touched(tmp_path, "a.npy", "b.txt")
    patterns = {"bones": tmp_path / "{stem}.npy", "hints": tmp_path / "{stem}.txt"}
    a, b = listed(tmp_path, "t.ply,a.ply\nt.ply,b.ply", **patterns)
    assert (a.files, b.files) == (
        {"bones": tmp_path / "a.npy"},
        {"bones": tmp_path / "b.npy", "hints": tmp_path / "b.txt"},
    )
    with pytest.raises(HomologError, match="no target has such a file"):
        listed(tmp_path, "t.ply,c.ply", **patterns)


def test_saved_settings_read_back_and_flags_override_them(tmp_path):
    settings = BatchSettings(
        job="landmarks",
        output=tmp_path,
        template='a "b" \\ é.ply',
        targets=["c", "d"],
        curves=["1-3"],
        seed=4,
    )
    (tmp_path / "saved.toml").write_text(settings.as_toml(), encoding="utf-8")
    assert BatchSettings.read(tmp_path / "saved.toml") == settings
    changed = BatchSettings.read(tmp_path / "saved.toml", seed=5, pairs="list.csv")
    assert (changed.seed, changed.targets, changed.template) == (5, (), settings.template)


def test_saved_settings_follow_their_project_when_it_moves(tmp_path):
    def settings(root):
        inputs = {"template": root / "t.ply", "targets": root / "in", "hints": root / "out/~/{stem}.csv"}
        return BatchSettings(job="match", output=root / "out", **inputs)

    (tmp_path / "new/out").mkdir(parents=True)
    (tmp_path / "new/out/settings.toml").write_text(settings(tmp_path / "old").as_toml())
    assert BatchSettings.read(tmp_path / "new/out/settings.toml") == settings(tmp_path / "new")


# As release 0.1.0 wrote them, for a project in /p.
LANDMARKS_0_1_0 = """job = "landmarks"
output = "."
template = "/p/template.ply"
targets = ["/p/specimens", "/p/é 2"]
landmarks = "/p/template.mrk.json"
hints = "/p/hints/{stem}.csv"
mirror = false
slide = true
semilandmarks = "4,7-9"
curves = ["1-3"]
cycles = "weakest"
seed = 0
device = "auto"
"""
SCAN_0_1_0 = """job = "scan"
output = "."
pairs = "/p/pairs.csv"
weights = "/p/w.npy"
classes = [3, "dress"]
mirror = false
slide = false
cycles = "weakest"
seed = 2
"""


@pytest.mark.parametrize("text", [LANDMARKS_0_1_0, SCAN_0_1_0], ids=["landmarks", "scan"])
def test_settings_of_the_first_release_open_whole(tmp_path, text):
    text = text.replace("/p/", f"{tmp_path.as_posix()}/")
    (tmp_path / "settings.toml").write_text(text, encoding="utf-8")
    found = json.loads(
        json.dumps(vars(BatchSettings.read(tmp_path / "settings.toml")), default=Path.as_posix)
    )
    stored = tomllib.loads(text) | {"output": tmp_path.as_posix()}
    assert {name: found[name] for name in stored} == stored


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sede = 1", "no setting 'sede'"),
        ('seed = "1"', "whole number"),
        ("seed =", "not TOML"),
        ("mask = 1", "path"),
    ],
)
def test_bad_settings_name_their_file(tmp_path, line, cause):
    (tmp_path / "bad.toml").write_text(line)
    with pytest.raises(HomologError, match=rf"bad\.toml: .*{cause}"):
        BatchSettings.read(tmp_path / "bad.toml")


def test_no_result_can_take_the_place_of_an_input(tmp_path):
    touched(tmp_path, "in/a.ply", "out/mean.ply", "out/wrapped/a.ply", "t.ply")
    (tmp_path / "link.ply").symlink_to(tmp_path / "out/mean.ply")
    with (tmp_path / "out/report.csv").open("w") as stream:
        csv.writer(stream).writerow([tmp_path / "t.ply", tmp_path / "in/a.ply"])
    for template, options in [
        ("out/mean.ply", {"targets": tmp_path / "in"}),
        ("link.ply", {"targets": tmp_path / "in"}),
        ("t.ply", {"targets": tmp_path / "out/wrapped"}),
        ("t.ply", {"targets": tmp_path / "out"}),
        ("t.ply", {"pairs": tmp_path / "out/report.csv"}),
    ]:
        with pytest.raises(HomologError, match="choose another"):
            run_batch(job="wrap", template=tmp_path / template, output=tmp_path / "out", **options)
    assert not (tmp_path / "out/.homolog").exists()
