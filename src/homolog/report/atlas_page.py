"""An atlas as one HTML file that needs no network: code from `web/atlas/`, and the shape space."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from importlib.resources import files as resources
from pathlib import Path
from typing import Any

import numpy as np

from homolog.geometry.alignment import principal_axes
from homolog.geometry.mesh import Mesh, lengths
from homolog.morphometrics.atlas import Atlas
from homolog.render.drafts import Draft
from homolog.report.page import packed
from homolog.report.ramps import HEAT

MOST_MODES = 10
MOST_PICTURES = 300  # of the worst specimens; each takes about 12 kB

_SCRIPTS = ("dom.js", "arrays.js", "atlas/colors.js", "atlas/scatter.js", "atlas/morph.js", "atlas/atlas.js")
_STEPS = 2**14  # of the mean's radius, to which positions are rounded so that they compress


def write_atlas_page(
    path: Path,
    atlas: Atlas,
    names: Sequence[str],
    cards: Sequence[Mapping[str, Any]],
    *,
    traits: Mapping[str, Mapping[str, float | str]],
    pictures: Mapping[str, Path],
    files: Sequence[str],
) -> None:
    """The page of an atlas whose specimens have those `names`.

    Args:
        cards: each specimen's line of the report, the worst first.
        traits: the user's columns, and `pictures` a JPEG file of each fit, by the specimens' names.
        files: those beside the page, to which it links.
    """
    scores = dict(zip(names, atlas.scores[:, :MOST_MODES].round(7).tolist(), strict=True))
    specimens = [
        {
            **{key: _finite(value) for key, value in card.items()},
            "scores": scores.get(card["name"]),
            "traits": [_finite(values.get(card["name"])) for values in traits.values()],
            "picture": _jpeg(pictures.get(card["name"]) if place < MOST_PICTURES else None),
        }
        for place, card in enumerate(cards)
    ]
    data = {
        "specimens": specimens,
        "traits": list(traits),
        "deviations": np.sqrt(atlas.variance[:MOST_MODES]).tolist(),
        "shares": (atlas.variance[:MOST_MODES] / atlas.variance.sum()).tolist(),
        "semilandmarks": len(atlas.semilandmarks),
        "ramp": HEAT.stops.split(),
        "files": list(files),
        **_shape_data(atlas),
    }
    web = resources("homolog.report") / "web"
    licence, three = ((web / "three" / name).read_text("utf-8") for name in ("LICENSE", "three.min.js"))
    slots = {
        "style": (web / "atlas/atlas.css").read_text("utf-8"),
        "data": json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
        "three": f"/* three.js\n\n{licence}*/\n{three}",
        "scripts": "\n".join((web / name).read_text("utf-8") for name in _SCRIPTS),
    }
    text = re.sub(r"\{\{(\w+)}}", lambda slot: slots[slot[1]], (web / "atlas/atlas.html").read_text("utf-8"))
    path.write_bytes(text.encode())


def _shape_data(atlas: Atlas) -> dict[str, Any]:
    """The mean, broadside on and of unit radius, and how one standard deviation of each mode moves it."""
    mesh = Mesh(atlas.mean.vertices, atlas.mean.faces)
    axes = principal_axes(mesh.points, mesh.mass)
    points = mesh.points @ axes
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    radius = float(lengths(points).max())
    modes = np.sqrt(atlas.variance[:MOST_MODES, None, None]) * atlas.first_modes(MOST_MODES) @ axes
    arrays = {
        "position": packed(np.rint(points / radius * _STEPS) / _STEPS, "float32"),
        "modes": packed(np.rint(modes / radius * _STEPS) / _STEPS, "float32"),
        "faces": packed(mesh.faces, "uint32"),
        "sky": packed(np.rint(255 * Draft.of(Mesh(points / radius, mesh.faces)).openness(views=48)), "uint8"),
        "variation": packed(atlas.variation, "float32"),
    }
    return {"arrays": arrays, "radius": radius}


def _jpeg(path: Path | None) -> str | None:
    return f"data:image/jpeg;base64,{b64encode(path.read_bytes()).decode()}" if path else None


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
