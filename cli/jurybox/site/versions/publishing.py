"""Add a site's versions to the branch that GitHub Pages serves."""

import random
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jurybox import progress
from jurybox.errors import JuryboxError
from jurybox.formatting import counted
from jurybox.report.store import is_stored, is_text
from jurybox.settings import Settings
from jurybox.settings.site import PublishSettings
from jurybox.site.versions import git, stored_files, sums, transaction, versions
from jurybox.site.versions.branch import Tree
from jurybox.site.versions.consent import check_consent, pages_hold_text, text_files
from jurybox.site.versions.shared_files import LEDGER, folder_reader, shared_files, stored_by, warn_kept
from jurybox.site.versions.stored_files import STORED_FILE
from jurybox.site.versions.sums import SUMS_FILE
from jurybox.site.versions.versions import LIST_FILE, Version

ATTEMPTS = 8
SITE_LIMIT = 10**9
_MIB = 2**20
_NEAR = 0.8
_FEW_VERSIONS = 50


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
    text_added: tuple[str, ...]
    """The versions whose text this push makes public."""
    text_at_home: tuple[str, ...]
    """The site's versions that the branch holds without their text."""
    text_public: tuple[str, ...]
    """The versions on the branch that showed their text before this push."""


def publish_site(settings: Settings, *, replace: bool = False, dry_run: bool = False) -> Published:
    """Commit the site's new versions on top of the remote branch and push, again if another push gets in first."""
    site = Path(settings.site.out)
    versions.find_version(site, "latest")
    branch = git.RemoteBranch(settings.publish.remote, settings.publish.branch)
    with transaction.locked(site):
        for attempt in range(ATTEMPTS):
            parent = branch.fetch()
            with git.reading_blobs() as read_blob:
                tree = Tree(branch.title, parent, read_blob)
                result = _add_site(tree, site, settings, replace, branch.url())
            if dry_run or not tree.changes or branch.push(git.commit(parent, tree.changes, _message(result)), parent):
                return result
            progress.warn(f"Another push to {branch.title} got in first. Adding to that one.")
            time.sleep(random.uniform(0, 0.2 * attempt))
    raise JuryboxError(f"Other pushes to {branch.title} got in first {ATTEMPTS} times. Publish again later.")


def _add_site(tree: Tree, site: Path, settings: Settings, replace: bool, remote_url: str) -> Published:
    there = versions.loads(tree.read(LIST_FILE), f"{LIST_FILE} on {tree.title}") if LIST_FILE in tree.before else []
    there = [version for version in there if version.path in tree.folders]
    local = versions.read_versions(site)
    new = [version for version in local if _is_new(version, there, tree, site, replace)]
    public = [version for version in there if version not in new and _shows_text(tree, version)]
    for version in new:
        _add_version(tree, site / version.path, version)
    listed = _with_return(tree, site, _merged(there, new), local[-1], new)
    added = [version for version in listed if version.label not in {each.label for each in there}]
    at_home = {version: names for version in listed if (names := _text_at_home(tree, site, version))}
    sending = list(at_home) if settings.publish.with_text else []
    check_consent(site, new, sending, settings)
    for name in (name for version in sending for name in at_home[version]):
        tree.write(name, (site / name).read_bytes())
    _add_shared_files(tree, listed, settings)
    _remove_unused(tree)
    if ".nojekyll" not in tree.before:
        tree.write(".nojekyll", b"")
    sizes = tree.sizes()
    _check_file_sizes({name: sizes[name] for name in sizes.keys() & tree.changes.keys()}, settings.publish, site)
    _say_how_many_fit(tree, listed, sizes)
    inseparable = [version for version in new if pages_hold_text(version, folder_reader(site))]
    return Published(
        branch=tree.title,
        added=tuple(version.label for version in added),
        replaced=tuple(version.label for version in new if version not in added),
        labels=tuple(version.label for version in listed),
        changed_files=len(tree.changes),
        size=sum(sizes.values()),
        address=pages_address(remote_url, tree.read("CNAME") if "CNAME" in tree.before else b""),
        text_added=tuple(version.label for version in (*inseparable, *sending)),
        text_at_home=tuple(version.label for version in at_home if version not in sending),
        text_public=tuple(version.label for version in public),
    )


