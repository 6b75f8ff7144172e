"""Is the verifier really checking? Eleven checks on each judge and config."""

from jurybox.analyses.audit.declaration import METRICS, AuditSettings
from jurybox.analyses.contract import Analysis, Computing, Drawing, has_verdicts

_METHODS = r"""
<% set made = report.records("audit_checks") | unique(attribute="check") | list %>
<% if made %>
The audit flags a verifier when a measure's whole interval lies past its threshold:
<% for line in made %>
<< line.check | replace("_", " ") >> << {"either": "beyond"}.get(line.bad_side, line.bad_side) >> << line.threshold >><< "." if loop.last else ";" >>
<% endfor %>
<% endif %>
"""  # noqa: E501


def _computing() -> Computing:
    from jurybox.analyses.audit import measure
    from jurybox.analyses.judges import pairing

    return Computing(measure.measure, pairing.OnSameItems, measure.readiness)


def _drawing() -> Drawing:
    from jurybox.analyses.audit.page import pages

    return pages


ANALYSIS = Analysis(
    name="audit",
    question="Is the verifier really checking?",
    metrics=METRICS,
    settings=AuditSettings,
    applies=has_verdicts,
    computing=_computing,
    drawing=_drawing,
    methods=_METHODS,
)
