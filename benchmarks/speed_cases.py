"""The rows of the main table of `speed.py`: each piece of work as a Python call and as a command."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import speed_inputs as inputs

import homolog
from homolog import transfer
from homolog.io.shapes import SUFFIXES
from homolog.metrics.images import image_scores
from homolog.metrics.surface import surface_scores
from homolog.scans.coloring import colors_of, labels_from_template
from homolog.scans.route import cameras_of, located
from homolog.scans.view_files import save_views, scan_cameras
from homolog.scans.voting import labels_from_masks
from homolog.wrapping.template import smooth_template


@dataclass(frozen=True)
class Case:
    """A row.

    Attributes:
        maker: writes the files that it needs.
        reads: shapes, arrays and maps, which are loaded before the clock starts and handed to `call`.
            A map is followed by its two shapes.
        command: what follows `homolog` on the command line.
    """

    name: str
    maker: inputs.Maker
    reads: str = ""
    call: Callable[..., object] | None = None
    command: str = ""

    def arguments(self) -> list[Any]:
        """Fresh objects, which remember nothing from an earlier call."""
        names = self.reads.split()
        if names and Path(names[0]).suffix in (".npz", ".txt"):
            return [homolog.load_map(names[0], *map(_read, names[1:3])), *map(_read, names[3:])]
        return list(map(_read, names))


def _read(name: str) -> Any:
    return np.load(name) if name.endswith(".npy") else homolog.load(name)


def _file_cases() -> list[Case]:
    loads = [Case(f"load {end}", inputs.formats, "", partial(homolog.load, f"mesh{end}")) for end in SUFFIXES]
    saves = [
        Case(
            f"save {end}",
            inputs.formats,
            "mesh.ply",
            lambda mesh, end=end: homolog.save(
                homolog.Shape(mesh.vertices, mesh.faces, colors=mesh.colors), f"out/mesh{end}"
            ),
        )
        for end in SUFFIXES
    ]
    return loads + saves


def _pair(name: str, reads: str, call: Callable[..., object], command: str = "") -> Case:
    return Case(name, inputs.pair, reads, call, command)


def _carried(name: str, reads: str, call: Callable[..., object], options: str) -> Case:
    return _pair(f"transfer, {name}", reads, call, f"transfer {' '.join(reads.split()[:3])} {options}")


def _scan(name: str, reads: str, call: Callable[..., object], arguments: str) -> Case:
    return Case(f"scan {name}", inputs.raw_scan, reads, call, f"scan {name.split()[0]} {arguments}")


PAIR = "source.ply target.ply"
MAP, RANDOM_MAP = f"map.npz {PAIR}", f"random.txt {PAIR}"
TEXTURED = "map.npz textured.obj unwrapped.obj"
WRAPPED = "wrapped.ply template.ply scan.ply"

MATCHING = [
    _pair("spectrum, 200 functions", "source.ply", partial(homolog.laplace_basis, k=200)),
    _pair("match", PAIR, homolog.match, f"match {PAIR} -o out/map.npz"),
    _pair(
        "refine",
        f"rough.txt {PAIR}",
        lambda rough: homolog.refine(rough.source, rough.target, rough),
        f"refine {PAIR} --initial rough.txt -o out/map.npz",
    ),
    Case(
        "wrap",
        inputs.dress,
        "template.ply scan.ply weights.npy bones.npy",
        lambda template, scan, weights, bones: homolog.wrap(template, scan, weights=weights, bones=bones),
        "wrap template.ply scan.ply --weights weights.npy --bones bones.npy -o out/wrapped.ply",
    ),
    Case(
        "track, three frames",
        inputs.dress,
        "template.ply scan.ply",
        lambda template, scan: list(homolog.track(template, [scan] * 3)),
        "track template.ply scan.ply scan_2.ply scan_3.ply -o out/frames",
    ),
    _pair(
        "place_landmarks",
        PAIR,
        lambda source, target: homolog.place_landmarks([(source, "landmarks.csv")], target),
    ),
    _pair(
        "atlas of three",
        f"{PAIR} targets/2.ply",
        lambda *shapes: homolog.atlas(shapes),
        f"atlas {PAIR} targets/2.ply -o out/atlas",
    ),
]
MAPS = [
    _pair("pull", MAP, lambda found: found.pull(found.target.vertices)),
    _pair("inverse of a list of indices", f"rough.txt {PAIR}", lambda found: found.inverse()),
    _pair("functional_map(30)", MAP, lambda found: found.functional_map(30)),
    _pair("save a map", MAP, lambda found: found.save("out/map.npz")),
    _pair("load_map", PAIR, partial(homolog.load_map, "map.npz")),
]
MEASURES = [
    *(
        _pair(
            name, reads, partial(homolog.evaluate, truth="truth.txt"), f"evaluate {reads} --truth truth.txt"
        )
        for name, reads in (("evaluate a map", MAP), ("evaluate a random map", RANDOM_MAP))
    ),
    Case(
        "evaluate a wrap",
        inputs.dress,
        WRAPPED,
        lambda moved, template, scan: (
            surface_scores(moved, scan, template=template),
            image_scores(moved, scan),
        ),
        f"evaluate {WRAPPED}",
    ),
    Case("evaluate its images alone", inputs.dress, "wrapped.ply scan.ply", image_scores),
]
TRANSFERS = [
    _carried("UVs", TEXTURED, transfer.carry_uvs, "--texture uv -o out/mesh.obj"),
    _carried("bake", TEXTURED, transfer.bake_texture, "--texture bake -o out/mesh.obj"),
    _carried("field", f"{MAP} field.npy", transfer.carry_field, "--field field.npy -o out/field.npy"),
    _carried(
        "landmarks",
        MAP,
        partial(transfer.carry_landmarks, landmarks="landmarks.csv"),
        "--landmarks landmarks.csv -o out/landmarks.csv",
    ),
    _carried("skin", "map.npz rigged.glb target.ply", transfer.carry_skin, "--skin -o out/mesh.glb"),
]
VIEWS = [
    _pair(f"view, {name}", MAP, lambda found, to=to: homolog.view(found).save(to), f"view {MAP} -o {to}")
    for name, to in (("page", "out/view.html"), ("still", "out/view.png"))
]
SCANS = [
    _scan(
        "render",
        "scan.obj",
        lambda scan: save_views(scan, scan_cameras(scan), "out/views"),
        "scan.obj -o out/views",
    ),
    _scan("colors", "scan.obj", colors_of, "scan.obj -o out/scan.ply"),
    _scan(
        "segment --masks",
        "scan.obj",
        lambda scan: homolog.cut_out(scan, labels_from_masks(scan, "masks", cameras_of("cameras.json", ""))),
        "scan.obj --cameras cameras.json --masks masks -o out/garment.obj",
    ),
    _scan(
        "segment --template",
        "scan.obj template.ply",
        lambda scan, template: homolog.cut_out(scan, labels_from_template(scan, template)),
        "scan.obj --template template.ply -o out/garment.obj",
    ),
    _scan(
        "fit-body --keypoints",
        "scan.obj",
        lambda scan: homolog.fit_body(
            scan, keypoints=located("keypoints.json", cameras_of("cameras.json", "")), model="model.npz"
        ),
        "scan.obj --cameras cameras.json --keypoints keypoints.json --body-model model.npz -o out/bones.npy",
    ),
    _scan(
        "fit-body",
        "scan.obj",
        partial(homolog.fit_body, model="model.npz"),
        "scan.obj --body-model model.npz -o out/bones.npy",
    ),
    _scan(
        "template",
        "garment.ply body.ply",
        lambda posed, body: smooth_template(posed, weights="body_weights.npy", bones="bones.npy", body=body),
        "garment.ply --body body.ply --weights body_weights.npy --bones bones.npy -o out/template.ply",
    ),
    _scan(
        "wrap",
        "template.ply scan.obj",
        partial(homolog.wrap_raw_scan, weights="weights.npy", body_model="model.npz"),
        "template.ply scan.obj --weights weights.npy --body-model model.npz -o out/wrapped.ply",
    ),
]
OTHERS = [
    _pair(
        f"batch of {inputs.BATCH} matches",
        "",
        partial(
            homolog.run_batch, job="match", template="source.ply", targets=["targets"], output="out/batch"
        ),
        "batch match source.ply targets -o out/batch",
    ),
    Case("demo", inputs.nothing, command="demo -o out/demo"),
    Case("--help", inputs.nothing, command="--help"),
]
CASES = {
    case.name: case
    for case in (*_file_cases(), *MATCHING, *MAPS, *MEASURES, *TRANSFERS, *VIEWS, *SCANS, *OTHERS)
}
FIRST_RUNS = ("match", "refine", "wrap", "evaluate a map", "transfer, bake", "view, page", "scan colors")
