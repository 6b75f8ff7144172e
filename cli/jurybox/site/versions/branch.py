"""The published branch as a tree of files, with the changes of the next commit laid over it."""

from collections.abc import Callable
from pathlib import PurePosixPath

from jurybox.errors import JuryboxError
from jurybox.site.versions import git, sums


class NotOnBranch(JuryboxError, FileNotFoundError):
    """A file that the branch lacks, as it may lack a version's text."""


class Tree:
    """The branch's files. `changes` holds what the next commit writes, and None for what it deletes."""

    def __init__(self, title: str, commit: str | None, read_blob: Callable[[git.Entry], bytes]) -> None:
        self.title, self._read_blob = title, read_blob
        self.before = git.files_of(commit)
        self.changes: dict[str, bytes | None] = {}
        self.folders = {str(parent) for name in self.before for parent in PurePosixPath(name).parents}

    def has(self, name: str) -> bool:
        """Whether the next commit has this file."""
        return self.changes[name] is not None if name in self.changes else name in self.before

    def read(self, name: str) -> bytes:
        """The file as the next commit has it."""
        if not self.has(name):
            raise NotOnBranch(f"{self.title} lacks {name}. Restore it there, or delete that version's folder.")
        content = self.changes.get(name)
        return self._read_blob(self.before[name]) if content is None else content

    def sums(self, name: str) -> sums.Sums:
        """The sums that this file lists; none when there is no such file."""
        return sums.loads(self.read(name), f"{name} on {self.title}") if self.has(name) else {}

    def matches(self, name: str, sha256: str | None) -> bool:
        """Whether the branch already has this file, with this sum."""
        return name in self.before and sums.of_bytes(self._read_blob(self.before[name])) == sha256

    def is_free(self, name: str) -> bool:
        """Whether writing this file would displace nothing."""
        blocked = any(str(parent) in self.before for parent in PurePosixPath(name).parents)
        return not (blocked or name in self.before or name in self.folders)

    def write(self, name: str, content: bytes) -> None:
        """Have the next commit hold this content."""
        if not self.matches(name, sums.of_bytes(content)):
            self.changes[name] = content

    def sizes(self) -> dict[str, int]:
        """The bytes in each file of the next commit."""
        kept = {name: entry.size for name, entry in self.before.items() if name not in self.changes}
        return kept | {name: len(content) for name, content in self.changes.items() if content is not None}
