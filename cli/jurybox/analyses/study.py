"""What every analysis is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from msgspec import structs

from jurybox.analyses.calls import JudgeCalls, calls_by_config
from jurybox.analyses.chosen_labels import Choice, find_choices, without_labels
from jurybox.records.dataset import Dataset
from jurybox.report.model import Section
from jurybox.settings import Settings
from jurybox.stats.resampling import generator

_BY_MODEL = ("corrected", "leaderboard")
"""These analyses use labels only within one model. They are given a data set that holds no others."""


class Measuring(Protocol):
    """What a study needs of an analysis."""

    @property
    def name(self) -> str: ...

    def measure(self, study: "Study") -> Section: ...


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    settings: Settings
    analyses: Sequence[Measuring]
    with_excerpts: bool = False
    """Pages will be made, so gather the text that they show. No number may depend on this."""
    _sections: dict[str, Section] = field(default_factory=dict, repr=False)
    _choices: dict[str, Choice] | None = None
    """Those found in the whole data set, for a study that is given only some of its labels."""

    @cached_property
    def calls(self) -> dict[str, list[JudgeCalls]]:
        return calls_by_config(self.dataset)

    @cached_property
    def judges(self) -> list[JudgeCalls]:
        """Those of every config."""
        return [calls for judges in self.calls.values() for calls in judges]

    @cached_property
    def choices(self) -> dict[str, Choice]:
        """By config, how its labels were chosen. One whose labels look random is absent."""
        return self._choices or find_choices(self.dataset, self.calls, self.settings.seed)

    def fair(self, config: str, *within: str) -> Dataset:
        """The data set with only the labels that this config's figures may count: see `Choice.biases`."""
        choice = self.choices.get(config)
        return without_labels(self.dataset, choice.withheld) if choice and choice.biases(*within) else self.dataset

    def lacks_fair_labels(self, config: str) -> bool:
        """Whether the config has labels, and none of them may be counted."""
        return config in self.choices and not self.choices[config].kept.any()

    def _by_model(self) -> "Study":
        choices = (choice for config, choice in self.choices.items() if config in self.calls)
        if withheld := [choice.withheld for choice in choices if choice.biases("subject")]:
            return replace(self, dataset=without_labels(self.dataset, np.concatenate(withheld)), _choices=self.choices)
        return self

    def section(self, name: str) -> Section:
        """What the analysis of this name measured. One analysis may build on another's, whatever their order."""
        if name not in self._sections:
            analysis = next(analysis for analysis in self.analyses if analysis.name == name)
            section = analysis.measure(self._by_model() if name in _BY_MODEL else self)
            findings = [structs.replace(each, section=name) for each in section.findings]
            left_out = [structs.replace(each, section=each.section or name) for each in section.left_out]
            self._sections[name] = replace(section, findings=findings, left_out=left_out)
        return self._sections[name]

    def rng(self, *scope: object) -> np.random.Generator:
        """A seeded random stream that belongs to this scope alone."""
        return generator(self.settings.seed, *scope)
