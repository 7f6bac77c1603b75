import pytest

from branchwork_resources.settings import Settings
from branchwork_resources.storage.vectors import Vectors
from lore_assets.extraction import extract
from lore_assets.search.index import StoryIndex
from lore_assets.settings import LoreSettings
from lore_assets.store import curating, entries, history, lines, revising
from lore_assets.store.database import Database
from lore_assets.store.schema import passages


class Desk:
    """The default story of a home, with each change in a transaction of its own."""

    def __init__(self, database):
        self.database = database

    def do(self, change, *arguments, **named):
        with self.database.write() as db:
            return change(db, *arguments, **named)

    def write(self, *texts, **more):
        return self.do(revising.insert, "default", texts, **more)

    def update(self, model=None, line_ids=None):
        """List the names, and with a model do the rest. Returns each entry's names."""
        extract(self.database, LoreSettings(), model, "default", line_ids)
        return sorted(sorted(entry.names) for entry in self.lore().values())

    def edit(self, name, merge=False, **fields):
        return self.do(curating.edit, self.lore()[name].id, fields, merge=merge)

    def story(self):
        return self.do(lines.of_story, "default")

    def texts(self):
        return [line.line_text for line in self.story()]

    def undo(self):
        return self.do(history.reverse, "default", "undo")

    def redo(self):
        return self.do(history.reverse, "default", "redo")

    def searchable(self):
        return " ".join(self.do(lambda db: [passage.text for passage in db.execute(passages.select())]))

    def lore(self):
        return {entry.entity_name: entry for entry in self.do(entries.listed, "default")}


@pytest.fixture
def desk(home):
    with Database(Settings()) as database:
        yield Desk(database)


@pytest.fixture
def index(desk):
    """The desk's search index, which reads its vectors from SQLite so that no Milvus has to start."""
    index = StoryIndex(desk.database, Vectors())
    index.reachable = False
    return index
