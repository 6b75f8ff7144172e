"""Which problems a ranking rests on, and which models get a rank. None gains a place from what it lacks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from jurybox.arrays import Bools
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.outcomes import Outcomes
from jurybox.stats.ranking import FEWEST_UNITS

LEAST_COVERAGE = 0.9
_LEAST_SHARED = 0.25
"""The ranking's problems must be this share of those that the median model ran."""
TOO_FEW_SHARED = "The models share too few problems to be ranked."


@dataclass(frozen=True)
class Eligibility:
    """Who can be ranked, and on what, among the models that have any grade."""

    problems: int
    """Those that more than half of the models ran, and that some model has a grade on."""
    graded: Mapping[str, int]
    """On how many of them each model has one."""
    unranked: dict[str, str]
    """The models that get no rank, each with the reason."""
    rows: Bools
    """The outcomes that the ranking rests on."""

    @classmethod
    def of(cls, outcomes: Outcomes, subject: Coded) -> "Eligibility":
        """`outcomes` has one row for each problem that a model ran, which is NaN if it has no grade."""
        problem, known = outcomes.units.id.codes, ~np.isnan(outcomes.values) & (subject.codes != ABSENT)
        models = np.unique(subject.codes[known])
        entered = np.isin(subject.codes, models) & np.isin(problem, problem[known])
        ran = np.bincount(problem[entered], minlength=int(problem.max(initial=0)) + 1)
        shared = 2 * ran > len(models)
        size, rows = int(shared.sum()), known & shared[problem]
        own, graded = (
            np.bincount(subject.codes[each], minlength=len(subject.names))[models] for each in (entered, rows)
        )
        counts = {subject.names[code]: count for code, count in zip(models.tolist(), graded.tolist(), strict=True)}
        if counts and size < max(min(FEWEST_UNITS, own.min()), _LEAST_SHARED * np.median(own)):
            return cls(size, counts, dict.fromkeys(counts, TOO_FEW_SHARED), np.zeros_like(rows))
        short = graded < LEAST_COVERAGE * size - 1e-9
        needed = f"of the ranking's {size:,} problems, and a rank takes {LEAST_COVERAGE:.0%}."
        names = (subject.names[code] for code in models[short].tolist())
        unranked = {name: f"It has grades on {counts[name]:,} {needed}" for name in names}
        return cls(size, counts, unranked, rows & ~np.isin(subject.codes, models[short]))
