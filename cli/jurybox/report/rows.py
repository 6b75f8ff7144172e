"""Turn estimates into published rows, and rows into the words and headline numbers that quote them."""

import math
from dataclasses import dataclass, replace

from jurybox import formatting
from jurybox.metrics import Metric, declaration
from jurybox.report.model import Report, Results, Row, Scope
from jurybox.stats.estimate import Estimate


def published(value: float | None) -> float | None:
    """Round away the last bits, which differ between machines, without turning a near miss into an exact 1."""
    if value is None or not math.isfinite(value):
        return None
    value = float(value)
    if abs(value) < 1e-300:
        return 0.0
    if abs(value) < 1e-3:
        return float(f"{value:.6g}")
    if 0 < 1 - value < 1e-6:
        return round(value, 14)
    return round(value, 9)


def row(metric: str, scope: Scope, estimate: Estimate) -> Row:
    """The estimate as published. The metric must be declared, and an undefined value must give its reason."""
    declaration(metric)
    value = published(estimate.value)
    if value is None and estimate.note is None:
        raise ValueError(f"{metric} {scope} is undefined without a reason")
    return Row(
        metric=metric,
        scope=scope,
        value=value,
        low=published(estimate.low),
        high=published(estimate.high),
        n=int(estimate.n),
        note=estimate.note,
        method=estimate.method,
    )


def as_measured(metric: Metric, results: Results, scope: Scope) -> Metric:
    """The metric with the unit and direction that it has under this scope, where those go by task."""
    for line in results.records(metric.by_task, task=scope.get("task")) if metric.by_task else ():
        return replace(metric, unit=line["unit"], better=line["better"])
    return metric


def shown(row: Row) -> str:
    """'2.13', in the metric's unit."""
    return formatting.number(row.value, declaration(row.metric).unit)


def quoted(row: Row) -> str:
    """'2.13 (95% interval 1.96 to 2.33)'."""
    return formatting.estimate(row.value, row.low, row.high, declaration(row.metric).unit)


def in_points(row: Row) -> str:
    """A difference of shares: '+1.7 points (95% interval -3.1 to +6.5)'."""
    if row.value is None or row.low is None or row.high is None:
        return quoted(row)
    return f"{100 * row.value:+.1f} points (95% interval {100 * row.low:+.1f} to {100 * row.high:+.1f})"


@dataclass(frozen=True)
class Headline:
    """An analysis's one number."""

    row: Row
    label: str
    """What follows the number: 'independent votes'."""
    about: str = ""
    """Whose it is, where the report has several."""
    template: str = "{}"
    """Holds the number: '{} of 6'."""

    @property
    def value(self) -> str:
        return self.template.format(formatting.number(self.row.value, declaration(self.row.metric).unit))

    @property
    def interval(self) -> str:
        return formatting.bracketed(formatting.interval(self.row.low, self.row.high, declaration(self.row.metric).unit))


def first_scope(report: Report, section: str) -> Scope:
    """What an analysis's leading finding is about."""
    return next((finding.scope for finding in report.findings_of(section) if finding.overview), {})
