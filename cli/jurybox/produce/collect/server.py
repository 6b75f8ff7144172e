"""A model behind an HTTP API."""

import base64
import contextlib
import dataclasses
import json
import os
import re
import time
from collections.abc import Sequence

import httpx
import msgspec

from jurybox import progress
from jurybox._version import __version__
from jurybox.errors import JuryboxError
from jurybox.network import PROXY_FAULTS, http_client
from jurybox.produce.collect.calling import Call, CallFailed, ModelUnusable, Responder, Transient, Unreachable
from jurybox.produce.collect.keys import is_credential, keys_in, read_key
from jurybox.produce.collect.protocols import (
    MALFORMED,
    PROTOCOLS,
    Unexplained,
    anthropic_limit,
    continued,
    failure,
    is_flagged,
    reply_in_error,
    status_within,
)
from jurybox.replies.bodies import MISSHAPEN, Body, Reply, Usage, read_message, without_nulls
from jurybox.settings.produce import ModelSettings

_CONNECT_SECONDS = 15
_MOST_PAUSES = 10
_MOST_UNEXPLAINED = 10
_ABOUT_SCHEMAS = re.compile(r"schema|response_format|output_config|structured.output|grammar", re.IGNORECASE)
_ABOUT_ROOM = re.compile(r"max_\w*tokens|context", re.IGNORECASE)
_HIGHEST_LIMIT = re.compile(r"(\d+), which is the maximum allowed number of output tokens")
_MODEST_LIMIT = 4096
_OLLAMA_PORT = 11434
# Ollama's smallest default window is 2,048 tokens, and it cuts a prompt to no less than half of its window.
_SHORTEST_OLLAMA_CUT = 1000
# Smaller counts are more likely made up than cut.
_SHORTEST_CUT = 250
_AT_LEAST_A_TOKEN = re.compile(r"\S{1,10}")


class _ErrorResponse(Exception):
    """An error response. The request may yet succeed in another form."""

    def __init__(self, status: int, headers: httpx.Headers, text: str, sent: Body) -> None:
        self.status, self.headers, self.text, self.sent = status, headers, text, sent
        self.flagged = is_flagged(status, text)
        self.about_the_request = status in (400, 404, 413, 422, 501) and not self.flagged


