"""The material libraries of OBJ files."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.geometry.shape import Material
from homolog.io.companions import Neighbours, Output, as_posix
from homolog.io.shapes.colors import checked_color
from homolog.io.shapes.edits import Edit, edited
from homolog.io.shapes.restyling import Relief
from homolog.io.shapes.text import REST_OF_LINE
from homolog.io.shapes.uvs import split_by_tile, udim_tiles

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
# A texture of several tiles is named with a token in place of the tile's number, or by its first tile.
_TILE = re.compile(r"(?i)<UDIM>|<UVTILE>|(?<=[._])1001(?=\.\w+$)")
_ALL_TILES = range(1001, 2001)


@dataclass(frozen=True, eq=False)
class Entry(Material):
    """A material whose texture is read at `uv * scale + offset`, as its options -s and -o say.

    `image` is the texture's path from the OBJ file's folder, whether or not it was found.
    """

    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)
    image: str = ""


def read_libraries(
    folder: Path, references: Sequence[str], uv: Floats | None
) -> tuple[dict[str, bytes], list[str]]:
    """Libraries and their images, by their paths from `folder`, and the paths of those not found.

    Only MTL files count as libraries. The (f, 3, 2) `uv` say which tiles of a texture to look for.
    """
    neighbours, found, absent = Neighbours(folder), dict[str, bytes](), []

    @cache
    def tiles() -> list[int]:
        return [] if uv is None else [tile for tile in np.unique(udim_tiles(uv)).tolist() if tile]

    for reference in filter(is_library, dict.fromkeys(references)):
        if (content := neighbours.read(reference)) is None:
            absent.append(reference)
        elif NAME.search(content):
            for path in dict.fromkeys(_image_path(reference, match) for match in _IMAGE.finditer(content)):
                others = [_tile_path(path, tile) for tile in tiles()] if _TILE.search(path) else []
                found |= (images := neighbours.images([path, *others]))
                absent += [] if images else [path]
            found[reference] = content
    return found, absent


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
            path, color = _image_path(reference, image) if image else "", _color(body)
            if image and color == (0, 0, 0):  # Maya's way to say that the texture gives the colour
                color = None
            placing = _option(options, b"s", default=1.0), _option(options, b"o", default=0.0)
            entry = Entry(name.decode(errors="replace"), color, companions.get(path), *placing, path)
            found.setdefault(name, entry)
    return found


def placed_uv(uv: Floats | None, entries: Sequence[Entry], face_materials: Indices) -> Floats | None:
    """The (f, 3, 2) coordinates at which each face's texture is read."""
    if uv is None or all((each.scale, each.offset) == (Entry.scale, Entry.offset) for each in entries):
        return uv
    table = np.array([(each.scale, each.offset) for each in (*entries, Entry())])[face_materials, None]
    return uv * table[:, :, 0] + table[:, :, 1]


def by_tile(
    entries: list[Entry], face_materials: Indices, uv: Floats | None, companions: Mapping[str, bytes]
) -> tuple[list[Entry], Indices]:
    """The materials, with one for each tile of a UDIM texture; and the (f,) index of each face's."""
    tiled = np.array([_series(each.image, companions).keys() - {each.image} != set() for each in entries])
    if uv is None or not tiled.any():
        return entries, face_materials

    def on_tile(entry: Entry, tile: int) -> Entry:
        path = _tile_path(entry.image, tile)
        return replace(entry, name=f"{entry.name}.{tile}", texture=companions.get(path), image=path)

    pairs, numbers = split_by_tile(face_materials, udim_tiles(uv) * np.append(tiled, False)[face_materials])
    return [on_tile(entries[number], tile) if tile else entries[number] for number, tile in pairs], numbers


def place_library(reference: str, companions: Mapping[str, bytes], output: Output) -> str:
    """Bring a library and its images along with the output, and give the reference to use."""
    content = companions[reference]
    paths = {match.span(1): _image_path(reference, match) for match in _IMAGE.finditer(content)}
    series = {path: _series(path, companions) for path in paths.values()}
    wanted = [(reference, content), *(each for files in series.values() for each in files.items())]
    if all(output.reaches(*each) for each in wanted):
        return reference
    placed = {
        path: output.place(path, files[path]) if [*files] == [path] else output.place_series(path, files)
        for path, files in series.items()
        if files
    }
    edits = [Edit.single(*span, os.fsencode(placed[path])) for span, path in paths.items() if path in placed]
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


def _tile_path(path: str, tile: int) -> str:
    row, column = divmod(tile - 1001, 10)
    return _TILE.sub(
        lambda token: f"u{column + 1}_v{row + 1}" if "v" in token[0].lower() else str(tile), path
    )


def _series(path: str, companions: Mapping[str, bytes]) -> dict[str, bytes]:
    """The image at a path, or all its tiles, as far as they are among the companions."""
    paths = [path, *(_tile_path(path, tile) for tile in (_ALL_TILES if _TILE.search(path) else ()))]
    return {each: companions[each] for each in paths if each in companions}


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
