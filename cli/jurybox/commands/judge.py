from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.collecting import collect, collecting_options, settings_with
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.produce.collect.questions import Question
    from jurybox.settings import Settings


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--pairs", is_flag=True, help="Ask which of two answers is better, in both orders.")
@click.option("--baseline", metavar="SUBJECT", help="With --pairs, compare each other subject with this one.")
@click.option(
    "--subject", "subjects", multiple=True, metavar="SUBJECT", help="With --pairs, compare only these. Repeat it."
)
@click.option("--scale", type=(int, int), metavar="LOW HIGH", help="Ask for a rating from LOW to HIGH.")
@click.option(
    "--criterion",
    "criteria",
    multiple=True,
    metavar="NAME[=DESCRIPTION]",
    help="With --scale, what to rate. Repeat it. Default: overall quality.",
)
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    metavar="NAME|FILE",
    help="brief-reasoning-first (the default), brief-verdict-first, rubric-reasoning-first, rubric-verdict-first, "
    "falsify, or a file with {task} and {submission}. Repeat it to compare prompts. --pairs and --scale "
    "have only the default, or a file.",
)
@click.option(
    "--context",
    "contexts",
    multiple=True,
    type=click.Choice(["blind", "full"]),
    help="blind (the default) hides the author's reasoning and comments. Give both to compare them.",
)
@click.option("--repeats", type=click.IntRange(min=1), help="Calls to each judge for each item. Default: 1.")
@click.option(
    "--sample", type=click.IntRange(min=1), help="Judge this many items, drawn at random by the seed setting."
)
@click.option("--family", help="The judge's model family.")
@click.option("--pattern", metavar="REGEX", help="Your own rule for finding the ruling, such as 'Result: (\\w+)'.")
@click.option(
    "--structured/--no-structured",
    default=None,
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
    prompts: tuple[str, ...],
    contexts: tuple[str, ...],
    pairs: bool,
    scale: tuple[int, int] | None,
    out: Path,
    replace: bool,
    config: Path | None,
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
    from jurybox.produce.collect.calling import Call
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.collect.plans import judge_calls, judgement_kind, outdated_lines
    from jurybox.produce.collect.questions import judge_prompts, question_for
    from jurybox.produce.collect.roster import responders

    if pairs and scale:
        raise JuryboxError("--pairs and --scale ask different questions. Give one at a time.")
    if not pairs and (flags["baseline"] or flags["subjects"]):
        raise JuryboxError("--baseline and --subject choose the pairs. Give --pairs too.")
    if not scale and flags["criteria"]:
        raise JuryboxError("--criterion says what to rate. Give --scale LOW HIGH too.")
    flags.update(prompts=prompts, contexts=contexts)
    flags = {name: None if value == () else value for name, value in flags.items()}
    settings, home = settings_with(flags, config, "judge", "judges")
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

    def plan() -> list[Call]:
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
