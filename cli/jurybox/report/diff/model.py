"""What a diff holds."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from jurybox.formatting import counted
from jurybox.metrics import METRICS, Better, Metric
from jurybox.report.evidence import Answer, Evidence
from jurybox.report.model import Row, Scope, is_whole
from jurybox.stats.differences import Difference

Status = Literal["regressed", "improved", "unchanged", "inconclusive", "added", "removed"]

NO_DIRECTION = "It moved, but neither direction is better."
MOSTLY_MISSING = "Most of the old side's problems or items lack this figure on the new side."
COULD_HIDE = "Runs, grades or verdicts are missing on the new side, and could hide a regression."
TOO_FEW = "There are too few problems or items: even if all got worse, that would not be significant."

KINDS = ("subject", "judge", "config")
"""The keys of a scope that say whose figure it is."""

_NAMES_SHOWN = 5


def declared(name: str) -> Metric:
    """A report from a later jurybox may hold metrics that this one has never heard of."""
    return METRICS.get(name) or Metric(name, name, "number", "neither", "releases")


class NotComparableError(Exception):
    """Both sides have the metric, but setting one against the other would mislead. The message says why."""


@dataclass(frozen=True)
class Measured:
    """One figure's difference between the releases, before it is judged."""

    difference: Difference
    identical: bool
    """The data behind the figure is the same on both sides."""
    available: int | None = None
    """The problems or items that could have been compared, where that is not the old row's n."""
    at_worst: Difference | None = None
    """The difference if whatever the new side lacks went badly; see `PairedOutcomes.at_worst`."""
    by_new_settings: bool = False
    """Both sides were scored afresh by the new side's rules, so a changed setting does not part them."""
    span: float | None = None
    """The width of the figure's range, where its unit does not say. The margin is a share of it."""
    p_of_runs: float | None = None
    """For a few problems with repeats: the exact test of their runs, which says nothing of other problems."""
    better: Better | None = None
    """Its task's direction, where that takes the place of the metric's."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """One figure in both releases."""

    metric: str
    scope: Scope
    """In the new side's names."""
    old: float | None
    new: float | None
    delta: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    status: Status = "inconclusive"
    gates: bool = False
    margin: float | None = None
    n: int = 0
    missing: int = 0
    """The old side's problems or items that are not among the `n`."""
    at_worst: float | None = None
    """`delta` if whatever the new side lacks went badly."""
    method: str | None = None
    note: str | None = None

    # The fields below serve the gate, and are not in the JSON.
    least_p: float = field(default=0.0, repr=False)
    """The least p-value that so few independent units could give."""
    p_of_runs: float | None = field(default=None, repr=False)
    better: Better | None = field(default=None, repr=False)
    """Its task's direction, for a metric that has none of its own."""
    leaning: int = field(default=0, repr=False)
    """1 or -1 where it is past the margin and its interval, before any adjustment, is all better or all worse."""
    is_named: bool = field(default=False, repr=False)
    """The user asked to gate on this very figure."""
    is_traded: bool = field(default=False, repr=False)
    """It would gate, had another figure not improved."""

    @property
    def declared(self) -> Metric:
        return declared(self.metric)

    @property
    def owner(self) -> Scope:
        """The subject, judge and config that it is about."""
        return {kind: self.scope[kind] for kind in KINDS if kind in self.scope}

    @property
    def is_whole(self) -> bool:
        """Of all the data, and not of one task or slice."""
        return is_whole(self.scope)

    @property
    def is_whole_or_named(self) -> bool:
        return self.is_whole or self.is_named

    @property
    def is_of_quality(self) -> bool:
        """It is a required figure of how good the answers are, on all the data."""
        gate = self.declared.gate
        return gate is not None and gate.essential and gate.suffices and self.is_whole

    @property
    def is_required(self) -> bool:
        """The gate does not pass without it."""
        return self.gates and (self.is_named or (self.declared.is_essential and self.is_whole))

    @property
    def shown_status(self) -> str:
        """For readers, to whom only what fails the gate is called a regression."""
        return "moved" if self.moved and not self.gates else self.status

    @property
    def moved(self) -> bool:
        """Significantly and past the margin, in a good, a bad or a neutral direction."""
        return self.status in ("regressed", "improved") or self.has_note(NO_DIRECTION)

    @property
    def could_hide(self) -> bool:
        return self.has_note(COULD_HIDE)

    def has_note(self, note: str) -> bool:
        return note in (self.note or "")

    def noting(self, note: str) -> "Change":
        return replace(self, note=f"{self.note} {note}" if self.note else note)

    @property
    def compared(self) -> bool:
        """Tested, or found identical, on most of the data that the old side offers."""
        return (self.p is not None or self.status == "unchanged") and not self.has_note(MOSTLY_MISSING)


