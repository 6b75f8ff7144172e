import ast
import importlib
import inspect
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurybox.code.blocks import until_prose
from jurybox.code.extract import extract_code
from support import read_jsonl

SOLVE = "def solve(x):\n    return x + 1"
DRAFT = "def solve(x):\n    return x"
QUERY = "SELECT name\nFROM t\nWHERE n > 1;"


@pytest.mark.parametrize(
    "reply",
    [
        SOLVE,
        f" {SOLVE}",
        f"Here you are:\n```python\n{SOLVE}\n```\nIt adds one.",
        f"Here you are: ```Python\n{SOLVE}```",
        f"```\n{SOLVE}\n```",
        f"```{SOLVE}\n```",
        f"~~~py\n{SOLVE}\n~~~",
        f"```python title=solve.py\n{SOLVE}",
        f"```python\n{SOLVE}\n```".replace("\n", "\r\n"),
        f"{SOLVE}\n```\nThat is all.",
        f"{SOLVE}\n\nYou can call it so:\n```python\nprint(solve(1))\n```",
        f"Sure, here it is.\n\n{SOLVE}\n\nThis function adds one.",
        f"```bash\npip install x\n```\n```python\nprint(solve(1))\n```\n```\n{SOLVE}\n```\n```python\nsolve(2)\n```",
        f"Wrong:\n```python\n{DRAFT}\n```\nRight:\n```python\n{SOLVE}\n```",
        f"```python\n{SOLVE}\n```\nAgain:\n```python\ndef solve(x):\n    ret",
        f"```python\ndef solve_more(x):\n    pass\n```\n```python\n{SOLVE}\n```\n```python\ndef solver(): ...\n```",
        f"<think>\n```python\n{DRAFT}\n```\n</think>\n{SOLVE}",
        f"Perhaps\n```python\n{DRAFT}\n```\n</think>\n\n{SOLVE}",
        f"```python\n{SOLVE}\n```\n<think>or\n```python\n{DRAFT}\n```",
        f"Use ``` to fence code.\n```python\n{SOLVE}\n```",
        "1. Define it:\n   ```python\n   def solve(x):\n       return x + 1\n   ```",
    ],
)
def test_finds_the_function(reply):
    assert extract_code(reply, "python", "solve").strip("\n") == SOLVE


@pytest.mark.parametrize(
    "reply",
    [
        "    return x + 1",
        "    return x + 1\n\ndef other():\n    pass",
        "    return x + 1\nprint(solve(",
        "    return x + 1\n```\nThis adds one.\n```\nsolve(1)\n```",
        "The body:\n```python\n    return x + 1\n```",
    ],
)
def test_a_bare_body_keeps_its_indentation_and_ends_with_the_function(reply):
    assert extract_code(reply, "python", "solve").rstrip() == "    return x + 1"


@pytest.mark.parametrize(
    "code",
    [
        'def solve(x):\n    """Use:\n    ```\n    solve(1)\n    ```\n    """\n    return x',
        'def solve(x):\n    return x.replace("<think>", "").replace("</think>", "```")',
        'import re\n\nLIMIT = 3\nNOTE = """\nThis line is no prose.\n"""\n\n@cache\ndef solve(x):\n    return x',
        "A, b = 1, 2\ndef solve(x):\n    return x",
    ],
)
@pytest.mark.parametrize("wrapper", ["{}", "```python\n{}\n```"])
def test_code_that_looks_like_markup_stays_whole(code, wrapper):
    assert extract_code(wrapper.format(code), "python", "solve").rstrip() == code


@pytest.mark.parametrize(
    "reply",
    [
        QUERY,
        f"```sql\n{QUERY}\n```\nGives:\n```\nname\n```",
        f"```sql\nCREATE TABLE t(name, n);\n```\nThen:\n```sql\n{QUERY}\n```",
        f"Select the names like this:\n{QUERY}\nThis query lists them.",
        f"The query is: {QUERY}",
        f"Use `{QUERY}` for that.",
    ],
)
def test_finds_the_query(reply):
    assert extract_code(reply, "sql").strip() == QUERY


def test_a_fence_on_one_line():
    assert extract_code("Try ```sql SELECT 1``` here", "sql") == "SELECT 1"
    assert extract_code("```SELECT 1```", "sql") == "SELECT 1"


