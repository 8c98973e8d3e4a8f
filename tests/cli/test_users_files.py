"""Saving costs a user no file and no privacy."""

import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from simple_shapes import grid

import homolog
from homolog.batch.folder import opened
from homolog.cli.demo import FILES
from homolog.cli.main import main


@pytest.fixture
def quick_demo(tmp_path, monkeypatch):
    """The demo's command, round scenes that only write their files."""

    def scene(folder, *, seed, **options):
        for name in FILES:
            (folder / name).write_text(f"demo {seed}")
        return SimpleNamespace(error=0, seconds=0, panels=[])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("homolog.report.demo.matching_scene", scene)
    monkeypatch.setattr("homolog.report.demo.wrapping_scene", scene)
    monkeypatch.setattr("homolog.report.demo.head_scene", scene)
    monkeypatch.setattr("homolog.report.pictures.sheet", list)
    monkeypatch.setattr("homolog.report.figures.save_figure", lambda figure, path: None)
    return lambda line: main(["demo", *line.split()])


def test_the_demo_replaces_only_what_a_demo_left(quick_demo, capsys):
    assert quick_demo("-o .") == quick_demo("-o . --seed 1") == 0
    Path("template.ply").write_text("mine")
    assert quick_demo("-o .") == 2 and "template.ply" in capsys.readouterr().err
    assert (Path("template.ply").read_text(), Path("scan.ply").read_text()) == ("mine", "demo 1")


def test_the_demo_takes_another_folder_if_its_usual_one_has_been_worked_in(quick_demo):
    assert quick_demo("") == 0
    Path("homolog-demo/map.npz").write_text("mine")
    assert quick_demo("") == 0
    assert Path("homolog-demo/map.npz").read_text() == "mine" and Path("homolog-demo-2/map.npz").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_that_is_replaced_keeps_its_permissions(tmp_path, mode):
    path = tmp_path / "mean.ply"
    path.touch()
    path.chmod(mode)
    homolog.save(grid(2, 2), path)
    assert stat.S_IMODE(path.stat().st_mode) == mode
    with opened(tmp_path) as folder:
        folder.put({"mean.ply": Path(__file__)})
    assert stat.S_IMODE(path.stat().st_mode) == mode
