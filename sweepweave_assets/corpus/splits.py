"""Divides the corpus into train, validation and test, so that no story is in two of them.

Worlds are linked when they share a premise or are near duplicates, and linked worlds go to one split. Every assignment
is stored, so a world keeps its split as the corpus grows, and so does a premise whose worlds are written again.

Export and training share this record. Training never learns from a story that was exported for validation or test, and
a later export puts every story that training has learnt from in train.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl
from filelock import FileLock

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import counted
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.corpus.current import current_corpus
from sweepweave_assets.corpus.duplicates import matrix
from sweepweave_assets.corpus.tables import SPLITS
from sweepweave_assets.scoring.signature import NEAR, bands, similarity
from sweepweave_assets.scoring.table import SCORES

NAMES = ("train", "validation", "test")
_TRAINING = "training"
"""The value of the column `shares` in the rows of worlds that a checkpoint was trained on."""
_KEY = ["batch_id", "world_id"]


@dataclass(frozen=True)
class Shares:
    """The percentage of worlds that each split should get."""

    percent: dict[str, float]

    @classmethod
    def parse(cls, written: str) -> Self:
        """Read `90/5/5`, `90,5,5` or `0.9/0.05/0.05`. Two numbers are for train and test."""
        try:
            numbers = [float(part) for part in written.translate(str.maketrans("/,:%", "    ")).split()]
        except ValueError:
            numbers = []
        if len(numbers) == 2:
            numbers.insert(1, 0)
        total = sum(numbers)
        if len(numbers) != 3 or min(numbers) < 0 or not (math.isclose(total, 100) or math.isclose(total, 1)):
            raise BranchworkError(f"Cannot split by {written!r}; give three shares that add up to 100, as in 90/5/5.")
        return cls({name: round(100 * number / total, 6) for name, number in zip(NAMES, numbers, strict=True)})

    def __str__(self) -> str:
        return "/".join(f"{number:g}" for number in self.percent.values())


@dataclass(frozen=True)
class Splits:
    """The worlds of each split, and the worlds in `between`, which would each have joined two splits."""

    shares: Shares
    world_ids: dict[str, set[str]]
    between: list[str]

    @property
    def sizes(self) -> dict[str, int]:
        """The number of worlds in each split."""
        return {name: len(world_ids) for name, world_ids in self.world_ids.items()}


def assign_splits(
    tables: Tables, batches: Sequence[str], shares: Shares, left_out: Collection[tuple[str, str]] = ()
) -> Splits:
    """Put each accepted world of these batches in train, validation or test, and store the new assignments.

    `left_out` has the batch ID and world ID of each accepted world that is not exported.
    """
    worlds = _worlds(tables, batches, left_out)
    with _lock(tables):
        stored, learnt = (tables[SPLITS].scan().filter(shares=name).collect() for name in (str(shares), _TRAINING))
        known = stored.join(worlds, on=[*_KEY, "digest"], how="semi")
        new = worlds.join(known, on=_KEY, how="anti").sort("premise", "world_id")
        names = _place(new, pl.concat([learnt, stored]), Counter(known["split"]), shares)
        new = new.with_columns(split=pl.Series(names, dtype=pl.String))
        _store(tables, placed := new.drop_nulls("split"), str(shares))
    trained_on = worlds.join(learnt, on="premise", how="semi").height
    if trained_on > math.ceil(worlds.height * shares.percent["train"] / 100):
        log.warning("Train gets more than its share: a checkpoint has learnt from %s.", counted(trained_on, "world"))
    both = pl.concat([frame.select("world_id", "split") for frame in (known, placed)])
    world_ids = {name: set(both.filter(split=name)["world_id"]) for name in NAMES}
    filled = {name: found for name, found in world_ids.items() if found or shares.percent[name]}
    return Splits(shares, filled, sorted(new.filter(pl.col("split").is_null())["world_id"]))


def held_back(tables: Tables, batches: Sequence[str]) -> dict[str, str]:
    """Return the IDs of the accepted worlds that training must not learn from, each with `validation` or `test`.

    These are the worlds that share a premise with, or nearly duplicate, one that any export has put in that split.
    """
    stored = tables[SPLITS].scan().filter(pl.col("split") != "train").collect()
    if stored.is_empty():
        return {}
    worlds = _worlds(tables, batches)
    neighbours = _near_duplicates(worlds["signature"], stored["signature"])
    by_premise = dict(stored.group_by("premise").agg("split").iter_rows())
    found = {}
    for row, (world_id, premise) in enumerate(worlds.select("world_id", "premise").iter_rows()):
        names = {stored["split"][other - worlds.height] for other in neighbours[row] if other >= worlds.height}
        if names := names.union(by_premise.get(premise, ())):
            found[world_id] = "test" if "test" in names else "validation"
    return found


def ideas_kept_for_test(tables: Tables) -> set[str]:
    """Return the digest of the premise, as `idea_of` gives it, of each world that an export put in a test split."""
    return set(tables[SPLITS].scan().filter(split="test").select("premise").collect()["premise"])


def record_training(tables: Tables, batches: Sequence[str], world_ids: Collection[str]) -> None:
    """Record that a checkpoint learns from these worlds, so that no later export puts them in validation or test."""
    worlds = _worlds(tables, batches).filter(pl.col("world_id").is_in(list(world_ids)))
    with _lock(tables):
        _store(tables, worlds.with_columns(split=pl.lit("train")), _TRAINING)


def idea_of(brief: Mapping[str, Any]) -> str | None:
    """Return a digest of the words of a config's premise, or else of its outline. Return None if it has neither."""
    words = re.findall(r"\w+", (brief.get("premise") or " ".join(brief.get("outline", ()))).casefold())
    return digest(words) if words else None


