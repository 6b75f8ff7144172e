"""Links that open a page with the right model, config and judge chosen. controls.js reads them."""

from urllib.parse import unquote_plus, urlencode

from jurybox.metrics import declaration
from jurybox.naming import slug
from jurybox.report.evidence import VIEWER, Kind, spelled
from jurybox.report.model import Finding, Results, Scope

_CHOSEN = ("subject", "config", "judge", "criterion", "task", "slice")


def choices(scope: Scope) -> dict[str, str]:
    """The choosers that this scope sets, by their labels: {'Judge': 'gpt-4'}."""
    return {key.capitalize(): str(scope[key]) for key in _CHOSEN if key in scope}


def opening(path: str, scope: Scope, at: str | None = None) -> str:
    """A link to `path` with the scope's choices made. `at` is the id of the element to show."""
    state = choices(scope) | ({"at": at} if at else {})
    return f"{path}#{urlencode(state)}" if state else path


def showing(path: str, scope: Scope, metric: str) -> str:
    """A link to the part of the page at `path` that stands behind this metric, with the scope's choices made."""
    return opening(path, scope, f"of-{declaration(metric).anchor}")


def filtering(path: str, scope: Scope, table_id: str, cell: str) -> str:
    """A link to the rows of a table that have a cell with just this text."""
    quoted = f'"{cell}"'
    return f"{opening(path, scope, table_id)}&{urlencode({f'filter.{table_id}': quoted})}"


def evidence_href(kind: Kind, name: str, scope: Scope | None = None) -> str:
    """A link, from the version's folder, that opens an item or a problem."""
    return opening(f"{VIEWER}?{urlencode([(kind, spelled(name))])}", scope or {})


def problem_path(problem_id: str) -> str:
    """The path of a problem's page, from the version's folder."""
    return f"problems/{slug(problem_id)}.html"


def model_path(subject: str) -> str:
    """The path of a model's page, from the version's folder."""
    return f"models/{slug(subject)}.html"


def task_path(task: str) -> str:
    """The path of a task's page, from the version's folder."""
    return f"tasks/{slug(task)}.html"


def model_paths(results: Results) -> dict[str, str]:
    """The path of the page of each model that has one, which is each that a leaderboard lists."""
    return {line["subject"]: model_path(line["subject"]) for line in results.records("leaderboard_standings")}


def evidence_named(href: str) -> tuple[str, str] | None:
    """The kind and id that a link opens; None if it is no link to evidence."""
    path, _, query = href.partition("#")[0].partition("?")
    kind, _, name = query.partition("=")
    return (kind, unquote_plus(name)) if path == VIEWER else None


def finding_id(finding: Finding) -> str:
    """The id of the element that shows this finding."""
    return f"found-{slug(finding.section, finding.headline, str(sorted(finding.scope.items())))[-10:]}"


def finding_href(finding: Finding) -> str:
    """A link to this finding on its analysis's page."""
    return opening(f"{finding.section}.html", finding.scope, finding_id(finding))
