"""Add a site's versions to the branch that GitHub Pages serves."""

import random
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.settings import Settings
from jurybox.settings.site import PublishSettings
from jurybox.site.versions import git, sums, transaction, versions
from jurybox.site.versions.shared_files import LEDGER, Reader, folder_reader, read_report, shared_files, warn_kept
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.versions import LIST_FILE, Version

ATTEMPTS = 8
SITE_LIMIT = 10**9
_MIB = 2**20
_NEAR = 0.8


@dataclass(frozen=True)
class Published:
    """What a push changed, or would change."""

    branch: str
    """Such as 'gh-pages of origin'."""
    added: tuple[str, ...]
    replaced: tuple[str, ...]
    labels: tuple[str, ...]
    """Every version on the branch, oldest first."""
    changed_files: int
    """0 when the branch was up to date."""
    size: int
    address: str | None
    """Where GitHub Pages serves the branch, when that can be told."""


class _Tree:
    """The branch's files, with the changes of the next commit laid over them."""

    def __init__(self, title: str, commit: str | None, blobs: git.Blobs) -> None:
        self.title, self._blobs = title, blobs
        self.before = git.files_of(commit)
        self.changes: dict[str, bytes | None] = {}
        self.folders = {str(parent) for name in self.before for parent in PurePosixPath(name).parents}

    def read(self, name: str) -> bytes:
        if (content := self.changes.get(name)) is not None:
            return content
        if name not in self.before:
            raise JuryboxError(f"{self.title} lacks {name}. Restore it there, or delete that version's folder.")
        return self._blobs.read(self.before[name])

    def sums(self, name: str) -> sums.Sums:
        return sums.loads(self.read(name), f"{name} on {self.title}") if name in self.before else {}

    def matches(self, name: str, sha256: str | None) -> bool:
        return name in self.before and sums.of_bytes(self._blobs.read(self.before[name])) == sha256

    def is_free(self, name: str) -> bool:
        """Writing this file would displace nothing."""
        blocked = any(str(parent) in self.before for parent in PurePosixPath(name).parents)
        return not (blocked or name in self.before or name in self.folders)

    def write(self, name: str, content: bytes) -> None:
        if not self.matches(name, sums.of_bytes(content)):
            self.changes[name] = content

    def sizes(self) -> dict[str, int]:
        kept = {name: entry.size for name, entry in self.before.items() if name not in self.changes}
        return kept | {name: len(content) for name, content in self.changes.items() if content is not None}


def publish_site(settings: Settings, *, replace: bool = False, dry_run: bool = False) -> Published:
    """Commit the site's new versions on top of the remote branch and push, again if another push gets in first."""
    site = Path(settings.site.out)
    versions.find_version(site, "latest")
    branch = git.RemoteBranch(settings.publish.remote, settings.publish.branch)
    with transaction.locked(site):
        for attempt in range(ATTEMPTS):
            parent = branch.fetch()
            with git.reading_blobs() as blobs:
                tree = _Tree(branch.title, parent, blobs)
                result = _add_site(tree, site, settings, replace, branch.url())
            if dry_run or not tree.changes or branch.push(git.commit(parent, tree.changes, _message(result)), parent):
                return result
            progress.warn(f"Another push to {branch.title} got in first. Adding to that one.")
            time.sleep(random.uniform(0, 0.2 * attempt))
    raise JuryboxError(f"Other pushes to {branch.title} got in first {ATTEMPTS} times. Publish again later.")


def _add_site(tree: _Tree, site: Path, settings: Settings, replace: bool, remote_url: str) -> Published:
    there = versions.loads(tree.read(LIST_FILE), f"{LIST_FILE} on {tree.title}") if LIST_FILE in tree.before else []
    there = [version for version in there if version.path in tree.folders]
    local = versions.read_versions(site)
    new = [version for version in local if _is_new(version, there, tree, site, replace)]
    for version in new:
        _add_version(tree, site, version)
    listed = _merged(there, new)
    if not settings.site.include_text:
        _check_text(listed, new, tree.read, site, "site.include_text is false")
    elif not versions.holds_text(read_report(local[-1], folder_reader(site))):
        # As after `build --no-text`, which leaves the versions before it in the site.
        _check_text(listed, new, tree.read, site, f"The newest version, '{local[-1].label}', leaves out text")
    if not new and local[-1].digest != listed[-1].digest:
        progress.warn(
            f"'{local[-1].label}' was published before, and the site opens on the newer '{listed[-1].label}'. "
            "To make it the newest again, build it under a new label with --version."
        )
    _add_shared_files(tree, listed, settings)
    if ".nojekyll" not in tree.before:
        tree.write(".nojekyll", b"")
    sizes = tree.sizes()
    _check_file_sizes({name: sizes[name] for name in sizes.keys() & tree.changes.keys()}, settings.publish, site)
    _warn_near_site_limit(sizes)
    old_labels = {version.label for version in there}
    return Published(
        branch=tree.title,
        added=tuple(version.label for version in new if version.label not in old_labels),
        replaced=tuple(version.label for version in new if version.label in old_labels),
        labels=tuple(version.label for version in listed),
        changed_files=len(tree.changes),
        size=sum(sizes.values()),
        address=pages_address(remote_url, tree.read("CNAME") if "CNAME" in tree.before else b""),
    )


