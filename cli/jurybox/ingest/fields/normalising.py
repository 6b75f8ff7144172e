"""A record as written, turned into plain records in jurybox's own format. Its values may be a block's columns."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from jurybox.ingest import limits
from jurybox.ingest.containers import Row
from jurybox.ingest.containers.blocks import Cells, each, holds, is_none, only, spread
from jurybox.ingest.faults import RecordFaults, Unreadable, listed, shown
from jurybox.ingest.fields.field_maps import Mapped, apply_map
from jurybox.ingest.fields.layout import Layout, find_layout, misspelt
from jurybox.ingest.fields.names import folded
from jurybox.ingest.fields.numbers import Ambiguous
from jurybox.ingest.fields.values import Values, is_missing
from jurybox.records.fields import ALL_FIELDS, FIELDS, GRADES, RULINGS, RUN_KEYS, Kind, Unfit, required_fields
from jurybox.replies.bodies import is_cut_off
from jurybox.replies.rulings import Ruling

_CARRIED_BY = {"run": "raw_output", "problem": "prompt"}
"""The field that gives a record of this kind beside another, where it is not called after the kind."""
_LAYOUTS_KEPT = 1_000
_OF_THE_CALL = ("cost", "timestamp", "error", "score", "stop_reason", "truncated")
"""In a row that is both a verdict and its run, these belong to the verdict."""
_ASKED_FOR = frozenset({*RUN_KEYS, *GRADES, "item_id", "judge", "prompt", "text", "raw_output", "error"})
"""The rules ask whether a record has these. In other fields, a block's rows may differ in that."""


class Plain(NamedTuple):
    """A record under jurybox's names, with its values read."""

    kind: Kind
    fields: dict[str, Any]
    carried: bool
    """It came along with another record, so it may well be repeated."""
    ignored: Collection[str] = ()
    """The fields that hold what was written, as it does not fit them."""


class Remainder:
    """What a file holds beside its records, in which `unread_rulings` looks for rulings that were missed."""

    def __init__(self) -> None:
        self.names: dict[Kind, set[str]] = defaultdict(set)
        """The names that its records of each kind have, read or not."""
        self.columns: list[str] = []
        """The warnings about columns that were not taken for judges."""
        self.empty_rows: dict[str, None] = {}
        """The first ids, as shown, of rows in which every judge's cell is empty."""
        self.sheets: dict[str, list[Row]] = {}
        """The first rows of each sheet that has no header."""
        self.lists: dict[str, Any] = {}
        """In an object that holds lists of records, the first entry of each other list."""


