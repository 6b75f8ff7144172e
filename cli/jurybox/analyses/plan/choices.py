"""For each config with several judges: the sub-panel and the chain to use."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from jurybox.analyses.calls import JudgeCalls, marked
from jurybox.analyses.cascades.declaration import CascadeSettings
from jurybox.analyses.chosen_labels import NO_FAIR_SAMPLE
from jurybox.analyses.judges.findings import always
from jurybox.analyses.left_out import left_out
from jurybox.analyses.plan.costs import Prices, prices
from jurybox.analyses.plan.declaration import PlanSettings
from jurybox.analyses.plan.findings import Chain, Panels, chain_finding, panel_finding
from jurybox.analyses.study import Study
from jurybox.arrays import Bools, Ints
from jurybox.records.columns import ABSENT
from jurybox.report.model import Listing, Row, Section
from jurybox.report.rows import published, row
from jurybox.stats.estimate import Estimate
from jurybox.stats.majority import constant_answer
from jurybox.stats.plan import search
from jurybox.stats.plan.held_out import FOLDS, CrossValidation, Option, Sample, advise, cheapest_not_shown_worse
from jurybox.stats.plan.search import Candidates, Rule

_FEWEST_UNITS = 2 * FOLDS
_MOST_DRAWS = 12
_MOST_BUDGETS = 8
_CUT = "cost_without_catch"
_AUDIT_CUTS = "Audit advises to cut them, so no sub-panel or chain includes them."


class ChoiceLine(NamedTuple):
    """A chosen sub-panel or chain, which accepts when `needed` of its `of` judges do."""

    config: str
    metric: str
    size: int | None
    budget: int | None
    judges: str
    needed: int
    of: int
    cost: float | None
    cost_unit: str
    folds_agreeing: float
    advised: bool


CHOICES = Listing("plan_choices", "The chosen sub-panels and chains", ChoiceLine)


@dataclass(frozen=True)
class _Recorder:
    """Adds one config's rows and choices to the section."""

    section: Section
    config: str
    judges: list[JudgeCalls]
    price: Prices

    def names(self, rule: Rule) -> list[str]:
        return [self.judges[index].judge for index in rule.judges]

    def metric(self, metric: str, estimate: Estimate, **scope: int) -> Row:
        self.section.metrics.append(row(metric, {"config": self.config, **scope}, estimate))
        return self.section.metrics[-1]

    def option(self, metric: str, option: Option, *, advised: bool = False, **scope: int) -> Row:
        rule = option.choice.rule
        line = ChoiceLine(
            config=self.config,
            metric=metric,
            size=scope.get("size"),
            budget=scope.get("budget"),
            judges=", ".join(self.names(rule)),
            needed=rule.needed,
            of=len(rule.judges),
            cost=published(option.cost),
            cost_unit=self.price.unit,
            folds_agreeing=option.choice.agreement,
            advised=advised,
        )
        self.section.add(CHOICES, [line])
        return self.metric(metric, option.held_out, **scope)


def add_judges(study: Study, section: Section) -> None:
    """Add the best sub-panels and chain of each config that has several judges, or the reason why it has none."""
    section.start(CHOICES)
    audit = study.section("audit").within()
    for config, called in study.calls.items():
        if len(called) > 1:
            cut = [each.judge for each in called if audit.value("audit.finding", **each.scope, check=_CUT)]
            what = f"judges of prompt {config} that cost more than they save"
            section.left_out += left_out("plan", what, len(cut), _AUDIT_CUTS, cut[:5])
            if undefined := _add_choices(study, section, config, [each for each in called if each.judge not in cut]):
                section.metrics.append(row("plan.panel_accuracy", {"config": config}, undefined))