class Server(Responder):
    """A model or judge behind an API. It remembers what the server refused, and words later requests to suit."""

    def __init__(self, name: str, settings: ModelSettings, timeout: float) -> None:
        named = {key: getattr(settings, key) for key in ("model", "system", "temperature", "max_tokens")}
        extra = {key: value for key, value in msgspec.to_builtins(settings.extra).items() if not is_credential(key)}
        super().__init__(name, settings, {**without_nulls(named), **extra})
        self._timeout = timeout
        self._protocol = protocol = PROTOCOLS[settings.api]
        self._key_env = protocol.key_env if settings.key_env is None else settings.key_env
        base_url = settings.base_url or os.environ.get(protocol.base_url_env) or protocol.base_url
        self._url = self._endpoint(base_url)
        self._is_provider = self._url.host == httpx.URL(protocol.base_url).host
        self._renames_limit = self._is_provider and settings.api == "openai"
        self._is_ollama = self._url.port == _OLLAMA_PORT
        self._takes_schemas: bool | None = None
        self._highest_limit: int | None = None
        self._turned_down: set[str] = set()
        self._cut_to: dict[str, int | None] = {}
        """For each prompt that was answered, the tokens that the server kept, or None if it read them all."""
        self._client: httpx.Client | None = None
        self._key = read_key(self._key_env)
        login = f"{self._url.username}:{self._url.password}".encode() if self._url.userinfo else b""
        self.secrets += [self._key or "", base64.b64encode(login).decode(), *keys_in(base_url)]

    def prepare(self) -> None:
        if self._key is None and self.settings.key_env:
            raise JuryboxError(f"{self.name}: the variable that key_env names is not set. Put the key in it.")
        if self._key is None and self._is_provider:
            raise JuryboxError(f"{self.name}: no key. Set {self._protocol.key_env}, or give your server's base URL.")
        self._client = http_client(
            headers={"user-agent": f"jurybox/{__version__}", "content-type": "application/json"},
            timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS)),
            limits=httpx.Limits(max_connections=None),
            # A proxy cannot reach this machine's own servers.
            trust_env=self._url.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def ask(self, call: Call) -> Reply:
        bill: list[Usage | None] = []
        try:
            reply = self._answer(call, bill)
        except CallFailed as error:
            error.cost = _cost(_total(bill), self.settings) or 0
            raise
        usage = _total(bill)
        return dataclasses.replace(reply, usage=reply.usage and usage, cost=_cost(usage, self.settings))

    def _answer(self, call: Call, bill: list[Usage | None]) -> Reply:
        """One attempt may take several requests. The usage of each goes on the `bill`."""
        self._fail_if_cut(call.prompt)
        try:
            reply = self._structured_if_offered(call, bill)
            # A reply that broke off may come without counts, and the check is then left to the next.
            if call.prompt not in self._cut_to and not _is_uncounted(reply):
                self._cut_to[call.prompt] = self._length_if_cut(call.prompt, bill)
        except _ErrorResponse as rejection:
            raise self._failure(rejection, call.prompt) from None
        self._fail_if_cut(call.prompt)
        return reply

    def _fail_if_cut(self, prompt: str) -> None:
        if kept := self._cut_to.get(prompt):
            raise CallFailed(
                f"the server cut the prompt to {kept:,} tokens. Give the model a longer context "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx in a Modelfile)."
            )

    def _failure(self, rejection: _ErrorResponse, prompt: str) -> Exception:
        error = failure(rejection.status, rejection.headers, rejection.text, rejection.sent, self._key_env)
        if isinstance(error, Unexplained) and not self._cut_to:
            self._turned_down.add(prompt)
            if len(self._turned_down) >= _MOST_UNEXPLAINED:
                why = f"It turned down {_MOST_UNEXPLAINED} prompts and answered none"
                return ModelUnusable(f"{error}. {why}. Check the key, the model and its parameters.")
        return error

    def _structured_if_offered(self, call: Call, bill: list[Usage | None]) -> Reply:
        plain = self._protocol.request(self.settings, call.prompt)
        if call.schema is None or self._takes_schemas is False:
            return self._finished(plain, bill)
        body = self._protocol.with_schema(plain, call.schema)
        try:
            reply = self._finished(body, bill)
        except _ErrorResponse as rejection:
            # Servers refuse a schema in too many ways to list, so the test is whether the call works without it.
            names_it = not rejection.flagged and _ABOUT_SCHEMAS.search(rejection.text)
            if body == plain or not (names_it or (rejection.about_the_request and not self._takes_schemas)):
                raise
            reply = self._finished(plain, bill)
            if self._takes_schemas is None:
                self._takes_schemas = False
                progress.warn(f"{self.name}: the server refused structured output, so it is asked without.")
            return reply
        self._takes_schemas = True
        return dataclasses.replace(reply, structured=body != plain)

    def _finished(self, body: Body, bill: list[Usage | None]) -> Reply:
        reply, received = self._exchange(body, bill)
        blocks = []
        for _ in range(_MOST_PAUSES):
            if not (reply.paused and self.settings.api == "anthropic"):
                break
            blocks += received["content"]
            body = continued(body, received)
            _, received = self._exchange(body, bill)
            reply = read_message({**received, "content": blocks + received["content"]})
        if reply.paused:
            # Not retried, since each attempt pays for all the pauses again.
            raise CallFailed(f"the model did not finish its turn (stop reason '{reply.stop_reason}')")
        if reply.unfinished:
            raise Transient(f"the server gave up on the reply (stop reason '{reply.stop_reason}')")
        if not (reply.text or reply.tool_calls or _model_chose_silence(reply)):
            raise Transient("the reply is empty")
        return reply

    def _length_if_cut(self, prompt: str, bill: list[Usage | None]) -> int | None:
        """The tokens that the server kept of the prompt, or None if it read them all.

        A server that cuts a prompt to fit says nothing, but counts no more tokens in a slightly longer one. This cannot
        see context that is dropped while a long reply is being written.
        """
        counted = bill[0].input_tokens if bill[0] else 0
        too_few = _SHORTEST_CUT <= counted < len(_AT_LEAST_A_TOKEN.findall(prompt))
        if not (too_few or (self._is_ollama and counted >= _SHORTEST_OLLAMA_CUT)):
            return None
        brief = msgspec.structs.replace(self.settings, max_tokens=16)
        try:
            longer, _ = self._exchange(self._protocol.request(brief, f"{prompt}\n1 2 3 4"), bill)
        except _ErrorResponse as rejection:
            if rejection.about_the_request:
                return None
            raise
        return counted if longer.usage and longer.usage.input_tokens == counted else None

    def _exchange(self, body: Body, bill: list[Usage | None]) -> tuple[Reply, Body]:
        if self._renames_limit and "max_tokens" in body:
            body = {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}
        if self._highest_limit is not None:
            body = {**body, "max_tokens": min(body["max_tokens"], self._highest_limit)}
        response, text = self._post(body)
        # Redacted before it is shortened, which could leave half a key.
        shown = self.redact(text)
        if not response.is_success:
            if response.status_code == 400 and (mended := self._with_fitting_limit(body, text)):
                return self._exchange(mended, bill)
            return _outcome(_ErrorResponse(response.status_code, response.headers, shown, body), bill), {}
        reply, received = None, None
        with contextlib.suppress(ValueError, RecursionError, *MISSHAPEN):
            received = json.loads(text)
            reply = self._protocol.reply(received)
            bill.append(reply.usage)
        if isinstance(received, dict) and received.get("error"):
            error = self.redact(received["error"])
            within = _ErrorResponse(status_within(error), response.headers, json.dumps({"error": error}), body)
            return _outcome(within, bill), {}
        if reply is None or received is None:
            raise Transient(f"the reply is not in the API's format: {shown[:200]!r}")
        self._is_ollama |= received.get("system_fingerprint") == "fp_ollama"
        return reply, received

    def _with_fitting_limit(self, body: Body, complaint: str) -> Body | None:
        """The request to send instead, if the server's complaint is about a choice of ours."""
        if self.settings.api == "openai" and "max_tokens" in body and "'max_completion_tokens' instead" in complaint:
            # A reasoning model under a name of the user's choosing, as on Azure.
            self._renames_limit = True
            return body
        if self.settings.api != "anthropic" or self.settings.max_tokens is not None:
            return None
        if (highest := _HIGHEST_LIMIT.search(complaint)) and int(highest[1]) < body["max_tokens"]:
            self._highest_limit = int(highest[1])
            return body
        modest = anthropic_limit(self.settings, _MODEST_LIMIT)
        return {**body, "max_tokens": modest} if modest < body["max_tokens"] and _ABOUT_ROOM.search(complaint) else None

    def _endpoint(self, base_url: str) -> httpx.URL:
        try:
            url = httpx.URL(base_url)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise JuryboxError(f"{self.name}: the base URL is not valid. Write it like http://localhost:8000/v1.")
        return url.copy_with(path=self._protocol.url(url.path.rstrip("/")))

    def _post(self, body: Body) -> tuple[httpx.Response, str]:
        assert self._client is not None
        deadline = time.monotonic() + self._timeout
        content = bytearray()
        request, headers = json.dumps(msgspec.to_builtins(body)), self._protocol.headers(self._key, body)
        try:
            with self._client.stream("POST", self._url, content=request, headers=headers) as response:
                # httpx limits each read, so a server that drips bytes would never time out.
                for chunk in response.iter_bytes():
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("deadline")
                    content += chunk
        except PROXY_FAULTS as error:
            raise Unreachable(f"cannot connect to {self._url.netloc.decode()} through the proxy: {error}") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unreachable(f"cannot connect to {self._url.netloc.decode()}: {error}") from None
        except httpx.TimeoutException:
            raise Transient(f"no reply within {self._timeout:g} s") from None
        except httpx.HTTPError as error:
            raise Transient(f"the reply broke off ({type(error).__name__})") from None
        return response, content.decode("utf-8", "replace")


