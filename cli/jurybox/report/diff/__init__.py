"""Compare two reports, pairing by problem or item, and decide whether the newer one regressed."""

from jurybox.report.diff.comparison import compare
from jurybox.report.diff.model import Change, Diff

__all__ = ["Change", "Diff", "compare"]