def _is_new(version: Version, there: Sequence[Version], tree: Tree, site: Path, replace: bool) -> bool:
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


def _add_version(tree: Tree, folder: Path, version: Version) -> None:
    """Add the files of the version in this folder, but none of its text."""
    stored_files.require_intact(folder)
    for name in stored_files.needed_by(folder):
        if not is_text(name):
            tree.write(name, (stored_files.site_of(folder) / name).read_bytes())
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


def _with_return(
    tree: Tree, site: Path, listed: list[Version], built: Version, new: Sequence[Version]
) -> list[Version]:
    """Make the site's newest the branch's too, if it was built later from data that the branch had before."""
    if built in new or built.digest == listed[-1].digest or built.date < listed[-1].date:
        return listed
    if built.label.startswith(versions.default_label(built.digest)):
        _add_version(tree, site / built.path, again := versions.returning(listed, built))
        return [*listed, again]
    return versions.as_newest(listed, built)


def _shows_text(tree: Tree, version: Version) -> bool:
    names = text_files(version, tree.read)
    return all(map(tree.has, names)) if names else pages_hold_text(version, tree.read)


def _text_at_home(tree: Tree, site: Path, version: Version) -> list[str]:
    """The files of the version's text that the branch lacks and the site has. An earlier push may have left them."""
    lacking = {name: sha256 for name, sha256 in stored_by(version, tree.read).items() if not tree.has(name)}
    return [name for name, sha256 in lacking.items() if is_text(name) and sums.matches(site / name, sha256)]


def _remove_unused(tree: Tree) -> None:
    """A version that was deleted from the branch, or replaced, takes its text with it."""
    lists = [LEDGER, *(name for name in tree.sizes() if name.startswith("v/") and name.endswith(f"/{STORED_FILE}"))]
    for name in stored_files.unused(tree.before, (name for path in lists for name in tree.sums(path)), tree.read):
        tree.changes[name] = None


def _add_shared_files(tree: Tree, listed: Sequence[Version], settings: Settings) -> None:
    before = tree.sums(LEDGER)
    after = {}
    for name, content in shared_files(listed, tree.read, tree.has, settings):
        after[name] = sums.of_bytes(content)
        if tree.matches(name, after[name]):
            continue
        if tree.is_free(name) or name == LIST_FILE or tree.matches(name, before.get(name)):
            tree.changes[name] = content
        else:
            warn_kept(f"{name} on {tree.title}")
    for name in sorted(before.keys() - after.keys()):
        if not is_stored(name) and tree.matches(name, before[name]):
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
            "or models. For another host, raise publish.largest_file_mib."
        )
    progress.warn(f"{size}, near the limit of {settings.largest_file_mib:,} MiB.")


def _say_how_many_fit(tree: Tree, listed: Sequence[Version], sizes: Mapping[str, int]) -> None:
    """A further version is taken to cost what the newest did: its folder, its changes, and what it alone stores."""
    *earlier, newest = listed
    own = stored_by(newest, tree.read).keys() - {name for version in earlier for name in stored_by(version, tree.read)}
    starts = f"{newest.path}/", f"changes/{newest.label}."
    each = sum(size for name, size in sizes.items() if name in own or name.startswith(starts))
    total = sum(sizes.values())
    if (more := max(SITE_LIMIT - total, 0) // each) < _FEW_VERSIONS:
        progress.warn(
            f"There is room for about {counted(more, 'more version')} like '{newest.label}' ({each / 1e6:,.1f} MB): "
            f"the site takes {total / 1e6:,.0f} MB, and GitHub Pages allows {SITE_LIMIT / 1e6:,.0f} MB. "
            "To make room, delete old versions from the branch, or lower site.evidence_mb."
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
