"""The source as a membrane that slides on the target: two unknowns a vertex, along its own axes.

Stretch is intrinsic, so the stiffness matrix does not depend on the pose, and one factoring serves many
steps. A face's strain is three numbers: its growth, and two of shear.
"""

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices
from homolog.compute import for_kernel, kernel
from homolog.geometry.ldl import BlockFactors, Pattern
from homolog.geometry.mesh import Mesh, dots, summed
from homolog.lanes import filled, load, store, total
from homolog.registration.sliding.signals import Signals
from homolog.registration.sliding.tangents import Tangents

STRAIN_WEIGHTS = (0.7, 1.0, 1.0)
TURN_DAMPING = 0.1  # turning in the plane is free, but a step that turns far is not to be trusted
DAMPING = 2.0  # settles motions that nothing resists, as of a plain tube round its axis
LARGEST_STRAIN = 2.0  # a face pulls no harder beyond this
YIELD_STRAIN = 0.09  # a departure from the surrounding strain gives way beyond this
SURROUNDINGS = 3  # the level of blur that gives the surrounding strain
CRUSHED = 0.3  # a face whose width is less than this share of its own is forgiven nothing
GIVE = 0.2  # where the start has this much strain, the membrane is half as stiff
SOFTEST = 0.4


class Membrane:
    """The elastic energy of a sheet's poses.

    Cloth stretches a good deal, but evenly. So what counts is mostly how a face's strain departs from that
    of its surroundings.
    """

    def __init__(self, source: Signals) -> None:
        self.tangents = tangents = Tangents(source.mesh)
        self.source, self._faces, slopes = source, source.mesh.faces, tangents.slopes
        self._slopes = np.stack([slopes.real, slopes.imag], axis=-1)
        # A displacement's growth and turn are its complex derivative, and its shear is the conjugate one.
        factors = (slopes.conj(), slopes, -1j * slopes, -1j * slopes.conj())
        rows = np.stack([(factor * tangents.carry / 2).conj() for factor in factors], axis=1).view(np.float64)
        each = (rows.mT * (*STRAIN_WEIGHTS, TURN_DAMPING)) @ rows
        # Each face adds a 2 × 2 block for each of its nine pairs of corners.
        self._blocks = each.reshape(-1, 3, 2, 3, 2).transpose(0, 1, 3, 2, 4).reshape(-1, 4)
        pairs = self._faces[:, :, None] * len(source.mass) + self._faces[:, None]
        pairs, self._slots = np.unique(pairs.ravel(), return_inverse=True)
        self._rows, self._columns = np.divmod(pairs, len(source.mass))
        self._pattern = Pattern.of(source.mesh.graph)
        # Shear is averaged as the six entries of a 3 × 3 tensor, in which the faces' axes do not show.
        x, y = np.triu_indices(3)
        squares = tangents.face_axes[:, x] * tangents.face_axes[:, y] / np.sqrt(1 + (x == y))
        self._shears = for_kernel(np.stack([squares.real, squares.imag], axis=1))

    def firmness(self, posed: Floats) -> Floats:
        """(f,) factors on the stiffness. Where posing stretches the source, real cloth is likely to give."""
        normals = Mesh(posed, self._faces).normals
        strains = _strains(self._faces, self._slopes, for_kernel(posed), normals, LARGEST_STRAIN)[0]
        around = self._blurred(dots(strains, strains)[:, None], 2)[:, 0]
        return np.maximum(1 / (1 + around / GIVE**2), SOFTEST)

    def system(self, stiffness: float, firmness: Floats, others: Floats) -> BlockFactors:
        """The Gauss–Newton matrix, with (f,) factors on the faces and other terms' (n, 2, 2) blocks."""
        weights, mass = np.repeat(stiffness * firmness * self.tangents.weights, 9), self.source.mass
        blocks = summed(self._slots, weights[:, None] * self._blocks, len(self._rows)).reshape(-1, 2, 2)
        diagonal = others + stiffness * DAMPING * mass[:, None, None] * np.eye(2)
        starts = np.searchsorted(self._rows, np.arange(len(mass) + 1))
        return self._pattern.factorize_blocks(sparse.bsr_array((blocks, self._columns, starts)), diagonal)

    def gradient(self, points: Floats, normals: Floats, firmness: Floats, forgiven: float) -> Floats:
        """(n, 3) for the sheet at `points`, in its own size, on a surface with these (n, 3) normals.

        `forgiven` is the share of the surrounding strain that costs nothing.
        """
        strains, turned = _strains(
            self._faces, self._slopes, for_kernel(points), for_kernel(normals), LARGEST_STRAIN
        )
        weights, tangents = firmness * self.tangents.weights, self.tangents
        around = self._blurred(_tensors(strains, self._shears, firmness), SURROUNDINGS)
        excess = _excess(strains, self._shears, around, forgiven)
        shared = tangents.to_faces @ (tangents.to_vertices @ excess)
        return _gathered(self._faces, self._slopes, (strains, excess, shared), weights, turned, len(points))

    def _blurred(self, on_faces: Floats, level: int) -> Floats:
        return self.tangents.to_faces @ self.source.blur(self.tangents.to_vertices @ on_faces, level)


