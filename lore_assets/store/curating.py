"""What a writer can do to the lore: add, edit, merge, import, delete and restore entries. All can be undone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from lore_assets.entry import LoreEntry
from lore_assets.errors import Conflict
from lore_assets.mentions import NameFinder, name_key, name_keys
from lore_assets.store import citations, entries, history, stories


def create(db: sa.Connection, story_id: str, fields: dict[str, Any], *, merge: bool = False) -> LoreEntry:
    """Add an entry of the writer's own, which the story need not mention yet."""
    stories.get(db, story_id)
    entry = _new_own_entry(story_id, fields)
    with history.recording(db, story_id, f"Add {entry.entity_name} to the lore"):
        return _save_with_names(db, entry, None, merge)


def edit(db: sa.Connection, entry_id: int, fields: dict[str, Any], *, merge: bool = False) -> LoreEntry:
    """Apply a writer's changes. Giving it another entry's name merges the two, and is refused without `merge`."""
    before = entries.get(db, entry_id)
    changed = {name: value for name, value in fields.items() if value != getattr(before, name)}
    entry = replace(before, **changed, edited=sorted({*before.edited, *changed} - {"pinned"}))
    with history.recording(db, entry.story_id, f"{'Merge' if merge else 'Edit'} the lore of {before.entity_name}"):
        if entry.names == before.names:
            return entries.save(db, entry, before)
        added = [name for name in entry.aliases if name_key(name) not in name_keys(before.names)]
        if name_key(before.entity_name) not in name_keys(entry.names) and _is_in_text(db, before):
            # Until the text stops using the old name, it would otherwise come back as an entry of its own.
            old = before.entity_name
            entry = replace(entry, aliases=[*entry.aliases, old], former=[*entry.former, old])
            added.append(old)
        kept = name_keys(entry.names)
        joined = [name for name in before.joined + added if name_key(name) in kept]
        parted = [name for name in before.parted + before.aliases if name_key(name) not in kept]
        return _save_with_names(db, replace(entry, joined=joined, parted=parted), before, merge)


def import_entries(db: sa.Connection, story_id: str, imported: Sequence[dict[str, Any]]) -> int:
    """Add a lorebook's entries as the writer's own, and return how many entries were added or extended.

    No two existing entries are merged, and no writer's description is lost. A shared alias stays with its first entry.
    """
    stories.get(db, story_id)
    stored = {entry.id: entry for entry in entries.listed(db, story_id)}
    lore = list(stored.values())
    holders = {key: position for position, entry in enumerate(lore) for key in name_keys(entry.names)}
    touched = set()
    for fields in imported:
        new = _new_own_entry(story_id, fields)
        position = holders.setdefault(name_key(new.entity_name), len(lore))
        new = new.with_aliases(name for name in new.aliases if holders.setdefault(name_key(name), position) == position)
        lore[position : position + 1] = [_merged(lore[position], new) if position < len(lore) else new]
        touched.add(position)
    with history.recording(db, story_id, "Import a lorebook"):
        for position in sorted(touched):
            entries.save(db, lore[position], stored.get(lore[position].id))
        entries.update_citations(db, story_id, [name for position in touched for name in lore[position].names])
    return len(touched)


def delete(db: sa.Connection, entry_id: int) -> None:
    """Hide an entry. Its names and whatever a writer wrote in it are kept, so that it can be restored."""
    entry = entries.get(db, entry_id)
    with history.recording(db, entry.story_id, f"Delete {entry.entity_name} from the lore"):
        entries.save(db, replace(entry.with_quotes([]), source_lines=[], state="deleted"), entry)


def restore(db: sa.Connection, entry_id: int) -> LoreEntry:
    """List a deleted entry again."""
    entry = entries.get(db, entry_id, "deleted")
    require_free(db, entry, "take the name away from that one first")
    with history.recording(db, entry.story_id, f"Restore {entry.entity_name}"):
        taken = name_keys(name for other in entries.listed(db, entry.story_id) for name in other.names)
        free = [name for name in entry.aliases if name_key(name) not in taken]
        return _save_with_names(db, replace(entry, state="listed").with_aliases(free), entry, merge=False)


def require_free(db: sa.Connection, entry: LoreEntry, remedy: str) -> None:
    """Refuse an entry whose name another entry has, as its name or as an alias."""
    for other in entries.listed(db, entry.story_id):
        if other.id != entry.id and _has_name_of(other, entry):
            raise Conflict(f"“{entry.entity_name}” already names the entry {other.entity_name}; {remedy}.")


def _has_name_of(entry: LoreEntry, other: LoreEntry) -> bool:
    """Return whether the other entry's main name is one of this entry's names."""
    return name_key(other.entity_name) in name_keys(entry.names)


def _new_own_entry(story_id: str, fields: dict[str, Any]) -> LoreEntry:
    """Make an entry from a writer's fields. A `likely_type` among them is a guess, which updates may correct."""
    fields = dict(fields)
    blank = LoreEntry(story_id, fields.pop("likely_type", "item"), "")
    edited = sorted(name for name, value in fields.items() if value and name != "pinned")
    return replace(blank, **fields, edited=edited, joined=fields.get("aliases", []))


def _is_in_text(db: sa.Connection, entry: LoreEntry) -> bool:
    """Return whether the story uses the entry's main name."""
    finder = NameFinder([[entry.entity_name]])
    return any(map(finder.find, citations.texts(db, entry.source_lines).values()))


def _save_with_names(db: sa.Connection, entry: LoreEntry, before: LoreEntry | None, merge: bool) -> LoreEntry:
    """Store an entry whose names a writer has set. It absorbs entries of those names, and takes others' aliases."""
    if not merge:
        require_free(db, entry, "merge the two, or use another name")
    others = [other for other in entries.listed(db, entry.story_id) if other.id != entry.id]
    absorbed = [other for other in others if _has_name_of(entry, other) or _has_name_of(other, entry)]
    if absorbed and not merge:
        name, kind = absorbed[0].entity_name, absorbed[0].entity_type
        raise Conflict(f"“{name}” already names another entry ({kind}); merge the two, or leave that alias out.")
    for other in absorbed:
        entries.drop(db, other)
        entry = _merged(entry, other)
    taken = name_keys(entry.names)
    for other in (other for other in others if other not in absorbed):
        entries.save(db, other.with_aliases(name for name in other.aliases if name_key(name) not in taken), other)
    saved = entries.save(db, entry.with_aliases(entry.aliases), before)
    entries.update_citations(db, entry.story_id, [*entry.names, *(before.names if before else ())])
    return entries.get(db, saved.id)


def _merged(entry: LoreEntry, other: LoreEntry) -> LoreEntry:
    """Combine two entries. What writers wrote in either is kept, and the model's description is written again."""
    written = dict.fromkeys(one.description for one in (entry, other) if "description" in one.edited)
    names = name_keys(entry.names + other.names)
    merged = replace(
        entry,
        joined=list(dict.fromkeys([*entry.joined, other.entity_name, *other.joined])),
        parted=[name for name in entry.parted + other.parted if name_key(name) not in names],
        pinned=entry.pinned or other.pinned,
        description=" ".join(filter(None, written)) if written else entry.description,
        edited=sorted({*entry.edited, "aliases", *(["description"] if written else [])}),
    )
    return merged.with_aliases([*entry.aliases, *other.names])
