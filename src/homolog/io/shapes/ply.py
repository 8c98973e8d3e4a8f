"""PLY, text or binary, with MeshLab's and Artec's conventions for textures."""

import os
import re
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Material, Shape
from homolog.io.companions import Neighbours, Output, image_type
from homolog.io.faults import Fault
from homolog.io.shapes.colors import byte_colors, colors_from_faces, unit_colors
from homolog.io.shapes.edits import Edit, Overwrite, edited
from homolog.io.shapes.normals import shared_normals, vertex_normals
from homolog.io.shapes.original import (
    RAS_MARK,
    Original,
    as_loaded,
    fits_single_precision,
    is_ras,
    polygons_of,
)
from homolog.io.shapes.ply_layout import Column, header_of, locate, side_by_side
from homolog.io.shapes.polygons import Polygons, run_starts, runs, strip_triangles, triangulate
from homolog.io.shapes.uvs import usable_uv

Columns = dict[str, Column]

_POSITION, _NORMAL = ("x", "y", "z"), ("nx", "ny", "nz")
_COLORS = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
_UVS = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
_TEXTURE = re.compile(rb"comment[ \t]+TextureFile[ \t]+([^\r\n]*\S)", re.IGNORECASE)
_SPLAT_COLOR = ("f_dc_0", "f_dc_1", "f_dc_2")  # a Gaussian splat's constant spherical harmonic, less a half
_CONSTANT_HARMONIC = 0.5 / np.sqrt(np.pi)
_ARTEC_FACE, _ARTEC_VERTEX = "multi_texture_face", "multi_texture_vertex"
_ARTEC_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")


def read(content: bytes, path: Path) -> Shape:
    elements = locate(content)
    vertex, face = elements.get("vertex", {}), elements.get("face", {})
    vertices = _stacked(vertex, _POSITION)
    if vertices is None:
        raise Fault("it has no vertices with x, y and z")
    sizes, corners = _corners(elements)
    polygons = triangulate(vertices, sizes, corners)
    faces = polygons.on_triangles(corners)

    neighbours = Neighbours(path.parent)
    textures = [os.fsdecode(name) for name in _TEXTURE.findall(header_of(content))]
    uv: Floats | None
    numbers: np.ndarray | None
    if _ARTEC_FACE in elements:
        uv, numbers = _artec_uv(elements, polygons)
        textures = textures or [_artec_image(neighbours, path.stem, i) for i in range(numbers.max() + 1)]
    else:
        uv = _uv(vertex, face, polygons, faces)
        numbers = face["texnumber"].flat() if "texnumber" in face else None
    images, colors = neighbours.images(textures), _colors(vertex)
    if (
        not images
        and (painted := _colors(face)) is not None
        and (colors is None or _adds_to(painted, colors))
    ):
        colors = colors_from_faces(painted, sizes, corners, len(vertices))
    return Shape(
        vertices,
        faces,
        colors=colors,
        uv=usable_uv(uv),
        materials=[Material(Path(name).stem, texture=images.get(name)) for name in textures],
        face_materials=_texture_numbers(numbers, polygons, len(textures)),
        name=str(path),
        original=Original(
            "ply", content, images, polygons, tuple(name for name in textures if name not in images)
        ),
    )


def rewrite(shape: Shape, original: Original, output: Output) -> bytes:
    elements = locate(original.content)
    vertex, face = elements["vertex"], elements.get("face", {})
    before = _stacked(vertex, _POSITION)
    assert before is not None
    before = as_loaded(before, shape)
    edits = _replacing(
        vertex, _POSITION, shape.known_vertices, widen=not fits_single_precision(shape.vertices)
    )
    if edits and (normals := _stacked(vertex, _NORMAL)) is not None:
        edits += _replacing(vertex, _NORMAL, vertex_normals(normals.astype(np.float64), before, shape))
    if edits and original.polygons and (normals := _stacked(face, _NORMAL)) is not None:
        users = original.polygons.spread(np.arange(len(normals)))[:, None].repeat(3, axis=1)
        edits += _replacing(face, _NORMAL, shared_normals(normals.astype(np.float64), users, before, shape))
    for match in _TEXTURE.finditer(header_of(original.content)):
        name = os.fsdecode(match[1])
        if name in original.companions:
            edits.append(
                Edit.single(*match.span(1), os.fsencode(output.place(name, original.companions[name])))
            )
    if _ARTEC_FACE in elements and not _TEXTURE.search(header_of(original.content)):
        edits += _place_artec_images(shape, header_of(original.content), output)
    return edited(original.content, edits)


