"""Exports the accepted worlds of one batch, or of all, to a folder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from pkgutil import resolve_name

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS, cross_batch_duplicates, current_corpus
from sweepweave_assets.corpus.splits import NAMES, Shares, Splits, assign_splits
from sweepweave_assets.publishing.export.card import Counts, dataset_card
from sweepweave_assets.publishing.export.folder import Folder, open_folder
from sweepweave_assets.publishing.export.records import records, training_rows
from sweepweave_assets.publishing.export.row_files import write_rows
from sweepweave_assets.publishing.formats import FORMATS, STORY_FORMATS, Dataset, RowFile, WorldFiles
from sweepweave_assets.publishing.lookup import with_corpus
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import parse_world

SHARD_WORLDS = 10_000
_KEY = ["batch_id", "world_id"]

BySplit = dict[str | None, Iterator[Row]]
"""The records of each split. An export that is not split has them all under None."""


@dataclass(frozen=True)
class Export:
    """What an export did. `branchwork export --json` prints these fields."""

    path: Path
    format: str
    batches: list[str]
    unfinished: list[str]  # batches that were left out, because their runs have not finished
    worlds: int
    rows: int | None  # in a format that has one file of rows
    splits: dict[str, int] | None  # the number of worlds in each split
    between_splits: list[str]  # worlds that were left out, because each would have joined two splits
    duplicates: int  # worlds that their own batch accepted, but that repeat a world of another batch
    decoded_tokens: int
    file_tokens: int
    removed: int  # outdated files of earlier exports
    left_alone: list[str]  # files that the user has edited or added
    other_files: int  # files of other exports, which are still in the folder


def export(
    tables: Tables,
    batch_id: str | None,
    to: Path,
    form: str | None = None,
    *,
    only: str | None = None,
    split: str | None = None,
    licence: str | None = None,
) -> Export:
    """Write the accepted worlds of one batch, or of all if `batch_id` is None, to a file or a folder.

    Files of earlier exports that this outdates are removed. `only` keeps one kind of SFT row, `split` gives shares such
    as 90/5/5, and `licence` goes on a dataset's card.
    """
    stem, shares = batch_id or "corpus", Shares.parse(split) if split is not None else None
    form, named_file = _destination(to, form)
    kind = FORMATS[form]
    _check_options(form, only, shares, licence)
    batches, unfinished, accepted = _batches(tables, batch_id)
    with open_folder(tables, to.parent if named_file else to) as folder:
        if not batches and not unfinished and not folder.parts:
            raise BranchworkError("No batch has a corpus yet; make one with `branchwork run demo`.")
        duplicates = cross_batch_duplicates(tables, batches)
        splits = assign_splits(tables, batches, shares, duplicates) if shares else None
        counts, rows, path = Counts(), None, to
        worlds = _by_split(tables, batches, splits, counts, Progress("Exporting", accepted - len(duplicates)))
        match kind:
            case WorldFiles():
                _stage_worlds(folder, form, kind, worlds[None])
                parts = _outdated_batches(tables, folder, form, batches)
            case Dataset():
                filled = [name or "train" for name in worlds] or ["train"]
                for name, held in (worlds or {None: iter(())}).items():
                    _stage_shards(folder, name or "train", held)
                card = dataset_card(tables, batches, counts, filled, splits, licence)
                folder.stage("README.md", form).write_text(card, encoding="utf-8")
                parts = {form}
            case RowFile():
                name_of = partial(_file_name, kind, to.name if named_file else None, stem)
                rows = 0
                for name, held in worlds.items():
                    rows += (written := _stage_rows(tables, folder, name_of(name), kind, held, only))
                    if name and not written:  # Its worlds may give no pairs, and `datasets` refuses an empty split.
                        folder.unstage(name_of(name))
                parts = set(map(name_of, NAMES if shares else [None]))
                path = folder.path if shares else folder.path / name_of(None)
        done = folder.publish(parts, all_or_nothing=not isinstance(kind, WorldFiles))
    return Export(
        path=path,
        format=form,
        batches=batches,
        unfinished=unfinished,
        worlds=counts.batches.total(),
        rows=rows,
        splits=splits.sizes if splits else None,
        between_splits=splits.between if splits else [],
        duplicates=len(duplicates),
        decoded_tokens=counts.tokens["decoded_tokens"],
        file_tokens=counts.tokens["file_tokens"],
        removed=len(done.removed),
        left_alone=done.left_alone,
        other_files=len(done.others),
    )


def _destination(to: Path, form: str | None) -> tuple[str, bool]:
    """Work out the export's format, and whether `to` names a file or a folder.

    `x.twee` names a folder, because each world has a file of its own.
    """
    *_, inner, named = ["", *(suffix[1:].lower() for suffix in ["", *to.suffixes])]
    if getattr(FORMATS.get(form or inner), "suffix", "").endswith(f".{named}"):
        named = form or inner
    is_file = isinstance(FORMATS.get(named), RowFile) and not to.is_dir()
    if not is_file and named not in STORY_FORMATS:
        return form or "worlds", False
    if form not in (None, named):
        raise BranchworkError(f"{to} names a {named} file and the format is {form}; change one of them.")
    return named, is_file


def _check_options(form: str, only: str | None, shares: Shares | None, licence: str | None) -> None:
    """Raise an error if an option does not suit the export's format."""
    if only and form != "sft":
        raise BranchworkError(f"--only is for the sft format, and this export is {form}; add --format sft.")
    if licence and form != "dataset":
        raise BranchworkError(f"--license is for a dataset's card, and this export is {form}; add --format dataset.")
    if shares and isinstance(FORMATS[form], WorldFiles):
        raise BranchworkError(
            f"--split is for rows, and {form} has a file for each world; add --format dataset or sft."
        )


