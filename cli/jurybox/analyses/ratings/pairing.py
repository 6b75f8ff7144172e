"""Two releases' ratings, paired: a judge's figures by item, and the models' by prompt."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from jurybox.analyses.chosen_labels import withholds
from jurybox.analyses.judged_releases import DIFFERENT_JUDGES, Release, items_of_either, measured, read_releases
from jurybox.analyses.ratings.criteria import Rated, Scale, StoredLengths
from jurybox.analyses.ratings.declaration import RATERS
from jurybox.analyses.ratings.overall import as_suite
from jurybox.arrays import Floats
from jurybox.metrics import declaration
from jurybox.records.columns import ABSENT, Coded
from jurybox.report.diff.model import NO_DIRECTION, Change, Gap, Measured, NotComparableError, Notice
from jurybox.report.diff.naming import Naming
from jurybox.report.diff.pairing import NOTHING_SHARED, PairedOutcomes
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Report, Scope
from jurybox.report.outcomes import SHARE, Outcomes, Range, Units
from jurybox.report.stored import StoredCriterion, StoredRatingCalls, StoredRatings, unpack_spans
from jurybox.stats.concordance import kendall_series
from jurybox.stats.differences import paired_if_defined
from jurybox.stats.jackknife import Groups
from jurybox.stats.ratings import Consensus, independent_votes_series, length_bias_series

_AGAINST_PEOPLE = ("ratings.kendall", "ratings.offset", "ratings.length_bias", "ratings.n_eff")


@dataclass(frozen=True)
class _Sheet:
    """One config's ratings on one criterion."""

    scale: Scale
    people: str | None
    raters: dict[str, Rated]

    @property
    def judges(self) -> list[str]:
        return sorted(self.raters.keys() - {self.people})


@dataclass(frozen=True)
class _Side(Release):
    """One report's ratings, in the diff's names."""

    subject: Coded
    sheets: dict[tuple[str, str], _Sheet]
    """By config and criterion."""
    by_length: dict[str, Floats]
    """By criterion, four rows: each item's length, and the fields of the people's `Consensus`."""

    def ranking_scales(self, config: str) -> dict[str, Range]:
        """The ends of the scale of each criterion that enters the config's mean of criteria."""
        return {
            criterion: (sheet.scale.low, sheet.scale.high)
            for (own, criterion), sheet in sorted(self.sheets.items())
            if own == config and sheet.scale.high > sheet.scale.low
            if any((self.subject.codes[rated.answered.items] != ABSENT).any() for rated in sheet.raters.values())
        }


def _read(report: Report, naming: Naming) -> _Side | None:
    if (stored := StoredRatings.read(report.outcomes)) is None:
        return None
    size, everyone = len(stored.ids), Naming(naming.renamed)

    def rated(calls: StoredRatingCalls) -> Rated:
        items = unpack_spans(calls.items, size)
        return Rated(items, calls.ratings.array(len(items), np.float64), calls.nulls.array(len(items), np.float64))

    def sheet(own: StoredCriterion) -> _Sheet:
        raters = everyone.kept("judge", {name: rated(calls) for name, calls in own.raters.items()})
        people = next(iter(everyone.kept("judge", {own.people: None})), None) if own.people else None
        return _Sheet(Scale(*own.scale), people if people in raters else None, raters)

    items, configs = stored.units(), everyone.kept("config", stored.configs)
    by_length = {}
    if lengths := StoredLengths.read(report.outcomes):
        for criterion, columns in lengths.consensus.items():
            by_length[criterion] = np.array([each.array(size, np.float64) for each in (lengths.length, *columns)])
    subject = stored.subject.coded(size)
    prompts = items.under_problems(stored.problem.coded(size)).apart_by_slice(subject)
    sheets = {(config, name): sheet(own) for config, criteria in configs.items() for name, own in criteria.items()}
    return _Side(items, prompts, withholds(report, "ratings"), everyone.column("subject", subject), sheets, by_length)


