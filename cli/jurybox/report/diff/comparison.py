"""Compare two reports, metric by metric."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from msgspec import structs

from jurybox.metrics import Metric
from jurybox.report.diff import gate, missing
from jurybox.report.diff.explaining import Explainer
from jurybox.report.diff.model import (
    COULD_HIDE,
    MOSTLY_MISSING,
    Arrival,
    Change,
    Diff,
    Gap,
    Measured,
    NotComparableError,
    ProblemChange,
    declared,
)
from jurybox.report.diff.naming import Roster, pair_names, roster_notices
from jurybox.report.diff.problem_names import Names, has_tasks, under_new_names
from jurybox.report.diff.releases import Paired, Ranked, Releases
from jurybox.report.evidence import Evidence
from jurybox.report.model import Report, Row, RowKey, Scope, by_subject, is_whole, row_key
from jurybox.report.rows import published
from jurybox.settings import Settings
from jurybox.settings.diff import DiffSettings
from jurybox.settings.section import AnalysisSettings
from jurybox.stats.differences import unpaired
from jurybox.stats.estimate import Estimate

_RESCORED = "Measured on what both sides share, so it differs from a report's own figure."
_UNPAIRED = "Not paired: the interval comes from the two reports' own, and is wide."
_UNTESTED = "It has no interval, so the change cannot be tested."


class Comparable(Protocol):
    """What a diff needs of an analysis."""

    @property
    def metrics(self) -> Sequence[Metric]: ...

    @property
    def settings(self) -> type[AnalysisSettings] | None: ...

    def pair(self, releases: Releases) -> Paired: ...


def compare(
    old: Report,
    new: Report,
    settings: Settings,
    analyses: Sequence[Comparable],
    *,
    pairs: Sequence[tuple[str, str]] = (),
    names: tuple[str, str] = ("old", "new"),
    is_past: bool = False,
) -> Diff:
    """`pairs` sets subjects, judges or configs of different names against each other, old name first.

    `names` are what the two sides are called in what is shown. With `is_past`, they may lack a task, slice or
    baseline that today's settings name.
    """
    pairing = pair_names(old, new, pairs)
    tables = [analysis.settings for analysis in analyses if analysis.settings]
    releases = Releases(old, new, pairing, names, tables)
    if has_tasks(old) or has_tasks(new):
        outcomes, renamed = under_new_names(old, *releases.read(lambda report, _: Names.read(report)))
        releases = replace(releases, old=replace(old, outcomes=outcomes), renamed_problems=renamed)
    lined_up = [(analysis, analysis.pair(releases)) for analysis in analyses]
    paired = [own for _, own in lined_up]
    paired_for = {metric.name: own for analysis, own in lined_up for metric in analysis.metrics}
    before, after = releases.rows
    for own in paired:
        before = own.old_rows(before)
    had, has = (Roster.of([scope for scope, _ in rows.values()]) for rows in (before, after))
    found: dict[RowKey, Change] = {}
    for key, (scope, row) in (after | {key: entry for key, entry in before.items() if key not in after}).items():
        old_row, new_row = _with_value(before.get(key)), _with_value(after.get(key))
        if old_row or new_row:
            own = paired_for.get(row.metric) or Paired(releases)
            found[key] = _change(row.metric, scope, old_row, new_row, own, settings.diff)
    gating = gate.with_gates(list(found.values()), structs.replace(settings.diff, gates=None))
    for own in paired:
        wholes = [each for each in gating if each.gates and each.compared and paired_for.get(each.metric) is own]
        found |= _in_parts(own, wholes, before.keys() & after.keys(), settings.diff)
    measured = list(found.values())
    if not is_past:
        gate.check_settings(settings.diff, measured)
    changes = gate.decide(gate.with_gates(measured, settings.diff), settings.diff, new.settings)
    gaps = list(missing.common_gaps(changes, had, has))
    for own in paired:
        gaps += own.gaps([change for change in changes if paired_for.get(change.metric) is own])
    gaps = _largest_of_each_kind(gaps)
    has_text = settings.site.include_text and Evidence.of(new) is not None
    explainer = Explainer(releases, changes, paired_for, settings.diff.alpha)
    without_text = explainer.accounts(with_text=False)
    own_notices = (notice for own in paired for notice in own.notices(changes))
    return Diff(
        old_name=names[0],
        new_name=names[1],
        title=new.title,
        simulated=old.simulated or new.simulated,
        notices=(*releases.notices(), *roster_notices(had, has), *own_notices),
        changes=tuple(changes),
        failures=gate.failures(changes, settings.diff),
        obstacles=(
            *(obstacle for own in paired for obstacle in own.obstacles(changes)),
            *missing.obstacles(changes, gaps, had, has, settings.diff),
            *gate.undecided_rivals(changes, settings.diff),
        ),
        gaps=tuple(gaps),
        problems=_merged(problem for own in paired for problem in own.problems()),
        items=tuple(item for own in paired for item in own.items()),
        accounts=explainer.accounts(with_text=True) if has_text else without_text,
        accounts_without_text=without_text,
        arrivals=tuple(_arrivals(has.subjects - had.subjects, new, paired)),
        is_within_one=old is new,
        old_problems={now: then for then, now in releases.renamed_problems.items()},
        old_subjects={now: then for then, now in pairing.old.renamed["subject"].items()},
        stored=(Evidence.of(old), Evidence.of(new)),
        shows_text=settings.site.include_text,
    )


def _in_parts(
    paired: Paired, gating: Sequence[Change], reported: Collection[RowKey], settings: DiffSettings
) -> dict[RowKey, Change]:
    """The changes in the tasks and slices that have no row in the reports. A small one's fall hides in the whole."""
    found = {}
    for metric, scope in paired.parts(gating):
        if (key := row_key(metric, scope)) not in reported and not paired.releases.redefining_setting(metric):
            with suppress(NotComparableError):
                if measured := paired.measure(metric, scope):
                    own = measured.difference
                    change = Change(metric=metric, scope=scope, old=published(own.old), new=published(own.new))
                    found[key] = _with_difference(change, measured, own.n, settings)
    return found


