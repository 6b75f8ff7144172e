"""Show the author's names for subjects, judges and configs, while addresses and data keep the logged ones."""

import re
from collections.abc import Mapping

from markupsafe import escape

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
