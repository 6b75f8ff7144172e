"""`grade --model`: open answers grouped by meaning."""

import re
from pathlib import Path

import pytest

from jurybox.produce.grading.meanings import _KNOWN_PAIRS
from support import jurybox, read_jsonl, write_jsonl
from support.model_server import completion, error

REPLIES = ["Paris", "paris.", "It is Paris", "Paris in Texas", "Lyon", ""]
FACTS = {"Paris": {"paris"}, "It is Paris": {"paris"}, "Paris in Texas": {"paris", "texas"}, "Lyon": {"lyon"}}
GROUPS = ["paris", "paris", "paris", "paris in texas", "lyon", {"$no_answer": 5}]
CHECKS = {(premise, conclusion): follows for _, premise, conclusion, follows in _KNOWN_PAIRS}


def entailment(request):
    premise, conclusion = re.findall(r"(?:First|Second) answer: (.*)", request.prompt)
    follows = FACTS[conclusion] <= FACTS[premise] if "Capital?" in request.prompt else CHECKS[premise, conclusion]
    return completion("Yes" if follows else "No")


@pytest.fixture
def inputs():
    runs = [{"problem_id": "p", "subject": subject, "raw_output": reply} for subject in "ab" for reply in REPLIES]
    return write_jsonl(Path("in.jsonl"), [{"problem_id": "p", "prompt": "Capital?", "reference": "Paris"}, *runs])


@pytest.fixture
def grade(server, inputs, out):
    server.answer = entailment
    return lambda *flags: jurybox("grade", inputs, "--out", out, "--model", "nli", "--base-url", server.url, *flags)


def test_answers_join_only_if_each_follows_from_the_other(grade, server, out):
    assert grade().exit_code == 0
    runs = read_jsonl(out)
    assert [run["result"] for run in runs] == GROUPS * 2
    assert {run["grouped_by"] for run in runs} == {"nli"}
    assert [run["passed"] for run in runs[:3]] == [True, True, False], "a model's word never decides a pass"
    prompts = [request.prompt for request in server.requests[9:]]
    assert len(set(prompts)) == len(prompts) == 5 and all("Capital?" in prompt for prompt in prompts)


@pytest.mark.parametrize("limit", [("--max-calls",), ("--input-price", 10_000, "--output-price", 0, "--budget")])
@pytest.mark.parametrize("calls", [3, 12])
def test_a_stopped_job_claims_no_groups_and_resumes(grade, server, out, limit, calls):
    assert (grade(*limit, calls, "--concurrency", 1).exit_code, len(server.requests)) == (1, calls)
    assert not any("grouped_by" in run or isinstance(run.get("result"), str) for run in read_jsonl(out))
    assert (grade().exit_code, grade().exit_code, len(server.requests)) == (0, 0, 9 + 5)
    assert [run["result"] for run in read_jsonl(out)] == GROUPS * 2


def test_a_failed_call_is_made_again_and_an_unclear_one_is_not(grade, server, out):
    server.script = [*[entailment] * 9, error(500), completion("Hard to say.")]
    assert grade("--retries", 0).exit_code == 1
    result = grade()
    assert result.exit_code == 0 and "1 of " in result.stderr
    assert read_jsonl(out)[2]["result"] == "it is paris"


@pytest.mark.parametrize("reply", ["Yes", "No", "Hard to say."])
def test_a_model_that_always_says_the_same_is_refused_before_the_rest_is_paid_for(grade, server, out, reply):
    server.answer = lambda request: completion(reply)
    assert (grade().exit_code, grade().exit_code, len(server.requests), out.exists()) == (2, 2, 9, False)


@pytest.mark.parametrize(("slips", "status"), [(1, 0), (2, 2)])
def test_one_wrong_yes_is_allowed(grade, server, slips, status):
    slipped = [f"Second answer: {pair[1]}\n" for pair, follows in CHECKS.items() if not follows][:slips]
    server.answer = lambda asked: completion("Yes") if any(map(asked.prompt.count, slipped)) else entailment(asked)
    assert grade().exit_code == status


def test_comparisons_stored_without_a_check_give_no_groups_until_it_is_passed(grade, server, out):
    grade()
    stored = Path(f"{out}.comparisons")
    write_jsonl(stored, read_jsonl(stored)[9:])
    assert grade("--max-calls", 1).exit_code == 1
    assert not any("grouped_by" in run for run in read_jsonl(out))
    assert (grade().exit_code, len(server.requests)) == (0, 9 + 5 + 9)


def test_a_job_that_got_no_answer_resumes(grade, server, inputs):
    write_jsonl(inputs, read_jsonl(inputs)[:6])
    server.script = [error(401)]
    assert [grade("--concurrency", 1).exit_code, grade().exit_code] == [2, 0]


def test_other_parameters_are_not_mixed_in(grade):
    grade()
    assert grade("--temperature", 1).exit_code == 2


def test_a_dry_run_bounds_the_calls_and_writes_nothing(grade, server):
    assert "At most 33 calls" in grade("--dry-run").stdout
    assert (server.requests, [path.name for path in Path().iterdir()]) == ([], ["in.jsonl"])


def test_a_command_groups_too_and_its_comparisons_are_no_input(inputs):
    out = Path("graded/runs.jsonl")
    script = "test $(grep -cE '^(First|Second) answer: .*(Paris|steel)') = 2 && echo Yes || echo No"
    assert jurybox("grade", inputs, "--out", out, "--command", f'sh -c "{script}"').exit_code == 0
    assert [run["result"] for run in read_jsonl(out)][:5] == ["paris"] * 4 + ["lyon"]
    assert jurybox("check", out.parent).exit_code == 0
