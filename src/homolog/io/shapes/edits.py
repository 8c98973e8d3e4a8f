"""Replacing many spans of a file at once, and leaving every other byte as it was."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from homolog.arrays import Indices, Mask

_BLOCK = 2**15  # spans whose work fits in the processor's cache


@dataclass(frozen=True, eq=False)
class Edit:
    """Put `pieces[i]` in place of the bytes from `starts[i]` up to `ends[i]`."""

    starts: Indices
    ends: Indices
    pieces: Sequence[bytes]

    @staticmethod
    def single(start: int, end: int, piece: bytes) -> "Edit":
        return Edit(np.array([start]), np.array([end]), [piece])


@dataclass(frozen=True, eq=False)
class Overwrite:
    """Store binary `values[i]` over the bytes from `starts[i]` on."""

    starts: range | Indices
    values: np.ndarray


def span_mask(starts: Indices, ends: Indices, length: int) -> Mask:
    """True inside spans that are in order and do not overlap."""
    bounds = np.empty(2 * len(starts) + 2, np.int64)
    bounds[0], bounds[1:-1:2], bounds[2:-1:2], bounds[-1] = 0, starts, ends, length
    inside = np.zeros(len(bounds) - 1, bool)
    inside[1::2] = True
    return np.repeat(inside, np.diff(bounds))


def edited(content: bytes, edits: Iterable[Edit | Overwrite]) -> bytes:
    """The content after edits whose spans do not overlap."""
    chars, splices = np.frombuffer(content, np.uint8), []
    for edit in edits:
        if isinstance(edit, Overwrite):
            chars = chars if chars.flags.writeable else chars.copy()
            starts = edit.starts
            where = slice(starts.start, starts.stop, starts.step) if isinstance(starts, range) else starts
            at_every_byte(chars, edit.values.dtype)[where] = edit.values
        elif len(edit.pieces):
            splices.append(edit)
    if not splices:
        return chars.tobytes()
    starts = np.concatenate([edit.starts for edit in splices])
    ends = np.concatenate([edit.ends for edit in splices])
    pieces = list(chain.from_iterable(edit.pieces for edit in splices))
    if (np.diff(starts) < 0).any():
        order = np.argsort(starts, kind="stable")
        starts, ends, pieces = starts[order], ends[order], np.array(pieces, object)[order].tolist()
    blocks, done = [], 0
    for block in (slice(first, first + _BLOCK) for first in range(0, len(pieces), _BLOCK)):
        end = ends[block][-1]
        blocks.append(_spliced(chars[done:end], starts[block] - done, ends[block] - done, pieces[block]))
        done = end
    return b"".join([*blocks, chars[done:].tobytes()])


def at_every_byte(chars: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A view whose entry i is the value of this type that starts at byte i."""
    return np.ndarray(len(chars) - dtype.itemsize + 1, dtype, chars, strides=(1,))


def _spliced(chars: np.ndarray, starts: Indices, ends: Indices, pieces: list[bytes]) -> bytes:
    lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
    growth = np.cumsum(lengths - (ends - starts))
    is_new = span_mask(ends + growth - lengths, ends + growth, len(chars) + growth[-1])
    result = np.empty(len(is_new), np.uint8)
    result[is_new] = np.frombuffer(b"".join(pieces), np.uint8)
    result[~is_new] = chars[~span_mask(starts, ends, len(chars))]
    return result.tobytes()
