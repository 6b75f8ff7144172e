"""The files that a site has besides its report: Markdown pages as safe HTML, style sheets, scripts and the logo."""

import html
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import markdown
import nh3
from markupsafe import Markup
from math_core import LatexError, LatexToMathML

from jurybox import cache as user_cache
from jurybox import resources
from jurybox.errors import Fault, InputError, JuryboxError
from jurybox.report.store import stored_path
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


CHART_LIBRARY = "assets/vega.js"
_LOGO_ENDINGS = (".png", ".jpg", ".jpeg", ".webp", ".svg")
_LARGEST_LOGO = 500_000
_VEGA_LITE = "6.4"
# Given a snippet, vl-convert bundles without starting its JavaScript engine, which dies under `ulimit -v`.
_VEGA_GLOBALS = "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"
_VEGA_NOTICE = (
    b"/*! Vega, Vega-Lite and Vega-Embed. Copyright (c) University of Washington Interactive Data Lab. "
    b"BSD 3-Clause licence: https://github.com/vega/vega/blob/main/LICENSE */\n"
)


@cache
def _vega() -> bytes:
    entry = f"vega-lite-{_VEGA_LITE}-{version('vl-convert-python')}.js"
    bundle = user_cache.read(entry)
    if bundle is None:
        import vl_convert

        bundle = vl_convert.javascript_bundle(_VEGA_GLOBALS, _VEGA_LITE).encode()
        user_cache.write(entry, bundle)
    # The bundle declares one-letter names at its top level.
    return _VEGA_NOTICE + b"(function(){\n" + bundle + b"\n})();\n"


def logo_path(site: SiteSettings | None) -> str | None:
    """Where a site keeps the user's logo, such as 'assets/logo.png'; None if there is none."""
    if site is None or site.logo is None:
        return None
    logo = Path(site.logo)
    if logo.suffix.lower() not in _LOGO_ENDINGS or not logo.is_file() or logo.stat().st_size > _LARGEST_LOGO:
        raise JuryboxError(f"{logo}: 'site.logo' must name a PNG, JPEG, WebP or SVG file of up to 500 kB.")
    return f"assets/logo{logo.suffix.lower()}"


def asset_files(site: SiteSettings | None = None) -> dict[str, bytes]:
    """The contents of every style sheet, script and logo, by its path under `assets/`."""
    files = visible_files(resources.folder("templates") / "static")
    if site and site.templates:
        files |= visible_files(Path(site.templates) / "static")
    if site and site.logo and (logo := logo_path(site)):
        files[logo.removeprefix("assets/")] = Path(site.logo)
    return {CHART_LIBRARY: _vega()} | {f"assets/{name}": path.read_bytes() for name, path in files.items()}


def site_assets(site: SiteSettings | None, to_site: str = "") -> dict[str, bytes]:
    """As `asset_files`, but with the chart library in the store of the site that `to_site` leads to."""
    files = asset_files(site)
    library = files.pop(CHART_LIBRARY)
    return files | {to_site + stored_path(library): library}


def preview_image(site: SiteSettings, logo: str | None) -> str | None:
    """The logo's whole address, for a link's preview; None without `site.url`, or for SVG, which previews lack."""
    return f"{site.url.rstrip('/')}/{logo}" if site.url and logo and not logo.endswith(".svg") else None
