"""Choose what the model is told about a story at one point in it, within a budget of tokens."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from lore_assets import prose
from lore_assets.entry import LoreEntry
from lore_assets.mentions import NameFinder
from lore_assets.search.index import StoryIndex
from lore_assets.search.retrieval import retrieve
from lore_assets.store import entries, lines
from lore_assets.writing.spoilers import EarlierLore

Reason = Literal["pinned", "named", "related", "recent", "following"]

RECENT_LINES = 60
FOLLOWING_LINES = 3
RELATED_PASSAGES = 8


@dataclass(frozen=True)
class Excerpt:
    """A piece of the story or its lore that the model is given, and why."""

    text: str
    content_type: str
    reason: Reason
    tokens: int
    line_number: int | None = None
    entry_id: int | None = None


@dataclass(frozen=True)
class Context:
    """The excerpts in the order that the model reads them, and the names of pinned entries that it was not given.

    `pins_left_out` did not fit whole, and `pins_withheld` are first mentioned later in the story.
    """

    excerpts: list[Excerpt]
    pins_left_out: list[str]
    pins_withheld: list[str]


class _Selection:
    """The excerpts taken so far. Each kind may add to them until a given share of the budget is spent."""

    def __init__(self, budget: int, count_tokens: Callable[[str], int], known: EarlierLore) -> None:
        self.budget, self.count_tokens, self.known = budget, count_tokens, known
        self.taken: list[Excerpt] = []
        self.spent = 0

    def share_after(self, share: float) -> float:
        """Return the share of the budget that will be spent once `share` more of it is."""
        return min(1, self.spent / self.budget + share)

    def taken_as(self, reason: Reason) -> list[Excerpt]:
        """Return the excerpts that were chosen for this reason."""
        return [excerpt for excerpt in self.taken if excerpt.reason == reason]

    def take(self, text: str, content_type: str, reason: Reason, share: float, **source: int | None) -> bool:
        """Add an excerpt if it fits, and return whether it did."""
        tokens = self.count_tokens(text) + 2
        if fits := self.spent + tokens <= share * self.budget:
            self.taken.append(Excerpt(text, content_type, reason, tokens, **source))
            self.spent += tokens
        return fits

    def take_lore(self, lore: Iterable[LoreEntry], reason: Reason, share: float) -> None:
        """Add the lore entries not yet chosen, as known at this point in the story, within a share of the budget."""
        for entry in lore:
            if all(excerpt.entry_id != entry.id for excerpt in self.taken) and (known := self.known.version_of(entry)):
                self.take(known.text, f"lore_{entry.entity_type}", reason, share, entry_id=entry.id)

    def take_lines(self, nearest_first: Sequence[lines.Line], reason: Reason, share: float) -> None:
        """Extend the unbroken run of lines before or after the point. If the nearest is too long, take part of it."""
        for line in nearest_first[len(self.taken_as(reason)) :]:
            if not self.take(line.line_text, "story_line", reason, share, line_number=line.line_number):
                if not self.taken_as(reason) and (room := int(share * self.budget) - self.spent - 2) > 0:
                    part = self._shortened(line.line_text, room, from_end=reason == "recent")
                    self.take(part, "story_line", reason, 1, line_number=line.line_number)
                return
            # A passage that was taken as related would now be there twice.
            for twice in [excerpt for excerpt in self.taken_as("related") if excerpt.line_number == line.line_number]:
                self.taken.remove(twice)
                self.spent -= twice.tokens

    def _shortened(self, text: str, room: int, *, from_end: bool) -> str:
        """Return as much of a text's start, or of its end, as fits in `room` tokens."""
        pieces = prose.split(text[-8 * room :] if from_end else text[: 8 * room], max(1, room // 4), self.count_tokens)
        way = -1 if from_end else 1
        return "".join(next(prose.pack(pieces[::way], self.count_tokens, room))[::way]).strip()


def choose_context(
    index: StoryIndex,
    story_id: str,
    wish: str,
    after_line_id: int | None,
    budget: int,
    count_tokens: Callable[[str], int],
) -> Context:
    """Choose the context for a suggestion that goes after a line, or at the end of the story."""
    with index.database.read() as db:
        lore, place = entries.listed(db, story_id), lines.place_after(db, story_id, after_line_id)
        recent = [line for line in lines.preceding(db, story_id, place, RECENT_LINES) if line.verified]
        following = [line for line in lines.following(db, story_id, place, FOLLOWING_LINES) if line.verified]
        through = place if place < lines.last_number(db, story_id) else None
    known = EarlierLore(index.database, story_id, through)
    chosen = _Selection(budget, count_tokens, known)
    pinned = [entry for entry in lore if entry.pinned]
    chosen.take_lore(pinned, "pinned", 0.5)
    chosen.take_lore((lore[mention.owner] for mention in NameFinder.of(lore, casual=True).find(wish)), "named", 0.65)
    chosen.take_lines(following, "following", chosen.share_after(0.15))
    chosen.take_lines(recent, "recent", chosen.share_after(0.4))
    finder = NameFinder.of(lore)
    in_scene = [lore[mention.owner] for excerpt in chosen.taken_as("recent") for mention in finder.find(excerpt.text)]
    chosen.take_lore(in_scene, "named", chosen.share_after(0.2))
    if recent or lore:
        _take_related(chosen, index, story_id, wish or (recent[0].line_text[-1000:] if recent else ""), lore, through)
    if any(excerpt.text == recent[0].line_text for excerpt in chosen.taken_as("recent")):
        chosen.take_lines(recent, "recent", 1)

    given = {excerpt.text for excerpt in chosen.taken}
    versions = {entry.entity_name: known.version_of(entry) for entry in pinned}
    return Context(
        sorted(
            chosen.taken, key=lambda e: (e.entry_id is None, e.reason in ("recent", "following"), e.line_number or 0)
        ),
        pins_left_out=[name for name, version in versions.items() if version and version.text not in given],
        pins_withheld=[name for name, version in versions.items() if version is None],
    )


def _take_related(
    chosen: _Selection, index: StoryIndex, story_id: str, query: str, lore: Sequence[LoreEntry], through: int | None
) -> None:
    """Fill the budget with passages that search finds. A lore entry is taken whole or not at all."""
    present_lines = {excerpt.line_number for excerpt in chosen.taken} - {None}
    present_lore = {excerpt.entry_id for excerpt in chosen.taken} - {None}
    hits = retrieve(index, story_id, query, RELATED_PASSAGES + len(chosen.taken), through=through)
    new = [hit for hit in hits if hit.line_number not in present_lines and hit.entry_id not in present_lore]
    for hit in new[:RELATED_PASSAGES]:
        if hit.entry_id:
            chosen.take_lore((entry for entry in lore if entry.id == hit.entry_id), "related", 1)
        else:
            chosen.take(hit.text, hit.content_type, "related", 1, line_number=hit.line_number)
