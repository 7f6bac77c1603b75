"""The accepted worlds that a training run reads, divided into those it learns from and those it holds out."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import polars as pl

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.reviews import review_states
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.batch.training import Training
from sweepweave_assets.configs import Config
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.corpus.accepted import accepted_worlds
from sweepweave_assets.corpus.splits import held_back, idea_of
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.story.versions import STEPS_FORMAT
from sweepweave_assets.storyworld import parse_json, world_from
from sweepweave_assets.storyworld.model import FACT_PREFIX
from sweepweave_assets.training.lessons import Lesson, Lessons

MOST_HELD_OUT = 256


@dataclass(frozen=True)
class Accepted:
    """An accepted world. Worlds with one `subject` (a premise, or else a config or text) are held out together."""

    batch_id: str
    world_id: str
    subject: str
    digest: str


@dataclass(frozen=True)
class Written:
    """A world with all that went into it, and with people's edits.

    `lessons` holds the steps of a draft, and is None for a whole file. `flawed` has the IDs of the passages in which
    scoring found a flaw.
    """

    accepted: Accepted
    config: Config
    background: str
    rules: Rules
    lessons: list[Lesson] | None
    text: str
    flawed: frozenset[str]


@dataclass(frozen=True)
class Split:
    """The worlds to learn from and those held out. Each list is shuffled, so its first worlds are a fair sample.

    `validation` has the subjects that an export has put in its validation split.
    """

    training: list[Accepted]
    held_out: list[Accepted]
    validation: frozenset[str]

    def provenance(self, tables: Tables) -> dict[str, Any]:
        """Describe the training data for a checkpoint's card: its batches, its size and the held-out worlds."""
        worlds = self.training + self.held_out
        batches = sorted({world.batch_id for world in worlds})
        return {
            "trained_on": [
                _source(tables, batch_id, [w for w in worlds if w.batch_id == batch_id]) for batch_id in batches
            ],
            "training_worlds": len(self.training),
            **_prompts_taught(tables, self.training),
            "held_out_worlds": sorted(world.world_id for world in self.held_out),
        }


def split_worlds(tables: Tables, plan: Training) -> Split:
    """Divide the accepted worlds of the plan's batches into those to learn from and those to hold out.

    If an export has split them, its validation worlds are the held-out ones, and its test worlds are not used at all.
    If only one world or premise is accepted, as can happen in the demo, nothing is held out.
    """
    if missing := [batch_id for batch_id in plan.batches if not tables[CORPUS].count(batch_id)]:
        raise BranchworkError(f"The batch {missing[0]} has no corpus; make it with `branchwork run {missing[0]}`.")
    exported = held_back(tables, plan.batches)
    worlds = [world for world in _accepted(tables, plan.batches) if exported.get(world.world_id) != "test"]
    validation = dict.fromkeys(world.subject for world in worlds if world.world_id in exported)
    usable = [world for world in worlds if world.subject not in validation][: plan.max_worlds]
    subjects = list(dict.fromkeys(world.subject for world in usable))
    if not subjects:
        besides = " besides those exported for validation or test" if exported else ""
        raise BranchworkError(
            f"Training needs an accepted world, and {', '.join(plan.batches)} has none{besides}; raise `size`, lower "
            "`threshold`, accept some in `branchwork review`, or list more batches under `training.batches`."
        )
    wanted = min(max(round(plan.held_out * len(subjects)), 1), len(subjects) - 1)
    held = set((list(validation) or subjects[:wanted])[:MOST_HELD_OUT])
    held_out = [world for world in (worlds if validation else usable) if world.subject in held]
    return Split([world for world in usable if world.subject not in held], held_out, frozenset(validation))


