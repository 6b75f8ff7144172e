"""Sampling, the cache and workers: each may change the time, and says so if it changes a number."""

from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks.speed.run_inputs import write_runs
from jurybox import cache, resources
from jurybox.analyses.consistency import answers, scoring
from jurybox.analyses.consistency.page import pages
from jurybox.analyses.consistency.scoring import score_cells
from support import read_jsonl, settings_of
from support.cluster import cluster  # noqa: F401 - a fixture
from support.releases import diff_of
from support.runs import cell, report_of, row_of


@pytest.fixture
def runs(tmp_path):
    return read_jsonl(write_runs(tmp_path, 200, 5))


@pytest.fixture
def scored(monkeypatch):
    """The problems that were scored rather than taken from the cache."""
    seen = []

    def recording(rules, cells):
        seen.extend(cell.problem_id for cell in cells)
        return score_cells(rules, cells)

    monkeypatch.setattr(scoring, "score_cells", recording)
    return seen


def numbers(records, **settings):
    report = report_of(records, settings_of(**settings))
    return report.metrics, report.tables, report.outcomes


def cache_files():
    return sorted(path for path in cache.folder().rglob("*") if path.is_file())


def test_a_thousand_runs_are_sampled_and_say_so(tmp_path):
    runs = read_jsonl(write_runs(tmp_path, 1000, 1000))
    sampled, exact = (
        row_of(report_of(runs, max_pairs=most), "edit_similarity", "model-a") for most in (20_000, 500_000)
    )
    assert "seeded sample" in sampled.note
    assert "seeded sample" not in exact.note
    assert sampled.value == pytest.approx(exact.value, abs=0.002)


def test_a_cell_too_large_to_hold_keeps_exact_counts(monkeypatch):
    runs = cell(raw_output=[f"answer {number % 4} " * 50 for number in range(40)], result=[0, 1] * 20)
    whole = report_of(runs)
    monkeypatch.setattr(answers, "CELL_BYTES", 6000)
    thinned = report_of(runs)
    for name in ("exact_match", "output_pairwise"):
        assert row_of(thinned, name) == row_of(whole, name)
    assert "seeded sample" in row_of(thinned, "edit_similarity").note
    assert [report.records("consistency_cells")[0]["similarity_estimated"] for report in (whole, thinned)] == [
        False,
        True,
    ]
    assert {answer.tally.runs for answer in thinned.excerpts["problems"]["p"].by_subject["m"].answers} == {10}


def test_megabyte_transcripts_are_compared_whole():
    text = " ".join(f"word{number % 997}" for number in range(130_000))
    row = row_of(report_of(cell(raw_output=[text, text + " end"])), "edit_similarity")
    assert row.value == pytest.approx(130_000 / 130_001, abs=1e-9)


def test_longer_answers_are_cut_and_say_so(monkeypatch):
    monkeypatch.setattr(scoring, "LONGEST_SEQUENCE", 3)
    row = row_of(report_of(cell(raw_output=["a b c d", "a b c e"])), "edit_similarity")
    assert row.value == 1
    assert "only the beginnings" in row.note


def test_a_rebuild_scores_only_what_changed(runs, scored):
    numbers(runs)
    assert len(scored) == 40
    runs[0]["raw_output"] = "def solve(): pass"
    scored.clear()
    rebuilt = numbers(runs)
    assert scored == ["task/0"]
    assert rebuilt == numbers(runs, cache=False)


def test_the_cache_follows_settings_and_problems(runs, scored):
    first = numbers(runs)
    characters = {"unit": "characters"}
    assert numbers(runs, consistency=characters) == numbers(runs, consistency=characters, cache=False) != first
    scored.clear()
    numbers([*runs, {"problem_id": "task/3", "prompt": "", "language": "text"}])
    assert scored == ["task/3", "task/3"]


def test_the_cache_follows_the_source(runs, scored, monkeypatch):
    totals = []
    for digest in ("old", "old", "new"):
        monkeypatch.setattr(resources, "code_digest", Mock(return_value=digest))
        numbers(runs)
        totals.append(len(scored))
    assert totals == [40, 40, 80]


def test_a_damaged_cache_is_rebuilt(runs, scored):
    first = numbers(runs)
    flipped, cut = cache_files()
    content = bytearray(flipped.read_bytes())
    content[55] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:100])
    assert numbers(runs) == first == numbers(runs)
    assert len(scored) == 80


def test_an_unwritable_cache_is_harmless_and_none_is_made_when_off(runs):
    expected = numbers(runs, cache=False)
    assert not cache.folder().exists()
    cache.folder().write_text("in the way")
    assert numbers(runs) == expected


