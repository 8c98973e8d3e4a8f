"""Wavefront OBJ."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Material, Shape
from homolog.io.companions import Output
from homolog.io.faults import Fault, cut_short
from homolog.io.shapes import mtl
from homolog.io.shapes.colors import unit_colors
from homolog.io.shapes.edits import Edit, edited
from homolog.io.shapes.normals import shared_normals, vertex_normals
from homolog.io.shapes.original import Original, as_loaded, axes_comment, polygons_of
from homolog.io.shapes.polygons import Polygons, run_starts, triangulate
from homolog.io.shapes.restyling import has_relief
from homolog.io.shapes.text import Words, formatted, parsed, split_words
from homolog.io.shapes.uvs import usable_uv
from homolog.tables import decode, encode

_SLOTS = {b"v": 0, b"vt": 1, b"vn": 2}  # the place of each kind of index in a corner, v/vt/vn
_CORNERS = (" %d", " %d/%d", " %d//%d", " %d/%d/%d")
_NO_MATERIAL = "(null)"  # as Blender writes it
_POLYPAINT = re.compile(rb"#MRGB[ \t]+([0-9a-fA-F]+)")  # ZBrush's bytes for each vertex: a mask, then RGB


class _Faces:
    """The `f` lines of a file."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.lines = words.lines_starting(b"f")
        self.sizes = words.counts[self.lines] - 1
        blocks = words.parse_lines(self.lines, self._parse, "is not a list of v/vt/vn indices")
        if len({block.shape[1] for block in blocks}) > 1:
            blocks = [np.pad(block, ((0, 0), (0, 3 - block.shape[1]))) for block in blocks]
        self._numbers = np.concatenate(blocks)

    def indices(self, keyword: bytes) -> Indices:
        """For each corner, the 0-based `v`, `vt` or `vn` line that it uses; -1 for none."""
        defined, slot = self.words.lines_starting(keyword), _SLOTS[keyword]
        if slot and not (len(defined) and slot < self._numbers.shape[1]):
            return np.broadcast_to(-1, len(self._numbers))
        numbers = self._numbers[:, slot]
        indices = numbers - 1
        if (relative := numbers < 0).any():
            so_far = np.repeat(np.searchsorted(defined, self.lines), self.sizes)
            indices[relative] = (so_far + numbers)[relative]
        valid = ((indices >= 0) & (indices < len(defined))) | ((numbers == 0) & (slot > 0))
        if keyword == b"vn":  # normals are only ever recomputed, so a wrong one is as good as none
            return np.where(valid, indices, -1)
        if not valid.all():
            kind, stray = keyword.decode(), numbers[valid.argmin()]
            cause = f"uses {kind} {stray}, but the file's {kind} lines count from 1 to {len(defined)}"
            self.words.require(np.repeat(self.lines, self.sizes), valid, cause)
        return indices

    def _parse(self, lines: Indices) -> Indices | None:
        """(corners, 1 to 3) numbers as written, with 0 for an index that is left out."""
        text, count = self.words.joined(lines, skip=1), (self.words.counts[lines] - 1).sum()
        if b"/" not in text:
            numbers = parsed(text, count, np.int64)
            return None if numbers is None else numbers[:, None]
        text = text.replace(b"//", b"/0/").replace(b"/ ", b"/0 ")
        chars = np.frombuffer(text, np.uint8)
        blank = chars == ord(" ")
        followers = chars[1:][(chars[1:] <= ord("/")) & (chars[1:] != ord("-")) & ~blank[:-1]]
        numbers = parsed(text.replace(b"/", b" "), len(followers), np.int64)
        widths = np.diff(np.flatnonzero(followers == ord(" ")), prepend=-1)
        if numbers is None or len(widths) != count or widths.max() > 3:
            return None
        if widths.min() == widths.max():
            return numbers.reshape(count, -1)
        table = np.zeros((count, 3), np.int64)
        table[widths[:, None] > np.arange(3)] = numbers
        return table


def read(content: bytes, path: Path) -> Shape:
    words = split_words(content)
    vertex_lines = words.lines_starting(b"v")
    if not len(vertex_lines):
        raise Fault("it has no vertices", "check that it is an OBJ file in ASCII or UTF-8")
    rows = words.rows(vertex_lines, 3, 6 if words.counts[vertex_lines].max() > 6 else 3, skip=1)
    faces = _Faces(words)
    if not len(faces.sizes) and len(words.lines_starting(b"surf")):
        raise Fault("it holds free-form surfaces and no faces", "export it as a polygon mesh")
    if len(faces.sizes) and faces.sizes[-1] < 3 and not content[-1:].isspace():
        raise cut_short("its last face")
    corners = faces.indices(b"v")
    polygons = triangulate(rows[:, :3], faces.sizes, corners)

    uv = _uv(faces, polygons)
    companions, absent = mtl.read_libraries(path.parent, [name for _, name in _libraries(words)], uv)
    materials, face_materials = _materials(faces, mtl.materials(companions))
    face_materials = polygons.spread(face_materials) if materials else face_materials[:0]
    materials, face_materials = mtl.by_tile(materials, face_materials, uv, companions)
    absent += [each.image for each in materials if each.image and not each.texture]
    return Shape(
        rows[:, :3],
        polygons.on_triangles(corners),
        colors=_colors(rows[:, 3:]) if rows.shape[1] > 3 else _polypaint(content, len(rows)),
        uv=usable_uv(mtl.placed_uv(uv, materials, face_materials)),
        materials=[Material(each.name, each.color, each.texture) for each in materials],
        face_materials=face_materials if materials else None,
        name=str(path),
        original=Original("obj", content, companions, polygons, tuple(dict.fromkeys(absent))),
    )


