"""Pair two reports' figures for judges and panels, item by item."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from jurybox.analyses.judges.declaration import KINDS
from jurybox.analyses.judges.estimates import JUDGE_SHARES
from jurybox.analyses.judges.outcomes import JudgedItems, OldItems, SharedItems
from jurybox.arrays import Bools, Ints
from jurybox.metrics import declaration
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.model import Change, Gap, ItemChange, Measured, NotComparableError, Notice
from jurybox.report.diff.pairing import NOTHING_SHARED, PairedOutcomes, shortfall
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Scope
from jurybox.report.outcomes import Outcomes, Units
from jurybox.stats.differences import Difference
from jurybox.stats.paired_verdicts import PairedPanel, kappa_change
from jurybox.stats.votes import Votes

_OF_PANEL: dict[str, Callable[[PairedPanel], Difference | None]] = {
    "panel.rho": PairedPanel.rho,
    "panel.n_eff": PairedPanel.n_eff,
    "panel.majority_accuracy": PairedPanel.majority_accuracy,
    "panel.independent_accuracy": PairedPanel.independent_accuracy,
    "panel.all_missed": PairedPanel.all_missed,
}

_FROM_VERDICTS_ALONE = (
    *("judge.null_share", "judge.accept_share", "judge.advantage", "corrected.judged_rate"),
    *("panel.alpha", "panel.kappa", "panel.accuracy_ceiling"),
)
_PAIRED_SCOPE = frozenset({"config", "judge", "slice", "k"})
"""A row with any other key describes a part of the data that the stored outcomes cannot pick out."""


def rescored(difference: Difference | None, identical: bool) -> Measured:
    """Tallies can be scored by either side's rules, so both are scored by the new side's."""
    if difference is None:
        raise NotComparableError(NOTHING_SHARED)
    return Measured(difference, identical, available=0, by_new_settings=True)


def _outcomes(metric: str, votes: Votes, drop_nulls: bool) -> Outcomes:
    """One judge's part in this figure on each item."""
    shares = JUDGE_SHARES[metric](votes, drop_nulls)
    units = Units.of(Coded(np.arange(shares.items), ()), shares.units)
    values = np.where(shares.seen[0], shares.values[0], np.nan)
    return Outcomes(units, values)


def same_votes(old: Votes, new: Votes) -> bool:
    """Whether the calls on every item that both sides have gave the same tallies."""
    same = (old.accepts == new.accepts) & (old.rejects == new.rejects) & (old.nulls == new.nulls)
    return bool((same | (old.calls() == 0) | (new.calls() == 0)).all())


class PairedConfig:
    """One config, or one slice of it, on the items that both sides have."""

    def __init__(self, judges: tuple[list[str], list[str]], old: Votes, new: Votes, drop_nulls: bool) -> None:
        self._judges, self._old, self._new, self._drop_nulls = judges, old, new, drop_nulls
        self.same_judges = judges[0] == judges[1]

    @cached_property
    def _panel(self) -> PairedPanel:
        old, new = self._old.errors(self._drop_nulls), self._new.errors(self._drop_nulls)
        return PairedPanel(old, new, same_judges=self.same_judges)

    def of_judge(self, judge: str) -> tuple[Votes, Votes]:
        """Its old and new votes. Raises NotComparableError unless both sides have it."""
        if not self._on_both_sides(judge):
            raise NotComparableError(NOTHING_SHARED)
        before, after = (judges.index(judge) for judges in self._judges)
        return self._old.of_judges([before]), self._new.of_judges([after])

    def _on_both_sides(self, judge: str) -> bool:
        return all(judge in judges for judges in self._judges)

    def measure(self, metric: str, scope: Scope) -> Measured:
        """The paired difference of a figure of the panel or of one judge."""
        if metric in _OF_PANEL:
            identical = self.same_judges and same_votes(self._old, self._new)
            return rescored(_OF_PANEL[metric](self._panel), identical)
        old, new = self.of_judge(str(scope["judge"]))
        if metric == "judge.kappa":
            return rescored(kappa_change(old, new, self._drop_nulls), same_votes(old, new))
        before, after = (_outcomes(metric, votes, self._drop_nulls) for votes in (old, new))
        measured = PairedOutcomes.aligned(before, after.values).difference()
        no_nulls = metric == "judge.null_share" and not (old.nulls.any() or new.nulls.any())
        return replace(measured, identical=no_nulls or same_votes(old, new), by_new_settings=True)

    def calls_differ(self, judge: str) -> bool:
        """Whether this judge was called a different number of times on most of its items."""
        if not self._on_both_sides(judge):
            return False
        old, new = (votes.calls() for votes in self.of_judge(judge))
        shared = (old > 0) & (new > 0)
        return 2 * int(np.sum((old != new) & shared)) > int(shared.sum())

    def flips(self) -> tuple[Ints, Bools]:
        """The items on which the majority went from right to wrong or back, and for each whether it broke."""
        # Rounded, so that a tie stays a tie.
        before, after = (np.round(credit - 0.5, 9) for credit in self._panel.credits)
        flipped = before * after < 0
        return np.flatnonzero(self._panel.complete)[flipped], before[flipped] > 0


