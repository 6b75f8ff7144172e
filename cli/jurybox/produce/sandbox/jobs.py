"""Put a problem together with an answer's code, or with stand-ins for it, as a job for the sandbox."""

import functools
import re
import sys
import textwrap
from typing import Any

from jurybox.code.extract import defines, extract_code, is_body
from jurybox.code.tokens import orders_rows, pieces_of, without_comments
from jurybox.errors import JuryboxError
from jurybox.produce.sandbox.process import Piece, compile_quietly, piece
from jurybox.produce.sandbox.python_tests import free_names, observed_tests, vacuous_check
from jurybox.records.kinds import Problem, StdioTest

_CLAUSE = re.compile(r"[();,]|\b(?:order\s+by|limit|offset)\b", re.IGNORECASE)
_WRITES = re.compile(r"\b(?:insert|update|delete|replace|create|drop|alter|vacuum|analyze|reindex)\b", re.IGNORECASE)
_READS_CLOCK = re.compile(
    r"""['"]now['"]|\bcurrent_(?:date|time)|(?:date|time|julianday|unixepoch)\s*\(\s*(?:'[^']{0,80}'\s*)?\)""",
    re.IGNORECASE,
)
_POOLS = ("multiprocessing", "concurrent")
_TRIAL_COPIES = 8
"""One for each stand-in. It sets only the deadline."""


class NoCode(Exception):
    """The reply holds nothing to run."""


def language_of(problem: Problem) -> str:
    """The problem's language. One that names none is Python if it has anything to run code against, else text."""
    return problem.language or ("python" if problem.tests or problem.probes or problem.entry_point else "text")


def code_of(problem: Problem, reply: str) -> str:
    """The code in a reply."""
    return extract_code(reply, language_of(problem), problem.entry_point).rstrip()


def make_job(problem: Problem, code: str, *, precompiled: bool, seeded: bool, now: str) -> dict[str, Any]:
    """The job that runs an answer. Raises NoCode or SyntaxError for one that needs no sandbox to be seen to fail."""
    job = steps_of(problem, precompiled)
    if language_of(problem) == "sql":
        if not without_comments(code, "sql").strip("; \t\n"):
            raise NoCode
        answer = {"code": code, "ordered": orders_rows(code), "copies": 1 + len(job["references"])}
        return job | answer | _preparations(problem, [code], seeded, now)
    if not code:
        raise NoCode
    sources = sources_of(problem, code)
    answer = {"code": [piece(source, "answer", precompiled) for source in sources], "copies": len(job["stdio"])}
    return job | answer | _preparations(problem, sources, seeded, now)


def make_trial(problem: Problem, *, precompiled: bool, now: str) -> dict[str, Any]:
    """A job without an answer, in which the sandbox puts stand-ins in its place."""
    job: dict[str, Any] = steps_of(problem, precompiled) | {"copies": _TRIAL_COPIES}
    if language_of(problem) == "sql":
        job["copies"] += len(job["references"])
        return job | {"probes": []} | _preparations(problem, [], True, now)
    opening = _completed(_prompt_code(problem.prompt, problem.entry_point) or "") or ""
    free = free_names(_python_statements(problem))
    modules = [name for name in free if name in sys.stdlib_module_names]
    if problem.entry_point:
        asked_for, unbound = re.findall(r"\w+", problem.entry_point)[:1], []
    else:
        asked_for, unbound = re.findall(r"(?m)^def (\w+)", opening)[-1:], free
    stand_ins = {"asked_for": asked_for, "unbound": unbound, "modules": modules}
    prompt = [piece(opening, "answer", precompiled)]
    return job | stand_ins | {"prompt": prompt} | _preparations(problem, [opening], True, now)


def vacuous_test(problem: Problem) -> str | None:
    """A check that can be seen never to fail without running it, with the remedy."""
    return vacuous_check(_python_statements(problem), problem.entry_point)


def _preparations(problem: Problem, sources: list[str], seeded: bool, now: str) -> dict[str, Any]:
    """What the sandbox prepares only for code that mentions it, since each takes longer than most programs."""
    own = "\n".join([problem.setup or "", *_statements(problem), *problem.probes])
    everything = "\n".join([own, *sources])
    # Tests that draw their own inputs must draw the same ones for every answer.
    drawing = everything if seeded else own
    if language_of(problem) == "sql":
        return {"seed": "random" in drawing.lower(), "now": now if _READS_CLOCK.search(everything) else None}
    return {
        "seed": "random" in drawing,
        "pools": any(name in everything for name in _POOLS),
        "runners": ["unittest"] * ("unittest" in everything) + ["doctest"] * ("doctest" in own),
    }


