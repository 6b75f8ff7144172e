"""The settings of the site and of publishing it."""

from typing import Annotated

import msgspec
from msgspec import Meta

from jurybox.settings.section import Positive, SettingsSection

WEB_ADDRESS = r"^https?://[A-Za-z0-9._~:/?#\[\]!$&'()*+,;=%-]+$"
"""With no `@`, so that no user name or password is published."""

WebAddress = Annotated[str, Meta(pattern=WEB_ADDRESS, max_length=2000)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class SiteSettings(SettingsSection, frozen=True):
    """The [site] table."""

    out: str = "site"
    """The folder that holds the site."""
    description: Annotated[str, Meta(max_length=600)] | None = None
    """A sentence or two under the title and in link previews, up to 600 characters."""
    authors: tuple[Name, ...] = ()
    """For the front page and citations: a person as "Family, Given", or an organisation's name."""
    url: WebAddress | None = None
    """Where the site is published, for citations, the badge and link previews."""
    links: dict[Name, WebAddress] = msgspec.field(default_factory=dict)
    """Links under the title, such as `{ Paper = "https://example.org/paper" }`."""
    logo: str | None = None
    """A PNG, JPEG, WebP or SVG file of up to 500 kB, shown above the navigation."""
    accent: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}$")] | None = None
    """A colour such as `"#7a3fb0"` for rules, bars and marks. Text keeps its own, so that it stays legible."""
    names: dict[Name, Name] = msgspec.field(default_factory=dict)
    """Names to show for models, judges and prompts, such as `{ "gpt-4-0613" = "GPT-4" }`. Data files and
    addresses keep the logged ones."""
    advice: bool = True
    """False leaves out what is meant for maintainers: each "What to do", the plan, and what data to supply."""
    content: str | None = None
    """A folder of your own Markdown pages, which add to or replace the shipped ones."""
    templates: str | None = None
    """A folder of your own Jinja templates and `static/` files, which replace the shipped ones by name."""
    include_text: bool = True
    """False leaves prompts, outputs, results and rationales out of everything that is built. True does not publish
    them: see `publish.with_text`."""
    evidence_mb: Annotated[float, Meta(ge=0.001, le=1000)] = 10
    """The most megabytes of a version's evidence: the tasks, answers and rulings that open from its lists."""

    @property
    def own_files(self) -> list[str]:
        """The paths of the user's own pages, templates and logo."""
        return [place for place in (self.content, self.templates, self.logo) if place is not None]

    def recorded(self) -> dict[str, object]:
        """The settings that a report records: `include_text`, and the author's choices that name no path."""
        chosen = ("description", "authors", "url", "links", "accent", "names", "advice", "evidence_mb")
        made = {name: getattr(self, name) for name in chosen if getattr(self, name) != getattr(SiteSettings(), name)}
        return {"include_text": self.include_text, **made}


class PublishSettings(SettingsSection, frozen=True):
    """The [publish] table."""

    remote: str = "origin"
    """The git remote that `publish` pushes to, by name or URL."""
    branch: str = "gh-pages"
    """The branch that holds the published site."""
    with_text: bool = False
    """True also pushes prompts, references, replies, rationales and errors, which are then public for good."""
    largest_file_mib: Positive = 100
    """A larger file is refused, as GitHub would refuse it. Raise this only for another host."""
