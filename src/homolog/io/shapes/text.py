"""The words and numbers of a text shape file, found and written without a Python loop over its lines."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from homolog.arrays import Floats, Indices
from homolog.io.faults import Fault
from homolog.io.shapes.edits import Edit, span_mask

# A name, which may hold spaces or a "#", up to the end of its line or a comment that starts with " # ".
REST_OF_LINE = rb"(\S+(?:[ \t]+(?!#\s)\S+)*)"

_SPACE = ord(" ")
# How Microsoft's C library long printed what is no number, after any sign.
MICROSOFT_NAN = re.compile(rb"1\.#(?i:IND|INF|QNAN|SNAN)\d*(?:e[-+]\d+)?")
# Work on a block stays in the processor's cache and reuses its memory, which halves the time on large files.
_BLOCK_BYTES, _BLOCK_LINES = 2**18, 2**13


@dataclass(frozen=True, eq=False)
class Words:
    """Where the words of a text lie. "Lines" are those that hold a word, numbered from 0.

    Attributes:
        content: the text as the file has it.
        chars: its bytes, with comments and all white space as blanks, and one more blank at the end.
        starts, ends: each word's span.
        first, counts: each line's first word, and its number of words.
    """

    content: bytes
    chars: Indices
    starts: Indices
    ends: Indices
    first: Indices
    counts: Indices

    def lines_starting(self, keyword: bytes) -> Indices:
        """The lines whose first word is `keyword`."""
        lines = np.flatnonzero(self._initials == keyword[0])
        starts = self.starts[self.first[lines]]
        for offset, char in enumerate(keyword[1:] + b" ", 1):
            keep = self.chars[starts + offset] == char
            lines, starts = lines[keep], starts[keep]
        return lines

    def rest(self, line: int) -> tuple[int, int]:
        """The span of the name that follows a line's first word."""
        end = int(self.ends[self.first[line]])
        name = re.compile(rb"[ \t]+" + REST_OF_LINE).match(self.content, end)
        return name.span(1) if name else (end, end)

    def joined(self, lines: Indices, skip: int) -> bytes:
        """The words of some lines, less the first `skip` of each, with a blank after every word."""
        lines = lines[self.counts[lines] > skip]
        first = self.first[lines]
        starts, ends = self.starts[first + skip], self.ends[first + self.counts[lines] - 1] + 1
        if not len(lines):
            return b""
        chars = self.chars[starts[0] : ends[-1]]
        if not skip and lines[-1] - lines[0] == len(lines) - 1:
            return chars.tobytes()
        return chars[span_mask(starts - starts[0], ends - starts[0], len(chars))].tobytes()

    def numbers(self, lines: Indices, skip: int = 0) -> Floats:
        """All the numbers on some lines, after the first `skip` words of each."""

        def parse(some: Indices) -> Floats | None:
            return parsed(self.joined(some, skip), np.maximum(self.counts[some] - skip, 0).sum(), np.float64)

        return np.concatenate(self.parse_lines(lines, parse, "holds something that is not a number"))

    def rows(self, lines: Indices, least: int, most: int, skip: int = 0) -> Floats:
        """The first `most` numbers of each line, which must have `least`, as rows padded with NaN."""
        counts = self.counts[lines] - skip
        self.require(lines, counts >= least, f"has fewer than {least} numbers")
        numbers = self.numbers(lines, skip)
        if (counts == most).all():
            return numbers.reshape(len(lines), most)
        rows, first = np.full((len(lines), most), np.nan), np.cumsum(counts) - counts
        for column in range(min(most, counts.max(initial=0))):
            rows[:, column] = np.where(counts > column, numbers.take(first + column, mode="clip"), np.nan)
        return rows

    def parse_lines(
        self, lines: Indices, parse: Callable[[Indices], np.ndarray | None], cause: str
    ) -> list[np.ndarray]:
        """`parse` of each block of lines. If that is None, bisect for the first at fault and name it."""
        results = []
        for start in range(0, max(len(lines), 1), _BLOCK_LINES):
            block = lines[start : start + _BLOCK_LINES]
            if (result := parse(block)) is None:
                while len(block) > 1:
                    half = block[: len(block) // 2]
                    block = half if parse(half) is None else block[len(half) :]
                raise self._fault(block[0], cause)
            results.append(result)
        return results

    def require(self, lines: Indices, holds: np.ndarray, cause: str) -> None:
        """Name the first of the lines for which `holds` is false."""
        if not holds.all():
            raise self._fault(lines[holds.argmin()], cause)

    def replacing(self, words: Indices, old: Floats, new: Floats) -> Edit:
        """The edit that writes `new` numbers, unless NaN, over the words whose `old` value differs."""
        changed = (old != new) & ~np.isnan(new)
        words, pieces = words[changed], repr(new[changed].tolist()).encode()[1:-1].split(b", ")
        return Edit(self.starts[words], self.ends[words], pieces[: len(words)])

    def triples(self, lines: Indices, skip: int) -> Indices:
        """The (k, 3) words that follow the first `skip` of each line."""
        return self.first[lines, None] + skip + np.arange(3)

    @cached_property
    def _initials(self) -> Indices:
        return self.chars[self.starts[self.first]]

    def _fault(self, line: int, cause: str) -> Fault:
        number = len(self.content[: self.starts[self.first[line]] + 1].splitlines())
        return Fault(f"line {number} {cause}", "mend that line or export the file again")


def split_words(content: bytes) -> Words:
    """Index a text in which `#` starts a comment and a backslash at the end of a line continues it."""
    chars = np.append(np.frombuffer(_with_plain_nans(content), np.uint8), np.uint8(_SPACE))
    if content.startswith(codecs.BOM_UTF8):
        chars[: len(codecs.BOM_UTF8)] = _SPACE
    for mark, ignored in ((b"#", rb"#[^\r\n]*"), (b"\\", rb"\\[ \t]*\r?\n")):
        if mark in content:
            for match in re.finditer(ignored, chars.data):
                chars[match.start() : match.end()] = _SPACE
    bounds, line_ends, found = list[Indices](), list[Indices](), 0
    for offset in range(0, len(chars), _BLOCK_BYTES):
        block, in_word = chars[offset : offset + _BLOCK_BYTES], chars[offset - 1] > _SPACE
        changes = np.flatnonzero(np.diff(block > _SPACE, prepend=in_word))
        breaks = np.flatnonzero((block == ord("\n")) | (block == ord("\r")))
        np.maximum(block, _SPACE, out=block)
        line_ends.append((found + np.searchsorted(changes, breaks, "right")) // 2)
        bounds.append((changes + offset).astype(np.int32 if len(chars) < 2**30 else np.int64))
        found += len(changes)
    spans, words_so_far = np.concatenate(bounds), np.concatenate([*line_ends, [found // 2]])
    counts = np.diff(words_so_far, prepend=0)
    return Words(
        content, chars, spans[::2], spans[1::2], (words_so_far - counts)[counts > 0], counts[counts > 0]
    )


def _with_plain_nans(content: bytes) -> bytes:
    """The text, with Microsoft's words for what is no number in C's own spelling and at the same length."""
    if not MICROSOFT_NAN.search(
        content, max(content.find(b"#") - 2, 0), content.rfind(b"#") + 5
    ):  # for speed
        return content
    return MICROSOFT_NAN.sub(lambda word: b"nan(".ljust(len(word[0]) - 1, b"_") + b")", content)


def parsed(text: bytes, count: int, dtype: type) -> np.ndarray | None:
    """The numbers in a text, or None unless it is exactly `count` numbers."""
    if count == 0:
        return np.empty(0, dtype)
    with suppress(ValueError, DeprecationWarning):  # NumPy before 2.3 warns and stops at the bad word
        numbers: np.ndarray = np.fromstring(text, dtype, sep=" ")
        if len(numbers) == count:
            return numbers
    return None


def formatted(template: str, *columns: np.ndarray) -> bytes:
    """One `template` for each row of the arrays, side by side. `%r` writes a float exactly."""
    pieces = []
    for start in range(0, len(columns[0]), _BLOCK_LINES):
        rows = np.column_stack([column[start : start + _BLOCK_LINES].astype(object) for column in columns])
        pieces.append((template * len(rows) % tuple(rows.ravel().tolist())).encode())
    return b"".join(pieces)