def _statements(problem: Problem) -> list[str]:
    return [test for test in problem.tests if isinstance(test, str)]


def _python_statements(problem: Problem) -> list[str]:
    if language_of(problem) == "sql":
        return [test.strip() for test in _statements(problem) if test.lstrip().startswith("assert")]
    return [test if _compiles(test) else textwrap.dedent(test) for test in _statements(problem)]


@functools.lru_cache(maxsize=64)
def steps_of(problem: Problem, precompiled: bool) -> dict[str, Any]:
    """The part of a job that all answers share. Raises JuryboxError if the problem's own code is not valid."""
    setup = problem.setup or ""

    def checked(field: str, source: str, mode: str = "exec") -> Piece:
        try:
            compile_quietly(source, field, mode)
        except SyntaxError as error:
            shown = textwrap.shorten(source, 80)
            raise JuryboxError(
                f"problem '{problem.problem_id}': field '{field}': {shown!r} is not a Python "
                f"{'expression' if mode == 'eval' else 'statement'}: {error.msg}. "
                "Mend it, or set the problem's language."
            ) from None
        return piece(source, field, precompiled, mode)

    tests = _python_statements(problem)
    stdio = [test for test in problem.tests if isinstance(test, StdioTest)]
    if language_of(problem) == "sql":
        if stdio:
            raise JuryboxError(
                f"problem '{problem.problem_id}': field 'tests': SQL has no standard input. "
                "Give a reference query, or set the problem's language to python."
            )
        return {
            "setup": setup,
            "assertions": [checked("tests", test) for test in tests],
            "references": [
                {"script": test, "ordering": _ordering(test), "writes": bool(_WRITES.search(test))}
                for test in _statements(problem)
                if test.strip() not in tests
            ],
            "probes": [(probe, orders_rows(probe)) for probe in problem.probes],
        }
    for test in tests:
        checked("tests", test)
    return {
        "entry_point": problem.entry_point,
        "stdio": [(test.stdin.encode(errors="replace"), test.stdout) for test in stdio],
        "setup": [checked("setup", setup)] if setup else [],
        "tests": [piece(test, "tests", precompiled) for test in observed_tests(tests, problem.entry_point)],
        "probes": [checked("probes", probe.strip(), "eval") for probe in problem.probes],
    }


def _ordering(script: str) -> tuple[str, str] | None:
    """If the last query orders its rows: that query up to the end of its ORDER BY, and its offset."""
    if not orders_rows(script):
        return None
    script = without_comments(script, "sql") + "\n;"
    masked = "".join("_" * len(part) if index % 2 else part for index, part in enumerate(pieces_of(script, "sql")))
    depth, start, ordering = 0, 0, None
    clauses: dict[str, re.Match[str]] = {}
    for match in _CLAUSE.finditer(masked):
        word = match[0].lower().split()[0]
        depth += (word == "(") - (word == ")")
        if word == ";":
            if "order" in clauses:
                limit, offset = clauses.get("limit", match), "0"
                if "offset" in clauses:
                    offset = script[clauses["offset"].end() : match.start()]
                elif "," in clauses:
                    offset = script[limit.end() : clauses[","].start()]
                ordering = script[start : limit.start()], offset
            start, clauses = match.end(), {}
        elif depth == 0 and (word in ("order", "limit") or "limit" in clauses):
            clauses[word] = match
    return ordering or ("", "0")


def sources_of(problem: Problem, code: str) -> list[str]:
    """The code with what it needs of the prompt: all of it for a bare body, else its imports and helpers."""
    opening, entry_point = _prompt_code(problem.prompt, problem.entry_point), problem.entry_point
    if opening is None:
        return [textwrap.dedent(code) if is_body(code) else code]
    if is_body(code):
        return [opening + ("" if opening.endswith("\n") or code.startswith("\n") else "\n") + code]
    if entry_point and not defines(code, entry_point) and _compiles(opening + code):
        return [opening + code]
    return [_completed(opening) or "", code]


@functools.lru_cache(maxsize=64)
def _prompt_code(prompt: str, entry_point: str | None) -> str | None:
    """The unfinished function that a prompt is or quotes, if any."""
    for text in (prompt, extract_code(prompt, "python", entry_point)):
        if (defines(text, entry_point) if entry_point else "def " in text) and _completed(text):
            return text
    return None


@functools.lru_cache(maxsize=64)
def _completed(opening: str) -> str | None:
    return next(filter(_compiles, (opening, f"{opening}\n        pass")), None)


def _compiles(source: str) -> bool:
    try:
        compile_quietly(source, "answer")
    except SyntaxError:
        return False
    return True
