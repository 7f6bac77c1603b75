"""Lists all batches and worlds for review, with filters, search and sorting. Their short columns stay in memory."""

import json
import threading
from dataclasses import dataclass
from typing import Literal

import polars as pl

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import REVIEWS, review_states
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import CORPUS, current_corpus
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.scoring.table import SCORES

Show = Literal["all", "accepted", "rejected", "unscored", "undecided", "decided", "edited", "flawed", "disputed"]
Order = Literal["best", "worst", "score", "title"]

LONGEST_PAGE = 5000

_ACCEPTS = pl.col("decision") == "accept"
_SHOWN = {
    "all": pl.lit(True),
    "accepted": pl.col("accepted"),
    "rejected": ~pl.col("accepted") & ~pl.col("unscored"),
    "unscored": pl.col("unscored"),
    "undecided": pl.col("decision").is_null(),
    "decided": pl.col("decision").is_not_null(),
    "edited": pl.col("edited"),
    "flawed": pl.col("flaws") > 0,
    "disputed": pl.col("scorer_accepted") != _ACCEPTS,
}
_ORDERS = {
    "best": (["quality", "score"], True),
    "worst": (["quality", "score"], False),
    "score": (["score"], True),
    "title": (["title"], False),
}
_KEY = ["batch_id", "world_id"]
_REVIEWED = dict.fromkeys([*_KEY, "decision"], pl.String) | dict.fromkeys(["scorer_accepted", "edited"], pl.Boolean)
# In a world's JSON: the key of a text that players read, and the start of that text.
_INSIDE_PROSE = r'"(?:value|text_script)"\s*:\s*"(?:[^"\\]|\\u[0-9a-f]{4}|\\[^u])*'


@dataclass(frozen=True)
class Query:
    """What to list and in what order.

    A world matches if each word of `search` is in its title, ID, file name, setting, themes or rejection.

    With `prose`, it also matches if one of its passages holds the whole of `search`.
    """

    batch: str = ""
    show: Show = "all"
    search: str = ""
    prose: bool = False
    order: Order = "best"


class Listing:
    """Lists every world that has been written, whether or not it has been scored."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self._lock = tables, threading.Lock()
        self._states: dict[str, list[str | None]] = {}
        self._rows = _read(tables, [], [])

    def _current(self) -> pl.DataFrame:
        """Return a row for each world. Only the batches whose tables have changed are read again."""
        with self._lock:
            written, scored, selected, reviewed = (
                self.tables[table].fingerprints() for table in (GENERATIONS, SCORES, CORPUS, REVIEWS)
            )
            states = {name: [state.get(name) for state in (written, scored, selected, reviewed)] for name in written}
            if states != self._states:
                changed = [name for name, state in states.items() if state != self._states.get(name)]
                kept = self._rows.filter(pl.col("batch_id").is_in(states.keys() - changed))
                fresh = _read(self.tables, changed, [name for name in changed if name in reviewed])
                self._rows, self._states = pl.concat([kept, fresh]), states
            return self._rows

    def batches(self) -> list[Row]:
        """Count each batch's worlds, acceptances, decisions and edits, and how often people agreed with the scorer."""
        counts = (
            self._current()
            .group_by("batch_id")
            .agg(
                worlds=pl.len(),
                accepted=pl.col("accepted").sum(),
                unscored=pl.col("unscored").sum(),
                quality=pl.col("quality").mean(),
                decided=pl.col("decision").count(),
                agreed=(pl.col("scorer_accepted") == _ACCEPTS).sum(),
                scorer_too_kind=(~_ACCEPTS & pl.col("scorer_accepted")).sum(),
                scorer_too_harsh=(_ACCEPTS & ~pl.col("scorer_accepted")).sum(),
                edited=pl.col("edited").sum(),
            )
        )
        return counts.sort("batch_id").to_dicts()

    def worlds(self, query: Query, offset: int = 0, limit: int = 50, through: str = "") -> tuple[int, list[Row]]:
        """Return how many worlds match a query, and one page of them.

        If `through` is a later world's ID, the page is made long enough to hold it.
        """
        rows = self._current()
        if query.batch:
            rows = rows.filter(batch_id=query.batch)
        words = (pl.col("words").str.contains(word, literal=True) for word in query.search.lower().split())
        wanted = pl.all_horizontal(True, *words)
        if query.prose and query.search.strip():
            wanted |= pl.col("world_id").is_in(_with_phrase(self.tables, rows, query.search))
        columns, descending = _ORDERS[query.order]
        found = rows.filter(_SHOWN[query.show], wanted).drop("words")
        found = found.sort([*columns, "world_id"], descending=descending, nulls_last=True)
        if (place := found["world_id"].slice(offset, LONGEST_PAGE).index_of(through)) is not None:
            limit = max(limit, place + 1)
        return found.height, found.slice(offset, limit).to_dicts()


