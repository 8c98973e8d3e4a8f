"""The folder of results. Workers write only to its store; what users see is copied from there."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from homolog.batch.store import Store
from homolog.errors import FileError
from homolog.files import digest_of, inherit_access

STORE, EARLIER, SETTINGS = ".homolog", "earlier", "settings.toml"
_COMMON_NAMES = (
    *(STORE, EARLIER, "wrapped", "landmarks", "report.csv", "mean.ply"),
    *("landmarks.csv", "landmarks.tps", "landmarks_aligned.csv", "mean_landmarks.csv", "landmark_errors.csv"),
)
BATCH_NAMES = (*_COMMON_NAMES, "maps", "garments", "views", SETTINGS, "report.html")
ATLAS_NAMES = (
    *(
        *_COMMON_NAMES,
        "atlas.html",
        "semilandmarks",
        "semilandmarks.tps",
        "aligned",
        "procrustes.csv",
        "procrustes.tps",
    ),
    *("scores.csv", "variance.csv", "modes.npy", "distances.csv"),
)


class Folder:
    """Puts results in place. A file in the way that it did not write, or that has been edited, is kept."""

    def __init__(self, path: Path) -> None:
        self.path, self.store = path, Store(path / STORE)
        self.set_aside: list[Path] = []
        self._log = self.store.folder / "written.jsonl"
        self._written: set[tuple[str, str]] = set()
        for line in self._log.read_bytes().splitlines() if self._log.exists() else ():
            with suppress(ValueError):  # cut short by a kill
                name, digest = json.loads(line)
                if Path(name).parts[0] in (*BATCH_NAMES, *ATLAS_NAMES) and ".." not in Path(name).parts:
                    self._written.add((name, digest))

    def put(self, files: Mapping[str, Path]) -> None:
        """Copy files to their names in the folder. One that is there already is not touched."""
        for name, origin in files.items():
            final, digest = self.path / name, digest_of(origin)
            if (name, digest) not in self._written:
                self._written.add((name, digest))
                with self._log.open("a") as log:
                    log.write("\n" + json.dumps([name, digest]))
            present = digest_of(final) if final.exists() else None
            if present == digest:
                continue
            draft = shutil.copyfile(origin, self.draft())
            inherit_access(draft, final)
            if present and (name, present) not in self._written:
                self._move_aside(name)
            final.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(final)

    def write(self, name: str, write: Callable[[Path], object]) -> None:
        """Put in place the file that `write` makes."""
        draft = self.draft()
        write(draft)
        self.put({name: draft})

    def keep_only(self, names: Iterable[str]) -> None:
        """Move aside the results of earlier runs that are not among `names`, lest they pass for current."""
        for name in sorted({name for name, _ in self._written} - set(names)):
            if (self.path / name).is_file():
                self._move_aside(name)

    def draft(self) -> Path:
        """A name for a file in the making, which the next run clears away."""
        return self.store.drafts / uuid.uuid4().hex

    def _move_aside(self, name: str) -> None:
        origin, place = self.path / name, self.path / EARLIER / name
        if place.exists():
            place = place.with_name(f"{digest_of(origin)[:8]}-{place.name}")
        place.parent.mkdir(parents=True, exist_ok=True)
        self.set_aside.append(origin.replace(place))


def check_output(output: Path, places: Iterable[Path]) -> None:
    """Refuse a folder whose shapes are inputs."""
    if any(place.resolve() == output.resolve() for place in places):
        raise FileError(
            f"{output}: results there would pass for targets; choose another folder or a subfolder."
        )


def check_inputs(output: Path, inputs: Iterable[Path], names: Iterable[str] = BATCH_NAMES) -> None:
    """Refuse a folder in which a result could take the place of an input, through links or not."""
    own = {Path(os.path.realpath(output / name).casefold()) for name in names}
    for path in dict.fromkeys(inputs):
        for place in (Path(str(path).casefold()), Path(os.path.realpath(path).casefold())):
            if not own.isdisjoint((place, *place.parents)):
                raise FileError(f"{path}: this input lies where results go; choose another output folder.")


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    """The folder, made if need be, and locked against a second batch."""
    store = Store(path / STORE)
    try:
        store.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(store.folder / "lock", timeout=0):
            _clear(store.drafts)
            yield Folder(path)
            _clear(store.drafts)
    except Timeout as error:
        raise FileError(
            f"{path}: another batch is writing there; wait for it or choose another folder."
        ) from error
    except OSError as error:
        raise FileError(f"{path}: cannot be written ({error.strerror}); choose another place.") from error


def _clear(drafts: Path) -> None:
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir(exist_ok=True)
