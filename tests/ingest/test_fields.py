"""What must agree with the one definition of the fields."""

import re
from pathlib import Path

import pytest

from jurybox.ingest.fields.layout import find_layout
from jurybox.ingest.fields.values import Values
from jurybox.records import fields
from jurybox.records.kinds import ItemText, Problem, Run, Verdict
from jurybox.settings.input import InputSettings
from support.reading import run

DOCS = Path(__file__).parents[2] / "docs"


def test_no_field_of_a_kind_is_defined_twice():
    assert sum(len(field.kinds) for field in fields._DEFINITIONS) == sum(map(len, fields.FIELDS.values()))


def test_every_field_can_be_read():
    values = Values(InputSettings())
    assert {values.read(field, None) for field in fields._DEFINITIONS} == {None}


@pytest.mark.parametrize(
    ("kind", "view"), [("run", Run), ("problem", Problem), ("verdict", Verdict), ("text", ItemText)]
)
def test_a_typed_view_shows_only_fields_of_its_kind(kind, view):
    assert set(view.__struct_fields__) - {"given_id", "own_fields"} <= fields.FIELDS[kind].keys()


def test_the_manual_names_every_field_and_alias():
    records, importing = (
        set(re.findall(r"`(\w+)`", (DOCS / page).read_text())) for page in ("records.md", "importing.md")
    )
    assert fields.ALL_FIELDS - records == set()
    assert {alias for aliases in fields.ALIASES.values() for alias in aliases} - importing == set()


def test_a_new_field_s_alias_is_read_with_no_other_change(monkeypatch):
    monkeypatch.setitem(fields.FIELDS["run"], "task", fields.Field("task", fields.NAME, ("run",), aliases=("suite",)))
    monkeypatch.setitem(fields.ALIASES, "task", ("suite",))
    assert find_layout([*run(), "Suite"], InputSettings()).renamed == {"task": "Suite"}
