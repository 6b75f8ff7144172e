"""How `report.json` stores each judge's rating of each item, so that a later diff can pair them.

Published reports are never rewritten, so every later release must read this: add fields, change none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from jurybox.analyses.judges.outcomes import Column, Count, pack_column, pack_spans, unpack_spans
from jurybox.analyses.ratings.criteria import Rated, Scale
from jurybox.analyses.ratings.estimates import Estimates, Rater
from jurybox.arrays import Floats, Ints
from jurybox.records.coded import ABSENT, Coded
from jurybox.records.opinions import RatedItems
from jurybox.report.diff.naming import Naming
from jurybox.report.model import Report

KEY = "ratings"


class StoredRater(Struct, frozen=True):
    items: list[Count]
    """Which items it was called on: how many to skip, how many to take, and so on."""
    ratings: Column[float | None]
    nulls: Column[Annotated[float, Meta(ge=0, le=1)]]
    """The share of its calls on each that gave no rating."""


class StoredCriterion(Struct, frozen=True):
    scale: tuple[float, float, str]
    people: str | None
    """The rater that holds the people's mean."""
    raters: dict[str, StoredRater]


class StoredRatings(Struct, frozen=True, kw_only=True):
    ids: list[str]
    subject: Column[str | None]
    problem: Column[str | None]
    cluster: Column[Count | None]
    """None for an item that stands alone."""
    configs: dict[str, dict[str, StoredCriterion]]


def stored_outcomes(items: RatedItems, configs: Mapping[str, Sequence[Estimates]]) -> dict[str, Any]:
    def names(column: Coded) -> Column[str | None]:
        return pack_column([None, *column.names], column.codes.astype(np.int64) + 1)

    cluster = np.where(items.problem.codes == ABSENT, 0, items.cluster + 1)
    stored = StoredRatings(
        ids=[],
        subject=names(items.subject),
        problem=names(items.problem),
        cluster=pack_column([None, *range(int(cluster.max()))], cluster),
        configs={config: {each.criterion.name: _criterion(each) for each in own} for config, own in configs.items()},
    )
    return {KEY: {**msgspec.to_builtins(stored), "ids": list(items.ids)}}


def _criterion(estimates: Estimates) -> StoredCriterion:
    scale, people = estimates.scale, estimates.people
    raters = {rater.name: _rater(rater) for rater in estimates.raters}
    return StoredCriterion((scale.low, scale.high, scale.source), people.name if people else None, raters)


def _rater(rater: Rater) -> StoredRater:
    def column(numbers: Floats) -> Column[Any]:
        values, places = np.unique(numbers, return_inverse=True)
        return pack_column([None if np.isnan(value) else value for value in values.tolist()], places)

    rated = rater.rated
    return StoredRater(pack_spans(rated.items), column(rated.ratings), column(rated.nulls.round(9)))


@dataclass(frozen=True)
class Sheet:
    """One config's ratings on one criterion."""

    scale: Scale
    people: str | None
    raters: dict[str, Rated]

    @property
    def judges(self) -> list[str]:
        return sorted(self.raters.keys() - {self.people})


@dataclass(frozen=True)
class Side:
    """One report's ratings, in the diff's names."""

    ids: list[str]
    subjects: Coded
    prompts: list[tuple[bool, str]]
    """For each item, what matches it to another release's answers: its problem or, with none, its own id."""
    units: Ints
    sheets: dict[tuple[str, str], Sheet]
    """By config and criterion."""


def read_side(report: Report, naming: Naming) -> Side | None:
    if KEY not in report.outcomes:
        return None
    stored = msgspec.convert(report.outcomes[KEY], StoredRatings)
    size = len(stored.ids)

    def renamed(kind: str, name: str | None) -> str:
        """Empty for a name that another has taken over."""
        scope = Naming(naming.renamed).scope({kind: name}) if name else None
        return str(scope[kind]) if scope else ""

    def sheet(own: StoredCriterion) -> Sheet:
        raters = {shown: _rated(each, size) for name, each in own.raters.items() if (shown := renamed("judge", name))}
        people = renamed("judge", own.people)
        return Sheet(Scale(*own.scale), people if people in raters else None, raters)

    problems = [stored.problem.values[place] for place in stored.problem.places(size).tolist()]
    cluster = stored.cluster.places(size)
    alone = np.array([code is None for code in stored.cluster.values], bool)[cluster]
    return Side(
        stored.ids,
        Coded(stored.subject.places(size), [renamed("subject", name) for name in stored.subject.values]),
        [(problem is None, problem or own) for problem, own in zip(problems, stored.ids, strict=True)],
        np.where(alone, len(stored.cluster.values) + np.arange(size), cluster),
        {
            (shown, criterion): sheet(own)
            for config, criteria in stored.configs.items()
            if (shown := renamed("config", config))
            for criterion, own in criteria.items()
        },
    )


def _rated(stored: StoredRater, size: int) -> Rated:
    items = unpack_spans(stored.items, size)
    ratings, nulls = (
        np.array(each.values, np.float64)[each.places(len(items))] for each in (stored.ratings, stored.nulls)
    )
    return Rated(items, ratings, nulls)
