import math

import pytest

from jurybox.errors import InputError
from jurybox.ingest import load_records
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import BLIND, FULL, UNSTATED
from jurybox.records.kinds import decode_run, run_item_id
from support.reading import faults, read, run, runs_of, save, verdict, verdicts_of

RUN_KEYS = {"problem_id": "p", "subject": "m", "run_index": 0}


def names(coded):
    return [coded.name(row) for row in range(len(coded.codes))]


def test_kinds_follow_from_fields_and_share_a_file():
    records = [
        run(extra={"kept": 1}),
        {"problem_id": "p", "prompt": "Add.", "tests": ["assert f()"], "slice": "maths"},
        verdict(),
        {"item_id": "a", "label": False, "text": "2 + 2 = 5", "planted": True, "simulated": True},
    ]
    dataset = read(save("all.jsonl", records))
    assert dataset.inputs[0].counts == {"run": 1, "problem": 1, "verdict": 1, "label": 1, "text": 1}
    assert dataset.runs.records.fields(0) == run(extra={"kept": 1}, run_index=0)
    assert names(dataset.runs.slice) == ["maths"]
    assert dataset.problems["p"].tests == ("assert f()",)
    assert dataset.texts["a"].text == "2 + 2 = 5"
    assert (dataset.items.label.tolist(), dataset.items.planted.tolist(), dataset.simulated) == ([0], [True], True)


def test_rows_are_sorted_by_key():
    dataset = load_records(
        [
            verdict(config="z"),
            verdict(item_id="b", context="full", cost=2),
            verdict(item_id="b", context="blind", verdict=None, rationale="why"),
            verdict(item_id="b", verdict=False),
            verdict(judge="i"),
        ]
    )
    verdicts = dataset.verdicts
    assert names(verdicts.config) == ["default"] * 4 + ["z"]
    assert names(verdicts.judge) == ["i", "j", "j", "j", "j"]
    assert verdicts.context.tolist() == [UNSTATED, UNSTATED, BLIND, FULL, UNSTATED]
    assert verdicts.verdict.tolist() == [1, 0, ABSENT, 1, 1]
    assert verdicts.has_detail.tolist() == [False, False, True, False, False]
    assert verdicts.cost[3] == 2
    assert math.isnan(verdicts.cost[0])


def test_missing_indices_take_the_lowest_free_numbers_in_file_order():
    records = [run(raw_output="a"), run(raw_output="b", run_index=1), run(raw_output="c"), run(subject="n")]
    dataset = read(save("runs.jsonl", records))
    assert [(found.run_index, found.raw_output) for found in runs_of(dataset)] == [
        (0, "a"),
        (1, "b"),
        (2, "c"),
        (0, "x"),
    ]
    assert list(map(decode_run, dataset.runs.records.raw_range(0, 4))) == runs_of(dataset)
    assert [found.repeat for found in verdicts_of(load_records([verdict()] * 3))] == [0, 1, 2]


def test_huge_indices_still_sort():
    records = [run(problem_id=problem, run_index=index) for problem in "cab" for index in (2**62, 5)]
    assert [(found.problem_id, found.run_index) for found in runs_of(load_records(records))] == [
        (problem, index) for problem in "abc" for index in (5, 2**62)
    ]


def test_a_duplicate_counts_once_with_a_warning():
    respelt = {"repeat": "0", "verdict": "yes", "judge": "j", "item_id": "a", "config": "default", "score": None}
    dataset = read(save("logs/v.jsonl", [verdict(repeat=0), respelt]))
    assert len(dataset.verdicts) == 1
    assert dataset.warnings == ("Counted 1 duplicate verdict once, such as v.jsonl:2, which repeats v.jsonl:1.",)


@pytest.mark.parametrize(
    ("first", "field", "other"),
    [
        (verdict(repeat=0), "verdict", False),
        (run(run_index=0), "raw_output", "y"),
        (run(run_index=0), "result", None),
        ({"item_id": "a", "label": True}, "label", False),
        ({"problem_id": "p", "prompt": "q"}, "prompt", "r"),
        ({"item_id": "a", "text": "t"}, "text", "u"),
    ],
)
def test_a_conflict_names_both_lines(first, field, other):
    (fault,) = faults(save("a.jsonl", [first]), save("b.jsonl", [verdict(item_id="z"), first | {field: other}]))
    assert (fault.file, fault.line, fault.field) == ("b.jsonl", 2, field)
    assert "a.jsonl:1" in fault.problem


