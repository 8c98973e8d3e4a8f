"""A skinned, animated tube as a GLB file, and an independent player for such files."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from homolog.geometry.shape import Shape
from homolog.io.companions import Output
from homolog.io.shapes.gltf.builder import build
from homolog.io.shapes.gltf.document import parse

VALIDATE = """require("gltf-validator")
    .validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
    .then(report => console.log(JSON.stringify(report.issues.messages)))"""


def tube(columns, rows):
    """Radius 0.2 round the y axis, from 0 to 2. UVs run once round and along, with a seam at angle zero."""
    column, row = (each.ravel() for each in np.meshgrid(np.arange(columns), np.arange(rows)))
    angle = 2 * np.pi * column / columns
    vertices = np.column_stack([0.2 * np.sin(angle), 2 * row / (rows - 1), 0.2 * np.cos(angle)])
    cells = np.column_stack([column, row])[row < rows - 1]
    corners = (cells[:, None] + [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]]).reshape(-1, 3, 2)
    faces = corners[..., 1] * columns + corners[..., 0] % columns
    return Shape(vertices, faces, uv=corners / [columns, rows - 1], name="tube")


def write_rigged_tube(path):
    """Three bones up the tube, under a node that stands it on its side. The middle one bends and slides."""
    shape = tube(16, 21)
    document = build(Shape(shape.vertices, shape.faces))
    above = np.clip((shape.vertices[:, 1:2] - [0.7, 1.4]) / 0.4 + 0.5, 0, 1)
    weights = np.column_stack([-np.diff(above, prepend=1, append=0), np.zeros(len(above))])
    document.tree["meshes"][0]["primitives"][0]["attributes"] |= {
        "JOINTS_0": document.add_attribute(np.where(weights > 0, [0, 1, 2, 0], 0).astype(np.uint16)),
        "WEIGHTS_0": document.add_attribute(weights),
    }
    document.tree["nodes"] = [
        {"mesh": 0, "skin": 0},
        {"name": "armature", "rotation": Rotation.from_euler("x", 1).as_quat().tolist(), "children": [2]},
        {"name": "base", "children": [3]},
        {"name": "middle", "translation": [0, 0.7, 0], "children": [4]},
        {"name": "tip", "translation": [0, 0.7, 0]},
    ]
    document.tree["scenes"] = [{"nodes": [0, 1]}]
    inverses = np.tile(np.eye(4), (3, 1, 1))
    inverses[:, 3, 1] = 0, -0.7, -1.4
    document.add(
        "skins", {"joints": [2, 3, 4], "inverseBindMatrices": document.add_array(inverses.reshape(3, 16))}
    )
    keys = {
        "rotation": Rotation.from_euler("z", [[0], [1.2]]).as_quat(),
        "translation": np.array([[0, 0.7, 0], [0, 0.8, 0]]),
    }
    times = document.add_array(np.array([[0.0], [1.0]]))
    samplers = [{"input": times, "output": document.add_array(values)} for values in keys.values()]
    channels = [{"sampler": i, "target": {"node": 3, "path": name}} for i, name in enumerate(keys)]
    document.add("animations", {"name": "bend", "samplers": samplers, "channels": channels})
    path.write_bytes(document.serialized(Output(path)))


def played(path, key=None):
    """(n, 3) the first mesh at rest, or at that key of the first animation, as the specification defines."""
    document = parse(path.read_bytes(), lambda name: None)
    tree = document.tree
    for channel in tree["animations"][0]["channels"] if key is not None else ():
        values = document.array(tree["animations"][0]["samplers"][channel["sampler"]]["output"])
        tree["nodes"][channel["target"]["node"]][channel["target"]["path"]] = values[
            min(key, len(values) - 1)
        ]

    def world(index):
        node, matrix = tree["nodes"][index], np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix() * node.get(
            "scale", 1
        )
        matrix[:3, 3] = node.get("translation", 0)
        parents = [i for i, other in enumerate(tree["nodes"]) if index in other.get("children", [])]
        return world(parents[0]) @ matrix if parents else matrix

    skin, attributes = tree["skins"][0], tree["meshes"][0]["primitives"][0]["attributes"]
    inverses = document.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    bones = np.array([world(joint) for joint in skin["joints"]]) @ inverses
    points, joints, weights = (
        document.array(attributes[name]) for name in ("POSITION", "JOINTS_0", "WEIGHTS_0")
    )
    return np.einsum("nk,nkij,nj->ni", weights, bones[joints], np.insert(points, 3, 1, axis=1))[:, :3]


def validator_errors(path):
    """The Khronos validator's errors. It is sought in NODE_PATH and in the environment's `node_modules`."""
    if not shutil.which("node"):
        pytest.skip("Node.js is absent")
    places = [str(Path(__file__).parents[2] / ".venv" / "node_modules"), os.environ.get("NODE_PATH", "")]
    environment = os.environ | {"NODE_PATH": os.pathsep.join(places)}
    run = subprocess.run(["node", "-e", VALIDATE, path], env=environment, capture_output=True, text=True)
    if "Cannot find module" in run.stderr:
        pytest.skip("gltf-validator is absent")
    return [message for message in json.loads(run.stdout) if message["severity"] == 0]
