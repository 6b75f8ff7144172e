"""What keeps users' text and keys off the published branch unless they ask for it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jurybox.credentials import find_credentials
from jurybox.errors import JuryboxError
from jurybox.report.evidence import Stored
from jurybox.report.model import Report
from jurybox.report.store import is_text
from jurybox.settings import Settings
from jurybox.site.versions import sums, versions
from jurybox.site.versions.shared_files import Reader, folder_reader, names_in, read_report, stored_by, with_evidence
from jurybox.site.versions.stored_files import STORED_FILE
from jurybox.site.versions.versions import Version

_SENTENCE = re.compile(r"\n|[。？]|\S \S+ \S+[.?!]\W?$|(?<!\S)(?:\S++ ){20}")
_FIELD_OF_TEXT = re.compile(r"(?:prompt|problem|question|input|instruction|query|text)$", re.IGNORECASE)


def text_files(version: Version, read: Reader) -> list[str]:
    """The files in `text/` that the version's pages load, whether or not the site has them."""
    return list(filter(is_text, stored_by(version, read)))


def pages_hold_text(version: Version, read: Reader) -> bool:
    """Whether an earlier release built it with text, which then cannot be left out."""
    if STORED_FILE in names_in(version, read):
        return False
    report = with_evidence(version, read)
    stored = Stored.of(report)
    return versions.holds_text(report) and (stored is None or stored.may_hold_text())


def require_ids_without_text(report: Report, label: str) -> None:
    """Refuse a report whose ids are the prompts themselves, since every page and table shows ids."""
    mapped = report.settings.get("input", {}).get("fields", {})
    are_mapped = any(_FIELD_OF_TEXT.search(str(mapped.get(field))) for field in ("problem_id", "item_id"))
    for name in _ids(report.outcomes):
        if _SENTENCE.search(name) or (are_mapped and " " in name):
            raise JuryboxError(
                f"The ids of '{label}' look like prompts, such as {name[:60]!r}, and ids cannot be left out, so "
                "nothing was sent. Give the records short ids, or --map prompt=NAME in place of an id, and build that "
                "version again with --replace. To make its text public, give --with-text."
            )


def _ids(outcomes: object) -> Iterator[str]:
    for key, value in outcomes.items() if isinstance(outcomes, dict) else ():
        if key in ("problems", "problem_id", "ids") and isinstance(value, list):
            yield from map(str, value)
        yield from _ids(value)


def check_consent(site: Path, new: Sequence[Version], sending: Sequence[Version], settings: Settings) -> None:
    """Refuse to push text that was not asked for, or a credential.

    `new` are the site's versions that the branch lacks, and `sending` those whose stored text would be pushed.
    """
    read = folder_reader(site)
    inseparable = [version for version in new if pages_hold_text(version, read)]
    if inseparable and not settings.publish.with_text:
        raise JuryboxError(
            "An earlier jurybox built these versions with prompts and replies in their pages, so nothing was "
            f"published: {_labels(inseparable)}. Build them again with --replace, which keeps the text apart, or "
            f"delete their folders from {site / 'v'}. To make their text public, give --with-text."
        )
    newest = versions.read_versions(site)[-1]
    if (with_text := [*inseparable, *sending]) and (reason := _why_text_is_off(newest, read, settings)):
        raise JuryboxError(
            f"{reason}, but these versions were built with prompts and replies, so nothing was published: "
            f"{_labels(with_text)}. Publish without text, or delete their folders from {site / 'v'}."
        )
    for version in new:
        if not settings.publish.with_text:
            require_ids_without_text(read_report(version, read), version.label)
        if STORED_FILE not in names_in(version, read):
            _check_unmasked(site / version.path)


def _why_text_is_off(newest: Version, read: Reader, settings: Settings) -> str | None:
    if not settings.site.include_text:
        return "site.include_text is false"
    # As after `build --no-text`, which leaves the versions before it in the site.
    is_without = not versions.holds_text(read_report(newest, read))
    return f"The newest version, '{newest.label}', leaves out text" if is_without else None


def _check_unmasked(folder: Path) -> None:
    """Earlier releases masked nothing."""
    for name in sums.read(folder / sums.SUMS_FILE):
        if name.endswith((".html", ".js", ".json", ".csv")) and not name.startswith("assets/"):
            for found in find_credentials((folder / name).read_text("utf-8", "replace")):
                raise JuryboxError(
                    f"{folder / name} holds a credential ({found.kind}), so nothing was published. "
                    "Build that version again with --replace, which masks it."
                )


def _labels(listed: Sequence[Version]) -> str:
    return ", ".join(version.label for version in listed)
