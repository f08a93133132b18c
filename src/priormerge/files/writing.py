"""Output files, written whole or not at all and never over an input."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from priormerge.errors import InputError

FilePath = str | os.PathLike[str]


def check_destination(path: FilePath, *, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path that cannot take an output. Call it before long work, to fail early."""
    if os.path.isdir(path):
        raise InputError(f"Cannot write {path}: it is a folder.")
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    is_protected = os.path.exists(path) and not os.access(path, os.W_OK)
    if is_protected or not (_is_stream(path) or os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")
    if os.path.exists(path) and any(_is_same_file(path, source) for source in inputs):
        raise InputError(f"Refusing to write over the input {path}. Choose another name.")


def write_whole(path: FilePath, content: bytes | str, *, inputs: Iterable[FilePath] = ()) -> None:
    """Write `content`, text as UTF-8. After any failure, `path` is as it was before."""
    check_destination(path, inputs=inputs)
    payload = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if _is_stream(path):
            Path(path).write_bytes(payload)
        else:
            _replace(Path(os.path.realpath(path)), payload)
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


def _is_same_file(path: FilePath, source: FilePath) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(0) if source == "-" else os.stat(source))
    except OSError:
        return False
