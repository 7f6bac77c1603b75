"""Find the passages of one story that bear on a query, by meaning and by wording."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.embeddings import embed_cached
from lore_assets import prose
from lore_assets.search.index import EMBED_BATCH, StoryIndex, vector_of
from lore_assets.store import summaries
from lore_assets.store.schema import among, passage_words, passages, story_lines

CANDIDATES = 20
QUERY_WORDS = 24

Scope = sa.ColumnElement[bool]
# Adding zero keeps SQLite from walking the story and running the full-text query once for each passage.
_BY_WORDS = passage_words.join(passages, passages.c.id == passage_words.c.rowid + 0)


@dataclass(frozen=True)
class Found:
    """A search result. `has_words` says that it has every word of the query that is not a function word.

    `distance` is the squared Euclidean distance between unit vectors, and `score` is 1 / (1 + distance).
    """

    text: str
    content_type: str
    embedding_id: str
    distance: float
    score: float
    has_words: bool
    line_id: int | None
    line_number: int | None
    entry_id: int | None


def retrieve(
    index: StoryIndex,
    story_id: str,
    query: str,
    top_k: int,
    types: Sequence[str] | None = None,
    through: int | None = None,
) -> list[Found]:
    """Return the passages that have every word of the query, filled up with the closest in meaning; nearest first.

    With `through`, lines and summaries past that line number are left out. Every result is read from SQLite, so
    nothing deleted and nothing from another story is returned, even if Milvus is behind.
    """
    scope = passages.c.story_id == story_id
    if types:
        scope &= passages.c.content_type.in_(types)
    if through is not None:
        earlier = sa.select(story_lines.c.id).where(
            story_lines.c.story_id == story_id, story_lines.c.line_number <= through
        )
        is_lore, is_summary = (
            passages.c.entry_id.is_not(None),
            passages.c.summary_id.in_(summaries.ending_by(story_id, through)),
        )
        scope &= passages.c.line_id.in_(earlier) | is_summary | is_lore
    vector, depth = index.embedder.embed([query])[0], max(top_k, CANDIDATES)
    worded = _by_wording(index, scope, prose.content_words(query), depth)
    _embed_newest(index, scope, worded)
    if through is None:
        near = _by_meaning(index, scope, {"story_id": story_id, "content_type": types or None}, vector, depth)
    else:  # Milvus does not know the order of the lines.
        near = _nearest_in_sqlite(index, scope, vector, depth)
    found = _results(index, scope & (passages.c.embedding_id.in_(near) | passages.c.id.in_(worded)), query, vector)
    best = sorted(found, key=lambda hit: (not hit.has_words, hit.distance))[:top_k]
    return sorted(best, key=lambda hit: hit.distance)


def lines_near(index: StoryIndex, story_id: str, text: str, most: int) -> set[int]:
    """Return the numbers of the lines that are closest in meaning to a text."""
    scope = (passages.c.story_id == story_id) & (passages.c.content_type == "story_line")
    _embed_newest(index, scope, [])
    where = {"story_id": story_id, "content_type": "story_line"}
    near = _by_meaning(index, scope, where, embed_cached(index.embedder, [text])[0], most)
    with index.database.read() as db:
        numbers = sa.select(story_lines.c.line_number).join(passages, passages.c.line_id == story_lines.c.id)
        return set(db.scalars(numbers.where(passages.c.embedding_id.in_(near))))


def lines_with_any(db: sa.Connection, story_id: str, words: Collection[str]) -> set[int]:
    """Return the numbers of the lines that have any of these words or phrases, whatever their endings."""
    found = _BY_WORDS.join(story_lines, story_lines.c.id == passages.c.line_id + 0)
    query = sa.select(story_lines.c.line_number).select_from(found).where(story_lines.c.story_id + "" == story_id)
    return set(db.scalars(query.where(_has_any(words)))) if words else set()


def _has_any(words: Iterable[str]) -> Scope:
    """Match the passages that have any of the words. Each is quoted, so nothing typed is read as query syntax."""
    return passage_words.c.text.match(" OR ".join('"' + word.replace('"', "") + '"' for word in words))


def _by_wording(index: StoryIndex, scope: Scope, words: Sequence[str], depth: int) -> list[int]:
    """Return the IDs of the passages that have any of the words, ranked by BM25."""
    matching = _has_any(list(dict.fromkeys(words))[:QUERY_WORDS])
    best = sa.select(passages.c.id).select_from(_BY_WORDS).where(matching, scope).order_by(passage_words.c.rank)
    with index.database.read() as db:
        return list(db.scalars(best.limit(depth))) if words else []


def _embed_newest(index: StoryIndex, scope: Scope, worded: Sequence[int]) -> None:
    """Embed the newest passages and those that matched by wording, so that a line is found as soon as it is saved."""
    lacking = sa.select(passages.c.id).where(scope, index.lacks_vector)
    with index.database.read() as db:
        newest = db.scalars(lacking.where(~passages.c.indexed).order_by(passages.c.id.desc()).limit(EMBED_BATCH)).all()
        matched = db.scalars(lacking.where(among(passages.c.id, worded))).all()
    index.embed([*newest, *matched])


def _by_meaning(
    index: StoryIndex, scope: Scope, where: dict[str, Any], vector: NDArray[np.float32], depth: int
) -> list[str]:
    """Return the embedding IDs of the nearest passages. SQLite supplies those that Milvus lacks or cannot give."""
    if index.reachable:
        unsent = _nearest_in_sqlite(index, scope & ~passages.c.indexed, vector, depth)
        try:
            return unsent + [hit.id for hit in index.collection.search(vector, depth, where)]
        except BranchworkError:
            index.reachable = False
    return _nearest_in_sqlite(index, scope, vector, depth)


def _nearest_in_sqlite(index: StoryIndex, scope: Scope, vector: NDArray[np.float32], depth: int) -> list[str]:
    """Return the IDs of the passages nearest to a vector, using the vectors in SQLite instead of Milvus."""
    with index.database.read() as db:
        rows = db.execute(sa.select(passages.c.embedding_id, passages.c.vector).where(scope, ~index.lacks_vector)).all()
    similarity = vector_of(b"".join(row.vector for row in rows)).reshape(-1, len(vector)) @ vector
    return [rows[position].embedding_id for position in np.argsort(-similarity)[:depth]]


def _results(index: StoryIndex, scope: Scope, query: str, vector: NDArray[np.float32]) -> list[Found]:
    """Read the passages in `scope`, and work out how well each matches the query."""
    placed = sa.select(passages, story_lines.c.line_number).outerjoin(
        story_lines, passages.c.line_id == story_lines.c.id
    )
    wanted, found = set(prose.content_stems(query)), []
    with index.database.read() as db:
        for row in db.execute(placed.where(scope, ~index.lacks_vector)):
            distance = float(np.square(vector_of(row.vector) - vector).sum())
            measures = distance, 1 / (1 + distance), wanted.issubset(prose.content_stems(row.text))
            source = row.line_id, row.line_number, row.entry_id
            found.append(Found(row.text, row.content_type, row.embedding_id, *measures, *source))
    return found
