"""A report's title where the settings give none. It rests only on what the digest covers, so on no folder's name."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from jurybox.credentials import masked
from jurybox.formatting import counted, joined
from jurybox.records.dataset import Dataset

_SAYS_NOTHING = re.compile(
    r"(answer|battle|completion|eval|evaluation|generation|input|item|judge?ment|label|log|output|pair|prediction"
    r"|preference|problem|question|rating|record|release|report|response|result|run|sample|score|test|verdict)s?"
    r"|all|data|final|new|old|stdin|v?\d*|.",
    re.IGNORECASE,
)
_ENDINGS = re.compile(r"(\.[A-Za-z][A-Za-z_]+)+$")
_LONGEST = 80


def default_title(dataset: Dataset, counts: Mapping[str, int]) -> str:
    """The one task's name, else the name that the input files share, else what the data holds."""
    tasks = dataset.runs.task.names
    name = tasks[0] if len(tasks) == 1 else _shared_name([file.name for file in dataset.inputs])
    return masked(name if 0 < len(name) <= _LONGEST else _contents(dataset, counts))


def _shared_name(files: Sequence[str]) -> str:
    """The words that the files' names start with, less those that any log might be called."""
    names = [words for file in files if (words := _own_words(file))]
    shared = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return "".join(words[0] for words in shared)[1:]


def _own_words(file: str) -> list[str]:
    """Each word behind its separator. A number belongs to the word before it, as in 'gpt-4'."""
    words = re.findall(r"[-_ ][^-_ ]+", " " + _ENDINGS.sub("", PurePosixPath(file).name))
    kept, follows = [], False
    for word in words:
        follows = follows if word[1:].isdigit() else not _SAYS_NOTHING.fullmatch(word[1:])
        kept += [word] * follows
    return [f" {kept[0][1:]}", *kept[1:]] if kept else []


def _contents(dataset: Dataset, counts: Mapping[str, int]) -> str:
    """Such as '3 models on 66 problems'."""

    def who(names: Sequence[str], noun: str) -> str:
        return joined(names) if len(names) <= 2 and len(joined(names)) <= _LONGEST else counted(len(names), noun)

    runs = dataset.runs
    if len(runs):
        size = counted(tasks, "task") if (tasks := len(runs.task.names)) > 1 else counted(counts["problems"], "problem")
        return f"{who(runs.subject.names, 'model')} on {size}"
    for calls, count, noun in (
        (dataset.verdicts, counts["items"], "item"),
        (dataset.preferences, counts.get("pairs", 0), "pair"),
        (dataset.ratings, counts.get("rated_items", 0), "rated item"),
    ):
        if len(calls):
            judges = calls.judge.among(~calls.human)
            return f"{who(judges, 'judge') if judges else 'People'} on {counted(count, noun)}"
    return "Reliability report"
