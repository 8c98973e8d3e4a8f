"""Building and reading Blender scenes, without the add-on's own code."""

import os
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix
from mathutils.kdtree import KDTree

ROOT = Path(__file__).parents[2]
COMMAND = Path(os.environ.get("HOMOLOG_COMMAND", ROOT / ".venv/bin/homolog"))
ELSEWHERE = Matrix.LocRotScale((3, -1, 2), Euler((0.4, 2.0, -1.0)), (2.5, 2.5, 2.5))


def mesh_object(name, arrays, matrix=None):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(arrays["points"].tolist(), [], arrays["faces"].tolist())
    item = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(item)
    item.matrix_world = matrix or Matrix()
    return item


def select(*items):
    """The last becomes the active one."""
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in items)
    bpy.context.view_layer.objects.active = items[-1]


def shown(item):
    """(n, 3) its vertices in the world, as the viewport has them."""
    evaluated = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])


def nearest(queries, points):
    tree = KDTree(len(points))
    for index, point in enumerate(points):
        tree.insert(point, index)
    tree.balance()
    return np.array([tree.find(query)[1] for query in queries])


def error(points, truth):
    """The mean distance, as a share of the diagonal of the truth's box."""
    return np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(np.ptp(truth, axis=0))


def ramps(arrays):
    """(n, 3) a value from 0 to 1 along each axis of the figure at rest. Partners have the same."""
    return (arrays["rest"] - arrays["rest"].min(axis=0)) / np.ptp(arrays["rest"], axis=0)


def add_group(item, name, weights):
    group = item.vertex_groups.new(name=name)
    for vertex in np.flatnonzero(weights):
        group.add([int(vertex)], float(weights[vertex]), "REPLACE")


def corner_vertices(item):
    return np.array([loop.vertex_index for loop in item.data.loops])
