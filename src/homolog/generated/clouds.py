"""Point clouds of specimens, with the faults of real scans."""

import igl
import numpy as np

from homolog.arrays import Floats
from homolog.generated.figures import Specimen
from homolog.generated.solids import Capsule, signed_distance, surface_mesh
from homolog.geometry.mesh import Mesh, lengths, unit
from homolog.geometry.shape import Shape
from homolog.geometry.spots import random_spots
from homolog.render.camera import Camera
from homolog.render.raster import rasterize

NOISE = 0.002  # standard deviation, as a share of the square root of the area
STRAYS = 0.02  # as a share of the points


def cloud(whole: Specimen, *, points: int = 10_000, seed: int = 0) -> Specimen:
    """Noisy points from all over the surface, and some strays."""
    rng = np.random.default_rng(seed)
    mesh = _mesh(whole)
    spots = random_spots(mesh, points, rng)
    return _scanned(whole, spots.sample(mesh.points), spots.sample(whole.rest), rng)


def one_sided_cloud(whole: Specimen, toward_eye: Floats, *, points: int = 10_000, seed: int = 0) -> Specimen:
    """About that many noisy points, as one depth camera in the direction `toward_eye` sees them."""
    mesh = _mesh(whole)
    share = rasterize(mesh, Camera.framing(mesh.points, toward_eye, width=128, height=128)).covered.mean()
    side = round(np.sqrt(points / share))
    spots = rasterize(mesh, Camera.framing(mesh.points, toward_eye, width=side, height=side)).spots
    return _scanned(whole, spots.sample(mesh.points), spots.sample(whole.rest), np.random.default_rng(seed))


def cloud_with_object(whole: Specimen, grip: Floats, *, points: int = 10_000, seed: int = 0) -> Specimen:
    """Noisy points of the specimen with a ball or a club stuck where its place at rest is `grip`."""
    rng = np.random.default_rng(seed)
    body = _mesh(whole)
    held = lengths(whole.rest - grip).argmin()
    club = [_club(body.points[held], body.normals[held], np.sqrt(body.area), rng)]
    thing = surface_mesh(club, vertices=500, seed=seed)
    spots = random_spots(body, points, rng)
    spots = spots[np.flatnonzero(signed_distance(club, spots.sample(body.points)) > 0)]
    extra = random_spots(thing, round(points * thing.area / body.area), rng).sample(thing.points)
    extra = extra[igl.winding_number(np.array(body.points), np.array(body.faces), extra) < 0.5]
    return _scanned(whole, np.vstack([spots.sample(body.points), extra]), spots.sample(whole.rest), rng)


def _mesh(whole: Specimen) -> Mesh:
    return Mesh(whole.shape.vertices, whole.shape.faces)


def _club(spot: Floats, normal: Floats, size: float, rng: np.random.Generator) -> Capsule:
    """A capsule that rests on the spot: anything from a fat ball to a long, thin stick."""
    slender = rng.random()
    radius = size * (0.07 - 0.045 * slender)
    start = spot + 0.7 * radius * normal
    along = unit(np.cross(normal, rng.normal(size=3)))
    return Capsule(tuple(start), tuple(start + 0.35 * size * slender * along), (radius, 1.2 * radius))


def _scanned(whole: Specimen, points: Floats, rest: Floats, rng: np.random.Generator) -> Specimen:
    """Add noise and strays, and shuffle. Points beyond the rows of `rest` are no part of the figure."""
    points = points + rng.normal(0, NOISE * np.sqrt(_mesh(whole).area), points.shape)
    strays = rng.uniform(points.min(axis=0), points.max(axis=0), (round(STRAYS * len(points)), 3))
    points = np.vstack([points, strays])
    rest = np.pad(rest, ((0, len(points) - len(rest)), (0, 0)), constant_values=np.nan)
    order = rng.permutation(len(points))
    return Specimen(Shape(points[order], name=f"{whole.shape.name} cloud"), rest[order])
