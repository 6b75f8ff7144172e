"""People's yes-or-no verdicts: how far they agree, and whether a judge can stand in for one of them."""

from typing import NamedTuple

import numpy as np

from jurybox.analyses.calls import JudgeCalls
from jurybox.analyses.judges.declaration import PanelSettings
from jurybox.analyses.stand_in import worded
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.report.model import Finding, Listing, Row, Section
from jurybox.report.rows import published, quoted, row, shown
from jurybox.stats.ceiling import Marks, People, StandIn

ALPHA, ADVANTAGE = "panel.human_alpha", "judge.advantage"
_CONSTANTS = ("no", "yes")


class StandInLine(NamedTuple):
    config: str
    judge: str
    stands_in: str
    """'yes', 'no' or 'cannot tell'."""
    people: int
    matched: int
    """The people whose lead over the judge is shown to be under the margin."""
    constant_advantage: float | None


STAND_INS = Listing("judge_stand_ins", "Whether each judge can stand in for a person", StandInLine)


def add_people(section: Section, study: Study) -> None:
    """People serve every config. Planted defects are left out, as everywhere on this page."""
    verdicts, items = study.dataset.verdicts, study.dataset.items
    if not verdicts.human.any():
        return

    def ordinary(rows: Ints, human: bool) -> Ints:
        return rows.compress((verdicts.human[rows] == human) & ~items.planted[verdicts.item[rows]])

    def marks(rows: Ints) -> Marks:
        return Marks.of_choices(verdicts.item[rows], verdicts.judge.codes[rows], verdicts.verdict[rows], 2)

    theirs = [ordinary(calls.rows, True) for calls in study.judges]
    if not sum(map(len, theirs)):
        return
    people, margin = (
        People(marks(np.concatenate(theirs)), items.cluster),
        study.settings.of(PanelSettings).stand_in_margin,
    )
    alpha = row(ALPHA, {}, people.alpha)
    section.metrics.append(alpha)
    section.findings.append(_agreement(alpha, people))
    tried = [
        (calls, people.stand_in(marks(rows), margin))
        for calls in study.judges
        if alpha.n and len(rows := ordinary(calls.rows, False))
    ]
    tried.sort(key=lambda each: (each[1].answer != "yes", -(each[1].advantage.value or 0)))
    for place, (calls, result) in enumerate(tried):
        _add_judge(section, calls, result, margin, len(study.calls) > 1, leads=place == 0 and not people.hardly_agree)


def _agreement(alpha: Row, people: People) -> Finding:
    headline, advice = f"The people agree with each other at an alpha of {shown(alpha)}.", ""
    detail = f"Krippendorff's alpha among them is {quoted(alpha)}; 0 is chance and 1 is full agreement."
    if alpha.value is None:
        headline, detail = "How far the people agree cannot be measured.", alpha.note or ""
        advice = "Have two or more people rule on the same items, both right and wrong ones."
    elif people.hardly_agree:
        headline = "The people hardly agree with each other."
        detail += " Labels that come from them are weak gold."
        advice = "Sharpen the instructions until the people agree, and ask them again."
    return Finding(
        section="judges",
        level="caution" if people.hardly_agree else "info",
        headline=headline,
        detail=detail,
        advice=advice,
        metric=alpha.metric,
        scope=alpha.scope,
        overview=people.hardly_agree,
    )


def _add_judge(section: Section, calls: JudgeCalls, result: StandIn, margin: float, named: bool, leads: bool) -> None:
    advantage = row(ADVANTAGE, {"config": calls.config, "judge": calls.judge}, result.advantage)
    section.metrics.append(advantage)
    counts = result.people, result.matched, published(result.constant_advantage)
    section.add(STAND_INS, [StandInLine(calls.config, calls.judge, result.answer, *counts)])
    name = f"{calls.judge} ({calls.config})" if named else calls.judge
    headline, detail, advice = worded(name, result, margin, _CONSTANTS[int(result.constant or 0)])
    finding = Finding(
        section="judges",
        level="caution" if result.answer == "no" else "info",
        headline=headline,
        detail=detail,
        advice=advice,
        metric=advantage.metric,
        scope=advantage.scope,
        overview=leads and advantage.value is not None,
    )
    section.findings.append(finding)
