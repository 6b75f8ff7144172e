"""Compare formulas with math-verify. Its time-out needs a main thread, so it runs in worker processes."""

import importlib.util
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from jurybox.errors import JuryboxError
from jurybox.parallel import Pool, cores

_SECONDS = 5
_DIGITS = 12


class Compared(NamedTuple):
    """A formula's canonical form, and whether it equals a reference."""

    canonical: str
    passed: bool | None
    """None without a reference, or when the comparison ran out of time."""


Question = tuple[Sequence[str], Sequence[str]]
"""A problem's references and its distinct answers."""


def compare_formulas(questions: Sequence[Question], workers: int | None) -> Iterator[dict[str, Compared]]:
    """For each question in turn, what came of each of its answers."""
    if importlib.util.find_spec("math_verify") is None:
        raise JuryboxError(
            "Grading formulas needs math-verify. Install it with: pip install 'jurybox[math]'. "
            "Or give another kind with --answer."
        )
    with closing(Pool(min(workers or cores(), 1 + len(questions) // 50))) as pool:
        for future in [pool.submit(_compare, question) for question in questions]:
            yield future.result()


def _compare(question: Question) -> dict[str, Compared]:
    from math_verify import LatexExtractionConfig, parse, verify
    from math_verify.errors import TimeoutException
    from math_verify.utils import timeout

    def parsed(formula: str) -> list[Any]:
        return list(parse(rf"\boxed{{{formula}}}", [LatexExtractionConfig()], parsing_timeout=_SECONDS))

    logging.disable()
    references, answers = question
    wanted = [parsed(reference) for reference in references]
    compared = {}
    for answer in answers:
        given = parsed(answer)
        canonical, passed = "".join(answer.split()), None
        try:
            canonical = timeout(_SECONDS)(_canonical)(given[0]) if given else canonical
            if answer in references:
                passed = True
            elif references:
                passed = any(verify(each, given, timeout_seconds=_SECONDS, raise_on_error=True) for each in wanted)
        except TimeoutException:
            pass
        # sympy raises errors of many kinds for things that cannot be compared, such as a set and a matrix.
        except Exception:
            passed = any(verify(each, given, timeout_seconds=_SECONDS) for each in wanted) if references else None
        compared[answer] = Compared(canonical, passed)
    return compared


def _canonical(value: Any) -> str:
    """math-verify's match is not transitive (10, 10%, 0.1), so answers are grouped by this form instead."""
    import sympy

    if isinstance(value, sympy.Eq) and value.lhs.is_Symbol and value.rhs.is_number:
        value = value.rhs
    if isinstance(value, sympy.Expr) and not value.is_Matrix:
        decimals = {each: sympy.Rational(str(each)) for each in value.atoms(sympy.Float)}
        value = sympy.expand(value.xreplace(decimals).doit())
        return str(value.evalf(_DIGITS) if value.is_number and not value.is_Rational else value)
    if isinstance(value, sympy.FiniteSet):
        return "{" + ", ".join(sorted(map(_canonical, value.args))) + "}"
    if isinstance(value, sympy.Tuple | sympy.Interval | sympy.Union | sympy.Rel):
        return f"{type(value).__name__}({', '.join(map(_canonical, value.args))})"
    return str(value)
