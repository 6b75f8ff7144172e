"""Put the leaderboard together, and say what it needs."""

from collections.abc import Iterator

import numpy as np

from jurybox.analyses.contract import Readiness
from jurybox.analyses.leaderboard import declaration as listings
from jurybox.analyses.leaderboard import excerpts
from jurybox.analyses.leaderboard.boards import Board, find_boards
from jurybox.analyses.leaderboard.findings import cost_findings, findings
from jurybox.analyses.leaderboard.means import LARGEST, MEASURES, Cells, mean_rows, stored_means
from jurybox.analyses.leaderboard.standings import Standings, rank_rows, standings, suite_standings
from jurybox.analyses.study import Study
from jurybox.formatting import counted
from jurybox.report.model import Section, by_subject
from jurybox.stats.corrected import FEW_LABELLED


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether there are subjects to rank."""
    cells = Cells.of(study)
    boards, most = find_boards(study, cells), cells.settings.models
    in_suite = study.section("suite").within().rows("suite.mean")
    size = max([len(in_suite), *(len(board.subjects) for board in boards)])
    if size > most:
        yield Readiness("leaderboard", False, f"needs leaderboard.models raised from {most:,} to {size:,}")
    elif boards and not any(board.eligibility.rows.any() for board in boards):
        yield Readiness("leaderboard", False, "needs models that have grades on the same problems")
    else:
        needing = "runs with `score`, or two models whose runs have `passed` or a judge's verdicts"
        yield Readiness.of("leaderboard", size, f"{counted(size, 'model')} to rank", needing)


def measure(study: Study) -> Section:
    """Means of scores, costs, latencies and lengths, and each ranking with its tables and findings."""
    cells = Cells.of(study)
    section = Section(metrics=list(mean_rows(cells)))
    if cells.figures:
        section.outcomes = stored_means(cells).as_outcomes()
    means = section.within()
    costs, ranked, too_many = by_subject(means.rows("leaderboard.cost")), [], 0
    unlabelled: list[str] = []
    if suite := suite_standings(study.section("suite").within(), costs):
        section.add(listings.BOARDS, [suite.board])
        section.add(listings.STANDINGS, suite.lines)
        section.findings += cost_findings(suite)
    for board in find_boards(study, cells):
        if (size := len(board.subjects)) > cells.settings.models:
            too_many = max(too_many, size)
            continue
        source = means if board.by == "score" else study.section(board.metric.partition(".")[0]).within()
        figures = by_subject(source.within(**board.judge_scope).rows(board.metric))
        ranked.append(own := standings(board, figures, costs))
        section.metrics += rank_rows(board)
        for part in board.slices():
            if part.lacks_labels:
                unlabelled.append(str(part.part["slice"]))
            else:
                section.metrics += (*part.judged_rows(), *rank_rows(part))
                if study.with_excerpts and part.order:
                    section.excerpts.setdefault("slices", {})[board.by, part.part["slice"]] = excerpts.InSlice.of(part)
        section.add(listings.BOARDS, [own.board])
        section.add(listings.STANDINGS, own.lines)
        section.add(listings.PAIRS, own.pairs)
        section.add(listings.PROBLEMS, own.problems)
        if study.with_excerpts and board.order and len(board.known_problems):
            _add_excerpts(section, study, cells, board, own)
    failures = by_subject(study.section("consistency").within().rows("consistency.error_rate")) if cells.failing else {}
    gaps = by_subject(means.rows("leaderboard.score_gap"))
    for own in ranked:
        section.findings += findings(own, failures, gaps, leads=own is ranked[0] and not suite)
    _add_left_out(section, cells, ranked, too_many, unlabelled)
    return section


def _add_excerpts(section: Section, study: Study, cells: Cells, board: Board, own: Standings) -> None:
    section.excerpts.setdefault("grids", {})[board.by] = excerpts.grid(board)
    if study.settings.site.include_text:
        for kind in ("backwards", "solved_by_none"):
            listed = [line.problem_id for line in own.problems if line.kind == kind][: excerpts.MOST_LISTED]
            section.excerpts.setdefault("doubts", {}).update(excerpts.doubts(study, cells, listed))


def _add_left_out(section: Section, cells: Cells, ranked: list[Standings], excess: int, unlabelled: list[str]) -> None:
    runs, leave_out = cells.runs, section.leave_out
    leave_out("models that were not ranked", excess, "They are more than the setting `leaderboard.models`.")
    for own in ranked:
        absent = [name for name in runs.subject.names if name not in {line.subject for line in own.lines}]
        by = own.board.by.replace("_", " ")
        leave_out(f"models missing from the ranking by {by}", len(absent), "No run of theirs has one.", absent)
    if ranked or cells.figures:
        leave_out(
            "slices without a ranking, or means of score, cost, latency and length",
            len(cells.units.parts(len(cells.units))) - len(cells.parts),
            "Their problems count in the whole. The setting `leaderboard.slices` takes in more of them.",
        )
    reason = f"A corrected rate takes {FEW_LABELLED} labels of each model there."
    leave_out("slices without a corrected ranking", len(unlabelled), reason, unlabelled)
    huge = sum(int(np.count_nonzero(np.abs(getattr(runs, name)) > LARGEST)) for name in MEASURES)
    leave_out("scores, costs and latencies too large to average", huge, f"Their size is above {LARGEST:g}.")
