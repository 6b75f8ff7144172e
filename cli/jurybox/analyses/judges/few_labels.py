"""A config in which some items have no label: what the votes alone prove, and what they add to the labels."""

from typing import NamedTuple

import numpy as np

from jurybox.analyses.chosen_labels import comparable_votes
from jurybox.analyses.judges.estimates import Estimates
from jurybox.analyses.study import Study
from jurybox.report.model import Listing, Row, Section
from jurybox.report.rows import published, row
from jurybox.stats import agreement
from jurybox.stats.assisted import assisted, labels_worth
from jurybox.stats.estimate import Estimate

CEILING = "panel.accuracy_ceiling"
LABELS_ALONE = {
    "assisted.n_eff": "panel.n_eff",
    "assisted.majority_accuracy": "panel.majority_accuracy",
    "assisted.accuracy": "judge.accuracy",
}
_LEADING_SHARE = 0.9
"""With more of the items labelled at random, the rest add too little to lead with."""
_CURVE_POINTS = 25
_REWEIGHTED = "Reweighted for chosen labels, which assumes that nothing else guided the choice."


class CurveLine(NamedTuple):
    config: str
    accuracy: float | None
    n_eff: float | None


class WorthLine(NamedTuple):
    config: str
    metric: str
    judge: str | None
    labels: int
    worth: int


class KindLine(NamedTuple):
    config: str
    kind: str
    items: int
    labelled: int


CURVE = Listing("panel_curve", "Effective votes at each supposed accuracy", CurveLine)
WORTH = Listing("assisted_worth", "Labels that would alone give the assisted interval", WorthLine)
KINDS = Listing("chosen_labels", "Chosen labels, by kind of item", KindLine)


class FewLabels:
    def __init__(self, estimates: Estimates, study: Study) -> None:
        self.estimates, self.panel = estimates, estimates.panel
        self.selection = study.selections.get(self.panel.config)
        self.ceiling: Row | None = None
        self.assisted: list[Row] = []
        """Effective votes and the majority where there is a panel, then each judge."""
        self.curve: list[CurveLine] = []
        self.worth: list[WorthLine] = []
        self.kinds: list[KindLine] = []
        if len(self.panel.judges) > 1:
            self._measure_votes_alone()
        if self.panel.labelled:
            self._measure_assisted(study)
        if self.selection:
            kinds = self.selection.kinds
            counts = np.bincount(kinds), np.bincount(kinds, weights=self.panel.votes.labels >= 0).astype(np.int64)
            lines = zip(self.selection.names, *(each.tolist() for each in counts), strict=True)
            self.kinds = [KindLine(self.panel.config, *line) for line in lines]

    @property
    def leading(self) -> Row | None:
        """The assisted figure that answers for this config, if one does."""
        if not self.selection and self.panel.labelled > _LEADING_SHARE * len(self.panel.items):
            return None
        return next((each for each in self.assisted[:1] if each.value is not None), None)

    @property
    def labels_to_settle(self) -> int:
        return agreement.labels_to_settle(self.panel.votes, self.estimates.drop_nulls)

    def alone(self, helped: Row) -> Row:
        metric = LABELS_ALONE[helped.metric]
        return next(each for each in self.estimates.rows if (each.metric, each.scope) == (metric, helped.scope))

    def add_to(self, section: Section) -> None:
        section.metrics += [*filter(None, [self.ceiling]), *self.assisted]
        if self.curve:
            section.add(CURVE, self.curve)
        if self.worth:
            section.add(WORTH, self.worth)
        if self.kinds:
            section.add(KINDS, self.kinds)

    def _measure_votes_alone(self) -> None:
        panel = self.panel
        self.ceiling = row(CEILING, panel.scope(), agreement.accuracy_ceiling(panel.votes, self.estimates.drop_nulls))
        most = self.ceiling.value or 0
        differing = None if panel.labelled or most <= 0.5 else agreement.disagreement(panel.votes)
        if differing is not None:
            judges = int((panel.votes.calls(drop_nulls=True) > 0).any(axis=1).sum())
            self.curve = [
                CurveLine(panel.config, published(share), published(agreement.votes_at(share, judges, differing)))
                for share in np.linspace(0.5, min(most, 1 - 1e-6), _CURVE_POINTS).tolist()
            ]

    def _measure_assisted(self, study: Study) -> None:
        panel, selection = self.panel, self.selection
        found = assisted(
            comparable_votes(study.dataset, panel),
            study.rng("assisted", panel.config),
            drop_nulls=self.estimates.drop_nulls,
            kinds=selection.kinds if selection else None,
        )

        def add(metric: str, estimate: Estimate, judge: str | None = None) -> None:
            if selection and not selection.by_design and estimate.low is not None:
                estimate = estimate.noting(_REWEIGHTED)
            helped = row(metric, panel.scope() if judge is None else panel.scope(judge=judge), estimate)
            self.assisted.append(helped)
            alone = self.alone(helped)
            if not selection and (before := _width(alone)) and (after := _width(helped)):
                worth = min(round(labels_worth(alone.n, before, after)), helped.n)
                self.worth.append(WorthLine(panel.config, metric, judge, alone.n, worth))

        if len(panel.judges) > 1:
            add("assisted.n_eff", found.n_eff)
            add("assisted.majority_accuracy", found.majority)
        for judge, accuracy in zip(panel.judges, found.accuracies, strict=True):
            add("assisted.accuracy", accuracy, judge)


def _width(figure: Row) -> float | None:
    """Votes are inverted, which is the scale of the correlation: on their own, an interval may have no upper end."""
    if figure.value is None or figure.low is None:
        return None
    if figure.metric.endswith("n_eff"):
        return 1 / figure.low - (1 / figure.high if figure.high else 0)
    return None if figure.high is None else figure.high - figure.low
