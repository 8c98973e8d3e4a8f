"""How far to trust colour and curvature, judged from how well the two shapes agree in them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from homolog.arrays import Floats, Indices, Mask

LEAST_CORRELATION = 0.15  # below this a channel is chance
MOST_CORRELATION = 0.95  # above this, the error of sampling a mesh outweighs the noise
FAINTEST = 1e-4  # a spread below this is rounding, and is not amplified


@dataclass(frozen=True, eq=False)
class Channels:
    """c mixtures of bands, each with zero mean and unit variance on both shapes where they overlap.

    Exposure and white balance have dropped out of them.

    Attributes:
        source: (n, c) their values on the source.
        mixing, offset: (4b, c) and (c,), which turn the target's bands into them.
        correlation: (c,) between the two shapes, under the present fit.
        band: (c,) the band that each comes from.
        is_color: (c,) whether it is colour rather than curvature.
    """

    source: Floats
    mixing: Floats
    offset: Floats
    correlation: Floats
    band: Indices
    is_color: Mask

    def of_target(self, bands: Floats) -> Floats:
        """(m, c) values from (m, b, 4) bands of the target."""
        return bands.reshape(len(bands), -1) @ self.mixing - self.offset

    @property
    def information(self) -> Floats:
        """(c,) the ratio of what the two shapes share to what they do not."""
        shared = np.minimum(self.correlation, MOST_CORRELATION) ** 2
        return shared / (1 - shared)

    @property
    def noise(self) -> Floats:
        """(c,) the variance of the difference between the two."""
        return 2 * (1 - np.minimum(self.correlation, MOST_CORRELATION))


def shared_channels(source: Floats, partners: Floats, weights: Floats) -> Channels:
    """The channels in which two shapes agree.

    `source` holds (n, b, 4) bands of curvature and RGB, and `partners` the target's where each of those
    points now lies. The (n,) `weights` say how much each pair counts.
    """
    shares = weights / max(weights.sum(), 1e-300)
    ours, theirs = (bands.reshape(len(bands), -1) for bands in (source, partners))
    middle = shares @ theirs
    ours, theirs = ours - shares @ ours, theirs - middle
    own, other = (side.T @ (shares[:, None] * side) for side in (ours, theirs))
    blocks = [_mixings(own[i : i + 4, i : i + 4], other[i : i + 4, i : i + 4]) for i in range(0, len(own), 4)]
    our_mixing, their_mixing = (block_diag(*side) for side in zip(*blocks, strict=True))
    correlation = shares @ ((ours @ our_mixing) * (theirs @ their_mixing))
    kept = np.flatnonzero(correlation > LEAST_CORRELATION)
    mixing = their_mixing[:, kept]
    return Channels(
        ours @ our_mixing[:, kept], mixing, middle @ mixing, correlation[kept], kept // 4, kept % 4 > 0
    )


def _mixings(own: Floats, other: Floats) -> tuple[Floats, Floats]:
    """For one band's two (4, 4) covariances, the matrices that give each shape's standardised channels."""
    # Along the source's principal colours, a grey pattern is one channel and not three copies of it.
    axes = np.eye(4)
    axes[1:, 1:] = np.linalg.eigh(own[1:, 1:])[1]
    balance = np.sqrt((own.diagonal() + FAINTEST**2) / (other.diagonal() + FAINTEST**2))
    return _standardizing(axes, own), _standardizing(balance[:, None] * axes, other)


def _standardizing(axes: Floats, covariance: Floats) -> Floats:
    return axes / np.sqrt((axes.T @ covariance @ axes).diagonal() + FAINTEST**2)
