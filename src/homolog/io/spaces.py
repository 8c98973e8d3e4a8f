"""3D Slicer's mark for a file's axes, which has to follow a shape into another shape's coordinates."""

import codecs
import json
import struct
from dataclasses import replace

from homolog.geometry.shape import Shape
from homolog.io.shapes.original import RAS_MARK, Original, is_ras

_RAS, _LPS = RAS_MARK.encode(), b"SPACE=LPS"
_STL_TITLE_BYTES, _GLB_JSON_START = 80, 20


def in_space_of(shape: Shape, other: Shape) -> Shape:
    """A loaded shape whose positions are now on the axes of `other`, with that one's mark: RAS or LPS."""
    original = shape.original
    if is_ras(shape) == is_ras(other) or not isinstance(original, Original):
        return shape
    old, new = (_LPS, _RAS) if is_ras(other) else (_RAS, _LPS)
    marked = replace(shape, original=replace(original, content=original.content.replace(old, new, 1)))
    if is_ras(marked) == is_ras(other):
        return marked
    return replace(shape, original=replace(original, content=_with_ras_mark(original)))


def _with_ras_mark(original: Original) -> bytes:
    content = original.content
    if original.format == "gltf":
        return _gltf_with_ras_mark(content)
    if original.format == "stl" and len(content) == 84 + 50 * int.from_bytes(content[80:84], "little"):
        return _RAS.ljust(_STL_TITLE_BYTES) + content[_STL_TITLE_BYTES:]
    content = content.removeprefix(codecs.BOM_UTF8)
    lines = content.lstrip()[:1024].splitlines(keepends=True)[:2] or [b""]
    ending = lines[0][len(lines[0].rstrip(b"\r\n")) :] or b"\n"
    if original.format == "stl":
        return content.replace(title := lines[0].rstrip(), title + b" " + _RAS, 1)
    above = b"".join(lines[: {"ply": 2, "off": 1}.get(original.format, 0)])
    comment = b"comment " if original.format == "ply" else b"# "
    return content.replace(above, above + comment + _RAS + ending, 1)


def _gltf_with_ras_mark(content: bytes) -> bytes:
    is_binary = content.startswith(b"glTF")
    end = _GLB_JSON_START + int.from_bytes(content[12:16], "little") if is_binary else len(content)
    tree = json.loads(content[_GLB_JSON_START * is_binary : end])
    asset = tree.pop("asset", {})
    asset["generator"] = f"{asset.get('generator', 'Homolog')} {RAS_MARK}"
    text = json.dumps({"asset": asset, **tree}).encode()
    if not is_binary:
        return text
    text += b" " * (-len(text) % 4)
    size = _GLB_JSON_START + len(text) + len(content) - end
    return struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text + content[end:]
