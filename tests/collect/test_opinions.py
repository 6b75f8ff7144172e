"""`judge --pairs` and `judge --scale`."""

import json
import re
import sys
from pathlib import Path

import pytest

from jurybox.records.judgements import A, B
from support import jurybox, read_jsonl, write_jsonl
from support.model_server import completion, error
from support.reading import read

PROBLEMS = [{"problem_id": name, "prompt": f"Solve {name}.", "language": "text"} for name in "pq"]
ANSWERS = {"alpha": "<think>inner-voice</think>poor", "omega": "splendid", "middle": "fair"}


def runs(*subjects, index=0):
    return [
        {"problem_id": problem, "subject": subject, "run_index": index, "raw_output": ANSWERS[subject]}
        for problem in "pq"
        for subject in subjects
    ]


def fair_judge(request):
    first = re.search(r"<answer_a>\n(.*)", request.prompt)[1]
    return completion(f"One is better.\nVerdict: [[{'A>>B' if first == 'splendid' else 'B'}]]")


@pytest.fixture
def judge(server, out):
    server.answer = fair_judge
    write_jsonl(Path("in.jsonl"), PROBLEMS + runs("omega", "alpha"))
    common = "judge", "in.jsonl", "--out", out, "--model", "j", "--base-url", server.url, "--concurrency", 1
    return lambda *flags: jurybox(*common, *flags)


@pytest.mark.slow
def test_a_preference_names_the_answer_in_both_orders(judge, server, out):
    assert judge("--pairs").exit_code == 0
    dataset = read(out)
    assert dataset.preferences.first.tolist() == [A, B, A, B] and dataset.preferences.prefers.tolist() == [B] * 4
    assert (dataset.pairs.subject_b.name(0), dataset.pairs.length_a[0], dataset.pairs.length_b[0]) == ("omega", 4, 8)
    assert not dataset.warnings and not re.search("alpha|omega|inner-voice", str([r.body for r in server.requests]))
    assert jurybox("build", "in.jsonl", out).exit_code == 0


def test_a_judge_that_picks_the_first_prefers_each_once(judge, server, out):
    server.answer = lambda request: completion('{"reasoning": "Hm.", "verdict": "A"}')
    judge("--pairs")
    assert [(record["first"], record["prefers"]) for record in read_jsonl(out)] == [("a", "a"), ("b", "b")] * 2
    schema = server.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["verdict"]["enum"] == ["A", "B", "tie"]


def test_resuming_after_a_budget_and_a_failure(judge, server, out):
    priced = "--pairs", "--input-price", 10_000, "--output-price", 0
    server.script = [error(400)]
    assert judge(*priced, "--budget", 2).exit_code == 1 and len(read_jsonl(out)) == 2
    assert judge(*priced).exit_code == judge(*priced).exit_code == 0
    assert len(server.requests) == 5 and len(read(out).preferences) == 4


def test_many_subjects_need_a_baseline_or_names(judge, server, out):
    def rivals():
        return {(record["subject_a"], record["subject_b"]) for record in read_jsonl(out)}

    write_jsonl(Path("in.jsonl"), PROBLEMS + runs(*ANSWERS))
    assert judge("--pairs").exit_code == judge("--pairs", "--baseline", "nobody").exit_code == 2
    judge("--pairs", "--baseline", "middle")
    assert rivals() == {("alpha", "middle"), ("middle", "omega")}
    judge("--pairs", *(word for name in ANSWERS for word in ("--subject", name)))
    assert len(rivals()) == 3 and len(server.requests) == 12


@pytest.mark.parametrize(("others", "pairs"), [([0], 6), ([0, 1], 4)])
def test_runs_meet_by_index_and_an_only_run_meets_all(judge, out, others, pairs):
    many = [run for index in range(3) for run in runs("omega", index=index)]
    write_jsonl(Path("in.jsonl"), PROBLEMS + many + [run for index in others for run in runs("alpha", index=index)])
    judge("--pairs")
    assert len(read(out).pairs) == pairs


