"""Correct and rank each subject's judged rate, and say what that shows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jurybox.analyses.calls import JudgeCalls
from jurybox.analyses.contract import Readiness
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.report.model import Finding, Level, Listing, Report, Row, Scope, Section
from jurybox.report.rows import Headline, first_scope, in_points, published, quoted, row, shown
from jurybox.stats.corrected import SAME_PROBLEMS, Corrected, corrected_rate, rank_corrected
from jurybox.stats.differences import holm
from jurybox.stats.estimate import LEVEL
from jurybox.stats.ranking import Ranking

_NOT_RANDOM = "The judge accepts labelled and unlabelled runs at different rates, so the labels may not be random."


class RankLine(NamedTuple):
    config: str
    judge: str
    subject: str
    items: int
    labelled: int
    weight: float | None
    best_rank: int | None
    worst_rank: int | None


RANKING = Listing("corrected_ranking", "Subjects ranked by corrected pass rate", RankLine)


@dataclass(frozen=True)
class _Subject:
    name: str
    result: Corrected
    rate: Row
    judged: Row
    labelled: Row
    bias: Row

    @property
    def partly_labelled(self) -> bool:
        return 0 < self.labelled.n < self.judged.n


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether some judge has unlabelled items, and labelled ones of both kinds."""
    kinds = [study.dataset.items.label == code for code in (0, 1, ABSENT)]
    found = len({calls.judge for calls in study.judges if all(map(calls.has_rulings, kinds))})
    having = f"{counted(found, 'judge')} on labelled and unlabelled items"
    needing = "a judge on unlabelled items, and on some labelled true and some false"
    yield Readiness.of("corrected pass rate", found, having, needing)


def measure(study: Study) -> Section:
    """For each judge of each config, every subject's corrected and raw rates, and their ranking."""
    items = study.dataset.items
    usable = (items.subject.codes != ABSENT) & ~items.planted
    if not usable.any():
        return Section()
    totals = np.bincount(items.subject.codes[usable])
    by_judge = [subjects for calls in study.judges if (subjects := list(_subjects(study.dataset, calls, totals)))]
    # The first leads the page and the overview. Its rates play no part in the choice.
    by_judge.sort(key=lambda subjects: -sum(each.judged.n for each in subjects if each.partly_labelled))
    section = Section()
    section.start(RANKING)
    for subjects in by_judge:
        subjects.sort(key=lambda each: 1 if each.rate.value is None else -each.rate.value)
        rated = [each.result for each in subjects if each.rate.value is not None]
        ranking = rank_corrected(rated, study.settings.seed) if rated else None
        ranks = zip(ranking.best.tolist(), ranking.worst.tolist(), strict=True) if ranking else iter(())
        for each in subjects:
            section.metrics += [each.rate, each.judged, each.labelled, each.bias]
            config, judge = str(each.rate.scope["config"]), str(each.rate.scope["judge"])
            sizes = each.judged.n, each.labelled.n, published(each.result.weight)
            best, worst = next(ranks, (None, None))
            section.add(RANKING, [RankLine(config, judge, each.name, *sizes, best, worst)])
        leads = subjects is by_judge[0] and any(each.partly_labelled for each in subjects)
        section.findings += _findings(subjects, ranking, leads) if ranking else [_no_labels(subjects[0])]
    return section


def _subjects(dataset: Dataset, calls: JudgeCalls, totals: Ints) -> Iterator[_Subject]:
    items = dataset.items
    codes = np.where(items.planted[calls.items], ABSENT, items.subject.codes[calls.items])
    accepted = calls.accepts / calls.calls
    for code in np.flatnonzero(np.bincount(codes[codes != ABSENT])).tolist():
        chosen = np.flatnonzero(codes == code)
        result = corrected_rate(accepted[chosen], items.label[calls.items[chosen]], items.cluster[calls.items[chosen]])
        total = max(int(totals[code]), _answered_runs(dataset, items.subject.names[code]))
        if len(chosen) < total and result.rate.value is not None:
            note = f"The judge ruled on {len(chosen):,} of the model's {total:,} runs, and this describes those."
            result = replace(result, rate=result.rate.noting(note))
        if result.unrepresentative:
            result = replace(result, rate=result.rate.noting(_NOT_RANDOM))
        scope: Scope = {"config": calls.config, "judge": calls.judge, "subject": items.subject.names[code]}
        yield _Subject(
            items.subject.names[code],
            result,
            rate=row("corrected.pass_rate", scope, result.rate),
            judged=row("corrected.judged_rate", scope, result.judged),
            labelled=row("corrected.labelled_rate", scope, result.labelled),
            bias=row("corrected.judge_bias", scope, result.bias),
        )


