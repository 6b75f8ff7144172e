"""An HTTP client that follows the environment's proxy and certificate settings."""

from typing import Any

import httpx
import socksio

from jurybox.errors import JuryboxError

PROXY_FAULTS = (httpx.ProxyError, socksio.SOCKSError)
"""httpx lets the second through when a proxy does not speak SOCKS 5."""


def http_client(**options: Any) -> httpx.Client:
    """A client with these httpx options. Unusable proxy or certificate settings raise `JuryboxError`."""
    try:
        return httpx.Client(**options)
    except (ValueError, httpx.InvalidURL):
        # The error itself may quote the proxy's password.
        raise JuryboxError(
            "The proxy settings cannot be used. HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an address like "
            "http://HOST:PORT or socks5://HOST:PORT, and NO_PROXY a list of hosts. Mend or unset them."
        ) from None
    except OSError as error:
        raise JuryboxError(f"The certificates cannot be read: {error}. Mend or unset SSL_CERT_FILE.") from None
