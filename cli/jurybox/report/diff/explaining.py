"""Why it changed: for each model, the groups of problems that stand out and the features of its replies that moved."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jurybox.arrays import Bools, Floats, Ints
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.model import Account, Change, Explanation, NotComparableError
from jurybox.report.diff.pairing import PairedOutcomes, matching_rows
from jurybox.report.diff.releases import Paired, Releases
from jurybox.report.evidence import Evidence
from jurybox.report.outcomes import rows_by_code
from jurybox.report.rows import published
from jurybox.report.traits import Replies, Traits
from jurybox.stats.explanations import Candidate, is_testable, moved_features, outstanding_groups

_MOST_EXAMPLES = 20
_MOST_DISAGREEING = 0.05
_MOST_UNREAD = 0.05
"""With more replies whose answer is not known, the share of an answer would be too low."""
_MOST_PARTS = 3
"""A feature that moved one way in more tasks than this is reported once, for the whole."""
_LEAST_MOVE = 0.02
_LEAST_LENGTH_RATIO = 1.2

_Key = tuple[str | None, str, str]
"""A group's task or slice, its field and its value."""


class _Feature(NamedTuple):
    """A feature of the replies, with its rate on each of some problems."""

    field: str
    value: str | None
    part: str | None
    rows: Ints
    rates: Floats
    """The old rates in one row, and the new in another."""


