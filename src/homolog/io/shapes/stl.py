"""STL, text or binary. Each triangle has three vertices of its own, as it has in the file."""

import re
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape
from homolog.geometry.vectors import area_vectors, lengths, unit
from homolog.io.companions import Output
from homolog.io.faults import Fault, check_vertex_count, cut_short
from homolog.io.shapes.edits import edited
from homolog.io.shapes.original import Original, as_loaded, axes_comment, extent, rounding_error
from homolog.io.shapes.text import Words, split_words

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_TITLE_BYTES, _HEADER_BYTES = 80, 84
# The most that rounding may move a vertex, as a share of the shape's size and of its usual edge.
_ERROR_TO_SIZE, _ERROR_TO_EDGE = 1e-4, 0.05


def read(content: bytes, path: Path) -> Shape:
    vertices = _text_vertices(content)[2] if _is_text(content) else _facets(content)["corners"].reshape(-1, 3)
    if not len(vertices):
        raise Fault("it has no triangles")
    faces = np.arange(len(vertices)).reshape(-1, 3)
    return Shape(vertices, faces, name=str(path), original=Original("stl", content))


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    if _is_text(original.content):
        return _rewrite_text(shape, original.content)
    content = bytearray(original.content)
    facets = _facets(content)
    if not np.array_equal(as_loaded(facets["corners"].reshape(-1, 3), shape), shape.vertices):
        _store(shape, facets)
    return bytes(content)


def write(shape: Shape, output: Output) -> bytes:
    if shape.is_cloud:
        raise Fault("STL cannot hold a point cloud", "save it as .ply or .xyz")
    facets = np.zeros(len(shape.faces), _FACET)
    _store(shape, facets)
    return axes_comment(shape).ljust(_TITLE_BYTES) + len(facets).to_bytes(4, "little") + facets.tobytes()


def _store(shape: Shape, facets: np.ndarray) -> None:
    _check_precision(shape)
    facets["corners"] = shape.known_vertices.astype("<f4").take(shape.faces, axis=0)
    facets["normal"] = _normals(shape)


def _check_precision(shape: Shape) -> None:
    """Refuse a shape so far from the origin that 32-bit numbers would spoil it."""
    some = shape.faces[:: 1 + len(shape.faces) // 10_000]
    edge = np.median(lengths(shape.vertices[some[:, 0]] - shape.vertices[some[:, 1]])) or np.inf
    error = rounding_error(shape.vertices)
    if error > min(_ERROR_TO_SIZE * extent(shape.vertices), _ERROR_TO_EDGE * edge):
        raise Fault(
            f"STL's 32-bit numbers would move vertices this far from the origin by up to {error:.2g}",
            "save it as .ply, .obj or .glb",
        )


def _is_text(content: bytes) -> bool:
    """Binary files too may start with "solid", but a count of facets that fits the limit has a low byte."""
    counted = re.search(rb"[\x00-\x08]", content[_TITLE_BYTES:_HEADER_BYTES])
    return not counted and bool(re.match(rb"(\xef\xbb\xbf)?\s*solid", content, re.IGNORECASE))


def _facets(content: bytes | bytearray) -> np.ndarray:
    if len(content) < _HEADER_BYTES:
        raise cut_short("its header")
    count = int.from_bytes(content[_TITLE_BYTES:_HEADER_BYTES], "little")
    check_vertex_count(3 * count)
    spare = len(content) - _HEADER_BYTES - count * _FACET.itemsize
    if spare < 0:
        raise cut_short(f"its {count:,} triangles")
    if spare >= _FACET.itemsize and any(content[-spare:]):
        raise Fault("it holds more data than its header declares")
    return np.frombuffer(content, _FACET, count, _HEADER_BYTES)


def _text_vertices(content: bytes) -> tuple[Words, Indices, Floats]:
    """The file's words, its `vertex` lines, and their positions."""
    words = split_words(content.lower())
    lines, facets = words.lines_starting(b"vertex"), words.lines_starting(b"facet")
    if not re.search(rb"end ?solid", words.content[words.starts[words.first[lines]].max(initial=0) :]):
        raise cut_short("its solid")
    sizes = np.diff(np.searchsorted(lines, facets), append=len(lines))
    words.require(facets, sizes == 3, "starts a facet that does not have three vertices")
    if len(lines) != 3 * len(facets):
        raise Fault("it has vertices outside any facet")
    return words, lines, words.rows(lines, 3, 3, skip=1)


def _rewrite_text(shape: Shape, content: bytes) -> bytes:
    words, lines, before = _text_vertices(content)
    if np.array_equal(as_loaded(before, shape), shape.vertices):
        return content
    facets = words.lines_starting(b"facet")
    has_normal = words.counts[facets] == len(["facet", "normal", "x", "y", "z"])
    normals = _normals(shape)[has_normal]
    edits = [
        words.replacing(words.triples(lines, 1), before, shape.known_vertices),
        words.replacing(words.triples(facets[has_normal], 2), np.full_like(normals, np.nan), normals),
    ]
    return edited(content, edits)


def _normals(shape: Shape) -> Floats:
    return unit(area_vectors(shape.vertices, shape.faces))
