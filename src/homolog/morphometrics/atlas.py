"""`atlas`: a collection's mean shape, that mesh on every specimen, and the shape space."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import Progress
from homolog.errors import ShapeError
from homolog.files import PathLike
from homolog.geometry.mesh import Mesh
from homolog.geometry.shape import Shape
from homolog.geometry.spots import Spots
from homolog.maps.correspondence import Correspondence, Direction
from homolog.morphometrics.instances import Instance, match_mean, mean_shape, trusted
from homolog.morphometrics.landmarks import PlacedLandmarks, combine_templates
from homolog.morphometrics.reference import Reference, check_counts, founders_of, profile_of, reference_of
from homolog.morphometrics.shape_space import ShapeSpace, medoids
from homolog.morphometrics.symmetry import asymmetry
from homolog.morphometrics.templates import GivenLandmarks, as_shape, landmark_set
from homolog.transfer.locator import Locator

SUGGESTIONS = 5
WHOLE = 0.05  # a specimen that lacks this much more of the mean than most do is no good as a template


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    """n specimens, in the order given, described by a mean shape of v vertices and c principal components.

    Attributes:
        mean: the mean shape, at the specimens' mean size.
        semilandmarks: (p,) the evenly spread vertices from which the shape space is computed.
        space: their Procrustes coordinates and centroid sizes. Those that a specimen lacks are estimated.
        instances: each specimen's fit, with its `vertices`, `score` and `doubts`.
    """

    mean: Shape
    semilandmarks: Indices
    space: ShapeSpace
    instances: Sequence[Instance]
    _specimens: Sequence[Shape | PathLike] = field(repr=False)
    _opposites: Spots | None = field(repr=False)

    @staticmethod
    def of(
        reference: Reference,
        instances: Sequence[Instance],
        specimens: Sequence[Shape | PathLike],
        rows: Indices,
    ) -> "Atlas":
        counted = trusted(instances)
        mean = mean_shape(reference.shape, list(compress(instances, counted)))
        points = np.array([each.side * each.vertices[rows] for each in instances])
        space = ShapeSpace.of(points, counted, like=mean.vertices[rows])
        return Atlas(mean, rows, space, instances, specimens, reference.opposites)

    def __repr__(self) -> str:
        return f"Atlas({len(self.instances)} specimens, {len(self.mean.vertices)} vertices)"

    @cached_property
    def points(self) -> Floats:
        """(n, v, 3) the mean's vertices on each specimen, in its frame; NaN where it lacks the part."""
        return np.array([each.points for each in self.instances])

    @property
    def mirrored(self) -> Mask:
        """(n,) which specimens are of the other side than the mean. The shape space has them reflected."""
        return np.array([each.mirrored for each in self.instances])

    @property
    def scores(self) -> Floats:
        """(n, c) along the principal components, in Procrustes distance."""
        return self.space.scores

    @property
    def variance(self) -> Floats:
        """(c,) of the scores, the largest first."""
        return self.space.variance

    @property
    def distances(self) -> Floats:
        """(n, n) Procrustes distances."""
        return self.space.distances

    @cached_property
    def modes(self) -> Floats:
        """(c, v, 3) how each unit of score moves the mean: `mean.vertices + score * modes[0]` is a shape."""
        return self.first_modes(len(self.variance))

    def first_modes(self, count: int) -> Floats:
        """The first few of `modes`, without the cost of the others."""
        scores = self.scores[self.space.counted, :count]
        return np.tensordot((scores / np.sum(scores**2, axis=0)).T, self._offsets, 1)

    @property
    def variation(self) -> Floats:
        """(v,) the RMS distance of the specimens from each vertex of the mean, in its units."""
        present = np.array([each.matched for each in self.instances])[self.space.counted]
        squares = np.einsum("nvi,nvi,nv->v", self._offsets, self._offsets, present)
        return np.sqrt(squares / np.where(present.any(axis=0), present.sum(axis=0), np.nan))

    @cached_property
    def asymmetry(self) -> Floats | None:
        """(n,) each one's Procrustes distance from its mirror image; None unless the mean is symmetric."""
        if self._opposites is None:
            return None
        return np.array([asymmetry(each, self.semilandmarks, self._opposites) for each in self.instances])

    @cached_property
    def suggested(self) -> Indices:
        """A few whole, well-fitted specimens to landmark by hand. Any first few cover the variation."""
        matched = np.array([each.matched[self.semilandmarks].mean() for each in self.instances])
        fit = np.array([not each.doubts for each in self.instances]) & (matched >= np.median(matched) - WHOLE)
        candidates = np.flatnonzero(fit if fit.any() else self.space.counted)
        return medoids(self.distances, candidates, min(SUGGESTIONS, len(matched) // 2))

    def correspondence(self, row: int) -> Correspondence:
        """The map from the mean to a specimen."""
        return map_from(self.mean, self.instances[row], as_shape(self._specimens[row]))

    def place_landmarks(self, landmarks: GivenLandmarks, *, estimate: bool = False) -> list[PlacedLandmarks]:
        """Landmarks of the mean on each specimen. The arguments are as for `homolog.place_landmarks`."""
        marks, rows = landmark_set(landmarks, self.mean), range(len(self.instances))
        return [combine_templates([self.correspondence(row)], [marks], estimate=estimate) for row in rows]

    @cached_property
    def _offsets(self) -> Floats:
        """From the mean to each specimen that counts, superimposed on it."""
        mesh, counted = (
            Mesh(self.mean.vertices, self.mean.faces),
            compress(self.instances, self.space.counted),
        )
        return np.array([each.vertices_like(mesh) - mesh.points for each in counted])


def atlas(
    shapes: Iterable[Shape | PathLike],
    *,
    points: int | None = None,
    same_side: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Atlas:
    """The mean shape and the shape space of a collection, with no template and no landmarks.

    Args:
        shapes: the specimens, or their files. They may be of either side, and some may be broken.
        points: how many semilandmarks the shape space is computed from; by default up to 1,000.
        same_side: all are of one side, so none is tried as a mirror image.
        progress: called with a line of text before each specimen.
    """
    if isinstance(shapes, str | os.PathLike | Shape):
        raise ShapeError("the specimens are not a list; give a list of shapes or of their files.")
    specimens, report = list(shapes), progress or (lambda line: None)
    check_counts(len(specimens), points)

    def lay(stage: str, mesh: Shape, rows: Sequence[int], one_side: bool) -> list[Instance]:
        instances = []
        for count, row in enumerate(rows):
            report(f"{stage}: {count} of {len(rows)}")
            instances.append(
                Instance.of(match_mean(mesh, as_shape(specimens[row]), same_side=one_side, seed=seed))
            )
        return instances

    founders = founders_of([profile_of(as_shape(each)) for each in specimens])
    reference = reference_of(
        lambda place: as_shape(specimens[founders[place]]),
        lambda mesh: lay("mean shape", mesh, founders, same_side),
        seed=seed,
    )
    rows = reference.semilandmarks(points)
    instances = lay("specimens", reference.shape, range(len(specimens)), same_side or reference.is_symmetric)
    return Atlas.of(reference, instances, specimens, rows)


def map_from(mean: Shape, instance: Instance, specimen: Shape) -> Correspondence:
    """An instance of the mean's mesh, as a map to its specimen."""
    spots = Locator(specimen).closest(instance.vertices)
    forward = Direction(spots, np.full(len(mean.vertices), instance.score)).only(instance.matched)
    settings = {"command": "atlas", "mirror": instance.mirrored}
    return Correspondence(mean, specimen, forward, settings=settings, score=instance.score)
