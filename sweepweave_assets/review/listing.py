"""Every batch and world, to be filtered, searched and sorted. Their short columns are held in memory."""

import json
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import DECISIONS, REVIEWS, logs, not_undone, standing, standings
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.scoring.table import SCORES

Show = Literal["all", "accepted", "rejected", "undecided", "decided", "edited", "flawed", "disputed"]
Order = Literal["best", "worst", "score", "title"]

_SHOWN = {
    "all": pl.lit(True),
    "accepted": pl.col("accepted"),
    "rejected": ~pl.col("accepted"),
    "undecided": pl.col("decision").is_null(),
    "decided": pl.col("decision").is_not_null(),
    "edited": pl.col("edited"),
    "flawed": pl.col("flaws") > 0,
    "disputed": (pl.col("decision") == "accept") != pl.col("reader_accepted"),
}
_ORDERS = {
    "best": (["quality", "score"], True),
    "worst": (["quality", "score"], False),
    "score": (["score"], True),
    "title": (["title"], False),
}
_REVIEWED = {"world_id": pl.String, "decision": pl.String, "reader_accepted": pl.Boolean, "edited": pl.Boolean}


@dataclass(frozen=True)
class Query:
    """Every word of `search` must be in a world's title, ID, file, setting or themes, or the whole in its `prose`."""

    batch: str = ""
    show: Show = "all"
    search: str = ""
    prose: bool = False
    order: Order = "best"


class Listing:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._judged: dict[str, tuple[Any, pl.DataFrame]] = {}
        self._worlds: dict[str, tuple[Any, pl.DataFrame]] = {}

    def _frames(self) -> dict[str, pl.DataFrame]:
        """A batch is read again only where its tables have changed."""
        scores, reviews, frames = self.tables[SCORES].fingerprints(), self.tables[REVIEWS].fingerprints(), {}
        for batch_id, corpus in sorted(self.tables[CORPUS].fingerprints().items()):
            state = corpus, scores.get(batch_id)
            if self._judged.get(batch_id, (None,))[0] != state:
                self._judged[batch_id] = state, _judged(self.tables, batch_id)
            reviewed = state, reviews.get(batch_id)
            if self._worlds.get(batch_id, (None,))[0] != reviewed:
                self._worlds[batch_id] = reviewed, _with_reviews(self.tables, self._judged[batch_id][1], batch_id)
            frames[batch_id] = self._worlds[batch_id][1]
        return frames

    def batches(self) -> list[Row]:
        """`agreed` counts the decisions that are what the reader had made of the world."""
        accepts = pl.col("decision") == "accept"
        return [
            {"batch_id": batch_id}
            | worlds.select(
                worlds=pl.len(),
                accepted=pl.col("accepted").sum(),
                quality=pl.col("quality").mean(),
                decided=pl.col("decision").count(),
                agreed=(accepts == pl.col("reader_accepted")).sum(),
                reader_too_kind=(~accepts & pl.col("reader_accepted")).sum(),
                reader_too_harsh=(accepts & ~pl.col("reader_accepted")).sum(),
                edited=pl.col("edited").sum(),
            ).row(0, named=True)
            for batch_id, worlds in self._frames().items()
        ]

    def worlds(self, query: Query, offset: int = 0, limit: int = 50) -> tuple[int, list[Row]]:
        """How many match, and a page of them."""
        frames = {name: frame for name, frame in self._frames().items() if query.batch in ("", name)}
        if not frames:
            return 0, []
        wanted = pl.all_horizontal(
            True, *(pl.col("words").str.contains(w, literal=True) for w in query.search.lower().split())
        )
        if query.prose and query.search.strip():
            wanted |= pl.col("world_id").is_in(
                [name for batch_id in frames for name in _saying(self.tables, batch_id, query.search)]
            )
        found = pl.concat(frames.values()).filter(_SHOWN[query.show], wanted).drop("words")
        columns, descending = _ORDERS[query.order]
        ordered = found.lazy().sort([*columns, "world_id"], descending=descending, nulls_last=True)
        return found.height, ordered.slice(offset, limit).collect().to_dicts()


def _judged(tables: Tables, batch_id: str) -> pl.DataFrame:
    corpus = tables[CORPUS].scan(batch_id).select("batch_id", "world_id", "config_id", "title", "accepted", "rejection")
    scores = tables[SCORES].scan(batch_id).select("world_id", "score", "quality", pl.col("flaws").list.len())
    configs = tables[CONFIGS].scan(batch_id).select("config_id", "setting", pl.col("themes").list.join(" "))
    files = tables[GENERATIONS].scan(batch_id).select("world_id", source="source_file")
    rows = (
        corpus.join(scores, on="world_id")
        .join(files, on="world_id")
        .join(configs, on="config_id", how="left")
        .collect()
    )
    rows = rows.with_columns(source=pl.Series(map(Sources(tables, batch_id).name, rows["source"]), dtype=pl.String))
    words = pl.concat_str(
        "title", "world_id", "source", "setting", "themes", "rejection", separator=" ", ignore_nulls=True
    )
    return rows.with_columns(words=words.str.to_lowercase()).drop("config_id", "themes")


def _with_reviews(tables: Tables, judged: pl.DataFrame, batch_id: str) -> pl.DataFrame:
    """A decision shows at once, before the corpus has caught up with it."""
    rows = []
    for world_id, log in logs(tables, batch_id).items():
        held = standing(log)
        reader = next((row["reader_accepted"] for row in not_undone(log) if row["action"] in DECISIONS), None)
        rows.append((world_id, held.decision, reader, bool(held.changes)))
    worlds = judged.join(pl.DataFrame(rows, _REVIEWED, orient="row"), on="world_id", how="left")
    return worlds.with_columns(
        pl.col("edited").fill_null(False), accepted=pl.coalesce(pl.col("decision") == "accept", "accepted")
    )


def _saying(tables: Tables, batch_id: str, phrase: str) -> list[str]:
    """The worlds whose files have these words, however JSON spells them. This reads every file."""
    spellings = [json.dumps(phrase.strip(), ensure_ascii=plain)[1:-1].lower() for plain in (True, False)]
    edits = {name: held.world.lower() for name, held in standings(tables, batch_id).items() if held.world}
    says = pl.col("world").str.contains("(?i)" + "|".join(map(pl.escape_regex, spellings)))
    found = tables[GENERATIONS].scan(batch_id).filter(says).select("world_id").collect(engine="streaming")["world_id"]
    return [name for name in found if name not in edits] + [
        name for name, text in edits.items() if any(spelling in text for spelling in spellings)
    ]
