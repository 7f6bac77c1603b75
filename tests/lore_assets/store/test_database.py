import gzip
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import Settings
from lore_assets.store import contradictions, lines, revising, summaries, versions
from lore_assets.store.database import Database
from lore_assets.store.schema import metadata
from tests.lore_assets.conftest import Desk
from tests.lore_assets.stand_ins import STORY


def test_the_migrations_build_the_schema_that_the_code_uses(desk):
    options = {"include_name": lambda name, *_: not (name or "").startswith("passage_words")}
    with desk.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db, opts=options), metadata) == []


def test_a_newer_database_is_refused(desk):
    with closing(sqlite3.connect(desk.database.path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BranchworkError, match="newer Branchwork"):
        Database(Settings())


def test_a_damaged_database_is_named_and_left_alone(home):
    path = home / "lore" / "stories.sqlite"
    path.parent.mkdir(parents=True)
    path.write_text("not a database " * 100)
    with pytest.raises(BranchworkError, match="restore it from a backup"):
        Database(Settings())
    assert path.read_text() == "not a database " * 100


def test_writers_on_connections_of_their_own_never_share_a_line_number(desk):
    def write(writer):
        with Database(Settings()) as database:
            for n in range(10):
                with database.write() as db:
                    revising.insert(db, "default", [f"{writer} {n}"])

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(write, range(5)))
    story = desk.do(lines.of_story, "default")
    assert [line.line_number for line in story] == list(range(1, 51))
    assert len({line.line_text for line in story}) == 50


def test_no_write_ahead_log_is_shared_between_hosts(desk):
    desk.write("It rained.")
    assert desk.do(lambda db: db.exec_driver_sql("PRAGMA journal_mode").scalar()) == "delete"
    assert [path.name for path in desk.database.folder.glob("stories.*")] == ["stories.sqlite"]


def test_a_story_of_revision_0002_opens_whole_and_can_be_revised(home):
    path = home / "lore" / "stories.sqlite"
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress(STORY.with_name("revision_0002.sqlite.gz").read_bytes()))
    kept = [
        "stories",
        "story_lines",
        "passages",
        "contradictions",
        "dismissals",
        "canonical_stories",
        "removed_passages",
    ]

    def contents(*queries):
        with closing(sqlite3.connect(path)) as db:
            return [db.execute(query).fetchall() for query in queries]

    queries = [*(f"SELECT * FROM {table}" for table in kept), "SELECT id, entity_name, description FROM lore_entries"]
    *before, outline = contents(*queries, "SELECT first_line, last_line, text FROM summaries ORDER BY first_line")
    with Database(Settings()) as database:
        desk = Desk(database)
        assert contents(*queries) == before
        assert [tuple(summary) for summary in desk.do(summaries.of_story, "default")] == outline
        assert len(contents("SELECT rowid FROM passage_words('outline')")[0]) == len(outline) == 2
        desk.write("At first.", after_line_id=lines.START)
        assert desk.do(summaries.of_story, "default")[0].first_line == 2
        assert len(desk.do(contradictions.of_story, "default")) == 1


def test_a_story_of_revision_0001_opens_whole_and_keeps_its_writers_edits_through_an_update(home):
    path = home / "lore" / "stories.sqlite"
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress(STORY.with_name("revision_0001.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as old:
        texts = [text for (text,) in old.execute("SELECT line_text FROM story_lines ORDER BY line_number")]
        names = {name for (name,) in old.execute("SELECT entity_name FROM lore_entries WHERE state = 'listed'")}
        [(version,)] = old.execute("SELECT full_text FROM canonical_stories")
    with Database(Settings()) as database:
        desk = Desk(database)
        story = desk.do(lines.of_story, "default")
        assert [(line.line_text, line.verified) for line in story] == [(text, True) for text in texts]
        assert [(line.origin, line.user_edited) for line in story[-3:]] == [
            ("own", False),
            ("suggested", False),
            ("edited", True),
        ]
        assert (set(desk.lore()), desk.do(versions.get, 1).full_text) == (names, version)
        assert desk.do(summaries.of_story, "default")
        assert "thief" not in desk.searchable()

        groups = desk.update()
        lore = desk.lore()
        assert (lore["Odile Marsh"].description, lore["Odile Marsh"].pinned) == ("Keeps the keys.", True)
        assert all(group in groups for group in (["Elizabeth", "Lizzy"], ["Captain Varga"], ["Varga"], ["Petra"]))
        assert "storm lantern" in lore
        assert "Gull Island" not in lore
