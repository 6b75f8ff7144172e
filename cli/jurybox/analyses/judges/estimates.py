"""The metric rows of one config, or of one slice of it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from jurybox.analyses.calls import Panel
from jurybox.analyses.chosen_labels import NO_FAIR_SAMPLE
from jurybox.analyses.judges.declaration import PanelSettings
from jurybox.arrays import Ints
from jurybox.formatting import counted, joined
from jurybox.report.model import Row, Section, View
from jurybox.report.rows import row
from jurybox.stats import agreement, majority
from jurybox.stats.correlation import Correlations, blocks
from jurybox.stats.estimate import Estimate
from jurybox.stats.pair_tables import pair_indices
from jurybox.stats.votes import Shares, Votes

_MOST_JUDGES_PAIRED_BY_SLICE = 10
_NO_LABELS = Estimate.undefined("No judged item has a label, so errors cannot be measured.")
_NEEDING_LABELS = ("panel.rho", "panel.n_eff", "panel.majority_accuracy", "panel.independent_accuracy")


def _share_on_label(votes: Votes, rulings: Ints, label: int, drop_nulls: bool) -> Shares:
    return Shares.of(rulings, votes.calls(drop_nulls), votes.units).where(votes.labels == label)


JUDGE_SHARES: dict[str, Callable[[Votes, bool], Shares]] = {
    "judge.accuracy": lambda votes, drop_nulls: votes.errors(drop_nulls).complement(),
    "judge.false_accept": lambda votes, drop_nulls: _share_on_label(votes, votes.accepts, 0, drop_nulls),
    "judge.false_reject": lambda votes, drop_nulls: _share_on_label(votes, votes.rejects, 1, drop_nulls),
    "judge.null_share": lambda votes, drop_nulls: Shares.of(votes.nulls, votes.calls(), votes.units),
    "judge.accept_share": lambda votes, drop_nulls: Shares.of(votes.accepts, votes.calls(), votes.units),
    "judge.accuracy_nulls_dropped": lambda votes, drop_nulls: votes.errors(True).complement(),
    "judge.accuracy_nulls_as_errors": lambda votes, drop_nulls: votes.errors(False).complement(),
}
"""Each item's part in a judge's figure. A report takes the mean, and a diff the mean difference."""


class Estimates:
    """Measures a panel into `rows`, and keeps what its findings and tables need besides."""

    def __init__(self, panel: Panel, settings: PanelSettings, *, withheld: bool = False) -> None:
        """`withheld` says that the panel has labels which it may not count."""
        self.panel = panel
        self.drop_nulls = settings.nulls == "drop"
        self.other_rule = "nulls_as_errors" if self.drop_nulls else "nulls_dropped"
        self.rows: list[Row] = []
        self.best_judges: list[str] = []
        """More than one when they tie."""
        self.without_phi: list[str] = []
        """The judges whose errors have no correlation with any other's."""
        self.constant_answer = True
        """The commoner label."""
        self.below_constant: list[str] = []
        self.blocks = [[judge] for judge in range(len(panel.judges))]
        self.ceilings: list[float] = []
        """For each pair, in the order of the rows of `panel.phi`."""
        self._settings = settings
        self._whole = panel.slice is None
        self._with_pairs = self._whole or len(panel.judges) <= _MOST_JUDGES_PAIRED_BY_SLICE

        if panel.labelled:
            self._measure_errors()
        else:
            none = Estimate.undefined(NO_FAIR_SAMPLE) if withheld else _NO_LABELS
            for name in ("accuracy", "false_accept", "false_reject", "kappa") if withheld else ("accuracy",):
                self._add_for_judges(f"judge.{name}", [none] * len(panel.judges))
            for metric in _NEEDING_LABELS:
                self._add(metric, none)
        self._add_share("judge.null_share")
        if self._whole or not panel.labelled:
            self._measure_agreement()

    def __getitem__(self, metric: str) -> Row:
        """The row of a metric that this panel has exactly one of."""
        (only,) = self.view.rows(metric)
        return only

    @cached_property
    def view(self) -> View:
        """Its rows, for looking up by scope."""
        return Section(metrics=self.rows).within(**self.panel.scope())

    def take_over(self, better: Sequence[Row]) -> None:
        """Put these rows in the place of those with the same metric and judge."""
        found = {(each.metric, each.scope.get("judge")): each for each in better}
        self.rows = [found.get((each.metric, each.scope.get("judge")), each) for each in self.rows]
        vars(self).pop("view", None)

    def _add(self, metric: str, estimate: Estimate, **scope: str | int) -> None:
        self.rows.append(row(metric, self.panel.scope(**scope), estimate))

    def _add_for_judges(self, metric: str, estimates: list[Estimate]) -> None:
        for judge, estimate in zip(self.panel.judges, estimates, strict=True):
            self._add(metric, estimate, judge=judge)

    def _add_share(self, metric: str, *if_none: str) -> list[Estimate]:
        return self._add_for_each(metric, lambda votes: JUDGE_SHARES[metric](votes, self.drop_nulls).means(*if_none))

    def _add_for_each(self, metric: str, of_judges: Callable[[Votes], list[Estimate]]) -> list[Estimate]:
        estimates = [estimate for votes in self.panel.votes.by_parts() for estimate in of_judges(votes)]
        self._add_for_judges(metric, estimates)
        return estimates

    def _add_for_pairs(self, metric: str, estimates: list[Estimate]) -> None:
        judges = self.panel.judges
        for first, second, estimate in zip(*pair_indices(len(judges)), estimates, strict=True):
            self._add(metric, estimate, judge=judges[first], other=judges[second])

    def _measure_errors(self) -> None:
        accuracies = self._add_share("judge.accuracy")
        self._add_share("judge.false_accept", "No wrong item was judged.")
        self._add_share("judge.false_reject", "No right item was judged.")
        self._add_for_each("judge.kappa", lambda own: agreement.kappas_with_labels(*own.beside_labels(self.drop_nulls)))
        self._measure_together(accuracies)
        if self._whole and self.panel.votes.nulls.any(where=self.panel.votes.labels >= 0):
            self._measure_other_null_rule()

    def _measure_together(self, accuracies: list[Estimate]) -> None:
        errors = self.panel.votes.errors(self.drop_nulls)
        if self._whole:
            self._measure_constant_answer(errors, accuracies)
        if errors.judges < 2:
            for metric in _NEEDING_LABELS:
                self._add(metric, Estimate.undefined("It takes two judges.", self.panel.labelled))
        else:
            correlations = Correlations(errors)
            self._measure_correlation(correlations)
            self._measure_vote(errors)
            if self._whole:
                self._check_headline(errors, correlations)
                self._measure_structure(correlations, accuracies)

    def _measure_constant_answer(self, errors: Shares, accuracies: list[Estimate]) -> None:
        labels = self.panel.votes.labels
        self.constant_answer = majority.constant_answer(labels[labels >= 0] == 1)
        matches = labels == self.constant_answer
        self._add("panel.constant_accuracy", errors.mean(1.0 * matches, labels >= 0))
        self.below_constant = [
            judge
            for judge, seen, accuracy in zip(self.panel.judges, errors.seen, accuracies, strict=True)
            if accuracy.value is not None and accuracy.value < matches.mean(where=seen) - 1e-9
        ]

    def _measure_correlation(self, correlations: Correlations) -> None:
        rho, n_eff = correlations.rho(), correlations.n_eff()
        with_phi = set(correlations.judges_in(correlations.defined).tolist())
        self.without_phi = [judge for index, judge in enumerate(self.panel.judges) if index not in with_phi]
        if self.without_phi and with_phi:
            note = f"From {len(with_phi)} judges, since there is no correlation for {joined(self.without_phi)}."
            rho, n_eff = rho.noting(note), n_eff.noting(note)
        self._add("panel.rho", rho)
        self._add("panel.n_eff", n_eff)
        if self._with_pairs:
            self._add_for_pairs("panel.phi", correlations.pair_estimates())
            self.ceilings = np.where(correlations.defined, correlations.ceiling, np.nan).tolist()

    def _measure_vote(self, errors: Shares) -> None:
        vote = majority.vote(errors)
        self.best_judges = [self.panel.judges[index] for index in vote.best_judges]
        accuracy = vote.majority
        if 0 < accuracy.n < self.panel.labelled:
            accuracy = accuracy.noting(f"On the {counted(accuracy.n, 'item')} that every judge ruled on.")
        self._add("panel.majority_accuracy", accuracy)
        self._add("panel.independent_accuracy", vote.independent)
        self._add("panel.best_accuracy", vote.best)
        self._add("panel.majority_gain", vote.gain)
        self._add("panel.all_missed", vote.all_missed)

    def _check_headline(self, errors: Shares, correlations: Correlations) -> None:
        self._add("panel.n_eff_eigenvalue", correlations.n_eff_by_eigenvalue())
        for label, name in ((0, "wrong"), (1, "right")):
            part = errors.where(self.panel.votes.labels == label)
            rho = Correlations(part).rho() if part.items else Estimate.undefined(f"No {name} item was judged.")
            self._add(f"panel.rho_{name}_items", rho)

    def _measure_structure(self, correlations: Correlations, accuracies: list[Estimate]) -> None:
        everyone = range(correlations.judges)
        self.blocks = blocks(correlations.matrix(fill=-1.0), self._settings.block_phi)
        families = np.array([calls.family for calls in self.panel.calls], dtype=object)
        named = np.array([family is not None for family in families])
        if named.any():
            known = named[correlations.first] & named[correlations.second]
            same = families[correlations.first] == families[correlations.second]
            for metric, pairs, reason in (
                ("panel.rho_within_family", known & same, "No two judges share a family."),
                ("panel.rho_between_families", known & ~same, "No two judges are of different families."),
            ):
                self._add(metric, correlations.mean_phi(pairs) if pairs.any() else Estimate.undefined(reason))
        if correlations.judges < 3:
            return
        without = [correlations.n_eff([other for other in everyone if other != judge]) for judge in everyone]
        self._add_for_judges("panel.n_eff_without", without)
        ranked = sorted(everyone, key=lambda judge: -round(accuracies[judge].value or 0.0, 12))
        for size in range(2, correlations.judges + 1):
            self._add("panel.n_eff_top", correlations.n_eff(ranked[:size]), k=size)

    def _measure_other_null_rule(self) -> None:
        self._add_share(f"judge.accuracy_{self.other_rule}")
        errors = self.panel.votes.errors(not self.drop_nulls)
        if errors.judges > 1:
            correlations = Correlations(errors)
            self._add(f"panel.rho_{self.other_rule}", correlations.rho())
            self._add(f"panel.n_eff_{self.other_rule}", correlations.n_eff())
            self._add(f"panel.majority_accuracy_{self.other_rule}", majority.majority_accuracy(errors))

    def _measure_agreement(self) -> None:
        if not self.panel.labelled:
            self._add_share("judge.accept_share")
        if len(self.panel.judges) > 1:
            acceptances = self.panel.votes.acceptances()
            self._add("panel.alpha", agreement.krippendorff_alpha(acceptances))
            if self._with_pairs:
                self._add_for_pairs("panel.kappa", agreement.pair_kappas(acceptances))
