"""A board as plain sentences, and the words for its figures that the pages share."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from jurybox.analyses.leaderboard.declaration import BOARDS, BoardLine
from jurybox.analyses.leaderboard.standings import Standings
from jurybox.formatting import MISSING, counted, joined, number, percent
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Report, Row, Scope
from jurybox.report.rows import Headline, first_scope, quoted, shown
from jurybox.stats.ranking import FEWEST_UNITS

_FAILED_CALLS_WORTH_SAYING = 0.05


def measure_name(board: BoardLine) -> str:
    """What the board ranks by, as it reads inside a sentence: 'pass rate'."""
    return "judged pass rate" if board.metric == "corrected.judged_rate" else declaration(board.metric).title.lower()


def gap(board: BoardLine, size: float | None, *, signed: bool = False) -> str:
    """A difference between two figures, without its unit. That of two shares is in points."""
    if size is None:
        return MISSING
    text = number(abs(size)) if board.by == "score" else f"{100 * abs(size):.1f}"
    return f"{'+' if size > 0 else '-'}{text}" if signed and text.strip("0.") else text


def gap_unit(board: BoardLine) -> str:
    """What follows a `gap`: ' points', or nothing for scores."""
    return "" if board.by == "score" else " points"


def basis_of_problems(board: BoardLine) -> str:
    """For a corrected ranking, the sentence that says what its counts of problems rest on; else nothing."""
    if board.labelled is None:
        return ""
    if not board.labelled:
        return "Single problems are not compared: none has a label on every answer, and the judge's verdicts err."
    problems = counted(board.labelled, "problem")
    return f"Single problems are compared by their labels, on the {problems} where every answer has one."


def findings(own: Standings, failures: Mapping[str, Row], gaps: Mapping[str, Row], *, leads: bool) -> list[Finding]:
    """A board's findings, the answer first. Only the answer and cautions of the board that `leads` reach the overview.

    `failures` and `gaps` hold each subject's share of failed calls, if those count, and its gap between repeats.
    """
    if not own.board.subjects:
        return [replace(_no_ranking(own), overview=leads)]
    first = [replace(finding, overview=leads) for finding in (_leader(own), *_cautions(own, failures))]
    return first + [replace(finding, overview=False) for finding in (*cost_findings(own), *_benchmark(own, gaps))]


def _rank_of(board: BoardLine, **subject: str | int) -> tuple[str, Scope]:
    """What a finding is about: one subject's rank, or the ranking as a whole."""
    return "leaderboard.rank", {**subject, "by": board.by}


def _no_ranking(own: Standings) -> Finding:
    line = own.lines[0]
    is_general = len({each.unranked_because for each in own.lines}) == 1
    return Finding.about(
        _rank_of(own.board),
        "caution",
        f"The {len(own.lines):,} models cannot be ranked by {measure_name(own.board)}.",
        f"{'' if is_general else f'For {line.subject}: '}{line.unranked_because} "
        "Each figure describes that model's own problems, so they do not compare.",
        "Run and grade every model on the same problems.",
    )


def _leader(own: Standings) -> Finding:
    board, top = own.board, own.lines[0].subject
    figure, measure = own.figures[top], measure_name(board)
    rivals = [pair.other for pair in own.pairs if pair.subject == top and pair.winner != top]
    tied = [line.subject for line in own.lines if line.rank == 1]
    if board.subjects == 1 < len(own.lines):
        headline = f"Only {top} can be ranked, with a {measure} of {shown(figure)}."
    elif board.subjects == 1:
        headline = f"{top} has a mean score of {shown(figure)}."
    elif not rivals:
        best = "better" if board.subjects == 2 else "best"
        models = "ranked models" if board.subjects < len(own.lines) else "models"
        headline = f"{top} is the {best} of {board.subjects:,} {models}, with a {measure} of {shown(figure)}."
    elif len(tied) > 1:
        headline = f"{joined(tied)} share first place by {measure}."
    else:
        others = rivals[0] if len(rivals) == 1 else f"{len(rivals):,} other models"
        headline = f"{top} leads with a {measure} of {shown(figure)}, but {others} may be as good."

    def described(name: str) -> str:
        return f"{name} at {shown(own.figures[name])}"

    cost = f", at a cost of {shown(own.costs[top])} per problem" if top in own.costs else ""
    who = top if len(tied) > 1 else "It"
    problems = own.lines[0].problems if board.judge else figure.n
    parts = [f"{who} gets {quoted(figure)} on {counted(problems, 'problem')}{cost}."]
    if problems > board.problems:
        parts.append(f"The ranks rest on the {board.problems:,} that most of the models ran.")
    if board.better == "lower":
        parts.append("Lower is better.")
    if rivals and (board.units or 0) < FEWEST_UNITS:
        parts.append(f"It takes {FEWEST_UNITS} independent problems to show any difference.")
    elif rivals:
        parts.append(f"The data do not show it to be better than {joined([*map(described, rivals)], 3, 'or')}.")
    elif own.pairs:
        nearest = own.pairs[0]
        lead = f"{gap(board, nearest.difference)}{gap_unit(board)}"
        parts.append(f"It is {lead} clear of {nearest.other}, which is more than chance explains.")
    priced = [line.subject for line in own.lines if line.on_frontier is not None and line.subject in (top, *rivals)]
    cheapest = min(priced, key=lambda name: own.costs[name].value or 0, default=top)
    if cheapest != top and top in priced:
        parts.append(f"{cheapest} is not shown to be worse, and costs {shown(own.costs[cheapest])}.")
    if board.metric == "corrected.pass_rate":
        parts.append(f"The rates are {board.judge}'s, corrected with labels that must be a random sample.")
    if figure.note:
        parts.append(figure.note)
    return Finding.about(_rank_of(board, subject=top), "info", headline, " ".join(parts))


