"""One result as the user mends it: the answers so far, and what the page is told of them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from homolog.errors import SettingsError
from homolog.live.solving import Problem
from homolog.maps.correspondence import Correspondence
from homolog.report.edits import Edits
from homolog.report.judgement import Judged, judged
from homolog.report.page import Data
from homolog.report.viewing import EDITS, View

REMEMBERED = 8  # answers, so that an undo is instant

_IDS = count()


@dataclass(frozen=True, eq=False)
class Candidate:
    """A result that the page can show."""

    result: Judged
    data: Data


@dataclass(frozen=True)
class Keeper:
    """`keep` writes a result and says what it has done; `files` says beforehand what it will write."""

    files: str
    keep: Callable[[Judged], str]


@dataclass(eq=False)
class Session:
    """Answers the page. Only one thread may use it at a time."""

    view: View
    problem: Problem
    keeper: Keeper
    _answers: dict[Hashable, list[Candidate]] = field(default_factory=dict)
    _chosen: dict[int, Candidate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._edits, self._choice = self.view.edits, None
        self._opened = _question(self._edits, None)
        self._shown = self._answers[self._opened] = self._candidates(self.view.scene.result)
        self._saved = self._shown[0].data["id"]

    def page(self, jobs: Data | None = None) -> str:
        """The page as the user last left it. `jobs` leads to the others of a batch."""
        live = {"files": self.keeper.files, "saved": self._saved, "jobs": jobs}
        edits = {**self._edits.data, "chosen": self._choice}
        return self.view.page(results=[each.data for each in self._shown], edits=edits, live=live)

    def solve(self, request: Data) -> Data:
        """The results for a request's "edits": those remembered, unless it wants them "afresh"."""
        edits = self._edits_of(request)
        choice = request["edits"].get("chosen")
        chosen = None if choice is None else self._chosen.setdefault(*self._find(choice)).result
        question = _question(edits, choice)
        if (afresh := request.get("afresh")) or question not in self._answers:
            solved = self.problem.solution(
                edits, chosen=chosen, earlier=[] if afresh else self._earlier(edits)
            )
            self._answers[question] = self._candidates(judged(solved))
        self._shown = self._answers[question] = self._answers.pop(question)
        self._edits, self._choice = edits, choice
        for old in [each for each in self._answers if each != self._opened][:-REMEMBERED]:
            del self._answers[old]
        return {"results": [each.data for each in self._shown]}

    def save(self, request: Data) -> Data:
        """Write the result with a request's "id". Its map keeps the "edits", for the next time."""
        edits, (number, candidate) = self._edits_of(request), self._find(request.get("id"))
        found = candidate.result.found
        found = replace(found, settings={**found.settings, EDITS: edits.data})
        message = self.keeper.keep(replace(candidate.result, found=found))
        self._edits, self._saved = edits, number
        return {"message": message}

    def _earlier(self, edits: Edits) -> list[Judged]:
        """The first result and the latest, but for any that lacks what has since been erased of its paint."""
        made = (self.view.edits, self.problem.first), (self._edits, self._shown[0].result)
        return [
            result
            for before, result in made
            if all(set(old) <= set(new) for old, new in zip(before.regions, edits.regions, strict=True))
        ]

    def _edits_of(self, request: Data) -> Edits:
        found: Correspondence = self.view.scene.found
        return Edits.of_data(request.get("edits"), found.source, found.target)

    def _find(self, number: Any) -> tuple[int, Candidate]:
        known = (*self._chosen.values(), *(each for answer in self._answers.values() for each in answer))
        for candidate in known:
            if candidate.data["id"] == number:
                return candidate.data["id"], candidate
        raise SettingsError("The server no longer holds that result; reload the page.")

    def _candidates(self, result: Judged) -> list[Candidate]:
        results = result, *result.alternatives
        return [Candidate(each, self.view.result_data(each) | {"id": next(_IDS)}) for each in results]


def _question(edits: Edits, choice: int | None) -> Hashable:
    return edits.pairs, edits.regions, choice
