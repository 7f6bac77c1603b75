"""Lore entries, and what writers may do to them."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import sqlalchemy as sa

from lore_assets.errors import Conflict, NotFound
from lore_assets.mentions import NameFinder, name_key
from lore_assets.store import passages, stories
from lore_assets.store.schema import lore_entries, story_lines
from lore_assets.store.schema import stories as story_table

Kind = Literal["character", "location", "event", "item"]
KINDS: tuple[Kind, ...] = ("character", "location", "event", "item")


@dataclass(frozen=True)
class Entry:
    """`quotes` are the `[line ID, words]` that the description was written from; none means that one is due.

    `edited` lists the fields that a writer has set, which extraction leaves alone. An entry that the writer deleted, or
    that the model has not confirmed as lore, is kept unlisted so that its name is not brought up again.
    """

    story_id: str
    entity_type: str
    entity_name: str
    aliases: list[str] = field(default_factory=list)
    description: str = ""
    source_lines: list[int] = field(default_factory=list)
    quotes: list[list[Any]] = field(default_factory=list)
    kind_shown: bool = False
    pinned: bool = False
    edited: list[str] = field(default_factory=list)
    state: Literal["listed", "deleted", "unconfirmed"] = "listed"
    embedding_id: str | None = None
    id: int = 0

    @property
    def names(self) -> list[str]:
        return [self.entity_name, *self.aliases]

    @property
    def writers_own(self) -> bool:
        return bool(self.edited) or self.pinned or self.state == "deleted"

    @property
    def needs_description(self) -> bool:
        return bool(self.source_lines) and self.state != "deleted" and "description" not in self.edited

    @property
    def confidence(self) -> float:
        """Doubt shrinks with the lines that mention it, and halves for a proper name and for a kind the text shows."""
        signs = (self.entity_name != self.entity_name.lower()) + self.kind_shown
        return round(min(0.99, 1 - 0.5**signs / math.sqrt(1 + len(self.source_lines))), 2) if self.source_lines else 0

    @property
    def text(self) -> str:
        """The entry as a model reads it."""
        also = f" (also {', '.join(self.aliases)})" if self.aliases else ""
        article = "an" if self.entity_type in ("event", "item") else "a"
        return f"{self.entity_name}{also}: {self.description or f'{article} {self.entity_type}'}"


_COLUMNS = [lore_entries.c[name] for name in Entry.__dataclass_fields__]


def get(db: sa.Connection, entry_id: int, *, unlisted_too: bool = False) -> Entry:
    for entry in _select(db, lore_entries.c.id == entry_id):
        if unlisted_too or entry.state == "listed":
            return entry
    raise NotFound(f"There is no lore entry with the ID {entry_id}; GET /api/lore/all lists them.")


def of_story(db: sa.Connection, story_id: str) -> list[Entry]:
    """Unlisted entries too."""
    return _select(db, lore_entries.c.story_id == story_id)


def listed(db: sa.Connection, story_id: str) -> list[Entry]:
    """Pinned entries first, then the most mentioned."""
    found = _select(db, lore_entries.c.story_id == story_id, lore_entries.c.state == "listed")
    return sorted(found, key=lambda entry: (not entry.pinned, -len(entry.source_lines)))


def undescribed(db: sa.Connection, story_id: str) -> list[Entry]:
    found = _select(db, lore_entries.c.story_id == story_id, sa.func.json_array_length(lore_entries.c.quotes) == 0)
    return [entry for entry in found if entry.needs_description]


def save(db: sa.Connection, entry: Entry, before: Entry | None = None) -> Entry:
    """Store a new entry, or the changes made to `before`."""
    if entry == before:
        return entry
    reworded = before is None or _searched(entry) != _searched(before)
    if reworded:
        entry = replace(entry, embedding_id=passages.new_embedding_id() if entry.state == "listed" else None)
    values = asdict(entry) | {"confidence": entry.confidence}
    if before is None:
        insert = lore_entries.insert().values(values | {"id": None}).returning(lore_entries.c.id)
        entry = replace(entry, id=db.execute(insert).scalar_one())
    else:
        db.execute(lore_entries.update().where(lore_entries.c.id == entry.id).values(values))
    if reworded:
        passages.remove(db, "entry_id", entry.id)
    if reworded and entry.embedding_id:
        source = entry.id, entry.embedding_id, entry.text
        passages.add(db, entry.story_id, f"lore_{entry.entity_type}", "entry_id", [source])
    stories.mark_changed(db, entry.story_id, story_table.c.lore_revision)
    return entry


def drop(db: sa.Connection, entry: Entry) -> None:
    db.execute(lore_entries.delete().where(lore_entries.c.id == entry.id))
    stories.mark_changed(db, entry.story_id, story_table.c.lore_revision)


def create(db: sa.Connection, story_id: str, fields: dict[str, Any]) -> Entry:
    """An entry of the writer's own, which the story need not mention yet."""
    stories.get(db, story_id)
    entry = Entry(story_id, **fields, edited=[name for name, value in fields.items() if value and name != "pinned"])
    if any(name_key(entry.entity_name) in _keys(other.names) for other in listed(db, story_id)):
        raise Conflict(f"The lore already has an entry for {entry.entity_name!r}; edit that one.")
    return save(db, _cited(db, _absorb(db, entry)))