def _accepted(tables: Tables, batches: Sequence[str]) -> list[Accepted]:
    """List the batches' accepted worlds in a fixed random order, which takes one of each subject in turn."""
    configs = (Config.from_row(row) for batch_id in batches for row in tables[CONFIGS].rows(batch_id))
    ideas = {config.config_id: idea_of(config.brief) for config in configs}
    if len(set(ideas.values())) < 2:  # A batch that tells one story can hold out only other tellings of it.
        ideas = {}
    worlds = []
    for row in accepted_worlds(tables, batches, ["batch_id", "world_id", "config_id", "digest"]):
        config_id = row.pop("config_id")
        worlds.append(Accepted(subject=ideas.get(config_id) or config_id or row["digest"], **row))
    worlds.sort(key=lambda world: (digest(world.subject), world.world_id))
    turns = defaultdict[str, Iterator[int]](count)
    return sorted(worlds, key=lambda world: next(turns[world.subject]))


def read_worlds(tables: Tables, worlds: Collection[Accepted]) -> Iterator[Written]:
    """Yield these accepted worlds with their configs, steps, edits and flaws, reading a batch at a time."""
    lessons = Lessons()
    for batch_id in sorted({world.batch_id for world in worlds}):
        wanted = {world.world_id: world for world in worlds if world.batch_id == batch_id}
        configs = {row["config_id"]: row for row in tables[CONFIGS].rows(batch_id)}
        prompts = tables[PROMPTS].rows(batch_id, ["config_id", "background"])
        backgrounds = {row["config_id"]: row["background"] for row in prompts}
        scores = tables[SCORES].rows(batch_id, ["world_id", "flaws"], where=("world_id", list(wanted)))
        flawed = {row["world_id"]: [flaw["passage"] for flaw in row["flaws"] or ()] for row in scores}
        reviewed, rules = review_states(tables, batch_id), WorldBatches(tables).load(batch_id)
        columns = ["world_id", "config_id", "mode", "world", "story", "turns"]
        for row in tables[GENERATIONS].rows(batch_id, columns, where=("world_id", list(wanted))):
            known = row["config_id"] is None or (row["config_id"] in configs and row["config_id"] in backgrounds)
            if known and (world := wanted.pop(row["world_id"], None)):
                held = reviewed.get(world.world_id)
                text = held.world if held and held.world else row["world"]
                yield Written(
                    world,
                    Config.from_row(configs[row["config_id"]]) if row["config_id"] else _described(text),
                    backgrounds.get(row["config_id"], ""),
                    rules,
                    lessons.of(row, held) if row["mode"] == "draft" else None,
                    text,
                    frozenset(flawed.get(world.world_id, ())),
                )
        if wanted:
            raise BranchworkError(f"The corpus of {batch_id} is out of date; run `branchwork run {batch_id}` again.")
    lessons.report()


def _described(text: str) -> Config:
    """Return the config that would have asked for an imported world."""
    world = world_from(parse_json(text))
    return Config(
        characters=len(world.characters),
        encounters=len(world.encounters),
        spools=len(world.spools),
        properties=tuple(dict.fromkeys(s.property for s in world.slots if not s.property.startswith(FACT_PREFIX))),
        themes=(world.about or world.title,),
        setting=f"the world of {world.title}",
    )


def _prompts_taught(tables: Tables, worlds: list[Accepted]) -> dict[str, Any]:
    """Say which prompts these worlds teach: their version, and whether most are those of a strong writer.

    Drafts that have no story teach version 1.
    """
    rows = tables[GENERATIONS].scan(sorted({world.batch_id for world in worlds}))
    drafts = rows.filter(pl.col("world_id").is_in([world.world_id for world in worlds]), pl.col("mode") == "draft")
    strong = drafts.select(pl.col("story").str.json_path_match("$.roomy") == "true").collect()["story"]
    return {
        "steps_format": STEPS_FORMAT if strong.count() or strong.is_empty() else 1,
        "strong_prompts": strong.sum() > strong.count() / 2,
    }


def _source(tables: Tables, batch_id: str, worlds: list[Accepted]) -> dict[str, Any]:
    """Describe one batch of training data: a digest of its worlds, their number and the checkpoints that wrote them."""
    writers = tables[GENERATIONS].scan(batch_id).select(pl.col("checkpoint").drop_nulls().unique()).collect()
    return {
        "batch": batch_id,
        "data_version": digest(sorted((world.world_id, world.digest) for world in worlds)),
        "worlds": len(worlds),
        "generated_by": sorted(writers["checkpoint"]),
    }