def test_text_keeps_all_its_words():
    reply = "Run this:\n```python\nprint(1)\n```\nDone."
    assert extract_code(reply, "text") == reply


def test_reasoning_that_never_ends_holds_no_answer():
    assert extract_code(f"<think>\n```python\n{SOLVE}\n```", "python", "solve") == ""


PIECES = ["```", "~~~", "python", "\n", "    ", "<think>", "</think>", "def solve(", "SELECT 1", ";", "This is it", "`"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["python", "sql"]))
def test_never_invents_text(reply, language):
    remaining = iter(reply)
    assert all(character in remaining for character in extract_code(reply, language, "solve"))


def test_imports_and_helpers_in_blocks_of_their_own_come_along_if_needed():
    blocks = [
        "import math",
        "import unused",
        "def root(x):\n    return 0",
        "def root(x):\n    return math.sqrt(x)",
        "def solve(x):\n    return root(x)",
        "import math\nprint(solve(input()))",
    ]
    reply = "\nNext:\n".join(f"```python\n{block}\n```" for block in blocks)
    assert extract_code(reply, "python", "solve").rstrip() == "\n".join([blocks[0], *blocks[3:5]])


def fenced(*parts, tag="python"):
    """Text and code in turn."""
    return "\n".join(f"```{tag}\n{part}\n```" if place % 2 else part for place, part in enumerate(parts))


@pytest.mark.parametrize("entry_point", ["solve", None])
@pytest.mark.parametrize(
    "reply",
    [
        fenced("Yours:", DRAFT, "Mine:", SOLVE),
        fenced("", SOLVE, "A common mistake is:", DRAFT),
        fenced("", SOLVE, "Its signature:", 'def solve(x):\n    """Add one."""\n    pass'),
        fenced("", SOLVE, "Tests:", "def test_solve():\n    assert solve(1) == 2"),
        fenced("", SOLVE, "Try it:", "print(solve(1))"),
        f"{DRAFT}\n\nWait, that is off by one.\n\n{SOLVE}",
        f"[THINK]{fenced('', DRAFT)}[/THINK]{SOLVE}",
        f"{fenced('Perhaps', DRAFT)}\nNo.</think>{SOLVE}<end_of_turn>\n{DRAFT}",
        f"{fenced('Perhaps', DRAFT)}\n<answer>\n{fenced('', SOLVE)}\n</answer>",
        f"{fenced('', SOLVE)}\n<answer>2</answer>",
        f"<answer><code>{SOLVE}</code></answer>",
        f"[PYTHON]\n{SOLVE}\n[/PYTHON]",
        f"Here it is: <solution>\n{SOLVE}",
        json.dumps({"why": "it adds", "code": SOLVE}),
        f"{SOLVE}</s>",
    ],
)
def test_takes_the_final_function(reply, entry_point):
    assert extract_code(reply, "python", entry_point).strip("\n") == SOLVE


@pytest.mark.parametrize(
    "reply",
    [
        fenced("", "SELECT name FROM t", "That lacks the filter.", QUERY, tag="sql"),
        fenced("", QUERY.replace(";", " AND n < 5;"), "Too narrow. The final query:", QUERY, tag="sql"),
        fenced("", QUERY, "This part picks the column:", "SELECT name FROM t", tag="sql"),
        fenced("", QUERY, "If you also want the counts:", "SELECT name, n FROM t", tag="sql"),
        fenced("", QUERY, "To verify:", "SELECT * FROM t", tag="sql"),
        f"SELECT 1;\nThat is off. Corrected:\n{QUERY}",
        f"<sql>SELECT 1</sql>\nBetter: <sql>{QUERY}</sql>",
        json.dumps({"sql": QUERY}),
    ],
)
def test_takes_the_final_query(reply):
    assert extract_code(reply, "sql").strip() == QUERY


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "prose",
    [
        "Note: it is right.",
        "this is right, trust me.",
        "I've tested it!",
        "It's right.",
        "Explanation:\n- it adds one",
        "**Why**",
        "Complexity: O(1)",
        "With this, x = 1 gives 2.",
        "`solve` is right.",
        "这个函数是对的。",
        "Эта функция верна.",
    ],
)
@pytest.mark.parametrize(
    ("opening", "code", "language"),
    [
        ("", SOLVE, "python"),
        ("```python\n", SOLVE, "python"),
        ("", "    return x + 1", "python"),
        ("", QUERY, "sql"),
        ("", QUERY[:-1], "sql"),
    ],
)
def test_prose_after_code_is_left_out(opening, code, language, prose, gap):
    assert extract_code(opening + code + gap + prose, language, "solve").rstrip() == code


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        ("return x + 1", "    return x + 1"),
        ("y = x\n    return y + 1\n\nprint(solve(1))", "    y = x\n    return y + 1"),
        ("if x:\n        return 1\n    return 2", "    if x:\n        return 1\n    return 2"),
        ("if x:\n    return 1\nreturn 2", "    if x:\n        return 1\n    return 2"),
        ("for y in x:\n\t\treturn y", "\tfor y in x:\n\t\treturn y"),
        ("```python\nreturn x\n```", "    return x"),
    ],
)
def test_a_body_that_lost_its_indentation_gets_it_back(reply, body):
    assert extract_code(reply, "python", "solve").rstrip() == body


