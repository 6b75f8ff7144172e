import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest
import vl_convert

from benchmarks import backtest
from jurybox.analyses import ANALYSES
from jurybox.analyses.assemble import make_report
from jurybox.analyses.cascades.declaration import METRICS
from jurybox.analyses.cascades.page import pages
from jurybox.analyses.study import Study
from jurybox.ingest import load, load_records
from jurybox.render.charts.style import static_spec
from jurybox.render.elements import Figure
from jurybox.settings import Settings
from jurybox.site.rendering import standalone_page
from support import ROOT, settings_of

VERDICTS = {"y": True, "n": False, "-": None}


def records(wrong=(), right=(), judge="j", prefix="", **label_fields):
    """Each item is a string of its calls: y accepts, n rejects and - gives no ruling."""
    found = []
    for label, items in ((False, wrong), (True, right)):
        for index, calls in enumerate(items):
            item = f"{prefix}{label}-{index:04}"
            found.append({"item_id": item, "label": label, **label_fields})
            found += [
                {"item_id": item, "judge": judge, "repeat": repeat, "verdict": VERDICTS[call]}
                for repeat, call in enumerate(calls)
            ]
    return found


def simulated(seed, a, b, count=300, calls=5):
    rng = np.random.default_rng(seed)
    return ["".join(np.where(rng.random(calls) < chance, "y", "n")) for chance in rng.beta(a, b, count)]


def report_of(given, **options):
    settings = settings_of(resamples=400, cascade=options)
    return make_report(load_records(given, settings), settings)


def row(report, metric, judge="j", config="default", **scope):
    return report.row(f"cascade.{metric}", config=config, judge=judge, **scope)


def headlines(report):
    return " ".join(finding.headline for finding in report.findings if finding.section == "cascades")


def page_text(report):
    page = next(pages(report))
    page = replace(page, context={**page.context, "report": report})
    return standalone_page(page, site_title="Test", simulated=False)[page.path].decode()


@pytest.fixture(scope="module")
def realmistake(shared):
    return make_report(load([shared / "data/realmistake-repeats"], Settings()), Settings())


def test_reference_thousand_wrong_answers_judged_twice():
    given = records(["yy"] * 153 + ["yn"] * 294 + ["nn"] * 553)
    report = report_of(given)
    assert [row(report, "moment", k=k).value for k in (1, 2)] == pytest.approx([0.3, 0.153])
    assert row(report, "moment", k=3) is None
    assert (row(report, "rho_v").value, row(report, "rho_v").n) == (pytest.approx(0.3), 1000)
    assert row(report, "reliability", k=5).value is None
    assert "cascade.p0" in row(report, "reliability", k=5).note

    with_p0 = report_of(given, p0=0.5, depth=30)
    assert row(with_p0, "reliability", k=5).value == pytest.approx(0.953216, abs=1e-6)
    assert "always pass" in row(with_p0, "reliability", k=30).note
    assert [row(with_p0, name).value for name in ("checks_needed", "independent_checks_needed")] == [15, 4]


def test_reference_realmistake(realmistake):
    scope = {"judge": "gpt-4-0125-preview", "config": "p1"}
    observed = [row(realmistake, "moment", k=k, **scope).value for k in (1, 2, 5)]
    assert observed == pytest.approx([0.6545, 0.6091, 0.5795], abs=5e-5)
    assert row(realmistake, "rho_v", **scope).value == pytest.approx(0.7990, abs=5e-5)
    assert "independent checks would pass 12.0%" in headlines(realmistake)
    with_nulls = row(realmistake, "rho_v", judge="Mixtral-8x7B-Instruct-v0.1", config="p1")
    assert with_nulls.value == pytest.approx(0.6425, abs=5e-5)


def test_99_percent_is_out_of_reach_for_each_realmistake_verifier(realmistake):
    needed = realmistake.rows("cascade.checks_needed")
    assert [(entry.value, entry.low) for entry in needed] == [(None, None)] * 3
    for entry in needed:
        assert f"99% reliability is out of reach for {entry.scope['judge']}" in headlines(realmistake)
    leading = [finding for finding in realmistake.findings if finding.section == "cascades" and finding.overview]
    assert len(leading) <= 3
    assert "out of reach for each of the 3 verifiers on the fitted curves" in leading[0].headline
    assert "For 1 of them the fit misses the data" in leading[0].detail


def test_reference_genrm_shows_its_misfit(shared):
    report = make_report(load([shared / "data/genrm-gsm8k"], Settings()), Settings())
    assert row(report, "rho_v", "genrm-grader").value == pytest.approx(0.2456, abs=5e-5)
    observed = row(report, "moment", "genrm-grader", k=4).value
    assert observed == pytest.approx(0.0051, abs=5e-5)
    for metric in ("false_accept", "backtest_predicted"):
        assert row(report, metric, "genrm-grader", k=4).value < observed / 2
    fitted, beyond = row(report, "false_accept", "genrm-grader", k=4), row(report, "reliability", "genrm-grader", k=10)
    assert fitted.low < observed < fitted.high
    assert beyond.value is None and beyond.low < 0.99 < beyond.high and "misses the data" in beyond.note
    assert row(report, "checks_needed", "genrm-grader").high is None
    listed = {line["item"] for line in report.records("cascade_always_accepted")}
    assert len(listed) == 15 and {"q24-s28", "q293-s106"} <= listed
    text = page_text(report)
    assert "The Beta model does not fit genrm-grader" in text and "q24-s28" in text


