"""From accepted worlds to their transitions. An effect depends on the state it meets, so each world is rehearsed."""

import math
import sys
from collections.abc import Iterator

import polars as pl

from branchwork_resources.digest import derive_seed, digest, source_digest
from branchwork_resources.garbage import collecting_seldom
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets import storyworld
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.corpus import CORPUS, accepted_worlds
from sweepweave_assets.search.transitions.table import TRANSITIONS
from sweepweave_assets.storyworld import Reaction, Rehearsal, World, parse_world, rehearse
from sweepweave_assets.storyworld.model import Effect, Operation, SetSpool
from sweepweave_assets.storyworld.tally import EffectTally

PLAYTHROUGHS = 2048
_NAMED_OPERATORS = {"nudge": "Nudge", "blend": "Blend"}


def extraction_version() -> str:
    return source_digest(sys.modules[__name__], storyworld)


@collecting_seldom()
def extract_batch(tables: Tables, batch_id: str, run_id: str) -> int:
    """Make a batch's transitions those of the worlds it now accepts, and count them. Only a changed world is played."""
    themes = {
        config["config_id"]: config["themes"] for config in tables[CONFIGS].rows(batch_id, ["config_id", "themes"])
    }
    total = tables[CORPUS].scan(batch_id).select(pl.col("accepted").sum()).collect().item()
    stored = dict(tables[TRANSITIONS].scan(batch_id).select("world_id", "basis").unique().collect().iter_rows())
    version = extraction_version()

    def rows() -> Iterator[Row]:
        for row in track(accepted_worlds(tables, batch_id), "Transitions", total):
            own = themes.get(row["config_id"], [])
            basis = digest(row["world"], own, version)
            if stored.get(row["world_id"]) == basis:
                del stored[row["world_id"]]
                continue
            for transition in transitions_of(row["world_id"], parse_world(row["world"])):
                yield transition | {"themes": own, "basis": basis, "run_id": run_id}

    tables[TRANSITIONS].upsert(batch_id, rows(), "world_id", remove=stored)
    return tables[TRANSITIONS].count(batch_id)


def transitions_of(world_id: str, world: World) -> Iterator[Row]:
    """A row for each after-effect, in file order."""
    played = rehearse(world, PLAYTHROUGHS, derive_seed(world_id))
    names = {character.id: character.name for character in world.characters}
    properties = {declared.id: declared.name or declared.id for declared in world.properties}
    for encounter in world.encounters:
        for option in encounter.options:
            for reaction in option.reactions:
                place = {
                    "world_id": world_id,
                    "title": world.title,
                    "from_encounter": encounter.id,
                    "encounter_title": encounter.title,
                    "via_option": option.id,
                    "option_text": option.text,
                    "via_reaction": reaction.id,
                    "reaction_text": reaction.text,
                    **_destination(world, reaction, played),
                }
                for effect in reaction.effects:
                    operator, about = _target(world, effect, properties)
                    tally = played.effects[effect.index]
                    before, after, delta = _means(tally)
                    yield place | {
                        "transition_id": f"{world_id}-{effect.index}",
                        "operator": operator | {"delta": delta},
                        "about": about,
                        "character_name": names.get(operator["character"]),
                        "state_before": before,
                        "state_after": after,
                        "reach_count": tally.ran,
                        "reach_rate": tally.ran / played.runs,
                    }


def _destination(world: World, reaction: Reaction, played: Rehearsal) -> Row:
    def named(index: int | None) -> str | None:
        return None if index is None else world.encounters[index].id

    steps = played.successors[reaction.index].most_common()
    return {
        "to_encounter": named(steps[0][0] if steps else reaction.consequence),
        "chosen_by": "spools" if reaction.consequence is None else "link",
        "successors": [{"encounter": named(index), "count": count} for index, count in steps],
    }


def _target(world: World, effect: Effect, properties: dict[str, str]) -> tuple[Row, list[str]]:
    if isinstance(effect, SetSpool):
        return {"type": "Spool", "character": None, "property": world.spools[effect.spool].id}, []
    slot = world.slots[effect.slot]
    kind = _NAMED_OPERATORS.get(effect.to.operator, "Set") if isinstance(effect.to, Operation) else "Set"
    name = properties.get(slot.property, slot.property)
    return {"type": kind, "character": slot.character, "property": name}, list(slot.about)


def _means(tally: EffectTally) -> tuple[float, float, float] | tuple[None, None, None]:
    """The state before, the state after and the change, less the noise of summing."""
    if not tally.ran or not math.isfinite(tally.after - tally.before):
        return None, None, None
    return round(tally.before, 12), round(tally.after, 12), round(tally.after - tally.before, 12)
