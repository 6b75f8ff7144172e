"""Correct and rank each subject's judged rate, and say what that shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from jurybox.analyses.contract import Readiness
from jurybox.analyses.corrected.rates import JudgedRuns, rank_rates
from jurybox.analyses.eligibility import Eligibility
from jurybox.analyses.study import Study
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.report.model import Finding, Listing, Report, Row, Section
from jurybox.report.rows import Headline, first_scope, in_points, published, quoted, row, shown
from jurybox.stats.corrected import Corrected
from jurybox.stats.differences import holm
from jurybox.stats.estimate import LEVEL
from jurybox.stats.ranking import Ranking


class RankLine(NamedTuple):
    config: str
    judge: str
    subject: str
    items: int
    labelled: int
    weight: float | None
    best_rank: int | None
    worst_rank: int | None
    unranked_because: str | None


RANKING = Listing("corrected_ranking", "Models ranked by corrected pass rate", RankLine)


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


class _Ranked(NamedTuple):
    """One judge's subjects by falling rate, the ranked ones first."""

    subjects: list[_Subject]
    unranked: dict[str, str]
    ranking: Ranking | None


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
    everyone = (JudgedRuns(study, calls) for calls in study.judges if usable[calls.items].any())
    by_judge = [_ranked(judged) for judged in everyone]
    # The first leads the page and the overview. Its rates play no part in the choice.
    by_judge.sort(key=lambda own: -sum(each.judged.n for each in own.subjects if each.partly_labelled))
    section = Section()
    section.start(RANKING)
    for own in by_judge:
        ranks = zip(own.ranking.best.tolist(), own.ranking.worst.tolist(), strict=True) if own.ranking else iter(())
        for each in own.subjects:
            section.metrics += [each.rate, each.judged, each.labelled, each.bias]
            config, judge = str(each.rate.scope["config"]), str(each.rate.scope["judge"])
            sizes = each.judged.n, each.labelled.n, published(each.result.weight)
            best, worst = next(ranks, (None, None))
            section.add(RANKING, [RankLine(config, judge, each.name, *sizes, best, worst, own.unranked.get(each.name))])
        leads = own is by_judge[0] and any(each.partly_labelled for each in own.subjects)
        section.findings += _findings(own, leads=leads)
    return section


def _ranked(judged: JudgedRuns) -> _Ranked:
    subjects = [_subject(judged, name) for name in judged.subject.among(judged.subject.codes != ABSENT)]
    unranked = {each.name: str(each.rate.note) for each in subjects if each.rate.value is None}
    unranked = {**Eligibility.of(judged.cells.outcomes, judged.cells.subject).unranked, **unranked}
    subjects.sort(key=lambda each: (each.name in unranked, 1 if each.rate.value is None else -each.rate.value))
    rates = {each.name: each.result for each in subjects if each.name not in unranked}
    return _Ranked(subjects, unranked, rank_rates(judged, rates, {}) if rates else None)


def _subject(judged: JudgedRuns, name: str) -> _Subject:
    result, scope = judged.rates(name, {}), judged.calls.scope | {"subject": name}
    return _Subject(
        name,
        result,
        rate=row("corrected.pass_rate", scope, result.rate),
        judged=row("corrected.judged_rate", scope, result.judged),
        labelled=row("corrected.labelled_rate", scope, result.labelled),
        bias=row("corrected.judge_bias", scope, result.bias),
    )


def _no_labels(subject: _Subject) -> Finding:
    judge = subject.judged.scope["judge"]
    headline = f"Without labels on a random sample, the pass rates that {judge} gives cannot be corrected."
    detail = f"It accepts {quoted(subject.judged)} of the runs of {subject.name}, its own mistakes included."
    advice = "Label a random sample of each model's runs, a hundred to begin with."
    return Finding.about(subject.judged, "caution", headline, detail, advice, overview=False)


def _findings(own: _Ranked, *, leads: bool) -> Iterator[Finding]:
    """Who has the highest rate, and the judge's worst bias."""
    subjects = [each for each in own.subjects if each.rate.value is not None]
    if not subjects:
        yield _no_labels(own.subjects[0])
        return
    top, judge = subjects[0], subjects[0].rate.scope["judge"]
    ranked = [each for each in subjects if each.name not in own.unranked]
    tied = [each for at, each in enumerate(ranked) if at and own.ranking and not own.ranking.beats[0, at]]
    if len(ranked) < 2:
        headline = f"The corrected pass rate of {top.name} is {shown(top.rate)}."
    elif not tied:
        headline = f"{top.name} has the highest corrected pass rate of {len(ranked)} models."
    else:
        others = tied[0].name if len(tied) == 1 else f"{len(tied)} other models"
        headline = f"The data do not separate {top.name} from {others} for the highest pass rate."
    caveats = [f"{name} has no rank. {reason}" for name, reason in own.unranked.items()][:1]
    if len(own.unranked) > 1:
        caveats.append(f"In all, {len(own.unranked):,} models have none.")
    detail = (
        f"{top.name} passes {quoted(top.rate)}, from {judge}'s verdicts on {counted(top.judged.n, 'run')} "
        f"and labels on {top.labelled.n:,}. Those labels alone give {quoted(top.labelled)}."
    )
    advice = "Quote the corrected rate, not the judge's. This holds only if the labelled runs were picked at random."
    detail = " ".join([detail, *caveats])
    yield Finding.about(top.rate, "caution" if caveats else "info", headline, detail, advice, overview=leads)

    adjusted = holm([each.result.bias_p for each in subjects])
    biased = [each for each, p in zip(subjects, adjusted, strict=True) if p < 1 - LEVEL]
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
