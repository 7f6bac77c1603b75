"""What the judge has said about a story's names. Each question is asked once, and its answer is kept."""

from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from lore_assets.mentions import Key, name_key
from lore_assets.store import stories
from lore_assets.store.schema import name_answers

NOT_A_NAME, UNSURE, SAME, DIFFERENT = "not a name", "unsure", "same", "different"


@dataclass(frozen=True)
class Answers:
    """The judge's answers. `kinds` has a kind, NOT_A_NAME or UNSURE for a name; `pairs` has SAME or DIFFERENT."""

    kinds: dict[Key, str] = field(default_factory=dict)
    pairs: dict[frozenset[Key], str] = field(default_factory=dict)


def of_story(db: sa.Connection, story_id: str) -> Answers:
    """Return what the judge model has said of a story's names: what kind of thing each is, and which are the same."""
    found = Answers()
    for row in db.execute(name_answers.select().where(name_answers.c.story_id == story_id).order_by(name_answers.c.id)):
        if row.other_name:
            found.pairs[frozenset([name_key(row.name), name_key(row.other_name)])] = row.answer
        else:
            found.kinds[name_key(row.name)] = row.answer
    return found


def add(db: sa.Connection, story_id: str, name: str, other_name: str, answer: str) -> None:
    """Store an answer about one name, or about two. The next update of the entries takes it into account."""
    stories.get(db, story_id)
    values = {"story_id": story_id, "name": name, "other_name": other_name, "answer": answer}
    db.execute(insert(name_answers).values(values).on_conflict_do_nothing())
    stories.set_names_due(db, story_id, True)
