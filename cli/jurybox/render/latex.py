"""Write LaTeX and BibTeX in which users' text prints as text. The result is ASCII, so it needs no input encoding.

Templates use `<< value >>` and `<% statement %>`, and every value is escaped unless it is `Source`.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import jinja2

from jurybox import formatting, resources
from jurybox.errors import JuryboxError
from jurybox.report.model import Report
from jurybox.settings.site import WEB_ADDRESS

_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
_MATHS = {
    **_GREEK,
    "λ": "lambda",
    "Δ": "Delta",
    "Σ": "Sigma",
    "≤": "leq",
    "≥": "geq",
    "≈": "approx",
    "≠": "neq",
    "±": "pm",
    "×": "times",
    "·": "cdot",
    "→": "rightarrow",
    "←": "leftarrow",
    "↓": "downarrow",
    "†": "dagger",
    "∞": "infty",
    "✓": "surd",
}
_REPLACEMENTS = {
    **{character: rf"\{character}" for character in "#$%&_"},
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _MATHS.items()},
    # BibTeX counts escaped braces too, so each is spelled out.
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": "{`}",
    '"': "{''}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the \\ or the rule before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "—": "---",
    "−": r"\ensuremath{-}",
    "…": r"\ldots{}",
    "‘": "{`}",
    "’": "'",
    "“": "{``}",
    "”": "''",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "Ø": r"{\O}",
    "æ": r"{\ae}",
    "Æ": r"{\AE}",
    "œ": r"{\oe}",
    "Œ": r"{\OE}",
    "ł": r"{\l}",
    "Ł": r"{\L}",
    "ı": r"{\i}",
    "²": r"\ensuremath{^2}",
}
_COMBINING_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING_MARKS, "`'^~=u.\"rHvc", strict=True))

PREAMBLE = r'\providecommand{\JbChar}[1]{\ifdefined\Umathchar\symbol{"#1}\else{[U+#1]}\fi}'
"""XeLaTeX and LuaLaTeX print any other character, given a font that has it; pdfLaTeX prints its code point."""


def _character(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if " " <= character <= "~":
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, mark = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return rf"{{\{_ACCENTS[mark]}{{{letter}}}}}"
    if unicodedata.category(character) in ("Cc", "Cs"):
        return f"{{[U+{ord(character):04X}]}}"
    return rf"\JbChar{{{ord(character):04X}}}"


def escape(text: object) -> str:
    """One line of LaTeX, which is also safe inside a comment."""
    plain = re.sub(r"\s+", " ", unicodedata.normalize("NFC", str(text)))
    plain = re.sub(r'(?<![^ (])"', "“", plain)
    # Two hyphens in a row would be set as a dash.
    return "{}".join("".join(map(_character, part)) for part in re.split(r"(?<=-)(?=-)", plain))


def with_minus_signs(text: str) -> str:
    """This text with each hyphen before a number made a minus sign. It must hold only numbers."""
    return re.sub(r"(?<![\w.%])-(?=\d)", "−", text)


def self_contained(source: bytes) -> bytes:
    """This source with the definitions that it uses, so that it can be included alone."""
    return f"{PREAMBLE}%\n".encode() + source if rb"\JbChar{" in source else source


class Source(str):
    """LaTeX that jurybox wrote, to be printed as it is."""


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.folder("templates") / "paper"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        finalize=lambda value: value if isinstance(value, Source) else escape(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        source=Source, signed=with_minus_signs, counted=formatting.counted, number=formatting.number
    )
    environment.globals["preamble"] = PREAMBLE
    return environment


def render(template: str, **variables: object) -> bytes:
    """A template of templates/paper, filled in."""
    return _environment().get_template(template).render(variables).encode("ascii")


def render_source(template: str, **variables: object) -> Source:
    """The text of a template, filled in, for use inside another."""
    return Source(_environment().from_string(template).render(variables))


def render_tex(template: str, **variables: object) -> bytes:
    """A template of templates/paper, filled in and able to stand alone."""
    return self_contained(render(template, **variables))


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
        """The entry for one version. A version's folder holds no date, so there the switcher's script adds the year."""
        authors = (
            f"{{{escape(family)}}}" + (f", {escape(given.replace(',', ' '))}" if given else "")
            for family, given in self.names
        )
        simulated = "Simulated data. " if report.simulated else ""
        fields = {
            "author": " and ".join(authors),
            "key": None if self.authors else escape(report.title),
            "title": f"{{{escape(report.title)}}}",
            "year": year,
            "url": self.url,
            "howpublished": self.url and rf"\texttt{{{escape(self.url)}}}",
            "note": rf"{simulated}Version {escape(label)}, digest \texttt{{{digest[:12]}}}",
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@misc{{jurybox-report,\n{lines}}}"
