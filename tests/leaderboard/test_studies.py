"""Reference values and published figures, on real benchmarks."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from jurybox.analyses.assemble import make_report
from jurybox.analyses.leaderboard.declaration import BOARDS, PAIRS, STANDINGS
from jurybox.ingest import load
from jurybox.site.summary import leading_findings
from jurybox.stats.ranking import rank_means
from support import settings_of
from support.releases import change_of, diff_of

OPUS, GEMINI = "Claude 4.5 Opus medium (20251101)", "Gemini 3 Pro Preview (2025-11-18)"


@cache
def report_of(*paths):
    settings = settings_of(cache=False, workers=1)
    return make_report(load([str(path) for path in paths], settings), settings)


def rank_of(report, subject, by="pass_rate"):
    row = report.row("leaderboard.rank", subject=subject, by=by)
    return row.low, row.high


@pytest.fixture
def swebench(shared):
    return report_of(shared / "studies/swebench")


def test_swebench_ranks(swebench):
    subjects = (OPUS, GEMINI, "Claude 4.5 Sonnet (20250929)", "o4-mini (2025-04-16)")
    assert [rank_of(swebench, subject) for subject in subjects] == [(1, 3), (1, 3), (1, 8), (19, 20)]
    widths = [row.high - row.low for row in swebench.rows("leaderboard.rank")]
    rates = swebench.rows("consistency.pass_rate")
    overlaps = [sum(a.low <= b.high and b.low <= a.high for b in rates) - 1 for a in rates]
    assert np.mean(widths) == pytest.approx(6.3, abs=0.3)
    assert np.mean(overlaps) == pytest.approx(7.1, abs=0.1)


def test_swebench_published_rates_and_costs(swebench):
    for subject, rate, cost in ((OPUS, 0.744, 0.7212), (GEMINI, 0.742, 0.4600)):
        assert swebench.row("consistency.pass_rate", subject=subject).value == rate
        assert swebench.row("leaderboard.cost", subject=subject).value == pytest.approx(cost, abs=5e-5)


def test_swebench_head_to_head_and_unsolved_problems(swebench):
    [pair] = PAIRS.read(swebench, subject=OPUS, other=GEMINI)
    assert (pair.subject_ahead, pair.other_ahead, pair.difference, pair.winner) == (29, 28, 0.002, None)
    assert BOARDS.read(swebench)[0].solved_by_none == 64


def test_swebench_frontier(swebench):
    names = [line.subject.split(" (")[0] for line in STANDINGS.read(swebench, on_frontier=True)]
    assert names == ["Claude 4.5 Opus medium", "Gemini 3 Pro Preview", "GPT-5.1", "GPT-5", "DeepSeek V3.2 Reasoner"]


def test_swebench_leads_with_its_best_model_and_nothing_undefined(swebench):
    [[finding]] = leading_findings(swebench).values()
    assert (finding.metric, finding.scope["subject"]) == ("leaderboard.rank", OPUS)


@pytest.mark.slow
def test_squad_by_score(shared):
    squad = report_of(shared / "studies/squad")
    assert [rank_of(squad, name, "score") for name in ("bert-ensemble", "r-net+", "slqa+")] == [(1, 1), (2, 3), (2, 3)]
    metrics = ("consistency.pass_rate", "leaderboard.score")
    assert [round(100 * squad.row(metric, subject="bert-ensemble").value, 1) for metric in metrics] == [86.2, 92.2]
    assert [board.by for board in BOARDS.read(squad)] == ["score", "pass_rate"]

    runs = pd.read_json(shared / "studies/squad/runs.jsonl.gz", lines=True, dtype={"problem_id": str})
    pair = rank_means(runs.pivot(index="subject", columns="problem_id", values="score").loc[["r-net+", "slqa+"]].values)
    assert [100 * abs(pair.difference[0, 1]), 100 * pair.error[0, 1]] == pytest.approx([0.094, 0.209], abs=5e-4)


def test_cruxeval_published_pass_at_k(shared):
    cruxeval = report_of(shared / "studies/cruxeval")
    for subject, k, published in (("gpt-4-0613 T=0.2", 1, 68.7), ("gpt-4-0613 T=0.8", 5, 73.0)):
        assert round(100 * cruxeval.row("consistency.pass_at_k", subject=subject, k=k).value, 1) == published
    # Sampling hotter adds noise that more runs would remove.
    noise = {line.subject: line.answer_noise for line in STANDINGS.read(cruxeval)}
    assert 0 < noise["gpt-4-0613 T=0.2"] < noise["gpt-4-0613 T=0.8"] < 0.1


def test_llmdrift_published_rates_and_lengths(shared):
    folder = shared / "studies/llmdrift"
    months = [report_of(folder / f"{month}.jsonl.gz", folder / "problems.jsonl.gz") for month in ("march", "june")]

    def both(metric, subject, slice, scale=1):
        return [round(scale * month.row(metric, subject=subject, slice=slice).value, 1) for month in months]

    slices = ("prime", "happy", "leetcode")
    assert [both("consistency.pass_rate", "gpt-4", name, 100) for name in slices] == [
        [84, 51.1],
        [83.6, 35.2],
        [52, 10],
    ]
    assert [both("consistency.pass_rate", "gpt-3.5-turbo", name, 100) for name in slices] == [
        [49.6, 76.2],
        [30.6, 48.2],
        [22, 2],
    ]
    assert [both("leaderboard.output_length", "gpt-4", name) for name in slices[:2]] == [[638.3, 3.9], [2163.5, 10]]
    assert [rank_of(month, "gpt-4") for month in months] == [(1, 1), (2, 2)]

    shrunk = change_of(diff_of(*months), "leaderboard.output_length", subject="gpt-4", slice="prime")
    assert (shrunk.moved, shrunk.gates, shrunk.method) == (True, False, "paired jackknife")
    assert shrunk.low < 3.9 - 638.3 < shrunk.high < 0
