"""The bytes of a file or of standard input, decompressed, within the limits."""

import gzip
import io
import os
import sys
import zlib
from typing import BinaryIO

from priormerge import limits
from priormerge.errors import InputError
from priormerge.files.writing import FilePath

_CHUNK_BYTES = 2**22
# A larger expansion is measured before it is kept, so that refusing a bomb costs no memory.
_UNMEASURED_BYTES = 2**26


def read_bytes(path: FilePath) -> bytes:
    """The content of `path`, or of standard input for "-"."""
    try:
        if path == "-":
            content = _within_limit(sys.stdin.buffer)
        elif os.path.isfile(path):
            limits.refuse_above(limits.FILE_BYTES, os.path.getsize(path), "bytes in a file")
            with open(path, "rb") as stream:
                content = stream.read()
        else:
            with open(path, "rb") as stream:
                content = _within_limit(stream)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    return _gunzip(content) if content.startswith(b"\x1f\x8b") else content


def _within_limit(stream: BinaryIO) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        limits.refuse_above(limits.FILE_BYTES, content.tell() + len(chunk), "bytes of input")
        content.write(chunk)
    return content.getvalue()


def _gunzip(packed: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            start = stream.read(_UNMEASURED_BYTES)
            size, lines = len(start), start.count(b"\n")
            while chunk := stream.read(_CHUNK_BYTES):
                size, lines = size + len(chunk), lines + chunk.count(b"\n")
                limits.refuse_above(limits.DECOMPRESSED_BYTES, size, "decompressed bytes")
                limits.refuse_above(limits.LISTED_OBSERVATIONS, lines, "lines")
            if size == len(start):
                return start
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short: {error}.") from None
