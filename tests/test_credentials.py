"""Keys are masked by their shape, and text that only resembles one is left alone. Every key here is made up."""

import json
import socket
from urllib.parse import quote_plus

import pytest

from jurybox.credentials import find_credentials, masked, without_home_folders
from jurybox.render.content import asset_files
from jurybox.report import storage
from support.runs import cell, report_of

TAIL = "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0Lm3Nb7Vc1Xz9Qa5Ws2Ed8Rf4Tg6Yh0"
KEYS = [
    "sk-" + TAIL[:48],
    "sk-proj-" + TAIL,
    "sk-ant-api03-" + TAIL + "_-" + TAIL,
    "sk-or-v1-" + "0f3a9c" * 10,
    "hf_" + TAIL[:34],
    "npm_" + TAIL[:36],
    "lsv2_pt_" + "0f3a9c1b" * 4,
    "gsk_" + TAIL[:52],
    "dapi" + "0f3a9c1b" * 4,
    "fw_" + TAIL[:22],
    "pcsk_Ab3dE_" + TAIL,
    "tvly-dev-" + TAIL[:32],
    "AIza" + TAIL[:35],
    "ghp_" + TAIL[:36],
    "github_pat_" + TAIL,
    "glpat-" + TAIL[:20],
    "AKIA" + TAIL[:16].upper(),
    "xoxb-" + "123456-654321-" + TAIL[:24],
    "sk_live_" + TAIL[:40],
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjM0In0." + TAIL[:43],
]


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("a detector called out"))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("around", ["{}", "Wrong key: {}.", '{{"said": "a\\n{}"}}', "İ世 ?key={}&x=1"])
def test_a_key_is_masked_whole_and_nothing_else_is(key, around):
    (found,) = find_credentials(text := around.format(key))
    assert text[found.start : found.end] == key
    assert key[-8:] not in masked(text) and masked(masked(text)) == masked(text)


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("Authorization: Bearer {}", TAIL),
        ('{{"api_key": "{}"}}', "0f3a9c1b" * 4),
        ("export AZURE_OPENAI_API_KEY={}\n", "0f3a9c1b" * 4),
        ("AZURE_OPENAI_KEY={} ", "0f3a9c1b" * 4),
        ("Incorrect API key provided: {} ", TAIL),
        ("aws_session_token  =  {} ", TAIL),
        ("serve --api-key {} ", TAIL),
        ("https://example.org/a?sv=1&sig={}&b=2", TAIL + "%3D"),
        ('""api_key"": ""{}""', TAIL),
        ("&#34;api_key&#34;: &#34;{}&#34;", TAIL),
        ("redis://:{}@example.org", "hunter2"),
        ("https://me:{}@example.org/v1", "hunter2"),
        (quote_plus("https://me:") + "{}" + quote_plus("@example.org"), "hunter2"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}-----END RSA PRIVATE KEY-----\nAnd so on.", f"{TAIL}\n{TAIL}\n"),
    ],
)
def test_a_secret_is_known_by_what_stands_before_it(around, secret):
    before, after = around.format("\0").split("\0")
    result = masked(around.format(secret))
    assert secret[:7] not in result and result.startswith(before) and result.endswith(after[-10:])


@pytest.mark.parametrize(
    "text",
    [
        "0f3a9c1b" * 8,
        "task-0f3a9c1b0f3a9c1b0f3a9c1b",
        "sk-learn-and-other-long-hyphenated-names",
        "ACCATTGACCATTGACCATT in ASIA",
        "password = base64_b64encode_value(raw)",
        "api_key = os.environ['OPENAI_API_KEY']",
        "postgres://user:password@localhost:5432/db",
        '["http://a.example","x:y","me@example.org"]',
        "password = hashed_password_sha256",
        '{"password_strength": "Meta-Llama-3-8B-Instruct", "cache_key": "0f3a9c1b0f3a9c1b0f3a9c1b"}',
        "cat /home/agent/notes.txt",
    ],
)
def test_what_only_resembles_a_key_is_kept(text):
    assert masked(text) == text


def test_the_scripts_that_a_page_inlines_are_kept():
    assert [name for name, content in asset_files().items() if find_credentials(content.decode())] == []


def test_home_folders_leave_tracebacks_and_errors():
    assert masked('File "/Users/ada/app.py", line 3') == 'File "~/app.py", line 3'
    assert without_home_folders(r"no /home/ada/x or C:\Users\Ada L\y") == r"no ~/x or ~\y"


def test_models_that_differ_only_in_a_key_stay_apart_and_packed_digits_stay_whole():
    report = report_of([run for key in KEYS[:2] for run in cell("p", f"m ({key})", passed=[True])])
    report.outcomes["column"] = column = {"values": [1], "codes": KEYS[0]}
    stored = json.loads(storage.dumps(report))
    assert stored["outcomes"].pop("column") == column
    assert len(stored["outcomes"]["cells"]) == 2 and TAIL[:16] not in json.dumps(stored)
