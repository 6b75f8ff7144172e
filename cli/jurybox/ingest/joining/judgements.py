"""Join judgements to their items, and items to their texts, runs and problems. One way serves all three kinds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jurybox.arrays import Bools, Ints
from jurybox.formatting import counted
from jurybox.ingest import limits
from jurybox.ingest.faults import shown
from jurybox.ingest.joining.columns import Column, absent, columns_of, either, is_stated, is_uniform, rows_of
from jurybox.ingest.joining.keys import crowded, distinct_rows, group_starts, numbered, packed
from jurybox.ingest.joining.repeated_rows import keep_setups_apart, warn_of_false_repeats
from jurybox.ingest.joining.runs import Problems
from jurybox.ingest.joining.sink import RecordSink
from jurybox.records.columns import ABSENT
from jurybox.records.fields import Kind
from jurybox.records.judgements import TIE, CallStore, Items, Judgements
from jurybox.records.spool import Lines

_CONFLICTS_SHOWN = 100
_KEY = ("config", "judge", "criterion", "item", "first", "context")
"""Calls that share these are repeats. A kind that lacks one has it absent throughout."""
_LINKS = ("item_id", "run_index")
_ITEM_COLUMNS = [name for name in columns_of("label", "text", "pair", "item") if name not in _LINKS]
_CALL_COLUMNS = [
    name for name in columns_of("verdict", "preference", "rating") if name not in (*_ITEM_COLUMNS, *_LINKS)
]


@dataclass(frozen=True)
class _Rules:
    """What is particular to one kind of judgement."""

    call: Kind
    own: Kind
    """The kind of an item's own record."""
    noun: str
    sources: tuple[Kind, ...]
    """The kinds of record that describe an item. The first that states a value gives it."""
    naming: tuple[Kind, ...]
    """Those of them whose ids make an item."""
    is_opinion: bool = True
    """People then serve every config, and only the calls on an item must agree about it, unless they are carried."""
    conflict_remedy: str = ""
    conflict_warning: str = "give more than one {field}, so it was not used. Give each {noun} its own id."


_VERDICTS = _Rules(
    "verdict",
    "label",
    "item",
    sources=("label", "verdict", "text", "run"),
    naming=("label", "verdict", "text"),
    is_opinion=False,
    conflict_warning="name more than one {field}, so those {field}s were not used. "
    "If the ids repeat from {field} to {field}, make them unique.",
)
_PREFERENCES = _Rules(
    "preference",
    "pair",
    "pair",
    sources=("pair", "preference"),
    naming=("pair", "preference"),
    conflict_remedy=" If the order was swapped, keep `a` and `b` as they were, and say so in `first`.",
)
_RATINGS = _Rules(
    "rating",
    "item",
    "item",
    sources=("item", "rating", "text", "run"),
    naming=("item", "rating"),
)


def join_verdicts(sink: RecordSink, problems: Problems, run_of_item: Mapping[str, int]) -> tuple[Items, Judgements]:
    """Everything that has a verdict, a label or a text, and the verdicts on it."""
    join, labels = _Join(sink, _VERDICTS, run_of_item), sink.tables["label"]
    # A label record overrules the run's grade even if it is null, and a label that was overruled still plants.
    label, planted = join.from_run("passed").copy(), np.zeros(len(join.ids), bool)
    label[join.item_of["label"][labels.kept]] = labels["label"][labels.kept]
    planted[join.item_of["label"][labels["planted"]]] = True
    items = join.items(problems, label=label, planted=planted)
    _warn_of_unmatched_labels(join, items)
    return items, join.judgements()


def join_preferences(sink: RecordSink, problems: Problems) -> tuple[Items, Judgements]:
    """The pairs, and the preferences on them."""
    join = _Join(sink, _PREFERENCES, {})
    calls = join.judgements()
    _check_probabilities(sink, calls)
    pairs = join.items(problems)
    _warn_of_unjudged(join)
    return pairs, calls


def join_ratings(sink: RecordSink, problems: Problems, run_of_item: Mapping[str, int]) -> tuple[Items, Judgements]:
    """The rated items, and the ratings of them."""
    join, table = _Join(sink, _RATINGS, run_of_item), sink.tables["rating"]
    calls = join.judgements()
    if (criteria := len(calls.criterion.names)) > limits.CRITERIA:
        row = table.kept[calls.criterion.codes == criteria - 1].min()
        problem = f"there are {criteria:,} criteria, over the limit of {limits.CRITERIA}"
        sink.fault_at("rating", row, "criterion", problem, "Check that it names criteria.")
    if len(huge := np.flatnonzero(np.abs(table["rating"]) > limits.RATING)):
        problem = f"a rating may be at most {limits.RATING:,} in size"
        sink.fault_at("rating", int(huge[0]), "rating", problem, "Write null for a call that failed.")
    calls.places, theirs = {}, np.flatnonzero(calls.human & ~np.isnan(calls.rating))
    for code in np.unique(calls.criterion.codes[theirs]):
        own = theirs[calls.criterion.codes[theirs] == code]
        for end in own[[calls.rating[own].argmin(), calls.rating[own].argmax()]].tolist():
            calls.places[end] = sink.place("rating", int(table.kept[end]))
    items = join.items(problems)
    _refuse_stray_items(join)
    _warn_of_unjudged(join)
    return items, calls