def _reversed(report: Report, naming: Naming) -> dict[tuple[object, ...], bool]:
    """By config, judge and criterion, whether the judge uses the scale in reverse. Older reports do not say."""
    return {
        (naming.name("config", line.config), naming.name("judge", line.judge), line.criterion): line.reversed
        for line in RATERS.read(report)
        if line.reversed is not None
    }


class _PairedSheets:
    """One config and criterion in both releases."""

    def __init__(self, sides: tuple[_Side, _Side], key: tuple[str, str], items: Units) -> None:
        """`items` has a row for every item of either side, in their one numbering."""
        self._sides, self._items, self.sheets = sides, items, [side.sheets[key] for side in sides]
        ends = [sheet.scale.holding(each.answered.ratings) for sheet in self.sheets for each in sheet.raters.values()]
        self._range = float(np.min(ends)), float(np.max(ends))

    def by_item(self, rater: str | None, *, nulls: bool = False) -> Floats:
        """A row a side, and a column an item. None stands for the people."""
        rows = np.full((2, len(self._items)), np.nan)
        for row, side, sheet in zip(rows, self._sides, self.sheets, strict=True):
            if rated := sheet.raters.get(rater or sheet.people or ""):
                row[side.items.id.codes[rated.items]] = rated.nulls if nulls else rated.ratings
        return rows

    def of_judge(self, metric: str, judge: str) -> PairedOutcomes | None:
        """The judge's outcomes on each item; None for a metric that is no mean of those."""
        if metric not in ("ratings.average", "ratings.offset", "ratings.null_share"):
            return None
        is_nulls = metric == "ratings.null_share"
        # The people's ratings stay, so an offset can move as far as a rating can.
        old, new = self.by_item(judge, nulls=is_nulls) - (self.by_item(None) if metric == "ratings.offset" else 0)
        return PairedOutcomes.aligned(Outcomes(self._items, old, SHARE if is_nulls else self._range), new)

    def of_subject(self, judge: str, subject: str, sign: int) -> PairedOutcomes:
        """The model's mean rating on each prompt. More calls without a rating than before count as missing."""

        def by_prompt(side: _Side, sheet: _Sheet) -> tuple[Outcomes, Outcomes]:
            if (rated := sheet.raters.get(judge)) is None:
                raise NotComparableError(NOTHING_SHARED)
            own = side.subject.equals(subject)[rated.items]
            units = side.prompts.take(rated.items[own])
            ratings = Outcomes(units, rated.ratings[own], self._range, sign)
            return ratings.per_unit(), Outcomes(units, rated.nulls[own]).per_unit()

        (old, old_nulls), (new, new_nulls) = map(by_prompt, self._sides, self.sheets)
        ratings, nulls = PairedOutcomes.of(old, new), PairedOutcomes.of(old_nulls, new_nulls)
        unscored = np.where(np.isnan(ratings.new.values), 1.0, np.maximum(nulls.new.values - nulls.old.values, 0))
        return replace(ratings, unscored=unscored).where(~np.isnan(old.values))

    def _compared(self, rows: Floats, series: Callable[[Floats, Groups], Floats], span: float, needed: int) -> Measured:
        """A figure that is no mean. `rows` holds sides, raters and items, which need the first `needed` raters."""
        present = np.asarray(~np.isnan(rows[:, :needed]).any(axis=1))
        if not (shared := present[0] & present[1]).any():
            raise NotComparableError(NOTHING_SHARED)
        (old, new), clusters = rows[:, :, shared], self._items.cluster[shared]
        moved = np.asarray(~np.isclose(old, new, rtol=0, atol=1e-8, equal_nan=True).all(axis=0))
        before, after = (series(side, Groups.of(clusters)) for side in (old, new))
        return measured(paired_if_defined(before, after, clusters, moved, span), not moved.any(), int(present[0].sum()))

    def kendall(self, judge: str) -> Measured:
        """The change in its agreement with the people."""
        own, people = self.by_item(judge), self.by_item(None)

        def compared() -> Measured:
            rows = np.stack([own, people], axis=1)
            return self._compared(rows, lambda side, groups: kendall_series(side[0], side[1], groups), 1, needed=2)

        seen, lost = compared(), np.isnan(own[1]) & ~np.isnan(own[0] + people.sum(axis=0))
        if not lost.any():
            return seen
        # A judge could keep its agreement by skipping the hard items, so suppose that it told none of them apart.
        own[1, lost] = np.nanmedian(own[1])
        return replace(seen, at_worst=compared().difference)

    def length_bias(self, judge: str, criterion: str) -> Measured | None:
        """The change in its lean to length; None if a report does not keep the lengths."""
        if not all(criterion in side.by_length for side in self._sides):
            return None
        rows = np.full((2, 5, len(self._items)), np.nan)
        rows[:, 0] = self.by_item(judge)
        for own, side in zip(rows, self._sides, strict=True):
            own[1:, side.items.id.codes] = side.by_length[criterion]

        def series(end: slice, side: Floats, groups: Groups) -> Floats:
            found = length_bias_series(side[0], Consensus(*side[2:]), side[1], groups)
            return np.mean(found[end], axis=0) if found else np.full(1, np.nan)

        # Where the people's noise is not known, the interval spans the least and the most that it can be.
        middle, *ends = (
            self._compared(rows, partial(series, end), 2, needed=5) for end in (slice(None), slice(1), slice(-1, None))
        )
        every = [each.difference for each in (middle, *ends)]
        low, high, p = zip(*((each.low or 0, each.high or 0, each.p or 0) for each in every), strict=True)
        return replace(middle, difference=replace(every[0], low=min(low), high=max(high), p=max(p)))

    def n_eff(self) -> Measured | None:
        """The change in the panel's independent votes; None if its judges changed."""
        if (judges := self.sheets[0].judges) != self.sheets[1].judges:
            return None
        rows = np.stack([self.by_item(rater) for rater in (None, *judges)], axis=1)
        return self._compared(
            rows, lambda side, groups: independent_votes_series(side[1:], side[0], groups), len(judges), 1
        )

    def overlap(self, raters: Iterable[str | None]) -> float:
        """The least share of any of these raters' items that both sides have."""
        rated = (~np.isnan(self.by_item(rater)) for rater in raters)
        return min((each.all(axis=0).sum() / each.sum(axis=1).max() for each in rated if each.any()), default=1.0)


