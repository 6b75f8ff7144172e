"""Turn a `Page` into HTML."""

import base64
import hashlib
import posixpath
import re
import traceback
from collections.abc import Mapping
from functools import cached_property, partial
from itertools import count, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import jinja2
from markupsafe import Markup, escape

from jurybox import formatting, resources
from jurybox._version import __version__
from jurybox.credentials import masked
from jurybox.errors import Fault, InputError
from jurybox.metrics import METRICS
from jurybox.naming import DisplayNames, slug
from jurybox.render import addresses
from jurybox.render.charts.style import page_spec
from jurybox.render.content import CHART_LIBRARY, asset_files, logo_path, preview_image
from jurybox.render.elements import Page, TableView
from jurybox.report.rows import quoted, shown
from jurybox.report.storage import encode
from jurybox.report.store import as_script, stored_path
from jurybox.settings.site import SiteSettings


def table_notes(table: TableView) -> dict[str, str]:
    """Each distinct caveat in a table, with its footnote's mark: letters, which no one takes for an exponent."""
    notes = dict.fromkeys(cell.note for row in table.rows for cell in row if cell.note)
    marks = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    return dict(zip(notes, marks, strict=False))


def column_notes(table: TableView) -> list[str | None]:
    """For each column the caveat that all its cells share, which is then marked once, on the heading."""
    shared = ({cell.note for cell in column} for column in zip(*table.rows, strict=True))
    return [notes.pop() if len(notes) == 1 and len(table.rows) > 1 else None for notes in shared]


def typeset(sentence: str) -> Markup:
    """Plain text, with backticked parts set as code and intervals muted so that the estimates stand out."""
    text = re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(sentence)))
    return Markup(
        formatting.INTERVAL.sub(lambda match: f'<span class="interval">{formatting.compact(match[0])}</span>', text)
    )


def _inlined(content: bytes) -> str:
    """A script or style sheet that cannot end the element that holds it."""
    text = content.decode().replace("\r\n", "\n").replace("\0", r"\x00")
    return re.sub(r"<(?=/script|/style|!--)", r"\\x3c", text, flags=re.IGNORECASE)


class Renderer:
    """Fills in the shipped templates, or those of the user's that replace them."""

    def __init__(self, site: SiteSettings | None = None, to_site: str = "") -> None:
        """`to_site` leads from the folder that the pages' paths count from to the site's root."""
        self.texts: dict[str, bytes] = {}
        """The files of users' text that the rendered pages load, by path from the site's root."""
        self._site, self._to_site = site, to_site
        self._names = DisplayNames(site.names) if site and site.names else None
        self._user_folder = site.templates if site else None
        shipped = jinja2.FileSystemLoader(resources.folder("templates"))
        own = [jinja2.FileSystemLoader(self._user_folder, encoding="utf-8-sig")] if self._user_folder else []
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([*own, shipped, jinja2.PrefixLoader({"jurybox": shipped})]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        self._environment.filters.update(
            percent=formatting.percent,
            number=formatting.number,
            counted=formatting.counted,
            quoted=quoted,
            shown=shown,
            slug=slug,
            spec=partial(page_spec, names=site.names if site else {}),
            notes=table_notes,
            column_notes=column_notes,
            typeset=typeset,
            preview_image=preview_image,
            bracketed=formatting.bracketed,
            choices=addresses.choices,
            opening=addresses.opening,
            model_paths=addresses.model_paths,
            finding_id=addresses.finding_id,
            finding_href=addresses.finding_href,
        )
        self._environment.globals.update(
            metrics=METRICS, tool_version=__version__, site=site or SiteSettings(), logo=logo_path(site)
        )

    def render(self, page: Page, frame: Mapping[str, Any], inline: Mapping[str, bytes] | None = None) -> bytes:
        """A page's HTML. `frame` holds what base.html needs; `inline` holds assets to put inside it, not link."""
        inlined = {
            path: Markup(_inlined(body)) for path, body in (inline or {}).items() if path.endswith((".js", ".css"))
        }
        hashes = [
            f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
            for path, text in inlined.items()
            if path.endswith(".js")
        ]
        root = "../" * page.path.count(posixpath.sep)
        variables = {
            "page": page,
            "root": root,
            "store_text": lambda html: root + self._to_site + self._store_text(html),
            "inlined": inlined,
            "script_sources": " ".join(hashes) or "'self' file:",
            **frame,
            **page.context,
        }
        try:
            text = self._environment.get_template(page.template).render(variables)
        except Exception as error:
            fault = self._users_fault(error)
            if fault is None:
                raise
            raise InputError([fault]) from None
        if self._names and "document" not in page.context:
            text = self._names.in_html(text)
        # Done here, so that users' own templates find the library too.
        text = text.replace(f'src="{root}{CHART_LIBRARY}"', f'src="{root}{self._to_site}{self._chart_library}"')
        return masked(text).encode("utf-8", "backslashreplace")

    @cached_property
    def _chart_library(self) -> str:
        return stored_path(asset_files(self._site)[CHART_LIBRARY])

    def _store_text(self, html: str) -> str:
        script = as_script(encode(masked(self._names.in_html(html) if self._names else str(html))))
        self.texts[path := stored_path(script, text=True)] = script
        return path

    def _users_fault(self, error: Exception) -> Fault | None:
        """Jinja puts templates' own lines in the traceback."""
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if self._user_folder and Path(frame.filename).resolve().is_relative_to(Path(self._user_folder).resolve()):
                problem = getattr(error, "message", None) or str(error)
                return Fault(frame.filename, frame.lineno, None, problem.rstrip("."), "Correct the template.")
        return None
