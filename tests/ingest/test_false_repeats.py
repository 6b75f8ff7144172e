"""Another question under one id is another problem, and a copy of a reply is no repeat."""

import random

import pytest

from support import jurybox
from support.reading import contents, faults, read, run, runs_of, save, verdict

ANIMALS = [
    *("cat", "dog", "horse", "mouse", "sheep", "goat", "whale", "tiger", "zebra"),
    *("otter", "camel", "llama", "moose", "bison", "lemur", "gecko", "heron"),
]
QUESTIONS = {
    "sums": [f"What is {number} + {3 * number + 1}?" for number in range(17)],
    "kings": [f"Who was king number {number} of Ruritania?" for number in range(17)],
    "words": ANIMALS,
    "stories": [
        f"A farmer has {number + 2} {name}s.\nEach eats twice. How many meals?" for number, name in enumerate(ANIMALS)
    ],
    "chinese": [f"请解释汉字{chr(0x4E00 + 40 * number)}{chr(0x6000 + 40 * number)}的意思" for number in range(17)],
}
PREAMBLE = "You are a careful assistant. Read the question, think step by step, and end with the answer alone.\n" * 3
TEMPLATES = ("{}", "Q: {}\nA:", PREAMBLE + "Question: {}\nAnswer:", "Answer this: {} Be brief.")


def problems_in(*prompts_by_id, field="prompt"):
    rows = [
        run(problem_id=number, run_index=index, **{field: prompt})
        for number, prompts in enumerate(zip(*prompts_by_id, strict=True))
        for index, prompt in enumerate(prompts)
    ]
    return len(read(save("r.jsonl", rows)).runs.problem.names)


@pytest.mark.parametrize("questions", QUESTIONS.values(), ids=QUESTIONS)
def test_another_template_is_a_repeat(questions):
    assert problems_in(*(map(template.format, questions) for template in TEMPLATES)) == len(questions)


@pytest.mark.parametrize("pool", ["sums", "own"])
@pytest.mark.parametrize("questions", QUESTIONS.values(), ids=QUESTIONS)
def test_another_draw_of_examples_is_a_repeat(questions, pool):
    rng = random.Random(0)

    def drawn(question):
        examples = rng.sample([each for each in QUESTIONS.get(pool, questions) if each != question], 5)
        return "".join(f"Q: {example}\nA: 1\n\n" for example in examples) + f"Q: {question}\nA:"

    assert problems_in(*(list(map(drawn, questions)) for _ in range(3))) == len(questions)


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("names", [("sums", "kings"), ("words", "sums"), ("stories", "kings"), ("chinese", "words")])
def test_an_unrelated_question_is_another_problem_under_any_template(names, template):
    assert problems_in(*(map(template.format, QUESTIONS[name]) for name in names)) == 34


@pytest.mark.parametrize("questions", QUESTIONS.values(), ids=QUESTIONS)
def test_the_same_questions_under_other_ids_are_other_problems(questions):
    prompts = [PREAMBLE + question for question in questions]
    assert problems_in(prompts, prompts[5:] + prompts[:5]) == 34


def test_one_id_among_many_and_prompts_that_are_messages():
    sums = [[{"role": "user", "content": question}] for question in QUESTIONS["sums"]]
    assert problems_in(sums, [*sums[:-1], [{"role": "user", "content": "Name a red fruit."}]], field="input") == 18


def test_another_models_wording_is_the_same_problem():
    rows = [run(subject="m", prompt="Name the capital of France."), run(subject="n", prompt="Quelle ville ?")]
    assert read(save("r.jsonl", rows)).runs.problem.names == ["p"]


