"""The tables as the newest migration leaves them."""

import json
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite stores without its zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        """Mark a time that is read from the database as UTC."""
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def among(column: sa.ColumnElement[Any], values: Iterable[int | str]) -> sa.ColumnElement[bool]:
    """Return an SQL `IN` condition that takes any number of values, which SQLite's parameters do not."""
    return column.in_(sa.select(sa.func.json_each(json.dumps(list(values))).table_valued("value")))


def _table(name: str, *columns: Any) -> sa.Table:
    """Declare a table whose rows belong to a story, and whose IDs are never used twice."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("story_id", sa.ForeignKey("stories.id", ondelete="CASCADE"), nullable=False),
        *columns,
        sqlite_autoincrement=True,
    )


stories = sa.Table(
    "stories",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("title", sa.String, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False, default=0),
    sa.Column("lore_revision", sa.Integer, nullable=False, default=0),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sa.Column("uid", sa.String, nullable=False, default=lambda: secrets.token_hex(8)),
    sa.Column("names_due", sa.Boolean, nullable=False, default=False),
)
"""A new story may take a deleted one's `id`, but never its `uid`."""

story_lines = _table(
    "story_lines",
    sa.Column("user_id", sa.String),
    sa.Column("line_text", sa.Text, nullable=False),
    sa.Column("line_number", sa.Integer, nullable=False),
    sa.Column("context_used", sa.JSON(none_as_null=True)),
    sa.Column("llm_proposed", sa.Text),
    sa.Column("user_edited", sa.Boolean, nullable=False),
    sa.Column("verified", sa.Boolean, nullable=False, default=True),
    sa.Column("signature", sa.String, nullable=False),
    sa.Column("embedding_id", sa.String, nullable=False),
    sa.Column("lore_read", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sa.Column("updated_at", Moment, nullable=False, default=now),
    sa.Column("things_read", sa.Boolean, nullable=False, default=False),
    sa.Column("checked", sa.Boolean, nullable=False, default=False),
    sa.Column("request_digest", sa.String, index=True),
    sa.UniqueConstraint("story_id", "line_number"),
    sa.Index("story_lines_by_lore_read", "story_id", "lore_read"),
    sa.Index("story_lines_by_things_read", "story_id", "things_read"),
    sa.Index("story_lines_by_checked", "story_id", "checked"),
)
"""`lore_read`, `things_read` and `checked`: whether the name model, the language model and the continuity check have
read the line's present text."""

sightings = _table(
    "sightings",
    sa.Column("line_id", sa.ForeignKey("story_lines.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("weight", sa.Integer, nullable=False),
    sa.Column("narrated", sa.Boolean, nullable=False),
    sa.Column("proposed", sa.Boolean, nullable=False),
)

name_tallies = sa.Table(
    "name_tallies",
    metadata,
    sa.Column("story_id", sa.ForeignKey("stories.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("kind", sa.String, primary_key=True),
    *(sa.Column(total, sa.Integer, nullable=False) for total in ("lines", "weight", "narrated", "proposed")),
)
"""The sums of `sightings`, kept by triggers, so that no update has to go through the story."""

contradictions = _table(
    "contradictions",
    sa.Column("line_id", sa.ForeignKey("story_lines.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("statement", sa.Text, nullable=False),
    sa.Column("fact_line_id", sa.ForeignKey("story_lines.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("fact", sa.Text, nullable=False),
    sa.Column("is_death", sa.Boolean, nullable=False),
    sa.Index("contradictions_by_story", "story_id"),
)

dismissals = _table(
    "dismissals", sa.Column("digest", sa.String, nullable=False), sa.UniqueConstraint("story_id", "digest")
)
"""A digest of each pair of sentences that a writer has said do not contradict."""

lore_entries = _table(
    "lore_entries",
    sa.Column("entity_type", sa.String, nullable=False),
    sa.Column("entity_name", sa.String, nullable=False),
    sa.Column("aliases", sa.JSON, nullable=False, default=list),
    sa.Column("description", sa.Text, nullable=False, default=""),
    sa.Column("source_lines", sa.JSON, nullable=False, default=list),
    sa.Column("quotes", sa.JSON, nullable=False, default=list),
    sa.Column("kind_shown", sa.Boolean, nullable=False, default=False),
    sa.Column("confidence", sa.Float, nullable=False, default=0),
    sa.Column("pinned", sa.Boolean, nullable=False, default=False),
    sa.Column("edited", sa.JSON, nullable=False, default=list),
    sa.Column("state", sa.String, nullable=False, default="listed"),
    sa.Column("embedding_id", sa.String),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sa.Column("updated_at", Moment, nullable=False, default=now, onupdate=now),
    sa.Column("joined", sa.JSON, nullable=False, default=list),
    sa.Column("parted", sa.JSON, nullable=False, default=list),
    sa.Column("described", sa.Boolean, nullable=False, default=False),
    sa.Column("former", sa.JSON, nullable=False, default=list),
    sa.Index("lore_entries_by_story", "story_id"),
)

name_answers = _table(
    "name_answers",
    sa.Column("name", sa.String, nullable=False),
    sa.Column("other_name", sa.String, nullable=False),
    sa.Column("answer", sa.String, nullable=False),
    sa.UniqueConstraint("story_id", "name", "other_name"),
)
"""What the judge said of a name's kind (`other_name` is then empty), or of whether two names mean the same."""

history = _table(
    "history",
    sa.Column("label", sa.String, nullable=False),
    sa.Column("undone", sa.Boolean, nullable=False),
    sa.Column("steps", sa.JSON, nullable=False),
    sa.Column("lore", sa.JSON, nullable=False),
    sa.Index("history_by_story", "story_id", "undone"),
)
"""The latest changes to each story. `steps` and `lore` hold what undoes a change or, once it is undone, redoes it."""

summaries = _table("summaries", sa.Column("text", sa.Text, nullable=False))

summary_lines = sa.Table(
    "summary_lines",
    metadata,
    sa.Column("line_id", sa.ForeignKey("story_lines.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("summary_id", sa.ForeignKey("summaries.id", ondelete="CASCADE"), nullable=False, index=True),
)

canonical_stories = _table(
    "canonical_stories",
    sa.Column("title", sa.String, nullable=False),
    sa.Column("full_text", sa.Text, nullable=False),
    sa.Column("canonicalized_by", sa.String, nullable=False),
    sa.Column("original_lines_count", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("source_digest", sa.String, nullable=False),
    sa.Column("parts", sa.Integer, nullable=False),
    sa.Column("parts_as_written", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("finalized_at", Moment, nullable=False, default=now),
    sa.Column("changes", sa.JSON(none_as_null=True)),
    sa.UniqueConstraint("story_id", "version"),
)

canonical_parts = _table(
    "canonical_parts",
    sa.Column("digest", sa.String, nullable=False),
    sa.Column("polished", sa.Text, nullable=False),
    sa.UniqueConstraint("story_id", "digest"),
)

passages = _table(
    "passages",
    sa.Column("embedding_id", sa.String, nullable=False, unique=True),
    sa.Column("content_type", sa.String, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("line_id", sa.ForeignKey("story_lines.id", ondelete="CASCADE"), index=True),
    sa.Column("entry_id", sa.ForeignKey("lore_entries.id", ondelete="CASCADE"), index=True),
    sa.Column("summary_id", sa.ForeignKey("summaries.id", ondelete="CASCADE"), index=True),
    sa.Column("indexed", sa.Boolean, nullable=False, default=False),
    sa.Column("embedded_by", sa.String),
    sa.Column("vector", sa.LargeBinary),
    sa.Index("passages_by_state", "indexed", "story_id"),
)

removed_passages = sa.Table("removed_passages", metadata, sa.Column("embedding_id", sa.String, primary_key=True))
"""Filled by a trigger as passages are deleted, and emptied as Milvus drops them."""

index_state = sa.Table("index_state", metadata, sa.Column("generation", sa.String, nullable=False))
"""One row: which build of the Milvus collection `passages.indexed` refers to."""

write_probe = sa.Table("write_probe", metadata, sa.Column("filler", sa.LargeBinary))
"""Empty, except while the health check finds out whether there is room to save."""

passage_words = sa.table("passage_words", sa.column("rowid"), sa.column("rank"), sa.column("text"))
"""A full-text index of the passages, kept by triggers."""
