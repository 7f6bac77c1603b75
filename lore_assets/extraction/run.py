"""Update a story's lore: list the names in new lines, settle doubtful ones, then add things and descriptions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from branchwork_resources.models.language import LanguageModel
from branchwork_resources.progress import Progress, track
from lore_assets import prose, quotes
from lore_assets.asking import JudgeSource, ModelSource, Question, ask_each, context_length, probabilities
from lore_assets.entry import LoreEntry, cite
from lore_assets.errors import Conflict, NotFound
from lore_assets.extraction import things
from lore_assets.extraction.describing import DescriptionRequest
from lore_assets.extraction.doubts import Doubt, open_doubts
from lore_assets.extraction.reconcile import Change, reconcile
from lore_assets.extraction.spotting import find_names
from lore_assets.mentions import NameFinder, name_keys
from lore_assets.settings import LoreSettings
from lore_assets.store import citations, entries, lines, name_answers, sightings, stories
from lore_assets.store.database import Database
from lore_assets.store.lines import Line
from lore_assets.store.sightings import Sighting

STEP_CHARACTERS = 10_000
PART_CHARACTERS = 200_000
"""Progress is reported after each step, and the entries are stored after each part."""
PASSAGE_TOKENS = 300
DOUBTS_AT_ONCE = 8
ATTEMPTS = 5


@dataclass(frozen=True)
class Extraction:
    """The result of an update. `entries` are all that cite the lines asked about, whether or not they changed."""

    entries: list[LoreEntry]
    lines_read: int
    model_calls: int


def is_due(db: sa.Connection, story_id: str) -> bool:
    """Return whether an update of the story's lore would have anything to do."""
    unread = lines.count(db, story_id, without="lore_read") or lines.count(db, story_id, without="things_read")
    return bool(
        unread or stories.get(db, story_id).names_due or entries.undescribed(db, story_id) or _open_doubts(db, story_id)
    )


def extract(
    database: Database,
    settings: LoreSettings,
    source: ModelSource | None,
    story_id: str,
    line_ids: Collection[int] | None = None,
) -> Extraction:
    """Update the lore from the given lines, or from all. Without a language model, only the names are listed."""
    lines_read = list_names(database, settings, story_id, line_ids)
    calls = enrich(database, settings, source, story_id) if source else 0
    with database.read() as db:
        lore = [entry for entry in entries.listed(db, story_id) if entry.source_lines]
    if line_ids is not None:
        lore = [entry for entry in lore if not set(line_ids).isdisjoint(entry.source_lines)]
    return Extraction(lore, lines_read, calls)


def list_names(
    database: Database, settings: LoreSettings, story_id: str, line_ids: Collection[int] | None = None
) -> int:
    """Find the names in new and revised lines, update the entries, and return the number of lines read."""
    with database.lock(f"lore.{story_id}"):
        with database.read() as db:
            stories.get(db, story_id)
            unread = lines.awaiting(db, story_id, "lore_read")
            if line_ids is not None:
                asked = {line.id for line in lines.chosen(db, story_id, line_ids)}
                unread = [line for line in unread if line.id in asked]
        progress = Progress(f"{story_id}: lines", len(unread))
        for part in prose.pack(unread, lambda line: len(line.line_text), PART_CHARACTERS):
            seen: dict[int, list[Sighting]] = {}
            for step in prose.pack(part, lambda line: len(line.line_text), STEP_CHARACTERS):
                read = _readable_lines(step)
                seen.update(
                    zip(
                        [line.id for line in read],
                        find_names(settings.name_model, [line.line_text for line in read]),
                        strict=True,
                    )
                )
                progress.advance(len(step))
            _store_sightings(database, settings, story_id, part, seen, "lore_read")
        with database.read() as db:
            due = stories.get(db, story_id).names_due
        if due:
            _store_sightings(database, settings, story_id, [], {}, "lore_read")
    return len(unread)


def enrich(
    database: Database, settings: LoreSettings, source: ModelSource, story_id: str, most: int | None = None
) -> int:
    """Have the language model find things and describe up to `most` entries. Return the number of requests."""
    with database.lock(f"descriptions.{story_id}"):
        return _find_things(database, settings, source, story_id) + _describe(database, source, story_id, most)


def settle_doubts(
    database: Database, settings: LoreSettings, judge: JudgeSource, story_id: str, most: int | None = None
) -> int:
    """Ask the judge up to `most` questions about kinds and aliases, and update the entries. Return the count."""
    asked = 0
    with database.lock(f"doubts.{story_id}"):
        while most is None or asked < most:
            with database.read() as db:
                due = _open_doubts(db, story_id)[: most and most - asked]
            if not due:
                break
            for some in prose.pack(track(due, f"{story_id}: names", len(due)), lambda _: 1, DOUBTS_AT_ONCE):
                judged = probabilities(judge, [doubt.question for doubt in some])
                with database.write() as db:
                    for doubt, shares in zip(some, judged, strict=True):
                        answer = doubt.answer(shares) if shares else name_answers.UNSURE
                        name_answers.add(db, story_id, doubt.name, doubt.other_name, answer)
            asked += len(due)
            list_names(database, settings, story_id, [])
    return asked


def _open_doubts(db: sa.Connection, story_id: str) -> list[Doubt]:
    """Return the questions about a story's names that the judge has yet to answer."""
    return open_doubts(entries.listed(db, story_id), name_answers.of_story(db, story_id))


