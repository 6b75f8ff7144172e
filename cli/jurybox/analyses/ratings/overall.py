"""The models over all criteria: one rater's ratings as a suite, with each criterion as a task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jurybox.analyses.ratings.criteria import Scale
from jurybox.analyses.ratings.estimates import Estimates, Rater
from jurybox.analyses.task_standings import Standings, Suite, Task
from jurybox.records.columns import Coded
from jurybox.report.model import Row, Scope
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.rows import row
from jurybox.stats.estimate import Estimate


@dataclass(frozen=True)
class Overall:
    """Each model's mean of criteria and its rank, the best first."""

    rater: str
    criteria: int
    of_subjects: dict[str, tuple[Row, Row]]


def as_suite(criteria: Sequence[tuple[str, Scale]], parts: Sequence[tuple[int, str, Outcomes]]) -> Suite:
    """Each part is a criterion's place, a model and its ratings by prompt. Ratings off the scale go to its ends."""
    models, sizes = sorted({model for _, model, _ in parts}), [len(own) for _, _, own in parts]
    task, first = np.repeat([place for place, _, _ in parts], sizes), parts[0][2]
    prompts = first.units.id.names
    # A prompt is a problem of its own in each task, and all of those stay in the prompt's cluster.
    problem = Coded(
        task * len(prompts) + np.concatenate([own.units.id.codes for _, _, own in parts]),
        [f"{name}\0{prompt}" for name, _ in criteria for prompt in prompts],
    )
    clusters = np.concatenate([own.units.cluster for _, _, own in parts])
    units = Units.of(problem, clusters, task=Coded(task, [name for name, _ in criteria]))
    tasks = [Task(name, (scale.low, scale.high), first.sign) for name, scale in criteria]
    ratings = np.concatenate([own.values.clip(*tasks[place].range) for place, _, own in parts])
    subject = Coded(np.repeat([models.index(model) for _, model, _ in parts], sizes), models)
    return Suite(tasks, Outcomes(units, ratings), subject)


def _rater_of_all(measured: Sequence[Estimates]) -> list[Rater]:
    """On each criterion, the one rater that ranks the models on all of them and has the best claim to lead."""
    able = [{each.name: each for each in estimates.raters if each.can_lead and each.ranking} for estimates in measured]
    whole = [[own[name] for own in able] for name in able[0] if all(name in own for own in able)]
    return max(whole, key=lambda raters: np.sum([each.claim for each in raters], axis=0).tolist(), default=[])


def overall(measured: Sequence[Estimates]) -> Overall | None:
    """None unless one rater can rank two models over two or more criteria."""
    measured = [each for each in measured if each.ranker and each.scale.high > each.scale.low]
    if len(measured) < 2 or not (raters := _rater_of_all(measured)):
        return None
    parts = [(place, *own) for place, rater in enumerate(raters) for own in rater.contest.outcomes.items()]
    standings = Standings(as_suite([(each.criterion.name, each.scale) for each in measured], parts))
    if sum(standings.why_unranked(model) is None for model in range(len(standings.names))) < 2:
        return None
    of_subjects = {}
    for model in standings.order(ranked=True):
        name = standings.names[model]
        scope: Scope = {"config": measured[0].scope["config"], "judge": raters[0].name, "subject": name}
        rank = standings.ranks.get(name) or Estimate.undefined(standings.why_unranked(model) or "")
        mean = standings.means[model]
        of_subjects[name] = row("ratings.overall", scope, mean), row("ratings.overall_rank", scope, rank)
    return Overall(raters[0].name, len(measured), of_subjects)
