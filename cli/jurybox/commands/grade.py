from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.collecting import asking_options, settings_with, warn_of_missing_calls
from jurybox.commands.input_options import input_options
from jurybox.commands.options import out_option, replace_option
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.produce.grading.meanings import Grouping


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@out_option
@replace_option
@click.option(
    "--answer",
    type=click.Choice(["text", "number", "choice", "math", "literal"]),
    help="The kind of answer, for problems without an answer_kind. Default: it follows from the reference.",
)
@click.option("--score", type=click.Choice(["f1"]), help="Also write a score: the best token F1 over the references.")
@click.option("--pattern", metavar="REGEX", help="Your own rule for finding the answer, such as 'Result: (.+)'.")
@asking_options
@input_options
def grade(
    inputs: tuple[str, ...],
    out: Path,
    replace: bool,
    config: Path | None,
    dry_run: bool,
    input_overrides: dict[str, Any],
    **flags: Any,
) -> None:
    """Find each reply's final answer, and write the runs again with result and passed.

    INPUT holds text runs and their problems, each with its reference. With --model or --command, a model groups
    open answers by meaning. Run it again to resume. Exit status 1 means that some groups are still missing.
    """
    from jurybox.ingest import load
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.collect.roster import responders
    from jurybox.produce.grading.grades import grade_runs, write_grades
    from jurybox.produce.grading.meanings import group_by_meaning
    from jurybox.produce.outputs import comparisons_file, output_of_runs

    settings, home = settings_with(flags, config, "grade", "models", input_overrides)
    models = responders(settings.grade.models, settings.grade, "grade.models", home) if settings.grade.models else []
    dataset = load(inputs, settings)
    output = output_of_runs(out, "grade", dataset, replace=replace)
    questions = grade_runs(dataset, settings)
    journal, grouping = Journal(comparisons_file(out), replace=replace), None
    if models:
        open_questions = [question for question in questions if question.kind == "text"]
        if not open_questions:
            raise JuryboxError("Only text answers are grouped by meaning, and there are none. Give --answer text.")
        with nullcontext() if dry_run else journal.owned():
            grouping = group_by_meaning(open_questions, models[0], journal, settings.grade, dry_run=dry_run)
    if dry_run:
        say(f"At most {counted(grouping.most_calls_left if grouping else 0, 'call')} to make.")
        return
    if grouping:
        journal.path.touch()  # By this, runs whose groups are all unfinished are known as an output.
    for line in write_grades(dataset, questions, output):
        say(line)
    if grouping:
        _conclude(grouping, models[0].name, journal.path)


def _conclude(grouping: "Grouping", model: str, comparisons: Path) -> None:
    warn_of_missing_calls(grouping.failures, grouping.limit_reached)
    rulings = list(grouping.used.values())
    if unclear := rulings.count(None):
        progress.warn(f"{unclear:,} of {counted(len(rulings), 'comparison')} had no clear ruling, and count as no.")
    cost = f" Cost so far: {grouping.spent:.6g}." if grouping.spent else ""
    say(
        f"{model} grouped {grouping.cells - grouping.unfinished:,} of {counted(grouping.cells, 'set')} of answers by "
        f"meaning, saying yes in {rulings.count(True):,} of {counted(len(rulings), 'comparison')} "
        f"({counted(grouping.new, 'new call')}). They are in {comparisons}.{cost}"
    )
    if grouping.refusals:
        raise JuryboxError("\n".join(grouping.refusals))
    if grouping.unfinished:
        say("The other sets have no 'result' yet. Run the command again for the rest.")
        raise SystemExit(1)
