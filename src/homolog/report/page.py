"""The viewer as one HTML file: its code from `web/`, and the shapes as compressed arrays."""

import base64
import html
import json
import re
import zlib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.compute import in_parallel
from homolog.geometry.cleaning import outward_faces
from homolog.geometry.mesh import Mesh
from homolog.io.shapes.colors import byte_colors
from homolog.maps.correspondence import Correspondence
from homolog.render.drafts import Draft
from homolog.report.layers import Layer
from homolog.report.scene import Scene
from homolog.transfer.ground import Ground

_SCRIPTS = ("picking.js", "stage.js", "controls.js", "landmarks.js", "viewer.js")


def page(scene: Scene, layers: Mapping[str, Layer], *, show: str, pairs: Indices) -> str:
    """The whole HTML text. `show` names the first layer to be seen, and `pairs` are (k, 2) landmarks."""
    found, web = scene.found, files("homolog.report") / "web"
    data = {
        "sides": in_parallel(lambda side: _side(scene, side, layers), (0, 1)),
        "layers": {name: _legend(layer) for name, layer in layers.items()},
        "show": show,
        "pairs": pairs.tolist(),
        "edges": None if scene.wrapped is None else _packed(scene.edges, "uint32"),
        "matched": float(found.matched.mean()),
        "score": found.score,
        "doubtful": found.doubtful,
    }
    licence, three = ((web / "three" / name).read_text("utf-8") for name in ("LICENSE", "three.min.js"))
    slots = {
        "title": html.escape(" → ".join(Path(shape.name).name for shape in (found.source, found.target))),
        "style": (web / "viewer.css").read_text("utf-8"),
        "data": json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
        "three": f"/* three.js\n\n{licence}*/\n{three}",
        "scripts": "\n".join((web / name).read_text("utf-8") for name in _SCRIPTS),
    }
    text = re.sub(r"\{\{(\w+)}}", lambda slot: slots[slot[1]], (web / "viewer.html").read_text("utf-8"))
    return text.encode(errors="replace").decode()  # a file's name may not be Unicode


def _side(scene: Scene, side: int, layers: Mapping[str, Layer]) -> dict[str, Any]:
    way: Correspondence = scene.found.inverse() if side else scene.found
    shape, points = way.source, scene.points[side]
    ground, faces, draft = Ground(shape), shape.faces, shape.faces[:0]
    normals = ends = np.zeros_like(points)
    sky: Floats = np.ones(len(points))
    if shape.is_cloud:
        normals = ends = Ground(shape.with_vertices(points)).vertex_normals
    else:
        mesh = Mesh(points, outward_faces(ground.mesh))
        normals = mesh.normals[ground.labels]
        ends = ends if side else Mesh(scene.morphed, mesh.faces).normals[ground.labels]
        faces = faces[_space_order(points[faces[:, 0]])]
        coarse = Draft.of(mesh)
        sky = coarse.openness(views=48)[ground.labels]
        draft = coarse.faces if len(coarse.faces) < len(faces) else draft
    scale = np.sqrt(points.var(axis=0).sum() / (shape.vertices.var(axis=0).sum() or 1.0))
    arrays = {
        "position": _packed(_rounded(points), "float32"),
        "faces": _packed(faces, "uint32"),
        "draft": _packed(draft, "uint32"),
        "normal": _packed(np.rint(127 * np.column_stack([normals, sky])), "int8"),
        "partner": _packed(way.indices, "int32"),
        "exact": _packed(_rounded(way.pull(scene.points[1 - side], fill=0.0)), "float32"),
        "place": _packed(_rounded(np.nan_to_num(scene.places[side]), bits=8), "float32"),
    }
    if side == 0:
        arrays["end"] = _packed(_rounded(scene.morphed), "float32")
        arrays["endNormal"] = _packed(np.rint(127 * ends), "int8")
    for name, layer in layers.items():
        if name != "checker":  # which the page draws over the matched colours
            arrays[f"{name}Colors"] = _packed(byte_colors(layer.colors[side]), "uint8")
        if layer.scale:
            arrays[f"{name}Values"] = _packed(
                _rounded(layer.scale.values[side] / layer.scale.limit, bits=10), "float32"
            )
    return {"name": Path(shape.name).name, "spacing": float(scale * ground.spacing), "arrays": arrays}


def _legend(layer: Layer) -> dict[str, Any]:
    legend: dict[str, Any] = {"title": layer.title, "note": layer.note}
    if layer.scale:
        legend |= {"limit": layer.scale.limit, "ramp": layer.scale.ramp.stops.split()}
    return legend


def _space_order(points: Floats) -> Indices:
    """An order along a Z curve, so that any run of faces is compact and the page can pick by runs."""
    cells, codes = np.clip(512 * (points + 1), 0, 1023).astype(np.int64), np.zeros(len(points), np.int64)
    spread = sum(((np.arange(1024) >> bit) & 1) << 3 * bit for bit in range(10))
    for axis in range(3):
        codes |= np.take(spread, cells[:, axis]) << axis
    return np.argsort(codes, kind="stable")


def _rounded(values: Floats, *, bits: int = 16) -> Floats:
    """Values with no more binary places than can be seen, which compress well."""
    return np.rint(values * 2**bits) / 2**bits


def _packed(values: np.ndarray, kind: str) -> dict[str, str]:
    """An array for the page. Its bytes are grouped by their place in a number, which halves its size."""
    numbers = np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<"))
    planes = numbers.reshape(-1, 1).view(np.uint8).T.tobytes()
    return {"type": kind, "data": base64.b64encode(zlib.compress(planes, 1)).decode()}
