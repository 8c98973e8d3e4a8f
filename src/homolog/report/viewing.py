"""Looking at a map or a wrap: as a page, as a still picture, or in a notebook."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from homolog.errors import FileError, SettingsError, ShapeError
from homolog.files import PathLike, write_whole
from homolog.io.landmarks import Landmarks
from homolog.io.rigs import read_positions
from homolog.maps.correspondence import Correspondence
from homolog.metrics.geodesic import Truth, true_pairs
from homolog.report import figures, layers
from homolog.report.edits import Edits
from homolog.report.judgement import Judged, judged
from homolog.report.layers import Layer
from homolog.report.page import Data, page, result_data, scene_data
from homolog.report.scene import Scene
from homolog.report.upright import AUTO, up_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from homolog.wrapping.result import Wrapped

MAX_VERTICES = 3_000_000  # of both shapes together; a larger page is more text than a browser can hold
NOTEBOOK_VERTICES = 200_000  # a larger result is not displayed unasked, since it is stored in the notebook
EDITS = "edits"  # the setting in which a map that was mended in the page keeps what mended it

_SPELLINGS = {"colours": "colors", "colour": "colors", "color": "colors"}


@dataclass(frozen=True, eq=False)
class View:
    """Both shapes of a result, coloured in every way that can be shown. A notebook displays it."""

    scene: Scene = field(repr=False)
    wanted: str | None = None
    up: str = AUTO
    edits: Edits = field(default=Edits(), repr=False)
    truth: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def layers(self) -> Mapping[str, Layer]:
        return self._layers_of(self.scene)

    @property
    def show(self) -> str:
        """The first colouring. Unless one is wanted, a doubtful result opens on what is wrong with it."""
        if self.wanted or not self.scene.result.doubts:
            return self.wanted or "colors"
        names = ["error"] if self.truth is not None else ["error", "strain"]
        scales = {name: layer.scale for name, layer in self.layers.items() if name in names and layer.scale}
        return max(scales, key=lambda name: (scales[name].values[0] > scales[name].limit / 2).sum())

    def with_doubts(self, doubts: Sequence[str]) -> "View":
        """The view with more reasons to distrust its result, such as those that a batch has found."""
        result = self.scene.result
        more = tuple(f"{doubt[:1].upper()}{doubt[1:].rstrip('.')}." for doubt in doubts)
        return replace(self, scene=self.scene.showing(replace(result, doubts=result.doubts + more)))

    def html(self) -> str:
        """A page that needs no other file and no network."""
        results = self.scene.result, *self.scene.result.alternatives
        return self.page(results=[self.result_data(result) for result in results], edits=self.edits.data)

    def page(self, **data: object) -> str:
        """The page for the two shapes, with more `data` for its script."""
        return page(" → ".join(self.scene.names), self._scene_data | data)

    def result_data(self, result: Judged) -> Data:
        """Any result for the two shapes, as the page takes it."""
        self._check_size()
        if result is self.scene.result:
            return result_data(self.scene, self.layers, first=self.scene)
        scene = self.scene.showing(result)
        return result_data(scene, self._layers_of(scene), first=self.scene)

    def figure(self) -> "Figure":
        """A still of the layer `show`, from the front and from behind."""
        from homolog.report.still import still  # a page needs none of matplotlib

        return still(self.scene, self.layers[self.show], up=self.up, checkered=self.show == "checker")

    def save(self, path: PathLike) -> None:
        """Write the page to `.html`, or the still to `.png`, `.jpg`, `.svg` or `.pdf`."""
        check_view_path(path)
        if Path(path).suffix.lower() in figures.SUFFIXES:
            figures.save_figure(self.figure(), path)
            return
        content = self.html().encode()
        with write_whole(path) as stream:
            stream.write(content)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 660px; border: 0; border-radius: 12px"
        return f'<iframe title="Homolog" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'

    def _check_size(self) -> None:
        if (count := _vertex_count(self.scene.found)) > MAX_VERTICES:
            raise ShapeError(
                f"{self.scene.found.target.name}: the shapes have {count:,} vertices, and a page holds "
                f"{MAX_VERTICES:,}; save a .png picture, or decimate them."
            )

    @cached_property
    def _scene_data(self) -> Data:
        return scene_data(self.scene, self._own) | {"show": self.show, "up": self.up}

    @cached_property
    def _own(self) -> Layer | None:
        return layers.own_layer(self.scene)

    def _layers_of(self, scene: Scene) -> dict[str, Layer]:
        """Each under the name that `show` takes, which is its title in lower case."""
        if self.truth is None:
            error = layers.expected_error_layer(scene)
        else:
            error = (layers.map_error_layer if scene.wrapped is None else layers.wrap_error_layer)(
                scene, self.truth
            )
        matched = layers.matched_layer(scene)
        checker = replace(matched, title="Checker", note="Bent or torn squares show where the map slips.")
        measured = error, layers.strain_layer(scene), layers.gap_layer(scene), layers.confidence_layer(scene)
        return {layer.title.lower(): layer for layer in (matched, checker, *measured, self._own) if layer}


def view(
    result: "Correspondence | Wrapped",
    *,
    show: str | None = None,
    up: str = AUTO,
    truth: Truth | None = None,
    landmarks: Landmarks | None = None,
    wrapped: ArrayLike | None = None,
) -> View:
    """Look at a map or a wrap. Save the view, or leave it as the last value of a notebook's cell.

    A result that holds no confidence, such as a map from a list of indices, is judged first.

    Args:
        show: the first or only colouring: "colors", "checker", "error", "strain", "gap", "confidence" or
            "own". By default it is "colors" or, for a doubtful result, "error" or "strain".
        up: the axis of the target that points up, such as "z" or "-y"; by default it is found.
        truth: for a map, what `evaluate` takes; for a wrap, the (n, 3) true places or their file.
        landmarks: pairs for the page to start with, as `match` takes them.
        wrapped: the (n, 3) positions of a wrap, when `result` is only its map.
    """
    found, up = result if isinstance(result, Correspondence) else result.correspondence, up_name(up)
    shapes = found.source, found.target
    edits = Edits.of_data(found.settings[EDITS], *shapes) if EDITS in found.settings else Edits()
    if landmarks is not None:
        edits = replace(Edits.of_landmarks(landmarks, *shapes), regions=edits.regions)
    measured = judged(result, None if wrapped is None else found.source.with_vertices(wrapped).vertices)
    wanted = show and _SPELLINGS.get(show.lower(), show.lower())
    seen = View(Scene.of(measured), wanted, up, edits, None if truth is None else _truth(truth, measured))
    if seen.show not in seen.layers:
        raise SettingsError(f"cannot show {show!r} for this result; choose from {', '.join(seen.layers)}.")
    return seen


def notebook_html(result: "Correspondence | Wrapped") -> str | None:
    """What a notebook shows for a bare result; None, which means plain text, for a large one."""
    found = result if isinstance(result, Correspondence) else result.correspondence
    return view(result)._repr_html_() if _vertex_count(found) <= NOTEBOOK_VERTICES else None


def check_view_path(path: PathLike) -> None:
    """Refuse an output name. Call it before long work."""
    if Path(path).suffix.lower() not in (".html", ".htm", *figures.SUFFIXES):
        raise FileError(
            f"{path}: a view is saved as .html or {', '.join(figures.SUFFIXES)}; change the suffix."
        )


def _truth(truth: Truth, result: Judged) -> np.ndarray:
    """A map's (k, 2) true pairs, or a wrap's (n, 3) true places."""
    if result.wrapped is None:
        return true_pairs(truth, result.found.source, result.found.target)
    return read_positions(truth) if isinstance(truth, str | os.PathLike) else np.asarray(truth, float)


def _vertex_count(found: Correspondence) -> int:
    return len(found.source.vertices) + len(found.target.vertices)
