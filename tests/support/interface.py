"""Print what a program can rely on in the jurybox that runs this: `python interface.py SITE`.

Run with a release, it gives that release's file under tests/release/frozen. SITE is the site of `jurybox demo`.
"""

import contextlib
import inspect
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import click
import msgspec
from click.testing import CliRunner

import jurybox
from jurybox import commands, configuration, resources
from jurybox.metrics import METRICS
from jurybox.records.fields import FIELDS


def command_line():
    for name in commands.COMMANDS:
        command = commands.main.get_command(click.Context(commands.main), name)
        yield name
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        yield f"{name} needs {sorted(each.opts[0] for each in command.params if each.required)}"
        yield from (f"{name} argument {place} takes {each.nargs}" for place, each in enumerate(arguments))
        for option in command.params:
            for flag in (*option.opts, *option.secondary_opts) if isinstance(option, click.Option) else ():
                yield f"{name} {flag} takes {0 if option.is_flag else option.nargs}"
                yield from (f"{name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
                yield from [f"{name} {flag} repeats"] * option.multiple


def setting_names(section=None, prefix=""):
    section = section or msgspec.inspect.type_info(configuration.schema())
    for field in section.fields:
        yield prefix + field.encode_name
        yield from _within(field.type, prefix + field.encode_name)


def _within(kind, name):
    if isinstance(kind, msgspec.inspect.StructType):
        yield from setting_names(kind, f"{name}.")
    yield from (f"{name} = {value}" for value in getattr(kind, "values", ()))
    parts = [getattr(kind, part, None) for part in ("type", "item_type", "value_type")]
    for part in filter(None, (*parts, *getattr(kind, "types", ()))):
        yield from _within(part, name)


def api():
    for name in jurybox.__all__:
        yield name
        found = getattr(jurybox, name)
        if inspect.isfunction(found):
            yield from _parameters(name, found)
        elif inspect.isclass(found):
            for member in (member for member in vars(found) if not member.startswith("_")):
                yield f"{name}.{member}"
                if callable(getattr(found, member)):
                    yield from _parameters(f"{name}.{member}", getattr(found, member))


def _parameters(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    for place, each in enumerate(parameters):
        yield f"{name}({each.name})" if each.kind == each.KEYWORD_ONLY else f"{name}({each.name} at {place})"
    needed = [each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_POSITIONAL]
    yield f"{name} needs {needed}"


def record_fields():
    return (f"{kind}.{field}" for kind, fields in FIELDS.items() for field in fields)


CALLS = """\
--version
no-such-command
analyze --no-such-flag
analyze missing.jsonl
analyze cut.jsonl
analyze good.jsonl > good.json
analyze bad.jsonl > bad.json
analyze good.jsonl --set no.such=1
check good.jsonl
check cut.jsonl
convert good.jsonl --out plain
diff good.json good.json --json
diff good.json bad.json --json
diff bad.json good.json
diff good.json missing.json
gate accepted.jsonl
gate rejected.jsonl
gate null.jsonl
gate empty.jsonl
plan --mean-acceptance 0.3 --rho-v 0.2
export
publish
init project
verify good.jsonl
verify gutted.zip
execute missing.jsonl --out out.jsonl
build cut.jsonl""".splitlines()


def exit_statuses():
    """With the keys of what `--json` prints."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _write_inputs()
        for call in CALLS:
            words, _, saved = call.partition(" > ")
            result = CliRunner().invoke(commands.main, words.split(), catch_exceptions=False)
            if saved:
                Path(saved).write_bytes(result.stdout_bytes)
            yield f"{call}: {result.exit_code}"
            if "--json" in call:
                printed = json.loads(result.stdout)
                yield from (f"{call}: {key}" for key in printed)
                yield from (f"{call}: changes.{key}" for key in printed["changes"][0])


def _write_inputs():
    def runs(passed):
        run = {"subject": "model", "raw_output": "an answer", "passed": passed}
        return [{"problem_id": f"p{number}"} | run for number in range(30)]

    rulings = {"accepted": True, "rejected": False, "null": None}
    logs = {"good": runs(True), "bad": runs(False), "empty": []}
    logs |= {name: [{"item_id": "i", "judge": "j", "verdict": verdict}] for name, verdict in rulings.items()}
    for name, records in logs.items():
        Path(f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    Path("cut.jsonl").write_text('{"problem_id": "q", "subj\n' + Path("good.jsonl").read_text())
    with zipfile.ZipFile("gutted.zip", "w") as bundle:
        bundle.writestr("SHA256SUMS", f"{'0' * 64}  bundle.json\n")


def metrics():
    return (f"{name} is a {metric.unit}, better {metric.better}" for name, metric in METRICS.items())


def files(folder):
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def report_fields(site):
    """Of report.json, and so of the CSV files."""
    for path in site.glob("v/*/report.json"):
        report = json.loads(path.read_bytes())
        yield from report
        yield from (f"counts.{name}" for name in report["counts"])
        for part in ("metrics", "findings", "inputs", "left_out"):
            yield from (f"{part}.{field}" for entry in report[part] for field in entry)
        yield from (f"{row['metric']} by {sorted(row['scope'])}" for row in report["metrics"])
        for name, table in report["tables"].items():
            yield from (f"tables.{name}.{column}" for column in table["columns"])


def pages(site):
    endings = (".html", ".csv", "report.json", "versions.json")
    return (name for name in files(site) if name.endswith(endings) and "release-1" not in name)


PARTS = {
    "command line": command_line,
    "exit statuses": exit_statuses,
    "settings": setting_names,
    "api": api,
    "record fields": record_fields,
    "metrics": metrics,
    "templates": lambda: files(resources.folder("templates")),
    "methodology": lambda: files(resources.folder("content")),
}
PARTS_OF_A_SITE = {"pages": pages, "report": report_fields}


def released(part):
    frozen = Path(__file__).resolve().parents[1] / "release" / "frozen"
    return {entry for path in frozen.glob("*/interface.json") for entry in json.loads(path.read_bytes())[part]}


if __name__ == "__main__":
    found = {part: list(listing()) for part, listing in PARTS.items()}
    found |= {part: list(listing(Path(sys.argv[1]))) for part, listing in PARTS_OF_A_SITE.items()}
    print(json.dumps({part: sorted(set(entries)) for part, entries in found.items()}, indent=0))