@pytest.mark.slow
def test_the_methodology_holds_the_current_backtest_and_every_metric(shared):
    text = (ROOT / "content/methodology/cascades.md").read_text(encoding="utf-8")
    assert backtest.table([shared / "data/realmistake-repeats", shared / "data/genrm-gsm8k"]) in text
    assert {metric.anchor for metric in METRICS} <= set(re.findall(r"\{#([\w-]+)\}", text))


def test_nulls_reject_and_what_is_left_out_is_counted():
    given = [
        *records(["y-", "yy", "nn", "y"], ["yy", "yn"]),
        *records(["yy", "yy"], prefix="planted", planted=True),
        *({"item_id": "unlabelled", "judge": "j", "repeat": repeat, "verdict": True} for repeat in (0, 1)),
    ]
    report = report_of(given)
    assert [row(report, "moment", k=k).value for k in (1, 2)] == pytest.approx([1 / 2, 1 / 3])
    assert row(report, "p0").value == pytest.approx(2 / 5)
    assert row(report, "observed_reliability", k=2).value == pytest.approx(1 / 2)
    assert row(report, "lowest_ceiling").value == pytest.approx(2 / 3)
    left_out = {entry.what: entry.count for entry in report.left_out if entry.section == "cascades"}
    assert left_out == {"planted defects": 2, "unlabelled items": 1, "items judged once": 1}


def test_judges_called_once_are_no_cascade():
    report = report_of([*records(["y", "n"], ["y"], "a"), *records(["n", "n"], ["y"], "b")])
    assert not [entry for entry in report.metrics if entry.metric.startswith("cascade.")]
    assert "No judge ruled twice or more" in page_text(report)


def test_a_slice_equals_its_items_alone_and_only_the_largest_are_kept():
    large = records(simulated(1, 1, 2, 60), simulated(2, 5, 1, 40), prefix="l", slice="large")
    report = report_of([*large, *records(simulated(3, 2, 1, 20), prefix="s", slice="small")], max_slices=1)
    alone = report_of(large)
    for metric, scope in (("rho_v", {}), ("moment", {"k": 4}), ("reliability", {"k": 10})):
        assert row(report, metric, slice="large", **scope).value == row(alone, metric, **scope).value
    assert row(report, "rho_v", slice="small") is None
    assert [entry.examples for entry in report.left_out if entry.section == "cascades"] == [("small",)]


def test_row_order_and_other_judges_change_no_number():
    def numbers(given):
        rows = Study(load_records(given), Settings(resamples=200), ANALYSES).section("cascades").metrics
        return [entry for entry in rows if entry.scope["judge"] == "j"]

    given = records(simulated(1, 1, 2, 50), simulated(2, 5, 1, 50))
    more = [*given, *records(simulated(3, 1, 1, 30), judge="a", prefix="A")]
    random.Random(0).shuffle(more)
    assert numbers(more) == numbers(given) != []


def test_a_cascade_that_turns_down_is_found():
    report = report_of(records(simulated(1, 0.7, 49 / 30, 1500, 8), simulated(2, 8, 4, 1500, 8)))
    best = row(report, "best_depth")
    assert best.low <= 5 <= best.high
    assert row(report, "regime_confidence").value > 0.99
    assert f"Past about {best.value:.0f} checks, more checks by j lower reliability" in headlines(report)


def test_the_backtest_sees_only_the_first_two_calls():
    starts = ["yy"] * 15 + ["yn"] * 30 + ["nn"] * 55
    predictions = {
        row(report_of(records([start + rest for start in starts])), "backtest_predicted", k=4).value
        for rest in ("yy", "nn")
    }
    assert len(predictions) == 1 and 0.3**4 < predictions.pop() < 0.15


def test_a_log_that_stops_at_the_first_rejection_gives_no_figure():
    full = simulated(1, 2, 1)
    stopped = report_of(records([calls[: (calls + "n").index("n") + 1] for calls in full]))
    assert {each.value for each in stopped.metrics if each.metric.startswith("cascade.")} == {None}
    assert [each.level for each in stopped.findings_of("cascades")] == ["serious"]
    uneven = report_of(records([calls[: 2 + index % 4] for index, calls in enumerate(full)]))
    assert row(uneven, "rho_v").value is not None
    assert [row(uneven, "moment", k=k).n for k in (2, 3, 5)] == [300, 225, 75]


def test_a_handful_of_items_rules_nothing_out():
    few, many = (report_of(records(["yyy", "nnn"] * count, ["yyy", "nnn"] * count)) for count in (4, 60))
    assert "does not settle it" in headlines(few) and "Few independent units" in row(few, "checks_needed").note
    assert "is out of reach" in headlines(many)


