"""Reading a file with a clear error, and writing one whole or not at all."""

import errno
import hashlib
import io
import os
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from homolog.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 4 * 2**30
DRAFT_SUFFIX = ".part"


def unpacking_limit(size: int) -> int:
    """The most bytes that an archive or a scene of `size` bytes may unpack to."""
    return min(max(2**28, 100 * size), MAX_FILE_BYTES)


def read_bytes(path: PathLike) -> bytes:
    """The content of an ordinary file that exists, is not empty and is within the size limit."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never end
            raise FileError(f"{path}: it is a folder, a pipe or a device; give an ordinary file.")
        if status.st_size > MAX_FILE_BYTES:
            raise FileError(f"{path}: the file is over the limit of 4 GB; decimate or split it.")
        content = Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error
    if not content:
        raise FileError(f"{path}: the file is empty; save or copy it again.")
    return content


def digest_of(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(path, error) from error


class _Draft(io.BufferedWriter):
    """A file that hides its descriptor. Given one, `numpy.save` writes through C and can miss a full disk."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def write_whole(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` only if the block ends without an error."""
    draft = draft_beside(path)
    try:
        try:
            with _Draft(draft.open("xb", buffering=0)) as stream:
                inherit_access(draft, path)
                yield stream
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


def inherit_access(draft: Path, path: PathLike) -> None:
    """Give a draft the group and the permissions of the file that it will replace, if there is one."""
    if sys.platform == "win32":  # there a new file takes its folder's
        return
    with suppress(OSError):  # there is no such file, or the disk keeps no permissions
        status = Path(path).stat()
        mode = status.st_mode & 0o777
        try:
            os.chown(draft, -1, status.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG
        draft.chmod(mode)


def draft_beside(path: PathLike) -> Path:
    """An unused hidden name from which one rename leads to `path`."""
    return Path(path).parent / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"


def unreadable(path: PathLike, error: OSError) -> FileError:
    return FileError(f"{path}: cannot be read ({error.strerror or error}); check the path.")


def unwritable(path: PathLike, error: OSError) -> FileError:
    remedy = "free some space or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "choose"
    return FileError(f"{path}: cannot be written ({error.strerror or error}); {remedy} another place.")
