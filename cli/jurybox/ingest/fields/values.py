"""One value as written, turned into what its field holds. None means absent. Nothing is guessed."""

import ast
import contextlib
import json
import math
import re
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, partial
from types import GenericAlias
from typing import Any, get_args

import msgspec

from jurybox.errors import JuryboxError
from jurybox.ingest import limits
from jurybox.ingest.containers import jsontext
from jurybox.ingest.containers.blocks import Cells, each
from jurybox.ingest.faults import Unreadable, shown
from jurybox.ingest.fields import timestamps
from jurybox.ingest.fields.numbers import Ambiguous, Notation
from jurybox.records import fields
from jurybox.records.fields import LARGEST_INDEX
from jurybox.records.kinds import Answer, AnswerKind
from jurybox.replies.patterns import user_pattern
from jurybox.replies.reasoning import without_reasoning
from jurybox.replies.rulings import Ruling, read_ruling
from jurybox.settings.input import InputSettings

_ACCEPT = "true t yes y pass passed accept accepted correct right approve approved success wahr vrai verdadero ✓"
_REJECT = "false f no n fail failed reject rejected incorrect wrong failure falsch faux falso ✗"
_MISSING = frozenset({"", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "nat", "\\n", "-", "–", "—"})
_SPREADSHEET_DAYS = (25_569, 73_051)
"""Spreadsheets count days. These are the first of 1970 and of 2100."""
_REPLY = re.compile(r"(?:\S+ ){3}|[\n<{。]|\s\S+[.!?]$")
"""What tells a reply from a label such as "partly right"."""
_ANSWERS = {f"{word}{side}": side for side in "ab" for word in ("", "model_", "model ", "response_", "answer_")}
_SIDES = _ANSWERS | dict.fromkeys(("tie", "draw", "equal", "tie (bothbad)", "both_bad"), "tie")
_LANGUAGES = {"python": "python", "python3": "python", "py": "python", "sql": "sql", "sqlite": "sql", "text": "text"}
_NAMES, _NUMBERS = (fields.NAME, fields.CONFIG), (fields.NUMBER, fields.LENGTH, fields.PROBABILITY, fields.POSITIVE)
_ANSWER_KINDS = {kind: kind for kind in get_args(AnswerKind)}


def is_missing(value: Any) -> bool:
    """Whether it is null, NaN, or a word for nothing such as "N/A"."""
    if isinstance(value, str):
        return len(value) < 20 and value.strip().casefold() in _MISSING
    return value is None or (isinstance(value, float) and math.isnan(value))


