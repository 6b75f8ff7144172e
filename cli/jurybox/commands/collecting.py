"""The commands that collect records from models: run and judge."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.asking import collect, collecting_options, settings_with
from jurybox.commands.options import COUNT, required_inputs, setting
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.produce.collect.calling import Call
    from jurybox.produce.collect.questions import Question
    from jurybox.settings import Settings


@click.command()
@click.argument("problems", nargs=-1, required=True, metavar="PROBLEMS...")
@setting("--repeats", "run.repeats", type=COUNT, help="Runs of each problem by each model. Default: 5.")
@collecting_options
def run(problems: tuple[str, ...], out: Path, replace: bool, dry_run: bool, **flags: Any) -> None:
    """Ask models or agents to solve problems, and record the runs.

    Give one with --model or --command, or several as [[run.subjects]] in the settings. Run it again to
    resume. Exit status 1 means that some runs are still missing.
    """
    from jurybox.ingest import load
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.collect.plans import RUNS, run_calls
    from jurybox.produce.collect.roster import responders

    settings, home = settings_with(flags, "run", "subjects")
    subjects = responders(settings.run.subjects, settings.run, "run.subjects", home)

    def plan() -> list["Call"]:
        found = load(problems, settings).problems
        if not found:
            raise JuryboxError("The input holds no problems. A problem is a record with 'problem_id' and 'prompt'.")
        return run_calls(found.values(), subjects, settings.run.repeats)

    collect(RUNS, plan, Journal(out, replace=replace), settings.run, dry_run)


@click.command()
@required_inputs
@click.option("--pairs", is_flag=True, help="Ask which of two answers is better, in both orders.")
@setting("--baseline", "judge.baseline", metavar="NAME", help="With --pairs, compare each other model with this one.")
@setting(
    "--subject",
    "judge.subjects",
    multiple=True,
    metavar="NAME",
    help="With --pairs, compare only these models. Repeat it.",
)
@click.option("--scale", type=(int, int), metavar="LOW HIGH", help="Ask for a rating from LOW to HIGH.")
@setting(
    "--criterion",
    "judge.criteria",
    multiple=True,
    metavar="NAME[=DESCRIPTION]",
    help="With --scale, what to rate. Repeat it. Default: overall quality.",
)
@setting(
    "--prompt",
    "judge.prompts",
    multiple=True,
    metavar="NAME|FILE",
    help="brief-reasoning-first (the default), brief-verdict-first, rubric-reasoning-first, rubric-verdict-first, "
    "falsify, or a file with {task} and {submission}. Repeat it to compare prompts. --pairs and --scale "
    "have only the default, or a file.",
)
@setting(
    "--context",
    "judge.contexts",
    multiple=True,
    type=click.Choice(["blind", "full"]),
    help="blind (the default) hides the author's reasoning and comments. Give both to compare them.",
)
@setting("--repeats", "judge.repeats", type=COUNT, help="Calls to each judge for each item. Default: 1.")
@setting("--sample", "judge.sample", type=COUNT, help="Judge this many items, drawn at random by the seed setting.")
@click.option("--family", help="The judge's model family.")
@setting(
    "--pattern",
    "judge.pattern",
    metavar="REGEX",
    help="Your own rule for finding the ruling, such as 'Result: (\\w+)'.",
)
@setting(
    "--structured/--no-structured",
    "judge.structured",
    help="Ask servers that offer it for replies in a fixed JSON form. Default: on, for built-in prompts.",
)
@click.option("--reread", is_flag=True, help="Read the replies stored in --out again, and ask nobody.")
@click.option(
    "--replace-changed",
    is_flag=True,
    help="Drop the stored rulings whose prompt or judged text has changed, and ask for them again.",
)
@collecting_options
def judge(
    inputs: tuple[str, ...],
    pairs: bool,
    scale: tuple[int, int] | None,
    out: Path,
    replace: bool,
    dry_run: bool,
    reread: bool,
    replace_changed: bool,
    **flags: Any,
) -> None:
    """Ask judges about runs, or about items with text, and record verdicts, preferences or ratings.

    INPUT holds the runs and their problems. Give one judge with --model or --command, or several as [[judge.judges]]
    in the settings. Run it again to resume. Exit status 1 means that some rulings are still missing.
    """
    from jurybox.ingest import load
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.collect.plans import judge_calls, judgement_kind, outdated_lines
    from jurybox.produce.collect.questions import check_question, judge_prompts, question_for
    from jurybox.produce.collect.roster import responders

    check_question(pairs, scale, flags["judge__criteria"])
    if not pairs and (flags["judge__baseline"] or flags["judge__subjects"]):
        raise JuryboxError("--baseline and --subject choose the pairs. Give --pairs too.")
    config, prompts = flags["config"], flags["judge__prompts"]
    settings, home = settings_with(flags, "judge", "judges")
    question = question_for(settings.judge, pairs, scale)
    if reread:
        _reread(question, inputs, out, {Path(name).stem for name in prompts}, settings, dry_run)
        return
    judges = responders(settings.judge.judges, settings.judge, "judge.judges", home)
    folder = config.parent if config and not prompts else Path()
    templates = judge_prompts(settings.judge.prompts, folder, question.prompts)
    for template in templates:
        question.check(template)
    journal = Journal(out, replace=replace)

    def plan() -> list["Call"]:
        calls = list(judge_calls(question, load(inputs, settings), judges, templates, settings))
        if replace_changed:
            outdated = outdated_lines(question, journal, calls)
            say(f"{counted(len(outdated), question.noun)} to replace.")
            if dry_run:
                raise SystemExit(0)
            journal.remove(outdated)
        return calls

    collect(judgement_kind(question), plan, journal, settings.judge, dry_run)


def _reread(
    question: "Question", inputs: tuple[str, ...], out: Path, prompts: set[str], settings: "Settings", dry_run: bool
) -> None:
    from jurybox.ingest import load
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.collect.plans import reread

    journal, noun = Journal(out), question.noun
    with nullcontext() if dry_run else journal.owned():
        changed, counts = reread(question, journal, load(inputs, settings), prompts, settings)
        if absent := counts.pop("not in the input", 0):
            progress.warn(f"Left {counted(absent, noun)} unread: what was judged is not in the input or not chosen.")
        if not counts:
            raise JuryboxError(
                f"{out} holds no judge's reply to read again as a {noun}. Check INPUT, --out and --prompt, "
                "and give --pairs or --scale as when it was collected."
            )
        if not dry_run:
            journal.rewrite(changed)
    say(
        f"{'Would read' if dry_run else 'Read'} {counted(counts.total(), noun)} again: {counts['same']:,} the same, "
        f"{counts['gained']:,} no longer null, {counts['lost']:,} now null, "
        f"{counts['changed']:,} {'reversed' if noun == 'verdict' else 'changed'}."
    )
