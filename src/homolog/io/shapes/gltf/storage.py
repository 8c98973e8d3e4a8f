"""Giving attributes new values without touching anything else that uses their accessors or their bytes."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from homolog.arrays import Floats
from homolog.io.shapes.gltf.document import Document, Json


class Storage:
    """Knows what uses each accessor of a document, and which bytes each lies on."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._users = Counter(_accessors_in_use(document.tree))
        self._starts, self._ends, self._strides, self._sizes = np.array([*_footprints(document)]).T

    def update(self, tables: list[Json], name: str, change: Callable[[Floats], Floats]) -> None:
        """Change the (n, k) values of an attribute, in those of the tables that have it.

        Of all that share an accessor, the last keeps it and the others get new ones.
        """
        document, tables = self.document, [table for table in tables if name in table]
        for old in sorted({table[name] for table in tables}):
            own, before = [table for table in tables if table[name] == old], document.array(old)
            if np.array_equal(values := change(before), before):
                continue
            self._users[old] -= len(own)
            if not self._users[old] and document.is_plain(old) and not self._shares_bytes(old):
                document.overwrite(old, values)
                continue
            is_sparse = "bufferView" not in document.tree["accessors"][old]
            new = document.add_sparse(values) if is_sparse else document.add_attribute(values)
            if not self._users[old]:
                document.tree["accessors"][old], new = document.tree["accessors"].pop(), old
            for table in own:
                table[name] = new

    def _shares_bytes(self, index: int) -> bool:
        start, stride, size = self._starts[index], self._strides[index], self._sizes[index]
        near = np.flatnonzero((self._starts < self._ends[index]) & (self._ends > start))
        near = near[near != index]
        offsets = (self._starts[near] - start) % stride
        interleaved = (
            (self._strides[near] == stride) & (offsets >= size) & (offsets + self._sizes[near] <= stride)
        )
        return not interleaved.all()


def _accessors_in_use(tree: Json) -> Iterator[int]:
    for primitive in (each for mesh in tree["meshes"] for each in mesh["primitives"]):
        for table in (primitive["attributes"], *primitive.get("targets", [])):
            yield from table.values()
    for animation in tree.get("animations", []):
        yield from (sampler["output"] for sampler in animation["samplers"])
    for node in tree.get("nodes", []):
        yield from (
            node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {}).values()
        )


def _footprints(document: Document) -> Iterator[tuple[int, int, int, int]]:
    """The start, end, stride and row size of each accessor, and then of each view that has another use."""
    tree, views = document.tree, document.tree.get("bufferViews", [])
    whole = set(range(len(views))) - {each.get("bufferView") for each in tree["accessors"]}
    whole |= {image["bufferView"] for image in tree.get("images", []) if "bufferView" in image}
    for index, accessor in enumerate(tree["accessors"]):
        whole |= {
            accessor["sparse"][key]["bufferView"] for key in ("indices", "values") if "sparse" in accessor
        }
        view, size = (
            views[accessor["bufferView"]] if "bufferView" in accessor else {},
            document.row_bytes(index),
        )
        start, stride = (
            view.get("byteOffset", 0) + accessor.get("byteOffset", 0),
            view.get("byteStride") or size,
        )
        yield start, start + (accessor["count"] - 1) * stride + size if view else 0, stride, size
    for view in (views[index] for index in whole):
        yield view["byteOffset"], view["byteOffset"] + view["byteLength"], 0, 0
