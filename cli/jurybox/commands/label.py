"""`jurybox label`: draw a sample for a person to label."""

from pathlib import Path
from typing import Any

import click

from jurybox.commands.options import (
    FILE,
    config_option,
    input_options,
    replace_option,
    required_inputs,
    setting,
    settings_of,
)
from jurybox.commands.terminal import say
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.writing import check_replaceable, whole_file

_LARGEST_SAMPLE = 10_000


@click.command()
@required_inputs
@click.option(
    "--count",
    required=True,
    type=click.IntRange(1, _LARGEST_SAMPLE),
    metavar="N",
    help="Items in each prompt's sample. Those that are labelled already are not asked again.",
)
@click.option(
    "--out", required=True, type=FILE, metavar="FILE", help="An .html page that works offline, or a .csv sheet."
)
@replace_option
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    metavar="NAME",
    help="Draw only from what was judged under this prompt, the records' `config`. Repeat it. Default: all.",
)
@click.option("--pairs", is_flag=True, help="Ask which of two answers is better. Default: if there are no verdicts.")
@click.option("--scale", type=(int, int), metavar="LOW HIGH", help="Ask for a rating from LOW to HIGH.")
@click.option(
    "--criterion",
    "criteria",
    multiple=True,
    metavar="NAME",
    help="With --scale, what to rate. Repeat it. Default: all that the judges rated.",
)
@click.option("--question", metavar="TEXT", help="Your own wording of the question.")
@click.option("--labeller", metavar="NAME", help="Who will label. Give each person a file of their own.")
@setting("--seed", "seed", type=int, help="Seed of the sample. Keep it to extend one. Default: 0.")
@config_option
@input_options
def label(inputs: tuple[str, ...], out: Path, replace: bool, **flags: Any) -> None:
    """Draw a random sample for a person to label, without the verdicts or the model's name.

    INPUT holds the judges' rulings, the answers that they judged, and any labels so far. Give `build` the file that the
    page saves, or the filled sheet.
    """
    from jurybox.ingest import load
    from jurybox.produce.labelling.forms import is_blank_sheet, is_label_page, page, sheet
    from jurybox.produce.labelling.sample import Request, draw_sample

    is_page = out.suffix.lower() in (".html", ".htm")
    if not is_page and out.suffix.lower() != ".csv":
        raise JuryboxError(f"{out}: --out must end in .html or .csv.")
    check_replaceable(out, "label", is_label_page if is_page else is_blank_sheet, replace=replace)
    asked = {
        name: flags.pop(name) for name in ("count", "prompts", "pairs", "scale", "criteria", "question", "labeller")
    }
    settings = settings_of(flags)
    request = Request(seed=settings.seed, **asked)
    sample = draw_sample(load(inputs, settings), request)
    if len(sample.draws) > 1:
        for name, draw in sample.draws.items():
            say(f"Prompt {name}: {len(draw.drawn):,} of {len(draw.population):,}, with {len(draw.pending):,} to label.")
    drawn = f"Drew {sample.size:,} of {counted(sample.population, 'item')}"
    if not sample.cards:
        more = " Give a larger --count for more." if sample.has_more else " To label more, judge more items first."
        say(f"{drawn}, and each is labelled already, so nothing was written.{more}")
        return
    with whole_file(out) as file:
        file.write(page(sample, out.stem) if is_page else sheet(sample))
    say(f"{drawn}; {sample.labelled:,} labelled already. {out} has {counted(len(sample.cards), 'question')}.")
    if is_page:
        say("Open it in a browser, and put the file that it saves with your logs for `jurybox build`.")
    else:
        say("Fill in its column 'label', and put it with your logs for `jurybox build`.")
