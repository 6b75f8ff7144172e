"""The consistency rows as plain sentences."""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import partial

from msgspec.structs import replace

from jurybox.analyses.consistency.declaration import QUADRANTS
from jurybox.formatting import counted
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Level, Report, Row, View
from jurybox.report.rows import Headline, quoted, shown

_MOSTLY = 0.8
_LARGEST_QUOTED_K = 10
_NEARLY_ALL = 0.9
_COMMON = 0.1
"""A fault is serious when its whole interval lies above this share of problems."""
_WORTH_SAYING = 0.05
"""The least share of failed calls, or of replies with no answer, that gets a finding."""

Bases = Mapping[str, Set[str]]
"""What each subject's runs were grouped by: any of result, meaning and passed."""


def _defined(view: View, name: str, **more: str | int) -> Row | None:
    return next(iter(view.within(**more).defined(f"consistency.{name}")), None)


def has_lost_calls(view: View) -> bool:
    """Whether a model's pass rate differs from that of its answered calls."""
    answered = view.value("consistency.answered_pass_rate")
    return answered is not None and answered != view.value("consistency.pass_rate")


def _finding(row: Row, level: Level, headline: str, detail: str, advice: str) -> Finding:
    """A finding for the Consistency page alone, whose detail ends with the row's caveat."""
    return Finding.about(row, level, headline, f"{detail} {row.note}" if row.note else detail, advice, overview=False)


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


def _agreement(view: View, bases: Bases) -> Finding | None:
    pairs, edit = _defined(view, "output_pairwise"), _defined(view, "edit_similarity")
    if pairs is None:
        if edit is None:
            return None
        return _finding(
            edit,
            "info",
            f"Two answers from {view['subject']} to one problem have an edit similarity of {shown(edit)}.",
            f"That is {quoted(edit)} over {counted(edit.n, 'problem')}, where 1 is the same words. "
            "Whether the answers behave alike is unknown.",
            "Record each run's `result`, with `jurybox execute` or `grade`: wording says little about behaviour.",
        )
    low, high = _bounds(pairs)
    if "passed" in bases[view["subject"]]:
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
        f"Two runs of {view['subject']} on one problem {_agree(bases[view['subject']])} {shown(pairs)} of the time.",
        f"Agreeing pairs are {quoted(pairs)} over {counted(pairs.n, 'problem')}{wording}.",
        advice,
    )


def quotable_ks(every: Sequence[Row], graded: int) -> list[int]:
    """The small k that pass^k has on all `graded` problems, or on nearly all where a few have only one run."""

    def reached_by(least: float) -> list[int]:
        return [k for row in every if row.n >= least and (k := int(row.scope["k"])) <= _LARGEST_QUOTED_K]

    on_all = reached_by(graded)
    return on_all if len(on_all) > 1 else reached_by(_NEARLY_ALL * graded)


def _repeated_passes(view: View) -> Finding | None:
    rate = _defined(view, "pass_rate")
    if rate is None:
        return None
    k = max(quotable_ks(view.defined("consistency.pass_all_k"), rate.n))
    some, every = _defined(view, "pass_at_k", k=k), _defined(view, "pass_all_k", k=k)
    opening = f"The pass rate is {quoted(rate)} over {counted(rate.n, 'problem')}"
    if (answered := _defined(view, "answered_pass_rate")) and answered.value != rate.value:
        opening += f", and {quoted(answered)} without the failed calls"
    if rate.value == 0:
        advice = "Read a few answers first: a broken test or a wrong answer format also fails every run."
        return _finding(rate, "caution", f"{view['subject']} passed no run.", f"{opening}.", advice)
    if k == 1 or some is None or every is None:
        advice = "Run every problem at least twice to learn how often a pass repeats."
        return _finding(rate, "info", f"{view['subject']} passes {shown(rate)} of runs.", f"{opening}.", advice)
    vote = _defined(view, "majority_pass")
    voted = f" The most common result passes {quoted(vote)} of the time." if vote else ""
    return _finding(
        every,
        "caution" if _bounds(every)[1] < _bounds(rate)[0] else "info",
        f"{view['subject']} passes {shown(rate)} of single runs, and {k} runs in a row {shown(every)} of the time.",
        f"{opening}; pass^{k} is {quoted(every)}, and pass@{k} is {quoted(some)}.{voted}",
        "Quote pass^k where every run must work, and pass@k only where something can pick out the run that passes.",
    )


