"""Consistency of repeated runs. A cell is one problem and one subject."""

from jurybox.analyses.consistency.declaration import METRICS, ConsistencySettings
from jurybox.analyses.contract import Analysis, Computing, Drawing, has_runs

_METHODS = r"""
<% if "consistency" in families %>
The logs hold << counts.runs | counted("run") >> of << counts.subjects | counted("model") >> on << counts.problems | counted("problem") >>.
<% if "consistency.output_pairwise" in measured or "consistency.edit_similarity" in measured %>
Consistency is measured among a model's runs on one problem, failed calls aside, and then averaged over problems.
<% endif %>
<% if "consistency.pass_rate" in measured and settings.input.failed_calls is defined %>
A failed call with no grade << "counts as not passed" if settings.input.failed_calls == "fail" else "is left out of the pass rate" >>.
<% endif %>
<% if "consistency.edit_similarity" in measured %>
Edit similarity is one minus the Levenshtein distance over the longer length, in << settings.consistency.unit >>, averaged over pairs of runs.
<% endif %>
<% if "consistency.output_pairwise" in measured %>
Output agreement is the share of pairs of runs with equal results or, where no result was logged, equal pass-or-fail grades.
<% endif %>
<% if "consistency.majority_pass" in measured %>
The majority vote passes if a problem's most common result does, with a tie shared among the tied results.
<% endif %>
<% if "consistency.no_answer_rate" in measured %>
A reply with no final answer does not pass, agrees with no other, and has no vote.
<% endif %>
<% if "consistency.quadrant_share" in measured %>
<% set own = settings.consistency %>
A problem's wording counts as consistent from << own.syntactic_threshold >> on << own.syntactic_score | replace("_", " ") >>, and its behaviour from << own.output_threshold >> on << own.output_score | replace("output_", "") >> agreement.
<% endif %>
<% if report.within().defined("consistency.pass_at_k", k=2) %>
For $c$ passes in $n$ runs, pass@$k$ is $1 - C(n-c,k) / C(n,k)$ and pass\textasciicircum{}$k$ is $C(c,k) / C(n,k)$.
<% endif %>
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.consistency import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedRuns, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.consistency.page import pages

    return pages


ANALYSIS = Analysis(
    name="consistency",
    question="Does the model do the same thing twice?",
    metrics=METRICS,
    settings=ConsistencySettings,
    applies=has_runs,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
    illustrated=True,
)
