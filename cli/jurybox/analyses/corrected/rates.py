"""One judge's view of each model's runs, with the failed calls that it never saw counted as not passed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jurybox.analyses.calls import JudgeCalls
from jurybox.analyses.consistency.cells import run_passes
from jurybox.analyses.grades import Grades, Tally
from jurybox.analyses.study import Study
from jurybox.arrays import Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.model import Scope
from jurybox.report.outcomes import Outcomes, Units
from jurybox.stats.corrected import Corrected, corrected_rate, rank_corrected
from jurybox.stats.estimate import Estimate
from jurybox.stats.means import bounded_mean
from jurybox.stats.ranking import Ranking

_NOT_RANDOM = (
    "The judge accepts labelled and unlabelled runs at different rates, so the labels are no random sample. "
    "The limits are what they allow, whatever the other runs are."
)


@dataclass(frozen=True)
class JudgedCells:
    """A cell is one model on one problem, judged or only run."""

    subject: Coded
    units: Units
    grades: Grades
    """A run's grade is the share of the judge's calls that accept it."""
    by_labels: Floats
    """The cell's pass rate by its labels; NaN unless each of its answers has one."""

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.units, self.grades.mean(), trials=self.grades.count)


@dataclass(frozen=True)
class JudgedRuns:
    """The runs of every model that one judge ruled on."""

    study: Study
    calls: JudgeCalls

    @cached_property
    def _seen(self) -> Ints:
        """Places in `calls.items`."""
        items = self.study.dataset.items
        return np.flatnonzero(((items.subject.codes != ABSENT) & ~items.planted)[self.calls.items])

    @cached_property
    def _units(self) -> Units:
        """Those of `_seen`, by problem."""
        items = self.study.dataset.items
        units = Units.of_items(items.ids, items.cluster, items.slice, items.task).under_problems(items.problem)
        return units.take(self.calls.items[self._seen])

    @cached_property
    def subject(self) -> Coded:
        """Of each judged run."""
        subject = self.study.dataset.items.subject
        return Coded(subject.codes[self.calls.items[self._seen]], subject.names)

    @cached_property
    def cells(self) -> JudgedCells:
        """The judged runs and all the others."""
        runs, items, seen = self.study.dataset.runs, self.study.dataset.items, self._units
        unseen = np.setdiff1d(np.arange(len(runs)), items.run[self.calls.items[self._seen]])
        others = (Coded(own.codes[unseen], own.names) for own in (runs.subject, runs.problem, runs.slice, runs.task))
        subject, problem, slices, task = map(joined, (self.subject, seen.id, seen.slice, seen.task), others)
        cluster_of, linked = items.cluster.max() + 1 + np.arange(len(runs.cluster.names)), items.run != ABSENT
        cluster_of[runs.cluster.codes[items.run[linked]]] = items.cluster[linked]
        units = Units(problem, np.r_[seen.cluster, cluster_of[runs.cluster.codes[unseen]]], slices, task)
        failed = np.r_[np.zeros(len(seen), bool), runs.failed[unseen]]
        own_grades = np.where(runs.failed, run_passes(runs), np.nan)[unseen]
        values = np.r_[(self.calls.accepts / self.calls.calls)[self._seen], own_grades]

        order = np.lexsort((problem.codes, subject.codes))
        keys = np.array([subject.codes[order], problem.codes[order]])
        starts = np.flatnonzero(np.diff(keys, prepend=ABSENT).any(axis=0))
        answers, errors = (Tally.of(values[order], chosen[order], starts) for chosen in (~failed, failed))
        units, owner = units.take(order[starts]), Coded(keys[0, starts], subject.names)
        # A model that the judge never saw has no rate by it, whatever its failed calls say.
        seen_any = np.isin(owner.codes, self.subject.codes)
        errors = Tally(errors.runs * seen_any, errors.graded * seen_any, errors.total * seen_any)
        failing = self.study.settings.input.failed_calls == "fail"
        labels = items.label[self.calls.items[self._seen]]
        truths = np.r_[np.where(labels == ABSENT, np.nan, labels), own_grades]
        labelled = Tally.of(truths[order], ~failed[order], starts)
        grades, truth = (Grades.of(own, errors, owner.codes, units, failing=failing) for own in (answers, labelled))
        return JudgedCells(owner, units, grades, np.where(labelled.graded == labelled.runs, truth.mean(), np.nan))

    def _even_sample(self, own: Ints, total: int) -> Ints:
        """Of the judged failed calls, as large a share as was judged of the answers, which are the rest of `total`.

        The failed calls that the judge did not see count already, so those that it saw must not stand for them too.
        """
        failed = self.study.dataset.failed_items[self.calls.items[self._seen[own]]]
        share = np.sum(~failed) / (total - failed.sum()) if not failed.all() else 1.0
        return own.compress(~failed | (np.diff(np.floor(np.cumsum(failed) * share + 0.5), prepend=0) > 0))

    def rates(self, subject: str, part: Scope, *, answered: bool = False) -> Corrected:
        """A model's rates in a slice, or in all. With `answered`, failed calls that have no grade are left out."""
        own = np.flatnonzero(self.subject.equals(subject) & self._units.within(part))
        cells = self.cells
        chosen = np.flatnonzero(cells.subject.equals(subject) & cells.units.within(part))
        grades = (cells.grades.answered if answered else cells.grades).take(chosen)
        own = self._even_sample(own, total := int(grades.answers.sum()))
        places = self._seen[own]
        labels = self.study.dataset.items.label[self.calls.items[places]]
        accepted = self.calls.accepts[places] / self.calls.calls[places]
        result = corrected_rate(accepted, labels, self._units.cluster[own])
        if result.unrepresentative:
            low, high = float(np.mean(labels == 1)), float(np.mean(labels != 0))
            bounded, none = Estimate(None, low, high, len(labels), note=_NOT_RANDOM), Estimate.undefined(_NOT_RANDOM)
            result = replace(result, rate=bounded, bias=none, labelled=replace(bounded, n=result.labelled.n))
        if len(own) < total and result.rate.value is not None:
            seen = f"The judge ruled on {len(own):,} of the model's {total:,} runs"
            result = replace(result, rate=result.rate.noting(f"{seen}, which stand for all that it answered."))
        return with_failed_calls(result, grades, cells.units.cluster[chosen]) if grades.errors.any() else result


