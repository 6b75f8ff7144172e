"""The settings, as `jurybox.toml` gives them."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

import msgspec

from jurybox.settings.diff import DiffSettings
from jurybox.settings.gate import GateSettings
from jurybox.settings.input import InputSettings
from jurybox.settings.produce import ExecuteSettings, GradeSettings, JudgeSettings, RunSettings
from jurybox.settings.section import AnalysisSettings, Positive, SettingsSection
from jurybox.settings.site import PublishSettings, SiteSettings

_RECORDED = ("title", "simulated", "seed", "resamples", "input")

Own = TypeVar("Own", bound=AnalysisSettings)


class Settings(SettingsSection, frozen=True):
    title: str | None = None
    """The report's title. Without it, the one task's name, else what the input files' names share, else what the data
    holds. Folders' names play no part."""
    inputs: tuple[str, ...] = ()
    """Files, folders and URLs to read when the command names none. Without these, `data/`."""
    simulated: bool = False
    """Mark every page and export as simulated. A record with `"simulated": true` does the same."""
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    """The seed of every resampling."""
    resamples: Annotated[int, msgspec.Meta(ge=200, le=100_000)] = 2000
    """Resamples behind a bootstrap interval."""
    workers: Positive | None = None
    """Processes for similarity and execution. Without it, one for each core."""
    scheduler: str | None = None
    """The address of a dask.distributed cluster to work on."""
    cache: bool = True
    """Reuse the similarities of unchanged cells from earlier builds, and the site's own pages of changes."""
    input: InputSettings = msgspec.field(default_factory=InputSettings)
    site: SiteSettings = msgspec.field(default_factory=SiteSettings)
    diff: DiffSettings = msgspec.field(default_factory=DiffSettings)
    publish: PublishSettings = msgspec.field(default_factory=PublishSettings)
    gate: GateSettings = msgspec.field(default_factory=GateSettings)
    execute: ExecuteSettings = msgspec.field(default_factory=ExecuteSettings)
    run: RunSettings = msgspec.field(default_factory=RunSettings)
    grade: GradeSettings = msgspec.field(default_factory=GradeSettings)
    judge: JudgeSettings = msgspec.field(default_factory=JudgeSettings)

    def of(self, section: type[Own]) -> Own:
        """An analysis's table."""
        return getattr(self, section.table, None) or section()

    def recorded(self, tables: Iterable[type[AnalysisSettings]]) -> dict[str, Any]:
        """The settings that shape a report, as plain JSON. They hold no path, private address or key."""
        chosen = {name: getattr(self, name) for name in _RECORDED}
        chosen |= {section.table: self.of(section) for section in tables}
        chosen["site"] = self.site.recorded()
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(chosen, order="deterministic"))
        return plain
