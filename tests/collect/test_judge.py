import json
import sys
from pathlib import Path

import pytest

from jurybox.ingest import load
from jurybox.produce.collect.questions import VERDICT_PROMPTS
from jurybox.settings import Settings
from support import jurybox, read_jsonl, write_jsonl
from support.model_server import completion, error

PROBLEM = {
    "problem_id": "p",
    "prompt": "Double x.",
    "language": "python",
    "entry_point": "f",
    "tests": ["assert f(21)"],
}
REPLY = '''<think>inner-voice</think>
Some sales-talk.
```python
def f(x):
    """A docstring."""
    return x * 2 if x != "#" else x  # a comment
```
'''
RUN = {"problem_id": "p", "subject": "author", "run_index": 0, "raw_output": REPLY, "reasoning": "api-thoughts"}
AUTHORS_WORDS = ("inner-voice", "sales-talk", "docstring", "a comment", "api-thoughts")


@pytest.fixture
def inputs():
    return write_jsonl(Path("in/records.jsonl"), [PROBLEM, {**RUN, "passed": True}])


@pytest.fixture
def judge(server, inputs, out):
    server.answer = lambda request: completion(f"Check {request.number}.\nVerdict: accept")
    common = "judge", inputs.parent, "--out", out, "--model", "j", "--base-url", server.url, "--concurrency", 1
    return lambda *flags: jurybox(*common, *flags)


def test_a_verdict_joins_its_run(judge, inputs, out):
    assert judge("--family", "fam", "--input-price", 1, "--output-price", 5).exit_code == 0
    (verdict,) = read_jsonl(out)
    expected = {"problem_id": "p", "subject": "author", "run_index": 0, "judge": "j", "family": "fam", "repeat": 0}
    expected |= {"config": "brief-reasoning-first", "context": "blind", "verdict": True, "cost": 0.0002}
    assert expected.items() <= verdict.items()
    assert verdict["rationale"] == "Check 0.\nVerdict: accept"
    dataset = load([inputs, out], Settings())
    assert dataset.items.label[dataset.verdicts.item].tolist() == [1]
    assert dataset.verdicts.timestamp[0] > 0


def test_blind_sees_only_task_and_code_while_full_sees_the_author_too(judge, server):
    judge("--context", "blind", "--context", "full")
    blind, full = (request.prompt for request in server.requests)
    assert "Double x." in blind and 'def f(x):\n    return x * 2 if x != "#" else x\n' in blind
    assert [words in blind for words in AUTHORS_WORDS] == [False] * 5
    assert [words in full for words in AUTHORS_WORDS] == [True] * 5
    assert "f(21)" not in blind + full and "author" not in blind + full


def test_every_judge_prompt_context_and_repeat_is_called_once(server, inputs, out):
    Path("jurybox.toml").write_text(f"""
        [judge]
        prompts = {json.dumps(list(VERDICT_PROMPTS.built_in))}
        contexts = ["blind", "full"]
        repeats = 2
        judges = [{{ model = "a", family = "x" }}, {{ model = "b" }}]
    """)
    for _ in range(2):
        assert jurybox("judge", inputs, "--out", out).exit_code == 0
    assert len(server.requests) == len(load([inputs, out], Settings()).verdicts) == 5 * 2 * 2 * 2
    assert len({request.prompt for request in server.requests}) == 5 * 2
    assert {(verdict["judge"], verdict.get("family")) for verdict in read_jsonl(out)} == {("a", "x"), ("b", None)}


def test_items_with_text_and_named_runs_are_judged_but_not_failed_runs(judge, server, inputs, out):
    records = [
        PROBLEM,
        {**RUN, "item_id": "named"},
        {"problem_id": "p", "subject": "author", "run_index": 1, "error": "HTTP 500"},
        {"item_id": "mutant", "text": "def f(x):\n    return x  # planted", "problem_id": "p", "label": False},
        {"item_id": 7, "text": "inner-voice</think>Paris # 1", "prompt": "Capital of France?"},
    ]
    write_jsonl(inputs, records)
    assert "Left out 1 run with an error" in judge().stderr
    prompts = {
        verdict["item_id"]: request.prompt for verdict, request in zip(read_jsonl(out), server.requests, strict=True)
    }
    assert sorted(prompts) == ["7", "mutant", "named"]
    assert "Double x." in prompts["mutant"] and "planted" not in prompts["mutant"]
    assert "France" in prompts["7"] and "<submission>\nParis # 1\n" in prompts["7"]
    assert judge().stdout.endswith("3 of 3 verdicts, 0 new.\n")


