"""The bytes of a file or of standard input, decompressed, within the limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from polars.exceptions import PanicException

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.writing import FilePath

_CHUNK_BYTES = 2**22
_SAMPLED_BYTES = 2**16
_UNMEASURED_CHUNKS = 16
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}


def read_bytes(path: FilePath) -> bytes:
    """The content of `path`, or of standard input for "-"."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            content = _whole(stream, limits.FILE_BYTES, "bytes in a file")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    packing = next((each for start, each in _PACKINGS.items() if re.match(start, content)), None)
    if packing is None:
        return content
    try:
        with packing.open(io.BytesIO(content)) as packed:
            return _whole(packed, limits.DECOMPRESSED_BYTES, "decompressed bytes")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"The compressed file is damaged or cut short: {error}.") from None


def start_of_large(path: FilePath) -> bytes | None:
    """The first whole lines of a large file of plain text on disk. None for any other source."""
    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    size = os.path.getsize(path)
    limits.refuse_above(limits.FILE_BYTES, size, "bytes in a file")
    with open(path, "rb") as stream:
        start = stream.read(_SAMPLED_BYTES)
    # One that looks too long is left to `read_bytes`, which counts its lines.
    is_within = size * start.count(b"\n") <= limits.LISTED_OBSERVATIONS * len(start)
    is_plain = is_within and size > len(start) and not re.search(rb"[\0-\x08]|\r[^\n]", start)
    return start[: start.rfind(b"\n") + 1] if is_plain else None


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits, before it is built."""
    limits.refuse_above(limits.COLUMNS, columns, "columns")
    advice = "Keep only the columns needed, or give counts or a histogram."
    limits.refuse_above(limits.LISTED_OBSERVATIONS, rows * columns, "cells", advice)


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Makes a library's complaint about a file of this `kind` our own. Each has many types."""
    try:
        yield
    except InputError:
        raise
    except (Exception, PanicException) as error:
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(f"The {kind} file cannot be read: {cause}.") from None


def _chunks(stream: BinaryIO, limit: int, what: str) -> Iterator[bytes]:
    size = lines = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
        limits.refuse_above(limit, size, what)
        limits.refuse_above(limits.LISTED_OBSERVATIONS, lines, "lines")
        yield chunk


def _whole(stream: BinaryIO, limit: int, what: str) -> bytes:
    """A long stream that can be read again is measured first, so that refusing it is cheap."""
    chunks = _chunks(stream, limit, what)
    if not stream.seekable():
        return b"".join(chunks)
    start, first = stream.tell(), list(islice(chunks, _UNMEASURED_CHUNKS))
    if not (rest := sum(map(len, chunks))):
        return b"".join(first)
    stream.seek(start)
    return stream.read(sum(map(len, first)) + rest)
