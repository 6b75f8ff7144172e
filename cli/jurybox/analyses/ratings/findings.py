"""What a config's ratings show, in a sentence for each question over all its criteria."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from jurybox.analyses.judges.findings import under_prompt
from jurybox.analyses.ratings.declaration import RatingsSettings
from jurybox.analyses.ratings.estimates import SHARED_NOISE, Estimates, Flag
from jurybox.analyses.ratings.overall import Overall
from jurybox.analyses.stand_in import stand_in_sentences
from jurybox.formatting import counted, joined, number, percent
from jurybox.metrics import declaration
from jurybox.report.model import Finding, Level, Report, Row
from jurybox.report.rows import Headline, quoted, shown
from jurybox.stats.ceiling import WEAK_AGREEMENT, StandIn

_FEW_ITEMS = 10
_MANY_NULLS = 0.05
_MANY_OFF = 0.1
_BUNCHED = 0.9
_TURN_ROUND = "Say in its prompt which end of the scale is the good one, or turn its ratings round."
_FLAG_WORDS = {
    "harsh": ("is harsher than people", "are harsher than people"),
    "lenient": ("is more lenient than people", "are more lenient than people"),
    "favours long": ("favours long answers more than people do", "favour long answers more than people do"),
    "discounts length": ("gives length less credit than people do", "give length less credit than people do"),
}


def of_config(
    measured: Sequence[Estimates],
    together: Overall | None,
    alphas: Sequence[Row],
    flags: Sequence[Flag],
    settings: RatingsSettings,
    leads: bool,
    named: str | None,
) -> list[Finding]:
    """A config's findings, the answer first. Only the config that `leads` reaches the overview, `named` if need be."""
    config = _ConfigFindings(measured, settings)
    found = [
        *config.chosen(),
        *config.agreement(),
        *config.reversed_scale(),
        *(config.people(alphas) if leads else ()),
        *config.stand_in(),
        *config.flags(flags),
        *config.reversals(),
        *config.one_rating(),
        *config.off_scale(),
        *config.nulls(),
        *config.votes(),
        *config.best_model(together),
    ]
    found = [under_prompt(each, named) if named and "config" in each.scope else each for each in found]
    return [replace(each, overview=each.overview and leads) for each in found]


def headline(report: Report) -> Headline | None:
    """How well the best judge agrees with people, if that is known."""
    for finding in report.findings_of("ratings"):
        row = report.row(finding.metric, **finding.scope)
        if (
            finding.overview
            and finding.metric == "ratings.kendall"
            and finding.level != "serious"
            and row
            and row.value is not None
        ):
            judge, criterion = row.scope["judge"], row.scope["criterion"]
            rows = report.rows("ratings.kendall", config=row.scope["config"])
            judges, criteria = (len({each.scope[key] for each in rows}) for key in ("judge", "criterion"))
            about = f"{'highest: ' * (judges > 1)}the judge {judge}"
            about += f", under the prompt '{row.scope['config']}'" * (len(report.rows("ratings.kendall")) > len(rows))
            about += f", on its median criterion, {criterion}" * (criteria > 1) + ". Chance is 0 and full agreement 1"
            return Headline(row, "agreement with people (tau)", about)
    return None


def stand_in_words(judge: str, result: StandIn, settings: RatingsSettings) -> tuple[str, str, str]:
    """The headline, detail and advice on whether this judge can stand in for a person."""
    return stand_in_sentences(judge, result, settings.stand_in_margin, number(result.constant))


def _who(rows: Iterable[Row], singular: str, plural: str) -> str:
    """The judges of these rows, with the verb that agrees with them."""
    names = list(dict.fromkeys(row.scope["judge"] for row in rows))
    return f"{joined(names)} {singular if len(names) == 1 else plural}"


def _lowest_first(rows: Iterable[Row | None]) -> list[Row]:
    return sorted((row for row in rows if row and row.value is not None), key=lambda row: row.value or 0)


def _reach_leader(rows: Sequence[Row], leader: Sequence[Row]) -> bool:
    """Whether their intervals reach the leader's on every criterion that both have."""
    lows = {row.scope["criterion"]: row.low or 0 for row in leader}
    reaches = [(row.high or 0) >= lows[row.scope["criterion"]] for row in rows if row.scope["criterion"] in lows]
    return bool(reaches) and all(reaches)


