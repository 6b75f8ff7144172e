"""Several people's yes-or-no verdicts on one item."""

import krippendorff
import numpy as np
import pytest

from jurybox.settings.site import SiteSettings
from jurybox.site.rendering import version_files
from support.releases import change_of, diff_of, labels, report_of, verdicts

ITEMS = 400


def judge(name, accuracy, **fields):
    rng = np.random.default_rng(9)
    return verdicts(rng.random((ITEMS, 1)) < accuracy, name, **fields)


def people(accuracy=0.85, count=3, **fields):
    right = np.random.default_rng(1).random((count, ITEMS, 1)) < accuracy
    return [record for index, own in enumerate(right) for record in verdicts(own, f"person-{index}", **fields)]


def answers(report):
    return {line["judge"]: line["stands_in"] for line in report.records("judge_stand_ins")}


def test_the_figures_equal_a_count_by_hand_and_the_krippendorff_package():
    theirs, own = people(human=True), judge("good", 0.95, config="strict")
    report = report_of(theirs + own + judge("poor", 0.55))
    table, said = np.reshape([each["verdict"] for each in theirs], (3, -1)), np.array([each["verdict"] for each in own])
    expected = krippendorff.alpha(1.0 * table, level_of_measurement="nominal")
    assert report.row("panel.human_alpha").value == pytest.approx(expected)
    rests = [np.delete(table, person, axis=0) for person in range(3)]
    holds = [(rest == said).sum(axis=0) >= (rest == one).sum(axis=0) for rest, one in zip(rests, table, strict=True)]
    assert report.row("judge.advantage", config="strict", judge="good").value == pytest.approx(np.mean(holds))
    assert answers(report) == {"good": "yes", "poor": "no"}
    assert b'id="stand-ins"' in dict(version_files(report, SiteSettings()))["judges.html"]


def test_people_who_hardly_agree_are_no_standard():
    report = report_of(people(0.6, human=True) + judge("good", 1))
    assert answers(report) == {"good": "cannot tell"}
    assert [each.overview for each in report.findings if each.metric == "panel.human_alpha"] == [True]


def test_one_person_answers_neither_question():
    report = report_of(people(count=1, human=True) + judge("good", 0.9))
    assert report.row("panel.human_alpha").value is None and not answers(report)
    assert b'id="people"' in dict(version_files(report, SiteSettings()))["judges.html"]


def test_marking_people_changes_no_other_figure():
    plain, marked = (
        report_of(labels(ITEMS) + people(**fields) + judge("good", 0.9)) for fields in ({}, {"human": True})
    )
    assert [row for row in marked.metrics if row.metric not in ("panel.human_alpha", "judge.advantage")] == list(
        plain.metrics
    )


def test_a_fall_shows_in_the_diff_and_does_not_gate():
    old, new = (report_of(people(human=True) + judge("j", accuracy)) for accuracy in (0.95, 0.55))
    change = change_of(diff_of(old, new), "judge.advantage")
    assert (change.status, change.gates) == ("regressed", False)
