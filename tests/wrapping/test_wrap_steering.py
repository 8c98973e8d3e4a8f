import json
import re
import runpy
from functools import cache
from pathlib import Path

import igl
import numpy as np
import pytest
from PIL import Image
from wrap_cases import edge_lengths, misses, plain, posed, task

import homolog
from homolog import Shape
from homolog.cli.main import main
from homolog.errors import HomologError
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Material
from homolog.io.landmarks.ties import read_ties
from homolog.wrapping.inputs import checked_masks, checked_scan_mask

CASE = task(vertices=900)
POINTS, FACES = CASE.template.vertices, CASE.template.faces
HEIGHT = (POINTS[:, 1] - POINTS[:, 1].min()) / np.ptp(POINTS[:, 1])
TOP = (HEIGHT[FACES] > 0.75).all(axis=1)
UV = np.column_stack([np.full(len(HEIGHT), 0.5), 0.01 + 0.98 * HEIGHT])[FACES]
DRESS = Shape(
    POINTS,
    FACES,
    colors=CASE.template.colors,
    uv=UV,
    materials=[Material("skirt"), Material("Yoke.001")],
    face_materials=1 * TOP,
)
YOKE = np.isin(np.arange(len(POINTS)), FACES[TOP])
MIRROR = np.array([-1, 1, 1])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def free_fit():
    return homolog.wrap(DRESS, CASE.scan, start=posed(CASE))


def command(more, scan=CASE.scan):
    homolog.save(DRESS, "dress.obj")
    homolog.save(scan, "scan.ply")
    np.save("start.npy", posed(CASE))
    assert main(f"wrap dress.obj scan.ply -o out.obj {more}".split()) == 0
    return homolog.load("out.obj").vertices


def gaps(points, shape=CASE.scan):
    return np.sqrt(
        igl.point_mesh_squared_distance(points, np.array(shape.vertices), np.array(shape.faces))[0]
    )


def unlikeness(rest, points):
    return misses(fit_similarity(rest, points)(rest), points).max()


@pytest.mark.parametrize("names", ["Yoke.001", " yoke.001, ", ["YOKE.001"]])
def test_a_mask_may_name_parts(names):
    assert np.array_equal(checked_masks(DRESS, names)[0], YOKE)
    assert np.array_equal(checked_masks(DRESS, None, names)[1], YOKE)
    assert np.array_equal(checked_scan_mask(DRESS, names), YOKE)


@pytest.mark.parametrize(
    ("paint", "ground"),
    [
        ("white", "black"),
        ("red", "white"),
        ("#2080ff", "gray"),
        ("black", "#ffffff00"),
        ("white", "#ffffff00"),
    ],
)
def test_a_mask_may_be_a_painted_image(paint, ground):
    image = Image.new("RGBA", (8, 200), ground)
    image.paste(paint, (0, 0, 8, 50))
    image.save("mask.PNG")
    clear = np.abs(HEIGHT - 0.75) > 0.02
    assert np.array_equal(checked_masks(DRESS, "mask.PNG")[0][clear], (HEIGHT > 0.75)[clear])


def test_a_mask_may_be_a_painted_copy_in_any_order():
    order, colors = np.random.default_rng(0).permutation(len(POINTS)), np.where(YOKE[:, None], [1.0, 0, 0], 1)
    homolog.save(Shape(POINTS + 1, FACES, colors=colors), "moved.ply")
    homolog.save(Shape(POINTS[order], np.argsort(order)[FACES], colors=colors[order]), "shuffled.glb")
    for name in ("moved.ply", Path("shuffled.glb")):
        assert np.array_equal(checked_masks(DRESS, name)[0], YOKE)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": "skirt,hem"}, "'hem' is neither a file nor .* choose from skirt, Yoke.001"),
        ({"mask": "absent.npy"}, "absent.npy: cannot be read"),
        ({"mask": "black.png"}, "marks no vertex"),
        ({"mask": "broken.png"}, "cannot be decoded"),
        ({"mask": "dress.ply"}, "several colours"),
        ({"mask": "scan.ply"}, "not those of"),
        ({"scan_mask": "black.png"}, "has no UVs"),
        ({"scan_mask": np.ones(len(CASE.scan.vertices))}, "leaves nothing"),
        ({"mask": 2 * YOKE, "rigid": YOKE}, "pinned and also rigid"),
        ({"rigid": YOKE, "preset": "published"}, "no masks"),
    ],
)
def test_a_mask_that_cannot_be_meant_is_refused(options, cause):
    Image.new("L", (4, 4)).save("black.png")
    Path("broken.png").write_text("no image")
    homolog.save(Shape(POINTS, FACES, colors=np.eye(3)[np.arange(len(POINTS)) % 3]), "dress.ply")
    homolog.save(Shape(CASE.scan.vertices, colors=np.ones_like(CASE.scan.vertices)), "scan.ply")
    with pytest.raises(HomologError, match=cause):
        homolog.wrap(DRESS, CASE.scan, **options)