def _fault_level(row: Row) -> Level:
    return "serious" if _bounds(row)[0] > _COMMON else "caution"


def _looks_stable(view: View) -> Finding | None:
    share = _defined(view, "quadrant_share", quadrant=1)
    if share is None or not share.value:
        return None
    return _finding(
        share,
        _fault_level(share),
        f"On {_out_of(share)}, the answers of {view['subject']} look alike and behave differently.",
        f"That is {quoted(share)}, in the quadrant “{QUADRANTS[1]}”.",
        "Compare two answers on each problem's page: reviewing one would miss the small change that matters.",
    )


def _wrong(view: View, bases: Bases) -> Finding | None:
    share = _defined(view, "wrong_share")
    if share is None or not share.value:
        return None
    detail = f"That is {quoted(share)}."
    if "passed" in bases[view["subject"]]:
        # This headline claims no more than the grades show, so it needs no caveat.
        headline = f"On {_out_of(share)}, {view['subject']} fails consistently."
        advice = "Expect little from a few retries there. Check these problems' prompts and tests first."
        return Finding.about(share, "caution", headline, detail, advice, overview=False)
    headline = f"On {_out_of(share)}, {view['subject']} is consistent and wrong."
    advice = "Voting among runs will not catch these. Check their prompts and tests, then try another model."
    return _finding(share, _fault_level(share), headline, detail, advice)


def _failed_calls(view: View) -> Finding | None:
    share = _defined(view, "error_rate")
    if share is None or _value(share) < _WORTH_SAYING:
        return None
    detail = f"That is {quoted(share)}, as a mean over problems. Agreement is measured among the calls that answered."
    rate, answered = _defined(view, "pass_rate"), _defined(view, "answered_pass_rate")
    if rate and answered and rate.value != answered.value:
        detail += (
            f" The pass rate is {shown(rate)} with them counted as not passed, and {shown(answered)} without them."
        )
    return _finding(
        share,
        _fault_level(share),
        f"{shown(share)} of the calls to {view['subject']} failed.",
        detail,
        "Retry the failed calls, unless failing is the model's own doing, as with a time limit.",
    )


def _unanswered(view: View) -> Finding | None:
    share = _defined(view, "no_answer_rate")
    if share is None or _value(share) < _WORTH_SAYING:
        return None
    return _finding(
        share,
        _fault_level(share),
        f"{shown(share)} of the replies of {view['subject']} have no answer that could be read.",
        f"That is {quoted(share)}, as a mean over problems. They do not pass, and agree with nothing.",
        "Read a few. If they hold an answer in another form, give `jurybox grade` a --pattern.",
    )


def _prediction(view: View) -> Finding | None:
    """Judged on a score fixed in advance: the best of several would flatter."""
    area = _defined(view, "auroc", score="output_pairwise") or _defined(view, "auroc", score="edit_similarity")
    if area is None:
        return None
    score = declaration(f"consistency.{area.scope['score']}").title.lower()
    low, high = _bounds(area)
    if low > 0.5:
        headline = f"For {view['subject']}, problems that score higher on {score} are more often right."
        advice = "Where nothing is graded, review the problems that score lowest first."
    elif high < 0.5:
        headline = f"For {view['subject']}, problems that score higher on {score} are more often wrong."
        advice = "Do not read consistency as a sign of correctness."
    else:
        headline = f"For {view['subject']}, the data does not show that consistency predicts correctness."
        advice = "Grade more problems before reading consistency as a sign of correctness."
    detail = f"The AUROC of {score} is {quoted(area)} over {counted(area.n, 'problem')}, where 0.5 is chance."
    return _finding(area, "caution" if high < 0.5 else "info", headline, detail, advice)


def _no_repeats(view: View) -> Finding | None:
    calls = _defined(view, "error_rate")
    if calls is None or _defined(view, "edit_similarity") or _defined(view, "output_pairwise"):
        return None
    return Finding.about(
        calls,
        "info",
        f"The consistency of {view['subject']} cannot be measured.",
        f"It was run on {counted(calls.n, 'problem')}, and none has two answers to compare.",
        "Run each problem several times; ten is a usual start.",
        overview=False,
    )


