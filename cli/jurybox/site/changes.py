"""A diff as an HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from altair.utils.schemapi import debug_mode

from jurybox.credentials import masked
from jurybox.formatting import MISSING, counted
from jurybox.metrics import METRICS
from jurybox.render.addresses import evidence_href, opening
from jurybox.render.charts.changes import Effect, forest
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, number_cell
from jurybox.report.csv_tables import as_csv
from jurybox.report.diff import reasons, story, wording
from jurybox.report.diff.model import Diff, ItemChange, ProblemChange, declared
from jurybox.report.diff.wording import Line
from jurybox.report.model import Value
from jurybox.settings import Settings
from jurybox.site.rendering import standalone_page

_TONES = {"regressed": "bad", "improved": "good", "removed": "warn", "broke": "bad", "fixed": "good"}

_MOST_ROWS = 200
_MOST_EFFECTS = 16
_MOST_CHAPTERS = 12
_MOST_SIDE_BY_SIDE = 20
_MOST_EXAMPLES = 3
_LONGEST_ANSWER = 10_000
_AXES = {"share": "Change in points", "score": "Change in score", "votes": "Change in effective votes"}
_DROPS = (
    "A problem broke when most of its runs passed before and no longer do. The models that got worse take turns, "
    "each with its largest drops first."
)
_GAINS = "A problem was fixed when most of its runs pass now and did not before."


@dataclass(frozen=True)
class SideBySide:
    problem: ProblemChange
    drop: str
    answers: tuple[str, ...]
    """The old and the new."""
    is_cut: bool
    href: str | None


def in_one_line(diff: Diff) -> str:
    """For a version's front page: the gravest change, and how many more there are."""
    parts = story.story(diff, len(diff.changes))
    passages = [(chapter.name, passage) for part in parts for chapter in part.chapters for passage in chapter.passages]
    caveat = " Not everything could be compared." if diff.obstacles or diff.gaps else ""
    if diff.arrivals and not diff.failures:
        first, more = diff.arrivals[0], len(diff.arrivals) - 1 + len(passages)
        place = f" at rank {first.rank.value:.0f} of {first.ranked:,}" if first.rank.value else ""
        return f"{first.subject} enters{place}{', with ' + counted(more, 'other change') if more else ''}.{caveat}"
    if not passages:
        return "no figure is shown to have changed." + (caveat or " What was measured changed." * bool(diff.notices))
    (name, passage), more = passages[0], len(passages) - 1
    move = passage.whole or passage.slices[0]
    where = "" if passage.whole else f" on {move.slice}"
    sentence = f"for {name}, {passage.opening[0].lower()}{passage.opening[1:]}{where} {move.values}"
    return sentence + (f", with {counted(more, 'other change')}." if more else ".") + caveat


def as_list(diff: Diff) -> bytes:
    """As CSV, all that the page's lists cut short."""
    columns = "change name subject config slice old_passes new_passes old_graded new_graded old_score new_score"
    rows: list[Sequence[Value]] = [
        (
            f"problem {each.flip or ('dropped' if each.drop > 0 else 'changed quadrant')}",
            *(each.problem_id, each.subject, None, each.slice),
            *((*each.passes, *each.graded) if any(each.graded) else [None] * 4),
            *(each.score or (None, None)),
        )
        for each in (*story.largest_drops(diff), *story.other_moves(diff))
    ]
    rows += [(f"item {item.flip}", item.item_id, None, item.config, *[None] * 7) for item in diff.items]
    rows += [(notice.text, name, *[None] * 9) for notice in (*diff.notices, *diff.obstacles) for name in notice.names]
    return as_csv(columns.split(), rows)


def as_html(diff: Diff, settings: Settings) -> bytes:
    """One file that needs no other."""
    page = diff_page(diff, "diff.html")
    return standalone_page(
        page, site_title=diff.title, simulated=diff.simulated, inline_assets=True, site=settings.site
    )[page.path]


