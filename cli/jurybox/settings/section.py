"""The base classes and number types of the settings' tables."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
OpenShare = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[int, Meta(ge=1)]


class SettingsSection(Struct, frozen=True, forbid_unknown_fields=True):
    """One table of `jurybox.toml`."""


class AnalysisSettings(SettingsSection, frozen=True):
    """An analysis's own table, which every report records."""

    table: ClassVar[str]
    cosmetic: ClassVar[tuple[str, ...]] = ()
    """The keys that change no number."""
