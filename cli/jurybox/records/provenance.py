"""Where the records came from, and what was not used."""

from msgspec import Struct


class InputFile(Struct, frozen=True, kw_only=True):
    """A file that was read, and what it held."""

    name: str
    """Unique in a data set, relative, with forward slashes, and the same wherever the files lie."""
    sha256: str
    size: int
    format: str
    counts: dict[str, int]
    """Records by kind."""
    notes: tuple[str, ...] = ()
    """How the file was understood."""


class LeftOut(Struct, frozen=True, kw_only=True):
    """Some data that no figure counts, with the reason."""

    section: str
    """'input', or the analysis that left them out."""
    what: str
    count: int
    reason: str
    examples: tuple[str, ...] = ()
