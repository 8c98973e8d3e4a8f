"""The viewer as one HTML file: its code from `web/`, and the shapes and results as compressed arrays."""

import base64
import html
import json
import re
import zlib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.arrays import Floats
from homolog.compute import in_parallel
from homolog.geometry.cleaning import outward_faces
from homolog.geometry.mesh import Mesh, lengths
from homolog.io.shapes.colors import byte_colors
from homolog.render.drafts import Draft
from homolog.report.layers import Layer
from homolog.report.patterns import UNMATCHED
from homolog.report.places import split_at_places
from homolog.report.scene import Scene
from homolog.report.upright import AUTO, UPRIGHTS

Data: TypeAlias = dict[str, Any]

_SCRIPTS = (
    *("dom.js", "arrays.js", "picking.js", "side.js", "stage.js", "controls.js"),
    *("edits.js", "landmarks.js", "brush.js", "captions.js", "live.js", "viewer.js"),
)


def page(title: str, data: Data) -> str:
    """The whole HTML text. Only with "live" in its `data` may it speak, and only to its server."""
    web = files("homolog.report") / "web"
    licence, three = ((web / "three" / name).read_text("utf-8") for name in ("LICENSE", "three.min.js"))
    slots = {
        "title": html.escape(title),
        "reach": "'self'" if "live" in data else "'none'",
        "style": (web / "viewer.css").read_text("utf-8"),
        "data": json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
        "three": f"/* three.js\n\n{licence}*/\n{three}",
        "scripts": "\n".join((web / name).read_text("utf-8") for name in _SCRIPTS),
    }
    return re.sub(r"\{\{(\w+)}}", lambda slot: slots[slot[1]], (web / "viewer.html").read_text("utf-8"))


def scene_data(scene: Scene, own: Layer | None) -> Data:
    """What all results for the scene's two shapes share."""
    return {
        "shapes": in_parallel(lambda side: _shape(scene, side, own), (0, 1)),
        "edges": None if scene.wrapped is None else packed(scene.edges, "uint32"),
        "uprights": {
            up: Rotation.from_matrix(scene.axes(up).T).as_quat().tolist() for up in (AUTO, *UPRIGHTS)
        },
        "grey": byte_colors(np.array([UNMATCHED]))[0].tolist(),
    }


def result_data(scene: Scene, layers: Mapping[str, Layer], *, first: Scene) -> Data:
    """One result, for a page whose shapes lie as in the scene `first`."""
    found = scene.found
    turn = scene.alignment[:3, :3] @ np.linalg.inv(first.alignment[:3, :3])
    shift = scene.points[0].mean(axis=0) - turn @ first.points[0].mean(axis=0)
    return {
        "motion": np.column_stack([turn, shift]).tolist(),
        "sides": [_result_arrays(scene, side, layers) for side in (0, 1)],
        "layers": {name: _legend(layer) for name, layer in layers.items()},
        "roles": scene.roles,
        "matched": float(found.matched.mean()),
        "score": found.score,
        "doubts": [split_at_places(doubt, (found.source, found.target)) for doubt in scene.result.doubts],
        "disputed": found.settings.get("disputed_landmarks", []),
    }


def packed(values: np.ndarray, kind: str) -> dict[str, str]:
    """An array for the page. Its bytes are grouped by their place in a number, which halves its size."""
    numbers = np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<"))
    planes = numbers.reshape(-1, 1).view(np.uint8).T.tobytes()
    return {"type": kind, "data": base64.b64encode(zlib.compress(planes, 1)).decode()}


def _shape(scene: Scene, side: int, own: Layer | None) -> Data:
    locator, points = scene.locators[side], scene.points[side]
    turn = scene.alignment[:3, :3] if side == 0 else np.eye(3)
    scale = float(lengths(turn[0]))
    faces, draft = locator.shape.faces, locator.shape.faces[:0]
    sky: Floats = np.ones(len(points))
    if not locator.shape.is_cloud:
        wound = outward_faces(locator.mesh)
        coarse = Draft.of(Mesh(points, wound[:, ::-1] if np.linalg.det(turn) < 0 else wound))
        sky = coarse.openness(views=48)[locator.labels]
        draft = coarse.faces if len(coarse.faces) < len(faces) else draft
        faces = faces[_space_order(points[faces[:, 0]])]
    arrays = {
        "position": packed(_rounded(points), "float32"),
        "faces": packed(faces, "uint32"),
        "draft": packed(draft, "uint32"),
        "normal": packed(
            np.rint(127 * np.column_stack([locator.vertex_normals @ turn.T / scale, sky])), "int8"
        ),
    }
    if own:
        arrays["ownColors"] = packed(byte_colors(own.colors[side]), "uint8")
    spacing = min(scale * locator.spacing / scene.radius, 1.0)  # a cloud of under four points has none
    return {"name": scene.names[side], "spacing": spacing, "arrays": arrays}


def _result_arrays(scene: Scene, side: int, layers: Mapping[str, Layer]) -> Data:
    way, locator = (scene.found, scene.back)[side], scene.locators[side]
    arrays = {
        "partner": packed(way.indices, "int32"),
        "exact": packed(_rounded(way.pull(scene.points[1 - side], fill=0.0)), "float32"),
        "place": packed(_rounded(np.nan_to_num(scene.places[side]), bits=8), "float32"),
        "colorsColors": packed(byte_colors(layers["colors"].colors[side]), "uint8"),
    }
    if side == 0:
        # A normal of length 0, as a cloud gets here, is drawn facing the eye.
        normals = np.zeros_like(scene.morphed)
        if not locator.shape.is_cloud:
            normals = Mesh(scene.morphed, outward_faces(locator.mesh)).normals[locator.labels]
        elif (matched := way.matched).any():
            normals[matched] = scene.locators[1].vertex_normals[way.indices[matched]]
        arrays["end"] = packed(_rounded(scene.morphed), "float32")
        arrays["endNormal"] = packed(np.rint(127 * normals), "int8")
    for name, layer in layers.items():
        if layer.scale:
            shares = layer.scale.values[side] / layer.scale.limit
            arrays[f"{name}Values"] = packed(_rounded(shares, bits=10), "float32")
    return arrays


def _legend(layer: Layer) -> Data:
    legend: Data = {"title": layer.title, "note": layer.note, "blank": layer.blank}
    if scale := layer.scale:
        legend |= {"limit": scale.limit, "unit": scale.unit, "labels": scale.labels}
        legend["ramp"] = scale.ramp.stops.split()
    return legend


def _space_order(points: Floats) -> np.ndarray:
    """An order along a Z curve, so that any run of faces is compact and the page can pick by runs."""
    cells, codes = np.clip(512 * (points + 1), 0, 1023).astype(np.int64), np.zeros(len(points), np.int64)
    spread = sum(((np.arange(1024) >> bit) & 1) << 3 * bit for bit in range(10))
    for axis in range(3):
        codes |= np.take(spread, cells[:, axis]) << axis
    return np.argsort(codes, kind="stable")


def _rounded(values: Floats, *, bits: int = 16) -> Floats:
    """Values with no more binary places than can be seen, which compress well."""
    return np.rint(values * 2**bits) / 2**bits