def write(shape: Shape, output: Output) -> bytes:
    vertices = shape.known_vertices
    single = np.array_equal(vertices.astype(np.float32), vertices, equal_nan=bool(shape.missing.any()))
    header = ["ply", "format binary_little_endian 1.0", *([f"comment {RAS_MARK}"] if is_ras(shape) else [])]
    textured = [i for i, material in enumerate(shape.materials) if material.texture and shape.uv is not None]
    header += [
        f"comment TextureFile {output.place_texture(shape.materials[i].texture or b'', i)}" for i in textured
    ]

    header += [f"element vertex {len(shape.vertices)}"]
    header += [f"property {'float' if single else 'double'} {axis}" for axis in _POSITION]
    columns: list[np.ndarray] = [vertices.astype("<f4" if single else "<f8").view(np.uint8)]
    if shape.colors is not None:
        header += [f"property uchar {channel}" for channel in _COLORS[0]]
        columns.append(byte_colors(shape.colors))
    face_header, face_rows = ([], b"") if shape.is_cloud else _face_element(shape, textured)
    return (
        os.fsencode("\n".join([*header, *face_header, "end_header\n"]))
        + np.hstack(columns).tobytes()
        + face_rows
    )


def _stacked(columns: Columns, *spellings: tuple[str, ...]) -> np.ndarray | None:
    """The first group of scalar properties that is all there, side by side."""
    for names in spellings:
        if all(name in columns and columns[name].property.size_type is None for name in names):
            return side_by_side([columns[name] for name in names])
    return None


def _replacing(
    columns: Columns, names: tuple[str, ...], values: Floats, *, widen: bool = False
) -> list[Edit | Overwrite]:
    return [
        edit for i, name in enumerate(names) for edit in columns[name].replacing(values[:, i], widen=widen)
    ]


def _corners(elements: dict[str, Columns]) -> tuple[Indices, Indices]:
    """The number of corners of each face, and their vertices end to end."""
    kind = next((kind for kind in ("face", "tristrips") if kind in elements), None)
    if kind is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    column = elements[kind].get("vertex_indices") or elements[kind].get("vertex_index")
    if column is None:
        raise Fault("its faces have no list named vertex_indices")
    corners = column.flat()
    if corners.dtype.kind == "f":
        if (corners % 1).any():
            raise Fault("a face's vertex index is not a whole number")
        corners = corners.astype(np.int64)
    if kind == "face":
        return column.sizes, corners
    triangles = strip_triangles(np.insert(corners.astype(np.int64), run_starts(column.sizes), -1))
    return np.full(len(triangles), 3), triangles.ravel()


def _colors(columns: Columns) -> Floats | None:
    """One colour for each row of the vertices or of the faces."""
    for names in _COLORS:
        if (values := _stacked(columns, names)) is not None:
            kind = columns[names[0]].property.type
            if kind.kind == "f":
                return unit_colors(values)
            return values / (65535 if kind.itemsize > 1 and values.max() > 255 else 255)
    if (values := _stacked(columns, _SPLAT_COLOR)) is not None:
        return np.clip(0.5 + _CONSTANT_HARMONIC * np.nan_to_num(values), 0, 1)
    return None


def _adds_to(face_colors: Floats, vertex_colors: Floats) -> bool:
    """Whether only the faces are painted. MeshLab writes one colour for the elements that are not."""
    return bool(np.ptp(face_colors, axis=0).any() and not np.ptp(vertex_colors, axis=0).any())


def _uv(vertex: Columns, face: Columns, polygons: Polygons, faces: Indices) -> Floats | None:
    if "texcoord" in face:
        column = face["texcoord"]
        complete = column.sizes == 2 * polygons.sizes
        if complete.all():
            return polygons.on_triangles(column.flat().reshape(-1, 2))
        uv = np.full((polygons.sizes.sum(), 2), np.nan)
        uv[np.repeat(complete, polygons.sizes)] = column.flat()[np.repeat(complete, column.sizes)].reshape(
            -1, 2
        )
        return polygons.on_triangles(uv)
    per_vertex = _stacked(vertex, *_UVS)
    return None if per_vertex is None or not len(faces) else per_vertex.take(faces, axis=0, mode="clip")