@dataclass(frozen=True)
class _Subject:
    """One model's outcomes on the problems that both sides have, with what else is known of them."""

    change: Change
    paired: PairedOutcomes
    releases: Releases
    stored_rates: Mapping[str, PairedOutcomes]
    has_moved: bool

    @cached_property
    def name(self) -> str:
        return str(self.change.scope["subject"])

    @cached_property
    def problems(self) -> list[str]:
        ids = self.paired.new.units.id
        return [ids.names[code] for code in ids.codes.tolist()]

    @cached_property
    def clusters(self) -> Ints:
        return np.unique(self.paired.clusters, return_inverse=True)[1]

    @cached_property
    def values(self) -> Floats:
        return np.array([self.paired.old.values, self.paired.new.values])

    @cached_property
    def merit(self) -> Floats:
        """The values on 0 to 1, with higher better. An open end is the furthest that was seen."""
        ends = self.paired.range
        low, high = np.where(np.isfinite(ends), ends, (min(self.values.min(), 0), self.values.max()))
        scaled: Floats = ((self.values - low) / (high - low or 1)).clip(0, 1)
        return scaled if self.paired.new.sign > 0 else 1 - scaled

    @cached_property
    def part_key(self) -> str:
        """What divides the problems: "task", or "slice" where there are no tasks."""
        return "task" if len(_by_value(self.paired.new.units.task)) > 1 else "slice"

    @cached_property
    def part(self) -> Coded:
        return self.paired.new.units.task if self.part_key == "task" else self.paired.new.units.slice

    @cached_property
    def parts(self) -> dict[str, Ints]:
        return {name: rows for name, rows in _by_value(self.part).items() if len(rows) < len(self.problems)}

    @cached_property
    def traits(self) -> list[Traits | None]:
        return [own.traits if (own := Evidence.of(side)) else None for side in (self.releases.old, self.releases.new)]

    @cached_property
    def _rows(self) -> list[Ints]:
        """Where each side's traits have these problems."""
        sides = zip(self.traits, (self.releases.renamed_problems, {}), strict=True)
        return [own.rows_of(self.problems, renamed) if own else np.zeros(0, np.int64) for own, renamed in sides]

    def _fields(self) -> Iterator[tuple[str, Coded]]:
        (old, new), (old_rows, new_rows) = self.traits, self._rows
        if new is None:
            return
        yield from ((name, new.values(column, new_rows)) for name, column in new.fields.items())
        for name, column in new.run_fields.items():
            # A field that changes with the release describes the reply, and would pass an effect for a cause.
            if old and name in old.run_fields:
                before, after = old.values(old.run_fields[name], old_rows), new.values(column, new_rows)
                same = _as_text(before) == _as_text(after)
                if np.mean(~same) <= _MOST_DISAGREEING:
                    yield name, Coded(np.where(same, after.codes, ABSENT), after.names)

    def candidates(self, with_text: bool) -> dict[_Key, Candidate]:
        """The groups to test. Groups of the same problems come once, under their plainest name."""
        found: dict[_Key, Candidate]
        found = {(None, self.part_key, name): Candidate(rows) for name, rows in self.parts.items()}
        fields = [("slice", self.paired.new.units.slice)] if self.part_key == "task" else []
        for field, column in (*fields, *(self._fields() if with_text else ())):
            for value, rows in _by_value(column).items():
                within = _by_value(Coded(self.part.codes[rows], self.part.names)) if self.parts else {}
                if all(len(places) < len(rows) for places in within.values()):
                    found[None, field, value] = Candidate(rows)
                for part, places in within.items():
                    peers = self.parts[part][column.codes[self.parts[part]] != column.codes[rows[0]]]
                    found[part, field, value] = Candidate(rows[places], peers)
        first = {candidate.members.tobytes(): key for key, candidate in reversed(found.items())}
        kept = set(first.values())
        return {key: each for key, each in found.items() if key in kept and is_testable(each, self.clusters)}

    def groups(self, candidates: Mapping[_Key, Candidate], alpha: float) -> Iterator[Explanation]:
        keys, (old, new) = list(candidates), self.merit
        for place, members, rest in outstanding_groups(old, new, self.clusters, list(candidates.values()), alpha):
            part, field, value = keys[place]
            moves = (new - old)[members]
            yield replace(
                self._explanation(_Feature(field, value, part, members, self.values[:, members])),
                kind="group",
                rest=(*_means(self.values[:, rest]), len(rest)),
                is_remainder=len(members) < len(candidates[keys[place]].members),
                examples=self._examples(members, moves * np.sign(moves.sum())),
            )

    def _replies(self) -> tuple[Replies, Replies] | None:
        names = self.releases.pairing.old.original("subject", self.name), self.name
        sides = zip(self.traits, names, self._rows, strict=True)
        old, new = (own.replies_to(name, rows) if own else None for own, name, rows in sides)
        return (old, new) if old and new else None

    def _features(self, with_text: bool) -> Iterator[_Feature]:
        rates = {}
        for field, paired in self.stored_rates.items():
            rows = matching_rows(self.paired.new.units, paired.old.units)
            rates[field] = np.array([np.append(side.values, np.nan)[rows] for side in (paired.old, paired.new)])
        lengths = rates.pop("length", None)
        if replies := self._replies():
            rates["truncated"] = np.array([side.rate(side.truncated) for side in replies])
            rates["code_fence"] = np.array([side.rate(side.code_fence) for side in replies])
        for part, rows in ((None, np.arange(len(self.problems))), *self.parts.items()):
            for field, own in rates.items():
                known = rows[~np.isnan(own[:, rows].sum(axis=0))]
                yield _Feature(field, None, part, known, own[:, known])
            if lengths is not None and len(known := rows[~np.isnan(lengths[:, rows].sum(axis=0))]):
                own, totals = lengths[:, known], lengths[:, known].sum(axis=1)
                if totals.max() > _LEAST_LENGTH_RATIO * totals.min():
                    median = np.median(own)
                    # Where most replies are of the least length, none is shorter than the median.
                    is_short = own < median if (own < median).any() else own == median
                    yield _Feature("length", None, part, known, is_short.astype(np.float64))
            if with_text and replies and (answer := _commonest(replies, rows)):
                own = np.array([side.rate_of_answer(answer)[rows] for side in replies])
                grades = self.merit[:, rows]
                is_the_grade = any(np.allclose(np.nan_to_num(own), each) for each in (grades, 1 - grades))
                if not is_the_grade and np.isnan(own).mean(axis=1).max() <= _MOST_UNREAD:
                    yield _Feature("answer", answer, part, rows, own)

    def features(self, with_text: bool, alpha: float) -> list[Explanation]:
        """Those that moved, first the one that did on most problems."""
        features = list(self._features(with_text))
        tests = [(each.rates[0], each.rates[1], self.clusters[each.rows]) for each in features]
        alike: dict[tuple[object, ...], list[_Feature]] = defaultdict(list)
        for place in moved_features(tests, alpha):
            feature = features[place]._replace(rates=np.nan_to_num(features[place].rates))
            if abs(move := np.diff(_means(feature.rates))[0]) > _LEAST_MOVE:
                alike[feature.field, feature.value, move > 0].append(feature)
        chosen = []
        for whole, *parts in alike.values():
            if whole.part is not None:
                chosen += [whole, *parts]
            else:
                chosen += parts if 0 < len(parts) <= min(_MOST_PARTS, len(self.parts) - 1) else [whole]
        return sorted(map(self._of_replies, chosen), key=lambda each: -abs(each.new - each.old) * each.n)

    def _of_replies(self, feature: _Feature) -> Explanation:
        (before, after), (old, new) = feature.rates, self.merit[:, feature.rows]
        moves = (after - before) * np.sign(np.sum(after - before))

        def among(chosen: Bools) -> tuple[float, int]:
            return float(after[chosen].mean()) if chosen.any() else 0.0, int(chosen.sum())

        return replace(
            self._explanation(feature),
            lost=among(new < old),
            kept=among((new >= old) & (old > 0)),
            examples=self._examples(feature.rows, (moves > 0) * (moves + np.abs(new - old))),
        )

    def _explanation(self, feature: _Feature) -> Explanation:
        old, new = _means(feature.rates)
        return Explanation(
            subject=self.name,
            kind="reply",
            task=feature.part if self.part_key == "task" else None,
            slice=feature.part if self.part_key == "slice" else None,
            field=feature.field,
            value=feature.value,
            old=old,
            new=new,
            n=len(feature.rows),
            metric=self.change.metric,
        )

    def _examples(self, rows: Ints, clearness: Floats) -> tuple[str, ...]:
        """The clearest problems. An id with a NUL is that of a lone item or a problem's part, which has no page."""
        clearest = np.argsort(-clearness, kind="stable")[: min(_MOST_EXAMPLES, int(np.sum(clearness > 0)))]
        return tuple(name for row in rows[clearest].tolist() if "\0" not in (name := self.problems[row]))

    def account(self, with_text: bool, alpha: float) -> Account:
        """Why this model changed. Half of `alpha` goes to the groups and half to the features."""
        candidates = self.candidates(with_text)
        groups = list(self.groups(candidates, alpha / 2))
        features = self.features(with_text, alpha / 2) if groups or self.has_moved else []
        saw_fields, is_scaled = with_text and self.traits[1] is not None, self.paired.new.task_weights is not None
        return Account(self.change, (*groups, *features), len(candidates), saw_fields, is_scaled)