def _outcome(error: _ErrorResponse, bill: list[Usage | None]) -> Reply:
    """The reply that an error stands for, which is not billed. Any other error is raised."""
    if (reply := reply_in_error(error.status, error.text)) is None:
        raise error
    bill.append(Usage(0, 0))
    return reply


def _is_uncounted(reply: Reply) -> bool:
    broke_off = reply.truncated or reply.stop_reason == MALFORMED
    return broke_off and not (reply.usage and reply.usage.input_tokens)


def _total(bill: Sequence[Usage | None]) -> Usage | None:
    known = [usage for usage in bill if usage]
    return sum(known, Usage(0, 0)) if known else None


def _cost(usage: Usage | None, prices: ModelSettings) -> float | None:
    if usage is None or prices.input_price is None or prices.output_price is None:
        return None
    cached_price = prices.input_price if prices.cached_input_price is None else prices.cached_input_price
    fresh = (usage.input_tokens - usage.cached_tokens) * prices.input_price
    return round((fresh + usage.cached_tokens * cached_price + usage.output_tokens * prices.output_price) / 1e6, 12)


def _model_chose_silence(reply: Reply) -> bool:
    """Such a reply is paid for and is an answer. Asking until the model says something would flatter it."""
    generated = reply.usage is not None and reply.usage.output_tokens > 0
    return generated or reply.truncated or reply.declined or reply.stop_reason == MALFORMED
