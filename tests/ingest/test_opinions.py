"""Preferences, pairs, ratings and items."""

import numpy as np
import pytest

from jurybox.errors import InputError
from jurybox.ingest import limits
from jurybox.ingest.loading import load, load_records, survey
from jurybox.records.columns import ABSENT
from jurybox.records.judgements import TIE, A, B
from support import jurybox, read_jsonl, settings_of, write_jsonl

BATTLE = {"item_id": "x", "judge": "j", "prefers": "a", "subject_a": "m", "subject_b": "n"}
RUN = {"problem_id": "p", "subject": "m", "run_index": 0}


@pytest.fixture(params=["blocks", "one by one"])
def read(request, tmp_path):
    if request.param == "blocks":
        return lambda *records: load([write_jsonl(tmp_path / "in.jsonl", records)], settings_of())
    return lambda *records: load_records(records)


def faults(read, *records):
    with pytest.raises(InputError) as raised:
        read(*records)
    return raised.value.faults


def test_both_orders_are_two_calls_on_one_pair(read):
    dataset = read(
        {"item_id": "x", "judge": "j", "prefers": "tie", "first": "b"},
        {"item_id": "x", "judge": "j", "prefers": "b", "first": "a", "probability": 0.75},
        {"item_id": 7, "judge": "j", "prefers": None},
        {"item_id": "x", "preferred": "a", "text_a": "four", "length_b": 9, "subject_a": "n", "subject_b": "m"},
    )
    pairs, calls = dataset.pairs, dataset.preferences
    assert (pairs.ids, pairs.preferred.tolist()) == (["7", "x"], [ABSENT, A])
    assert (pairs.length_a[1], pairs.length_b[1], pairs.subject_a.codes[1], pairs.subject_b.codes[1]) == (4, 9, 1, 0)
    assert calls.first.tolist() == [ABSENT, A, B] and calls.prefers.tolist() == [ABSENT, B, TIE]
    assert calls.repeat.tolist() == [0, 0, 0] and calls.probability[1] == 0.75
    assert pairs.records.fields(1)["text_a"] == "four" and not len(dataset.items) and not dataset.warnings


def test_a_battle_log_is_read_in_blocks(tmp_path, monkeypatch):
    path = write_jsonl(tmp_path / "in.jsonl", [BATTLE | {"item_id": n, "problem_id": f"p{n // 2}"} for n in range(4)])
    monkeypatch.setattr("jurybox.ingest.joining.sink.FileSink.add", None)
    assert load([path], settings_of()).pairs.cluster.tolist() == [0, 0, 1, 1]


def test_swapped_subjects_under_one_id_are_a_fault(read):
    found = faults(read, BATTLE, BATTLE | {"subject_a": "n", "subject_b": "m"})
    assert {fault.field for fault in found} == {"subject_a", "subject_b"}


@pytest.mark.parametrize(
    ("field", "value"), [("prefers", "both"), ("prefers", 1), ("first", "tie"), ("probability", 80), ("length_a", -1)]
)
def test_an_unknown_value_is_named(read, field, value):
    (fault,) = faults(read, BATTLE | {field: value})
    assert fault.field == field and str(value) in fault.problem


def test_a_table_under_common_names(tmp_path):
    (tmp_path / "in.csv").write_text(
        "ID,Rater,Winner,model_a,model_b\n1,j,Model_B,m,n\n2,j,tie (bothbad),m,n\n3,j,,m,n\n"
    )
    dataset = load([tmp_path / "in.csv"], settings_of())
    assert dataset.preferences.prefers.tolist() == [B, TIE, ABSENT] and dataset.pairs.subject_b.name(0) == "n"


def test_a_winner_without_a_judge_is_no_pair(read):
    assert faults(read, {"item_id": "x", "subject_a": "m", "subject_b": "n", "prefers": "a"})


def test_people_have_no_config_and_no_limit(read):
    crowd = [BATTLE | {"judge": f"p{n}", "config": "c"} for n in range(limits.JUDGES_PER_CONFIG + 1)]
    calls = read(*(vote | {"human": True} for vote in crowd), BATTLE | {"config": "d"}).preferences
    assert calls.config.names == ["d"] and calls.by_judge()[0] == (None, "p0", slice(0, 1))
    assert calls.by_judge()[-1][:2] == ("d", "j")
    assert faults(read, *crowd)[0].field == "judge"


def test_rated_items_learn_from_runs_texts_and_items(read):
    dataset = read(
        RUN | {"raw_output": "abc"},
        RUN | {"judge": "j", "rating": 4},
        RUN | {"judge": "j", "rating": None, "criterion": "style"},
        {"item_id": "t", "text": "hello", "subject": "n"},
        {"item_id": "t", "judge": "j", "rating": 2.5},
        {"item_id": "u", "subject": "o", "length": 12, "problem_id": "p"},
        {"item_id": "u", "judge": "j", "rating": 1},
    )
    rated, ratings = dataset.rated, dataset.ratings
    assert rated.ids == ["p|m|0", "t", "u"] and rated.length.tolist() == [3, 5, 12]
    assert rated.subject.names == ["m", "n", "o"] and rated.cluster[0] == rated.cluster[2] != rated.cluster[1]
    np.testing.assert_equal(ratings.rating, [4, 2.5, 1, np.nan])
    assert ratings.criterion.names == ["default", "style"]


