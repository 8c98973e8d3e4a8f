"""Textures at their own resolution, as evidence for sliding: spots inside the faces steer their corners."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from homolog.arrays import Floats, Indices, Mask
from homolog.compute import in_parallel, lazy
from homolog.geometry.mesh import dots, lengths
from homolog.geometry.spots import Spots, random_spots
from homolog.registration.hierarchy import MIRROR
from homolog.registration.sliding.landing import Landing
from homolog.registration.sliding.signals import Signals
from homolog.registration.sliding.tangents import Tangents
from homolog.transfer.paint import Paint, uv_area

SPOTS = 40_000
WIDEST = 0.005  # the blur of the first round, which is about how far the vertices' own colours leave them off
LIGHTING = 2  # the level of blur above which a difference is put down to lighting
OUTLIER = 3.0  # the residual, over the median one, that counts half
LEAST_NOISE = 0.01  # in colour


@dataclass(frozen=True, eq=False)
class Texture:
    """The texture of a shape, read at points of its `Signals`' mesh."""

    signals: Signals
    paint: Paint

    @staticmethod
    def of(signals: Signals) -> "Texture":
        return Texture(signals, signals.paint)

    @lazy
    def texel(self) -> float:
        """A texel's mean width on the surface."""
        uv, sheets = self.paint.shape.uv, self.paint.sheets[:-1]
        assert uv is not None
        count = sum(
            uv_area(uv[sheets == number]) * image[..., 0].size for number, image in self.paint.images.items()
        )
        return self.signals.size / np.sqrt(count + 1)

    def blurred(self, width: float) -> "Texture":
        from PIL import Image

        def shrunk(image: np.ndarray) -> np.ndarray:
            size = np.maximum(np.array(image.shape[1::-1]) * min(self.texel / width, 1), 1).astype(int)
            return np.array(Image.fromarray(image, "RGBX").resize(tuple(size), Image.Resampling.BILINEAR))

        images = {number: shrunk(image) for number, image in self.paint.images.items()}
        return Texture(self.signals, replace(self.paint, images=images))

    def at(self, points: Floats, near: Indices) -> Floats:
        """(k, 3) RGB under the (k, 3) points, each of which is by a vertex of the mesh."""
        shape = self.signals.shape
        working = points * (MIRROR if shape.is_mirrored else 1) / self.signals.size
        halves = zip(np.array_split(working, 2), np.array_split(near, 2), strict=True)
        colors = in_parallel(lambda half: self.paint(shape.surface.spots_on_shape(*half)), halves)
        return np.concatenate(colors)[:, :3] / 255


def widths(ours: Texture, theirs: Texture) -> Floats:
    """The blurs from `WIDEST` down to the coarser texture's texel; none if that is no finer than the mesh."""
    texel = max(ours.texel, theirs.texel)
    if 2 * texel > ours.signals.spacing:
        return np.empty(0)
    return np.geomspace(max(WIDEST, texel), texel, 1 + max(round(np.log(WIDEST / texel) / np.log(2.5)), 0))


class Texels:
    """Each of many spots on the source should have the colour that the target has under it.

    `correlation` is that of their fine detail as they lie now.
    """

    def __init__(
        self,
        ours: Texture,
        theirs: Texture,
        width: float,
        tangents: Tangents,
        landing: Landing,
        attached: Mask,
    ) -> None:
        self._source, self._theirs, mesh = ours.signals, theirs.blurred(width), ours.signals.mesh
        spots = random_spots(mesh, SPOTS, np.random.default_rng(0))
        order = np.argsort(spots.faces)  # neighbours read the same faces and texels
        spots = spots[order[attached[spots.corners[order]].all(axis=1)]]
        layout = spots.weights.ravel(), spots.corners.ravel(), np.arange(0, spots.corners.size + 1, 3)
        self._shares = sparse.csr_array(layout, (len(spots.faces), len(attached)))
        self._near, ours = spots.vertices, ours.blurred(width)
        self._own = self._detail(ours.at(spots.sample(mesh.points), self._near))
        seen = self._detail(self._under(landing))
        spreads = np.sqrt((self._own**2).sum() + 1e-30), np.sqrt((seen**2).sum() + 1e-30)
        self.correlation, self._gain = float((self._own * seen).sum() / np.prod(spreads)), np.divide(*spreads)
        self._noise = max(float(np.median(lengths(self._gain * seen - self._own))), LEAST_NOISE)
        # A slope is complex: along its face's first axis, and its second.
        slopes, self._turns = _slopes(ours, spots, tangents, width), tangents.carry[spots.faces].conj()
        # Spots that are closer than the blur repeat each other, and a seam's false slope must not stand out.
        worth = min(1, 1 / (SPOTS * width**2)) / (
            self._noise**2 + (width / 2) ** 2 * dots(slopes, slopes.conj()).real
        )
        self._weighted, self._spots = worth[:, None] * slopes, spots
        stiffness = self._gathered(dots(self._weighted, slopes.conj()).real, 0).real
        bias = self._gathered(dots(self._weighted, slopes), 2)
        self.blocks = np.array([[stiffness + bias.real, bias.imag], [bias.imag, stiffness - bias.real]]).T / 2

    def gradient(self, landing: Landing) -> Floats:
        residuals = self._gain * self._detail(self._under(landing)) - self._own
        residuals /= (1 + dots(residuals, residuals) / (OUTLIER * self._noise) ** 2)[:, None]
        return self._gathered(dots(self._weighted, residuals), 1)[:, None].view(np.float64)

    def _under(self, landing: Landing) -> Floats:
        return self._theirs.at(self._shares @ landing.points, landing.spots.vertices[self._near])

    def _detail(self, colors: Floats) -> Floats:
        """The spots' (k, 3) colours, less the mean round each."""
        sums = self._shares.T @ np.column_stack([colors, np.ones(len(colors))])
        means = self._shares @ self._source.blur(sums / self._source.mass[:, None], LIGHTING)
        return colors - means[:, :3] / means[:, 3:]

    def _gathered(self, values: np.ndarray, order: int) -> np.ndarray:
        """(n,) complex sums in the corners' own axes, of numbers (order 0), vectors (1) or shears (2)."""
        parts, corners = (
            (self._spots.weights * values[:, None] * self._turns**order).ravel(),
            self._spots.corners.ravel(),
        )
        count = self._shares.shape[1]
        return np.bincount(corners, parts.real, count) + 1j * np.bincount(corners, parts.imag, count)


def _slopes(texture: Texture, spots: Spots, tangents: Tangents, width: float) -> np.ndarray:
    """(k, 3) complex: of each colour at each spot."""
    points, axes, near = spots.sample(tangents.mesh.points), tangents.face_axes[spots.faces], spots.vertices
    along, across = (
        texture.at(points + width / 2 * way, near) - texture.at(points - width / 2 * way, near)
        for way in (axes.real, axes.imag)
    )
    return (along + 1j * across) / width
