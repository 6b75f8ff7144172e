"""A config in which some items have no label: what the votes alone prove, and what they add to the labels."""

import numpy as np
from msgspec.structs import replace

from jurybox.analyses.calls import Panel
from jurybox.analyses.chosen_labels import comparable_votes
from jurybox.analyses.judges.declaration import CURVE, KINDS, LABELS_ALONE, WORTH, CurveLine, KindLine, WorthLine
from jurybox.analyses.judges.estimates import Estimates
from jurybox.analyses.judges.findings import label_command, only_judge_finding, votes_finding
from jurybox.analyses.study import Study
from jurybox.formatting import counted, interval, joined, percent
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Row, Section
from jurybox.report.rows import published, quoted, row, shown
from jurybox.stats.agreement import SETTLED, accuracy_ceiling, disagreement, labels_to_settle, votes_at
from jurybox.stats.assisted import BOUNDS, assisted
from jurybox.stats.estimate import Estimate

_LEADING_SHARE = 0.9
"""With more of the items labelled at random, the rest add too little to lead with."""
_CURVE_POINTS = 25
_REWEIGHTED = "Reweighted for chosen labels, which assumes that nothing else guided the choice."
_TO_BEGIN_WITH = 100
_NOTICEABLE_GAIN = 1.1


def add_few_labels(section: Section, few: "FewLabels") -> list[Finding]:
    """Add the figures that use unlabelled items. Return any findings that replace the answer from the labels alone."""
    section.metrics += filter(None, [few.ceiling, *few.assisted])
    if few.curve:
        section.add(CURVE, few.curve)
    if few.worth:
        section.add(WORTH, few.worth)
    if few.kinds:
        section.add(KINDS, few.kinds)
    if not few.panel.labelled:
        return [_ceiling_finding(few, few.ceiling)] if few.ceiling and few.curve else []
    answer = [_assisted_finding(few, few.leading)] if few.leading else []
    return [*answer, _chosen_labels_finding(few)] if few.selection else answer


