import json
import subprocess
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image
from simple_shapes import creature, grid

import homolog
from homolog.cli.demo import FILES, RECORD
from homolog.cli.main import app, main
from homolog.cli.map_results import deliver
from homolog.generated.figures import true_map
from homolog.metrics.geodesic import geodesic_errors


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds a.ply, b.ply and truth.txt, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    source, target = creature(1), creature(2, 1300)
    homolog.save(source.shape, "a.ply")
    homolog.save(target.shape, "b.ply")
    np.savetxt("truth.txt", true_map(source, target), fmt="%d")

    def run(line, *, status=0):
        code = main(line.split() if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert (code, out if status else err) == (status, ""), err
        return err if status else out

    return run


@pytest.fixture
def refused(run):
    """Checks that a command gives one line, exit status 2 and no change to any file; returns the line."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def refused(line):
        before = contents()
        (message,) = run(line, status=2).splitlines()
        assert contents() == before
        return message

    return refused


def load_map(path):
    return homolog.load_map(path, homolog.load("a.ply"), homolog.load("b.ply"))


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "homolog", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_no_numerical_library():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "scipy", "numba", "torch", "matplotlib"}


def test_matching_on_the_cpu_does_not_import_torch(run):
    modules = imported_by("match", "a.ply", "b.ply", "-o", "map.npz", "--device", "cpu")
    assert "numpy" in modules
    assert not modules & {"torch", "matplotlib"}


def test_version_and_bare_command(run):
    assert run("--version") == f"homolog {metadata.version('homolog')}\n"
    assert run("") == run("--help")


def test_the_manual_names_every_option():
    manual = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").rglob("*.md"))
    waiting = [("homolog", typer.main.get_command(app))]
    while waiting:
        name, command = waiting.pop()
        waiting += [(f"{name} {word}", each) for word, each in getattr(command, "commands", {}).items()]
        options = [option for each in command.params for option in each.opts if option.startswith("--")]
        assert [word for word in (name, *options) if word not in manual] == []


def test_match_writes_an_accurate_map_and_a_summary(run):
    printed = run("match a.ply b.ply -o map.npz")
    assert [line.split()[0] for line in printed.splitlines()][:4] == ["matched", "confidence", "time", "map"]
    assert geodesic_errors(load_map("map.npz"), "truth.txt").mean() < 5


def test_match_keeps_landmarks(run):
    pairs = np.column_stack([np.arange(5), load_map("truth.txt").indices[:5]])
    np.savetxt("pairs.txt", pairs, fmt="%d")
    run("match a.ply b.ply -o map.txt --landmarks pairs.txt")
    np.testing.assert_array_equal(load_map("map.txt").indices[:5], pairs[:, 1])


def test_refine_mends_a_noisy_map_as_the_library_does(run):
    noisy = np.array(load_map("truth.txt").indices)
    noisy[::4] = np.random.default_rng(0).permutation(noisy[::4])
    np.savetxt("noisy.txt", noisy, fmt="%d")
    flags = "--method adjoint --no-polish --first-k 10 --last-k 60 --step 10"
    run(f"refine a.ply b.ply --initial noisy.txt -o map.txt {flags}")
    found, start = load_map("map.txt"), load_map("noisy.txt")
    options = {"method": "adjoint", "polish": False, "first_k": 10, "last_k": 60, "step": 10}
    np.testing.assert_array_equal(
        found.indices, homolog.refine(start.source, start.target, start, **options).indices
    )
    assert geodesic_errors(found, "truth.txt").mean() < 0.5 * geodesic_errors(start, "truth.txt").mean()


def test_the_summary_warns_of_doubt_and_writes_the_alternative(tmp_path, capsys):
    sheet, output, other = grid(3, 3), tmp_path / "map.txt", tmp_path / "other.txt"
    same, turned = (homolog.Correspondence.from_indices(sheet, sheet, np.arange(9)[::way]) for way in (1, -1))

    def printed(found, alternative):
        deliver(found, output, alternative, seconds=1)
        return capsys.readouterr().out

    sure = printed(replace(same, score=0.9), other)
    assert "not written" in sure and "doubtful" not in sure and not other.exists()
    torn = replace(same, score=0.3, alternatives=(turned,))
    assert all(words in printed(torn, None) for words in ("doubtful", "about as well", "--alternative"))
    assert str(other) in printed(torn, other)
    assert other.read_text().split() == output.read_text().split()[::-1] == list("876543210")


def test_evaluate_prints_the_same_error_as_a_table_as_json_and_from_python(run):
    np.savetxt("map.txt", np.roll(load_map("truth.txt").indices, 1), fmt="%d")
    np.savetxt("a.vts", np.arange(len(creature(1).rest)) + 1, fmt="%d")
    np.savetxt("b.vts", load_map("truth.txt").indices + 1, fmt="%d")
    expected = geodesic_errors(load_map("map.txt"), "truth.txt").mean()
    assert f"{expected:.2f}" in run("evaluate map.txt a.ply b.ply --truth truth.txt").splitlines()[0]
    measures = json.loads(run("evaluate map.txt a.ply b.ply --truth a.vts --truth b.vts --json"))
    assert (measures["geodesic_error"], measures["points"]) == (expected, 500)
    assert (
        json.loads(run("evaluate map.txt a.ply b.ply --truth truth.txt --points 0 --json"))["points"] > 1400
    )


def test_evaluate_without_a_truth(run):
    measures = json.loads(run("evaluate truth.txt a.ply b.ply --json"))
    assert set(measures) == {"matched", "coverage", "smoothness", "bijectivity"}
    assert measures["coverage"] > 0.7 and measures["smoothness"] < 2 and measures["bijectivity"] < 2


def test_evaluate_draws(run):
    Path("$x_$.txt").write_bytes(Path("truth.txt").read_bytes())
    run("evaluate $x_$.txt a.ply b.ply --truth truth.txt --plot curve.svg --picture map.png")
    assert "$x_$.txt (mean 0.00)" in Path("curve.svg").read_text(encoding="utf-8")
    assert np.ptp(np.asarray(Image.open("map.png"))[..., :3], axis=2).max() > 128


def test_evaluate_measures_a_wrapped_shape(run):
    sheet = grid(5, 5)
    homolog.save(sheet, "sheet.ply")
    homolog.save(sheet.with_vertices(sheet.vertices + np.array([0, 0, 0.125])), "wrapped.ply")
    np.save("places.npy", sheet.vertices)
    for truth in ("places.npy", "sheet.ply"):
        measures = json.loads(run(f"evaluate wrapped.ply sheet.ply sheet.ply --truth {truth} --json"))
        assert [measures[key] for key in ("material_error", "chamfer", "normal_cosine")] == [0.125, 0.25, 1]


def test_the_demo_reports_the_true_errors_of_the_files_it_writes(run, monkeypatch):
    monkeypatch.setattr("homolog.report.demo.HEAD_VERTICES", 3000)
    printed = run("demo")
    assert {path.name for path in Path("homolog-demo").iterdir()} == {*FILES, RECORD}
    files = (
        "homolog-demo/map.npz homolog-demo/source.ply homolog-demo/target.ply --truth homolog-demo/truth.txt"
    )
    error = json.loads(run(f"evaluate {files} --points 0 --json"))["geodesic_error"]
    assert f"true error {error:.2f}" in printed
    assert error < 2.5
    files = "homolog-demo/wrapped.ply homolog-demo/template.ply homolog-demo/scan.ply"
    error = json.loads(run(f"evaluate {files} --truth homolog-demo/places.npy --json"))["material_error"]
    assert f"true error {1000 * error:.2f} mm" in printed
    assert error < 0.003
    assert float(printed.split("true error")[3].split()[0]) < 3
    assert np.ptp(np.asarray(Image.open("homolog-demo/demo.png"))[..., :3], axis=2).max() > 128


NAN_PLY = b"""ply
format ascii 1.0
element vertex 3
property float x
property float y
property float z
element face 1
property list uchar int vertex_indices
end_header
0 0 0
1 nan 0
0 1 0
3 0 1 2
"""


@pytest.mark.parametrize(
    "line",
    [
        "match bad.ply b.ply -o map.npz",
        "refine a.ply bad.ply --initial truth.txt -o map.npz",
        "evaluate truth.txt bad.ply b.ply",
        "wrap a.ply bad.ply -o wrapped.ply",
    ],
)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (None, "cannot be read"),
        (lambda whole: b"", "empty"),
        (lambda whole: whole[:9000], ""),
        (lambda whole: NAN_PLY, "NaN"),
    ],
    ids=["missing", "empty", "truncated", "NaN"],
)
def test_a_bad_shape_file_is_named_and_an_old_output_is_kept(refused, line, spoil, cause):
    Path("map.npz").write_text("the result of an earlier run")
    if spoil:
        Path("bad.ply").write_bytes(spoil(Path("a.ply").read_bytes()))
    message = refused(line)
    assert message.startswith("homolog: bad.ply: ")
    assert cause in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mach a.ply b.ply", "No such command"),
        ("match a.ply b.ply", "--output"),
        ("match a.ply b.ply -o map.npz --fast", "--fast"),
        ("match a.ply b.ply -o map.npz --seed -1", "--seed"),
        ("match a.ply b.ply -o map.npz --device abacus", "abacus"),
        ("match a.ply b.ply -o map.npz --landmarks x --landmarks y --landmarks z", "3 times"),
        ("refine a.ply b.ply --initial truth.txt -o map.npz --method best", "zoomout"),
        ("refine a.ply b.ply --initial truth.txt -o map.npz --last-k 5000", "too few"),
        ("refine b.ply a.ply --initial truth.txt -o map.npz", "swap the shapes"),
        ("refine a.ply b.ply --initial truth.txt -o ./truth.txt", "also an input"),
        ("evaluate truth.txt a.ply b.ply --plot curve.png", "--truth"),
        ("evaluate a.ply a.ply b.ply --picture map.png", "need a map"),
        ("demo -o a.ply", "cannot be made"),
        # The missing source shows that the output is refused before anything is read.
        ("match absent.ply b.ply -o map.ply", ".npz or .txt"),
        ("match absent.ply b.ply -o nowhere/map.npz", "does not exist"),
        ("match absent.ply b.ply -o .", "is a folder"),
        (f"match absent.ply b.ply -o {'x' * 300}.npz", "cannot be written"),
        ("match absent.ply b.ply -o map.npz --alternative map.npz", "two outputs"),
        ("match absent.ply b.ply -o truth.txt --landmarks truth.txt", "also an input"),
        ("evaluate truth.txt absent.ply b.ply --picture map.doc", ".png"),
    ],
    ids=lambda text: text[:80],
)
def test_a_mistake_gets_one_line_that_names_it(refused, line, cause):
    assert cause in refused(line)


def test_an_input_is_recognised_through_a_link(refused):
    Path("link.txt").hardlink_to("truth.txt")
    assert "also an input" in refused("refine a.ply b.ply --initial truth.txt -o link.txt")


def test_a_file_name_is_never_read_as_markup_and_never_breaks_the_line(refused):
    assert "[bold]:smile: x.ply" in refused(["match", "[bold]:smile:\nx.ply", "b.ply", "-o", "map.npz"])
