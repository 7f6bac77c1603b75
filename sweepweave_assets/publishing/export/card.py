"""Counts what an export holds, and writes a dataset's card from the counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
import yaml

from branchwork_resources.models.defaults import licence_of
from branchwork_resources.phrases import counted
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.corpus import current_corpus
from sweepweave_assets.corpus.splits import Splits
from sweepweave_assets.publishing.export.records import COLUMNS, FORMAT_VERSION, without_folders

TOKENS = ("decoded_tokens", "forced_tokens", "file_tokens")


@dataclass
class Counts:
    """Totals over the exported worlds. `sources` counts them by model, revision, checkpoint, mode and sampling."""

    batches: Counter[str] = field(default_factory=Counter)
    sources: Counter[tuple[str | None, ...]] = field(default_factory=Counter)
    scorers: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    tokens: dict[str, int] = field(default_factory=lambda: dict.fromkeys(TOKENS, 0))
    imported: int = 0

    def add(self, row: Row) -> None:
        """Count one exported world."""
        self.batches[row["batch_id"]] += 1
        self.scorers[row["judge"], row["rubric"]] += 1
        if row["mode"] == "import":
            self.imported += 1
        else:
            self.sources[row["model"], row["revision"], row["checkpoint"], row["mode"], row["sampling"]] += 1
            for name in TOKENS:
                self.tokens[name] += row[name] or 0


def dataset_card(
    tables: Tables,
    batches: Sequence[str],
    counts: Counts,
    split_names: Sequence[str],
    splits: Splits | None,
    licence: str | None,
) -> str:
    """Return an exported dataset's README.md, with its counts, models, licences and columns."""
    judged = (
        current_corpus(tables, batches)
        .group_by("batch_id")
        .agg(pl.len().alias("scored"), pl.col("accepted").sum(), pl.col("threshold").first())
        .sort("batch_id")
        .collect()
    )
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"cell": _cell, "whole": "{:,}".format, "licence": _licence}
    return environment.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")).render(
        name=f"batch {batches[0]}" if len(batches) == 1 else f"{len(batches)} batches",
        counts=counts,
        total=counts.batches.total(),
        batches=judged.to_dicts(),
        definitions=_definitions(tables, batches),
        split_names=split_names,
        splits=splits,
        licence=licence,
        columns=COLUMNS,
        format_version=FORMAT_VERSION,
        release=version("branchwork"),
    )


def _definitions(tables: Tables, batch_ids: Sequence[str]) -> dict[str, list[str]]:
    """Return each different definition as YAML, with the batches that have it."""
    stored, found = WorldBatches(tables), defaultdict(list)
    for batch_id in batch_ids:
        keys = stored.load(batch_id).model_dump(mode="json", exclude_unset=True)
        if "premises" in keys:
            keys["premises"] = f"a sheet of {counted(keys['premises'], 'row')}"
        found[yaml.safe_dump(_shareable(keys), sort_keys=False, allow_unicode=True)].append(batch_id)
    return found


def _shareable(value: Any) -> Any:
    """Return a definition with each absolute path cut down to its last part."""
    if isinstance(value, dict):
        return {key: _shareable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_shareable, value))
    return without_folders(value) if isinstance(value, str) else value


def _licence(model: str | None) -> str:
    """Return a model's licence if it is known, or else where to find it."""
    return licence_of(model) or "see the model's own card" if model else "none"


def _cell(text: str | None) -> str:
    """Format any text as code that fits in one cell of a Markdown table."""
    return "`{}`".format(re.sub(r"[`\s]+", " ", text).replace("|", r"\|")) if text else "none"