def rank_rates(judged: JudgedRuns, rates: Mapping[str, Corrected], part: Scope) -> Ranking:
    """By these models' corrected rates. One beats another only if it does so without the failed calls too."""
    seed = judged.study.settings.seed
    ranking = rank_corrected(list(rates.values()), seed)
    if not judged.cells.grades.lost.any():
        return ranking
    answered = rank_corrected([judged.rates(name, part, answered=True) for name in rates], seed)
    return ranking.confirmed_by(answered.difference, answered.p)


def joined(first: Coded, second: Coded) -> Coded:
    """One column after the other, under the names of both."""
    numbers = {name: code for code, name in enumerate(first.names)} if len(second.codes) else {}
    codes = np.array([*(numbers.setdefault(name, len(numbers)) for name in second.names), ABSENT])
    return Coded(np.r_[first.codes, codes[second.codes]], list(numbers) if len(second.codes) else first.names)


def with_failed_calls(result: Corrected, grades: Grades, clusters: Ints) -> Corrected:
    """Rates among the answered runs as rates among all. The two shares' margins add in quadrature."""
    sizes = (grades.answers + grades.errors).astype(np.float64)
    kept = sizes > 0
    answering = bounded_mean(grades.answers[kept] / sizes[kept], clusters[kept], weights=sizes[kept])
    share, of_errors = answering.value or 0.0, float(grades.errors_total.sum()) / max(int(grades.errors.sum()), 1)

    def among_all(rate: Estimate, rest: float = of_errors) -> Estimate:
        if rate.low is None or rate.high is None:
            return rate

        def mixed(own: float, answered: float | None = share) -> float:
            return rest + (answered or 0.0) * (own - rest)

        if rate.value is None:
            return replace(rate, low=mixed(rate.low), high=mixed(rate.high))
        value = mixed(rate.value)
        moves = [mixed(rate.value, end) - value for end in (answering.low, answering.high)]
        low = value - math.hypot(value - mixed(rate.low), min(moves))
        high = value + math.hypot(mixed(rate.high) - value, max(moves))
        return replace(rate, value=value, low=max(low, min(rate.low, rest)), high=min(high, max(rate.high, rest)))

    units = np.union1d(result.units, clusters[kept])
    of_share = (grades.answers - share * sizes)[kept] / sizes.sum()
    influence = np.zeros(len(units))
    np.add.at(influence, np.searchsorted(units, clusters[kept]), of_share * ((result.rate.value or 0.0) - of_errors))
    influence[np.searchsorted(units, result.units)] += share * result.influence
    rate, judged, labelled = map(among_all, (result.rate, result.judged, result.labelled))
    bias = among_all(result.bias, 0.0)
    return replace(result, rate=rate, judged=judged, labelled=labelled, bias=bias, units=units, influence=influence)
