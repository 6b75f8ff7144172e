import msgspec

from jurybox.settings.section import OpenShare, SettingsSection, Share


class DiffSettings(SettingsSection, frozen=True):
    """The [diff] table."""

    gates: tuple[str, ...] | None = None
    """Gate only on these metrics, tasks or slices; `[]` for none. Default: every outcome whose direction is known."""
    baseline: str | None = None
    """The model that win rates are measured against. Default: the one that is in every pair."""
    margin: Share = 0.02
    """The largest change that does not matter: 0.02 is 2 points of a share, 0.02 of a score, 2% of any other figure."""
    margins: dict[str, float] = msgspec.field(default_factory=dict)
    """Margins for single metrics, each in its own unit, such as `{ "panel.n_eff" = 0.25 }`."""
    alpha: OpenShare = 0.05
    """A change is significant when its adjusted p-value is below this."""
    fail_on_inconclusive: bool = False
    """Also fail when a gating metric is inconclusive or was removed."""
    allow_missing: bool = False
    """Pass although a model was replaced, most of the old evidence is gone, or what is missing could hide a fall."""
    strict: bool = False
    """Do not pass when anything in the old release was not compared. It wins over `allow_missing`."""
