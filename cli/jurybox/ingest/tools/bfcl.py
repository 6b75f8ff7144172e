"""The Berkeley Function Calling Leaderboard. A result file has every answer, and its score file only the failures."""

import glob
import re
from typing import Any

from msgspec import Struct

from jurybox.ingest.containers import Entries, jsontext
from jurybox.ingest.containers.streams import unpacked_name
from jurybox.ingest.faults import Unreadable
from jurybox.ingest.joining.sink import FileSink
from jurybox.ingest.tools.companions import Companions, sibling
from jurybox.ingest.tools.tool import Tool, companion, expect, only, within

NAME = "BFCL"
_ID = re.compile(
    r"(?P<category>(exec_|live_)?(simple|multiple|parallel|(ir)?relevance|java|javascript|rest|sql|multi_turn"
    r"|web_search|memory|format_sensitivity)[a-z_]*)_\d.*"
)
_PATH = re.compile(
    r"(?P<top>(.*/)?)(?P<tree>result|score)/(?P<below>(?P<model>[^/]+)/((non_live|live|multi_turn|agentic"
    r"|format_sensitivity)/([^/]+/){0,2})?)[^/]+"
)
"""Since v4, a model's folder has one for each group of categories."""
_FAILED_CALL = "Error during inference"
_OF_A_RESULT = frozenset(
    {"id", "result", "input_token_count", "output_token_count", "latency", "inference_log", "reasoning_content"}
    | {"traceback"}
)


class _Result(Struct):
    id: str
    result: Any


class _Scores(Struct):
    correct_count: int
    total_count: int
    failed: set[str] = set()


def _others(path: str) -> list[str]:
    """The score file of a result file and the reverse, in the other tree or else in the same folder."""
    swap = {"result": "score", "score": "result"}
    name = unpacked_name(path.rpartition("/")[2])
    other, swapped = re.subn(r"(result|score)(?=\.json$)", lambda found: swap[found[0]], glob.escape(name))
    match = _PATH.fullmatch(path)
    in_tree = [f"{match['top']}{swap[match['tree']]}/{match['below']}{other}"] if match else []
    return [*in_tree, sibling(path, other)] if swapped else []


def _folders(path: str) -> int:
    match = _PATH.fullmatch(path)
    return 1 + match["below"].count("/") if match else 1


_OTHER = Companions(_others, _folders)


def _scores(entries: Entries) -> _Scores:
    scores = only(entries, _Scores, NAME)
    # In v3 a failure's own `id` may be its position, from 1.
    ids = (within(failure, "prompt", "id") or within(failure, "id") for _, failure in entries)
    scores.failed = set(map(str, ids))
    return scores


def _read(entries: Entries, file: FileSink) -> None:
    results = []
    for line, written in entries:
        with file.entry(line):
            results.append((line, expect(written, _Result, NAME)))
    # The turns that fill an agent's memory are no problems.
    results = [(line, result) for line, result in results if "_prereq_" not in result.id]
    scores: _Scores | None = _OTHER.content(file, _Scores)
    if scores is None:
        file.note("No score file was found for it, so its runs are ungraded. `bfcl evaluate` writes one.", warn=True)
    else:
        _check_fit(scores, {result.id for _, result in results})
    match = _PATH.fullmatch(file.name)
    subject = match["model"] if match else file.normaliser.unnamed_subject()
    for line, result in results:
        with file.entry(line) as records:
            category = _ID.fullmatch(result.id)
            answer = result.result if isinstance(result.result, str) else jsontext.sorted_text(result.result)
            run = {"problem_id": result.id, "task": category and category["category"], "subject": subject}
            passed = None if scores is None else result.id not in scores.failed
            records.append(
                ("run", run | {"passed": passed, "error" if answer.startswith(_FAILED_CALL) else "raw_output": answer})
            )


def _check_fit(scores: _Scores, ids: set[str]) -> None:
    """An answer passes by not being listed, so the two files must be of one evaluation, and whole."""
    passed = len(ids - scores.failed)
    if (passed, len(ids)) != (scores.correct_count, scores.total_count):
        stated = f"its score file says that {scores.correct_count:,} of {scores.total_count:,} passed"
        raise Unreadable(f"{stated}, but its list leaves {passed:,} of {len(ids):,}", "Run `bfcl evaluate` again.")


def _is_result(first: dict[str, Any]) -> bool:
    return {"id", "result"} <= first.keys() <= _OF_A_RESULT and _ID.fullmatch(str(first["id"])) is not None


TOOLS = (
    Tool(f"{NAME} results", _is_result, _read, companions=_OTHER),
    companion(
        f"{NAME} scores",
        lambda first: {"accuracy", "correct_count", "total_count"} <= first.keys() and "id" not in first,
        "It lists only the failures. Give the folder that holds both result/ and score/.",
        keep=_scores,
        companions=_OTHER,
    ),
)
