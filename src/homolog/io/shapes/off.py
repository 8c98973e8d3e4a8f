"""Geomview's OFF as text, with its prefixes for UVs (ST), colours (C) and normals (N)."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Shape
from homolog.io.companions import Output
from homolog.io.faults import Fault, check_vertex_count, cut_short
from homolog.io.shapes.colors import byte_colors, colors_from_faces, unit_colors
from homolog.io.shapes.edits import edited
from homolog.io.shapes.normals import vertex_normals
from homolog.io.shapes.original import Original, as_loaded, axes_comment, polygons_of
from homolog.io.shapes.polygons import run_starts, runs, triangulate
from homolog.io.shapes.text import Words, formatted, split_words
from homolog.io.shapes.uvs import usable_uv

# The keyword is optional, and ModelNet's files have no space between it and the counts.
_HEADER = re.compile(rb"(?:([STCN]*)OFF)? *(\d{1,99}) +(\d{1,99})(?: +(\d{1,99}))? ")
_WIDEST = 12  # a position, a normal, RGBA and a UV


@dataclass(frozen=True, eq=False)
class _Layout:
    """The keyword's prefixes, and the lines that hold vertices and faces."""

    prefixes: bytes
    vertex_lines: Indices
    face_lines: Indices


def read(content: bytes, path: Path) -> Shape:
    words = split_words(content)
    layout = _locate(words)
    color_start = 6 if b"N" in layout.prefixes else 3
    least = color_start + 2 * (b"ST" in layout.prefixes)
    widths = words.counts[layout.vertex_lines]
    if b"ST" in layout.prefixes:  # the UVs come last, so nothing may follow them
        words.require(layout.vertex_lines, widths <= _WIDEST, f"has more than {_WIDEST} numbers")
    rows = words.rows(layout.vertex_lines, least, min(max(widths.max(), least), _WIDEST))
    sizes, corners, face_colors = _faces(words, layout.face_lines, len(rows))
    polygons = triangulate(rows[:, :3], sizes, corners)
    faces = polygons.on_triangles(corners)
    has_colors = b"C" in layout.prefixes and widths.min() >= least + 3
    colors = unit_colors(rows[:, color_start : color_start + 3]) if has_colors else None
    return Shape(
        rows[:, :3],
        faces,
        colors=colors_from_faces(face_colors, sizes, corners, len(rows)) if colors is None else colors,
        uv=usable_uv(_last_two(rows, widths)[faces]) if b"ST" in layout.prefixes and len(faces) else None,
        name=str(path),
        original=Original("off", content, polygons=polygons),
    )


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    words = split_words(original.content)
    layout = _locate(words)
    rows = words.rows(layout.vertex_lines, 3, 6)
    before, normals = as_loaded(rows[:, :3], shape), rows[:, 3:]
    edits = [words.replacing(words.triples(layout.vertex_lines, 0), before, shape.known_vertices)]
    if b"N" in layout.prefixes:
        new = vertex_normals(normals, before, shape)
        edits.append(words.replacing(words.triples(layout.vertex_lines, 3), normals, new))
    return edited(original.content, edits)


def write(shape: Shape, output: Output) -> bytes:
    polygons = polygons_of(shape)
    if shape.colors is None:
        keyword, vertices = b"OFF", formatted("%r %r %r\n", shape.known_vertices)
    else:
        keyword = b"COFF"
        vertices = formatted("%r %r %r %d %d %d 255\n", shape.known_vertices, byte_colors(shape.colors))
    sizes, which = np.unique(polygons.sizes, return_inverse=True)
    template = "".join(np.array([f"{size}{' %d' * size}\n" for size in sizes], object)[which])
    faces = template % tuple(polygons.on_corners(shape.faces).tolist())
    header = b"%s\n%s%d %d 0\n" % (keyword, axes_comment(shape), len(shape.vertices), len(polygons.sizes))
    return header + vertices + faces.encode()


def _locate(words: Words) -> _Layout:
    total = len(words.first)
    for start in range(1, min(total, 2) + 1):
        if header := _HEADER.fullmatch(words.joined(np.arange(start), skip=0)):
            break
    else:
        raise Fault("it does not start with OFF and the counts", "export it as a three-dimensional text OFF")
    n_vertices, n_faces, n_edges = (int(count or 0) for count in header.groups()[1:])
    check_vertex_count(n_vertices)
    end = start + n_vertices + n_faces
    if not n_vertices:
        raise Fault("it has no vertices")
    if total < end:
        raise cut_short(f"its {n_vertices:,} vertices and {n_faces:,} faces")
    if total > end + n_edges:
        raise Fault("it holds more data than its header declares")
    return _Layout(header[1] or b"", start + np.arange(n_vertices), np.arange(start + n_vertices, end))


def _faces(words: Words, lines: Indices, n_vertices: int) -> tuple[Indices, Indices, Floats | None]:
    """Each face's number of corners, their vertices end to end, and the (p, 3) colours if any has one."""
    numbers, counts = words.numbers(lines), words.counts[lines]
    first = run_starts(counts)
    sizes = numbers[first].astype(np.int64)
    complete = (sizes == numbers[first]) & (sizes >= 0) & (sizes < counts)
    words.require(lines, complete, "does not list as many vertices as its first number says")
    corners = numbers[runs(first + 1, sizes)]
    valid = (corners >= 0) & (corners < n_vertices) & (corners == np.round(corners))
    words.require(np.repeat(lines, sizes), valid, f"uses a vertex that is not one of 0 to {n_vertices - 1}")
    colors, painted = None, counts - sizes > 3  # one number alone is an index into a viewer's own palette
    if painted.any():
        colors = np.full((len(sizes), 3), np.nan)
        colors[painted] = unit_colors(numbers[(first + sizes)[painted, None] + (1, 2, 3)])
    return sizes, corners.astype(np.int64), colors


def _last_two(rows: Floats, widths: Indices) -> Floats:
    return np.take_along_axis(rows, widths[:, None] - np.array([2, 1]), axis=1)