@kernel
def _strains(
    faces: Indices, slopes: Floats, points: Floats, normals: Floats, limit: float
) -> tuple[Floats, Floats]:
    """Each face's (3,) strain, and the (2, 3) directions into which its two axes have turned.

    A face that points against the surface has negative area, so that the strain turns it back over.
    """
    strains, turned = np.empty((len(faces), 3)), np.empty((len(faces), 2, 3))
    for f in range(len(faces)):
        x = y = up = filled(0.0, 3)
        for corner in range(3):
            point = load(points, 3 * faces[f, corner], 3)
            x, y = x + slopes[f, corner, 0] * point, y + slopes[f, corner, 1] * point
            up += load(normals, 3 * faces[f, corner], 3)
        xx, yy, xy, facing = total(x * x), total(y * y), total(x * y), 0.0
        for axis in range(3):
            one, two = (axis + 1) % 3, (axis + 2) % 3
            facing += up[axis] * (x[one] * y[two] - x[two] * y[one])
        area = np.sqrt(max(xx * yy - xy * xy, 0.0))
        signed = min(max(facing, -area), area)
        size = np.sqrt(max(xx + yy + 2 * signed, 1e-4)) / 2
        growth, shear, skew = size - 1, (xx - yy) / (4 * size), xy / (2 * size)
        cut = min(1.0, limit / np.sqrt(growth**2 + shear**2 + skew**2 + 1e-30))
        strains[f, 0], strains[f, 1], strains[f, 2] = cut * growth, cut * shear, cut * skew
        inverse = signed / (area * area + 1e-6)
        store(turned, 6 * f, (x + inverse * (yy * x - xy * y)) * (0.5 / size))
        store(turned, 6 * f + 3, (y + inverse * (xx * y - xy * x)) * (0.5 / size))
    return strains, turned


@kernel
def _tensors(strains: Floats, shears: Floats, weights: Floats) -> Floats:
    """(f, 8) weighted strains that add up across faces: six entries of shear, growth, and the weight."""
    out = np.empty((len(strains), 8))
    for f in range(len(strains)):
        shear = strains[f, 1] * load(shears, 12 * f, 6) + strains[f, 2] * load(shears, 12 * f + 6, 6)
        store(out, 8 * f, weights[f] * shear)
        out[f, 6], out[f, 7] = weights[f] * strains[f, 0], weights[f]
    return out


@kernel
def _excess(strains: Floats, shears: Floats, sums: Floats, forgiven: float) -> Floats:
    """The (f, 3) strains less a share of their surroundings' mean, given sums of `_tensors`."""
    out = np.empty((len(strains), 3))
    for f in range(len(strains)):
        share, shear = forgiven / (sums[f, 7] + 1e-9), load(sums, 8 * f, 6)
        out[f, 0] = strains[f, 0] - share * sums[f, 6]
        out[f, 1] = strains[f, 1] - share * total(shear * load(shears, 12 * f, 6))
        out[f, 2] = strains[f, 2] - share * total(shear * load(shears, 12 * f + 6, 6))
    return out


@kernel
def _gathered(
    faces: Indices,
    slopes: Floats,
    state: tuple[Floats, Floats, Floats],
    weights: Floats,
    turned: Floats,
    count: int,
) -> Floats:
    """(n, 3) the faces' stresses as a gradient on their corners.

    `state` holds their (f, 3) strains, the excess of those, and the excess that neighbouring faces share.
    Only that gives way, so that no vertex strays on its own.
    """
    (strains, excess, shared), gradient = state, np.zeros((count, 3))
    for f in range(len(faces)):
        strain, common = load(strains, 3 * f, 3), load(shared, 3 * f, 3)
        stress = load(excess, 3 * f, 3) * (1 / np.sqrt(1 + total(common * common) / YIELD_STRAIN**2))
        width = 1 + strain[0] - np.sqrt(strain[1] ** 2 + strain[2] ** 2)
        stress = weights[f] / 2 * (stress + min(max(1 - width / CRUSHED, 0.0), 1.0) * (strain - stress))
        growth, shear, skew = (
            STRAIN_WEIGHTS[0] * stress[0],
            STRAIN_WEIGHTS[1] * stress[1],
            STRAIN_WEIGHTS[2] * stress[2],
        )
        x, y = load(turned, 6 * f, 3), load(turned, 6 * f + 3, 3)
        along, across = (growth + shear) * x + skew * y, (growth - shear) * y + skew * x
        for corner in range(3):
            at = 3 * faces[f, corner]
            store(
                gradient,
                at,
                load(gradient, at, 3) + slopes[f, corner, 0] * along + slopes[f, corner, 1] * across,
            )
    return gradient
