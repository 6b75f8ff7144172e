"""Other names for what `columns` defines."""

from jurybox.records.columns import ABSENT, Coded

__all__ = ["ABSENT", "Coded"]
