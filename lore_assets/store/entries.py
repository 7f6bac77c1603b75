"""Read and save lore entries, and keep them in step with the lines that they cite. `curating` has writers' edits."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from lore_assets.entry import QUOTED_LINES, LoreEntry, cite
from lore_assets.errors import NotFound
from lore_assets.mentions import NameFinder, name_key, name_keys
from lore_assets.store import citations, passages, stories
from lore_assets.store.schema import lore_entries
from lore_assets.store.schema import stories as story_table

Snapshot = dict[str, dict[str, Any] | None]
"""Entries by ID, as the undo history stores them. None stands for an entry that did not exist."""

_COLUMNS = [lore_entries.c[name] for name in LoreEntry.__dataclass_fields__]
_LISTED = lore_entries.c.state == "listed"


def get(db: sa.Connection, entry_id: int, state: str = "listed") -> LoreEntry:
    """Return the listed entry with this ID, or the deleted one if `state` says so."""
    for entry in _select(db, lore_entries.c.id == entry_id, lore_entries.c.state == state):
        return entry
    raise NotFound(f"There is no {state} lore entry with the ID {entry_id}; it may have been changed meanwhile.")


def of_story(db: sa.Connection, story_id: str) -> list[LoreEntry]:
    """Return all of a story's entries, including deleted ones."""
    return _select(db, lore_entries.c.story_id == story_id)


def listed(db: sa.Connection, story_id: str) -> list[LoreEntry]:
    """Return the entries that are not deleted: pinned ones first, then the most mentioned."""
    found = _select(db, lore_entries.c.story_id == story_id, _LISTED)
    return sorted(found, key=lambda entry: (not entry.pinned, -len(entry.source_lines)))


def undescribed(db: sa.Connection, story_id: str) -> list[LoreEntry]:
    """Return the entries that the model has yet to describe, the most mentioned first."""
    found = _select(db, lore_entries.c.story_id == story_id, _LISTED, ~lore_entries.c.described)
    return sorted((entry for entry in found if entry.needs_description), key=lambda entry: -len(entry.source_lines))


def save(db: sa.Connection, entry: LoreEntry, before: LoreEntry | None = None) -> LoreEntry:
    """Store a new entry, or the changes made to `before`, and update its search passages."""
    if entry == before:
        return entry
    reworded = before is None or _searchable_fields(entry) != _searchable_fields(before)
    if reworded:
        entry = replace(entry, embedding_id=passages.new_embedding_id() if entry.state == "listed" else None)
    values = vars(entry) | {"confidence": entry.confidence, "id": entry.id or None}
    upsert = (
        insert(lore_entries).values(values).on_conflict_do_update(["id"], set_=values | {"updated_at": sa.func.now()})
    )
    entry = replace(entry, id=db.execute(upsert.returning(lore_entries.c.id)).scalar_one())
    if reworded:
        passages.remove(db, "entry_id", [entry.id])
    if reworded and entry.embedding_id:
        source = entry.id, entry.embedding_id, entry.text
        passages.add(db, entry.story_id, f"lore_{entry.entity_type}", "entry_id", [source])
    stories.mark_changed(db, entry.story_id, story_table.c.lore_revision)
    return entry


def drop(db: sa.Connection, entry: LoreEntry) -> None:
    """Remove an entry completely. Unlike one that a writer deletes, it may be listed again by an update."""
    db.execute(lore_entries.delete().where(lore_entries.c.id == entry.id))
    stories.mark_changed(db, entry.story_id, story_table.c.lore_revision)


def update_citations(db: sa.Connection, story_id: str, names: Collection[str]) -> None:
    """Update the citations of every line that has one of these names, after the names' entries have changed."""
    lore = listed(db, story_id)
    quoted = {line_id for entry in lore if not entry.source_lines for line_id, _ in entry.quotes}
    texts = (
        dict.fromkeys(quoted, "")
        | citations.texts(db, quoted)
        | citations.lines_with(db, story_id, names, thorough=True)
    )
    for before, entry in zip(lore, cite(lore, texts), strict=True):
        save(db, entry, before)
    stories.set_names_due(db, story_id, True)


def follow_lines(db: sa.Connection, story_id: str, texts: Mapping[int, str]) -> None:
    """Update citations, descriptions and names from lines that now have these texts. A deleted line's is empty."""
    lore = listed(db, story_id)
    for before, entry in zip(lore, cite(lore, texts), strict=True):
        if not texts.keys().isdisjoint(before.source_lines):
            entry = _without_lost_names(db, entry)
            if entry.quotes != before.quotes or entry.names != before.names:
                [entry] = cite([entry], citations.texts(db, entry.source_lines[:QUOTED_LINES]))
            if not entry.source_lines and not entry.is_curated:
                drop(db, entry)
                continue
        save(db, entry, before)


def snapshot(db: sa.Connection, story_id: str) -> Snapshot:
    """Return the story's entries without their citations, which can be worked out again."""
    columns = [column for column in _COLUMNS if column.name not in ("source_lines", "embedding_id")]
    rows = db.execute(sa.select(*columns).where(lore_entries.c.story_id == story_id))
    return {str(row.id): row._asdict() for row in rows}


def changed_since(db: sa.Connection, story_id: str, before: Snapshot) -> Snapshot:
    """Return the earlier state of each entry that has been added, changed or removed since a snapshot."""
    after = snapshot(db, story_id)
    return {key: before.get(key) for key in before | after if before.get(key) != after.get(key)}


def put_back(db: sa.Connection, story_id: str, earlier: Snapshot) -> None:
    """Return entries to the state that `changed_since` recorded, citing the story as it is now."""
    restored = [LoreEntry(**fields) for fields in earlier.values() if fields]
    names = [name for entry in restored for name in entry.names]
    keys = name_keys(name for entry in restored if entry.state == "listed" for name in entry.names)
    for entry in of_story(db, story_id) if earlier else ():
        # An update of the lore may have listed one of the names again in the meantime.
        relisted = entry.state == "listed" and not entry.is_curated and name_key(entry.entity_name) in keys
        if relisted or str(entry.id) in earlier:
            drop(db, entry)
            names += entry.names
    for entry in restored:
        save(db, entry)
    if names:
        update_citations(db, story_id, names)


def _without_lost_names(db: sa.Connection, entry: LoreEntry) -> LoreEntry:
    """Remove the names that came from the text and are no longer in it. An alias may then become the entry's name."""
    own = name_keys([*entry.joined, *(entry.names[:1] if "entity_name" in entry.edited else [])])
    own -= name_keys(entry.former)
    finder = NameFinder([name] for name in entry.names)
    lost = {position for position, name in enumerate(entry.names) if name_key(name) not in own}
    for text in citations.texts(db, entry.source_lines).values() if entry.aliases and lost else ():
        if not (lost := lost - {mention.owner for mention in finder.find(text)}):
            break
    name, *aliases = [name for position, name in enumerate(entry.names) if position not in lost] or entry.names[:1]
    return replace(entry, entity_name=name).with_aliases(aliases)


def _searchable_fields(entry: LoreEntry) -> tuple[str, str, str]:
    """Return the fields whose change means that an entry must be indexed for search again."""
    return entry.text, entry.entity_type, entry.state


def _select(db: sa.Connection, *conditions: Any) -> list[LoreEntry]:
    """Return the lore entries that meet the conditions, in order of ID."""
    return [LoreEntry(*row) for row in db.execute(sa.select(*_COLUMNS).where(*conditions).order_by(lore_entries.c.id))]