def is_diff_page(path: Path) -> bool:
    """Whether `as_html` wrote this file. No other page of jurybox's both has its scripts inside and starts so."""
    with path.open("rb") as file:
        head = file.read(10_000)
    marks = b'<meta name="generator" content="jurybox ', b"script-src &#39;sha256-", b"<title>From "
    return all(mark in head for mark in marks)


def diff_page(diff: Diff, path: str, version: str | None = None, download: str | None = None) -> Page:
    """In a site, `version` leads to the new side's folder, and `download` to the file that `as_list` fills."""
    drops, rest = story.largest_drops(diff), story.other_moves(diff)
    selection = wording.select(diff, _MOST_ROWS, _MOST_ROWS // 4)
    with debug_mode(False):
        forests = _forests(selection.gating or selection.others)
    context = {
        "diff": diff,
        "headline": wording.headline(diff),
        "explanation": wording.explanation(diff),
        "flips": wording.flips(diff),
        "rest": selection.rest,
        "forests": forests,
        "gating": _changes("gating", "Metrics that gate", selection.gating, version),
        "others": _changes("others", "Other metrics worth a look", selection.others, version),
        "story": story.story(diff, _MOST_CHAPTERS),
        "entrances": list(map(reasons.entrance, diff.arrivals[:_MOST_CHAPTERS])),
        "why_title": reasons.title(diff),
        "why": reasons.why(diff, _MOST_CHAPTERS, _MOST_EXAMPLES),
        "why_without_text": reasons.why(diff, _MOST_CHAPTERS, _MOST_EXAMPLES, with_text=False),
        "is_name": lambda piece: isinstance(piece, reasons.Name),
        "shown_text": _shown_text,
        "side_names": partial(_side_names, diff),
        "example_href": lambda subject, name: _href(diff, ProblemChange(subject, name, None, 0), version),
        "more_text": story.more_text,
        "side_by_side": (),  # users' copies of the template would put these in the page itself
        "answers": _side_by_side(diff, drops, version),
        "dropped": bool(drops),
        "problems": _problems(diff, "problems", "The largest drops", _DROPS, drops, version),
        "gains": _problems(diff, "gains", "Problems that were fixed or changed quadrant", _GAINS, rest, version),
        "items": _items(diff, version),
        "download": download,
    }
    return Page(path, f"From {diff.old_name} to {diff.new_name}", "diff.html", context)


def _shown_text(text: str) -> str:
    return masked(text)[:_LONGEST_ANSWER] + "…" * (len(text) > _LONGEST_ANSWER)


def _side_names(diff: Diff, subject: str) -> tuple[str, str]:
    return (diff.old_subject(subject), subject) if diff.is_within_one else (diff.old_name, diff.new_name)


def _forests(lines: Sequence[Line]) -> list[Figure]:
    figures = []
    for unit, axis in _AXES.items():
        scale = 100 if unit == "share" else 1
        effects = [
            Effect(
                label=f"{declared(change.metric).title}: {line.scope}",
                delta=scale * change.delta,
                low=scale * change.low,
                high=scale * change.high,
                margin=scale * (change.margin or 0),
                status=change.shown_status,
                quoted=f"{line.delta} ({line.interval})",
            )
            for line in lines
            if declared((change := line.change).metric).unit == unit
            and change.delta is not None
            and change.low is not None
            and change.high is not None
        ]
        if effects:
            caption = (
                "Each mark is new minus old, and its line the 95% interval; the grey band is the margin. "
                "Intervals are not adjusted for the number of metrics, so one may miss zero and be inconclusive. "
                f"{_cut(_MOST_EFFECTS, len(effects))}"
            )
            figures.append(Figure(f"forest-{unit}", axis, caption, forest(effects[:_MOST_EFFECTS], axis)))
    return figures


def _cut(shown: int, total: int) -> str:
    return f"The first {shown:,} of {total:,} are shown." if total > shown else ""


def _badge(word: str | None) -> Cell:
    return Cell(word, tone=_TONES.get(word, "muted")) if word else Cell(MISSING)


def _metric(name: str, version: str | None) -> Cell:
    return Cell(declared(name).title, href=version + METRICS[name].href if version and name in METRICS else None)


def _changes(table_id: str, title: str, lines: Sequence[Line], version: str | None) -> TableView:
    numeric = ("Old", "New", "Change", "Adjusted p", "n")
    columns = [Column("Status"), Column("Metric"), Column("Scope"), *(Column(name, numeric=True) for name in numeric)]
    rows = [
        [
            _badge((change := line.change).shown_status),
            _metric(change.metric, version),
            Cell(line.scope),
            Cell(line.old, sort=change.old),
            Cell(line.new, sort=change.new),
            Cell(line.delta, sort=change.delta, interval=line.interval, note=change.note),
            Cell(line.p, sort=change.p_adjusted),
            number_cell(change.n),
        ]
        for line in lines
    ]
    return TableView(table_id, title, columns, rows, "Under each change stands its 95% interval.")


def _passes(problem: ProblemChange, side: int) -> Cell:
    passes, graded = problem.passes[side], problem.graded[side]
    return Cell(f"{passes} of {graded}", sort=passes / graded, bar=passes / graded) if graded else Cell(MISSING)


def _href(diff: Diff, problem: ProblemChange, version: str | None) -> str | None:
    """A version from before the evidence store has only some problems' pages."""
    path = problem.page or (evidence_href("problem", problem.problem_id) if diff.stored[1] else None)
    return opening(version + path, {"subject": problem.subject}) if version and path else None


def _side_by_side(diff: Diff, drops: Sequence[ProblemChange], version: str | None) -> list[SideBySide]:
    held = ((problem, both) for problem in drops[:_MOST_ROWS] if (both := story.answers(diff, problem)))
    return [
        SideBySide(
            problem,
            story.drop_text(problem),
            tuple(masked(text)[:_LONGEST_ANSWER] for text in both),
            max(map(len, both)) > _LONGEST_ANSWER,
            _href(diff, problem, version),
        )
        for problem, both in islice(held, _MOST_SIDE_BY_SIDE)
    ]


def _problems(
    diff: Diff, table_id: str, title: str, caption: str, problems: Sequence[ProblemChange], version: str | None
) -> TableView:
    shown = problems[:_MOST_ROWS]
    columns = {
        Column("Problem"): [Cell(each.problem_id, href=_href(diff, each, version)) for each in shown],
        Column("Model"): [Cell(each.subject) for each in shown],
        Column("Slice"): [Cell(each.slice or MISSING) for each in shown],
        Column("Flip"): [_badge(each.flip) for each in shown],
    }
    sides = list(enumerate(("Old", "New")))
    for side, name in sides:
        columns[Column(f"{name} passes", numeric=True)] = [_passes(each, side) for each in shown]
    for side, name in sides:
        scores = (each.score[side] if each.score else None for each in shown)
        columns[Column(f"{name} score", numeric=True)] = [number_cell(score, "number") for score in scores]
    for side, name in sides:
        columns[Column(f"{name} quadrant")] = [Cell(each.quadrant[side] or MISSING) for each in shown]
    columns = {column: cells for column, cells in columns.items() if any(cell.text != MISSING for cell in cells)}
    rows = list(zip(*columns.values(), strict=True))
    return TableView(table_id, title, list(columns), rows, f"{caption} {_cut(_MOST_ROWS, len(problems))}")


def _items(diff: Diff, version: str | None) -> TableView:
    def href(item: ItemChange) -> str | None:
        opens = evidence_href("item", item.item_id, {"config": item.config})
        return version + opens if version and diff.stored[1] else None

    listed = sorted(story.in_turns(diff.items, lambda item: (item.config, item.flip)), key=lambda item: item.flip)
    rows = [[Cell(item.item_id, href=href(item)), Cell(item.config), _badge(item.flip)] for item in listed[:_MOST_ROWS]]
    caption = (
        "An item broke when the majority of the judges went from right to wrong; fixed is the reverse. "
        f"A tie is neither. {_cut(_MOST_ROWS, len(diff.items))}"
    )
    columns = [Column("Item"), Column("Config"), Column("Flip")]
    return TableView("items", "Items whose majority vote flipped", columns, rows, caption)
