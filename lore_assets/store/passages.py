"""Passages: the pieces of lines, lore and summaries that can be searched.

A passage is written in the same transaction as its source and never changed. Its `indexed` column says whether Milvus
has it yet.
"""

import secrets
from collections.abc import Iterable
from typing import Literal

import sqlalchemy as sa

from lore_assets import prose
from lore_assets.store.schema import among, passages

ContentType = Literal["story_line", "summary", "lore_character", "lore_location", "lore_event", "lore_item"]
Owner = Literal["line_id", "entry_id", "summary_id"]

PASSAGE_CHARACTERS = 800
"""The embedding model reads 256 tokens, so the end of a longer passage could never be found."""


def new_embedding_id() -> str:
    """Return a random ID for a passage in Milvus."""
    return secrets.token_hex(12)


def add(
    db: sa.Connection, story_id: str, content_type: str, owner: Owner, sources: Iterable[tuple[int, str, str]]
) -> None:
    """Add the passages of each `(row ID, embedding ID, text)`. The first passage of a text takes the embedding ID."""
    rows = [
        {"embedding_id": new_embedding_id() if index else embedding_id, "text": piece, owner: row_id}
        for row_id, embedding_id, text in sources
        for index, piece in enumerate(filter(None, map(str.strip, prose.split(text, PASSAGE_CHARACTERS))))
    ]
    if rows:
        db.execute(passages.insert().values(story_id=story_id, content_type=content_type), rows)


def remove(db: sa.Connection, owner: Owner, row_ids: Iterable[int]) -> None:
    """Delete the passages of these lines, entries or summaries."""
    db.execute(passages.delete().where(among(passages.c[owner], row_ids)))


def count_unindexed(db: sa.Connection, story_id: str) -> int:
    """Count the story's passages that Milvus does not have yet."""
    query = sa.select(sa.func.count()).where(passages.c.story_id == story_id, ~passages.c.indexed)
    return db.execute(query).scalar_one()