@pytest.mark.parametrize(
    ("field", "values", "problems"),
    [
        ("reference", ["4", "Paris"], 2),
        ("ground_truth", [4, 5], 2),
        ("dataset", ["a", "b"], 2),
        ("reference", [4, "4", ["4"], 4.0], 1),
        ("reference", [["a", "b"], ["b", "a"]], 1),
        ("target", [True, False], 1),
    ],
)
def test_numbered_runs_with_another_reference_or_data_set(field, values, problems):
    rows = [run(run_index=index, **{field: value}) for index, value in enumerate(values)]
    assert len(read(save("r.jsonl", rows)).runs.problem.names) == problems


def test_problems_that_were_kept_apart_keep_their_task_and_read_back():
    rows = [run(task=task, problem_id=id, reference=answer) for task in "ab" for id in "01" for answer in (1, 2)]
    dataset = read(save("r.jsonl", rows))
    assert (len(dataset.runs.problem.names), dataset.runs.task.codes.tolist()) == (8, [0] * 4 + [1] * 4)
    assert jurybox("convert", "r.jsonl", "--out", "plain").exit_code == 0
    assert contents(read("plain")) == contents(dataset)


@pytest.mark.parametrize(
    "naming",
    [
        {"item_id": "p|m|1"},
        {"problem_id": "p", "subject": "m", "run_index": 1},
        {"item_id": "own-b", "problem_id": "p"},
    ],
)
def test_a_verdict_follows_its_run(naming):
    rows = [
        run(run_index=index, dataset=name, passed=not index, item_id=f"own-{name}") for index, name in enumerate("ab")
    ]
    items = read(save("r.jsonl", [*rows, naming | {"judge": "j", "verdict": True}])).items
    assert (items.run.tolist(), items.label.tolist(), items.problem.names) == ([1], [0], ["b/p"])


def test_mapped_references_follow_their_runs():
    save("r.jsonl", [run(truth=answer) for answer in ("4", "Paris")])
    dataset = read("r.jsonl", fields={"reference": "truth"})
    assert sorted(dataset.problems[one.problem_id].reference for one in runs_of(dataset)) == ["4", "Paris"]


@pytest.mark.parametrize("other", [{"problem_id": "p", "prompt": "Which?"}, {"item_id": "p|m|1", "label": True}])
def test_a_record_that_could_be_about_either_problem_is_refused(other):
    (fault,) = faults(save("r.jsonl", [run(dataset="a"), run(dataset="b"), other]))
    assert (fault.line, fault.field) == (3, "problem_id")


def test_verdicts_of_two_data_sets_on_one_id_are_refused_with_a_remedy_that_works():
    save("v.jsonl", [verdict(item_id=id, dataset=name) for name in "ab" for id in "12"])
    assert "--map task=dataset" in faults("v.jsonl")[0].remedy
    assert len(read("v.jsonl", fields={"task": "dataset"}).items) == 4


def test_two_benchmarks(shared):
    runs = read(shared / "cases/defaults/two-benchmarks").runs
    assert (len(runs.problem.names), runs.run_index.max()) == (50, 0)


def left_out(dataset):
    return {entry.what: entry.count for entry in dataset.left_out}


def test_runs_with_one_reply_id_count_once_with_their_verdicts():
    def log(first):
        runs = [run(run_index=first + place, reply_id=reply) for place, reply in enumerate("rs")]
        return runs + [verdict(item_id=f"p|m|{each['run_index']}") for each in runs]

    for second in (0, 2):
        dataset = read(save("a.jsonl", log(0)), save("b.jsonl", [*log(second), run(run_index=9)]))
        assert (dataset.runs.run_index.tolist(), len(dataset.verdicts)) == ([0, 1, 9], 2)
        assert (left_out(dataset), dataset.warnings) == ({"copies of runs": 2, "verdicts": 2}, ())


def test_one_reply_to_two_problems_counts_for_each():
    assert len(read(save("r.jsonl", [run(problem_id=id, reply_id="r") for id in "pq"])).runs) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_scoring_stands(order):
    rows = [run(reply_id="r", passed=day == 2, timestamp=f"2026-01-0{day}") for day in (1, 2)]
    rows.append(run(reply_id="r", timestamp="2026-01-03"))
    assert read(save("r.jsonl", rows[::order])).runs.passed.tolist() == [1]