def _artec_uv(elements: dict[str, Columns], polygons: Polygons) -> tuple[Floats, Indices]:
    """The (f, 3, 2) UVs, and the (p,) texture of each face or -1.

    Each row gives a texture `tx` and the corners of the face `tn`. Artec's v points down.
    """
    rows, table = elements[_ARTEC_FACE], _stacked(elements.get(_ARTEC_VERTEX, {}), ("u", "v"))
    owners, listed = _stacked(rows, ("tx", "tn")), rows.get("texture_vertex_indices")
    if table is None or owners is None or listed is None:
        raise Fault("its multi_texture elements lack some of u, v, tx, tn and texture_vertex_indices")
    (textures, faces), corners = owners.astype(np.int64).T, listed.flat().astype(np.int64)
    limits = (textures, 256), (faces, len(polygons.sizes)), (corners, len(table))
    if any(((values < 0) | (values >= limit)).any() for values, limit in limits):
        raise Fault(f"an index in its {_ARTEC_FACE} rows is out of range")
    if (listed.sizes != polygons.sizes[faces]).any():
        raise Fault(f"one of its {_ARTEC_FACE} rows has not as many corners as its face")
    uv, numbers = np.full((polygons.sizes.sum(), 2), np.nan), np.full(len(polygons.sizes), -1)
    uv[runs(run_starts(polygons.sizes)[faces], listed.sizes)] = table[corners] * (1, -1) + (0, 1)
    numbers[faces] = textures
    return polygons.on_triangles(uv), numbers


def _artec_image(neighbours: Neighbours, stem: str, number: int) -> str:
    """Artec names no images: they have the file's name and the texture's number."""
    stems = [f"{stem}_{number}", *[stem] * (number == 0)]
    names = [each + suffix for each in stems for suffix in _ARTEC_SUFFIXES]
    return next(filter(neighbours.find, names), names[0])


def _place_artec_images(shape: Shape, header: bytes, output: Output) -> list[Edit]:
    """Give the images the output's name. If another file has it, the edit names them in comments."""
    names, taken = [], False
    for number, material in enumerate(shape.materials):
        kind = image_type(material.texture) if material.texture else None
        wanted = f"{output.path.stem}_{number}.{(kind or 'png').replace('jpeg', 'jpg')}"
        names.append(output.place(wanted, material.texture) if material.texture else wanted)
        taken |= names[-1] != wanted or _is_shadowed(output.path.with_name(wanted))
    start = len(re.split(rb"(?<=[\r\n])[ \t]*element", header, maxsplit=1)[0])
    comments = "".join(f"comment TextureFile {name}\n" for name in names)
    return [Edit.single(start, start, os.fsencode(comments))] if taken else []


def _is_shadowed(image: Path) -> bool:
    """Whether a file that differs only in its suffix might be taken for the image."""
    return any(image.with_suffix(each).exists() for each in _ARTEC_SUFFIXES if each != image.suffix)


def _texture_numbers(numbers: np.ndarray | None, polygons: Polygons, n_textures: int) -> Indices | None:
    if not n_textures:
        return None
    numbers = np.zeros(len(polygons.sizes)) if numbers is None else numbers
    return polygons.spread(np.where((numbers >= 0) & (numbers < n_textures), numbers.astype(np.int64), -1))


def _face_element(shape: Shape, textured: list[int]) -> tuple[list[str], bytes]:
    polygons = polygons_of(shape)
    sizes, ones = polygons.sizes, np.ones_like(polygons.sizes)
    size_name, size_type = ("uchar", "u1") if sizes.max() < 128 else ("int", "<i4")
    header = [f"element face {len(sizes)}", f"property list {size_name} int vertex_indices"]
    fields = [(sizes.astype(size_type), ones), (polygons.on_corners(shape.faces).astype("<i4"), sizes)]
    if shape.uv is not None:
        uv = polygons.on_corners(shape.uv)
        known = ~np.logical_or.reduceat(np.isnan(uv).any(axis=1), run_starts(sizes))
        header.append(f"property list {size_name} float texcoord")
        counts = 2 * sizes * known
        fields += [(counts.astype(size_type), ones), (uv[np.repeat(known, sizes)].astype("<f4"), counts)]
    if textured and shape.face_materials is not None:
        numbers = np.full(len(shape.materials) + 1, -1, "<i4")
        numbers[textured] = range(len(textured))
        header.append("property int texnumber")
        fields.append((numbers[polygons.gather(shape.face_materials)], ones))
    return header, _interleaved(fields)


def _interleaved(fields: list[tuple[np.ndarray, Indices]]) -> bytes:
    """Rows built from fields, each given as its values end to end and the number of them in every row."""
    if all(0 < counts.min() == counts.max() for _, counts in fields):
        return np.hstack(
            [values.reshape(len(counts), -1).view(np.uint8) for values, counts in fields]
        ).tobytes()
    lengths = np.stack([counts * values.itemsize for values, counts in fields], axis=1)
    owner = np.repeat(np.tile(np.arange(len(fields), dtype=np.uint8), len(lengths)), lengths.ravel())
    rows = np.empty(len(owner), np.uint8)
    for number, (values, _) in enumerate(fields):
        rows[owner == number] = values.ravel().view(np.uint8)
    return rows.tobytes()