def _merged(problems: Iterable[ProblemChange]) -> tuple[ProblemChange, ...]:
    """One entry for each model and problem, as one analysis knows its passes and another its score."""
    found: dict[tuple[str, str], ProblemChange] = {}
    for problem in sorted(problems, key=lambda problem: problem.score is not None):
        if known := found.get(key := (problem.subject, problem.problem_id)):
            problem = replace(known, score=problem.score, drop=max(known.drop, problem.drop))
        found[key] = problem
    return tuple(found.values())


def _largest_of_each_kind(gaps: Sequence[Gap]) -> list[Gap]:
    """Several analyses may miss the same things. Each kind is counted by the one that misses most."""
    largest = {gap.noun: gap for gap in sorted(gaps, key=lambda gap: gap.count) if gap.count}
    return [largest[noun] for noun in dict.fromkeys(gap.noun for gap in gaps) if noun in largest]


def _with_value(entry: tuple[Scope, Row] | None) -> Row | None:
    return entry[1] if entry and entry[1].value is not None else None


def _measure(metric: str, scope: Scope, old: Row, new: Row, paired: Paired) -> Measured:
    """The best comparison that the reports allow. Raises NotComparableError where any would mislead."""
    measured = paired.measure(metric, scope)
    setting = paired.releases.redefining_setting(metric)
    if setting and not (measured and measured.by_new_settings):
        raise NotComparableError(f"Not compared, since a setting that defines it changed ({setting}).")
    if measured:
        return measured
    identical = (old.value, old.low, old.high, old.n) == (new.value, new.low, new.high, new.n)
    if not identical:
        if declared(metric).is_rank:
            raise NotComparableError("A rank moves with the other models too, so it is not tested.")
        paired.check_like_for_like(metric, scope)
    before, after = (Estimate(row.value, row.low, row.high, row.n) for row in (old, new))
    is_success_rate = (declared(metric).unit, declared(metric).better) == ("share", "higher")
    worst = missing.at_worst_by_count(before, after) if is_success_rate and declared(metric).gate else None
    return Measured(unpaired(before, after), identical, at_worst=worst)


