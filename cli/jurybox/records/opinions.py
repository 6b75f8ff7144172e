"""Other names for what `judgements` defines."""

from typing import TYPE_CHECKING

from jurybox.records.columns import FieldStore
from jurybox.records.judgements import SIDES, TIE, A, B, Items, Judgements

Pairs = Items
Opinions = Judgements
Preferences = Judgements
Ratings = Judgements
if TYPE_CHECKING:
    RatedItems = Items
else:

    def RatedItems(*columns):
        names = ("ids", "problem", "cluster", "slice", "subject", "length", "run")
        return Items(**dict(zip(names, columns, strict=True)))


__all__ = ["SIDES", "TIE", "A", "B", "FieldStore", "Opinions", "Pairs", "Preferences", "RatedItems", "Ratings"]