@pytest.mark.parametrize("times", [(None, None), (None, "2026-01-01"), ("2026-01-01", "2026-01-01")])
@pytest.mark.parametrize("grade", ["passed", "score"])
def test_two_grades_of_one_reply_with_no_order_are_refused(times, grade):
    rows = [run(reply_id="r", timestamp=time, **{grade: value}) for value, time in enumerate(times)]
    (fault,) = faults(save("r.jsonl", rows))
    assert f"r.jsonl:{3 - fault.line}" in fault.problem


@pytest.mark.parametrize(
    ("replies", "kept"),
    [("Xxx", [1, 2]), ("XXX", [0]), ("xY", [0, 1]), ("XYXy", [0, 3])],
)
def test_a_cached_run_counts_only_where_no_other_has_its_reply(replies, kept):
    """Capitals are cached."""
    dataset = read(save("r.jsonl", [run(raw_output=reply.lower(), cached=reply.isupper()) for reply in replies]))
    assert [one.run_index for one in runs_of(dataset)] == kept
    assert left_out(dataset).get("cached runs", 0) == len(replies) - len(kept)


def test_a_fault_after_copies_were_dropped_names_its_own_line():
    rows = [run(reply_id="r"), run(reply_id="r"), run(run_index=5), run(run_index=5, raw_output="y")]
    assert [fault.line for fault in faults(save("r.jsonl", rows))] == [4]


@pytest.mark.parametrize("record", [run(truncated="perhaps"), {"task_id": 1, "completion": "x"}])
def test_a_warning_that_many_files_share_is_said_once(record):
    for number in range(76):
        save(f"logs/{number}.jsonl", [record | {"seed": number}])
    dataset = read("logs")
    (warning,) = (warning for warning in dataset.warnings if "same runs" not in warning)
    assert "75 more" in warning


def test_a_probability_that_is_always_as_is_refused():
    rows = [{"item_id": side, "judge": "j", "prefers": side, "probability": p} for side, p in (("a", 0.9), ("b", 0.1))]
    assert [(fault.line, fault.field) for fault in faults(save("p.jsonl", rows))] == [(2, "probability")]


def test_a_judge_who_is_a_person_only_in_some_rows_is_refused():
    rows = [{"item_id": id, "judge": "j", "rating": 3, "human": id == "a"} for id in "ab"]
    assert [(fault.line, fault.field) for fault in faults(save("p.jsonl", rows))] == [(2, "human")]


def test_free_paraphrases_are_repeats_and_the_same_prompts_under_other_ids_are_not():
    ones, others = zip(
        ("Who wrote Hamlet?", "Name the author of the play Hamlet."),
        ("Why is the sky blue?", "Explain what gives our daytime sky its colour."),
        ("How do vaccines work?", "Describe the mechanism of vaccination."),
        ("What is the boiling point of water?", "At which temperature does water boil?"),
        ("Sort a list in Python.", "Write Python code that orders some items."),
        ("Translate cat into German.", "Say how people in Berlin call a cat."),
        strict=True,
    )
    assert (problems_in(ones, others), problems_in(ones, others[2:] + others[:2])) == (6, 12)


def test_two_files_with_the_same_answers_are_copies_only_if_their_times_agree_too():
    def log(name, start):
        return save(name, [run(problem_id=id, raw_output="x", elapsed_ms=start + id) for id in range(3)])

    assert len(read(log("a.jsonl", 100), log("b.jsonl", 200)).runs) == 6
    copy = save("c.jsonl", [run(problem_id=id, raw_output="x", elapsed_ms=100 + id, passed=True) for id in range(3)])
    assert [(fault.file, fault.line) for fault in faults("a.jsonl", copy)] == [("c.jsonl", 1)]
