"""Two releases' ratings, paired: a judge's figures by item, and the models' by prompt."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from jurybox.analyses.ratings.criteria import averaged
from jurybox.analyses.ratings.outcomes import Sheet, Side, read_side
from jurybox.arrays import Floats, Ints
from jurybox.metrics import declaration
from jurybox.report.diff.missing import at_worst
from jurybox.report.diff.model import Change, Gap, Measured, NotComparableError, Notice
from jurybox.report.diff.releases import Paired, Releases, require_alike
from jurybox.report.model import Scope
from jurybox.stats.concordance import kendall_series
from jurybox.stats.differences import Difference, paired
from jurybox.stats.jackknife import Groups, mean_series
from jurybox.stats.ratings import independent_votes_series

Figure = Callable[[Floats, Groups], Floats]
"""From one side's rows of values on the shared items, to a jackknife series."""

_NOTHING_SHARED = "It is undefined on what both sides share."


def _codes(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[Ints, Ints]:
    """Each side's keys, numbered so that equal ones have one number."""
    numbers: dict[Hashable, int] = {}
    first, second = (np.array([numbers.setdefault(key, len(numbers)) for key in side], np.int64) for side in (old, new))
    return first, second


def _mean(rows: Floats, groups: Groups) -> Floats:
    return mean_series(rows[0], groups)


def _kendall(rows: Floats, groups: Groups) -> Floats:
    return kendall_series(rows[0], rows[1], groups)


def _n_eff(rows: Floats, groups: Groups) -> Floats:
    return independent_votes_series(rows[1:], rows[0], groups)


class _Keys:
    """The items or prompts of both sides in one numbering, each with its independent unit."""

    def __init__(self, sides: tuple[Side, Side], old: Sequence[Hashable], new: Sequence[Hashable]) -> None:
        self.codes = _codes(old, new)
        self.units = np.zeros(int(max(codes.max() for codes in self.codes)) + 1, np.int64)
        self.units[self.codes[1]] = sides[1].units + sides[0].units.max() + 1
        self.units[self.codes[0]] = sides[0].units

    def means(self, side: int, items: Ints, values: Floats) -> Floats:
        """For every key, the mean of the values of these items; NaN for none."""
        return averaged(self.codes[side][items], values).over(len(self.units))

    def compared(self, old: Floats, new: Floats, figure: Figure, span: float, needed: int | None = None) -> Measured:
        """On the keys for which both sides have all rows, or the first `needed` of them."""
        present = [~np.isnan(rows[:needed]).any(axis=0) for rows in (old, new)]
        if not (shared := present[0] & present[1]).any():
            raise NotComparableError(_NOTHING_SHARED)
        old, new, units = old[:, shared], new[:, shared], self.units[shared]
        groups, moved = Groups.of(units), ~np.isclose(old, new, rtol=0, atol=1e-8, equal_nan=True).all(axis=0)
        before, after = figure(old, groups), figure(new, groups)
        if np.isnan(before[0] + after[0]):
            raise NotComparableError(_NOTHING_SHARED)
        return Measured(
            paired(before, after, units, moved=np.asarray(moved), span=span), not moved.any(), int(present[0].sum())
        )


class _Sheets:
    """One config and criterion in both releases."""

    def __init__(self, sheets: tuple[Sheet, Sheet], sides: tuple[Side, Side], items: _Keys, prompts: _Keys) -> None:
        self.sheets, self._sides, self._items, self._prompts = sheets, sides, items, prompts
        ends = [sheet.scale.holding(each.answered.ratings) for sheet in sheets for each in sheet.raters.values()]
        self._low, self._span = float(np.min(ends)), float(np.ptp(ends)) or 1.0

    def by_item(self, rater: str | None, *, nulls: bool = False) -> Floats:
        """A row a side, and a column an item. None stands for the people."""
        rows = np.full((2, len(self._items.units)), np.nan)
        for side, sheet in enumerate(self.sheets):
            if rated := sheet.raters.get(rater or sheet.people or ""):
                rows[side, self._items.codes[side][rated.items]] = rated.nulls if nulls else rated.ratings
        return rows

    def of_judge(self, metric: str, judge: str) -> Measured | None:
        def compared(figure: Figure, span: float, *rows: Floats) -> Measured:
            old, new = np.stack(rows, axis=1)
            return self._items.compared(old, new, figure, span)

        own = self.by_item(judge)
        if metric == "ratings.kendall":
            people = self.by_item(None)
            measured, lost = (
                compared(_kendall, 1, own, people),
                np.isnan(own[1]) & ~np.isnan(own[0] + people.sum(axis=0)),
            )
            if not lost.any():
                return measured
            # A judge could keep its agreement by skipping the hard items, so suppose that it told none of them apart.
            own[1, lost] = np.nanmedian(own[1])
            return replace(measured, at_worst=compared(_kendall, 1, own, people).difference)
        if metric == "ratings.offset":
            return compared(_mean, self._span, own - self.by_item(None))
        if metric == "ratings.average":
            return compared(_mean, self._span, own)
        return compared(_mean, 1, self.by_item(judge, nulls=True)) if metric == "ratings.null_share" else None

    def n_eff(self) -> Measured | None:
        if (judges := self.sheets[0].judges) != self.sheets[1].judges:
            return None
        old, new = np.stack([self.by_item(rater) for rater in (None, *judges)], axis=1)
        return self._items.compared(old, new, _n_eff, len(judges), needed=1)

    def _by_prompt(self, side: int, judge: str, subject: str) -> tuple[Floats, Floats]:
        """The subject's mean rating on each prompt, and the share of the calls there that gave none."""
        subjects, rated = self._sides[side].subjects, self.sheets[side].raters.get(judge)
        if rated is None or subject not in subjects.names:
            raise NotComparableError(_NOTHING_SHARED)
        own = subjects.codes[rated.items] == subjects.names.index(subject)
        ratings, nulls = (self._prompts.means(side, rated.items[own], of[own]) for of in (rated.ratings, rated.nulls))
        return ratings, nulls

    def mean(self, judge: str, subject: str, worst: int) -> Measured | None:
        """`worst` is the bad end of the scale: 0 for the low one."""
        (old, old_nulls), (new, new_nulls) = (self._by_prompt(side, judge, subject) for side in (0, 1))
        measured = self._prompts.compared(old[None], new[None], _mean, self._span)
        due = ~np.isnan(old)
        before, after = ((side[due] - self._low) / self._span for side in (old, new))
        missing = np.where(np.isnan(after), 1.0, np.maximum(new_nulls - old_nulls, 0)[due])
        shares = at_worst(
            before.clip(0, 1), after, missing, np.isnan(new_nulls[due]), self._prompts.units[due], worst=worst
        )
        return replace(measured, at_worst=shares and self._in_points(shares))

    def _in_points(self, shares: Difference) -> Difference:
        old, new = (self._low + self._span * share for share in (shares.old, shares.new))
        low, high = (end and end * self._span for end in (shares.low, shares.high))
        return replace(shares, old=old, new=new, low=low, high=high)

    def overlap(self, raters: Iterable[str | None]) -> float:
        """The least share of any of these raters' items that both sides have."""
        rated = (~np.isnan(self.by_item(rater)) for rater in raters)
        return min((each.all(axis=0).sum() / each.sum(axis=1).max() for each in rated if each.any()), default=1.0)


class PairedRatings(Paired):
    def __init__(self, releases: Releases) -> None:
        super().__init__(releases)
        old, new = self._sides = releases.read(read_side)
        self._sheets: dict[tuple[str, str], _Sheets] = {}
        if old and new:
            keys = _Keys((old, new), old.ids, new.ids), _Keys((old, new), old.prompts, new.prompts)
            for key in sorted(old.sheets.keys() & new.sheets.keys()):
                self._sheets[key] = _Sheets((old.sheets[key], new.sheets[key]), (old, new), *keys)

    def _of(self, scope: Scope) -> _Sheets | None:
        """The people are the same in every config, so their own figures may take any."""
        wanted = (key for key in self._sheets if key == (scope.get("config", key[0]), scope["criterion"]))
        return next((self._sheets[key] for key in wanted), None)

    def measure(self, metric: str, scope: Scope) -> Measured | None:
        if (sheets := self._of(scope)) is None:
            return None
        if metric == "ratings.n_eff":
            return sheets.n_eff()
        if metric == "ratings.mean":
            worst = int(declaration(metric).better_under(self.releases.new.settings) == "lower")
            return sheets.mean(str(scope["judge"]), str(scope["subject"]), worst)
        return sheets.of_judge(metric, str(scope["judge"])) if "judge" in scope else None

    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if (sheets := self._of(scope)) is None:
            return
        if metric == "ratings.rank":
            raise NotComparableError("A rank depends on the other models. The mean rating is compared instead.")
        judges = [str(scope["judge"])] if "judge" in scope else sheets.sheets[0].judges if "config" in scope else []
        if "judge" not in scope and judges and judges != sheets.sheets[1].judges:
            raise NotComparableError("It cannot be paired, and the sides have different judges.")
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
            if before != after and "judges" not in (before.source, after.source):
                rescaled.add(criterion)
        for text, criteria in (("The people's ratings changed", changed), ("The scale changed", rescaled)):
            if criteria:
                yield Notice(f"{text}, on these criteria", tuple(sorted(criteria)))
