"""Markdown pages, ours and the user's, as safe HTML with MathML."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import markdown
import nh3
from markupsafe import Markup
from math_core import LatexError, LatexToMathML

from jurybox import resources
from jurybox.errors import Fault, InputError, JuryboxError
from jurybox.settings.site import SiteSettings

_EXTENSIONS = ("tables", "fenced_code", "attr_list", "def_list", "footnotes", "toc", "pymdownx.arithmatex")
_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
_TITLE = re.compile(r"\A\s*<h1[^>]*>(.*?)</h1>", re.DOTALL)
_LOCAL_PAGE = re.compile(r"\A([^:?#]*)\.md(#.*)?\Z")


@dataclass(frozen=True)
class Document:
    """A Markdown page as HTML, with the ids that links may name."""

    title: str
    body: Markup
    anchors: frozenset[str]


def visible_files(folder: Path) -> dict[str, Path]:
    """The files under a folder that are not hidden, by relative name, sorted."""
    named = ((path.relative_to(folder), path) for path in folder.rglob("*") if path.is_file())
    return dict(
        sorted((name.as_posix(), path) for name, path in named if not any(part[0] == "." for part in name.parts))
    )


def user_files(folder: str | None, setting: str) -> dict[str, Path]:
    """The visible files of the folder that this setting names, if it names one."""
    if folder is None:
        return {}
    if not Path(folder).is_dir():
        raise JuryboxError(f"{folder}: no such folder. Create it, or remove '{setting}' from the settings.")
    return visible_files(Path(folder))


def content_files(site: SiteSettings) -> dict[str, Path]:
    """The shipped methodology and the user's own content, which replaces it by name."""
    return visible_files(resources.folder("content")) | user_files(site.content, "site.content")


def read_document(path: Path) -> Document:
    """A Markdown file as safe HTML. Its title is its first heading, or else its name."""
    try:
        source = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise JuryboxError(f"{path}: not UTF-8 text. Save the page as UTF-8.") from None
    converted = markdown.markdown(
        source,
        extensions=_EXTENSIONS,
        extension_configs={"pymdownx.arithmatex": {"generic": True}, "tables": {"use_align_attribute": True}},
    )
    attributes = {**nh3.ALLOWED_ATTRIBUTES, "*": {"id", "class", "title"}}
    body = nh3.clean(converted, attributes=attributes, attribute_filter=_link_to_built_page)
    title = path.stem
    if heading := _TITLE.match(body):
        title, body = Markup(heading[1]).striptags(), body[heading.end() :]
    anchors = frozenset(re.findall(r' id="([^"]+)"', body))
    body = _FORMULA.sub(lambda match: _mathml(match, path, source), body)
    return Document(title, Markup(body), anchors)


def _link_to_built_page(element: str, attribute: str, value: str) -> str:
    return _LOCAL_PAGE.sub(r"\1.html\2", value) if attribute == "href" else value


def _mathml(match: re.Match[str], path: Path, source: str) -> str:
    latex = html.unescape(match[2]).strip()
    try:
        return LatexToMathML(fancy_error=False).convert_with_local_state(latex, displaystyle=match[1] == "div")
    except LatexError as error:
        line = source.count("\n", 0, source.index(latex)) + 1 if latex in source else None
        remedy = "Correct it, or write \\$ for a dollar sign."
        raise InputError([Fault(str(path), line, None, f"cannot render the formula ({error})", remedy)]) from None
