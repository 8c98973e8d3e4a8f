"""Finished work, kept under a digest of all that it was made from.

An entry is built in a folder of its own and appears by one rename. So a kill leaves it whole or absent, and
it does no harm if two workers build the same one. Resuming is just finding the entry there.
"""

import hashlib
import json
import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, TypeAlias

from homolog.errors import FileError
from homolog.files import digest_of, unwritable

Facts: TypeAlias = dict[str, Any]

_RECORD = "record.json"


@dataclass(frozen=True)
class Entry:
    """A piece of finished work.

    Attributes:
        facts: what it found, as JSON values.
        files: the digest of each file in `folder`, by its relative path.
        fresh: whether it was made just now.
    """

    folder: Path
    facts: Facts
    files: Mapping[str, str]
    fresh: bool

    @property
    def key(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def drafts(self) -> Path:
        return self.folder / "drafts"

    def find(self, recipe: object) -> Entry | None:
        """The entry for `recipe`, if it has been made."""
        return _read(self._place_of(recipe))

    def kept(self, recipe: object, make: Callable[[Path], Facts]) -> Entry:
        """The entry for `recipe`, a JSON value. If there is none, `make` fills an empty folder for it."""
        final = self._place_of(recipe)
        if (entry := _read(final)) is not None:
            return entry
        if not self.drafts.is_dir():
            raise FileError(
                f"{self.folder.parent}: a worker cannot see it; use storage that all of them share."
            )
        draft = self.drafts / uuid.uuid4().hex
        try:
            draft.mkdir()
            facts = make(draft)
            made = sorted(path for path in draft.rglob("*") if path.is_file())
            files = {path.relative_to(draft).as_posix(): digest_of(path) for path in made}
            (draft / _RECORD).write_text(json.dumps({"facts": facts, "files": files}))
            if (entry := _read(final)) is not None:
                return entry
            shutil.rmtree(final, ignore_errors=True)  # a damaged one
            with suppress(OSError):  # another worker was a moment faster
                draft.rename(final)
        except OSError as error:
            raise unwritable(self.folder.parent, error) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if (entry := _read(final, fresh=True)) is None:
            raise FileError(f"{final}: cannot be written; check the disk.")
        return entry

    def _place_of(self, recipe: object) -> Path:
        return self.folder / key_of([_version(), recipe])


def key_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@cache
def _version() -> str:
    return metadata.version("homolog")


def _read(folder: Path, *, fresh: bool = False) -> Entry | None:
    """The entry in a folder, unless it is absent or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, FileError):
        record = json.loads((folder / _RECORD).read_bytes())
        if all(digest_of(folder / name) == digest for name, digest in record["files"].items()):
            return Entry(folder, record["facts"], record["files"], fresh)
    return None