def _cautions(own: Standings, failures: Mapping[str, Row]) -> Iterator[Finding]:
    board = own.board
    if board.metric == "corrected.judged_rate":
        yield Finding.about(
            _rank_of(board),
            "caution",
            f"This ranking is {board.judge}'s opinion, and nothing corrects its mistakes.",
            "The intervals allow for the choice of problems, not for a judge that favours one model's answers.",
            "Label a random sample of every model's runs. The ranking then uses the corrected rate.",
        )
    if unranked := [line for line in own.lines if line.rank is None]:
        first = unranked[0]
        yield Finding.about(
            _rank_of(board, subject=first.subject),
            "caution",
            f"{first.subject} has no rank." if len(unranked) == 1 else f"{len(unranked):,} models have no rank.",
            f"{'' if len(unranked) == 1 else f'One is {first.subject}. '}{first.unranked_because} "
            "Such a model is listed below the ranking, with the figure for its own problems.",
            "Run and grade the missing problems before quoting the figures side by side.",
        )
    # On an open scale a failed call is ungraded, which the coverage shows.
    has_worst = (board.lowest if board.better == "higher" else board.highest) is not None
    failing = [row for line in own.lines if has_worst and (row := failures.get(line.subject))]
    worst = max(failing, key=lambda row: row.value or 0, default=None)
    if worst and (worst.value or 0) >= _FAILED_CALLS_WORTH_SAYING:
        yield Finding.about(
            _rank_of(board, subject=worst.scope["subject"]),
            "caution",
            f"The figure for {worst.scope['subject']} counts the {shown(worst)} of its calls that failed.",
            f"A failed call with no grade {'gets the worst score' if board.by == 'score' else 'has not passed'}. "
            "One model is shown to be better than another only if it is so without such calls too.",
            "Retry the failed calls, unless failing is the model's own doing, as with a time limit.",
        )


def cost_findings(own: Standings) -> Iterator[Finding]:
    """Which models are on the frontier, if any are placed by cost."""
    names = sorted(
        (line.subject for line in own.lines if line.on_frontier), key=lambda name: own.costs[name].value or 0
    )
    if not names:
        return
    steps = [f"{name} ({shown(own.figures[name])} for {shown(own.costs[name])})" for name in names]
    priced = sum(line.on_frontier is not None for line in own.lines)
    none = "No model" if priced == len(own.lines) else f"Of the {priced:,} models that can be placed by cost, none"
    headline = (
        f"{none} is cheaper or better than {names[0]}."
        if len(names) == 1
        else f"{len(names):,} of {priced:,} models give the best {measure_name(own.board)} at their cost."
    )
    start = "From the cheapest" if len(names) > 1 else "The whole frontier"
    detail = f"{start}: {joined(steps, 8)}. This goes by the estimates, so close models could swap."
    yield Finding.about(("leaderboard.cost", {"by": own.board.by}), "info", headline, detail, overview=False)


def _benchmark(own: Standings, gaps: Mapping[str, Row]) -> Iterator[Finding]:
    board = own.board
    if board.smallest_difference is not None:
        alone, together = (
            gap(board, size) + gap_unit(board) for size in (board.smallest_difference, board.smallest_on_board)
        )
        detail = "A true gap of that size between two models chosen beforehand shows four times in five."
        if board.pairs > 1:
            detail += (
                f" Allowing for all {board.pairs:,} pairs, as the ranks do, it takes {together}; "
                f"{board.pairs_separated:,} of the pairs are told apart."
            )
        noise = sorted(line.answer_noise for line in own.lines if line.answer_noise is not None)
        advice = "Halving that gap takes about four times the problems."
        if noise:
            share = noise[len(noise) // 2]
            detail += (
                f" For the median model, {percent(share, 0)} of the variance comes from sampling answers, "
                "and the rest from the choice of problems."
            )
            advice += (
                " More runs of the same problems would help too." if share > 0.3 else " More runs would add little."
            )
        headline = f"This benchmark can tell differences of about {alone}."
        yield Finding.about(_rank_of(board), "info", headline, detail, advice)
    if board.by == "score" and gaps:
        steady, loose = (pick(gaps.values(), key=lambda row: row.value or 0) for pick in (min, max))
        detail = f"That is {quoted(loose)}."
        if steady is not loose:
            detail += f" The steadiest model is {steady.scope['subject']}, at {quoted(steady)}."
        headline = f"Two runs of {loose.scope['subject']} on one problem score {shown(loose)} apart, on average."
        yield Finding.about((loose.metric, loose.scope | {"by": board.by}), "info", headline, detail)


def headline(report: Report) -> Headline | None:
    """The leader's figure. Whether it leads alone is for the ranking below it to say."""
    top = first_scope(report, "leaderboard")
    for board in BOARDS.read(report, by=top.get("by")):
        if "subject" in top and (figure := report.row(board.metric, subject=top["subject"], **board.scope)):
            measure = declaration(figure.metric).title.lower()
            return Headline(figure, f"best {measure}" if board.subjects > 1 else measure, str(top["subject"]))
    return None
