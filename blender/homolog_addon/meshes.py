"""Reading a mesh object's arrays, and adding to it. Nothing that the object already has is replaced."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from .files import write_ply
from .jobs import Refusal

WRAP_KEY = "Homolog wrap: "  # how the name of a wrap's shape key starts
CONFIDENCE = "Homolog confidence"


def array(
    items: bpy.types.bpy_prop_collection, name: str, *width: int, kind: type = np.float32
) -> np.ndarray:
    """(len(items), *width) one property of each item."""
    values = np.empty((len(items), *width), kind)
    items.foreach_get(name, values.ravel())
    return values


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An object when a job began. Undo frees objects, so none is held while a command runs.

    Attributes:
        matrix: (4, 4) from its own frame to the world's.
        rest: (n, 3) its vertices in the world, with no shape key, pose or modifier.
        shown: (n, 3) the same with its shape keys and its pose.
        sizes, corners: the number of corners of each polygon, and the vertex of each corner.
        colors: (n, 3) sRGB, or None.
    """

    name: str
    uid: int
    matrix: np.ndarray
    rest: np.ndarray
    shown: np.ndarray
    sizes: np.ndarray
    corners: np.ndarray
    colors: np.ndarray | None

    def write(self, path: Path, points: np.ndarray, *, uv: np.ndarray | None = None) -> None:
        write_ply(path, points, self.sizes, self.corners, colors=self.colors, uv=uv)

    def owner(self) -> bpy.types.Object | None:
        """The object now, under whatever name."""
        return next((each for each in bpy.data.objects if each.session_uid == self.uid), None)

    def current(self) -> bpy.types.Object:
        """The object now, if a result still fits it."""
        found = self.owner()
        if (
            found is None
            or len(found.data.vertices) != len(self.rest)
            or not np.array_equal(array(found.data.loops, "vertex_index", kind=np.int32), self.corners)
        ):
            raise Refusal(f"{self.name} was removed or remeshed while Homolog worked on it. Run it again.")
        return found

    def local(self, offsets: np.ndarray) -> np.ndarray:
        """(n, 3) offsets in the world, in the object's own frame."""
        return offsets @ np.linalg.inv(self.matrix[:3, :3]).T


def snapshot(item: bpy.types.Object) -> Snapshot:
    """The object's own vertices, which can take a result."""
    posed = item.copy()
    bpy.context.scene.collection.objects.link(posed)
    try:
        for modifier in [each for each in posed.modifiers if each.type != "ARMATURE"]:
            posed.modifiers.remove(modifier)
        shown = array(_evaluated(posed).vertices, "co", 3)
    finally:
        bpy.data.objects.remove(posed)
    keys = item.data.shape_keys
    return _snapshot(
        item, item.data, array(keys.reference_key.data if keys else item.data.vertices, "co", 3), shown
    )


def snapshot_with_modifiers(item: bpy.types.Object) -> Snapshot:
    """The object as the viewport shows it."""
    mesh = _evaluated(item)
    return _snapshot(item, mesh, *[array(mesh.vertices, "co", 3)] * 2)


def _evaluated(item: bpy.types.Object) -> bpy.types.Mesh:
    return item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def _snapshot(item: bpy.types.Object, mesh: bpy.types.Mesh, *points: np.ndarray) -> Snapshot:
    matrix, colors = np.array(item.matrix_world), vertex_colors(mesh, "color_srgb")
    if not len(mesh.vertices) or np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise Refusal(f"{item.name} has no vertices, or is scaled to zero. Select another mesh.")
    return Snapshot(
        item.name,
        item.session_uid,
        matrix,
        *(each @ matrix[:3, :3].T + matrix[:3, 3] for each in points),
        array(mesh.polygons, "loop_total", kind=np.int32),
        array(mesh.loops, "vertex_index", kind=np.int32),
        None if colors is None else colors[:, :3].clip(0, 1),
    )


def color_attribute(mesh: bpy.types.Mesh) -> bpy.types.Attribute | None:
    """The active color attribute, or else the first, leaving out those that hold a confidence."""
    candidates = (mesh.color_attributes.active_color, *mesh.color_attributes)
    return next((each for each in candidates if each and not each.name.startswith(CONFIDENCE)), None)


def vertex_colors(mesh: bpy.types.Mesh, space: str) -> np.ndarray | None:
    """(n, 4) the `color_attribute` at each vertex. `space` is "color" for linear values, or "color_srgb"."""
    if (attribute := color_attribute(mesh)) is None:
        return None
    colors = array(attribute.data, space, 4)
    if attribute.domain == "POINT":
        return colors
    corners, count = array(mesh.loops, "vertex_index", kind=np.int32), len(mesh.vertices)
    sums = np.column_stack([np.bincount(corners, channel, count) for channel in colors.T])
    return sums / np.maximum(np.bincount(corners, minlength=count), 1)[:, None]


def group_weights(item: bpy.types.Object) -> np.ndarray:
    """(n, groups)."""
    weights = np.zeros((len(item.data.vertices), len(item.vertex_groups)), np.float32)
    for vertex in item.data.vertices:
        for member in vertex.groups:
            if member.group < weights.shape[1]:  # meshes can keep the weights of groups that are gone
                weights[vertex.index, member.group] = member.weight
    return weights


def shape_keys(item: bpy.types.Object) -> list[bpy.types.ShapeKey]:
    """All but the basis."""
    keys = item.data.shape_keys
    if keys and not keys.use_relative:
        raise Refusal(f"{item.name} has absolute shape keys. Tick Relative under Shape Keys.")
    return list(keys.key_blocks)[1:] if keys else []


def add_shape_key(item: bpy.types.Object, name: str, offsets: np.ndarray) -> bpy.types.ShapeKey:
    """A key that moves the basis by (n, 3) offsets in the object's own frame. Its value is 0."""
    basis = item.data.shape_keys.reference_key if item.data.shape_keys else item.shape_key_add(name="Basis")
    key = item.shape_key_add(name=name, from_mix=False)
    key.data.foreach_set("co", (array(basis.data, "co", 3) + offsets).astype(np.float32).ravel())
    key.value = 0
    return key


def add_colors(item: bpy.types.Object, name: str, colors: np.ndarray) -> None:
    """A color attribute of (n, 4) linear values. It becomes the active one only if there was none."""
    attributes = item.data.color_attributes
    added = attributes.new(name, "FLOAT_COLOR", "POINT")
    added.data.foreach_set("color", colors.astype(np.float32).ravel())
    if attributes.active_color is None:
        attributes.active_color = added


def add_confidence(item: bpy.types.Object, confidence: np.ndarray) -> None:
    """(n,) values as greys, from black for none to white."""
    add_colors(item, CONFIDENCE, np.column_stack([*[confidence] * 3, np.ones(len(confidence))]))


def add_group(item: bpy.types.Object, name: str, weights: np.ndarray) -> None:
    group, members = item.vertex_groups.new(name=name), np.flatnonzero(weights > 1e-4)
    for vertex, weight in zip(members.tolist(), weights[members].tolist(), strict=True):
        group.add([vertex], weight, "REPLACE")
