"""`jurybox grade`: find and check the final answers of replies in text."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jurybox import progress
from jurybox.commands.asking import asking_options, conclude, settings_with, warn_of_missing_calls
from jurybox.commands.options import input_options, out_option, replace_option, required_inputs, setting
from jurybox.commands.terminal import say
from jurybox.formatting import counted

if TYPE_CHECKING:
    from jurybox.produce.grading.asking import Asker
    from jurybox.produce.grading.meanings import Grouping
    from jurybox.produce.grading.readings import Readings


@click.command()
@required_inputs
@out_option
@replace_option
@setting(
    "--answer",
    "grade.answer",
    type=click.Choice(["text", "squad", "number", "choice", "math", "literal"]),
    help="The kind of answer, for problems without an answer_kind. Default: it follows from the reference.",
)
@setting(
    "--score",
    "grade.score",
    type=click.Choice(["f1"]),
    help="Also write a score: the best token F1 over the references.",
)
@setting(
    "--pattern", "grade.pattern", metavar="REGEX", help="Your own rule for finding the answer, such as 'Result: (.+)'."
)
@asking_options
@input_options
def grade(inputs: tuple[str, ...], out: Path, replace: bool, dry_run: bool, **flags: Any) -> None:
    """Find each reply's final answer, and write the runs again with result and passed.

    INPUT holds text runs and their problems, each with its reference. With --model or --command, a model reads the
    replies in which no answer was found, and groups open answers by meaning. Run it again to resume. Exit status 1
    means that some of that is still missing.
    """
    from jurybox.ingest import load
    from jurybox.produce.collect.journal import Journal
    from jurybox.produce.grading.asking import Asker
    from jurybox.produce.grading.grades import check_answers, find_answers, write_grades
    from jurybox.produce.grading.kinds import IN_WORDS
    from jurybox.produce.grading.meanings import group_by_meaning
    from jurybox.produce.grading.readings import read_unanswered
    from jurybox.produce.outputs import comparisons_file, output_of_runs

    settings, home = settings_with(flags, "grade", "models")
    models = []
    if settings.grade.models:
        from jurybox.produce.collect.roster import responders  # httpx is slow to import

        models = responders(settings.grade.models, settings.grade, "grade.models", home)
    dataset = load(inputs, settings)
    output = output_of_runs(out, "grade", dataset, replace=replace)
    questions = find_answers(dataset, settings)
    if not models:
        check_answers(questions, settings)
        say("At most 0 calls to make." if dry_run else "\n".join(write_grades(dataset, questions, output)))
        return
    journal = Journal(comparisons_file(out), replace=replace)
    with nullcontext() if dry_run else journal.owned():
        asker = Asker(models[0], journal, settings.grade, dry_run=dry_run)
        readings = read_unanswered(questions, dataset.runs, asker)
        check_answers(questions, settings)
        grouping = group_by_meaning([question for question in questions if question.kind in IN_WORDS], asker)
    if dry_run:
        more = " Answers that the model finds may add comparisons." * bool(readings.calls_left and grouping.cells)
        say(f"At most {counted(readings.calls_left + grouping.most_calls_left, 'call')} to make.{more}")
        return
    journal.path.touch()  # By this, runs whose groups are all unfinished are known as an output.
    say("\n".join(write_grades(dataset, questions, output)))
    _conclude(asker, readings, grouping)


def _conclude(asker: "Asker", readings: "Readings", grouping: "Grouping") -> None:
    warn_of_missing_calls(asker.tally)
    model, rulings = asker.model.name, list(grouping.used.values())
    if unclear := rulings.count(None):
        progress.warn(f"{unclear:,} of {counted(len(rulings), 'comparison')} had no clear ruling, and count as no.")
    if readings.replies:
        say(
            f"{model} read {readings.read:,} of the {readings.replies:,} replies in which no answer was found, and "
            f"found one in {readings.answers:,}."
        )
    if grouping.cells:
        say(
            f"{model} grouped {grouping.cells - grouping.unfinished:,} of {counted(grouping.cells, 'set')} of answers "
            f"by meaning, saying yes in {rulings.count(True):,} of {counted(len(rulings), 'comparison')}."
        )
    conclude(
        asker.tally,
        f"Made {counted(asker.tally.answered, 'new call')}. All calls are in {asker.journal.path}.",
        is_finished=not grouping.unfinished and readings.read == readings.replies,
        lacking="The other sets have no 'result' yet. " * bool(grouping.unfinished),
    )
