"""The two indexes of transitions: a phase vector for each effect, and a sentence embedding for each reaction.

Transitions of one world that would have the same vector share one, which lists their IDs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter

from branchwork_resources.digest import digest
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.storage.vectors import Collection, Vectors
from branchwork_resources.storage.vectors.mirror import Document
from branchwork_resources.storage.vectors.table_mirror import Embed, TableMirror, addressed
from branchwork_resources.storage.vectors.text import text_collection, text_embedding
from sweepweave_assets.search import phase
from sweepweave_assets.search.transitions import TRANSITIONS
from sweepweave_assets.storyworld.facts import original_id

_FIELDS = {"batch_id": 64, "transition_ids": 16_000, "themes": 16_000}
_EFFECTS_A_DOCUMENT = 64
_COLUMNS = ["batch_id", "world_id", "transition_id", "themes", "operator"]
_REACTION = ["via_option", "via_reaction", "option_text", "reaction_text"]


def dynamics_index(tables: Tables, vectors: Vectors) -> TableMirror:
    """Return the vector index that finds transitions by how they change a value."""
    collection = Collection(vectors, "transition_dynamics", phase.DIMENSION, _FIELDS, phase.VERSION, nprobe=4)
    columns = [*_COLUMNS, "state_before"]
    return TableMirror(collection, _encoding, tables[TRANSITIONS], columns, _effects, "Indexing dynamics")


def meaning_index(tables: Tables, vectors: Vectors) -> TableMirror:
    """Return the vector index that finds transitions by the meaning of their option and reaction."""
    collection = text_collection(vectors, "transition_meaning", _FIELDS | {"motions": 1000}, nprobe=32)
    embedding, columns = partial(text_embedding, vectors), [*_COLUMNS, *_REACTION]
    return TableMirror(collection, embedding, tables[TRANSITIONS], columns, _reactions, "Indexing meaning")


@lru_cache(maxsize=4096)
def tag(text: str) -> str:
    """Return a short digest of a theme or a motion, for an index's filters. It ignores letter case and spacing."""
    return digest(text.casefold().split(), length=10)


def prose(row: Row) -> str:
    """Return the text that is embedded for a transition, which is its option's and then its reaction's."""
    return f"{row['option_text']} {row['reaction_text']}"


def reaction_of(row: Row) -> tuple[str, str]:
    """Return the IDs of a transition's option and reaction, without the suffix that tells clones apart."""
    return original_id(row["via_option"]), original_id(row["via_reaction"])


def motion_of(row: Row) -> str | None:
    """Name a transition's property and the direction of its change, or return None if play never reached it."""
    operator = row["operator"]
    return None if operator["delta"] is None else phase.motion(operator["property"], operator["delta"])


def _effects(transitions: Iterable[Row]) -> Iterator[Document]:
    """Yield a document to index for each distinct change that play reached in a world."""
    reached = (row for row in transitions if row["state_before"] is not None)
    for rows in _grouped(reached, _dynamics):
        yield addressed(_dynamics(rows[0]), _fields(rows))


def _dynamics(row: Row) -> tuple[str, float, float]:
    """Return a transition's property, its state beforehand and its change."""
    return row["operator"]["property"], row["state_before"], row["operator"]["delta"]


def _reactions(transitions: Iterable[Row]) -> Iterator[Document]:
    """Yield a document to index for each distinct reaction in a world."""
    for rows in _grouped(transitions, lambda row: (reaction_of(row), prose(row))):
        motions = " ".join(tag(motion) for row in rows if (motion := motion_of(row)))
        yield addressed(prose(rows[0]), _fields(rows) | {"motions": motions})


def _grouped(transitions: Iterable[Row], key: Callable[[Row], Hashable]) -> Iterator[list[Row]]:
    """Yield the transitions of each world that share a key, in groups that fit a document's fields."""
    for _, rows in groupby(transitions, itemgetter("world_id")):
        groups = defaultdict(list)
        for row in rows:
            groups[key(row)].append(row)
        for group in groups.values():
            yield from (group[at : at + _EFFECTS_A_DOCUMENT] for at in range(0, len(group), _EFFECTS_A_DOCUMENT))


def _fields(rows: list[Row]) -> dict[str, str]:
    """Return the fields that the index stores for a group of transitions: their batch, IDs and themes."""
    return {
        "batch_id": rows[0]["batch_id"],
        "transition_ids": " ".join(row["transition_id"] for row in rows),
        "themes": " ".join(map(tag, rows[0]["themes"])),
    }


def _encoding(version: str) -> Embed | None:
    """Return the function that encodes dynamics for this version of the index, or None for another version."""
    return phase.encode_all if version == phase.VERSION else None
