"""A lore entry, and how its citations and quotes are worked out from the story's lines."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from lore_assets import prose, quotes
from lore_assets.mentions import NameFinder, name_key, name_keys
from lore_assets.quotes import Quote

Kind = Literal["character", "location", "event", "item"]
KINDS: tuple[Kind, ...] = ("character", "location", "event", "item")

QUOTED_LINES = 100
"""Quotes are chosen from the first so many of the lines that are read at one time."""


@dataclass(frozen=True)
class LoreEntry:
    """A character, location, event or item of a story.

    - `quotes` are the sentences that the description is based on, and `described` says that the model has seen them.
    - `kind_shown` says that the text leaves no doubt about the entry's kind.
    - `edited` lists the fields that a writer has set, which an update of the lore leaves alone.
    - `joined` are the aliases that a writer has tied to the entry, and `parted` those that a writer has taken away.
    - `former` are those of `joined` that last only while the text uses them, such as a misspelling of its name.
    - A deleted entry is kept, so that updates do not list it again and so that it can be restored.
    """

    story_id: str
    entity_type: str
    entity_name: str
    aliases: list[str] = field(default_factory=list)
    description: str = ""
    source_lines: list[int] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    described: bool = False
    kind_shown: bool = False
    pinned: bool = False
    edited: list[str] = field(default_factory=list)
    joined: list[str] = field(default_factory=list)
    parted: list[str] = field(default_factory=list)
    former: list[str] = field(default_factory=list)
    state: Literal["listed", "deleted"] = "listed"
    embedding_id: str | None = None
    id: int = 0

    @property
    def names(self) -> list[str]:
        """The entry's main name, followed by its aliases."""
        return [self.entity_name, *self.aliases]

    @property
    def is_curated(self) -> bool:
        """Whether a writer has edited or pinned the entry, which then stays even if no line mentions it."""
        return bool(self.edited) or self.pinned

    @property
    def needs_description(self) -> bool:
        """Whether the entry has quotes, and neither the model nor a writer has described it yet."""
        return bool(self.quotes) and not self.described and "description" not in self.edited

    @property
    def confidence(self) -> float:
        """A rank from 0 to 1, which grows with the number of mentions, a proper name and a clear kind."""
        signs = (self.entity_name != self.entity_name.lower()) + self.kind_shown
        return round(min(0.99, 1 - 0.5**signs / math.sqrt(1 + len(self.source_lines))), 2) if self.source_lines else 0

    @property
    def text(self) -> str:
        """The entry as it is given to a model and to search."""
        also = f" (also {', '.join(self.aliases)})" if self.aliases else ""
        article = "an" if self.entity_type in ("event", "item") else "a"
        return f"{self.entity_name}{also}: {self.description or f'{article} {self.entity_type}'}"

    def with_aliases(self, names: Iterable[str]) -> Self:
        """Return the entry with these aliases, leaving out any that only respells its name or an earlier alias."""
        spellings = {name_key(self.entity_name): self.entity_name}
        for name in names:
            spellings.setdefault(name_key(name), name)
        aliases = list(spellings.values())[1:]
        keys = name_keys(aliases)
        joined, former = ([name for name in tied if name_key(name) in keys] for tied in (self.joined, self.former))
        return replace(self, aliases=aliases, joined=joined, former=former)

    def with_quotes(self, chosen: list[Quote]) -> Self:
        """Return the entry with these quotes. The model's description is dropped if a quote that it used is gone."""
        had, has = ({sentence for _, sentence in some} for some in (self.quotes, chosen))
        by_model = had and self.description != quotes.as_description(self.quotes)
        stands = "description" in self.edited or (by_model and had <= has)
        description = self.description if stands else quotes.as_description(chosen)
        return replace(self, quotes=chosen, description=description, described=self.described and had == has)


def cite(lore: Sequence[LoreEntry], texts: Mapping[int, str]) -> list[LoreEntry]:
    """Return the entries with their citations of these lines worked out again. Other citations are kept."""
    finder = NameFinder.of(lore)
    found: defaultdict[int, list[int]] = defaultdict(list)
    for line_id in sorted(texts):
        # A heading's capitals mark no names.
        for owner in {m.owner for m in finder.find(texts[line_id])} if prose.is_prose(texts[line_id]) else ():
            found[owner].append(line_id)
    return [_with_citations(entry, found[position], texts) for position, entry in enumerate(lore)]


def _with_citations(entry: LoreEntry, found: list[int], texts: Mapping[int, str]) -> LoreEntry:
    """Update an entry's cited lines and quotes, given that of the lines in `texts` only those `found` mention it."""
    others = [line_id for line_id in entry.source_lines if line_id not in texts]
    if not found and others and len(others) == len(entry.source_lines):
        return entry
    standing = [(line_id, words) for line_id, words in entry.quotes if line_id not in texts]
    fresh = {*found[:QUOTED_LINES], *{line_id for line_id, _ in entry.quotes}.intersection(found)}
    chosen = quotes.best(entry.names, [*standing, *((line_id, texts[line_id]) for line_id in fresh)])
    return replace(entry, source_lines=sorted(others + found)).with_quotes(chosen)
