"""What every analysis is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from msgspec import structs

from jurybox.analyses.calls import JudgeCalls, calls_by_config
from jurybox.analyses.chosen_labels import find_selections
from jurybox.records.dataset import Dataset
from jurybox.report.model import Section
from jurybox.settings import Settings
from jurybox.stats.resampling import generator
from jurybox.stats.selection import Selection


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
    _sections: dict[str, Section] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def calls(self) -> dict[str, list[JudgeCalls]]:
        return calls_by_config(self.dataset)

    @cached_property
    def judges(self) -> list[JudgeCalls]:
        """Those of every config."""
        return [calls for judges in self.calls.values() for calls in judges]

    @cached_property
    def selections(self) -> dict[str, Selection]:
        """By config, how its labels were chosen. One whose labels look random is absent."""
        return find_selections(self.dataset, self.calls)

    def section(self, name: str) -> Section:
        """What the analysis of this name measured. One analysis may build on another's, whatever their order."""
        if name not in self._sections:
            analysis = next(analysis for analysis in self.analyses if analysis.name == name)
            section = analysis.measure(self)
            findings = [structs.replace(each, section=name) for each in section.findings]
            self._sections[name] = replace(section, findings=findings)
        return self._sections[name]

    def rng(self, *scope: object) -> np.random.Generator:
        """A seeded random stream that belongs to this scope alone."""
        return generator(self.settings.seed, *scope)
