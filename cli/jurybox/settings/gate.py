from typing import Literal

from jurybox.settings.section import SettingsSection


class GateSettings(SettingsSection, frozen=True):
    """The [gate] table."""

    rule: Literal["all", "majority", "any"] = "all"
    """How many of the judges must accept: `all`, a `majority` or `any`. A missing or null ruling is no acceptance."""
    severity: Literal["low", "medium", "high", "critical", "never"] = "high"
    """An issue of this severity or above blocks whatever the vote: `low`, `medium`, `high`, `critical` or `never`."""
    require_coverage: bool = False
    """Count an acceptance only when it has `coverage`."""
    require_evidence: bool = False
    """Count an acceptance only when its `evidence` ends in a command that exited with 0."""
    strict: bool = True
    """Fail when a problem has no answer or a run failed."""
    judges: tuple[str, ...] = ()
    """Judges that must rule on every item, whatever the vote. Default: the [[judge.judges]]. Others still count."""
    configs: tuple[str, ...] = ()
    """The prompts whose verdicts count, by the records' `config`. Without it, all."""
    bypass: bool = False
    """Let everything through, and say so."""
    log: str | None = None
    """A file to append each decision to, for `build` to read later."""
