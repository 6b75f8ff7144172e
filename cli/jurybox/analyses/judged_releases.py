"""What the pairings of verdicts, preferences and ratings have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from jurybox.report.diff.model import Measured, NotComparableError
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.pairing import NOTHING_SHARED, in_one_numbering
from jurybox.report.diff.releases import Releases
from jurybox.report.model import Report
from jurybox.report.outcomes import Units
from jurybox.stats.differences import Difference

DIFFERENT_JUDGES = "It cannot be paired, and the sides have different judges."


@dataclass(frozen=True)
class Release:
    """One report's judged items, in the diff's names."""

    items: Units
    prompts: Units
    """The items under their problems' ids, which match a model's answers to those of another release."""
    is_chosen: bool
    """The gold or the people's answers are no random sample. Pairing on them would bring their bias back."""


Read = TypeVar("Read", bound=Release)


def read_releases(releases: Releases, read: Callable[[Report, Naming], Read | None]) -> tuple[Read | None, Read | None]:
    """Both sides, with equal ids under equal codes."""
    old, new = releases.read(read)
    if not (old and new):
        return old, new
    items, prompts = in_one_numbering(old.items, new.items), in_one_numbering(old.prompts, new.prompts)
    return replace(old, items=items[0], prompts=prompts[0]), replace(new, items=items[1], prompts=prompts[1])


def items_of_either(old: Release, new: Release) -> Units:
    """A row for each code of `read_releases`. An item that both sides have is in the old side's cluster."""
    clusters = np.zeros(len(old.items.id.names), np.int64)
    clusters[new.items.id.codes] = new.items.cluster + old.items.cluster.max() + 1
    clusters[old.items.id.codes] = old.items.cluster
    return Units.of_items(old.items.id.names, clusters)


def measured(difference: Difference | None, identical: bool, available: int = 0, *, rescored: bool = False) -> Measured:
    """The change in a figure that is no mean, which cannot be compared where it is undefined."""
    if difference is None:
        raise NotComparableError(NOTHING_SHARED)
    return Measured(difference, identical, available, by_new_settings=rescored)
