"""A diff for the terminal, and as Markdown for a pull request."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import jinja2
from rich.cells import cell_len

from jurybox import resources
from jurybox.formatting import counted
from jurybox.report.diff import reasons, story, wording
from jurybox.report.diff.model import Diff

_HEADINGS = ("status", "metric", "scope", "old", "new", "change", "95% interval", "adj. p", "n", "")
_NUMERIC = range(3, 9)
_PROSE_WIDTH = 110
_LONGEST_NAME = 200
_MOST_CHAPTERS = 6


def as_text(diff: Diff) -> str:
    """The diff for a terminal."""
    parts = story.story(diff, _MOST_CHAPTERS)
    selection = wording.select(diff, 30, 10, (change for part in parts for change in part.changes))
    lines = [*selection.gating, *selection.others]
    notes = list(dict.fromkeys(line.change.note for line in lines if line.change.note))
    rows = [_cells(line, notes) for line in lines]
    table = _aligned([_HEADINGS, *rows]) if rows else []
    if selection.others:
        table.insert(1 + len(selection.gating), "Not gating:")
    simulated = " (simulated data)" if diff.simulated else ""
    blocks = [
        [_one_line(f"{diff.old_name} -> {diff.new_name}{simulated}")],
        *(list(_part_lines(part)) for part in parts if part.trend == "worse"),
        [_wrapped(_joined(reasons.entrance(arrival), _quoted)) for arrival in diff.arrivals[:_MOST_CHAPTERS]],
        [_wrapped(f"Note: {notice}") for notice in diff.notices],
        *(list(_part_lines(part)) for part in parts if part.trend != "worse"),
        list(_why(diff)),
        table,
        [_wrapped(f"[{number}] {note}") for number, note in enumerate(notes, start=1)],
        [_wrapped(text) for text in (selection.rest, wording.flips(diff)) if text],
        _drops_table(diff),
        [_wrapped(str(text)) for text in (wording.headline(diff), *diff.obstacles, wording.explanation(diff))],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_markdown(diff: Diff) -> str:
    """The diff for a pull request's comment."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.folder("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(code=_code, ends=_ends, joined=partial(_joined, quote=_code))
    parts = story.story(diff, _MOST_CHAPTERS)
    selection = wording.select(diff, 40, 20, (change for part in parts for change in part.changes))
    context: dict[str, object] = {"diff": diff, "selection": selection, "parts": parts, "drops": _drops(diff, 10, 120)}
    context |= {"why": reasons.why(diff, _MOST_CHAPTERS, 1), "why_title": reasons.title(diff)}
    context |= {"entrances": list(map(reasons.entrance, diff.arrivals[:_MOST_CHAPTERS]))}
    return environment.get_template("diff.md").render(context, wording=wording, more_text=story.more_text).rstrip()


def _part_lines(part: story.Part) -> Iterator[str]:
    def said(opening: str, move: story.Move, indent: int) -> str:
        return _wrapped(f"{opening} {move.values} ({move.size}). {move.caveat}".strip(), indent)

    yield f"{part.title}:"
    for chapter in part.chapters:
        yield _wrapped(chapter.name, 2)
        for passage in chapter.passages:
            yield said(passage.opening, passage.whole, 4) if passage.whole else f"    {passage.opening}"
            yield from (said(f"on {move.slice},", move, 6) for move in passage.slices)
            if passage.more_slices:
                yield f"      and on {counted(passage.more_slices, 'more slice')}."
    if part.more:
        yield f"  {story.more_text(part)}"


def _joined(sentence: reasons.Sentence, quote: Callable[[str], str]) -> str:
    return "".join(quote(piece) if isinstance(piece, reasons.Name) else piece for piece in sentence)


def _quoted(name: str) -> str:
    return f'"{name}"'


def _why(diff: Diff) -> Iterator[str]:
    if models := reasons.why(diff, _MOST_CHAPTERS, 1):
        yield f"{reasons.title(diff)}:"
    for model in models:
        yield _wrapped(model.name, 2)
        for reason in model.reasons:
            yield _wrapped(_joined(reason.sentence, _quoted), 4)
            for example in reason.examples:
                texts = (f"{title} {_quoted(_ends(text, 40))}" for title, text in example.texts.items())
                yield _wrapped(", ".join([f"e.g. {example.problem_id}", *texts]), 8)


def _ends(text: str, width: int) -> str:
    """The text's start and, as a reply tends to end with its answer, more of its end."""
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width // 3]}…{text[width // 3 + 1 - width :]}"


def _drops(diff: Diff, most: int, width: int) -> list[list[str]]:
    """A row for each: the model, the problem, the drop and, if any has them, the old and the new answer."""
    ends = partial(_ends, width=width)
    problems = story.largest_drops(diff)[:most]
    said = [story.answers(diff, problem) for problem in problems]
    return [
        [problem.subject, problem.problem_id, story.drop_text(problem), *map(ends, both or ("", "") * any(said))]
        for problem, both in zip(problems, said, strict=True)
    ]


def _drops_table(diff: Diff) -> list[str]:
    if not (rows := _drops(diff, 6, 40)):
        return []
    headings = ["model", "problem", "drop", "old answer", "new answer"][: len(rows[0])]
    return ["Largest drops:", *_aligned([headings, *([_one_line(cell) for cell in row] for row in rows)], ())]


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _code(text: str, in_table: bool = False) -> str:
    """A code span, inside which no link, mention, image or HTML takes effect."""
    text = _one_line(text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…") or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    if in_table:
        # Renderers disagree on a backslash before an escaped bar, so keep the two apart.
        text = text.replace("\\|", "\\ |").replace("|", "\\|")
    padding = " " if "`" in text or text.endswith("\\") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _wrapped(text: str, indent: int = 0) -> str:
    first, later = " " * indent, " " * (indent + 2)
    return textwrap.fill(
        _one_line(text), _PROSE_WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def _cells(line: wording.Line, notes: list[str]) -> Sequence[str]:
    change = line.change
    names = change.shown_status, _one_line(change.metric), _one_line(line.scope)
    mark = f"[{notes.index(change.note) + 1}]" if change.note else ""
    return *names, line.old, line.new, line.delta, line.interval, line.p, f"{change.n:,}", mark


def _aligned(rows: Sequence[Sequence[str]], numeric: Sequence[int] = _NUMERIC) -> list[str]:
    """The rows as a table. It is never cut or folded: CI logs claim 80 columns and are read at any width."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return padding + cell if column in numeric else cell + padding

    return ["  ".join(padded(column, cell) for column, cell in enumerate(row)).rstrip() for row in rows]
