"""A glTF 2.0 file as its JSON and its buffers, with accessors read and written as arrays."""

import base64
import json
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

import numpy as np

from homolog.arrays import Floats
from homolog.files import unpacking_limit
from homolog.io.companions import Output
from homolog.io.faults import Fault, cut_short
from homolog.io.shapes.gltf import draco

Json: TypeAlias = dict[str, Any]

_UNSIGNED_SHORT, _FLOAT = 5123, 5126
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", _FLOAT: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16, "MAT3": 9, "MAT2": 4}
_VERTEX_TARGET, _INDEX_TARGET = 34962, 34963
# Extensions that leave positions and faces as the core format has them. Others must not be required.
_HARMLESS = re.compile(
    r"[A-Z0-9]+_(materials?_|texture|lights_|techniques?_|xmp|audio|anim|mesh_quantization|draco_mesh_compression)"
)
_COMPRESSIONS = {"EXT_meshopt_compression", "KHR_meshopt_compression"}
_BUFFER_SUFFIXES = (".bin", ".glbin", ".glbuf")


@dataclass(frozen=True, eq=False)
class Document:
    """The JSON tree, and all its buffers joined into one.

    `external` says that a buffer had its own file, and `file_bytes` is the size of all that was read.
    """

    tree: Json
    blob: bytearray = field(default_factory=bytearray)
    external: bool = False
    file_bytes: int = 0

    def check_unpacked(self, size: int) -> None:
        """Refuse to make `size` bytes of arrays from a file that is far smaller."""
        if size > (limit := unpacking_limit(self.file_bytes)):
            cause = f"its scene unpacks to over {limit >> 20:,} MB, the limit for a file of its size"
            raise Fault(cause, "export only the mesh that you need")

    def add(self, kind: str, item: Json) -> int:
        """Append to one of the top-level lists, and give the new index."""
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def view(self, index: int) -> memoryview:
        view = self.tree["bufferViews"][index]
        return memoryview(self.blob)[view["byteOffset"] : view["byteOffset"] + view["byteLength"]]

    def add_view(self, content: bytes, **properties: int) -> int:
        place = {"buffer": 0, "byteOffset": _append(self.blob, content), "byteLength": len(content)}
        return self.add("bufferViews", place | properties)

    def array(self, index: int) -> np.ndarray:
        """An accessor's (count, width) values, as float64 or int64. Normalised integers become floats."""
        accessor = self.tree["accessors"][index]
        kind, width = np.dtype(_COMPONENTS[accessor["componentType"]]), _WIDTHS[accessor["type"]]
        if "bufferView" in accessor:
            values = self._stored(accessor, kind, accessor["count"], width)
        else:
            self.check_unpacked(8 * width * accessor["count"])
            values = np.zeros((accessor["count"], width), kind)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._stored(sparse["indices"], index_kind, sparse["count"], 1)[:, 0]
            values = values.copy()
            values[rows] = self._stored(sparse["values"], kind, sparse["count"], width)
        if kind.kind == "f":
            return values.astype(np.float64)
        if accessor.get("normalized"):
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values.astype(np.int64)

    def add_attribute(self, values: Floats) -> int:
        """A new accessor for (n, width) values, one row a vertex."""
        return self.add_array(values, target=_VERTEX_TARGET)

    def add_array(self, values: np.ndarray, **properties: int) -> int:
        """A new accessor for (count, width) values: floats, or for an array of uint16, those."""
        component = _UNSIGNED_SHORT if values.dtype == np.uint16 else _FLOAT
        view = self.add_view(values.astype(_COMPONENTS[component]).tobytes(), **properties)
        kind = next(name for name, width in _WIDTHS.items() if width == values.shape[1])
        layout = {"componentType": component, "count": len(values), "type": kind}
        return self.add(
            "accessors", {"bufferView": view, **layout, **(_bounds(values) if component == _FLOAT else {})}
        )

    def add_indices(self, indices: np.ndarray) -> int:
        view = self.add_view(indices.astype("<u4").tobytes(), target=_INDEX_TARGET)
        layout = {"componentType": 5125, "count": indices.size, "type": "SCALAR"}
        return self.add("accessors", {"bufferView": view, **layout})

    def add_sparse(self, values: Floats) -> int:
        """A new accessor that stores only those of the (n, 3) values that are not zero."""
        rows = np.flatnonzero(values.any(axis=1) | (np.arange(len(values)) == 0))  # it must have one
        sparse = {
            "count": len(rows),
            "indices": {"bufferView": self.add_view(rows.astype("<u4").tobytes()), "componentType": 5125},
            "values": {"bufferView": self.add_view(values[rows].astype("<f4").tobytes())},
        }
        layout = {"componentType": _FLOAT, "count": len(values), "type": f"VEC{values.shape[1]}"}
        return self.add("accessors", layout | {"sparse": sparse} | _bounds(values))

    def row_bytes(self, index: int) -> int:
        accessor = self.tree["accessors"][index]
        return np.dtype(_COMPONENTS[accessor["componentType"]]).itemsize * _WIDTHS[accessor["type"]]

    def is_plain(self, index: int) -> bool:
        """Whether an accessor's values all lie in its buffer view, as floats."""
        accessor = self.tree["accessors"][index]
        return accessor["componentType"] == _FLOAT and "sparse" not in accessor and "bufferView" in accessor

    def overwrite(self, index: int, values: Floats) -> None:
        """Store (count, width) values over those of a plain accessor."""
        accessor = self.tree["accessors"][index]
        self._stored(accessor, np.dtype("<f4"), accessor["count"], _WIDTHS[accessor["type"]])[:] = values
        if "min" in accessor or "max" in accessor:
            accessor.update(_bounds(values))

    def serialized(self, output: Output) -> bytes:
        """The file's content: GLB or JSON, as the output's suffix says."""
        buffer: Json = {"byteLength": len(self.blob)}
        if not is_binary(output):
            buffer["uri"] = (
                quote(output.place(f"{output.plain_stem}.bin", bytes(self.blob)))
                if self.external
                else "data:application/octet-stream;base64," + base64.b64encode(self.blob).decode()
            )
        text = json.dumps(self.tree | {"buffers": [buffer]}, separators=(",", ":")).encode()
        if not is_binary(output):
            return text
        chunks = _chunk(b"JSON", text, b" ") + _chunk(b"BIN\0", bytes(self.blob), b"\0")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def _stored(self, place: Json, kind: np.dtype, count: int, width: int) -> np.ndarray:
        """A writable (count, width) window on a buffer view."""
        content, offset = self.view(place["bufferView"]), place.get("byteOffset", 0)
        size = width * kind.itemsize
        stride = self.tree["bufferViews"][place["bufferView"]].get("byteStride") or size
        if offset < 0 or stride < size or offset + (count - 1) * stride + size > len(content):
            raise Fault(f"an accessor's {count:,} rows do not fit its buffer view")
        return np.ndarray((count, width), kind, content, offset, (stride, kind.itemsize))


