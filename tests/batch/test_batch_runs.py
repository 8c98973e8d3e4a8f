"""Whole batches. A batch of the guide's bones is the unbroken run with which the others are compared."""

import csv
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import procrustes
from simple_shapes import creature, mesh_of

import homolog
from homolog.batch.run import run_batch
from homolog.cli.main import main
from homolog.geometry.shape import Material
from homolog.io.landmarks.files import read_marks
from homolog.morphometrics.procrustes import superimpose

EXAMPLE = Path(__file__).parents[2] / "examples" / "landmark_collection.py"
HOMOLOG = (sys.executable, "-m", "homolog")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The bones' folder, and what the batch printed."""
    folder = tmp_path_factory.mktemp("femurs")
    runpy.run_path(str(EXAMPLE))["make_collection"](folder, 3, 900)
    files = "--landmarks", "template.mrk.json", "--known-landmarks", "marks/{stem}.mrk.json"
    command = [*HOMOLOG, "batch", "landmarks", "template.ply", "specimens", *files, "-o", "results"]
    environment = os.environ | {"HOMOLOG_CACHE": str(folder / "cache")}
    return folder, subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def shown(folder):
    """The content of every file but the store's."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".homolog" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def copied_project(example, folder):
    """Copy the example's inputs and its settings, and return the new folder of results."""
    shutil.copytree(example[0], folder, ignore=shutil.ignore_patterns("results", "cache"), dirs_exist_ok=True)
    (folder / "results").mkdir()
    shutil.copy(example[0] / "results/settings.toml", folder / "results")
    return folder / "results"


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_example_places_landmarks_to_a_fiftieth_of_the_bone(example):
    errors = [float(row["error"]) for row in table(example[0] / "results/report.csv")]
    assert len(errors) == 3 and max(errors) < 9
    assert float(re.search(r"landmark error +(\S+)", example[1])[1]) == pytest.approx(
        np.mean(errors), rel=0.01
    )
    report = table(example[0] / "results/report.csv")
    assert [row["status"] for row in report] == ["ok"] * 3 and float(report[0]["astray"]) < 0.06
    assert [row["confidence"] for row in report] == sorted(row["confidence"] for row in report)


def test_the_tables_hold_every_specimens_landmarks_and_their_procrustes_fit(example):
    results = example[0] / "results"
    raw, aligned = table(results / "landmarks.csv"), table(results / "landmarks_aligned.csv")
    assert list(raw[0])[:5] == ["specimen", "head_x", "head_y", "head_z", "greater trochanter_x"]
    fitted = np.array([list(row.values())[2:] for row in aligned], float).reshape(3, 7, 3)
    for row, fit, sized in zip(raw, fitted, aligned, strict=True):
        shape = homolog.load(example[0] / "specimens" / f"{row['specimen']}.ply")
        points = read_marks(results / "landmarks" / f"{row['specimen']}.mrk.json", shape).values
        np.testing.assert_allclose(np.array(list(row.values())[1:], float), points.ravel(), rtol=1e-8)
        np.testing.assert_allclose(read_marks(results / "landmarks.tps", shape).values, points, rtol=1e-8)
        assert procrustes(points, fit)[2] < 1e-12
        assert float(sized["centroid_size"]) == pytest.approx(np.linalg.norm(points - points.mean(axis=0)))
    mean = np.array([list(row.values())[1:] for row in table(results / "mean_landmarks.csv")], float)
    np.testing.assert_allclose(fitted.mean(axis=0) / np.linalg.norm(fitted.mean(axis=0)), mean, atol=1e-7)


def test_the_mean_shape_is_closer_to_the_specimens_than_the_template_is(example):
    template, mean = homolog.load(example[0] / "template.ply"), homolog.load(example[0] / "results/mean.ply")
    laid = [
        homolog.load_map(
            example[0] / "results/maps" / f"{path.stem}.npz", template, homolog.load(path)
        ).points
        for path in (example[0] / "specimens").iterdir()
    ]
    to_mean, to_template = (
        sum(procrustes(shape.vertices, each)[2] for each in laid) for shape in (mean, template)
    )
    assert to_mean < 0.9 * to_template
    np.testing.assert_array_equal(mean.faces, template.faces)
    assert mean.vertices.std(axis=0) == pytest.approx(template.vertices.std(axis=0), rel=0.3)