def _read(tables: Tables, batches: list[str], reviewed: list[str]) -> pl.DataFrame:
    """Read the worlds of these batches, with one scan of each table for all of them."""
    written = tables[GENERATIONS].scan(batches).select(*_KEY, "config_id", source="source_file")
    verdicts = current_corpus(tables, batches).select(*_KEY, "title", "score", "quality", "accepted", "rejection")
    flaws = tables[SCORES].scan(batches).select(*_KEY, pl.col("flaws").list.len())
    configs = tables[CONFIGS].scan(batches).select("batch_id", "config_id", "setting", pl.col("themes").list.join(" "))
    rows = (
        written.join(verdicts, on=_KEY, how="left")
        .join(flaws, on=_KEY, how="left")
        .join(configs, on=["batch_id", "config_id"], how="left")
        .join(_reviews(tables, reviewed), on=_KEY, how="left")
        .with_columns(pl.col("accepted", "edited").fill_null(False), unscored=pl.col("accepted").is_null())
        .collect()
    )
    rows = rows.update(_titles(tables, rows.filter("unscored")), on=_KEY).update(_source_names(rows), on=_KEY)
    searched = "title", "world_id", "source", "setting", "themes", "rejection"
    words = pl.concat_str(*searched, separator=" ", ignore_nulls=True).str.to_lowercase()
    return rows.with_columns(words=words).drop("config_id", "themes")


def _titles(tables: Tables, unscored: pl.DataFrame) -> pl.DataFrame:
    """Read the titles of unscored worlds from their files, since no table has them yet."""
    texts = tables[GENERATIONS].scan(unscored["batch_id"].unique().to_list())
    texts = texts.filter(pl.col("world_id").is_in(unscored["world_id"].implode()))
    title = pl.col("world").str.json_path_match("$.storyworld_title")
    return texts.select(*_KEY, title=title).collect(engine="streaming")


def _source_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the shareable name of each imported world's file."""
    imported = rows.select(*_KEY, "source").drop_nulls()
    sources = {batch_id: Sources(files) for batch_id, files in imported.group_by("batch_id").agg("source").iter_rows()}
    names = [sources[batch_id].name(file) for batch_id, _, file in imported.iter_rows()]
    return imported.with_columns(source=pl.Series(names, dtype=pl.String))


def _reviews(tables: Tables, batches: list[str]) -> pl.LazyFrame:
    """Return each reviewed world's decision, the scorer's earlier verdict, and whether it was edited."""
    rows = []
    for batch_id in batches:
        for world_id, review in review_states(tables, batch_id).items():
            rows.append((batch_id, world_id, review.decision, review.scorer_accepted, bool(review.changes)))
    return pl.LazyFrame(rows, _REVIEWED, orient="row")


def _with_phrase(tables: Tables, rows: pl.DataFrame, phrase: str) -> list[str]:
    """Return the IDs of the worlds that have this phrase in their prose. This reads every file of their batches."""
    spellings = (json.dumps(phrase.strip(), ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    says = pl.col("world").str.contains(f"(?i){_INSIDE_PROSE}(?:{'|'.join(map(pl.escape_regex, spellings))})")
    edits = {
        world_id: review.world
        for batch_id in rows.filter("edited")["batch_id"].unique()
        for world_id, review in review_states(tables, batch_id).items()
        if review.world
    }
    written = tables[GENERATIONS].scan(rows["batch_id"].unique().to_list()).select("world_id", "world")
    edited = pl.LazyFrame(list(edits.items()), written.collect_schema(), orient="row")
    texts = pl.concat([written.filter(~pl.col("world_id").is_in(list(edits))), edited])
    return texts.filter(says).select("world_id").collect(engine="streaming")["world_id"].to_list()