class _Join:
    """Builds the two tables of one kind of judgement."""

    def __init__(self, sink: RecordSink, rules: _Rules, run_of_item: Mapping[str, int]) -> None:
        self.sink, self.rules = sink, rules
        ids: dict[Kind, Ints] = {kind: sink.tables[kind]["item_id"] for kind in rules.sources if kind != "run"}
        ranks = sink.names["item_id"].ranks(*(ids[kind] for kind in rules.naming))
        self.ids = ranks.names
        self.item_of = {kind: ranks.codes[codes] for kind, codes in ids.items()}
        """For each record as read, its row among the items, or ABSENT."""
        self._run = np.broadcast_to(ABSENT, len(self.ids))
        if run_of_item:
            self._run = np.array([run_of_item.get(item_id, ABSENT) for item_id in self.ids], np.int64)
        distinct_rows(sink, rules.own, self.item_of[rules.own])

    def named_by(self, kind: Kind) -> Bools:
        """Which items have a record of this kind."""
        named = np.zeros(len(self.ids), bool)
        named[self.item_of[kind]] = True
        return named

    def unjudged(self) -> Ints:
        """The own records, as read, of the items that nobody judged."""
        rows = self.sink.tables[self.rules.own].kept
        return rows[~self.named_by(self.rules.call)[self.item_of[self.rules.own][rows]]]

    def items(self, problems: Problems, **settled: Column) -> Items:
        """The items. `settled` are the columns that do not follow the common rule."""
        columns = {name: self._stated(name) for name in _ITEM_COLUMNS if name not in settled} | settled
        # The column of a text holds its length.
        columns["length"] = either(columns["length"], columns.pop("text"), self.from_run("output_length"))
        for side in "ab":
            columns[f"length_{side}"] = either(columns[f"length_{side}"], columns.pop(f"text_{side}"))
        joined = problems.join(columns)
        unit = joined.pop("cluster")
        cluster = either(unit.codes, len(unit.names) + np.arange(len(self.ids)))
        return Items(ids=self.ids, **joined, cluster=cluster, run=self._run, records=self._item_records())

    def from_run(self, name: str) -> Column:
        """Each item's value in the run that it is."""
        runs = self.sink.tables["run"]
        if not runs.has(name) or is_uniform(self._run):
            return absent(name, len(self.ids))
        return rows_of(np.append(runs[name][runs.kept], absent(name, 1)), self._run)

    def _stated(self, name: str) -> Column:
        """Each item's value, from the first source that states one."""
        sources = [kind for kind in self.rules.sources if self.sink.tables[kind].has(name)]
        return either(absent(name, len(self.ids)), *(self._stated_by(kind, name) for kind in sources))

    def _stated_by(self, kind: Kind, name: str) -> Column:
        if kind == "run":
            return self.from_run(name)
        if name in columns_of(self.rules.call) and (kind == self.rules.call or not self.rules.is_opinion):
            return self._agreed(kind, name)
        table, item = self.sink.tables[kind], self.item_of[kind]
        rows = table.kept if kind == self.rules.own else np.flatnonzero(item != ABSENT)
        found = absent(name, len(self.ids)).copy()
        found[item[rows]] = table[name][rows]
        return found

    def _agreed(self, kind: Kind, name: str) -> Column:
        """What the records of one kind say of each item. Nothing where they differ, with a warning or a fault."""
        sink, rules, item = self.sink, self.rules, self.item_of[kind]
        values, found = sink.tables[kind][name], absent(name, len(self.ids)).copy()
        stated = is_stated(values)
        rows = slice(None) if stated.all() else np.flatnonzero(stated)
        found[item[rows]] = values[rows]
        differing = np.flatnonzero((found[item] != values) & stated)
        if not differing.size:
            return found
        conflicted, firsts = np.unique(item[differing], return_index=True)
        # Rows that differ in more than a slice or a length are about two things, or have swapped the answers.
        is_harmless = name in ("slice", "task") or values.dtype.kind == "f"
        if is_harmless or (rules.is_opinion and sink.tables[kind]["carried"][differing].all()):
            sink.warnings.append(
                f"The {kind}s of {counted(len(conflicted), rules.noun)}, such as {shown(self.ids[conflicted[0]])}, "
                + rules.conflict_warning.format(field=name, noun=rules.noun)
            )
        else:
            for row in differing[firsts[:_CONFLICTS_SHOWN]]:
                self._conflict(kind, name, row, np.flatnonzero((item == item[row]) & (values == found[item[row]]))[0])
        found[conflicted] = absent(name, 1)
        return found

    def _conflict(self, kind: Kind, name: str, row: int, other: int) -> None:
        sink, noun = self.sink, self.rules.noun
        here, there = (shown(sink.record(kind, each)[name]) for each in (row, other))
        item_id = shown(self.ids[self.item_of[kind][row]])
        problem = f"{noun} {item_id} has {here} here and {there} at {sink.place(kind, other)}"
        sink.fault_at(kind, row, name, problem, f"Give each {noun} an id of its own.{self.rules.conflict_remedy}")

    def _item_records(self) -> Lines:
        starts, lengths = np.zeros(len(self.ids), np.int64), np.zeros(len(self.ids), np.int32)
        for kind in reversed(self.rules.naming):
            table = self.sink.tables[kind]
            # The rows of a kind that is not sorted yet are taken as read.
            rows = table.kept if table.kept.size else slice(None)
            item = self.item_of[kind][rows]
            starts[item], lengths[item] = table["line_start"][rows], table["line_length"][rows]
        return Lines(self.sink.spool, starts, lengths, np.arange(len(self.ids), dtype=np.int32))

    def judgements(self) -> Judgements:
        """The calls, sorted and each once."""
        sink, kind = self.sink, self.rules.call
        keep_setups_apart(sink, kind)
        columns = {name: sink.tables[kind][name] for name in _CALL_COLUMNS} | {"item": self.item_of[kind]}
        for name in ("config", "criterion"):
            if name in columns_of(kind):
                default = sink.names[name].codes(["default"])
                columns[name] = either(columns[name], np.broadcast_to(default, sink.tables[kind].size))
        stated_config = columns["config"]
        if self.rules.is_opinion:
            columns["config"] = np.where(columns["human"], ABSENT, stated_config)
        rows, columns["repeat"] = self._distinct_calls(columns, stated_config)
        columns = {name: rows_of(column, rows) for name, column in columns.items()}
        records = CallStore(sink.lines(kind, rows), self.ids, columns["item"], columns["repeat"])
        calls = Judgements(**sink.recoded(columns, np.int32), records=records)
        self._check_judges(calls)
        return calls

    def _distinct_calls(self, columns: dict[str, Column], stated_config: Ints) -> tuple[Ints, Ints]:
        """The rows to keep, in the data set's order, and the repeat of each row as read."""
        sink, kind, names = self.sink, self.rules.call, self.sink.names
        key = [(name, columns[name]) for name in _KEY]
        if self.rules.is_opinion:
            # A person's calls under two configs are no repeats.
            key.append(("config", stated_config))
        asked = packed([names[name].recoded(part, np.int32).codes if name in names else part for name, part in key])
        repeat = numbered(asked, columns["repeat"])
        rows = distinct_rows(sink, kind, asked if is_uniform(repeat) else packed([asked, repeat]))
        if found := crowded(asked, rows, limits.CALLS_PER_ITEM):
            row, size = found
            judge = names["judge"].in_order_seen()[columns["judge"][row]]
            whose = f"{shown(judge)} has {size:,} {kind}s on {shown(self.ids[columns['item'][row]])}"
            remedy = "Check that item_id tells the items apart, or keep a sample of the calls."
            sink.fault_at(kind, row, None, f"{whose}, over the limit of {limits.CALLS_PER_ITEM:,}", remedy)
        warn_of_false_repeats(sink, kind, asked, rows)
        return rows, repeat

    def _check_judges(self, calls: Judgements) -> None:
        """Limit the judges of a config, and refuse one who is a person only in some rows."""
        sink, kind, config, judge = self.sink, self.rules.call, calls.config, calls.judge
        if len(judge.names) > (limit := limits.JUDGES_PER_CONFIG):
            firsts = np.flatnonzero(group_starts(packed([config.codes, judge.codes])) & (config.codes != ABSENT))
            if found := crowded(config.codes, firsts, limit):
                row, size = found
                problem = f"config {shown(config.name(row))} has {size:,} judges, over the limit of {limit}"
                remedy = "Check that it names judges, or split them into configs."
                if self.rules.is_opinion:
                    remedy += " People, marked with `human`, do not count."
                sink.fault_at(kind, sink.tables[kind].kept[row], "judge", problem, remedy)
        if self.rules.is_opinion and (both := set(judge.among(calls.human)) & set(judge.among(~calls.human))):
            row = np.flatnonzero(judge.equals(min(both)) & ~calls.human)[0]
            problem = f"other {kind}s of {shown(min(both))} say that it is a person, and this one does not"
            remedy = "Set it in all of a person's rows, or give the model another name."
            sink.fault_at(kind, sink.tables[kind].kept[row], "human", problem, remedy)


