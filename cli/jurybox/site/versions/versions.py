"""`versions.json`, the list of a site's versions, and the rules for their labels."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import msgspec

from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.report.model import Report
from jurybox.report.storage import UNREADABLE, Header, parse

FORMAT = 1
LIST_FILE = "versions.json"

# A label is a folder's name and part of a URL on every system, so it takes only what all of them allow.
_LABEL = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._+-]{0,78}[A-Za-z0-9_+-])?")
_RESERVED = re.compile(r"latest|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_COMMIT = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{7,64}")


class Version(msgspec.Struct, frozen=True):
    """One entry of `versions.json`."""

    label: str
    date: str
    """When it was built, in UTC, as 2026-01-31T12:00:00Z."""
    digest: str

    @property
    def day(self) -> str:
        return self.date[:10]

    @property
    def name(self) -> str:
        """As readers see it: its label, or its date and a few digits where the label is a hash."""
        digits, dash, number = self.label.partition("-")
        is_hash = digits == default_label(self.digest) or _COMMIT.fullmatch(self.label)
        return f"{self.day} ({digits[:7]}{dash}{number})" if is_hash else self.label

    @property
    def path(self) -> str:
        """Its folder, from the site's root."""
        return f"v/{self.label}"


class _Listing(Header, frozen=True):
    versions: list[Version]


def check_label(label: str) -> None:
    """Refuse a label that cannot name a folder on every system."""
    if not _LABEL.fullmatch(label):
        raise JuryboxError(
            f"{label!r} cannot label a version. Use up to 80 ASCII letters, digits and . _ + -, "
            "starting with a letter or digit and not ending with a dot, such as v1.2 or 2026-01-31."
        )
    if _RESERVED.fullmatch(label):
        raise JuryboxError(f"{label!r} cannot label a version: the name is reserved. Choose another label.")


def default_label(digest: str) -> str:
    """The label of a version that was given none."""
    return digest[:12]


def holds_text(report: Report) -> bool:
    """Whether the pages of the report's version may show prompts, outputs and rationales."""
    site = report.settings.get("site")
    return not (isinstance(site, dict) and site.get("include_text") is False)


def labelled(versions: Sequence[Version], label: str) -> Version | None:
    """The version with this label. Labels that differ only in case would share a folder on some systems."""
    for version in versions:
        if version.label == label:
            return version
        if version.label.lower() == label.lower():
            raise JuryboxError(
                f"The label '{label}' differs only in case from the version '{version.label}', "
                "and some file systems cannot tell them apart. Choose another label."
            )
    return None


def with_version(versions: Sequence[Version], new: Version) -> list[Version]:
    """The list with `new` in it: last if its label is new, else in the place of the one it replaces."""
    if labelled(versions, new.label) is None:
        return [*versions, new]
    return [new if version.label == new.label else version for version in versions]


def as_newest(versions: Sequence[Version], new: Version) -> list[Version]:
    """The list with `new` at its end, and no other of its label."""
    return [*(version for version in versions if version.label != new.label), new]


def returning(versions: Sequence[Version], new: Version) -> Version:
    """An unnamed version of data that has come back to an earlier state, under a label that is still free."""
    labels = (f"{default_label(new.digest)}-{number}" for number in count(2))
    return Version(next(label for label in labels if not labelled(versions, label)), new.date, new.digest)


def now() -> str:
    """The date of a version built at this moment, or at SOURCE_DATE_EPOCH."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise JuryboxError(
            f"SOURCE_DATE_EPOCH is {epoch!r}. Set it to whole seconds since 1970, or unset it."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def dumps(versions: Sequence[Version]) -> bytes:
    """The content of `versions.json`."""
    listing = _Listing(FORMAT, __version__, list(versions))
    return msgspec.json.format(msgspec.json.encode(listing)) + b"\n"


def loads(content: bytes, source: str) -> list[Version]:
    """The versions that a `versions.json` lists, oldest first."""
    try:
        versions = msgspec.convert(parse(content, FORMAT, f"{source}: this site"), _Listing).versions
        if not all(_LABEL.fullmatch(version.label) for version in versions):
            raise ValueError("a label is not valid")
        if len({version.label.lower() for version in versions}) < len(versions):
            raise ValueError("a label is listed twice")
    except UNREADABLE as error:
        raise JuryboxError(
            f"{source}: not a jurybox list of versions ({error}). "
            "Restore it if it was edited; if it belongs to another tool, keep the site somewhere else."
        ) from None
    return versions


def read_versions(site: Path) -> list[Version]:
    """The site's versions, oldest first. Deleting a version's folder takes it off the list."""
    path = site / LIST_FILE
    if not path.exists():
        return []
    return [version for version in loads(path.read_bytes(), str(path)) if (site / version.path).is_dir()]


def find_version(site: Path, label: str) -> Version:
    """The version with this label, or the newest for 'latest'."""
    versions = read_versions(site)
    if not versions:
        raise JuryboxError(f"{site}: no versions here. Run `jurybox build` first, or name the site with --site.")
    found = versions[-1] if label == "latest" else next((each for each in versions if each.label == label), None)
    if found is None:
        labels = ", ".join(version.label for version in reversed(versions[-10:]))
        raise JuryboxError(f"{site}: no version is labelled '{label}'. The newest are: {labels}.")
    return found
