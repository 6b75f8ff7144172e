"""SWE-bench's evaluation report, which lists instances by their outcome. Only its file's name tells the system."""

from msgspec import Struct

from jurybox.ingest.containers import Entries
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.tool import Tool, expect, has_keys, leave_out

NAME = "SWE-bench"


class _Report(Struct):
    resolved_ids: set[str]
    unresolved_ids: set[str]
    empty_patch_ids: set[str] = set()
    error_ids: set[str] = set()
    incomplete_ids: set[str] = set()


def _read(entries: Entries, file: FileSink) -> None:
    subject = file.normaliser.unnamed_subject()
    for line, written in entries:
        report = expect(written, _Report, NAME)
        # `submitted_ids` also holds predictions for instances outside the data set, which the harness does not count.
        submitted = report.resolved_ids | report.unresolved_ids | report.empty_patch_ids | report.error_ids
        for instance in sorted(submitted):
            with file.entry(line, instance) as records:
                about = {"problem_id": instance, "task": NAME, "slice": instance.partition("__")[0]}
                records.append(("run", about | {"subject": subject, "passed": instance in report.resolved_ids}))
        leave_out("instance", sorted(report.incomplete_ids), "for which nothing was submitted", file)
    file.note("Each submitted instance is a run. An empty patch, or one whose tests could not be run, is unresolved.")


TOOL = Tool(f"{NAME} report", has_keys("submitted_ids", "resolved_ids", "unresolved_ids"), _read)
