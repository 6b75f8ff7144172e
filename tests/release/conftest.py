import pytest


@pytest.fixture
def plain_pages(monkeypatch):
    """Two tiny pages in place of the real ones, for tests of how files are stored, which build many versions."""
    from jurybox.report import storage
    from jurybox.report.store import FROM_VERSION, stored_path

    def version_files(report, site, label):
        yield "report.json", storage.dumps(report)
        yield "index.html", report.digest.encode()
        yield f"problems/{report.digest[:8]}.html", b"only in this version"
        if site.include_text:
            yield FROM_VERSION + stored_path(text := f"text of {report.digest}".encode(), text=True), text

    def history_files(entries, settings, written):
        yield "history.html", " ".join(entry.label for entry in entries if entry.load()).encode()
        yield from ((f"changes/{entry.label}.html", b"changes") for entry in entries[1:])

    monkeypatch.setattr("jurybox.site.rendering.version_files", version_files)
    monkeypatch.setattr("jurybox.site.versions.history.history_files", history_files)


@pytest.fixture
def no_git_identity(monkeypatch, tmp_path):
    """Git as in CI: no settings of the user's, and no name."""
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nuseConfigOnly = true\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.delenv(f"GIT_{role}_NAME", raising=False)
        monkeypatch.delenv(f"GIT_{role}_EMAIL", raising=False)
