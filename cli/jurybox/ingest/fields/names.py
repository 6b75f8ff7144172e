"""The names that a field goes by: in any letter case, and as other people call it."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from jurybox.ingest.faults import Unreadable, listed
from jurybox.records.fields import ALIASES, ALL_FIELDS, FIELDS, KINDS, OPINION_KINDS, Unfit

_MAIN_FIELDS = [field for kind in KINDS if kind not in OPINION_KINDS for field in FIELDS[kind].values()]
MAIN_NAMES = frozenset(field.name for field in _MAIN_FIELDS)
"""The fields of runs, problems, verdicts, labels and texts."""
KNOWN_NAMES = frozenset({"id"}).union(
    *((field.name, *field.aliases) for field in _MAIN_FIELDS if field.unfit is Unfit.ERROR)
)
"""Columns that are never a judge's or a model's unless the user says so: those that can only mean their field."""
QUESTIONS = ("question", "prompt", "problem", "query", "instruction", "input")
"""What benchmarks call the prompt, the likeliest first."""
_BY_LETTERS = {name.replace("_", ""): name for name in KNOWN_NAMES | ALL_FIELDS}


@lru_cache(maxsize=4096)
def folded(key: str) -> str:
    """'Item ID', 'itemId' and 'item-id' are all item_id."""
    letters = re.sub(r"[\s_\-\ufeff\u200b]+", "", key).casefold()
    return _BY_LETTERS.get(letters, key.strip().casefold())


class Names:
    """The keys of one record, each either the source of a field or still free."""

    def __init__(self, keys: Sequence[str], constants: Collection[str], fields: frozenset[str]) -> None:
        self.constants = constants
        self.sources = {key: key for key in keys if key in fields}
        self.free = {key: folded(key) for key in keys if key not in fields}
        for field in sorted(fields.intersection(self.free.values())):
            self.adopt(field, (field,))

    def has(self, *fields: str) -> bool:
        """Whether any of these fields has a source."""
        return any(field in self.sources for field in fields)

    def offers(self, field: str) -> bool:
        """Whether the field has a source, or a free key could be one."""
        return self.has(field) or any(name in ALIASES[field] for name in self.free.values())

    def adopt(self, field: str, names: Iterable[str] | None = None) -> None:
        """Read `field` from the one free key among `names`, unless it has a source already."""
        if self.has(field) or (field in self.constants and names != (field,)):
            return
        wanted = tuple(names or ALIASES[field])
        keys = [key for key, name in self.free.items() if name in wanted]
        if len(keys) > 1:
            raise Unreadable(f"could be any of {listed(keys)}", f"Choose one, as in --map {field}={keys[0]}.", field)
        if keys:
            self.sources[field] = keys[0]
            del self.free[keys[0]]

    def name_the_item(self) -> None:
        """Find the item's id, or else the keys of its run."""
        self.adopt("item_id")
        if self.has("item_id"):
            return
        if self.offers("problem_id") and (self.offers("subject") or "subject" in self.constants):
            for field in ("problem_id", "subject", "run_index"):
                self.adopt(field)
        else:
            self.adopt("item_id", ("id", "task_id", "question_id"))


def is_common_name(key: str, field: str) -> bool:
    """Whether the key is the field's own name or one of its aliases, in any spelling."""
    return folded(key) in (field, *ALIASES.get(field, ()))
