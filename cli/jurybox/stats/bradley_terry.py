"""Bradley-Terry strengths, with a sandwich whose scores are summed over each independent unit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csc_array
from scipy.special import expit

from jurybox.arrays import Bools, Floats, Ints
from jurybox.stats.estimate import ONE_UNIT, TAIL, Estimate
from jurybox.stats.jackknife import MOST_GROUPS, effective_units, quantile, renumbered
from jurybox.stats.ranking import Ranking, rank_estimates
from jurybox.stats.resampling import generator

METHOD = "cluster sandwich"
FEW_UNITS = 10
_EXACT_UNITS = 2000
"""With more units the sandwich is summed without a column for each, and no one of them is given more say."""
_RIDGE = 0.01
"""On covariates only, so that a judge that follows one blindly still has a finite fit."""
_STEPS = 100
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Battles:
    """Among models 0 to `models` - 1."""

    a: Ints
    b: Ints
    share: Floats
    """How much of the battle `a` won."""
    weight: Floats
    units: Ints
    models: int
    covariates: tuple[Floats, ...] = ()
    """Each in favour of `a`."""

    def among(self, members: Ints) -> "Battles":
        """The battles within these models, which are numbered anew."""
        if len(members) == self.models:
            return self
        place = np.full(self.models, -1)
        place[members] = np.arange(len(members))
        a, b = place[self.a], place[self.b]
        return replace(self, a=a, b=b, models=len(members)).where((a >= 0) & (b >= 0))

    def where(self, kept: Bools) -> "Battles":
        """The chosen battles."""
        own = self.a[kept], self.b[kept], self.share[kept], self.weight[kept], self.units[kept]
        return Battles(*own, self.models, tuple(column[kept] for column in self.covariates))

    @cached_property
    def _cell(self) -> Ints:
        return self.a * self.models + self.b

    def grid(self, values: Floats) -> Floats:
        """Totals by `a` and `b`."""
        return np.bincount(self._cell, values, self.models**2).reshape(self.models, self.models).astype(np.float64)

    def net(self, values: Floats) -> Floats:
        """Each model's total as `a`, less that as `b`."""
        grid = self.grid(values)
        net: Floats = grid.sum(axis=1) - grid.sum(axis=0)
        return net

    @cached_property
    def wins(self) -> Floats:
        """What the row won against the column."""
        return self.grid(self.weight * self.share) + self.grid(self.weight * (1 - self.share)).T

    @cached_property
    def met(self) -> Floats:
        """The battles between the row and the column."""
        return self.wins + self.wins.T

    def by_unit(self, as_a: Floats, as_b: Floats, column: Ints, columns: int) -> "csc_array[np.float64]":
        """Totals with a row a model and a column a unit. `column` gives each battle's unit."""
        # With a row a unit, each row holds few entries, which are quick to sort.
        places = np.tile(column, 2).astype(np.int32), np.concatenate([self.a, self.b]).astype(np.int32)
        return coo_array((np.concatenate([as_a, as_b]), places), shape=(columns, self.models)).tocsr().T

    def by_few_units(self, as_a: Floats, as_b: Floats, column: Ints, columns: int) -> Floats:
        """As `by_unit`, in a plain matrix."""
        totals = np.zeros(self.models * columns)
        for model, values in ((self.a, as_a), (self.b, as_b)):
            totals += np.bincount(model * columns + column, values, len(totals))
        return totals.reshape(self.models, columns)

    def pooled(self) -> "Battles":
        """The battles of each two models as one, which is all that a fit without covariates needs."""
        a, b = np.nonzero(np.triu(self.met))
        return Battles(a, b, self.wins[a, b] / self.met[a, b], self.met[a, b], np.zeros(len(a), np.int64), self.models)


