"""Transfer: a receiver gets a giver's UVs, vertex groups, shape keys or colours."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from . import meshes
from .files import read_obj_uv
from .jobs import Refusal, Task
from .landmarks import landmark_arguments
from .meshes import Snapshot
from .wrapping import is_wrapped_on

MOST_UV_MAPS = 8  # Blender's limit


@dataclass(frozen=True)
class Cargo:
    """One kind of data: the options of `homolog transfer` that carry it, and what adds it to the receiver."""

    options: list[str]
    deliver: Callable[[bpy.types.Object], None]


def transfer(receiver_object: bpy.types.Object, giver_object: bpy.types.Object, folder: Path) -> Task:
    chosen = bpy.context.scene.homolog
    giver, receiver = meshes.snapshot(giver_object), meshes.snapshot(receiver_object)
    cargoes = [pack(giver, receiver, folder) for name, pack in _PACKERS.items() if getattr(chosen, name)]
    if not cargoes:
        raise Refusal("Nothing is chosen. Tick what to transfer.")
    uv = meshes.array(giver_object.data.uv_layers.active.uv, "vector", 2) if chosen.uvs else None
    if (
        chosen.aligned
        or is_wrapped_on(giver_object, receiver_object)
        or is_wrapped_on(receiver_object, giver_object)
    ):
        route, confidence = _overlay(giver, receiver, uv, folder), None
    else:
        route, confidence = yield from _match(giver, receiver, uv, folder)
    for cargo in cargoes:
        yield ["transfer", *route, *cargo.options]

    item = receiver.current()
    for cargo in cargoes:
        cargo.deliver(item)
    if confidence is not None:
        meshes.add_confidence(item, confidence)
    item.data.update()


def _match(
    giver: Snapshot, receiver: Snapshot, uv: np.ndarray | None, folder: Path
) -> Generator[list[str], bool, tuple[list[str], np.ndarray]]:
    """Match the shapes at rest. Returns the arguments of `transfer`, and the receiver's (n,) confidence."""
    giver.write(folder / "giver.ply", giver.rest, uv=uv)
    receiver.write(folder / "receiver.ply", receiver.rest)
    yield [
        "match",
        "giver.ply",
        "receiver.ply",
        "-o",
        "map.npz",
        *landmark_arguments(folder, giver, receiver),
    ]
    with np.load(folder / "map.npz") as stored:
        return ["map.npz", "giver.ply", "receiver.ply"], stored["backward_confidence"]


def _overlay(giver: Snapshot, receiver: Snapshot, uv: np.ndarray | None, folder: Path) -> list[str]:
    """The arguments of `transfer` for shapes that lie on each other as they are shown.

    The one that is further from rest is given as a wrap of its rest shape, which is the frame of its keys.
    """
    reverse = np.abs(receiver.shown - receiver.rest).mean() > np.abs(giver.shown - giver.rest).mean()
    giver.write(folder / "giver.ply", giver.shown if reverse else giver.rest, uv=uv)
    receiver.write(folder / "receiver.ply", receiver.rest if reverse else receiver.shown)
    moved, names = (receiver, ["receiver", "giver"]) if reverse else (giver, ["giver", "receiver"])
    moved.write(folder / f"{names[0]}_as_shown.ply", moved.shown)
    return [f"{names[0]}_as_shown.ply", *(f"{name}.ply" for name in names), *["--reverse"] * int(reverse)]


def _uvs(giver: Snapshot, receiver: Snapshot, folder: Path) -> Cargo:
    if (layer := giver.current().data.uv_layers.active) is None:
        raise _lack(giver, "UV map")
    if len(receiver.current().data.uv_layers) >= MOST_UV_MAPS:
        raise Refusal(f"{receiver.name} has as many UV maps as Blender allows. Remove one.")
    name = layer.name

    def deliver(item: bpy.types.Object) -> None:
        uv = read_obj_uv(folder / "uv.obj").astype(np.float32)
        item.data.uv_layers.new(name=name, do_init=False).uv.foreach_set("vector", uv.ravel())

    return Cargo(["--texture", "uv-only", "-o", "uv.obj"], deliver)


def _vertex_groups(giver: Snapshot, receiver: Snapshot, folder: Path) -> Cargo:
    if not (names := giver.current().vertex_groups.keys()):
        raise _lack(giver, "vertex groups")
    options, carried = _as_weights(meshes.group_weights(giver.current()), folder, "groups")

    def deliver(item: bpy.types.Object) -> None:
        for name, weights in zip(names, carried().T, strict=True):
            meshes.add_group(item, name, weights)

    return Cargo(options, deliver)


def _colors(giver: Snapshot, receiver: Snapshot, folder: Path) -> Cargo:
    mesh = giver.current().data
    if (colors := meshes.vertex_colors(mesh, "color")) is None:
        raise _lack(giver, "color attribute")
    name, (options, carried) = meshes.color_attribute(mesh).name, _as_weights(colors, folder, "colors")
    return Cargo(options, lambda item: meshes.add_colors(item, name, carried()))


def _shape_keys(giver: Snapshot, receiver: Snapshot, folder: Path) -> Cargo:
    meshes.shape_keys(receiver.current())  # refuses absolute keys before the long work
    keys = [key for key in meshes.shape_keys(giver.current()) if not key.name.startswith(meshes.WRAP_KEY)]
    if not keys:
        raise _lack(giver, "shape keys")
    weights, groups = meshes.group_weights(giver.current()), giver.current().vertex_groups

    def offsets(key: bpy.types.ShapeKey) -> np.ndarray:
        moves = meshes.array(key.data, "co", 3) - meshes.array(key.relative_key.data, "co", 3)
        share = weights[:, [groups[key.vertex_group].index]] if key.vertex_group in groups else 1
        return share * moves @ giver.matrix[:3, :3].T

    np.save(folder / "keys.npy", np.hstack([offsets(key) for key in keys]))
    sliders = [(key.name, key.slider_min, key.slider_max) for key in keys]

    def deliver(item: bpy.types.Object) -> None:
        carried = np.hsplit(np.load(folder / "carried_keys.npy"), len(sliders))
        for (name, low, high), moves in zip(sliders, carried, strict=True):
            key = meshes.add_shape_key(item, name, receiver.local(moves))
            key.slider_min, key.slider_max = low, high

    return Cargo(["--offsets", "keys.npy", "-o", "carried_keys.npy"], deliver)


def _as_weights(values: np.ndarray, folder: Path, name: str) -> tuple[list[str], Callable[[], np.ndarray]]:
    """Options that carry (n, d) values, none negative, and a function that reads the result.

    Unlike a field, weights leave no vertex without a value. The command makes each row sum to one, so one
    more column gives all rows the same sum.
    """
    values = np.maximum(values, 0)
    total = values.sum(axis=1).max() + 1
    np.save(folder / f"{name}.npy", np.column_stack([values, total - values.sum(axis=1)]))
    options = ["--weights", f"{name}.npy", "-o", f"carried_{name}.npy"]
    return options, lambda: total * np.load(folder / f"carried_{name}.npy")[:, :-1]


def _lack(giver: Snapshot, what: str) -> Refusal:
    return Refusal(f"{giver.name} has no {what} to give. Untick that, or select the receiving mesh last.")


_PACKERS = {"uvs": _uvs, "vertex_groups": _vertex_groups, "shape_keys": _shape_keys, "colors": _colors}