@dataclass(frozen=True)
class Notice:
    """A sentence of ours and the users' names that it is about, kept apart so that each format can quote them."""

    text: str
    names: tuple[str, ...] = ()

    @property
    def shown(self) -> tuple[str, ...]:
        return self.names[:_NAMES_SHOWN]

    @property
    def ending(self) -> str:
        hidden = len(self.names) - len(self.shown)
        return f" and {hidden:,} more." if hidden else "."

    def __str__(self) -> str:
        return f"{self.text}{': ' if self.names else ''}{', '.join(self.shown)}{self.ending}"


@dataclass(frozen=True)
class Gap:
    """A part of the old release that was not compared."""

    noun: str
    count: int
    names: tuple[str, ...]
    """The things themselves, or where they are missing."""

    @classmethod
    def of(cls, noun: str, names: Iterable[str]) -> "Gap":
        distinct = tuple(sorted(set(names)))
        return cls(noun, len(distinct), distinct)

    @property
    def amount(self) -> str:
        return counted(self.count, self.noun)

    @property
    def notice(self) -> Notice:
        return Notice(f"Not compared, {self.amount}", self.names)


@dataclass(frozen=True)
class ProblemChange:
    """A problem whose passes or score dropped, that flipped to mostly passing, or that changed quadrant."""

    subject: str
    problem_id: str
    slice: str | None
    drop: float
    """How much worse it got, as a share of its runs or of the score's range."""
    passes: tuple[int, int] = (0, 0)
    """Old and new, like the fields below."""
    graded: tuple[int, int] = (0, 0)
    score: tuple[float, float] | None = None
    """Only where it got worse."""
    quadrant: tuple[str | None, str | None] = (None, None)
    flip: Literal["broke", "fixed"] | None = None
    page: str | None = None
    """The problem's own page, from the new version's folder."""


@dataclass(frozen=True)
class ItemChange:
    """An item that a config's majority vote got right on one side and wrong on the other."""

    config: str
    item_id: str
    flip: Literal["broke", "fixed"]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A group of problems that moved further than the rest, or a feature of the replies whose rate moved."""

    subject: str
    kind: Literal["group", "reply"]
    task: str | None
    slice: str | None
    """Where there are no tasks, the slice that it lies in."""
    field: str
    value: str | None
    old: float
    new: float
    n: int
    metric: str
    """The outcome that is explained."""
    is_remainder: bool = False
    """The group is without the problems of those before it."""
    examples: tuple[str, ...] = ()
    """Problems, the clearest first."""

    # The fields below serve the sentences, and are not in the JSON.
    rest: tuple[float, float, int] = dataclasses.field(default=(0.0, 0.0, 0), repr=False)
    """The old and new mean of the problems that a group was set against, and their number."""
    lost: tuple[float, int] = dataclasses.field(default=(0.0, 0), repr=False)
    """A feature's new rate on the problems that got worse, and their number."""
    kept: tuple[float, int] = dataclasses.field(default=(0.0, 0), repr=False)
    """The same for those that had something to lose, and held."""


