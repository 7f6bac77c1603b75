"""Searches transitions by dynamics, by meaning or by both. Milvus finds their IDs, and the table has their rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import nearest
from branchwork_resources.progress import log
from branchwork_resources.storage.delta import DamagedFileError
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.storage.vectors import Contains, Hit, Vectors
from branchwork_resources.storage.vectors.collection import MAX_HITS
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.corpus import cross_batch_duplicates, current_corpus
from sweepweave_assets.research import search_passages
from sweepweave_assets.search import phase
from sweepweave_assets.search.stage import migrate_axes
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index, motion_of, reaction_of, tag
from sweepweave_assets.search.transitions import TRANSITIONS

MAX_LIMIT = 1000
_RERANKED = 200
"""A search by both takes this many reactions that are nearest in meaning, and ranks them by dynamics too."""


@dataclass(frozen=True)
class Query:
    """What to search for.

    `text` searches by meaning. Either `like`, or `property` with `change` and perhaps `state`, searches by dynamics.
    """

    text: str | None = None
    like: str | None = None
    property: str | None = None
    state: float | None = None
    change: float | None = None
    batches: Sequence[str] = ()
    theme: str | None = None
    limit: int = 10

    def __post_init__(self) -> None:
        """Refuse a query that is empty, contradictory or out of range."""
        described = (self.property, self.state, self.change) != (None, None, None)
        if self.like and described:
            raise BranchworkError("Give either a transition to be like, or a property with a change, but not both.")
        if described and (not self.property or self.change is None):
            raise BranchworkError("A search by dynamics needs both a property and a change; the state is optional.")
        if not (self.like or described or (self.text or "").strip()):
            raise BranchworkError("Give some words, a transition to be like, or a property with a change.")
        for name, value, bound in (("state", self.state, phase.BOUND), ("change", self.change, 2 * phase.BOUND)):
            if value is not None and not abs(value) <= bound:
                raise BranchworkError(f"A {name} of {value:g} is out of range; give one from {-bound:g} to {bound:g}.")
        if not 1 <= self.limit <= MAX_LIMIT:
            raise BranchworkError(f"A limit of {self.limit} hits is out of range; give one from 1 to {MAX_LIMIT}.")


class _Move(NamedTuple):
    """The change to a property that a search by dynamics looks for."""

    property: str
    state: float | None
    change: float

    def motion(self) -> str:
        """Name the property together with the direction of its change."""
        return phase.motion(self.property, self.change)


def search(tables: Tables, vectors: Vectors, query: Query) -> list[Row]:
    """Find the transitions of accepted worlds that best match a query, best first.

    Each has its scores by `dynamics` and by `meaning`, and their mean as `score`. A batch with a damaged file is left
    out with a warning, unless the query names it.
    """
    batches = _batches(tables, query)
    while True:
        try:
            return _search(tables, vectors, query, batches)
        except DamagedFileError as error:
            if query.batches or error.batch_id not in batches or len(batches) == 1:
                raise
            log.warning("The search leaves out %s. %s", error.batch_id, error)
            batches.remove(error.batch_id)


def _search(tables: Tables, vectors: Vectors, query: Query, batches: list[str]) -> list[Row]:
    """Search these batches, asking the index for more hits until there are enough or no more can match."""
    migrate_axes(tables, vectors, batches)
    move, text = _move(tables, query), (query.text or "").strip()
    index = meaning_index(tables, vectors) if text else dynamics_index(tables, vectors)
    nearest_hits = index.searcher(text or move, batches)
    where = {
        "batch_id": None if batches == tables[TRANSITIONS].batches() else batches,
        "themes": Contains(tag(query.theme)) if query.theme else None,
        "motions": Contains(tag(move.motion())) if text and move else None,
    }
    repeats = cross_batch_duplicates(tables, batches)
    asked = 2 * query.limit + (_RERANKED if text and move else 8)
    while True:
        hits = nearest_hits(asked, where)
        ranked = sorted(_ranked(tables, hits, query, move, repeats), key=lambda row: -row["score"])
        found = list(_without_clones(ranked, by_reaction=bool(text)))
        # By dynamics, every transition with the same motion comes before any with another.
        exhausted = len(hits) < asked or (not text and hits[-1].similarity < phase.OTHER_MOTIONS)
        if len(found) >= query.limit or exhausted or asked >= MAX_HITS:
            return found[: query.limit]
        asked = min(4 * asked, MAX_HITS)


def search_research(tables: Tables, vectors: Vectors, query: Query) -> list[Row]:
    """Find the research passages nearest in meaning to a query's words, for its batches or for all."""
    if not query.text or query.like or query.property or query.theme:
        raise BranchworkError("Passages have no dynamics or themes; search them by words, and by batch if you wish.")
    used = [WorldBatches(tables).load(WorldBatches(tables).require(batch_id)).research for batch_id in query.batches]
    return search_passages(
        tables, vectors, query.text, query.limit, [each.folder for each in used if each] if used else None
    )


