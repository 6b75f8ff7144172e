"""Why a call failed: a fault that passes with time, one of this call alone, or one that needs the user."""

import contextlib
import json
import math
import re
import time
from collections.abc import Iterable, Mapping
from email.utils import parsedate_to_datetime

LONGEST_WAIT = 900
_MESSAGE_LENGTH = 400
_AGAIN = "then run the same command again."

# A status says too little. A flagged prompt may be a 403, a bad key a 400, and a spent account a 400, 403 or 429.
_FLAGGED = re.compile(
    r"flagged|content.?(policy|filter|management)|policy.violation|safety system|guardrail|request blocked"
    r"|invalid_prompt|bio_policy|PROHIBITED_CONTENT",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage|hard)_limit_(exceeded|reached)"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|Key limit exceeded|PerDayPerProject"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|(valid|incorrect) API.key|API key (not valid|expired)", re.IGNORECASE)
_BAD_ACCOUNT = re.compile(r"FAILED_PRECONDITION", re.IGNORECASE)
_BAD_MODEL = re.compile(r"model_not_found|not a valid model|invalid.model", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(length|limit|size|window)|too long", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|deprecated|unrecognized|unknown|unexpected|not permitted"
    r"|maximum allowed|supports at most",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_PROMPT_FIELDS = ("model", "messages", "input")
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class CallFailed(Exception):
    """This call gave no answer. Others may."""

    cost = 0.0
    """What the attempt was charged all the same."""


class Unexplained(CallFailed):
    """The server turned the request down in words that do not say whether it would take another."""


class Transient(CallFailed):
    """Worth another attempt, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Unreachable(Transient):
    """Nothing answers at the address. Once the retries are spent, other calls need not try."""


class Refused(Exception):
    """No call to this model can succeed until the user mends something: the key, the quota, a parameter."""


def is_flagged(status: int, text: str) -> bool:
    """Whether an error response is a content filter's, which concerns one prompt."""
    return status in (400, 403, 422, 451) and _FLAGGED.search(text) is not None


def failure(status: int, headers: Mapping[str, str], text: str, sent: Iterable[str], key_env: str) -> Exception:
    """The exception for an error response to a request with the fields `sent`."""
    message = f"HTTP {status}: {_message(text)}"
    # First, since such a response quotes the prompt, which may hold any of the words below.
    if is_flagged(status, text):
        return CallFailed(message)
    if status == 402 or _SPENT.search(text):
        return Refused(f"{message}. The account's quota is spent. Add credit or raise the limit, {_AGAIN}")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(text)):
        # The server's own words may quote part of the key.
        where = f"the key in {key_env}" if key_env else "that the server needs no key"
        return Refused(f"HTTP {status}: the server denied access. Check {where} and access to the model, {_AGAIN}")
    if status == 400 and _BAD_ACCOUNT.search(text):
        return Refused(f"{message}. Check the account's billing and region, {_AGAIN}")
    if status == 407:
        return Refused(f"HTTP {status}: the proxy denied access. Check the name and password in its address, {_AGAIN}")
    if status in (404, 405) or 300 <= status < 400 or (status == 400 and _BAD_MODEL.search(text)):
        return Refused(f"{message}. Check the model's name and the base URL, which usually ends in /v1.")
    advice = headers.get("x-should-retry")
    if advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)):
        # Gemini names the time in the body.
        wait = float(delay[1]) if (delay := _RETRY_DELAY.search(text)) else retry_after(headers)
        if wait is not None and wait > LONGEST_WAIT:
            return Refused(f"{message}. The server asks for a wait of {wait:,.0f} s. Wait, {_AGAIN}")
        return Transient(message, wait)
    if status == 413 or _TOO_LONG.search(text):
        return CallFailed(message)
    if name := _refused_field(_message(text), sent):
        return Refused(f"{message}. The model does not take this '{name}'. Remove or change it, {_AGAIN}")
    return Unexplained(message)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            seconds = float(headers[name]) * unit
            if math.isfinite(seconds) and seconds >= 0:
                return seconds
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def status_within(error: object) -> int:
    """The status of an error inside a 200, as OpenRouter and the Responses API send once a model has begun."""
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return 400 if _FLAGGED.search(str(error)) or _TOO_LONG.search(str(error)) else 500


def _refused_field(message: str, sent: Iterable[str]) -> str | None:
    for name in sent:
        # A complaint about length names the limit, but concerns this call's prompt alone.
        concerns_every_call = _UNSUPPORTED.search(message) if name in _LIMIT_FIELDS else name not in _PROMPT_FIELDS
        if concerns_every_call and re.search(rf"\b{re.escape(name)}\b", message):
            return name
    return None


def _message(text: str) -> str:
    with contextlib.suppress(ValueError, AttributeError, IndexError, RecursionError):
        body = json.loads(text)
        # Gemini wraps its error in a list.
        body = body[0] if isinstance(body, list) else body
        error = body.get("error") or body.get("detail") or body
        text = str(error.get("message", error) if isinstance(error, dict) else error)
    return " ".join(text.split())[:_MESSAGE_LENGTH].rstrip(".") or "no message"
