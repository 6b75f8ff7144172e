"""Put the plan together, from the records and from what the other analyses measured."""

from msgspec.structs import replace

from jurybox.analyses.consistency.listings import OUTCOMES_KEY
from jurybox.analyses.plan.checks import add_checks
from jurybox.analyses.plan.choices import add_judges
from jurybox.analyses.plan.costs import warn_of_unused_prices
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.analyses.plan.more_data import add_more_data
from jurybox.analyses.study import Study
from jurybox.report.model import Section


def measure(study: Study) -> Section:
    section = Section()
    warn_of_unused_prices(study)
    add_judges(study, section)
    consistency, judges, cascades = map(study.section, ("consistency", "judges", "cascades"))
    add_checks(study, cascades, section)
    rows = [*consistency.metrics, *judges.metrics, *cascades.metrics]
    add_more_data(rows, consistency.outcomes.get(OUTCOMES_KEY, {}), study.settings.of(PlanSettings).margin, section)

    # The overview speaks of one config, and the plan follows it there.
    config = next((finding.scope.get("config") for finding in judges.findings if finding.overview), None)
    section.findings.sort(key=lambda finding: config is not None and finding.scope.get("config") != config)
    first = next((finding for finding in section.findings if finding.overview), None)
    section.findings = [replace(finding, overview=finding is first) for finding in section.findings]
    return section
