"""One mesh in many poses, as a GLB file with a morph target for each and an animation that plays them."""

import json
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.files import MAX_FILE_BYTES, write_whole
from homolog.geometry.shape import Shape
from homolog.io.companions import Output
from homolog.io.faults import Fault, blamed_on
from homolog.io.shapes import gltf
from homolog.io.shapes.gltf.builder import build, split_at_seams
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.gltf.moving import separate_instances
from homolog.io.shapes.gltf.scene import Part, applied, inverse, parts_of
from homolog.io.shapes.normals import vertex_normals
from homolog.io.shapes.original import Original


def save_animation(
    shape: Shape, poses: Iterable[Floats], path: Path, *, names: Sequence[str], times: Sequence[float]
) -> None:
    """Write the shape, moving through (n, 3) `poses` at rising `times` in seconds, holding one at a time.

    A shape from a glTF file keeps its nodes and materials. Its own morph targets and animations go.
    """
    with blamed_on(path), tempfile.TemporaryFile(dir=path.parent) as spool:
        document, sources = _still(shape, path)
        parts, clock = parts_of(document), document.add_array(np.array(times)[:, None])
        tail = _Tail(document, spool)
        for pose in poses:
            offsets = (pose - shape.vertices)[sources]
            for part in parts:
                target = {
                    name: tail.add([rows]) for name, rows in _target(document, part, offsets[part.rows])
                }
                for primitive in part.primitives:
                    own = {name: index for name, index in target.items() if name in primitive["attributes"]}
                    primitive.setdefault("targets", []).append(own)
        weights = tail.add(np.eye(1, len(names), row).T for row in range(len(names)))
        _play(document.tree, sorted({part.node for part in parts}), names, clock, weights)
        tail.save(path)


def _still(shape: Shape, path: Path) -> tuple[Document, Indices]:
    """The shape's document with nothing that moves, and the shape's vertex for each of the scene's."""
    if not (isinstance(shape.original, Original) and shape.original.format == "gltf"):
        uv = np.full((len(shape.faces), 3, 2), np.nan) if shape.uv is None else shape.uv
        mapped = np.isfinite(uv).all(axis=(1, 2))
        return build(shape), split_at_seams(len(shape.vertices), shape.faces[mapped], uv[mapped])[0]
    document = gltf.updated(shape, shape.original, Output(path))
    separate_instances(document)
    for entry in (*document.tree["nodes"], *document.tree["meshes"]):
        entry.pop("weights", None)
        for primitive in entry.get("primitives", ()):
            primitive.pop("targets", None)
            primitive["attributes"].pop("TANGENT", None)  # a viewer makes its own for each pose
    return document, np.arange(len(shape.vertices))


def _target(document: Document, part: Part, offsets: Floats) -> Iterator[tuple[str, Floats]]:
    """The attributes of the morph target that moves a part by (n, 3) offsets in the scene."""
    local = applied(inverse(part.frames(document)), offsets)
    yield "POSITION", local
    for table in [each["attributes"] for each in part.primitives if "NORMAL" in each["attributes"]][:1]:
        before, normals = part.positions(document), document.array(table["NORMAL"])
        faces = np.concatenate([part.triangles(document, each) for each in part.primitives])
        yield "NORMAL", vertex_normals(normals, before, Shape(before + local, faces)) - normals


def _play(tree: Json, nodes: list[int], names: Sequence[str], clock: int, weights: int) -> None:
    for node in nodes:
        mesh = tree["meshes"][tree["nodes"][node]["mesh"]]
        extras = mesh["extras"] if isinstance(mesh.get("extras"), dict) else {}
        mesh["extras"] = extras | {"targetNames": list(names)}
    channels = [{"sampler": 0, "target": {"node": node, "path": "weights"}} for node in nodes]
    sampler = {"input": clock, "output": weights, "interpolation": "LINEAR"}
    tree["animations"] = [{"name": "track", "channels": channels, "samplers": [sampler]}]


@dataclass(frozen=True, eq=False)
class _Tail:
    """The end of a document's buffer, which lies on disk. The document's own must grow no more."""

    document: Document
    spool: IO[bytes]

    @property
    def size(self) -> int:
        return len(self.document.blob) + self.spool.tell()

    def add(self, blocks: Iterable[Floats]) -> int:
        """A new accessor for the rows of the blocks, which have one column or three."""
        self.spool.write(bytes(-self.size % 4))
        start, count, bounds = self.size, 0, []
        for block in blocks:
            values = block.astype("<f4", order="C")
            self.spool.write(values.tobytes())
            count += len(values)
            bounds += [values.min(axis=0), values.max(axis=0)]
        view = {"buffer": 0, "byteOffset": start, "byteLength": self.size - start}
        is_attribute = len(bounds[0]) == 3
        accessor = {
            "bufferView": self.document.add(
                "bufferViews", view | ({"target": 34962} if is_attribute else {})
            ),
            "componentType": 5126,
            "count": count,
            "type": "VEC3" if is_attribute else "SCALAR",
            "min": np.min(bounds, axis=0).tolist(),
            "max": np.max(bounds, axis=0).tolist(),
        }
        return self.document.add("accessors", accessor)

    def save(self, path: Path) -> None:
        size = self.size
        text = json.dumps(self.document.tree | {"buffers": [{"byteLength": size}]}, separators=(",", ":"))
        text += " " * (-len(text) % 4)
        if (total := 28 + len(text) + size) >= MAX_FILE_BYTES:
            raise Fault("the animation is over the 4 GB that GLB can hold", "write a folder, or fewer frames")
        with write_whole(path) as stream:
            stream.write(struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON") + text.encode())
            stream.write(struct.pack("<I4s", size, b"BIN\0") + self.document.blob)
            self.spool.seek(0)
            shutil.copyfileobj(self.spool, stream)