def edit(db: sa.Connection, entry_id: int, fields: dict[str, Any]) -> Entry:
    """Apply a writer's changes. Giving an entry another's name as an alias merges the two."""
    before = get(db, entry_id)
    changed = {name: value for name, value in fields.items() if value != getattr(before, name)}
    entry = replace(before, **changed, edited=sorted({*before.edited, *changed} - {"pinned"}))
    if "entity_name" in changed:
        # The text still uses the old name, which would otherwise come back as an entry of its own.
        entry = replace(entry, aliases=[*entry.aliases, before.entity_name])
    if entry.names != before.names:
        entry = _cited(db, _absorb(db, entry))
    return save(db, entry, before)


def delete(db: sa.Connection, entry_id: int) -> None:
    entry = get(db, entry_id)
    save(db, replace(entry, state="deleted", pinned=False), entry)


def follow_line(db: sa.Connection, story_id: str, line_id: int, text: str) -> None:
    """Take back what the lore drew from a line that now reads `text`."""
    cited = sa.func.json_each(lore_entries.c.source_lines).table_valued("value")
    for before in _select(db, lore_entries.c.story_id == story_id, sa.exists().where(cited.c.value == line_id)):
        entry = before
        if not NameFinder.of([entry]).find(text):
            entry = replace(entry, source_lines=[source for source in entry.source_lines if source != line_id])
        standing = [quote for source, quote in entry.quotes if source != line_id or quote in text]
        if len(standing) < len(entry.quotes) and "description" not in entry.edited:
            entry = replace(entry, quotes=[], description=as_quotation(standing))
        if entry.source_lines or entry.writers_own:
            save(db, entry, before)
        else:
            drop(db, entry)


def as_quotation(quotes: list[str]) -> str:
    """What stands for a description until the model has written one."""
    if not quotes:
        return ""
    words = " ".join(quotes[0].split())
    if words.count("“") != words.count("”"):
        words = words.strip("“”")
    return f"“{words.replace('“', '‘').replace('”', '’')}”"


def _absorb(db: sa.Connection, entry: Entry) -> Entry:
    """Merge into `entry` those whose name it has taken, keeping whatever a writer wrote in them."""
    taken = _keys(entry.names)
    for other in of_story(db, entry.story_id):
        if other.id == entry.id or not taken & _keys(other.names):
            continue
        if name_key(other.entity_name) not in taken:
            kept = [alias for alias in other.aliases if name_key(alias) not in taken]
            save(db, replace(other, aliases=kept), other)
            continue
        drop(db, other)
        if other.state == "listed":
            entry = replace(entry, aliases=[*entry.aliases, *other.aliases], pinned=entry.pinned or other.pinned)
            if "description" in other.edited:
                description = f"{entry.description} {other.description}".strip()
                entry = replace(entry, description=description, edited=sorted({*entry.edited, "description"}))
    distinct = {name_key(name): name for name in entry.aliases if name_key(name) != name_key(entry.entity_name)}
    return replace(entry, aliases=list(distinct.values()))


def _cited(db: sa.Connection, entry: Entry) -> Entry:
    finder = NameFinder.of([entry])
    query = sa.select(story_lines.c.id, story_lines.c.line_text).where(story_lines.c.story_id == entry.story_id)
    lines = db.execute(query.order_by(story_lines.c.line_number))
    sources = [line_id for line_id, text in lines if finder.may_find(text) and finder.find(text)]
    return replace(entry, source_lines=sources, quotes=[quote for quote in entry.quotes if quote[0] in sources])


def _searched(entry: Entry) -> tuple[str, str, str]:
    return entry.text, entry.entity_type, entry.state


def _keys(names: Iterable[str]) -> set[tuple[str, ...]]:
    return set(map(name_key, names))


def _select(db: sa.Connection, *conditions: Any) -> list[Entry]:
    return [Entry(*row) for row in db.execute(sa.select(*_COLUMNS).where(*conditions).order_by(lore_entries.c.id))]
