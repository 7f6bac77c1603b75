"""The two indexes of transitions: a phase vector for each effect, and a sentence embedding for each reaction."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby, islice
from operator import itemgetter

from branchwork_resources.digest import digest
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.storage.vectors import Collection, Vectors
from branchwork_resources.storage.vectors.mirror import Document
from branchwork_resources.storage.vectors.table_mirror import Embed, TableMirror, addressed
from branchwork_resources.storage.vectors.text import text_collection, text_embedding
from sweepweave_assets.search import phase
from sweepweave_assets.search.transitions import TRANSITIONS

_FIELDS = {"batch_id": 64, "transition_ids": 16_000, "themes": 16_000}
_EFFECTS_A_DOCUMENT = 64
_COLUMNS = ["batch_id", "transition_id", "themes", "operator"]
_REACTION = ["world_id", "from_encounter", "via_option", "via_reaction", "option_text", "reaction_text"]


def dynamics_index(tables: Tables, vectors: Vectors) -> TableMirror:
    collection = Collection(vectors, "transition_dynamics", phase.DIMENSION, _FIELDS, phase.VERSION, nprobe=4)
    columns = [*_COLUMNS, "state_before"]
    return TableMirror(collection, _encoding, tables[TRANSITIONS], columns, _effects, "Indexing dynamics")


def meaning_index(tables: Tables, vectors: Vectors) -> TableMirror:
    collection = text_collection(vectors, "transition_meaning", _FIELDS | {"motions": 1000}, nprobe=32)
    embedding, columns = partial(text_embedding, vectors), [*_COLUMNS, *_REACTION]
    return TableMirror(collection, embedding, tables[TRANSITIONS], columns, _reactions, "Indexing meaning")


@lru_cache(maxsize=4096)
def tag(text: str) -> str:
    """Return the word that stands for a theme or a motion in a filter, whatever its letter case and spacing."""
    return digest(text.casefold().split(), length=10)


def prose(row: Row) -> str:
    return f"{row['option_text']} {row['reaction_text']}"


def motion_of(row: Row) -> str | None:
    operator = row["operator"]
    return None if operator["delta"] is None else phase.motion(operator["property"], operator["delta"])


def _effects(rows: Iterable[Row]) -> Iterator[Document]:
    for row in rows:
        if row["state_before"] is not None:
            yield addressed(
                (row["operator"]["property"], row["state_before"], row["operator"]["delta"]), _fields([row])
            )


def _reactions(transitions: Iterable[Row]) -> Iterator[Document]:
    for _, group in groupby(transitions, itemgetter(*_REACTION)):
        while rows := list(islice(group, _EFFECTS_A_DOCUMENT)):
            motions = " ".join(tag(motion) for row in rows if (motion := motion_of(row)))
            yield addressed(prose(rows[0]), _fields(rows) | {"motions": motions})


def _fields(rows: list[Row]) -> dict[str, str]:
    return {
        "batch_id": rows[0]["batch_id"],
        "transition_ids": " ".join(row["transition_id"] for row in rows),
        "themes": " ".join(map(tag, rows[0]["themes"])),
    }


def _encoding(version: str) -> Embed | None:
    return phase.encode_all if version == phase.VERSION else None
