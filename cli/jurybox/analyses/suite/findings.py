"""A suite as plain sentences."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from jurybox.analyses.suite.declaration import HINGES, PAIRS, STANDINGS, TASKS
from jurybox.formatting import counted, joined, percent
from jurybox.records.fields import MOST_TASKS
from jurybox.report.model import Finding, Report, Row, Scope, View
from jurybox.report.rows import Headline, quoted, shown

_THE_MEAN: tuple[str, Scope] = ("suite.mean", {})
_MOST_NAMED = 6


def findings(view: View) -> list[Finding]:
    """The answer first, and then what a reader must know before quoting the order."""
    means = {str(row.scope["subject"]): row for row in view.rows("suite.mean")}
    ranks = {str(row.scope["subject"]): row for row in view.rows("leaderboard.rank", by="suite")}
    ranked = {name: means[name] for name, rank in ranks.items() if rank.value is not None}
    return [
        _leader(view, means, ranked),
        *_unranked(ranks, means),
        *_pooling(view, ranked),
        *_hinges(view),
        *_outside_the_mean(view),
    ]


def _leader(view: View, means: dict[str, Row], ranked: dict[str, Row]) -> Finding:
    weighted = [line.weight > 0 for line in view.lines(TASKS)]
    tasks = ("" if all(weighted) else f"{sum(weighted)} of ") + counted(len(weighted), "task")
    top, mean = next(iter(means.items()))
    if mean.value is None:
        advice = "To leave a task out of the mean, set `weight = 0` under [suite.tasks.NAME]."
        has_tasks = any(line.weight for line in view.lines(TASKS))
        headline = "No model has a mean of tasks, so the table compares them task by task."
        return Finding.about(_THE_MEAN, "info", headline, f"{top}: {mean.note}", advice * has_tasks)
    detail = f"{top} gets {quoted(mean)} on {counted(mean.n, 'problem')}."
    if len(ranked) < 2:
        return Finding.about(mean, "info", f"{top} has a mean of {shown(mean)} over {tasks}.", detail)
    pairs = view.lines(PAIRS, subject=top)
    rivals = [pair.other for pair in pairs if pair.winner != top]
    tied = [name for name in ranked if view.value("leaderboard.rank", subject=name, by="suite") == 1]
    if not rivals:
        best = "better" if len(ranked) == 2 else "best"
        among = f"{len(ranked):,}{' ranked' * (len(ranked) < len(means))} models"
        headline = f"{top} is the {best} of {among}, with a mean of {shown(mean)} over {tasks}."
        lead = 100 * (pairs[0].difference or 0)
        detail += f" It is {lead:.1f} points clear of {pairs[0].other}, which is more than chance explains."
    else:
        others = rivals[0] if len(rivals) == 1 else f"{len(rivals):,} other models"
        headline = f"{top} leads with a mean of {shown(mean)} over {tasks}, but {others} may be as good."
        if len(tied) > 1:
            headline = f"{joined(tied)} share first place over {tasks}."
        described = (f"{name} at {shown(means[name])}" for name in rivals)
        detail += f" The data do not show it to be better than {joined(described, 3, 'or')}."
    return Finding.about(mean, "info", headline, f"{detail} This speaks of these tasks, and of no others.")


def _unranked(ranks: dict[str, Row], means: dict[str, Row]) -> Iterator[Finding]:
    reasons = {name: rank.note for name, rank in ranks.items() if rank.value is None}
    if reasons and any(mean.value is not None for mean in means.values()):
        yield Finding.about(
            _THE_MEAN,
            "caution",
            f"{joined(reasons)} {'has' if len(reasons) == 1 else 'have'} no rank, for lack of results.",
            " ".join(f"{name}: {why}" for name, why in list(reasons.items())[:_MOST_NAMED]),
            "Run what is missing. To leave a task out of the mean, set `weight = 0` under [suite.tasks.NAME].",
        )


def _pooling(view: View, ranked: dict[str, Row]) -> Iterator[Finding]:
    pooled = {line.subject: line.pooled or 0 for line in view.lines(STANDINGS)}
    swapped = [
        (above, below)
        for above, below in combinations(ranked, 2)
        if (ranked[above].value or 0) > (ranked[below].value or 0) and pooled[above] < pooled[below]
    ]
    if swapped:
        above, below = swapped[0]
        more = f" In all, {len(swapped):,} pairs would change places." * (len(swapped) > 1)
        yield Finding.about(
            _THE_MEAN,
            "caution",
            f"Pooling all problems would put {below} above {above}.",
            f"By the mean of tasks {above} has {shown(ranked[above])} and {below} {shown(ranked[below])}. If every "
            f"problem counted alike, they would have {percent(pooled[above])} and {percent(pooled[below])}.{more}",
            "Say how the tasks were weighted wherever you quote the order.",
        )


def _hinges(view: View) -> Iterator[Finding]:
    tasks = defaultdict(list)
    for line in view.lines(HINGES):
        tasks[line.subject, line.other].append(line.task)
    if not tasks:
        return
    (above, below), first = next(iter(tasks.items()))
    headline = f"The order of {above} and {below} hangs on {first[0] if len(first) == 1 else 'single tasks'}."
    if len(tasks) > 1:
        headline = f"The order of {len(tasks):,} pairs of neighbours hangs on single tasks."
    sentences = [
        f"{above} would not lead {below} without {joined(names, 4, 'or')}." for (above, below), names in tasks.items()
    ]
    yield Finding.about(_THE_MEAN, "info", headline, " ".join(sentences[:_MOST_NAMED]))


def _outside_the_mean(view: View) -> Iterator[Finding]:
    lines = [line for line in view.lines(TASKS) if line.log_score or None in (line.lowest, line.highest)]
    if lines:
        could_have = any(not line.log_score for line in lines)
        yield Finding.about(
            _THE_MEAN,
            "caution" if could_have else "info",
            f"The mean leaves out {joined(line.task for line in lines)}, for lack of a range.",
            "A score with no lowest and highest value cannot be put on the scale of the others. "
            "It is shown and compared by itself.",
            "If it has a range, set `min` and `max` under [suite.tasks.NAME]." * could_have,
        )


def unknown_tasks(named: Iterable[str], tasks: Sequence[str]) -> Iterator[Finding]:
    """For the tasks that the settings name and the runs do not."""
    for name in sorted(set(named) - set(tasks)):
        close = difflib.get_close_matches(name, tasks, n=1)
        yield Finding.about(
            _THE_MEAN,
            "caution",
            f"The settings name a task {name}, which no run has.",
            f"Its table under [suite.tasks] changed nothing. The tasks are {joined(tasks, _MOST_NAMED)}.",
            f"Did you mean '{close[0]}'?" if close else "Correct the name, or add the task's runs.",
        )


def too_many_tasks(count: int) -> Finding:
    """What a report says in place of its suite."""
    return Finding.about(
        _THE_MEAN,
        "caution",
        f"The runs name {count:,} tasks, so this report has no suite.",
        f"A suite takes at most {MOST_TASKS} tasks. There is no mean of tasks, and no ranking by it.",
        "Give related tasks one `task`, and keep their own names as `slice`.",
    )


def headline(report: Report) -> Headline | None:
    """The leader's mean. Whether it leads alone is for the table below it to say."""
    means = report.rows("suite.mean")
    if not means:
        return None
    is_best = len(report.within().defined("leaderboard.rank", by="suite")) > 1
    return Headline(means[0], "best mean of tasks" if is_best else "mean of tasks", str(means[0].scope["subject"]))