@dataclass(frozen=True)
class Account:
    """Why one model changed."""

    change: Change
    """Of the outcome that is explained, on all the data."""
    explanations: tuple[Explanation, ...]
    groups_tested: int
    saw_fields: bool
    """The groups came from the problems' own fields too, which are text, and not only from tasks and slices."""
    is_scaled: bool
    """The outcomes are a suite's, each on 0 to 1."""

    @property
    def subject(self) -> str:
        return str(self.change.scope["subject"])

    @property
    def groups(self) -> list[Explanation]:
        return [each for each in self.explanations if each.kind == "group"]

    @property
    def is_even(self) -> bool:
        """The whole moved, and no group stands out."""
        return self.change.moved and self.groups_tested > 0 and not self.groups


@dataclass(frozen=True)
class Arrival:
    """A model that only the new side has, in that side's ranking."""

    subject: str
    rank: Row
    ranked: int
    figure: Row | None
    beats: tuple[str, ...]
    beaten_by: tuple[str, ...]
    undecided: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Its entry in the JSON."""
        ends = {"rank": self.rank.value, "best_rank": self.rank.low, "worst_rank": self.rank.high}
        ranks = {name: None if rank is None else int(rank) for name, rank in ends.items()}
        return {"subject": self.subject, **ranks, "beats": list(self.beats), "beaten_by": list(self.beaten_by)}


def _printed(entry: Change | Explanation) -> dict[str, Any]:
    values = {each.name: getattr(entry, each.name) for each in fields(entry) if each.repr}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


@dataclass(frozen=True, kw_only=True)
class Diff:
    old_name: str
    new_name: str
    title: str
    simulated: bool
    notices: tuple[Notice, ...]
    """What changed besides the model: problems, labels, judges, settings."""
    changes: tuple[Change, ...]
    failures: tuple[Change, ...]
    """The changes that fail the gate."""
    obstacles: tuple[Notice, ...]
    """Why the gate cannot pass even without a regression: data that it could not compare."""
    gaps: tuple[Gap, ...]
    problems: tuple[ProblemChange, ...]
    items: tuple[ItemChange, ...]
    accounts: tuple[Account, ...]
    accounts_without_text: tuple[Account, ...]
    """By tasks, slices and rates alone."""
    arrivals: tuple[Arrival, ...]
    is_within_one: bool
    """Both sides are the same report."""
    old_problems: Mapping[str, str]
    old_subjects: Mapping[str, str]
    """The old names by the new, where they differ."""
    stored: tuple[Evidence | None, Evidence | None] = field(compare=False)
    """Each side's evidence, where it has any."""
    shows_text: bool

    def old_subject(self, subject: str) -> str:
        """The old side's name for a subject."""
        return self.old_subjects.get(subject, subject)

    def answers(self, problem_id: str, subject: str) -> tuple[list[Answer], list[Answer]]:
        """What each side's evidence holds of this subject's runs on this problem."""
        before, after = self.stored
        old_names = self.old_problems.get(problem_id, problem_id), self.old_subject(subject)
        return before.answers(*old_names) if before else [], after.answers(problem_id, subject) if after else []

    @property
    def passed(self) -> bool:
        return not (self.failures or self.obstacles)

    def to_dict(self) -> dict[str, Any]:
        """What `diff --json` prints."""
        return {
            "notices": [str(notice) for notice in self.notices],
            "obstacles": [str(obstacle) for obstacle in self.obstacles],
            "not_compared": [{"what": gap.noun, "count": gap.count, "names": list(gap.names)} for gap in self.gaps],
            "passed": self.passed,
            "simulated": self.simulated,
            "changes": list(map(_printed, self.changes)),
            "explanations": [_printed(each) for account in self.accounts for each in account.explanations],
            "spread_evenly": [account.subject for account in self.accounts if account.is_even],
            "arrivals": [arrival.to_dict() for arrival in self.arrivals],
        }
