"""One mesh laid on a specimen, and the mean of many such."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from homolog.arrays import Floats, Mask
from homolog.geometry.alignment import fit_similarity
from homolog.geometry.mesh import Mesh, dots, unit
from homolog.geometry.neighbors import k_nearest
from homolog.geometry.shape import Shape
from homolog.maps.correspondence import Correspondence
from homolog.matching.match import match
from homolog.morphometrics.cage import Cages, fine_images
from homolog.morphometrics.patches import Samples
from homolog.morphometrics.procrustes import MIRROR, rms_radius
from homolog.transfer.locator import Locator

FADE = 0.1  # beyond a break, a specimen's say in the mean fades over this share of its RMS radius
LEAST_SAY = 1e-6
MEAN_ROUNDS = 3
FOLDED = 0.3  # the cosine between a face's normals, before and after, under which it counts as folded
MOST_SMOOTHINGS = 60


@dataclass(frozen=True, eq=False)
class Instance:
    """A mesh of v vertices on one specimen, in that one's frame and units.

    Attributes:
        vertices: (v, 3). Where the specimen has no surface, they are estimates.
        matched: (v,) which of them lie on the specimen.
        mirrored: whether the specimen is of the other side.
        covered: the share of the specimen's vertices that the mesh covers.
        score: confidence in the fit, from 0 to 1.
        doubts: sentences on what looks wrong with it.
    """

    vertices: Floats
    matched: Mask
    mirrored: bool
    covered: float
    score: float
    doubts: Sequence[str]

    @staticmethod
    def of(found: Correspondence) -> "Instance":
        """The source of a map on its target."""
        vertices, matched = fine_images(found, Samples(Locator(found.target))), found.matched
        covered, score = float(found.inverse().matched.mean()), float(found.score or 0.0)
        return Instance(vertices, matched, bool(found.mirrored), covered, score, list(found.doubts))

    @property
    def points(self) -> Floats:
        """(v, 3) the vertices, with NaN where the specimen has no surface."""
        return np.where(self.matched[:, None], self.vertices, np.nan)

    @property
    def side(self) -> Floats:
        """(3,) the factors that put the specimen's points on the mesh's side."""
        return MIRROR if self.mirrored else np.ones(3)

    def vertices_like(self, mesh: Mesh) -> Floats:
        """(v, 3) the vertices, superimposed on the mesh by the surface that the specimen has."""
        points = self.side * self.vertices
        return fit_similarity(points, mesh.points, mesh.mass * (self.matched + LEAST_SAY))(points)


def match_mean(mesh: Shape, specimen: Shape, *, same_side: bool, seed: int) -> Correspondence:
    return match(mesh, specimen, mirror=False if same_side else None, seed=seed)


def trusted(instances: Sequence[Instance]) -> Mask:
    """Which count towards a mean: those with no doubts or, if they are too few for one, all."""
    sound = np.array([not each.doubts for each in instances])
    return sound if sound.sum() >= max(2, len(sound) / 2) else np.ones(len(sound), bool)


def mean_shape(reference: Shape, instances: Sequence[Instance]) -> Shape:
    """The Procrustes mean of a mesh's instances: where the mesh lies, at their mean size, with no folds."""
    before = mesh = Mesh(reference.vertices, reference.faces)
    for _ in range(MEAN_ROUNDS):
        total, says, sizes = np.zeros(mesh.points.shape), np.zeros(len(mesh.points)), []
        for instance in instances:
            points = instance.vertices_like(mesh)
            say = _say(points, instance.matched)
            total, says = total + say[:, None] * points, says + say
            sizes.append(rms_radius(instance.vertices) / rms_radius(points))
        mean = total / says[:, None]
        mesh = Mesh(fit_similarity(mean, before.points, before.mass)(mean), before.faces)
    centre = before.mass @ before.points / before.area
    smooth = Mesh(Cages.of(before).towards(mesh.points), before.faces)
    # What is left along the surface is noise of the fits, and what is left across it is the mean's detail.
    heights = dots(mesh.points - smooth.points, smooth.normals)[:, None]
    points = unfold(before, smooth.points + heights * smooth.normals)
    return Shape(centre + np.mean(sizes) * (points - centre), before.faces, name="mean")


def unfold(mesh: Mesh, points: Floats) -> Floats:
    """New (v, 3) positions for a mesh that are near its own, smoothed wherever they turn a face over."""
    offsets, normals, around = points - mesh.points, unit(mesh.area_vectors), mesh.vertex_faces
    least_flatness = np.minimum(_flatness(mesh) - 0.05, FOLDED)
    valence, loose = np.maximum(around.sum(axis=1), 1)[:, None], np.zeros(len(points), bool)
    for step in range(MOST_SMOOTHINGS):
        moved = Mesh(mesh.points + offsets, mesh.faces)
        folded = (dots(unit(moved.area_vectors), normals) < FOLDED) | (_flatness(moved) < least_flatness)
        folded &= mesh.face_areas > 0
        if not folded.any():
            break
        # A fold that does not yield takes in its neighbours.
        loose = around @ (folded | (step % 4 == 3) & loose[mesh.faces].any(axis=1)) > 0
        rows = np.flatnonzero(loose)
        offsets[rows] = around[rows] @ offsets[mesh.faces].mean(axis=1) / valence[rows]
    return mesh.points + offsets


def _flatness(mesh: Mesh) -> Floats:
    """(f,) the cosine between each face's normal and the smooth normal round it."""
    return dots(unit(mesh.area_vectors), unit(mesh.normals[mesh.faces].sum(axis=1)))


def _say(points: Floats, matched: Mask) -> Floats:
    """(v,) 1 where a specimen has surface. A sudden fall to 0 would leave a step in the mean."""
    say = matched + LEAST_SAY
    if matched.any() and not matched.all():
        gaps = k_nearest(queries=points[~matched], points=points[matched], k=1)[0][:, 0]
        say[~matched] += np.exp(-((gaps / (FADE * rms_radius(points))) ** 2))
    return say
