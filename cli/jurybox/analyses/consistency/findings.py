"""The consistency rows as plain sentences."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Literal

from msgspec.structs import replace

from jurybox.formatting import counted
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Report, Row
from jurybox.report.rows import quoted, shown
from jurybox.report.summary import Headline

_MOSTLY = 0.8
_LARGEST_QUOTED_K = 10
_NEARLY_ALL = 0.9
_COMMON = 0.1
"""A fault is serious when its whole interval lies above this share of problems."""
_FAILED_CALLS_WORTH_SAYING = 0.05


class _Subject:
    """One subject's defined rows for all its problems."""

    def __init__(self, name: str, rows: Sequence[Row], bases: Set[str]) -> None:
        self.name = name
        self.bases = bases
        self.by_grade = "passed" in bases
        self._rows = [row for row in rows if row.value is not None]

    def rows(self, metric: str) -> list[Row]:
        return [row for row in self._rows if row.metric == f"consistency.{metric}"]

    def row(self, metric: str, **scope: str | int) -> Row | None:
        return next((row for row in self.rows(metric) if scope.items() <= row.scope.items()), None)


def _finding(
    row: Row, level: Literal["serious", "caution", "info"], headline: str, detail: str, advice: str
) -> Finding:
    return Finding(
        section="consistency",
        level=level,
        headline=headline,
        detail=f"{detail} {row.note}" if row.note else detail,
        advice=advice,
        metric=row.metric,
        scope=row.scope,
        overview=False,
    )


def _value(row: Row) -> float:
    return row.value or 0.0


def _bounds(row: Row) -> tuple[float, float]:
    return row.low or 0.0, 1.0 if row.high is None else row.high


def _out_of(row: Row) -> str:
    return f"{round(_value(row) * row.n):,} of {counted(row.n, 'problem')}"


def _agree(bases: Set[str]) -> str:
    if "passed" not in bases:
        return "agree, in a model's view of their meaning," if "meaning" in bases else "give the same result"
    return "agree, in result or else in grade," if len(bases) > 1 else "both pass or both fail"


def _agreement(subject: _Subject) -> Finding | None:
    pairs, edit = subject.row("output_pairwise"), subject.row("edit_similarity")
    if pairs is None:
        if edit is None:
            return None
        return _finding(
            edit,
            "info",
            f"Two answers from {subject.name} to one problem have an edit similarity of {shown(edit)}.",
            f"That is {quoted(edit)} over {counted(edit.n, 'problem')}, where 1 is the same words. "
            "Whether the answers behave alike is unknown.",
            "Record each run's `result`, with `jurybox execute` or `grade`: wording says little about behaviour.",
        )
    low, high = _bounds(pairs)
    if subject.by_grade:
        advice = "Record each run's `result`, with `jurybox execute` or `grade`, to see whether the failures differ."
    elif low >= _MOSTLY:
        advice = "One run mostly shows what this model does. Check that it is also right: agreeing is not passing."
    elif high < _MOSTLY:
        advice = "Do not take one run as this model's answer: run it several times and compare the results."
    else:
        advice = "Add problems to narrow the interval before relying on a single run."
    wording = f"; edit similarity is {quoted(edit)}" if edit else ""
    return _finding(
        pairs,
        "caution" if high < _MOSTLY else "info",
        f"Two runs of {subject.name} on one problem {_agree(subject.bases)} {shown(pairs)} of the time.",
        f"Agreeing pairs are {quoted(pairs)} over {counted(pairs.n, 'problem')}{wording}.",
        advice,
    )


def quotable_ks(every: Sequence[Row], graded: int) -> list[int]:
    """The small k that pass^k has on all `graded` problems, or on nearly all where a few have only one run."""

    def reached_by(least: float) -> list[int]:
        return [k for row in every if row.n >= least and (k := int(row.scope["k"])) <= _LARGEST_QUOTED_K]

    on_all = reached_by(graded)
    return on_all if len(on_all) > 1 else reached_by(_NEARLY_ALL * graded)


