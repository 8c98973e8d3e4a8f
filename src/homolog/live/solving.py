"""Solving a result again under the user's edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

import homolog
from homolog.errors import MapError
from homolog.geometry.mesh import lengths
from homolog.live.regions import Part, between_wholes
from homolog.maps.correspondence import Correspondence
from homolog.report.edits import Edits
from homolog.report.judgement import Judged
from homolog.wrapping.inputs import FREE, PINNED

if TYPE_CHECKING:
    from homolog.wrapping.result import Wrapped

NUDGE = 0.15  # as a share of its radius, how far landmarks may move a result that is taken to be sound


@dataclass(frozen=True, eq=False)
class Problem:
    """What the `first` result was an answer to.

    Attributes:
        options: more arguments for `match` or `wrap`, such as the seed.
        pose: a wrap's own rig or start, as `wrap` takes it.
        pinned: the template's vertices that stay where they are.
    """

    first: Judged
    options: Mapping[str, Any] = field(default_factory=dict)
    pose: Mapping[str, Any] = field(default_factory=dict)
    pinned: Sequence[int] = ()

    def solution(
        self, edits: Edits, *, chosen: Judged | None = None, earlier: Sequence[Judged] = ()
    ) -> "Correspondence | Wrapped":
        """The result that keeps to the edits.

        Args:
            chosen: the one of several maps that the user has said is right.
            earlier: results to go on from, if one of them is sound. That is much faster than a search.
        """
        for number, pair in enumerate(edits.pairs, 1):
            if any(vertex in region for vertex, region in zip(pair, edits.regions, strict=True)):
                raise _in_paint(number)
        start = next((each for each in earlier if _is_sound(each, edits)), None)
        if self.first.wrapped is None:
            return self._map(edits, chosen or start)
        return self._wrap(edits, self.first if self.pinned else start)

    def _map(self, edits: Edits, start: Judged | None) -> Correspondence:
        shapes = self.first.found.source, self.first.found.target
        ours, theirs = map(Part.without, shapes, (np.array(region, int) for region in edits.regions))
        if start is not None and not edits.pairs:
            initial = theirs.numbers(start.found.indices[ours.vertices])
            if (initial >= 0).any():
                return between_wholes(homolog.refine(ours.shape, theirs.shape, initial), ours, theirs)
        pairs, mirror = edits.landmarks, None if start is None else start.found.mirrored
        if pairs is not None:
            pairs = np.column_stack([ours.numbers(pairs[:, 0]), theirs.numbers(pairs[:, 1])])
            if (pairs < 0).any():
                raise _in_paint(1 + int(pairs.min(axis=1).argmin()))
        found = homolog.match(ours.shape, theirs.shape, landmarks=pairs, mirror=mirror, **self.options)
        found = between_wholes(found, ours, theirs)
        if start is None:
            return found
        return min((found, *found.alternatives), key=lambda each: _distance(each, start.found))

    def _wrap(self, edits: Edits, start: Judged | None) -> "Wrapped":
        template, scan = self.first.found.source, self.first.found.target
        mask, scan_mask = np.zeros(len(template.vertices), int), np.zeros(len(scan.vertices), int)
        mask[list(self.pinned)] = PINNED
        mask[list(edits.regions[0])] = scan_mask[list(edits.regions[1])] = FREE
        pose = self.pose if start is None else {"start": start.wrapped, "mirror": start.found.mirrored}
        return homolog.wrap(
            template, scan, landmarks=edits.landmarks, mask=mask, scan_mask=scan_mask, **pose, **self.options
        )


def _in_paint(number: int) -> MapError:
    return MapError(f"Landmark {number} lies in a painted region; move it, or erase the paint there.")


def _is_sound(result: Judged, edits: Edits) -> bool:
    """Whether a result has no doubts and the landmarks only nudge it. If so, its side and its pose stay."""
    if result.doubts or (pairs := edits.landmarks) is None:
        return not result.doubts
    places = result.found.points if result.wrapped is None else result.wrapped
    misses = lengths(places[pairs[:, 0]] - result.found.target.vertices[pairs[:, 1]])
    return bool(misses.max() < NUDGE * np.sqrt(np.nanvar(places, axis=0).sum()))


def _distance(one: Correspondence, other: Correspondence) -> float:
    both = one.matched & other.matched
    return float(lengths(one.points - other.points)[both].mean()) if both.any() else np.inf
