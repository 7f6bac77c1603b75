"""Polish a story's lines into a canonical version, part by part, without dropping anything."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel, Reply
from branchwork_resources.progress import track
from lore_assets import prose
from lore_assets.asking import ModelSource, Question, ask_each, context_length
from lore_assets.roles import CANONICALIZER, Task, without_preamble
from lore_assets.store import lines, stories, versions
from lore_assets.store.database import Database
from lore_assets.store.lines import Line
from lore_assets.store.schema import now
from lore_assets.writing.faithfulness import Change, changes, is_faithful

PART_TOKENS = 500
"""Parts are short because small models drop more from long ones, and because several can be written at once."""
RULES = 2
"""Increase this when `is_faithful` becomes stricter, so that stored rewrites which it would refuse are not reused."""

POLISH = Task(
    CANONICALIZER,
    "You are a copy editor. Set the draft as finished prose: join its lines into paragraphs, and mend spelling, "
    "grammar and inconsistencies. Keep every sentence, every name and the author's words. Add nothing. Reply with "
    "the finished prose only.",
    (
        (
            "Draft:\nthe ferry left at dawn\n\nOdile count the crates, one was missing.\n\n“Turn back,” she says.",
            "The ferry left at dawn. Odile counted the crates, and one was missing.\n\n“Turn back,” she said.",
        ),
    ),
)


@dataclass(frozen=True)
class Part:
    """A piece of the story that is polished by itself. `joint` is the text that goes between it and the last."""

    text: str
    joint: str
    is_prose: bool


def lines_digest(source: Sequence[Line]) -> str:
    """Return a digest that changes whenever the lines or their order do."""
    return digest([line.signature for line in source])


def canonicalize(
    database: Database,
    source: ModelSource,
    story_id: str,
    line_ids: Collection[int] | None = None,
    title: str | None = None,
) -> sa.Row[Any]:
    """Polish the story's lines into a new numbered version. A part whose rewrite is unfaithful stays as it was."""
    started = now()
    with database.read() as db:
        story = stories.get(db, story_id)
        draft = lines.chosen(db, story_id, line_ids)
    if not draft:
        raise BranchworkError("The story has no lines to make a version from; sign a line first.")
    for line in draft:
        lines.require_verified(line)
    model = source()
    parts = list(_parts(draft, model))
    drafted = [part.text for part in parts if part.is_prose]
    with database.lock(f"canon.{story_id}"):
        polished = _polish(database, model, story, drafted)
    finished = [_finished_text(part.text, polished.get(part.text)) for part in parts]
    changed = list(_changes_in_parts(parts, finished))
    with database.write() as db:
        stories.require(db, story_id, story.uid)
        return versions.add(
            db,
            story_id,
            title=title or story.title,
            full_text="".join(part.joint + text for part, text in zip(parts, finished, strict=True)).strip(),
            changes=changed,
            canonicalized_by=model.name,
            original_lines_count=len(draft),
            # Without its digest, a version that lacks a reply does not count as up to date.
            source_digest=lines_digest(draft) if polished.keys() == set(drafted) else "",
            parts=len(drafted),
            parts_as_written=sum(not polished.get(text) for text in drafted),
            created_at=started,
        )


def _changes_in_parts(parts: Sequence[Part], finished: Sequence[str]) -> Iterator[Change]:
    """Yield the differences between each part's draft and its polished text, in story order."""
    for position, (part, text) in enumerate(zip(parts, finished, strict=True)):
        if position and part.joint:
            yield "kept", part.joint
        yield from [("kept", text)] if text == part.text else changes(part.text, text)


def _parts(draft: Sequence[Line], model: LanguageModel) -> Iterator[Part]:
    """Cut the lines into parts. None crosses a heading or a scene break, so an edit affects only its own scene."""
    limit = min(PART_TOKENS, context_length(model) // 4)
    for is_prose, texts in groupby((line.line_text.strip() for line in draft), prose.is_prose):
        for run in prose.pack(texts, model.count_tokens, limit):
            whole = "\n\n".join(run)
            pieces = prose.split(whole, limit, model.count_tokens) if len(run) == 1 else [whole]
            for position, piece in enumerate(pieces):
                yield Part(piece, "" if position else "\n\n", is_prose)


def _polish(database: Database, model: LanguageModel, story: sa.Row[Any], texts: Sequence[str]) -> dict[str, str]:
    """Return each text's rewrite, which is empty if it was not faithful. Rewrites are stored and reused.

    A text for which the model returned nothing is left out, and is asked for again next time.
    """
    requests = {text: POLISH.request(f"Draft:\n{text}") for text in texts}
    keys = {text: digest(model.name, model.revision, request.messages, RULES) for text, request in requests.items()}
    with database.read() as db:
        known = versions.polished_parts(db, story.id)
    due = [(text, Question(requests[text], _too_long_test(text))) for text in requests if keys[text] not in known]
    for text, reply in track(ask_each(model, due), f"{story.id}: parts", len(due)):
        if not without_preamble(reply.text):
            continue
        known[keys[text]] = _faithful_rewrite(text, reply)
        with database.write() as db:
            stories.require(db, story.id, story.uid)
            versions.add_part(db, story.id, keys[text], known[keys[text]])
    return {text: known[key] for text, key in keys.items() if key in known}


def _too_long_test(draft: str) -> Callable[[str], bool]:
    """Return a function that tells when a rewrite has grown so much longer than its draft that it can be stopped."""
    return lambda rewrite: len(rewrite) > 1.5 * len(draft) + 100


def _faithful_rewrite(draft: str, reply: Reply) -> str:
    """Return the model's rewrite if it keeps the draft's meaning, and otherwise an empty string."""
    rewrites = dict.fromkeys([without_preamble(reply.text), reply.text.strip()]) if reply.ok else ()
    return next((rewrite for rewrite in rewrites if is_faithful(draft, rewrite)), "")


def _finished_text(draft: str, rewrite: str | None) -> str:
    """Return the rewrite with the draft's trailing space, or the draft if there is no rewrite."""
    return rewrite + draft[len(draft.rstrip()) :] if rewrite else draft
