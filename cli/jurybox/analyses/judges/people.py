"""People's yes-or-no verdicts: how far they agree, and whether a judge can stand in for one of them."""

import numpy as np

from jurybox.analyses.judges.declaration import STAND_INS, PanelSettings, StandInLine
from jurybox.analyses.stand_in import stand_in_sentences, with_a_yes_leading
from jurybox.analyses.study import Study
from jurybox.arrays import Ints
from jurybox.report.model import Finding, Level, Row, Section
from jurybox.report.rows import published, quoted, row, shown
from jurybox.stats.ceiling import Marks, People


def add_people(section: Section, study: Study) -> None:
    """Add the people's agreement, and test every config's judges against them. Planted defects are left out."""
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
    people = People(marks(np.concatenate(theirs)), items.cluster)
    alpha = row("panel.human_alpha", {}, people.alpha)
    section.metrics.append(alpha)
    section.findings.append(_agreement(alpha, people))

    margin = study.settings.of(PanelSettings).stand_in_margin
    tried = [
        (calls, people.stand_in(marks(rows), margin))
        for calls in study.judges
        if alpha.n and len(rows := ordinary(calls.rows, False))
    ]
    tried.sort(key=lambda each: (each[1].answer != "yes", -(each[1].advantage.value or 0)))
    for place, (calls, result) in enumerate(tried):
        advantage = row("judge.advantage", calls.scope, result.advantage)
        section.metrics.append(advantage)
        counts = result.people, result.matched, published(result.constant_advantage)
        section.add(STAND_INS, [StandInLine(calls.config, calls.judge, result.answer, *counts)])
        name = f"{calls.judge} ({calls.config})" if len(study.calls) > 1 else calls.judge
        sentences = stand_in_sentences(name, result, margin, "yes" if result.constant else "no")
        level: Level = "caution" if result.answer == "no" else "info"
        leads = place == 0 and not people.hardly_agree and advantage.value is not None
        section.findings.append(Finding.about(advantage, level, *sentences, overview=leads))
    passing = [calls.scope for calls, result in tried if result.answer == "yes"]
    section.findings = with_a_yes_leading(section.findings, "judge.advantage", passing)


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
    level: Level = "caution" if people.hardly_agree else "info"
    return Finding.about(alpha, level, headline, detail, advice, overview=people.hardly_agree)