class Values:
    """Reads the values of one file, with a method for each type of value. Each returns None for an absent one.

    In a table every cell is text, so lists and objects come as JSON text.
    """

    def __init__(self, settings: InputSettings, *, tabular: bool = False) -> None:
        self.settings, self.tabular = settings, tabular
        self.notation = Notation()
        self._field: fields.Field | None = None
        """The one that is being read, whose other numbers may settle a doubt."""
        self.scales: set[tuple[str, str]] = set()
        """Fields in which, with no threshold, a 1 was taken for true ("one") or a higher number was met ("more")."""
        self._own_words: dict[str, bool | None] = {}
        for words, meaning in ((settings.accept, True), (settings.reject, False), (settings.no_ruling, None)):
            for word in words:
                if self._own_words.setdefault(word.strip().casefold(), meaning) is not meaning:
                    raise JuryboxError(f"'{word}' is given two meanings. Keep it in one of accept, reject, no_ruling.")
        usual = dict.fromkeys(_ACCEPT.split(), True) | dict.fromkeys(_REJECT.split(), False)
        self._words = usual | dict.fromkeys(_MISSING | {"abstain"}) | self._own_words
        self._inverts = any(usual.get(word, meaning) is not meaning for word, meaning in self._own_words.items())
        self._pattern = user_pattern(settings.ruling_pattern) if settings.ruling_pattern else None

    def read(self, field: fields.Field, value: Any) -> Any:
        """The value as the field holds it, or None if it is absent. Raises Unreadable if it does not fit.

        Cells give Cells: the very same, if they need no reading.
        """
        if isinstance(value, Cells):
            return self._read_at_once(field, value) or each(partial(self.read, field), value)
        self._field = field
        try:
            return _READERS[field.type](self, value)
        finally:
            self._field = None

    def _read_at_once(self, field: fields.Field, cells: Cells) -> Cells | None:
        """Most columns are as their field holds them, or one step from it, and msgspec checks that quickly."""
        try:
            if field.type in _NAMES and self.tabular and cells.types == {str}:
                cells = Cells(list(map(str.strip, cells.values)), cells.rows, is_text=True)
            elif field.type in _NAMES and type(cells.values[0]) is int and cells.types == {int}:
                cells = Cells(list(map(str, cells.values)), cells.rows, is_text=True)
            elif self.tabular and field.type in _NUMBERS and self.notation.is_usual(field):
                cells = Cells(msgspec.convert(cells.values, list[float], strict=False), cells.rows)
            elif self.tabular:
                return None
            if not cells.is_json:
                return None
            msgspec.convert(cells.values, _column_type(field.type))
            if field.type is fields.TIMESTAMP:
                list(map(timestamps.from_plain, set(cells.values) - {None}))
        except (ValueError, OverflowError):
            return None
        if field.type in _NUMBERS and any(cells.values):
            self.notation.meet(field, next(filter(None, cells.values)))
        return cells

    def name(self, value: Any) -> str | None:
        if isinstance(value, str):
            if len(value) > fields.NAME_CHARACTERS:
                raise Unreadable(f"longer than {fields.NAME_CHARACTERS:,} characters", "Use a shorter id or name.")
            if not value.isascii():
                # Spelt out, lone surrogates still tell two ids apart.
                value = value.encode("utf-8", "backslashreplace").decode()
            return (value.strip() if self.tabular else value) or None
        if is_missing(value):
            return None
        if isinstance(value, int | float) and not isinstance(value, bool):
            return self.name(str(int(value) if isinstance(value, float) and value.is_integer() else value))
        raise Unreadable(f"{shown(value)} cannot be an id or a name", "Use text or a whole number.")

    def number(self, value: Any) -> float | None:
        if is_missing(value):
            return None
        number = self._number_in(value)
        if number is None or not math.isfinite(number):
            raise Unreadable(f"{shown(value)} is not a finite number", "Write a plain number, or leave it empty.")
        return number

    def _number_in(self, value: Any) -> float | None:
        if isinstance(value, int | float):
            if value and self._field and not is_missing(value):
                self.notation.meet(self._field, value)
            return float(value) if abs(value) < 1e308 else math.inf
        if not isinstance(value, str) or len(value) > 100:
            return None
        number = self.notation.read(value, self._field)
        if number and "%" in value and max(self.settings.threshold or 0, self.settings.label_threshold or 0) > 1:
            problem = f"{shown(value)} is read as {number:g}, and the threshold is above 1"
            raise Ambiguous(problem, "Give the threshold as a share, such as 0.5 for 50%.")
        return number

    def index(self, value: Any) -> int | None:
        if is_missing(value):
            return None
        if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,19}\s*", value):
            value = int(value.strip())
        number = value if isinstance(value, int) else self._number_in(value)
        if number is None or isinstance(value, bool) or not 0 <= number <= LARGEST_INDEX or number % 1:
            raise Unreadable(f"{shown(value)} is not a whole number from 0 up", "Number them 0, 1, 2 and so on.")
        return int(number)

    def flag(self, value: Any) -> bool | None:
        """True or false, where a score makes no sense."""
        return self._truth(value, None, "Write true or false, or name your words with --accept and --reject.")

    def label(self, value: Any) -> bool | None:
        remedy = "Write true or false, name your words with --accept and --reject, or give --label-threshold."
        return self._truth(value, self.settings.label_threshold, remedy, "label")

    def ruling(self, value: Any) -> bool | None:
        """True or false, perhaps as a score."""
        remedy = "Say what it means with --accept, --reject or --no-ruling, or give --threshold for a score."
        return self._truth(value, self.settings.threshold, remedy, "verdict")

    def reply(self, value: Any, cut_off: bool) -> Ruling | None:
        """A verdict that is no known word, as a judge's whole reply. None if it is more likely a word to be named."""
        if not isinstance(value, str):
            return None
        if (word := without_reasoning(value).strip(" \n*.!\"'`").casefold()) in self._own_words:
            return Ruling(self._own_words[word])
        if self._inverts:
            # The user has given a usual word another meaning, which the reader would not know.
            return None
        ruling = read_ruling(value, pattern=self._pattern, cut_off=cut_off)
        is_reply = self._pattern is not None or ("verdict" in self.settings.fields and _REPLY.search(value.strip()))
        return ruling if ruling.verdict is not None or is_reply else None

    def passed(self, value: Any) -> bool | None:
        """True or false. A threshold meant for judges must not make 1 a failure, so it applies only if mapped."""
        if "passed" in self.settings.fields:
            return self.ruling(value)
        remedy = "Name your words with --accept and --reject. For a score, --map it and give --threshold."
        return self._truth(value, None, remedy, "passed")

    def _truth(self, value: Any, threshold: float | None, remedy: str, field: str = "") -> bool | None:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str) and (word := value.strip().casefold()) in self._words:
            if self._words[word] and word.isdecimal() and float(word) > 1 and threshold is None:
                self.scales.add((field, "more"))
            return self._words[word]
        number = self._number_in(value)
        if number is not None:
            if number > 1 and threshold is None and self._own_words.get(f"{number:g}", True):
                self.scales.add((field, "more"))
            if f"{number:g}" in self._own_words:
                return self._own_words[f"{number:g}"]
            if math.isnan(number) or is_missing(value):
                return None
            if threshold is not None:
                return number >= threshold
            if number == 1:
                self.scales.add((field, "one"))
            if number in (0, 1):
                return number == 1
        raise Unreadable(f"{shown(value)} is neither true nor false", remedy)

    def text(self, value: Any) -> str | None:
        """Anything but text is kept as its JSON, with keys sorted so that equal objects read the same."""
        if isinstance(value, str):
            return None if self.tabular and not value else value
        return None if is_missing(value) else jsontext.sorted_text(value)

    def output(self, value: Any) -> str | None:
        text = value if isinstance(value, str) else self.text(value)
        if text is not None and len(text) > fields.OUTPUT_CHARACTERS:
            problem = f"{len(text):,} characters long, over the limit of {fields.OUTPUT_CHARACTERS:,}"
            raise Unreadable(problem, "Keep only the answer.")
        return text

    def failure(self, value: Any) -> str | None:
        """An error or a crash. Tools write false, null or nothing when there was none."""
        if not value or is_missing(value) or (self.tabular and str(value).strip().casefold() in ("false", "0")):
            return None
        return self.text(value)

    def timestamp(self, value: Any) -> str | float | None:
        if is_missing(value):
            return None
        with contextlib.suppress(ValueError, OverflowError):
            if isinstance(value, str):
                timestamps.from_iso(value)
                return value
        seconds = timestamps.seconds(value, self.settings.date_order)
        if self.tabular and _SPREADSHEET_DAYS[0] < seconds < _SPREADSHEET_DAYS[1] and (days := self._number_in(value)):
            return round((days - _SPREADSHEET_DAYS[0]) * 86_400)
        if isinstance(value, int | float):
            return value
        try:
            return datetime.fromtimestamp(seconds, UTC).isoformat()
        except (ValueError, OverflowError, OSError):
            raise Unreadable(f"{shown(value)} is out of range", "Check the year.") from None

    def side(self, value: Any) -> str | None:
        """a, b or tie. Numbers are not read: 1 is the first answer in some logs, and the second in others."""
        if isinstance(value, str) and self._words.get(value.strip().casefold(), True) is None:
            return None
        return _choice(value, _SIDES, "Write a, b or tie; for no ruling, null or a word named with --no-ruling.")

    def first(self, value: Any) -> str | None:
        return _choice(value, _ANSWERS, "Write a or b: the answer that was shown first.")

    def probability(self, value: Any) -> float | None:
        if (number := self.number(value)) is not None and not 0 <= number <= 1:
            raise Unreadable(f"{shown(value)} is not from 0 to 1", "Give the probability of the preferred answer.")
        return number

    def length(self, value: Any) -> float | None:
        if (number := self.number(value)) is not None and number < 0:
            raise Unreadable(f"{shown(value)} is below zero", "Give the answer's characters or tokens.")
        return number

    def positive(self, value: Any) -> float | None:
        if (number := self.number(value)) is not None and number <= 0:
            raise Unreadable(f"{shown(value)} is not above zero", "Give a positive number, or leave it empty.")
        return number

    def reference(self, value: Any) -> Answer | list[Answer] | None:
        """One answer or several. "None" is an answer, and in a cell only a list of texts is several."""
        if self.tabular and isinstance(value, str):
            several = self.nested(value)
            is_several = isinstance(several, list) and several and all(isinstance(one, str) for one in several)
            return several if is_several else value or None
        if not isinstance(value, str) and is_missing(value):
            return None
        answers = list(value) if isinstance(value, list | tuple) else [value]
        for answer in answers:
            if not isinstance(answer, Answer) or (isinstance(answer, float) and not math.isfinite(answer)):
                raise Unreadable(f"{shown(answer)} is not an answer", "Give a text or a number, or a list of them.")
        return (answers or None) if isinstance(value, list | tuple) else value

    def stop_reason(self, value: Any) -> str | int | None:
        """A word, or the number of the token at which a server stopped."""
        if value is None or isinstance(value, str | int):
            return None if value == "" else value
        return self.name(value)

    def anything(self, value: Any) -> Any:
        if self.tabular and isinstance(value, str):
            with contextlib.suppress(Unreadable):
                return jsontext.parse(value) if value.strip() else None
        return value

    def nested(self, value: Any) -> Any:
        """A list or an object, which pandas and Python's csv module write into a cell as a Python literal."""
        value = self.anything(value)
        if self.tabular and isinstance(value, str) and value.startswith(("[", "{")) and len(value) <= limits.MEGABYTE:
            failures = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, Unreadable)
            with contextlib.suppress(*failures), warnings.catch_warnings(action="ignore"):
                return jsontext.parse(json.dumps(ast.literal_eval(value)))
        return value

    def result(self, value: Any) -> Any:
        value = self.anything(value)
        jsontext.check_depth(value)
        return jsontext.spell_out_non_finite(value)

    def mapping(self, value: Any) -> dict[str, Any] | None:
        value = self.nested(value)
        if isinstance(value, dict):
            return value
        if is_missing(value):
            return None
        raise Unreadable(f"{shown(value)} is not an object", "Write a JSON object, or rename the field.")

    def sequence(self, value: Any) -> list[Any] | None:
        value = self.nested(value)
        if isinstance(value, list | tuple):
            return list(value)
        if is_missing(value):
            return None
        raise Unreadable(f"{shown(value)} is not a list", "Write a JSON list, or rename the field.")

    def _one_or_many(self, value: Any) -> list[Any] | None:
        value = self.nested(value)
        return [value] if isinstance(value, dict | str) and not is_missing(value) else self.sequence(value)

    def statements(self, value: Any) -> list[str] | None:
        entries = self._one_or_many(value)
        for entry in entries or ():
            if not isinstance(entry, str):
                raise Unreadable(f"holds {shown(entry)}, which is not code", "Write each entry as text.")
        return entries

    def tests(self, value: Any) -> list[str | dict[str, str]] | None:
        entries = self._one_or_many(value)
        return entries and [entry if isinstance(entry, str) else self._stdio_test(entry) for entry in entries]

    def _stdio_test(self, entry: Any) -> dict[str, str]:
        """Contest data sets say `input` and `output`. Any other key might change what the test means."""
        names = {"input": "stdin", "output": "stdout"}
        test = {names.get(key, key): text for key, text in entry.items()} if isinstance(entry, dict) else {}
        if (
            test.keys() not in ({"stdout"}, {"stdin", "stdout"})
            or len(test) != len(entry)
            or not all(isinstance(text, str) for text in test.values())
        ):
            raise Unreadable(
                f"holds {shown(entry)}, which is not code",
                'Write each test as text, or as {"stdin": TEXT, "stdout": TEXT} with no other key.',
            )
        return {"stdin": test.get("stdin", ""), "stdout": test["stdout"]}

    def issues(self, value: Any) -> list[dict[str, Any]] | None:
        return self._objects(value, "claim", ("severity", "location", "claim"))

    def evidence(self, value: Any) -> list[dict[str, Any]] | None:
        entries = self._objects(value, "output", ("command", "output"))
        for entry in entries or ():
            if "exit_code" in entry:
                code = self.number(entry["exit_code"])
                if code is not None and (code % 1 or abs(code) > LARGEST_INDEX):
                    raise Unreadable(f"the exit_code {code:g} is not a whole number", "Give the command's exit status.")
                entry["exit_code"] = None if code is None else int(code)
        return entries

    def _objects(self, value: Any, main: str, texts: tuple[str, ...]) -> list[dict[str, Any]] | None:
        """A list of objects. A bare entry is the object's `main` field."""
        entries = self._one_or_many(value)
        if entries is None:
            return None
        objects = [entry if isinstance(entry, dict) else {main: entry} for entry in entries]
        return [entry | {key: self.text(entry[key]) for key in texts if key in entry} for entry in objects]