def is_binary(output: Output) -> bool:
    return output.path.suffix.lower() == ".glb"


def parse(content: bytes, fetch: Callable[[str], bytes | None]) -> Document:
    """The document in a `.gltf` or `.glb` file. `fetch` gives the content of a buffer's own file."""
    chunks = _chunks(content) if content.startswith(b"glTF") else {b"JSON": content}
    try:
        tree = json.loads(chunks.get(b"JSON", b""))
    except ValueError as error:
        raise Fault(f"it is neither GLB nor whole JSON ({error})") from error
    _check_support(tree)
    blob, starts, contents = bytearray(), dict[bytes, int](), []
    for buffer in (buffers := tree.get("buffers", [])):
        data = chunks.get(b"BIN\0", b"") if buffer.get("uri") is None else _buffer(buffer["uri"], fetch)
        if not 0 <= buffer["byteLength"] <= len(data):
            raise cut_short("a buffer")
        contents.append(data)
    for buffer, data in sorted(zip(buffers, contents, strict=True), key=lambda pair: -pair[0]["byteLength"]):
        if data not in starts:  # many buffers may name one file
            starts[data] = _append(blob, data[: buffer["byteLength"]])
    for view in tree.get("bufferViews", []):
        buffer, data, offset = buffers[view["buffer"]], contents[view["buffer"]], view.get("byteOffset", 0)
        if not 0 <= offset <= offset + view["byteLength"] <= buffer["byteLength"]:
            raise Fault("a buffer view does not fit its buffer")
        view.update(buffer=0, byteOffset=starts[data] + offset)
    external = any(not (each.get("uri") or "data:").startswith("data:") for each in buffers)
    document = Document(tree, blob, external, len(chunks[b"JSON"]) + len(blob))
    if draco.EXTENSION in (*tree.get("extensionsUsed", ()), *tree.get("extensionsRequired", ())):
        draco.decompress(document)
    return document


def _check_support(tree: Json) -> None:
    if not str(tree["asset"]["version"]).startswith("2.") or tree["asset"].get("minVersion", "2.0") != "2.0":
        raise Fault("it is not glTF 2.0", "export it as that")
    if used := _COMPRESSIONS.intersection(tree.get("extensionsUsed", ())):
        raise Fault(f"its meshes are compressed with {min(used)}", "export it without compression")
    if needed := [name for name in tree.get("extensionsRequired", ()) if not _HARMLESS.match(name)]:
        raise Fault(f"it requires the extension {needed[0][:60]!r}", "export it without that")
    if any(type(each["count"]) is not int or each["count"] < 0 for each in tree.get("accessors", ())):
        raise Fault("an accessor's count is negative or not a whole number")


def embedded(uri: str) -> bytes | None:
    """The content of a data URI; None for any other."""
    return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else None


def _buffer(uri: str, fetch: Callable[[str], bytes | None]) -> bytes:
    content = embedded(uri)
    if content is None and uri.lower().endswith(_BUFFER_SUFFIXES):
        content = fetch(unquote(uri))
    if not content:
        raise Fault(f"its buffer {uri[:80]!r} is not a .bin file in its folder", "put it there, or use GLB")
    return content


def _chunks(content: bytes) -> dict[bytes, bytes]:
    length = int.from_bytes(content[8:12], "little")
    if len(content) < max(length, 20):
        raise cut_short("its data")
    chunks: dict[bytes, bytes] = {}
    start = 12
    while start + 8 <= length and len(chunks) < 2:
        size, kind = struct.unpack_from("<I4s", content, start)
        chunks.setdefault(kind, content[start + 8 : start + 8 + size])
        start += 8 + size
    return chunks


def _chunk(kind: bytes, content: bytes, padding: bytes) -> bytes:
    content += padding * (-len(content) % 4)
    return struct.pack("<I4s", len(content), kind) + content


def _append(blob: bytearray, content: bytes) -> int:
    """Add content at the next multiple of four bytes, and give that offset."""
    blob.extend(bytes(-len(blob) % 4))
    blob.extend(content)
    return len(blob) - len(content)


def _bounds(values: Floats) -> Json:
    columns = np.ascontiguousarray(values.T, np.float32)
    return {"min": columns.min(axis=1).tolist(), "max": columns.max(axis=1).tolist()}
