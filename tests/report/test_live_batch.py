"""Mending one job of a batch."""

import csv

import numpy as np
from test_live import OURS, RIGHT, TIPS, WRONG, ask, command, edits, error_of, mend, shapes  # noqa: F401

import homolog
from homolog.cli.main import main


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return {next(iter(row.values())): row for row in csv.DictReader(stream)}


def test_the_tables_follow_a_mend_which_is_no_part_of_the_store(shapes, monkeypatch, tmp_path):  # noqa: F811
    np.savetxt("marks.txt", TIPS, "%d")
    np.savetxt("b.hints.txt", np.column_stack([TIPS, WRONG.indices[TIPS]]), "%d")
    options = {"landmarks": "marks.txt", "hints": "{stem}.hints.txt", "output": "out", "workers": 1}
    homolog.run_batch(job="landmarks", template="a.ply", targets=["a.ply", "b.ply"], cycles="none", **options)
    out = tmp_path / "out"
    assert (
        'href="views/b.html"' in (out / "report.html").read_text("utf-8") and (out / "views/b.html").exists()
    )
    mean = (out / "mean.ply").read_bytes()

    def use(address):
        assert '"labels": ["b: ' in ask(address)[1]
        assert (
            mend(address, edits([[tip, int(RIGHT.indices[tip])] for tip in TIPS]))["labels"][0] == "b: mended"
        )

    command(monkeypatch, "out", use)
    placed = np.array(list(table(out / "landmarks.csv")["b"].values())[1:], float).reshape(-1, 3)
    assert np.allclose(placed, RIGHT.points[TIPS], atol=1e-4) and (out / "mean.ply").read_bytes() != mean
    assert table(out / "report.csv")["b"]["note"] == "it was mended by hand"
    assert (out / "mended/b/map.npz").read_bytes() == (out / "maps/b.npz").read_bytes()
    assert error_of(homolog.load_map(out / "maps/b.npz", *shapes)) < 0.04
    assert (
        main(["view", "out", "--job", "b", "-o", "b.html"]) == 0
        and main(["view", "out", "--job=c", "--live"]) == 2
    )