def _spread(results: View, metric: str, phrase: str) -> Finding | None:
    """The lowest and the highest subject, claiming no ranking: they are the extremes of several, and unpaired."""
    rows = sorted(results.defined(f"consistency.{metric}"), key=_value)
    if len(rows) < 2:
        return None
    least, most = rows[0], rows[-1]
    span = shown(least) if shown(least) == shown(most) else f"between {shown(least)} and {shown(most)}"
    ends = " and ".join(
        f"{quoted(row)} for {row.scope['subject']} over {counted(row.n, 'problem')}" for row in (least, most)
    )
    overlap = " These intervals overlap." if _bounds(least)[1] >= _bounds(most)[0] else ""
    return Finding.about(
        (least.metric, {}),
        "info",
        f"Across {len(rows)} models, {phrase.format(span)}.",
        f"{declaration(least.metric).title}: {ends}.{overlap}",
        "Where every run must work, compare models on pass^k: a pass rate does not show how often a pass repeats."
        if metric == "pass_rate"
        else "Before ranking two models, read the Leaderboard, which compares them problem by problem.",
    )


def findings(results: View, bases: Bases, *, scored: bool, is_suite: bool) -> list[Finding]:
    """Every subject's findings, led by up to three for the overview. With `scored`, some runs have a `score`.

    In a suite no pass rate leads, since it pools the tasks.
    """
    views = [results.within(subject=subject) for subject in bases]

    def each(finder: Callable[[View], Finding | None]) -> list[Finding]:
        return list(filter(None, map(finder, views)))

    def gravity(fault: Finding) -> tuple[bool, float]:
        (share,) = results.within(**fault.scope).defined(fault.metric)
        return fault.level == "serious", _bounds(share)[0]

    agreements, unrepeated = each(partial(_agreement, bases=bases)), each(_no_repeats)
    passes, predictions = each(_repeated_passes), each(_prediction)
    unstable, wrong = each(_looks_stable), each(partial(_wrong, bases=bases))
    failed, unanswered = each(_failed_calls), each(_unanswered)

    agree = _agree({basis for own in bases.values() for basis in own})
    pair_range = _spread(results, "output_pairwise", f"two runs on one problem {agree} {{}} of the time")
    edit_range = _spread(results, "edit_similarity", "the edit similarity of repeated answers is {}")
    pass_range = _spread(results, "pass_rate", "the pass rate is {}")
    about_agreement = pair_range or edit_range or next(iter(agreements + unrepeated), None)
    about_passes = None if is_suite else pass_range or next(iter(passes), None)
    leading = [finding for finding in (about_agreement, about_passes) if finding]
    if len(unrepeated) == len(views) and (pass_range or scored or is_suite):
        # Nothing here was repeated, and the leaderboard says what one run a problem shows.
        leading = []
    if faults := failed + unanswered + unstable + wrong:
        leading.append(max(faults, key=gravity))
    found = agreements + unrepeated + passes + unstable + wrong + failed + unanswered + predictions
    return [replace(one, overview=True) for one in leading] + [one for one in found if one not in leading]


def ungraded_references(problems: int) -> Finding:
    """A finding that `jurybox grade` could grade this many problems."""
    return Finding.about(
        ("consistency.pass_rate", {}),
        "caution",
        f"The runs of {counted(problems, 'problem')} have a reference and no grade: run `jurybox grade`.",
        "`jurybox grade INPUT... --out graded.jsonl` checks them, for pass rates and agreement between answers.",
        "Then build with the graded file in place of the runs.",
    )


def headline(report: Report) -> Headline | None:
    """The agreement of the least consistent subject, since the question is whether any can be relied on."""
    rates = [] if report.rows("suite.mean") else report.within().defined("consistency.pass_rate")
    for metric, label in (("output_pairwise", "two runs agree"), ("exact_match", "same words twice")):
        if rows := report.within().defined(f"consistency.{metric}"):
            least = min(rows, key=_value)
            subject = str(least.scope["subject"])
            about = f"the least consistent model, {subject}" if len(rows) > 1 else subject
            # A lone model has no ranking to show its pass rate.
            if [rate.scope for rate in rates] == [least.scope] and not rates[0].note:
                rate = Headline(rates[0], "pass rate")
                about += f", whose {rate.label} is {rate.value} ({rate.interval})"
            return Headline(least, label, about)
    return Headline(rates[0], "pass rate") if len(rates) == 1 else None
