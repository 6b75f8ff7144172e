"""HANNA (Chhun et al.): 1,056 stories, rated on six criteria by five judges and three people."""

import gzip
import json
from functools import cache

import krippendorff
import numpy as np
import pytest

from jurybox.site.summary import leading_findings
from support.releases import report_of


@cache
def records(folder):
    return [
        json.loads(line)
        for path in sorted(folder.glob("*.gz"))
        for line in gzip.decompress(path.read_bytes()).splitlines()
    ]


@cache
def whole(folder):
    return report_of(records(folder))


@pytest.fixture
def hanna(shared):
    return shared / "studies" / "hanna"


@pytest.mark.parametrize(
    ("criterion", "expected"), [("CH", (-0.0547, 0.3561, 0.6222, 1.8901)), ("RE", (0.1375, 0.2904, 0.6774, 2.0365))]
)
@pytest.mark.slow
def test_the_reference_values(hanna, criterion, expected):
    report, beluga = whole(hanna), {"config": "prompt1", "judge": "Beluga-13B", "criterion": criterion}
    found = (
        report.row("ratings.human_alpha", criterion=criterion),
        report.row("ratings.kendall", **beluga),
        report.row("ratings.advantage", **beluga),
        report.row("ratings.n_eff", config="prompt1", criterion=criterion),
    )
    assert [row.value for row in found] == pytest.approx(expected, abs=5e-5)
    assert {row.n for row in found} == {1056}


def test_the_published_taus_without_the_human_stories(hanna):
    kept = {each["item_id"] for each in records(hanna) if each.get("subject") not in (None, "Human")}
    chosen = [
        each
        for each in records(hanna)
        if each["item_id"] in kept and (each.get("human") or each.get("judge", "Beluga-13B") == "Beluga-13B")
    ]
    taus = {row.scope["criterion"]: round(row.value, 2) for row in report_of(chosen).rows("ratings.kendall")}
    assert taus == {"RE": 0.21, "CH": 0.26, "EM": 0.27, "SU": 0.17, "EG": 0.26, "CX": 0.32}


@pytest.mark.parametrize(("metric", "human"), [("ratings.human_alpha", True), ("ratings.alpha", None)])
def test_alphas_are_the_krippendorff_packages(hanna, metric, human):
    own = [each for each in records(hanna) if each.get("criterion") == "CX" and each.get("human") is human]
    table = np.reshape([each["rating"] for each in sorted(own, key=lambda r: (r["judge"], r["item_id"]))], (-1, 1056))
    [found] = whole(hanna).rows(metric, criterion="CX")
    assert found.value == pytest.approx(krippendorff.alpha(table, level_of_measurement="interval"), abs=1e-8)


def test_the_overview_says_that_the_people_hardly_agree_and_no_judge_stands_in(hanna):
    report = whole(hanna)
    [said] = [one for own in leading_findings(report).values() for one in own if one.metric == "ratings.human_alpha"]
    assert said.level == "caution" and "people hardly agree" in said.headline
    assert {line["stands_in"] for line in report.records("ratings_judges", human=False)} == {"cannot tell"}
    assert sum(line["calls"] for line in report.records("ratings_scale_use", rating="below")) == 346


def test_over_all_criteria_the_peoples_own_stories_are_best(hanna):
    report = whole(hanna)
    [finding] = [each for each in report.findings if each.metric == "ratings.overall"]
    means = [row.value for row in report.rows("ratings.mean", **finding.scope)]
    assert (finding.scope["subject"], finding.scope["judge"], len(means)) == ("Human", "people", 6)
    assert report.row("ratings.overall", **finding.scope).value == pytest.approx((np.mean(means) - 1) / 4)
    assert report.row("ratings.overall_rank", **finding.scope).high == 1