@dataclass(frozen=True)
class Fit:
    """The maximum-likelihood strengths, with what their sandwich variance needs."""

    battles: Battles
    strength: Floats
    """With mean 0."""
    _residual: Floats
    _bread: Floats

    @classmethod
    def of(cls, battles: Battles, prior: Battles | None = None, start: Floats | None = None) -> "Fit":
        """Every model must have won and lost against the rest, if only in the imagined battles of `prior`."""
        parts = [battles if battles.covariates else battles.pooled(), *([prior] if prior else [])]
        size = battles.models
        point = np.concatenate([np.zeros(size) if start is None else start, np.zeros(len(battles.covariates))])
        for _ in range(_STEPS):
            score, information = map(sum, zip(*(_derivatives(part, point) for part in parts), strict=True))
            bread = _inverse(np.asarray(information), size)
            step = bread @ score
            # A full step from far away can overshoot.
            point = point + step / max(1.0, float(np.abs(step).max()) / (2 + float(np.abs(point).max()) / 4))
            if np.abs(step).max() < 1e-7:
                break
        residual = battles.weight * (battles.share - _chance(battles, point))
        return cls(battles, point[:size] - point[:size].mean(), residual, bread[:size])

    def _covariate_scores(self, column: Ints, columns: int) -> Floats:
        totals = [np.bincount(column, self._residual * each, columns) for each in self.battles.covariates]
        return np.array(totals, np.float64).reshape(-1, columns)

    def influence(self, column: Ints, columns: int) -> Floats:
        """Each unit's part in each strength's error. `column` gives each battle's unit."""
        of_models = self.battles.by_few_units(self._residual, -self._residual, column, columns)
        return np.asarray(self._bread @ np.vstack([of_models, self._covariate_scores(column, columns)]), np.float64)

    def series(self, groups: int) -> Floats:
        """Each strength's jackknife series, to first order, where the battles' units number this many groups."""
        influence = self.influence(self.battles.units, groups)
        return np.column_stack([self.strength, self.strength[:, None] - influence * groups / max(groups - 1, 1)])

    def estimates(self) -> list[Estimate]:
        """Each model's strength, with an interval over independent units."""
        battles, size = self.battles, self.battles.models
        column, columns = renumbered(battles.units)
        exposure = battles.by_unit(battles.weight, battles.weight, column, columns)
        totals: Floats = np.asarray(exposure.sum(axis=1))
        worth = totals**2 / np.bincount(exposure.indices, exposure.data**2, size)
        if columns <= _EXACT_UNITS:
            # A unit pulls the fit towards itself, which hides that part of its residual.
            hidden = np.maximum(1 - exposure.toarray() / totals[:, None], _ROUNDING)
            variance = np.sum(self.influence(column, columns) ** 2 / hidden, axis=1)
        else:
            of_models = battles.by_unit(self._residual, -self._residual, column, columns)
            of_covariates = self._covariate_scores(column, columns)
            mixed = of_models @ of_covariates.T
            meat = np.block([[(of_models @ of_models.T).toarray(), mixed], [mixed.T, of_covariates @ of_covariates.T]])
            variance = np.sum(self._bread @ meat * self._bread, axis=1) / np.maximum(1 - 1 / worth, _ROUNDING)
        estimates = []
        for strength, spread, units, n in zip(self.strength.tolist(), variance, worth, totals, strict=True):
            if units < 1 + _ROUNDING:
                estimates.append(Estimate(strength, n=round(n), note=ONE_UNIT))
                continue
            # A judge that always ties shows no spread, yet this share of units could differ and all be missed.
            unseen = 2 * (1 - TAIL ** (1 / units)) * (size - 1) / size
            half = max(quantile(units) * float(np.sqrt(max(spread, 0))), unseen)
            rough = f"It rests on under {FEW_UNITS} problems, so the interval is rough." if units < FEW_UNITS else None
            estimates.append(Estimate(strength, strength - half, strength + half, round(n), METHOD, rough))
        return estimates

    def ranking(self, seed: int, strength: Floats | None = None) -> Ranking:
        """The models' places, with intervals that hold together."""
        column, columns = renumbered(self.battles.units)
        if columns > MOST_GROUPS:
            # Units joined at random are still independent, and this many say enough about the spread.
            column = (generator(seed, "strengths").permutation(columns) % MOST_GROUPS)[column]
            columns = MOST_GROUPS
        exposure = self.battles.by_few_units(self.battles.weight, self.battles.weight, column, columns)
        strength = self.strength if strength is None else strength
        return rank_estimates(strength.round(9), self.influence(column, columns), exposure, seed=seed)


@dataclass(frozen=True)
class Group:
    """Models that are linked by battles, and so share a scale."""

    members: Ints
    core: Ints
    """Those among them whose strength is finite, by their place in `members`."""
    fit: Fit | None
    """Of the core, unless that is one model."""
    strengths: list[Estimate]
    ranking: Ranking


def _circles(wins: Floats) -> Ints:
    """For each model, the first of those that it reaches by a chain of wins and that reach it."""
    reach = np.sign(wins + np.eye(len(wins)))
    for _ in range(len(wins).bit_length()):
        reach = np.sign(reach @ reach)
    return np.asarray((reach * reach.T).argmax(axis=1), np.int64)


def linked(battles: Battles) -> list[Ints]:
    """The groups of models that met, directly or through others, largest first."""
    labels = _circles(battles.met)
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)


def core_of(battles: Battles) -> tuple[Ints, Ints]:
    """The largest set in which a chain of wins leads from each model to each other, and the label of each such set."""
    labels = _circles(battles.wins)
    sets, played = [np.flatnonzero(labels == label) for label in np.unique(labels)], battles.met.sum(axis=1)
    return max(sets, key=lambda members: (len(members), played[members].sum())), labels