@pytest.mark.parametrize(
    ("record", "kind"),
    [
        ({"item_id": "t", "text": "hello"}, "text"),
        ({"item_id": "t", "verdict": True}, "verdict"),
        ({"item_id": "t", "label": True}, "label"),
        (RUN | {"raw_output": "hello"}, "run"),
    ],
)
def test_a_record_of_another_kind_stays_and_also_rates(tmp_path, record, kind):
    def counts(*records):
        found = survey([write_jsonl(tmp_path / "in.jsonl", records)], settings_of())
        return {kind: len(table.kept) for kind, table in found.sink.tables.items() if table.size}, found.dataset()

    assert counts(record | {"judge": "j", "rating": 4})[0] == {kind: 1, "rating": 1}
    assert counts(record | {"judge": "j", "rating": 4}, record | {"judge": "k", "rating": 2})[0]["rating"] == 2
    unfit, dataset = counts(record | {"judge": "j", "rating": "good"})
    assert unfit == {kind: 1} and "good" in dataset.warnings[0]


@pytest.mark.parametrize("field", ["lable", "Labels", "is_label", "verdcit", "truth"])
def test_a_misspelt_label_is_no_item(read, field):
    rated = [{"item_id": "x", "judge": "j", "rating": 1}] * (field != "truth")
    assert faults(read, {"item_id": "x", "problem_id": "p", field: True}, *rated)[0].line == 1


def test_a_search_takes_items_only_beside_ratings(tmp_path):
    write_jsonl(tmp_path / "notes.jsonl", [{"item_id": "x", "subject": "m"}])
    write_jsonl(tmp_path / "verdicts.jsonl", [{"item_id": "x", "judge": "j", "verdict": True}])
    assert len(load([tmp_path], settings_of()).inputs) == 1
    write_jsonl(tmp_path / "ratings.jsonl", [{"item_id": "x", "judge": "j", "rating": 3}])
    dataset = load([tmp_path], settings_of())
    assert dataset.rated.subject.names == ["m"] and dataset.items.subject.names == []


def test_judge_columns_may_have_the_names_of_fields(tmp_path):
    (tmp_path / "in.csv").write_text("item_id,human,judge_a,judge_b\n1,yes,no,yes\n")
    assert load([tmp_path / "in.csv"], settings_of()).verdicts.judge.names == ["human", "judge_a", "judge_b"]


def test_people_and_samples_among_verdicts_and_labels(read):
    dataset = read(
        {"item_id": "x", "judge": "ann", "verdict": True, "human": True},
        {"item_id": "y", "judge": "j", "verdict": True},
        {"item_id": "x", "label": True, "sampled": True, "labeller": "ann"},
        {"item_id": "y", "label": True, "labeller": ["two", "people"]},
    )
    assert dataset.verdicts.human.tolist() == dataset.items.sampled.tolist() == [True, False]
    assert [dataset.items.labeller.name(row) for row in (0, 1)] == ["ann", None] and len(dataset.warnings) == 1
    dataset = read({"item_id": "y", "judge": "j", "verdict": True, "human": {"says": "no"}})
    assert dataset.verdicts.human.tolist() == [False] and len(dataset.warnings) == 1


def test_convert_gives_each_opinion_once(tmp_path):
    rated = [{"item_id": "t", "text": "hello", "judge": judge, "rating": 4} for judge in "jk"]
    path = write_jsonl(tmp_path / "in.jsonl", [*rated, BATTLE, BATTLE, {"item_id": "x", "preferred": "b"}])
    assert jurybox("convert", path, "--out", tmp_path / "out").exit_code == 0
    assert [call["repeat"] for call in read_jsonl(tmp_path / "out/preferences.jsonl")] == [0, 1]
    again = load([tmp_path / "out"], settings_of())
    assert (len(again.ratings), len(again.texts), again.pairs.preferred.tolist()) == (2, 1, [B])


@pytest.mark.parametrize(
    ("ruling", "items", "calls"),
    [
        ({"verdict": True}, "items", "verdicts"),
        ({"prefers": "a"}, "pairs", "preferences"),
        ({"rating": 1}, "rated", "ratings"),
    ],
)
def test_each_kind_of_judgement_is_sorted_settled_and_joined_alike(read, ruling, items, calls):
    twice = {"item_id": "y", "judge": "k", "repeat": 0, "problem_id": "p", "cost": 2} | ruling
    dataset = read(
        twice,
        twice,
        {"item_id": "z", "judge": "j", "slice": "one"} | ruling,
        {"item_id": "z", "judge": "j", "slice": "other"} | ruling,
        {"item_id": "x", "judge": "j", "problem_id": "p", "slice": "own"} | ruling,
        {"problem_id": "p", "prompt": "Why?", "slice": "inherited"},
    )
    items, calls = getattr(dataset, items), getattr(dataset, calls)
    assert [items.slice.name(row) for row in range(3)] == ["own", "inherited", None]
    assert items.cluster[0] == items.cluster[1] != items.cluster[2]
    assert (calls.item.tolist(), calls.repeat.tolist()) == ([0, 2, 2, 1], [0, 0, 1, 0])
    assert calls.by_judge() == [("default", "j", slice(0, 3)), ("default", "k", slice(3, 4))]
    assert (calls.cost[3], items.records.fields(1)["cost"], len(dataset.warnings)) == (2, 2, 2)
    (fault,) = faults(read, twice, twice | {"judge": "j", "problem_id": "q"})
    assert fault.field == "problem_id" and '"p" here and "q"' in fault.problem
