"""Landmarks: an empty under each of two meshes, both of one name but for Blender's numeric suffix."""

import re
from collections import defaultdict
from itertools import count
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree
from mathutils.interpolate import poly_3d_calc

from .files import write_landmarks
from .jobs import Refusal
from .meshes import Snapshot


def empties(item: bpy.types.Object) -> dict[str, list[bpy.types.Object]]:
    """The object's empties, by their names without a suffix such as .001."""
    found = defaultdict(list)
    for child in item.children:
        if child.type == "EMPTY":
            found[re.sub(r"\.\d{3,}$", "", child.name)].append(child)
    return dict(found)


def add_landmark(item: bpy.types.Object, context: bpy.types.Context) -> None:
    """Put the object's next landmark at the 3D cursor."""
    taken = empties(item)
    empty = bpy.data.objects.new(next(name for n in count(1) if (name := f"Landmark {n}") not in taken), None)
    context.collection.objects.link(empty)
    empty.parent, empty.matrix_parent_inverse = item, item.matrix_world.inverted_safe()
    empty.matrix_basis = Matrix.Translation(context.scene.cursor.location)
    empty.empty_display_type, empty.empty_display_size = "SPHERE", 0.01 * max(item.dimensions)
    empty.show_name = True


def landmark_arguments(folder: Path, *shapes: Snapshot) -> list[str]:
    """Write a file for each of two shapes at rest, and return the command's options for them."""
    sides = [empties(shape.owner()) for shape in shapes]
    names, arguments = sorted(sides[0].keys() & sides[1].keys()), []
    for number, (shape, side) in enumerate(zip(shapes, sides, strict=True) if names else ()):
        if repeated := [name for name in names if len(side[name]) > 1]:
            raise Refusal(
                f"{shape.name} has several empties named {repeated[0]}. Give each pair its own name."
            )
        places = np.array([side[name][0].matrix_world.translation for name in names])
        write_landmarks(
            folder / f"landmarks_{number}.csv", dict(zip(names, _at_rest(shape, places), strict=True))
        )
        arguments += ["--landmarks", f"landmarks_{number}.csv"]
    return arguments


def _at_rest(shape: Snapshot, places: np.ndarray) -> np.ndarray:
    """(k, 3) places, each of which was put on the mesh at rest or as it is shown, on the mesh at rest."""
    if not len(shape.sizes) or np.array_equal(shape.rest, shape.shown):
        return places
    polygons = [each.tolist() for each in np.split(shape.corners, np.cumsum(shape.sizes)[:-1])]
    rest, shown = (BVHTree.FromPolygons(points.tolist(), polygons) for points in (shape.rest, shape.shown))
    moved = places.copy()
    for row, place in enumerate(places.tolist()):
        spot, _, polygon, gap = shown.find_nearest(place)
        if gap < rest.find_nearest(place)[3]:
            corners = polygons[polygon]
            moved[row] += poly_3d_calc(shape.shown[corners].tolist(), spot) @ shape.rest[corners] - spot
    return moved
