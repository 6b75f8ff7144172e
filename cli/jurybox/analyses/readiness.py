"""What a data set holds and which analyses it can feed, without running them."""

from collections.abc import Sequence

import numpy as np

from jurybox.analyses import ANALYSES
from jurybox.analyses.calls import calls_by_config
from jurybox.analyses.contract import Readiness
from jurybox.analyses.study import Study
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import Judgements
from jurybox.settings import Settings

_NAMES_SHOWN = 8


def summary(dataset: Dataset) -> list[str]:
    """The lines in which `check` counts the runs, verdicts, preferences and ratings that were read."""
    runs, configs = dataset.runs, calls_by_config(dataset)
    lines = []
    if len(runs):
        failed = f" ({int(runs.failed.sum()):,} failed)" if runs.failed.any() else ""
        problems = counted(len(runs.problem.names), "problem")
        lines.append(f"{counted(len(runs), 'run')}{failed} of {problems} by {_named('subject', runs.subject.names)}")
    if judges := [calls for config in configs.values() for calls in config]:
        items = np.unique(np.concatenate([calls.items for calls in judges]))
        verdicts = sum(calls.all_rows.stop - calls.all_rows.start for calls in judges)
        labelled = int((dataset.items.label[items] != ABSENT).sum())
        lines.append(f"{counted(verdicts, 'verdict')} on {counted(len(items), 'item')}, {labelled:,} of them labelled")
        lines.append(_named("judge", sorted({calls.judge for calls in judges})))
        lines.append(_named("config", list(configs)))
    lines += _of_opinions(dataset.preferences, "preference", "pair")
    return lines + _of_opinions(dataset.ratings, "rating", "item")


def _of_opinions(opinions: Judgements, noun: str, item_noun: str) -> list[str]:
    if not len(opinions):
        return []
    judges, people = opinions.judge.among(~opinions.human), opinions.judge.among(opinions.human)
    by = [_named("judge", judges)] * bool(judges) + [counted(len(people), "person", "people")] * bool(people)
    items = counted(int(np.count_nonzero(np.bincount(opinions.item))), item_noun)
    return [f"{counted(len(opinions), noun)} on {items} by {' and '.join(by[::-1])}"]


def _named(noun: str, names: Sequence[str]) -> str:
    return f"{counted(len(names), noun)}: {', '.join(names[:_NAMES_SHOWN])}{', ...' * (len(names) > _NAMES_SHOWN)}"


def readiness(dataset: Dataset, settings: Settings) -> list[Readiness]:
    """For each figure that a report can give, whether these records suffice, and what is missing if not."""
    study = Study(dataset, settings, ANALYSES)
    return [line for analysis in ANALYSES for line in analysis.computing().readiness(study)]
