"""Helpers that tests share."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from jurybox.commands import main
from jurybox.configuration import settings_from

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def require(present, reason):
    """Skip for a missing prerequisite, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def jurybox(*arguments, stdin=None):
    """Run a command in this process. A traceback fails the test."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)
    assert result.exit_code != 3, result.output
    return result


def settings_of(**table):
    """Settings as a jurybox.toml with this content gives them."""
    return settings_from(table, "test")
