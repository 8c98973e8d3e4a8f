"""The one zoom-out loop behind ZoomOut, the linear adjoint and NeuralZoomOut."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from homolog.arrays import Dense, Floats, Indices
from homolog.compute import to_device
from homolog.errors import SettingsError
from homolog.geometry.neighbors import nearest
from homolog.maps.adjoint import Fitter, fit_functional, fit_linear, fit_neural
from homolog.matching.guidance import joined

LINEAR, SPATIAL = ("adjoint", "zoomout"), ("field", "cycle")
METHODS = ("nzo", *LINEAR, *SPATIAL)
PRESETS = (None, "published")
FIRST_K, LAST_K, STEP = 20, 200, 20
POLISHED_K = 100  # the polish recovers all that further rounds would add
FEATURE_SHARE = 0.8


@dataclass(frozen=True)
class ZoomSettings:
    """What `refine` was asked for. None leaves a choice to the method."""

    method: str = "nzo"
    preset: str | None = None
    first_k: int | None = None
    last_k: int | None = None
    step: int | None = None
    width: int | None = None
    depth: int | None = None
    seed: int = 0
    feature_share: float | None = None
    fit_features: bool | None = None
    polish: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise SettingsError(f"method {self.method!r} is unknown; use one of {', '.join(METHODS)}.")
        if self.preset not in PRESETS:
            raise SettingsError(f"preset {self.preset!r} is unknown; use 'published', or leave it unset.")
        least = {"first_k": 1, "last_k": 1, "step": 1, "width": 1, "depth": 0, "seed": 0}
        for name, bound in least.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | np.integer) and value >= bound):
                raise SettingsError(f"{name} cannot be {value!r}; give a whole number from {bound} up.")
        if self.first_k and self.last_k and self.first_k > self.last_k:
            raise SettingsError(f"first_k {self.first_k} is above last_k {self.last_k}; lower it.")
        if self.method in LINEAR and (self.preset, self.width, self.depth) != (None, None, None):
            raise SettingsError(
                f"method {self.method!r} has no network; leave preset, width and depth unset."
            )
        if self.is_spatial and (self.preset, self.first_k, self.last_k, self.step) != (None,) * 4:
            raise SettingsError(
                f"method {self.method!r} has no basis; leave preset, first_k, last_k and step unset."
            )
        share = self.feature_share
        if share is not None and not (isinstance(share, Real) and 0 <= share <= 1):
            raise SettingsError(f"feature_share cannot be {share!r}; give a number from 0 to 1.")

    @property
    def is_spatial(self) -> bool:
        """Whether the method deforms the shape's coordinates, in one round, and uses no basis."""
        return self.method in SPATIAL

    @property
    def is_fast(self) -> bool:
        """Whether this is the default method, which may sample points and choose its first k."""
        return self.method == "nzo" and self.preset is None

    @property
    def is_plain(self) -> bool:
        """Whether the basis sizes are also left to it."""
        return self.is_fast and (self.first_k, self.last_k) == (None, None)

    @property
    def feature_step(self) -> tuple[bool, float]:
        """Whether NZO* fits an alignment to the features, and their share in its search."""
        fit, share = (True, 1.0) if self.preset else (False, FEATURE_SHARE)
        return (
            fit if self.fit_features is None else bool(self.fit_features),
            share if self.feature_share is None else float(self.feature_share),
        )

    def basis_size(self, vertices: int) -> int:
        """The last k, for shapes of which the smaller has that many vertices."""
        usual = POLISHED_K if self.polish and self.is_fast and not self.first_k else LAST_K
        return self.last_k or max(min(usual, vertices // 3), self.first_k or 1)

    def sizes(self, first: int, last: int) -> list[int]:
        return [*range(self.first_k or first, last, self.step or STEP), last]

    def fitter(self, target: Dense) -> Fitter:
        """The fit for one round, on the (m, k) `target`. Each round's network has its own random start."""
        if self.method in LINEAR:
            return fit_functional if self.method == "zoomout" else fit_linear
        given = {"width": self.width, "depth": self.depth, "seed": 10_000 * self.seed + target.shape[1]}
        options = {name: int(value) for name, value in given.items() if value is not None}
        if self.is_spatial:
            from homolog.maps.deformation import fit_field

            return partial(fit_field, target=target if self.method == "cycle" else None, **options)
        if self.preset is None:
            return partial(fit_neural, **options)
        from homolog.maps.network import fit_published

        return partial(fit_published, **options)


def zoom_out(
    source: Floats,
    target: Floats,
    weights: Floats,
    initial: Indices,
    *,
    sizes: Sequence[int],
    settings: ZoomSettings,
    features: tuple[Floats, Floats] | None = None,
    device: str = "cpu",
) -> tuple[Dense, Dense]:
    """The source's and the target's points in one space, where partners are nearest neighbours.

    For each of `sizes`, a round reads a map from the last round's space and fits an alignment to it.
    `source` is (n, k) with (n,) `weights`, and `initial` holds a row of the (m, k) `target`, or -1, for each.
    With (n, d) and (m, d) `features`, each round goes on to a map, and joins them to the space: NZO*.
    """
    here, there, partners = (to_device(values, device) for values in (source, target, initial))
    area, known = to_device(weights, device), to_device(weights * (initial >= 0), device)
    guides = features and (to_device(features[0], device), to_device(features[1], device))
    fit_features, share = settings.feature_step

    def aligned(ours: Dense, theirs: Dense, partners: Dense, known: Dense) -> tuple[Dense, Dense]:
        return ours, settings.fitter(theirs)(ours, theirs[partners], known)(theirs)

    for k in sizes:
        space = aligned(here[:, :k], there[:, :k], partners, known)
        if guides:
            partners = nearest(queries=space[0], points=space[1])
            compared = aligned(*guides, partners, area) if fit_features else guides
            space = joined(space, compared, partners, area, share)
        if k != sizes[-1]:
            partners, known = nearest(queries=space[0], points=space[1]), area
    return space