def test_the_cache_stays_within_its_size(runs, monkeypatch):
    monkeypatch.setattr(scoring, "MOST_CACHE_BYTES", 5000)
    for seed in range(4):
        numbers(runs, seed=seed)
    assert 0 < sum(path.stat().st_size for path in cache_files()) <= 5000


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(scoring, "_BATCH_EFFORT", 20_000)
    monkeypatch.setattr(scoring, "_EFFORT_WORTH_WORKERS", 40_000)


def test_workers_give_the_same_numbers(runs, small_batches):
    assert numbers(runs, workers=2, cache=False) == numbers(runs, workers=1, cache=False)


def test_a_cluster_gives_the_same_numbers(runs, small_batches, cluster):  # noqa: F811
    assert numbers(runs, scheduler=cluster.address, cache=False) == numbers(runs, workers=1, cache=False)


def long_answers(length, runs=6):
    rng = np.random.default_rng(0)
    usual = rng.integers(0, 500, length)
    words = np.where(rng.random((runs, length)) < 0.2, rng.integers(0, 500, (runs, length)), usual)
    return cell(raw_output=[" ".join(f"w{word}" for word in own) for own in words], result=[1] * runs)


def test_long_answers_are_sampled_past_the_setting_and_say_so():
    at_the_limit, past_it = (report_of(long_answers(length), long_answer=1000) for length in (1000, 1001))
    exact = report_of(long_answers(1001))
    flags = [
        report.records("consistency_cells")[0]["similarity_estimated"] for report in (at_the_limit, past_it, exact)
    ]
    assert flags == [False, True, False]
    sampled, whole = (row_of(report, "edit_similarity").value for report in (past_it, exact))
    assert sampled != whole and sampled == pytest.approx(whole, abs=0.01)
    assert all("seeded sample" in row.note for row in past_it.rows("consistency.quadrant_share"))


def sliced_runs():
    """One subject has a run for each problem, and one has repeats in one slice only."""
    sizes = {("once", "a"): 1, ("once", "b"): 1, ("partly", "a"): 3, ("partly", "b"): 1}
    return [
        {"subject": subject, "slice": name, "problem_id": f"{name}{problem}", "run_index": index}
        | {"raw_output": f"answer {index * problem}", "passed": (index + problem) % 3 > 0}
        for (subject, name), size in sizes.items()
        for problem in range(4)
        for index in range(size)
    ]


def test_many_slices_lose_only_the_rows_that_are_undefined_for_their_subject():
    full, spare = (report_of(sliced_runs(), full_slices=most) for most in (4, 3))

    def can_go(row):
        whole = full.row(row.metric, **{key: value for key, value in row.scope.items() if key != "slice"})
        return "slice" in row.scope and whole is not None and whole.value is None

    assert all(row.value is None for row in full.metrics if can_go(row))
    assert list(spare.metrics) == [row for row in full.metrics if not can_go(row)] != list(full.metrics)
    assert spare.row("consistency.exact_match", subject="partly", slice="b").value is None
    assert [entry.count for entry in spare.left_out if entry not in full.left_out] == [4]


def test_among_very_many_slices_one_run_a_problem_gives_only_the_pass_rate(monkeypatch):
    monkeypatch.setattr("jurybox.analyses.consistency.estimates.MANY_SLICES", 3)
    full, spare = (report_of(sliced_runs(), full_slices=most) for most in (4, 0))
    own = [row for row in spare.metrics if row.metric.startswith("consistency.")]
    (kept,) = (row for row in own if row.scope.items() >= {("subject", "once"), ("slice", "a")})
    assert kept == full.row("consistency.pass_rate", subject="once", slice="a")
    assert full.row("consistency.pass_at_k", subject="once", slice="a", k=1).value == kept.value
    assert spare.row("consistency.pass_at_k", subject="partly", slice="a", k=3).value == 1


def test_calls_that_start_to_fail_in_one_of_very_many_slices_gate(monkeypatch):
    monkeypatch.setattr("jurybox.analyses.consistency.estimates.MANY_SLICES", 3)
    old = [{"subject": "m", "problem_id": f"p{n}", "slice": f"s{n % 4}", "passed": False} for n in range(120)]
    new = [run | {"error": "down"} if run["slice"] == "s0" else run for run in old]
    failures = diff_of(report_of(old), report_of(new)).failures
    assert ("consistency.error_rate", "s0") in {(change.metric, change.scope.get("slice")) for change in failures}


@pytest.mark.parametrize("most", [1, 1000])
def test_slices_without_any_figure_get_no_table(most):
    scored = [{"subject": "s", "problem_id": f"p{n}", "slice": f"s{n % 3}", "score": n / 10} for n in range(9)]
    page = next(pages(report_of(scored, full_slices=most)))
    assert not page.context["views"]["s"].slices.defined().rows