def _lock(tables: Tables) -> FileLock:
    """Return the file lock for assigning worlds to splits."""
    return FileLock(tables.folder("locks") / "splits.lock")


def _store(tables: Tables, placed: pl.DataFrame, shares: str) -> None:
    """Store the split of each world, along with the proportions under which it was assigned."""
    for rows in placed.with_columns(shares=pl.lit(shares)).partition_by("batch_id"):
        tables[SPLITS].upsert(rows["batch_id"][0], rows, key=("shares", "world_id", "digest"))


def _worlds(tables: Tables, batches: Sequence[str], left_out: Collection[tuple[str, str]] = ()) -> pl.DataFrame:
    """Read the accepted worlds' signatures and premises. A world with no premise has its config or ID for one."""
    accepted = current_corpus(tables, batches).filter("accepted").select(*_KEY, "config_id")
    rows = (
        accepted.join(pl.LazyFrame(list(left_out), dict.fromkeys(_KEY, pl.String), orient="row"), on=_KEY, how="anti")
        .join(tables[SCORES].scan(batches).select(*_KEY, "digest", "signature"), on=_KEY)
        .join(tables[CONFIGS].scan(batches).select("batch_id", "config_id", "brief"), ["batch_id", "config_id"], "left")
        .collect()
    )
    premises = [
        idea_of(json.loads(brief or "{}")) or digest(config_id or world_id)
        for world_id, config_id, brief in rows.select("world_id", "config_id", "brief").iter_rows()
    ]
    return rows.drop("config_id", "brief").with_columns(premise=pl.Series(premises, dtype=pl.String))


def _place(new: pl.DataFrame, stored: pl.DataFrame, sizes: Counter[str], shares: Shares) -> list[str | None]:
    """Choose a split for each new world, or None for one that would link two splits.

    The premises are the nodes of a graph, and a world links its own to those of its near duplicates. `sizes` counts the
    exported worlds that each split has already.
    """
    from scipy.cluster.hierarchy import DisjointSet

    if new.is_empty():
        return []
    premises = [*new["premise"], *stored["premise"]]
    groups, neighbours = DisjointSet(premises), _near_duplicates(new["signature"], stored["signature"])
    split_of: dict[str, str] = dict(stored.select("premise", "split").iter_rows())  # by each group's root
    between: set[int] = set()
    for row in range(new.height):
        # A link between two new worlds is made when the later one is placed.
        linked = [other for other in neighbours[row] if not row <= other < new.height and other not in between]
        roots = {groups[premises[other]] for other in (row, *linked)}
        if len(found := {split_of[root] for root in roots if root in split_of}) > 1:
            between.add(row)
            continue
        for root in roots:
            groups.merge(root, premises[row])
        if found:
            split_of[groups[premises[row]]] = found.pop()
    members = Counter(groups[premises[row]] for row in range(new.height) if row not in between)
    for root in members.keys() & split_of.keys():
        sizes[split_of[root]] += members[root]
    wanted = {name: percent for name, percent in shares.percent.items() if percent}
    for root in sorted(members.keys() - split_of.keys()):
        split_of[root] = min(wanted, key=lambda name: sizes[name] / wanted[name])
        sizes[split_of[root]] += members[root]
    return [None if row in between else split_of[groups[premises[row]]] for row in range(new.height)]


def _near_duplicates(new: pl.Series, stored: pl.Series) -> dict[int, list[int]]:
    """Map each new signature's row to the rows of its near duplicates, numbering the new and then the stored."""
    signatures = matrix(pl.concat([new, stored]))
    keys = pl.DataFrame({"band": bands(signatures)}).with_row_index("one").explode("band")
    keys = keys.filter(pl.col("band").is_duplicated())
    pairs = keys.filter(pl.col("one") < len(new)).join(keys.rename({"one": "other"}), on="band")
    ones, others = pairs.filter(pl.col("one") != pl.col("other")).select("one", "other").unique().to_numpy().T
    near = similarity(signatures[ones], signatures[others]) >= NEAR
    neighbours = defaultdict(list)
    for one, other in zip(ones[near].tolist(), others[near].tolist(), strict=True):
        neighbours[one].append(other)
    return neighbours
