"""Read and extend a remote branch through git's plumbing, which touches no working tree, index or local branch."""

import os
import re
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from jurybox.errors import JuryboxError

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def without_credentials(text: str) -> str:
    """The text with user names and passwords taken out of its URLs."""
    return _CREDENTIALS.sub("", text)


def _attempt(*arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise JuryboxError("Publishing needs git, which is not on PATH. Install git.") from None


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    lines = without_credentials(result.stderr.decode(errors="replace")).splitlines()
    return "".join(f"\n  git: {line}" for line in lines if line.strip())


def _git(*arguments: str, stdin: bytes = b"", failure: str = "A git command failed.") -> bytes:
    result = _attempt(*arguments, stdin=stdin)
    if result.returncode:
        raise JuryboxError(failure + _complaint(result))
    return result.stdout


@dataclass(frozen=True)
class Entry:
    """A file in a commit."""

    blob: str
    size: int


def files_of(commit: str | None) -> dict[str, Entry]:
    """Every file of a commit, by path. No commit has none."""
    listing = _git("ls-tree", "-r", "-l", "-z", "--full-tree", commit) if commit else b""
    files = {}
    for line in listing.split(b"\0")[:-1]:
        details, _, path = line.partition(b"\t")
        _, _, blob, size = details.decode().split()
        files[path.decode(errors="surrogateescape")] = Entry(blob, int(size) if size.isdigit() else 0)
    return files


@contextmanager
def reading_blobs() -> Iterator[Callable[[Entry], bytes]]:
    """A reader of the repository's files for the length of the block, with one git process however many are read."""

    def read(entry: Entry) -> bytes:
        assert process.stdin is not None and process.stdout is not None
        process.stdin.write(f"{entry.blob}\n".encode())
        process.stdin.flush()
        header = process.stdout.readline().split()
        if len(header) != 3:
            raise JuryboxError(f"git cannot read the object {entry.blob}. Try again from a fresh clone.")
        return process.stdout.read(int(header[2]) + 1)[:-1]

    with subprocess.Popen(["git", "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield read


class RemoteBranch:
    """A branch of a remote of the repository in the current folder, whose settings and credentials apply."""

    def __init__(self, remote: str, name: str) -> None:
        self._remote, self._ref = remote, f"refs/heads/{name}"
        self.title = f"{name} of {without_credentials(remote)}"
        _git("rev-parse", "--git-dir", failure="This folder is not in a git repository. Publish from inside a clone.")
        if _attempt("check-ref-format", self._ref).returncode or name.startswith("-"):
            raise JuryboxError(f"{name!r} cannot name a git branch. Choose another with --branch.")
        if not remote or remote.startswith("-"):
            raise JuryboxError(f"{remote!r} cannot name a git remote. Choose another with --remote.")

    def url(self) -> str:
        """The remote's address."""
        return _git("ls-remote", "--get-url", self._remote).decode(errors="replace").strip()

    def tip(self) -> str | None:
        """The branch's newest commit; None only when the remote answers that it has no such branch."""
        failure = (
            f"Cannot read the remote '{without_credentials(self._remote)}'. "
            "Check `git remote -v` and your access, or choose another with --remote."
        )
        listing = _git("ls-remote", self._remote, self._ref, failure=failure).decode(errors="replace")
        return next((line.split("\t")[0] for line in listing.splitlines() if line.split("\t")[1] == self._ref), None)

    def fetch(self) -> str | None:
        """The branch's newest commit, now in this repository."""
        if self.tip() is None:
            return None
        with _scratch_ref() as ref:
            options = "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap="
            _git("fetch", *options, self._remote, f"{self._ref}:{ref}", failure=f"Cannot fetch {self.title}.")
            return _git("rev-parse", ref).decode().strip()

    def push(self, commit: str, parent: str | None) -> bool:
        """Push without force. False when the branch has moved on from `parent`."""
        result = _attempt("push", "--no-follow-tags", "--recurse-submodules=no", self._remote, f"{commit}:{self._ref}")
        if result.returncode and self.tip() == parent:
            raise JuryboxError(
                f"The push to {self.title} was refused, so nothing was published. Check that you may write to it; "
                f"a GitHub workflow needs `permissions: contents: write`.{_complaint(result)}"
            )
        return result.returncode == 0


def commit(parent: str | None, changes: Mapping[str, bytes | None], message: str) -> str:
    """A commit on no branch that writes these files over `parent`'s, byte for byte. None deletes."""

    def data(content: bytes) -> bytes:
        return b"data %d\n%s\n" % (len(content), content)

    with _scratch_ref() as ref:
        stream = [b"commit %s\ncommitter %s\n" % (ref.encode(), _identity()), data(message.encode())]
        if parent:
            stream.append(f"from {parent}\n".encode())
        for path, content in changes.items():
            name = os.fsencode(path)
            stream += [b"D %s\n" % name] if content is None else [b"M 100644 inline %s\n" % name, data(content)]
        _git("fast-import", "--quiet", stdin=b"".join(stream), failure="Cannot write the commit.")
        return _git("rev-parse", ref).decode().strip()


def _identity() -> bytes:
    """A fresh clone in CI has no user name."""
    known = _attempt("var", "GIT_COMMITTER_IDENT")
    return known.stdout.strip() if known.returncode == 0 else b"jurybox <jurybox@localhost> %d +0000" % time.time()


@contextmanager
def _scratch_ref() -> Iterator[str]:
    ref = f"refs/jurybox/{uuid.uuid4().hex}"
    try:
        yield ref
    finally:
        _attempt("update-ref", "-d", ref)
