"""How much input is too much, beside the limits in `records.fields`. docs/records.md states each of these."""

MEGABYTE = 2**20

LINE_BYTES = 64 * MEGABYTE
NESTING = 100
COLUMNS = 5_000
RUNS_PER_CELL = 10_000
CALLS_PER_ITEM = 10_000
JUDGES_PER_CONFIG = 250
RATING = 10**12
CRITERIA = 100
DOCUMENT_BYTES = 1024 * MEGABYTE
"""A single JSON document, which must be held in memory whole."""
DOWNLOAD_BYTES = 2048 * MEGABYTE
UNPACKED_BYTES = 256 * MEGABYTE
UNPACKED_RATIO = 200
FAULTS_PER_FILE = 1_000
"""Reading a file stops here, unless bad lines are being skipped."""
SKIPPED_PER_FILE = 100_000


def unpacked_limit(packed_bytes: int) -> int:
    """The most bytes that a file of this size may unpack to."""
    return max(UNPACKED_BYTES, UNPACKED_RATIO * packed_bytes)
