"""The names that `joining` still imports from here. `records.fields` defines them."""

from typing import Any, NamedTuple

from jurybox.records import fields
from jurybox.records.fields import KINDS as KINDS
from jurybox.records.fields import RULINGS as RULINGS
from jurybox.records.fields import RUN_KEYS as RUN_KEYS
from jurybox.records.fields import Kind as Kind


class _Field(NamedTuple):
    plain: Any
    lenient: bool


FIELDS = {
    kind: {name: _Field(field.type.plain, field.unfit is not fields.Unfit.ERROR) for name, field in of_kind.items()}
    for kind, of_kind in fields.FIELDS.items()
}