def _change(
    metric: str, scope: Scope, old: Row | None, new: Row | None, paired: Paired, settings: DiffSettings
) -> Change:
    n = min(row.n for row in (old, new) if row)
    change = Change(metric=metric, scope=scope, old=old.value if old else None, new=new.value if new else None, n=n)
    if old is None or new is None:
        return replace(change, status="added" if old is None else "removed")
    try:
        measured = _measure(metric, scope, old, new, paired)
    except NotComparableError as reason:
        return replace(change, n=0, note=str(reason))
    return _with_difference(change, measured, old.n, settings)


def _with_difference(change: Change, measured: Measured, old_n: int, settings: DiffSettings) -> Change:
    difference = measured.difference
    available = old_n if measured.available is None else measured.available
    margin, worst = gate.margin_for(change.metric, difference.old, settings, measured.span), measured.at_worst
    is_unpaired = difference.method in (None, "unpaired")
    rescored = max(abs(difference.old - (change.old or 0)), abs(difference.new - (change.new or 0))) > 1e-6
    notes = {
        difference.note: difference.note is not None,
        MOSTLY_MISSING: 2 * difference.n < available,
        COULD_HIDE: worst is not None and missing.could_hide(difference, worst, margin, settings.alpha),
        _RESCORED: rescored,
        (_UNTESTED if difference.p is None else _UNPAIRED): is_unpaired and not measured.identical,
    }
    if rescored:
        change = replace(change, old=published(difference.old), new=published(difference.new))
    return replace(
        change,
        delta=published(round(difference.delta, 12)),
        low=published(difference.low),
        high=published(difference.high),
        p=published(difference.p),
        status="unchanged" if measured.identical else "inconclusive",
        margin=published(margin),
        n=difference.n,
        missing=max(available - difference.n, 0),
        at_worst=published(round(worst.delta, 12)) if worst else None,
        method=difference.method,
        least_p=difference.least_p,
        better=measured.better,
        p_of_runs=published(measured.p_of_runs),
        note=" ".join(note for note, applies in notes.items() if note and applies) or None,
    )


def _arrivals(subjects: Collection[str], new: Report, paired: Sequence[Paired]) -> Iterator[Arrival]:
    """For each new model that has a rank, its place in the leading ranking that holds it."""
    if not subjects:
        return
    rankings = [*(ranked for own in paired for ranked in own.rankings()), *_other_rankings(new)]
    for subject in sorted(subjects):
        placed = (each for each in rankings if new.row(each.metric, subject=subject, **each.scope))
        if ranked := next(placed, None):
            yield _arrival(subject, ranked, new)


def _without_subject(row: Row) -> Scope:
    return {key: value for key, value in row.scope.items() if key != "subject"}


def _other_rankings(report: Report) -> Iterator[Ranked]:
    rows = (row for row in report.metrics if declared(row.metric).is_rank and is_whole(row.scope))
    for metric, scope in dict.fromkeys((row.metric, tuple(_without_subject(row).items())) for row in rows):
        yield Ranked(metric, dict(scope))


def _arrival(subject: str, ranked: Ranked, new: Report) -> Arrival:
    rows = (row for row in new.rows(ranked.metric) if _without_subject(row) == ranked.scope)
    ranks = by_subject(sorted(rows, key=lambda row: row.value or 0))
    others = [name for name, row in ranks.items() if row.value is not None and name != subject]

    def beats(one: str, other: str) -> bool:
        if ranked.wins is not None:
            return (one, other) in ranked.wins
        worst, best = ranks[one].high, ranks[other].low
        return worst is not None and best is not None and worst < best

    below = tuple(other for other in others if beats(subject, other))
    above = tuple(other for other in others if beats(other, subject))
    undecided = tuple(other for other in others if ranked.wins is not None and other not in below + above)
    return Arrival(subject, ranks[subject], len(others) + 1, ranked.figures.get(subject), below, above, undecided)
