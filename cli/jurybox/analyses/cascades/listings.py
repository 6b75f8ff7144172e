"""What the cascades add to a report besides single estimates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.cascades.verifiers import Verifier
from jurybox.analyses.study import Study
from jurybox.report.model import Listing, Section
from jurybox.report.rows import published
from jurybox.stats.cascade.beta_binomial import histogram
from jurybox.stats.cascade.measurement import Side

MOST_LISTED = 200
"""Always-accepted items listed for one verifier."""


class FitLine(NamedTuple):
    """A verifier's counts and Beta fits, on all its items or on one slice."""

    config: str
    judge: str
    slice: str | None
    units: int
    fewest_calls: int
    most_calls: int
    nulls: int
    always_accepted: int
    p0: float | None
    regime: str | None
    wrong_items: int
    wrong_calls: int | None
    wrong_mean: float | None
    wrong_rho: float | None
    wrong_a: float | None
    wrong_b: float | None
    right_items: int
    right_calls: int | None
    right_mean: float | None
    right_rho: float | None
    right_a: float | None
    right_b: float | None


class HistogramLine(NamedTuple):
    """The wrong or right items that `accepted` of `calls` calls accepted: as observed, and as expected."""

    config: str
    judge: str
    label: str
    calls: int
    accepted: int
    items: int
    fitted: float
    independent: float


class DepthLine(NamedTuple):
    """What k checks would give if independent, and the limits that hold for any distribution."""

    config: str
    judge: str
    k: int
    independent_false_accept: float | None
    independent_true_accept: float | None
    independent_reliability: float | None
    independent_log_odds: float | None
    least_false_accept: float | None
    most_false_accept: float | None
    least_reliability: float | None
    most_reliability: float | None


class AcceptedLine(NamedTuple):
    """A wrong item that every call accepted."""

    config: str
    judge: str
    item: str
    problem: str | None
    slice: str | None
    calls: int


FITS = Listing("cascade_fits", "Each verifier's data and Beta fits", FitLine)
HISTOGRAMS = Listing("cascade_histograms", "Items by their number of acceptances", HistogramLine)
DEPTHS = Listing("cascade_depths", "Independence, and the envelope for any distribution", DepthLine)
ALWAYS_ACCEPTED = Listing("cascade_always_accepted", "Wrong items that every call accepted", AcceptedLine)


def add_lines(section: Section, study: Study, verifier: Verifier) -> None:
    """Add the verifier's fit to the section and, unless it is of a slice, its other lines."""
    section.add(FITS, [_fit(verifier)])
    if verifier.slice is None:
        section.add(HISTOGRAMS, _histograms(verifier))
        section.add(DEPTHS, _depths(verifier, study.settings.of(CascadeSettings).depth))
        section.add_cut(ALWAYS_ACCEPTED, _always_accepted(study, verifier), MOST_LISTED)


def _fit(verifier: Verifier) -> FitLine:
    items, measured = verifier.items, verifier.measured
    regime = measured.regime()
    return FitLine(
        verifier.config,
        verifier.judge,
        verifier.slice,
        measured.units,
        int(items.calls.min()),
        int(items.calls.max()),
        int(items.nulls.sum()),
        len(items.always_accepted()),
        None if measured.p0 is None else published(measured.p0[0]),
        None if regime is None else regime.name.lower(),
        *_side(measured.wrong),
        *_side(measured.right),
    )


def _side(side: Side | None) -> tuple[int, int | None, float | None, float | None, float | None, float | None]:
    if side is None:
        return 0, None, None, None, None, None
    mean, rho, a, b = (published(values[0]) for values in (side.fit.mean, side.fit.rho, side.fit.a, side.fit.b))
    return side.items, side.usual_calls, mean, rho, a, b


def _histograms(verifier: Verifier) -> Iterator[HistogramLine]:
    for label, side in (("wrong", verifier.measured.wrong), ("right", verifier.measured.right)):
        if side:
            calls = side.usual_calls
            accepts, _ = verifier.first_calls(side)
            counts = histogram(accepts, calls)
            for accepted, items in enumerate(counts.observed.tolist()):
                expected = (published(values[accepted]) or 0.0 for values in (counts.fitted, counts.independent))
                yield HistogramLine(verifier.config, verifier.judge, label, calls, accepted, int(items), *expected)


def _depths(verifier: Verifier, depth: int) -> Iterator[DepthLine]:
    measured = verifier.measured
    if measured.wrong is None:
        return
    undefined = np.full(depth, np.nan)
    independent = [undefined] * 3
    if measured.cascade:
        cascade = measured.cascade.independent()
        right_passing = cascade.right.passing(depth)[0] if measured.right else undefined
        independent = [right_passing, cascade.reliability(depth)[0], cascade.log_odds(depth)[0]]
    reliability = measured.reliability_envelope(depth) or (undefined, undefined)
    wrong_passing = measured.wrong.fit.mean[0] ** np.arange(1, depth + 1)
    columns = wrong_passing, *independent, *measured.wrong.envelope(depth), *reliability
    for k, values in enumerate(zip(*columns, strict=True), 1):
        yield DepthLine(verifier.config, verifier.judge, k, *map(published, values))


def _always_accepted(study: Study, verifier: Verifier) -> Iterator[AcceptedLine]:
    named, passed = study.dataset.items, verifier.items.always_accepted()
    listed = passed.where(np.argsort(-passed.calls, kind="stable"))
    for item, calls in zip(listed.item.tolist(), listed.calls.tolist(), strict=True):
        names = named.ids[item], named.problem.name(item), named.slice.name(item)
        yield AcceptedLine(verifier.config, verifier.judge, *names, calls)
