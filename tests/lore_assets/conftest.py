import pytest

from lore_assets.store import entries, lines
from lore_assets.store.database import Database


class Desk:
    """The default story of a home, with each change in a transaction of its own."""

    def __init__(self, database):
        self.database = database

    def do(self, change, *arguments, **named):
        with self.database.write() as db:
            return change(db, *arguments, **named)

    def write(self, *texts):
        return self.do(lines.append, "default", texts)

    def lore(self):
        return {entry.entity_name: entry for entry in self.do(entries.listed, "default")}


@pytest.fixture
def desk(home):
    with Database() as database:
        yield Desk(database)