def _check_probabilities(sink: RecordSink, calls: Judgements) -> None:
    """The preferred answer's probability may be under a half where a tie has one too, but never under a third."""
    probability = np.where(np.isin(calls.prefers, (TIE, ABSENT)), np.nan, calls.probability)
    for row in np.flatnonzero(probability < 1 / 3)[:_CONFLICTS_SHOWN].tolist():
        problem = f"{probability[row]:g} is too low for the answer that is preferred"
        remedy = "Give that of the answer in `prefers`, not always that of `a` or of `b`."
        sink.fault_at("preference", sink.tables["preference"].kept[row], "probability", problem, remedy)
    if doubtful := int((probability < 0.5).sum()):
        sink.warnings.append(
            f"{counted(doubtful, 'preference has', 'preferences have')} a `probability` under a half. It is read as "
            "that of the answer in `prefers`."
        )


def _warn_of_unjudged(join: _Join) -> None:
    own, call, unused = join.rules.own, join.rules.call, join.unjudged()
    # If every call finds its record, the calls are on a sample and the ids are sound.
    unknown = np.flatnonzero(join.named_by(call) & ~join.named_by(own))
    if unused.size and unknown.size:
        one, other = (shown(join.ids[row]) for row in (join.item_of[own][unused[0]], unknown[0]))
        join.sink.warnings.append(
            f"{counted(len(unused), f'{own} matches', f'{own}s match')} no {call}. "
            f"One has the id {one}, and a {call} has {other}; if they should match, mend the ids."
        )