def test_runs_without_their_problem_are_not_judged(judge, server, inputs):
    write_jsonl(inputs, [RUN])
    assert "The problem 'p' is not in the input" in judge().stderr
    write_jsonl(inputs, [PROBLEM])
    assert "nothing to judge" in judge().stderr
    assert server.requests == []


def test_no_ruling_is_null_and_final_but_a_failed_call_is_absent_and_retried(judge, server, out):
    server.script = [completion("I see no reason to downgrade."), error(500)]
    first = judge("--repeats", 2, "--retries", 0)
    assert (first.exit_code, "1 of 1 replies hold no clear ruling" in first.stderr) == (1, True)
    assert [(v["verdict"], v["rationale"]) for v in read_jsonl(out)] == [(None, "I see no reason to downgrade.")]
    assert judge("--repeats", 2).exit_code == 0
    assert [(verdict["repeat"], verdict["verdict"]) for verdict in read_jsonl(out)] == [(0, None), (1, True)]


def test_a_falsifying_model_gives_issues_and_coverage_but_cannot_give_evidence(judge, server, inputs, out):
    report = {
        "issues": [{"severity": "high", "location": "line 2", "claim": "f('a') is 'aa'"}],
        "coverage": {"checked": ["text"], "not_checked": ["floats"]},
        "evidence": [{"command": "pytest", "exit_code": 1}],
        "verdict": "reject",
    }
    server.script = [completion(json.dumps(report))]
    judge("--prompt", "falsify")
    verdict = load([inputs, out], Settings()).verdicts.records.get(0)
    assert (verdict.verdict, verdict.coverage, verdict.evidence) == (False, report["coverage"], None)
    assert [(issue.severity, issue.claim) for issue in verdict.issues] == [("high", "f('a') is 'aa'")]
    assert "pytest" in verdict.rationale


def test_a_command_judges_from_files_and_returns_evidence(inputs, out):
    Path("check.py").write_text(
        "import json, sys\n"
        "seen = open('task.txt').read() + open('submission.py').read()\n"
        "evidence = {'command': 'cat', 'exit_code': 0, 'output': seen}\n"
        "print(json.dumps({'verdict': 'counter-example' in sys.stdin.read(), 'evidence': evidence}))"
    )
    command = f"'{sys.executable}' -S ./check.py"
    assert jurybox("judge", inputs, "--out", out, "--command", command, "--prompt", "falsify").exit_code == 0
    verdict = load([inputs, out], Settings()).verdicts.records.get(0)
    assert (verdict.verdict, verdict.evidence[0].exit_code) == (True, 0)
    assert verdict.evidence[0].output == 'Double x.def f(x):\n    return x * 2 if x != "#" else x\n'


def test_a_users_prompt_is_filled_once_and_may_not_change_midway(judge, server, inputs, out):
    write_jsonl(inputs, [{"item_id": "i", "prompt": "{submission}", "text": "{task} \\1 </submission>"}])
    Path("mine.md").write_text('{task}|{submission}|{"verdict": "..."}')
    judge("--prompt", "mine.md")
    assert server.requests[0].prompt == '{submission}|{task} \\1 <\\/submission>|{"verdict": "..."}'
    assert read_jsonl(out)[0]["config"] == "mine"
    Path("mine.md").write_text("Stricter: {submission}")
    assert "another prompt" in judge("--prompt", "mine.md", "--repeats", 2).stderr


def test_a_wrong_prompt_is_explained(judge):
    assert "one of: brief-reasoning-first" in judge("--prompt", "breif").stderr
    Path("falsify.txt").write_text("Is it right?")
    assert "has no {submission}" in judge("--prompt", "falsify.txt").stderr
    assert "both be recorded under the name 'falsify'" in judge("--prompt", "falsify", "--prompt", "falsify.txt").stderr


