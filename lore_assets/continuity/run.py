"""Checking lines and unsigned text against the story's facts.

The facts are the story's own sentences, found through its full-text index. So each has its source line, and goes when
that does, and the work for a line does not depend on how much of the story has been checked.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import sqlalchemy as sa

from branchwork_resources.progress import track
from lore_assets import prose
from lore_assets.continuity.claims import Cast
from lore_assets.continuity.judging import Fact, contradicted
from lore_assets.store import contradictions, entries, lines, stories
from lore_assets.store.contradictions import Contradiction
from lore_assets.store.database import Database
from lore_assets.store.lines import Line
from lore_assets.store.schema import passage_words, passages, story_lines

LINES_SEARCHED = 8
QUERY_WORDS = 80
PRONOUN_LINES, PRONOUN_CHARACTERS = 3, 2000
"""How far back a pronoun's name is looked for."""


def check_lines(database: Database, story_id: str, line_ids: Collection[int] | None = None) -> int:
    """Check those of the given lines, or of all, that are new or revised. Returns how many those were."""
    with database.read() as db:
        unchecked = lines.awaiting_ids(db, story_id, "checked")
        due = lines.chosen(db, story_id, unchecked if line_ids is None else unchecked.intersection(line_ids))
        facts = _Facts(database, story_id, Cast(entries.listed(db, story_id)))
    for line in track(due, f"{story_id}: checks", len(due)):
        found = list(facts.against(line.line_text, line.line_number))
        with database.write() as db:
            stories.get(db, story_id)
            if lines.mark(db, [line], "checked"):
                contradictions.record(db, story_id, line.id, found)
    return len(due)


def check_text(database: Database, story_id: str, text: str) -> list[Contradiction]:
    """What a text would contradict if it were signed now. Nothing is stored."""
    with database.read() as db:
        facts = _Facts(database, story_id, Cast(entries.listed(db, story_id)))
        number = lines.last_number(db, story_id) + 1
    found = list(facts.against(text, number))
    with database.read() as db:
        return contradictions.undismissed(db, story_id, found)


class _Facts:
    def __init__(self, database: Database, story_id: str, cast: Cast) -> None:
        self._database, self._story_id, self._cast = database, story_id, cast
        self._read: dict[Line, list[Fact]] = {}

    def against(self, text: str, number: int) -> Iterator[Contradiction]:
        """At most one for each sentence of a text that stands, or would stand, at this line number."""
        with self._database.read() as db:
            previous = self._before(db, number)
        answered = set()
        for claim in self._cast.claims(text, previous) if prose.is_prose(text) else ():
            found = () if claim.sentence in answered else contradicted(claim, partial(self._search, number))
            for fact, is_death in found:
                answered.add(claim.sentence)
                yield Contradiction(claim.sentence, fact.claim.sentence, is_death, fact.line_id, fact.line_number)
                break

    def _search(self, before: int, names: Sequence[str], words: Sequence[str], latest: bool) -> list[Fact]:
        groups = [[form for name in names for form in self._cast.forms(name)], words[:QUERY_WORDS]]
        if not words:
            return []
        # Only quoted words reach the query, so nothing in the story is read as its syntax.
        quoted = [" OR ".join('"' + word.replace('"', "") + '"' for word in group) for group in groups if group]
        matching = passage_words.c.text.match(" AND ".join(f"({group})" for group in quoted))
        # Adding zero keeps SQLite from walking the story and running the full-text query once for each passage.
        joined = passage_words.join(passages, passages.c.id == passage_words.c.rowid + 0)
        best = (
            sa.select(story_lines.c.id)
            .select_from(joined.join(story_lines, story_lines.c.id == passages.c.line_id + 0))
            .where(matching, story_lines.c.story_id + "" == self._story_id, story_lines.c.line_number < before)
            .order_by(story_lines.c.line_number.desc() if latest else passage_words.c.rank)
        )
        with self._database.read() as db:
            found = lines.chosen(db, self._story_id, db.scalars(best.limit(LINES_SEARCHED)).all())
            unread = {line: self._before(db, line.line_number) for line in found if line not in self._read}
        for line, previous in unread.items():
            claims = self._cast.claims(line.line_text, previous) if prose.is_prose(line.line_text) else []
            self._read[line] = [Fact(claim, line.id, line.line_number) for claim in claims]
        return [fact for line in found for fact in self._read[line]]

    def _before(self, db: sa.Connection, number: int) -> str:
        earlier = lines.of_story(db, self._story_id, after=number - 1 - PRONOUN_LINES, through=number - 1)
        return " ".join(line.line_text for line in earlier)[-PRONOUN_CHARACTERS:]
