"""The two indexes of transitions: a phase vector for each effect, and a sentence embedding for each reaction."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.digest import digest
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.storage.vectors import Collection, Vectors
from branchwork_resources.storage.vectors.mirror import Document
from branchwork_resources.storage.vectors.table_mirror import TableMirror, addressed, embed_texts, text_collection
from sweepweave_assets.search import phase
from sweepweave_assets.search.transitions import TRANSITIONS

_FIELDS = {"batch_id": 64, "transition_ids": 16_000, "themes": 16_000}
_EFFECTS_A_DOCUMENT = 64
_COLUMNS = ["batch_id", "transition_id", "themes", "operator"]
_REACTION = ["world_id", "from_encounter", "via_option", "via_reaction", "option_text", "reaction_text"]


def dynamics_index(tables: Tables, vectors: Vectors) -> TableMirror:
    collection = Collection(vectors, "transition_dynamics", phase.DIMENSION, _FIELDS, phase.VERSION, nprobe=4)
    return TableMirror(collection, _encode, tables[TRANSITIONS], partial(_effects, tables), "Indexing dynamics")


def meaning_index(tables: Tables, vectors: Vectors) -> TableMirror:
    collection = text_collection(vectors, "transition_meaning", _FIELDS | {"motions": 1000}, nprobe=32)
    return TableMirror(
        collection,
        partial(embed_texts, vectors),
        tables[TRANSITIONS],
        partial(_reactions, tables),
        "Indexing meaning",
    )


@lru_cache(maxsize=4096)
def tag(text: str) -> str:
    """A word that stands for a theme or a motion in a filter, whatever its letter case and spacing."""
    return digest(text.casefold().split(), length=10)


def prose(row: Row) -> str:
    return f"{row['option_text']} {row['reaction_text']}"


def motion_of(row: Row) -> str | None:
    operator = row["operator"]
    return None if operator["delta"] is None else phase.motion(operator["property"], operator["delta"])


def _effects(tables: Tables, batch_id: str, skip: Sequence[str]) -> Iterator[Document]:
    for row in tables[TRANSITIONS].rows(batch_id, [*_COLUMNS, "state_before"], skip=skip):
        if row["state_before"] is not None:
            yield addressed(
                (row["operator"]["property"], row["state_before"], row["operator"]["delta"]), _fields([row])
            )


def _reactions(tables: Tables, batch_id: str, skip: Sequence[str]) -> Iterator[Document]:
    for _, group in groupby(
        tables[TRANSITIONS].rows(batch_id, [*_COLUMNS, *_REACTION], skip=skip), itemgetter(*_REACTION)
    ):
        while rows := list(islice(group, _EFFECTS_A_DOCUMENT)):
            motions = " ".join(tag(motion) for row in rows if (motion := motion_of(row)))
            yield addressed(prose(rows[0]), _fields(rows) | {"motions": motions})


def _fields(rows: list[Row]) -> dict[str, str]:
    return {
        "batch_id": rows[0]["batch_id"],
        "transition_ids": " ".join(row["transition_id"] for row in rows),
        "themes": " ".join(map(tag, rows[0]["themes"])),
    }


def _encode(effects: Sequence[tuple[str, float, float]]) -> NDArray[np.float32]:
    return np.stack([phase.encode(*effect) for effect in effects])
