"""Rename a character, place or thing throughout a story: first as a preview, then as one change that can be undone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import regex
import sqlalchemy as sa

from lore_assets.entry import LoreEntry
from lore_assets.errors import Conflict
from lore_assets.mentions import NameFinder, name_key
from lore_assets.store import citations, curating, entries, history, lines, revising, steps
from lore_assets.store.lines import Line

_ARTICLE = regex.compile(r"^the\s+", regex.IGNORECASE)
_ARTICLE_BEFORE = regex.compile(r"(?<=\bthe\s+[*_]*)", regex.IGNORECASE)


@dataclass(frozen=True)
class Renaming:
    """A planned renaming: what each of the entry's names becomes, and each line that changes with its new text."""

    entry: LoreEntry
    forms: dict[str, str]
    lines: list[tuple[Line, str]]


def preview(db: sa.Connection, entry_id: int, name: str, forms: Mapping[str, str] | None = None) -> Renaming:
    """Work out a renaming without storing it. `forms` overrides what is proposed for any of the entry's aliases."""
    entry = entries.get(db, entry_id)
    if unknown := set(forms or ()) - set(entry.names):
        raise Conflict(f"“{min(unknown)}” is not a name of {entry.entity_name}; preview the renaming again.")
    every = {alias: _adapted(alias, entry.entity_name, name) for alias in entry.names} | dict(forms or {})
    every[entry.entity_name] = name
    changed = [old for old, new in every.items() if old != new]
    for old in changed:
        curating.require_free(db, replace(entry, entity_name=every[old]), "choose another name")
    renamer = _Renamer(every, entries.listed(db, entry.story_id))
    found = lines.existing(db, entry.story_id, citations.lines_with(db, entry.story_id, changed, thorough=True))
    renamed = [(line, text) for line in found if (text := renamer.rename(line.line_text)) != line.line_text]
    return Renaming(entry, every, renamed)


def rename(
    db: sa.Connection,
    entry_id: int,
    name: str,
    forms: Mapping[str, str] | None = None,
    line_ids: Collection[int] | None = None,
) -> Renaming:
    """Rename the entry, and its mentions in the given lines or in all, and in the descriptions that writers wrote."""
    plan = preview(db, entry_id, name, forms)
    wanted = None if line_ids is None else set(line_ids)
    plan = replace(plan, lines=[(line, text) for line, text in plan.lines if wanted is None or line.id in wanted])
    entry, lore = plan.entry, entries.listed(db, plan.entry.story_id)
    renamer, rows = _Renamer(plan.forms, lore), []
    for line, text in plan.lines:
        lines.require_verified(line)
        rows.append(revising.signed(text, line.llm_proposed and renamer.rename(line.llm_proposed)) | {"id": line.id})
    with history.recording(db, entry.story_id, f"Rename {entry.entity_name} to {name}") as undo:
        for before in lore:
            after = _renamed_entry(before, plan.forms) if before.id == entry.id else before
            if "description" in after.edited:
                after = replace(after, description=renamer.rename(after.description))
            entries.save(db, after, before)
        if rows:
            undo[:], _ = steps.apply(db, entry.story_id, [("rename", rows)])
        entries.update_citations(db, entry.story_id, entry.names)
    return replace(plan, entry=entries.get(db, entry.id))


def _renamed_entry(entry: LoreEntry, forms: Mapping[str, str]) -> LoreEntry:
    """Return the entry under its new names. An alias that came from the text still lasts only while it is there."""
    aliases = [forms[alias] for alias in entry.aliases]
    from_text = [forms[alias] for alias in entry.aliases if alias not in entry.joined or alias in entry.former]
    edited = sorted({*entry.edited, "entity_name"})
    renamed = replace(entry, entity_name=forms[entry.entity_name], joined=aliases, former=from_text, edited=edited)
    return renamed.with_aliases(aliases)


class _Renamer:
    """Replaces names in text. It knows the other entries too, so that renaming `Voss` leaves `Ivo Voss` alone."""

    def __init__(self, forms: Mapping[str, str], lore: Sequence[LoreEntry]) -> None:
        self._forms = list(forms.items())
        others = [name for entry in lore for name in entry.names if name not in forms]
        self._finder = NameFinder([*([old] for old in forms), others])

    def rename(self, text: str) -> str:
        """Return a text with each mention of an old name replaced by the new one."""
        for mention in reversed(self._finder.find(text)):
            if mention.owner < len(self._forms):
                written = _as_written(text[mention.start : mention.end], *self._forms[mention.owner])
                if _ARTICLE_BEFORE.match(text, mention.start):
                    written = _ARTICLE.sub("", written)
                text = text[: mention.start] + written + text[mention.end :]
        return text


def _as_written(found: str, old: str, new: str) -> str:
    """Return the new name in the manner of a mention of the old one: its capitals, and a Russian or Greek ending."""
    if old == new:
        return found
    if _ARTICLE.match(old):  # A mention starts after its article.
        old, new = _ARTICLE.sub("", old), _ARTICLE.sub("", new)
    if found.isupper() and not old.isupper():
        return new.upper()
    if name_key(found) != name_key(old):
        shared = SequenceMatcher(None, old, found).get_matching_blocks()[0].size
        if new.endswith(old[shared:]):
            return new.removesuffix(old[shared:]) + found[shared:]
    return new[0].upper() + new[1:] if found[0].isupper() and old[0].islower() else new


def _adapted(alias: str, old: str, new: str) -> str:
    """Propose what an alias becomes: when `Mara Voss` turns into `Lena Voss`, `Captain Mara` is `Captain Lena`."""
    if (whole := regex.compile(rf"\b{regex.escape(old)}\b")).search(alias):
        return whole.sub(lambda _: new, alias)
    before, after = old.split(), new.split()
    words: dict[str, str] = {}
    for action, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
        if action == "replace":
            # Surnames are matched with surnames, and then given names with given names.
            words |= dict(zip(reversed(before[a:b]), reversed(after[c:d]), strict=False))
            words |= {before[a]: after[c]} if b - a > 1 else {}
    return " ".join(words.get(word, word) for word in alias.split())
