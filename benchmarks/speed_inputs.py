"""The generated files that `speed.py` works on. Each maker fills the current folder for one size."""

from collections.abc import Callable
from pathlib import Path

import igl
import numpy as np

import homolog
from homolog.generated.detections import write_keypoints, write_masks
from homolog.generated.dressed import Dressed
from homolog.generated.figures import Specimen, specimen, true_map
from homolog.generated.garment import JOINTS, garment, spine_weights
from homolog.generated.kinds import CREATURE
from homolog.generated.mannequin import mannequin
from homolog.generated.textures import textured, unwrapped
from homolog.io.companions import Output
from homolog.io.shapes import SUFFIXES
from homolog.io.shapes.gltf.builder import build
from homolog.render.camera_files import save_cameras
from homolog.scans.body import load_body
from homolog.scans.cutting import cut_out
from homolog.scans.view_files import scan_cameras
from homolog.wrapping.template import smooth_template

SIZES = {"small": 500, "usual": 5000, "large": 50_000}  # vertices
FACES_A_VERTEX = 10  # a raw scan has this many faces for each vertex of the other inputs
BATCH = 2  # targets

Maker = Callable[[int], None]


def creature(number: int, vertices: int) -> Specimen:
    """Each number gives another pose, build and meshing."""
    return specimen(CREATURE, pose=70 + number, build=70 + number, vertices=vertices, seed=70 + number)


def subdivide(small: Specimen, rounds: int) -> Specimen:
    """Each round splits every triangle in four. The old vertices keep their numbers."""
    faces = np.array(small.shape.faces)
    fine, rest = (igl.upsample(np.array(each), faces, rounds) for each in (small.shape.vertices, small.rest))
    return Specimen(homolog.Shape(*fine), rest[0])


def formats(vertices: int) -> None:
    """A coloured mesh in each format."""
    mesh = garment(vertices=vertices).template
    for suffix in SUFFIXES:
        homolog.save(mesh, f"mesh{suffix}")


def pair(vertices: int) -> None:
    """Two creatures, the true map, a rough one, a random one and that of `match`, and things to carry."""
    source, target, rng = creature(0, vertices), creature(1, vertices), np.random.default_rng(0)
    homolog.save(source.shape, "source.ply")
    homolog.save(target.shape, "target.ply")
    shapes = homolog.load("source.ply"), homolog.load("target.ply")
    blurred = Specimen(
        source.shape, source.rest + rng.normal(0, 0.03 * np.ptp(source.rest), source.rest.shape)
    )
    np.savetxt("truth.txt", true_map(source, target), "%d")
    np.savetxt("rough.txt", true_map(blurred, target), "%d")
    np.savetxt("random.txt", rng.integers(len(target.rest), size=len(source.rest)), "%d")
    homolog.match(*shapes).save("map.npz")
    homolog.save(textured(shapes[0], size=2048), "textured.obj")
    homolog.save(unwrapped(shapes[1]), "unwrapped.obj")
    _save_rigged(shapes[0], Path("rigged.glb"))
    np.save("field.npy", source.rest)
    np.savetxt("landmarks.csv", shapes[0].vertices[:100], "%.9f", ",")
    Path("targets").mkdir(exist_ok=True)
    for number in range(1, BATCH + 1):
        homolog.save(
            target.shape if number == 1 else creature(number, vertices).shape, f"targets/{number}.ply"
        )


def dress(vertices: int, scan_vertices: int | None = None) -> None:
    """A template on a rig, a scan of it with 1.6 times the vertices by default, and the true wrap."""
    made = garment(vertices=vertices, seed=70)
    scan = garment(vertices=round(scan_vertices / 1.6), seed=70).scan if scan_vertices else made.scan
    homolog.save(made.template, "template.ply")
    for name in ("scan.ply", "scan_2.ply", "scan_3.ply"):
        homolog.save(scan, name)
    homolog.save(made.template.with_vertices(made.truth), "wrapped.ply")
    np.save("weights.npy", made.weights)
    np.save("bones.npy", made.bones)


def raw_scan(vertices: int) -> None:
    """A textured person with masks and keypoints in 128 views, the cut-out garment, and a template."""
    np.savez("model.npz", **mannequin(vertices=5000))
    person = Dressed(load_body("model.npz"))
    first, raw = person.scan(70, faces=50_000), person.scan(71, faces=FACES_A_VERTEX * vertices)
    posed, rig = cut_out(first.shape, first.labels), {"weights": person.body.weights, "body": person.wearer}
    template = smooth_template(posed.recolored(first.albedo), bones=first.bones, **rig)
    homolog.save(raw.shape, "scan.obj")
    homolog.save(cut_out(raw.shape, raw.labels).recolored(raw.albedo), "garment.ply")
    homolog.save(template.shape, "template.ply")
    homolog.save(person.wearer, "body.ply")
    np.save("weights.npy", template.weights)
    np.save("body_weights.npy", person.body.weights)
    np.save("bones.npy", raw.bones)
    save_cameras(cameras := scan_cameras(raw.shape), "cameras.json")
    write_masks(raw, cameras, Path("masks"))
    write_keypoints(raw, cameras, Path("keypoints.json"))


def nothing(vertices: int) -> None:
    """For a command that reads no file."""


def _save_rigged(shape: homolog.Shape, path: Path) -> None:
    """A GLB file with a chain of four bones up the shape."""
    document, count = build(shape), len(JOINTS)
    document.tree["meshes"][0]["primitives"][0]["attributes"] |= {
        "JOINTS_0": document.add_attribute(
            np.tile(np.arange(count, dtype=np.uint16), (len(shape.vertices), 1))
        ),
        "WEIGHTS_0": document.add_attribute(spine_weights(shape.vertices)),
    }
    chain = [{"children": [bone + 1]} for bone in range(1, count)]
    document.tree["nodes"] = [{"mesh": 0, "skin": 0}, *chain, {}]
    document.tree["scenes"] = [{"nodes": [0, 1]}]
    document.add("skins", {"joints": list(range(1, count + 1))})
    path.write_bytes(document.serialized(Output(path)))