def named_faces(original: Original) -> Iterator[tuple[str, slice]]:
    """Each run of triangles in a group, an object or a material, with that name."""
    assert original.polygons
    words = split_words(original.content)
    faces = words.lines_starting(b"f")
    firsts = np.append(0, np.cumsum(np.maximum(original.polygons.sizes - 2, 0)))
    for keyword in (b"g", b"o", b"usemtl"):
        lines = words.lines_starting(keyword)
        bounds = [*firsts[np.searchsorted(faces, lines)], firsts[-1]]
        for line, (start, stop) in zip(lines, pairwise(bounds), strict=True):
            whole = words.content[slice(*words.rest(line))].decode(errors="replace")
            for name in (whole, *whole.split()) if keyword == b"g" else (whole,):  # `g` may list several
                yield name, slice(start, stop)


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    words = split_words(original.content)
    lines = words.lines_starting(b"v")
    before = as_loaded(words.rows(lines, 3, 3, skip=1), shape)
    edits = [words.replacing(words.triples(lines, 1), before, shape.known_vertices)]
    if not np.array_equal(before, shape.vertices) and original.polygons:
        edits += _normal_edits(words, original.polygons, before, shape)
    for span, reference in _libraries(words):
        if reference in original.companions:
            placed = mtl.place_library(reference, original.companions, output)
            edits += [Edit.single(*span, os.fsencode(placed))] if placed != reference else []
    return edited(original.content, edits)


def write(shape: Shape, output: Output) -> bytes:
    head, names = axes_comment(shape), list[str]()
    if shape.materials and shape.face_materials is not None:
        library, names = mtl.write_library(shape.materials, output)
        head += f"mtllib {library}\n".encode()
    if shape.colors is None:
        head += formatted("v %r %r %r\n", shape.known_vertices)
    else:
        head += formatted("v %r %r %r %.6g %.6g %.6g\n", shape.known_vertices, shape.colors)
    return head if shape.is_cloud else head + _face_text(shape, names)


def _colors(values: Floats) -> Floats:
    """The numbers after the position. A vertex that has none, in a file where others do, is white."""
    known = ~np.isnan(values).any(axis=1, keepdims=True)
    return np.where(known, unit_colors(np.where(known, values, 0)), 1.0)


