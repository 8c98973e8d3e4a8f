"""The mesh that an atlas lays on every specimen: the mean of a few typical ones, its founders.

It starts as the most typical founder's mesh, and forgets that one's shape by being laid on all the
founders and averaged. Their number is bounded, so an atlas takes time in proportion to its specimens.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.errors import SettingsError
from homolog.geometry.geodesics import farthest_points
from homolog.geometry.mesh import Mesh, lengths
from homolog.geometry.proxy import decimate
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.geometry.surface import prepare
from homolog.geometry.visibility import exposure
from homolog.matching.refine import refine
from homolog.morphometrics.instances import Instance, mean_shape, trusted
from homolog.morphometrics.procrustes import MIRROR
from homolog.morphometrics.symmetry import mirror_image_on
from homolog.transfer.locator import Locator

MOST_FOUNDERS = 16
USUAL = 0.8  # the share of a large collection, nearest its middle, from which the founders are drawn
ROUNDS = 2
MOST_VERTICES = 40_000
PROFILE_VERTICES = 2000
MORE_SURFACE = 0.08  # the share by which a specimen must exceed the first mesh to show that one as broken
HIDDEN = 0.02  # a vertex that sees less of the sky is on an inner wall, which scans render too unevenly
POINTS, LEAST_POINTS = 1000, 4  # semilandmarks

# Lays a mesh on each founder. None stands for one on which that could not be done.
Lay: TypeAlias = Callable[[Shape], Sequence[Instance | None]]


@dataclass(frozen=True, eq=False)
class Reference:
    """A mesh of v vertices.

    Attributes:
        shared: (v,) where most founders have surface that can be seen from outside.
        opposites: if it is symmetric, the spot across from each vertex.
    """

    shape: Shape
    shared: Mask
    opposites: Spots | None

    @property
    def is_symmetric(self) -> bool:
        """If so, it has no other side, and its left must be laid on each specimen's left."""
        return self.opposites is not None

    def semilandmarks(self, count: int | None) -> Indices:
        """That many evenly spread vertices; by default `POINTS`, or a quarter of a coarse mesh."""
        available = int(self.shared.sum())
        count = min(POINTS, max(available // 4, LEAST_POINTS)) if count is None else count
        if count > available:
            raise SettingsError(f"points cannot be {count:,}; the mean shape has room for {available:,}.")
        graph = Mesh(self.shape.vertices, self.shape.faces).graph
        order = farthest_points(graph, count + len(self.shared) - available)
        return order[self.shared[order]][:count]


def check_counts(specimens: int, points: int | None) -> None:
    if specimens < 2:
        raise SettingsError(f"an atlas needs at least 2 specimens, and has {specimens}; give more.")
    if points is not None and not (
        isinstance(points, int | np.integer) and LEAST_POINTS <= points <= MOST_VERTICES
    ):
        raise SettingsError(
            f"points cannot be {points!r}; give a whole number from {LEAST_POINTS} to {MOST_VERTICES:,}."
        )


def profile_of(shape: Shape) -> list[float]:
    """A few measures of a shape that its place, size and side don't change; first, whether it is a cloud."""
    mesh = prepare(shape, proxy_vertices=PROFILE_VERTICES).proxy
    shares = mesh.mass / mesh.area
    centred = mesh.points - shares @ mesh.points
    spreads = np.sqrt(np.maximum(np.linalg.eigvalsh((centred.T * shares) @ centred), 1e-12))
    radii = lengths(centred)
    moments = [(shares @ radii**power) ** (1 / power) for power in (1, 4, 8)]
    return [float(shape.is_cloud), *np.log([*spreads, *moments]).tolist()]


def founders_of(profiles: Sequence[Sequence[float]]) -> list[int]:
    """The specimens to average, whatever their order. The first is the most typical that has a mesh."""
    is_cloud, measures = np.array(profiles)[:, 0], np.array(profiles)[:, 1:]
    oddness = np.linalg.norm(measures - np.median(measures, axis=0), axis=1)
    order = np.lexsort((*measures.T, oddness.round(9), is_cloud))
    usual = order[: max(MOST_FOUNDERS, round(USUAL * len(order)))]
    return usual[np.linspace(0, len(usual) - 1, min(MOST_FOUNDERS, len(usual))).round().astype(int)].tolist()


def clean_mesh(shape: Shape) -> Shape:
    """A specimen welded, wound outwards, without floaters, and of at most `MOST_VERTICES`."""
    surface = prepare(shape)
    mesh = surface.proxy if shape.is_cloud else surface.full
    if len(mesh.points) > MOST_VERTICES:
        mesh = decimate(mesh, int(0.75 * MOST_VERTICES))
    return Shape(surface.to_file(mesh.points), mesh.faces, name="mean")


def reference_of(founder: Callable[[int], Shape], lay: Lay, *, seed: int) -> Reference:
    """The mean of the founders, of the side that most have. `founder` gives one by its place among them."""
    mesh = clean_mesh(founder(0))
    fits = lay(mesh)
    if (whole := _more_complete(fits)) is not None:
        fits = lay(mesh := clean_mesh(founder(whole)))
    for later in range(ROUNDS)[::-1]:
        made = [each for each in fits if each is not None]
        instances = [each for each, counts in zip(made, trusted(made), strict=True) if counts]
        mesh = mean_shape(mesh, instances)
        if np.mean([each.mirrored for each in instances]) > 0.5:
            mesh = Shape(MIRROR * mesh.vertices, mesh.faces[:, ::-1], name=mesh.name)
        fits = lay(mesh) if later else fits
    shared = np.mean([each.matched for each in instances], axis=0) > 0.5
    shared &= exposure(Mesh(mesh.vertices, mesh.faces)) > HIDDEN
    return Reference(mesh, shared if shared.mean() > 0.1 else np.ones_like(shared), _opposites(mesh, seed))


def _more_complete(fits: Sequence[Instance | None]) -> int | None:
    """A founder that has what the first lacks, if a third of the others do. One alone may have a plinth."""
    gains = {row: each.matched.mean() - each.covered for row, each in enumerate(fits) if each and row}
    larger = sorted((row for row in gains if gains[row] > MORE_SURFACE), key=gains.__getitem__)
    return larger[len(larger) // 2] if larger and 3 * len(larger) >= len(gains) else None


def _opposites(mesh: Shape, seed: int) -> Spots | None:
    image: Floats | None = mirror_image_on(mesh)
    if image is None:
        return None
    locator = Locator(mesh)
    found = refine(Shape(image, mesh.faces[:, ::-1]), mesh, locator.closest(image).vertices, seed=seed)
    return locator.closest(np.where(found.matched[:, None], found.points, image))
