"""A suite: models by tasks, with the mean of tasks and the ranking by it."""

from jurybox.analyses.contract import Analysis, Computing, Drawing
from jurybox.analyses.suite.declaration import METRICS
from jurybox.analyses.task_settings import SuiteSettings
from jurybox.records.fields import MOST_TASKS

_METHODS = r"""
<% if "suite.task_mean" in measured %>
<% set tasks = report.records("suite_tasks") %>
<% set counted_in = tasks | selectattr("weight") | list %>
<% set outside = tasks | rejectattr("weight") | map(attribute="task") | list %>
The suite has << tasks | length | counted("task") >>. A model's figure on a task is the mean over problems of its mean over runs.
<% if tasks | selectattr("weighted_problems") | list %>
Where the harness weighted a task's problems, so do we, with its subtasks as strata.
<% endif %>
<% if tasks | selectattr("log_score") | list %>
A task that is scored in logarithms is shown as the exponential of their mean.
<% endif %>
<% if "suite.mean" in measured %>
For the mean of tasks, each task is put on 0 to 1 by its range, with higher better, and
<% if counted_in | map(attribute="weight") | unique | list | length == 1 %>
all tasks have equal weight.
<% elif settings.suite.weights == "problems" and not settings.suite.tasks.values() | selectattr("weight") | list %>
tasks are weighted by their numbers of problems.
<% else %>
the tasks are weighted as follows: <% for task in counted_in %><< task.task >> << task.weight | number("share") >><< "." if loop.last else ", " >><% endfor %>

<% endif %>
<% if outside %>
The mean leaves out << outside | join(", ") >>.
<% endif %>
<% if report.rows("suite.mean") | selectattr("value", "none") | list %>
A model that lacks a task has no mean or rank.
<% endif %>
Tasks are taken as fixed, and problems as sampled within them.
<% endif %>
<% if report.rows("leaderboard.rank", by="suite") | selectattr("value") | list | length > 1 %>
The ranges of ranks by this mean come from paired differences on shared problems, with Holm's adjustment over all pairs, and hold together with 95\% confidence.
<% endif %>
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.suite import findings, measure, pairing

    return Computing(measure.measure, pairing.PairedSuites, measure.readiness, findings.headline)


def _drawing() -> Drawing:
    from jurybox.analyses.suite.page import pages

    return pages


ANALYSIS = Analysis(
    name="suite",
    question="Which model is best across the tasks?",
    metrics=METRICS,
    settings=SuiteSettings,
    applies=lambda dataset: len(dataset.runs.task.names) > 1 or dataset.tasks_of_runs() > MOST_TASKS,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
)
