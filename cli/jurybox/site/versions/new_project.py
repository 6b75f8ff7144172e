"""Write a new project: settings, example data and a GitHub Actions workflow."""

import json
import os
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from jurybox import progress, resources
from jurybox.errors import JuryboxError
from jurybox.site.versions.templating import render
from jurybox.writing import whole_file

WORKFLOW = ".github/workflows/jurybox.yml"
_EXAMPLE_FOLDERS = ("common", "release-1")
# A bare name would make pip install whatever holds that name on an index.
_URL_OR_PATH = re.compile(r"(git\+\w+://|https://|\.{0,2}/)\S*|\.")
_SECRET_IN_URL = re.compile(r"(?<=://)(?!git@)[^/\s]*@")


@dataclass(frozen=True)
class NewProject:
    """The files that `write_project` wrote or found."""

    written: tuple[str, ...]
    kept: tuple[str, ...]
    """Files that were there already."""
    has_example: bool


def write_project(folder: Path, source: str | None = None) -> NewProject:
    """Write the project's files that `folder` lacks. The workflow installs jurybox from `source`."""
    source = _checked(source) if source is not None else installed_from()
    files = {
        "jurybox.toml": render("init/jurybox.toml"),
        ".gitignore": render("init/gitignore"),
        WORKFLOW: render("init/workflow.yml", source=source),
    }
    has_example = not any((folder / "data").glob("*")) and not (folder / "jurybox.toml").exists()
    if has_example:
        for name in _EXAMPLE_FOLDERS:
            for path in sorted((resources.folder("data") / "simulated" / name).glob("*.jsonl")):
                files[f"data/simulated/{path.name}"] = path.read_bytes()
    kept = tuple(name for name in files if os.path.lexists(folder / name))
    written = tuple(name for name in files if name not in kept)
    for name in written:
        with whole_file(folder / name) as file:
            file.write(files[name])
    if WORKFLOW in written:
        _warn_of_what_stops_the_workflow(folder, source)
    return NewProject(written, kept, has_example)


def installed_from() -> str:
    """This jurybox as a pinned git URL, or "" when it was not installed from one that CI could reach."""
    try:
        origin = json.loads(metadata.distribution("jurybox").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return ""
    if origin.get("vcs_info", {}).get("vcs") != "git" or origin["url"].startswith("file:"):
        return ""
    inner = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"git+{_SECRET_IN_URL.sub('', origin['url'])}@{origin['vcs_info']['commit_id']}{inner}"


def _checked(source: str) -> str:
    if _SECRET_IN_URL.search(source):
        raise JuryboxError("--source holds a user name or token, which the workflow would make public. Leave it out.")
    if not _URL_OR_PATH.fullmatch(source) or "${{" in source:
        raise JuryboxError(
            f"--source {source!r} is neither a URL nor a path. "
            "Give git+https://HOST/OWNER/REPOSITORY@COMMIT, or a path in your repository such as ./vendor/jurybox."
        )
    is_repository = source.startswith("https://") and not source.endswith((".whl", ".tar.gz", ".zip"))
    return f"git+{source}" if is_repository else source


def _warn_of_what_stops_the_workflow(folder: Path, source: str) -> None:
    if not source:
        progress.warn(
            f"The workflow does not know where to install jurybox from. Set DEFAULT_SOURCE in {folder / WORKFLOW} "
            "to its git URL."
        )
    here = folder.resolve()
    top = next((place for place in (here, *here.parents) if (place / ".git").exists()), here)
    if top != here:
        progress.warn(
            f"GitHub runs only the workflows at the top of a repository, which is {top}. "
            f"Run `git init` in {folder}, or move the workflow there and adjust its paths."
        )