def _repeated_passes(subject: _Subject) -> Finding | None:
    rate = subject.row("pass_rate")
    if rate is None:
        return None
    k = max(quotable_ks(subject.rows("pass_all_k"), rate.n))
    some, every = subject.row("pass_at_k", k=k), subject.row("pass_all_k", k=k)
    opening = f"The pass rate is {quoted(rate)} over {counted(rate.n, 'problem')}"
    if rate.value == 0:
        advice = "Read a few answers first: a broken test or a wrong answer format also fails every run."
        return _finding(rate, "caution", f"{subject.name} passed no run.", f"{opening}.", advice)
    if k == 1 or some is None or every is None:
        advice = "Run every problem at least twice to learn how often a pass repeats."
        return _finding(rate, "info", f"{subject.name} passes {shown(rate)} of runs.", f"{opening}.", advice)
    vote = subject.row("majority_pass")
    voted = f" The most common result passes {quoted(vote)} of the time." if vote else ""
    return _finding(
        every,
        "caution" if _bounds(every)[1] < _bounds(rate)[0] else "info",
        f"{subject.name} passes {shown(rate)} of single runs, and {k} runs in a row {shown(every)} of the time.",
        f"{opening}; pass^{k} is {quoted(every)}, and pass@{k} is {quoted(some)}.{voted}",
        "Quote pass^k where every run must work, and pass@k only where something can pick out the run that passes.",
    )


def _fault_level(row: Row) -> Literal["serious", "caution"]:
    return "serious" if _bounds(row)[0] > _COMMON else "caution"


def _looks_stable(subject: _Subject) -> Finding | None:
    share = subject.row("quadrant_share", quadrant=1)
    if share is None or not share.value:
        return None
    return _finding(
        share,
        _fault_level(share),
        f"On {_out_of(share)}, the answers of {subject.name} look alike and behave differently.",
        f"That is {quoted(share)}, in quadrant 1.",
        "Compare two answers on each problem's page: reviewing one would miss the small change that matters.",
    )


def _wrong(subject: _Subject) -> Finding | None:
    share = subject.row("wrong_share")
    if share is None or not share.value:
        return None
    if subject.by_grade:
        headline = f"On {_out_of(share)}, {subject.name} fails consistently."
        advice = "Expect little from a few retries there. Check these problems' prompts and tests first."
        share = replace(share, note=None)  # This headline claims no more than the grades show.
    else:
        headline = f"On {_out_of(share)}, {subject.name} is consistent and wrong."
        advice = "Voting among runs will not catch these. Check their prompts and tests, then try another model."
    level = "caution" if subject.by_grade else _fault_level(share)
    return _finding(share, level, headline, f"That is {quoted(share)}.", advice)


def _failed_calls(subject: _Subject) -> Finding | None:
    share = subject.row("error_rate")
    if share is None or _value(share) < _FAILED_CALLS_WORTH_SAYING:
        return None
    return _finding(
        share,
        _fault_level(share),
        f"{shown(share)} of the calls to {subject.name} failed.",
        f"That is {quoted(share)}, as a mean over problems. Every other figure describes only the calls that answered.",
        "Retry the failed calls. If hard problems fail more often, the pass rate is too high.",
    )


def _unanswered(subject: _Subject) -> Finding | None:
    share = subject.row("no_answer_rate")
    if share is None or _value(share) < _FAILED_CALLS_WORTH_SAYING:
        return None
    return _finding(
        share,
        _fault_level(share),
        f"{shown(share)} of the replies of {subject.name} have no answer that could be read.",
        f"That is {quoted(share)}, as a mean over problems. They do not pass, and agree with nothing.",
        "Read a few. If they hold an answer in another form, give `jurybox grade` a --pattern.",
    )


def ungraded_references(problems: int) -> Finding:
    return Finding(
        section="consistency",
        level="caution",
        headline=f"The runs of {counted(problems, 'problem')} have a reference and no grade: run `jurybox grade`.",
        detail="`jurybox grade INPUT... --out graded.jsonl` checks them, for pass rates and agreement between answers.",
        advice="Then build with the graded file in place of the runs.",
        metric="consistency.pass_rate",
        scope={},
        overview=True,
    )


def _prediction(subject: _Subject) -> Finding | None:
    """Judged on a score fixed in advance: the best of several would flatter."""
    area = subject.row("auroc", score="output_pairwise") or subject.row("auroc", score="edit_similarity")
    if area is None:
        return None
    score = declaration(f"consistency.{area.scope['score']}").title.lower()
    low, high = _bounds(area)
    if low > 0.5:
        headline = f"For {subject.name}, problems that score higher on {score} are more often right."
        advice = "Where nothing is graded, review the problems that score lowest first."
    elif high < 0.5:
        headline = f"For {subject.name}, problems that score higher on {score} are more often wrong."
        advice = "Do not read consistency as a sign of correctness."
    else:
        headline = f"For {subject.name}, the data does not show that consistency predicts correctness."
        advice = "Grade more problems before reading consistency as a sign of correctness."
    detail = f"The AUROC of {score} is {quoted(area)} over {counted(area.n, 'problem')}, where 0.5 is chance."
    return _finding(area, "caution" if high < 0.5 else "info", headline, detail, advice)


