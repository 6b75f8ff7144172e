"""Read keys from the environment, and keep them out of whatever is written or shown."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from jurybox.errors import JuryboxError

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)S?(_|$)", re.IGNORECASE)
_CREDENTIAL_FIELD = re.compile(r"key|token|.*(api[-_]?key|access[-_](key|token)|secret|password)", re.IGNORECASE)
_PERHAPS_CREDENTIAL_FIELD = re.compile(r".*(authori[sz]ation|[-_]token|[-_]key)", re.IGNORECASE)
_RANDOM_TEXT = re.compile(r"(?=.*[0-9]|.{20})[\w+/=.~-]+", re.ASCII)
"""Tells an `auth_token` from an `eos_token` or a `sort_key`."""
_NAMED_VALUE = re.compile(r"""(?<![\w-])([\w-]++)(?:=|: ?)(?:(?:Bearer|Basic) )?(?=([^\s&"']+))""")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_LOOKS_LIKE_A_KEY = re.compile(r".{8,}|(?=.*[0-9])(?=.*[a-zA-Z]).{6,}")
"""Other values are placeholders such as "ollama", and hiding those would damage answers."""
_SHORTEST_OTHER_SECRET = 16


def read_key(variable: str) -> str | None:
    """The key in an environment variable, or None if it is unset or empty."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise JuryboxError(f"{variable} holds characters that no key has. Set it to the key alone.")
    return key or None


def is_credential(field: str) -> bool:
    """Whether a field of a request holds the key to the server, as some gateways allow."""
    return _CREDENTIAL_FIELD.fullmatch(field) is not None


def keys_in(value: Any, name: str = "") -> Iterator[str]:
    """The keys anywhere in a setting: in nested fields, in an address, or among a command's arguments.

    `name` is the field or flag that the value stands under.
    """
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from keys_in(inner, str(field))
    elif isinstance(value, list | tuple):
        for before, inner in zip(["", *value], value, strict=False):
            yield from keys_in(inner, before.lstrip("-") if str(before).startswith("--") else name)
    elif isinstance(value, str):
        yield from map(unquote, _URL_PASSWORD.findall(value))
        for field, text in [(name, value.rpartition(" ")[2]), *_NAMED_VALUE.findall(value)]:
            if is_credential(field) or (_PERHAPS_CREDENTIAL_FIELD.fullmatch(field) and _RANDOM_TEXT.fullmatch(text)):
                yield from (text, unquote(text))


class Redactor:
    """Hides the keys in use and, since a command inherits the environment, other secrets in it."""

    def __init__(self, keys: Iterable[str]) -> None:
        secrets = set(keys)
        for name, value in os.environ.items():
            secrets.update(_URL_PASSWORD.findall(value) if "proxy" in name.lower() else ())
            if _SECRET_NAME.search(name) and (len(value.strip()) >= _SHORTEST_OTHER_SECRET or name.endswith("API_KEY")):
                secrets.add(value.strip())
        # An echo may come back inside an address or a JSON string.
        forms = {
            form
            for secret in filter(_LOOKS_LIKE_A_KEY.match, secrets)
            for form in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.replace("/", "\\/"))
        }
        self._secrets = sorted(forms, key=lambda form: (-len(form), form))

    def __call__(self, value: Any) -> Any:
        """`value`, which is any JSON, without the secrets."""
        if isinstance(value, dict):
            return {self(name): self(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self(inner) for inner in value]
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, "[redacted]")
        return value
