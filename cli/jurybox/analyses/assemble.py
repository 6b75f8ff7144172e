"""Run every analysis and join the results into one report."""

import hashlib
import json
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from jurybox._version import __version__
from jurybox.analyses import ANALYSES, settings_tables
from jurybox.analyses.evidence import shelves
from jurybox.analyses.leaderboard.declaration import LeaderboardSettings
from jurybox.analyses.leaderboard.scales import direction
from jurybox.analyses.study import Study
from jurybox.analyses.title import default_title
from jurybox.analyses.traits import traits
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.dataset import Dataset
from jurybox.report.evidence import STORED, AtHand
from jurybox.report.model import Report, Scope, Section
from jurybox.report.stored import stored_tasks
from jurybox.settings import Settings


def make_report(
    dataset: Dataset, settings: Settings, *, with_excerpts: bool = False, with_evidence: bool = False
) -> Report:
    """The report on these records.

    `with_evidence` keeps the records at hand for a diff, and `with_excerpts` also gathers the text that pages show.
    """
    study = Study(dataset, settings, ANALYSES, with_excerpts)
    sections = [_noting_skipped_lines(study.section(analysis.name), dataset) for analysis in ANALYSES]
    excerpts = {name: excerpt for part in sections for name, excerpt in part.excerpts.items()}
    if with_excerpts or with_evidence:
        excerpts[STORED] = AtHand(partial(shelves, dataset, study.section("consistency")), partial(traits, dataset))
    counts = _counts(study)
    return Report(
        tool_version=__version__,
        digest=digest(dataset, settings),
        title=settings.title or default_title(dataset, counts),
        simulated=settings.simulated or dataset.simulated,
        settings=_recorded(dataset, settings),
        inputs=dataset.inputs,
        counts=counts,
        warnings=dataset.warnings,
        left_out=(*dataset.left_out, *(entry for part in sections for entry in part.left_out)),
        findings=tuple(finding for part in sections for finding in part.findings),
        metrics=tuple(row for part in sections for row in part.metrics),
        tables={name: table for part in sections for name, table in part.tables.items()},
        outcomes={name: each for part in sections for name, each in part.outcomes.items()} | stored_tasks(dataset),
        excerpts=excerpts,
    )


def _recorded(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    """The settings that a report records, with its scores' direction filled in. In a suite each task has its own."""
    recorded, runs = settings.recorded(settings_tables()), dataset.runs
    if len(runs.task.names) <= 1:
        everything = np.ones(len(runs), bool)
        recorded["leaderboard"]["score_better"] = direction(runs, everything, settings.of(LeaderboardSettings))
    return recorded


def _noting_skipped_lines(section: Section, dataset: Dataset) -> Section:
    """A skipped line may have held a failure, so every figure that could have counted it says so."""
    if not dataset.skipped_lines:
        return section
    kinds = {file.name: file.counts for file in dataset.inputs}
    # Judges' figures rest on every kind of record, since a run's grade is a label.
    of_runs = sum(
        count
        for name, count in dataset.skipped_lines.items()
        if not kinds[name] or kinds[name].keys() & {"run", "problem"}
    )

    def noted(text: str | None, scope: Scope) -> str | None:
        count = of_runs if "subject" in scope and "config" not in scope else sum(dataset.skipped_lines.values())
        return " ".join(filter(None, [text, f"Leaves out {counted(count, 'unreadable line')}."])) if count else text

    return replace(
        section,
        metrics=[structs.replace(row, note=noted(row.note, row.scope)) for row in section.metrics],
        findings=[structs.replace(one, detail=noted(one.detail, one.scope)) for one in section.findings],
    )


def digest(dataset: Dataset, settings: Settings) -> str:
    """What tells one report from another: a SHA-256 of the tool's version, the inputs and the settings."""
    inputs = sorted((file.name, file.sha256) for file in dataset.inputs)
    content = json.dumps([__version__, inputs, _recorded(dataset, settings)], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def _counts(study: Study) -> dict[str, int]:
    dataset = study.dataset
    runs, verdicts = dataset.runs, dataset.verdicts
    judged = np.zeros(len(dataset.items), dtype=bool)
    judged[verdicts.item] = True
    labelled = judged & (dataset.items.label != ABSENT)
    return {
        "runs": len(runs),
        "problems": len(runs.problem.names),
        "subjects": len(runs.subject.names),
        "run_units": len(runs.cluster.names),
        "verdicts": len(verdicts),
        "items": int(judged.sum()),
        "labelled_items": int(labelled.sum()),
        "labelled_units": int(np.count_nonzero(np.bincount(dataset.items.cluster[labelled]))),
        "judges": len({calls.judge for calls in study.judges}),
        "configs": len(study.calls),
    } | {name: count for name, count in _opinion_counts(dataset).items() if count}


def _opinion_counts(dataset: Dataset) -> dict[str, int]:
    preferences, ratings = dataset.preferences, dataset.ratings
    everyone = (dataset.verdicts, preferences, ratings)
    return {
        "preferences": len(preferences),
        "pairs": int(np.count_nonzero(np.bincount(preferences.item))),
        "compared_subjects": len(dataset.pairs.subject_a.names),
        "ratings": len(ratings),
        "rated_items": int(np.count_nonzero(np.bincount(ratings.item))),
        "criteria": len(ratings.criterion.names),
        "people": len({name for each in everyone for name in each.judge.among(each.human)}),
    }