class PairedRatings(Paired):
    """Every config's and criterion's ratings in both releases."""

    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        old, new = self._sides = read_releases(releases, _read)
        self._sheets: dict[tuple[str, str], _PairedSheets] = {}
        self._reversed = releases.read(_reversed)
        if old and new:
            items, shared = items_of_either(old, new), sorted(old.sheets.keys() & new.sheets.keys())
            self._sheets = {key: _PairedSheets((old, new), key, items) for key in shared}

    def _of(self, scope: Scope) -> _PairedSheets | None:
        """The people are the same in every config, so their own figures may take any."""
        wanted = (key for key in self._sheets if key == (scope.get("config", key[0]), scope.get("criterion")))
        return next((self._sheets[key] for key in wanted), None)

    def _over_criteria(self, config: str, judge: str, subject: str) -> PairedOutcomes:
        """A model's ratings as they enter its mean of criteria."""
        old, new = (side.ranking_scales(config) if side else {} for side in self._sides)
        if not old or old != new:
            raise NotComparableError("The sides have different criteria or scales.")
        sign = declaration("ratings.mean").sign_under(self.releases.new.settings)
        each = [self._sheets[config, name].of_subject(judge, subject, sign) for name in old]
        criteria = [(name, Scale(*ends, "")) for name, ends in old.items()]
        before, after = (
            as_suite(criteria, [(place, subject, own) for place, own in enumerate(side)]).scaled()
            for side in ([one.old for one in each], [replace(one.old, values=one.new.values) for one in each])
        )
        return PairedOutcomes(before, after, np.concatenate([one.gone for one in each]))

    def outcomes(self, metric: str, scope: Scope) -> PairedOutcomes | None:
        if metric == "ratings.overall":
            return self._over_criteria(*(str(scope[key]) for key in ("config", "judge", "subject")))
        if (sheets := self._of(scope)) is None or "judge" not in scope:
            return None
        if metric == "ratings.mean":
            return sheets.of_subject(str(scope["judge"]), str(scope["subject"]), self._sign(scope) or 1)
        return sheets.of_judge(metric, str(scope["judge"]))

    def _sign(self, scope: Scope) -> int:
        """-1 where a model is better for a lower mean rating from this judge, and 0 where that is not known."""
        config, judge, criterion = (str(scope[key]) for key in ("config", "judge", "criterion"))
        signs = set()
        for says, sheet in zip(self._reversed, self._sheets[config, criterion].sheets, strict=True):
            if (is_reversed := says.get((config, judge, criterion))) is not None:
                turned = sum(says.get((config, name, criterion), False) for name in sheet.judges)
                # With no people, only a majority of the judges can say which way is up.
                signs.add(-int(bool(sheet.people) or 2 * turned < len(sheet.judges)) if is_reversed else 1)
        sign = 0 if len(signs) > 1 else next(iter(signs), 1)
        return sign * declaration("ratings.mean").sign_under(self.releases.new.settings)

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if metric in _AGAINST_PEOPLE and any(side and side.is_chosen for side in self._sides):
            return None
        if metric == "ratings.length_bias" and (sheets := self._of(scope)):
            return sheets.length_bias(str(scope["judge"]), str(scope["criterion"]))
        if metric in ("ratings.n_eff", "ratings.kendall") and (sheets := self._of(scope)):
            return sheets.n_eff() if metric == "ratings.n_eff" else sheets.kendall(str(scope["judge"]))
        found = super().measure(metric, scope)
        if found and metric == "ratings.mean":
            return replace(found, better=("neither", "higher", "lower")[self._sign(scope)])
        return found

    def obstacles(self, changes: Sequence[Change]) -> Iterator[Notice]:
        moved = {
            str(change.scope["judge"])
            for change in changes
            if change.metric == "ratings.mean" and change.gates and change.has_note(NO_DIRECTION)
            if (sheets := self._of(change.scope)) and not sheets.sheets[1].people
        }
        if moved:
            text = "Ratings moved, but some judge uses the scale in reverse, and it is not clear which."
            yield Notice(f"{text} Turn its ratings round, or add people's. The judges in doubt", tuple(sorted(moved)))

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if (sheets := self._of(scope)) is None:
            return
        judges = [str(scope["judge"])] if "judge" in scope else sheets.sheets[0].judges if "config" in scope else []
        if "judge" not in scope and judges and judges != sheets.sheets[1].judges:
            raise NotComparableError(DIFFERENT_JUDGES)
        require_alike(sheets.overlap([None, *judges]))

    def gaps(self, changes: Sequence[Change]) -> Iterator[Gap]:
        old, new = ({criterion for _, criterion in side.sheets} if side else set() for side in self._sides)
        yield Gap.of("rated criterion", old - new)
        yield from super().gaps(changes)

    def notices(self, changes: Sequence[Change]) -> Iterator[Notice]:
        changed, rescaled = set(), set()
        for (_, criterion), sheets in self._sheets.items():
            old, new = sheets.by_item(None)
            if (np.abs(old - new) > 1e-8).any():
                changed.add(criterion)
            before, after = (sheet.scale for sheet in sheets.sheets)
            if (before.low, before.high) != (after.low, after.high) and "judges" not in (before.source, after.source):
                rescaled.add(criterion)
        for text, criteria in (("The people's ratings changed", changed), ("The scale changed", rescaled)):
            if criteria:
                yield Notice(f"{text}, on these criteria", tuple(sorted(criteria)))
