"""The tree of a glTF file's nodes, and their transforms."""

import numpy as np

from homolog.arrays import Floats
from homolog.io.faults import Fault
from homolog.io.shapes.gltf.document import Json
from homolog.io.shapes.motions import closest_turns

POSE = ("translation", "rotation", "scale")


def scene_matrices(tree: Json, nodes: list[Json]) -> dict[int, Floats]:
    """The transform of each node of the default scene, or of all if there is none. Parents come first."""
    if tree.get("scenes") and tree.get("nodes"):
        return _matrices(nodes, set(tree["scenes"][tree.get("scene", 0)].get("nodes", [])))
    return world_matrices(nodes)


def world_matrices(nodes: list[Json]) -> dict[int, Floats]:
    """The transform of every node, in a scene or not. Parents come first."""
    return _matrices(nodes, set(range(len(nodes))) - parent_nodes(nodes).keys())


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


def set_translation(node: Json, place: Floats) -> None:
    if "matrix" in node:
        node["matrix"][12:15] = place.tolist()
    elif place.any() or "translation" in node:
        node["translation"] = place.tolist()


def rest_pose(node: Json) -> Json:
    """A node's translation, rotation and scale, even if it has a matrix instead."""
    matrix = local_matrix(node)
    return closest_pose(matrix, np.array(node.get("scale", np.linalg.norm(matrix[:3, :3], axis=0)), float))


def closest_pose(matrix: Floats, scale: Floats | None = None) -> Json:
    """The translation and rotation that, with that scale or its mirror image, come closest to a matrix.

    The scale is by default the matrix's own.
    """
    from scipy.spatial.transform import Rotation

    scale = np.linalg.norm(matrix[:3, :3], axis=0) if scale is None else scale
    if np.linalg.det(matrix[:3, :3] * scale) < 0:
        scale = scale * (-1, 1, 1)
    values = (
        matrix[:3, 3],
        Rotation.from_matrix(closest_turns(matrix[:3, :3] * np.sign(scale))).as_quat(),
        scale,
    )
    return {name: value.tolist() for name, value in zip(POSE, values, strict=True)}


def parent_nodes(nodes: list[Json]) -> dict[int, int]:
    return {child: number for number, node in enumerate(nodes) for child in node.get("children", [])}


def ancestors(above: dict[int, int], node: int) -> list[int]:
    """Nearest first, given the `parent_nodes`."""
    line: list[int] = []
    while node in above and len(line) <= len(above):
        line.append(node := above[node])
    return line


def is_free(tree: Json, index: int) -> bool:
    """Whether a node's transform may change: no animation sets it, and it is no joint, camera or light."""
    targets = (each["target"] for animation in tree.get("animations", []) for each in animation["channels"])
    return not (
        tree["nodes"][index].keys() & {"camera", "extensions"}
        or any(index in skin["joints"] for skin in tree.get("skins", []))
        or any(target.get("node") == index and target["path"] in POSE for target in targets)
    )


def add_parent(tree: Json, index: int) -> int:
    """Put a new node between a node and whatever holds it, and give its index."""
    number = len(tree["nodes"])
    for holders, key in ((tree["nodes"], "children"), (tree.get("scenes", []), "nodes")):
        for holder in holders:
            if index in holder.get(key, ()):
                holder[key] = [number if each == index else each for each in holder[key]]
    tree["nodes"].append({"children": [index]})
    return number


def _matrices(nodes: list[Json], roots: set[int]) -> dict[int, Floats]:
    matrices: dict[int, Floats] = {}
    pending: list[tuple[int, Floats]] = [(root, np.eye(4)) for root in roots]
    while pending:
        index, parent = pending.pop()
        if index in matrices:
            raise Fault(f"node {index} is reached twice, so the nodes are not a tree")
        matrices[index] = parent @ local_matrix(nodes[index])
        pending += [(child, matrices[index]) for child in nodes[index].get("children", [])]
    return matrices
