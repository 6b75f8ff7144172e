"""Inputs that read without a fault and mean something else get a warning or are refused."""

import pytest

from support import jurybox
from support.reading import faults, read, run, save, verdict

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 12\n"


@pytest.mark.parametrize(
    "table",
    [
        "id,model,first,second\n1,a,1,0\n1,b,0,0\n",
        "task_id,model,trial,first,second\n1,a,0,1,0\n1,a,1,0,0\n",
        "question_id,first,timed_out\n1,true,false\n2,false,false\n",
    ],
)
def test_a_table_of_runs_is_no_panel(table):
    (fault,) = faults(save("t.csv", table))
    assert "--map passed=" in fault.remedy and "first" in fault.problem
    dataset = read("t.csv", fields={"passed": "first"})
    assert (dataset.runs.passed.tolist(), len(dataset.verdicts)) == ([1, 0], 0)


def test_outcomes_beside_labels_are_no_judges():
    dataset = read(save("t.csv", "id,label,prediction,exact_match\n1,1,0,0\n2,0,0,1\n"))
    assert (len(dataset.verdicts), dataset.items.label.tolist()) == (0, [1, 0])


@pytest.mark.parametrize(
    "table",
    [
        "item_id,model,is_safe,is_polite\n1,a,1,0\n",
        "task_id,model,trial,gpt-4o,strict\n1,a,0,1,0\n",
        "id,model,label,ann,bob\n1,a,1,1,0\n",
    ],
)
def test_a_panel_that_names_its_items_authors_is_still_one(table):
    assert len(read(save("t.csv", table)).verdicts.judge.names) == 2


@pytest.mark.parametrize("settings", [{"accept": ("2", "3")}, {"skip_bad_lines": True}])
@pytest.mark.parametrize("spelt", [int, str])
def test_a_label_of_1_on_a_scale_is_never_true_under_a_higher_threshold(settings, spelt):
    save("v.jsonl", [verdict(item_id=label, verdict=2, label=spelt(label)) for label in (1, 2, 3)])
    assert [fault.field for fault in faults("v.jsonl", threshold=2, **settings)] == ["label"]
    dataset = read("v.jsonl", threshold=2, label_threshold=2, **settings)
    assert (dataset.items.label.tolist(), dataset.warnings) == ([0, 1, 1], ())


def test_labels_of_0_and_1_beside_scores_are_read_with_a_warning():
    save("v.jsonl", [verdict(item_id=label, verdict=4, label=label) for label in (0, 1)])
    for settings, warnings in (({}, 1), ({"label_threshold": 1}, 0)):
        dataset = read("v.jsonl", threshold=2, **settings)
        assert (dataset.items.label.tolist(), len(dataset.warnings)) == ([0, 1], warnings)


def test_a_verdict_of_1_below_an_accepted_2_is_refused():
    save("v.jsonl", [verdict(verdict=1), verdict(verdict=2)])
    assert [fault.field for fault in faults("v.jsonl", accept=("2",))] == ["verdict"]
    assert read("v.jsonl", reject=("2",)).verdicts.verdict.tolist() == [1, 0]
    assert read("v.jsonl", accept=("2",), reject=("1",)).verdicts.verdict.tolist() == [0, 1]


@pytest.mark.parametrize("flag", ["--map", "--set"])
def test_a_field_is_given_once(flag):
    save("v.jsonl", [verdict(a="x", b="y")])
    assert jurybox("check", "v.jsonl", flag, "slice=a", flag, "slice=b").exit_code == 2
    assert jurybox("check", "v.jsonl", flag, "slice=a", flag, "slice=a").exit_code == 0


@pytest.mark.parametrize("name", ["b.csv", "b.json", "b.eval", "b.parquet", "b.csv.gz", "b.xlsx"])
def test_a_pointer_in_a_folder_is_a_fault(name):
    save("logs/a.jsonl", [verdict()])
    save(f"logs/{name}", POINTER)
    assert ["git lfs pull" in fault.remedy for fault in faults("logs")] == [True]


@pytest.mark.parametrize("field", ["problem_id", "subject", "slice"])
@pytest.mark.parametrize(
    "names", [("a", "a "), (" a", "a"), ("a b", "a\u00a0b"), ("\u00e9", "e\u0301"), ("ab", "a\u200bb"), ("a", "a\n")]
)
def test_names_that_look_alike_stay_apart_with_a_warning(field, names):
    dataset = read(save("r.jsonl", [run(run_index=place, **{field: name}) for place, name in enumerate(names)]))
    assert getattr(dataset.runs, field.removesuffix("_id")).names == sorted(names)
    assert sum(ascii(names[1]) in warning for warning in dataset.warnings) == 1


def test_letter_case_is_doubted_in_names_and_not_in_ids():
    assert not read(save("a.jsonl", [verdict(item_id="aB"), verdict(item_id="Ab")])).warnings
    assert read(save("b.jsonl", [verdict(judge="GPT"), verdict(judge="gpt")])).warnings
