import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lore_assets.store import lines
from lore_assets.store.database import Database
from lore_assets.store.schema import metadata
from resources.errors import BranchworkError


def test_the_migrations_build_the_schema_that_the_code_uses(desk):
    options = {"include_name": lambda name, *_: not (name or "").startswith("passage_words")}
    with desk.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db, opts=options), metadata) == []


def test_a_newer_database_is_refused(desk):
    with closing(sqlite3.connect(desk.database.path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BranchworkError, match="newer Branchwork"):
        Database()


def test_a_damaged_database_is_named_and_left_alone(home):
    path = home / "lore" / "stories.sqlite"
    path.parent.mkdir(parents=True)
    path.write_text("not a database " * 100)
    with pytest.raises(BranchworkError, match="restore it from a backup"):
        Database()
    assert path.read_text() == "not a database " * 100


def test_writers_on_connections_of_their_own_never_share_a_line_number(desk):
    def write(writer):
        with Database() as database:
            for n in range(10):
                with database.write() as db:
                    lines.append(db, "default", [f"{writer} {n}"])

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(write, range(5)))
    story = desk.do(lines.of_story, "default")
    assert [line.line_number for line in story] == list(range(1, 51))
    assert len({line.line_text for line in story}) == 50