class Normaliser:
    """Reads the records of one file, and notes how it understood them."""

    def __init__(
        self,
        values: Values,
        fallback_subject: str | None = None,
        note: Callable[[str, bool], None] = lambda text, warn: None,
    ) -> None:
        self.values, self.settings = values, values.settings
        self._fallback_subject, self._note = fallback_subject, note
        self._layouts: dict[tuple[tuple[str, ...], frozenset[str]], Layout] = {}
        self._runs_seen: Counter[tuple[str, str]] = Counter()
        self._warned_of: set[tuple[Kind, Kind]] = set()
        self.paths_found: set[str] = set()
        self.judge_columns_found: set[str] = set()
        self.remainder = Remainder()
        self.ignored: set[tuple[Kind, str]] = set()
        """The fields in which a value did not fit and was ignored."""
        self.fitted: set[tuple[Kind, str]] = set()
        """Those that may be ignored, and in which a value did fit."""
        self.must_fit: Collection[tuple[Kind, str]] = ()
        """The fields in which such a value is a fault after all, as others do fit."""
        self.named_a_subject = self.has_foreign_subjects = False

    def start_table(self, values: Values) -> None:
        """Read what follows with other values and settings, as each sheet of a workbook has its own."""
        values.scales, values.notation = self.values.scales, self.values.notation
        self.values, self.settings = values, values.settings
        self._layouts.clear()
        self._runs_seen.clear()
        self.named_a_subject = False

    def rows(self, record: Any, *, is_header: bool = False) -> list[Mapped]:
        """What the field map makes of a record: one, or several."""
        if not isinstance(record, dict):
            raise Unreadable(f"{shown(record)} is not a record", "Write one JSON object a line.")
        if not self.settings.fields:
            return [Mapped(record, {})]
        rows = list(apply_map(record, self.values, is_header=is_header))
        for field, path in rows[0].paths.items() if rows else ():
            if field not in self.paths_found:
                self.paths_found.add(field)
                if path != f"{{{field}}}":
                    self._note(f"'{path}' is read as {field}.", False)
        return rows

    def read(self, row: Mapped) -> list[Plain]:
        """The row's own record, and any that it carries along."""
        record = row.record
        layout = self._layout(tuple(record), frozenset(row.paths))
        if layout.is_named_by_prompt:
            record = record | {"problem_id": each(self._id_of_prompt, record["prompt"])}
        given = {field: record[key] for field, key in layout.sources.items()}
        others = {key: record[key] for key in layout.others}
        if self.values.tabular:
            others = {key: each(_unless_empty, value) for key, value in others.items() if value != ""}
        if layout.judge_columns:
            return self._wide(layout, given, record)
        own, *carried = layout.kinds
        if own == "run":
            self._complete_run(layout, given, fanned_out=bool(row.where))
        records = [self.plain(own, given, others), *self._carried(carried, given)]
        return records + self._also(own, layout.also, record) if layout.also else records

    def _id_of_prompt(self, prompt: Any) -> str | None:
        """Ids are published and prompts are not, so only a digest of it shows."""
        text = (self.values.text(prompt) or "").strip()
        return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16] if text else None

    def _also(self, own: Kind, layout: Layout, record: dict[str, Any]) -> list[Plain]:
        """The rating, preference or pair that a record also gives. An unfit one is a fault only if others fit."""
        kind = layout.kinds[0]
        theirs = _OF_THE_CALL if own == "run" else ()
        given = {
            name: record[key] for name, key in layout.sources.items() if name in FIELDS[kind] and name not in theirs
        }
        if kind in RULINGS and holds(_is_empty, given[RULINGS[kind]]):
            return []
        try:
            plain = self.plain(kind, given)._replace(carried=True)
        except RecordFaults as found:
            if any(fault.field == RULINGS.get(kind) for fault in found.faults):
                if (kind, RULINGS[kind]) in self.must_fit or isinstance(found.faults[0], Ambiguous):
                    raise
                self.ignored.add((kind, RULINGS[kind]))
            if (kind, own) not in self._warned_of:
                self._warned_of.add((kind, own))
                self._note(f"Some {own}s give no {kind}: `{found.field}`: {found.problem}. {found.remedy}", True)
            return []
        if kind in RULINGS and not is_none(plain.fields[RULINGS[kind]]):
            self.fitted.add((kind, RULINGS[kind]))
        return [plain]

    def _complete_run(self, layout: Layout, given: dict[str, Any], *, fanned_out: bool) -> None:
        """Make allowances for a run from another tool: no model's name, no answer, or a harness's `error`."""
        is_mapped = "problem_id" in self.paths_found or layout.is_named_by_prompt
        is_foreign = is_mapped or layout.sources.get("problem_id") != "problem_id"
        if is_foreign and layout.sources.get("subject") == "subject" and "subject" not in self.paths_found:
            self.has_foreign_subjects = True
        if (is_foreign or fanned_out) and "subject" not in given:
            given["subject"] = self.unnamed_subject()
        has_error = is_foreign and holds(self.values.failure, given.get("error"))
        if has_error and not any(holds(is_missing, given.get(name)) for name in ("raw_output", "passed")):
            # Left out as failed calls, wrong answers would raise the pass rate.
            given["harness_error"] = given.pop("error")
            self._note("Runs with an `error` beside a graded answer count as answers, not as failed calls.", True)
        if (is_foreign or self.values.tabular) and "raw_output" not in given and "passed" in given:
            self._note("The runs hold no answers, so only passes and failures are compared.", True)

    def layout_of(self, record: dict[str, Any]) -> Layout:
        """The layout of a record, or of a table's header as a record whose values are empty."""
        row = self.rows(record, is_header=self.values.tabular)[0]
        return find_layout(tuple(row.record), self.settings, row.paths.keys())

    def _layout(self, keys: tuple[str, ...], mapped: frozenset[str]) -> Layout:
        if layout := self._layouts.get((keys, mapped)):
            return layout
        if not all(isinstance(key, str) for key in keys):
            raise Unreadable("has a field whose name is not text", "Name every field with text.")
        if len(keys) > limits.COLUMNS:
            raise Unreadable(f"has more than {limits.COLUMNS:,} fields", "Keep the fields that jurybox reads.")
        layout = find_layout(keys, self.settings, mapped)
        if not layout.kinds:
            raise _unknown_kind(keys)
        for field, key in layout.renamed.items():
            self._note(f"'{key}' is read as {field}.", False)
        if layout.is_named_by_prompt:
            self._note("Runs with no problem_id take a digest of their prompt for one.", False)
        for kind in layout.kinds[1:]:
            field = "reference" if kind == "problem" and "reference" in mapped else _CARRIED_BY.get(kind, kind)
            self._note(f"'{layout.sources[field]}' gives a {kind} record beside each {layout.kinds[0]}.", False)
        self.remainder.names[layout.kinds[0]].update(layout.sources.values(), layout.others)
        if layout.also:
            self._note(f"Such a {layout.kinds[0]} also gives a {layout.also.kinds[0]}.", False)
        if layout.judge_columns:
            self.judge_columns_found.update(layout.judge_columns)
            self._note(f"One column per judge: {listed(layout.judge_columns, 20)}.", False)
        if len(self._layouts) < _LAYOUTS_KEPT:
            self._layouts[keys, mapped] = layout
        return layout

    def _wide(self, layout: Layout, given: dict[str, Any], record: dict[str, Any]) -> list[Plain]:
        if "run" in layout.kinds and holds(is_missing, given.get("run_index")):
            if isinstance(given["subject"], Cells):
                raise Unreadable("the runs are numbered in turn", "Read them one by one.")
            cell = (str(given["problem_id"]), str(given["subject"]))
            given["run_index"] = self._runs_seen[cell]
            self._runs_seen[cell] += 1
        shared = {field: value for field, value in given.items() if field in FIELDS["verdict"]}
        verdicts, any_asked = [], np.False_
        for column in layout.judge_columns:
            # An empty cell means that this judge was not asked.
            any_asked = any_asked | (asked := _is_filled(record[column]))
            try:
                if asked.any():
                    call = shared | {"judge": column, "verdict": record[column]}
                    verdicts.append(self.plain("verdict", call if asked.all() else only(call, asked)))
            except RecordFaults as found:
                for fault in found.faults:
                    fault.field = column if fault.field == "verdict" else fault.field
                raise
        if not any_asked.all() and len(self.remainder.empty_rows) < limits.FAULTS_PER_FILE:
            ids = spread(given.get("item_id", given.get("problem_id")), any_asked.size)
            self.remainder.empty_rows |= {shown(ids[row]): None for row in np.flatnonzero(~any_asked)}
        return verdicts + self._carried(layout.kinds[1:], given)

    def _carried(self, kinds: Sequence[Kind], given: dict[str, Any]) -> list[Plain]:
        records = []
        for kind in kinds:
            fields = {name: value for name, value in given.items() if name in FIELDS[kind] and name not in _OF_THE_CALL}
            main = given.get(_CARRIED_BY.get(kind, kind))
            if kind == "problem" and holds(lambda one: one not in (None, ""), given.get("reference")):
                fields["prompt"] = each(lambda prompt: prompt or "", main)
            elif is_none(main) or (kind != "run" and holds(is_missing, main)):
                continue
            records.append(self.plain(kind, fields)._replace(carried=True))
        return records

    def plain(self, kind: Kind, given: Mapping[str, Any], others: Mapping[str, Any] | None = None) -> Plain:
        """A record of a known kind under jurybox's names, with its values checked and its gaps filled."""
        known, faults, fields = FIELDS[kind], [], {}
        unfit: dict[str, Unreadable] = {}
        for name, value in given.items():
            if name not in known:
                fields[name] = value
                continue
            try:
                read = self.values.read(known[name], value)
            except Unreadable as fault:
                fault.field = name
                if name == "verdict" and (of_reply := self._verdict_in_reply(given)):
                    fields = of_reply | fields
                elif known[name].unfit is Unfit.ERROR or (kind, name) in self.must_fit or isinstance(fault, Ambiguous):
                    faults.append(fault)
                else:
                    unfit[name] = fault
                continue
            if known[name].unfit is Unfit.IGNORED_IF_ALL and (kind, name) not in self.fitted and not is_none(read):
                self.fitted.add((kind, name))
            if name == "result":
                is_absent = self.values.tabular and holds(_is_empty, value)
            else:
                is_absent = is_none(read) if name in _ASKED_FOR or name in self.settings.constants else read is None
            if not is_absent or name == RULINGS.get(kind):
                fields[name] = read
        self._fill_in(kind, fields)
        if kind == "run" and not fields.keys().isdisjoint(GRADES) and ("raw_output" in given or "error" not in fields):
            fields.setdefault("raw_output", None)
        elif kind == "run" and fields.keys().isdisjoint(("raw_output", "error")):
            faults += [unfit["score"]] if "score" in unfit else []
            # With an empty grade it is a run that nobody graded.
            fields |= {name: None for grade in GRADES if grade in given for name in ("raw_output", grade)}
        faults = faults or _absences(kind, fields, [*given, *(others or ())])
        if faults:
            raise RecordFaults(faults)
        for name, why in unfit.items():
            fields[name] = given[name]
            if (kind, name) not in self.ignored:
                self.ignored.add((kind, name))
                self._note(f"A {kind}'s `{name}` is ignored where it does not fit: {why.problem}. {why.remedy}", True)
        return Plain(kind, {**fields, **others} if others else fields, False, unfit.keys())

    def _verdict_in_reply(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of a verdict that is given as the judge's whole reply."""

        def read(reply: Any, truncated: Any, stop_reason: Any) -> Ruling | None:
            return self.values.reply(reply, truncated is True or is_cut_off(stop_reason))

        if is_none(ruling := each(read, given["verdict"], given.get("truncated"), given.get("stop_reason"))):
            return {}
        self._note("Verdicts that are whole replies are read for their ruling, and kept as `rationale`.", False)
        if is_none(verdict := each(lambda one: one.verdict, ruling)):
            self._note("Replies with no clear ruling are null verdicts. --ruling-pattern gives your own rule.", True)
        return {"verdict": verdict, "rationale": given["verdict"]}

    def _fill_in(self, kind: Kind, fields: dict[str, Any]) -> None:
        settings = self.settings
        for name, value in settings.constants.items():
            if name in FIELDS[kind] and name not in fields:
                try:
                    if (read := self.values.read(FIELDS[kind][name], value)) is not None:
                        fields[name] = read
                except Unreadable as fault:
                    raise Unreadable(f"the constant {fault.problem}", fault.remedy, name) from None
        if kind == "verdict" and "verdict" not in fields and settings.threshold is not None:
            fields["verdict"] = (
                each(lambda score: score >= settings.threshold, fields["score"]) if "score" in fields else None
            )
        if kind == "run" and "subject" not in fields and settings.subject:
            fields["subject"] = self.unnamed_subject()

    def unnamed_subject(self) -> str | None:
        """The subject of runs that name none."""
        self.named_a_subject = True
        if chosen := self.settings.subject or self.settings.constants.get("subject"):
            self._note(f"Runs that name no model are those of '{chosen}', as the settings say.", False)
            return self.values.name(chosen)
        if self._fallback_subject:
            remedy = "Name it with --subject-name or --from-path."
            self._note(f"Runs that name no model are called '{self._fallback_subject}', after the file. {remedy}", True)
        return self._fallback_subject


def _is_empty(cell: Any) -> bool:
    return bool(cell == "")


def _unless_empty(cell: Any) -> Any:
    return UNSET if cell == "" else cell


def _is_filled(value: Any) -> Any:
    """For a cell or each of several, whether it holds more than spaces."""
    return np.array(spread(each(lambda cell: not isinstance(cell, str) or bool(cell.strip()), value), 1))


def _unknown_kind(keys: tuple[str, ...]) -> Unreadable:
    if "problem_id" in keys and "subject" in keys:
        return _absences("run", dict.fromkeys(keys), [])[0]
    problem = f"not a run, problem, verdict or label; its fields are: {listed(keys, 12) or 'none'}"
    if {"prefers", "rating"} & set(map(folded, keys)):
        return Unreadable(problem, "A preference or a rating needs a judge: --map judge=NAME or --set judge=NAME.")
    if "item_id" in keys and (close := misspelt([key for key in keys if key not in ALL_FIELDS])):
        return Unreadable(problem, f"If '{close[0]}' is the {close[1]}, rename it or give --map {close[1]}={close[0]}.")
    return Unreadable(problem, "Name your fields with --map, as in --map raw_output=answer. See docs/importing.md.")


def _absences(kind: Kind, fields: dict[str, Any], written: list[str]) -> list[Unreadable]:
    missing = [name for name in required_fields(kind, fields) if name not in fields]
    if kind == "run" and "raw_output" not in fields and "error" not in fields:
        missing.append("raw_output")
    if kind in RULINGS and kind != "label" and RULINGS[kind] not in fields:
        missing.append(RULINGS[kind])
    remedies = {
        "raw_output": "Give the answer, its `passed` or `score`, or an `error` if the call failed.",
        "verdict": "Write true, false, or null for no ruling; or give --threshold to rule by `score`.",
        "item_id": "Give item_id, or the run's problem_id, subject and run_index.",
        "run_index": "Give the run's index or an item_id; if each problem was answered once, --set run_index=0.",
        "judge": "Add it, or name it with --map judge=NAME or --set judge=NAME.",
    }
    return [
        Unreadable(
            f"{'empty in' if name in written else 'missing from'} this {kind}",
            remedies.get(name, f"Add it, or name the field that holds it with --map {name}=NAME."),
            name,
        )
        for name in missing
    ]
