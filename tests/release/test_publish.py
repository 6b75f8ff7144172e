import re
import shutil
from pathlib import Path

import pytest

from jurybox.site.versions import git as plumbing
from jurybox.site.versions import publishing
from support import jurybox
from support.browsing import served, visiting
from support.sites import build, contents, git, labels

pytestmark = pytest.mark.usefixtures("no_git_identity")


@pytest.fixture
def remote(tmp_path, no_git_identity):
    """A bare repository with two commits on main."""
    bare, seed = tmp_path / "remote.git", tmp_path / "seed"
    git("init", "--bare", bare)
    git("init", seed)
    (seed / ".gitattributes").write_text("* text eol=crlf\n")
    git("add", ".", folder=seed)
    for message in ("One", "Two"):
        git("commit", "--allow-empty", "-m", message, folder=seed)
    git("push", bare, "main", folder=seed)
    return bare


@pytest.fixture
def enter_clone(remote, tmp_path_factory, monkeypatch):
    def enter():
        folder = tmp_path_factory.mktemp("clone")
        git("clone", "--depth=1", remote.as_uri(), folder)
        monkeypatch.chdir(folder)
        return folder

    return enter


@pytest.fixture
def branch(remote, tmp_path_factory):
    def check_out():
        folder = tmp_path_factory.mktemp("host") / "project"
        git("clone", "--branch=gh-pages", remote, folder)
        return folder

    return check_out


def release(seed, label, *options):
    build(seed, "--version", label)
    return jurybox("publish", *options)


def test_two_clones_publish_and_the_branch_shows_both_versions_and_their_diff(enter_clone, branch, browser):
    for seed, label in enumerate(["v1", "v2"]):
        enter_clone()
        assert release(seed, label).exit_code == 0
    with served(branch().parent) as host, visiting(browser) as visit:
        page = visit.page
        page.goto(f"{host}/project/")
        page.wait_for_url("**/project/v/v2/index.html")
        page.select_option("#versions select", "v1")
        page.wait_for_url("**/project/v/v1/index.html")
        assert "A newer version exists: v2" in page.inner_text("#version-notice")
        page.click("#versions a")
        page.wait_for_url("**/project/history.html")
        page.click("a[href$='changes/v2.html']")
        page.wait_for_url("**/project/changes/v2.html")
        visit.open(page.url)
        assert "Pass rate" in page.inner_text("main")
        assert any(visit.marks().values())
        assert visit.problems == []


