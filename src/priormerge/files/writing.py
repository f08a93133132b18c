"""Output files, written whole or not at all and never over an input."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path

from priormerge.errors import InputError

FilePath = str | os.PathLike[str]

_MOST_LINKS = 40


def check_destination(path: FilePath, *, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path that cannot take an output. Call it before long work, to fail early."""
    stream = descriptor_of(path)
    if any(_is_same_file(path if stream is None else stream, source) for source in inputs):
        raise InputError(f"Refusing to write over the input {path}. Choose another name.")
    if stream is not None:
        return
    if os.path.isdir(path):
        raise InputError(f"Cannot write {path}: it is a folder.")
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    is_protected = os.path.exists(path) and not os.access(path, os.W_OK)
    if is_protected or not (_is_stream(path) or os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")


def descriptor_of(path: FilePath) -> int | None:
    """The open stream that `path` names, as do "-", /dev/stdout and /dev/fd/3; or None.

    Opening it anew, or replacing the file behind it, would destroy what the shell appends to.
    """
    if path == "-":
        return 1
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return next((stream for stream in (1, 2) if _is_same_file(stream, path)), None)


def write_whole(path: FilePath, content: bytes | str, *, inputs: Iterable[FilePath] = ()) -> None:
    """Write `content`, text as UTF-8. After any failure, a file is as it was before."""
    check_destination(path, inputs=inputs)
    payload = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if (descriptor := descriptor_of(path)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(payload)
        elif _is_stream(path):
            Path(path).write_bytes(payload)
        else:
            _replace(Path(os.path.realpath(path)), payload)
    except BrokenPipeError:  # the reader has all that it wants, as `head` does
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replace(target: Path, payload: bytes) -> None:
    draft = target.with_name(f".priormerge-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as stream:
            stream.write(payload)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: FilePath) -> bool:
    """Whether `path` is a pipe or a device, which is written to rather than replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _is_same_file(path: FilePath | int, source: FilePath) -> bool:
    """Whether both are one regular file. A terminal may well be both input and output."""
    try:
        is_same = os.path.samestat(os.stat(path), os.stat(0 if source == "-" else source))
        return is_same and os.path.isfile(path)
    except OSError:
        return False
