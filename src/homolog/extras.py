"""Packages that only an optional extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, metadata
from types import ModuleType

from homolog.errors import SettingsError


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """The module, or an error that says how to install it."""
    with needing(module, extra=extra, purpose=purpose):
        return import_module(module)


@contextmanager
def needing(package: str, *, extra: str, purpose: str) -> Iterator[None]:
    """The same error for the `import` statements in the block, whose names a type checker can follow."""
    try:
        yield
    except ImportError as error:
        raise missing(package, extra=extra, purpose=purpose) from error


def missing(package: str, *, extra: str, purpose: str) -> SettingsError:
    """The error for an absent package. Its first remedy needs no clone and no index that lists Homolog."""
    remedy = f'pip install ".[{extra}]" in a clone of Homolog'
    if packages := requirements_of(extra):
        remedy = "pip install " + " ".join(f'"{each}"' for each in packages) + f", or {remedy}"
    return SettingsError(f"{purpose} needs {package}; run {remedy}.")


def requirements_of(extra: str) -> list[str]:
    """What the extra installs; nothing if Homolog itself runs from a folder without being installed."""
    try:
        lines = metadata.requires("homolog") or []
    except metadata.PackageNotFoundError:
        return []
    parts = (line.replace('"', "'").partition(";") for line in lines)
    return [requirement.strip() for requirement, _, marker in parts if f"extra == '{extra}'" in marker]