def _answered_runs(dataset: Dataset, subject: str) -> int:
    runs = dataset.runs
    if subject not in runs.subject.names:
        return 0
    code = runs.subject.names.index(subject)
    start, stop = np.searchsorted(runs.subject.codes, [code, code + 1])
    return int((~runs.failed[start:stop]).sum())


def _no_labels(subject: _Subject) -> Finding:
    headline = f"Without labels, the pass rates that {subject.judged.scope['judge']} gives cannot be corrected."
    detail = f"It accepts {quoted(subject.judged)} of the runs of {subject.name}, its own mistakes included."
    advice = "Label a random sample of each model's runs, a hundred to begin with."
    return Finding.about(subject.judged, "caution", headline, detail, advice, overview=False)


def _caveats(subjects: list[_Subject], unranked: int) -> Iterator[str]:
    """What keeps the ranking from being taken at face value."""
    if doubtful := [each.name for each in subjects if each.result.unrepresentative]:
        yield f"For {doubtful[0]}: {_NOT_RANDOM[0].lower()}{_NOT_RANDOM[1:]}"
    if unranked:
        yield f"The ranking leaves out {counted(unranked, 'model')} without labels."
    problems = [each.result.units for each in subjects]
    if any(np.isin(problems[0], other).sum() < SAME_PROBLEMS * max(len(problems[0]), len(other)) for other in problems):
        yield "The models were not all judged on the same problems, which can itself separate their rates."


def _findings(everyone: list[_Subject], ranking: Ranking, leads: bool) -> Iterator[Finding]:
    """Who has the highest rate, and the judge's worst bias. `everyone` is by falling rate, with the unrated last."""
    subjects = [each for each in everyone if each.rate.value is not None]
    top, judge = subjects[0], subjects[0].rate.scope["judge"]
    tied = [each for each, beaten in zip(subjects[1:], ranking.beats[0, 1:], strict=True) if not beaten]
    if len(subjects) == 1:
        headline = f"The corrected pass rate of {top.name} is {shown(top.rate)}."
    elif not tied:
        headline = f"{top.name} has the highest corrected pass rate of {len(subjects)} models."
    else:
        others = tied[0].name if len(tied) == 1 else f"{len(tied)} other models"
        headline = f"The data do not separate {top.name} from {others} for the highest pass rate."
    caveats = list(_caveats(subjects, len(everyone) - len(subjects)))
    detail = (
        f"{top.name} passes {quoted(top.rate)}, from {judge}'s verdicts on {counted(top.judged.n, 'run')} "
        f"and labels on {top.labelled.n:,}. Those labels alone give {quoted(top.labelled)}."
    )
    advice = "Quote the corrected rate, not the judge's. This holds only if the labelled runs were picked at random."
    level: Level = "caution" if caveats else "info"
    yield Finding.about(top.rate, level, headline, " ".join([detail, *caveats]), advice, overview=leads)

    adjusted = holm([each.result.bias_p for each in subjects])
    # Labels that were not picked at random look just like a biased judge.
    biased = [
        each for each, p in zip(subjects, adjusted, strict=True) if p < 1 - LEVEL and not each.result.unrepresentative
    ]
    if biased:
        worst = max(biased, key=lambda each: abs(each.bias.value or 0))
        verb = "overstates" if (worst.bias.value or 0) > 0 else "understates"
        headline = f"{judge} {verb} the pass rate of {worst.name}."
        detail = (
            f"It accepts {shown(worst.judged)} of the runs, against a corrected {shown(worst.rate)}: "
            f"a difference of {in_points(worst.bias)}."
        )
        advice = "Do not report or rank by the judge's raw rate. Its bias can differ from one model to the next."
        yield Finding.about(worst.bias, "caution", headline, detail, advice, overview=leads)


def headline(report: Report) -> Headline | None:
    """The front page's number: the highest corrected pass rate under the leading judge."""
    scope = first_scope(report, "corrected")
    rate = report.row("corrected.pass_rate", **scope)
    return Headline(rate, "corrected pass rate", str(scope["subject"])) if rate else None
