"""What the evidence store holds for each problem, item, pair and rated item, taken from the records."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import UNSET

from jurybox.analyses.consistency.answers import shown_calls
from jurybox.analyses.consistency.excerpts import reference_text
from jurybox.analyses.consistency.listings import CELLS
from jurybox.arrays import Ints
from jurybox.credentials import masked, without_home_folders
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import FULL, Judgements
from jurybox.records.kinds import Run, decode_run
from jurybox.report.evidence import Answer, Entry, Room, Rulings, Shelf
from jurybox.report.model import Section

_NO_RULING = "no ruling"
_RULINGS = {1: "accepts", 0: "rejects", ABSENT: _NO_RULING}
_LABELS = {1: "right", 0: "wrong"}
_SIDES = {0: "A", 1: "B", 2: "tie", ABSENT: _NO_RULING}
_MOST_ITEMS_OF_A_PROBLEM = 200


def shelves(dataset: Dataset, consistency: Section) -> dict[str, Shelf]:
    """A shelf for each kind of entry, for the store to take from. Failed calls count as in `consistency`."""
    entries = _Entries(dataset, _tallies(consistency) if dataset.runs.failed.any() else {})
    judged = np.flatnonzero(entries.judged).tolist()
    return {
        "problem": Shelf({name: row for row, name in enumerate(entries.problem_ids)}, entries.problem),
        "item": Shelf({dataset.items.ids[row]: row for row in judged}, entries.item),
        "pair": Shelf({name: row for row, name in enumerate(dataset.pairs.ids)}, entries.pair),
        "rated": Shelf({name: row for row, name in enumerate(dataset.rated.ids)}, entries.rated),
    }


def _tallies(consistency: Section) -> dict[str, dict[str, tuple[int, int]]]:
    """By problem and subject, where a call failed, the report's count of passes and of runs."""
    found: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    cells = consistency.tables[CELLS.name]
    wanted = itemgetter(*map(cells.columns.index, ("problem_id", "subject", "errors", "passes", "graded")))
    for problem_id, subject, errors, passes, graded in map(wanted, cells.rows):
        if errors:
            found[problem_id][subject] = passes, graded
    return found


class _RowsBy:
    """The rows that have each code, in their own order."""

    def __init__(self, codes: Ints) -> None:
        self._codes = codes

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._codes, kind="stable")
        return order, np.cumsum(np.bincount(self._codes + 1))

    def __getitem__(self, code: int) -> Ints:
        order, ends = self._sorted
        return order[ends[code] : ends[code + 1]] if 0 <= code < len(ends) - 1 else order[:0]


