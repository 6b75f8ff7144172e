"""A wrong pass needs a reply that really gives the reference. replies.jsonl was written and labelled by a model."""

import random
from pathlib import Path

import pytest

from benchmarks.grading import mmlu_pro_agreement, outcomes, records
from jurybox.produce.grading.commitment import Answer
from jurybox.produce.grading.kinds import final_answer
from jurybox.records.fields import OUTPUT_CHARACTERS

WORDINGS = ("{}", "The answer is {}.", "Answer: {}", r"So we get $\boxed{{{}}}$.", "<answer>{}</answer>", "Antwort: {}")


@pytest.mark.slow
def test_only_right_replies_pass():
    found = outcomes(records(Path(__file__).with_name("replies.jsonl")))
    assert (found[False, "passed"], found[True, "failed"], found[True, "no answer"]) == ([], [], [])
    assert len(found[True, "passed"]) == 65


@pytest.mark.slow
def test_the_replies_that_an_earlier_release_misread(shared):
    found = outcomes(records(shared / "cases" / "answers.jsonl"))
    assert (found[False, "passed"], found[True, "failed"], found[True, "no answer"]) == ([], [], [])
    assert len(found[False, "no answer"]) <= 8


def changes(value, rng):
    """The value with another sign, another digit, one more digit, and one more symbol."""
    place = rng.choice([place for place, each in enumerate(value) if each.isdigit()])
    digit = rng.choice([each for each in "123456789" if each != value[place]])
    yield value[1:] if value.startswith("-") else f"-{value}"
    yield value[:place] + digit + value[place + 1 :]
    yield value[:place] + digit + value[place:]
    yield value[: place + 1] + rng.choice(["π", "^2", "/7", "x", "√2", "²", r"\pi", "+i"]) + value[place + 1 :]


def value_for(kind, rng):
    whole, small = rng.randint(2, 999), rng.randint(2, 9)
    forms = {
        "number": [
            f"{whole}",
            f"{whole}.{small}",
            f"{whole},{small}25",
            f"{small}/{10 * whole + 1}",
            f"{small} million",
        ],
        "text": [f"{whole} °C", f"{whole}.{small} kg", f"{small}/11 cup", f"pH {small}"],
        "math": [rf"{small}.5 \times 10^{{-{whole % 30 + 10}}}", rf"\frac{{{whole}}}{{1009}}", f"{small}y+{whole}"],
    }
    return rng.choice(["", "-"]) * (kind != "text") + rng.choice(forms[kind])


@pytest.mark.parametrize(
    ("kind", "values"), [("number", 300), ("text", 300), pytest.param("math", 25, marks=pytest.mark.slow)]
)
def test_another_sign_digit_or_symbol_never_passes(kind, values):
    rng, cases = random.Random(0), []
    for _ in range(values):
        value, wording = value_for(kind, rng), rng.choice(WORDINGS)
        for given in (value, *changes(value, rng)):
            cases.append(
                {"answer_kind": kind, "reference": value, "reply": wording.format(given), "right": given == value}
            )
    found = outcomes(cases)
    assert (found[False, "passed"], found[True, "failed"], found[True, "no answer"]) == ([], [], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece", ["1", "1, ", r"\boxed{", "answer is ", "Q: " + "a" * 99 + "\n", "(A) ", " ", "$", "*"]
)
def test_the_longest_reply_is_read(piece):
    reply = "Q: " + piece * (OUTPUT_CHARACTERS // len(piece) - 30) + "\nQ: Six by seven?\n<answer>42</answer>"
    for kind in ("number", "math", "text", "literal"):
        assert final_answer(reply, kind, prompt="Six by seven?") == Answer("42", "42")


@pytest.mark.slow
def test_mmlu_pro_against_its_maintainers(shared):
    """Where Llama-3.1-8B disagrees it chose nothing, so more agreement would be guessing."""
    assert mmlu_pro_agreement(shared / "studies" / "mmlu-pro") == pytest.approx(
        {
            "Meta-Llama-3-70B": 0.997,
            "Meta-Llama-3_1-8B-Instruct": 0.914,
            "Qwen1.5-72B-Chat": 0.876,
            "gemini-1.5-flash-002": 0.961,
        },
        abs=0.005,
    )
