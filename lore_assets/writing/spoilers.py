"""Cut the lore down to what a reader knows at one point in the story."""

from dataclasses import replace

from lore_assets.entry import QUOTED_LINES, LoreEntry, cite
from lore_assets.mentions import NameFinder, root
from lore_assets.store import citations, lines
from lore_assets.store.database import Database


class EarlierLore:
    """The lore as it stands after the line numbered `through`. None means the end of the story."""

    def __init__(self, database: Database, story_id: str, through: int | None) -> None:
        self._database = database
        self._later: set[int] = set()
        self._versions: dict[int, LoreEntry | None] = {}
        if through is not None:
            with database.read() as db:
                self._later = {line.id for line in lines.order(db, story_id) if line.line_number > through}

    def version_of(self, entry: LoreEntry) -> LoreEntry | None:
        """Return the entry without the names and quotes that come only later, or None if all of its mentions do.

        A description that a writer wrote has no place in the story, so it is kept.
        """
        if self._later.isdisjoint(entry.source_lines):
            return entry
        if entry.id not in self._versions:
            self._versions[entry.id] = self._without_later_mentions(entry)
        return self._versions[entry.id]

    def _without_later_mentions(self, entry: LoreEntry) -> LoreEntry | None:
        """Return an entry as the earlier lines alone show it, or None if they never mention it."""
        with self._database.read() as db:
            texts = citations.texts(db, [line_id for line_id in entry.source_lines if line_id not in self._later])
        names = [name for name in entry.names if any(map(NameFinder([[name]]).find, _having(name, texts)))]
        if not names:
            return None
        earlier = replace(entry, entity_name=names[0], aliases=names[1:])
        if self._later.isdisjoint(line_id for line_id, _ in entry.quotes):
            return earlier
        return cite([earlier.with_quotes([])], dict(list(texts.items())[:QUOTED_LINES]))[0]


def _having(name: str, texts: dict[int, str]) -> list[str]:
    """Return the texts that could mention a name, which saves searching the others word by word."""
    letters = root(name)
    return [text for text in texts.values() if letters in text.casefold()]
