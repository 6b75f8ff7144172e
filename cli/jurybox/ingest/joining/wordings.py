"""Tell another wording of a question from another question.

A template and its examples can outweigh the question many times, so likeness of whole prompts says nothing. What the
prompts of many ids have in common is taken for template, and the rest is compared.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"[\u2e80-\u9fff]|\w+|\S")
"""Chinese and Japanese have no spaces, so each of their characters is a word."""
_CHARACTERS_COMPARED = 4_000
"""From a prompt's end, where its question is."""
_LINES_COMPARED = 30
_SHARE_OF_TEMPLATE = 0.1
_FEWEST_PAIRS = 5
_TIMES_CHANCE = 3

_Phrase = tuple[str, ...]


class _Word(NamedTuple):
    text: str
    line: int
    phrases: tuple[_Phrase, ...]
    """The runs of three tokens that hold it."""


class _Question(NamedTuple):
    """A prompt less its template."""

    words: list[_Word]
    last_words: list[_Word]
    """Those of `last_line`."""
    last_line: str
    """The last line that is no part of the template. Examples come before it."""
    phrases: set[_Phrase]


class Wordings:
    """Compares prompts, given a sample of the prompts of each of many ids."""

    def __init__(self, prompts_by_id: Sequence[Sequence[str]]) -> None:
        phrases: Counter[_Phrase] = Counter()
        endings: Counter[_Phrase] = Counter()
        for prompts in prompts_by_id:
            each = [_lines(prompt) for prompt in prompts]
            phrases.update({phrase for lines in each for word in _words(lines) for phrase in word.phrases})
            endings.update({ending for lines in each for ending in _endings(lines)})
        # Each shuffle may put a question under one more id, and that does not make it a template.
        shuffles = min(max(map(len, prompts_by_id)), len(prompts_by_id) - 1)
        least = max(2, shuffles + 1, _SHARE_OF_TEMPLATE * len(prompts_by_id))
        self._template, self._usual_endings = (
            {part for part, ids in counts.items() if ids >= least} for counts in (phrases, endings)
        )
        self._question = lru_cache(maxsize=256)(self._without_template)
        self._are_paraphrases = False
        firsts = (sorted(set(self.groups(prompts).values())) for prompts in prompts_by_id)
        self._are_paraphrases = _share_their_topics([each[:2] for each in firsts if len(each) > 1])

    def ask_the_same(self, one: str, other: str) -> bool:
        """False only if both prompts have words of their own, and most of each one's are missing from the other."""
        if self._are_paraphrases:
            return True
        a, b = self._question(one), self._question(other)
        if a.last_line == b.last_line or not (a.words and b.words):
            return True
        return any(
            _is_mostly_in(words, there) for here, there in ((a, b), (b, a)) for words in (here.words, here.last_words)
        )

    def groups(self, prompts: Iterable[str]) -> dict[str, str]:
        """For each prompt, the first in sorted order of those that ask the same."""
        firsts: list[str] = []
        found = {}
        for prompt in sorted(set(prompts)):
            found[prompt] = next((first for first in firsts if self.ask_the_same(first, prompt)), prompt)
            if found[prompt] == prompt:
                firsts.append(prompt)
        return found

    def _without_template(self, prompt: str) -> _Question:
        lines = _lines(prompt)
        usual = sum(ending in self._usual_endings for ending in _endings(lines))
        last, words = max(len(lines) - 1 - usual, 0), list(_words(lines))
        own = [word for word in words if word.text.isalnum() and self._template.isdisjoint(word.phrases)]
        phrases = {phrase for word in words for phrase in word.phrases}
        return _Question(own, [word for word in own if word.line == last], lines[last], phrases)


def _share_their_topics(pairs: Sequence[Sequence[str]]) -> bool:
    """Whether unlike prompts of one id mostly share rare words, and far more of them than those of two ids do."""
    if len(pairs) < _FEWEST_PAIRS:
        return False
    ones, others = (
        [{word.text for word in _words(_lines(pair[side])) if word.text.isalpha()} for pair in pairs] for side in (0, 1)
    )
    prompts = Counter(word for words in (*ones, *others) for word in words)
    rare = {word for word, count in prompts.items() if count == 2}
    within, across = (
        [len(one & other & rare) for one, other in zip(ones, others[shift:] + others[:shift], strict=True)]
        for shift in (0, 1)
    )
    return 2 * sum(map(bool, within)) > len(pairs) and sum(within) > _TIMES_CHANCE * sum(across)


def _lines(prompt: str) -> list[str]:
    return [line.strip() for line in prompt[-_CHARACTERS_COMPARED:].casefold().splitlines() if line.strip()] or [""]


def _endings(lines: list[str]) -> Iterator[_Phrase]:
    return (tuple(lines[-size:]) for size in range(1, min(len(lines), _LINES_COMPARED) + 1))


def _words(lines: list[str]) -> Iterator[_Word]:
    for number, line in enumerate(lines):
        tokens = ["", "", *_TOKEN.findall(line), "", ""]
        phrases = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
        for place, token in enumerate(tokens[2:-2]):
            yield _Word(token, number, tuple(phrases[place : place + 3]))


def _is_mostly_in(words: list[_Word], other: _Question) -> bool:
    """A number counts only among the same neighbours, as unrelated questions are often numbered alike."""
    theirs = {word.text for word in other.words if not word.text.isdecimal()}
    return 2 * sum(word.text in theirs or not other.phrases.isdisjoint(word.phrases) for word in words) > len(words)