def test_without_an_entry_point_the_steps_are_put_together():
    steps = ["import math", "STEP = 1", "def root(x):\n    return math.sqrt(x)", "def solve(x):\n    return x + STEP"]
    reply = fenced(*(part for step in steps for part in ("Next:", step)))
    assert extract_code(reply, "python").split() == "\n".join(steps).split()


@pytest.mark.parametrize("module", ["difflib", "textwrap", "statistics", "shlex", "html.parser", "string", "calendar"])
def test_real_code_without_a_fence_stays_whole(module):
    source = inspect.getsource(importlib.import_module(module))
    assert until_prose(source, "python") == source


@pytest.mark.parametrize(
    "query",
    [
        "WITH a AS (\nSELECT 1.\n)\n\nSelect name,\n  t.n\n\nFrom t -- It is so.\nWhere s = 'a;\nIt is so.'",
        "INSERT INTO t VALUES (1); -- First.\n\nselect n::text\nfrom t\n\norder by n;",
        "CREATE TRIGGER g AFTER INSERT ON t BEGIN\n  DELETE FROM u;\nEND;",
    ],
)
def test_a_query_without_a_fence_stays_whole(query):
    assert extract_code(query, "sql") == query


def test_the_shared_cases(shared):
    """Each holds one right answer, so the code is checked by its syntax tree or its text and never run."""
    records = read_jsonl(shared / "cases" / "execute.jsonl")
    kinds = ("first-block-not-final", "reasoning-tags-code", "code-wrappers")
    cases = [pair for pair in zip(records[::2], records[1::2], strict=True) if pair[0]["problem_id"].startswith(kinds)]
    assert len(cases) == 15
    for problem, run in cases:
        code = extract_code(run["raw_output"], problem["language"], problem.get("entry_point"))
        if problem["language"] == "sql":
            assert code.strip(";\n") == problem["tests"][0]
        else:
            source = ast.unparse(ast.parse(problem["prompt"] + code if code.startswith(" ") else code))
            assert "2 * x" in source and "x + 2" not in source and source.count("def double") == 1


READS, DOUBLES = "def main():\n    print(2 * int(input()))", "def double(n):\n    return 2 * n"


@pytest.mark.parametrize(
    "blocks",
    [
        [READS, "main()"],
        ["import sys", "def main():\n    print(2 * int(sys.stdin.read()))", "if __name__ == '__main__':\n    main()"],
        [DOUBLES, "print(double(int(input())))"],
        ["n = int(input())", DOUBLES, "print(double(n))"],
        ["n = int(input())", "n *= 2", "print(n)"],
        ["print(int(input()))", "n = int(input())", "print(2 * n)"],
        ["n = int(input())", "print(n)", "print(2 * int(input()))"],
        [f"{READS}\nmain()", "main()\nmain()"],
    ],
)
def test_a_program_for_standard_input_is_joined_from_its_steps(blocks, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("21\n"))
    reply = "".join(f"Next:\n```python\n{block}\n```\n" for block in blocks)
    exec(extract_code(reply, "python"), {"__name__": "__main__"})
    assert capsys.readouterr().out == "42\n"


@pytest.mark.parametrize(("lead", "call"), [("Then", "print(double(3))"), ("For example", "print(double(input()))")])
def test_a_call_that_only_shows_a_function_is_left_out(lead, call):
    reply = f"```python\n{DOUBLES}\n```\n{lead}:\n```python\n{call}\n```"
    assert extract_code(reply, "python").strip() == DOUBLES