def test_after_a_kill_the_rerun_gives_the_same_bytes(example, tmp_path, capsys):
    out = copied_project(example, tmp_path)
    arguments = ["batch", "--settings", str(out / "settings.toml")]
    with started(*HOMOLOG, *arguments, "--workers", 1):
        wait_for(lambda: list(out.glob("maps/*")))
    assert not (out / "report.csv").exists()
    assert main([*arguments, "--workers", "1"]) == 0
    assert "from an earlier run" in capsys.readouterr().out
    assert shown(out) == shown(example[0] / "results")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.skipif(sys.platform == "win32", reason="its file names cannot hold markup")
def test_only_what_changed_is_redone_a_bad_file_fails_alone_and_names_stay_text(example, tmp_path, capsys):
    shutil.copytree(example[0], tmp_path, dirs_exist_ok=True)
    specimens, results, odd = tmp_path / "specimens", tmp_path / "results", '=1+1 <b onclick="x">é,\''
    (specimens / "femur_1.ply").rename(specimens / f"{odd}.ply")
    (specimens / "femur_2.ply").write_bytes((specimens / "femur_2.ply").read_bytes()[:900])
    shutil.copy(tmp_path / "template.ply", specimens)
    marks = json.loads((tmp_path / "template.mrk.json").read_text())
    marks["markups"][0]["controlPoints"][0]["label"] = '=A1,"é"'
    (tmp_path / "template.mrk.json").write_text(json.dumps(marks))
    (tmp_path / "batch.toml").write_text(
        'job = "landmarks"\ntemplate = "template.ply"\ntargets = "specimens"\n'
        'landmarks = "template.mrk.json"\noutput = "results"\ncycles = "none"\nworkers = 1'
    )
    untouched = (results / "maps/femur_3.npz").stat().st_mtime_ns

    assert main(["batch", "--settings", str(tmp_path / "batch.toml")]) == 1
    printed = capsys.readouterr()
    assert "4 (2 from an earlier run)" in printed.out
    assert printed.err.count("\n") == 1 and "femur_2.ply" in printed.err
    assert (results / "maps/femur_3.npz").stat().st_mtime_ns == untouched
    assert {path.name for path in (results / "maps").iterdir()} == {
        f"{odd}.npz",
        "femur_3.npz",
        "template.npz",
    }
    assert (results / "earlier/landmarks/femur_2.mrk.json").exists()

    report, landmarks = table(results / "report.csv"), table(results / "landmarks.csv")
    assert (report[0]["name"], report[0]["status"]) == ("femur_2", "failed")
    assert report[0]["target"] == "../specimens/femur_2.ply" == report[0]["note"].partition(":")[0]
    assert not [name for name, content in shown(results).items() if tmp_path.name.encode() in content]
    assert [row["specimen"] for row in landmarks] == [f"'{odd}", "femur_3", "template"]
    assert float(landmarks[2]['\'=A1,"é"_x']) == pytest.approx(
        marks["markups"][0]["controlPoints"][0]["position"][0]
    )
    assert not any(cell.startswith("=") for row in report for cell in row.values())
    page = Page((results / "report.html").read_text(encoding="utf-8"))
    assert odd in page.texts and "img" in page.tags and not {"b", "onclick"} & page.tags


def test_the_other_side_is_reflected_in_the_tables_but_not_in_its_own_file(example, tmp_path):
    left, marks = homolog.load(example[0] / "template.ply"), example[0] / "template.mrk.json"
    homolog.save(homolog.Shape(left.vertices * (1, -1, 1), left.faces[:, ::-1]), tmp_path / "right.ply")
    (tmp_path / "pairs.csv").write_text("target,mirror\nright.ply,yes")
    options = {"template": left.name, "pairs": tmp_path / "pairs.csv", "landmarks": marks}
    results = run_batch(job="landmarks", output=tmp_path / "out", cycles="none", **options).folder
    truth = read_marks(marks, left).values
    size, (row,) = np.ptp(truth), table(results / "landmarks.csv")
    in_csv = np.array(list(row.values())[1:], float).reshape(-1, 3)
    for points in (read_marks(results / "landmarks.tps", left).values, in_csv):
        assert np.abs(superimpose(points, truth) - truth).max() < 0.02 * size
    own = read_marks(results / "landmarks/right.mrk.json", left).values
    assert np.abs(own - truth * (1, -1, 1)).max() < 0.02 * size
    assert table(results / "report.csv")[0]["mirrored"] == "yes"


