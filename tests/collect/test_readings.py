"""`grade --model`: a model reads the replies in which no answer was found."""

from pathlib import Path

import pytest

from jurybox.produce.grading.readings import _KNOWN_REPLIES
from support import jurybox, read_jsonl, write_jsonl
from support.model_server import completion

READINGS = {
    "Tom has 4,217 and Ann has 12.": "4,217",
    "Ann has 30 and Tom has 12.": "12",
    "Tom has 14217 and Ann has 9.": "4217",
    "No idea.": "NONE",
}
KNOWN = {reply: answer or "NONE" for _, _, reply, answer in _KNOWN_REPLIES}


def reader(request):
    reply = request.prompt.partition("<reply>\n")[2].partition("\n</reply>")[0]
    return completion(f"<answer>{(READINGS | KNOWN)[reply]}</answer>")


@pytest.fixture
def grade(server, out):
    runs = [{"problem_id": "p", "subject": "m", "raw_output": reply} for reply in [*READINGS, "It is 5.", ""]]
    inputs = write_jsonl(Path("in.jsonl"), [{"problem_id": "p", "prompt": "Tom's?", "reference": "4217.0"}, *runs])
    server.answer = reader
    return lambda *flags: jurybox("grade", inputs, "--out", out, "--model", "reader", "--base-url", server.url, *flags)


def test_a_reading_is_compared_like_any_answer_and_must_stand_in_the_reply(grade, server, out):
    assert grade().exit_code == 0
    runs = read_jsonl(out)
    assert [run["passed"] for run in runs] == [True, False, False, False, False, False]
    assert [run.get("read_by") for run in runs] == ["reader"] * 4 + [None] * 2
    assert [run.get("no_answer_reason") for run in runs] == [None, None, "several", "none given", None, "none given"]
    assert not any("4217.0" in request.prompt for request in server.requests)


@pytest.mark.parametrize("calls", [3, 7])
def test_a_stopped_job_resumes(grade, server, out, calls):
    assert "At most 9 calls" in grade("--dry-run").stdout
    assert (grade("--max-calls", calls).exit_code, len(server.requests)) == (1, calls)
    assert sum("read_by" in run for run in read_jsonl(out)) == max(calls - 5, 0)
    assert (grade().exit_code, grade().exit_code, len(server.requests)) == (0, 0, 9)


def test_a_model_that_solves_the_question_itself_is_refused(grade, server, out):
    server.answer = lambda request: completion("<answer>B</answer>") if "banana" in request.prompt else reader(request)
    assert (grade().exit_code, len(server.requests), out.exists()) == (2, 5, False)