@cache
def _column_type(of: fields.ValueType) -> Any:
    return GenericAlias(list, of.plain | None if of.nullable else of.plain)


def _choice(value: Any, choices: dict[str, str], remedy: str) -> str | None:
    if is_missing(value):
        return None
    if isinstance(value, str) and value.strip().casefold() in choices:
        return choices[value.strip().casefold()]
    raise Unreadable(f"{shown(value)} is not known", remedy)


def _one_of(choices: dict[str, str], remedy: str) -> Callable[[Values, Any], str | None]:
    return lambda values, value: _choice(value, choices, remedy)


_READERS: dict[fields.ValueType, Callable[[Values, Any], Any]] = {
    fields.NAME: Values.name,
    fields.CONFIG: Values.name,
    fields.INDEX: Values.index,
    fields.NUMBER: Values.number,
    fields.LENGTH: Values.length,
    fields.PROBABILITY: Values.probability,
    fields.POSITIVE: Values.positive,
    fields.TIMESTAMP: Values.timestamp,
    fields.FLAG: Values.flag,
    fields.PASSED: Values.passed,
    fields.VERDICT: Values.ruling,
    fields.LABEL: Values.label,
    fields.SIDE: Values.side,
    fields.FIRST: Values.first,
    fields.CONTEXT: _one_of({"blind": "blind", "full": "full"}, "Use blind or full, or rename the field."),
    fields.LANGUAGE: _one_of(_LANGUAGES, "Use python, sql or text."),
    fields.ANSWER_KIND: _one_of(_ANSWER_KINDS, f"Use one of {', '.join(_ANSWER_KINDS)}."),
    fields.DIRECTION: _one_of({"higher": "higher", "lower": "lower"}, "Write higher or lower."),
    fields.MEASURE: _one_of({"score": "score", "passed": "passed"}, "Write score or passed."),
    fields.TEXT: Values.text,
    fields.OUTPUT: Values.output,
    fields.FAILURE: Values.failure,
    fields.STOP_REASON: Values.stop_reason,
    fields.REFERENCE: Values.reference,
    fields.STATEMENTS: Values.statements,
    fields.TESTS: Values.tests,
    fields.OBJECT: Values.mapping,
    fields.LIST: Values.sequence,
    fields.ISSUES: Values.issues,
    fields.EVIDENCE: Values.evidence,
    fields.RESULT: Values.result,
    fields.ANYTHING: Values.anything,
}
