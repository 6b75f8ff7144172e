"""Every file of a version's folder, from a report."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from altair.utils.schemapi import debug_mode

from jurybox import progress
from jurybox.analyses import ANALYSES
from jurybox.errors import JuryboxError
from jurybox.render.content import asset_files, content_files, logo_path, read_document, site_assets, user_files
from jurybox.render.elements import Figure, Page, TableView
from jurybox.render.latex import Citation
from jurybox.render.templating import Renderer
from jurybox.report import storage
from jurybox.report.csv_tables import as_csv, csv_files, whole_lists
from jurybox.report.evidence import VIEWER
from jurybox.report.model import Report
from jurybox.report.store import FROM_VERSION
from jurybox.settings.site import SiteSettings
from jurybox.site.pages import data_page, document_pages, evidence_store, overview_page
from jurybox.site.summary import BADGE, badge, leading_findings, preview_text


def _analysis_pages(report: Report) -> list[Page]:
    """No finding is lost: one that its analysis's pages do not place closes the main one."""
    # Altair would otherwise check every object against its schema; the tests check whole charts instead.
    with debug_mode(False):
        pages = {page.path: page for analysis in ANALYSES for page in analysis.drawing()(report)}
    placed = {id(finding) for page in pages.values() for finding in page.findings()}
    for finding in report.findings:
        if (page := pages.get(f"{finding.section}.html")) is None:
            raise ValueError(f"there is no page {finding.section}.html for the finding: {finding.headline}")
        if id(finding) not in placed:
            pages[page.path] = replace(page, closing=(*page.closing, finding))
    return list(pages.values())


def _unlisted(report: Report, pages: list[Page], site: SiteSettings) -> Iterator[str]:
    """A page with nothing to show keeps its address, and says there what to supply."""
    # A page may show another analysis's findings, as the Leaderboard does.
    showing = {page.path for page in pages if page.parent is None and page.findings()}
    for analysis in ANALYSES:
        measured = (row.value is not None for metric in analysis.metrics for row in report.rows(metric.name))
        has_data = analysis.path in showing or report.findings_of(analysis.name) or any(measured)
        if not has_data or (analysis.for_maintainers and not site.advice):
            yield analysis.path


def version_files(report: Report, site: SiteSettings, label: str | None = None) -> Iterator[tuple[str, bytes]]:
    """Every file of the report's version, as a path from its folder and the content. Some lie in the site's store."""
    content = content_files(site)
    downloads = {"report.json": storage.dumps(report), **csv_files(report)}
    downloads |= {path: as_csv(table.columns, table.rows) for path, table in whole_lists(report).items()}
    analyses = _analysis_pages(report)
    held, store = evidence_store(report, analyses, site)
    viewer = Page(VIEWER, "Evidence", "evidence.html", parent="data.html")
    data = data_page(report, analyses, downloads, held)
    generated = [overview_page(report, analyses, site), *analyses, data, viewer]
    written = {
        name.removesuffix(".md") + ".html": read_document(path)
        for name, path in content.items()
        if name.endswith(".md")
    }
    pages = [*generated, *document_pages(report, written, {page.path for page in generated})]
    fixed = downloads | store | site_assets(site, FROM_VERSION) | {BADGE: badge(report, site.accent)}
    attachments = {name: path for name, path in content.items() if not name.endswith(".md")}
    for name in attachments.keys() & {*fixed, *(page.path for page in pages)}:
        raise JuryboxError(f"{attachments[name]}: the site has its own {name}. Give your file another name.")

    yield from fixed.items()
    for name, path in attachments.items():
        yield name, path.read_bytes()
    renderer = Renderer(site, FROM_VERSION)
    unlisted = set(_unlisted(report, analyses, site)) - written.keys()
    frame = {
        "report": report,
        "site_title": report.title,
        "simulated": report.simulated,
        "navigation": [page for page in pages if page.parent is None and page.listed and page.path not in unlisted],
        "version": label,
        "citation": Citation(site.authors, site.url),
        "preview": preview_text(report),
        "definitions": "",
        "versioned": True,
    }
    with progress.task("Writing pages", len(pages)) as advance:
        for page in pages:
            preface = None if "document" in page.context else written.get(page.path)
            yield page.path, renderer.render(page, {**frame, "preface": preface})
            advance(1)
    yield from ((FROM_VERSION + path, script) for path, script in renderer.texts.items())


def standalone_page(
    page: Page,
    *,
    site_title: str,
    simulated: bool,
    definitions: str | None = None,
    navigation: tuple[Page, ...] = (),
    inline_assets: bool = False,
    site: SiteSettings | None = None,
) -> dict[str, bytes]:
    """A page outside any version, and the files of text that it loads, by path from the site's root.

    `definitions` leads from there to a version's folder, such as "v/1.0/", so that metrics link to its methodology.
    With `inline_assets` the page is one file that needs no other.
    """
    frame = {
        "site_title": site_title,
        "simulated": simulated,
        "navigation": navigation,
        "definitions": definitions,
        "versioned": False,
        "preface": None,
        "preview": None,
    }
    renderer = Renderer(site)
    return {page.path: renderer.render(page, frame, asset_files(site) if inline_assets else None), **renderer.texts}


def exhibits(report: Report, *, leading: bool = False) -> tuple[list[Figure], list[TableView]]:
    """The figures and tables that suit a paper, in the order of the pages; with `leading`, the few it would print."""
    pages = [page for page in _analysis_pages(report) if page.parent is None]
    if leading:
        findings = leading_findings(report, advice=False)
        answered = {analysis.path for analysis in ANALYSES if analysis.question in findings}
        found = [element for page in pages if page.path in answered for element in page.leading_elements()]
    else:
        found = [element for page in pages for element in page.elements()]
    figures = {element.id: element for element in found if isinstance(element, Figure) and element.for_paper}
    tables = {element.id: element for element in found if isinstance(element, TableView) and element.for_paper}
    return list(figures.values()), [table for table in map(TableView.defined, tables.values()) if table.rows]


def customisation_digest(site: SiteSettings) -> str:
    """A digest of the user's own pages, templates and logo; empty when there are none."""
    folders = {"content": site.content, "templates": site.templates}
    listing = [
        (kind, name, hashlib.sha256(path.read_bytes()).hexdigest())
        for kind, folder in folders.items()
        for name, path in user_files(folder, f"site.{kind}").items()
    ]
    if site.logo and (logo := logo_path(site)):
        listing.append(("logo", logo, hashlib.sha256(Path(site.logo).read_bytes()).hexdigest()))
    return hashlib.sha256(ascii(listing).encode()).hexdigest() if listing else ""
