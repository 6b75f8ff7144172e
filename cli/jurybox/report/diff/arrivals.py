"""Where a model that only the new release has enters the ranking."""

from collections.abc import Collection, Iterator, Sequence

from jurybox.report.diff.model import Arrival, declared
from jurybox.report.diff.releases import Paired, Ranked
from jurybox.report.model import Report, Row, Scope


def arrivals(subjects: Collection[str], new: Report, paired: Sequence[Paired]) -> Iterator[Arrival]:
    """For each that has a rank, its place in the leading ranking that holds it."""
    if not subjects:
        return
    rankings = [*(ranked for own in paired for ranked in own.rankings()), *_other_rankings(new)]
    for subject in sorted(subjects):
        placed = (each for each in rankings if new.row(each.metric, subject=subject, **each.scope))
        if ranked := next(placed, None):
            yield _arrival(subject, ranked, new)


def _field(row: Row) -> Scope:
    return {key: value for key, value in row.scope.items() if key != "subject"}


def _other_rankings(report: Report) -> Iterator[Ranked]:
    rows = (row for row in report.metrics if declared(row.metric).is_rank and not row.scope.keys() & {"task", "slice"})
    for metric, scope in dict.fromkeys((row.metric, tuple(_field(row).items())) for row in rows):
        yield Ranked(metric, dict(scope))


def _arrival(subject: str, ranked: Ranked, new: Report) -> Arrival:
    rows = (row for row in new.rows(ranked.metric) if _field(row) == ranked.scope)
    ranks = {str(row.scope["subject"]): row for row in sorted(rows, key=lambda row: row.value or 0)}
    others = [name for name, row in ranks.items() if row.value is not None and name != subject]

    def beats(one: str, other: str) -> bool:
        if ranked.wins is not None:
            return (one, other) in ranked.wins
        worst, best = ranks[one].high, ranks[other].low
        return worst is not None and best is not None and worst < best

    return Arrival(
        subject,
        rank=ranks[subject],
        ranked=len(others) + 1,
        figure=ranked.figures.get(subject),
        beats=tuple(other for other in others if beats(subject, other)),
        beaten_by=tuple(other for other in others if beats(other, subject)),
        undecided=tuple(
            other
            for other in others
            if ranked.wins is not None and not (beats(subject, other) or beats(other, subject))
        ),
    )
