"""Put the analysis of ratings together, and say what it needs."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from jurybox.analyses.contract import Readiness
from jurybox.analyses.left_out import left_out
from jurybox.analyses.ratings import findings
from jurybox.analyses.ratings.criteria import Criterion, stored_lengths
from jurybox.analyses.ratings.declaration import DISPUTED, FLAGS, RATERS, USE, RaterLine, RatingsSettings
from jurybox.analyses.ratings.estimates import Estimates, Rater, flags_of
from jurybox.analyses.ratings.overall import overall
from jurybox.analyses.stand_in import people_name, with_a_yes_leading
from jurybox.analyses.study import Study
from jurybox.formatting import counted
from jurybox.records.columns import ABSENT
from jurybox.records.provenance import LeftOut
from jurybox.report.model import Section
from jurybox.report.rows import published, row
from jurybox.report.stored import StoredRatings, pack_codes

_EXAMPLES = 5


def readiness(study: Study) -> Iterator[Readiness]:
    """Whether judges can be set against people, and whether the ratings name the models."""
    ratings, items = study.dataset.ratings, study.dataset.rated
    given = ~np.isnan(ratings.rating)
    cells = ratings.criterion.codes.astype(np.int64) * len(items) + ratings.item
    checked = len(ratings.judge.among(given & ~ratings.human & np.isin(cells, cells[given & ratings.human])))
    having = f"{counted(checked, 'judge')} on items that people rated"
    yield Readiness.of("ratings", checked, having, "ratings of the same items by a judge and by people")
    if len(ratings):
        subjects = len(set(np.unique(items.subject.codes[ratings.item[given]]).tolist()) - {ABSENT})
        having = f"{counted(subjects, 'model')} with rated answers"
        yield Readiness.of("mean ratings", subjects, having, "rated items that name their `subject`")


def measured_configs(study: Study) -> dict[str, list[Estimates]]:
    """Each with its criteria. The first config leads the page and the overview; its numbers play no part in that."""
    ratings, settings = study.dataset.ratings, study.settings.of(RatingsSettings)
    spans: dict[str, dict[str, slice]] = defaultdict(dict)
    for config, judge, rows in ratings.by_judge():
        if config is not None:
            spans[config][judge] = rows
    people = people_name([judge for judges in spans.values() for judge in judges])
    configs: dict[str, list[Estimates]] = defaultdict(list)
    for code in range(len(ratings.criterion.names)):
        criterion = Criterion(study.dataset, code, settings, study.settings.seed)
        for config, own in (spans or {"default": {}}).items():
            if (judges := criterion.judges(own)) or len(criterion.marks.item):
                configs[config].append(Estimates(study, criterion, config, judges, people))
    order = sorted(configs, key=lambda config: (-len(spans.get(config, ())), config != "default", config))
    return {config: configs[config] for config in order}


def measure(study: Study) -> Section:
    """Each judge against the people, and the models as each rates them."""
    configs, settings = measured_configs(study), study.settings.of(RatingsSettings)
    alphas = [
        row("ratings.human_alpha", {"criterion": each.criterion.name}, each.criterion.people.alpha)
        for each in next(iter(configs.values()), [])
        if each.people
    ]
    section = Section(list(alphas), left_out=list(_left_out(study, configs)))
    items = study.dataset.rated
    section.outcomes = StoredRatings(
        **StoredRatings.columns(items),
        subject=pack_codes(items.subject.codes, items.subject.names),
        configs={config: {each.criterion.name: each.stored() for each in own} for config, own in configs.items()},
    ).as_outcomes()
    criteria = list({each.criterion.name: each.criterion for own in configs.values() for each in own}.values())
    section.outcomes |= stored_lengths(items.length, criteria)
    section.left_out += [each.choice.left_out("ratings", f"ratings of {each.name}") for each in criteria if each.choice]
    section.start(RATERS, USE, FLAGS)
    for place, (config, measured) in enumerate(configs.items()):
        for estimates in measured:
            section.metrics += estimates.rows()
            section.add(DISPUTED, estimates.disputed())
            for rater in estimates.raters:
                section.add(RATERS, [_line(estimates, rater, settings)])
                section.add(USE, estimates.use_of_scale(rater))
        flags, named = flags_of(measured, settings), config if len(configs) > 1 else None
        section.add(FLAGS, (flag.line for flag in flags))
        if together := overall(measured):
            section.metrics += (each for both in together.of_subjects.values() for each in both)
        section.findings += findings.of_config(measured, together, alphas, flags, settings, place == 0, named)
    judges = (judge for own in configs.values() for each in own for judge in each.judges)
    passing = [judge.scope for judge in judges if judge.stand_in and judge.stand_in.answer == "yes"]
    section.findings = with_a_yes_leading(section.findings, "ratings.advantage", passing)
    return section


def _line(estimates: Estimates, rater: Rater, settings: RatingsSettings) -> RaterLine:
    scale, result = estimates.scale, rater.stand_in
    return RaterLine(
        str(rater.scope["config"]),
        rater.criterion,
        rater.name,
        rater.human,
        len(rater.rated.answered.items),
        rater is estimates.ranker,
        published(scale.low),
        published(scale.high),
        scale.source,
        result.answer if result else None,
        " ".join(findings.stand_in_words(rater.name, result, settings)[:2]) if result else None,
        rater.is_reversed,
    )


def _left_out(study: Study, configs: dict[str, list[Estimates]]) -> Iterator[LeftOut]:
    ratings, settings = study.dataset.ratings, study.settings.of(RatingsSettings)
    measured = [estimates for config in configs.values() for estimates in config]
    # The people's calls are the same in every config.
    calls = {id(rater.calls): rater.calls for estimates in measured for rater in estimates.raters}.values()
    nulls = int(np.isnan(ratings.rating).sum())
    dropped = sum(int(np.count_nonzero(np.isnan(each.used) & ~np.isnan(each.given))) for each in calls)
    passed_over = sorted(set(ratings.criterion.names) - {estimates.criterion.name for estimates in measured})
    unknown = sorted(settings.scales.keys() - set(ratings.criterion.names))
    for what, count, reason, examples in (
        ("calls that gave no rating", nulls, "They count against a judge only as a stand-in for a person.", []),
        ("ratings off the scale", dropped, "They lie far from all the others, or ratings.off_scale drops them.", []),
        ("criteria", len(passed_over), "They have no rating.", passed_over),
        ("scales in ratings.scales", len(unknown), "No rating has a criterion of that name.", unknown),
    ):
        yield from left_out("ratings", what, count, reason, examples[:_EXAMPLES])
