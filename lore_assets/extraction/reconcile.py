"""Work out a story's entries from the names that were seen in it, leaving alone what writers have set."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from lore_assets.entry import KINDS, LoreEntry
from lore_assets.extraction.aliases import Subject, group_names
from lore_assets.extraction.people import parse
from lore_assets.extraction.spotting import CLEAR, STRONG
from lore_assets.mentions import Key, name_key, name_keys
from lore_assets.name_model import NameModel
from lore_assets.store.name_answers import NOT_A_NAME, SAME, Answers
from lore_assets.store.sightings import Tally

OFTEN = 4 * STRONG

Change = tuple[LoreEntry | None, LoreEntry | None]
"""An entry before and after. The first is None for a new entry, and the second for one that is removed."""


def reconcile(
    model: NameModel,
    story_id: str,
    story_lines: int,
    tallies: Sequence[Tally],
    answers: Answers,
    stored: Sequence[LoreEntry],
    unread: Collection[int],
) -> Iterator[Change]:
    """Yield every listed entry, changed or not, and the new ones. Their citations are not yet up to date."""
    listed = [entry for entry in stored if entry.state == "listed"]
    deleted = name_keys(name for entry in stored if entry.state == "deleted" for name in entry.names)
    unclaimed = {name_key(entry.entity_name): entry for entry in listed if not entry.is_curated}
    recurring = [tally for tally in tallies if not tally.name.islower() or tally.lines > 1 or tally.proposed]
    judged = [_as_judged(tally, answers.kinds.get(tally.key)) for tally in recurring]
    same = [pair for pair, answer in answers.pairs.items() if answer == SAME]
    claimed = set()
    for subject in group_names(model, judged, [entry for entry in listed if entry.is_curated], same):
        keys = [name.key for name in subject.names]
        earlier = subject.entry or min(filter(None, map(unclaimed.get, keys)), key=lambda e: e.id, default=None)
        wanted = earlier or not _was_deleted(subject, deleted)
        if subject.entry or (wanted and _deserves_entry(subject, story_lines, bool(earlier))):
            claimed.update(keys)
            if earlier:
                unclaimed.pop(name_key(earlier.entity_name), None)
            yield earlier, _updated_entry(earlier or LoreEntry(story_id, "character", subject.name), subject)
    for key, entry in unclaimed.items():
        yet_to_be_read = key not in claimed and any(line_id in unread for line_id in entry.source_lines)
        yield entry, entry if yet_to_be_read else None


def _as_judged(tally: Tally, answer: str | None) -> Tally:
    """Give all of a name's votes to the kind that the judge chose, or take them away if it is not a name."""
    if answer in KINDS:
        return replace(tally, votes=Counter({answer: max(tally.votes.total(), STRONG)}))
    # The judge saw one sentence, so it does not overrule a name that the story has since used often.
    return replace(tally, votes=Counter()) if answer == NOT_A_NAME and tally.votes.total() < OFTEN else tally


def _was_deleted(subject: Subject, deleted: Collection[Key]) -> bool:
    """Return whether a writer has deleted this subject. Deleting `Tom` says nothing about a later `Tom Hartley`."""
    lengths = {name.key: len(parse(name.name).words) for name in subject.names}
    return any(key in deleted and length == max(lengths.values()) for key, length in lengths.items())


def _updated_entry(entry: LoreEntry, subject: Subject) -> LoreEntry:
    """Return an entry with the name, aliases and kind that the story now shows, keeping what a writer has set."""
    name = entry.entity_name if entry.edited else subject.name
    spellings = {tally.key: tally.name for tally in subject.names} | {name_key(given): given for given in entry.joined}
    spellings.pop(name_key(name), None)
    # The aliases that it had keep their order.
    keys = [key for key in dict.fromkeys([*map(name_key, entry.aliases), *spellings]) if key in spellings]
    votes, kind = subject.votes, subject.kind or entry.entity_type
    clear = votes[kind] >= max(CLEAR + 1, 0.75 * votes.total())
    return replace(
        entry, entity_name=name, aliases=[spellings[key] for key in keys], entity_type=kind, kind_shown=clear
    )


def _deserves_entry(subject: Subject, story_lines: int, listed: bool) -> bool:
    """Return whether a subject deserves an entry. The longer the story, the more often a new one has to come up."""
    if subject.kind is None or subject.votes[subject.kind] < CLEAR:
        return False
    needed = 2 + story_lines // 400 if subject.name.islower() else 1 + (story_lines > 200) + story_lines // 4000
    return listed or subject.lines >= needed or any(name.proposed for name in subject.names)
