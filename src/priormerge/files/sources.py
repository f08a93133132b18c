"""The bytes of a file or of standard input, decompressed, within the limits."""

import gzip
import io
import os
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.writing import FilePath

_CHUNK_BYTES = 2**22
_SAMPLED_BYTES = 2**16
# More than this is measured before it is kept, so that refusing it costs no memory.
_UNMEASURED_BYTES = 2**26


def read_bytes(path: FilePath) -> bytes:
    """The content of `path`, or of standard input for "-"."""
    try:
        if path == "-":
            content = _piped(sys.stdin.buffer)
        elif os.path.isfile(path):
            _check_file(path)
            with open(path, "rb") as stream:
                content = stream.read()
        else:
            with open(path, "rb") as stream:
                content = _piped(stream)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    return _gunzip(content) if content.startswith(b"\x1f\x8b") else content


def start_of_large(path: FilePath) -> bytes | None:
    """The first whole lines of a large file of plain text on disk. None for any other source."""
    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    _check_file(path)
    with open(path, "rb") as stream:
        start = stream.read(_SAMPLED_BYTES)
        is_plain = not re.search(rb"[\0-\x08]|\r[^\n]", start)
        return start[: start.rfind(b"\n") + 1] if is_plain and stream.read(1) else None


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is past the limits, before it is built."""
    limits.refuse_above(limits.COLUMNS, columns, "columns")
    advice = "Keep only the columns needed, or give counts or a histogram."
    limits.refuse_above(limits.LISTED_OBSERVATIONS, rows * columns, "cells", advice)


def damaged(kind: str, error: BaseException) -> InputError:
    """A library's complaint about a file of this `kind`, as our own error."""
    cause = str(error).partition("\n")[0].rstrip(".")
    return InputError(f"The {kind} file cannot be read: {cause}.")


def _check_file(path: FilePath) -> None:
    """Refuse a file with too many bytes or lines, without holding it in memory."""
    size = os.path.getsize(path)
    limits.refuse_above(limits.FILE_BYTES, size, "bytes in a file")
    with open(path, "rb") as stream:
        start = stream.read(_SAMPLED_BYTES)
        # Counting takes time, so it is done only if the start of the file makes it worthwhile.
        if 2 * size * start.count(b"\n") > limits.LISTED_OBSERVATIONS * len(start):
            stream.seek(0)
            deque(_chunks(stream, limits.FILE_BYTES, "bytes in a file"), maxlen=0)


def _chunks(stream: BinaryIO | gzip.GzipFile, limit: int, what: str) -> Iterator[bytes]:
    size = lines = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
        limits.refuse_above(limit, size, what)
        limits.refuse_above(limits.LISTED_OBSERVATIONS, lines, "lines")
        yield chunk


def _piped(stream: BinaryIO) -> bytes:
    content = io.BytesIO()
    content.writelines(_chunks(stream, limits.FILE_BYTES, "bytes of input"))
    return content.getvalue()


def _gunzip(packed: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            content = stream.read(_UNMEASURED_BYTES)
            if not stream.read(1):
                return content
            stream.seek(0)
            size = sum(map(len, _chunks(stream, limits.DECOMPRESSED_BYTES, "decompressed bytes")))
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short: {error}.") from None
