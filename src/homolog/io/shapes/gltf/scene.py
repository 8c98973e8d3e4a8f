"""The meshes that a glTF scene shows, and the order in which their vertices are numbered."""

from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.io.faults import Fault, check_vertex_count
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.polygons import strip_triangles

POINTS, TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_PRIMITIVE_BYTES = 4096  # what one counts for, however few its vertices


@dataclass(frozen=True, eq=False)
class Part:
    """One position accessor as one node shows it.

    Attributes:
        primitives: those of the node's mesh that use the accessor.
        matrix: (4, 4) from the accessor's frame to the scene's.
        rows: where its vertices lie among the shape's.
    """

    primitives: list[Json]
    matrix: Floats
    rows: slice

    def vertices(self, document: Document) -> Floats:
        local = document.array(self.primitives[0]["attributes"]["POSITION"])
        if np.array_equal(self.matrix, np.eye(4)):
            return local
        return local @ self.matrix[:3, :3].T + self.matrix[:3, 3]

    def triangles(self, document: Document, primitive: Json) -> Indices:
        """(f, 3) indices into the part's own vertices. Points and lines give none."""
        count, mode = self.rows.stop - self.rows.start, primitive.get("mode", TRIANGLES)
        indices = document.array(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(count)
        if indices.min(initial=0) < 0 or indices.max(initial=0) >= count:
            raise Fault(f"a primitive uses a vertex that is not among its {count:,}")
        if mode == _STRIP:
            triangles = strip_triangles(indices)
        elif mode == _FAN:
            triangles = np.column_stack([indices[1:-1], indices[2:], indices[:1].repeat(len(indices[2:]))])
        else:
            triangles = (indices if mode == TRIANGLES else indices[:0]).reshape(-1, 3)
        return triangles[:, ::-1] if np.linalg.det(self.matrix) < 0 else triangles


def parts_of(tree: Json) -> list[Part]:
    """The parts in the order of the file's nodes, and within a node in the order of its primitives."""
    parts: list[Part] = []
    n_vertices = 0
    for mesh, matrix in _shown_meshes(tree):
        for position, primitives in _by_position(mesh).items():
            start, n_vertices = n_vertices, n_vertices + tree["accessors"][position]["count"]
            parts.append(Part(primitives, matrix, slice(start, n_vertices)))
    if not n_vertices:
        raise Fault("its scene has no vertices", "export it with a mesh")
    return parts


def check_size(document: Document) -> None:
    """Refuse a scene that copies of meshes, or views that overlap, would make far larger than its file."""
    tree, n_vertices, size = document.tree, 0, 0
    for image in tree.get("images", []):
        size += tree["bufferViews"][image["bufferView"]]["byteLength"] if "bufferView" in image else 0
    for mesh, _ in _shown_meshes(tree):
        size += _PRIMITIVE_BYTES * len(mesh["primitives"])
        for position, primitives in _by_position(mesh).items():
            count = tree["accessors"][position]["count"]
            n_vertices, size = n_vertices + count, size + 24 * count
            for primitive in primitives:
                if any(
                    tree["accessors"][each]["count"] != count for each in primitive["attributes"].values()
                ):
                    raise Fault("the attributes of a primitive differ in length")
                n_indices = tree["accessors"][primitive.get("indices", position)]["count"]
                size += n_indices * (24 if primitive.get("mode") in (_STRIP, _FAN) else 8)
        check_vertex_count(n_vertices)
        document.check_unpacked(size)


def _by_position(mesh: Json) -> dict[int, list[Json]]:
    """A mesh's primitives, by their position accessor. One that has none is not shown."""
    groups: dict[int, list[Json]] = {}
    for primitive in mesh["primitives"]:
        if (position := primitive["attributes"].get("POSITION")) is not None:
            groups.setdefault(position, []).append(primitive)
    return groups


def per_vertex(document: Document, parts: list[Part], attribute: str, fill: float) -> Floats | None:
    """(n, 3) values of an attribute, with `fill` where it is absent; None if no primitive has it."""
    values = None
    for part in parts:
        done: set[int] = set()
        for primitive in part.primitives:
            index = primitive["attributes"].get(attribute)
            if index is not None and index not in done:
                values = np.full((parts[-1].rows.stop, 3), fill) if values is None else values
                rows = part.triangles(document, primitive).ravel() if done else slice(None)
                values[part.rows][rows] = document.array(index)[rows, :3]
                done.add(index)
    return values


def _shown_meshes(tree: Json) -> list[tuple[Json, Floats]]:
    """Each mesh with its transform. A skinned mesh stays in its bind pose, where its node does not count."""
    nodes = tree.get("nodes") or [{"mesh": index} for index in range(len(tree.get("meshes", [])))]
    matrices = world_matrices(tree, nodes)
    return [
        (tree["meshes"][nodes[index]["mesh"]], np.eye(4) if "skin" in nodes[index] else matrices[index])
        for index in sorted(matrices)
        if "mesh" in nodes[index]
    ]


def world_matrices(tree: Json, nodes: list[Json]) -> dict[int, Floats]:
    """The transform of each node of the default scene, or of all nodes if there is no scene."""
    if tree.get("scenes") and tree.get("nodes"):
        roots = set(tree["scenes"][tree.get("scene", 0)].get("nodes", []))
    else:
        roots = set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])}
    matrices: dict[int, Floats] = {}
    pending: list[tuple[int, Floats]] = [(root, np.eye(4)) for root in roots]
    while pending:
        index, parent = pending.pop()
        if index in matrices:
            raise Fault(f"node {index} is reached twice, so the nodes are not a tree")
        matrices[index] = parent @ local_matrix(nodes[index])
        pending += [(child, matrices[index]) for child in nodes[index].get("children", [])]
    return matrices


def local_matrix(node: Json) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    quaternion = np.array(node.get("rotation", [0, 0, 0, 1]), float)
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * np.array(node.get("scale", 1), float)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix
