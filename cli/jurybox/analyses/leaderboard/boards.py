"""What there is to rank by: scores, pass rates, or a judge's verdicts where little else graded the runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from jurybox.analyses.corrected.rates import JudgedRuns, rank_rates
from jurybox.analyses.eligibility import Eligibility
from jurybox.analyses.leaderboard.means import Cells
from jurybox.analyses.study import Study
from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Contest, Outcomes, Units
from jurybox.report.rows import row
from jurybox.stats.benchmark import answer_noise
from jurybox.stats.corrected import FEW_LABELLED, Corrected
from jurybox.stats.ranking import Ranking

_MOSTLY_GRADED = 0.9
"""Grades on this share of what a judge saw make its verdicts needless. On fewer, they are a labelled sample."""


@dataclass(frozen=True, kw_only=True)
class Board:
    """One ranking. Its table of values is laid out on first use, as that takes memory for every model and problem."""

    by: str
    metric: str
    outcomes: Outcomes
    """A row for each model on each problem that it ran. They have weights only if the log states them."""
    answered: Floats
    """The same values with the failed calls that have no grade left out."""
    subject: Coded
    seed: int
    parts: Sequence[Scope]
    """The whole, and the slices that get a ranking."""
    is_log: bool = False
    answer_noise: Mapping[str, float | None] = field(default_factory=dict)
    note: str | None = None
    judged: JudgedRuns | None = None
    """The verdicts that it rests on, if on any."""
    part: Scope = field(default_factory=dict)

    @property
    def is_corrected(self) -> bool:
        """Whether it ranks estimates, and not the means of its values."""
        return self.metric == "corrected.pass_rate"

    @property
    def judge_scope(self) -> Scope:
        """With a subject, it picks the row of `metric`."""
        return {"config": self.judged.calls.config, "judge": self.judged.calls.judge} if self.judged else {}

    @cached_property
    def eligibility(self) -> Eligibility:
        return Eligibility.of(self.outcomes, self.subject)

    @property
    def subjects(self) -> list[str]:
        """Those that have a figure, with a rank or without."""
        return list(self.eligibility.graded)

    @cached_property
    def unranked(self) -> dict[str, str]:
        """Those without a rank, each with the reason."""
        rates = self._rates.items() if self.is_corrected else ()
        return {name: str(own.rate.note) for name, own in rates if own.rate.value is None} | self.eligibility.unranked

    @cached_property
    def contest(self) -> Contest:
        """Among the ranked models, on the ranking's problems. One beats another only with and without failed calls."""
        barred = [self.subject.names.index(name) for name in self.unranked]
        is_ranked = self.eligibility.rows & ~np.isin(self.subject.codes, barred)
        subject = Coded(np.where(is_ranked, self.subject.codes, ABSENT), self.subject.names)
        outcomes = self.outcomes
        if outcomes.weights is not None:
            # The ranks of a suite, here of one task, allow for weights.
            units = Units.of(outcomes.units.id, outcomes.units.cluster, task=Coded(np.zeros_like(subject.codes), ("",)))
            outcomes = replace(outcomes, units=units, task_weights=np.ones(1))
        return Contest.with_answered(outcomes, self.answered, subject, self.seed)

    @cached_property
    def by_problem(self) -> Floats:
        """The contest's values, for all that is said of single problems.

        A correction holds for a rate and not for a problem, so a corrected board goes by its labels. A problem on which
        some model's answer lacks one is NaN for all.
        """
        contest = self.contest
        if not (self.judged and self.is_corrected):
            return contest.values
        cells, table = self.judged.cells, np.full_like(contest.values, np.nan)
        problems, ranked = cells.units.id.codes, contest.problems.id.codes
        for own, name in zip(table, contest.subjects, strict=True):
            rows = cells.subject.equals(name) & np.isin(problems, ranked)
            own[ranked.searchsorted(problems[rows])] = cells.by_labels[rows]
        return np.where((np.isnan(table) == np.isnan(contest.values)).all(axis=0), table, np.nan)

    @cached_property
    def known_problems(self) -> Ints:
        """The columns of `by_problem` that hold a value."""
        return np.flatnonzero(~np.isnan(self.by_problem).all(axis=0))

    @cached_property
    def _rates(self) -> dict[str, Corrected]:
        return {name: self.judged.rates(name, self.part) for name in self.subjects} if self.judged else {}

    @cached_property
    def ranking(self) -> Ranking:
        """Of the contest's subjects, of which there must be one."""
        if self.judged and self.is_corrected:
            return rank_rates(self.judged, {name: self._rates[name] for name in self.contest.subjects}, self.part)
        return self.contest.ranking

    def slices(self) -> Iterator["Board"]:
        """Its board for each slice in which any of its subjects has a grade."""
        for part in filter(None, self.parts):
            rows = np.flatnonzero(self.outcomes.units.within(part))
            subject = Coded(self.subject.codes[rows], self.subject.names)
            own = replace(
                self, outcomes=self.outcomes.take(rows), answered=self.answered[rows], subject=subject, part=part
            )
            if own.subjects:
                yield own

    @property
    def lacks_labels(self) -> bool:
        """Whether some subject has too few to correct its rate."""
        return self.is_corrected and any(rates.labelled.n < FEW_LABELLED for rates in self._rates.values())

    def judged_rows(self) -> Iterator[Row]:
        """For a slice of a board by a judge, each subject's rate there."""
        for name, rates in self._rates.items():
            scope: Scope = {**self.judge_scope, "subject": name, **self.part}
            yield row(self.metric, scope, rates.rate if self.is_corrected else rates.judged)

    @cached_property
    def order(self) -> list[int]:
        """The indices of the contest's subjects, from the first place down."""
        return np.argsort(self.ranking.place, kind="stable").tolist() if self.contest.subjects else []


def find_boards(study: Study, cells: Cells) -> list[Board]:
    """The leading one first. A lone subject's pass rate makes no board, as other pages show it.

    The scores of several tasks make none, and nor do their passes where the suite gives the mean of tasks.
    """
    found = [_of_runs(study, cells, "score")] if "score" in cells.figures and not cells.is_suite else []
    graded = ~np.isnan(cells.logged("passed")) & ~cells.runs.failed
    passes = _of_verdicts(study, cells, graded)
    if passes is None and not study.section("suite").metrics and not np.isnan(cells.logged("passed")).all():
        passes = _of_runs(study, cells, "passed")
    if passes and len(passes.subjects) > 1:
        restated = bool(found) and np.array_equal(cells.logged("score"), cells.logged("passed"), equal_nan=True)
        fuller = bool(found) and len(passes.subjects) > len(found[0].subjects)
        stated = "pass_rate" if list(cells.runs.task_measure.names) == ["passed"] else "score"
        found.insert(0 if restated or fuller or (cells.settings.rank_by or stated) == "pass_rate" else 1, passes)
    return found


def _of_runs(study: Study, cells: Cells, column: str) -> Board:
    outcomes, of_runs = cells.outcomes(column), cells.of_runs(column)
    variances, counts = cells.variance(of_runs), cells.count(of_runs)
    owned = ((name, own[counts[own] > 0]) for name, own in cells.by_subject.items())
    return Board(
        by="score" if column == "score" else "pass_rate",
        metric="leaderboard.score" if column == "score" else "consistency.pass_rate",
        outcomes=replace(outcomes, weights=cells.stated_weights),
        answered=cells.outcomes(column, answered=True).values,
        subject=cells.subject,
        seed=study.settings.seed,
        parts=cells.parts,
        is_log=column == "score" and cells.scale.is_log,
        answer_noise={name: answer_noise(outcomes.values[own], variances[own], counts[own]) for name, own in owned},
    )


def _of_verdicts(study: Study, cells: Cells, graded: Bools) -> Board | None:
    """By the judge that ruled on most runs, if it saw every graded subject and much that has no grade."""
    items = study.dataset.items
    usable = (items.subject.codes != ABSENT) & ~items.planted & (items.problem.codes != ABSENT)
    calls = max(study.judges, key=lambda calls: int(usable[calls.items].sum()), default=None)
    if calls is None or graded.sum() >= _MOSTLY_GRADED * usable[calls.items].sum():
        return None
    judged = JudgedRuns(study, calls)
    seen = np.isin(np.arange(len(items)), calls.items)
    subjects = set(items.subject.among(usable & seen))
    if not set(cells.runs.subject.among(graded)) <= subjects:
        return None
    corrects = set(items.subject.among(~items.planted & (items.label != ABSENT) & seen)) >= subjects
    rate = "rate, corrected with labels" if corrects else "raw rate, which includes the judge's mistakes"
    return Board(
        by="pass_rate",
        metric="corrected.pass_rate" if corrects else "corrected.judged_rate",
        outcomes=judged.cells.outcomes,
        answered=judged.cells.grades.answered.mean(),
        subject=judged.cells.subject,
        seed=study.settings.seed,
        parts=judged.cells.units.parts(cells.settings.slices),
        note=f"By a judge's {rate}." + " It pools the problems of several tasks." * (len(items.task.names) > 1),
        judged=judged,
    )