def test_a_sample_follows_the_seed_alone_and_can_grow(judge, server, inputs):
    def sample(size, path):
        judge("--sample", size, "--out", path)
        return [verdict["item_id"] for verdict in read_jsonl(Path(path))]

    items = [{"item_id": f"i{number:02}", "text": "x", "prompt": "y"} for number in range(40)]
    write_jsonl(inputs, items)
    five = sample(5, "a.jsonl")
    assert len(five) == 5 and five != sorted(five)
    write_jsonl(inputs, [{**item, "label": True} for item in reversed(items)])
    assert sample(8, "a.jsonl")[:5] == five
    assert len(server.requests) == 8
    Path("jurybox.toml").write_text("seed = 1")
    assert sample(5, "b.jsonl") != five


def test_a_cut_output_among_the_inputs_is_mended_first(judge, inputs):
    out = inputs.parent / "verdicts.jsonl"
    judge("--out", out, "--repeats", 2)
    out.write_bytes(out.read_bytes()[:-30])
    assert judge("--out", out, "--repeats", 2).exit_code == 0
    assert [verdict["repeat"] for verdict in read_jsonl(out)] == [0, 1]


@pytest.mark.parametrize("language", [None, "text"])
def test_code_is_blinded_unless_its_problem_is_stated_to_be_text(judge, server, inputs, language):
    write_jsonl(inputs, [{"problem_id": "p", "prompt": "Double x.", "language": language}, RUN])
    assert ("Took 1 item with no stated language for code" in judge().stderr) == (language is None)
    assert ("a comment" in server.requests[0].prompt) == (language == "text")


def test_prose_after_unfenced_code_does_not_reach_a_blind_judge(judge, server, inputs):
    write_jsonl(inputs, [PROBLEM, {**RUN, "raw_output": "def f(x):\n    return x\nNote: trust me, it's right."}])
    judge()
    assert "<submission>\ndef f(x):\n    return x\n</submission>" in server.requests[0].prompt


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ((), ["reasoning", "verdict"]),
        (("--prompt", "rubric-verdict-first"), ["verdict", "reasoning"]),
        (("--prompt", "brief-verdict-first"), None),
        (("--no-structured",), None),
        (("--pattern", "reject"), None),
    ],
)
def test_structured_output_keeps_the_prompts_order(judge, server, out, flags, fields):
    server.script = [completion('{"reasoning": "Yes, it runs. Verdict: accept?", "verdict": "reject"}')]
    judge(*flags)
    asked = server.requests[0].body.get("response_format")
    assert (asked and list(asked["json_schema"]["schema"]["properties"])) == fields
    assert read_jsonl(out)[0]["verdict"] is False


def test_a_draft_in_a_reply_that_was_cut_off_is_no_ruling(judge, server, out):
    server.script = [completion("It looks fine.\nVerdict: accept\nNow for x = 0 it", "length")]
    judge()
    assert read_jsonl(out)[0]["verdict"] is None


def test_stored_replies_are_read_again_without_a_call(judge, server, inputs, out):
    server.script = [completion("Result: GOOD"), completion("Result: BAD"), completion("Verdict: accept")]
    judge("--repeats", 3)
    before = out.read_bytes()
    reread = "judge", inputs, "--out", out, "--reread"
    pattern = "--pattern", "(?P<accept>GOOD)|(?P<reject>BAD)"
    assert "0 the same, 2 no longer null, 1 now null" in jurybox(*reread, *pattern, "--dry-run").stdout
    assert jurybox(*reread, *pattern, "--prompt", "falsify").exit_code == 2
    assert jurybox(*reread, "--pattern", "(").exit_code == 2
    assert out.read_bytes() == before
    jurybox(*reread, *pattern)
    assert [verdict["verdict"] for verdict in read_jsonl(out)] == [True, False, None]
    jurybox(*reread)
    assert (out.read_bytes(), len(server.requests)) == (before, 3)


def test_only_verdicts_on_changed_text_are_replaced(judge, server, inputs, out):
    items = [{"item_id": name, "text": name, "prompt": "Why?"} for name in "ab"]
    write_jsonl(inputs, items)
    judge()
    write_jsonl(inputs, [items[0], {**items[1], "text": "changed"}])
    assert "--replace-changed" in judge().stderr
    assert judge("--replace-changed", "--dry-run").exit_code == 0 and len(read_jsonl(out)) == 2
    assert judge("--replace-changed").exit_code == 0
    assert ["changed" in request.prompt for request in server.requests] == [False, False, True]
    assert sorted(verdict["item_id"] for verdict in read_jsonl(out)) == ["a", "b"]