def _add_choices(study: Study, section: Section, config: str, every: list[JudgeCalls]) -> Estimate | None:
    """Add the choices among these judges, or return the reason why there are none."""
    if len(every) < 2:
        return Estimate.undefined("Fewer than two judges are left once those that Audit advises to cut are gone.")
    usable = (study.fair(config).items.label != ABSENT) & ~study.dataset.items.planted
    judges, items = _complete(every, usable)
    right, units = study.dataset.items.label[items] == 1, study.dataset.items.cluster[items]
    if len(judges) < 2 or right.all() or not right.any() or np.count_nonzero(np.bincount(units)) < _FEWEST_UNITS:
        reason = f"Needs two judges who share right and wrong items from {_FEWEST_UNITS} problems or more."
        return Estimate.undefined(NO_FAIR_SAMPLE if study.lacks_fair_labels(config) else reason, len(items))

    unshared = int((usable & marked(len(usable), (calls.items for calls in judges))).sum()) - len(items)
    reason = "Sub-panels are compared on the items that every judge ruled on."
    section.left_out += left_out("plan", f"labelled items of prompt {config}", unshared, reason)
    passed_over = sorted({calls.judge for calls in every} - {calls.judge for calls in judges})
    reason = "They ruled on half or fewer of the items that the others share."
    section.left_out += left_out("plan", f"judges of prompt {config}", len(passed_over), reason, passed_over[:5])

    record = _Recorder(section, config, judges, prices(study, judges))
    verdicts, draws = _draws(study, judges, items)
    right, units = np.repeat(right, draws), np.repeat(units, draws)
    # A null is an error in a vote, and a rejection in a chain.
    _add_panels(study, record, Sample((verdicts == 1) | ((verdicts == ABSENT) & ~right), right, units, draws))
    _add_chains(study, record, Sample(verdicts == 1, right, units, draws))
    return None


def _complete(every: list[JudgeCalls], usable: Bools) -> tuple[list[JudgeCalls], Ints]:
    """The judges and the items that all of them saw. A judge that would cost half of the items is passed over."""
    shared, kept = usable, set[str]()
    for calls in sorted(every, key=lambda calls: -int(usable[calls.items].sum())):
        left = shared & marked(len(shared), [calls.items])
        if not kept or 2 * left.sum() > shared.sum():
            shared = left
            kept.add(calls.judge)
    return [calls for calls in every if calls.judge in kept], np.flatnonzero(shared)


def _draws(study: Study, judges: list[JudgeCalls], items: Ints) -> tuple[Ints, int]:
    """A row of verdicts per judge, with an item's repeats in neighbouring columns; fewer repeats go round again."""
    draws = min(max(int(calls.calls.max()) for calls in judges), _MOST_DRAWS)
    shared, rows = marked(len(study.dataset.items), [items]), []
    for calls in judges:
        verdicts, chosen = calls.of(study.dataset.verdicts.verdict), shared[calls.items]
        if calls.repeats:
            first, count = calls.starts[chosen, None], calls.calls[chosen, None]
            rows.append(verdicts[(first + np.arange(draws) % count).ravel()])
        else:
            rows.append(np.repeat(verdicts[chosen], draws))
    return np.array(rows), draws


def of_size(size: int, found: Candidates) -> Rule:
    """The best rule that has this many judges."""
    return found.best(found.size == size)


def _within(budget: float, found: Candidates) -> Rule:
    return found.best(found.cost <= budget)


def adequate(target: float, tolerance: float, found: Candidates) -> Rule:
    """The cheapest rule that reaches the target or comes within `tolerance` of the best."""
    return found.cheapest(min(target, found.score.max() - tolerance))