class _Entries:
    """Makes the entry for one problem, item, pair or rated item, with as much of its text as fits in a `Room`."""

    def __init__(self, dataset: Dataset, tallies: Mapping[str, dict[str, tuple[int, int]]]) -> None:
        self._dataset, self._tallies = dataset, tallies
        runs, items = dataset.runs, dataset.items
        named = (runs, items, dataset.pairs, dataset.rated)
        self.problem_ids = sorted({name for each in named for name in each.problem.names})
        self.judged = np.bincount(dataset.verdicts.item, minlength=len(items)) > 0
        self._run_problems, self._item_problems = (
            {name: code for code, name in enumerate(each.problem.names)} for each in (runs, items)
        )
        self._runs, self._items = _RowsBy(runs.problem.codes), _RowsBy(items.problem.codes)
        self._verdicts = _RowsBy(dataset.verdicts.item)
        self._preferences, self._ratings = _RowsBy(dataset.preferences.item), _RowsBy(dataset.ratings.item)

    def problem(self, row: int, room: Room) -> Entry:
        runs, items, name = self._dataset.runs, self._dataset.items, self.problem_ids[row]
        own = self._runs[self._run_problems.get(name, ABSENT)]
        judged = [item for item in self._items[self._item_problems.get(name, ABSENT)].tolist() if self.judged[item]]
        item_of = {int(items.run[item]): items.ids[item] for item in judged}
        entry = Entry(
            facts=_facts({"Slice": runs.slice.name(own[0]) if len(own) else None}),
            texts=room.titled(self._task(name)),
            tallies=self._tallies.get(name, {}),
            items=[items.ids[item] for item in judged if items.run[item] == ABSENT][:_MOST_ITEMS_OF_A_PROBLEM],
        )
        cells = np.split(own, np.flatnonzero(np.diff(runs.subject.codes[own])) + 1) if len(own) else []
        for done, cell in enumerate(cells):
            share = Room(given := room.left // (len(cells) - done))
            answers = self._answers(range(cell[0], cell[-1] + 1), item_of, share)
            entry.answers.append((str(runs.subject.name(cell[0])), answers))
            room.left -= given - share.left
            room.refused += share.refused
        return entry

    def _answers(self, rows: range, item_of: Mapping[int, str], room: Room) -> list[Answer]:
        """The commonest first. Runs whose text has no room are told apart by their grades alone."""
        runs = self._dataset.runs
        problem = self._dataset.problems.get(runs.problem.names[runs.problem.codes[rows.start]])
        is_code = problem is not None and (problem.language in ("python", "sql") or problem.entry_point is not None)
        found: dict[tuple[object, ...], Answer] = {}
        for row, run in zip(rows, map(decode_run, runs.records.in_turn(rows.start, rows.stop)), strict=True):
            score = None if math.isnan(score := float(runs.score[row])) else score
            grade, notes = (run.passed, score, bool(runs.failed[row])), _notes(run)
            texts = (run.raw_output or "", *notes.values(), "" if run.tool_calls is None else _as_text(run.tool_calls))
            key: tuple[object, ...] = (*grade, *notes, *texts)
            fits = key in found or not any(texts) or room.fits("".join(texts))
            answer = found.get(key := key if fits else grade)
            if answer is None:
                answer = found[key] = Answer(runs=[], passed=run.passed, score=score, failed=grade[2])
                if fits:
                    answer.text = run.raw_output and masked(run.raw_output)
                    answer.notes = {title: masked(note) for title, note in notes.items()}
                    calls = shown_calls(run) if run.tool_calls is not None or not is_code else None
                    answer.calls = calls and [(masked(tool), masked(given)) for tool, given in calls]
                    answer.calls_in_text = answer.calls is not None and run.tool_calls is None
            answer.runs.append(run.run_index)
            answer.items += [item_of[row]] if row in item_of else []
        return sorted(found.values(), key=lambda answer: -len(answer.runs))

    def _task(self, problem_id: str | None, prompt: str | None = None) -> dict[str, str | None]:
        problem = self._dataset.problems.get(problem_id or "")
        return {"Task": prompt or (problem.prompt if problem else None) or None, "Reference": reference_text(problem)}

    def _texts(self, item_id: str, problem_id: str | None, row: int) -> dict[str, str | None]:
        """The texts of a judged item, by title: its own, else those of its run."""
        given = self._dataset.texts.get(item_id)
        run = None if row == ABSENT else self._dataset.runs.records.get(row)
        return {
            **self._task(problem_id, given.prompt if given else None),
            "Answer": given.text if given else run.raw_output if run else None,
            **(_notes(run) if run else {}),
            "Tool calls": "\n".join(map(" ".join, shown_calls(run) or ())) if run and run.tool_calls else None,
        }

    def item(self, row: int, room: Room) -> Entry:
        items, verdicts = self._dataset.items, self._dataset.verdicts
        label, problem_id = int(items.label[row]), items.problem.name(row)

        def ruling_and_reasons(call: int) -> tuple[str, str | None]:
            informed = " (with full context)" if verdicts.context[call] == FULL else ""
            reasons = _reasons(verdicts.records.fields(call)) if verdicts.has_detail[call] else None
            return _RULINGS[int(verdicts.verdict[call])] + informed, reasons

        facts = {
            "Label": _LABELS.get(label, "none") + (", a planted defect" if items.planted[row] else ""),
            "Labelled by": items.labeller.name(row),
            "Problem": problem_id,
            "Model": items.subject.name(row),
            "Slice": items.slice.name(row),
        }
        own = items.records.fields(row)
        # An item with no label record has a verdict's or a text's here, whose `note` is no labeller's.
        note = _as_text(own["note"]) if own.get("note") and "label" in own and "judge" not in own else None
        texts = self._texts(items.ids[row], problem_id, int(items.run[row])) | {"Labeller's note": note}
        return Entry(
            facts=_facts(facts),
            texts=room.titled(texts),
            rulings=_rulings(verdicts, self._verdicts[row], ruling_and_reasons, room),
            right=None if label == ABSENT else _RULINGS[label],
        )

    def pair(self, row: int, room: Room) -> Entry:
        pairs, preferences = self._dataset.pairs, self._dataset.preferences
        fields, problem_id = pairs.records.fields(row), pairs.problem.name(row)
        gold = None if pairs.preferred[row] == ABSENT else _SIDES[int(pairs.preferred[row])]

        def ruling_and_reasons(call: int) -> tuple[str, str | None]:
            first = int(preferences.first[call])
            order = "" if first == ABSENT else f" ({_SIDES[first]} shown first)"
            return _SIDES[int(preferences.prefers[call])] + order, _reasons(preferences.records.fields(call))

        facts = {
            "Preferred": gold or "none",
            "Problem": problem_id,
            "Model A": pairs.subject_a.name(row),
            "Model B": pairs.subject_b.name(row),
            "Slice": pairs.slice.name(row),
        }
        prompt, first, second = (_as_text(fields.get(name) or "") or None for name in ("prompt", "text_a", "text_b"))
        return Entry(
            facts=_facts(facts),
            texts=room.titled(self._task(problem_id, prompt) | {"Answer A": first, "Answer B": second}),
            rulings=_rulings(preferences, self._preferences[row], ruling_and_reasons, room),
            right=gold,
        )

    def rated(self, row: int, room: Room) -> Entry:
        rated, ratings = self._dataset.rated, self._dataset.ratings
        problem_id = rated.problem.name(row)

        def ruling_and_reasons(call: int) -> tuple[str, str | None]:
            rating = _NO_RULING if math.isnan(ratings.rating[call]) else f"{ratings.rating[call]:g}"
            criterion = f" ({ratings.criterion.name(call)})" if len(ratings.criterion.names) > 1 else ""
            return rating + criterion, _reasons(ratings.records.fields(call))

        return Entry(
            facts=_facts({"Problem": problem_id, "Model": rated.subject.name(row), "Slice": rated.slice.name(row)}),
            texts=room.titled(self._texts(rated.ids[row], problem_id, int(rated.run[row]))),
            rulings=_rulings(ratings, self._ratings[row], ruling_and_reasons, room),
        )


def _facts(facts: Mapping[str, str | None]) -> dict[str, str]:
    return {title: value for title, value in facts.items() if value is not None}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _notes(run: Run) -> dict[str, str]:
    result = None if run.result is UNSET else json.dumps(run.result, ensure_ascii=False)
    crash, error = (failure and without_home_folders(failure) for failure in (run.crash, run.error))
    return _facts({"Result": result, "Crash": crash, "Error": error})


def _reasons(record: Mapping[str, Any]) -> str | None:
    """The rationale, then a line for each issue, what was covered, and each piece of evidence."""

    def lines(title: str, value: Any) -> Iterable[str]:
        for one in value if isinstance(value, list) else [value] if value else []:
            parts = one.items() if isinstance(one, dict) else [("", one)]
            texts = (f"{name}: " * bool(name) + _as_text(part) for name, part in parts if part is not None)
            yield f"{title} · {' · '.join(texts)}"

    titles = {"issues": "Issue", "coverage": "Covered", "evidence": "Evidence"}
    details = (line for name, title in titles.items() for line in lines(title, record.get(name)))
    return "\n".join(filter(None, [_as_text(record.get("rationale") or ""), *details])) or None


def _rulings(
    calls: Judgements, rows: Ints, describe: Callable[[int], tuple[str, str | None]], room: Room
) -> list[Rulings]:
    """These `rows` by config and judge, with equal calls counted. `describe` gives a ruling and its reasons."""
    by_judge: dict[tuple[int, int], Counter[tuple[str, str | None]]] = defaultdict(Counter)
    configs, judges = calls.config.codes[rows].tolist(), calls.judge.codes[rows].tolist()
    for row, config, judge in zip(rows.tolist(), configs, judges, strict=True):
        ruling, reasons = call = describe(row)
        counts = by_judge[config, judge]
        counts[call if call in counts else (ruling, room.take(reasons))] += 1
    return [
        Rulings(
            None if config == ABSENT else calls.config.names[config],
            calls.judge.names[judge],
            [(ruling, count, reasons) if reasons else (ruling, count) for (ruling, reasons), count in counts.items()],
        )
        for (config, judge), counts in by_judge.items()
    ]