def _means(values: Floats) -> tuple[float, float]:
    old, new = (published(float(mean)) or 0.0 for mean in values.mean(axis=1))
    return old, new


def _by_value(column: Coded) -> dict[str, Ints]:
    """The rows that have each name."""
    return {column.names[code]: rows for code, rows in rows_by_code(column.codes).items()}


def _as_text(column: Coded) -> np.typing.NDArray[np.str_]:
    return np.array([*column.names, ""])[column.codes]


def _commonest(replies: Sequence[Replies], rows: Ints) -> str | None:
    """The answer that both sides together give most often to these problems."""
    counts: Counter[str] = Counter()
    for side in replies:
        codes = side.answer.codes[np.isin(side.row, rows) & (side.answer.codes != ABSENT)]
        counts.update(dict(zip(side.answer.names, np.bincount(codes).tolist(), strict=False)))
    return next((answer for answer, count in counts.most_common() if answer and count), None)


class Explainer:
    """Explains each model's change in the one of its measures of quality that moved most clearly."""

    def __init__(
        self, releases: Releases, changes: Sequence[Change], paired_for: Mapping[str, Paired], alpha: float
    ) -> None:
        """`alpha` is the chance of a false statement about any model."""
        measures: dict[str, list[tuple[Change, PairedOutcomes]]] = defaultdict(list)
        for change in filter(_can_be_explained, changes):
            with suppress(NotComparableError):
                if paired := paired_for[change.metric].outcomes(change.metric, change.scope):
                    measures[str(change.scope["subject"])].append((change, paired.where(paired.shared)))
        self._alpha = alpha / max(sum(map(len, measures.values())), 1)
        self._subjects: list[_Subject] = []
        moved = {change.scope.get("subject") for change in changes if change.moved}
        analyses = dict.fromkeys(paired_for.values())
        for name, own in measures.items():
            # A suite's mean covers the tasks that a pass rate leaves out.
            change, paired = min(own, key=lambda one: (-len(one[1].new), one[0].p, one[1].new.task_weights is not None))
            if name in moved or not np.array_equal(paired.old.values, paired.new.values):
                rates = {field: rate for analysis in analyses for field, rate in analysis.reply_features(name).items()}
                self._subjects.append(_Subject(change, paired, releases, rates, name in moved))

    def accounts(self, *, with_text: bool) -> tuple[Account, ...]:
        """One for each model of which there is something to say."""
        found = (subject.account(with_text, self._alpha) for subject in self._subjects)
        said = (account for account in found if account.explanations or account.change.moved)
        return tuple(sorted(said, key=lambda account: (account.change.leaning, account.subject)))


def _can_be_explained(change: Change) -> bool:
    # A win rate is also there from the opponent's side.
    is_own = change.gates or not change.declared.is_relative
    return change.is_of_quality and is_own and "subject" in change.scope and change.method not in (None, "unpaired")
