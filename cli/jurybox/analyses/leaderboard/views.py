"""One board, read back from a report, for the pages to draw on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from jurybox.analyses.consistency.findings import quotable_ks
from jurybox.analyses.consistency.listings import problem_paths
from jurybox.analyses.leaderboard import wording
from jurybox.analyses.leaderboard.declaration import PATH
from jurybox.analyses.leaderboard.listings import (
    PAIRS,
    PROBLEMS,
    STANDINGS,
    BoardLine,
    PairLine,
    ProblemLine,
    StandingLine,
)
from jurybox.naming import slug
from jurybox.render.rankings import Ranked
from jurybox.report.model import Report, Row


def model_path(subject: str) -> str:
    return f"models/{slug(subject)}.html"


@dataclass(frozen=True)
class StoredBoard:
    report: Report
    line: BoardLine

    @cached_property
    def name(self) -> str:
        """In the page's list of rankings, and so in its address."""
        return wording.measure(self.line).capitalize()

    @cached_property
    def standings(self) -> list[StandingLine]:
        return STANDINGS.read(self.report, by=self.line.by)

    @cached_property
    def subjects(self) -> list[str]:
        return [line.subject for line in self.standings]

    @cached_property
    def pairs(self) -> list[PairLine]:
        return PAIRS.read(self.report, by=self.line.by)

    @cached_property
    def pairs_of(self) -> dict[str, list[PairLine]]:
        """Each subject's, turned so that it is the `subject`, with the others in order."""
        found = defaultdict(list)
        for pair in self.pairs:
            found[pair.subject].append(pair)
            found[pair.other].append(_turned(pair))
        return found

    @cached_property
    def repeats(self) -> int:
        """The k of the pass^k that is shown: the largest that every subject with repeats has."""
        every = defaultdict(list)
        for row in self.report.rows("consistency.pass_all_k"):
            every[row.scope["subject"]].append(row)
        reached = (max(quotable_ks(rows, rows[0].n), default=1) for rows in every.values() if rows[0].n)
        return min((k for k in reached if k > 1), default=1)

    @cached_property
    def problem_pages(self) -> dict[str, str]:
        return problem_paths(self.report)

    def problems(self, kind: str) -> list[ProblemLine]:
        return PROBLEMS.read(self.report, by=self.line.by, kind=kind)

    @cached_property
    def overall(self) -> list[Ranked]:
        return self._ranked(self.report.rows("leaderboard.rank", by=self.line.by))

    @cached_property
    def slices(self) -> dict[str, list[Ranked]]:
        ranks = defaultdict(list)
        for rank in self.report.rows("leaderboard.rank", sliced=True, by=self.line.by):
            ranks[str(rank.scope["slice"])].append(rank)
        return {name: self._ranked(rows) for name, rows in ranks.items()}

    def _ranked(self, ranks: list[Row]) -> list[Ranked]:
        return [
            Ranked(name := str(rank.scope["subject"]), rank, figure, model_path(name))
            for rank in ranks
            if (figure := self.beside(rank, self.line.metric, **self.line.scope))
        ]

    def beside(self, rank: Row, metric: str, **more: str | int) -> Row | None:
        """That metric's row for the same subject and slice, if it has a value."""
        row = self.report.row(metric, **{key: part for key, part in rank.scope.items() if key != "by"}, **more)
        return row if row and row.value is not None else None

    def address(self, **choices: str) -> str:
        """The Leaderboard page, with these choices made."""
        return f"{PATH}#{urlencode({'Ranking': self.name, **choices})}"


def _turned(pair: PairLine) -> PairLine:
    difference, low, high = (None if end is None else -end + 0.0 for end in (pair.difference, pair.high, pair.low))
    return pair._replace(
        subject=pair.other,
        other=pair.subject,
        difference=difference,
        low=low,
        high=high,
        subject_ahead=pair.other_ahead,
        other_ahead=pair.subject_ahead,
    )
