"""As-rigid-as-possible deformation: the best rotation at each point, then the best points for them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.compute import Result, kernel, lazy
from homolog.geometry.ldl import Pattern, eliminate
from homolog.geometry.rotations import orthonormalize
from homolog.geometry.solver import Factors
from homolog.lanes import filled, load, repeated, row_sum, store, tiled

FEW_SQUARINGS = 9  # enough for the rotation of any but a very slender patch


def padded(vectors: Floats) -> Floats:
    """(n, 3) vectors as kernels take them: in single precision, and with a fourth entry of zero."""
    out = np.zeros((len(vectors), 4), np.float32)
    out[:, :3] = vectors
    return out


@dataclass(frozen=True, eq=False)
class Pose:
    """A position and a local rotation for each point.

    Attributes:
        frames: (n, 4, 4) in `padded` rows, the three axes as they have been turned, and then the position.
            So a kernel holds all of a point's pose in one register, and `vector @ frame` turns a vector.
    """

    frames: Floats

    @staticmethod
    def of(points: Floats, rotations: Floats | None = None) -> "Pose":
        """From (n, 3) positions and one rotation or (n, 3, 3), which `fit_rotations` may fill in later."""
        frames = np.zeros((len(points), 4, 4), np.float32)
        frames[:, 3, :3] = points
        if rotations is not None:
            frames[:, :3, :3] = rotations.mT
        return Pose(frames)

    @lazy
    def points(self) -> Floats:
        return self.frames[:, 3, :3].astype(np.float64)

    @property
    def rotations(self) -> Floats:
        return self.frames[:, :3, :3].mT

    def rotate(self, vectors: Floats) -> Floats:
        return np.einsum("ij,ijk->ik", padded(vectors), self.frames)[:, :3]


class Edges(NamedTuple):
    """Weighted edges as kernels take them: a sparse matrix's parts, and each `padded` edge × its weight."""

    starts: Indices
    others: Indices
    weights: Floats
    spans: Floats