def _batches(tables: Tables, batch_id: str | None) -> tuple[list[str], list[str], int]:
    """Return the batches that can be exported, those that are unfinished, and the number of accepted worlds."""
    asked = [with_corpus(tables, batch_id)] if batch_id else tables[CORPUS].batches()
    accepted = current_corpus(tables, asked).filter("accepted").select(_KEY).collect()
    known = tables[GENERATIONS].scan(asked).select(_KEY).join(tables[SCORES].scan(asked).select(_KEY), on=_KEY)
    stale = set(accepted.lazy().join(known, on=_KEY, how="anti").collect()["batch_id"])
    if batch_id and stale:
        raise BranchworkError(f"The corpus of {batch_id} is older than its worlds; finish `branchwork run {batch_id}`.")
    unscored = set() if batch_id else set(tables[GENERATIONS].batches()) - set(asked)
    ready = [name for name in asked if name not in stale]
    return ready, sorted(stale | unscored), accepted.filter(pl.col("batch_id").is_in(ready)).height


def _by_split(tables: Tables, batches: list[str], splits: Splits | None, counts: Counts, progress: Progress) -> BySplit:
    """Return a stream of records for each split that has any, since `datasets` refuses a split with no rows."""

    def stream(wanted: set[str] | None) -> Iterator[Row]:
        """Yield the export records of the wanted worlds, counting them and reporting progress."""
        for record in records(tables, batches, wanted):
            counts.add(record)
            yield record
            progress.advance()

    if not splits:
        return {None: stream(None)}
    return {name: stream(world_ids) for name, world_ids in splits.world_ids.items() if world_ids}


def _stage_worlds(folder: Folder, form: str, kind: WorldFiles, worlds: Iterable[Row]) -> None:
    """Write a file for each world to the staging folder."""
    convert = resolve_name(kind.convert) if kind.convert else None
    for row in worlds:
        text = convert(parse_world(row["world"])) if convert else row["world"]
        folder.stage(f"{row['world_id']}.{kind.suffix}", f"{form}/{row['batch_id']}").write_bytes(text.encode())


def _outdated_batches(tables: Tables, folder: Folder, form: str, exported: list[str]) -> set[str]:
    """Return the parts of the folder that hold files of these batches, or of batches that have been deleted."""
    others = {*tables[CORPUS].batches(), *tables[GENERATIONS].batches()} - set(exported)
    return {part for part in folder.parts if part.startswith(f"{form}/") and part.partition("/")[2] not in others}


def _stage_shards(folder: Folder, split: str, worlds: Iterator[Row]) -> None:
    """Write one split's rows to the staging folder, as Parquet files of at most `SHARD_WORLDS` rows."""
    number = 0
    while (first := list(islice(worlds, 1))) or not number:
        shard = folder.stage(f"data/{split}-{number:05}.parquet", "dataset")
        write_rows(shard, chain(first, islice(worlds, SHARD_WORLDS - 1)))
        number += 1


def _file_name(kind: RowFile, given: str | None, stem: str, split: str | None) -> str:
    """Name a file of rows. The splits of `x.sft.jsonl` are `x.train.sft.jsonl` and so on, or else `train.sft.jsonl`."""
    if not given:
        return f"{split or stem}.{kind.suffix}"
    cut = -len(kind.suffix) - 1 if given.lower().endswith(f".{kind.suffix}") else given.rindex(".")
    return f"{given[:cut]}.{split}{given[cut:]}" if split else given


def _stage_rows(
    tables: Tables, folder: Folder, name: str, kind: RowFile, worlds: Iterator[Row], only: str | None
) -> int:
    """Write one file of rows to the staging folder, and return how many rows it has."""
    if kind.convert:
        convert: Callable[..., Iterator[Row]] = resolve_name(kind.convert)
        worlds = training_rows(tables, worlds, partial(convert, kinds=[only]) if only else convert)
    return write_rows(folder.stage(name, name), worlds)
