"""The Preferences page: for each config the judges, the people and the models."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from jurybox import formatting
from jurybox.analyses.pairwise import charts
from jurybox.analyses.pairwise.declaration import PATH
from jurybox.analyses.pairwise.findings import SERIOUS_BIAS
from jurybox.analyses.pairwise.listings import BIASES, DISPUTED, JUDGES, STANDINGS, SURVIVAL, JudgeLine, StandingLine
from jurybox.naming import slug
from jurybox.render.addresses import evidence_href
from jurybox.render.charts.dots import Dot, dot_plot
from jurybox.render.elements import Cell, Column, Figure, Page, TableView, metric_cell, metric_column, number_cell
from jurybox.render.rankings import Ranked, RankingView, rank_cell, ranking_table
from jurybox.report.model import Finding, Report, Row

_MOST_CHARTED = 30
_MOST_RANKINGS = 20
_MOST_GROUPS = 10
_BIASES = {"position": "Towards the first", "length": "Towards the longer", "self": "Towards its own family"}
_MAIN = ("accuracy", "order_agreement", "first_rate", "longer_rate")
_MORE = (
    "combined_accuracy",
    "tie_share",
    "null_share",
    *(f"{bias}_bias" for bias in _BIASES),
    "own_rate",
    "own_excess",
)
_TONES = {"yes": "good", "no": "bad"}


@dataclass(frozen=True)
class ModelsView:
    """The models as one judge sees them."""

    answer: list[Finding]
    cautions: list[Finding]
    chart: Figure | None
    tables: list[TableView]
    """One for each group of models that met."""
    grid: Figure
    survival: TableView


@dataclass(frozen=True)
class ConfigView:
    chart: Figure | None
    answers: list[Finding]
    cautions: list[Finding]
    bias_chart: Figure | None
    flags: list[Finding]
    """The worst of each bias."""
    more_flags: list[Finding]
    untested: list[str]
    judges: TableView
    more: TableView
    slices: TableView
    disputed: TableView
    on_people: list[Finding]
    people: TableView
    models: dict[str, ModelsView]


class _Config:
    def __init__(self, report: Report, name: str, judges: list[JudgeLine], is_alone: bool) -> None:
        self.report, self.name, self._under = report, name, "" if is_alone else f", prompt {name}"
        self.findings = [each for each in report.findings_of("pairwise") if each.scope["config"] == name]
        self.judges = sorted(judges, key=lambda line: (line.human, -self._value("accuracy", line.judge)))
        self.standings: dict[str, list[StandingLine]] = defaultdict(list)
        for line in STANDINGS.read(report, config=name):
            self.standings[line.judge].append(line)
        self.ranking_judges = list(self.standings)[:_MOST_RANKINGS]

    def row(self, metric: str, judge: str, **scope: str) -> Row | None:
        return self.report.row(f"pairwise.{metric}", config=self.name, judge=judge, **scope)

    def _value(self, metric: str, judge: str) -> float:
        return row.value if (row := self.row(metric, judge)) and row.value is not None else -1.0

    def _id(self, what: str, *parts: str) -> str:
        return f"pairwise-{what}-{slug(self.name, *parts)}"

    def _about(self, *metrics: str) -> list[Finding]:
        return [each for each in self.findings if each.metric.removeprefix("pairwise.") in metrics]

    def _dots(self, series: dict[str, str]) -> tuple[list[Dot], list[str]]:
        dots = [
            Dot(line.judge, row, name)
            for line in self.judges[:_MOST_CHARTED]
            for metric, name in series.items()
            if not line.human and (row := self.row(metric, line.judge)) and row.value is not None
        ]
        return dots, [name for name in series.values() if any(dot.series == name for dot in dots)]

    def view(self) -> ConfigView:
        flags = self._about(*(f"{bias}_bias" for bias in _BIASES))
        worst = list({each.metric: each for each in reversed(flags)}.values())
        answers = self._about("accuracy", "human_agreement", "n_eff")
        untested = (self.row(f"{bias}_bias", line.judge) for line in self.judges for bias in _BIASES)
        return ConfigView(
            chart=self._accuracy_chart(),
            answers=answers,
            cautions=self._about("null_share", "tie_share", "own_rate"),
            bias_chart=self._bias_chart(),
            flags=[each for each in flags if each in worst],
            more_flags=[each for each in flags if each not in worst],
            untested=sorted({row.note for row in untested if row and row.value is None and row.note}),
            judges=self._table("judges", "Each judge", _MAIN, self._bias_cells()),
            more=self._table("leans", "Ties, nulls and the size of each bias", _MORE),
            slices=self._slices(),
            disputed=self._disputed(),
            on_people=self._about("human_alpha", "advantage"),
            people=self._table(
                "people", "Each judge beside the people", ("human_agreement", "advantage"), self._stands()
            ),
            models={judge: self.models(judge) for judge in self.ranking_judges},
        )

    def _accuracy_chart(self) -> Figure | None:
        series = {"accuracy": "Agrees with the gold", "human_agreement": "Agrees with a person"}
        if not self._dots(series)[0]:
            return None
        dots, names = self._dots(series | {"order_agreement": "Same in both orders"})
        chart = dot_plot(
            dots, names[0] if len(names) == 1 else "Share of pairs", series=names, percent=True, reference=0.5
        )
        caption = "With 95% intervals. A tie is a third answer, and a call without a ruling is wrong. "
        caption += "The dashed line is a coin toss between two answers."
        return Figure(self._id("accuracy"), f"How often each judge is right{self._under}", caption, chart)

    def _bias_chart(self) -> Figure | None:
        dots, names = self._dots({f"{bias}_bias": name for bias, name in _BIASES.items()})
        if len(dots) < 2:
            return None
        caption = (
            "With 95% intervals. For position: the win rate that an answer gains by coming first. For length and "
            "family: the accuracy that the judge gains when the better answer is the longer, or its own family's."
        )
        return Figure(
            self._id("biases"),
            f"What sways each judge{self._under}",
            caption,
            dot_plot(
                dots,
                f"{names[0] if len(names) == 1 else 'Bias'} (0 is fair)",
                series=names,
                percent=True,
                reference=0.0,
            ),
        )

    def _bias_cells(self) -> dict[Column, dict[str, Cell]]:
        flagged: dict[str, dict[str, float]] = {}
        for line in BIASES.read(self.report, config=self.name):
            flagged.setdefault(line.judge, {}).update({line.bias: line.size or 0.0} if line.flagged else {})
        cells = {judge: _bias_cell(sizes) for judge, sizes in flagged.items()}
        return {Column("Bias, in points"): cells} if cells else {}

    def _stands(self) -> dict[Column, dict[str, Cell]]:
        answers = ((line.judge, line.stands_in) for line in self.judges)
        return {
            Column("Can stand in"): {
                judge: Cell(said, tone=_TONES.get(said, "muted")) for judge, said in answers if said
            }
        }

    def _table(
        self, what: str, title: str, metrics: tuple[str, ...], more: dict[Column, dict[str, Cell]] | None = None
    ) -> TableView:
        """Without the judges and metrics that have no value."""
        known = [(line, metric) for line in self.judges for metric in metrics if self._defined(metric, line.judge)]
        lines, shown = (list(dict.fromkeys(entry[part] for entry in known)) for part in (0, 1))
        used, more = [metric for metric in metrics if metric in shown], more or {}
        return TableView(
            self._id(what),
            title + self._under,
            [Column("Judge"), *(metric_column(f"pairwise.{metric}") for metric in used), *more, Column("Pairs", True)],
            [
                [
                    Cell(line.judge),
                    *(metric_cell(self.row(metric, line.judge), bar=metric == "accuracy") for metric in used),
                    *(cells.get(line.judge, Cell(formatting.MISSING)) for cells in more.values()),
                    number_cell(line.pairs),
                ]
                for line in self.judges
                if line in lines
            ],
        )

    def _defined(self, metric: str, judge: str) -> bool:
        return (row := self.row(metric, judge)) is not None and row.value is not None

    def _slices(self) -> TableView:
        rows = self.report.rows("pairwise.accuracy", sliced=True, config=self.name)
        slices = sorted({str(row.scope["slice"]) for row in rows})
        return TableView(
            self._id("slices"),
            f"Accuracy by slice{self._under}",
            [Column("Judge"), *(Column(name, numeric=True) for name in slices)],
            [
                [Cell(line.judge), *(metric_cell(self.row("accuracy", line.judge, slice=name)) for name in slices)]
                for line in self.judges
                if slices
            ],
        )

    def _disputed(self) -> TableView:
        counts = (Column(title, numeric=True) for title in ("For a", "For b", "Ties", "No ruling"))
        return TableView(
            self._id("disputed"),
            f"Pairs to read{self._under}",
            [Column("Pair"), Column("Gold"), *counts],
            [
                [
                    Cell(line.item_id, href=evidence_href("pair", line.item_id, {"config": self.name})),
                    Cell(line.preferred or formatting.MISSING),
                    *map(number_cell, (line.for_a, line.for_b, line.ties, line.no_ruling)),
                ]
                for line in DISPUTED.read(self.report, config=self.name)
            ],
            "Those with the most calls against the gold, which may itself be wrong; without a gold, the most split.",
            for_paper=False,
        )

    def ranking_findings(self, judge: str) -> list[Finding]:
        return [each for each in self._about("rank") if each.scope["judge"] == judge]

    def ranking_tables(self, judge: str) -> list[TableView]:
        groups: dict[int, list[StandingLine]] = defaultdict(list)
        for line in self.standings[judge]:
            groups[line.group].append(line)
        return [self._ranking(judge, lines, len(groups) > 1) for lines in list(groups.values())[:_MOST_GROUPS]]

    def _ranking(self, judge: str, lines: list[StandingLine], is_part: bool) -> TableView:
        def rows(metric: str) -> list[Row | None]:
            return [self.row(metric, judge, subject=line.subject) for line in lines]

        ranked = [
            Ranked(line.subject, rank, strength)
            for line, rank, strength in zip(lines, rows("rank"), rows("strength"), strict=True)
            if rank and strength
        ]
        more = {}
        if any(adjusted := rows("adjusted_rank")):
            ranks = [rank_cell(row) if row else Cell(formatting.MISSING) for row in adjusted]
            more[metric_column("pairwise.adjusted_rank", "Rank at equal length")] = ranks
            more[metric_column("pairwise.adjusted_strength", "Strength at equal length")] = [
                metric_cell(row) for row in rows("adjusted_strength")
            ]
        more[Column("Battles", numeric=True)] = [number_cell(line.battles) for line in lines]
        return ranking_table(
            self._id("ranking", judge, str(lines[0].group)),
            f"Ranking, judged by {judge}{self._under}" + (f": group {lines[0].group}" if is_part else ""),
            ranked,
            more,
            "The range beside a rank is every place that the data allow; all hold together at 95%. A lead of 1 in "
            "strength wins 73% of battles.",
        )

    def models(self, judge: str) -> ModelsView:
        order = [line.subject for line in self.standings[judge] if line.group == 1][:_MOST_CHARTED]
        lines = self.standings[judge]
        cut = " It shows only the largest group." if lines[-1].group > 1 else ""
        cut += f" It shows the first {_MOST_CHARTED}." * (sum(line.group == 1 for line in lines) > _MOST_CHARTED)
        series = {"strength": "As judged", "adjusted_strength": "At equal length and position"}
        dots = [
            Dot(subject, row, name)
            for subject in order
            for metric, name in series.items()
            if (row := self.row(metric, judge, subject=subject)) and row.value is not None and row.low is not None
        ]
        caption = f"Bradley-Terry strengths with 95% intervals; 0 is the mean model.{cut}"
        plot = dot_plot(dots, "Strength", series=list(series.values()), reference=0.0)
        chart = Figure(self._id("strengths", judge), f"The models, judged by {judge}{self._under}", caption, plot)
        found = self.ranking_findings(judge)
        tables = self.ranking_tables(judge)
        # A perfect record has no place on the chart, which would then hide the best or the worst.
        is_whole = len({dot.name for dot in dots}) == len(order)
        grid = self._win_rates(judge, order, cut)
        return ModelsView(found[:1], found[1:], chart if is_whole else None, tables, grid, self._survival(judge))

    def _win_rates(self, judge: str, order: list[str], cut: str) -> Figure:
        rates = [
            row for one in order for other in order if (row := self.row("win_rate", judge, subject=one, other=other))
        ]
        rivals = Counter(str(row.scope["other"]) for row in rates)
        baseline = max(reversed(order), key=rivals.__getitem__)
        if len(rates) == 2 * rivals[baseline]:
            dots = [Dot(str(row.scope["subject"]), row) for row in rates if row.scope["other"] == baseline]
            chart = dot_plot(dots, f"Win rate against {baseline}", percent=True, reference=0.5)
            caption = "With 95% intervals. A tie is half."
        else:
            chart = charts.win_grid(order, rates)
            caption = "How often the row beats the column, in percent. A tie is half, and a blank never met."
        return Figure(self._id("win-rates", judge), f"Win rates, judged by {judge}{self._under}", caption + cut, chart)

    def _survival(self, judge: str) -> TableView:
        titles = ("Models", "Kendall's tau", "Differences shown", "Still shown", "Turned round", "Clearly reversed")
        return TableView(
            self._id("survival", judge),
            f"The ranking by {judge} beside others{self._under}",
            [Column("Beside"), *(Column(title, numeric=True) for title in titles)],
            [
                [
                    Cell(line.other or "Itself, at equal length and position"),
                    number_cell(line.models),
                    number_cell(line.kendall, "score"),
                    *map(number_cell, (line.shown, line.upheld, line.turned, line.reversed)),
                ]
                for line in SURVIVAL.read(self.report, config=self.name, judge=judge)
            ],
            "Kendall's tau describes these two orders: 1 is the same order. It has no interval.",
        )


def _bias_cell(sizes: dict[str, float]) -> Cell:
    if not sizes:
        return Cell("none shown", sort=0)
    largest = max(map(abs, sizes.values()))
    text = ", ".join(f"{bias} {100 * size:+.0f}" for bias, size in sizes.items())
    return Cell(text, sort=largest, tone="bad" if largest >= SERIOUS_BIAS else "warn")


def _configs(report: Report) -> list[_Config]:
    judges: dict[str, list[JudgeLine]] = defaultdict(list)
    for line in JUDGES.read(report):
        judges[line.config].append(line)
    return [_Config(report, name, lines, len(judges) == 1) for name, lines in judges.items()]


def pages(report: Report) -> Iterator[Page]:
    if views := {config.name: config.view() for config in _configs(report)}:
        first = next(iter(views.values()))
        lead = first.chart or next((models.chart or models.grid for models in first.models.values()), first.bias_chart)
        of_models = [[models.tables[0], models.grid] for models in first.models.values()]
        for_print = [lead, first.judges, *(of_models[0] if of_models else ())]
        context = {
            "views": views,
            "lead_figure": lead,
            "left_out": report.left_out_of("pairwise"),
            "for_print": for_print,
        }
        yield Page(PATH, "Preferences", "pairwise.html", context)


def rankings(report: Report) -> Iterator[RankingView]:
    configs = _configs(report)
    for config in configs:
        # The people's ranking is the same under every config.
        people = {line.judge for line in config.judges if line.human and config is not configs[0]}
        for judge in (judge for judge in config.ranking_judges if judge not in people):
            for table in config.ranking_tables(judge):
                name = table.title.replace("Ranking", "Strength", 1)
                yield RankingView(name, config.ranking_findings(judge)[:1], table, PATH)