def _add_panels(study: Study, record: _Recorder, sample: Sample) -> None:
    settings, target = study.settings.of(PlanSettings), study.settings.of(CascadeSettings).target
    find = partial(search.panels, costs=record.price.per_call, largest=settings.max_judges)
    folds = CrossValidation(sample, find, study.rng("plan", record.config))
    sizes = range(1, int(folds.on_all.size.max()) + 1)
    options = [Option.of(folds, folds.choose(partial(of_size, size))) for size in sizes]
    described: list[tuple[str, dict[str, int]]] = [("plan.size_accuracy", {"size": size}) for size in sizes]
    if record.price.unit == "cost":
        frontier = folds.on_all.frontier()
        spread = np.unique(np.linspace(0, len(frontier) - 1, _MOST_BUDGETS).round().astype(int))
        for budget, index in enumerate(spread.tolist(), start=1):
            options.append(Option.of(folds, folds.choose(partial(_within, frontier[index]))))
            described.append(("plan.budget_accuracy", {"budget": budget}))

    single, panel = options[0], Option.of(folds, folds.choose(partial(adequate, target, settings.tolerance)))
    accepting = constant_answer(sample.right)
    constant = sample.share(sample.right == accepting)
    advised = adequate_one = advise(panel, options, constant.value or 0.0, settings.tolerance)
    if adequate_one:
        # A cheaper choice must be shown to beat the constant answer only if this one is.
        bar = constant.value or 0.0
        must_show = (adequate_one.held_out.low or 0) > bar
        useful = [each for each in options if ((each.held_out.low or 0) if must_show else each.score) > bar]
        advised = cheapest_not_shown_worse(folds, adequate_one, useful)
    cheaper = None
    for (metric, scope), option in zip(described, options, strict=True):
        own = record.option(metric, option, advised=option is advised, **scope)
        cheaper = own if option is advised and advised is not adequate_one else cheaper

    agreeing = (sample.votes == sample.right).sum(axis=0)
    vote_of_all = (np.sign(2 * agreeing - len(sample.votes)) + 1) / 2
    single_right, panel_right = (
        [accepted == sample.right for accepted in folds.decisions(one.choice)] for one in (single, panel)
    )
    found = Panels(
        single=record.option("plan.single_accuracy", single),
        panel=record.option("plan.panel_accuracy", panel, advised=panel is advised),
        panel_gain=record.metric("plan.panel_gain", sample.gain(panel_right, single_right)),
        single_gain=record.metric("plan.single_gain", sample.gain(single_right, [vote_of_all])),
        constant=record.metric("plan.constant_accuracy", constant),
        constant_rule=always(accepting),
        replaced=advised is not panel,
        beats_constant=(sample.gain(panel_right, [sample.right == accepting]).low or 0) > 0,
        cheaper=cheaper,
        best=record.names(single.choice.rule)[0],
        chosen=record.names(advised.choice.rule) if advised else [],
        needed=(advised or panel).choice.rule.needed,
        judges=len(record.judges),
        costs=((advised or panel).cost, float(record.price.per_call.sum())) if record.price.unit == "cost" else None,
    )
    record.section.findings.append(panel_finding(found))


def _add_chains(study: Study, record: _Recorder, sample: Sample) -> None:
    settings, cascade = study.settings.of(PlanSettings), study.settings.of(CascadeSettings)
    terms = search.ChainTerms(cascade.p0 or float(sample.right.mean()), settings.min_kept, record.price.generation)
    find = partial(search.chains, costs=record.price.per_call, largest=settings.max_judges, terms=terms)
    folds = CrossValidation(sample, find, study.rng("plan", record.config))
    chain, single = (
        Option.of(folds, choice, folds.reliability(choice, cascade.p0))
        for choice in map(folds.choose, (partial(adequate, cascade.target, settings.tolerance), partial(of_size, 1)))
    )

    def keeps_enough(option: Option) -> bool:
        """Both on held-out problems and on those that chose it."""
        kept = min(accepted.compress(sample.right).mean() for accepted in folds.decisions(option.choice))
        return bool(kept >= settings.min_kept - 1e-9)

    chosen = single if keeps_enough(single) and (single.beats(chain) or not keeps_enough(chain)) else chain
    useful = [option for option in (chain, single) if keeps_enough(option) and option.score > terms.p0 + 1e-9]
    chosen = cheapest_not_shown_worse(folds, chosen, useful, as_filter=True)
    helps = chosen.score > terms.p0 + 1e-9
    rows = {}
    for name, option in (("chain", chain), ("single", single)):
        lost = folds.right_lost(option.choice)
        if not keeps_enough(option):
            lost = lost.noting("It keeps fewer right answers than `plan.min_kept` asks.")
        advised = option is chosen and keeps_enough(option) and helps
        reliability = record.option(f"plan.{name}_reliability", option, advised=advised)
        rows[name] = reliability, record.metric(f"plan.{name}_right_lost", lost)
    reliability, right_lost = rows["chain" if chosen is chain else "single"]
    found = Chain(
        reliability=reliability,
        lost=right_lost,
        single=rows["single"][0],
        chosen=record.names(chosen.choice.rule),
        best=record.names(single.choice.rule)[0],
        keeps_enough=keeps_enough(chosen),
        helps=helps,
        terms=terms,
    )
    record.section.findings.append(chain_finding(found, cascade.target))