def _refuse_stray_items(join: _Join) -> None:
    """A file none of whose items is rated more likely holds records of another kind that lack a field."""
    sink, table, strays = join.sink, join.sink.tables["item"], join.unjudged()
    if not strays.size:
        return
    files, sound = table.files(strays), table.files(np.setdiff1d(table.kept, strays))
    for row in strays[~np.isin(files, sound)][:_CONFLICTS_SHOWN]:
        problem = "not a run, problem, verdict or label, and no rating has its item_id"
        if sink.settings.skip_bad_lines:
            sink.warnings.append(f"{sink.place('item', row, as_typed=False)} and others like it are {problem}.")
            return
        sink.fault_at("item", row, None, problem, "Add the field that it lacks, or name it with --map label=NAME.")


def _warn_of_unmatched_labels(join: _Join, items: Items) -> None:
    sink, judged, has_record = join.sink, join.named_by("verdict"), join.named_by("label")
    labelled = has_record & (items.label != ABSENT)
    if not (judged.any() and labelled.any()):
        return
    # The id of a known run or text is sound, and so are those of a sample that meets the verdicts.
    is_known = (items.run != ABSENT) | join.named_by("text")
    is_spare, is_bare = labelled & ~judged & ~(items.sampled & (items.sampled & judged).any()), judged & ~has_record
    unlabelled = np.flatnonzero(is_bare & ~is_known)
    # A label can only have missed its verdicts if some verdicts lack one.
    unused = np.flatnonzero(is_spare & (bool(unlabelled.size) | (~is_known & is_bare.any())))
    is_sample = "sampled" in sink.field_names["label"]

    def example(*choices: Ints) -> str:
        return shown(items.ids[next(rows[0] for rows in choices if rows.size)])

    def some_judge_has_none() -> bool:
        judges = sink.tables["verdict"]["judge"]
        return not np.isin(judges, judges[has_record[join.item_of["verdict"]]]).all()

    counts = []
    if unused.size:
        counts.append(f"{counted(len(unused), 'label matches', 'labels match')} no verdict")
    # A sample leaves most items without a label, but seldom all of one judge's.
    if unlabelled.size and (unused.size or (not is_sample and some_judge_has_none())):
        counts.append(f"{counted(len(unlabelled), 'judged item has', 'judged items have')} no label")
    if counts:
        sink.warnings.append(
            f"{' and '.join(counts)}. A label's id is {example(unused, np.flatnonzero(labelled))} "
            f"and a verdict's is {example(unlabelled, np.flatnonzero(is_bare))}; if they should match, mend the ids."
        )
