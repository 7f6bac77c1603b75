"""Reading users' text files, and writing files that are never seen half done."""

import errno
import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from branchwork_resources.errors import BranchworkError

# Few and unlike each other, since one accent in a short file cannot tell neighbouring code pages apart.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932", "cp949", "gb18030")


def encoding_of(data: bytes) -> str:
    """Guess which common encoding a file was saved in. If none fits, return UTF-8, so that decoding fails."""
    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8-sig"


def decode(data: bytes, name: object = "The file") -> str:
    """Decode the bytes of a user's file, whichever common encoding it has, with `\\n` for every line ending."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding_of(data)).read()
    except UnicodeError:
        raise BranchworkError(f"{name} is not text in a known encoding; save it as UTF-8.") from None


def read_text(path: Path, *, limit: int) -> str:
    """Read a user's text file in any common encoding, and refuse one that is larger than `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise BranchworkError(f"{path} is larger than the limit of {limit / 2**20:g} MiB; split or shorten it.")
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise BranchworkError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def explaining_full_disk(path: Path | str) -> Iterator[None]:
    """Turn an error that comes of a full disk during the block into a BranchworkError that names `path`.

    The error's message is searched, since libraries wrap the system's error in their own.
    """
    try:
        yield
    except Exception as error:
        if any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise BranchworkError(f"The disk that holds {path} is full; free some space and run again.") from None
        raise


def sync(*paths: Path) -> None:
    """Flush these files or folders to the disk, so that they would survive a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` when the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    with explaining_full_disk(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            sync(scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically, creating its folder if need be."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