def finding_on(report, metric):
    return next(finding for finding in report.findings if finding.metric == f"cascade.{metric}")


def test_no_clean_sweep_among_a_few_wrong_items_leaves_a_ceiling_open():
    few, many = (report_of(records(["nnn", "ynn"] * count, ["yyy"] * 2 * count)) for count in (15, 500))
    ceiling = row(few, "lowest_ceiling")
    assert ceiling.value == 1 and f"A ceiling as low as {ceiling.low:.1%}" in headlines(few)
    assert "ceiling" not in headlines(many)


def test_calls_that_alternate_are_not_called_independent():
    report = report_of(records(["yn"] * 100, ["yy"] * 100))
    assert "disagree more often than independent ones" in finding_on(report, "rho_v").headline


def test_a_verifier_that_accepts_nothing_is_not_praised():
    report = report_of(records(["--"] * 30, ["--"] * 30))
    assert finding_on(report, "right_moment").level == "serious"
    assert "accepted no wrong answer" not in headlines(report)


def test_never_rejecting_one_wrong_answer_is_not_serious():
    levels = [finding_on(report_of(records(["yy"] * count, ["yy"])), "rho_v").level for count in (1, 30)]
    assert levels == ["caution", "serious"]


def test_the_observed_reliability_quoted_is_the_deepest_that_both_sides_reach():
    report = report_of(records(["yyyy", "nnnn"] * 20, ["yy"] * 40))
    assert re.search(r"is 66\.7% \(.*\) after 2 checks", finding_on(report, "checks_needed").detail)


def test_a_fit_that_reaches_the_target_where_the_calls_do_not_defers_to_them():
    wrong = ["nnnn"] * 1700 + ["ynnn"] * 280 + ["yyyy"] * 20
    finding = finding_on(report_of(records(wrong, ["yyyy"] * 200), p0=0.5, target=0.992), "checks_needed")
    assert finding.level == "caution" and "fall short of the target" in finding.advice


def test_a_misfit_is_named_under_the_charts_that_rest_on_it():
    report = report_of(records(["nnyn"] * 20 + ["yyyy"] * 10, simulated(2, 5, 1, 80, 4)))
    figures = next(pages(report)).context["views"]["j"].figures
    warned = {kind for kind, figure in figures.items() if figure.caveat}
    assert warned == {"reliability", "log_odds", "stops", "ceiling"}


def test_a_fit_that_misses_gives_no_number_of_checks_past_the_calls():
    report = report_of(records(["nnyn"] * 80 + ["yyyn"] * 20, ["yyyy"] * 100), target=0.999)
    needed = row(report, "checks_needed")
    assert row(report, "fit_p").value < 0.01 and needed.value is None and needed.low <= 4
    assert "unreachable" not in page_text(report).lower()


EDGES = {
    "never rejects": (["yyyy"] * 30, ["yyyy"] * 30),
    "never accepts": (["nnnn"] * 30, ["nnnn"] * 30),
    "perfect": (["nnnn"] * 30, ["yyyy"] * 30),
    "backwards": (["yyyy"] * 30, ["nnnn"] * 30),
    "all or nothing": (["yyyy"] * 10 + ["nnnn"] * 20, ["yyyy"] * 30),
    "no spread": (["ynnn"] * 30, ["yyyn"] * 30),
    "only nulls": (["--"] * 5, ["--"] * 5),
    "no wrong items": ([], ["yyn"] * 30),
    "no wrong items, and a misfit": ([], ["nnyn"] * 20 + ["yyyy"] * 10),
    "no right items": (["ynn", "yyy"] * 15, []),
    "one item": (["yn"], []),
    "sides with different calls": (["yn", "nn", "yy"] * 5, ["yyyyyn", "y" * 25] * 5),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("p0", [None, 0.5])
@pytest.mark.parametrize("edge", EDGES)
def test_boundary_data_gives_a_width_or_a_reason(edge, p0):
    report = report_of(records(*EDGES[edge]), p0=p0)
    shares = {metric.name for metric in METRICS if metric.unit in ("share", "score")}
    assert row(report, "rho_v") and row(report, "best_depth") and row(report, "reliability", k=20)
    for entry in report.metrics:
        if entry.metric in shares and entry.value is None:
            assert entry.note
        elif entry.metric in shares and entry.low is not None:
            assert entry.low <= entry.value <= entry.high and entry.low < entry.high, entry
    if p0 is None:
        assert not re.search(r"\b(nan|None|inf)\b", page_text(report))


@pytest.mark.slow
def test_every_chart_is_valid_and_draws_and_names_stay_text():
    name = "</script><img onerror=x> a.b"
    report = report_of(records(simulated(1, 1, 2, 80), simulated(2, 5, 1, 80), judge=name))
    figures = {element.id: element for element in next(pages(report)).elements() if isinstance(element, Figure)}
    assert len(figures) == 8
    for figure in figures.values():
        figure.chart.to_dict(validate=True)
        assert "role-mark" in vl_convert.vegalite_to_svg(json.dumps(static_spec(figure, 500)))
    assert "<img" not in page_text(report)
