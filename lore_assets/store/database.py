"""Connections, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import Settings
from lore_assets.store.schema import write_probe

LONGEST_WAIT_SECONDS = 60
PROBE_BYTES = 2**16


class Database:
    """The stories of one home, brought up to the newest schema. Any number of threads and processes may share them.

    They may be on several hosts, so SQLite keeps a rollback journal: its write-ahead log needs shared memory.
    """

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.folder("lore")
        self.path = self.folder / "stories.sqlite"
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": LONGEST_WAIT_SECONDS, "isolation_level": None},
            pool_size=16,
            max_overflow=-1,
        )
        sa.event.listen(self._engine, "connect", _configure)
        # SQLite makes a blocked writer sleep and try again; a lock hands over at once.
        self._writing = threading.Lock()
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Open a consistent view. No save can finish while it is open, so do slow work after leaving the block."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Open a transaction that is on disk when the block ends. Never wait for a model or for Milvus inside it."""
        with self._writing, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def can_save(self) -> bool:
        """Return whether the disk has room for a few more lines, by writing that much and deleting it again."""
        try:
            for change in (write_probe.insert().values(filler=sa.func.zeroblob(PROBE_BYTES)), write_probe.delete()):
                with self.write() as db:
                    db.execute(change)
        except sa.exc.DatabaseError:
            return False
        return self.path.exists()

    def lock(self, name: str) -> FileLock:
        """Return a named lock that works across threads and processes, for work that must not run twice at once."""
        return FileLock(self.folder / "locks" / f"{name}.lock")

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _migrate(self) -> None:
        """Bring the database's schema up to date, or say why the file cannot be opened."""
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
        try:
            with self.lock("schema"), self.write() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError:
            raise BranchworkError(f"{self.path} was written by a newer Branchwork; upgrade to open it.") from None
        except sa.exc.OperationalError as error:
            remedy = "check the disk's room and rights, and stop any older Branchwork that has it open"
            raise BranchworkError(f"Cannot open {self.path} ({error.orig}); {remedy}.") from None
        except sa.exc.DatabaseError as error:
            raise BranchworkError(f"Cannot open {self.path} ({error.orig}); restore it from a backup.") from None


def _configure(connection: sqlite3.Connection, _: object) -> None:
    """Turn on durable writes and foreign keys for a new SQLite connection."""
    for pragma in ("journal_mode = DELETE", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
