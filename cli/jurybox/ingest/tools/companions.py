"""Files that hold no runs, and go with one that does: a model's name, a setup, or grades kept apart from the answers.

Selection fetches them for the files that need them, and passes over those that none needs. A reader then finds them
by name alone, as it must in a bundle.
"""

import glob
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from jurybox.ingest.containers import Entries
from jurybox.ingest.containers.streams import unpacked_name
from jurybox.ingest.joining.sink import FileSink

_KEPT = "companions"


@dataclass(frozen=True)
class Companions:
    """Where the files lie that go with a log."""

    paths: Callable[[str], Iterable[str]] = lambda path: ()
    """From the log's path, the best first. Only the last part of each is a pattern, as for `glob`."""
    folders: Callable[[str], int] = lambda path: 0
    """How many of the folders at the end of the log's path tell something, and so belong to its name."""

    @classmethod
    def in_folder(cls, *names: str) -> "Companions":
        """Files of these names beside the log, in a folder that is named after the run."""
        return cls(lambda path: [sibling(path, glob.escape(name)) for name in names], lambda path: 1)

    def content(self, file: FileSink, shape: type[Any] = object) -> Any:
        """What was kept of the file's best companion of this type, or None."""
        for path in self.paths(file.name):
            folder, _, pattern = path.rpartition("/")
            kept = file.shared.get((_KEPT, folder), {})
            for name in matching(pattern, kept):
                if isinstance(kept[name], shape):
                    return kept[name]
        return None


def sibling(path: str, name: str) -> str:
    """The path of `name` in the same folder."""
    return "".join(path.rpartition("/")[:2]) + name


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The names that fit, packed or not, in order."""
    return sorted(name for name in names if fnmatchcase(unpacked_name(name), pattern))


def keep_companion(keep: Callable[[Entries], Any], entries: Entries, file: FileSink) -> None:
    """Read a companion, for `Companions.content`."""
    folder, _, name = file.name.rpartition("/")
    file.shared.setdefault((_KEPT, folder), {})[name] = keep(entries)
    file.note("Holds no runs. It is read with the file that does.")
