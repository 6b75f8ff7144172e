"""What an analysis declares. Declarations are imported by every command, so they import nothing heavy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from jurybox.metrics import METRICS, Metric
from jurybox.report.model import Report, Section
from jurybox.settings.section import AnalysisSettings

if TYPE_CHECKING:
    from jurybox.analyses.study import Study
    from jurybox.records.dataset import Dataset
    from jurybox.render.elements import Page
    from jurybox.report.diff.releases import Paired, Releases
    from jurybox.report.rows import Headline


class Readiness(NamedTuple):
    """A line of `check`."""

    name: str
    ready: bool
    why: str
    """What it has to work on, or what to supply."""

    @classmethod
    def of(cls, name: str, found: int, having: str, needing: str) -> "Readiness":
        """Ready, with `having`, if anything was `found`; else not, with `needing`."""
        return cls(name, found > 0, having if found else f"needs {needing}")


@dataclass(frozen=True)
class Computing:
    """The functions of an analysis that work with numbers."""

    measure: Callable[["Study"], Section]
    pair: Callable[["Releases"], "Paired"]
    readiness: Callable[["Study"], Iterable[Readiness]] = lambda study: ()
    headline: Callable[[Report], "Headline | None"] = lambda report: None
    """Its number for the top of the front page."""


Drawing = Callable[[Report], Iterable["Page"]]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One question that a report answers. Making it enters its metrics in `METRICS`."""

    name: str
    """The `section` of its findings. Its page is `<name>.html`."""
    question: str
    """Heads its findings on the overview."""
    metrics: tuple[Metric, ...]
    settings: type[AnalysisSettings] | None = None
    applies: Callable[["Dataset"], bool]
    """Whether there are records for it. Without any, it is not imported or measured."""
    computing: Callable[[], Computing]
    """Imports the code that needs NumPy and SciPy, and returns it."""
    drawing: Callable[[], Drawing]
    """Imports the code that needs Altair, and returns it."""
    methods: str = ""
    """Its sentences for a paper's methods: a template in the syntax, and with the variables, of paper/methods.tex."""
    for_maintainers: bool = False
    """It is all advice, which `site.advice` can leave out."""
    illustrated: bool = False
    """The overview repeats its page's lead figure or, when it has no finding, lists its question as unanswered."""

    def __post_init__(self) -> None:
        METRICS.update((metric.name, metric) for metric in self.metrics)

    def measure(self, study: "Study") -> Section:
        """What it adds to the report: nothing, where there are no records for it."""
        return self.computing().measure(study) if self.applies(study.dataset) else Section()

    def pair(self, releases: "Releases") -> "Paired":
        """Its outcomes in two releases, lined up."""
        return self.computing().pair(releases)

    @property
    def path(self) -> str:
        return f"{self.name}.html"


def has_runs(dataset: "Dataset") -> bool:
    return len(dataset.runs) > 0


def has_verdicts(dataset: "Dataset") -> bool:
    return len(dataset.verdicts) > 0