def test_each_rigid_region_is_a_similarity_and_its_surroundings_blend():
    patch, usual = misses(POINTS, POINTS[np.abs(HEIGHT - 0.2).argmin()]) < 0.15, free_fit().vertices
    fit = homolog.wrap(DRESS, CASE.scan, start=posed(CASE), mask=3 * (YOKE | patch))
    for part in (YOKE, patch):
        assert (
            unlikeness(POINTS[part], fit.vertices[part]) < 1e-9 < 1e-3 < unlikeness(POINTS[part], usual[part])
        )
    shifts = fit.vertices - usual
    assert (edge_lengths(shifts, FACES) / edge_lengths(usual, FACES)).max() < 0.6
    assert 0 < shifts[~YOKE & ~patch].any(axis=1).mean() < 0.9


def test_the_command_keeps_a_named_part_rigid_on_a_mirror_image():
    np.save("mirrored.npy", posed(CASE) * MIRROR)
    out = command(
        "--rigid yoke.001 --mirror --start mirrored.npy", CASE.scan.with_vertices(CASE.scan.vertices * MIRROR)
    )
    assert unlikeness(POINTS[YOKE] * MIRROR, out[YOKE]) < 1e-5
    assert misses(out, CASE.truth * MIRROR).mean() < 0.012


def test_landmarks_inside_faces_are_met_with_no_spike_and_on_the_scan():
    usual, faces = (
        free_fit().vertices,
        FACES[[np.abs(HEIGHT[FACES[:, 0]] - each).argmin() for each in (0.3, 0.7)]],
    )
    weights, (rest, fitted) = np.array([0.4, 0.35, 0.25]), (each[faces] for each in (POINTS, usual))
    aside = weights @ fitted + [0, 0.012, 0]
    places = igl.point_mesh_squared_distance(aside, np.array(CASE.scan.vertices), np.array(CASE.scan.faces))[
        2
    ]
    np.savetxt("marks.txt", np.hstack([weights @ rest, places]))
    fit = homolog.wrap(DRESS, CASE.scan, start=posed(CASE), landmarks="marks.txt")
    assert misses(weights @ fit.vertices[faces], places).max() < 1e-7
    assert gaps(fit.vertices).max() < gaps(usual).max() + 0.003 and np.median(gaps(fit.vertices)) < 1e-9
    assert (edge_lengths(fit.vertices - usual, FACES) / edge_lengths(usual, FACES)).max() < 0.4
    assert np.nanquantile(misses(fit.correspondence.points, fit.vertices), 0.9) < 1e-3


def test_a_landmark_and_a_rigid_part_open_no_seam():
    corners = FACES.ravel()
    soup = Shape(POINTS[corners], np.arange(FACES.size).reshape(-1, 3), colors=DRESS.colors[corners])
    row = np.abs(HEIGHT[corners] - 0.4).argmin()
    pair = [row, misses(CASE.scan.vertices, CASE.truth[corners[row]]).argmin()]
    fit = homolog.wrap(soup, CASE.scan, start=posed(CASE)[corners], landmarks=[pair], rigid=np.repeat(TOP, 3))
    first = np.unique(corners, return_index=True)[1]
    assert misses(fit.vertices, fit.vertices[first[corners]]).max() < 1e-9
    assert np.allclose(fit.vertices[row], CASE.scan.vertices[pair[1]], atol=1e-7)


