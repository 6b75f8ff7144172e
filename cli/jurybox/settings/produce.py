"""The settings of the commands that write records: run, judge, grade and execute."""

from pathlib import PurePath
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from jurybox.settings.section import Positive, SettingsSection

Amount = Annotated[float, Meta(ge=0, le=1e12)]
Name = Annotated[str, Meta(min_length=1)]


class ModelSettings(SettingsSection, frozen=True):
    """One model or judge: behind an API, or a command."""

    name: Name | None = None
    """Its name in the records. Default: `model`, or the command's program."""
    model: Name | None = None
    """The model to ask the server for."""
    api: Literal["openai", "anthropic", "responses"] = "openai"
    """The protocol: "openai" for any server with OpenAI's chat completions, "responses" or "anthropic"."""
    base_url: Name | None = None
    """Where the API is. Default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, else the provider's own address."""
    key_env: str | None = None
    """The environment variable that holds the key; "" sends none. Default: OPENAI_API_KEY or ANTHROPIC_API_KEY."""
    system: str | None = None
    """A system prompt."""
    temperature: Amount | None = None
    """The sampling temperature. Not sent unless set."""
    max_tokens: Positive | None = None
    """The longest reply, reasoning included. Not sent unless set, except to Anthropic's API, which needs one."""
    extra: dict[str, Any] = field(default_factory=dict)
    """More fields for the request's body, sent as they are."""
    command: tuple[str, ...] = ()
    """A program and its arguments, instead of `model`. The prompt goes to standard input, or replaces "{prompt}"."""
    answer_file: Name | None = None
    """The file, in the command's folder, that holds its answer. Default: the answer is what it prints."""
    input_price: Amount | None = None
    """The price of a million input tokens."""
    cached_input_price: Amount | None = None
    """The price of a million input tokens read from the provider's cache. Default: `input_price`."""
    output_price: Amount | None = None
    """The price of a million output tokens."""

    @property
    def recorded_name(self) -> str:
        """Its name in the records."""
        return self.name or self.model or PurePath(*self.command[:1]).name


class JudgeModelSettings(ModelSettings, frozen=True):
    """One judge."""

    family: Name | None = None
    """The judge's model family, for comparing judges within and across families."""


class CallSettings(SettingsSection, frozen=True):
    """What [run], [judge] and [grade] share."""

    concurrency: Annotated[int, Meta(ge=1, le=1024)] = 4
    """Calls in flight at once."""
    retries: Annotated[int, Meta(ge=0)] = 4
    """Further attempts after a rate limit, a server error, a time-out or a broken reply."""
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = 600
    """Seconds allowed for one attempt."""
    budget: Amount | None = None
    """Start no call once the costs in the output file add up to this."""
    max_calls: Positive | None = None
    """Start at most this many calls each time the command runs."""


class RunSettings(CallSettings, frozen=True):
    """The [run] table."""

    repeats: Positive = 5
    """Runs of each problem by each model."""
    subjects: tuple[ModelSettings, ...] = ()
    """The models and agents to run, each a [[run.subjects]] table."""


class JudgeSettings(CallSettings, frozen=True):
    """The [judge] table."""

    repeats: Positive = 1
    """Calls to each judge for each item, prompt and context. Cascades need at least 2."""
    prompts: Annotated[tuple[Name, ...], Meta(min_length=1)] = ("brief-reasoning-first",)
    """Built-in prompts by name, or files of your own. Each becomes a `config` in the verdicts."""
    contexts: Annotated[tuple[Literal["blind", "full"], ...], Meta(min_length=1)] = ("blind",)
    """What judges see: "blind" removes the author's reasoning and comments, "full" shows the whole reply."""
    sample: Positive | None = None
    """Judge only this many items, drawn at random by `seed`. A larger sample contains every smaller one."""
    pattern: Name | None = None
    """Your own rule for finding the ruling in a reply: a regular expression whose group holds it."""
    structured: bool = True
    """Ask servers that offer it for replies in a fixed JSON form. Only for built-in prompts, and without `pattern`."""
    baseline: Name | None = None
    """With --pairs, the model that each of the others is compared with."""
    subjects: tuple[Name, ...] = ()
    """With --pairs, compare only these models: each with the baseline, or without one, each with each."""
    criteria: tuple[Name, ...] = ()
    """With --scale, what to rate, each as "NAME" or "NAME=DESCRIPTION". Default: overall quality."""
    judges: tuple[JudgeModelSettings, ...] = ()
    """The judges, each a [[judge.judges]] table."""


class GradeSettings(CallSettings, frozen=True):
    """The [grade] table."""

    answer: Literal["text", "squad", "number", "choice", "math", "literal"] | None = None
    """The kind of answer, for problems without an `answer_kind`. Default: it follows from the reference."""
    score: Literal["f1"] | None = None
    """Also write a `score`: the best token F1 over the references."""
    pattern: Name | None = None
    """Your own rule for finding the answer in a reply: a regular expression whose group holds it."""
    models: Annotated[tuple[ModelSettings, ...], Meta(max_length=1)] = ()
    """The model that reads replies with no answer and groups open answers, as one [[grade.models]] table."""


class ExecuteSettings(SettingsSection, frozen=True):
    """The [execute] table, which `execute` and `plant` read."""

    timeout: Annotated[float, Meta(ge=0.05, le=86_400)] = 3.0
    """Seconds of CPU for one program with all its tests, or for each test with `stdin`. Waiting ends at twice this."""
    memory_mb: Annotated[int, Meta(ge=64, le=2**30)] = 1024
    """Megabytes of address space for each of a program's processes."""
    processes: Annotated[int, Meta(ge=1, le=2**20)] = 16
    """Processes and threads that a program may have at once."""
    output_mb: Annotated[int, Meta(ge=1, le=2**20)] = 16
    """Megabytes that a program may print, and the size of its scratch folder."""
    python: str | None = None
    """The interpreter, whose installed packages the code may import. Default: the standard library alone."""
    container: tuple[str, ...] = ()
    """A command that starts a fresh container, to use in place of bubblewrap. The program's command is appended."""
    each_run: bool = False
    """Execute identical programs separately, with `random` unseeded, to see whether the code is deterministic."""
    allow_ungraded: bool = False
    """Exit with status 0 although some problems' tests cannot grade their runs, which still get no `passed`."""
