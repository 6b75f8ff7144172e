"""What leads a config in which some items have no label."""

from jurybox.analyses.judges.few_labels import FewLabels, KindLine
from jurybox.analyses.judges.findings import finding, label_command, votes_in_words
from jurybox.formatting import counted, interval, joined, percent
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Row
from jurybox.report.rows import quoted, shown
from jurybox.stats.agreement import SETTLED
from jurybox.stats.assisted import BOUNDS

_TO_BEGIN_WITH = 100
_NOTICEABLE_GAIN = 1.1


def leading(few: FewLabels) -> list[Finding]:
    """These take the place of the answer from the labels alone. With none, that stands."""
    if not few.panel.labelled:
        return [_ceiling(few, few.ceiling)] if few.ceiling and few.curve else []
    answer = [_assisted(few, few.leading)] if few.leading else []
    return [*answer, _chosen(few)] if few.selection else answer


def _ceiling(few: FewLabels, ceiling: Row) -> Finding:
    least, most, needed = few.curve[0], few.curve[-1], few.labels_to_settle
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
    return finding(ceiling, "caution", headline, detail, advice)


def _assisted(few: FewLabels, figure: Row) -> Finding:
    panel = few.panel
    basis = f"From {counted(panel.labelled, 'label')} and the verdicts on all {counted(len(panel.items), 'item')}"
    caveats = "".join(f" {text}" for text in (_worth(few, figure), figure.note) if text)
    if len(panel.judges) == 1:
        headline = f"{panel.judges[0]} is the only judge, and is right on {shown(figure)} of calls."
        advice = "Add another judge's verdicts on the same items to learn whether a vote would help."
        return finding(figure, "info", headline, f"{basis}, accuracy is {quoted(figure)}.{caveats}", advice)
    level, headline, advice = votes_in_words(figure, few.estimates)
    detail = f"{basis}, they have {quoted(figure)} effective votes.{caveats}"
    if (majority := few.assisted[1]).value is not None:
        detail += f" Their majority is right on {quoted(majority)}."
    return finding(figure, level, headline, detail, advice)


def _worth(few: FewLabels, figure: Row) -> str:
    line = next((line for line in few.worth if line.metric == figure.metric), None)
    if line is None:
        return ""
    alone = f"The labels alone give {quoted(few.alone(figure))}"
    if line.worth < _NOTICEABLE_GAIN * line.labels:
        return f"{alone}, so the unlabelled verdicts added nothing here."
    more = line.worth - line.labels
    rounded = round(more, min(0, 2 - len(str(more))))
    return f"{alone}, so the unlabelled verdicts were worth about {counted(rounded, 'more label')}."


def _chosen(few: FewLabels) -> Finding:
    def rate(kind: KindLine) -> float:
        return kind.labelled / kind.items

    def told(kind: KindLine) -> str:
        return f"{kind.labelled:,} of the {counted(kind.items, 'item')} where {kind.kind}"

    by_size = sorted(few.kinds, key=lambda kind: -kind.items)
    most, least = max(by_size, key=lambda kind: kind.labelled * rate(kind)), min(by_size, key=rate)
    detail = f"There are labels on {told(most)}, and on {told(least)}. So figures from the labels alone may be far off."
    # `label` counts the whole sample, and skips what has a label already.
    needed = min(round(_TO_BEGIN_WITH / (1 - few.panel.labelled / len(few.panel.items))), len(few.panel.items))
    command, figure = label_command(needed), few.assisted[0]
    if figure.value is not None and few.selection and few.selection.by_design:
        advice = "Quote the assisted figures, in which the random sample stands for all the items that were not chosen."
    elif figure.value is not None:
        advice = f"Quote the assisted figures, which are reweighted. A random sample needs no assumption: {command}."
    else:
        bare = [kind for kind in by_size if not kind.labelled]
        which = joined([f"where {kind.kind}" for kind in bare], 3) if bare else "of every kind"
        advice = f"Label items {which}. A random sample reaches them: {command}."
        if bare:
            share = percent(sum(kind.items for kind in bare) / len(few.panel.items), 0)
            detail += f" No label stands for {share} of the items.{_bounds(few)}"
    headline = "The labels are not a random sample of the judged items."
    return finding(figure, "caution" if few.leading else "serious", headline, detail, advice)


def _bounds(few: FewLabels) -> str:
    figures = few.assisted[: 2 if len(few.panel.judges) > 1 else 1]
    names = {"assisted.n_eff": "effective votes of", "assisted.majority_accuracy": "a majority accuracy of"}
    bounds = [
        f"{names.get(each.metric, 'an accuracy of')} {interval(each.low, each.high, declaration(each.metric).unit)}"
        for each in figures
        if each.method == BOUNDS
    ]
    return f" That leaves only bounds: {joined(bounds)}." if bounds else ""
