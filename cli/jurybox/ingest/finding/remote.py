"""Inputs and reports by URL. What may be secret in a URL, its credentials and its query, is never shown."""

import hashlib
import io
import re
import time
from typing import IO
from urllib.parse import unquote, urlsplit

from jurybox import progress
from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.ingest import limits

SILENCE_SECONDS = 30.0
TOTAL_SECONDS = 1800.0
REDIRECTS = 10


class NotFoundError(JuryboxError):
    """The server answered 404."""


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(r"[a-z][a-z0-9+.-]+://", source, re.IGNORECASE) is not None


def public_url(url: str) -> str:
    """The URL without credentials, query or fragment."""
    scheme, _, rest = url.partition("://")
    place = re.split("[?#]", rest, maxsplit=1)[0]
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        # A password with a bare "/" or "?" in it leaves no safe place to cut but the last "@".
        return f"{scheme}://{re.split('[?#]', rest.rpartition('@')[2], maxsplit=1)[0]}"
    return f"{scheme}://{place.removeprefix(parts.netloc.rpartition('@')[0] + '@')}"


def path_parts(url: str) -> tuple[str, ...]:
    """The folders and file name in a URL, fit to be part of an input's name."""
    parts = (re.sub(r"[/\\\x00]", "_", unquote(part)) for part in public_url(url).split("/")[3:])
    return tuple(part for part in parts if part.strip(".")) or ("download",)


def fetch(url: str, limit: int | None = None) -> bytes:
    """The content at `url`, checked against a trailing `#sha256=...` if there is one."""
    content = io.BytesIO()
    download(url, content, limit or limits.DOCUMENT_BYTES)
    return content.getvalue()


def download(url: str, target: IO[bytes], limit: int) -> None:
    """Write the content at `url` to `target`, up to `limit` bytes, and check any pin."""
    import httpx

    from jurybox.network import PROXY_FAULTS

    address, _, fragment = url.partition("#")
    shown = public_url(url)
    if not address.lower().startswith(("http://", "https://")):
        raise JuryboxError(f"{shown}: only http and https can be fetched. Download the file, and give its path.")
    if fragment and not re.fullmatch("sha256=[0-9a-fA-F]{64}", fragment):
        raise JuryboxError(f"{shown}: what follows '#' is not a pin. Write #sha256= and 64 hexadecimal digits.")
    try:
        digest = _stream(address, shown, target, limit)
    except httpx.TimeoutException:
        raise JuryboxError(f"{shown}: no answer for {SILENCE_SECONDS:g} seconds. Try again later.") from None
    except httpx.TooManyRedirects:
        raise JuryboxError(f"{shown}: more than {REDIRECTS} redirects. Give the file's own address.") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
        raise JuryboxError(f"{shown}: it is, or redirects to, no valid http address. Check it.") from None
    except PROXY_FAULTS as error:
        raise JuryboxError(f"{shown}: the proxy failed: {error}. Check its address.") from None
    except httpx.HTTPError as error:
        cause = error if isinstance(error, httpx.NetworkError) else "the answer was cut off or malformed"
        raise JuryboxError(f"{shown}: the download failed: {cause}. Check the address and the network.") from None
    if fragment and digest != fragment.removeprefix("sha256=").lower():
        raise JuryboxError(f"{shown}: its SHA-256 is {digest}, not the pinned one. If the change is meant, pin anew.")


def _stream(address: str, shown: str, target: IO[bytes], limit: int) -> str:
    import httpx

    from jurybox.network import http_client

    too_large = JuryboxError(f"{shown}: larger than {limit / limits.MEGABYTE:,g} MB. Download it, and give its path.")
    # Compression in transit would be unpacked before its size could be checked.
    headers = {"User-Agent": f"jurybox/{__version__}", "Accept-Encoding": "identity"}
    digest, size, deadline = hashlib.sha256(), 0, time.monotonic() + TOTAL_SECONDS
    with (
        http_client(timeout=SILENCE_SECONDS, follow_redirects=True, max_redirects=REDIRECTS) as client,
        client.stream("GET", address, headers=headers) as response,
    ):
        if response.status_code != httpx.codes.OK:
            refusal = NotFoundError if response.status_code == httpx.codes.NOT_FOUND else JuryboxError
            status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
            raise refusal(f"{shown}: the server answered {status}. Check the address and your access.")
        announced = response.headers.get("Content-Length", "")
        total = int(announced) if announced.isdecimal() else None
        if total and total > limit:
            raise too_large
        with progress.task(f"Fetching {shown}", total) as advance:
            for chunk in response.iter_bytes():
                size += len(chunk)
                if size > limit:
                    raise too_large
                if time.monotonic() > deadline:
                    raise JuryboxError(
                        f"{shown}: not done in {TOTAL_SECONDS:g} seconds. Download it, and give its path."
                    )
                digest.update(chunk)
                target.write(chunk)
                advance(len(chunk))
    return digest.hexdigest()
