"""Find and mask whatever has the shape of a credential. Only the text decides, never the environment or a server."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

_DETECTORS = {
    "aws.AWSKeyDetector": "akia asia aws",
    "azure_storage_key.AzureStorageKeyDetector": "accountkey=",
    "basic_auth.BasicAuthDetector": "://",
    "github_token.GitHubTokenDetector": "ghp_ gho_ ghu_ ghs_ ghr_",
    "gitlab_token.GitLabTokenDetector": "glpat- gldt- glrt- glcbt- glptt- gloas-",
    "jwt.JwtTokenDetector": "eyj",
    "pypi_token.PypiTokenDetector": "pypi-age",
    "sendgrid.SendGridDetector": "sg.",
    "slack.SlackDetector": "xox https://hooks.slack",
    "stripe.StripeDetector": "sk_live_ rk_live_",
}
"""Those of detect-secrets whose keys have a fixed start, and these starts in lower case. Only their patterns are used,
so none calls its service. Its entropy rules would take digests and ids for keys."""

_RANDOM = (
    r"(?![a-z]+\d*(?:_[a-z]+\d*)+\b(?![+/=-]))"  # A variable's name is none.
    r"(?=[\w+/=~%-]{0,200}\d)(?=[\w+/=~%-]{0,200}[A-Za-z])[\w+/=~%-]{16,}+(?![(\[]|\.[a-z_]+\()"
)
_QUOTE = r"""(?:\\*["']|&#3[49];|&quot;){0,2}"""
"""Also as JSON, CSV and HTML escape it."""
_IS_SET_TO = rf"(?:_[A-Z\d]{{1,12}})?{_QUOTE} {{0,8}}[:=] {{0,8}}{_QUOTE}(?:Basic |Token )?({_RANDOM})"
_OWNED = r"(?i:(?<=api)|(?<=api[ _-])|(?<=access|secret)|(?<=access_|secret_)|(?<=subscription-))|(?<=[A-Z]_)(?=KEY)"
"""What comes before "key" where that is a credential's name, as it is not in `cache_key`."""
_OTHERS = (
    ("a model provider's key", "sk-", r"sk-(?=[\w-]{0,200}[A-Za-z0-9]{16})(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}"),
    (
        "a service's key",
        "hf_ gsk_ xai- pplx- r8_ nvapi- csk- sk_ npm_ lsv2_ tgp_v1_ wandb_v1_",
        r"[a-z\d]+(?:_[a-z\d]{2})?[_-](?=[a-z]*[\dA-Z])[A-Za-z0-9]{24,}",
    ),
    (
        "a service's key",
        "dapi fw_ pcsk_ tvly-",
        r"(?:dapi|fw_|(?:pcsk_|tvly-)(?:\w{3,10}[_-])?)(?=\w{0,99}\d)[^\W_]{20,}",
    ),
    ("a Google key", "aiza ya29.", r"AIza[\w-]{35}|ya29\.[\w-]{20,}"),
    ("a GitHub token", "github_pat_", r"github_pat_\w{22,}"),
    ("a password in an address", "%3a%2f%2f", r"%3A%2F%2F[\w.-]+%3A((?!password%)[\w.-]+)%40"),
    ("a password in an address", "://:", r"://:([^\s:/@]+)@"),
    ("a bearer token", "bearer", rf"(?i:bearer) ({_RANDOM})"),
    ("a key under its name", "key", rf"(?:{_OWNED})...(?: provided)?{_IS_SET_TO}"),
    ("a key under its name", "--api-key ?key= &key= &sig= -signature=", rf"[?&-][\w-]+[ =]({_RANDOM})"),
    (
        "a key under its name",
        "token secret password authorization",
        rf"(?i:token|secret|password|authorization){_IS_SET_TO}",
    ),
    (
        "a private key",
        "-----begin",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr])*+(?=[\s\S]{0,200}?[\w+/]{40})"
        r"((?:[\w+/=:]|-(?!----END)|,(?=\w{16})|\s|\\[nr])+)",
    ),
)
"""Shapes that detect-secrets lacks, or of which it matches only the label. A last group is the secret part."""

