"""The meshes that a glTF scene shows, and the order in which their vertices are numbered."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.io.faults import Fault, check_vertex_count
from homolog.io.shapes.gltf.document import Document, Json
from homolog.io.shapes.gltf.nodes import scene_matrices, world_matrices
from homolog.io.shapes.polygons import strip_triangles

POINTS, TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_PRIMITIVE_BYTES = 4096  # what one counts for, however few its vertices


@dataclass(frozen=True, eq=False)
class Part:
    """One position accessor as one node shows it.

    Attributes:
        primitives: those of the node's mesh that use the accessor.
        node: its index; in a file without nodes, the mesh's.
        matrix: (4, 4) the node's transform. For a skinned mesh, which ignores that, the identity.
        rows: where its vertices lie among the shape's.
        skin: the index of the skin that holds it, if one does.
        joints: (b, 4, 4) for each joint of that skin, its transform times its inverse bind matrix.
    """

    primitives: list[Json]
    node: int
    matrix: Floats
    rows: slice
    skin: int | None = None
    joints: Floats | None = None

    def positions(self, document: Document) -> Floats:
        """(n, 3) as they are stored."""
        return document.array(self.primitives[0]["attributes"]["POSITION"])

    def vertices(self, document: Document) -> Floats:
        """(n, 3) where a viewer draws them."""
        local, frames = self.positions(document), self.frames(document)
        return local if np.array_equal(frames, np.eye(4)) else placed(frames, local)

    def frames(self, document: Document) -> Floats:
        """From the accessor's frame to the scene's: (4, 4), or (n, 4, 4) if joints bend the part."""
        if self.joints is None:
            return self.matrix
        if (self.joints == self.joints[0]).all():
            return self.joints[0]
        bones, shares = self.influences(document)
        shares[~shares.any(axis=1), 0] = 1
        frames = np.zeros((len(bones), 4, 4))
        for column, share in zip(bones.T, shares.T / shares.sum(axis=1), strict=True):
            frames += share[:, None, None] * self.joints[column]
        return frames

    def influences(self, document: Document) -> tuple[Indices, Floats]:
        """(n, 4 × sets) the joints of the skin that hold each vertex, and their weights."""
        assert self.joints is not None
        attributes = self.primitives[0]["attributes"]
        sets = range(sum(name.startswith("JOINTS_") for name in attributes))
        bones, shares = (
            np.hstack([document.array(attributes[f"{name}_{number}"]) for number in sets])
            for name in ("JOINTS", "WEIGHTS")
        )
        shares, known = np.where(shares > 0, shares, 0.0), (bones >= 0) & (bones < len(self.joints))
        if shares[~known].any() or not np.isfinite(shares).all():
            raise Fault("a vertex has an infinite weight, or a joint that its skin lacks")
        return np.where(known, bones, 0).astype(np.int64), shares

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


def applied(matrices: Floats, vectors: Floats) -> Floats:
    """(..., 3) directions after the linear part of one matrix, or of one each."""
    linear = matrices[..., :3, :3]
    return vectors @ linear.T if linear.ndim == 2 else np.einsum("...ij,...j->...i", linear, vectors)


def placed(matrices: Floats, points: Floats) -> Floats:
    """(..., 3) points after one (4, 4) transform, or one each."""
    return applied(matrices, points) + matrices[..., :3, 3]


def inverse(matrices: Floats) -> Floats:
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError as error:
        raise Fault(
            "a node or a joint has a scale of zero", "remove that part, or save in another format"
        ) from error


def inverse_binds(document: Document, skin: Json) -> Floats:
    """(b, 4, 4) from the stored positions to each joint's frame."""
    count = len(skin["joints"])
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (count, 1, 1))
    return document.array(skin["inverseBindMatrices"])[:count].reshape(count, 4, 4).transpose(0, 2, 1)


def parts_of(document: Document) -> list[Part]:
    """The parts in the order of the file's nodes, and within a node in the order of its primitives."""
    tree, parts, n_vertices = document.tree, [], 0
    world = cache(lambda: world_matrices(tree["nodes"]))

    joints = cache(lambda index: _joint_matrices(document, tree["skins"][index], world()))
    for index, node, matrix in _shown_nodes(tree):
        for position, primitives in _by_position(tree["meshes"][node["mesh"]]).items():
            start, n_vertices = n_vertices, n_vertices + tree["accessors"][position]["count"]
            skin = node.get("skin") if "JOINTS_0" in primitives[0]["attributes"] else None
            rows = slice(start, n_vertices)
            parts.append(Part(primitives, index, matrix, rows, skin, None if skin is None else joints(skin)))
    if not n_vertices:
        raise Fault("its scene has no vertices", "export it with a mesh")
    return parts


def check_size(document: Document) -> None:
    """Refuse a scene that copies of meshes, or views that overlap, would make far larger than its file."""
    tree, n_vertices, size = document.tree, 0, 0
    for image in tree.get("images", []):
        size += tree["bufferViews"][image["bufferView"]]["byteLength"] if "bufferView" in image else 0
    for _, node, _ in _shown_nodes(tree):
        mesh = tree["meshes"][node["mesh"]]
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


def _joint_matrices(document: Document, skin: Json, world: dict[int, Floats]) -> Floats:
    """The `Part.joints`. Most skins rest as they were bound, and then only rounding would move a vertex."""
    bones = np.array([world[joint] for joint in skin["joints"]])
    matrices = bones @ inverse_binds(document, skin)
    rounding = 1e-6 * np.array([1, 1, 1, np.abs(bones[:, :3, 3]).max()])
    matrices[(np.abs(matrices - np.eye(4)) <= rounding)[:, :3].all(axis=(1, 2))] = np.eye(4)
    return matrices


def _by_position(mesh: Json) -> dict[int, list[Json]]:
    """A mesh's primitives, by their position accessor. One that has none is not shown."""
    groups: dict[int, list[Json]] = {}
    for primitive in mesh["primitives"]:
        if (position := primitive["attributes"].get("POSITION")) is not None:
            groups.setdefault(position, []).append(primitive)
    return groups


def per_vertex(document: Document, parts: list[Part], *names: str, fill: float) -> Floats | None:
    """(n, 3) values of an attribute of those names, with `fill` where it is absent; None if all lack it."""
    values = None
    for part in parts:
        done: set[int] = set()
        for primitive in part.primitives:
            index = next(
                (primitive["attributes"][name] for name in names if name in primitive["attributes"]), None
            )
            if index is not None and index not in done:
                values = np.full((parts[-1].rows.stop, 3), fill) if values is None else values
                rows = part.triangles(document, primitive).ravel() if done else slice(None)
                values[part.rows][rows] = document.array(index)[rows, :3]
                done.add(index)
    return values


def _shown_nodes(tree: Json) -> list[tuple[int, Json, Floats]]:
    """Each node that has a mesh, with its index and the `Part.matrix`."""
    nodes = tree.get("nodes") or [{"mesh": index} for index in range(len(tree.get("meshes", [])))]
    matrices = scene_matrices(tree, nodes)
    return [
        (index, nodes[index], np.eye(4) if "skin" in nodes[index] else matrices[index])
        for index in sorted(matrices)
        if "mesh" in nodes[index]
    ]