def why_nothing(tables: Tables, query: Query) -> str:
    """Explain in a sentence why a search found nothing."""
    rows = tables[TRANSITIONS].scan(query.batches or _readable(tables))
    columns = {"theme": pl.col("themes").explode(), "property": pl.col("operator").struct["property"]}
    for kind, given in (("theme", query.theme), ("property", query.property)):
        if given:
            known = {
                name.casefold(): name for name in rows.select(columns[kind].unique()).collect().to_series() if name
            }
            if (wanted := given.casefold()) not in known:
                near = min((name for name in known if wanted in name), default=nearest(wanted, known))
                return f"No transition has the {kind} {given!r}" + (f"; try {known[near]!r}." if near else ".")
    return "No indexed transition matches; loosen the search, or run `branchwork reindex` if a run was cut short."


def _batches(tables: Tables, query: Query) -> list[str]:
    """Return the batches that a query searches, and raise an error if one has no transitions."""
    known = tables[TRANSITIONS].batches()
    if not known:
        raise BranchworkError("There are no transitions to search yet; `branchwork run demo` makes some.")
    for batch_id in query.batches:
        if batch_id not in known:
            near = f", or try {meant!r}" if (meant := nearest(batch_id, known)) else ""
            raise BranchworkError(f"The batch {batch_id!r} has no transitions; run it{near}.")
    return list(query.batches) or known


def _readable(tables: Tables) -> list[str]:
    """List the batches whose transitions have no damaged file."""
    return sorted(set(tables[TRANSITIONS].batches()) - set(tables[TRANSITIONS].damaged()))


def _move(tables: Tables, query: Query) -> _Move | None:
    """Return the change that a query describes or takes from another transition, or None for words alone."""
    if query.property and query.change is not None:
        return _Move(query.property.strip(), query.state, query.change)
    if not query.like:
        return None
    row = next(iter(_rows(tables, _readable(tables), [query.like]).values()), None)
    if row is None:
        raise BranchworkError(f"There is no transition {query.like!r}; a search by words lists some with their IDs.")
    if row["state_before"] is None:
        raise BranchworkError(f"Rehearsal never reached {query.like}, so it has no dynamics; choose another.")
    return _Move(row["operator"]["property"], row["state_before"], row["operator"]["delta"])


def _rows(tables: Tables, batches: Sequence[str], transition_ids: Sequence[str]) -> dict[tuple[str, str], Row]:
    """Read these transitions from their table, by batch ID and transition ID."""
    rows = (
        tables[TRANSITIONS].scan(batches).drop("basis").filter(pl.col("transition_id").is_in(transition_ids)).collect()
    )
    return {(row["batch_id"], row["transition_id"]): row for row in rows.iter_rows(named=True)}


def _ranked(
    tables: Tables, hits: list[Hit], query: Query, move: _Move | None, repeats: Collection[tuple[str, str]]
) -> Iterator[Row]:
    """Yield the scored transitions behind the index's hits that the query allows.

    A search by words yields only the best transition of each hit.
    """
    keys = [[(hit.fields["batch_id"], id) for id in hit.fields["transition_ids"].split()] for hit in hits]
    if not keys:
        return
    batches = sorted({group[0][0] for group in keys})
    stored = _rows(tables, batches, [id for group in keys for _, id in group])
    # The index is behind the corpus until a run has applied the latest reviews.
    accepted = current_corpus(tables, batches).filter("accepted").select("batch_id", "world_id")
    worlds = set(accepted.collect().iter_rows()).difference(repeats)
    for hit, group in zip(hits, keys, strict=True):
        meaning = hit.similarity if (query.text or "").strip() else None
        admitted = [
            _scored(row, move, meaning)
            for row in filter(None, map(stored.get, group))
            if row["transition_id"] != query.like
            and (row["batch_id"], row["world_id"]) in worlds
            and (move is None or motion_of(row) == move.motion())
        ]
        yield from admitted if meaning is None else sorted(admitted, key=lambda row: -row["score"])[:1]


def _without_clones(rows: list[Row], by_reaction: bool) -> Iterator[Row]:
    """Keep the first of the rows that differ only in which clone of a scene they are from."""
    clone_shown: dict[tuple[object, ...], str] = {}
    for row in rows:
        target = () if by_reaction else (row["operator"]["character"], row["operator"]["property"], *row["about"])
        key = row["batch_id"], row["world_id"], reaction_of(row), target
        if clone_shown.setdefault(key, row["via_reaction"]) == row["via_reaction"]:
            yield row


def _scored(row: Row, move: _Move | None, meaning: float | None) -> Row:
    """Add a transition's scores by dynamics and by meaning to its row, with their mean as `score`."""
    dynamics = None
    if move:
        found = row["state_before"], row["operator"]["delta"]
        dynamics = phase.closeness(move.property, (move.state, move.change), found)
    parts = [part for part in (dynamics, meaning) if part is not None]
    return row | {"score": sum(parts) / len(parts), "dynamics": dynamics, "meaning": meaning}
