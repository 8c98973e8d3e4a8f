"""The files that travel with a shape: finding them safely, and placing them beside an output."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from homolog.errors import FileError
from homolog.files import read_bytes
from homolog.io.faults import Fault

MAX_IMAGE_PIXELS = 2**27

_PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "DDS", "TGA")
_OTHER_SIGNATURES = {b"v/1\x01": "exr", b"#?RADIANCE": "hdr", b"\xabKTX 20\xbb": "ktx2"}
_TEXTURE_FOLDERS = ("textures", "texture", "tex", "images", "maps", "materials", "sourceimages")
_MOST_PARTS = 6  # of a path from another computer, that are sought here
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:|//", re.IGNORECASE)  # a URL or a network share, but not C:


def as_posix(reference: str) -> PurePosixPath:
    """A reference as a path, whichever system's slashes it has."""
    return PurePosixPath(reference.replace("\\", "/"))


def local_file(folder: Path, reference: str) -> Path | None:
    """The ordinary file that a reference names, if it belongs with the shapes in `folder`."""
    return Neighbours(folder).find(reference)


def _folded(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return normalize("NFC", name).casefold()


def _belongs(path: Path, folder: Path) -> bool:
    """Whether a file is under the folder or under a texture folder next to it. Any other may be private."""
    if not path.is_relative_to(folder.parent):
        return False
    return path.is_relative_to(folder) or path.relative_to(folder.parent).parts[0].lower() in _TEXTURE_FOLDERS


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The files that the shapes in a folder may use. Each is read once, however many names lead to it."""

    folder: Path
    _contents: dict[Path, bytes | None] = field(default_factory=dict)
    _listings: dict[Path, dict[str, str]] = field(default_factory=dict)

    def find(self, reference: str) -> Path | None:
        """The ordinary file that a reference names, in any letter case.

        A path from another computer is sought by its last parts, and then in the usual texture folders.
        """
        for path in self._candidates(reference):
            with suppress(OSError):
                if path.is_file() and _belongs(path.resolve(), self.folder.resolve()):
                    return path
        return None

    def read(self, reference: str) -> bytes | None:
        """The content of the file that a reference names, or None if it is remote, absent or unreadable."""
        if (path := self.find(reference)) is None:
            return None
        if (path := path.resolve()) not in self._contents:
            self._contents[path] = None
            with suppress(FileError):
                self._contents[path] = read_bytes(path)
        return self._contents[path]

    def images(self, references: list[str]) -> dict[str, bytes]:
        """The content of each reference that names an image."""
        found = {reference: self.read(reference) for reference in dict.fromkeys(references)}
        return {reference: content for reference, content in found.items() if content and image_type(content)}

    def _candidates(self, reference: str) -> Iterator[Path]:
        wanted = as_posix(reference)
        parts = [part for part in wanted.parts if part.strip("/") and ":" not in part]
        routes = [parts[start:] for start in range(max(len(parts) - _MOST_PARTS, 0), len(parts))]
        if not _REMOTE.match(reference.replace("\\", "/")):
            yield self.folder / wanted
        if parts:
            routes += [[parts[0], parts[-1]]]  # beside a library that has a folder of its own
            routes += [[*up, name, parts[-1]] for up in ([], [".."]) for name in _TEXTURE_FOLDERS]
        for route in routes:
            path = self.folder
            for part in route:
                path /= self._spelling(path, part)
            yield path

    def _spelling(self, folder: Path, name: str) -> str:
        """The name as the folder has it."""
        if folder not in self._listings:
            self._listings[folder] = {}
            with suppress(OSError, ValueError):
                names = sorted(path.name for path in folder.iterdir())
                self._listings[folder] = {_folded(each): each for each in names} | {
                    each: each for each in names
                }
        return self._listings[folder].get(name) or self._listings[folder].get(_folded(name), name)


def image_type(content: bytes) -> str | None:
    """An image's type, such as "png" or "jpeg", judged by its header; None if it is not an image."""
    from PIL import Image

    too_large = Fault(f"a texture has over {MAX_IMAGE_PIXELS:,} pixels", "scale it down")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=_PILLOW_FORMATS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, NotImplementedError):
        return next((kind for start, kind in _OTHER_SIGNATURES.items() if content.startswith(start)), None)
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise too_large
    return "jpeg" if image.format == "MPO" else str(image.format).lower()


@dataclass(frozen=True)
class Output:
    """A file about to be written, and the companions that must be written with it."""

    path: Path
    companions: dict[Path, bytes] = field(default_factory=dict)

    def reaches(self, reference: str, content: bytes) -> bool:
        """Whether a reference, as it is written, already leads from the output's folder to `content`."""
        folder = self.path.parent
        as_written = local_file(folder, reference) == folder / as_posix(reference)
        return as_written and Neighbours(folder).read(reference) == content

    def place(self, reference: str, content: bytes) -> str:
        """Arrange for `content` to be found from the output's folder, and give the reference to use.

        That is `reference` if it already leads to the same content. Otherwise the file goes beside the
        output, under a new name if a different file has its own.
        """
        if self.reaches(reference, content):
            return reference
        return self.place_series(reference, {reference: content})

    def place_series(self, pattern: str, files: Mapping[str, bytes]) -> str:
        """Put files whose names follow a pattern beside the output, and give the pattern to use.

        If a different file has the name of one, all are renamed alike.
        """
        folder, digest = self.path.parent, hashlib.sha256(b"".join(files.values())).hexdigest()
        for mark in ("", f"-{digest[:8]}", f"-{digest}"):
            named = {folder / _marked(reference, mark): content for reference, content in files.items()}
            if all(self._admits(path, content) for path, content in named.items()):
                self.companions.update({path: data for path, data in named.items() if not path.exists()})
                return _marked(pattern, mark)
        raise Fault(f"a different {as_posix(pattern).name} is in the way", "save in another folder")

    def place_texture(self, texture: bytes, number: int) -> str:
        """Place a texture that has no file name of its own."""
        return self.place(f"{self.plain_stem}_{number}.{image_type(texture) or 'png'}", texture)

    @property
    def plain_stem(self) -> str:
        """The output's name without the spaces and marks that other programs misread in a reference."""
        return re.sub(r"[^\w.]+", "_", self.path.stem)

    def _admits(self, path: Path, content: bytes) -> bool:
        if path.exists() or path.is_symlink():
            return path.is_file() and Neighbours(path.parent).read(path.name) == content
        return path != self.path and self.companions.get(path, content) == content


def _marked(reference: str, mark: str) -> str:
    """A reference's last part, with a mark before its suffix and any tile's number."""
    name = as_posix(reference).name
    ending = re.search(r"(?i)([._]?(<\w+>|1\d{3}|u\d+_v\d+))?(\.[^.]*)?$", name)
    assert ending
    return name[: ending.start()] + mark + ending[0]