def _is_new(version: Version, there: Sequence[Version], tree: _Tree, site: Path, replace: bool) -> bool:
    namesake = versions.labelled(there, version.label)
    if namesake is None and f"{version.path}/{SUMS_FILE}" not in tree.before:
        # CI builds into an empty site, where content that was published under a chosen label gets the default one.
        unnamed = version.label == versions.default_label(version.digest)
        return not (unnamed and any(other.digest == version.digest for other in there))
    same_bytes = tree.sums(f"{version.path}/{SUMS_FILE}") == sums.read(site / version.path / SUMS_FILE)
    if same_bytes or replace:
        return namesake is None or not same_bytes
    if namesake is None or namesake.digest != version.digest:
        raise JuryboxError(
            f"{tree.title} already has a version '{version.label}' with other content, so nothing was published. "
            f"Delete {site / version.path} and build it under another label, or overwrite the published one "
            "with --replace."
        )
    return False


def _add_version(tree: _Tree, site: Path, version: Version) -> None:
    folder = site / version.path
    sums.require_intact(folder)
    published = tree.sums(f"{version.path}/{SUMS_FILE}")
    names = [*sums.read(folder / SUMS_FILE), SUMS_FILE]
    for name in sorted(published.keys() - set(names)):
        if tree.matches(f"{version.path}/{name}", published[name]):
            tree.changes[f"{version.path}/{name}"] = None
    for name in names:
        path = f"{version.path}/{name}"
        if not (tree.is_free(path) or name in published or name == SUMS_FILE):
            raise JuryboxError(f"{tree.title} has a {path} that jurybox did not write. Use another label.")
        tree.write(path, (folder / name).read_bytes())


def _merged(there: Sequence[Version], new: Sequence[Version]) -> list[Version]:
    """Published versions keep their order. A new one goes in by date, so a slow job cannot bury a later release."""
    listed = list(there)
    earliest = 0
    for version in new:
        if versions.labelled(listed, version.label):
            listed = versions.with_version(listed, version)
            continue
        place = max([earliest, *(index + 1 for index, other in enumerate(listed) if other.date <= version.date)])
        listed.insert(place, version)
        earliest = place + 1
    return listed


def _check_text(listed: Sequence[Version], new: Sequence[Version], read: Reader, site: Path, reason: str) -> None:
    with_text = [version for version in listed if versions.holds_text(read_report(version, read))]
    if unpublished := [version for version in with_text if version in new]:
        raise JuryboxError(
            f"{reason}, but these versions were built with prompts and outputs, so nothing was "
            f"published: {', '.join(version.label for version in unpublished)}. "
            f"Delete their folders from {site / 'v'} and build again."
        )
    if with_text:
        progress.warn(
            f"{reason}, but these versions were published with prompts and outputs, and still "
            f"show them: {', '.join(version.label for version in with_text)}. See docs/publishing.md to remove them."
        )


def _add_shared_files(tree: _Tree, listed: Sequence[Version], settings: Settings) -> None:
    before = tree.sums(LEDGER)
    after = {}
    for name, content in shared_files(listed, tree.read, settings):
        after[name] = sums.of_bytes(content)
        if tree.matches(name, after[name]):
            continue
        if tree.is_free(name) or name == LIST_FILE or tree.matches(name, before.get(name)):
            tree.changes[name] = content
        else:
            warn_kept(f"{name} on {tree.title}")
    for name in sorted(before.keys() - after.keys()):
        if tree.matches(name, before[name]):
            tree.changes[name] = None
    tree.write(LEDGER, sums.dumps(after))


def _check_file_sizes(pushed: Mapping[str, int], settings: PublishSettings, site: Path) -> None:
    # A version's file comes before its copy under latest/, since the version is what has to change.
    name = max(pushed, key=lambda name: (pushed[name], name), default=None)
    if name is None or pushed[name] <= _NEAR * settings.largest_file_mib * _MIB:
        return
    size = f"{name} takes {pushed[name] / _MIB:,.1f} MiB"
    if pushed[name] > settings.largest_file_mib * _MIB:
        raise JuryboxError(
            f"{size}, over the limit of {settings.largest_file_mib:,} MiB, so nothing was published. GitHub refuses "
            f"files over 100 MiB. Delete that version's folder from {site / 'v'} and build it again with fewer slices "
            "or subjects, or a lower consistency.full_slices. For another host, raise publish.largest_file_mib."
        )
    progress.warn(f"{size}, near the limit of {settings.largest_file_mib:,} MiB.")


def _warn_near_site_limit(sizes: Mapping[str, int]) -> None:
    if (total := sum(sizes.values())) > _NEAR * SITE_LIMIT:
        progress.warn(
            f"The published site takes {total / 1e6:,.0f} MB, and GitHub Pages allows {SITE_LIMIT / 1e6:,.0f} MB. "
            "Delete old versions from the branch, or set site.include_text = false."
        )


def _message(result: Published) -> str:
    labels = result.added + result.replaced
    return f"Publish {', '.join(labels)}\n" if labels else "Refresh the pages around the versions\n"


def pages_address(remote_url: str, cname: bytes) -> str | None:
    """Where GitHub Pages serves the site, from its CNAME file or its remote; None for another host."""
    if domain := cname.decode(errors="replace").split():
        return f"https://{domain[0]}/"
    match = re.search(r"[/@]github\.com[:/]([\w-]+)/([\w.-]+?)(\.git)?/?$", remote_url)
    if match is None:
        return None
    host = f"{match[1].lower()}.github.io"
    return f"https://{host}/" if match[2].lower() == host else f"https://{host}/{match[2]}/"
