"""Rankings by preferences, by ratings and by a judge's verdicts offer their slices, and keep them out of the whole."""

import numpy as np
import pytest

from jurybox.analyses.leaderboard.page import pages
from jurybox.site.rendering import exhibits, version_files
from support import settings_of
from support.browsing import visiting
from support.leaderboards import runs_with
from support.preferences import battles
from support.releases import report_of

ORDERS = {"common": "abc", "rare": "cba"}
SLICES = ["common"] * 60 + ["rare"] * 20


def merit(model):
    """On each prompt, from 0 to 2."""
    return np.array([2 - ORDERS[name].index(model) for name in SLICES])


def preferences(orders=ORDERS):
    return [
        record | {"slice": name, "item_id": name + record["item_id"], "problem_id": name + record["problem_id"]}
        for (name, order), prompts in zip(orders.items(), (90, 30, 30), strict=False)
        for record in battles(prompts, strengths={model: -2.0 * order.index(model) for model in sorted(order)})
    ]


def ratings():
    return [
        {"item_id": f"{model}{prompt}", "problem_id": f"q{prompt}", "subject": model, "slice": SLICES[prompt]}
        | {"judge": "j", "rating": 1 + rating + prompt % 3}
        for model in "abc"
        for prompt, rating in enumerate(merit(model).tolist())
    ]


def verdicts():
    return [
        record
        for model in "abc"
        for record in runs_with(model, slice=SLICES, judge=["j"] * 80, verdict=np.arange(80) % 4 <= merit(model))
    ]


def orders_offered(report):
    (view,) = next(pages(report)).context["views"].values()
    return {name: "".join(row[1].text for row in table.rows) for name, table in view.rankings.items()}


@pytest.mark.parametrize(
    ("records", "whole"), [(preferences, "All pairs"), (ratings, "All items"), (verdicts, "All problems")]
)
def test_each_slice_is_ranked_by_itself(records, whole):
    assert orders_offered(report_of(records())) == {whole: "abc", **ORDERS}


@pytest.mark.slow
@pytest.mark.parametrize("records", [preferences, ratings, verdicts])
def test_slices_change_no_figure_table_or_finding_of_the_whole(records):
    def shown(report):
        figures, tables = exhibits(report)
        return (
            [finding for finding in report.findings if finding.section in ("leaderboard", "pairwise", "ratings")],
            {each.id: each.chart.to_dict(validate=False) for each in figures if "slice" not in each.id},
            {each.id: each for each in tables if "slice" not in each.id},
        )

    unsliced = [{key: value for key, value in record.items() if key != "slice"} for record in records()]
    assert shown(report_of(records())) == shown(report_of(unsliced))


def test_models_that_never_met_in_a_slice_are_not_mixed():
    records = preferences({"common": "abcde", "left": "cba", "right": "ed"})
    apart = [record | {"slice": "apart"} if record["slice"] != "common" else record for record in records]
    assert orders_offered(report_of(apart))["apart"] == "cbaed"


@pytest.mark.slow
def test_a_visitor_keeps_the_slice_from_one_ranking_to_the_next(browser, tmp_path):
    for path, content in version_files(report_of(preferences() + ratings()), settings_of().site):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    with visiting(browser) as visit:
        page = visit.open((tmp_path / "leaderboard.html").as_uri())
        models = page.locator("figure.table:visible tbody td:nth-child(2)")
        assert models.all_inner_texts() == [*"abc"]
        page.select_option("[data-label=Slice] > .choice select:visible", "rare")
        page.select_option("[data-label=Ranking] > .choice select", "Rating, by j")
        assert models.all_inner_texts() == [*"cba"]
        assert page.locator("figure.table:visible th").all_inner_texts()[2].strip() == "Mean rating"
