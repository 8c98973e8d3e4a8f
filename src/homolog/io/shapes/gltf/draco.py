"""Primitives that are compressed with Draco, made into ordinary ones."""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.errors import SettingsError
from homolog.extras import require
from homolog.io.faults import Fault, check_vertex_count

if TYPE_CHECKING:
    from homolog.io.shapes.gltf.document import Document, Json

EXTENSION = "KHR_draco_mesh_compression"
# Of Draco's signed and unsigned 8-bit and 16-bit types. The decoder may hand them over in a wider one.
_LARGEST = {1: 127, 2: 255, 3: 32767, 4: 65535}


def decompress(document: "Document") -> None:
    """Give each compressed primitive plain accessors, numbered as the decoder numbers its vertices.

    A file that also holds them uncompressed needs no decoder.
    """
    tree = document.tree
    decoded = cache(lambda view: _decoded(bytes(document.view(view))))

    @cache
    def attribute(view: int, number: int, name: str, old: int) -> int:
        values = _values(decoded(view), number, normalized=tree["accessors"][old].get("normalized", False))
        document.check_unpacked(len(document.blob) + 4 * values.size)
        return document.add_attribute(values.astype(np.uint16 if name.startswith("JOINTS_") else float))

    indices = cache(lambda view: document.add_indices(decoded(view).faces))
    for primitive in (each for mesh in tree.get("meshes", []) for each in mesh["primitives"]):
        packed, attributes = _pop_extension(primitive), primitive["attributes"]
        if not packed or all(
            "bufferView" in tree["accessors"][attributes[name]] for name in packed["attributes"]
        ):
            continue
        view = packed["bufferView"]
        check_vertex_count(max(tree["accessors"][index]["count"] for index in attributes.values()))
        for name, number in packed["attributes"].items():
            attributes[name] = attribute(view, number, name, attributes[name])
        if hasattr(decoded(view), "faces"):  # a cloud has none
            primitive.update(indices=indices(view), mode=4)
    for key in ("extensionsUsed", "extensionsRequired"):
        if others := [name for name in tree.pop(key, ()) if name != EXTENSION]:
            tree[key] = others


def _pop_extension(primitive: "Json") -> "Json | None":
    extensions = primitive.pop("extensions", {})
    packed = extensions.pop(EXTENSION, None)
    primitive.update({"extensions": extensions} if extensions else {})
    return packed


def _decoded(content: bytes) -> Any:
    try:
        draco = require("DracoPy", extra="draco", purpose="its Draco compression")
    except SettingsError as error:
        raise Fault(*str(error).removesuffix(".").split("; ", 1)) from error
    try:
        return draco.decode(content)
    except (draco.FileTypeException, TypeError, ValueError, RuntimeError) as error:
        raise Fault("a mesh that is compressed with Draco cannot be decoded") from error


def _values(mesh: Any, number: int, *, normalized: bool) -> np.ndarray:
    if (attribute := mesh.get_attribute_by_unique_id(number)) is None:
        raise Fault(f"a mesh that is compressed with Draco lacks its attribute {number}")
    values = attribute["data"]
    if not normalized or attribute["data_type"] not in _LARGEST:
        return values
    return np.maximum(values / _LARGEST[attribute["data_type"]], -1)