class _ConfigFindings:
    """Each public method answers one question over all of a config's criteria, where there is something to say."""

    def __init__(self, measured: Sequence[Estimates], settings: RatingsSettings) -> None:
        self._measured, self._settings, self._criteria = measured, settings, len(measured)
        self._judges = [judge for estimates in measured for judge in estimates.judges]
        self._names = list(dict.fromkeys(judge.name for judge in self._judges))

    def _on(self, row: Row) -> str:
        return f" on {row.scope['criterion']}" if self._criteria > 1 else ""

    def _range(self, rows: Sequence[Row]) -> str:
        """One row quoted, or the lowest and the highest."""
        ends = [quoted(row) + self._on(row) for row in (rows[0], rows[-1])]
        return ends[0] if len(rows) == 1 else f"from {ends[0]} to {ends[1]}"

    def chosen(self) -> Iterator[Finding]:
        choices = [(each.criterion.choice, each.scope) for each in self._measured if each.criterion.choice]
        for choice, scope in sorted(choices, key=lambda each: each[0].kept.any())[:1]:
            on = f" of {scope['criterion']}" * (len(choices) < self._criteria)
            yield choice.finding(("ratings.kendall", scope), f"people's ratings{on}")

    def reversed_scale(self) -> Iterator[Finding]:
        turned = [judge for judge in self._judges if judge.is_reversed]
        if rows := [judge.rows["average"] for judge in turned if judge.against_judges]:
            headline = f"{_who(rows, 'rates', 'rate')} high what other judges rate low."
            detail = f"Some judge uses the scale in reverse{self._on(rows[0])}, so no such judge's ranking leads."
            yield Finding.about(rows[0], "serious", headline, detail, _TURN_ROUND)
        if rows := _lowest_first(judge.rows["kendall"] for judge in turned if not judge.against_judges):
            yield Finding.about(
                rows[0],
                "serious",
                f"{_who(rows, 'uses', 'use')} the scale in reverse{self._on(rows[0]) if len(rows) == 1 else ''}.",
                f"{rows[0].scope['judge']} rates high what people rate low{self._on(rows[0])}: Kendall's tau is "
                f"{quoted(rows[0])}. Its ranking of the models is upside down.",
                _TURN_ROUND,
            )

    def agreement(self) -> Iterator[Finding]:
        upright = [judge for judge in self._judges if not judge.is_reversed]
        if self._judges and not upright:
            return
        taus = {
            name: rows
            for name in self._names
            if (rows := _lowest_first(judge.rows.get("kendall") for judge in upright if judge.name == name))
        }
        if not taus:
            if not any(each.criterion.choice for each in self._measured):
                yield from self._unchecked()
            return
        means = {name: fmean(row.value or 0 for row in rows) for name, rows in taus.items()}
        # A judge is not best for having skipped the hard criteria.
        order = sorted(taus, key=lambda name: (-len(taus[name]), -means[name]))
        best, least = order[0], min(order, key=means.__getitem__)
        average = ", averaged over the criteria" if len(taus[best]) > 1 else ""
        detail = f"Agreement is Kendall's tau{average}. For {best} it is {self._range(taus[best])}."
        if close := [name for name in order[1:] if _reach_leader(taus[name], taus[best])]:
            detail += f" {joined(close)} {'is' if len(close) == 1 else 'are'} close, with intervals that overlap."
        if least not in (best, *close):
            detail += f" {least} agrees least."
        # Its middling criterion stands for it, as its best would flatter it.
        row = taus[best][(len(taus[best]) - 1) // 2]
        if all((each.low or 0) <= 0 for rows in taus.values() for each in rows):
            who = "No judge is" if len(taus) > 1 else f"{best} is not"
            advice = "Have people rate more items, or try another judge or prompt."
            yield Finding.about(row, "caution", f"{who} shown to agree with people beyond chance.", detail, advice)
            return
        everyone = len(self._names)
        who = f"The {everyone} judges agree" if everyone == len(taus) else f"{len(taus)} of {everyone} judges agree"
        who = who if len(taus) > 1 else f"{best} agrees"
        worst, top = (f"{tau:.2f}" for tau in (means[least], max(means.values())))
        span = top if worst == top else f"{worst} to {top}"
        yield Finding.about(row, "info", f"{who} with people at {span}, where 0 is chance and 1 is perfect.", detail)

    def _unchecked(self) -> Iterator[Finding]:
        if tried := [
            judge.rows["kendall"] for judge in self._judges if "kendall" in judge.rows and not judge.is_reversed
        ]:
            headline = "The judges' agreement with people cannot be measured."
            yield Finding.about(tried[0], "caution", headline, f"{tried[0].scope['judge']}: {tried[0].note}")
        elif self._judges:
            detail = "Harshness, a lean to length and the panel's independent votes cannot be measured either."
            if alphas := _lowest_first(estimates.panel.get("alpha") for estimates in self._measured):
                detail += f" The judges' own agreement is Krippendorff's alpha {self._range(alphas)}."
                detail += " Judges that agree can be wrong together."
            yield Finding.about(
                alphas[0] if alphas else self._judges[0].rows["average"],
                "caution",
                "Without people's ratings, nothing shows that the judges rate well.",
                detail,
                "Have two or more people rate the same random sample of the items, and mark those ratings `human`.",
            )

    def people(self, alphas: Sequence[Row]) -> Iterator[Finding]:
        if not (rows := _lowest_first(alphas)):
            return
        detail = f"Krippendorff's alpha among them is {self._range(rows)}; 0 is chance and 1 is full agreement."
        if weak := [row for row in rows if (row.value or 0) < WEAK_AGREEMENT]:
            where = "" if len(weak) == len(rows) else f" on {joined(row.scope['criterion'] for row in weak)}"
            detail += " Their mean is weak gold: even a good judge would agree little with it."
            advice = "Sharpen the instructions until the people agree, or have more of them rate each item."
            yield Finding.about(rows[0], "caution", f"The people hardly agree with each other{where}.", detail, advice)
        else:
            alpha = shown(rows[0]) + (" or more" if len(rows) > 1 else "")
            yield Finding.about(
                rows[0], "info", f"The people agree with each other at an alpha of {alpha}.", detail, overview=False
            )

    def stand_in(self) -> Iterator[Finding]:
        tried = [(judge, judge.stand_in) for judge in self._judges if judge.stand_in and not judge.is_reversed]
        if not tried:
            return
        passes = Counter(judge.name for judge, result in tried if result.answer == "yes")
        judge, result = max(
            tried,
            key=lambda each: (passes[each[0].name], *_nearness_to_passing(each[1]), each[0].value("advantage") or 0),
        )
        headline, detail, advice = stand_in_words(judge.name, result, self._settings)
        row = judge.rows["advantage"]
        if len(tried) > 1:
            if row.value is not None and (self._criteria > 1 or not passes):
                detail = f"Take {judge.name}{self._on(row)}. {detail}"
            if passes:
                where = [each.criterion for each, own in tried if each.name == judge.name and own.answer == "yes"]
                headline = f"{headline[:-1]}{f' on {joined(where)}' if self._criteria > 1 else ''}."
                if others := [name for name in passes if name != judge.name]:
                    detail += f" {joined(others)} can too{', on some criteria' if self._criteria > 1 else ''}."
            elif len({each.name for each, _ in tried}) > 1:
                unsure = stand_in_words("any judge", result, self._settings)
                headline = "No judge can stand in for a person." if result.answer == "no" else unsure[0]
        level: Level = "caution" if result.answer == "no" else "info"
        is_tested = result.reason not in ("few people", "people disagree")
        yield Finding.about(row, level, headline, detail, advice, overview=is_tested)

    def flags(self, flags: Sequence[Flag]) -> Iterator[Finding]:
        for word, verbs in _FLAG_WORDS.items():
            if not (rows := [each.row for each in sorted(flags, key=lambda f: -f.size) if each.line.flag == word]):
                continue
            worst, criteria = rows[0], {row.scope["criterion"] for row in rows}
            where = f" on {joined(sorted(criteria))}" if len(criteria) < self._criteria else ""
            if len({row.scope["judge"] for row in rows}) * len(criteria) > len(rows):
                where = " on some criteria"
            judge, on = worst.scope["judge"], self._on(worst)
            if worst.metric == "ratings.offset":
                detail = f"{judge}'s ratings{on} differ from the people's by {quoted(worst)} on average."
                advice = "Compare models under one judge, and do not read its ratings against a bar set by people."
            else:
                detail = f"The lean to length of {judge}{on} is {quoted(worst)}, where 0 is the people's."
                advice = "Check that the leading models do not just differ in length."
            overview = worst.metric != "ratings.offset" or word == max(flags, key=_offset_size).line.flag
            yield Finding.about(worst, "caution", f"{_who(rows, *verbs)}{where}.", detail, advice, overview=overview)

    def reversals(self) -> Iterator[Finding]:
        if reversing := sorted(
            (judge for judge in self._judges if judge.reversals and not judge.is_reversed),
            key=lambda judge: -len(judge.reversals),
        ):
            rows, (above, below) = [judge.rows["rank_agreement"] for judge in reversing], reversing[0].reversals[0]
            yield Finding.about(
                rows[0],
                "caution",
                f"{_who(rows, 'ranks', 'rank')} some models the other way round from people.",
                f"{reversing[0].name} clearly puts {above} above {below}{self._on(rows[0])}, and people clearly do the "
                f"reverse. The two rankings agree at a tau of {quoted(rows[0])}.",
                "Do not choose between these models by this judge.",
            )

    def one_rating(self) -> Iterator[Finding]:
        bunched = []
        for judge in self._judges:
            if len(given := judge.rated.answered.ratings) >= _FEW_ITEMS:
                values, counts = np.unique(given, return_counts=True)
                if counts.max() >= _BUNCHED * len(given):
                    bunched.append((counts.max() / len(given), float(values[counts.argmax()]), judge.rows["spread"]))
        if bunched:
            share, rating, row = max(bunched, key=lambda each: each[0])
            rows = [spread for own, _, spread in bunched if (own == 1) == (share == 1)]
            how = "always" if share == 1 else "nearly always"
            yield Finding.about(
                row,
                "serious" if share == 1 else "caution",
                f"{_who(rows, f'{how} gives', f'{how} give')} one rating{self._on(row) if len(rows) == 1 else ''}.",
                f"{row.scope['judge']} answers {rating:g} on {percent(share)} of {counted(row.n, 'item')}"
                f"{self._on(row)}, so it tells {'no' if share == 1 else 'few'} answers apart.",
                "Check that its replies are read rightly, and describe each step of the scale in its prompt.",
            )

    def off_scale(self) -> Iterator[Finding]:
        off = [(each, rater) for each in self._measured for rater in each.raters if rater.value("off_scale_share")]
        if not off:
            return
        estimates, worst = max(off, key=lambda each: each[1].value("off_scale_share") or 0)
        row, scale = worst.rows["off_scale_share"], estimates.scale
        count = sum(int(each.scale.off(rater.calls.given).sum()) for each, rater in off)
        fate = {"keep": "kept as they are", "clip": "moved to the nearer end", "drop": "dropped"}[
            self._settings.off_scale
        ]
        whose = "the range of the people's ratings" if scale.source == "people" else "the scale that was set"
        yield Finding.about(
            row,
            "caution",
            f"{counted(count, 'rating lies', 'ratings lie')} off the scale.",
            f"{quoted(row)} of those by {worst.name}{self._on(row)} are outside {scale.low:g} to {scale.high:g}, "
            f"{whose}. They are {fate}, except that one far from all the others counts as no rating.",
            "If the scale is wider, set `ratings.scale`. If they are failed calls, set `ratings.off_scale` to `drop`."
            * (self._settings.off_scale == "keep"),
            overview=(row.value or 0) >= _MANY_OFF,
        )

    def nulls(self) -> Iterator[Finding]:
        shares = _lowest_first(judge.rows["null_share"] for judge in self._judges)
        if rows := [row for row in reversed(shares) if (row.value or 0) >= _MANY_NULLS]:
            yield Finding.about(
                rows[0],
                "caution",
                f"{_who(rows, 'often gives', 'often give')} no rating.",
                f"{rows[0].scope['judge']} gives none on {quoted(rows[0])} of its calls{self._on(rows[0])}. Its other "
                "figures describe the items that it did rate.",
                "Read some of those replies, and collect them again.",
            )

    def votes(self) -> Iterator[Finding]:
        if rows := _lowest_first(estimates.panel.get("n_eff") for estimates in self._measured):
            worth = " to ".join(dict.fromkeys(f"{row.value:.1f}" for row in (rows[0], rows[-1])))
            headline = f"The {len(self._names)} judges' ratings are worth {worth} independent votes."
            yield Finding.about(rows[0], "info", headline, f"Effective votes: {self._range(rows)}. {SHARED_NOISE}")

    def best_model(self, together: Overall | None) -> Iterator[Finding]:
        if together:
            yield from _best(together.rater, together.of_subjects, f" over {together.criteria} criteria", leads=True)
        for estimates in self._measured:
            if rater := estimates.ranker:
                where = f" on {rater.criterion}" * (self._criteria > 1)
                yield from _best(rater.name, rater.of_subjects, where, leads=self._criteria == 1)


def _best(rater: str, of_subjects: Mapping[str, tuple[Row, Row]], where: str, *, leads: bool) -> Iterator[Finding]:
    """Which of the models that have a rank is first, given each one's mean and rank."""
    ranks = {name: rank for name, (_, rank) in of_subjects.items() if rank.value is not None}
    if not (order := sorted(ranks, key=lambda name: ranks[name].value or 0)):
        return
    (top, rank), last = of_subjects[order[0]], of_subjects[order[-1]][0]
    rivals = [name for name in order[1:] if ranks[name].low == 1]
    models = "ranked models" if len(order) < len(of_subjects) else "models"
    headline = f"Rated by {rater}, {order[0]} is the best of {len(order)} {models}{where}."
    if rank.high != 1:
        headline = f"Rated by {rater}, {order[0]} is not clearly ahead of {joined(rivals or order[1:2])}{where}."
    measure = declaration(top.metric).title.lower()
    detail = f"Its {measure} is {quoted(top)}. {order[-1]} comes last, with {quoted(last)}. {rank.note or ''}"
    yield Finding.about(top, "info", headline, detail.strip(), overview=leads)


def _nearness_to_passing(result: StandIn) -> tuple[bool, ...]:
    return result.answer == "yes", result.answer != "no", result.reason != "few people"


def _offset_size(flag: Flag) -> float:
    return flag.size * (flag.row.metric == "ratings.offset")
