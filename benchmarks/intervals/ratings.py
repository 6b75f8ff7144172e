"""Simulated people and judges rate three models' answers from 1 to 5. A scenario's size is the number of prompts.

The truth is each figure on 200,000 prompts. `python -m benchmarks.intervals.ratings` counts the judges that get a flag.
"""

import sys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.intervals.harness import Scenario
from jurybox.analyses import ANALYSES
from jurybox.analyses.ratings.criteria import Scale
from jurybox.analyses.ratings.declaration import RatingsSettings
from jurybox.analyses.ratings.estimates import flags_of
from jurybox.analyses.ratings.measure import measured_configs
from jurybox.analyses.ratings.overall import as_suite
from jurybox.analyses.study import Study
from jurybox.analyses.task_standings import Standings
from jurybox.ingest import load_records
from jurybox.records.columns import Coded
from jurybox.records.dataset import Dataset
from jurybox.records.judgements import Items, Judgements
from jurybox.report.outcomes import Contest, Units
from jurybox.settings import Settings
from jurybox.stats import concordance, ratings
from jurybox.stats.ceiling import Marks, People
from jurybox.stats.differences import paired
from jurybox.stats.estimate import Estimate
from jurybox.stats.jackknife import Groups, mean_series
from jurybox.stats.resampling import generator

_MODELS = np.array([0.4, 0.0, -0.3])
SCALE = Scale(1.0, 5.0, "setting")


def mean_rating(given: np.ndarray, units: np.ndarray, scale: Scale) -> Estimate:
    return scale.outcomes(Units.of(Coded(units, ())), given).mean()


_JUDGES = 3


@dataclass(frozen=True)
class Sample:
    people: np.ndarray
    """A row a person, as `judges` has a row a judge."""
    judges: np.ndarray
    length: np.ndarray
    prompt: np.ndarray
    model: np.ndarray

    def records(self, criterion: str = "default") -> list[dict]:
        about = zip(self.model.tolist(), self.prompt.tolist(), self.length.tolist(), strict=True)
        items = [
            {"item_id": f"i{item}", "subject": f"m{model}", "problem_id": f"p{prompt}", "length": length}
            for item, (model, prompt, length) in enumerate(about)
        ]
        return items + [
            {"item_id": f"i{item}", "judge": f"{name}-{index}", "rating": rating, "criterion": criterion, **more}
            for name, raters, more in (("person", self.people, {"human": True}), ("judge", self.judges, {}))
            for index, own in enumerate(raters.tolist())
            for item, rating in enumerate(own)
        ]


@dataclass(frozen=True)
class World:
    """Better answers are longer, and the judges share some of their errors."""

    name: str
    people: int = 3
    people_noise: float = 0.6
    judge_noise: float = 0.6
    strictness: float = 0.0
    """How far the strictest and the mildest person lie from the others."""
    centre: float = 3.0
    offset: float = 0.0
    lean: float = 0.0
    """Points for a standard deviation of the length that quality does not explain."""

    def sample(self, prompts: int, rng: np.random.Generator, judges: int = _JUDGES) -> Sample:
        prompt, model = np.divmod(np.arange(prompts * len(_MODELS)), len(_MODELS))

        def noise(*rows: int) -> np.ndarray:
            """Half of its variance belongs to the prompt."""
            return (rng.normal(size=(*rows, prompts))[..., prompt] + rng.normal(size=(*rows, len(prompt)))) / 2**0.5

        quality, padding = _MODELS[model] + 0.8 * noise(), noise()
        own = self.strictness * np.linspace(-1, 1, self.people)[:, None] + self.people_noise * noise(self.people)
        errors = self.offset + self.lean * padding + self.judge_noise * (0.6 * noise() + 0.8 * noise(judges))
        people, rated = (np.rint(self.centre + quality + each).clip(1, 5) for each in (own, errors))
        return Sample(people, rated, np.rint(np.exp(5 + 0.4 * quality + 0.5 * padding)), prompt, model)

    def scenario(self, prompts: int) -> Scenario:
        return Scenario(self.name, prompts, _truth(self), lambda rng: estimates(self.sample(prompts, rng)))


