"""Homolog finds, for every point of one 3D shape, the same point on another."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from homolog import transfer as transfer
    from homolog.batch.atlas import run_atlas as run_atlas
    from homolog.batch.run import run_batch as run_batch
    from homolog.errors import HomologError as HomologError
    from homolog.geometry.shape import Shape as Shape
    from homolog.io.shapes import load as load
    from homolog.io.shapes import save as save
    from homolog.maps.correspondence import Correspondence as Correspondence
    from homolog.maps.map_files import load_map as load_map
    from homolog.maps.network import NeuralAdjointMap as NeuralAdjointMap
    from homolog.matching.match import match as match
    from homolog.matching.refine import refine as refine
    from homolog.metrics.evaluation import evaluate as evaluate
    from homolog.metrics.spectral import mean_spectral_discrepancy as mean_spectral_discrepancy
    from homolog.metrics.spectral import spectral_discrepancy as spectral_discrepancy
    from homolog.morphometrics.atlas import atlas as atlas
    from homolog.morphometrics.landmarks import place_landmarks as place_landmarks
    from homolog.render.learned import learned_features as learned_features
    from homolog.report.viewing import view as view
    from homolog.scans.cutting import cut_out as cut_out
    from homolog.scans.fitting import fit_body as fit_body
    from homolog.scans.route import wrap_raw_scan as wrap_raw_scan
    from homolog.spectral.basis import Basis as Basis
    from homolog.spectral.basis import elastic_basis as elastic_basis
    from homolog.spectral.basis import laplace_basis as laplace_basis
    from homolog.spectral.descriptors import heat_kernel_signature as heat_kernel_signature
    from homolog.spectral.descriptors import wave_kernel_signature as wave_kernel_signature
    from homolog.wrapping.track import track as track
    from homolog.wrapping.wrap import wrap as wrap

# Each name is imported on first use, so that `homolog --help` loads no numerical library.
_MODULES = {
    "Basis": "spectral.basis",
    "Correspondence": "maps.correspondence",
    "HomologError": "errors",
    "NeuralAdjointMap": "maps.network",
    "Shape": "geometry.shape",
    "atlas": "morphometrics.atlas",
    "cut_out": "scans.cutting",
    "elastic_basis": "spectral.basis",
    "evaluate": "metrics.evaluation",
    "fit_body": "scans.fitting",
    "heat_kernel_signature": "spectral.descriptors",
    "laplace_basis": "spectral.basis",
    "learned_features": "render.learned",
    "load": "io.shapes",
    "load_map": "maps.map_files",
    "match": "matching.match",
    "mean_spectral_discrepancy": "metrics.spectral",
    "place_landmarks": "morphometrics.landmarks",
    "refine": "matching.refine",
    "run_atlas": "batch.atlas",
    "run_batch": "batch.run",
    "save": "io.shapes",
    "spectral_discrepancy": "metrics.spectral",
    "track": "wrapping.track",
    "view": "report.viewing",
    "wave_kernel_signature": "spectral.descriptors",
    "wrap": "wrapping.wrap",
    "wrap_raw_scan": "scans.route",
}
# `import *` and `help` fetch every name that is listed, so one that needs an absent extra is left out.
__all__ = [name for name in (*_MODULES, "transfer") if name != "NeuralAdjointMap" or find_spec("torch")]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("homolog")
    if name == "transfer":
        return import_module("homolog.transfer")
    if name not in _MODULES:
        raise AttributeError(f"module 'homolog' has no attribute {name!r}")
    return getattr(import_module(f"homolog.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
