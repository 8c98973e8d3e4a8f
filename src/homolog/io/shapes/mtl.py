"""The material libraries of OBJ files."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Material
from homolog.io.companions import Neighbours, Output, as_posix
from homolog.io.shapes.colors import checked_color
from homolog.io.shapes.edits import Edit, edited
from homolog.io.shapes.restyling import Relief
from homolog.io.shapes.text import REST_OF_LINE

_START = rb"(?im)(?:^|(?<=\r)|(?<=\xef\xbb\xbf))[ \t]*"
_DIGITS = rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_OPTIONS = (
    rb"(?:(?:-(?:mm|o|s|t)(?:[ \t]+" + _DIGITS + rb"){1,3}"
    rb"|-(?:blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)[ \t]+\S+)[ \t]+)*"
)
NAME = re.compile(_START + rb"newmtl[ \t]+" + REST_OF_LINE)
_COLOR = re.compile(_START + rb"Kd((?:[ \t]+" + _DIGITS + rb"){1,3})")
DIFFUSE = re.compile(_START + rb"map_Kd[ \t]+" + _OPTIONS + REST_OF_LINE)
_IMAGE = re.compile(_START + rb"(?:map_\w+|bump|disp|decal|refl|norm)[ \t]+" + _OPTIONS + REST_OF_LINE)


@dataclass(frozen=True, eq=False)
class Entry(Material):
    """A material whose texture is read at `uv * scale + offset`, as its options -s and -o say."""

    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)


def read_libraries(folder: Path, references: Sequence[str]) -> dict[str, bytes]:
    """Libraries and their images, by their paths from `folder`. Only MTL files count as libraries."""
    neighbours, found = Neighbours(folder), dict[str, bytes]()
    for reference in filter(is_library, dict.fromkeys(references)):
        content = neighbours.read(reference)
        if content is not None and NAME.search(content):
            found |= neighbours.images([_image_path(reference, match) for match in _IMAGE.finditer(content)])
            found[reference] = content
    return found


def is_library(reference: str) -> bool:
    return reference.lower().endswith(".mtl")


def materials(companions: Mapping[str, bytes]) -> dict[bytes, Entry]:
    """The materials of all the libraries among some files, by name. The first definition counts."""
    found: dict[bytes, Entry] = {}
    for reference in filter(is_library, companions):
        parts = NAME.split(companions[reference])
        for name, body in zip(parts[1::2], parts[2::2], strict=True):
            image = DIFFUSE.search(body)
            options = body[image.start() : image.start(1)] if image else b""
            texture = companions.get(_image_path(reference, image)) if image else None
            placing = _option(options, b"s", default=1.0), _option(options, b"o", default=0.0)
            found.setdefault(name, Entry(name.decode(errors="replace"), _color(body), texture, *placing))
    return found


def placed_uv(uv: Floats | None, entries: Sequence[Entry], face_materials: Indices) -> Floats | None:
    """The (f, 3, 2) coordinates at which each face's texture is read."""
    if uv is None or all((each.scale, each.offset) == (Entry.scale, Entry.offset) for each in entries):
        return uv
    table = np.array([(each.scale, each.offset) for each in (*entries, Entry())])[face_materials, None]
    return uv * table[:, :, 0] + table[:, :, 1]


def place_library(reference: str, companions: Mapping[str, bytes], output: Output) -> str:
    """Bring a library and its images along with the output, and give the reference to use."""
    content = companions[reference]
    paths = {match.span(1): _image_path(reference, match) for match in _IMAGE.finditer(content)}
    images = {span: path for span, path in paths.items() if path in companions}
    if all(output.reaches(path, companions[path]) for path in (reference, *images.values())):
        return reference
    edits = [
        Edit.single(*span, os.fsencode(output.place(path, companions[path]))) for span, path in images.items()
    ]
    return output.place(as_posix(reference).name, edited(content, edits))


def write_library(materials: Sequence[Material], output: Output) -> tuple[str, list[str]]:
    """Place a new library. Give its reference, and the distinct one-word name of each material."""
    names: list[str] = []
    lines = []
    for number, material in enumerate(materials):
        name = re.sub(r"[^\w.-]+", "_", material.name) or "material"
        while name in names:
            name += f"_{number}"
        names.append(name)
        lines += [f"newmtl {name}", "Kd {:.6g} {:.6g} {:.6g}".format(*material.color or (1, 1, 1))]
        if material.texture:
            lines.append(f"map_Kd {output.place_texture(material.texture, number)}")
        if isinstance(material, Relief):
            lines.append(
                f"map_Bump {output.place(f'{output.plain_stem}_{number}_normal.png', material.normal_map)}"
            )
    return output.place(f"{output.plain_stem}.mtl", "\n".join([*lines, ""]).encode()), names


def _color(body: bytes) -> tuple[float, float, float] | None:
    """A material's Kd, in which one number stands for all three."""
    if not (statement := _COLOR.search(body)):
        return None
    numbers = [float(word) for word in statement[1].split()]
    return checked_color(numbers + numbers[:1] * 2)


def _option(options: bytes, letter: bytes, *, default: float) -> tuple[float, float]:
    """The u and v of an option that takes one to three numbers."""
    match = re.search(rb"(?i)[ \t]-" + letter + rb"((?:[ \t]+" + _DIGITS + rb"){1,2})", options)
    numbers = [*map(float, match[1].split() if match else ()), default, default]
    return numbers[0], numbers[1]


def _image_path(library: str, statement: re.Match[bytes]) -> str:
    """An image's path from the OBJ file's folder. The library gives it from its own."""
    return str(as_posix(library).parent / as_posix(os.fsdecode(statement[1].strip(b'"'))))
