"""Users' names as file names and anchors, as short labels, and as their author wants them shown."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from markupsafe import escape
from rapidfuzz.distance import Prefix

from jurybox.credentials import masked

_READABLE_LENGTH = 40


def slug(*names: str) -> str:
    """A readable ASCII name that differs for different names, even on a file system that ignores case."""
    readable = re.sub(r"[^a-z0-9]+", "-", masked("-".join(names)).lower())[:_READABLE_LENGTH].strip("-")
    digest = hashlib.sha256(ascii(names).encode()).hexdigest()[:10]
    return f"{readable}-{digest}" if readable else digest


def short_names(names: Sequence[str], length: int) -> dict[str, str]:
    """Labels of about `length` characters that differ wherever the names do, for a chart's axis."""

    def shortened(name: str) -> str:
        name = masked(name) if len(name) > length else name
        if len(name) <= length:
            return name
        # Keep the place where it parts from the name most like it.
        parting = max((Prefix.similarity(name, other) for other in names if other != name), default=0)
        head, rest = length // 3, length - length // 3 - 1
        if parting < length - 1:
            space = name.rfind(" ", max(parting + 1, head), length)
            return f"{name[: length - 1 if space < 0 else space]}…"
        start = min(parting - rest // 2, len(name) - rest)
        return f"{name[:head]}…{name[start : start + rest]}{'…' * (start + rest < len(name))}"

    labels = {name: shortened(name) for name in names}
    uses = Counter(labels.values())
    return {
        name: label if uses[label] == 1 else f"{label} ({place})"
        for place, (name, label) in enumerate(labels.items(), 1)
    }


def wrapped_names(names: Sequence[str], width: int, lines: int) -> dict[str, list[str]]:
    """Each name whole, in lines of at most `width` characters. Only one too long for so many `lines` is shortened."""

    def wrapped(name: str) -> list[str]:
        start = f".{{1,{width - 1}}}"
        at_breaks = re.findall(rf"(?s).{{1,{width}}}$|{start} |{start}[-_/]|.{{{width}}}", name)
        return at_breaks if len(at_breaks) <= lines else re.findall(rf"(?s).{{1,{width}}}", name)

    short = short_names([masked(name) for name in names], width * lines)
    return {name: wrapped(short[masked(name)]) or [name] for name in names}


_NOT_PROSE = re.compile(r"(<(script|style|pre|code)\b.*?</\2>|<[^>]*>)", re.DOTALL)


class DisplayNames:
    """Shows the author's names for subjects, judges and configs, while addresses and data keep the logged ones."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names

    def in_text(self, text: str) -> str:
        """This text with each logged name replaced."""
        return _replaced(text, self._names)

    def in_html(self, page: str) -> str:
        """This page with names replaced outside tags, scripts and code. Every `<` in users' text must be escaped."""
        escaped = {str(escape(logged)): str(escape(shown)) for logged, shown in self._names.items()}
        parts = _NOT_PROSE.split(page)
        prose = (_replaced(part, escaped) for part in parts[::3])
        return "".join(text + tag for text, tag in zip(prose, [*parts[1::3], ""], strict=True))


def _replaced(text: str, names: Mapping[str, str]) -> str:
    """Whole names only: 'gpt-4' is not in 'gpt-4-turbo' or 'gpt-4.1'."""
    if not names:
        return text
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./&#-])(?:{either})(?![\w/-]|\.\w)", lambda match: names[match[0]], text)