@pytest.mark.usefixtures("plain_pages")
class TestWithPlainPages:
    def test_the_clone_is_left_alone_and_the_bytes_arrive_unchanged(self, enter_clone, branch):
        clone = enter_clone()
        Path("staged.txt").write_text("staged")
        git("add", "staged.txt")
        build(0, "--version", "v1")
        (clone / "site/v/v1/private-notes.txt").write_text("not for the web")

        def state():
            return git("status", "--porcelain"), git("for-each-ref"), git("rev-parse", "HEAD"), contents(clone / "site")

        before = state()
        assert "Added v1" in jurybox("publish").stdout
        assert state() == before
        published = branch()
        (clone / "site/v/v1/private-notes.txt").unlink()
        assert contents(published / "v") == contents(clone / "site/v")
        assert {path.name for path in published.glob(".*")} == {".git", ".nojekyll"}

    def test_what_is_on_the_branch_is_kept_and_history_covers_it_all(self, enter_clone, branch):
        enter_clone()
        release(0, "v1")
        theirs = branch()
        (theirs / "CNAME").write_text("results.example.org\n")
        (theirs / "index.html").write_text("our own front page")
        git("add", ".", folder=theirs)
        git("commit", "-m", "Customise", folder=theirs)
        git("push", folder=theirs)
        enter_clone()
        result = release(1, "v2")
        assert "https://results.example.org/" in result.stdout and "index.html on gh-pages" in result.stderr
        published = branch()
        assert (published / "CNAME").exists() and (published / "index.html").read_text() == "our own front page"
        assert (published / "history.html").read_text() == "v1 v2"
        assert len(list((published / "latest/problems").iterdir())) == 2
        assert git("rev-list", "--count", "HEAD", folder=published) == "3"

    def test_a_version_deleted_from_the_branch_leaves_the_list_and_the_history(self, enter_clone, branch):
        for seed, label in enumerate(["v1", "v2"]):
            clone = enter_clone()
            release(seed, label)
        theirs = branch()
        git("rm", "-r", "v/v1", folder=theirs)
        git("commit", "-m", "Withdraw v1", folder=theirs)
        git("push", folder=theirs)
        assert jurybox("publish", "--site", clone / "site").stderr == ""
        published = branch()
        assert labels(published) == ["v2"] and not (published / "changes").exists()

    def test_publishing_the_same_data_again_makes_no_commit(self, enter_clone, remote):
        enter_clone()
        release(0, "v1")
        tip = git("rev-parse", "gh-pages", folder=remote)
        for options in ([], ["--version", "v1"]):
            enter_clone()
            build(0, *options)
            assert "Nothing to publish" in jurybox("publish").stdout
        assert git("rev-parse", "gh-pages", folder=remote) == tip

    def test_a_published_label_is_replaced_only_on_request(self, enter_clone, branch):
        enter_clone()
        release(0, "v1")
        clone = enter_clone()
        refused = release(1, "v1")
        assert refused.exit_code == 2 and "--replace" in refused.stderr
        assert "Replaced v1" in jurybox("publish", "--replace").stdout
        assert contents(branch() / "v") == contents(clone / "site/v")

    @pytest.mark.parametrize("rival_date, order", [("1000", ["rival", "mine"]), ("3000", ["mine", "rival"])])
    def test_a_push_that_got_in_first_is_built_upon(self, enter_clone, branch, monkeypatch, rival_date, order):
        rival = enter_clone()
        monkeypatch.setenv("SOURCE_DATE_EPOCH", rival_date)
        build(0, "--version", "rival")
        mine, commit = enter_clone(), plumbing.commit

        def commit_after_the_rival(*arguments):
            monkeypatch.setattr(plumbing, "commit", commit)
            monkeypatch.chdir(rival)
            publishing.publish_site(publishing.Settings())
            monkeypatch.chdir(mine)
            return commit(*arguments)

        monkeypatch.setattr(plumbing, "commit", commit_after_the_rival)
        monkeypatch.setenv("SOURCE_DATE_EPOCH", "2000")
        result = release(1, "mine")
        assert result.exit_code == 0 and "got in first" in result.stderr
        assert labels(branch()) == order

    def test_a_dry_run_pushes_nothing_and_warns_near_the_limits(self, enter_clone, remote, monkeypatch):
        enter_clone()
        monkeypatch.setattr(publishing, "SITE_LIMIT", 1000)
        result = release(0, "v1", "--dry-run")
        assert "Would add v1" in result.stdout
        assert "GitHub Pages allows" in result.stderr
        assert git("branch", "--list", "gh-pages", folder=remote) == ""

    @pytest.mark.parametrize(("room", "said"), [(3.5, ["3"]), (49.5, ["49"]), (50.5, [])])
    def test_it_says_how_many_more_versions_fit_once_that_is_under_fifty(
        self, enter_clone, branch, monkeypatch, room, said
    ):
        enter_clone()
        release(0, "v1")
        sizes = {name: len(content) for name, content in contents(branch()).items() if not name.startswith(".git/")}
        each = sum(size for name, size in sizes.items() if name.startswith("v/"))
        monkeypatch.setattr(publishing, "SITE_LIMIT", sum(sizes.values()) + int(room * each))
        assert re.findall(r"about (\d+) more", jurybox("publish").stderr) == said

    def test_a_file_over_the_limit_is_refused_until_the_limit_is_raised(self, enter_clone, remote, monkeypatch):
        enter_clone()
        build(0, "--version", "v1")
        size = Path("site/v/v1/report.json").stat().st_size
        monkeypatch.setattr(publishing, "_MIB", 1)
        Path("jurybox.toml").write_text(f"publish.largest_file_mib = {size - 1}\n")
        for flags in ((), ("--dry-run",)):
            refused = jurybox("publish", *flags)
            assert refused.exit_code == 2 and "v/v1/report.json" in refused.stderr
        assert git("branch", "--list", "gh-pages", folder=remote) == ""
        Path("jurybox.toml").write_text(f"publish.largest_file_mib = {size}\n")
        published = jurybox("publish")
        assert published.exit_code == 0 and "v/v1/report.json" in published.stderr

    def test_versions_with_text_are_not_pushed_once_text_is_off(self, enter_clone, branch):
        enter_clone()
        release(0, "public", "--with-text")
        build(1, "--version", "private")
        Path("jurybox.toml").write_text("[site]\ninclude_text = false\n")
        refused = release(2, "clean", "--with-text")
        assert refused.exit_code == 2 and "published: private." in refused.stderr
        assert "still show it: public" in jurybox("publish").stdout
        assert labels(published := branch()) == ["public", "private", "clean"]
        assert len(list((published / "text").iterdir())) == 1

    def test_text_is_not_pushed_along_with_a_version_built_to_hide_it(self, enter_clone, remote):
        enter_clone()
        build(0, "--version", "first-try")
        build(0, "--no-text")
        refused = jurybox("publish", "--with-text")
        assert refused.exit_code == 2 and "published: first-try." in refused.stderr
        assert git("branch", "--list", "gh-pages", folder=remote) == ""
        shutil.rmtree("site/v/first-try")
        assert jurybox("publish", "--with-text").exit_code == 0

    def test_a_changed_version_is_not_pushed(self, enter_clone):
        enter_clone()
        build(0, "--version", "v1")
        Path("site/v/v1/index.html").write_text("edited")
        assert "changed after the build" in jurybox("publish").stderr

    def test_git_failures_are_errors_and_not_an_empty_branch(self, enter_clone, remote):
        build(0)
        assert "not in a git repository" in jurybox("publish").stderr
        enter_clone()
        assert "Run `jurybox build` first" in jurybox("publish").stderr
        assert "Cannot read the remote 'nowhere'" in release(0, "v1", "--remote", "nowhere").stderr
        assert "cannot name a git remote" in jurybox("publish", "--remote=--mirror").stderr
        assert "cannot name a git branch" in jurybox("publish", "--branch", "a:b").stderr
        hook = remote / "hooks/pre-receive"
        hook.write_text("#!/bin/sh\necho 'see https://me:secret@example.org/rules' >&2\nexit 1\n")
        hook.chmod(0o755)
        refused = jurybox("publish")
        assert refused.exit_code == 2 and "example.org/rules" in refused.stderr and "secret" not in refused.stderr


@pytest.mark.parametrize(
    "url, address",
    [
        ("git@github.com:Lab/Evals.git", "https://lab.github.io/Evals/"),
        ("https://token@github.com/lab/lab.github.io", "https://lab.github.io/"),
        ("https://example.org/lab/evals.git", None),
    ],
)
def test_the_address_of_the_published_site(url, address):
    assert publishing.pages_address(url, b"") == address
