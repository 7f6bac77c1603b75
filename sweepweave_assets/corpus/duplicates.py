"""Finds near duplicates from worlds' MinHash signatures, within a batch and between batches."""

from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from branchwork_resources.storage.tables import Tables
from sweepweave_assets.corpus.tables import CORPUS, DUPLICATES
from sweepweave_assets.scoring.signature import HASHES, NEAR, bands, similarity

_SIGNED = pl.col("signature").is_not_null()
"""The worlds that are accepted, and those that a person rejected, whose copies must stay out too."""


def matrix(signatures: pl.Series) -> NDArray[np.int32]:
    """Convert a column of MinHash signatures to an array with a row for each."""
    return signatures.list.to_array(HASHES).to_numpy().reshape(-1, HASHES)


def repeats_within(signatures: NDArray[np.int32]) -> dict[int, tuple[int, float]]:
    """Find the signatures that nearly duplicate an earlier one which is not itself a duplicate.

    Map the row of each to the row of that earlier one and their similarity.
    """
    keys = bands(signatures)
    shared = pl.Series(keys.ravel()).is_duplicated().to_numpy().reshape(keys.shape)
    kept: dict[int, list[int]] = defaultdict(list)
    repeats = {}
    for row in np.flatnonzero(shared.any(axis=1)).tolist():
        own = keys[row, shared[row]].tolist()
        rivals = sorted({rival for key in own for rival in kept[key]})
        alike = similarity(signatures[rivals], signatures[row])
        if rivals and alike.max() >= NEAR:
            repeats[row] = rivals[alike.argmax()], float(alike.max())
        else:
            for key in own:
                kept[key].append(row)
    return repeats


def record_pairs(tables: Tables, batch_id: str, run_id: str) -> int:
    """Store the near duplicates between this batch and others, and return how many of its worlds have one.

    Call it after the batch's corpus is committed. Then, of two batches that finish together, at least one sees the
    other, and a pair is as good filed under either.
    """
    own = (
        tables[CORPUS]
        .scan(batch_id)
        .filter(_SIGNED)
        .select("world_id", "digest", "signature", "bands")
        .collect()
        .lazy()
    )
    others = (
        tables[CORPUS].scan().filter(pl.col("batch_id") != batch_id, _SIGNED).select(pl.all().name.prefix("other_"))
    )
    keys = ["other_batch_id", "other_world_id", "other_digest"]
    candidates = (
        others.select(*keys, bands="other_bands")
        .explode("bands")
        .join(own.select("world_id", "bands").explode("bands"), on="bands")
        .select("world_id", *keys)
        .unique()
        .collect(engine="streaming")
    )
    pairs = pl.DataFrame(schema=DUPLICATES.schema)
    if not candidates.is_empty():
        met = others.filter(pl.col("other_batch_id").is_in(candidates["other_batch_id"].unique().to_list()))
        pairs = (
            met.select(*keys, "other_signature")
            .join(candidates.lazy(), on=keys)
            .join(own.drop("bands"), on="world_id")
            .collect(engine="streaming")
        )
        alike = similarity(matrix(pairs["signature"]), matrix(pairs["other_signature"]))
        pairs = pairs.with_columns(similarity=alike, run_id=pl.lit(run_id)).filter(pl.col("similarity") >= NEAR)
    tables[DUPLICATES].replace(batch_id, pairs, key=("world_id", "other_batch_id", "other_world_id"))
    return pairs["world_id"].n_unique()