def test_a_template_that_cannot_be_read_ends_the_batch(tmp_path, capsys):
    (tmp_path / "a.ply").write_text("no mesh")
    assert main(["batch", "match", *[str(tmp_path / "a.ply")] * 2, "-o", str(tmp_path / "out")]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_each_row_wraps_with_its_own_files(tmp_path):
    plain = creature(0, 800).shape
    red = {"materials": [Material("red", (1, 0, 0))], "face_materials": np.zeros(len(plain.faces), int)}
    homolog.save(homolog.Shape(plain.vertices, plain.faces, **red), tmp_path / "template.obj")
    homolog.save(plain.with_vertices(2 * plain.vertices + 1), tmp_path / "scan.ply")
    np.save(tmp_path / "start.npy", 2 * plain.vertices + 1.01)
    np.save(tmp_path / "short.npy", plain.vertices[:5])
    (tmp_path / "pairs.csv").write_text("target,start,name\nscan.ply,start.npy,good\nscan.ply,short.npy,bad")
    options = {"template": tmp_path / "template.obj", "pairs": tmp_path / "pairs.csv", "workers": 1}
    bad, good = run_batch(job="wrap", output=tmp_path / "out", **options).outcomes
    assert bad.status == "failed" and "short.npy" in bad.note
    assert (good.status, good.files) == ("ok", ("wrapped/good/good.obj", "maps/good.npz"))
    wrapped = homolog.load(tmp_path / "out" / good.files[0])
    assert np.linalg.norm(wrapped.vertices - (2 * plain.vertices + 1), axis=1).mean() < 0.02
    assert wrapped.materials[0].color == (1, 0, 0)


def test_the_scan_job_maps_to_the_garment_that_it_cut_out(tmp_path):
    body = creature(0, 800).shape
    scan = homolog.Shape(body.vertices, body.faces, colors=np.full(body.vertices.shape, 0.5))
    labels = body.vertices[body.faces, 1].mean(axis=1) < np.median(body.vertices[:, 1])
    trousers = mesh_of(body).part(body.faces[labels])
    homolog.save(scan, tmp_path / "person.ply")
    homolog.save(homolog.Shape(trousers.points, trousers.faces), tmp_path / "template.ply")
    arrays = {"labels": labels, "weights": np.ones((len(trousers.points), 1)), "bones": np.eye(4)[None]}
    for name, array in arrays.items():
        np.save(tmp_path / f"person.{name}.npy", array)
    files = {name: tmp_path / f"{{stem}}.{name}.npy" for name in arrays}
    shapes = {"template": tmp_path / "template.ply", "targets": tmp_path / "person.ply"}
    done = run_batch(job="scan", output=tmp_path / "out", **shapes, **files)
    assert not done.failed
    wrapped, found, garment = (done.folder / name for name in done.outcomes[0].files)
    assert np.linalg.norm(homolog.load(wrapped).vertices - trousers.points, axis=1).mean() < 0.02
    assert (
        homolog.load_map(found, homolog.load(shapes["template"]), homolog.load(garment)).matched.mean() > 0.8
    )


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_bytes(example, tmp_path):
    distributed = pytest.importorskip("distributed")
    import psutil

    def dask(*arguments):
        loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        command = sys.executable, "-m", "dask", *arguments, *loopback
        return processes.enter_context(started(*command, env=settings, stderr=subprocess.DEVNULL))

    def announced():
        text = (tmp_path / "scheduler.json").read_text() if (tmp_path / "scheduler.json").exists() else ""
        return re.search(r"tcp://127\.0\.0\.1:\d+(?=\")", text)

    out = copied_project(example, tmp_path).with_name("out")
    with ExitStack() as processes:
        dask("scheduler", "--port", 0, "--scheduler-file", tmp_path / "scheduler.json")
        address = wait_for(announced)[0]
        workers = [dask("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        client = processes.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        settings = tmp_path / "results/settings.toml"
        batch = processes.enter_context(
            started(*HOMOLOG, "batch", "--settings", settings, "-o", out, "--scheduler", address)
        )

        # The settings are written once the template is prepared; after that, a busy worker has a job.
        wait_for(lambda: (out / "settings.toml").exists() and all(client.processing().values()))
        orphans = wait_for(psutil.Process(workers[0].pid).children)
        workers[0].kill()
        assert not (out / "report.csv").exists()
        assert batch.wait(300) == 0
        assert len(client.nthreads()) == 1
        assert not psutil.Process(workers[1].pid).children()
        assert all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in orphans)
    assert shown(out) == shown(example[0] / "results")
