"""Bytes in, checked records out. Data goes one way:

containers/  bytes to rows
fields/      rows to records, by the definitions in `records.fields`
tools/       the rows of other tools' logs to records
joining/     the sink, which keeps the records and then sorts, joins and checks them

finding/ chooses the files and tells their format, `readers` passes rows along, and `loading` runs it all.
"""

from jurybox.ingest.loading import load, load_named, load_records

__all__ = ["load", "load_named", "load_records"]
