"""Bringing a story's entries into line with what its text says now, leaving alone what writers have set."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from lore_assets.extraction import aliases, evidence
from lore_assets.extraction.aliases import Subject
from lore_assets.extraction.names import Vocabulary
from lore_assets.mentions import Key, name_key
from lore_assets.store.entries import Entry, as_quotation
from lore_assets.store.lines import Line

Change = tuple[Entry | None, Entry | None]
"""An entry before and after. The first is None for a new entry, and the second for one that is no more."""


def reconcile(
    lines: Sequence[Line], vocabulary: Vocabulary, stored: Sequence[Entry], proposed: Sequence[str], scope: set[int]
) -> list[Change]:
    """Only a subject that a line in `scope` mentions gets a new entry, or has its description made due again."""
    own = [name for entry in stored if entry.writers_own for name in entry.names]
    known = [name for entry in stored for name in entry.names]
    spellings = _distinct([*own, *vocabulary.proper_names(), *known, *proposed, *vocabulary.common_nouns()])
    seen = evidence.sightings(list(spellings.values()), lines)

    # Where a writer has chosen the aliases, those names belong to that entry and no others join them.
    closed = [entry for entry in stored if "aliases" in entry.edited]
    taken = {key for entry in closed for key in _keys(entry.names)}
    free = {name: found for name, found in seen.items() if name_key(name) not in taken and (found or name in own)}
    held, unclaimed = _assign(aliases.gather(free), [entry for entry in stored if entry not in closed])

    changes: list[Change] = []
    for entry in stored:
        if entry.id not in held and entry.writers_own:
            held[entry.id] = Subject({name: seen[spellings[name_key(name)]] for name in entry.names})
        changes.append((entry, _follow(entry, held[entry.id], scope) if entry.id in held else None))
    for subject in unclaimed:
        cited = {sighting.line.id for sighting in subject.seen}
        if cited & scope and len(cited) >= _lines_needed(subject, len(lines), _keys(proposed)):
            blank = Entry(lines[0].story_id, "character", subject.name, state="unconfirmed")
            changes.append((None, _follow(blank, subject, scope)))
    return [(before, after) for before, after in changes if before != after]


def _assign(subjects: Iterable[Subject], stored: Sequence[Entry]) -> tuple[dict[int, Subject], list[Subject]]:
    """The subject of each entry, by entry ID, and the subjects that have no entry yet."""
    by_key: dict[Key, list[Entry]] = {}
    for entry in stored:
        for key in _keys(entry.names if "entity_name" in entry.edited else entry.names[:1]):
            by_key.setdefault(key, []).append(entry)
    held: dict[int, Subject] = {}
    unclaimed = []
    for subject in subjects:
        owners = [entry for key in _keys(subject.names) for entry in by_key.get(key, ())]
        if not owners:
            unclaimed.append(subject)
            continue
        keeper = min(owners, key=lambda entry: (entry.state != "listed", not entry.writers_own, entry.id))
        rivals = _keys(o.entity_name for o in owners if o is not keeper and o.writers_own and o.state == "listed")
        kept = {name: seen for name, seen in subject.names.items() if name_key(name) not in rivals}
        held.setdefault(keeper.id, Subject()).names.update(kept)
    return {entry_id: subject for entry_id, subject in held.items() if subject.names}, unclaimed


def _follow(entry: Entry, subject: Subject, scope: Collection[int]) -> Entry:
    seen = subject.seen
    name = entry.entity_name if entry.edited or entry.state == "deleted" else subject.name
    shown = evidence.shown_kind(subject.name, seen)
    found = {
        "entity_name": name,
        "aliases": [alias for alias in subject.names if name_key(alias) != name_key(name)],
        "entity_type": shown or entry.entity_type,
        "source_lines": list(dict.fromkeys(sighting.line.id for sighting in seen)),
        "kind_shown": shown is not None,
        "state": "listed" if shown and entry.state == "unconfirmed" else entry.state,
    }
    entry = replace(entry, **{field: value for field, value in found.items() if field not in entry.edited})  # type: ignore[arg-type]
    if entry.needs_description and any(line_id in scope for line_id in entry.source_lines):
        quotes = evidence.best_quotes(seen)
        if quotes != entry.quotes:
            return replace(entry, quotes=[], description=entry.description or as_quotation([quotes[0][1]]))
    return entry


def _lines_needed(subject: Subject, story_lines: int, proposed: set[Key]) -> int:
    """The longer the story, the more often a thing has to come up to matter, unless the model picked it out."""
    if proposed & _keys(subject.names):
        return 1
    return 2 + story_lines // 400 if subject.name.islower() else 1 + (story_lines > 200) + story_lines // 4000


def _distinct(names: Iterable[str]) -> dict[Key, str]:
    """The first spelling of each name."""
    spellings: dict[Key, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return spellings


def _keys(names: Iterable[str]) -> set[Key]:
    return set(map(name_key, names))
