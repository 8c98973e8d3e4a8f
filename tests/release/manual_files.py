"""Small generated stand-ins for the files and variables that the manual's examples take for granted."""

import json
from pathlib import Path

import numpy as np

import homolog
from homolog.generated.dressed import Dressed
from homolog.generated.figures import specimen, true_map
from homolog.generated.garment import garment
from homolog.generated.kinds import BONE, CREATURE
from homolog.generated.mannequin import mannequin
from homolog.generated.textures import unwrapped
from homolog.io.companions import Output
from homolog.io.shapes.gltf.builder import build
from homolog.scans.body import smpl_body
from homolog.wrapping.skinning import skinned

VERTICES = 600
BODY = smpl_body(mannequin())


def write_everyday_files():
    """A cat and a lion with a map between them, and a garment's template with its scan and wrap."""
    cat, lion = (specimen(CREATURE, pose=i, vertices=VERTICES + 50 * i, seed=i) for i in (1, 2))
    painted = homolog.Shape(cat.shape.vertices, cat.shape.faces, colors=np.abs(np.sin(5 * cat.rest)))
    homolog.save(painted, "cat.obj")
    _write_rigged(painted, Path("cat.glb"))
    homolog.save(lion.shape, "lion.ply")
    homolog.save(unwrapped(lion.shape), "lion.obj")
    Path("out").mkdir()

    truth = true_map(cat, lion)
    for name in ("truth.txt", "rough.txt", "map.npz"):
        homolog.Correspondence.from_indices(*map(homolog.load, ("cat.obj", "lion.ply")), truth).save(name)
    chosen = np.linspace(0, len(truth) - 1, 40, dtype=int)
    for name, shape, rows in (("cat", cat.shape, chosen), ("lion", lion.shape, truth[chosen])):
        _write_markups(shape.vertices[rows], f"{name}.mrk.json")
        np.savetxt(f"{name}.vts", rows + 1, "%d")

    dress = garment(vertices=VERTICES)
    points, faces = dress.template.vertices, dress.template.faces
    template = homolog.Shape(points, faces, colors=dress.template.colors, uv=points[faces, :2] + [0.5, 0])
    homolog.save(template, "template.obj")
    homolog.save(template.with_vertices(dress.truth), "wrapped.obj")
    homolog.save(dress.scan, "scan.ply")
    for name, array in (("weights", dress.weights), ("bones", dress.bones), ("places", dress.truth)):
        np.save(name, array)


def everyday_variables():
    source, target, template = map(homolog.load, ("cat.obj", "lion.ply", "template.obj"))
    found = homolog.load_map("map.npz", source, target)
    return {
        "homolog": homolog,
        "source": source,
        "target": target,
        "found": found,
        "initial": found.indices,
        "indices": found.indices,
        "moved": source.vertices + 1,
        "labels_on_source": source.vertices[:, 0] > 0,
        "labels_on_target": np.arange(len(target.vertices)) % 5,
        "posed_vertices": skinned(template.vertices, np.load("weights.npy"), np.load("bones.npy")),
    }


def write_collections():
    """A bone with landmarks and a specimen of it, a list of pairs, and a folder of garment scans."""
    template, other = (specimen(BONE, build=i, vertices=VERTICES, seed=i).shape for i in (0, 1))
    for folder in ("specimens", "scans"):
        Path(folder).mkdir()
    homolog.save(template, "template.ply")
    _write_markups(template.vertices[::50], "template.mrk.json")
    homolog.save(other, "specimens/femur.ply")
    Path("pairs.csv").write_text("template.ply,specimens/femur.ply\n")
    Path("scan.ply").rename("scans/monday.ply")
    Path("bones.npy").rename("scans/monday.bones.npy")


def write_dressed_scans():
    """Two scans of a person in a shirt, with points on and off the shirt in the first."""
    person = Dressed(BODY, "shirt", grain=0.025)
    first, second = (person.scan(pose, faces=2500) for pose in (0, 1))
    homolog.save(first.shape, "first.obj")
    homolog.save(second.shape, "scan.obj")
    corners = first.shape.faces[:, 0]
    for name, side in (("on.txt", first.labels), ("off.txt", ~first.labels)):
        np.savetxt(name, np.random.default_rng(0).choice(np.unique(corners[side]), 12, replace=False), "%d")


def _write_markups(points, name):
    markups = {"type": "Fiducial", "coordinateSystem": "LPS"}
    markups["controlPoints"] = [{"label": f"point {i}", "position": list(p)} for i, p in enumerate(points)]
    Path(name).write_text(json.dumps({"markups": [markups]}))


def _write_rigged(shape, path):
    """The shape as a GLB file, skinned to one bone."""
    document, weights = build(shape), np.tile([1.0, 0, 0, 0], (len(shape.vertices), 1))
    document.tree["meshes"][0]["primitives"][0]["attributes"] |= {
        "JOINTS_0": document.add_attribute(np.zeros(weights.shape, np.uint16)),
        "WEIGHTS_0": document.add_attribute(weights),
    }
    nodes = [{"mesh": 0, "skin": 0}, {"name": "root"}]
    document.tree.update(nodes=nodes, scenes=[{"nodes": [0, 1]}], skins=[{"joints": [1]}])
    path.write_bytes(document.serialized(Output(path)))
