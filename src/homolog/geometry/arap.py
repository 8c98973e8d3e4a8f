"""As-rigid-as-possible deformation: the best rotation at each point, then the best points for them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.compute import Result, for_kernel, kernel, lazy
from homolog.geometry.ldl import Pattern, eliminate
from homolog.geometry.rotations import orthonormalize
from homolog.geometry.solver import Factors
from homolog.lanes import filled, load, store, total


class Edges(NamedTuple):
    """Weighted edges as kernels take them: a sparse matrix's three parts, and each (3,) edge × its weight."""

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
        return self._once(
            "laplacian", lambda: sparse.csr_array(sparse.diags_array(self.weights.sum(axis=1)) - self.weights)
        )

    @property
    def pattern(self) -> Pattern:
        return self._once("pattern", lambda: Pattern.of(self.weights))

    @lazy
    def edges(self) -> Edges:
        starts, others, weights = self.weights.indptr, self.weights.indices, self.weights.data
        spans = weights[:, None] * (np.repeat(self.points, np.diff(starts), axis=0) - self.points[others])
        return Edges(starts.astype(np.uint32), others.astype(np.uint32), weights, for_kernel(spans))

    def rotations(self, moved: Floats, *, rings: int = 0) -> Floats:
        """(n, 3, 3) how each point's surroundings have turned. Each further ring stiffens bending."""
        return fit_rotations(self.edges, for_kernel(moved), rings, np.empty((len(moved), 3, 3)))

    def forces(self, rotations: Floats) -> Floats:
        """(n, 3) the Laplacian of the shape whose edges are the rest edges under the (n, 3, 3) rotations."""
        return rotated_edges(self.edges, for_kernel(rotations))

    def strain(self, moved: Floats, rotations: Floats) -> Floats:
        """(n,) each point's share of the energy: its weighted, squared departure from the rotated edges."""
        return _departures(self.edges, *map(for_kernel, (self.points, moved, rotations)))

    def system(self, data_weight: float | Floats) -> Factors:
        """The factors for one data weight, or (n,) of them. Those for a single number are kept.

        The right-hand side is `forces(rotations) + data_weight · mass · goals`.
        """

        def factors() -> Factors:
            return factorize_system(self.edges, self.pattern, data_weight * self.mass)

        return factors() if isinstance(data_weight, np.ndarray) else self._once(data_weight, factors)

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

    def _once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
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
def fit_rotations(edges: Edges, moved: Floats, rings: int, rotations: Floats) -> Floats:
    """`Arap.rotations`, for use in kernels. They are written to `rotations`."""
    starts, others, _, spans = edges
    out, inner = (np.empty_like(rotations), rotations) if rings % 2 else (rotations, np.empty_like(rotations))
    for i in range(len(moved)):
        x = y = z = filled(0.0, 3)
        for edge in range(starts[i], starts[i + 1]):
            j, span = others[edge], load(spans, 3 * edge, 3)
            x += (moved[i, 0] - moved[j, 0]) * span
            y += (moved[i, 1] - moved[j, 1]) * span
            z += (moved[i, 2] - moved[j, 2]) * span
        store(out, 9 * i, x)
        store(out, 9 * i + 3, y)
        store(out, 9 * i + 6, z)
    for _ in range(rings):
        inner, out = out, inner
        for i in range(len(moved)):
            most, last = load(inner, 9 * i, 8), inner[i, 2, 2]  # eight entries fill a register
            for edge in range(starts[i], starts[i + 1]):
                most += load(inner, 9 * others[edge], 8)
                last += inner[others[edge], 2, 2]
            store(out, 9 * i, most)
            out[i, 2, 2] = last
    return orthonormalize(out)


@kernel
def rotated_edges(edges: Edges, rotations: Floats) -> Floats:
    """`Arap.forces`, for use in kernels."""
    starts, others, _, spans = edges
    out = np.empty((len(rotations), 3))
    for i in range(len(rotations)):
        x = y = z = filled(0.0, 3)
        for edge in range(starts[i], starts[i + 1]):
            here, there, span = 9 * i, 9 * others[edge], load(spans, 3 * edge, 3)
            x += (load(rotations, here, 3) + load(rotations, there, 3)) * span
            y += (load(rotations, here + 3, 3) + load(rotations, there + 3, 3)) * span
            z += (load(rotations, here + 6, 3) + load(rotations, there + 6, 3)) * span
        out[i, 0], out[i, 1], out[i, 2] = total(x) / 2, total(y) / 2, total(z) / 2
    return out


@kernel
def _departures(edges: Edges, rest: Floats, moved: Floats, rotations: Floats) -> Floats:
    starts, others, weights, _ = edges
    out = np.zeros(len(rest))
    for i in range(len(rest)):
        for edge in range(starts[i], starts[i + 1]):
            j = others[edge]
            x, y, z = rest[i, 0] - rest[j, 0], rest[i, 1] - rest[j, 1], rest[i, 2] - rest[j, 2]
            for row in range(3):
                rotated = rotations[i, row, 0] * x + rotations[i, row, 1] * y + rotations[i, row, 2] * z
                out[i] += 0.5 * weights[edge] * (moved[i, row] - moved[j, row] - rotated) ** 2
    return out