def strengths(battles: Battles, *, seed: int = 0) -> list[Group]:
    """The strengths and ranks within each group of models that battles link."""
    return [_group(battles.among(members), members, seed) for members in linked(battles)]


def _group(battles: Battles, members: Ints, seed: int) -> Group:
    core, labels = core_of(battles)
    fit = Fit.of(battles.among(core)) if len(core) > 1 else None
    if fit and len(core) == len(members):
        return Group(members, core, fit, fit.estimates(), fit.ranking(seed))
    anchor = "No strength is finite here, as wins never go both ways. This model is put at 0 to measure bounds from."
    played = round(float(battles.met[core[0]].sum()))
    inside = fit.estimates() if fit else [Estimate(0.0, n=played, note=anchor)]
    level = np.full(len(members), np.nan)
    level[core] = fit.strength if fit else 0.0
    of_core = dict(zip(core.tolist(), inside, strict=True))
    estimates = [of_core.get(model) or _bound(battles, model, level) for model in range(len(members))]
    # To rank a perfect record, it is given one tie, spread over its battles.
    pooled = battles.pooled()
    across = np.where(labels[pooled.a] != labels[pooled.b], pooled.weight, 0.0)
    each = np.bincount(pooled.a, across, len(members)) + np.bincount(pooled.b, across, len(members))
    each[core] = np.inf if fit else each[core]
    spread = across / np.maximum(np.minimum(each[pooled.a], each[pooled.b]), _ROUNDING)
    tamed = Fit.of(battles, replace(pooled, share=np.full(len(across), 0.5), weight=spread))
    finite = np.where(np.isnan(level), tamed.strength - tamed.strength[core].mean(), level)
    return Group(members, core, fit, estimates, tamed.ranking(seed, finite))


def _bound(battles: Battles, model: int, level: Floats) -> Estimate:
    """The strength at which so clean a record against the core would happen one time in forty."""
    own = (battles.a == model) | (battles.b == model)
    n, rival = round(float(battles.weight[own].sum())), level[np.where(battles.a == model, battles.b, battles.a)[own]]
    known = ~np.isnan(rival)
    if not known.any():
        return Estimate.undefined("It met only models whose own strength has no finite value.", n)
    weight, sign = battles.weight[own][known], 1 if battles.wins[model, ~np.isnan(level)].any() else -1
    least = TAIL ** (1 / effective_units(np.bincount(renumbered(battles.units[own][known])[0], weight)))
    from scipy.optimize import brentq  # Slow to import, and seldom needed.

    gap = brentq(lambda at: np.average(expit(at - sign * rival[known]), weights=weight) - least, -100, 100)
    note = f"It {'won' if sign > 0 else 'lost'} every battle with the models on the scale, so it has only a bound."
    low, high = (gap, None) if sign > 0 else (None, -gap)
    return Estimate(None, low, high, n, "one-sided", note)


def separable(battles: Battles) -> tuple[bool, ...]:
    """Which covariates can be told from the models: not the position, if one model was always shown first."""
    information = _derivatives(battles, np.zeros(battles.models + len(battles.covariates)))[1]
    size = battles.models
    mixed = information[:size, size:]
    own = np.diag(information)[size:] - _RIDGE
    left = own - np.sum(mixed * (_inverse(information[:size, :size], size) @ mixed), axis=0)
    return tuple(((own > _ROUNDING) & (left > 1e-3 * own)).tolist())


def _chance(battles: Battles, point: Floats) -> Floats:
    lead = point[battles.a] - point[battles.b]
    for slope, column in zip(point[battles.models :], battles.covariates, strict=True):
        lead += slope * column
    chance: Floats = expit(lead)
    return chance


def _derivatives(battles: Battles, point: Floats) -> tuple[Floats, Floats]:
    size, chance = battles.models, _chance(battles, point)
    residual, variance = battles.weight * (battles.share - chance), battles.weight * chance * (1 - chance)
    score, information = np.zeros(len(point)), np.zeros((len(point), len(point)))
    grid = battles.grid(variance)
    score[:size] = battles.net(residual)
    information[:size, :size] = np.diag((grid + grid.T).sum(axis=1)) - grid - grid.T
    for place, column in enumerate(battles.covariates, size):
        weighted = variance * column
        score[place] = residual @ column - _RIDGE * point[place]
        with_others = [weighted @ other for other in battles.covariates]
        information[place] = information[:, place] = [*battles.net(weighted), *with_others]
        information[place, place] += _RIDGE
    return score, information


def _inverse(information: Floats, models: int) -> Floats:
    """The pseudo-inverse: adding to every strength changes nothing."""
    level = np.zeros_like(information)
    level[:models, :models] = 1 / models
    return np.asarray(np.linalg.inv(information + level + 1e-12 * np.eye(len(level))) - level, np.float64)