def _store_sightings(
    database: Database,
    settings: LoreSettings,
    story_id: str,
    read: Sequence[Line],
    seen: dict[int, list[Sighting]],
    reading: lines.Reading,
) -> None:
    """Store what was seen, and the entries that follow from it. Lines count as read only once the lore holds them.

    The entries are worked out between transactions, so that saving goes on, and again if the story changed meanwhile.
    """
    with database.write() as db:
        standing = lines.unchanged(db, read)
        found = {line_id: names for line_id, names in seen.items() if line_id in standing}
        sightings.record(db, story_id, found, proposed=reading == "things_read")
    for _ in range(ATTEMPTS):
        with database.read() as db:
            story = stories.get(db, story_id)
            tallies, stored = sightings.tallies(db, story_id), entries.of_story(db, story_id)
            unread = lines.awaiting_ids(db, story_id, "lore_read") - standing
            length, answers = lines.last_number(db, story_id), name_answers.of_story(db, story_id)
        changes = list(reconcile(settings.name_model, story_id, length, tallies, answers, stored, unread))
        with database.read() as db:
            texts = citations.lines_with(db, story_id, set(_moved_names(changes))) | citations.texts(db, standing)
        kept = [(before, after) for before, after in changes if after]
        cited = cite([after for _, after in kept], texts)
        with database.write() as db:
            if stories.get(db, story_id) != story:
                continue
            for before, after in changes:
                if before and not after:
                    entries.drop(db, before)
            for (before, _), after in zip(kept, cited, strict=True):
                if after.source_lines or after.is_curated:
                    entries.save(db, after, before)
                elif before:
                    entries.drop(db, before)
            lines.record_reading(db, read, reading)
            stories.set_names_due(db, story_id, False)
            return
    raise Conflict("The story kept changing while its lore was read; try again.")


def _moved_names(changes: Sequence[Change]) -> Iterator[str]:
    """Yield the names whose lines must be looked up: those that an entry gains, and all of one that loses any."""
    for before, after in changes:
        had, has = (entry.names if entry else [] for entry in (before, after))
        loses = name_keys(had) - name_keys(has)
        yield from had + has if loses else (name for name in has if not name_keys([name]) <= name_keys(had))


def _find_things(database: Database, settings: LoreSettings, source: ModelSource, story_id: str) -> int:
    """Have the language model read the new lines for things that the name model misses. Return how many calls."""
    with database.read() as db:
        listing = lines.awaiting_ids(db, story_id, "lore_read")
        unread = [line for line in lines.awaiting(db, story_id, "things_read") if line.id not in listing]
        known = NameFinder.of(entries.listed(db, story_id), casual=True)
    if not unread:
        return 0
    asked = list(_passage_questions(source(), settings, _readable_lines(unread)))
    seen: dict[int, list[Sighting]] = {}
    for passage, reply in track(ask_each(source(), asked), f"{story_id}: passages", len(asked)):
        for line in passage:
            found = set(things.names_in_reply(reply.text, line.line_text))
            seen.setdefault(line.id, []).extend(one for one in found if not _is_form(one.name, known))
    with database.lock(f"lore.{story_id}"):
        _store_sightings(database, settings, story_id, unread, seen, "things_read")
    return len(asked)


def _is_form(name: str, known: NameFinder) -> bool:
    """Return whether a name is only a known one with an ending or a particle, as `Анну` and `민수는` are."""
    return not name.isascii() and " " not in name and any(mention.start == 0 for mention in known.find(name))


def _passage_questions(
    model: LanguageModel, settings: LoreSettings, unread: Sequence[Line]
) -> Iterator[tuple[list[Line], Question]]:
    """Yield the questions about new lines, each with its lines. Yield none if they exceed the reading budget."""
    if model.count_tokens("\n".join(line.line_text for line in unread)) > settings.reading_tokens(model):
        return
    limit = min(PASSAGE_TOKENS, context_length(model) // 4)
    for run in prose.pack(unread, lambda line: model.count_tokens(line.line_text), limit):
        for passage in prose.split("\n".join(line.line_text for line in run), limit + len(run), model.count_tokens):
            yield run, things.question_about(passage)


def _describe(database: Database, source: ModelSource, story_id: str, most: int | None) -> int:
    """Have the language model describe up to `most` entries, and return how many it was asked about."""
    with database.read() as db:
        due = [DescriptionRequest(entry) for entry in entries.undescribed(db, story_id)[:most]]
    if not due:
        return 0
    replies = ask_each(source(), ((asked, asked.question()) for asked in due))
    for asked, reply in track(replies, f"{story_id}: entries", len(due)):
        description = asked.description(reply.text) or quotes.as_description(asked.entry.quotes)
        with database.lock(f"lore.{story_id}"), database.write() as db:
            _store_description(db, story_id, asked.entry, description)
    return len(due)


def _store_description(db: sa.Connection, story_id: str, asked: LoreEntry, description: str) -> None:
    """Store a description, unless a writer set one or changed the quoted lines while the model wrote."""
    stories.get(db, story_id)
    try:
        before = entries.get(db, asked.id)
    except NotFound:
        return
    if before.needs_description and before.quotes == asked.quotes:
        entries.save(db, replace(before, description=description, described=True), before)


def _readable_lines(story: Sequence[Line]) -> list[Line]:
    """Return the lines to look for names in: not headings, whose capitals mislead, and not altered lines."""
    return [line for line in story if prose.is_prose(line.line_text) and line.verified]
