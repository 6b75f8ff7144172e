"""The tables of the Consistency page and of the problem pages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from jurybox import formatting
from jurybox.analyses.consistency.declaration import (
    ANSWER_SCORES,
    OUTPUT_SCORES,
    QUADRANTS,
    SYNTACTIC_SCORES,
    TOOL_SCORES,
)
from jurybox.analyses.consistency.findings import quotable_ks
from jurybox.analyses.consistency.listings import CellLine
from jurybox.analyses.cut_off import tally
from jurybox.metrics import declaration
from jurybox.naming import slug
from jurybox.render.elements import Cell, Column, TableView, metric_cell, metric_column, number_cell
from jurybox.report.model import Report, Row

_PER_SLICE = ("exact_match", "edit_similarity", "output_modal", "output_pairwise", "pass_rate")
_PER_PROBLEM = ("edit_similarity", "output_modal", "output_pairwise")
_TONES = {1: "bad", 2: "good", 3: "warn", 4: "muted"}
_SHORT_NAMES = {1: "1 falsely stable", 2: "2 stable", 3: "3 unstable", 4: "4 same behaviour"}


def _columns(names: Sequence[str]) -> list[Column]:
    return [metric_column(f"consistency.{name}") for name in names]


def _cells(report: Report, names: Sequence[str], **scope: str | int) -> list[Cell]:
    return [metric_cell(report.row(f"consistency.{name}", **scope)) for name in names]


def _cut_off_cell(row: Row | None) -> Cell:
    return Cell(tally(row), sort=row.value if row else None)


def _problem_count(report: Report, names: Sequence[str], **scope: str | int) -> Cell:
    """One number, or a range where the metrics rest on different problems."""
    counts = [row.n for name in names if (row := report.row(f"consistency.{name}", **scope)) and row.n] or [0]
    least, most = min(counts), max(counts)
    return Cell(f"{most:,}" if least == most else f"{least:,} to {most:,}", sort=most)


def _in_rank_order(report: Report, subject_names: Iterable[str]) -> list[str]:
    """The highest pass rate first."""
    rates = {row.scope["subject"]: row.value for row in report.rows("consistency.pass_rate")}
    return sorted(subject_names, key=lambda subject: -(rates.get(subject) or 0))


def subjects(report: Report, subject_names: Sequence[str]) -> TableView:
    names = (*SYNTACTIC_SCORES, *OUTPUT_SCORES)
    rows = [
        [Cell(subject), _problem_count(report, names, subject=subject), *_cells(report, names, subject=subject)]
        for subject in _in_rank_order(report, subject_names)
    ]
    caption = (
        "Means over problems, with 95% intervals. The first three scores compare wording and the last three behaviour. "
        "Modal share and the entropy score drift with the number of runs; compare releases on agreeing pairs."
    )
    columns = [Column("Model"), Column("Problems", numeric=True), *_columns(names)]
    return TableView("consistency-subjects", "Consistency by model", columns, rows, caption)


def correctness(report: Report) -> TableView | None:
    """With pass@k and pass^k at the largest k that can be quoted for every subject."""
    rates = {
        row.scope["subject"]: row
        for row in sorted(report.rows("consistency.pass_rate"), key=lambda row: -(row.value or 0))
    }
    others: tuple[str, ...] = ("error_rate",) if any(row.value for row in report.rows("consistency.error_rate")) else ()
    others = (*(name for name in ANSWER_SCORES if report.rows(f"consistency.{name}")), *others)
    reached = [
        set(quotable_ks(report.rows("consistency.pass_all_k", subject=subject), rate.n))
        for subject, rate in rates.items()
        if rate.n
    ]
    cut_off = {row.scope["subject"]: row for row in report.rows("consistency.cut_off")}
    if not (reached or others or cut_off):
        return None
    k = max(set.intersection(*reached)) if reached else 1
    curves = {"pass_at_k": f"pass@{k}", "pass_all_k": f"pass^{k}"} if k > 1 else {}
    columns = [Column("Model"), Column("Graded problems", numeric=True), *_columns(["pass_rate"])]
    columns += [*(metric_column(f"consistency.{name}", title) for name, title in curves.items()), *_columns(others)]
    columns += _columns(["cut_off"] if cut_off else [])
    rows = [
        [
            Cell(str(subject)),
            number_cell(rate.n),
            metric_cell(rate),
            *_cells(report, list(curves), subject=subject, k=k),
            *_cells(report, others, subject=subject),
            *([_cut_off_cell(cut_off.get(subject))] if cut_off else []),
        ]
        for subject, rate in rates.items()
    ]
    return TableView("correctness-subjects", "Correctness by model", columns, rows)


def tools(report: Report, names: Sequence[str]) -> TableView:
    rows = [
        [Cell(subject), number_cell(row.n), *_cells(report, TOOL_SCORES, subject=subject)]
        for subject in names
        if (row := report.row("consistency.tool_name_similarity", subject=subject))
    ]
    caption = "How alike two runs' sequences of calls are: by the tools' names alone, and with their arguments."
    columns = [Column("Model"), Column("Problems", numeric=True), *_columns(TOOL_SCORES)]
    return TableView("consistency-tools", "Tool calls", columns, rows, caption)


def slices(report: Report, subject: str) -> TableView:
    names = [name for name in _PER_SLICE if report.rows(f"consistency.{name}", sliced=True, subject=subject)]
    rows = [
        [
            Cell(str(row.scope["slice"])),
            _problem_count(report, names, **row.scope),
            *_cells(report, names, **row.scope),
        ]
        for row in report.rows("consistency.error_rate", sliced=True, subject=subject)
        if names
    ]
    caption = "Among many slices some will look unusual by chance. metrics.csv has every other figure by slice too."
    columns = [Column("Slice"), Column("Problems", numeric=True), *_columns(names)]
    return TableView(f"consistency-slices-{slug(subject)}", f"By slice: {subject}", columns, rows, caption)


def quadrants(report: Report, subject: str) -> TableView:
    graded = bool(report.rows("consistency.quadrant_pass_rate", subject=subject))
    columns = [Column("Quadrant"), metric_column("consistency.quadrant_share", "Share of problems")]
    if graded:
        columns += [
            Column("Graded problems", numeric=True),
            metric_column("consistency.quadrant_pass_rate", "Pass rate"),
        ]
    rows = []
    for quadrant, name in QUADRANTS.items():
        share = report.row("consistency.quadrant_share", subject=subject, quadrant=quadrant)
        rate = report.row("consistency.quadrant_pass_rate", subject=subject, quadrant=quadrant)
        rates = [number_cell(rate.n), metric_cell(rate, bar=True)] if rate else []
        rows.append([Cell(f"{quadrant}. {name}"), metric_cell(share, bar=True), *rates])
    settings = report.settings["consistency"]
    limits = [
        f"{metric.title.lower()} of at least {formatting.number(settings[f'{axis}_threshold'], metric.unit)}"
        for axis in ("syntactic", "output")
        for metric in [declaration(f"consistency.{settings[f'{axis}_score']}")]
    ]
    caption = f"High means {' and '.join(limits)}. With few runs, a problem near a line may lie on its other side."
    return TableView(f"quadrant-shares-{slug(subject)}", f"The four quadrants: {subject}", columns, rows, caption)


def passes(subject: str, some: Sequence[Row], every: Sequence[Row]) -> TableView:
    columns = [Column("k", numeric=True), Column("Problems", numeric=True), *_columns(("pass_at_k", "pass_all_k"))]
    rows = [
        [number_cell(int(one.scope["k"])), number_cell(one.n), metric_cell(one), metric_cell(other)]
        for one, other in zip(some, every, strict=True)
    ]
    return TableView(f"pass-rates-{slug(subject)}", f"pass@k and pass^k: {subject}", columns, rows)


def _reading(row: Row) -> Cell:
    if row.low is None or row.high is None:
        return Cell(formatting.MISSING)
    if row.low > 0.5:
        return Cell("more often right", tone="good")
    return Cell("more often wrong", tone="bad") if row.high < 0.5 else Cell("no clear link", tone="muted")


def predictors(report: Report, subject: str) -> TableView:
    columns = [
        Column("Score"),
        Column("Problems", numeric=True),
        metric_column("consistency.auroc", "AUROC"),
        Column("A higher score means"),
    ]
    rows = [
        [
            Cell(declaration(f"consistency.{row.scope['score']}").title),
            number_cell(row.n),
            metric_cell(row, bar=True),
            _reading(row),
        ]
        for row in report.rows("consistency.auroc", subject=subject)
    ]
    caption = (
        "The chance that a problem where most runs pass scores above one where they do not. "
        "At 0.5 the score says nothing; at 1 it sorts them perfectly."
    )
    return TableView(
        f"predictors-{slug(subject)}", f"Scores as signs of correctness: {subject}", columns, rows, caption
    )


def _passed(cell: CellLine) -> Cell:
    if cell.graded:
        return Cell(f"{cell.passes:,} of {cell.graded:,}", sort=cell.pass_rate, bar=cell.pass_rate)
    if cell.expected_pass_rate is None:
        return Cell(formatting.MISSING)
    return Cell(
        f"expected {formatting.percent(cell.expected_pass_rate)}",
        sort=cell.expected_pass_rate,
        interval=formatting.interval(cell.expected_low, cell.expected_high, "share"),
        note="Ungraded. This is the mean of the graded problems in the same quadrant; one problem may lie far from it.",
    )


def _score(cell: CellLine, name: str) -> Cell:
    shown = number_cell(getattr(cell, name), declaration(f"consistency.{name}").unit)
    if name == "edit_similarity" and cell.similarity_estimated:
        return replace(shown, note="Estimated from a seeded sample of pairs, or from the beginnings of long answers.")
    return shown


def per_problem_columns(scores: Sequence[str]) -> list[Column]:
    return [Column("Runs", numeric=True), *_columns(scores), Column("Quadrant"), Column("Passed", numeric=True)]


def per_problem_cells(cell: CellLine, scores: Sequence[str]) -> list[Cell]:
    quadrant = cell.quadrant
    return [
        number_cell(cell.runs),
        *(_score(cell, name) for name in scores),
        Cell(_SHORT_NAMES[quadrant], tone=_TONES[quadrant]) if quadrant else Cell(formatting.MISSING),
        _passed(cell),
    ]


def _listing(
    name: str, title: str, caption: str, cells: Sequence[CellLine], links: Mapping[str, str], most: int
) -> TableView:
    rows = [
        [Cell(cell.problem_id, href=links.get(cell.problem_id)), *per_problem_cells(cell, _PER_PROBLEM)]
        for cell in cells[:most]
    ]
    if len(cells) > most:
        caption += f" These are {most:,} of {len(cells):,}; tables/consistency_cells.csv has them all."
    return TableView(
        name, title, [Column("Problem"), *per_problem_columns(_PER_PROBLEM)], rows, caption, for_paper=False
    )


def wrong(subject: str, cells: Sequence[CellLine], links: Mapping[str, str], most: int) -> TableView:
    chosen = [cell for cell in cells if cell.consistently_wrong]
    caption = "Behaviour is consistent and most runs fail. A wrong test looks the same, so check it too."
    return _listing(f"wrong-{slug(subject)}", f"Consistently wrong: {subject}", caption, chosen, links, most)


def problems(subject: str, cells: Sequence[CellLine], links: Mapping[str, str], most: int) -> TableView:
    caption = "The most noteworthy come first. A problem's name leads to its answers."
    return _listing(f"problems-{slug(subject)}", f"Problems: {subject}", caption, cells, links, most)
