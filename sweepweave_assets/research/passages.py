"""The stored passages of research folders. A folder is cut and embedded once, however many batches use it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from branchwork_resources.digest import digest, file_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Row, Table, Tables
from branchwork_resources.storage.vectors import Vectors
from branchwork_resources.storage.vectors.mirror import Document
from branchwork_resources.storage.vectors.table_mirror import TableMirror, addressed
from branchwork_resources.storage.vectors.text import text_collection, text_embedding
from sweepweave_assets.research.documents import PASSAGE_CHARACTERS, SUFFIXES, list_files, read_passages

CUTTING_VERSION = 1

# Partitioned by folder: `batch_id` holds `folder_key(folder)`.
PASSAGES = Table(
    "sweepweave/passages",
    {
        "passage_id": pl.String,
        "folder": pl.String,
        "source": pl.String,  # the file's path within the folder
        "text": pl.String,
        "current": pl.Boolean,  # false once it has left the folder, and kept for the lineage of earlier worlds
        "source_digest": pl.String,  # of the file as it was cut
    },
    grouped=True,
)
_SHOWN = ["passage_id", "folder", "source", "text"]


def folder_key(folder: Path) -> str:
    """Return the ID under which a research folder's passages are stored, which is a digest of its path."""
    return digest(str(folder))


def passage_index(tables: Tables, vectors: Vectors) -> TableMirror:
    """Return the vector index of research passages, which mirrors their table."""
    # Every list is probed. An approximate answer could change with a rebuild, and a changed prompt is generated anew.
    fields = {"batch_id": 64, "passage_id": 64, "text": PASSAGE_CHARACTERS}
    collection, columns = text_collection(vectors, "passages", fields, 128), [*fields, "current"]
    embedding = partial(text_embedding, vectors)
    return TableMirror(collection, embedding, tables[PASSAGES], columns, _documents, "Indexing research")


def cut_folder(tables: Tables, folder: Path) -> tuple[list[Path], list[Path]]:
    """Cut a research folder's new and changed files into passages, and store them.

    Return the files of text, and those of other kinds, which were ignored.
    """
    files, ignored = list_files(folder)
    key = folder_key(folder)
    with FileLock(tables.folder("locks") / f"research.{key}.lock"):
        tables[PASSAGES].discard_damaged(key)
        rows = _changed_passages(tables, folder, files)
        tables[PASSAGES].upsert(key, ({"folder": str(folder), "current": True} | row for row in rows), "passage_id")
    return files, ignored


def embed_passages(tables: Tables, vectors: Vectors, key: str) -> dict[str, Any]:
    """Embed a research folder's passages that have no vector yet, drop stale vectors, and return the counts."""
    return asdict(passage_index(tables, vectors).sync(key))


def passages_by_id(tables: Tables, passage_ids: Sequence[str]) -> list[Row]:
    """Look up research passages by their IDs, in the order given, even if their files have since changed."""
    if not passage_ids:
        return []
    rows = tables[PASSAGES].scan().filter(pl.col("passage_id").is_in(list(passage_ids))).sort("current").select(_SHOWN)
    found = {row["passage_id"]: row for row in rows.collect().iter_rows(named=True)}
    return [found[passage_id] for passage_id in passage_ids if passage_id in found]


def search_passages(
    tables: Tables, vectors: Vectors, text: str, limit: int, folders: Sequence[Path] | None = None
) -> list[Row]:
    """Find the research passages nearest in meaning to a text, in some folders or all, each with a `score`."""
    keys = [folder_key(folder) for folder in folders] if folders is not None else tables[PASSAGES].batches()
    if not set(keys) & set(tables[PASSAGES].batches()):
        raise BranchworkError("No research is indexed there; add `research: FOLDER` to a batch file and run it.")
    search = passage_index(tables, vectors).searcher(text, keys)
    hits = search(limit, {"batch_id": None if folders is None else keys})
    scores = {hit.fields["passage_id"]: hit.similarity for hit in hits}
    return [row | {"score": scores[row["passage_id"]]} for row in passages_by_id(tables, list(scores))]


def _changed_passages(tables: Tables, folder: Path, files: list[Path]) -> Iterator[Row]:
    """Yield the passages of files that are new or edited, and then those that have left the folder."""
    key = folder_key(folder)
    cut = tables[PASSAGES].scan(key).filter("current").select("source", "source_digest").unique()
    stored = set(cut.collect().iter_rows())
    outdated, fresh = set(stored), set()
    for path in track(files, "Reading research", len(files)):
        source, version = path.relative_to(folder).as_posix(), digest(CUTTING_VERSION, _file_digest(path))
        outdated.discard((source, version))
        for text in () if (source, version) in stored else read_passages(path):
            if (passage_id := digest(source, text)) not in fresh:
                fresh.add(passage_id)
                yield {"passage_id": passage_id, "source": source, "text": text, "source_digest": version}
    if not fresh and outdated == stored:
        raise BranchworkError(f"The research folder {folder} has no text; add files ending in {', '.join(SUFFIXES)}.")
    for row in tables[PASSAGES].rows(key, where=("source", [source for source, _ in outdated])):
        if row["passage_id"] not in fresh:
            yield row | {"current": False}


def _documents(rows: Iterable[Row]) -> Iterator[Document]:
    """Yield a document to index for each passage that is still in its folder."""
    for row in rows:
        if row.pop("current"):
            yield addressed(row["text"], row)


def _file_digest(path: Path) -> str:
    """Return a file's digest, and raise a clear error if it cannot be read."""
    try:
        return file_digest(path)
    except OSError as error:
        raise BranchworkError(f"Cannot read {path}: {error.strerror}.") from None
