"""The ledger of forecasts and outcomes, to which lines can only be added.

SQLite's triggers refuse any change to a line. Each line also has a seal, a hash of it and of all the lines before it,
so a change that is made in some other way is detected.

Format 2 added lines that annul or reopen a question. A ledger of format 1 is valid as it stands, so its migration
changes no line or seal: the next write only raises the number, which stops older releases from misreading it.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Tables

FORMAT_VERSION = 2
Kind = Literal["forecast", "outcome"]
"""An outcome line whose `outcome` is null either annuls its question or reopens it."""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS lines (
    number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, written TEXT, body TEXT, seal TEXT
);
CREATE TRIGGER IF NOT EXISTS no_update BEFORE UPDATE ON lines BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
CREATE TRIGGER IF NOT EXISTS no_delete BEFORE DELETE ON lines BEGIN SELECT RAISE(ABORT, 'the ledger only grows'); END;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Line:
    """One line of the ledger. Its `seal` is a hash of it and of all earlier lines."""

    number: int
    kind: Kind
    written: datetime
    body: dict[str, Any]
    seal: str


def ledger_path(tables: Tables) -> Path:
    """Return the path of the ledger's SQLite file."""
    return tables.home / "ledger" / "forecasts.sqlite"


def append(tables: Tables, kind: Kind, bodies: Iterable[dict[str, Any]]) -> range:
    """Add lines to the ledger in one transaction, and return their numbers."""
    texts = [json.dumps(body, allow_nan=False) for body in bodies]
    (path := ledger_path(tables)).parent.mkdir(parents=True, exist_ok=True)
    with _opened(path) as database, database:
        database.execute("BEGIN IMMEDIATE")
        last, seal = database.execute("SELECT number, seal FROM lines ORDER BY number DESC").fetchone() or (0, "")
        _require(path, last == _ever_written(database), last + 1)
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        written = datetime.now(UTC).isoformat(timespec="seconds")
        for text in texts:
            seal = _seal(seal, kind, written, text)
            database.execute("INSERT INTO lines VALUES (NULL, ?, ?, ?, ?)", (kind, written, text, seal))
    return range(last + 1, last + 1 + len(texts))


def lines(tables: Tables) -> Iterator[Line]:
    """Yield the ledger's lines in order. Raises an error if one was changed or removed."""
    if not (path := ledger_path(tables)).exists():
        return
    with _opened(path) as database:
        database.execute("BEGIN")
        last, previous = 0, ""
        for number, kind, written, text, seal in database.execute("SELECT * FROM lines ORDER BY number"):
            _require(path, number == last + 1 and seal == _seal(previous, kind, written, text), last + 1)
            last, previous = number, seal
            yield Line(number, kind, datetime.fromisoformat(written), json.loads(text), seal)
        _require(path, last == _ever_written(database), last + 1)


def _seal(previous: str, kind: str, written: str, text: str) -> str:
    """Return a ledger line's hash, which covers the previous line's hash so that any later change shows."""
    return digest(previous, kind, written, text, length=64)


def _ever_written(database: sqlite3.Connection) -> int:
    """Return the highest line number that was ever given out, which reveals lines deleted from the end."""
    return (database.execute("SELECT seq FROM sqlite_sequence").fetchone() or [0])[0]


def _require(path: Path, intact: bool, number: int) -> None:
    """Fail, naming the ledger's line, unless that line is intact."""
    if not intact:
        raise BranchworkError(f"Line {number} of the ledger {path} was changed or removed; restore a copy.")


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the ledger's database, creating its schema if it is new and refusing a format that is too new."""
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            stored = database.execute("PRAGMA user_version").fetchone()[0]
            if stored > FORMAT_VERSION:
                raise BranchworkError(f"{path} has format {stored}, which is too new; upgrade Branchwork.")
            if not stored:
                database.executescript(_SCHEMA)
            yield database
    except sqlite3.DatabaseError as error:
        raise BranchworkError(
            f"Cannot use the ledger {path} ({error}); free some space on its disk, or restore a copy."
        ) from None