def _no_repeats(subject: _Subject) -> Finding | None:
    calls = subject.row("error_rate")
    if calls is None or subject.row("edit_similarity") or subject.row("output_pairwise"):
        return None
    return _finding(
        replace(calls, note=None),
        "info",
        f"The consistency of {subject.name} cannot be measured.",
        f"It was run on {counted(calls.n, 'problem')}, and none has two answers to compare.",
        "Run each problem several times; ten is a usual start.",
    )


def _spread(subjects: Sequence[_Subject], metric: str, phrase: str) -> Finding | None:
    """The lowest and the highest subject, claiming no ranking: they are the extremes of several, and unpaired."""
    rows = sorted((row for subject in subjects if (row := subject.row(metric))), key=_value)
    if len(rows) < 2:
        return None
    least, most = rows[0], rows[-1]
    span = shown(least) if shown(least) == shown(most) else f"between {shown(least)} and {shown(most)}"
    ends = " and ".join(
        f"{quoted(row)} for {row.scope['subject']} over {counted(row.n, 'problem')}" for row in (least, most)
    )
    overlap = " These intervals overlap." if _bounds(least)[1] >= _bounds(most)[0] else ""
    finding = _finding(
        replace(least, note=None),
        "info",
        f"Across {len(rows)} models, {phrase.format(span)}.",
        f"{declaration(least.metric).title}: {ends}.{overlap}",
        "Where every run must work, compare models on pass^k: a pass rate does not show how often a pass repeats."
        if metric == "pass_rate"
        else "Before ranking two models, read the Leaderboard, which compares them problem by problem.",
    )
    return replace(finding, scope={})


_KINDS: tuple[Callable[[_Subject], Finding | None], ...] = (
    _agreement,
    _no_repeats,
    _repeated_passes,
    _looks_stable,
    _wrong,
    _failed_calls,
    _unanswered,
    _prediction,
)
_FAULTS = (_failed_calls, _unanswered, _looks_stable, _wrong)


def findings(rows: Sequence[Row], bases: Mapping[str, Set[str]], *, scored: bool = False) -> list[Finding]:
    """`bases` holds what each subject's runs were grouped by: any of result, meaning and passed.

    With `scored`, some runs have a `score`.
    """
    by_subject: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if "slice" not in row.scope:
            by_subject[str(row.scope["subject"])].append(row)
    subjects = [_Subject(name, own, bases[name]) for name, own in by_subject.items()]
    found = {kind: [finding for subject in subjects if (finding := kind(subject))] for kind in _KINDS}

    agree = _agree({basis for own in bases.values() for basis in own})
    agreement = _spread(subjects, "output_pairwise", f"two runs on one problem {agree} {{}} of the time")
    agreement = agreement or _spread(subjects, "edit_similarity", "the edit similarity of repeated answers is {}")
    passes = _spread(subjects, "pass_rate", "the pass rate is {}")
    faults = [finding for kind in _FAULTS for finding in found[kind]]
    firmest = {(row.metric, str(row.scope)): _bounds(row)[0] for own in by_subject.values() for row in own}
    faults.sort(key=lambda fault: (fault.level != "serious", -firmest[fault.metric, str(fault.scope)]))
    leading = [
        *([agreement] if agreement else (found[_agreement] or found[_no_repeats])[:1]),
        *([passes] if passes else found[_repeated_passes][:1]),
        *faults[:1],
    ]
    if len(found[_no_repeats]) == len(subjects) and (passes or scored):
        # Nothing here was repeated, and the leaderboard says what one run a problem shows.
        leading = faults[:1]
    rest = [finding for kind in _KINDS for finding in found[kind] if finding not in leading]
    return [*(replace(finding, overview=True) for finding in leading), *rest]


def headline(report: Report) -> Headline | None:
    """The least consistent subject's, since the question is whether any can be relied on."""
    rates = [row for row in report.rows("consistency.pass_rate") if row.value is not None]
    for metric, label in (("output_pairwise", "two runs agree"), ("exact_match", "same words twice")):
        if rows := [row for row in report.rows(f"consistency.{metric}") if row.value is not None]:
            least = min(rows, key=lambda row: row.value or 0)
            about = (
                f"the least consistent model, {least.scope['subject']}"
                if len(rows) > 1
                else str(least.scope["subject"])
            )
            # A lone model has no ranking to show its pass rate.
            if [rate.scope for rate in rates] == [least.scope] and not rates[0].note:
                rate = Headline(rates[0], "pass rate")
                about += f", whose {rate.label} is {rate.value} ({rate.interval})"
            return Headline(least, label, about)
    return Headline(rates[0], "pass rate") if len(rates) == 1 else None