def estimates(sample: Sample, *, ranks: bool = True) -> dict[str, Estimate]:
    judge, gold, units, items = sample.judges[0], sample.people.mean(axis=0).round(9), sample.prompt, len(sample.prompt)

    def marks(raters: np.ndarray) -> Marks:
        rater, item = np.divmod(np.arange(raters.size), items)
        return Marks(item, rater, raters.reshape(-1, 1), numeric=True)

    theirs = marks(sample.people)
    people = People(theirs, units)
    plain, quadratic = concordance.kappas(judge[theirs.item], theirs.values[:, 0], theirs.rater, theirs.item, units)
    found = {
        "kendall": concordance.kendall(judge, gold, units),
        "kappa": plain,
        "weighted_kappa": quadratic,
        "offset": mean_rating(judge - gold, units, Scale(-4.0, 4.0, "setting")),
        "length_bias": ratings.length_bias(judge, ratings.Consensus.of(theirs, items), sample.length, units),
        "length_correlation": ratings.length_correlation(judge, sample.length, units),
        "average": mean_rating(judge, units, SCALE),
        "spread": ratings.spread(judge, units, 4.0),
        "n_eff": ratings.independent_votes(sample.judges, gold, units),
        "alpha": People(marks(sample.judges), units).alpha,
        "mean": mean_rating(judge[sample.model == 0], units[sample.model == 0], SCALE),
    }
    if len(sample.people) > 1:
        found |= {"human_alpha": people.alpha, "advantage": people.advantage(marks(sample.judges[:1]))}
    if ranks:
        models = np.arange(sample.model.max() + 1)
        prompts, subject = Units.of(Coded(units, ())), Coded(sample.model, models.tolist())
        one, other = (Contest.of(SCALE.outcomes(prompts, own), subject, 0, may_differ=True) for own in (judge, gold))
        found["rank"] = one.ranking.estimate(1, int(one.ran[1]))
        found["rank_agreement"] = concordance.rank_agreement(one.ranking, models, other.ranking, models)[0]
    return {f"ratings.{name}": estimate for name, estimate in found.items()}


@cache
def _truth(world: World) -> dict[str, float]:
    def values(of: World) -> dict[str, float]:
        found = estimates(of.sample(200_000, generator(0, "truth")), ranks=False)
        return {metric: estimate.value for metric, estimate in found.items()}

    truth = values(world) | {"ratings.rank": 2, "ratings.rank_agreement": 1}
    if world.people == 1:
        # One person gives only a range, which must hold what several people would show.
        truth["ratings.length_bias"] = values(replace(world, people=3))["ratings.length_bias"]
    return truth


FAIR = (
    World("fair judge"),
    World("one person", people=1),
    World("people who hardly agree", people_noise=1.6),
    World("people of unequal strictness", strictness=0.6),
    World("most ratings are 4 or 5", centre=4.5),
    World("noisy judge", judge_noise=1.3),
)
BIASED = (World("harsh by half a point", offset=-0.5), World("leans to length", lean=0.5))


def _changes(prompts: int) -> Scenario:
    """A release in which one judge is noisier and harsher, paired as `diff` pairs it."""

    def study(rng: np.random.Generator, size: int = prompts) -> dict[str, Estimate]:
        old = FAIR[0].sample(size, rng)
        new = replace(old, judges=old.judges.copy())
        new.judges[0] = np.rint(old.judges[0] + rng.normal(-0.2, 0.6, len(old.prompt))).clip(1, 5)
        groups, gold, moved = Groups.of(old.prompt), old.people.mean(axis=0).round(9), old.judges[0] != new.judges[0]
        figures = {
            "kendall": (1, lambda judges: concordance.kendall_series(judges[0], gold, groups)),
            "offset": (4, lambda judges: mean_series(judges[0] - gold, groups)),
            "n_eff": (_JUDGES, lambda judges: ratings.independent_votes_series(judges, gold, groups)),
        }
        return {
            f"ratings.{name}": paired(of(old.judges), of(new.judges), old.prompt, moved=moved, span=span).estimate
            for name, (span, of) in figures.items()
        }

    truth = {metric: estimate.value for metric, estimate in study(generator(0, "truth"), 200_000).items()}
    return Scenario("paired change", prompts, truth, study)


