"""Read keys from the environment, and keep them out of whatever is written or shown."""

import os
import re
from collections.abc import Iterable
from typing import Any

from jurybox.errors import JuryboxError

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_CREDENTIAL_FIELD = re.compile(r"key|token|.*(api[-_]?key|access[-_](key|token)|secret|password)", re.IGNORECASE)
# Shorter values are placeholders such as "ollama"; hiding those would damage answers.
_SHORTEST_KEY = 8
_SHORTEST_OTHER_SECRET = 16


def read_key(variable: str) -> str | None:
    """The key in an environment variable, or None if it is unset or empty."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise JuryboxError(f"{variable} holds characters that no key has. Set it to the key alone.")
    return key or None


def is_credential(field: str) -> bool:
    """Whether a field of a request or an address holds a key, as some gateways allow."""
    return _CREDENTIAL_FIELD.fullmatch(field) is not None


class Redactor:
    """Hides the keys in use and, since a command inherits the environment, other secrets in it."""

    def __init__(self, keys: Iterable[str]) -> None:
        others = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
        secrets = [key for key in keys if len(key) >= _SHORTEST_KEY]
        secrets += [value for value in others if len(value) >= _SHORTEST_OTHER_SECRET]
        self._secrets = sorted(secrets, key=len, reverse=True)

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
