"""Values on vertices, carried from a map's source to its target."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from homolog.arrays import Floats
from homolog.errors import MapError, ShapeError
from homolog.geometry.shape import Shape
from homolog.io.shapes.restyling import restyled
from homolog.maps.correspondence import Correspondence
from homolog.render.colors import vertex_colors
from homolog.tables import counts_rows
from homolog.transfer.bridge import fetching
from homolog.transfer.overlaying import sharpened
from homolog.transfer.skins import fetched_weights

NO_LABEL = "unmatched"


def carry_field(found: Correspondence, values: ArrayLike, *, fill: float = np.nan) -> Floats:
    """(n_source, ...) numbers, interpolated at each target vertex; `fill` where there is no match."""
    return sharpened(found.inverse()).pull(_on_source(found, values).astype(float), fill)


def carry_labels(found: Correspondence, labels: ArrayLike, *, fill: Any = None) -> NDArray[Any]:
    """(n_source, ...) labels of any type, never blended: each target vertex takes that of the nearest.

    Where there is no match it takes `fill`: by default -1, or "unmatched" among names.
    """
    labels, back = _on_source(found, labels), sharpened(found.inverse())
    if back.matched.all():
        return labels[back.indices]
    if fill is None:
        fill = NO_LABEL if labels.dtype.kind in "USO" else -1
    table = labels.astype(np.int64) if labels.dtype.kind in "ub" else labels
    return np.concatenate([table, np.full((1, *labels.shape[1:]), fill)])[back.indices]


def carry_colors(found: Correspondence, *, onto: Shape | None = None) -> Shape:
    """The target, or the restyled copy `onto`, with the source's vertex colours, or else its texture's."""
    colors = found.source.colors if found.source.colors is not None else vertex_colors(found.source)
    if colors is None:
        raise ShapeError(
            f"{found.source.name}: it has no colours to carry; check the direction of the transfer."
        )
    return restyled(onto or found.target, colors=fetching(found).pull(colors))


def carry_weights(found: Correspondence, weights: ArrayLike) -> Floats:
    """(n_source, b) skinning weights as (n_target, b). Every row sums to one."""
    weights = _on_source(found, weights).astype(float)
    if weights.ndim != 2 or not (
        np.isfinite(weights).all() and (weights > -1e-6).all() and (weights > 0).any()
    ):
        raise MapError(
            f"{found.source.name}: those are not skinning weights; give a column a bone, none negative."
        )
    if len(weights) > 2 and counts_rows(weights[:, 0]):
        raise MapError(
            f"{found.source.name}: the first column of its weights numbers the rows; delete that column, or "
            "head it 'index'."
        )
    return fetched_weights(fetching(found), sparse.csr_array(np.maximum(weights, 0))).toarray()


def _on_source(found: Correspondence, values: ArrayLike) -> NDArray[Any]:
    values, count = np.asarray(values), len(found.source.vertices)
    if values.shape[:1] != (count,):
        on_target = values.shape[:1] == (len(found.target.vertices),)
        raise MapError(
            f"{found.source.name}: it has {count} vertices, but the values have shape {values.shape}; "
            + (
                f"they suit {found.target.name}, so reverse the transfer."
                if on_target
                else "give a row for each."
            )
        )
    return values
