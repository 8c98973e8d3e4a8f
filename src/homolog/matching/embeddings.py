"""The basis and the features that `refine` was asked for, on both proxies."""

from typing import TypeAlias, cast

import numpy as np

from homolog.arrays import Floats
from homolog.compute import in_parallel
from homolog.errors import SettingsError
from homolog.files import PathLike
from homolog.geometry.mesh import Mesh
from homolog.geometry.surface import Surface
from homolog.matching.supplied import PerVertex, on_proxies
from homolog.matching.zoomout import FIRST_K, ZoomSettings
from homolog.registration.hierarchy import Hierarchy
from homolog.registration.pair import Pair
from homolog.render.learned import MODEL, mesh_learned_features
from homolog.spectral.basis import check_size, mesh_basis, mesh_elastic_basis, orthonormal
from homolog.spectral.descriptors import MODES, heat_kernel_signature, wave_kernel_signature
from homolog.spectral.eigensolver import lowest_eigenpairs
from homolog.spectral.laplacian import lumped_mass

Choice: TypeAlias = str | tuple[PerVertex, PerVertex]  # a name, or the source's and the target's values
Both: TypeAlias = tuple[Floats, Floats]

BASES = ("laplace", "elastic", "hybrid")
FEATURES = ("hks", "wks", "dino")
SUPPLIED = "supplied"


def name_of(choice: Choice, names: tuple[str, ...], *, kind: str) -> str:
    """One of the `names`, or "supplied" for a pair. Anything else is refused."""
    if isinstance(choice, tuple | list) and len(choice) == 2:
        return SUPPLIED
    if isinstance(choice, str) and choice in names:
        return choice
    what = repr(choice) if isinstance(choice, str) else f"a {type(choice).__name__} of this form"
    raise SettingsError(
        f"{kind} cannot be {what}; use one of {', '.join(names)}, or give the source's and the target's."
    )


def embeddings_of(source: Surface, target: Surface, settings: ZoomSettings) -> tuple[Floats, Floats]:
    """Both proxies' Laplace–Beltrami eigenfunctions, as many as the settings need."""
    for surface in (source, target):
        check_size(surface, settings.last_k or settings.first_k or 1)
    k = settings.basis_size(min(len(source.proxy.points), len(target.proxy.points)))
    ours, theirs = in_parallel(lambda surface: mesh_basis(surface.proxy, k).vectors, (source, target))
    return ours, theirs


def level_embeddings(pair: Pair, nodes: int, settings: ZoomSettings) -> Both:
    """`embeddings_of`, as far as the levels of so many nodes resolve them, in a fraction of the time."""
    shapes = pair.source, pair.target
    k = settings.basis_size(min(len(shape.fine) for shape in shapes))

    def embedding(shape: Hierarchy) -> Floats:
        level = shape.level(nodes)
        return lowest_eigenpairs(level.laplacian, level.mass, k)[1][level.owner]

    ours, theirs = in_parallel(embedding, shapes)
    return ours, theirs


def bases_on(source: Surface, target: Surface, basis: Choice, settings: ZoomSettings) -> Both:
    """Both proxies' (n, k) embeddings, whitened, with as many columns as the last round uses."""
    if settings.is_spatial:
        return source.proxy.points, target.proxy.points
    if basis == "laplace":
        return embeddings_of(source, target, settings)
    wanted, surfaces = settings.last_k or settings.first_k or 1, (source, target)
    if isinstance(basis, str):
        for surface in surfaces:
            check_size(surface, wanted)
        k = settings.basis_size(min(len(surface.proxy.points) for surface in surfaces))
        compute = _elastic if basis == "elastic" else _hybrid
        functions = in_parallel(lambda surface: compute(surface.proxy, k), surfaces)
    else:
        functions = list(on_proxies(basis, source, target, kind="basis"))
        if wanted > (k := functions[0].shape[1]):
            raise SettingsError(
                f"the basis has {k} functions, too few for k = {wanted}; ask for at most {k}."
            )
    ours, theirs = (
        orthonormal(values[:, : settings.last_k], lumped_mass(surface.proxy))
        for values, surface in zip(functions, surfaces, strict=True)
    )
    return ours, theirs


def features_on(
    source: Surface, target: Surface, features: Choice, *, model: PathLike | None, device: str
) -> Both:
    """Both proxies' (n, d) features."""
    if not isinstance(features, str):
        return on_proxies(features, source, target, kind="features")
    proxies = source.proxy, target.proxy
    if features == "dino":
        return cast(
            Both, tuple(mesh_learned_features(m, model=model or MODEL, device=device) for m in proxies)
        )
    signature = heat_kernel_signature if features == "hks" else wave_kernel_signature
    k = min(MODES, *(len(mesh.points) for mesh in proxies))
    return cast(Both, tuple(in_parallel(lambda mesh: signature(mesh_basis(mesh, k)), proxies)))


def _elastic(mesh: Mesh, k: int) -> Floats:
    return mesh_elastic_basis(mesh, k).vectors


def _hybrid(mesh: Mesh, k: int) -> Floats:
    """The Laplacian's first 20 functions, which a rough map can be trusted on, then both kinds in turn."""
    elastic = (np.arange(k) >= FIRST_K) & (np.arange(k) % 2 == 1)
    vectors = np.empty((len(mesh.points), k), np.float32)
    vectors[:, ~elastic] = mesh_basis(mesh, int(np.sum(~elastic))).vectors
    if elastic.any():
        vectors[:, elastic] = _elastic(mesh, int(elastic.sum()))
    return vectors
