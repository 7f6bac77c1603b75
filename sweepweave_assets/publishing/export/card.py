"""What an export holds, counted as its rows pass, and the dataset card that says so."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import jinja2
import polars as pl

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.publishing.export.records import COLUMNS, FORMAT_VERSION

TOKENS = ("decoded_tokens", "forced_tokens", "file_tokens")


@dataclass
class Counts:
    batches: Counter[str] = field(default_factory=Counter)
    sources: Counter[tuple[str | None, ...]] = field(default_factory=Counter)
    rubrics: set[str] = field(default_factory=set)
    tokens: dict[str, int] = field(default_factory=lambda: dict.fromkeys(TOKENS, 0))
    imported: int = 0

    def counting(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.batches[row["batch_id"]] += 1
            self.rubrics.add(row["rubric"])
            if row["mode"] == "import":
                self.imported += 1
            else:
                self.sources[row["model"], row["revision"], row["checkpoint"], row["mode"], row["sampling"]] += 1
                for name in TOKENS:
                    self.tokens[name] += row[name] or 0
            yield row


def dataset_card(tables: Tables, batches: Sequence[str], counts: Counts, shards: Sequence[str]) -> str:
    judged = (
        tables[CORPUS]
        .scan(batches)
        .group_by("batch_id")
        .agg(pl.len().alias("scored"), pl.col("accepted").sum(), pl.col("threshold").first())
        .sort("batch_id")
        .collect()
    )
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"cell": _cell, "whole": "{:,}".format}
    return environment.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")).render(
        name=f"batch {batches[0]}" if len(batches) == 1 else f"{len(batches)} batches",
        counts=counts,
        total=counts.batches.total(),
        batches=judged.to_dicts(),
        shards=shards,
        columns=COLUMNS,
        format_version=FORMAT_VERSION,
        release=version("branchwork"),
    )


def _cell(text: str | None) -> str:
    """Any text as code in one cell of a Markdown table."""
    return "`{}`".format(re.sub(r"[`\s]+", " ", text).replace("|", r"\|")) if text else "none"
