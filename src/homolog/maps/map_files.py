"""Map files: `.npz` holds a whole `Correspondence`, and `.txt` one target index a line."""

import json
import operator
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.array_files import Archive
from homolog.errors import FileError, MapError
from homolog.files import PathLike, write_whole
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.maps.correspondence import Correspondence, Direction
from homolog.tables import read_integers

FORMAT_VERSION = 1


def check_map_path(path: PathLike) -> None:
    """Refuse an output name. Call it before long work."""
    if Path(path).suffix.lower() not in (".npz", ".txt"):
        raise FileError(f"{path}: a map is saved as .npz or .txt; change the suffix.")


def save_map(found: Correspondence, path: PathLike) -> None:
    check_map_path(path)
    with write_whole(path) as stream:
        if Path(path).suffix.lower() == ".txt":
            stream.write("".join(f"{index}\n" for index in found.indices.tolist()).encode())
            return
        arrays: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "settings": json.dumps(dict(found.settings)),
            "source_fingerprint": found.source.fingerprint,
            "target_fingerprint": found.target.fingerprint,
            "alternatives": len(found.alternatives),
        }
        for number, each in enumerate((found, *found.alternatives)):
            arrays |= {_prefix(number) + name: array for name, array in _arrays(each).items()}
        np.savez(stream, **arrays)


def load_map(path: PathLike, source: Shape, target: Shape) -> Correspondence:
    """The map in a `.npz` file or a list of indices. One that was made for other shapes is refused."""
    if Path(path).suffix.lower() != ".npz":
        indices = read_integers(path, rows=len(source.vertices))
        return Correspondence.from_indices(source, target, indices, name=str(path))
    stored = Archive(path, kind="a map that Homolog saved, or make it again if it is damaged")
    try:
        _check_origin(stored, path, source, target)
        settings, count = json.loads(str(stored["settings"])), operator.index(stored["alternatives"])
        others = tuple(_read(stored, number, source, target, settings) for number in range(1, count + 1))
        return replace(_read(stored, 0, source, target, settings), alternatives=others)
    except (KeyError, ValueError, TypeError, RecursionError) as error:
        raise FileError(f"{path}: not a Homolog map, or a damaged one; make or copy it again.") from error


def _prefix(number: int) -> str:
    return f"alternative_{number}_" if number else ""


def _arrays(found: Correspondence) -> dict[str, NDArray[Any]]:
    arrays = {"score": np.array(np.nan if found.score is None else found.score)}
    for name, way in (("forward", found), ("backward", found.inverse())):
        arrays[f"{name}_indices"] = way.indices.astype(np.int32)
        arrays[f"{name}_faces"] = way.forward.spots.faces.astype(np.int32)
        arrays[f"{name}_weights"] = way.forward.spots.weights
        arrays[f"{name}_confidence"] = way.confidence
    return arrays


def _check_origin(stored: Mapping[str, Any], path: PathLike, source: Shape, target: Shape) -> None:
    if operator.index(stored["version"]) > FORMAT_VERSION:
        raise FileError(f"{path}: map format {stored['version']} is newer than this Homolog; upgrade it.")
    first, second = str(stored["source_fingerprint"]), str(stored["target_fingerprint"])
    if _fits(first, source) and _fits(second, target):
        return
    if _fits(first, target) and _fits(second, source):
        raise MapError(f"{path}: the map runs from {target.name} to {source.name}; swap the shapes.")
    role, shape = ("target", target) if _fits(first, source) else ("source", source)
    raise MapError(f"{path}: the map was made for another {role} than {shape.name}; give the original shape.")


def _fits(fingerprint: str, shape: Shape) -> bool:
    return fingerprint in (shape.fingerprint, shape.former_fingerprint)


def _read(
    stored: Mapping[str, Any], number: int, source: Shape, target: Shape, settings: dict[str, Any]
) -> Correspondence:
    prefix = _prefix(number)
    score = float(stored[prefix + "score"].item())
    if not isinstance(settings, dict) or np.isinf(score):
        raise ValueError("the settings or the score are not a map's")
    return Correspondence(
        source,
        target,
        _direction(stored, prefix + "forward", source, target),
        _direction(stored, prefix + "backward", target, source),
        settings,
        None if np.isnan(score) else score,
    )


def _direction(stored: Mapping[str, Any], prefix: str, start: Shape, end: Shape) -> Direction:
    indices, faces, weights, confidence = (
        stored[f"{prefix}_{name}"] for name in ("indices", "faces", "weights", "confidence")
    )
    n = len(start.vertices)
    sizes_fit = indices.shape == faces.shape == confidence.shape == (n,) and weights.shape == (n, 3)
    if not sizes_fit or "".join(each.dtype.kind for each in (indices, faces, weights, confidence)) != "iiff":
        raise ValueError("the arrays do not fit the shapes")
    # Compiled kernels index with these and check no bounds.
    _require_within(indices, -1, len(end.vertices) - 1)
    _require_within(faces, -1, len(end.faces) - 1)
    for shares in (weights, confidence):
        _require_within(shares, -1, 2)  # 0 to 1, with room for any rounding
    corners = Spots.at_vertices(indices.astype(np.int64)).corners
    corners[faces >= 0] = end.faces[faces[faces >= 0]]
    return Direction(Spots(faces.astype(np.int64), corners, weights), confidence)


def _require_within(values: NDArray[Any], least: float, most: float) -> None:
    if not least <= values.min() <= values.max() <= most:
        raise ValueError("some values are NaN or out of range")