def _polypaint(content: bytes, count: int) -> Floats | None:
    """The colours that ZBrush writes in comments. Vertices beyond the last are white."""
    digits = b"".join(_POLYPAINT.findall(content) if b"M" in content else ())[: 8 * count]
    painted = np.frombuffer(bytes.fromhex(digits[: len(digits) // 8 * 8].decode()), np.uint8).reshape(-1, 4)
    return np.vstack([painted[:, 1:] / 255, np.ones((count - len(painted), 3))]) if len(painted) else None


def _uv(faces: _Faces, polygons: Polygons) -> Floats | None:
    indices = faces.indices(b"vt")
    if not (indices >= 0).any():
        return None
    table = faces.words.rows(faces.words.lines_starting(b"vt"), 1, 2, skip=1)
    table[np.isnan(table[:, 1]), 1] = 0  # v is optional
    return np.vstack([table, [np.nan, np.nan]]).take(polygons.on_triangles(indices), axis=0)


def _libraries(words: Words) -> list[tuple[tuple[int, int], str]]:
    """The span and the text of each library's name. A line may list several, and names may have spaces."""
    name = re.compile(rb'(?<![^\s"])[^\s"][^"]{0,500}?\.mtl(?![^\s"])', re.IGNORECASE)
    return [
        (match.span(), os.fsdecode(match[0]))
        for line in words.lines_starting(b"mtllib")
        for match in name.finditer(words.content, *words.rest(line))
    ]


def _materials(faces: _Faces, defined: dict[bytes, mtl.Entry]) -> tuple[list[mtl.Entry], Indices]:
    """The materials in the order of first use, and the index of each polygon's."""
    lines = faces.words.lines_starting(b"usemtl")
    likely = [each for each in defined.values() if each.image] or [*defined.values()]
    if not len(lines) and len(likely) == 1 and len(faces.lines):  # many scanners leave out `usemtl`
        return likely, np.zeros(len(faces.lines), np.int64)
    defined = {name.lower(): entry for name, entry in defined.items()} | defined
    names = [faces.words.content[slice(*faces.words.rest(line))] for line in lines]
    used = [name for name in dict.fromkeys(names) if name not in (b"", _NO_MATERIAL.encode())]
    numbers = {name: number for number, name in enumerate(used)}
    in_force = np.array([-1, *(numbers.get(name, -1) for name in names)])
    materials = [
        defined.get(name) or defined.get(name.lower()) or mtl.Entry(name.decode(errors="replace"))
        for name in used
    ]
    return materials, in_force[np.searchsorted(lines, faces.lines)]


def _normals(
    words: Words, polygons: Polygons, before: Floats, shape: Shape
) -> tuple[Floats, Floats, Indices]:
    """The file's normals, those for the shape's positions, and the (f, 3) one that each corner uses."""
    old = words.rows(words.lines_starting(b"vn"), 0, 3, skip=1)
    users = polygons.on_triangles(_Faces(words).indices(b"vn"))
    if np.array_equal(before, shape.vertices):
        sound = np.isfinite(old).all(axis=1, keepdims=True)
        return (
            old,
            old if sound.all() else np.where(sound, old, shared_normals(old, users, before, shape)),
            users,
        )
    if len(old) == len(before) and (users < 0).all():
        return old, vertex_normals(old, before, shape), users
    return old, shared_normals(old, users, before, shape), users


def _normal_edits(words: Words, polygons: Polygons, before: Floats, shape: Shape) -> list[Edit]:
    lines = words.lines_starting(b"vn")
    if not len(lines):
        return []
    old, new, _ = _normals(words, polygons, before, shape)
    whole = words.counts[lines] > 3
    return [words.replacing(words.triples(lines[whole], 1), old[whole], new[whole])]


def _inherited(shape: Shape) -> tuple[Floats, Indices, list[tuple[int, bytes]]]:
    """For a new file: normals, the (f, 3) one of each corner, and the lines that group faces, by face.

    A restyled OBJ file keeps its own. A normal map needs the normals that it was made against.
    """
    normals: Floats = np.empty((0, 3))
    users, groups = np.full(shape.faces.shape, -1), []
    original = shape.original
    if isinstance(original, Original) and original.format == "obj" and original.polygons:
        words = split_words(original.content)
        faces = words.lines_starting(b"f")
        if polygons_of(shape) is original.polygons:
            groups = [
                (
                    int(np.searchsorted(faces, line)),
                    b"%s %s\n" % (key, words.content[slice(*words.rest(line))]),
                )
                for key in (b"s", b"g", b"o")
                for line in words.lines_starting(key)[::-1]
            ]
        if len(words.lines_starting(b"vn")):
            before = as_loaded(words.rows(words.lines_starting(b"v"), 3, 3, skip=1), shape)
            _, normals, users = _normals(words, original.polygons, before, shape)
    if has_relief(shape):
        from homolog.io.shapes.tangents import smooth_normals

        normals, users = smooth_normals(shape), shape.faces
    return normals, users, groups


def _face_text(shape: Shape, names: list[str]) -> bytes:
    """The `vt`, `vn`, `usemtl` and `f` lines, and those that group faces."""
    polygons, (normals, users, groups) = polygons_of(shape), _inherited(shape)
    sizes, text = (
        polygons.sizes,
        formatted("vn %.7g %.7g %.7g\n", np.nan_to_num(normals)) if len(normals) else b"",
    )
    numbers = np.column_stack([polygons.on_corners(each) + 1 for each in (shape.faces, 0 * users - 1, users)])
    if shape.uv is not None:
        uv = np.ascontiguousarray(polygons.on_corners(shape.uv))
        known = np.isfinite(uv).all(axis=1)
        distinct, which = np.unique(uv[known].view(complex).ravel(), return_inverse=True)
        text += formatted("vt %r %r\n", distinct.real, distinct.imag)
        numbers[known, 1] = which + 1
    given = np.logical_and.reduceat(numbers > 0, run_starts(sizes))
    kinds, which = np.unique(4 * sizes + given @ (0, 1, 2), return_inverse=True)
    lines = np.array([f"f{_CORNERS[kind % 4] * (kind // 4)}\n" for kind in kinds], object)[which].tolist()
    if names and shape.face_materials is not None:
        materials, names = polygons.gather(shape.face_materials), [*names, _NO_MATERIAL]
        for face in np.flatnonzero(np.diff(materials, prepend=-1)):
            lines[face] = f"usemtl {names[materials[face]]}\n{lines[face]}"
    lines.append("")
    for first, line in groups:
        lines[first] = decode(line).replace("%", "%%") + lines[first]
    return text + encode("".join(lines) % tuple(numbers[np.repeat(given, sizes, axis=0)].tolist()))