def _verdicts(prompts: int) -> Scenario:
    """Three people and a judge say yes to a rating of 3 or more."""

    def study(rng: np.random.Generator, size: int = prompts) -> dict[str, Estimate]:
        sample = FAIR[0].sample(size, rng, judges=1)

        def marks(raters: np.ndarray) -> Marks:
            rater, item = np.divmod(np.arange(raters.size), raters.shape[1])
            return Marks.of_choices(item, rater, 1 * (raters.ravel() >= 3), 2)

        people = People(marks(sample.people), sample.prompt)
        return {"panel.human_alpha": people.alpha, "judge.advantage": people.advantage(marks(sample.judges))}

    truth = {metric: estimate.value for metric, estimate in study(generator(0, "truth"), 200_000).items()}
    return Scenario("yes or no", prompts, truth, study)


def _over_criteria(prompts: int) -> Scenario:
    """Three judges' ratings stand for three criteria, which share each answer's quality."""

    def rated(rng: np.random.Generator, size: int) -> np.ndarray:
        sample = FAIR[4].sample(size, rng)
        return sample.judges[:, sample.model == 0]

    def study(rng: np.random.Generator) -> dict[str, Estimate]:
        units = Units.of_items([str(prompt) for prompt in range(prompts)])
        parts = [(place, "model", SCALE.outcomes(units, own)) for place, own in enumerate(rated(rng, prompts))]
        return {"ratings.overall": Standings(as_suite([(name, SCALE) for name in "abc"], parts)).means[0]}

    truth = float(rated(generator(0, "truth"), 200_000).mean() - 1) / 4
    return Scenario("three criteria, mostly 4 or 5", prompts, {"ratings.overall": truth}, study)


def scenarios() -> list[Scenario]:
    makers = [*(world.scenario for world in (*FAIR[:5], BIASED[1])), _changes, _verdicts, _over_criteria]
    return [make(prompts) for make in makers for prompts in (30, 100)]


@cache
def _frame(world: World, prompts: int) -> Dataset:
    """Read once, since only the ratings and lengths differ between studies. Flags need no subjects."""
    records = world.sample(prompts, generator(0), judges=1).records()
    return load_records([{key: value for key, value in each.items() if key != "subject"} for each in records])


def flags(world: World, prompts: int, rng: np.random.Generator) -> set[str]:
    frame, sample = _frame(world, prompts), world.sample(prompts, rng, judges=1)
    items = [int(name[1:]) for name in frame.rated.ids]
    dataset = replace(
        frame,
        rated=Items(**vars(frame.rated) | {"length": sample.length[items]}),
        ratings=Judgements(
            **vars(frame.ratings) | {"rating": np.vstack([sample.people, sample.judges])[:, items].ravel()}
        ),
    )
    measured = measured_configs(Study(dataset, Settings(), ANALYSES))["default"]
    return {flag.line.flag for flag in flags_of(measured, RatingsSettings())}


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 400
    print("| judges with any flag, % | 30 prompts | 100 prompts |\n| --- | ---: | ---: |")
    for each in (*FAIR, *BIASED):
        shares = [
            np.mean([bool(flags(each, prompts, generator(0, each.name, prompts, n))) for n in range(studies)])
            for prompts in (30, 100)
        ]
        print(f"| {each.name} | {100 * shares[0]:.1f} | {100 * shares[1]:.1f} |", flush=True)
