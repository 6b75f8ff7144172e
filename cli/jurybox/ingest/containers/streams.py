"""Bytes out of what holds them: a file as chunks of UTF-8, whatever its compression and encoding, and a zip member."""

import codecs
import copy
import gzip
import json
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from jurybox.arrays import Ints
from jurybox.ingest import limits
from jurybox.ingest.faults import Unreadable
from jurybox.progress import Advance

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 256 * 1024
"""Small enough that a block and its decoded rows stay in the processor's cache."""
_ZIP_ZSTANDARD = 93
_PACKED_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError)
_ZIP_ERRORS = (*_PACKED_ERRORS, zipfile.BadZipFile, OSError, RuntimeError, ValueError)


def unpacked_name(name: str) -> str:
    """A file's name without the ending of its compression."""
    return re.sub(r"\.(gz|zstd?)$", "", name)


def damaged(what: str) -> Unreadable:
    return Unreadable(f"the {what} is cut off or damaged", "Copy or write the file again.")


def over_unpacked_limit(limit: int) -> Unreadable:
    return Unreadable(f"unpacks to more than {limit // limits.MEGABYTE:,} MB", "If that is right, unpack it first.")


class Stream:
    """A file as chunks of UTF-8. It can be iterated over as often as needed."""

    def __init__(self, path: Path, advance: Advance | None = None) -> None:
        self._path, self._advance, self._reported = path, advance, 0
        self.wrappings: dict[str, None] = {}
        """The compression and encoding that were met."""

    def __iter__(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            for chunk in self._decoded(self._unpacked(file)):
                if self._advance and file.tell() > self._reported:
                    self._advance(file.tell() - self._reported)
                    self._reported = file.tell()
                yield chunk

    def head(self) -> bytes:
        """The start of the file, with its first line whole unless that is too long."""
        head = bytearray()
        for chunk in self:
            head += chunk if head or not chunk.isspace() else b""
            has_line = (len(head) > len(chunk) and b"\n" in chunk) or b"\n" in chunk.lstrip()
            if has_line or len(head) > limits.LINE_BYTES:
                break
        return bytes(head)

    def _unpacked(self, file: IO[bytes]) -> Iterator[bytes]:
        magic = file.read(4)
        file.seek(0)
        if magic[:2] == b"\x1f\x8b":
            compression, unpacked = "gzip", gzip.open(file).read  # noqa: SIM115 - `file` is what needs closing
        elif magic == b"\x28\xb5\x2f\xfd" or magic[1:] == b"\x2a\x4d\x18":
            compression, unpacked = "zstd", zstd.open(file).read
        else:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
            return
        self.wrappings[compression] = None
        limit = limits.unpacked_limit(self._path.stat().st_size)
        try:
            yield from at_most(iter(lambda: unpacked(CHUNK_BYTES), b""), limit, over_unpacked_limit(limit))
        except _PACKED_ERRORS:
            raise damaged(f"{compression} data") from None

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head = next(chunks, b"")
        encoding = json.detect_encoding(head)
        if not encoding.startswith("utf-8"):
            name = encoding.upper().replace("-LE", "LE").replace("-BE", "BE")
            self.wrappings[name] = None
            return _transcoded(chain([head], chunks), name)
        chunks = chain([head.removeprefix(codecs.BOM_UTF8)], chunks)
        if b"\n" not in head and b"}\r{" in head:
            return (chunk.replace(b"\r", b"\n") for chunk in chunks)
        return chunks


def _transcoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, "surrogatepass"):
            yield text.encode("utf-8", "backslashreplace")
    except UnicodeError:
        raise Unreadable(f"neither UTF-8 nor whole, valid {encoding}", "Save the file as UTF-8.") from None


def whole_lines(chunks: Iterable[bytes], keep_blank: bool = False) -> Iterator[tuple[int, bytes, Ints]]:
    """Blocks that end with a newline, each with its first line's number and the places of its newlines."""
    first, unfinished, waiting = 1, [], 0
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if waiting + (chunk.find(b"\n") if end else len(chunk)) > limits.LINE_BYTES:
            problem = f"the line is longer than {limits.LINE_BYTES // limits.MEGABYTE} MB"
            raise Unreadable(problem, "Write one record a line, and shorten this one.", line=first)
        if not end:
            unfinished.append(chunk)
            waiting += len(chunk)
            continue
        block = b"".join([*unfinished, memoryview(chunk)[:end]])
        unfinished, waiting = [chunk[end:]], len(chunk) - end
        if block.isspace() and not keep_blank:
            first += block.count(b"\n")
            continue
        newlines = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
        yield first, block, newlines
        first += len(newlines)
    if waiting:
        yield first, b"".join([*unfinished, b"\n"]), np.array([waiting])


def at_most(chunks: Iterable[bytes], limit: int, refusal: Unreadable) -> Iterator[bytes]:
    """The chunks, until they come to more than `limit` bytes. Then `refusal` is raised."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise refusal
        yield chunk


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """The archive, once its size and compression are checked."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
        except _ZIP_ERRORS:
            raise damaged("zip file") from None
        limit = limits.unpacked_limit(path.stat().st_size)
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise over_unpacked_limit(limit)
        usual = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZIP_ZSTANDARD}
        if {member.compress_type for member in archive.infolist()} - usual:
            raise Unreadable("a zip file in an unusual compression", "Unpack it first.")
        yield archive


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """The unpacked bytes of one member, checked against its CRC."""
    member = archive.getinfo(name)
    if member.file_size > limits.DOCUMENT_BYTES:
        raise over_unpacked_limit(limits.DOCUMENT_BYTES)
    try:
        if member.compress_type != _ZIP_ZSTANDARD:
            with archive.open(member) as unpacked:
                return unpacked.read(member.file_size + 1)
        # `zipfile` stops after one Zstandard frame, and Inspect AI writes several, so it only hands over the bytes.
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        with archive.open(packed) as stored, zstd.open(stored) as frames:
            content = frames.read(member.file_size + 1)
    except _ZIP_ERRORS:
        raise damaged("zip file") from None
    if zlib.crc32(content) != member.CRC:
        raise damaged("zip file")
    return content
