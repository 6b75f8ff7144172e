"""How `report.json` stores each pair and each judge's tallies on it, so that a later diff can pair them.

Published reports are never rewritten, so every later release must read this: add fields, change none.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from jurybox.analyses.judges.outcomes import Column, Count, pack_column, pack_spans, unpack_spans
from jurybox.analyses.pairwise.judged import ORDERS, RULINGS, Facts, Judged
from jurybox.arrays import Ints
from jurybox.records.dataset import ABSENT, Coded
from jurybox.records.opinions import SIDES, Pairs
from jurybox.report.diff.naming import Naming
from jurybox.report.model import Report

KEY = "preferences"


class StoredJudge(Struct, frozen=True):
    pairs: list[Count]
    """Which pairs the judge was called on: how many to skip, how many to take, and so on."""
    tallies: Column[Annotated[list[Count], Meta(min_length=ORDERS * RULINGS, max_length=ORDERS * RULINGS)]]
    """Calls for a, b, a tie and no ruling; with a first, with b first, and in an unknown order."""
    won: Column[Annotated[float, Meta(ge=0)]]
    """How much `a` won, summed over the calls."""


class StoredPairs(Struct, frozen=True, kw_only=True):
    ids: list[str]
    gold: Column[str | None]
    longer: Column[str | None]
    subject_a: Column[str | None]
    subject_b: Column[str | None]
    problem: Column[str | None]
    cluster: Column[Count | None]
    """None for a pair that stands alone."""
    configs: dict[str, dict[str, StoredJudge]]


def stored_outcomes(pairs: Pairs, facts: Facts, configs: Mapping[str, Mapping[str, Judged]]) -> dict[str, Any]:
    def names(column: Coded) -> Column[str | None]:
        return pack_column([None, *column.names], column.codes + 1)

    cluster = np.where(pairs.problem.codes == ABSENT, 0, pairs.cluster + 1)
    stored = StoredPairs(
        ids=[],
        gold=names(Coded(facts.gold, SIDES)),
        longer=names(Coded(facts.longer, SIDES)),
        subject_a=names(pairs.subject_a),
        subject_b=names(pairs.subject_b),
        problem=names(pairs.problem),
        cluster=pack_column([None, *range(int(cluster.max()))], cluster),
        configs={config: {name: _judge(each) for name, each in judges.items()} for config, judges in configs.items()},
    )
    return {KEY: {**msgspec.to_builtins(stored), "ids": list(pairs.ids)}}


def _judge(judged: Judged) -> StoredJudge:
    tallies = judged.counts.reshape(ORDERS * RULINGS, -1)
    key = np.zeros(tallies.shape[1], np.int64)
    for cell in tallies[tallies.any(axis=1)]:
        key = (key if key.max() < 2**31 else np.unique(key, return_inverse=True)[1]) * (int(cell.max()) + 1) + cell
    places = np.searchsorted(np.unique(key), key)
    examples = np.zeros(int(places.max()) + 1, np.int64)
    examples[places] = np.arange(len(places))
    won = judged.won.sum(axis=0).round(9)
    amounts = np.unique(won)
    return StoredJudge(
        pack_spans(judged.pairs),
        pack_column(tallies[:, examples].T.tolist(), places),
        pack_column(amounts.tolist(), np.searchsorted(amounts, won)),
    )


@dataclass(frozen=True)
class Side:
    """One report's preferences, in the diff's names."""

    ids: list[str]
    subjects: list[str]
    prompts: list[tuple[bool, str]]
    """For each pair, what matches it to another release's battles: its problem or, with none, its own id."""
    facts: Facts
    judges: dict[tuple[str, str], Judged]


def read_side(report: Report, naming: Naming) -> Side | None:
    if KEY not in report.outcomes:
        return None
    stored = msgspec.convert(report.outcomes[KEY], StoredPairs)
    size = len(stored.ids)
    named = sorted({name for column in (stored.subject_a, stored.subject_b) for name in column.values if name})

    def codes(column: Column[Any], names: list[Any]) -> Ints:
        known = {name: code for code, name in enumerate(names)} | {None: ABSENT}
        return np.array([known[name] for name in column.values], np.int64)[column.places(size)]

    cluster = codes(stored.cluster, stored.cluster.values)
    facts = Facts(
        codes(stored.gold, list(SIDES)),
        codes(stored.longer, list(SIDES)),
        codes(stored.subject_a, named),
        codes(stored.subject_b, named),
        np.where(cluster == ABSENT, len(stored.cluster.values) + np.arange(size), cluster),
    )
    problems = [stored.problem.values[place] for place in stored.problem.places(size).tolist()]
    return Side(
        stored.ids,
        [naming.name("subject", name) for name in named],
        [(problem is None, problem or own) for problem, own in zip(problems, stored.ids, strict=True)],
        facts,
        {
            (str(scope["config"]), str(scope["judge"])): _judged(each, facts)
            for config, judges in stored.configs.items()
            for judge, each in judges.items()
            if (scope := Naming(naming.renamed).scope({"config": config, "judge": judge}))
        },
    )


def _judged(stored: StoredJudge, facts: Facts) -> Judged:
    pairs = unpack_spans(stored.pairs, len(facts.gold))
    counts = np.array(stored.tallies.values)[stored.tallies.places(len(pairs))].T.reshape(ORDERS, RULINGS, -1)
    won = np.zeros((ORDERS, len(pairs)))
    won[ABSENT] = np.array(stored.won.values)[stored.won.places(len(pairs))]
    judged = Judged(pairs, counts, won, facts.at(pairs))
    if not judged.calls.all() or (won[ABSENT] > judged.ruled.sum(axis=0) + 1e-6).any():
        raise ValueError("a pair's tally is impossible")
    return judged
