"""Finding a final answer, and its canonical form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.produce.grading.commitment import Answer, NoAnswer
from jurybox.produce.grading.kinds import final_answer, likely_kinds, reference_answer
from jurybox.produce.grading.literals import as_compared
from jurybox.produce.grading.maths import compare_formulas
from jurybox.produce.grading.words import normalised, token_f1
from jurybox.replies.patterns import user_pattern

CASES = {
    "number": [
        ("18", "18"),
        ("3 + 4 = 7, and twice that is 14.", "14"),
        (r"First \boxed{3}, but no: \boxed{4}. That took 2 steps.", "4"),
        ("The answer is $1,200.50 for 3 days.", "1200.5"),
        ("**Answer:**\n\n-7\n\nIt took 3 steps.", "-7"),
        ("So the answer is 3 * 4 = 12.", "12"),
        ("<think>The answer is 5.</think>It is 6.", "6"),
        ("\\boxed{3}\nWait. Final answer: 5", "5"),
        ("2 cows\n#### 72", "72"),
        ('{"steps": 3, "answer": 18.0, "sure": 1}', "18"),
        (r"<answer>\boxed{\frac{1}{2}}</answer>", "0.5"),
        (r"\boxed{-\dfrac{2}{6}}", "-1/3"),
        (r"\boxed{12 \text{ cm}^2}", "12"),
        (r"\boxed{1{,}000}", "1000"),
        (r"\boxed{x = 50\%}", "50"),
        (r"\boxed{2\pi}", r"2\pi"),
        (r"\boxed{2, 3}", "2, 3"),
        ("The answer is 2 or 3.", NoAnswer.SEVERAL),
        ("It is 2½.", "2.5"),
        ("About 1.5 million.", "1500000"),
        (r"It is 3 \times 10^{-2}", "0.03"),
        ("Es sind 3,5", "3.5"),
        ("From 1990-1995", NoAnswer.SEVERAL),
        ("It is −３", "-3"),
        ("Seven.", "7"),
        ("12345678901234567891", "12345678901234567891"),
        ("答案是42。", "42"),
        ("I cannot tell.", None),
        (r"3 + 4 gives \boxed{}", None),
        ("<think>So it is 5", None),
    ],
    "choice": [
        ("B", "B"),
        ("(c)", "C"),
        ("**D.** Paris", "D"),
        ("A is wrong, so the answer is (C).", "C"),
        ("Answer: A\nExplanation: B is wrong.", "A"),
        (r"\boxed{\text{E}}", "E"),
        ("The correct option is B because it fits.", "B"),
        ("A. No.\nB. No.\nC. Yes.\nSo I pick (C).", "C"),
        ("It has no divisors, so it is prime. [Yes]", "yes"),
        ("False.", "no"),
        ('So the answer is [No], which is wrong. The correct answer is "[Yes]".', "yes"),
        ("No, it is even.", "no"),
        ("It is awareness. The answer is (B).\n\nFinal Answer: The answer is (F).", NoAnswer.SEVERAL),
        ("The answer is (B).\nWait, the answer is (F).", "F"),
        ("The answer is (B)\nThe answer is (H)\nThe answer is (E)\nThe answer is (A)", "A"),
        ("The cause is (H).\n\nQuestion: Which?\nThe answer is (A).", "H"),
        ("A tree is no animal.", None),
        ("I think so.", None),
        ("The answer is a matter of taste.", None),
        ("The answer is A or B.", NoAnswer.SEVERAL),
        ("The answer is not B.", None),
        ("A. It might be.\nB. It might be.", None),
        ("[No]\nIt has no divisors.\nSo [Yes].", NoAnswer.SEVERAL),
    ],
    "literal": [
        ("{'b': 1.0, \"a\": [True]}", "{'a': [True], 'b': 1}"),
        ("'The answer is 5'", "'The answer is 5'"),
        ("It sorts.\n[ANSWER]\nassert f([2, 1]) == [1, 2]\n[/ANSWER]", "[1, 2]"),
        ("It gives:\n```python\n(1,)\n```", "(1,)"),
        ("The answer is `{2, 1}`.", "{1, 2}"),
        ("[null, true]", "[None, True]"),
        ("1 + 1", None),
        ("print('ran')", None),
        ("[1, ...]", None),
        ("[" * 5000, None),
    ],
    "text": [
        ("The  Eiffel Tower!", "eiffel tower"),
        ("Let me think. The answer is St. Paul. It lies north.", "st paul"),
        ("<answer>«Straße»</answer>", "strasse"),
        ("北京。", "北京"),
        ("Cafe\u0301", "café"),
        ("A", "a"),
        (" \n", None),
    ],
    "math": [
        (r"So it is \boxed{\frac{\sqrt{2}}{2}}.", r"\frac{\sqrt{2}}{2}"),
        (r"The final answer is $x^2 + 1$. I hope it is correct.", "x^2 + 1"),
        ("We add them, and\nthe sum is then $2x$.", "2x"),
        ("x + 1", "x + 1"),
        ("I do not know.", None),
    ],
}


@pytest.mark.parametrize(("kind", "reply", "canonical"), [(kind, *case) for kind in CASES for case in CASES[kind]])
def test_the_final_answer(kind, reply, canonical):
    found = final_answer(reply, kind)
    assert (found.canonical if isinstance(found, Answer) else found) == (canonical or NoAnswer.NONE_GIVEN)


def test_a_reply_that_was_cut_off_has_only_an_answer_that_it_marks():
    assert final_answer("3 + 4 = 7, and", "number", cut_off=True) is NoAnswer.CUT_OFF
    assert final_answer(r"\boxed{7}, since 3", "number", cut_off=True).canonical == "7"


def test_the_users_pattern_takes_its_last_match_and_nothing_else():
    pattern = user_pattern(r"^=> (.+)")
    assert final_answer("=> 1\n=> 2.0\n\\boxed{3}", "number", pattern).canonical == "2"
    assert final_answer(r"\boxed{3}", "number", pattern) is NoAnswer.NONE_GIVEN


def test_a_worked_solution_serves_as_a_reference():
    assert reference_answer("6 * 12 = 72 eggs.\n#### 72", "number").canonical == "72"


@pytest.mark.parametrize(
    ("references", "kinds"),
    [
        (["1,000", "B", "Yes", "Paris", "[1]", "6 * 2 = 12\n#### 12"], "number choice choice text literal number"),
        (["[1]", "5", "True"], "literal literal literal"),
        ([r"\frac{\pi}{2}", "5", "(1, 2)"], "math math math"),
    ],
)
def test_the_kind_follows_from_the_references(references, kinds):
    assert likely_kinds([[reference] for reference in references]) == kinds.split()


def test_f1_counts_characters_where_there_are_no_spaces():
    assert token_f1(normalised("北京市"), normalised("北京")) == 0.8


VALUES = st.recursive(
    st.sampled_from([0, 1, 1.0, True, 0.5, "1", "", None, b"1"]),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(st.sampled_from([1, "a"]), inner),
    max_leaves=3,
)


@given(st.lists(VALUES, min_size=8, max_size=8))
def test_literals_that_complete_an_equality_are_equal_exactly_where_python_finds_them_so(values):
    forms = [as_compared(final_answer(repr(value), "literal").canonical, "assert f() == ??") for value in values]
    assert [a == b for a in forms for b in forms] == [a == b for a in values for b in values]


PIECES = [
    r"\boxed{",
    "}",
    "<answer>",
    "answer is ",
    "1",
    ",",
    "/",
    "0",
    ".",
    "e",
    "$",
    "\n",
    "(",
    "A",
    "-",
    "`",
    "٣",
    "²",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_reply_has_an_answer_or_none(reply):
    for kind in CASES:
        found = final_answer(reply, kind)
        assert isinstance(found, NoAnswer) or found.canonical


@pytest.mark.slow
def test_formulas_are_grouped_by_value_although_the_match_is_not_transitive():
    groups = [
        [r"\frac{1}{10}", "0.1", r"10\%", "x = 0.1"],
        ["10"],
        [r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt{2}}"],
        ["(x+1)^2", "x^2 + 2x + 1"],
        [r"\{1, 2\}", r"\{2, 1\}"],
        ["(1, 2)", r"\left(1,2\right)"],
        ["(2, 1)"],
        ["[1, 2)"],
        [r"\text{none}"],
    ]
    (compared,) = compare_formulas([(["0.1"], [answer for group in groups for answer in group])], 1)
    forms = [{compared[answer].canonical for answer in group} for group in groups]
    assert [len(each) for each in forms] == [1] * len(groups) and len(set().union(*forms)) == len(groups)
    assert [answer for answer in compared if compared[answer].passed] == groups[0]
