"""Step 1 of the garment paper: a template at rest, with skinning weights, from one posed scan."""

from dataclasses import dataclass

import igl
import numpy as np
from scipy import sparse

from homolog.arrays import Floats
from homolog.errors import ShapeError
from homolog.geometry.alignment import size_of
from homolog.geometry.cleaning import outward_faces
from homolog.geometry.mesh import Mesh, dots, lengths, unit
from homolog.geometry.shape import Shape
from homolog.geometry.solver import factorize
from homolog.geometry.spots import closest_spots
from homolog.geometry.surface import prepare
from homolog.registration.hierarchy import Hierarchy
from homolog.wrapping.carrying import lift_points
from homolog.wrapping.inputs import Given, checked_rig
from homolog.wrapping.skinning import skinned, unskinned

WORKING_VERTICES = 50_000
SNUG = 0.02  # on a garment of unit area, cloth this close to the body follows it closely
FARTHEST = 0.25  # a garment whose median distance from the body is more is not worn by it
WEIGHT_BLUR = 0.015
UNPOSED_WEIGHT = 80.0  # stretch is evened out over about a tenth of the garment


@dataclass(frozen=True, eq=False)
class Template:
    """A garment at rest: its `shape`, with all that its file held, and its (n, b) skinning `weights`."""

    shape: Shape
    weights: Floats


def smooth_template(garment: Shape, *, weights: Given, bones: Given, body: Shape | None = None) -> Template:
    """The garment with its pose undone, and without the creases and stretch that undoing it leaves.

    Args:
        weights: the skinning weights of `body`; with no body, those of the garment itself.
        bones: (b, 4, 4) matrices from the rest pose to the pose in which the garment was scanned.
        body: the wearer at rest.
    """
    for each in (garment, body):
        if each is not None and each.is_cloud:
            raise ShapeError(f"{each.name}: making a template needs faces; give a mesh.")
    shares, matrices = checked_rig(body or garment, weights, bones)
    shape = Hierarchy.of(prepare(garment, proxy_vertices=WORKING_VERTICES))
    if body is not None:
        posed = body.with_vertices(skinned(body.vertices, shares, matrices))
        shares = shape.surface.on_proxy.sample(_weights_from(shape, posed, shares))
    unposed = shape.surface.sample(unskinned(garment.vertices, shares, matrices))
    # As rigid as possible is both the scanned edge lengths and smoothness; the data weight is the third term.
    size, centre = size_of(unposed, shape.mesh), unposed.mean(axis=0)
    smooth = shape.fine.deform((unposed - centre) / size, UNPOSED_WEIGHT, steps=40)
    return Template(garment.with_vertices(centre + size * lift_points(shape, smooth)), shares)


def _weights_from(garment: Hierarchy, body: Shape, weights: Floats) -> Floats:
    """(n, b) the weights of the closest spots on the posed body, smoothed along the garment.

    Cloth that hangs loose, or faces against the skin nearest it, takes its weights from the cloth round it.
    """
    points, skin = garment.mesh.points, Mesh(garment.surface.to_working(body.vertices), np.array(body.faces))
    closest = igl.point_mesh_squared_distance(points, skin.points, skin.faces)[1]
    spots = closest_spots(skin, points, skin.faces[closest, 0])
    gaps = lengths(points - spots.sample(skin.points))
    if np.median(gaps) > FARTHEST:
        raise ShapeError(
            f"{body.name}: posed by the bones, it is not inside {garment.surface.shape.name}; "
            "give the body at rest, in the garment's units, and the bones of the garment's pose."
        )
    normals = unit(Mesh(skin.points, outward_faces(skin)).area_vectors[spots.faces])
    facing = np.maximum(dots(normals, garment.mesh.normals), 0.03) ** 2
    holds = garment.fine.mass * facing / (1 + (gaps / SNUG) ** 2) / WEIGHT_BLUR**2
    system = factorize(garment.fine.laplacian + sparse.diags_array(holds))
    spread = np.column_stack([system.solve(holds * column) for column in spots.sample(weights).T]).clip(0)
    return spread / spread.sum(axis=1, keepdims=True)