def test_landmarks_at_vertices_are_met_on_a_cloud_too():
    rows = np.array([np.abs(HEIGHT - each).argmin() for each in (0.3, 0.6)])
    partners = (
        misses(CASE.scan.vertices, CASE.truth[rows[0]]).argmin(),
        misses(CASE.scan.vertices, CASE.truth[rows[1]]).argmin(),
    )
    cloud = Shape(CASE.scan.vertices, colors=CASE.scan.colors)
    fit = homolog.wrap(DRESS, cloud, start=posed(CASE), landmarks=np.column_stack([rows, partners]))
    assert misses(fit.vertices[rows], cloud.vertices[[*partners]]).max() < 1e-7


def write_curves(path, curves):
    markups = [
        {
            "type": "Curve",
            "coordinateSystem": "LPS",
            "controlPoints": [{"label": f"{name}-{i}", "position": list(p)} for i, p in enumerate(points, 1)],
        }
        for name, points in curves.items()
    ]
    Path(path).write_text(json.dumps({"markups": markups}))


def test_a_curve_ends_anywhere_along_the_partner_of_its_name():
    def arc(height, reach):
        rows = np.flatnonzero(
            (np.abs(HEIGHT - height) < 0.012) & (POINTS[:, 2] > 0) & (np.abs(POINTS[:, 0]) < reach)
        )
        return rows[np.argsort(POINTS[rows, 0])]

    usual, ours = free_fit().vertices, {"hem": arc(0.3, 0.1), "belt": arc(0.6, 0.08)}
    write_curves("ours.mrk.json", {name: POINTS[rows] for name, rows in ours.items()})
    theirs = {"Belt": usual[arc(0.6, 0.13)[::-1]], "hem": usual[arc(0.3, 0.18)]}
    write_curves(
        "theirs.mrk.json", {name: points + np.array([0, 0.015, 0]) for name, points in theirs.items()}
    )
    files = ["ours.mrk.json", "theirs.mrk.json"]
    fit, ties = (
        homolog.wrap(DRESS, CASE.scan, start=posed(CASE), landmarks=files),
        read_ties(files, DRESS, CASE.scan),
    )
    before, after = (np.linalg.norm(ties.misses(each)[0], axis=1) for each in (usual, fit.vertices))
    assert after.max() < 1e-4 < 0.005 < before.mean()
    shifts = (fit.vertices - usual)[np.concatenate([*ours.values()])]
    assert shifts[:, 1].mean() > 0.008 and np.linalg.norm(shifts, axis=1).max() < 0.02

    write_curves("theirs.mrk.json", {"cuff": theirs["Belt"], "hem": theirs["hem"]})
    with pytest.raises(HomologError, match="name them alike"):
        homolog.wrap(DRESS, CASE.scan, landmarks=files)


def test_stiffness_runs_from_the_closest_fit_to_nearly_rigid():
    middle = command("--start start.npy --stiffness 0.05")
    stiff = homolog.wrap(plain(DRESS), CASE.scan, start=posed(CASE), stiffness=1).vertices
    fits = free_fit().vertices, middle, stiff
    assert np.diff([unlikeness(POINTS, each) for each in fits]).max() < 0
    assert np.diff([gaps(each).mean() for each in fits]).min() > 0


def test_what_the_scan_mask_marks_draws_nothing():
    points = CASE.scan.vertices
    centre = points[np.abs(points[:, 1] - np.median(points[:, 1])).argmin()]
    lump = np.clip(1 - (misses(points, centre) / 0.15) ** 2, 0, 1) ** 2
    scan = CASE.scan.with_vertices(points + 0.04 * lump[:, None] * Mesh(points, CASE.scan.faces).normals)
    homolog.save(Shape(points, scan.faces, colors=np.outer(lump > 0, [1.0, 1, 1])), "lump.ply")
    under = misses(CASE.truth, centre) < 0.07
    masked = command("--start start.npy --scan-mask lump.ply --same-size", scan)
    drawn = homolog.wrap(DRESS, scan, start=posed(CASE)).vertices
    assert gaps(masked[under]).mean() < 0.6 * gaps(drawn[under]).mean()


def test_the_guides_example_runs(tmp_path, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "wrap_head.py")["main"](tmp_path, vertices=2000)
    assert float(re.findall(r"([\d.]+) mm", capsys.readouterr().out)[0]) < 4
    head, wrapped = homolog.load("head.obj"), homolog.load("wrapped.obj")
    eye = checked_masks(head, "eyes")[0].astype(bool) & (head.vertices[:, 0] > 0)
    assert unlikeness(head.vertices[eye], wrapped.vertices[eye]) < 1e-3
