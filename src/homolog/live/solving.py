"""Solving a result again under the user's edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

import homolog
from homolog.arrays import Floats, Indices
from homolog.errors import MapError
from homolog.geometry.mesh import lengths
from homolog.live.regions import Part, between_wholes
from homolog.maps.correspondence import Correspondence
from homolog.report.edits import Edits
from homolog.report.judgement import Judged

if TYPE_CHECKING:
    from homolog.wrapping.result import Wrapped

FREE, PINNED = 1, 2  # in a template's mask
NUDGE = 0.15  # as a share of its radius, how far landmarks may move a wrap that is to be the next start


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
        self, edits: Edits, *, chosen: Judged | None = None, latest: Judged | None = None
    ) -> "Correspondence | Wrapped":
        """The result that keeps to the edits.

        Args:
            chosen: the one of several maps that the user has said is right.
            latest: the result of the edits just before, from which a wrap can go on.
        """
        for number, pair in enumerate(edits.pairs, 1):
            if any(vertex in region for vertex, region in zip(pair, edits.regions, strict=True)):
                raise _in_paint(number)
        if self.first.wrapped is None:
            return self._map(edits, None if chosen is None else chosen.found)
        return self._wrap(edits, [self.first, *filter(None, [latest])])

    def _map(self, edits: Edits, chosen: Correspondence | None) -> Correspondence:
        shapes = self.first.found.source, self.first.found.target
        ours, theirs = map(Part.without, shapes, (np.array(region, int) for region in edits.regions))
        if chosen is not None and not edits.pairs:
            initial = theirs.numbers(chosen.indices[ours.vertices])
            seed = self.options.get("seed", 0)
            return between_wholes(homolog.refine(ours.shape, theirs.shape, initial, seed=seed), ours, theirs)
        pairs = edits.landmarks
        if pairs is not None:
            pairs = np.column_stack([ours.numbers(pairs[:, 0]), theirs.numbers(pairs[:, 1])])
            if (pairs < 0).any():
                raise _in_paint(1 + int(pairs.min(axis=1).argmin()))
        found = between_wholes(
            homolog.match(ours.shape, theirs.shape, landmarks=pairs, **self.options), ours, theirs
        )
        if chosen is None:
            return found
        return min((found, *found.alternatives), key=lambda each: _distance(each, chosen))

    def _wrap(self, edits: Edits, earlier: Sequence[Judged]) -> "Wrapped":
        template, scan = self.first.found.source, self.first.found.target
        mask, scan_mask = np.zeros(len(template.vertices), int), np.zeros(len(scan.vertices), int)
        mask[list(self.pinned)] = PINNED
        mask[list(edits.regions[0])] = scan_mask[list(edits.regions[1])] = FREE
        starts = (
            each.wrapped
            for each in earlier
            if len(self.pinned)
            or (not each.doubts and _is_near(each.wrapped, scan.vertices, edits.landmarks))
        )
        pose = self.pose if (start := next(starts, None)) is None else {"start": start}
        given = {"mask": mask, "scan_mask": scan_mask}
        masks: dict[str, Any] = {name: each for name, each in given.items() if each.any()}
        return homolog.wrap(template, scan, landmarks=edits.landmarks, **masks, **pose, **self.options)


def _in_paint(number: int) -> MapError:
    return MapError(f"Landmark {number} lies in a painted region; move it, or erase the paint there.")


def _is_near(wrapped: Floats | None, scan: Floats, pairs: Indices | None) -> bool:
    """Whether landmarks only nudge a wrap. If they ask for more, it is a wrong answer and no start."""
    assert wrapped is not None
    reach = NUDGE * np.sqrt(wrapped.var(axis=0).sum())
    return pairs is None or bool(lengths(wrapped[pairs[:, 0]] - scan[pairs[:, 1]]).max() < reach)


def _distance(one: Correspondence, other: Correspondence) -> float:
    both = one.matched & other.matched
    return float(lengths(one.points - other.points)[both].mean()) if both.any() else np.inf
