"""Pair two reports' figures for judges and panels, item by item."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from jurybox.analyses.judged_releases import DIFFERENT_JUDGES, measured
from jurybox.analyses.judges.declaration import KINDS
from jurybox.analyses.judges.estimates import JUDGE_SHARES
from jurybox.analyses.judges.outcomes import JudgedItems, SharedItems
from jurybox.arrays import Bools, Ints
from jurybox.metrics import declaration
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.model import Change, Gap, ItemChange, Measured, NotComparableError, Notice
from jurybox.report.diff.pairing import NOTHING_SHARED, PairedOutcomes, shortfall
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import PARTS, Scope, is_whole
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
_OF_ALL_JUDGES = ("panel.", "plan.", "assisted.n_eff", "assisted.majority")
"""How the names of the figures begin that depend on which judges a config has."""
_PAIRED_SCOPE = frozenset({"config", "judge", "task", "slice", "k"})
"""A row with any other key describes a part of the data that the stored outcomes cannot pick out."""


def _outcomes(metric: str, votes: Votes, drop_nulls: bool) -> Outcomes:
    """One judge's part in this figure on each item."""
    shares = JUDGE_SHARES[metric](votes, drop_nulls)
    units = Units.of(Coded(np.arange(shares.items), ()), shares.units)
    return Outcomes(units, np.where(shares.seen[0], shares.values[0], np.nan))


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
        """The change in a figure of the panel or of one judge. Both sides are scored by the new side's rules."""
        if metric in _OF_PANEL:
            identical = self.same_judges and same_votes(self._old, self._new)
            return measured(_OF_PANEL[metric](self._panel), identical, rescored=True)
        old, new = self.of_judge(str(scope["judge"]))
        if metric == "judge.kappa":
            return measured(kappa_change(old, new, self._drop_nulls), same_votes(old, new), rescored=True)
        before, after = (_outcomes(metric, votes, self._drop_nulls) for votes in (old, new))
        mean = PairedOutcomes.aligned(before, after.values).difference()
        no_nulls = metric == "judge.null_share" and not (old.nulls.any() or new.nulls.any())
        return replace(mean, identical=no_nulls or same_votes(old, new), by_new_settings=True)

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


class PairedConfigs(SharedItems):
    """Holds one config's arrays at a time, since a report's rows come config by config."""

    def __init__(self, old: JudgedItems, new: JudgedItems, drop_nulls: bool) -> None:
        super().__init__(old, new)
        self.drop_nulls = drop_nulls
        self._votes: dict[str, tuple[Votes, Votes]] = {}
        self._paired: dict[object, PairedConfig] = {}

    def of(self, scope: Scope) -> PairedConfig:
        """The scope's config on all shared items, or on those of its task or slice."""
        config, part = str(scope["config"]), tuple(map(scope.get, PARTS))
        if config not in self._votes:
            self._votes, self._paired = {config: self.votes(config)}, {}
        if part not in self._paired:
            columns = self.columns(scope)
            old, new = (votes.take(columns) for votes in self._votes[config])
            self._paired[part] = PairedConfig(self.judges(config), old, new, self.drop_nulls)
        return self._paired[part]

    def flips(self) -> Iterator[ItemChange]:
        """The items on which a config's majority changed sides."""
        for config in self.configs:
            places, broke = self.of({"config": config}).flips()
            for item_id, did in zip(self.ids(self.columns({})[places]), broke.tolist(), strict=True):
                yield ItemChange(config, item_id, "broke" if did else "fixed")

    def with_what_is_missing(self, accuracy: Measured, config: str, judge: str) -> Measured:
        """Count the old side's items that the judge now lacks, and suppose that it got them wrong."""
        own = self.as_of_old(config, judge)
        labelled = (own.old.labels != ABSENT) & ~own.aside
        # An item whose label changed is left out on purpose. One whose label is gone is missing.
        counted = labelled & ((own.new.labels == own.old.labels) | (own.new.labels == ABSENT))
        if not counted.any():
            return accuracy
        # Other items may have been labelled in their place, as when each release labels a new sample.
        here, unlabelled = ~own.gone & ~own.aside, np.zeros(len(counted))
        unlabelled[here] = shortfall(1.0 * labelled[here], 1 * (own.new.labels != ABSENT)[here])
        old, new = (
            replace(_outcomes("judge.accuracy", votes, self.drop_nulls), trials=votes.calls()[0])
            for votes in (own.old, own.new)
        )
        paired = PairedOutcomes(old, new, own.gone, unlabelled, interchangeable=False).where(counted)
        # A run is a fresh answer each time, so its new label loses nothing. Another item's does.
        relabelled = int(np.sum(labelled & ~counted & ~self.sides[0].is_run[own.rows]))
        known = int(np.sum(~np.isnan(paired.old.values))) + relabelled
        return replace(accuracy, available=known, at_worst=paired.at_worst(accuracy.difference) if known else None)


def _paired_configs(releases: Releases) -> PairedConfigs | None:
    old, new = releases.read(JudgedItems.read)
    drop_nulls = releases.new.settings.get("panel", {}).get("nulls") == "drop"
    return PairedConfigs(old, new, drop_nulls) if old and new else None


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
        return self.configs.of(scope) if self.configs and scope.keys() <= _PAIRED_SCOPE else None

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        """The judges' analysis names the missing items for all."""
        return ()

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if self.configs is None or "config" not in scope:
            return
        paired = self.configs.of({"config": scope["config"]})
        if metric.startswith(_OF_ALL_JUDGES) and "other" not in scope and not paired.same_judges:
            raise NotComparableError(DIFFERENT_JUDGES)
        drifts = declaration(metric).drifts_with_repeats and paired.calls_differ(str(scope.get("judge")))
        require_alike(self.configs.overlap.get(str(scope["config"]), 0.0), drifts=drifts)


class PairedJudges(OnSameItems):
    """Every config's judges in both releases."""

    def measure_paired(self, metric: str, scope: Scope) -> Measured | None:
        config = self.config_of(scope) if metric in (*JUDGE_SHARES, *_OF_PANEL, "judge.kappa") else None
        if self.configs is None or config is None:
            return None
        change = config.measure(metric, scope)
        if metric != "judge.accuracy" or not is_whole(scope):
            return change
        return self.configs.with_what_is_missing(change, str(scope["config"]), str(scope["judge"]))

    def units(self, metric: str, scope: Scope) -> Units | None:
        return self.configs.sides[1].units if self.configs else None

    def gaps(self, changes: Sequence[Change]) -> Iterable[Gap]:
        return self.configs.gaps() if self.configs else ()

    def notices(self, changes: Sequence[Change]) -> Iterable[Notice]:
        return self.configs.notices() if self.configs else ()

    def items(self) -> list[ItemChange]:
        return sorted(self.configs.flips(), key=lambda change: change.flip) if self.configs else []
