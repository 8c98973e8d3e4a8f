"""NumPy's `.npy` and `.npz` files. Nothing is unpickled, and no size is believed before it is checked."""

import io
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.errors import FileError
from homolog.files import PathLike, read_bytes, unpacking_limit

# The header is a Python literal, so a damaged one fails in any of the ways that Python's parser can.
_BAD_HEADER = (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError, MemoryError)
# RuntimeError is how zipfile refuses an encrypted member or a later version of the format.
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OverflowError, RuntimeError)


def read_npy(path: PathLike) -> NDArray[Any]:
    """The array of real numbers in a `.npy` file."""
    values = _parsed(read_bytes(path))
    if values is None:
        raise FileError(f"{path}: it is not a whole array of numbers; save it with numpy.save.")
    if not is_real(values):
        raise FileError(f"{path}: it holds {values.dtype} of shape {values.shape}; save plain numbers.")
    return values


def read_npy_table(path: PathLike, *, whole: bool, finite: bool) -> NDArray[np.float64]:
    """The (rows, columns) values of a list or a table in a `.npy` file, which must be as the options say."""
    array = read_npy(path)
    if array.ndim not in (1, 2) or not array.size:
        raise FileError(f"{path}: it holds an array of shape {array.shape}; save a list or a table.")
    values = array.reshape(len(array), -1).astype(np.float64)
    holds = (np.abs(values) < 2**53) & (values == np.round(values)) if whole else np.isfinite(values)
    if finite and not holds.all():
        row, kind = holds.all(axis=1).argmin(), "whole" if whole else "finite"
        raise FileError(f"{path}: row {row} (counting from 0) holds what is not a {kind} number; mend it.")
    return values


def is_npy(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npy"


def is_real(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "biuf"


class Archive(Mapping[str, NDArray[Any]]):
    """The arrays of an `.npz` file, each unpacked when it is asked for. `kind` is what it should be."""

    def __init__(self, path: PathLike, *, kind: str) -> None:
        content = read_bytes(path)
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except _BAD_ARCHIVE as error:
            cause = "it is not a whole .npz file, and pickles are never opened"
            raise FileError(f"{path}: {cause}; give {kind}.") from error
        self._path = path
        self._members = {each.filename.removesuffix(".npy"): each for each in self._zip.infolist()}
        size, limit = sum(each.file_size for each in self._members.values()), unpacking_limit(len(content))
        if size > limit:
            raise FileError(
                f"{path}: it unpacks to {size >> 20:,} MB, over the limit of {limit >> 20:,} MB for its "
                "size; if it is the right file, save it without compression."
            )

    def __getitem__(self, name: str) -> NDArray[Any]:
        values = _parsed(self._unpacked(self._members[name]))
        if values is None:
            raise FileError(f"{self._path}: its {name} is damaged or pickled; make or copy the file again.")
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def _unpacked(self, member: zipfile.ZipInfo) -> bytes:
        """A member's content, or nothing if it is damaged. Only these two methods stop at the stated size."""
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return b""
        try:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)
        except _BAD_ARCHIVE:
            return b""


def _parsed(content: bytes) -> NDArray[Any] | None:
    """The array that the bytes of a `.npy` file hold; None if they are damaged or pickled."""
    stream, npy = io.BytesIO(content), np.lib.format
    try:
        with warnings.catch_warnings(action="ignore"):  # about headers from Python 2, or odd escapes
            is_first = npy.read_magic(stream) == (1, 0)
            shape, by_column, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(
                stream
            )
        if not 0 <= math.prod(shape) * dtype.itemsize <= len(content) or not dtype.itemsize:
            return None
        values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
        return values.reshape(shape, order="F" if by_column else "C").astype(dtype.newbyteorder("="))
    except _BAD_HEADER:
        return None
