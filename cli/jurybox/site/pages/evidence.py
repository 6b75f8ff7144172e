"""The page that opens an item or a problem, and the store behind it."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from jurybox.render.addresses import evidence_named
from jurybox.render.elements import Page
from jurybox.report.evidence import SHELVES, VIEWER, Index, store_files
from jurybox.report.model import Report
from jurybox.settings.site import SiteSettings


def _linked(pages: Iterable[Page]) -> Iterator[tuple[str, str]]:
    """What the pages link to: every table's first row, then every table's second, and so on."""
    tables = (rows for page in pages if "problem_id" not in page.context for rows in page.lists())
    for row in filter(None, chain.from_iterable(zip_longest(*tables))):
        yield from filter(None, (evidence_named(cell.href) for cell in row if cell.href))


def store(report: Report, pages: list[Page], site: SiteSettings) -> tuple[Index, dict[str, bytes]]:
    """Where not everything fits, what the pages list comes first, and problems that have a page next."""
    paged = (("problem", page.context["problem_id"]) for page in pages if "problem_id" in page.context)
    first = filter(None, chain.from_iterable(zip_longest(_linked(pages), paged)))
    return store_files(report.excerpts.get(SHELVES, {}), first, site.evidence_mb, text=site.include_text)


def page() -> Page:
    return Page(VIEWER, "Evidence", "evidence.html", parent="data.html")
