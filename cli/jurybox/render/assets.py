"""The style sheets and scripts that pages load, Vega among them."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from jurybox import cache as user_cache
from jurybox import resources
from jurybox.errors import JuryboxError
from jurybox.render.content import visible_files
from jurybox.settings.site import SiteSettings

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
    return {"assets/vega.js": _vega()} | {f"assets/{name}": path.read_bytes() for name, path in files.items()}


def preview_image(site: SiteSettings, logo: str | None) -> str | None:
    """The logo's whole address, for a link's preview; None without `site.url`, or for SVG, which previews lack."""
    return f"{site.url.rstrip('/')}/{logo}" if site.url and logo and not logo.endswith(".svg") else None