_STARTS = {start.encode(): name for name, starts in _DETECTORS.items() for start in starts.split()}
_OWN = {
    start.encode(): (kind, re.compile(shape, re.ASCII)) for kind, starts, shape in _OTHERS for start in starts.split()
}
_MAY_FOLLOW_A_WORD = ("a key under its name", "a private key", "a password in an address", "Basic Auth Credentials")
_REST_OF_A_KEY = re.compile(r"(?:[\w+/=-]|\.(?=[\w-]))*", re.ASCII)
_WORD_BEFORE = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")
_NO_SECRET = re.compile(r'\A://.*(?:["<>{}\\]|:password@)')
"""A placeholder in an address, or a match that runs on into the JSON or HTML around it."""
_HOME = r"(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)[^/\\\s\"':]+(?: [^/\\\s\"':]+(?=\\))?"
_HOME_IN_A_FRAME, _ANY_HOME = re.compile(rf'(File \\*"){_HOME}'), re.compile(rf"(?<![\w.]){_HOME}")
_SHORTEST_NUMBERED = 16
_LONGEST_SHAPE = 16_000
"""Room for any private key. It keeps the time linear in the length of the text."""


class Credential(NamedTuple):
    """Where a text holds one, and of what kind it is."""

    start: int
    end: int
    kind: str


@cache
def _shapes(start: bytes) -> list[tuple[str, re.Pattern[str]]]:
    """Importing detect-secrets takes a tenth of a second, so it waits for a text that may need it."""
    if start in _OWN:
        return [_OWN[start]]
    module, name = _STARTS[start].split(".")
    detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
    return [(detector.secret_type, shape) for shape in detector.denylist]


def _candidates(text: str) -> Iterator[Credential]:
    # Searching for the starts and matching only there is far faster than searching with each pattern.
    folded = text.encode("ascii", "replace").lower()
    for start in (*_STARTS, *_OWN):
        place = -1
        while (place := folded.find(start, place + 1)) >= 0:
            if found := _credential_at(text, place, start):
                yield found
                place = found.end - 1


def _credential_at(text: str, place: int, start: bytes) -> Credential | None:
    for kind, shape in _shapes(start):
        if kind not in _MAY_FOLLOW_A_WORD and _WORD_BEFORE.match(text, place):
            continue
        if (match := shape.match(text, place, place + _LONGEST_SHAPE)) and not _NO_SECRET.search(match[0]):
            # Some of the library's groups are a key's prefix, and some patterns stop before its end.
            group = 1 if shape.groups and match.start(1) > place and "GitLab" not in kind else 0
            rest = _REST_OF_A_KEY.match(text, match.end(group))
            assert rest is not None
            return Credential(match.start(group), rest.end() - (text[rest.end() - 1] == "."), kind)
    return None


def find_credentials(text: str) -> list[Credential]:
    """The credentials in a text, in order. Those that overlap are joined."""
    found: list[Credential] = []
    for each in sorted(_candidates(text)):
        if found and each.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(each.end, found[-1].end))
        else:
            found.append(each)
    return found


def masked(text: str) -> str:
    """The text without its credentials, and with `~` for the home folder in a Python traceback's frames.

    A long key leaves six digits of its SHA-256, so that names which differ only in a key stay apart.
    """
    pieces, done = [], 0
    for start, end, _ in find_credentials(text):
        digest = hashlib.sha256(text[start:end].encode("utf-8", "replace")).hexdigest()[:6]
        pieces += [text[done:start], f"*masked-{digest}*" if end - start >= _SHORTEST_NUMBERED else "***"]
        done = end
    text = "".join([*pieces, text[done:]])
    return _HOME_IN_A_FRAME.sub(r"\1~", text)


def masked_file(content: bytes) -> bytes:
    """A page, or a JSON or CSV file, without its credentials. A mask holds no character that these would escape."""
    return masked(content.decode()).encode()


def without_home_folders(error: str) -> str:
    """An error or a crash with `~` for each home folder, which would give away a user's name."""
    return _ANY_HOME.sub("~", error)
