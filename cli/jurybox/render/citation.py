"""Who made a report and where it is published, for BibTeX and CITATION.cff."""

import re
from dataclasses import dataclass

from jurybox.errors import JuryboxError
from jurybox.render import latex
from jurybox.report.model import Report
from jurybox.settings.site import WEB_ADDRESS


@dataclass(frozen=True)
class Citation:
    """Who made a report and where it is published, for BibTeX and CITATION.cff."""

    authors: tuple[str, ...] = ()
    """A person as 'Family, Given'. A name without a comma is kept whole, as an organisation's is."""
    url: str | None = None

    def __post_init__(self) -> None:
        if self.url is not None and not re.fullmatch(WEB_ADDRESS, self.url):
            raise JuryboxError("--url takes an http or https address with no user name. Percent-encode other signs.")
        if any(not family for family, _ in self.names):
            raise JuryboxError("--author takes a name: 'Family, Given' for a person, or an organisation's.")

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each author's family and given names."""
        parts = (author.partition(",") for author in self.authors)
        return list(dict.fromkeys((family.strip(), given.strip()) for family, _, given in parts))

    @property
    def byline(self) -> list[str]:
        """The authors' names as prose has them: 'Given Family'."""
        return [f"{given} {family}".strip() for family, given in self.names]

    def bibtex(self, report: Report, label: str, digest: str, year: str | None = None) -> str:
        """The entry for one version. A version's folder holds no date, so its own entry has no year."""
        authors = (
            f"{{{latex.escape(family)}}}" + (f", {latex.escape(given.replace(',', ' '))}" if given else "")
            for family, given in self.names
        )
        simulated = "Simulated data. " if report.simulated else ""
        fields = {
            "author": " and ".join(authors),
            "key": None if self.authors else latex.escape(report.title),
            "title": f"{{{latex.escape(report.title)}}}",
            "year": year,
            "url": self.url,
            "howpublished": self.url and rf"\texttt{{{latex.escape(self.url)}}}",
            "note": rf"{simulated}Version {latex.escape(label)}, digest \texttt{{{digest[:12]}}}",
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@misc{{jurybox-report,\n{lines}}}"