@dataclass(frozen=True, eq=False)
class Arap:
    """A surface that resists stretching and bending.

    A data weight w, for each unit of area, draws its points to their goals. It moves what is wider than
    about 1/√w, and leaves finer detail as it is at rest.

    Attributes:
        points: (n, 3) rest positions.
        weights: (n, n) symmetric, non-negative edge weights, such as cotangent weights.
        mass: (n,) the area that each point stands for.
    """

    points: Floats
    weights: sparse.csr_array
    mass: Floats
    # What follows from the weights and the mass alone, and so is shared with copies in other rest positions.
    _shared: dict[Any, Any] = field(default_factory=dict, repr=False, kw_only=True)

    @property
    def laplacian(self) -> sparse.csr_array:
        return self.once(
            "laplacian", lambda: sparse.csr_array(sparse.diags_array(self.weights.sum(axis=1)) - self.weights)
        )

    @property
    def pattern(self) -> Pattern:
        return self.once("pattern", lambda: Pattern.of(self.weights))

    @lazy
    def edges(self) -> Edges:
        starts, others, weights = self.weights.indptr, self.weights.indices, self.weights.data
        spans = weights[:, None] * (np.repeat(self.points, np.diff(starts), axis=0) - self.points[others])
        return Edges(starts.astype(np.uint32), others.astype(np.uint32), weights, padded(spans))

    def pose(self, moved: Floats, *, rings: int = 0) -> Pose:
        """The (n, 3) points, and how each one's surroundings have turned. More rings stiffen bending."""
        pose = Pose.of(moved)
        fit_rotations(self.edges, pose.frames, rings, np.empty((2, len(moved), 4, 4), np.float32))
        return pose

    def rotations(self, moved: Floats, *, rings: int = 0) -> Floats:
        """(n, 3, 3) those of `pose`, for points that may be too far from the origin for single precision."""
        return self.pose(moved - moved[0], rings=rings).rotations

    def forces(self, rotations: Floats) -> Floats:
        """(n, 3) the Laplacian of the shape whose edges are the rest edges under the (n, 3, 3) rotations."""
        out = np.empty((len(rotations), 3))
        rotate_edges(self.edges, Pose.of(self.points, rotations).frames, 1.0, out)
        return out

    def system(self, data_weight: float | Floats) -> Factors:
        """The factors for one data weight, or (n,) of them. Those for a single number are kept.

        The right-hand side is `forces(rotations) + data_weight · mass · goals`.
        """

        def factors() -> Factors:
            return factorize_system(self.edges, self.pattern, data_weight * self.mass)

        return factors() if isinstance(data_weight, np.ndarray) else self.once(data_weight, factors)

    def smooth(self, values: Floats, data_weight: float) -> Floats:
        """(n, d) values spread along the surface over about 1/√`data_weight`."""
        return self.system(data_weight).solve((data_weight * self.mass)[:, None] * values)

    def deform(
        self, goals: Floats, data_weight: float | Floats, *, guess: Floats | None = None, steps: int = 10
    ) -> Floats:
        """(n, 3) points near the goals and like the rest shape. The first rotations are those of `guess`."""
        system, held = self.system(data_weight), (data_weight * self.mass)[:, None] * goals
        points = goals if guess is None else guess
        for _ in range(steps):
            points = system.solve(self.forces(self.rotations(points, rings=2)) + held)
        return points

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """A value that is kept, for this surface and its copies."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]


@kernel
def factorize_system(edges: Edges, pattern: Pattern, holds: Floats) -> Factors:
    """The factors of the edges' Laplacian plus the (n,) `holds` on its diagonal."""
    starts, others, weights, _ = edges
    count = len(holds)
    diagonal, entries = np.empty((count, 1, 1)), np.empty((len(weights), 1, 1))
    for i in range(count):
        diagonal[i, 0, 0] = holds[i]
        for edge in range(starts[i], starts[i + 1]):
            diagonal[i, 0, 0] += weights[edge]
            entries[edge, 0, 0] = -weights[edge]
    lower, pivots = eliminate(pattern, starts, others, entries, diagonal, (np.int64(0),))
    fill = pattern.fill
    return Factors(fill.starts, fill.rows, lower.reshape(-1), pivots.reshape(-1), fill.order)


@kernel
def fit_rotations(edges: Edges, frames: Floats, rings: int, scratch: Floats) -> None:
    """Set a `Pose`'s rotations to suit its positions. `scratch` holds two arrays as large as the frames."""
    starts, others, _, spans = edges
    count, half = len(frames), scratch.shape[1]
    for i in range(count):
        here, covariance = load(frames, 16 * i + 12, 4), filled(np.float32(0), 16)
        for edge in range(starts[i], starts[i + 1]):
            moved = tiled(here) - tiled(load(frames, 16 * others[edge] + 12, 4))
            covariance += repeated(load(spans, 4 * edge, 4)) * moved
        store(scratch, 16 * i, covariance)
    for ring in range(rings):
        inner, outer = ring % 2 * half, (ring + 1) % 2 * half
        for i in range(count):
            covariance = load(scratch, 16 * (inner + i), 16)
            for edge in range(starts[i], starts[i + 1]):
                covariance += load(scratch, 16 * (inner + others[edge]), 16)
            store(scratch, 16 * (outer + i), covariance)
    orthonormalize(scratch[rings % 2], frames, np.int64(FEW_SQUARINGS))


@kernel
def rotate_edges(edges: Edges, frames: Floats, scale: float, forces: Floats) -> None:
    """`Arap.forces` at some scale, for kernels."""
    starts, others, _, spans = edges
    for i in range(len(frames)):
        here, sums = load(frames, 16 * i, 16), filled(np.float32(0), 16)
        for edge in range(starts[i], starts[i + 1]):
            sums += repeated(load(spans, 4 * edge, 4)) * (here + load(frames, 16 * others[edge], 16))
        force = row_sum(sums) * (scale / 2)
        forces[i, 0], forces[i, 1], forces[i, 2] = force[0], force[1], force[2]
