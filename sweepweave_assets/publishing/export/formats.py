"""Writing the accepted worlds of one batch or all, in each format."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.progress import track
from branchwork_resources.storage.parquet import write_parquet
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.corpus import CORPUS, cross_batch_duplicates
from sweepweave_assets.publishing.export.card import Counts, dataset_card
from sweepweave_assets.publishing.export.conversations import KINDS, preference_rows, sft_rows
from sweepweave_assets.publishing.export.folder import Folder, open_folder
from sweepweave_assets.publishing.export.records import FORMAT_VERSION, SCHEMA, records
from sweepweave_assets.publishing.lookup import with_corpus
from sweepweave_assets.publishing.stories import STORY_FORMATS
from sweepweave_assets.storyworld import parse_world

SHARD_WORLDS = 10_000
_ONE_FILE = {"jsonl": "jsonl", "parquet": "parquet", "sft": "sft.jsonl", "preferences": "preferences.jsonl"}


@dataclass(frozen=True)
class Export:
    path: Path
    format: str
    batches: list[str]
    worlds: int
    rows: int | None  # of a file of JSON Lines
    duplicates: int  # accepted by their own batch, and left out for repeating another's
    decoded_tokens: int
    file_tokens: int
    removed: int  # files of an earlier export of the same batches
    outdated: int  # such files that stay, since their worlds are missing and not rejected
    left_alone: list[str]  # files that someone has edited or made
    other_files: int  # of other exports, still in the folder


def export(
    tables: Tables,
    batch_id: str | None,
    to: Path,
    form: str | None = None,
    *,
    prune: bool = False,
    only: str | None = None,
) -> Export:
    """Export one batch, or all if None. `prune` removes every outdated file, and `only` keeps one kind of SFT row."""
    batches = _chosen(tables, batch_id)
    form, path = _destination(to, form, batch_id or "corpus")
    if only and form != "sft":
        raise BranchworkError(f"--only is for the sft format, and this export is {form}; add --format sft.")
    duplicates = cross_batch_duplicates(tables, batches)
    accepted = tables[CORPUS].scan(batches).select(pl.col("accepted").sum()).collect().item()
    counts, lines = Counts(), None
    rows = track(counts.counting(records(tables, batches)), "Exporting", accepted - len(duplicates))
    by_world = form not in (*_ONE_FILE, "dataset")
    parts = {f"{form}/{batch}" for batch in batches} if by_world else {form if form == "dataset" else path.name}
    with open_folder(tables, path.parent if form in _ONE_FILE else path) as folder:
        if not accepted and not prune and folder.holds(parts):
            raise BranchworkError(f"No world is accepted now, so {path} is kept as it is; give --prune to empty it.")
        if by_world:
            for row in rows:
                text = row["world"] if form == "worlds" else STORY_FORMATS[form](parse_world(row["world"]))
                name = f"{row['world_id']}.{'json' if form == 'worlds' else form}"
                folder.stage(name, f"{form}/{row['batch_id']}").write_bytes(text.encode())
        elif form == "dataset":
            _write_dataset(tables, folder, batches, rows, counts)
        elif form == "parquet":
            _write_parquet(folder.stage(path.name, path.name), rows)
        else:
            if form != "jsonl":
                rows = (
                    sft_rows(tables, rows, [only] if only else KINDS)
                    if form == "sft"
                    else preference_rows(tables, rows)
                )
            lines = _write_jsonl(folder.stage(path.name, path.name), rows)
        judged = _judged(tables, batches) if by_world else set()
        done = folder.publish(
            parts, lambda name: prune or not by_world or Path(name).stem in judged, whole=not by_world
        )
    return Export(
        path=path,
        format=form,
        batches=batches,
        worlds=counts.batches.total(),
        rows=lines,
        duplicates=len(duplicates),
        decoded_tokens=counts.tokens["decoded_tokens"],
        file_tokens=counts.tokens["file_tokens"],
        removed=len(done.removed),
        outdated=len(done.outdated),
        left_alone=done.left_alone,
        other_files=len(done.others),
    )


def _judged(tables: Tables, batches: list[str]) -> set[str]:
    """The worlds whose text the tables still hold, so that a file that is removed can be exported again."""
    held = (
        tables[CORPUS]
        .scan(batches)
        .filter(pl.col("digest").is_not_null(), pl.col("rejection").ne_missing("failed generation"))
    )
    return set(held.select("world_id").collect()["world_id"])


def _chosen(tables: Tables, batch_id: str | None) -> list[str]:
    known = tables[CORPUS].batches()
    if batch_id is None and not known:
        raise BranchworkError("No batch has a corpus yet; make one with `branchwork run demo`.")
    return known if batch_id is None else [with_corpus(tables, batch_id)]


def _destination(to: Path, form: str | None, stem: str) -> tuple[str, Path]:
    """The format, and the file or folder to write. `--to x.twee` is a folder, since each world has a file."""
    *_, inner, named = ["", *(suffix[1:].lower() for suffix in ["", *to.suffixes])]
    if named == "jsonl" and (form or inner) in ("sft", "preferences"):
        named = form or inner
    if named in STORY_FORMATS or (named in _ONE_FILE and not to.is_dir()):
        if form not in (None, named):
            raise BranchworkError(f"{to} names a {named} file and the format is {form}; change one of them.")
        return named, to
    return form or "worlds", to / f"{stem}.{_ONE_FILE[form]}" if form in _ONE_FILE else to


def _write_jsonl(path: Path, rows: Iterable[Row]) -> int:
    with path.open("w", encoding="ascii", newline="\n") as file:
        return sum(file.write(f"{json.dumps(row)}\n") > 0 for row in rows)


def _write_parquet(path: Path, rows: Iterable[Row]) -> None:
    with path.open("wb") as file:
        write_parquet(file, rows, SCHEMA, {"branchwork_format_version": str(FORMAT_VERSION)})


def _write_dataset(tables: Tables, folder: Folder, batches: Sequence[str], rows: Iterator[Row], counts: Counts) -> None:
    shards: list[str] = []
    while (first := list(islice(rows, 1))) or not shards:
        shards.append(f"data/train-{len(shards):05}.parquet")
        _write_parquet(folder.stage(shards[-1], "dataset"), chain(first, islice(rows, SHARD_WORLDS - 1)))
    folder.stage("README.md", "dataset").write_text(dataset_card(tables, batches, counts, shards), encoding="utf-8")
