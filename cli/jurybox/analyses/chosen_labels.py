"""Labels that were picked and not drawn at random: find them, and keep only those that make a fair sample.

The analyses are given the kept labels, so no row, table or sentence can quote a figure that the choice has biased.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jurybox.analyses.calls import JudgeCalls, Panel, calls_by_config, panel_of
from jurybox.arrays import Bools, Ints
from jurybox.formatting import counted, joined
from jurybox.records.columns import ABSENT, Coded
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import Items
from jurybox.records.provenance import LeftOut
from jurybox.report.model import Finding, Report, Scope
from jurybox.stats.resampling import generator
from jurybox.stats.selection import Selection, Trait, find_selection, thinned, vote_traits
from jurybox.stats.votes import Votes

NO_FAIR_SAMPLE = "The labelled items differ from the rest, and some kinds of item have too few labels to reweight."
_CHOSEN = "chosen "


@dataclass(frozen=True)
class Choice:
    """How the labels on some judged items were picked, and which of them no figure may count."""

    selection: Selection
    """Its kinds run parallel to those items."""
    withheld: Ints
    """Rows of `Items`."""
    kept: Bools
    """For each of the judged items, whether its label counts."""

    def biases(self, *within: str) -> bool:
        """Whether it can bias a figure of a single 'slice' or 'subject'. A choice by those alone cannot."""
        return not self.selection.fields <= set(within)

    def left_out(self, section: str, what: str) -> LeftOut:
        """The entry for what was withheld, such as 'gold'."""
        reason = "Those items are no random sample. Only an even share of each kind of item counts."
        return LeftOut(section=section, what=_CHOSEN + what, count=len(self.withheld), reason=reason)

    def finding(self, about: tuple[str, Scope], what: str) -> Finding:
        """That the items with `what`, such as 'a gold', are no random sample, and what follows."""
        words = {"votes": "the judges' answers", "subject": "model", "failure": "failed calls"}
        traits = joined(sorted(words.get(field, field) for field in self.selection.fields))
        kept = int(self.kept.sum())
        effect = f"Figures that rest on them use {counted(kept, 'item')}, drawn evenly from every kind."
        return Finding.about(
            about,
            "caution" if kept else "serious",
            f"The items with {what} are not a random sample of the judged ones.",
            f"They differ from the rest by {traits}. "
            + (effect if kept else "Some kinds have too few to reweight, so the judges cannot be set against them."),
            f"Get {what} for a random sample of the items.",
        )


def withholds(report: Report, section: str) -> bool:
    """Whether this analysis of the report left out chosen labels."""
    return any(entry.what.startswith(_CHOSEN) for entry in report.left_out_of(section))


def find_choice(
    items: Items, judged: Ints, labelled: Bools, traits: Sequence[Trait], seed: int, sampled: Bools | None = None
) -> Choice | None:
    """How the labels on the `judged` rows were picked; None if they look random. The rest cover all `items`."""
    known = labelled[judged]
    if known.all() or not known.any():
        return None
    drawn = np.zeros_like(known) if sampled is None else sampled[judged]
    selection = find_selection(known, items.cluster[judged], [trait.take(judged) for trait in traits], drawn)
    if selection is None:
        return None
    kept = thinned(selection.kinds, known, generator(seed, "chosen labels"))
    return Choice(selection, judged[known & ~kept], kept)


def without_labels(dataset: Dataset, withheld: Ints) -> Dataset:
    """The data set as if these rows of its items had no label."""
    label = dataset.items.label.copy()
    label[withheld] = ABSENT
    return replace(dataset, items=Items(**vars(dataset.items) | {"label": label}))


def find_choices(dataset: Dataset, calls: Mapping[str, Sequence[JudgeCalls]], seed: int) -> dict[str, Choice]:
    """For each config whose labels are no random sample of the items of its `Panel`, how they were picked."""
    labelled = dataset.items.label != ABSENT
    if labelled.all() or not labelled.any():
        return {}
    configs = {**calls, **calls_by_config(dataset, of_gate=True)}
    if all(labelled[each.items].all() for judges in configs.values() for each in judges):
        return {}
    panels = [panel_of(dataset, judges) for judges in configs.values()]
    # Configs share their labels, so picking by one config's votes biases every other's figures too.
    traits = list(_traits(dataset, panels))
    found, choices = dict[bytes, Choice | None](), {}
    for panel in panels:
        if (key := panel.items.tobytes()) not in found:
            found[key] = find_choice(dataset.items, panel.items, labelled, traits, seed, dataset.items.sampled)
        if choice := found[key]:
            choices[panel.config] = choice
    return choices


def trait_of(field: str, column: Coded) -> Trait:
    """The items' 'slice' or 'subject', as something by which they could be picked."""
    noun = "model" if field == "subject" else field
    return Trait(field, column.codes, [f"the {noun} is {name}" for name in column.names])


def _traits(dataset: Dataset, panels: Sequence[Panel]) -> Iterator[Trait]:
    items = dataset.items
    yield trait_of("slice", items.slice)
    yield trait_of("subject", items.subject)
    # A failed call's own grade is a label that nobody drew.
    yield Trait("failure", dataset.failed_items.astype(np.int8), ("the model answered", "the model's call failed"))
    for panel in panels:
        if panel.config in items.drawn_for.names:
            is_judged = np.bincount(panel.items, minlength=len(items))
            yield Trait("prompt", is_judged, [f"the prompt {panel.config} {was} used" for was in ("was not", "was")])
        if 0 < panel.labelled < len(panel.items):
            under = f" under {panel.config}" if len(panels) > 1 else ""
            for trait in vote_traits(comparable_votes(dataset, panel), panel.judges):
                codes = np.full(len(items), ABSENT, dtype=np.int8)
                codes[panel.items] = trait.codes
                yield Trait(trait.field, codes, [kind + under for kind in trait.kinds])


def comparable_votes(dataset: Dataset, panel: Panel) -> Votes:
    """The panel's votes without the further calls that only the labelled items got, or only the others.

    More calls disagree more, which would look like a choice of labels.
    """
    labelled = dataset.items.label != ABSENT
    calls = [_levelled(each, dataset.verdicts.verdict, labelled[each.items]) for each in panel.calls]
    unchanged = all(new is old for new, old in zip(calls, panel.calls, strict=True))
    return panel.votes if unchanged else panel_of(dataset, calls).votes


def _levelled(calls: JudgeCalls, verdicts: Ints, labelled: Bools) -> JudgeCalls:
    counts = calls.calls
    if labelled.all() or not labelled.any() or not np.ptp(counts):
        return calls
    fewer, more = sorted(int(np.median(counts[side])) for side in (labelled, ~labelled))
    if fewer == more:
        return calls
    firsts = calls.starts
    kept = np.arange(counts.sum()) - np.repeat(firsts, counts) < fewer
    accepts, rejects, nulls = (
        np.add.reduceat(kept & (calls.of(verdicts) == code), firsts, dtype=np.int64) for code in (1, 0, ABSENT)
    )
    return replace(calls, accepts=accepts, rejects=rejects, nulls=nulls)
