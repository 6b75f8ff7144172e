"""A run's score and its other measures, a problem's reference, and clusters of problems."""

import numpy as np
import pytest

from jurybox.errors import InputError, JuryboxError
from jurybox.ingest import load_records
from jurybox.records.kinds import Problem
from support.reading import as_csv, contents, faults, read, run, save, verdict

NAN = float("nan")
MEASURED = [
    run(problem_id="a", raw_output="é😀x", score=0.25, elapsed_ms=12, stop_reason="length"),
    run(problem_id="b", raw_output="", score=-3, stop_reason="stop"),
    run(problem_id="c", raw_output=None, error="timed out"),
    run(problem_id="d", raw_output="cut", truncated=True),
    {"problem_id": "e", "subject": "m", "score": 7},
    {"problem_id": "f", "subject": "m", "passed": True},
]


@pytest.mark.parametrize("loader", [lambda records: read(save("r.jsonl", records)), load_records])
def test_a_run_has_its_measures_as_columns(loader):
    runs = loader(MEASURED).runs
    np.testing.assert_array_equal(runs.score, [0.25, -3, NAN, NAN, 7, NAN])
    np.testing.assert_array_equal(runs.output_length, [3, 0, NAN, 3, NAN, NAN])
    np.testing.assert_array_equal(runs.elapsed_ms, [12, *[NAN] * 5])
    assert runs.cut_off.tolist() == [True, False, False, True, False, False]
    assert runs.failed.tolist() == [False, False, True, False, False, False]
    assert runs.passed.tolist() == [-1] * 5 + [1]


def test_scores_alone_read_the_same_from_a_table_under_common_names():
    plain = [{"problem_id": name, "subject": "m", "score": score} for name, score in (("a", 0.5), ("b", 2))]
    table = save("r.csv", "Task ID;Model;Score\na;m;0,5\nb;m;2\n")
    assert contents(read(table)) == contents(read(save("r.jsonl", plain)))


@pytest.mark.parametrize("unfit", ["high", {"f1": 1}, [1], 10**400])
def test_scores_of_which_none_fits_are_ignored_with_one_warning_and_kept(unfit):
    dataset = read(save("r.jsonl", [run(score=unfit), run(score=None), run(score=unfit)]))
    np.testing.assert_array_equal(dataset.runs.score, [NAN, NAN, NAN])
    assert dataset.runs.records.fields(0)["score"] == unfit
    assert sum("`score`" in warning for warning in dataset.warnings) == 1


@pytest.mark.parametrize("unfit", ["high", {"f1": 1}, "5 of 7"])
def test_a_score_that_does_not_fit_among_others_that_do_is_a_fault_of_its_line(unfit):
    records = [run(score=unfit), run(score=0.5), run(score=unfit)]
    assert [(fault.line, fault.field) for fault in faults(save("r.jsonl", records))] == [(1, "score"), (3, "score")]
    skipping = read("r.jsonl", skip_bad_lines=True)
    assert (skipping.runs.score.tolist(), skipping.skipped_lines) == ([0.5], {"r.jsonl": 2})
    (fault,) = faults(save("a.jsonl", records[:1]), save("b.jsonl", records[1:2]))
    assert (fault.file, fault.line) == ("a.jsonl", 1)
    with pytest.raises(InputError) as raised:
        load_records(iter(records))
    assert [fault.line for fault in raised.value.faults] == [1, 3]


def test_a_run_that_has_only_a_score_needs_a_sound_one():
    records = [{"problem_id": "p", "subject": "m", "score": value} for value in (1, "high")]
    assert [(fault.line, fault.field) for fault in faults(save("r.jsonl", records))] == [(2, "score")]


def test_a_judge_s_score_is_never_the_run_s():
    dataset = read(save("r.jsonl", [run(run_index=0, judge="j", verdict=True, score=4, stop_reason="length")]))
    assert np.isnan(dataset.runs.score).tolist() == [True] and not dataset.runs.cut_off.any()
    assert dataset.verdicts.cut_off.tolist() == [True]


def test_a_score_beside_a_label_or_a_prompt_leaves_the_record_its_kind():
    scored = {"problem_id": "p", "subject": "m", "run_index": 0, "score": 1}
    assert read(save("l.jsonl", [scored | {"label": True}])).inputs[0].counts == {"label": 1}
    assert read(save("p.jsonl", [scored | {"prompt": "?"}])).inputs[0].counts == {"run": 1, "problem": 1}


