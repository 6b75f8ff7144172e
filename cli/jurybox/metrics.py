"""What a metric declares. Each is declared once, by its analysis, and pages, diffs and exports all read that."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from jurybox.formatting import Unit

Better = Literal["higher", "lower", "neither"]


@dataclass(frozen=True, kw_only=True)
class Gate:
    """A regression in the metric fails `diff`, unless the user chose the gates."""

    essential: bool = False
    """It also stops the release when it can no longer be measured."""
    suffices: bool = True
    """False for a figure that says nothing of the answers: with no other, nothing was checked."""
    by_part: bool = True
    """It also gates for each task and slice."""
    gives_way_to: tuple[str, ...] = ()
    """It does not gate where one of these improved, for the same subject, judge or config."""


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    unit: Unit
    better: Better
    page: str
    """The file in content/methodology, without its ending, that defines it."""
    _: KW_ONLY
    headline: bool = False
    """Charted across versions and exported as a LaTeX macro."""
    macro: bool = False
    """Exported as a LaTeX macro, though it is no headline."""
    by_task: str | None = None
    """A table of the report whose line for a row's `task` has its `unit` and `better`, in place of these."""
    gate: Gate | None = None
    better_setting: str | None = None
    """A setting that takes the place of `better`."""
    restates: str | None = None
    """A metric that it often equals, as pass@1 does the pass rate. A diff then shows that one's change alone."""
    usage: tuple[str, str] | None = None
    """For what a run takes rather than how well it does: how a release's story opens on a fall, and on a rise."""
    measured_in: str = ""
    """Follows its values in that story."""
    is_rank: bool = False
    """It moves with the other models too, so a diff does not test it."""
    is_relative: bool = False
    """It sets its scope's subject against its `other`, so it gates only where that other is the baseline."""
    is_flag: bool = False
    """1 when raised and 0 when clear, so a diff lists any change."""
    redefined_by: tuple[str, ...] = ()
    """Settings, or whole tables of them, under which a stored value means something else."""
    drifts_with_repeats: bool = False
    """Its expected value depends on the number of runs or calls, so releases that differ in that do not compare."""

    def better_under(self, recorded: Mapping[str, Any]) -> Better:
        """`recorded` holds a report's settings."""
        table, _, key = (self.better_setting or "").partition(".")
        better: Better = recorded.get(table, {}).get(key) or self.better
        return better

    def sign_under(self, recorded: Mapping[str, Any]) -> int:
        """-1 where lower is better under these settings, and else 1."""
        return -1 if self.better_under(recorded) == "lower" else 1

    @property
    def is_essential(self) -> bool:
        return self.gate is not None and self.gate.essential

    @property
    def anchor(self) -> str:
        return self.name.replace(".", "-")

    @property
    def href(self) -> str:
        """From a version's folder to the definition."""
        return f"methodology/{self.page}.html#{self.anchor}"


METRICS: dict[str, Metric] = {}
"""Every declared metric by name. Each analysis enters its own."""


def declaration(name: str) -> Metric:
    """The metric of this name, which an analysis must have declared."""
    return METRICS[name]
