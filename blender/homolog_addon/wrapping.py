"""Wrap: the template gets a shape key that lays it on the scan."""

from pathlib import Path

import bpy
import numpy as np

from . import meshes
from .files import read_ply_points
from .jobs import Refusal, Task
from .landmarks import landmark_arguments


def wrap(template_object: bpy.types.Object, scan_object: bpy.types.Object, folder: Path) -> Task:
    meshes.shape_keys(template_object)  # refuses absolute keys before the long work
    template, scan = meshes.snapshot(template_object), meshes.snapshot_with_modifiers(scan_object)
    template.write(folder / "template.ply", template.rest)
    scan.write(folder / "scan.ply", scan.rest)
    options = landmark_arguments(folder, template, scan)
    if name := bpy.context.scene.homolog.free_group:
        if name not in template_object.vertex_groups:
            raise Refusal(f"{template.name} has no vertex group {name}. Choose another as Free, or clear it.")
        weights = meshes.group_weights(template_object)[:, template_object.vertex_groups[name].index]
        np.save(folder / "mask.npy", (weights >= 0.5).astype(int))
        options += ["--mask", "mask.npy"]

    failed = yield ["wrap", "template.ply", "scan.ply", "-o", "wrapped.ply", "--map", "map.npz", *options]

    item = template.current()
    for earlier in meshes.shape_keys(item):
        if earlier.name.startswith(meshes.WRAP_KEY):
            earlier.value = 0  # two wraps would add up
    offsets = template.local(read_ply_points(folder / "wrapped.ply", len(template.rest)) - template.rest)
    meshes.add_shape_key(item, meshes.WRAP_KEY + "failed on " * failed + scan.name, offsets).value = 1
    with np.load(folder / "map.npz") as stored:
        meshes.add_confidence(item, stored["forward_confidence"])


def is_wrapped_on(item: bpy.types.Object, other: bpy.types.Object) -> bool:
    """Whether the object is shown with its wrap on the other."""
    keys = item.data.shape_keys.key_blocks if item.data.shape_keys else ()
    name = meshes.WRAP_KEY + other.name
    return any(
        name in (key.name, key.name.rpartition(".")[0]) and key.value == 1 and not key.mute for key in keys
    )
