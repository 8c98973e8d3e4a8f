"""A shape that is moved into another's coordinates is saved with that one's mark for them."""

import numpy as np
import pytest
import trimesh
from simple_shapes import creature, grid

import homolog
from homolog.cli.main import main
from homolog.cli.results import read_result
from homolog.geometry.shape import Shape
from homolog.io.shapes import SUFFIXES
from homolog.io.shapes.original import Original, is_ras
from homolog.io.spaces import in_space_of

LPS = grid(3, 2)
RAS = Shape(LPS.vertices, LPS.faces, original=Original("obj", b"# SPACE=RAS\n"))


def reloaded(shape, path):
    homolog.save(shape, path)
    return homolog.load(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("template", "scan"), [(LPS, RAS), (RAS, LPS), (RAS, RAS)])
def test_the_mark_is_the_other_shapes_in_every_format(tmp_path, suffix, template, scan):
    plain = reloaded(template, tmp_path / "plain.off")
    loaded = reloaded(plain, tmp_path / f"template{suffix}")
    assert is_ras(loaded) == is_ras(template)
    moved = in_space_of(loaded.with_vertices(loaded.vertices + 1), scan)
    for name in (f"own{suffix}", "other.obj"):
        again = reloaded(moved, tmp_path / name)
        assert is_ras(again) == is_ras(scan)
        np.testing.assert_allclose(again.vertices, loaded.vertices + 1)
        np.testing.assert_array_equal(again.faces, loaded.faces)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.stl", trimesh.exchange.stl.export_stl_ascii(trimesh.Trimesh(LPS.vertices, LPS.faces))),
        ("a.obj", "\ufeffv 0 0 0\r\nv 1 0 0\r\nv 0 1 0\r\nf 1 2 3\r\n"),
        ("a.off", "OFF 3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"),
    ],
    ids=["stl", "obj", "off"],
)
def test_another_programs_file_gains_the_mark(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    loaded = homolog.load(tmp_path / name)
    again = reloaded(in_space_of(loaded, RAS), tmp_path / name)
    assert is_ras(again) and again.fingerprint == loaded.fingerprint


def test_a_wrap_takes_the_scans_space(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shape = creature(0, 800).shape
    homolog.save(in_space_of(reloaded(shape, "plain.obj"), RAS), "template.obj")
    homolog.save(shape.with_vertices(shape.vertices * (-1, -1, 1)), "scan.ply")
    assert main(["wrap", "template.obj", "scan.ply", "--start", "scan.ply", "-o", "wrapped.obj"]) == 0
    assert (tmp_path / "wrapped.obj").read_text().startswith("# SPACE=LPS")


def test_a_wrap_that_is_rebuilt_from_its_template_has_the_scans_mark(tmp_path):
    paths = [tmp_path / name for name in ("wrap.ply", "template.obj", "scan.ply")]
    for shape, path in zip((Shape(LPS.vertices), LPS, RAS), paths, strict=True):
        homolog.save(shape, path)
    assert is_ras(read_result(*paths)[1])