def test_a_runs_passed_is_its_label_unless_a_label_says_otherwise():
    dataset = load_records(
        [
            *(run(run_index=index, passed=True, slice="s") for index in range(4)),
            *({**RUN_KEYS, "run_index": index, "judge": "j", "verdict": True} for index in (0, 1)),
            verdict(item_id=run_item_id("p", "m", 2)),
            {**RUN_KEYS, "run_index": 1, "label": False},
        ]
    )
    items = dataset.items
    assert list(items.ids) == ["p|m|0", "p|m|1", "p|m|2"]
    assert (items.label.tolist(), items.run.tolist()) == ([1, 0, 1], [0, 1, 2])
    assert (names(items.problem), names(items.subject), names(items.slice)) == (["p"] * 3, ["m"] * 3, ["s"] * 3)


def test_a_run_with_its_own_item_id_is_one_item_by_either_name():
    dataset = load_records([run(item_id="a", passed=False), verdict(), {**RUN_KEYS, "judge": "k", "verdict": True}])
    assert (list(dataset.items.ids), dataset.items.label.tolist()) == (["a"], [0])
    assert [found.item_id for found in verdicts_of(dataset)] == ["a", "a"]


def test_items_of_one_problem_share_a_cluster():
    records = [verdict(problem_id="q"), verdict(item_id="b"), verdict(item_id="c"), verdict(item_id="d")]
    a, b, c, d = load_records([*records, {"item_id": "c", "label": True, "problem_id": "q"}]).items.cluster
    assert a == c
    assert len({a, b, d}) == 3


def test_one_id_in_two_problems_is_not_taken_for_repeats():
    (fault,) = faults(save("v.jsonl", [verdict(problem_id="p"), verdict(problem_id="q")]))
    assert fault.field == "problem_id"
    assert "v.jsonl:" in fault.problem


def test_a_failed_judge_call_is_no_run():
    dataset = load_records([{**RUN_KEYS, "judge": "j", "verdict": None, "error": "timed out"}])
    assert (len(dataset.runs), dataset.verdicts.verdict.tolist()) == (0, [ABSENT])


def test_only_a_real_error_fails_a_run():
    errors = ["timed out", {"code": 429}, None, "", False]
    assert load_records(run(error=error) for error in errors).runs.failed.tolist() == [True, True, False, False, False]


def test_results_that_strict_json_would_merge_stay_apart():
    dataset = read(save("runs.jsonl", [run(result=value) for value in (None, math.nan, [math.inf])]))
    assert [found.result for found in runs_of(dataset)] == [None, "NaN", ["Infinity"]]


def test_evidence_may_be_one_object():
    (found,) = verdicts_of(load_records([verdict(evidence={"command": "pytest", "exit_code": "1"}, issues=["off"])]))
    assert (found.evidence[0].exit_code, found.issues[0].claim) == (1, "off")


def test_labels_and_verdicts_that_do_not_meet_are_counted_with_examples():
    labels = [{"item_id": f"00{number}", "label": True} for number in (1, 2)]
    (warning,) = load_records([*labels, *(verdict(item_id=number) for number in (1, 2, 3))]).warnings
    assert "2 labels match no verdict and 3 judged items have no label" in warning
    assert '"001"' in warning
    assert '"1"' in warning


def test_labels_on_a_part_warn_only_if_a_judge_has_none():
    part = [{"item_id": "1", "label": True}, *(verdict(item_id=number) for number in "123")]
    assert not load_records(part).warnings
    (warning,) = load_records([*part, verdict(item_id="item-1", judge="another")]).warnings
    assert '"1"' in warning


def test_a_verdict_on_a_known_run_needs_no_label():
    on_run = {**RUN_KEYS, "judge": "j", "verdict": True}
    assert load_records([run(), on_run, verdict(), {"item_id": "a", "label": True}]).warnings == ()


def test_a_label_record_overrules_the_label_in_a_row_of_verdicts():
    dataset = load_records([verdict(label=True), {"item_id": "a", "label": False}])
    assert dataset.items.label.tolist() == [0]
    assert "overrule 1 other label" in dataset.warnings[0]


def test_unknown_fields_do_not_change_a_records_kind():
    label = {"item_id": "a", "label": True, "problem_id": "p", "subject": "m", "error": "wrong sign", "output": "x"}
    dataset = read(
        save("log.jsonl", [label, verdict(text="I agree", model="x"), verdict(text="Yes"), run(judge="j", prompt="q")])
    )
    assert dataset.inputs[0].counts == {"run": 1, "verdict": 2, "label": 1}


def test_records_in_memory_are_checked_too():
    with pytest.raises(InputError, match="records:2: field 'verdict'"):
        load_records([verdict(), verdict(verdict="perhaps")])