class FewLabels:
    """The ceiling that the votes put on accuracy, the assisted figures, and where chosen labels fall."""

    def __init__(self, estimates: Estimates, panel: Panel, study: Study) -> None:
        """`panel` has every label. Where those were chosen, `estimates` takes over the reweighted figures."""
        self.estimates, self.panel = estimates, panel
        choice = study.choices.get(panel.config)
        self.selection = choice.selection if choice else None
        self.ceiling: Row | None = None
        self.assisted: list[Row] = []
        """Effective votes and the majority where there is a panel, then each judge."""
        self.curve: list[CurveLine] = []
        self.worth: list[WorthLine] = []
        self.kinds: list[KindLine] = []
        if panel.labelled == len(panel.items):
            return
        if len(self.panel.judges) > 1:
            self._measure_votes_alone()
        if self.panel.labelled:
            self._measure_assisted(study)
        if choice:
            counted_by = (np.ones_like(choice.kept), panel.votes.labels >= 0, choice.kept)
            counts = (np.bincount(choice.selection.kinds, each).astype(np.int64).tolist() for each in counted_by)
            self.kinds = [KindLine(panel.config, *line) for line in zip(choice.selection.names, *counts, strict=True)]
            known = (each for each in self.assisted if each.low is not None)
            estimates.take_over([replace(each, metric=LABELS_ALONE[each.metric]) for each in known])

    @property
    def leading(self) -> Row | None:
        """The assisted figure that answers for this config, if one does."""
        if not self.selection and self.panel.labelled > _LEADING_SHARE * len(self.panel.items):
            return None
        return next((each for each in self.assisted[:1] if each.value is not None), None)

    def alone(self, helped: Row) -> Row:
        """The same figure as this assisted one, from the labelled items alone."""
        (alone,) = self.estimates.view.rows(LABELS_ALONE[helped.metric], sliced=False, **helped.scope)
        return alone

    def _measure_votes_alone(self) -> None:
        panel = self.panel
        ceiling = accuracy_ceiling(panel.votes, self.estimates.drop_nulls)
        self.ceiling = row("panel.accuracy_ceiling", panel.scope(), ceiling)
        most = self.ceiling.value or 0
        differing = None if panel.labelled or most <= 0.5 else disagreement(panel.votes)
        if differing is not None:
            judges = int((panel.votes.calls(drop_nulls=True) > 0).any(axis=1).sum())
            self.curve = [
                CurveLine(panel.config, published(share), published(votes_at(share, judges, differing)))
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
                # An interval narrows with the square root of the labels.
                worth = min(round(alone.n * (before / after) ** 2), helped.n)
                self.worth.append(WorthLine(panel.config, metric, judge, alone.n, worth))

        if len(panel.judges) > 1:
            add("assisted.n_eff", found.n_eff)
            add("assisted.majority_accuracy", found.majority)
        for judge, accuracy in zip(panel.judges, found.accuracies, strict=True):
            add("assisted.accuracy", accuracy, judge)


def _width(figure: Row) -> float | None:
    """The width of its interval. That of votes is taken on their inverse, which is linear in the correlation."""
    if figure.value is None or figure.low is None:
        return None
    if figure.metric.endswith("n_eff"):
        return 1 / figure.low - (1 / figure.high if figure.high else 0)
    return None if figure.high is None else figure.high - figure.low


def _ceiling_finding(few: FewLabels, ceiling: Row) -> Finding:
    least, most = few.curve[0], few.curve[-1]
    needed = labels_to_settle(few.panel.votes, few.estimates.drop_nulls)
    detail = (
        f"If the larger side is right on every item, their mean accuracy is {quoted(ceiling)}. "
        "It can be far lower: judges that agree can be wrong together. "
        f"The {len(few.panel.judges)} judges are worth roughly {most.n_eff:.1f} independent votes at that "
        f"ceiling, and {least.n_eff:.1f} if they are right half the time."
    )
    advice = (
        f"About {needed:,} random labels would give their mean accuracy to within {100 * SETTLED:.0f} points, "
        f"and with it the votes: {label_command(needed)}."
    )
    headline = f"Without labels, the votes show only that the judges' mean accuracy is at most {shown(ceiling)}."
    return Finding.about(ceiling, "caution", headline, detail, advice)


def _assisted_finding(few: FewLabels, figure: Row) -> Finding:
    panel = few.panel
    basis = f"From {counted(panel.labelled, 'label')} and the verdicts on all {counted(len(panel.items), 'item')}"
    caveats = "".join(f" {text}" for text in (_worth_in_words(few, figure), figure.note) if text)
    if len(panel.judges) == 1:
        return only_judge_finding(figure, f"{basis}, accuracy is {quoted(figure)}.{caveats}")
    detail = f"{basis}, they have {quoted(figure)} effective votes.{caveats}"
    if (majority := few.assisted[1]).value is not None:
        detail += f" Their majority is right on {quoted(majority)}."
    return votes_finding(figure, few.estimates, detail)


def _worth_in_words(few: FewLabels, figure: Row) -> str:
    line = next((line for line in few.worth if line.metric == figure.metric), None)
    if line is None:
        return ""
    alone = f"The labels alone give {quoted(few.alone(figure))}"
    if line.worth < _NOTICEABLE_GAIN * line.labels:
        return f"{alone}, so the unlabelled verdicts added nothing here."
    more = line.worth - line.labels
    rounded = round(more, min(0, 2 - len(str(more))))
    return f"{alone}, so the unlabelled verdicts were worth about {counted(rounded, 'more label')}."


def _chosen_labels_finding(few: FewLabels) -> Finding:
    def rate(kind: KindLine) -> float:
        return kind.labelled / kind.items

    def labels_in(kind: KindLine) -> str:
        return f"{kind.labelled:,} of the {counted(kind.items, 'item')} where {kind.kind}"

    by_size = sorted(few.kinds, key=lambda kind: -kind.items)
    most, least = max(by_size, key=lambda kind: kind.labelled * rate(kind)), min(by_size, key=rate)
    detail = f"There are labels on {labels_in(most)}, and on {labels_in(least)}."
    kept = few.estimates.panel.labelled
    detail += f" Figures that cannot be reweighted use {counted(kept, 'label')}, drawn evenly." if kept else ""
    # `label` counts the whole sample, and skips what has a label already.
    needed = min(round(_TO_BEGIN_WITH / (1 - few.panel.labelled / len(few.panel.items))), len(few.panel.items))
    command, figure = label_command(needed), few.assisted[0]
    if figure.value is not None and few.selection and few.selection.by_design:
        advice = "Nothing more is needed: the random sample stands for all the items that were not chosen."
    elif figure.value is not None:
        advice = f"The figures are reweighted. A random sample needs no assumption: {command}."
    else:
        bare = [kind for kind in by_size if not kind.labelled]
        which = joined([f"where {kind.kind}" for kind in bare], 3) if bare else "of every kind"
        advice = f"Label items {which}. A random sample reaches them: {command}."
        if bare:
            share = percent(sum(kind.items for kind in bare) / len(few.panel.items), 0)
            detail += f" No label stands for {share} of the items, so what rests on labels has no value."
            detail += _bounds_in_words(few)
    headline = "The labels are not a random sample of the judged items."
    return Finding.about(figure, "caution" if few.leading else "serious", headline, detail, advice)


def _bounds_in_words(few: FewLabels) -> str:
    figures = few.assisted[: 2 if len(few.panel.judges) > 1 else 1]
    names = {"assisted.n_eff": "effective votes of", "assisted.majority_accuracy": "a majority accuracy of"}
    bounds = [
        f"{names.get(each.metric, 'an accuracy of')} {interval(each.low, each.high, declaration(each.metric).unit)}"
        for each in figures
        if each.method == BOUNDS
    ]
    return f" The bounds are {joined(bounds)}." if bounds else ""