def test_given_pairs_keep_their_gold_and_are_blinded_alike(judge, server, out):
    code = "Sales-talk.\n```python\ndef f(x):\n    return x\n```"
    write_jsonl(Path("in.jsonl"), [{"item_id": "x", "prompt": "?", "text_a": code, "text_b": "No.", "preferred": "a"}])
    assert judge("--pairs").exit_code == 0 and "Sales-talk" in server.requests[0].prompt
    dataset = read("in.jsonl", out)
    assert dataset.pairs.preferred.tolist() == [A] and len(dataset.preferences) == 2


def test_each_context_is_a_config(judge, server, out):
    judge("--pairs", "--context", "blind", "--context", "full")
    assert read(out).preferences.config.names == ["brief-reasoning-first", "brief-reasoning-first+full"]
    assert sum("inner-voice" in request.prompt for request in server.requests) == 4


def test_the_users_prompt_is_reread_and_replaced(judge, server, out):
    Path("mine.txt").write_text("{answer_a} or {answer_b}?")
    server.answer = lambda request: completion("LEFT" if request.prompt.startswith("splendid") else "RIGHT")
    mine = "--pairs", "--prompt", "mine.txt"
    judge(*mine)
    assert {record["prefers"] for record in read_jsonl(out)} == {None}
    assert judge(*mine, "--reread", "--pattern", "(?P<a>LEFT)|(?P<b>RIGHT)").exit_code == 0
    assert {record["prefers"] for record in read_jsonl(out)} == {"b"} and len(server.requests) == 4
    Path("mine.txt").write_text("{answer_a} or else {answer_b}?")
    assert judge(*mine).exit_code == 2 and judge(*mine, "--replace-changed").exit_code == 0
    assert len(server.requests) == 8 and len(read_jsonl(out)) == 4


def test_a_command_finds_the_answers_by_their_places(judge, out):
    Path("judge.py").write_text("print('[[A]]' if 'splendid' in open('answer_a.txt').read() else '[[B]]')")
    jurybox("judge", "in.jsonl", "--pairs", "--sample", 1, "--out", out, "--command", f"'{sys.executable}' ./judge.py")
    assert [record["prefers"] for record in read_jsonl(out)] == ["b", "b"]


def test_ratings_by_criterion(judge, server, out):
    def rater(request):
        assert "from 1 (worst) to 5 (best)" in request.prompt
        return completion(f"So.\nRating: [[{1 + 2 * ('splendid' in request.prompt) + ('is kind' in request.prompt)}]]")

    server.answer = rater
    flags = "--scale", 1, 5, "--criterion", "clarity", "--criterion", "tone=it is kind"
    assert judge(*flags, "--max-calls", 3).exit_code == 1 and judge(*flags).exit_code == 0
    dataset = read("in.jsonl", out)
    assert dataset.ratings.criterion.names == ["clarity", "tone"] and len(server.requests) == 8
    assert dataset.ratings.rating.tolist() == [1, 3, 1, 3, 2, 4, 2, 4] and dataset.rated.run.min() >= 0
    assert set(zip(dataset.ratings.scale_min, dataset.ratings.scale_max, strict=True)) == {(1, 5)}
    assert dataset.rated.length.tolist() == [4, 8, 4, 8] and not dataset.warnings
    assert jurybox("build", "in.jsonl", out).exit_code == 0
    out.write_text("".join(json.dumps(record | {"rating": None}) + "\n" for record in read_jsonl(out)))
    judge(*flags, "--reread")
    assert read(out).ratings.rating.tolist() == dataset.ratings.rating.tolist()


@pytest.mark.parametrize(
    "flags",
    [
        "--pairs --scale 1 5",
        "--scale 5 1",
        "--baseline alpha",
        "--criterion tone",
        "--pairs --subject alpha",
        "--pairs --prompt falsify",
        "--pairs --prompt one.txt",
        "--scale 1 5 --prompt one.txt --criterion x --criterion y",
        "--scale 1 5 --criterion x=1 --criterion x=2",
    ],
)
def test_a_mistake_costs_no_call(judge, server, flags):
    Path("one.txt").write_text("{submission}")
    assert judge(*flags.split()).exit_code == 2 and not server.requests
