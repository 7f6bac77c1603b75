"""Finding the passages of one story that bear on a query, by meaning and by wording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.embeddings import embedder
from lore_assets import prose
from lore_assets.search.index import EMBED_BATCH, StoryIndex, vector_of
from lore_assets.store.schema import passage_words, passages, story_lines

CANDIDATES = 20
QUERY_WORDS = 24


@dataclass(frozen=True)
class Found:
    """`distance` is squared Euclidean distance between unit vectors, and `score` is 1 / (1 + distance)."""

    text: str
    content_type: str
    embedding_id: str
    distance: float
    score: float
    line_id: int | None
    line_number: int | None
    entry_id: int | None


def retrieve(
    index: StoryIndex, story_id: str, query: str, top_k: int, types: Sequence[str] | None = None
) -> list[Found]:
    """The passages that have every word of the query, filled up with the closest in meaning; nearest first.

    SQLite has the last word, so nothing deleted or foreign is ever returned.
    """
    scope = passages.c.story_id == story_id
    if types:
        scope &= passages.c.content_type.in_(types)
    vector = embedder(index.model_name).embed([query])[0]
    depth = max(top_k, CANDIDATES)
    worded = _by_wording(index, scope, query, depth)
    _embed_newest(index, scope, worded)
    near = _by_meaning(index, scope, {"story_id": story_id, "content_type": types or None}, vector, depth)
    found = _fetch(index, scope & (passages.c.embedding_id.in_(near) | passages.c.id.in_(worded)), vector)
    wanted = set(prose.content_stems(query))
    best = sorted(found, key=lambda hit: (not wanted.issubset(prose.content_stems(hit.text)), hit.distance))[:top_k]
    return sorted(best, key=lambda hit: hit.distance)


def _by_wording(index: StoryIndex, scope: sa.ColumnElement[bool], query: str, depth: int) -> list[int]:
    """Ranked by BM25. Only quoted words reach the full-text query, so nothing typed is read as its syntax."""
    terms = list(dict.fromkeys(prose.content_words(query)))[:QUERY_WORDS]
    if not terms:
        return []
    matching = passage_words.c.text.match(" OR ".join(f'"{term}"' for term in terms))
    # Adding zero keeps SQLite from walking the story and running the full-text query once for each passage.
    joined = passage_words.join(passages, passages.c.id == passage_words.c.rowid + 0)
    best = sa.select(passages.c.id).select_from(joined).where(matching, scope).order_by(passage_words.c.rank)
    with index.database.read() as db:
        return list(db.scalars(best.limit(depth)))


def _embed_newest(index: StoryIndex, scope: sa.ColumnElement[bool], worded: Sequence[int]) -> None:
    """So that a line can be found the moment it is saved, and an import by its words before it is indexed."""
    lacking = sa.select(passages.c.id).where(scope, index.lacks_vector)
    with index.database.read() as db:
        newest = db.scalars(lacking.where(~passages.c.indexed).order_by(passages.c.id.desc()).limit(EMBED_BATCH)).all()
        matched = db.scalars(lacking.where(passages.c.id.in_(worded))).all()
    index.embed([*newest, *matched])


def _by_meaning(
    index: StoryIndex,
    scope: sa.ColumnElement[bool],
    where: dict[str, str | Sequence[str] | None],
    vector: NDArray[np.float32],
    depth: int,
) -> list[str]:
    """Milvus's nearest and the nearest of those it has not been given, or of all the story's while it is away."""
    if index.reachable:
        unsent = _compare(index, scope & ~passages.c.indexed, vector, depth)
        try:
            return unsent + [hit.id for hit in index.collection.search(vector, depth, where)]
        except BranchworkError:
            index.reachable = False
    return _compare(index, scope, vector, depth)


def _compare(index: StoryIndex, among: sa.ColumnElement[bool], vector: NDArray[np.float32], depth: int) -> list[str]:
    with index.database.read() as db:
        rows = db.execute(sa.select(passages.c.embedding_id, passages.c.vector).where(among, ~index.lacks_vector)).all()
    similarity = vector_of(b"".join(row.vector for row in rows)).reshape(-1, len(vector)) @ vector
    return [rows[position].embedding_id for position in np.argsort(-similarity)[:depth]]


def _fetch(index: StoryIndex, wanted: sa.ColumnElement[bool], vector: NDArray[np.float32]) -> list[Found]:
    query = sa.select(passages, story_lines.c.line_number).outerjoin(
        story_lines, passages.c.line_id == story_lines.c.id
    )
    found = []
    with index.database.read() as db:
        for row in db.execute(query.where(wanted, ~index.lacks_vector)):
            distance = float(np.square(vector_of(row.vector) - vector).sum())
            measures = distance, 1 / (1 + distance)
            source = row.line_id, row.line_number, row.entry_id
            found.append(Found(row.text, row.content_type, row.embedding_id, *measures, *source))
    return found
