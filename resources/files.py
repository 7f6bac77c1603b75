"""Reading users' text files, and writing files that are never seen half done."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from resources.errors import BranchworkError


def read_text(path: Path, *, limit: int) -> str:
    """The text of a UTF-8 file of at most `limit` bytes, less any byte-order mark."""
    try:
        if path.stat().st_size > limit:
            raise BranchworkError(f"{path} is larger than the limit of {limit / 2**20:g} MiB; split or shorten it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BranchworkError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BranchworkError(f"{path} is not UTF-8 text; save it as UTF-8.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
