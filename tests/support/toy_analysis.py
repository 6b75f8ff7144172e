"""A whole analysis in one module: the share of a subject's answers that are short."""

from typing import NamedTuple

import numpy as np

from jurybox.analyses.contract import Analysis, Computing, Readiness, has_runs
from jurybox.metrics import Gate, Metric
from jurybox.render.charts.dots import Dot, dot_plot
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, number_cell
from jurybox.report.diff.pairing import PairedOutcomes
from jurybox.report.diff.releases import Paired
from jurybox.report.model import Finding, Listing, Section
from jurybox.report.outcomes import Outcomes, Units
from jurybox.report.rows import quoted, row
from jurybox.settings.section import AnalysisSettings


class BrevitySettings(AnalysisSettings, frozen=True):
    table = "brevity"

    longest: int = 10


class LongLine(NamedTuple):
    subject: str
    long_answers: int


LONG = Listing("brevity_long", "Long answers", LongLine)


def outcomes_of(by_problem):
    return Outcomes(Units.of_items(list(by_problem)), np.array([*by_problem.values()]))


def readiness(study):
    yield Readiness.of("brevity", len(study.dataset.runs), "answers to count", "runs")


def measure(study):
    runs, section = study.dataset.runs, Section(outcomes={"brevity": {}})
    for code, subject in enumerate(runs.subject.names):
        own = np.flatnonzero(runs.subject.codes == code)
        short = 1.0 * (runs.output_length[own] <= study.settings.of(BrevitySettings).longest)
        stored = section.outcomes["brevity"][subject] = dict(
            zip(map(runs.problem.name, own), short.tolist(), strict=True)
        )
        share = row("brevity.share", {"subject": subject}, outcomes_of(stored).mean())
        section.metrics.append(share)
        section.add(LONG, [LongLine(subject, int((short == 0).sum()))])
        section.findings.append(Finding.about(share, "serious", f"{subject} rambles.", quoted(share), "Ask for less."))
    return section


def pages(report):
    dots = [Dot(share.scope["subject"], share) for share in report.rows("brevity.share")]
    rows = [[Cell(line.subject), number_cell(line.long_answers)] for line in LONG.read(report)]
    context = {
        "findings": report.findings_of("brevity"),
        "figures": [Figure("brevity", "Short answers", "With intervals.", dot_plot(dots, "Share", percent=True))],
        "tables": [TableView("brevity-long", "Long answers", [Column("Subject"), Column("Long", True)], rows)],
    }
    yield Page("brevity.html", "Brevity", "analysis.html", context)


class PairedBrevity(Paired):
    def outcomes(self, metric, scope):
        sides = self.releases.read(lambda report, naming: report.outcomes["brevity"][scope["subject"]])
        return PairedOutcomes.of(*map(outcomes_of, sides))


ANALYSIS = Analysis(
    name="brevity",
    question="Are the answers short?",
    metrics=(
        Metric(
            "brevity.share",
            "Short answers",
            "share",
            "higher",
            "consistency",
            headline=True,
            gate=Gate(),
            redefined_by=("brevity.longest",),
        ),
    ),
    settings=BrevitySettings,
    applies=has_runs,
    computing=lambda: Computing(measure, PairedBrevity, readiness),
    drawing=lambda: pages,
    methods="An answer is short at << settings.brevity.longest >> characters or fewer.\n",
)