def test_a_judge_may_be_called_reference():
    dataset = read(save("v.csv", "item_id,reference,other\na,yes,no\n"))
    assert dataset.verdicts.judge.names == ["other", "reference"]


@pytest.mark.parametrize(
    ("given", "reference"), [("None", "None"), (7, 7), (0, 0), (["a", 1.5], ("a", 1.5)), ([], None), (None, None)]
)
def test_a_reference_keeps_its_type(given, reference):
    dataset = read(save("p.jsonl", [{"problem_id": "p", "prompt": "?", "reference": given, "answer_kind": "Math"}]))
    assert dataset.problems["p"] == Problem(problem_id="p", prompt="?", reference=reference, answer_kind="math")
    assert not dataset.warnings


@pytest.mark.parametrize(("cell", "reference"), [("['a', 'b']", ("a", "b")), ("[1, 2]", "[1, 2]"), ("007", "007")])
def test_in_a_cell_only_a_list_of_texts_is_several_references(cell, reference):
    table = save("p.csv", as_csv([{"problem_id": "p", "prompt": "?", "reference": cell}]))
    assert read(table).problems["p"].reference == reference


@pytest.mark.parametrize(
    ("reference", "kind", "found"), [({"url": "x"}, "text", (None, "text")), ("x", "essay", ("x", None))]
)
def test_an_unfitting_reference_or_kind_is_ignored_and_the_other_is_read(reference, kind, found):
    dataset = read(save("p.jsonl", [{"problem_id": "p", "prompt": "?", "reference": reference, "answer_kind": kind}]))
    assert [(one.reference, one.answer_kind) for one in dataset.problems.values()] == [found]
    assert len(dataset.warnings) == 1


@pytest.mark.parametrize(
    ("record", "field", "fit", "unfit"),
    [
        ({"prompt": "?"}, "reference", "4", {"value": 5}),
        ({"prompt": "?"}, "answer_kind", "squad", "sqaud"),
        ({"judge": "j", "verdict": True}, "human", True, "ture"),
        ({"label": True}, "sampled", True, "at random"),
    ],
)
def test_what_decides_a_figure_is_ignored_only_if_none_of_it_fits(record, field, fit, unfit):
    key = "problem_id" if "prompt" in record else "item_id"
    records = [record | {key: place, field: value} for place, value in enumerate((fit, unfit))]
    assert [(fault.line, fault.field) for fault in faults(save("r.jsonl", records))] == [(2, field)]
    (warning,) = read(save("r.jsonl", records[1:])).warnings
    assert f"`{field}` is ignored" in warning


def test_a_reference_does_not_make_a_stored_problem_a_changed_one():
    assert Problem(problem_id="p", prompt="?", reference="x").as_asked() == (
        b'{"problem_id":"p","prompt":"?","language":null,"setup":null,"entry_point":null,"tests":[],"probes":[],'
        b'"slice":null}'
    )


def test_problems_are_clustered_by_a_field_of_theirs_or_of_their_runs():
    records = [
        {"problem_id": "a", "prompt": "?", "source": {"article": 7}},
        *(run(problem_id="a"), run(problem_id="b", source={"article": "7"}), run(problem_id="7")),
        *(verdict(item_id=name, problem_id=name) for name in ("7", "a", "b")),
    ]
    path = save("r.jsonl", records)
    assert read(path).runs.cluster.codes.tolist() == [0, 1, 2]
    dataset = read(path, cluster_by="source.article")
    assert [dataset.runs.cluster.name(row) for row in range(3)] == ["problem 7", "7", "7"]
    assert dataset.items.cluster.tolist() == [1, 0, 0]
    assert any('"7"' in warning for warning in dataset.warnings)


def test_a_cluster_field_must_exist_and_have_one_value_a_problem():
    path = save("r.jsonl", [run(repo="x"), run(repo="y")])
    assert [(fault.line, fault.field) for fault in faults(path, cluster_by="repo")] == [(2, "repo")]
    with pytest.raises(JuryboxError, match="rpeo"):
        read(path, cluster_by="rpeo")
