"""The analyses, in the order of the report, the navigation and the overview. Each has a folder of its own."""

from jurybox.analyses import (
    audit,
    cascades,
    consistency,
    corrected,
    judges,
    leaderboard,
    pairwise,
    plan,
    ratings,
    suite,
)
from jurybox.settings.section import AnalysisSettings

ANALYSES = [
    suite.ANALYSIS,
    leaderboard.ANALYSIS,
    consistency.ANALYSIS,
    judges.ANALYSIS,
    pairwise.ANALYSIS,
    ratings.ANALYSIS,
    cascades.ANALYSIS,
    audit.ANALYSIS,
    corrected.ANALYSIS,
    plan.ANALYSIS,
]


def settings_tables() -> tuple[type[AnalysisSettings], ...]:
    """The tables of `jurybox.toml` that belong to analyses."""
    return tuple(analysis.settings for analysis in ANALYSES if analysis.settings)