class PairedConfigs:
    """Holds one config's arrays at a time, since a report's rows come config by config."""

    def __init__(self, items: SharedItems, drop_nulls: bool) -> None:
        self.items, self.drop_nulls = items, drop_nulls
        self._votes: dict[str, tuple[Votes, Votes]] = {}
        self._paired: dict[str | None, PairedConfig] = {}

    def of(self, config: str, slice_name: str | None = None) -> PairedConfig:
        """That config on all shared items, or on those of one slice."""
        if config not in self._votes:
            self._votes, self._paired = {config: self.items.votes(config)}, {}
        if slice_name not in self._paired:
            columns = self.items.columns({} if slice_name is None else {"slice": slice_name})
            old, new = (votes.take(columns) for votes in self._votes[config])
            self._paired[slice_name] = PairedConfig(self.items.judges(config), old, new, self.drop_nulls)
        return self._paired[slice_name]

    def flips(self, config: str) -> Iterator[ItemChange]:
        """The items on which this config's majority changed sides."""
        places, broke = self.of(config).flips()
        for item_id, did in zip(self.items.ids(self.items.columns({})[places]), broke.tolist(), strict=True):
            yield ItemChange(config, item_id, "broke" if did else "fixed")


def _paired_configs(releases: Releases) -> PairedConfigs | None:
    old, new = releases.read(JudgedItems.read)
    drop_nulls = releases.new.settings.get("panel", {}).get("nulls") == "drop"
    return PairedConfigs(SharedItems(old, new), drop_nulls) if old and new else None


class OnSameItems(Paired):
    """For figures that rest on a config's judged items. By itself it pairs none of them."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        self.configs = releases.shared(_paired_configs)
        self._chosen = [
            line._replace(config=naming.name("config", line.config))
            for report, naming in ((releases.old, releases.pairing.old), (releases.new, releases.pairing.new))
            for line in KINDS.read(report)
        ]

    def is_reweighted(self, metric: str, scope: Scope) -> bool:
        """Whether the figure rests on labels that either side chose. Pairing those would bring their bias back."""
        chosen = [line for line in self._chosen if line.config == scope.get("config")]
        if not chosen or metric in _FROM_VERDICTS_ALONE:
            return False
        if any(line.kept is None for line in chosen):
            raise NotComparableError("One report did not allow for its chosen labels. Build it again.")
        return True

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        return None if self.is_reweighted(metric, scope) else self.measure_paired(metric, scope)

    def measure_paired(self, metric: str, scope: Scope) -> Measured | None:
        """As `measure`, for a figure that no choice of labels has touched."""
        return super().measure(metric, scope)

    def config_of(self, scope: Scope) -> PairedConfig | None:
        """The scope's config and slice; None where the stored outcomes cannot pick its data out."""
        if self.configs is None or not scope.keys() <= _PAIRED_SCOPE:
            return None
        return self.configs.of(str(scope["config"]), str(scope["slice"]) if "slice" in scope else None)

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        """The judges' analysis names the missing items for all."""
        return ()

    def describes_panel(self, metric: str, scope: Scope) -> bool:
        """Whether the figure depends on which judges the config has."""
        return False

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if self.configs is None or "config" not in scope:
            return
        config = str(scope["config"])
        paired = self.configs.of(config)
        if self.describes_panel(metric, scope) and not paired.same_judges:
            raise NotComparableError("It cannot be paired, and the sides have different judges.")
        drifts = declaration(metric).drifts_with_repeats and paired.calls_differ(str(scope.get("judge")))
        require_alike(self.configs.items.overlap.get(config, 0.0), drifts=drifts)


class OnSamePanel(OnSameItems):
    """For figures that rest on all of a config's judges too."""

    def describes_panel(self, metric: str, scope: Scope) -> bool:
        return True


class PairedJudges(OnSameItems):
    def describes_panel(self, metric: str, scope: Scope) -> bool:
        return metric.startswith(("panel.", "assisted.n_eff", "assisted.majority")) and "other" not in scope

    def measure_paired(self, metric: str, scope: Scope) -> Measured | None:
        config = self.config_of(scope) if metric in (*JUDGE_SHARES, *_OF_PANEL, "judge.kappa") else None
        if self.configs is None or config is None:
            return None
        measured = config.measure(metric, scope)
        if metric != "judge.accuracy" or "slice" in scope:
            return measured
        own = self.configs.items.as_of_old(str(scope["config"]), str(scope["judge"]))
        return _with_what_is_missing(measured, self.configs.items, own, self.configs.drop_nulls)

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        return self.configs.items.gaps() if self.configs else ()

    def notices(self, changes: Sequence[Change]) -> Iterable[Notice]:
        return self.configs.items.notices() if self.configs else ()

    def items(self) -> list[ItemChange]:
        if self.configs is None:
            return []
        flips = (flip for config in self.configs.items.configs for flip in self.configs.flips(config))
        return sorted(flips, key=lambda change: change.flip)


def _with_what_is_missing(accuracy: Measured, items: SharedItems, own: OldItems, drop_nulls: bool) -> Measured:
    """Count the old side's items that the judge now lacks, and suppose that it got them wrong."""
    labelled = (own.old.labels != ABSENT) & ~own.aside
    # An item whose label changed is left out on purpose. One whose label is gone is missing.
    counted = labelled & ((own.new.labels == own.old.labels) | (own.new.labels == ABSENT))
    if not counted.any():
        return accuracy
    # Other items may have been labelled in their place, as when each release labels a new sample.
    here, unlabelled = ~own.gone & ~own.aside, np.zeros(len(counted))
    unlabelled[here] = shortfall(1.0 * labelled[here], 1 * (own.new.labels != ABSENT)[here])
    old, new = (
        replace(_outcomes("judge.accuracy", votes, drop_nulls), trials=votes.calls()[0]) for votes in (own.old, own.new)
    )
    paired = PairedOutcomes(old, new, own.gone, unlabelled, interchangeable=False).where(counted)
    # A run is a fresh answer each time, so its new label loses nothing. Another item's does.
    relabelled = int(np.sum(labelled & ~counted & ~items.sides[0].is_run[own.rows]))
    available = int(np.sum(~np.isnan(paired.old.values))) + relabelled
    return replace(accuracy, available=available, at_worst=paired.at_worst(accuracy.difference) if available else None)
