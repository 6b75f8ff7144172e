"""Compare formulas with math-verify. Its time-out needs a main thread, so it runs in worker processes."""

import importlib.util
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from jurybox.errors import JuryboxError
from jurybox.parallel import Pool, cores
from jurybox.produce.grading.formulas import as_latex

_SECONDS = 5
_DIGITS = 12
_ROUNDED_DIGITS = 4
_EXACT_DIGITS = 30
_BASE = re.compile(r"(?<=[\d)])_\{?(\d+)")
_VARIABLE = re.compile(r"(?<![\\a-zA-Z])(?<!text\{)[a-zA-Z](?![a-zA-Z])")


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


class _Formula(NamedTuple):
    latex: str
    unit: str
    parsed: list[Any]
    """What math-verify made of it: a sympy value, if it could be parsed, and then its text."""


def _compare(question: Question) -> dict[str, Compared]:
    from math_verify import LatexExtractionConfig, parse, verify
    from math_verify.errors import TimeoutException
    from math_verify.utils import timeout

    # math-verify's own rule for units also drops the h of "r^2 h" and the i of "4\mathrm{i}".
    config = LatexExtractionConfig(
        normalization_config=replace(LatexExtractionConfig().normalization_config, units=False)
    )

    def read(formula: str) -> _Formula:
        latex, unit = as_latex(formula)
        parsed = parse(rf"\boxed{{{latex}}}", [config], extraction_mode="first_match", parsing_timeout=_SECONDS)
        return _Formula(latex, unit, list(parsed))

    def matches(wanted: _Formula, given: _Formula) -> bool:
        try:
            is_match = verify(wanted.parsed, given.parsed, timeout_seconds=_SECONDS, raise_on_error=True)
        except TimeoutException:
            raise
        # sympy raises errors of many kinds for things that cannot be compared, such as a set and a matrix.
        except Exception:
            is_match = verify(wanted.parsed, given.parsed, timeout_seconds=_SECONDS)
        return (
            bool(is_match) and not _marks_differ(wanted, given) and not timeout(_SECONDS)(_values_differ)(wanted, given)
        )

    logging.disable()
    references, answers = question
    wanted = [read(reference) for reference in references]
    compared = {}
    for answer in answers:
        given = read(answer)
        canonical, passed = "".join(answer.split()), None
        with suppress(TimeoutException):
            if references:
                passed = answer in references or any(matches(each, given) for each in wanted)
        with suppress(TimeoutException, Exception):
            if given.parsed and "'" not in answer:
                canonical = timeout(_SECONDS)(_canonical)(given.parsed[0])
        compared[answer] = Compared(canonical, passed)
    return compared


def _marks_differ(first: _Formula, second: _Formula) -> bool:
    """What math-verify does not see: primes, the case of variables, symbols of units, and bases.

    The `second` is the answer. It may leave out the reference's base, but may not state another.
    """
    units = {each.unit.replace(".", "").removesuffix("s") or each.unit for each in (first, second)}
    letters = [set(_VARIABLE.findall(each.latex)) for each in (first, second)]
    is_other_case = letters[0] != letters[1] and len({frozenset(map(str.lower, each)) for each in letters}) == 1
    return (
        first.latex.count("'") != second.latex.count("'")
        or not set(_BASE.findall(second.latex)) <= set(_BASE.findall(first.latex))
        or (len(units) == 2 and all(0 < len(unit) <= 2 for unit in units))
        or (is_other_case and len(first.latex.strip("()")) > 1)
    )


def _values_differ(first: _Formula, second: _Formula) -> bool:
    """math-verify rounds to decimal places, which makes all tiny values equal. This compares them relatively."""
    import sympy

    if "%" in first.latex + second.latex or not (first.parsed and second.parsed):
        return False
    parts = [_parts(each.parsed[0]) for each in (first, second)]
    symbols = [{str(symbol) for part in each for symbol in part.free_symbols} for each in parts]
    if len(parts[0]) != len(parts[1]) or symbols[0] != symbols[1]:
        return False
    point = {name: sympy.Rational(13 + 4 * place, 11) for place, name in enumerate(sorted(symbols[0]))}

    def is_near(one: Any, other: Any) -> bool:
        exact = [_exact(each.xreplace({name: point[str(name)] for name in each.free_symbols})) for each in (one, other)]
        if exact[0] == exact[1]:
            return True
        # A decimal may be the rounding of a value that no decimal holds.
        is_endless = any(not (each.is_Rational and 10 ** each.q.bit_length() % each.q == 0) for each in exact)
        digits = _ROUNDED_DIGITS if is_endless and (one.has(sympy.Float) or other.has(sympy.Float)) else _EXACT_DIGITS
        sizes = [abs(each.evalf(2 * _EXACT_DIGITS)) for each in (exact[0] - exact[1], *exact)]
        if not all(size.is_Number and size.is_finite for size in sizes) or sympy.simplify(exact[0] - exact[1]) == 0:
            return True
        return bool(sizes[0] * 10**digits <= max(sizes[1:]))

    return not all(any(is_near(one, other) for other in parts[1 - side]) for side in (0, 1) for one in parts[side])


def _parts(value: Any) -> list[Any]:
    """The expressions that a tuple, a set, an interval, a matrix or a solved equation is made of."""
    import sympy

    if isinstance(value, sympy.MatrixBase):
        return [part for entry in value for part in _parts(entry)]
    if isinstance(value, sympy.Rel):
        return _parts(value.rhs) if value.lhs.is_Symbol and value.rhs.is_number else []
    if isinstance(value, sympy.Expr):
        return [] if value.is_Matrix else [value]
    return [part for each in getattr(value, "args", ()) for part in _parts(each)]


def _exact(value: Any) -> Any:
    import sympy

    return value.xreplace({each: sympy.Rational(str(each)) for each in value.atoms(sympy.Float)}).doit()


def _canonical(value: Any) -> str:
    """math-verify's match is not transitive (10, 10%, 0.1), so answers are grouped by this form instead."""
    import sympy

    if isinstance(value, sympy.Eq) and value.lhs.is_Symbol and value.rhs.is_number:
        value = value.rhs
    if isinstance(value, sympy.Expr) and not value.is_Matrix:
        value = sympy.expand(_exact(value))
        return str(value.evalf(_DIGITS) if value.is_number and not value.is_Rational else value)
    if isinstance(value, sympy.FiniteSet):
        return "{" + ", ".join(sorted(map(_canonical, value.args))) + "}"
    if isinstance(value, sympy.Tuple | sympy.Interval | sympy.Union | sympy.Rel):
        return f"{type(value).__name__}({', '.join(map(_canonical, value.args))})"
    return str(value)
